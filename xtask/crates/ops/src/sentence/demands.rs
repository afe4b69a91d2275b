//! Puts a condition into words, as what the runtime accepts.

use opsheet_engine::{ANY_AXIS, Cube, DATA_TYPES, Port, Set, Side, Term, Word, data_type_named, ordinal};

use super::Facts;
use crate::standard::signature::Arity;
use crate::standard::values::Fact;

/// A condition with more cases, or with more tests in a case, is too long for a sentence, so the source's words are used.
const MAX_CASES: usize = 4;
const MAX_TESTS: usize = 3;
/// The most numbers that are listed, and not given as a range.
const MAX_LISTED: i64 = 4;

/// What a node must be like to be in none of some cases.
pub(super) fn sentence(facts: &mut Facts<'_>, cases: &[Cube]) -> Option<String> {
    let mut sentences = Vec::new();
    for case in cases {
        let sentence = of_case(facts, case)?;
        if !sentences.contains(&sentence) {
            sentences.push(sentence);
        }
    }

    // "X must be given" is redundant beside another requirement on X.
    let all_sentences = sentences.clone();
    sentences.retain(|sentence| {
        let start = sentence.split(" when ").next().and_then(|demand| demand.strip_suffix(" be given"));
        start.is_none_or(|start| {
            all_sentences.iter().all(|other| other == sentence || !other.starts_with(start))
        })
    });

    if sentences.is_empty() || sentences.len() > MAX_CASES {
        return None;
    }
    Some(with_one_demand(&sentences).unwrap_or_else(|| sentences.join("; ")))
}

/// Several sentences as one, if they demand the same of different things.
fn with_one_demand(sentences: &[String]) -> Option<String> {
    let parts: Vec<_> =
        sentences.iter().map(|sentence| sentence.split_once(" must ")).collect::<Option<_>>()?;
    let ((last, demand), others) = parts.split_last()?;
    if others.is_empty() || others.iter().any(|(_, other)| other != demand) {
        return None;
    }

    let subjects: Vec<_> = others.iter().map(|&(subject, _)| subject).collect();
    Some(format!("{} and {last} must each {demand}", subjects.join(", ")))
}

/// Whether each case refuses all but a few values of something, and so isn't just the way to a test that isn't modelled.
pub(super) fn is_demand(cases: &[Cube]) -> bool {
    let demands = |(term, set): &(Term, Set)| match term {
        Term::Constant(_) | Term::Static(_) => !is_true(set),
        Term::Difference(_) => false,
        Term::Any(..) => is_true(set),
        _ => !term.is_flag() && *term != Term::Opset && set.has_unlisted() && !is_presence(set),
    };
    cases.iter().all(|case| case.iter().any(demands))
}

/// The tests of a case on attributes that a text doesn't name, if it names what is refused.
pub(super) fn unmentioned(facts: &mut Facts<'_>, case: &Cube, text: &str) -> Option<String> {
    let text = text.to_lowercase().replace(['_', ' ', '-'], "");
    let mentions = |word: &str| text.contains(word.to_lowercase().replace('_', "").trim_end_matches('s'));
    let is_unmentioned = |(term, set): &&(Term, Set)| {
        let names_value =
            set.listed().iter().any(|word| matches!(word, Word::Text(value) if mentions(value)));
        matches!(term, Term::Attribute(name) if !mentions(name)) && !names_value && !is_presence(set)
    };

    let main = main_test(case, facts.demand)?;
    let mut clauses = Vec::new();
    for (position, test) in case.iter().enumerate() {
        if position != main && is_unmentioned(&test) {
            let (term, set) = test;
            clauses.push(clause(facts, term, set)?);
        }
    }
    if (1..MAX_TESTS).contains(&clauses.len()) { Some(clauses.join(" and ")) } else { None }
}

/// What a node must be like to avoid one case.
pub(crate) fn of_case(facts: &mut Facts<'_>, case: &Cube) -> Option<String> {
    // The opsets follow the sentence, and a test of an attribute's items says that it is given.
    let is_implied = |(term, set): &(Term, Set)| match term {
        Term::Attribute(name) => {
            is_presence(set)
                && !set.contains(&Word::Absent)
                && case.iter().any(|(other, _)| other != term && other.attribute() == Some(name))
        }
        Term::Present(port) => {
            is_true(set) && case.iter().any(|(other, _)| other != term && other.port() == Some(*port))
        }
        other => *other == Term::Opset,
    };

    let mut tests: Cube = case.iter().filter(|test| !is_implied(test)).cloned().collect();
    if tests.is_empty() && !case.is_empty() {
        return Some("not supported".to_owned());
    }

    if let Some(sentence) = one_must_be_given(&tests) {
        return Some(sentence);
    }

    if tests.len() > MAX_TESTS {
        return None;
    }

    let (term, refused) = tests.remove(main_test(&tests, facts.demand)?);
    let refused = facts.with_refused_types(&term, refused, &tests);
    let demand = demand(facts, &term, &refused)?;
    let clauses: Vec<_> = tests.iter().map(|(term, set)| clause(facts, term, set)).collect::<Option<_>>()?;
    Some(if clauses.is_empty() { demand } else { format!("{demand} when {}", clauses.join(" and ")) })
}

