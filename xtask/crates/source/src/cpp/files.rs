//! Finding the files to compile, and the header that an `#include` means.

use std::collections::BTreeSet;
use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use opsheet_base::{Result, Wildcard, files, paths};
use rustc_hash::FxHashMap;

use super::Input;

/// A smaller file is always read, without checking whether it is only an array of numbers.
const MIN_DATA_BYTES: u64 = 32 << 10;

/// How much of a larger file is sampled for that check, in each of three places.
const SAMPLE_BYTES: usize = 512;
/// How much of each end of the file is searched for code.
const END_BYTES: usize = 8 << 10;

/// Whether a file is one that a build compiles, as opposed to a header.
pub fn is_unit(path: &Path) -> bool {
    ["c", "cc", "cpp", "cu", "cxx", "m", "mm"].iter().any(|extension| paths::has_extension(path, extension))
}

/// Whether a file is C or C++ that someone wrote, as opposed to a generated array of numbers.
pub fn is_code(path: &Path) -> bool {
    let is_header =
        ["cuh", "h", "hh", "hpp", "hxx"].iter().any(|extension| paths::has_extension(path, extension));
    (is_header || is_unit(path)) && is_data(path) != Some(true)
}

/// The files to compile, sorted. A header that is named without a wildcard is one of them.
pub(super) fn units(input: &Input) -> Result<Vec<PathBuf>> {
    let mut found = BTreeSet::new();
    for glob in &input.files {
        let fixed_prefix = if glob.is_plain() { glob.text() } else { paths::split_glob(glob.text()).0 };
        let top = paths::clean(&input.root.join(fixed_prefix));
        if files::is_file(&top) {
            found.insert(top);
        } else if files::is_folder(&top) {
            let is_wanted =
                |path: &PathBuf| is_unit(path) && glob.matches(&paths::relative(path, &input.root));
            found.extend(files::walk(&top, is_visible)?.into_iter().filter(is_wanted));
        }
    }

    let is_code = |path: &PathBuf| {
        !Wildcard::any(&input.exclude, &paths::relative(path, &input.root)) && is_data(path) != Some(true)
    };
    Ok(found.into_iter().filter(is_code).collect())
}

fn is_visible(folder: &Path) -> bool {
    folder.file_name().is_none_or(|name| !name.as_encoded_bytes().starts_with(b"."))
}

/// Whether a large file is an array of numbers, as compiled GPU code is.
fn is_data(path: &Path) -> Option<bool> {
    let mut file = fs::File::open(files::locate(path).ok()?).ok()?;
    let length = file.metadata().ok()?.len();
    if length < MIN_DATA_BYTES {
        return Some(false);
    }

    let mut sample = [0; SAMPLE_BYTES];
    for quarter in 1..4 {
        file.seek(SeekFrom::Start(length / 4 * quarter)).ok()?;
        file.read_exact(&mut sample).ok()?;
        if !has_only_numbers(&sample) {
            return Some(false);
        }
    }

    // Code may come before or after it.
    let mut end = vec![0; END_BYTES];
    for start in [0, length - END_BYTES as u64] {
        file.seek(SeekFrom::Start(start)).ok()?;
        file.read_exact(&mut end).ok()?;
        if super::written_tokens(&String::from_utf8_lossy(&end)).0.iter().any(|token| token.is("(")) {
            return Some(false);
        }
    }
    Some(true)
}

fn has_only_numbers(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| byte.is_ascii_hexdigit() || byte.is_ascii_whitespace() || b"x,.-".contains(byte))
}

/// Looks for headers, and remembers the answers.
pub(super) struct Headers<'i> {
    input: &'i Input,
    /// By the folder of the file that asks, and the name that it writes.
    answers: FxHashMap<(PathBuf, String), Option<PathBuf>>,
    /// All files by their last names, once they are needed.
    by_name: Option<FxHashMap<String, Vec<PathBuf>>>,
}

impl<'i> Headers<'i> {
    pub(super) fn new(input: &'i Input) -> Self {
        Self { input, answers: FxHashMap::default(), by_name: None }
    }

    /// The path of an included header. Returns `None` for a system header, a dependency's, or one that a build generates.
    pub(super) fn find(&mut self, name: &str, is_quoted: bool, from: &Path) -> Result<Option<PathBuf>> {
        let key = (if is_quoted { paths::folder(from).to_owned() } else { PathBuf::new() }, name.to_owned());
        if let Some(known) = self.answers.get(&key) {
            return Ok(known.clone());
        }

        let Input { root, include, exclude, .. } = self.input;
        let beside = if is_quoted { Some(key.0.clone()) } else { None };
        let folders = beside.into_iter().chain(include.iter().map(|folder| root.join(folder)));
        let is_inside = |path: &PathBuf| {
            let relative = paths::relative(path, root);
            !relative.starts_with("../")
                && Path::new(name).is_relative()
                && !Wildcard::any(exclude, &relative)
        };

        let mut found = folders
            .map(|folder| paths::clean(&folder.join(name)))
            .find(|path| is_inside(path) && files::is_file(path));
        let may_search = include.is_empty() && (is_quoted || name.contains('/'));
        if found.is_none()
            && may_search
            && let Some(path) = self.by_ending(name, from)?
            && is_inside(&path)
        {
            found = Some(path);
        }

        self.answers.insert(key, found.clone());
        Ok(found)
    }

    /// Among the files whose paths end in `name`, the one that is nearest to the including file.
    fn by_ending(&mut self, name: &str, from: &Path) -> Result<Option<PathBuf>> {
        let last_name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if self.by_name.is_none() {
            let all = files::walk(&self.input.root, is_visible)?;
            let by_name = self.by_name.get_or_insert_default();
            for path in all {
                by_name.entry(last_name(&path)).or_default().push(paths::clean(&path));
            }
        }

        let named = self.by_name.iter().filter_map(|all| all.get(&last_name(Path::new(name)))).flatten();
        let shared_components = |path: &&PathBuf| {
            path.components().zip(from.components()).take_while(|(left, right)| left == right).count()
        };
        Ok(named.filter(|path| path.ends_with(name)).max_by_key(shared_components).cloned())
    }
}
