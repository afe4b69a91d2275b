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

/// A longer list is folded.
const MOST_LINES: usize = 20;

/// What changed.
#[derive(Default)]
pub struct Notes {
    /// How many changes there are of each kind, as in `3 new operators`.
    summary: Vec<String>,
    /// What may stop a model or a program from working, under headings that are Markdown.
    breaking: Vec<(String, Vec<String>)>,
    /// Each other part's heading, as Markdown, with its lists.
    parts: Vec<(String, Lists)>,
    /// Whether the project has anything of what was asked for.
    has_subject: bool,
    /// What may be missing from them.
    pub diagnostics: Vec<Diagnostic>,
}

/// What the notes are about.
pub struct Scope {
    /// Whether they have the operators.
    pub operators: bool,
    /// Whether they have the API.
    pub api: bool,
    /// Whether they have the datasets.
    pub datasets: bool,
    /// The packages whose API they have. Without any, it is all.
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
    /// Compares two revisions of the project, or else of the Cargo package, around the current folder. Without a new one,
    /// that is the work tree.
    ///
    /// # Errors
    /// When a revision is unknown or can't be read, or there is nothing to compare.
    pub fn between(old: &str, new: Option<&str>, scope: &Scope) -> Result<Self> {
        let present = present()?;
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

        let sum =
            |of: fn(&OperatorDifference) -> usize| differences.iter().map(|named| of(&named.value)).sum();
        self.count(sum(OperatorDifference::additions), "new operator");
        self.count(sum(OperatorDifference::removals), "removed operator");
        self.count(sum(OperatorDifference::widenings), "lifted or widened limitation");
        self.count(sum(OperatorDifference::narrowings), "new or narrowed limitation");

        for Named { name, value } in &differences {
            let of =
                if differences.len() > 1 { format!(" of {}", markdown::code(name)) } else { String::new() };
            let [breaking, others] = value.release_lists();
            self.breaking
                .extend(breaking.into_iter().map(|(heading, items)| (format!("{heading}{of}"), items)));
            self.parts.push((format!("Operators{of}"), others));
        }
        Ok(())
    }

    fn add_apis(&mut self, present: &Project, old: &State, new: &State, packages: &[String]) -> Result<()> {
        let mut pairs = apis::read(present, old, new)?;
        pairs.extend(apis::read_python(present, old, new, &mut self.diagnostics)?);
        let all: Vec<_> = pairs.iter().flatten().collect();
        Api::check_names(&Settings { packages: packages.to_vec(), ..Settings::default() }, &all)?;
        self.has_subject |= all.iter().any(|api| !api.packages.is_empty());

        let mut differences = Vec::new();
        for pair in &mut pairs {
            self.diagnostics.extend(api::gaps(
                &pair[1],
                Detail::Causes,
                "`expand = true` in an `[[api]]` entry",
            ));
            let revisions = [old, new].map(|state| state.revision.as_ref());
            differences.push(api::compare::in_full(pair, revisions, &mut self.diagnostics)?);
        }
        let names: Vec<_> = pairs
            .iter()
            .flatten()
            .flat_map(|api| packages.iter().map(|package| api.name_of(package)))
            .collect();
        let is_wanted =
            |change: &&Change| names.is_empty() || names.iter().any(|name| change.package() == name);
        let changes = distinct(
            differences.iter().flat_map(Difference::all).filter(is_wanted),
            &pairs.iter().flatten().collect::<Vec<_>>(),
        );

        let number =
            |is_counted: fn(&Change) -> bool| changes.iter().filter(|change| is_counted(change)).count();
        self.count(number(|change| change.breaking && !change.undecided), "breaking API change");
        self.count(number(|change| change.undecided), "undecided API change");
        self.count(number(|change| !change.breaking && change.deprecated), "deprecation");
        self.count(number(|change| !change.breaking && change.old.is_none()), "API addition");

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
        self.count(lists.iter().map(|(_, items)| items.len()).sum(), "dataset change");
        self.parts.push(("Datasets".to_owned(), lists));
        Ok(())
    }

    fn count(&mut self, number: usize, noun: &str) {
        if number > 0 {
            self.summary.push(count(number, noun));
        }
    }

    /// Whether comparing them needs Python's parser.
    pub fn need_python(old: &str, new: Option<&str>) -> bool {
        let Ok(present) = present() else { return false };
        let needs_more_than_rust = |word| {
            State::new(&present, word)
                .and_then(|state| state.read(|| Ok(state.project.needs_more_than_rust())))
        };
        python::is_project(&present.root)
            || present.needs_more_than_rust()
            || [Some(old), new].into_iter().any(|word| needs_more_than_rust(word).unwrap_or(false))
    }

    /// A section under a heading of the second level, which is Markdown.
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
    let filled: Vec<_> = lists.iter().filter(|(_, items)| !items.is_empty()).collect();
    if !filled.is_empty() {
        let _ = writeln!(body, "\n### {part}");
    }
    for (heading, items) in filled {
        let list = format!("- {}", items.join("\n- "));
        let lines = list.lines().count();
        let _ = if lines > MOST_LINES {
            writeln!(
                body,
                "\n#### {heading}\n\n<details><summary>{lines} lines</summary>\n\n{list}\n\n</details>"
            )
        } else {
            writeln!(body, "\n#### {heading}\n\n{list}")
        };
    }
}

fn present() -> Result<Project> {
    Project::at(Project::root().unwrap_or_else(api::around))
}

impl State {
    fn new(present: &Project, word: Option<&str>) -> Result<Self> {
        let revision = word.map(|word| Revision::find(&present.root, word)).transpose()?;
        let project = read_at(revision.as_ref(), || Project::at(present.root.clone()))?;
        Ok(Self { project, revision })
    }

    /// Runs some work that sees this state's files.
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
