//! Chooses the page's sentence for a message: the author's words if they are clear, and otherwise what the condition accepts.

mod demands;
mod headings;
mod opaque;
mod placeholders;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::LazyLock;

use heck::ToSnakeCase;
use opsheet_engine::{Cube, Formula, Logic, NAME_MARK, Name, OperatorNames, Set, Term, has_words};
use rustc_hash::FxHashSet;

use crate::Kind;
use crate::draft::{Finding, Verdict};
use crate::specification::Specification;

pub(crate) use demands::of_case as demand;
pub(crate) use headings::after_ambiguous_heading;
use headings::{without_heading, without_log_level};

/// What is known of when a message is met.
pub(crate) struct Facts<'f> {
    pub(crate) logic: &'f mut Logic,
    pub(crate) specification: &'f Specification<'f>,
    /// The operator's name.
    pub(crate) name: &'f str,
    /// The names of all operators.
    pub(crate) names: &'f OperatorNames,
    /// The nodes that the sentence is for.
    pub(crate) relevant_nodes: Formula,
    /// The values that some check of the operator always refuses.
    pub(crate) refused: &'f BTreeMap<Term, Set>,
    /// The nodes that each of the operator's failures surely refuses, with the terms that it tests.
    pub(crate) failures: &'f [(Formula, Rc<BTreeSet<Term>>)],
    /// The cases in which it may be met.
    pub(crate) cases: &'f [Cube],
    /// Whether the message is always triggered in those cases.
    pub(crate) is_exact: bool,
    /// The words for the test of a refusal that has no message. It is empty for any other.
    pub(crate) demand: &'f str,
    /// The source of its own test, if that isn't modelled.
    pub(crate) opaque_test: Option<&'f str>,
}

/// Words that say that something is wrong, and not what.
const EMPTY_WORDS: &str = "a an and are some argument attribute be combination config convert d data dtype error failed for \
    implemented in input inputs invalid is lhs native node not of onnx op operation operator output received rhs scalar \
    supported tensor tensors the this to type types unexpected unimplemented unknown unsupported value values with yet";

/// Parts of the words by which a sentence states a limit, and doesn't just describe what was found.
const LIMIT_WORDS: &str =
    "must|only|support|implement|requir|expect|need|cannot|can't|limit|should|allow|other|have to|has to";

/// A longer message is taken to be a sentence.
const MAX_NAME_WORDS: usize = 3;

/// Compiles the regular expressions, so that they are ready when the source has been read.
pub(crate) fn prepare() {
    LazyLock::force(&placeholders::COMPILED);
}

pub(crate) fn of(finding: &Finding, facts: &mut Facts<'_>) -> String {
    let whole = without_log_level(finding.words()).split_whitespace().collect::<Vec<_>>().join(" ");
    let text = without_other_operator(without_heading(whole.trim_end_matches([' ', ':'])), facts);
    let reminder = from_reminder(text);
    let text = reminder.as_deref().unwrap_or(text);
    let is_plain = finding.has_words && !has_code(text) && !says_little(text, facts.name);
    if is_plain && states_limit(text) && !overstates(text, facts) && !is_about_another(text, facts) {
        let sentence = with_context(text, facts);
        return if facts.is_exact { sentence } else { with_accepted(finding, sentence) };
    }

    if let Some(sentence) = from_exact_condition(finding, text, facts) {
        return sentence;
    }
    if let Some(demand) = finding.declined_demand() {
        return demand.to_owned();
    }

    let from_condition = demands::sentence(facts, facts.cases);
    let words = without_placeholders(text);
    let attribute = named_attribute(finding, &words, facts);

    let is_reminder = text.to_lowercase().starts_with("implement ");
    // Without its placeholders, "axis: unsupported value: {axis}" is only a name.
    let is_name = attribute.is_some_and(|name| **name == words);
    let only_labels_values = is_fragment(text, &words);
    let is_informative = finding.has_words
        && !is_reminder
        && !is_name
        && !only_labels_values
        && !has_code(&words)
        && !says_little(&words, facts.name);
    if is_informative && !only_names_feature(finding, &words) {
        return with_accepted(finding, words);
    }

    if let Some(sentence) = from_condition
        && attribute.is_none()
        && facts.cases.len() == 1
        && demands::is_demand(facts.cases)
    {
        return format!("in some cases, {sentence}");
    }
    // An author's name for a feature beats a variable's, unless it has lost a value or reads like validation.
    let is_misleading =
        finding.named_error.as_ref().is_some_and(|error| error.kind_of_words == Some(Kind::Validation));
    if (!is_informative || words != text || is_misleading)
        && let Some(sentence) = facts.opaque_test.and_then(|test| opaque::sentence(test, finding))
    {
        return sentence;
    }

    if is_informative {
        return with_accepted(finding, format!("{}: not supported", words.trim_end_matches('.')));
    }

    if only_labels_values {
        return "some cases are not supported".to_owned();
    }
    last_resort(finding, &words, facts)
}

