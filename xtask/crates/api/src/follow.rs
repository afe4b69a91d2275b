//! Reading the other crates that an API leads into.

use std::collections::BTreeSet;

use opsheet_base::{Diagnostic, Result};
use opsheet_source::cargo::{Package, Requirement, Resolver};

use crate::crates::{Crate, name_in_paths};
use crate::item::{crate_of, passed_on};
use crate::read::read_crate;
use crate::signature::{crates_in, paths_in};
use crate::{Api, Settings};

impl Api {
    /// The crates that it leads into, and whose source is in a folder. Those may change with no new version.
    pub fn dependencies_in_folders(&self) -> BTreeSet<String> {
        let mut passed: BTreeSet<_> = self.outside.items.iter().filter_map(passed_on).collect();
        for item in &self.items {
            passed.extend(crates_in(item));
            passed.extend(item.facts.values().flat_map(|value| paths_in(value)).map(crate_of));
        }

        let requirements = self.crates.iter().chain(&self.outside.crates).flat_map(Crate::requirements);
        let in_folders = requirements.filter(|requirement| requirement.folder.is_some());
        in_folders
            .map(|requirement| name_in_paths(&requirement))
            .filter(|name| passed.contains(&**name))
            .collect()
    }

    /// Reads the named dependencies, and returns whether any was new. One that can't be read gives a warning.
    pub fn follow(&mut self, names: &BTreeSet<String>, warnings: &mut Vec<Diagnostic>) -> bool {
        let before = self.outside.crates.len();
        for name in names {
            let Some((user, requirement)) = self.user_of(name) else { continue };
            self.outside.tried.insert(name.clone());
            if let Err(error) = self.read_outside(&user, &requirement) {
                warnings
                    .push(Diagnostic::warning(format_args!("`{name}` can't be read: {}", error.headline())));
            }
        }
        self.outside.crates.len() > before
    }

    /// Finds a package that depends on a crate, unless that crate has been read or tried already.
    fn user_of(&self, name: &str) -> Option<(Package, Requirement)> {
        if self.outside.tried.contains(name) || self.crates.iter().any(|known| known.library.name == name) {
            return None;
        }
        self.crates.iter().chain(&self.outside.crates).find_map(|user| {
            let found =
                user.requirements().into_iter().find(|requirement| name_in_paths(requirement) == name)?;
            Some((user.package.clone(), found))
        })
    }

    fn read_outside(&mut self, user: &Package, requirement: &Requirement) -> Result<()> {
        let folder = match &requirement.folder {
            Some(folder) => folder.clone(),
            None => Resolver::new(user)?.find(user, &requirement.key)?,
        };
        let package = Package::find(&folder, None)?;
        let Some(mut library) = package.library() else { return Ok(()) };
        library.name = name_in_paths(requirement);

        let features = package.enabled(requirement.features.iter().map(String::as_str));
        let mut dependency = Crate::new(package, library, features, &folder);
        let settings = Settings { target: self.settings.target.clone(), ..Settings::default() };
        let (items, _) = read_crate(&mut dependency, &settings)?;
        if requirement.folder.is_some() {
            self.outside.in_folders.insert(dependency.library.name.clone());
        }
        self.outside.add(dependency, items);
        Ok(())
    }
}
