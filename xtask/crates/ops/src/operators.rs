//! Turns the registrations that a language found into operators. These steps are the same in every language.

use std::collections::{BTreeSet, HashMap};

use opsheet_base::toml_file::Spanned;
use opsheet_base::{Error, Result};
use opsheet_engine::Engine;

#[cfg(feature = "cpp")]
pub(crate) use crate::candidate::Constraints;
pub(crate) use crate::candidate::{Candidate, Registration};
use crate::draft::Draft;
use crate::language::{Handler, Language};
use crate::read::{Reading, Request};
use crate::registry::Declared;
use crate::shares::{Part, Share};
use crate::trace::Tracer;
use crate::{Registry, Standard, Unread, judge};

/// What a registry's rules found.
#[derive(Default)]
pub(crate) struct RuleMatches {
    pub(crate) candidates: Vec<Candidate>,
    /// What the rules with `extend` found: more code for operators that exist.
    pub(crate) extensions: Vec<Candidate>,
    /// The names for which a rule with `gives_domain` found a domain.
    pub(crate) domains: Vec<(String, Option<String>)>,
    pub(crate) unread: BTreeSet<Unread>,
    /// The features of the modules around every registration.
    pub(crate) features: Vec<String>,
}

/// An engine that knows how the runtime holds a model's types.
pub(crate) fn engine(registry: &Registry) -> Engine {
    let mut engine = Engine::default();
    let types = &registry.schema.types;
    engine.types.converted = types.converted.iter().map(|(from, to)| (from.0, to.0)).collect();
    engine.types.default_element = types.default.map(|name| name.0);
    engine
}

/// Reads a registry that names no code, and so needs no source.
pub(crate) fn read_declared(request: Request<'_>) -> Result<Reading> {
    let declared = request.registry.schema.operator.iter().map(|entry| declared(entry, request, None));
    let candidates = with_overrides(declared.collect(), request)?;
    let drafts = candidates.into_iter().map(|candidate| candidate.draft).collect();
    Ok(Reading { drafts, ..Reading::default() })
}

pub(crate) fn read(
    language: &mut dyn Language,
    engine: &mut Engine,
    found: RuleMatches,
    request: Request<'_>,
    standard: Option<&Standard>,
    share: Share,
) -> Result<Part> {
    crate::wording::prepare();

    let mut candidates = declared_candidates(language, request)?;
    candidates.extend(found.candidates);
    let features = take_common_features(&mut candidates, found.features);
    give_domains(&mut candidates, found.domains, request.registry);
    extend(&mut candidates, found.extensions);

    let mut candidates = with_overrides(candidates, request)?;
    for candidate in &mut candidates {
        add_override_code(language, candidate, request.registry)?;
    }

    for operator in standard.iter().flat_map(|standard| standard.operators()) {
        for (name, form) in operator.attribute_forms() {
            engine.attributes.add(name, form);
        }
    }
    engine.names = candidates.iter().map(|candidate| candidate.draft.source_name.as_str().into()).collect();

    let mut tracer = Tracer::new(language, engine, request, standard);
    let types = tracer.runtime_types()?;
    let traces = tracer.trace(share.of(candidates))?;

    let reads_attributes = judge::reads_attributes(&traces);
    let type_names = types.as_ref().map(|types| &types.names[..]);
    let drafts = judge::drafts(engine, language, traces, request, standard, type_names);

    let reading = Reading { drafts, unread: found.unread, features, types, ..Reading::default() };
    Ok(Part { reading, reads_attributes, unused: language.named().unused() })
}

/// The operators that the registry declares.
fn declared_candidates(language: &mut dyn Language, request: Request<'_>) -> Result<Vec<Candidate>> {
    let mut candidates = Vec::new();
    for entry in &request.registry.schema.operator {
        let Some(path) = &entry.get_ref().handler else {
            candidates.push(declared(entry, request, None));
            continue;
        };

        match language.handler(path.get_ref(), true) {
            Ok(handler) => candidates.push(declared(entry, request, Some(handler))),
            Err(_) if entry.get_ref().optional => {}
            Err(error) => {
                let label = declared(entry, request, None).draft.label();
                let error =
                    error.map_cause(|cause| format!("the handler `{}` of {label} {cause}", path.get_ref()));
                return Err(request.registry.file.locate(path, error));
            }
        }
    }
    Ok(candidates)
}

