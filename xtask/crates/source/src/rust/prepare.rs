//! All that is done to a file's text before it is parsed. One thread does it ahead of those that parse.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use memchr::memmem;
use opsheet_base::{Result, files, paths, text};

use super::deferred::{self, Deferred};
use super::scan::is_name_character;
use super::{Comment, Input, changes, comments, dynamic, trim};

/// A file, ready for the parser.
#[derive(Default)]
pub(super) struct Prepared {
    /// Its text, with placeholders for its functions.
    pub(super) outline: String,
    pub(super) functions: Vec<Deferred>,
    pub(super) comments: Vec<Comment>,
    pub(super) changed_fields: Vec<String>,
    pub(super) dynamic_traits: Vec<String>,
}

/// The files that some thread has prepared, or is preparing. One that can't be read has nothing.
#[derive(Default)]
pub(super) struct Ahead(Mutex<HashMap<PathBuf, Arc<Slot>>>);

type Slot = OnceLock<Option<Arc<Prepared>>>;

impl Ahead {
    /// The file, which is prepared now unless another thread has done that.
    pub(super) fn get(&self, path: &Path, input: &Input) -> Result<Arc<Prepared>> {
        files::depend_on(path);
        let mut files = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = Arc::clone(files.entry(path.to_owned()).or_default());
        drop(files);

        let prepare = || prepare(path, input).map(Arc::new);
        slot.get_or_init(|| prepare().ok()).clone().map_or_else(prepare, Ok)
    }

    /// Prepares the files that `mod name;` seems to lead to. A wrong guess only costs this thread's time.
    pub(super) fn guess(&self, input: &Input) {
        // Links can lead round in a circle.
        let mut seen = HashSet::new();
        let roots = input.siblings.iter().map(|sibling| &sibling.root).rev().chain([&input.root]);
        let mut stack: Vec<_> = roots.map(|root| (root.clone(), paths::folder(root).to_owned())).collect();
        while let Some((path, children)) = stack.pop() {
            let Ok(file) = self.get(&path, input) else { continue };
            let names: Vec<_> = declared_modules(&file.outline).collect();
            if names.is_empty() || !seen.insert(files::real(&path)) {
                continue;
            }

            for name in names.into_iter().rev() {
                let folder = children.join(name);
                let candidates = [folder.with_extension("rs"), folder.join("mod.rs")];
                if let Some(found) = candidates.into_iter().find(|path| files::exists(path))
                    && !input.excludes(&found)
                {
                    stack.push((found, folder));
                }
            }
        }
    }
}

fn prepare(path: &Path, input: &Input) -> Result<Prepared> {
    let text = trim::trim(&text::read_source(path)?, input.build.is_some());
    let (outline, functions) = deferred::set_aside(&text, input.build.as_ref());
    if input.build.is_some() {
        return Ok(Prepared { outline, functions, ..Prepared::default() });
    }
    let changed_fields = changes::fields(&text).map(str::to_owned).collect();
    let dynamic_traits = dynamic::names(&text).map(str::to_owned).collect();
    Ok(Prepared { outline, functions, comments: comments::find(&text), changed_fields, dynamic_traits })
}

fn declared_modules(outline: &str) -> impl Iterator<Item = &str> {
    memmem::find_iter(outline.as_bytes(), "mod ").filter_map(|start| {
        let rest = &outline[start + "mod ".len()..];
        let after = rest.trim_start_matches(is_name_character);
        if after.starts_with(';') { Some(&rest[..rest.len() - after.len()]) } else { None }
    })
}