/// The demand of a case in which each of several attributes is left out.
fn one_must_be_given(tests: &Cube) -> Option<String> {
    let mut names = Vec::new();
    for (term, set) in tests {
        match term {
            Term::Attribute(name) if *set == Set::of([Word::Absent]) => names.push(format!("`{name}`")),
            _ => return None,
        }
    }

    let (last, others) = names.split_last()?;
    if others.is_empty() {
        return None;
    }
    Some(format!("one of the attributes {} and {last} must be given", others.join(", ")))
}

/// The position of the test that a case is most likely about. The others are the way to it.
fn main_test(case: &Cube, demand: &str) -> Option<usize> {
    let weight = |(term, set): &(Term, Set)| match term {
        Term::Constant(_) | Term::Static(_) => 6,
        Term::Opset => 0,
        Term::Present(_) | Term::Count(_) => 1,
        Term::Attribute(_) if is_presence(set) => 1,
        Term::Any(..) => 5,
        _ if set.has_unlisted() => 4 + usize::from(term.attribute().is_none()),
        _ => 2 + usize::from(term.attribute().is_some()),
    };
    let last_part = demand.rsplit(", or ").next().unwrap_or_default();
    let is_demanded =
        |term: &Term| term.described().is_some_and(|words| last_part.contains(&format!("{words} must")));

    (0..case.len()).max_by_key(|&position| (is_demanded(&case[position].0), weight(&case[position])))
}

fn demand(facts: &mut Facts<'_>, term: &Term, refused: &Set) -> Option<String> {
    let subject = subject(facts, term);
    let accepted = facts.accepted(term, refused);
    Some(match term {
        Term::Present(_) if is_true(refused) => format!("{subject} is not supported"),
        Term::Present(_) => format!("{subject} must be given"),
        Term::Constant(_) => {
            format!("{subject} must {}be a constant", if is_true(refused) { "not " } else { "" })
        }
        Term::Static(_) if !is_true(refused) => format!("the shape of {subject} must be static"),
        Term::Size(_) if *refused == Set::of([Word::Integer(0)]) => format!("{subject} must not be empty"),
        Term::Difference(terms) if accepted == Set::of([Word::Integer(0)]) => {
            format!("{} must equal {}", number(facts, &terms[0]), number(facts, &terms[1]))
        }
        Term::Static(_) | Term::Difference(_) => return None,
        Term::Attribute(_) if accepted == Set::of([Word::Absent]) => {
            format!("the attribute {subject} is not supported")
        }
        Term::Attribute(_) if *refused == Set::of([Word::Absent]) => {
            format!("the attribute {subject} must be given")
        }
        Term::Any(name, items) if is_true(refused) => {
            let valid = facts.specification.table(Fact::Item, name).cloned().unwrap_or_else(Set::all);
            format!(
                "{subject} must {}",
                verb_phrase(facts, term, &valid.without(items), items, "be", "not be")?
            )
        }
        Term::Any(_, items) => format!("{subject} must have a value that is {}", values(facts, term, items)?),
        Term::Count(side) => count_demand(facts, *side, refused, &accepted)?,
        Term::Length(_) if few_integers(&accepted).is_some_and(|lengths| lengths == [0]) => {
            format!("the attribute {subject} is not supported")
        }
        Term::Rank(_) | Term::Length(_) | Term::Size(_) => {
            let unit = if matches!(term, Term::Rank(_)) { "dimension" } else { "value" };
            let number = verb_phrase(facts, term, &accepted, refused, "have", "not have")?;
            let plural = if number.ends_with(" 1") && !number.contains(" or ") { "" } else { "s" };
            format!("{subject} must {number} {unit}{plural}")
        }
        _ => format!("{subject} must {}", verb_phrase(facts, term, &accepted, refused, "be", "not be")?),
    })
}

