//! One section of release notes, from what differs between two revisions of a project.

mod apis;
mod datasets;

use std::fmt::{Display, Write};

use opsheet_api::{Api, Change, Difference, Settings, distinct, python};
use opsheet_base::text::count;
use opsheet_base::{Diagnostic, Error, Result, markdown};
use opsheet_ops::Matrix;
use opsheet_ops::internal::Difference as OperatorDifference;

use crate::api::{self, Detail};
use crate::datasets::Sheet;
use crate::matrices::{self, Named, Runtime, Selection};
use crate::revision::read_at;
use crate::{Project, Revision};

/// A list with more lines than this is folded into a `<details>` element.
const MAX_UNFOLDED_LINES: usize = 20;

/// The release notes for two states of a project.
#[derive(Default)]
pub struct Notes {
    /// How many changes there are of each kind, as in `3 new operators`.
    summary: Vec<String>,
    /// What may stop a model or a program from working, under headings that are Markdown.
    breaking: Vec<(String, Vec<String>)>,
    /// Each other part's heading, as Markdown, with its lists.
    parts: Vec<(String, Lists)>,
    /// Whether the project has any operators, API or datasets within the scope.
    has_subject: bool,
    /// Warnings about what the notes may lack.
    pub diagnostics: Vec<Diagnostic>,
}

/// What the notes are about.
pub struct Scope {
    /// Whether to compare the operators.
    pub operators: bool,
    /// Whether to compare the API.
    pub api: bool,
    /// Whether to compare the datasets.
    pub datasets: bool,
    /// The packages whose API is compared. An empty list means all of them.
    pub packages: Vec<String>,
}

