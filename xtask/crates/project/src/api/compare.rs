//! Comparing two APIs fully, which includes their dependencies and their builds with other features.

use std::collections::BTreeSet;

use opsheet_api::{Api, ComparedCrates, Difference};
use opsheet_base::{Diagnostic, Result};

use crate::Revision;
use crate::revision::read_at;

/// Levels of dependencies that a comparison reads to decide about a change.
///
/// Limit on APIs: the change stays undecided.
const MAX_DEPENDENCY_DEPTH: usize = 8;

/// The revisions of the old and the new API. `None` means the file system.
pub(crate) type Revisions<'r> = [Option<&'r Revision>; 2];

/// Compares two APIs. Builds with other features are compared too, unless the user chose features or asked for the
/// compiler's expansion.
pub(crate) fn compare_fully(
    apis: &mut [Api; 2],
    revisions: Revisions<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Difference> {
    let mut difference = compare_with_dependencies(apis, revisions, warnings)?;
    if !apis.iter().all(|api| api.settings.has_default_features() && !api.settings.expand) {
        return Ok(difference);
    }

    let mut readings = ComparedCrates::default();
    readings.add(apis);
    let builds = readings.builds();
    for name in &readings.with_code_for_docs() {
        difference.forget_rules(name);
    }

    for build in &builds {
        if readings.covers(build) {
            continue;
        }
        let read = |side: usize| read_at(revisions[side], || build.read(&apis[side]));
        // Nobody relies on a build that the old crate refuses.
        let Ok(old) = read(0) else { continue };
        match read(1).map(|new| [old, new]) {
            Ok(mut build_apis) => {
                readings.add(&build_apis);
                let mut build_difference = compare_with_dependencies(&mut build_apis, revisions, warnings)?;
                if build.is_for_docs() {
                    build_difference.forget_rules(&build.name);
                }
                difference.add_build(build_difference, build);
            }
            Err(_) if build.is_new => {}
            Err(error) => difference.add_unread_build(build, &error.headline()),
        }
    }
    Ok(difference)
}

/// Compares two APIs, and reads the dependencies that could settle an undecided change until none is left.
fn compare_with_dependencies(
    apis: &mut [Api; 2],
    revisions: Revisions<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Difference> {
    let mut difference = Difference::new(&apis[0], &apis[1]);
    let [old, new] = apis;
    if read_at(revisions[1], || new.reveal(old, &difference))? {
        difference = Difference::new(old, new);
    }

    for _ in 0..MAX_DEPENDENCY_DEPTH {
        let mut names: BTreeSet<_> = apis.iter().flat_map(Api::dependencies_in_folders).collect();
        names.extend(difference.leads.iter().cloned());

        let mut has_more = false;
        for (api, revision) in apis.iter_mut().zip(revisions) {
            has_more |= read_at(revision, || Ok(api.follow(&names, warnings)))?;
        }
        if !has_more {
            break;
        }
        difference = Difference::new(&apis[0], &apis[1]);
    }
    Ok(difference)
}
