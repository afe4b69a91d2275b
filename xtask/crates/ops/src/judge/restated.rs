//! Recognises messages that only repeat what the standard requires, where their conditions are too opaque to show it.

use opsheet_engine::{NAME_MARK, Port, Set, Word, outside_placeholders};

use crate::draft::{Draft, Finding};
use crate::specification::Specification;
use crate::standard::values::{Fact, Table};

const FILLERS: [&str; 12] =
    ["", "are", "but", "got", "input", "inputs", "is", "only", "supported", "supports", "tensor", "tensors"];

/// Whether a message names an attribute, and the code accepts every value that the standard has for it.
pub(super) fn accepts_every_value(finding: &Finding, draft: &Draft, table: &Table) -> bool {
    let accepted = &finding.traced.message.accepted;
    if accepted.is_empty() {
        return false;
    }
    let last_part = |value: &String| Word::Text(value.rsplit('.').next().unwrap_or(value).into());
    let accepted = Set::of(accepted.iter().map(last_part));

    // A message may write `rounding_mode` as two words.
    let text = finding.words().to_lowercase();
    let words: Vec<_> =
        text.split(|character: char| !character.is_alphanumeric() && character != '_').collect();
    let pairs = words.windows(2).map(|pair| pair.join("_"));
    let mut names = words.iter().map(|&word| word.to_owned()).chain(pairs);

    let operator = draft.standard_name.as_ref().unwrap_or(&draft.name);
    names.any(|name| {
        let valid = table.values(Fact::Value, operator, &[&name]);
        valid.is_some_and(|valid| valid.without(&accepted).is_empty())
    })
}

/// Whether a message says "only 2D tensors" of an operator whose one input always has that rank.
pub(super) fn demands_the_only_rank(
    finding: &Finding,
    operator: &str,
    specification: &Specification<'_>,
) -> bool {
    let Some(newest) = specification.newest() else { return false };
    let Some(ranks) = specification.ranks(newest, Port::input(0)) else { return false };
    let [(Some(rank), Some(last))] = ranks.ranges()[..] else { return false };
    if rank != last || newest.inputs.len() != 1 {
        return false;
    }

    // A message with any other word may demand more than the rank.
    let text = outside_placeholders(finding.words()).collect::<String>().replace(NAME_MARK, "");
    let text = text.to_lowercase().replace(&operator.to_lowercase(), "").replace('-', "");
    let words: Vec<_> = text.split(|character: char| !character.is_alphanumeric()).collect();
    let rank_word = format!("{rank}d");
    words.contains(&&*rank_word) && words.iter().all(|word| *word == rank_word || FILLERS.contains(word))
}
