//! Turns the engine's failures into findings, each with its text and its place.

use heck::ToSnakeCase;
use opsheet_engine::{
    Cause, Condition, Failure, NAME_MARK, Name, Set, Site, Term, Usage, Use, Value, Word, has_words,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Tracer;
use crate::catch_all::NamedError;
use crate::draft::{Draft, Finding, Verdict};
use crate::read::Detail;
use crate::registry::{Carrier, Placeholder, Style, Template};
use crate::wording::names_limitation;
use crate::{Call, Kind, Opsets, Registry};

/// Errors that usually mean that the caller is at fault.
const MISUSES: &[&str] =
    &["AttributeError", "IndexError", "KeyError", "SystemExit", "TypeError", "ValueError"];

impl Tracer<'_> {
    /// One finding for each text and place, with all the nodes that meet it.
    pub(super) fn findings(
        &mut self,
        failures: Vec<Failure>,
        usage: &FxHashSet<Usage>,
        draft: &Draft,
    ) -> Vec<(Finding, Condition)> {
        let mut found: Vec<(Finding, Condition)> = Vec::new();
        let mut positions = FxHashMap::default();
        for failure in failures {
            let Some(mut finding) = self.finding(&failure, draft) else { continue };
            finding.is_incidental = self.is_incidental(&failure, usage, &draft.source_name);
            finding.distance = self.distance(&failure, usage);
            finding.checks_lengths = self.checks_lengths(&failure);
            let condition = self.without_domain(failure.condition, draft);
            let condition = self.without_lookalikes(condition, usage);
            let message = &finding.traced.message;
            let position = *positions
                .entry((message.text.clone(), message.file.clone(), message.line, message.platform.clone()))
                .or_insert(found.len());

            match found.get_mut(position) {
                Some((first, earlier)) => {
                    *earlier = self.engine.logic.either(*earlier, condition);
                    first.is_incidental &= finding.is_incidental;
                    first.distance = first.distance.min(finding.distance);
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

    /// A condition for the nodes of the operator's own domain.
    pub(super) fn without_domain(&mut self, condition: Condition, draft: &Draft) -> Condition {
        let logic = &mut self.engine.logic;
        if !logic.terms(condition.may).contains(&Term::Domain) {
            return condition;
        }

        let mut spellings: Vec<Name> = draft.domain.iter().map(|domain| domain.as_str().into()).collect();
        if draft.domain == self.request.registry.schema.domain {
            spellings.push("".into());
        }

        let in_domain = logic.atom(&Term::Domain, Set::of(spellings.into_iter().map(Word::Text)));
        let mut restrict = |formula| {
            let restricted = logic.and(formula, in_domain);
            logic.for_some(restricted, &|term| *term == Term::Domain)
        };
        let must = restrict(condition.must);
        let may = restrict(condition.may);
        Condition { must, may, ..condition }
    }

    /// Merges a failure that all variants have alike into one that names no variant.
    fn join_variants(&self, found: &mut Vec<(Finding, Condition)>) {
        let variants = self.request.registry.schema.variant.len();
        let is_alike = |(first, first_nodes): &(Finding, Condition),
                        (second, second_nodes): &(Finding, Condition)| {
            let first = &first.traced.message;
            let second = &second.traced.message;
            (&first.text, &first.file, first.line, first_nodes.must, first_nodes.may)
                == (&second.text, &second.file, second.line, second_nodes.must, second_nodes.may)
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

    /// Returns `None` if a comment hides the failure, or if it is tentative and has no words.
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
        let mut source_text = message.text.as_ref().map(|text| text.text.to_string());
        let is_declined = message.cause == Cause::Declined;
        let demand = source_text.take_if(|_| is_declined);
        let filled = carrier
            .and_then(|(call, entry)| self.fill(entry.text.as_ref()?, call, failure, source_text.as_deref()));
        let words = filled.or(source_text).filter(|text| has_words(text));
        if words.is_none() && failure.is_tentative {
            return None;
        }

        let verdict = match stated {
            Some(kind) => Verdict::Stated(kind),
            None => verdict(failure, carrier.map(|(_, entry)| entry), words.is_some()),
        };

        let has_words = words.is_some();
        let text = words.unwrap_or_else(|| self.wordless(failure));
        let place = self.language.place(message.site);
        // A shared check may be given each operator's name as a constant, and is still one message.
        let text = text.replace(&format!("`{}`", draft.source_name), &format!("`{NAME_MARK}`"));
        let mut finding = Finding::new(text.trim().to_owned(), place.file, place.line, verdict);
        finding.has_words = has_words;
        finding.is_declined = is_declined;
        finding.expanded = demand;

        if has_words && carrier.is_none() && !is_declined && self.request.detail != Detail::Verdicts {
            let class = message.classes.iter().find(|class| names_limitation(class));
            finding.named_error =
                class.map(|class| NamedError { name: class.to_string(), kind_of_words: None });
        }

        if has_words
            && let Some(class) = message.classes.first()
            && !class.ends_with("Error")
            && !class.ends_with("Exception")
            && &**class != "SystemExit"
        {
            finding.expanded = with_error_name(class, &finding.traced.message.text);
        }

        if has_words && finding.expanded.is_none() {
            finding.expanded = self.with_tested_value(failure, &finding.traced.message.text);
        }

        finding.traced.message.dependency = place.dependency;
        finding.traced.message.platform = message.platform.as_deref().map(str::to_owned);
        finding.guard = failure.guard.map(|guard| guard.site);
        finding.ends_chain = message.ends_chain && failure.condition.opaque.is_some_and(|test| !test.holds);
        finding.passing = message.accepted.iter().map(ToString::to_string).collect();
        if needs_accepted(&finding.traced.message.text, &message.accepted)
            && self.shows_subject(failure, &finding)
        {
            finding.traced.message.accepted.clone_from(&finding.passing);
        }
        if self.request.explains(draft) {
            finding.traced.when = self.when(failure, true);
            finding.traced.path = self.path(failure);
            if failure.is_in_arm
                && let Some(dispatcher) = finding.traced.path.first_mut()
                && let Some((_, line)) = &draft.place
            {
                dispatcher.line = *line;
            }
        }
        Some(finding)
    }

    /// Fills the placeholder for what the test around a failure has just compared, as in `if op.kernel == "rbf"`.
    fn with_tested_value(&mut self, failure: &Failure, text: &str) -> Option<String> {
        if !text.contains('{') {
            return None;
        }
        let test = self.when(failure, true)?;
        let (subject, literal) = test.split_once(" == ")?;
        let value = literal.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])?;

        let placeholder = format!("{{{subject}}}");
        let is_word = !value.contains(['"', '\'']);
        if is_word && text.contains(&placeholder) { Some(text.replace(&placeholder, value)) } else { None }
    }

    /// Whether a reader can tell what the accepted values are values of. Numbers need a placeholder for what is tested, or else
    /// the ranks 0 and 1 would read as the values of a zero point.
    fn shows_subject(&mut self, failure: &Failure, finding: &Finding) -> bool {
        let are_numbers = finding.passing.iter().all(|value| value.parse::<i64>().is_ok());
        if finding.passing.is_empty() || !are_numbers {
            return true;
        }
        let Some(guard) = failure.guard.or(failure.condition.opaque) else { return true };

        let test = self.language.source(guard.site, true);
        // The 0 of `size % groups != 0` is not a value of either.
        if test.contains(" % ") {
            return false;
        }

        let parts = finding.traced.message.text.split('{').skip(1);
        let mut placeholders = parts.filter_map(|part| Some(part.split_once('}')?.0));
        // A name that the test lacks is one that its pattern binds.
        placeholders.any(|placeholder| match test.split_once(placeholder) {
            Some((_, after)) => !after.starts_with(['.', '[']),
            None => test.is_empty() || !placeholder.contains('.'),
        })
    }

    /// The source of the innermost test around a failure, or of its opposite.
    fn when(&mut self, failure: &Failure, holds: bool) -> Option<String> {
        let guard = failure.guard?;
        let source = self.language.source(guard.site, guard.holds == holds);
        if source.is_empty() { None } else { Some(source) }
    }

    /// Makes up a text for a failure that has none.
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
            Some(class) if class.contains("NotImplemented") => "not implemented".to_owned(),
            Some(class) if names_limitation(class) => class
                .trim_end_matches("Error")
                .trim_end_matches("Exception")
                .to_snake_case()
                .replace('_', " "),
            Some(class) if &**class != "AssertionError" => class.to_string(),
            _ => "fails".to_owned(),
        };
        self.when(failure, true).map(|when| format!("{what} when {when}")).unwrap_or(what)
    }

    /// Fills a registry's template from a call. Returns `None` if the call lacks something that the template names.
    fn fill(
        &mut self,
        template: &Template,
        call: &Use,
        failure: &Failure,
        source_text: Option<&str>,
    ) -> Option<String> {
        let value = |wanted: &Placeholder| {
            let Some((value, site)) = argument(call, &wanted.name) else {
                return match wanted.name.as_str() {
                    "message" => source_text.map(str::to_owned),
                    "when" => self.when(failure, true),
                    "key" => self.language.key(call.site),
                    _ => None,
                };
            };
            let source = self.language.source(site, true);
            match wanted.style {
                Style::Code => Some(source),
                Style::Strings => {
                    let quote = if source.contains('"') { '"' } else { '\'' };
                    let strings: Vec<_> = source.split(quote).skip(1).step_by(2).collect();
                    let joined = strings.join(", ");
                    if joined.is_empty() { None } else { Some(joined) }
                }
                _ => Some(value.printed().unwrap_or_else(|| placeholder(&source))),
            }
        };
        template.fill(value).ok()
    }

    fn path(&mut self, failure: &Failure) -> Vec<Call> {
        let calls = failure.callees().map(|callee| {
            let function = self.language.path(callee).join(self.language.separator());
            let (place, _) = self.language.definition(callee);
            Call { function, file: place.file, line: place.line }
        });
        calls.collect()
    }
}

/// What the cause of a failure, and the `[[message]]` entry that carries it, say of its kind.
fn verdict(failure: &Failure, carrier: Option<&Carrier>, has_words: bool) -> Verdict {
    if let Some(kind) = carrier.and_then(|entry| entry.kind) {
        return Verdict::Carrier(kind);
    }

    let message = &failure.message;
    let default = carrier.and_then(|entry| entry.default);
    let is_limit = matches!(message.cause, Cause::Declined | Cause::Unfinished)
        || message.classes.iter().any(|class| names_limitation(class));
    if is_limit && default.is_none() {
        return Verdict::Carrier(Kind::Limitation);
    }
    if message.cause == Cause::Implicit || !has_words && message.cause == Cause::Assertion {
        return Verdict::Carrier(Kind::Invariant);
    }

    let is_misuse = message.classes.iter().any(|class| MISUSES.contains(&&**class));
    if carrier.is_none() && (is_misuse || !has_words && message.cause == Cause::Error) {
        return Verdict::Open(Some(Kind::Validation));
    }
    Verdict::Open(default)
}

/// Puts a one-word text after an error name of several words, so `UnsupportedAttribute("axis")` reads as a phrase.
fn with_error_name(class: &str, text: &str) -> Option<String> {
    if text.contains(' ') {
        return None;
    }
    let name = class.to_snake_case();
    if name.contains('_') { Some(format!("{} `{text}`", name.replace('_', " "))) } else { None }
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
    let number = |placeholder: &Placeholder| argument(call, &placeholder.name)?.0.printed();
    let bound = |template: &Option<Template>| template.as_ref()?.fill(number).ok()?.parse().ok();

    let range = Opsets::range(bound(&rule.min), bound(&rule.max));
    if range == Opsets::default() { None } else { Some(range) }
}

/// The argument of this name, or at this position.
fn argument<'u>(call: &'u Use, key: &str) -> Option<(&'u Value, Site)> {
    let by_name = call.arguments.iter().find(|(name, ..)| name.as_deref() == Some(key));
    let (_, value, site) = by_name.or_else(|| call.arguments.get(key.parse::<usize>().ok()?))?;
    Some((value, *site))
}

/// The placeholder for an argument whose value isn't known.
fn placeholder(source: &str) -> String {
    let name = source.trim_start_matches(['&', '*']).split(['(', '{', '"']).next().unwrap_or_default();
    let name =
        if source.contains('(') { name.rsplit_once('.').map_or("", |(receiver, _)| receiver) } else { name };
    format!("{{{}}}", if name.is_empty() { "value" } else { name })
}
