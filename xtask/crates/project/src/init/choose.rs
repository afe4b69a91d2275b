//! From the places that a survey finds to registries that work, the likeliest first.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use opsheet_base::{Error, paths};
use opsheet_ops::{Matrix, Options, Registry};
use opsheet_survey::{Lead, Package, Survey};

use super::rank::Vocabulary;
use super::registry::{Draft, Scope};
use crate::project::DEFAULT_REGISTRY;

/// Each try reads a package, so only the likeliest places get one.
const MAX_TRIED: usize = 12;
const MAX_LISTED: usize = 4;

/// A registry that has been read without an error.
pub(super) struct Candidate<'s> {
    pub(super) draft: Draft<'s>,
    pub(super) matrix: Matrix,
    score: usize,
}

/// Also returns why each place that is likelier than all of them can't be read.
pub(super) fn candidates<'s>(survey: &'s Survey, root: &Path) -> (Vec<Candidate<'s>>, Vec<(String, Error)>) {
    let vocabulary = Vocabulary::new();
    let leads =
        survey.packages.iter().flat_map(|package| package.leads.iter().map(move |lead| (package, lead)));
    let mut scored: Vec<_> =
        leads.filter_map(|(package, lead)| Some((vocabulary.score(lead)?, package, lead))).collect();
    scored.sort_by_key(|&(score, ..)| Reverse(score));
    let (mut found, mut failed, mut tried) = (Vec::<Candidate<'_>>::new(), Vec::new(), 0);
    for (score, package, lead) in scored {
        let is_part = |other: &Candidate<'_>| {
            let whole = other.draft.lead;
            std::ptr::eq(other.draft.package, package)
                && (whole.kind, &whole.subject) == (lead.kind, &lead.subject)
                && whole.names.is_superset(&lead.names)
        };
        if found.len() == MAX_LISTED
            || tried == MAX_TRIED
            || found.first().is_some_and(|best| score * 8 < best.score)
        {
            break;
        } else if found.iter().any(is_part) {
            continue;
        }
        tried += 1;
        match try_out(package, lead, root) {
            Ok((draft, matrix)) => found.push(Candidate { draft, matrix, score }),
            Err(error) if found.is_empty() => failed.push((Draft::new(package, lead), error)),
            Err(_) => {}
        }
    }
    // Of two tables of the same operators, the one whose code refuses something is the runtime's.
    found.sort_by_cached_key(|candidate| {
        Reverse(candidate.score * if candidate.has_messages() { 3 } else { 1 })
    });
    let is_covered = |lead: &Lead| {
        found.iter().any(|other| {
            other.draft.lead.names.intersection(&lead.names).count() * 10 >= lead.names.len() * 9
        })
    };
    failed.retain(|(draft, _)| !is_covered(draft.lead));
    (found, failed.into_iter().map(|(draft, error)| (draft.place(root), error)).collect())
}

/// The widest rule that reads the place and little else, since that will find tomorrow's operators too.
fn try_out<'s>(package: &'s Package, lead: &'s Lead, root: &Path) -> Result<(Draft<'s>, Matrix), Error> {
    let is_whole = !package.leads.iter().any(|other| {
        (other.kind, &other.subject) == (lead.kind, &lead.subject) && !other.files.is_subset(&lead.files)
    });
    // A `match` on the same value is common elsewhere.
    let mut scopes = Vec::from_iter((is_whole && lead.kind != "match").then_some(Scope::Package));
    scopes.push(Scope::Files);
    scopes.extend(lead.function.is_some().then_some(Scope::Function));
    let is_in_function = |other: &Lead| {
        other.subject == lead.subject && other.files == lead.files && other.names != lead.names
    };
    if lead.function.is_some() && (package.is_python || package.leads.iter().any(is_in_function)) {
        scopes = vec![Scope::Function];
    }
    let mut first = None;
    for (partial, scope) in
        [false, true].into_iter().flat_map(|partial| scopes.iter().map(move |&scope| (partial, scope)))
    {
        let mut draft = Draft { scope, partial, ..Draft::new(package, lead) };
        match read(&draft.text(root), root) {
            Ok(matrix) if draft.adopt_standard(&matrix) => {
                return read(&draft.text(root), root).map(|matrix| (draft, matrix));
            }
            Ok(matrix) => return Ok((draft, matrix)),
            Err(error) => drop(first.get_or_insert(error)),
        }
    }
    Err(first.unwrap_or_else(|| Error::new("no rule reads it")))
}

/// The matrix of a registry that isn't written yet.
pub(super) fn read(text: &str, root: &Path) -> Result<Matrix, Error> {
    let mut options = Options::default();
    (options.root, options.all) = (Some(root.to_owned()), true);
    Registry::parse(text, paths::clean(&root.join(DEFAULT_REGISTRY)))?.matrix(&options)
}

impl Candidate<'_> {
    pub(super) fn has_messages(&self) -> bool {
        let all =
            self.matrix.operators.iter().flat_map(|own| own.limitations.iter().chain(&own.other_messages));
        all.chain(self.matrix.shared.iter().map(|shared| &shared.message))
            .map(|message| &message.text)
            .collect::<BTreeSet<_>>()
            .len()
            * 10
            > self.matrix.operators.len()
    }
}
