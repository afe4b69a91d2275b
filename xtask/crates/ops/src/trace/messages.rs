//! The words and the place of a failure.

use heck::ToSnakeCase;
use opsheet_engine::{Cause, Condition, Failure, Name, Site, Use, Value, has_words};
use rustc_hash::FxHashMap;

use super::Tracer;
use crate::draft::{Draft, Finding, Verdict};
use crate::registry::{Placeholder, Style, Template};
use crate::{Call, Kind, Opsets, Registry};

/// Parts of the names of errors that mean a limitation, in lower case.
const LIMITS: &[&str] = &["notimplemented", "notsupported", "unimplemented", "unsupported"];
/// Errors that usually mean that the caller is at fault.
const MISUSES: &[&str] = &["AttributeError", "IndexError", "KeyError", "TypeError", "ValueError"];

impl Tracer<'_> {
    /// One finding for each text and place, with all the nodes that meet it.
    pub(super) fn findings(&mut self, failures: Vec<Failure>, draft: &Draft) -> Vec<(Finding, Condition)> {
        let mut found: Vec<(Finding, Condition)> = Vec::new();
        let mut positions = FxHashMap::default();
        for failure in failures {
            let Some(finding) = self.finding(&failure, draft) else { continue };
            let condition = self.without_domain(failure.condition, draft);
            let message = &finding.traced.message;
            let position = *positions
                .entry((message.text.clone(), message.file.clone(), message.line, message.platform.clone()))
                .or_insert(found.len());
            match found.get_mut(position) {
                Some((first, earlier)) => {
                    *earlier = self.engine.logic.either(*earlier, condition);
                    if finding.traced.path.len() < first.traced.path.len() {
                        first.traced.path = finding.traced.path;
                    }
                }
                None => found.push((finding, condition)),
            }
        }
        self.join_variants(&mut found);
        found
    }

    /// What all variants refuse alike names none of them.
    fn join_variants(&self, found: &mut Vec<(Finding, Condition)>) {
        let variants = self.request.registry.schema.variant.len();
        let is_alike = |(first, ours): &(Finding, Condition), (second, theirs): &(Finding, Condition)| {
            let [first, second] = [first, second].map(|finding| &finding.traced.message);
            (&first.text, &first.file, first.line, ours.must, ours.may)
                == (&second.text, &second.file, second.line, theirs.must, theirs.may)
        };
        let mut position = 0;
        while variants > 1 && position < found.len() {
            let first = found[position].clone();
            if found.iter().filter(|other| is_alike(&first, other)).count() == variants {
                found.retain(|other| {
                    !is_alike(&first, other)
                        || other.0.traced.message.platform == first.0.traced.message.platform
                });
                found[position].0.traced.message.platform = None;
            }
            position += 1;
        }
    }

    /// Nothing if a comment hides it.
    fn finding(&mut self, failure: &Failure, draft: &Draft) -> Option<Finding> {
        let message = &*failure.message;
        let stated = match self.language.comment(message.site) {
            Some(kind) if message.cause != Cause::Comment => Some(kind?),
            _ => None,
        };
        let stated = message.stated.and_then(Kind::numbered).or(stated);

        let carrier = message
            .carrier
            .as_ref()
            .map(|call| (call, self.request.registry.schema.message[call.entry].get_ref()));
        let mut own = message.text.as_ref().map(|text| text.text.to_string());
        let is_declined = message.cause == Cause::Declined;
        let demand = own.take_if(|_| is_declined);
        let filled =
            carrier.and_then(|(call, entry)| self.fill(entry.text.as_ref()?, call, failure, own.as_deref()));
        let words = filled.or(own).filter(|text| has_words(text));
        if words.is_none() && failure.is_tentative {
            return None;
        }

        let is_limit = is_declined
            || message.cause == Cause::Unfinished
            || message.classes.iter().any(|class| means_limit(class));
        let is_misuse = message.classes.iter().any(|class| MISUSES.contains(&&**class));
        let verdict = match (stated, carrier.and_then(|(_, entry)| entry.kind)) {
            (Some(kind), _) => Verdict::Stated(kind),
            (_, Some(kind)) => Verdict::Carrier(kind),
            _ if is_limit && carrier.is_none_or(|(_, entry)| entry.default.is_none()) => {
                Verdict::Carrier(Kind::Limitation)
            }
            _ if message.cause == Cause::Implicit || words.is_none() && message.cause == Cause::Assertion => {
                Verdict::Carrier(Kind::Invariant)
            }
            _ if carrier.is_none() && (is_misuse || words.is_none() && message.cause == Cause::Error) => {
                Verdict::Open(Some(Kind::Validation))
            }
            _ => Verdict::Open(carrier.and_then(|(_, entry)| entry.default)),
        };

        let has_words = words.is_some();
        let text = words.unwrap_or_else(|| self.wordless(failure));
        let place = self.language.place(message.site);
        let mut finding = Finding::new(text.trim().to_owned(), place.file, place.line, verdict);
        finding.has_words = has_words;
        finding.is_declined = is_declined;
        finding.expanded = demand;
        if let Some(class) = message
            .classes
            .first()
            .filter(|class| has_words && !class.ends_with("Error") && !class.ends_with("Exception"))
        {
            let word = Some(&finding.traced.message.text).filter(|text| !text.contains(' '));
            finding.expanded = word
                .filter(|_| class.to_snake_case().contains('_'))
                .map(|word| format!("{} `{word}`", class.to_snake_case().replace('_', " ")));
        }

        finding.traced.message.dependency = place.dependency;
        finding.traced.message.platform = message.platform.as_deref().map(str::to_owned);
        if needs_accepted(&finding.traced.message.text, &message.accepted) {
            finding.traced.message.accepted = message.accepted.iter().map(ToString::to_string).collect();
        }
        if self.request.explains(draft) {
            finding.traced.when = self.when(failure, true);
            finding.traced.path = self.path(failure);
            if let (Some(dispatcher), Some((_, line)), true) =
                (finding.traced.path.first_mut(), &draft.place, failure.is_in_arm)
            {
                dispatcher.line = *line;
            }
        }
        Some(finding)
    }

    /// The source of the innermost test around a failure, or of its opposite.
    fn when(&mut self, failure: &Failure, holds: bool) -> Option<String> {
        let guard = failure.guard?;
        Some(self.language.source(guard.site, guard.holds == holds)).filter(|source| !source.is_empty())
    }

    /// What stands for the text of a failure that has none.
    fn wordless(&mut self, failure: &Failure) -> String {
        let message = &failure.message;
        if (message.cause == Cause::Assertion || message.cause == Cause::Declined && message.text.is_some())
            && let Some(demand) = self.when(failure, false)
        {
            return format!("requires {demand}");
        }
        if message.cause == Cause::Implicit {
            let source = self.language.source(message.site, true);
            return match message.classes.first() {
                Some(property) if source.is_empty() => format!("wrong {property}"),
                _ => format!("{source} fails").trim_start().to_owned(),
            };
        }

        let what = match message.classes.first() {
            _ if message.cause == Cause::Unfinished => "not implemented".to_owned(),
            _ if message.cause == Cause::Declined => return "not supported".to_owned(),
            Some(class) if means_limit(class) => class
                .trim_end_matches("Error")
                .trim_end_matches("Exception")
                .to_snake_case()
                .replace('_', " "),
            Some(class) if &**class != "AssertionError" => class.to_string(),
            _ => "fails".to_owned(),
        };
        self.when(failure, true).map(|when| format!("{what} when {when}")).unwrap_or(what)
    }

    /// A registry's template, filled from a call. Nothing if the call lacks what it names.
    fn fill(
        &mut self,
        template: &Template,
        call: &Use,
        failure: &Failure,
        own: Option<&str>,
    ) -> Option<String> {
        let value = |hole: &Placeholder| {
            let Some((value, site)) = argument(call, &hole.name) else {
                return match hole.name.as_str() {
                    "message" => own.map(str::to_owned),
                    "when" => self.when(failure, true),
                    "key" => self.language.key(call.site),
                    _ => None,
                };
            };
            let source = self.language.source(site, true);
            match hole.style {
                Style::Code => Some(source),
                Style::Strings => {
                    let strings: Vec<_> = source.split('"').skip(1).step_by(2).collect();
                    Some(strings.join(", ")).filter(|all| !all.is_empty())
                }
                _ => Some(value.printed().unwrap_or_else(|| placeholder(&source))),
            }
        };
        template.fill(value).ok()
    }

    fn path(&mut self, failure: &Failure) -> Vec<Call> {
        let steps = std::iter::successors(failure.path.as_ref(), |step| step.next.as_ref());
        let each = steps.map(|step| {
            let function = self.language.path(step.function).join(self.language.separator());
            let (place, _) = self.language.definition(step.function);
            Call { function, file: place.file, line: place.line }
        });
        each.collect()
    }
}