/// Names the first port that is too many, or the last that is needed.
fn count_demand(facts: &mut Facts<'_>, side: Side, refused: &Set, accepted: &Set) -> Option<String> {
    let term = Term::Count(side);
    let refused = facts.logic.values(facts.relevant_nodes, &term).and(refused);
    let name = |index: i64| {
        let counted_port = Port { side, index: Some(index.try_into().ok()?) };
        let parameter = facts.specification.parameter(counted_port)?;
        if parameter.arity == Arity::Variadic { None } else { Some(port(facts, counted_port)) }
    };

    let named = match (&accepted.ranges()[..], &refused.ranges()[..]) {
        (&[(Some(fewest), _)], &[(_, Some(last))]) if last < fewest => {
            name(fewest - 1).map(|port| format!("{port} must be given"))
        }
        (&[(_, Some(most))], &[(Some(first), last)]) if first > most && last == Some(first) => {
            name(most).map(|port| format!("{port} is not supported"))
        }
        (&[(_, Some(most))], &[(Some(first), _)]) if first > most => {
            name(most).map(|port| format!("{port} and later ones are not supported"))
        }
        _ => None,
    };
    named.or_else(|| {
        Some(format!("there must be {} {}", values(facts, &term, accepted)?, noun(side, accepted)))
    })
}

/// A clause to follow "when", which says that a term has one of some values.
fn clause(facts: &mut Facts<'_>, term: &Term, set: &Set) -> Option<String> {
    let subject = subject(facts, term);
    let matching = facts.logic.values(facts.relevant_nodes, term).and(set);
    let others = facts.logic.values(facts.relevant_nodes, term).without(set);
    let not = |truth: bool| if truth { "" } else { "not " };
    Some(match term {
        Term::Present(_) => format!("{subject} is {}given", not(is_true(set))),
        Term::Constant(_) => format!("{subject} is {}a constant", not(is_true(set))),
        Term::Attribute(_) if is_presence(set) || matching == Set::of([Word::Absent]) => {
            format!("{subject} is {}given", not(!set.contains(&Word::Absent)))
        }
        Term::Any(_, items) => {
            let value = verb_phrase(facts, term, items, &items.complement(), "is", "is not")?;
            format!("{} value of {subject} {value}", if is_true(set) { "a" } else { "no" })
        }
        Term::Count(side) => {
            format!("there are {} {}", values(facts, term, &matching)?, noun(*side, &matching))
        }
        Term::Rank(_) => {
            format!(
                "{subject} {} dimensions",
                verb_phrase(facts, term, &matching, &others, "has", "does not have")?
            )
        }
        Term::Static(_) => format!("the shape of {subject} is {}static", not(is_true(set))),
        Term::Difference(_) => return None,
        Term::Length(_) | Term::Size(_) => {
            format!(
                "{subject} {} values",
                verb_phrase(facts, term, &matching, &others, "has", "does not have")?
            )
        }
        _ => {
            // "is not 1" would take in a node that leaves the attribute out, unless 1 is its default.
            let opposite = if lacks_default(facts, term, &others) { "is given and is not" } else { "is not" };
            format!("{subject} {}", verb_phrase(facts, term, &matching, &others, "is", opposite)?)
        }
    })
}

/// Whether a set includes the absence of a standard attribute, but not its default value.
fn lacks_default(facts: &Facts<'_>, term: &Term, set: &Set) -> bool {
    let attribute = term.attribute().and_then(|name| facts.specification.newest()?.attribute(name));
    let Some(attribute) = attribute else { return false };
    set.contains(&Word::Absent) && !attribute.default.as_ref().is_some_and(|default| set.contains(default))
}

/// A verb with the values that it takes, or its opposite with the others if those are easier to say.
fn verb_phrase(
    facts: &Facts<'_>,
    term: &Term,
    matching: &Set,
    others: &Set,
    verb: &str,
    opposite: &str,
) -> Option<String> {
    let stated = values(facts, term, matching).map(|values| format!("{verb} {values}"));
    let denied = values(facts, term, others).map(|values| format!("{opposite} {values}"));
    match (stated, denied) {
        (Some(stated), Some(denied)) if denied.len() * 3 < stated.len() => Some(denied),
        (stated, denied) => stated.or(denied),
    }
}

/// A term as one of two numbers that are compared.
fn number(facts: &Facts<'_>, term: &Term) -> String {
    match term {
        Term::Length(_) | Term::Size(_) => format!("the number of values of {}", subject(facts, term)),
        Term::Rank(_) => format!("the number of dimensions of {}", subject(facts, term)),
        Term::Count(side) => format!("the number of {}", noun(*side, &Set::all())),
        _ => subject(facts, term),
    }
}

