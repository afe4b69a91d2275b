//! Whether a macro still accepts what it did.

use crate::Facts;
use crate::changes::{Finding, Verdict};
use crate::facts::{RULE, named};

/// Each kind of fragment, with those that take all that it does.
const WIDER: [(&str, &[&str]); 6] = [
    ("$block", &["$expr", "$tt"]),
    ("$expr_2021", &["$expr"]),
    ("$ident", &["$expr", "$pat", "$path", "$tt", "$ty"]),
    ("$lifetime", &["$tt"]),
    ("$literal", &["$expr", "$pat"]),
    ("$path", &["$ty"]),
];
const TRAILING_COMMAS: [&str; 2] = [" $(,) ?", " $(,) *"];

pub(super) fn compare(old: &Facts, new: &Facts) -> Vec<Finding> {
    let [old, new] = [old, new].map(|facts| {
        let mut rules = Vec::from_iter(named(facts, RULE));
        rules.sort_by_key(|(number, _)| (number.len(), *number));
        rules.into_iter().map(|(_, rule)| rule).collect::<Vec<_>>()
    });

    let gained: Vec<_> = new.iter().filter(|rule| !old.contains(rule)).collect();
    let mut findings = Vec::new();
    for lost in old.iter().filter(|old_rule| !new.iter().any(|new_rule| covers(new_rule, old_rule))) {
        // A rule with variables may take what the lost one did, and one of literal tokens can't.
        let may_be_covered =
            new.iter().any(|rule| rule.contains('$') && (gained.contains(&rule) || rule.contains("$(")));
        findings.push(if may_be_covered || new.is_empty() {
            (Verdict::Undecided, format!("has lost the rule `{}`, which another may cover", shown(lost)))
        } else {
            (Verdict::Breaking, format!("has lost the rule `{}`", shown(lost)))
        });
    }

    for (position, rule) in new.iter().enumerate().filter(|(_, rule)| gained.contains(rule)) {
        let widens_old_rule = old.iter().any(|old_rule| !new.contains(old_rule) && covers(rule, old_rule));
        let shadowed = new[position + 1..]
            .iter()
            .find(|later| !widens_old_rule && old.contains(later) && may_overlap(rule, later));
        findings.push(match shadowed {
            Some(later) => (
                Verdict::Undecided,
                format!("has the new rule `{}`, which may take calls from `{}`", shown(rule), shown(later)),
            ),
            None => (Verdict::Compatible, format!("has the new rule `{}`", shown(rule))),
        });
    }
    findings
}

/// Formats a rule with the usual spacing.
fn shown(rule: &str) -> String {
    let joins = [
        (" ,", ","),
        (" ;", ";"),
        (" : ", ": "),
        (") *", ")*"),
        (") +", ")+"),
        (") ?", ")?"),
        ("), *", "),*"),
        ("), +", "),+"),
    ];
    joins.iter().fold(rule.to_owned(), |text, (apart, joined)| text.replace(apart, joined))
}

/// Whether one call may match both rules. It can't if, before any repetition, they differ at a literal token or one
/// ends.
fn may_overlap(first: &str, second: &str) -> bool {
    let [first, second] = [first, second].map(|rule| rule.trim_matches(['(', ')']).split(' ').chain([""]));
    // No expression starts with a name and a colon.
    let is_labelled = |words: &[&str]| matches!(words, [name, ":", ..] if !name.contains('$'));
    if is_labelled(&first.clone().take(2).collect::<Vec<_>>()) && second.clone().next() == Some("$expr") {
        return false;
    }

    let differing = first.zip(second).find(|(a, b)| a != b || a.contains("$("));
    differing.is_none_or(|(a, b)| {
        [a, b].iter().any(|word| word.contains("$("))
            || [a, b].iter().any(|word| word.contains('$')) && !a.is_empty() && !b.is_empty()
    })
}

/// Whether a rule is another with wider fragments, `*` for `+`, or a trailing comma.
fn covers(new: &str, old: &str) -> bool {
    let shorter = TRAILING_COMMAS
        .iter()
        .filter_map(|comma| Some(format!("{})", new.strip_suffix(')')?.strip_suffix(comma)?)));
    let words = |rule: &str| {
        rule.split_inclusive([' ', '(', ')', '[', ']', '{', '}']).map(str::to_owned).collect::<Vec<_>>()
    };

    let old = words(old);
    shorter.chain([new.to_owned()]).any(|new| {
        let new = words(&new);
        let fits = |at: usize| new[at] == old[at] || is_wider(&new[at], &old[at], &old[..at].concat());
        new.len() == old.len() && (0..old.len()).all(fits)
    })
}

/// Both words end in the space or the bracket that follows them. `before` is the rule up to there.
fn is_wider(new: &str, old: &str, before: &str) -> bool {
    let [(new, after_new), (old, after_old)] =
        [new, old].map(|word| word.split_at(word.floor_char_boundary(word.len() - 1)));
    let has_repetition = before.contains("$(");
    let ends_repetition =
        has_repetition && before.split_whitespace().rev().take(2).any(|word| word.ends_with(')'));
    // Repeated, `$tt` would take what follows too.
    let is_kind = WIDER.iter().any(|(kind, wider)| *kind == old && wider.contains(&new))
        && !(has_repetition && new == "$tt");
    after_new == after_old && (is_kind || ends_repetition && (old, new) == ("+", "*"))
}