/// Lists under their headings. The items are Markdown.
type Lists = Vec<(&'static str, Vec<String>)>;

/// The project at a revision, or as it is now.
struct State {
    project: Project,
    revision: Option<Revision>,
}

impl Notes {
    /// Compares two revisions of the project around the current folder, or of the Cargo package if there is no
    /// project. `new` defaults to the work tree.
    ///
    /// # Errors
    /// When a revision is unknown or can't be read, or there is nothing to compare.
    pub fn between(old: &str, new: Option<&str>, scope: &Scope) -> Result<Self> {
        let present = present_project()?;
        let old = State::new(&present, Some(old))?;
        let new = State::new(&present, new)?;

        let mut notes = Self::default();
        if scope.operators {
            notes.add_operators(&present, &old, &new)?;
        }

        if scope.api {
            notes.add_apis(&present, &old, &new, &scope.packages)?;
        }
        if scope.datasets {
            notes.add_datasets(&present, &old, &new)?;
        }

        if !notes.has_subject {
            return Err(Error::new(
                "there is no registry, Rust library or Python package here, so nothing can be compared",
            ));
        }
        Ok(notes)
    }

    fn add_operators(&mut self, present: &Project, old: &State, new: &State) -> Result<()> {
        let before = old.matrices(present, &mut self.diagnostics)?;
        let after = new.matrices(present, &mut self.diagnostics)?;
        let differences = matrices::differences(&before, &after);
        self.has_subject |= !differences.is_empty();

        let sum = |counter: fn(&OperatorDifference) -> usize| {
            differences.iter().map(|named| counter(&named.value)).sum()
        };
        self.add_count(sum(OperatorDifference::additions), "new operator");
        self.add_count(sum(OperatorDifference::removals), "removed operator");
        self.add_count(sum(OperatorDifference::widenings), "lifted or widened limitation");
        self.add_count(sum(OperatorDifference::narrowings), "new or narrowed limitation");

        for Named { name, value } in &differences {
            let suffix =
                if differences.len() > 1 { format!(" of {}", markdown::code(name)) } else { String::new() };
            let [breaking, others] = value.release_lists();
            self.breaking
                .extend(breaking.into_iter().map(|(heading, items)| (format!("{heading}{suffix}"), items)));
            self.parts.push((format!("Operators{suffix}"), others));
        }
        Ok(())
    }

    fn add_apis(&mut self, present: &Project, old: &State, new: &State, packages: &[String]) -> Result<()> {
        let mut pairs = apis::read(present, old, new)?;
        pairs.extend(apis::read_python(present, old, new, &mut self.diagnostics)?);
        let all_apis: Vec<_> = pairs.iter().flatten().collect();
        Api::check_names(&Settings { packages: packages.to_vec(), ..Settings::default() }, &all_apis)?;
        self.has_subject |= all_apis.iter().any(|api| !api.packages.is_empty());

        let mut differences = Vec::new();
        for pair in &mut pairs {
            self.diagnostics.extend(api::gaps(
                &pair[1],
                Detail::Causes,
                "`expand = true` in an `[[api]]` entry",
            ));
            let revisions = [old, new].map(|state| state.revision.as_ref());
            differences.push(api::compare::compare_fully(pair, revisions, &mut self.diagnostics)?);
        }

        let all_apis: Vec<_> = pairs.iter().flatten().collect();
        let mut names = Vec::new();
        for api in &all_apis {
            names.extend(packages.iter().map(|package| api.name_of(package)));
        }

        let is_wanted =
            |change: &&Change| names.is_empty() || names.iter().any(|name| change.package() == name);
        let changes = distinct(differences.iter().flat_map(Difference::all).filter(is_wanted), &all_apis);

        let number =
            |is_counted: fn(&Change) -> bool| changes.iter().filter(|change| is_counted(change)).count();
        self.add_count(number(|change| change.breaking && !change.undecided), "breaking API change");
        self.add_count(number(|change| change.undecided), "undecided API change");
        self.add_count(number(|change| !change.breaking && change.deprecated), "deprecation");
        self.add_count(number(|change| !change.breaking && change.old.is_none()), "API addition");

        let [breaking, others] = apis::lists(&changes);
        self.breaking.extend(breaking.into_iter().map(|(heading, items)| (heading.to_owned(), items)));
        self.parts.push(("API".to_owned(), others));
        Ok(())
    }

    fn add_datasets(&mut self, present: &Project, old: &State, new: &State) -> Result<()> {
        let before = old.read(|| Sheet::all(&old.project))?;
        let after = new.read(|| Sheet::all(&new.project))?;
        self.has_subject |= !before.is_empty() || !after.is_empty();
        if new.revision.is_none() {
            self.diagnostics.extend(datasets::warnings(&after, present));
        }

        let lists = datasets::lists(&before, &after);
        self.add_count(lists.iter().map(|(_, items)| items.len()).sum(), "dataset change");
        self.parts.push(("Datasets".to_owned(), lists));
        Ok(())
    }

    fn add_count(&mut self, number: usize, noun: &str) {
        if number > 0 {
            self.summary.push(count(number, noun));
        }
    }

    /// Whether comparing these revisions needs the parser of Python or C++.
    pub fn need_python(old: &str, new: Option<&str>) -> bool {
        let Ok(present) = present_project() else { return false };
        let needs_more_than_rust = |word| {
            State::new(&present, word)
                .and_then(|state| state.read(|| Ok(state.project.needs_more_than_rust())))
        };
        python::is_project(&present.root)
            || present.needs_more_than_rust()
            || [Some(old), new].into_iter().any(|word| needs_more_than_rust(word).unwrap_or(false))
    }

    /// Renders the notes as a second-level section. `heading` is already Markdown.
    pub fn to_markdown(&self, heading: &str) -> String {
        let mut body = String::new();
        if let Some((last, others)) = self.summary.split_last() {
            let start = if others.is_empty() { String::new() } else { format!("{} and ", others.join(", ")) };
            let _ = writeln!(body, "\n{start}{last}.");
        }

        write_part(&mut body, "Breaking changes", &self.breaking);
        for (part, lists) in &self.parts {
            write_part(&mut body, part, lists);
        }

        let body = if body.is_empty() { "\nNothing that opsheet follows has changed.\n" } else { &body };
        format!("## {heading}\n{body}")
    }
}

fn write_part(body: &mut String, part: &str, lists: &[(impl Display, Vec<String>)]) {
    let non_empty: Vec<_> = lists.iter().filter(|(_, items)| !items.is_empty()).collect();
    if !non_empty.is_empty() {
        let _ = writeln!(body, "\n### {part}");
    }

    for (heading, items) in non_empty {
        let list = format!("- {}", items.join("\n- "));
        let lines = list.lines().count();
        let _ = if lines > MAX_UNFOLDED_LINES {
            writeln!(
                body,
                "\n#### {heading}\n\n<details><summary>{lines} lines</summary>\n\n{list}\n\n</details>"
            )
        } else {
            writeln!(body, "\n#### {heading}\n\n{list}")
        };
    }
}

fn present_project() -> Result<Project> {
    Project::at(Project::root().unwrap_or_else(api::nearest_package))
}

impl State {
    fn new(present: &Project, word: Option<&str>) -> Result<Self> {
        let revision = word.map(|word| Revision::find(&present.root, word)).transpose()?;
        let project = read_at(revision.as_ref(), || Project::at(present.root.clone()))?;
        Ok(Self { project, revision })
    }

    /// Runs `work`, which sees this state's files.
    fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        read_at(self.revision.as_ref(), work)
    }

    fn matrices(&self, present: &Project, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Named<Matrix>>> {
        match &self.revision {
            Some(revision) => matrices::project_matrices(present, revision, &Selection::default(), warnings),
            None => present.runtimes()?.iter().map(Runtime::read).collect(),
        }
    }
}