pub(super) fn subject(facts: &Facts<'_>, term: &Term) -> String {
    match term {
        Term::Item(name, position) => format!("the {} value of `{name}`", ordinal(*position)),
        // What holds for all inputs reads the same for every operator, and so can be shared.
        Term::Extent(tested_port @ Port { index: None, .. }, ANY_AXIS) => {
            format!("each dimension of {}", tested_port.described())
        }
        Term::Static(tested_port @ Port { index: None, .. }) => tested_port.described(),
        Term::Extent(tested_port, ANY_AXIS) => format!("each dimension of {}", port(facts, *tested_port)),
        Term::Extent(tested_port, axis) => {
            format!("the {} dimension of {}", ordinal(*axis), port(facts, *tested_port))
        }
        _ => match (term.attribute(), term.port()) {
            (Some(name), _) => format!("`{name}`"),
            (_, Some(tested_port)) => port(facts, tested_port),
            _ => "the opset".to_owned(),
        },
    }
}

fn port(facts: &Facts<'_>, port: Port) -> String {
    let side = if port.side == Side::Input { "input" } else { "output" };
    match facts.specification.parameter(port) {
        Some(parameter) if parameter.arity == Arity::Variadic => port.described(),
        Some(parameter) if parameter.name == side => format!("the {side}"),
        Some(parameter) => format!("the {side} `{}`", parameter.name),
        None => port.described(),
    }
}

fn noun(side: Side, counts: &Set) -> String {
    // The noun follows the last number, as in "0 or 1 input" and "at least 1 input".
    let is_one = counts.ranges().last().is_some_and(|&(first, last)| last.or(first) == Some(1));
    format!("{}{}", if side == Side::Input { "input" } else { "output" }, if is_one { "" } else { "s" })
}

/// Lists some values with "or" between them. Returns `None` if they can't be listed.
fn values(facts: &Facts<'_>, term: &Term, set: &Set) -> Option<String> {
    let is_only_about_numbers =
        set.is_about_integers() && set.listed().iter().all(|word| *word == Word::Absent);
    let is_range = set.ranges().len() == 1;
    if set.has_unlisted() && !(is_only_about_numbers && is_range) {
        return None;
    }

    let names_types =
        term.attribute().is_some_and(|name| facts.specification.table(Fact::Type, name).is_some());
    let mut words = Vec::new();
    if names_types || matches!(term, Term::DataType(_)) {
        let is_in = |&&(name, number, _): &&(&str, Option<i64>, _)| {
            set.contains(&Word::Text(name.into()))
                || number.is_some_and(|number| set.contains(&Word::Integer(number)))
        };
        words.extend(DATA_TYPES.iter().filter(is_in).map(|(name, ..)| (*name).to_owned()));
        let is_other = |word: &&Word| matches!(word, Word::Text(name) if data_type_named(name).is_none());
        words.extend(
            set.listed().iter().filter(is_other).map(|word| word.to_string().replace(['`', '"'], "")),
        );
    } else {
        for range in set.ranges() {
            words.extend(numbers(range)?);
        }
        words.extend(set.listed().iter().filter(|word| **word != Word::Absent).map(Word::to_string));
    }

    super::joined_with_or(&words)
}

fn numbers(range: (Option<i64>, Option<i64>)) -> Option<Vec<String>> {
    Some(vec![match range {
        (Some(0), Some(last @ 3..)) => format!("at most {last}"),
        (Some(first), Some(last)) if last.saturating_sub(first) < MAX_LISTED => {
            return Some((first..=last).map(|number| number.to_string()).collect());
        }
        (Some(0) | None, Some(last)) => format!("at most {last}"),
        (Some(first), Some(last)) => format!("{first} to {last}"),
        (Some(first), None) => format!("at least {first}"),
        (None, None) => return None,
    }])
}

/// Lists a set's integers, if each of its ranges is short.
pub(super) fn few_integers(set: &Set) -> Option<Vec<i64>> {
    let mut integers = Vec::new();
    for range in set.ranges() {
        let (Some(first), Some(last)) = range else { return None };
        if last.saturating_sub(first) >= MAX_LISTED {
            return None;
        }
        integers.extend(first..=last);
    }
    Some(integers)
}

/// Whether a set only tells whether an attribute is given.
pub(super) fn is_presence(set: &Set) -> bool {
    !set.is_about_integers() && set.listed() == [Word::Absent]
}

fn is_true(set: &Set) -> bool {
    set.contains(&Word::Integer(1))
}
