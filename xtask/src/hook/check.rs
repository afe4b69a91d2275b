//! `hook run`: `docs --check` on a temporary copy of what is staged. The work tree is neither read nor touched.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use opsheet_base::git::literal;
use opsheet_base::paths;

use super::{Place, watched};
use crate::docs::Plan;
use crate::project::Project;
use crate::revision::without_folder;
use crate::{Outcome, console, heavy};

/// How far above the repository a source may be.
const LEVELS_ABOVE: usize = 3;

pub(super) fn run(place: &Place, root: &Path) -> Result<Outcome> {
    let (staged, watched) = (place.repository.staged()?, watched::note(place)?);
    if staged.changes(&watched.all())?.is_empty() {
        return Ok(Outcome::Success);
    }
    let scratch = paths::scratch()?;
    let top = paths::real(scratch.path()).join(PathBuf::from_iter(["in"; LEVELS_ABOVE])).join("staged");
    staged.copy(&watched.read, &top)?;
    let project = || Project::at(top.join(&place.folder));
    if project().is_ok_and(|project| project.is_empty()) {
        return Ok(Outcome::Success);
    }
    let plan = || Plan::new(&project()?);
    let plan = plan().or_else(|error| {
        if error.is::<heavy::Needed>() {
            return Err(error);
        }
        // The source may need a file that nothing foretold, or one beside the repository.
        staged.copy(&[literal("")], &top)?;
        link_neighbours(&place.repository.top, &top);
        plan()
    });
    let plan = plan.map_err(|error| without_folder(error, &top)).context("in what is staged")?;
    let outcome = plan.check(&project()?, root)?;
    if outcome != Outcome::Success {
        console::tell(
            "This is about what is staged: `git add` the result. `git commit --no-verify` skips the check.",
        );
    }
    Ok(outcome)
}

/// Makes `..` lead from the copy to what it does from the repository.
fn link_neighbours(repository: &Path, copy: &Path) {
    for (real, beside) in repository.ancestors().zip(copy.ancestors()).skip(1).take(LEVELS_ABOVE) {
        for entry in real.read_dir().into_iter().flatten().flatten() {
            // Without the link, the check names what is missing.
            #[cfg(unix)]
            let _ = std::os::unix::fs::symlink(entry.path(), beside.join(entry.file_name()));
            #[cfg(windows)]
            let _ = std::os::windows::fs::symlink_dir(entry.path(), beside.join(entry.file_name()));
        }
    }
}
