//! Applying the registry's rules: from the places that they match to operators.

mod entries;

use std::collections::HashMap;

use opsheet_base::Result;
use opsheet_base::toml_file::Spanned;
use opsheet_source::rust::{Condition, Pattern};

use super::walk::{Root, Site, Walker};
use super::{Candidate, Origin, code};
use crate::draft::Draft;
use crate::read::Request;
use crate::registry::Rule;
use entries::{Entry, entries};

#[derive(Default)]
pub(super) struct Found {
    pub(super) candidates: Vec<Candidate>,
    /// What the rules with `extend` found: more code for operators that exist.
    pub(super) extensions: Vec<Candidate>,
    /// The features of the modules around every registration.
    pub(super) features: Vec<String>,
}

pub(super) fn find(walker: &mut Walker<'_, '_>, request: Request<'_>) -> Result<Found> {
    let sites = walker.search()?;
    let registering = sites.iter().filter(|site| !request.registry.schema.rule[site.rule].get_ref().extend);
    let modules = registering.map(|site| walker.tree.features(site.context.module).to_vec());
    let features =
        modules.reduce(|all, own| all.into_iter().filter(|feature| own.contains(feature)).collect());
    let mut found = Found { features: features.unwrap_or_default(), ..Found::default() };
    let mut alternatives = HashMap::new();
    for (index, rule) in request.registry.schema.rule.iter().enumerate() {
        let patterns: Vec<_> =
            rule.get_ref().patterns().into_iter().filter_map(|text| Pattern::parse(text).ok()).collect();
        let mut matched = false;
        for site in sites.iter().filter(|site| site.rule == index) {
            let around = walker.around(site, rule.get_ref());
            for entry in entries(walker, rule, &patterns, site)? {
                matched = true;
                let conditional = entry.conditional || site.conditional;
                let candidate = Candidate {
                    around: around.iter().copied().collect(),
                    ..candidate(walker, rule, site, entry)
                };
                let key = (candidate.draft.name.clone(), candidate.draft.domain.clone());
                match alternatives.get(&key) {
                    _ if rule.get_ref().extend => found.extensions.push(candidate),
                    Some(&(position, was_conditional)) if conditional || was_conditional => {
                        add_alternative(&mut found.candidates[position], candidate);
                    }
                    _ => {
                        alternatives.insert(key, (found.candidates.len(), conditional));
                        found.candidates.push(candidate);
                    }
                }
            }
        }
        if !matched && !rule.get_ref().optional {
            return Err(walker.matches_nothing(index));
        }
    }
    Ok(found)
}

/// Gives operators the code that `extend` rules found for them. Other names in those places are no operators.
pub(super) fn extend(candidates: &mut [Candidate], extensions: Vec<Candidate>) {
    let mut by_name = HashMap::<_, Vec<Root>>::new();
    for Candidate { draft, roots, .. } in extensions {
        by_name.entry((draft.name, draft.domain)).or_default().extend(roots);
    }
    for candidate in candidates {
        let more = by_name
            .remove(&(candidate.draft.name.clone(), candidate.draft.domain.clone()))
            .unwrap_or_default();
        candidate.lacks_code.take_if(|_| !more.is_empty());
        candidate.draft.stub.take_if(|_| !more.is_empty() && matches!(candidate.origin, Origin::Found(_)));
        // The operator's own code decides whether it is a stub, if it has any.
        let decided = candidate.roots.iter().any(|root| root.certain);
        candidate
            .roots
            .extend(more.into_iter().map(|root| Root { certain: root.certain && !decided, ..root }));
    }
}

/// Joins two registrations of which `cfg` or a guard picks one.
fn add_alternative(first: &mut Candidate, second: Candidate) {
    let (ours, theirs) = (&mut first.draft, second.draft);
    let is_fallback = |features: &[String]| features.iter().any(|feature| feature.starts_with("not "));
    match (is_fallback(&ours.features), is_fallback(&theirs.features)) {
        (true, false) => ours.features = theirs.features,
        (false, true) => {}
        _ if ours.features == theirs.features => {}
        _ => {
            let either = Condition::Sometimes(std::mem::take(&mut ours.features))
                .or(Condition::Sometimes(theirs.features));
            ours.features = either.features().unwrap_or_default();
        }
    }
    ours.stub = ours.stub.and(theirs.stub);
    ours.opsets = ours.opsets.zip(theirs.opsets).map(|(a, b)| a.or(b));
    if first.guards.is_empty() || second.guards.is_empty() {
        first.guards.clear();
    } else {
        first.guards.extend(second.guards);
    }
    first.versions.extend(second.versions);
    first.roots.extend(second.roots);
}

fn candidate(
    walker: &mut Walker<'_, '_>,
    rule: &Spanned<Rule>,
    site: &Site<'_>,
    mut entry: Entry,
) -> Candidate {
    let registry = walker.registry;
    let mut draft =
        Draft::named(&entry.name, entry.domain.as_ref().or(rule.get_ref().domain.as_ref()), registry);
    draft.section = rule.get_ref().section.as_ref().map(|title| title.get_ref().clone());
    draft.opsets = entry.opsets;
    draft.stub = entry.is_declined.then_some(true);
    draft.files = vec![walker.tree[entry.place.file].name.clone()];
    for feature in
        walker.tree.features(site.context.module).iter().chain(&site.features).chain(&entry.features)
    {
        if !draft.features.contains(feature) {
            draft.features.push(feature.clone());
        }
    }
    draft.source_name.clone_from(entry.captures.entry("name".into()).or_insert(entry.name));
    let filled = rule.get_ref().code.iter().filter_map(|template| template.fill_from(&entry.captures));
    let paths: Vec<_> = filled.collect();
    let defs: Vec<_> =
        paths.iter().flat_map(|path| code::templated(walker, site.context.module, path)).collect();
    let lacks_code = (defs.is_empty() && !paths.is_empty()).then(|| {
        let cause =
            format!("the code of {} wasn't found: there is no `{}`", draft.label(), paths.join("` or `"));
        walker.tree.error(entry.place, cause).help(format_args!(
            "correct `code` at {}, or give this operator an `[[override]]` with `code`",
            registry.file.place(rule)
        ))
    });
    entry.roots.extend(walker.roots(&defs));
    let (versions, guards) = (vec![(entry.opsets, entry.roots.clone())], entry.guard.into_iter().collect());
    Candidate {
        versions,
        guards,
        lacks_code,
        ..Candidate::new(draft, entry.roots, Origin::Found(entry.place))
    }
}
