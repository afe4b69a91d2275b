//! From the tables that a survey finds to registries that work, the likeliest first.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use opsheet_base::text::count;
use opsheet_base::{Diagnostic, Result, paths};
use opsheet_ops::{Kind, Matrix, Options, Registry};
use opsheet_survey::{Language, Survey, overlap};

use super::registry::Draft;
use crate::defaults::DEFAULT_REGISTRY;

/// Tables that `init` tries as registries.
///
/// Trying a table means reading its package.
///
/// Limit on operators: the less likely tables are left out, with a warning.
const MAX_TRIED: usize = 64;
/// A table isn't listed if the best one scores more than this many times as high.
const MAX_SCORE_RATIO: usize = 8;

/// A registry that has been read without an error.
pub(super) struct Candidate<'s> {
    pub(super) draft: Draft<'s>,
    pub(super) matrix: Matrix,
}

/// Tries the surveyed tables as registries. The warnings say which likely tables were left out, and why.
pub(super) fn candidates<'s>(survey: &'s Survey, root: &Path) -> (Vec<Candidate<'s>>, Vec<Diagnostic>) {
    let packages = survey.packages.iter();
    let mut drafts: Vec<_> = packages
        .flat_map(|package| package.tables.iter().map(move |table| Draft::new(package, table)))
        .collect();
    drafts.sort_by_key(|draft| Reverse(draft.table.score));

    let mut candidates = Vec::<Candidate<'_>>::new();
    let mut warnings = Vec::new();
    let mut causes = BTreeSet::new();
    let mut untried = Vec::new();
    for (position, draft) in drafts.into_iter().enumerate() {
        if candidates.first().is_some_and(|best| draft.table.score * MAX_SCORE_RATIO < best.draft.table.score)
        {
            break;
        }

        let place = draft.place(root);
        if position >= MAX_TRIED {
            untried.push(place);
            continue;
        }

        let is_listed =
            candidates.iter().any(|candidate| overlap(&candidate.draft.table.names, &draft.table.names));
        match Candidate::new(draft, root) {
            Ok(candidate) => candidates.push(candidate),
            // A macro and the calls that it writes are two ways to one table.
            Err(_) if is_listed => {}
            // One fault of a package, such as a missing dependency, stops all of its tables.
            Err(error) if !causes.insert(error.cause().to_owned()) => {}
            Err(error) => {
                warnings.push(error.at_most_warning().context(format_args!("a rule can't read {place}")));
            }
        }
    }

    if let Some(next) = untried.first() {
        let tables = count(untried.len(), "less likely table");
        let warning =
            Diagnostic::warning(format_args!("the list leaves out {tables}, the first of them {next}"));
        warnings.push(warning.help("to list those of one package, give its folder to `init`"));
    }

    // Of two tables of the same operators, the one whose code refuses something is the runtime's.
    candidates.sort_by_cached_key(|candidate| Reverse(candidate.draft.table.score * candidate.weight()));
    prefer_model_names(&mut candidates);
    (without_repeats(candidates), warnings)
}

/// Puts a table of strings before a likelier one of a Rust enum's variants. The strings are what a model has, and the enum
/// is the runtime's own.
fn prefer_model_names(candidates: &mut [Candidate<'_>]) {
    let Some(first) = candidates.first() else { return };
    let Draft { package, table, .. } = first.draft;
    if package.language != Language::Rust || table.has_quoted_names || table.has_spelling() {
        return;
    }

    let is_loader = |other: &Candidate<'_>| {
        // A pass of the optimiser matches on strings too, but only on a few.
        let is_pass = other.draft.table.rules[0].kind == "match"
            && other.draft.table.names.len() * 3 < table.names.len() * 2;
        !is_pass
            && other.draft.package.language == Language::Rust
            && other.draft.table.has_quoted_names
            && !other.draft.table.infers_shapes()
            && other.draft.table.score * 2 > table.score
            && other.weight() * 2 > first.weight()
    };
    if let Some(position) = candidates.iter().position(is_loader) {
        candidates[..=position].rotate_right(1);
    }
}

