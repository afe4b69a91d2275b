//! The commit check: `docs --check` on what is staged, and the git hook that runs it.

mod note;
mod script;

use std::path::PathBuf;

use opsheet_base::generated::Overwrite;
use opsheet_base::git::{Repository, Snapshot};
use opsheet_base::{Error, Result, files, paths};

use crate::Project;
use crate::docs::{Plan, Reference};

/// A project in its repository.
pub struct Hook {
    repository: Repository,
    /// The project's root, from the current folder.
    root: PathBuf,
    /// The project's root relative to the repository's top, written with `/`. It is empty for the top itself.
    folder: String,
}

impl Hook {
    /// Finds the project around the current folder. Its files may be in the middle of an edit, so none is read.
    ///
    /// # Errors
    /// Outside a git repository.
    pub fn find() -> Result<Self> {
        let root = Project::root().unwrap_or_else(|| ".".into());
        let repository =
            Repository::around(&root).map_err(|error| error.help("a hook needs a git repository"))?;
        let folder = paths::relative(&files::real(&root), &repository.top);
        Ok(Self { repository, root, folder })
    }

    /// Runs every generator on what is staged, as `docs --check` would in a fresh clone of the commit. There is no plan
    /// if neither the commit nor the work tree has a project here.
    ///
    /// # Errors
    /// When that check would fail with an error.
    pub fn check(&self, reference: Reference) -> Result<Option<Plan>> {
        let snapshot = Snapshot::staged(&self.repository)?;
        let (plan, inputs) = files::record(|| {
            snapshot.read(|| {
                let project = Project::at(self.root.clone())?;
                if project.is_empty() {
                    return Ok(None);
                }
                // An xtask holds the generators' code or pins their version, so a change to it may change the result.
                if project.program().contains("xtask") {
                    files::depend_on(&project.path("xtask"));
                    files::depend_on(&project.path("Cargo.lock"));
                }
                Plan::new(project, reference, Overwrite::Own).map(Some)
            })
        });

        let plan = plan.map_err(|error| error.context("in what is staged"))?;
        if plan.is_none() && Project::at(self.root.clone()).is_ok_and(|project| !project.is_empty()) {
            return Err(Error::new("the work tree has a project for opsheet, but what is staged has none")
                .help(
                    "`git add` its registries and settings, or skip the check with `git commit --no-verify`",
                ));
        }

        if plan.as_ref().is_none_or(Plan::is_fresh) {
            // Without the note, the next commit is only slower.
            let _ = note::write(self, &snapshot, &inputs);
        }
        Ok(plan)
    }

    /// Whether checking what is staged needs Python's parser.
    pub fn needs_more_than_rust(&self) -> bool {
        let Ok(staged) = Snapshot::staged(&self.repository) else { return false };
        staged.read(|| Ok(Project::at(self.root.clone())?.needs_more_than_rust())).unwrap_or(false)
    }

    /// Turns a path relative to the project into one relative to the repository's top.
    fn path_from_top(&self, name: &str) -> String {
        if self.folder.is_empty() { name.to_owned() } else { format!("{}/{name}", self.folder) }
    }
}
