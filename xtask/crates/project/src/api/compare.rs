//! Comparing two APIs in full: into the crates that they lead to, and with each feature.

use std::collections::BTreeSet;

use opsheet_api::{Api, Difference, Readings};
use opsheet_base::{Diagnostic, Result};

use crate::Revision;
use crate::revision::read_at;

/// How many crates deep a comparison reads on to decide something.
const MAX_ROUNDS: usize = 8;

/// Where the files of the old and the new API are. Nothing stands for the file system.
pub(crate) type Revisions<'r> = [Option<&'r Revision>; 2];

/// Other features are tried only if none was chosen, and the compiler isn't needed to read them.
pub(crate) fn in_full(
    apis: &mut [Api; 2],
    revisions: Revisions<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Difference> {
    let mut difference = following(apis, revisions, warnings)?;
    if !apis.iter().all(|api| api.settings.has_default_features() && !api.settings.expand) {
        return Ok(difference);
    }

    let mut readings = Readings::default();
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
            Ok(mut built) => {
                readings.add(&built);
                let mut found = following(&mut built, revisions, warnings)?;
                if build.is_for_docs() {
                    found.forget_rules(&build.name);
                }
                difference.add_build(found, build);
            }
            Err(_) if build.is_new => {}
            Err(error) => difference.add_unread_build(build, &error.headline()),
        }
    }
    Ok(difference)
}

/// Reads the crates that could decide what is undecided, until none is left.
fn following(
    apis: &mut [Api; 2],
    revisions: Revisions<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Difference> {
    let mut difference = Difference::new(&apis[0], &apis[1]);
    let [old, new] = apis;
    if read_at(revisions[1], || new.reveal(old, &difference))? {
        difference = Difference::new(old, new);
    }

    for _ in 0..MAX_ROUNDS {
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