/// Whether a text leaves the reader asking which values pass. Without a placeholder, only strings such as `linear` answer
/// that: a number or a variant may be about something else than the text is.
fn needs_accepted(text: &str, accepted: &[Name]) -> bool {
    if text.contains('{') {
        return !accepted.iter().all(|value| text.contains(&**value));
    }
    let lower = text.to_lowercase();
    let is_string =
        |value: &str| value.starts_with(char::is_lowercase) && value != "true" && value != "false";
    accepted.iter().all(|value| is_string(value) && !lower.contains(&**value))
}

/// The opsets that a call states.
pub(super) fn opsets(registry: &Registry, call: &Use) -> Option<Opsets> {
    let rule = registry.schema.opset[call.entry].get_ref();
    let number = |hole: &Placeholder| argument(call, &hole.name)?.0.printed();
    let bound = |template: &Option<Template>| template.as_ref()?.fill(number).ok()?.parse().ok();
    Some(Opsets::range(bound(&rule.min), bound(&rule.max))).filter(|range| *range != Opsets::default())
}

/// The argument of this name, or at this position.
fn argument<'u>(call: &'u Use, key: &str) -> Option<(&'u Value, Site)> {
    let by_name = call.arguments.iter().find(|(name, ..)| name.as_deref() == Some(key));
    let (_, value, site) = by_name.or_else(|| call.arguments.get(key.parse::<usize>().ok()?))?;
    Some((value, *site))
}

/// What stands in a text for an argument that isn't known.
fn placeholder(source: &str) -> String {
    let name = source.trim_start_matches(['&', '*']).split(['(', '{', '"']).next().unwrap_or_default();
    let name =
        if source.contains('(') { name.rsplit_once('.').map_or("", |(receiver, _)| receiver) } else { name };
    format!("{{{}}}", if name.is_empty() { "value" } else { name })
}

pub(crate) fn means_limit(class: &str) -> bool {
    let word = class.to_lowercase().replace('_', "");
    LIMITS.iter().any(|limit| word.contains(limit))
}
