//! Recognises messages that only repeat what the standard requires, where their conditions are too opaque to show it.

use std::collections::BTreeSet;

use opsheet_engine::{
    Formula, Logic, NAME_MARK, Port, Set, Term, Word, data_type_named, outside_placeholders,
};

use crate::draft::{Draft, Finding};
use crate::specification::Specification;
use crate::standard::values::{Fact, Table, plain};

const FILLERS: [&str; 12] =
    ["", "are", "but", "got", "input", "inputs", "is", "only", "supported", "supports", "tensor", "tensors"];

/// The words after which a message says what it wants.
const DEMANDS: [&str; 6] = ["expected", "only", "must", "should", "one", "valid"];
/// The words with which that ends.
const TURNS: [&str; 12] =
    ["are", "but", "except", "for", "found", "got", "if", "is", "not", "unless", "when", "with"];
/// Words in a demand that ask for nothing themselves.
const LINKS: [&str; 9] = ["", "be", "input", "inputs", "matrices", "supports", "tensor", "tensors", "used"];

/// Words in a demand on types that ask for nothing themselves, besides the [`FILLERS`].
const TYPE_FILLERS: &str =
    "a an and be data dtype expected expects have must of onnx or requires should support the type types";
/// The layouts that frameworks have for an image, and for a volume.
const LAYOUTS: [[&str; 2]; 2] = [["nchw", "nhwc"], ["ncdhw", "ndhwc"]];
/// The types that they have for an index.
const INDEX_TYPES: [&str; 2] = ["int32", "int64"];

/// Whether a message only demands types of one input, and names all that this can have.
pub(super) fn accepts_every_type(
    finding: &Finding,
    operator: &str,
    specification: &Specification<'_>,
) -> bool {
    let operator = plain(operator);
    let is_filler = |word: &str| {
        word == operator || FILLERS.contains(&word) || TYPE_FILLERS.split(' ').any(|filler| filler == word)
    };

    let mut types = BTreeSet::new();
    let mut subjects = BTreeSet::new();
    for word in words(finding.words()).filter(|word| !is_filler(word)) {
        match data_type_named(&word) {
            Some(name) => _ = types.insert(name),
            None => _ = subjects.insert(word),
        }
    }
    let [subject] = &Vec::from_iter(subjects)[..] else { return false };

    let inputs = specification.newest().map_or(&[][..], |newest| &newest.inputs);
    match inputs.iter().find(|input| plain(input.name) == *subject) {
        Some(input) => !types.is_empty() && input.types().all(|name| types.contains(name)),
        None => {
            matches!(&**subject, "index" | "indices") && INDEX_TYPES.iter().all(|name| types.contains(name))
        }
    }
}

/// Whether a message only refuses types by name, and the operator's inputs and outputs can have none of them.
pub(super) fn refuses_invalid_types(finding: &Finding, specification: &Specification<'_>) -> bool {
    let words: Vec<_> = words(finding.words()).collect();
    let refuses =
        words.iter().any(|word| word == "unsupported") && words.iter().any(|word| word.contains("type"));
    let demands = words.iter().any(|word| DEMANDS.contains(&&**word) || word == "supported");
    if !refuses || demands || specification.versions.is_empty() {
        return false;
    }

    // A word such as `float` may mean a whole family.
    let sized =
        words.iter().filter(|word| word.ends_with(|last: char| last.is_ascii_digit()) || *word == "bool");
    let named: Vec<_> = sized.filter_map(|word| data_type_named(word)).collect();
    let mut ports =
        specification.versions.iter().flat_map(|version| version.inputs.iter().chain(&version.outputs));
    !named.is_empty() && !ports.any(|port| port.types().any(|name| named.contains(&name)))
}

/// Whether the code accepts both layouts of a tensor, which leaves only misspellings to refuse.
pub(super) fn accepts_every_layout(finding: &Finding) -> bool {
    let is_accepted = |layout: &&str| finding.passing.iter().any(|value| value.eq_ignore_ascii_case(layout));
    let names_rank = outside_placeholders(finding.words())
        .any(|part| part.contains(|character: char| character.is_ascii_digit()));
    !names_rank && LAYOUTS.iter().any(|layouts| layouts.iter().all(is_accepted))
}