fn declared(entry: &Spanned<Declared>, request: Request<'_>, handler: Option<Handler>) -> Candidate {
    let mut draft = Draft::declared(entry, request.registry, &request.registry_name());
    let mut registrations = Vec::new();
    if let Some(handler) = handler {
        draft.add_features(&handler.features);
        draft.handler = handler.path.map(|path| (path, draft.features.clone()));
        registrations.push(Registration::of(handler.code));
    }
    draft.declared_at = Some(request.registry.file.line(entry));
    Candidate { draft, registrations, origin: None, lacks_code: None }
}

/// Moves the features that every registration's module needs from the operators to the whole matrix. An operator that is
/// declared without code doesn't affect which features are common.
fn take_common_features(candidates: &mut [Candidate], mut common: Vec<String>) -> Vec<String> {
    for Candidate { draft, .. } in candidates.iter().filter(|candidate| candidate.draft.handler.is_some()) {
        common.retain(|feature| draft.features.contains(feature));
    }
    for Candidate { draft, .. } in candidates {
        draft.features.retain(|feature| !common.contains(feature));
    }
    common
}

fn give_domains(candidates: &mut [Candidate], domains: Vec<(String, Option<String>)>, registry: &Registry) {
    for (name, domain) in domains {
        let mut drafts: Vec<_> = candidates
            .iter_mut()
            .map(|candidate| &mut candidate.draft)
            .filter(|draft| draft.name == name)
            .collect();
        if let [only] = &mut drafts[..]
            && only.domain == registry.schema.domain
        {
            only.domain = domain;
        }
    }
}

/// Gives operators the code that `extend` rules found for them. Names that match no operator are dropped.
fn extend(candidates: &mut [Candidate], extensions: Vec<Candidate>) {
    let mut by_name = HashMap::<_, Vec<Registration>>::new();
    for Candidate { draft, registrations, .. } in extensions {
        let extensions = registrations.into_iter().map(|registration| Registration {
            is_extension: true,
            guard: None,
            ..registration
        });
        by_name.entry((draft.name, draft.domain)).or_default().extend(extensions);
    }

    for candidate in candidates {
        let Some(added_code) =
            by_name.remove(&(candidate.draft.name.clone(), candidate.draft.domain.clone()))
        else {
            continue;
        };

        candidate.lacks_code = None;
        if candidate.origin.is_some() {
            candidate.draft.stub = None;
        }
        candidate.registrations.extend(added_code);
    }
}

/// Applies the overrides, and checks that no two operators then have the same name and domain.
fn with_overrides(candidates: Vec<Candidate>, request: Request<'_>) -> Result<Vec<Candidate>> {
    let registry = request.registry;
    let candidates =
        registry.apply_overrides(&request.registry_name(), candidates, |candidate| &mut candidate.draft)?;
    let place = |candidate: &Candidate| {
        let declared = || (registry.file.path().to_owned(), candidate.draft.declared_at.unwrap_or(1));
        candidate.origin.clone().unwrap_or_else(declared)
    };

    let mut seen = HashMap::new();
    for candidate in &candidates {
        let draft = &candidate.draft;
        let Some(first) = seen.insert((&draft.name, &draft.domain), candidate) else { continue };
        let remedy = if draft.is_renamed || first.draft.is_renamed {
            "an `[[override]]` renames one of them; choose another name, or exclude one"
        } else if first.origin.is_none() {
            "declare it once; to say more about an operator that a rule finds, use `[[override]]`"
        } else {
            "narrow the rule with `file` or `function`, or give one place a rule with `extend = true`"
        };

        let (first_file, first_line) = place(first);
        let (file, line) = place(candidate);
        let cause = format!(
            "the operator {} appears twice: here and at {}:{first_line}",
            draft.label(),
            first_file.display()
        );
        return Err(Error::new(cause).at(file, line).help(remedy));
    }
    Ok(candidates)
}

/// Adds the code that the operator's overrides name.
fn add_override_code(
    language: &mut dyn Language,
    candidate: &mut Candidate,
    registry: &Registry,
) -> Result<()> {
    for entry in candidate.draft.overrides.iter().map(|&position| &registry.schema.r#override[position]) {
        if entry.get_ref().replace_code {
            candidate.registrations.clear();
            candidate.lacks_code = None;
        }

        for path in &*entry.get_ref().code {
            match language.handler(path, false) {
                Ok(handler) => {
                    candidate.registrations.push(Registration::of(handler.code));
                    candidate.lacks_code = None;
                }
                Err(_) if entry.get_ref().optional => {}
                Err(error) => {
                    let error = error.map_cause(|cause| format!("the code `{path}` {cause}"));
                    return Err(registry.file.locate(entry, error));
                }
            }
        }
    }

    match candidate.lacks_code.take() {
        Some(error) => Err(error),
        None => Ok(()),
    }
}
