//! Whether every call of a Python function still works, and means the same.

use crate::diff::{Finding, Verdict};

struct Parameter<'s> {
    name: &'s str,
    default: Option<&'s str>,
    /// Nothing if it is only a keyword.
    position: Option<usize>,
    is_keyword: bool,
}

/// What a caller gives, so without a method's `self`.
#[derive(Default)]
struct Parameters<'s> {
    named: Vec<Parameter<'s>>,
    has_rest: bool,
    has_keywords: bool,
}

/// Compares two signatures. Each comes with whether it is a method's.
pub(super) fn compare((was, was_method): (&str, bool), (is, is_method): (&str, bool)) -> Vec<Finding> {
    // A stub's last overload may be among the others now.
    let last =
        was.rsplit_once("def(").map(|(_, list)| format!("({}", list.replace(' ', ""))).unwrap_or_default();
    if let Some((marks, _)) =
        is.split_once("def(").filter(|(marks, _)| marks.contains(&format!("@overload{last} ")))
    {
        return lost_decorators(was.split("def(").next().unwrap_or_default(), marks)
            .map(loss_of_decorator)
            .collect();
    }

    let old = Parameters::parse(was, was_method);
    let new = Parameters::parse(is, is_method);
    let mut findings: Vec<_> = old.named.iter().filter_map(|parameter| new.loss_of(parameter)).collect();
    let mut breaks = |reason: String| findings.push((Verdict::Breaking, reason));

    let is_moved = |was: &&Parameter<'_>| {
        let now = new.named.iter().find(|is| was.continues_as(is)).and_then(|is| is.position);
        was.position.zip(now).is_some_and(|(before, after)| before != after)
    };
    match old.named.iter().filter(is_moved).collect::<Vec<_>>()[..] {
        [] => {}
        [only] => breaks(format!("has `{}` at another position", only.name)),
        [first, ref rest @ ..] => {
            breaks(format!("has `{}` and {} more at other positions", first.name, rest.len()));
        }
    }

    for added in new.named.iter().filter(|is| !old.named.iter().any(|was| was.continues_as(is))) {
        if added.default.is_none() {
            breaks(format!("requires the new `{}`", added.name));
        } else if old.has_rest && added.position.is_some() {
            breaks(format!("gives `{}` what went to the variable arguments", added.name));
        }
    }
    if old.has_rest && !new.has_rest {
        breaks("no longer takes any number of arguments".into());
    }
    if old.has_keywords && !new.has_keywords {
        breaks("no longer takes any keyword".into());
    }

    let [before, after] = [was, is].map(|signature| signature.split("def(").next().unwrap_or_default());
    let is_async = |marks: &str| marks.split(' ').any(|mark| mark == "async");
    let needs_instance = |marks: &str| !marks.contains("@classmethod") && !marks.contains("@staticmethod");
    if is_async(before) != is_async(after) {
        breaks(if is_async(after) { "is now `async`" } else { "is no longer `async`" }.into());
    }
    if is_method && needs_instance(after) && !needs_instance(before) {
        breaks("now needs an instance".into());
    }
    if is_method && !after.contains("@staticmethod") && is.ends_with("def()") {
        breaks("no longer takes `self`".into());
    }
    if after.contains("@abstractmethod") && !before.contains("@abstractmethod") {
        breaks("is now abstract".into());
    }
    findings.extend(lost_decorators(before, after).map(loss_of_decorator));
    let gained = lost_decorators(after, before).filter(|name| !name.starts_with("@overload"));
    findings.extend(
        gained.map(|name| (Verdict::Undecided, format!("has gained `{name}`, which may change its calls"))),
    );
    findings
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

        let mut all = Self::default();
        let mut is_after_star = false;
        for part in parts {
            if part == "/" {
                for parameter in &mut all.named {
                    parameter.is_keyword = false;
                }
            } else if part.starts_with("**") {
                all.has_keywords = true;
            } else if part.starts_with('*') {
                all.has_rest = part != "*";
                is_after_star = true;
            } else {
                let (name, default) =
                    part.split_once('=').map_or((part, None), |(name, value)| (name, Some(value)));
                let position = (!is_after_star).then_some(all.named.len());
                all.named.push(Parameter { name, default, position, is_keyword: true });
            }
        }
        all
    }

    /// What a call that gave an old parameter, or left it out, loses with these.
    fn loss_of(&self, was: &Parameter<'_>) -> Option<Finding> {
        let name = was.name;
        let Some(is) = self.named.iter().find(|is| was.continues_as(is)) else {
            let is_taken = (self.has_keywords || !was.is_keyword)
                && was.position.is_none_or(|at| self.has_rest && self.positional() <= at);
            return Some(if is_taken {
                (Verdict::Undecided, format!("takes `{name}` only among its variable arguments"))
            } else {
                (Verdict::Breaking, format!("has lost `{name}`"))
            });
        };

        let reason = match (was.default, is.default) {
            _ if was.position.is_some() && is.position.is_none() => {
                format!("takes `{name}` only as a keyword")
            }
            _ if was.is_keyword && !is.is_keyword => format!("takes `{name}` only by position"),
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
    let number = default.replace('_', "").parse::<f64>().ok().filter(|_| default.contains(['.', 'e', 'E']));
    if let Some(number) = number {
        return format!("{number:?}");
    }
    // Every second part is inside a string.
    let each = default.split(['"', '\'']).enumerate().map(|(position, part)| {
        if position % 2 == 1 {
            part.to_owned()
        } else {
            part.replace(' ', "").replace(",]", "]").replace(",}", "}")
        }
    });
    each.collect::<Vec<_>>().join("\"")
}

/// What stands between the commas that are in no bracket or string.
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