/// Whether the code accepts every value that the standard has for one of the operator's attributes, or says that it does.
pub(super) fn accepts_every_value(finding: &Finding, draft: &Draft, table: &Table) -> bool {
    let choices = table.choices(draft.standard_name.as_ref().unwrap_or(&draft.name));
    if choices.is_empty() {
        return false;
    }

    let last_part = |value: &String| plain(value.rsplit('.').next().unwrap_or(value));
    let accepted: BTreeSet<_> = finding.passing.iter().map(last_part).collect();
    let demanded = demanded_words(finding.words());
    choices.iter().any(|choices| {
        let is_in = |words: &BTreeSet<String>| choices.iter().all(|choice| words.contains(choice));
        // The values that the code tests for count for more than its message.
        let tests_it = choices.iter().any(|choice| accepted.contains(choice));
        is_in(if tests_it { &accepted } else { &demanded })
    })
}

/// Whether some nodes have only invalid words for an attribute that means the same in every operator, as `direction` does.
/// That holds for an operator that the standard lacks, too.
pub(super) fn needs_invalid_word(logic: &mut Logic, nodes: Formula, operator: &str, table: &Table) -> bool {
    logic.terms(nodes).iter().any(|term| {
        let Term::Attribute(name) = term else { return false };
        let Some(valid) = table.values(Fact::Value, operator, &[name]) else { return false };

        let are_words = valid.listed().iter().any(|word| matches!(word, Word::Text(_)));
        are_words && logic.values(nodes, term).and(&valid.or(&Set::of([Word::Absent]))).is_empty()
    })
}

/// Whether some nodes all lack an attribute. The schema of an operator that the standard lacks presumably requires it.
pub(super) fn needs_absent_attribute(logic: &mut Logic, nodes: Formula) -> bool {
    let terms = logic.terms(nodes);

    let tested: Vec<_> = terms.iter().filter(|term| **term != Term::Opset).collect();
    let [attribute @ Term::Attribute(_)] = tested[..] else { return false };
    logic.values(nodes, attribute) == Set::of([Word::Absent])
}

/// Whether a message demands no more than the standard's prose does, such as complex input for `imag`.
pub(super) fn repeats_a_demand(finding: &Finding, draft: &Draft, table: &Table) -> bool {
    let operator = draft.standard_name.as_ref().unwrap_or(&draft.name);
    if !table.has(Fact::Demand, operator) {
        return false;
    }

    let mut demanded = demanded_words(finding.words());
    demanded.retain(|word| !LINKS.contains(&&**word));
    let mentioned: Vec<_> = words(finding.words()).collect();
    let mentioned: Vec<_> = mentioned.iter().map(String::as_str).collect();

    table.values(Fact::Demand, operator, &mentioned).is_some_and(|required| {
        !demanded.is_empty()
            && demanded.iter().all(|word| required.contains(&Word::Text(word.as_str().into())))
    })
}

/// The words with which a message says what it accepts, as `left` and `right` are in "only LEFT and RIGHT, got UP".
fn demanded_words(text: &str) -> BTreeSet<String> {
    let mut demanded = BTreeSet::new();
    for clause in text.split(';').flat_map(|part| part.split(". ")) {
        let mut is_demand = false;
        for word in words(clause) {
            if DEMANDS.contains(&&*word) || TURNS.contains(&&*word) {
                is_demand = DEMANDS.contains(&&*word);
            } else if is_demand {
                demanded.insert(word);
            }
        }
    }
    demanded
}

fn words(text: &str) -> impl Iterator<Item = String> {
    let is_break = |character: char| !character.is_alphanumeric() && !matches!(character, '_' | '-');
    outside_placeholders(text).flat_map(move |part| part.split(is_break)).map(plain)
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