/// Whether a message only labels some values, as "A shape: {a}, B shape: {b}" does.
fn is_fragment(text: &str, words: &str) -> bool {
    let before_place = text.split_once(" at {").map_or(text, |(before, _)| before);
    before_place.replace(NAME_MARK, "").matches('{').count() > 1
        && words.split(' ').count() < MAX_NAME_WORDS
        && !states_limit(words)
}

/// A sentence that is made from the condition alone, if that is fully modelled and short enough.
fn from_exact_condition(finding: &Finding, text: &str, facts: &mut Facts<'_>) -> Option<String> {
    if !facts.is_exact {
        return None;
    }

    // The author's words describe a comparison of two numbers better than a generated sentence does.
    let compares = |case: &Cube| case.iter().any(|(term, _)| matches!(term, Term::Difference(_)));
    let mut cases = facts.cases.to_vec();
    if finding.has_words {
        if states_limit(text) && cases.iter().any(compares) {
            return None;
        }
        cases.retain(|case| !compares(case));
    }
    let sentence = demands::sentence(facts, &cases)?;

    // They are also plainer than a list of cases, if all that they lack is the value that was found.
    let words = without_placeholders(text);
    let is_clear = finding.has_words
        && text.starts_with(&words)
        && states_limit(&words)
        && !has_code(&words)
        && !words.contains("()")
        && !says_little(&words, facts.name);
    if is_clear && sentence.contains("; ") && sentence.contains(" when ") { None } else { Some(sentence) }
}

/// Turns a note such as "TODO: implement `out`" into a statement.
fn from_reminder(text: &str) -> Option<String> {
    let task = text.strip_prefix("TODO").or(text.strip_prefix("FIXME"))?.trim_start_matches([':', ' ']);
    let (verb, feature) = task.split_once(' ')?;
    let feature = feature.trim_start_matches("for ");

    let is_missing = ["implement", "support", "handle"].contains(&&*verb.to_lowercase());
    if is_missing { Some(format!("{} is not implemented", feature.trim_end_matches('.'))) } else { None }
}

/// Drops the placeholders, and also any code that follows the clauses that state the limit.
fn without_placeholders(text: &str) -> String {
    let mut words = placeholders::without(text);
    if !has_code(&words) {
        return words;
    }

    let ends = words.rmatch_indices([';', '.']).map(|(end, _)| end);
    let mut starts = ends.filter(|&end| words[end + 1..].starts_with(' ')).map(|end| &words[..end]);
    if let Some(start) = starts.find(|start| !has_code(start) && states_limit(start)) {
        words.truncate(start.len());
    }
    words
}

/// Lists words as "a, b or c". Returns `None` if there are none.
fn joined_with_or(words: &[String]) -> Option<String> {
    let (last, others) = words.split_last()?;
    Some(if others.is_empty() { last.clone() } else { format!("{} or {last}", others.join(", ")) })
}

/// Constants' names without the module or type that they all have before them.
fn short_names<'v>(values: &[&'v str]) -> Vec<&'v str> {
    let owner =
        values.first().and_then(|first| Some(&first[..=first.rfind(['.', ':'])?])).unwrap_or_default();
    let short_name = |value: &&'v str| {
        let name = value.strip_prefix(owner)?;
        if name.starts_with(char::is_alphabetic) { Some(name) } else { None }
    };
    values.iter().map(short_name).collect::<Option<_>>().unwrap_or_else(|| values.to_vec())
}

