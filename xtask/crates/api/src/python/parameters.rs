//! Whether every call of a Python function still works, and means the same.

use crate::changes::{Finding, Verdict};

struct Parameter<'s> {
    name: &'s str,
    default: Option<&'s str>,
    /// Its position, unless it is keyword-only.
    position: Option<usize>,
    is_keyword: bool,
}

/// The parameters that a caller supplies, which excludes a method's `self`.
#[derive(Default)]
struct Parameters<'s> {
    named: Vec<Parameter<'s>>,
    has_rest: bool,
    has_keywords: bool,
}

/// Compares two signatures. Each comes with whether it is a method's.
pub(super) fn compare(
    (old_text, was_method): (&str, bool),
    (new_text, is_method): (&str, bool),
) -> Vec<Finding> {
    let old_marks = marks(old_text);
    let new_marks = marks(new_text);

    // A stub's last overload may be among the others now.
    let last_overload = match old_text.rsplit_once("def(") {
        Some((_, list)) => format!("({}", list.replace(' ', "")),
        None => String::new(),
    };
    if new_text.contains("def(") && new_marks.contains(&format!("@overload{last_overload} ")) {
        return lost_decorators(old_marks, new_marks).map(loss_of_decorator).collect();
    }

    let old = Parameters::parse(old_text, was_method);
    let new = Parameters::parse(new_text, is_method);
    let mut findings: Vec<_> = old.named.iter().filter_map(|parameter| new.loss_of(parameter)).collect();

    let mut breaking = list_changes(&old, &new);
    breaking.extend(mark_changes(old_marks, new_text, is_method).into_iter().map(str::to_owned));
    findings.extend(breaking.into_iter().map(|reason| (Verdict::Breaking, reason)));

    findings.extend(lost_decorators(old_marks, new_marks).map(loss_of_decorator));
    for gained in lost_decorators(new_marks, old_marks) {
        if !gained.starts_with("@overload") {
            findings.push((Verdict::Undecided, format!("has gained `{gained}`, which may change its calls")));
        }
    }
    findings
}

/// The decorators and the `async` that precede a signature's parameters.
fn marks(signature: &str) -> &str {
    signature.split("def(").next().unwrap_or_default()
}

/// The breaking changes to a list of parameters as a whole.
fn list_changes(old: &Parameters<'_>, new: &Parameters<'_>) -> Vec<String> {
    let mut moved = Vec::new();
    for before in &old.named {
        if let Some(after) = new.named.iter().find(|after| before.continues_as(after))
            && before.position.is_some()
            && after.position.is_some()
            && before.position != after.position
        {
            moved.push(before.name);
        }
    }

    let mut reasons = Vec::new();
    match &moved[..] {
        [] => {}
        [only] => reasons.push(format!("has `{only}` at another position")),
        [first, rest @ ..] => {
            reasons.push(format!("has `{first}` and {} more at other positions", rest.len()));
        }
    }

    for added in &new.named {
        if old.named.iter().any(|before| before.continues_as(added)) {
            continue;
        }
        if added.default.is_none() {
            reasons.push(format!("requires the new `{}`", added.name));
        } else if old.has_rest && added.position.is_some() {
            reasons.push(format!("gives `{}` what went to the variable arguments", added.name));
        }
    }

    if old.has_rest && !new.has_rest {
        reasons.push("no longer takes any number of arguments".into());
    }
    if old.has_keywords && !new.has_keywords {
        reasons.push("no longer takes any keyword".into());
    }
    reasons
}

/// The breaking changes to `async`, to the receiver, and to the decorators whose effect is known.
fn mark_changes(old_marks: &str, new_signature: &str, is_method: bool) -> Vec<&'static str> {
    let new_marks = marks(new_signature);
    let is_async = |marks: &str| marks.split(' ').any(|mark| mark == "async");
    let needs_instance = |marks: &str| !marks.contains("@classmethod") && !marks.contains("@staticmethod");

    let mut reasons = Vec::new();
    if is_async(old_marks) != is_async(new_marks) {
        reasons.push(if is_async(new_marks) { "is now `async`" } else { "is no longer `async`" });
    }
    if is_method && needs_instance(new_marks) && !needs_instance(old_marks) {
        reasons.push("now needs an instance");
    }

    if is_method && !new_marks.contains("@staticmethod") && new_signature.ends_with("def()") {
        reasons.push("no longer takes `self`");
    }
    if new_marks.contains("@abstractmethod") && !old_marks.contains("@abstractmethod") {
        reasons.push("is now abstract");
    }
    reasons
}