/// Keeps the likeliest of the methods of one enum, which all `match` on the same names.
fn without_repeats(candidates: Vec<Candidate<'_>>) -> Vec<Candidate<'_>> {
    let enum_of = |Candidate { draft, .. }: &Candidate<'_>| {
        let is_method = draft.table.rules.iter().all(|rule| rule.kind == "match" && rule.subject == "self");
        let (owner, _) = draft.table.function.as_deref()?.rsplit_once("::")?;
        if is_method { Some((draft.package.folder.clone(), owner.to_owned())) } else { None }
    };

    let mut kept = Vec::<Candidate<'_>>::new();
    for candidate in candidates {
        let own_enum = enum_of(&candidate);
        let is_repeat = |earlier: &Candidate<'_>| {
            enum_of(earlier) == own_enum && candidate.draft.table.names.is_subset(&earlier.draft.table.names)
        };
        if own_enum.is_none() || !kept.iter().any(is_repeat) {
            kept.push(candidate);
        }
    }
    kept
}

/// The matrix of a registry that isn't written yet.
pub(super) fn read(text: &str, root: &Path) -> Result<Matrix> {
    let mut options = Options::default();
    options.root = Some(root.to_owned());
    options.all = true;
    Registry::parse(text, paths::clean(&root.join(DEFAULT_REGISTRY)))?.matrix(&options)
}

/// Reads a draft with the standard that its names suggest, or else without one.
fn first_reading(draft: &mut Draft<'_>, root: &Path) -> Result<Matrix> {
    // The survey's names are mostly those that the rules find, and then one reading is enough.
    draft.adopt_standard(draft.table.names.iter().map(String::as_str), false);
    match read(&draft.text(root), root) {
        Err(_) if draft.drop_standard() => read(&draft.text(root), root),
        result => result,
    }
}

impl<'s> Candidate<'s> {
    fn new(mut draft: Draft<'s>, root: &Path) -> Result<Self> {
        let mut matrix = match first_reading(&mut draft, root) {
            Ok(matrix) => matrix,
            Err(error) if draft.package.language == Language::Rust => {
                draft.sibling_error = Some(error.clone());
                first_reading(&mut draft, root).map_err(|_| error)?
            }
            Err(error) => return Err(error),
        };
        let text_read = draft.text(root);

        let has_domains = matrix.operators.iter().any(|operator| operator.domain.is_some());
        draft.adopt_standard(matrix.operators.iter().map(|operator| operator.name.as_str()), has_domains);
        if draft.text(root) != text_read {
            matrix = read(&draft.text(root), root)?;
        }
        draft.is_partial = !matrix.unread.is_empty();
        Ok(Self { draft, matrix })
    }

    /// A factor for the table's score, from 100 to 500. It grows with the share of operators that have limitations.
    fn weight(&self) -> usize {
        let operators = &self.matrix.operators;
        let mut limited = BTreeSet::new();
        for operator in operators.iter().filter(|operator| !operator.limitations.is_empty()) {
            limited.insert(&operator.name);
        }
        for shared in self.matrix.shared.iter().filter(|shared| shared.message.kind == Kind::Limitation) {
            limited.extend(shared.operators.iter().map(|operator| &operator.name));
        }

        let percent = limited.len() * 100 / operators.len().max(1);
        if self.has_messages() { 300 + 4 * percent.min(50) } else { 100 }
    }

    /// Whether its code has more than one distinct message for every ten operators.
    pub(super) fn has_messages(&self) -> bool {
        let operators = &self.matrix.operators;
        let messages =
            operators.iter().flat_map(|operator| operator.limitations.iter().chain(&operator.other_messages));
        let messages = messages.chain(self.matrix.shared.iter().map(|shared| &shared.message));
        let texts: BTreeSet<_> = messages.map(|message| &message.text).collect();
        texts.len() * 10 > operators.len()
    }
}
