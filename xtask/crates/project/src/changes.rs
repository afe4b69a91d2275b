//! One section of release notes, from what differs between two revisions of a project.

mod apis;
mod datasets;

use std::fmt::Write;

use opsheet_base::{Diagnostic, Error, Result, markdown};
use opsheet_ops::Matrix;

use crate::api::{self, Detail};
use crate::datasets::Sheet;
use crate::matrices::{self, Named, Runtime, Selection};
use crate::project::package_around;
use crate::revision::read_at;
use crate::{Project, Revision};

/// What changed.
pub struct Notes {
    /// Each part's heading, as Markdown, with its lists.
    parts: Vec<(String, Lists)>,
    /// What may be missing from them.
    pub diagnostics: Vec<Diagnostic>,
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
    pub fn between(old: &str, new: Option<&str>) -> Result<Self> {
        let present = present()?;
        let old = State::new(&present, Some(old))?;
        let new = State::new(&present, new)?;
        let mut diagnostics = Vec::new();

        let apis = apis::read(&present, &old, &new)?;
        for [_, api] in &apis {
            diagnostics.extend(api::gaps(api, Detail::Causes, "`expand = true` in an `[[api]]` entry"));
        }
        let old_matrices = old.matrices(&present, &mut diagnostics)?;
        let new_matrices = new.matrices(&present, &mut diagnostics)?;
        let differences = matrices::differences(&old_matrices, &new_matrices);

        let old_sheets = old.read(|| Sheet::all(&old.project))?;
        let new_sheets = new.read(|| Sheet::all(&new.project))?;
        if new.revision.is_none() {
            diagnostics.extend(datasets::warnings(&new_sheets, &present));
        }

        let has_api = apis.iter().flatten().any(|api| !api.packages.is_empty());
        if !has_api && differences.is_empty() && old_sheets.is_empty() && new_sheets.is_empty() {
            return Err(Error::new(
                "there is no registry and no Rust library here, so nothing can be compared",
            ));
        }

        let mut parts = Vec::new();
        for Named { name, value } in &differences {
            let of =
                if differences.len() > 1 { format!(" of {}", markdown::code(name)) } else { String::new() };
            parts.push((format!("Operators{of}"), value.release_lists()));
        }
        parts.push(("API".to_owned(), apis::lists(&apis)));
        parts.push(("Datasets".to_owned(), datasets::lists(&old_sheets, &new_sheets)));
        Ok(Self { parts, diagnostics })
    }

    /// Whether comparing them needs Python's parser.
    pub fn need_python(old: &str, new: Option<&str>) -> bool {
        let Ok(present) = present() else { return false };
        let needs_python = |word| {
            State::new(&present, word).and_then(|state| state.read(|| Ok(state.project.needs_python())))
        };
        present.needs_python() || [Some(old), new].into_iter().any(|word| needs_python(word).unwrap_or(false))
    }

    /// A section under a heading of the second level.
    pub fn to_markdown(&self, title: &str) -> String {
        let mut body = String::new();
        for (part, lists) in &self.parts {
            let filled: Vec<_> = lists.iter().filter(|(_, items)| !items.is_empty()).collect();
            if !filled.is_empty() {
                let _ = writeln!(body, "\n### {part}");
            }
            for (heading, items) in filled {
                let _ = writeln!(body, "\n#### {heading}\n\n- {}", items.join("\n- "));
            }
        }
        let body = if body.is_empty() { "\nNothing that opsheet follows has changed.\n" } else { &body };
        format!("## {}\n{body}", markdown::text(title))
    }
}

fn present() -> Result<Project> {
    Project::at(Project::root().unwrap_or_else(package_around))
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
