//! Operators and messages from Python source.
//!
//! [`evaluate`] works out what an expression is without running it. [`find`] uses that to apply the registry's rules, and
//! [`trace`] to follow each operator's calls.

mod classes;
mod evaluate;
mod find;
mod frame;
mod message;
mod trace;
mod value;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use opsheet_base::toml_file::Spanned;
use opsheet_base::{Error, Result, paths};
use opsheet_source::python::{self as source, Input, Module, Tree};

use crate::draft::Draft;
use crate::read::{Reading, Request};
use crate::registry::{Carrier, Wildcard};
use crate::{Opsets, Standard};
use evaluate::Evaluator;
use find::Registration;
use value::Value;

/// An operator, and its code for some opsets.
struct Candidate<'a> {
    draft: Draft,
    code: Vec<(Option<Opsets>, Vec<Value<'a>>)>,
}

pub(crate) fn read(request: Request<'_>, folder: &Path, standard: Option<&Standard>) -> Result<Reading> {
    let keys = &request.registry.schema.source;
    let exclude = keys.exclude.to_vec();
    source::read(
        Input::find(folder, keys.module.as_deref().filter(|name| !name.is_empty()), exclude)?,
        |tree| read_tree(request, tree, standard),
    )
}

fn read_tree(request: Request<'_>, tree: &Tree<'_>, standard: Option<&Standard>) -> Result<Reading> {
    let (registry, shown, evaluator) =
        (request.registry, request.registry_name(), Evaluator::new(tree, request.registry));
    let mut candidates = Vec::new();
    for entry in &registry.schema.operator {
        let handler = entry.get_ref().handler.as_ref();
        match handler.map(|path| evaluator.at_path(path.get_ref()).ok_or(path)).transpose() {
            Ok(code) => candidates.push(Candidate {
                draft: Draft::declared(entry, registry, &shown),
                code: vec![(None, Vec::from_iter(code))],
            }),
            Err(_) if entry.get_ref().optional => {}
            Err(path) => return Err(registry.file.error(path, no_code(path.get_ref()))),
        }
    }
    let mut registered = BTreeMap::<_, Vec<Registration<'_>>>::new();
    let (extensions, own): (Vec<_>, Vec<_>) =
        find::find(&evaluator)?.into_iter().partition(|found| found.rule.extend);
    for found in own {
        registered
            .entry((found.name.clone(), registry.domain_or_default(found.domain.as_ref())))
            .or_default()
            .push(found);
    }
    candidates.extend(registered.into_values().map(|found| joined(&found, request, standard)));
    for found in extensions {
        let named = candidates.iter_mut().filter(|candidate| candidate.draft.name == found.name);
        named.for_each(|candidate| candidate.code.push((None, found.code.clone())));
    }
    let (mut drafts, mut names) = (Vec::new(), BTreeSet::new());
    for Candidate { mut draft, mut code } in
        registry.apply_overrides(&shown, candidates, |candidate| &mut candidate.draft)?
    {
        if !names.insert((draft.name.clone(), draft.domain.clone())) {
            let error = Error::new(format_args!("the operator {} appears twice", draft.label()))
                .in_file(registry.file.path());
            return Err(error.help("to say more about an operator that a rule finds, use `[[override]]`"));
        }
        place_in_section(&mut draft, &code, &evaluator);
        for entry in draft.overrides.iter().map(|&index| &registry.schema.r#override[index]) {
            code.retain(|_| !entry.get_ref().replace_code);
            for path in &*entry.get_ref().code {
                match evaluator.at_path(path) {
                    None if !entry.get_ref().optional => {
                        return Err(registry.file.error(entry, no_code(path)));
                    }
                    found => code.push((None, Vec::from_iter(found))),
                }
            }
        }
        trace::trace(&evaluator, request, &mut draft, &code)?;
        drafts.push(draft);
    }
    evaluator.finish()?;
    let is_idle = |(at, entry): &(usize, &Spanned<Carrier>)| {
        !entry.get_ref().optional && !evaluator.carriers.borrow().contains(at)
    };
    if let Some((_, entry)) = registry.schema.message.iter().enumerate().find(is_idle) {
        return Err(registry
            .file
            .error(entry, "no operator's code has this call")
            .help("correct it, or set `optional = true`"));
    }
    Ok(Reading { drafts, ..Reading::default() })
}

fn no_code(path: &str) -> String {
    format!("`{path}` isn't a function or class; write its whole path, as in `package.module.name`")
}

/// One operator from all its registrations. As in a dictionary, a later one for the same version replaces an earlier one.
fn joined<'a>(
    found: &[Registration<'a>],
    request: Request<'_>,
    standard: Option<&Standard>,
) -> Candidate<'a> {
    let last: BTreeMap<_, _> = found.iter().map(|one| (one.version, one)).collect();
    let first = last.values().next().copied().unwrap_or(&found[0]);
    let mut draft = Draft::named(&first.name, first.domain.as_ref(), request.registry);
    draft.source_name.clone_from(&first.written);
    draft.section = first.rule.section.as_ref().map(|title| title.get_ref().clone());
    draft.place = Some((shown(first.module, request), first.line));
    draft.files = last
        .values()
        .flat_map(|one| one.code.iter().filter_map(Value::module).chain([one.module]))
        .map(|module| module.file.to_owned())
        .collect();
    let defined = standard
        .and_then(|standard| standard.find(&draft.name, draft.domain.as_deref()))
        .map(|entry| &entry.versions[..]);
    let opsets = |one: &Registration<'_>| {
        let version = one.version?;
        // It holds until the next one, or until the standard changes the operator.
        let changes =
            defined.filter(|_| one.rule.arguments.version.is_some()).unwrap_or_default().iter().copied();
        let next = last.keys().flatten().copied().chain(changes).filter(|&other| other > version).min();
        Some(Opsets::range(Some(version), next.map(|next| next - 1)))
    };
    let code: Vec<_> = last.values().map(|one| (opsets(one), one.code.clone())).collect();
    draft.opsets = code.iter().map(|(opsets, _)| *opsets).reduce(|a, b| Some(a?.or(b?))).flatten();
    Candidate { draft, code }
}

/// By the first ancestor that a section names, or else by the module that defines the code.
fn place_in_section<'a>(
    draft: &mut Draft,
    code: &[(Option<Opsets>, Vec<Value<'a>>)],
    evaluator: &Evaluator<'a, '_>,
) {
    let sections = || evaluator.registry.schema.section.iter().map(Spanned::get_ref);
    let Some(handler) = code.iter().flat_map(|(_, code)| code).next() else { return };
    if draft.section.is_some() || sections().any(|section| Wildcard::any(&section.operators, &draft.name)) {
        return;
    }
    let ancestors = handler.class().map(|class| evaluator.ancestors(class)).unwrap_or_default();
    let by_base = ancestors.iter().find_map(|ancestor| {
        sections().find(|section| section.base.iter().any(|base| base.ends(&ancestor.path())))
    });
    let by_module = || {
        let names: Vec<_> = handler.module()?.name.split('.').map(str::to_owned).collect();
        sections().find(|section| section.module.iter().any(|module| module.ends(&names)))
    };
    draft.section = by_base.or_else(by_module).map(|section| section.title.clone());
}

/// A module's file as results name it.
fn shown(module: &Module<'_>, request: Request<'_>) -> String {
    paths::relative(module.path, request.base)
}