fn with_accepted(finding: &Finding, sentence: String) -> String {
    let accepted = &finding.traced.message.accepted;
    if accepted.is_empty() {
        return sentence;
    }

    let are_numbers = accepted.iter().all(|value| value.parse::<i64>().is_ok());
    // After "only 2-D pooling is supported", nothing says that a 4 is the rank that the message went on to show.
    let dropped = finding.words().split_once(sentence.trim_end_matches('.')).map_or("", |(_, rest)| rest);
    let has_lost_subject = dropped.split('{').next().is_some_and(|words| words.contains(char::is_alphabetic));
    if are_numbers && has_lost_subject {
        return sentence;
    }
    let names = short_names(&accepted.iter().map(String::as_str).collect::<Vec<_>>());
    format!("{} (accepted: {})", sentence.trim_end_matches('.'), names.join(", "))
}

/// Whether a text says that it is for another operator, and the condition can say it better.
fn is_about_another(text: &str, facts: &Facts<'_>) -> bool {
    let words: Vec<_> = text.split([' ', ',']).collect();
    let is_other = |pair: &[&str]| matches!(pair[0], "for" | "in") && facts.names.contains(pair[1]);
    facts.is_exact && !words.contains(&facts.name) && words.windows(2).any(is_other)
}

/// A message that several operators share, without an ending such as "in Gemm" that names only one of the others.
fn without_other_operator<'t>(text: &'t str, facts: &Facts<'_>) -> &'t str {
    let Some((rest, name)) = text.trim_end_matches('.').rsplit_once(' ') else { return text };
    let is_other = facts.names.contains(name) && name != facts.name && !facts.is_exact;
    let shorter = rest.strip_suffix(" in").or(rest.strip_suffix(" for"));

    if is_other { shorter.unwrap_or(text) } else { text }
}

fn states_limit(text: &str) -> bool {
    let lower = text.to_lowercase();
    LIMIT_WORDS.split('|').any(|word| lower.contains(word))
}

/// Whether words only name what is missing, as those of a `NotImplementedError` may.
fn only_names_feature(finding: &Finding, words: &str) -> bool {
    matches!(finding.verdict, Verdict::Carrier(Kind::Limitation))
        && finding.traced.message.kind == Kind::Limitation
        && words.split(' ').count() <= MAX_NAME_WORDS
        && !states_limit(words)
        && !words.contains(" not ")
}

/// Whether a message says no more than that something is refused.
pub(crate) fn is_vague(finding: &Finding, operator: &str) -> bool {
    !finding.has_words || says_little(&placeholders::without(finding.words()), operator)
}

/// What is refused, where neither the words nor the condition say when.
fn last_resort(finding: &Finding, words: &str, facts: &Facts<'_>) -> String {
    if let Some(name) = named_attribute(finding, words, facts) {
        return format!("some values of `{name}` are not supported");
    }
    let terms: BTreeSet<_> = facts.cases.iter().flatten().map(|(term, _)| term).collect();
    if words.contains("type")
        && let Some(term) = terms.iter().rfind(|term| matches!(term, Term::DataType(_)))
    {
        return format!("some types of {} are not supported", demands::subject(facts, term));
    }

    let names: BTreeSet<_> =
        terms.iter().filter_map(|term| term.attribute()).map(|name| format!("`{name}`")).collect();
    if words.starts_with("not implemented when") || words.to_lowercase().starts_with("implement ") {
        "some cases are not implemented".to_owned()
    } else if finding.has_words && has_words(words) {
        with_accepted(finding, words.to_owned())
    } else if !finding.has_words && facts.is_exact && !names.is_empty() {
        format!("some combinations of {} are not supported", Vec::from_iter(names).join(", "))
    } else {
        finding.words().to_owned()
    }
}

