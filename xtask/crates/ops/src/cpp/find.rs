//! Applies the registry's rules, and joins the registrations of each operator.

mod kernels;
mod registrations;
mod switches;

use std::collections::BTreeMap;

use opsheet_base::toml_file::Spanned;
use opsheet_base::{Error, Result};
use opsheet_engine::Engine;
use opsheet_source::cpp::Token;

use super::frontend::Cpp;
use crate::draft::Draft;
use crate::language::Code;
use crate::operators::{Candidate, Constraints, Registration, RuleMatches};
use crate::registry::{Rule, RuleKind, Wildcard};
use crate::{Opsets, Standard, Unread};

/// One registration.
struct Entry<'r, 'a> {
    rule: &'r Rule,
    name: String,
    domain: Option<String>,
    place: Token<'a>,
    /// The first and last version of the operator that it covers.
    versions: Option<(u32, Option<u32>)>,
    types: Constraints,
    /// The build flags that it requires.
    flags: Vec<String>,
    /// Its code for each variant.
    code: Vec<Vec<Code>>,
}

/// The state of one rule's search.
struct Search<'s, 'r, 'a> {
    cpp: &'s mut Cpp<'r, 'a>,
    engine: &'s mut Engine,
    rule: &'r Spanned<Rule>,
    entries: Vec<Entry<'r, 'a>>,
    /// The registrations whose names can't be read.
    unread: Vec<Token<'a>>,
}

pub(super) fn find(
    cpp: &mut Cpp<'_, '_>,
    engine: &mut Engine,
    standard: Option<&Standard>,
) -> Result<RuleMatches> {
    let registry = cpp.request.registry;
    switches::learn_names(cpp)?;

    let mut found = RuleMatches::default();
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for rule in &registry.schema.rule {
        let mut search = Search { cpp, engine, rule, entries: Vec::new(), unread: Vec::new() };
        match rule.get_ref().kinds().next() {
            Some(RuleKind::Match(subject)) => search.switches(subject),
            Some(RuleKind::Macro(pattern)) => search.macros(pattern)?,
            Some(RuleKind::Call(pattern)) => search.calls(pattern),
            Some(RuleKind::List(pattern)) => search.lists(pattern),
            _ => {}
        }
        found.unread.extend(search.finish()?);

        for entry in search.entries {
            let key =
                (entry.rule.extend, entry.name.clone(), registry.domain_or_default(entry.domain.as_ref()));
            by_name.entry(key).or_default().push(entry);
        }
    }

    let mut newest = BTreeMap::new();
    if registry.schema.models.refuses_newer_opsets {
        for ((.., domain), entries) in &by_name {
            let starts = entries.iter().filter_map(|entry| entry.versions).map(|(first, _)| first);
            let known = newest.entry(domain.clone()).or_default();
            *known = starts.max().max(*known);
        }
    }

    for ((extends, _, domain), entries) in by_name {
        let list = if extends { &mut found.extensions } else { &mut found.candidates };
        list.push(joined(cpp, &entries, standard, newest.get(&domain).copied().flatten()));
    }
    Ok(found)
}

impl<'r, 'a> Search<'_, 'r, 'a> {
    fn is_in_files(&self, token: &Token<'a>) -> bool {
        let file = self.cpp.program.file(token);
        file.is_listed
            && (self.rule.get_ref().file.is_empty() || Wildcard::any(&self.rule.get_ref().file, &file.name))
    }

    /// An entry without code.
    fn entry(&self, name: String, place: &Token<'a>) -> Entry<'r, 'a> {
        let rule = self.rule.get_ref();
        let flags = self.cpp.program.file(place).flags_at(place.line).map(str::to_owned).collect();
        Entry {
            rule,
            name,
            domain: rule.domain.clone(),
            place: *place,
            versions: None,
            types: Constraints::new(),
            flags,
            code: Vec::new(),
        }
    }

    /// Collects the code for each variant.
    fn for_variants(&mut self, mut work: impl FnMut(&mut Self) -> Vec<Code>) -> Vec<Vec<Code>> {
        let count = self.cpp.request.registry.schema.variant.len().max(1);
        let code = (0..count).map(|variant| {
            self.cpp.variant = variant;
            work(self)
        });
        code.collect()
    }

    /// Ends the search, and returns the unreadable places that a `partial` rule skips.
    fn finish(&mut self) -> Result<Vec<Unread>> {
        let rule = self.rule.get_ref();
        if !rule.partial
            && let Some(first) = self.unread.first()
        {
            let error =
                self.cpp.program.source.error(first, "the name that is registered here can't be read");
            return Err(error.help(
                "narrow the rule with `file` or `function`, or set `partial = true` to list such places",
            ));
        }
        if self.entries.is_empty() && !rule.optional {
            let error: Error = self.cpp.request.registry.file.error(self.rule, "this rule matches nothing");
            return Err(error.help(
                "check its names, and the `files` and `defines` of `[source]`, or set `optional = true`",
            ));
        }

        let places = std::mem::take(&mut self.unread).into_iter().map(|token| self.cpp.place_of(&token));
        Ok(places.map(|place| Unread { file: place.file, line: place.line }).collect())
    }
}

/// Builds one operator from all its registrations. `newest` is the last opset that the runtime loads.
fn joined<'a>(
    cpp: &mut Cpp<'_, 'a>,
    entries: &[Entry<'_, 'a>],
    standard: Option<&Standard>,
    newest: Option<u32>,
) -> Candidate {
    let registry = cpp.request.registry;
    let first = &entries[0];
    let place = cpp.place_of(&first.place);
    let mut draft = Draft::named(&first.name, first.domain.as_ref(), registry);
    draft.place = Some((place.file, place.line));
    draft.section = first.rule.section.as_ref().map(|title| title.get_ref().clone());
    draft.features.clone_from(&first.flags);
    draft.features.retain(|flag| entries.iter().all(|entry| entry.flags.contains(flag)));
    draft.features.dedup();
    draft.files = entries.iter().map(|entry| cpp.program.file(&entry.place).name.clone()).collect();
    draft.files.dedup();

    let changes =
        standard.and_then(|standard| standard.entry_of(&draft)).map_or(&[][..], |entry| &entry.versions);
    let mut registrations = Vec::new();
    for entry in entries {
        let opsets =
            entry.versions.map(|(first, last)| opsets(first, last, changes).and(Opsets::range(None, newest)));
        for (position, code) in entry.code.iter().enumerate() {
            let variant = match registry.schema.variant.get(position) {
                Some(variant) if entry.code.len() > 1 => Some(variant.get_ref().name.as_str().into()),
                _ => None,
            };
            registrations.push(Registration {
                opsets,
                types: entry.types.clone(),
                variant,
                ..Registration::of(code.clone())
            });
        }
        draft.is_incomplete |= entry.code.iter().all(Vec::is_empty);
    }

    let ranges = registrations.iter().map(|registration| registration.opsets);
    draft.opsets = ranges.reduce(|all, next| Some(all?.or(next?))).flatten();

    let origin = Some((cpp.program.file(&first.place).path.clone(), place.line));
    Candidate { draft, registrations, origin, lacks_code: None }
}

/// Returns the opsets in which an operator has a version from `first` to `last`. A range without an end covers only its
/// first version, so it lasts until the standard `changes` the operator.
fn opsets(first: u32, last: Option<u32>, changes: &[u32]) -> Opsets {
    let next = changes.iter().find(|&&change| change > last.unwrap_or(first));
    let end = if changes.is_empty() { last } else { next.map(|next| next - 1) };
    Opsets::range(Some(first), end)
}
