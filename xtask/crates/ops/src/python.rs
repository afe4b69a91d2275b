//! Python as a front end of the engine.
//!
//! [`find`] applies the registry's rules, [`lower`] turns a function into the engine's form, and [`answers`] answers
//! the engine's questions about names and classes. They share the state in [`frontend`].

mod answers;
mod classes;
mod declarations;
mod definitions;
mod find;
mod frontend;
mod lower;
mod names;
mod probe;
mod stores;
mod syntax;

use std::collections::BTreeMap;
use std::path::Path;

use opsheet_base::Result;
use opsheet_base::toml_file::Spanned;
use opsheet_engine::{Kind, Value};
use opsheet_source::python::{self as source, Input};

use crate::draft::Draft;
use crate::language::Code;
use crate::operators::{self, Candidate, Registration, RuleMatches};
use crate::read::{Reading, Request};
use crate::registry::Wildcard;
use crate::shares::{self, Share};
use crate::{Opsets, Standard};
pub use declarations::declarations;
use find::Entry;
use frontend::Python;
pub use probe::{Probed, Registered, probe};

pub(crate) fn read(request: Request<'_>, folder: &Path, standard: Option<&Standard>) -> Result<Reading> {
    let keys = &request.registry.schema.source;
    let input =
        Input::find(folder, keys.module.as_deref().filter(|name| !name.is_empty()), keys.exclude.to_vec())?;

    let reading = source::read(input, |tree| {
        let mut python = Python::new(tree, request);
        let mut engine = operators::engine(request.registry);
        let entries = find::find(&mut python, &mut engine)?;
        let found = by_operator(&mut python, entries, standard);
        shares::join(vec![operators::read(&mut python, &mut engine, found, request, standard, Share::All)?])
    })?;
    Ok(Reading { release: source::release(folder), ..reading })
}

fn by_operator<'a>(
    python: &mut Python<'_, 'a>,
    entries: Vec<Entry<'_, 'a>>,
    standard: Option<&Standard>,
) -> RuleMatches {
    let mut found = RuleMatches { unread: std::mem::take(&mut python.unread), ..RuleMatches::default() };
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for entry in entries {
        if entry.rule.extend {
            found.extensions.push(joined(python, &[entry], standard));
        } else {
            let domain = python.request.registry.domain_or_default(entry.domain.as_ref());
            by_name.entry((entry.name.clone(), domain)).or_default().push(entry);
        }
    }
    found.candidates = by_name.into_values().map(|entries| joined(python, &entries, standard)).collect();
    found
}

/// Builds one operator from all its registrations. A later one for the same version replaces an earlier one, unless it
/// is an overload.
fn joined<'a>(
    python: &mut Python<'_, 'a>,
    entries: &[Entry<'_, 'a>],
    standard: Option<&Standard>,
) -> Candidate {
    let by_version: BTreeMap<_, _> =
        entries.iter().map(|entry| ((entry.version, &entry.options), entry)).collect();
    let versions: Vec<_> = entries.iter().filter_map(|entry| entry.version).collect();
    let first = by_version.values().next().copied().unwrap_or(&entries[0]);

    let mut draft = Draft::named(&first.name, first.domain.as_ref(), python.request.registry);
    draft.source_name.clone_from(&first.written);
    draft.place = Some((python.file_name(first.module), first.line));
    draft.section = match &first.rule.section {
        Some(title) => Some(title.get_ref().clone()),
        None => first.code.first().and_then(|code| section(python, &draft.name, code)),
    };

    let changes =
        standard.and_then(|standard| standard.entry_of(&draft)).map_or(&[][..], |entry| &entry.versions);
    let mut registrations = Vec::new();
    for entry in by_version.values() {
        // A version lasts until the next one, or until the standard changes the operator.
        let changes = if entry.follows_standard { changes } else { &[] };
        let opsets = entry.version.map(|version| {
            let next = versions.iter().chain(changes).filter(|&&other| other > version).min();
            Opsets::range(Some(version), next.map(|next| next - 1))
        });
        registrations.push(Registration {
            opsets,
            ..Registration::of(entry.code.iter().cloned().map(Code::Value).collect())
        });

        let modules: Vec<_> = entry.code.iter().filter_map(|code| python.module_of(code)).collect();
        draft.files.extend(modules.into_iter().chain([entry.module]).map(|module| module.file.to_owned()));
        draft.is_incomplete |= entry.code.iter().any(|code| code.kind == Kind::Unknown && code.ty.is_none());
    }

    let ranges = registrations.iter().map(|registration| registration.opsets);
    draft.opsets = ranges.reduce(|all, next| Some(all?.or(next?))).flatten();
    Candidate {
        draft,
        registrations,
        origin: Some((first.module.path.to_owned(), first.line)),
        lacks_code: None,
    }
}

/// Returns the section that names the nearest ancestor, or else the one that names the code's module.
fn section(python: &mut Python<'_, '_>, name: &str, code: &Value) -> Option<String> {
    let registry = python.request.registry;
    let sections = || registry.schema.section.iter().map(Spanned::get_ref);
    if sections().any(|section| Wildcard::any(&section.operators, name)) {
        return None;
    }

    let ancestors = python.class_of(code).map(|class| python.ancestors(class)).unwrap_or_default();
    let by_base = ancestors.iter().find_map(|ancestor| {
        sections().find(|section| section.base.iter().any(|base| base.ends(&ancestor.path())))
    });

    let by_module = || {
        let names = syntax::dotted(&python.module_of(code)?.name);
        sections().find(|section| section.module.iter().any(|module| module.ends(&names)))
    };
    by_base.or_else(by_module).map(|section| section.title.clone())
}