/// The attribute that both the words and the condition are about.
fn named_attribute<'f>(finding: &Finding, words: &str, facts: &Facts<'f>) -> Option<&'f Name> {
    let mut attributes = facts.cases.iter().flatten().filter_map(|(term, _)| term.attribute());
    attributes
        .find(|name| finding.has_words && words.split([' ', ':', '\'', '`']).any(|word| word == &***name))
}

/// Whether a text has a placeholder, a call, a closure or an operator.
fn has_code(text: &str) -> bool {
    let calls_method = |(before, _): (&str, &str)| {
        let name = before.trim_end_matches(|character: char| character.is_alphanumeric() || character == '_');
        name.ends_with('!') || name.len() < before.len() && name.ends_with('.')
    };
    let has_placeholder = text.split_once('{').is_some_and(|(_, after)| after.contains('}'));
    let has_call = text.match_indices('(').any(|(offset, _)| calls_method(text.split_at(offset)));
    let has_closure = text.matches('|').count() - text.matches(" | ").count() > 1;
    has_placeholder || has_call || has_closure || text.contains("&&")
}

/// Whether a text has no more than the name of what is refused, as "mode: unsupported value" has.
pub(crate) fn says_little(text: &str, operator: &str) -> bool {
    static EMPTY: LazyLock<FxHashSet<&str>> = LazyLock::new(|| EMPTY_WORDS.split(' ').collect());

    let name = operator.to_snake_case();
    let is_empty = |part: &str| EMPTY.contains(part) || name.split('_').any(|name_part| name_part == part);

    let text = text.replace(NAME_MARK, "");
    let words = text.split(|character: char| !character.is_alphanumeric() && character != '_');
    let informative_words =
        words.filter(|word| !word.is_empty() && !word.to_snake_case().split('_').all(is_empty)).count();
    informative_words == 0 || informative_words == 1 && text.ends_with(" value")
}

/// Whether a text names one number of dimensions or items, and the condition lets more pass.
fn overstates(text: &str, facts: &mut Facts<'_>) -> bool {
    let [case] = facts.cases else { return false };
    let numbers =
        text.split(|character: char| !character.is_ascii_digit()).filter(|digits| !digits.is_empty());
    if numbers.count() != 1 || text.contains(['<', '>']) || text.contains("at ") {
        return false;
    }

    let mut counted = case.iter().filter(|(term, _)| matches!(term, Term::Rank(_) | Term::Length(_)));
    counted.any(|(term, refused)| {
        demands::few_integers(&facts.accepted(term, refused)).is_some_and(|accepted| accepted.len() > 1)
    })
}

/// The author's words, and the values of other attributes without which they don't hold.
fn with_context(text: &str, facts: &mut Facts<'_>) -> String {
    let [case] = facts.cases else { return text.to_owned() };
    match demands::unmentioned(facts, case, text) {
        Some(context) => format!("{}, when {context}", text.trim_end_matches('.')),
        None => text.to_owned(),
    }
}

impl Facts<'_> {
    /// Adds to the refused types of a port those that other checks refuse whenever the other tests of its case hold.
    fn with_refused_types(&mut self, term: &Term, refused: Set, other_tests: &Cube) -> Set {
        if !matches!(term, Term::DataType(_)) || !refused.has_unlisted() || other_tests.is_empty() {
            return refused;
        }

        let is_in_case =
            |tested: &Term| tested == term || other_tests.iter().any(|(other, _)| other == tested);
        let mut passing = self.logic.all(other_tests);
        for (failing, _) in self.failures.iter().filter(|(_, tested)| tested.iter().all(is_in_case)) {
            passing = self.logic.without(passing, *failing);
        }

        let accepted = self.logic.values(passing, term).without(&refused);
        if accepted.is_empty() { refused } else { accepted.complement() }
    }

    /// The values of a term in the relevant nodes, except for `refused` and the values that other checks refuse.
    fn accepted(&mut self, term: &Term, refused: &Set) -> Set {
        let remaining = self.logic.values(self.relevant_nodes, term).without(refused);
        let Some(always_refused) = self.refused.get(term) else { return remaining };

        let working = remaining.without(always_refused);
        if working.is_empty() { remaining } else { working }
    }
}
