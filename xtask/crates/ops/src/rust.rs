//! Operators and messages from Rust source.
//!
//! [`walk`] reads one function at a time, keeping track of what is known before the program runs. [`find`] uses it
//! to apply the registry's rules, and [`trace`] to follow each operator's calls.

mod code;
mod directives;
mod find;
mod trace;
mod walk;

use std::collections::HashMap;

use opsheet_base::{Error, Result};
use opsheet_source::rust::{self as source, Input, Place, Tree};

use crate::Opsets;
use crate::draft::Draft;
use crate::read::{Reading, Request};
use walk::{Root, Walker};

/// An operator with the code that is its own.
struct Candidate {
    draft: Draft,
    roots: Vec<Root>,
    /// The roots of each of its registrations, with the opsets that it is for.
    versions: Vec<(Option<Opsets>, Vec<Root>)>,
    /// The function around its `match`, which may test the name too.
    around: Vec<Root>,
    /// What its arms ask of a node, as long as each asks something.
    guards: Vec<String>,
    origin: Origin,
    /// Why it has no code although its rule should give it some.
    lacks_code: Option<Error>,
}

impl Candidate {
    fn new(draft: Draft, roots: Vec<Root>, origin: Origin) -> Self {
        Self {
            draft,
            roots,
            versions: Vec::new(),
            around: Vec::new(),
            guards: Vec::new(),
            origin,
            lacks_code: None,
        }
    }
}

/// Where an operator was named.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// At this line of the registry.
    Declared(usize),
    Found(Place),
}

pub(crate) fn read(request: Request<'_>, input: impl FnOnce() -> Result<Input>) -> Result<Reading> {
    let schema = &request.registry.schema;
    let needs_source = !schema.rule.is_empty()
        || schema.operator.iter().any(|entry| entry.get_ref().handler.is_some())
        || schema.r#override.iter().any(|entry| !entry.get_ref().code.is_empty());
    if !needs_source {
        return read_declared(request);
    }
    let (registry, base, explain) =
        (request.registry.clone(), request.base.to_owned(), request.explain.to_vec());
    source::read(input()?, move |tree| {
        read_tree(Request { registry: &registry, base: &base, explain: &explain }, tree)
    })
}

/// A registry that names no code is a table by itself.
fn read_declared(request: Request<'_>) -> Result<Reading> {
    let (registry, shown) = (request.registry, request.registry_name());
    let declared = registry.schema.operator.iter().map(|entry| {
        Candidate::new(
            Draft::declared(entry, registry, &shown),
            Vec::new(),
            Origin::Declared(registry.file.line(entry)),
        )
    });
    let candidates = apply_overrides(request, declared.collect())?;
    check_unique(request, None, &candidates)?;
    Ok(Reading {
        drafts: candidates.into_iter().map(|candidate| candidate.draft).collect(),
        ..Reading::default()
    })
}

fn read_tree(request: Request<'_>, tree: &mut Tree<'_>) -> Result<Reading> {
    let mut walker = Walker::new(tree, request.registry)?;
    let found = find::find(&mut walker, request)?;
    let mut candidates = code::declared(&mut walker, request)?;
    candidates.extend(found.candidates);
    let features = take_common_features(&mut candidates, found.features);
    find::extend(&mut candidates, found.extensions);
    let candidates = apply_overrides(request, candidates)?;
    check_unique(request, Some(walker.tree), &candidates)?;
    let (mut drafts, mut tracer) = (Vec::new(), trace::Tracer::new(request));
    tracer.read_around(&mut walker, &candidates)?;
    for mut candidate in candidates {
        code::add_overridden(&mut walker, &mut candidate)?;
        drafts.push(tracer.trace(&mut walker, candidate)?);
    }
    walker.check_all_used()?;
    Ok(Reading { drafts, features, ..Reading::default() })
}

/// Moves the features that every registration's module needs from the operators to the whole matrix. An operator
/// that is declared without code has no say.
fn take_common_features(candidates: &mut [Candidate], mut common: Vec<String>) -> Vec<String> {
    for Candidate { draft, .. } in candidates.iter().filter(|candidate| candidate.draft.handler.is_some()) {
        common.retain(|feature| draft.features.contains(feature));
    }
    for Candidate { draft, .. } in candidates {
        draft.features.retain(|feature| !common.contains(feature));
    }
    common
}

fn apply_overrides(request: Request<'_>, candidates: Vec<Candidate>) -> Result<Vec<Candidate>> {
    request.registry.apply_overrides(&request.registry_name(), candidates, |candidate| &mut candidate.draft)
}

fn check_unique(request: Request<'_>, tree: Option<&Tree<'_>>, candidates: &[Candidate]) -> Result<()> {
    let place = |origin| match (origin, tree) {
        (Origin::Found(place), Some(tree)) => (tree[place.file].path.as_path(), place.line),
        (Origin::Found(Place { line, .. }) | Origin::Declared(line), _) => {
            (request.registry.file.path(), line)
        }
    };
    let mut seen = HashMap::new();
    for Candidate { draft, origin, .. } in candidates {
        if let Some(first) = seen.insert((&draft.name, &draft.domain), *origin) {
            let ((first_file, first_line), (file, line)) = (place(first), place(*origin));
            let cause = format!(
                "the operator {} appears twice: here and at {}:{first_line}",
                draft.label(),
                first_file.display()
            );
            let remedy = match first {
                _ if candidates
                    .iter()
                    .any(|other| other.draft.name == draft.name && other.draft.is_renamed) =>
                {
                    "an `[[override]]` renames one of them; choose another name, or exclude one"
                }
                Origin::Declared(_) => {
                    "declare it once; to say more about an operator that a rule finds, use `[[override]]`"
                }
                Origin::Found(_) => {
                    "narrow the rule with `file` or `function`, or give one place a rule with `extend = true`"
                }
            };
            return Err(Error::new(cause).at(file, line).help(remedy));
        }
    }
    Ok(())
}