fn loss_of_decorator(name: &str) -> Finding {
    (Verdict::Undecided, format!("has lost `{name}`, which may change its calls"))
}

/// Those among the marks of one signature that the other lacks, and whose effect isn't known.
fn lost_decorators<'s>(marks: &'s str, others: &'s str) -> impl Iterator<Item = &'s str> {
    let is_known = |mark: &str| ["@abstractmethod", "@classmethod", "@staticmethod"].contains(&mark);
    marks.split(' ').filter(move |mark| {
        mark.starts_with('@') && !is_known(mark) && !others.split(' ').any(|other| other == *mark)
    })
}

impl Parameter<'_> {
    fn continues_as(&self, new: &Self) -> bool {
        if self.is_keyword { self.name == new.name } else { self.position == new.position }
    }
}

impl<'s> Parameters<'s> {
    fn parse(signature: &'s str, is_method: bool) -> Self {
        let (marks, list) = signature.split_once("def(").unwrap_or_default();
        let mut parts = parts(list.strip_suffix(')').unwrap_or(list));
        if is_method
            && !marks.contains("@staticmethod")
            && parts.first().is_some_and(|first| !first.starts_with('*'))
        {
            parts.remove(0);
        }

        let mut parameters = Self::default();
        let mut is_after_star = false;
        for part in parts {
            if part == "/" {
                for parameter in &mut parameters.named {
                    parameter.is_keyword = false;
                }
            } else if part.starts_with("**") {
                parameters.has_keywords = true;
            } else if part.starts_with('*') {
                parameters.has_rest = part != "*";
                is_after_star = true;
            } else {
                let (name, default) =
                    part.split_once('=').map_or((part, None), |(name, value)| (name, Some(value)));
                let position = if is_after_star { None } else { Some(parameters.named.len()) };
                parameters.named.push(Parameter { name, default, position, is_keyword: true });
            }
        }
        parameters
    }

    /// Why a call that passed an old parameter, or omitted it, may fail with these parameters.
    fn loss_of(&self, before: &Parameter<'_>) -> Option<Finding> {
        let name = before.name;
        let Some(after) = self.named.iter().find(|after| before.continues_as(after)) else {
            let is_taken = (self.has_keywords || !before.is_keyword)
                && before.position.is_none_or(|at| self.has_rest && self.positional() <= at);
            return Some(if is_taken {
                (Verdict::Undecided, format!("takes `{name}` only among its variable arguments"))
            } else {
                (Verdict::Breaking, format!("has lost `{name}`"))
            });
        };

        let reason = match (before.default, after.default) {
            _ if before.position.is_some() && after.position.is_none() => {
                format!("takes `{name}` only as a keyword")
            }
            _ if before.is_keyword && !after.is_keyword => format!("takes `{name}` only by position"),
            (Some(_), None) => format!("now requires `{name}`"),
            (Some(old), Some(new)) if plain(old) != plain(new) => {
                format!("has the default `{new}` for `{name}`, not `{old}`")
            }
            _ => return None,
        };
        Some((Verdict::Breaking, reason))
    }

    fn positional(&self) -> usize {
        self.named.iter().filter(|parameter| parameter.position.is_some()).count()
    }
}

/// A default without what a formatter would change.
fn plain(default: &str) -> String {
    if default.starts_with('"') {
        return default.to_owned();
    }
    if default.contains(['.', 'e', 'E'])
        && let Ok(number) = default.replace('_', "").parse::<f64>()
    {
        return format!("{number:?}");
    }

    // Every second part is inside a string.
    let parts = default.split(['"', '\'']).enumerate().map(|(position, part)| {
        if position % 2 == 1 {
            part.to_owned()
        } else {
            part.replace(' ', "").replace(",]", "]").replace(",}", "}")
        }
    });
    parts.collect::<Vec<_>>().join("\"")
}

/// Splits a list at the commas that are outside brackets and strings.
pub(super) fn parts(list: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;
    let mut quote = None;
    let mut characters = list.char_indices();
    while let Some((at, character)) = characters.next() {
        match (quote, character) {
            (Some(_), '\\') => _ = characters.next(),
            (Some(open), _) if open == character => quote = None,
            (None, '"' | '\'') => quote = Some(character),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth = depth.saturating_sub(1),
            (None, ',') if depth == 0 => {
                parts.push(list[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }

    parts.push(list[start..].trim());
    parts.retain(|part| !part.is_empty());
    parts
}
