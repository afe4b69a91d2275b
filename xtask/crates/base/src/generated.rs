//! Comparing generated files with what they should hold, and writing them. No other code replaces a user's file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::atomic::{self, Pending};
use crate::diagnostic::Kind;
use crate::splice::{markers, splice};
use crate::{Error, Result, causes, files, paths, text};

/// How much of a file a [`Recognizer`] may need.
const HEAD_BYTES: u64 = 64 << 10;

/// Tells from the start of a file, with LF line ends, whether opsheet wrote it.
pub type Recognizer = fn(&str) -> bool;

/// What a file, or a marked part of it, should hold.
#[derive(Debug, Clone)]
pub struct Output {
    /// The file, relative to the project's root.
    pub path: PathBuf,
    /// Which part of the file.
    pub part: Part,
    /// The text, with LF line ends.
    pub text: String,
}

/// The part of a file that a generator owns.
#[derive(Debug, Clone)]
pub enum Part {
    /// All of it, provided that it is new, empty or recognized.
    Whole(Recognizer),
    /// The lines between the markers of this name.
    Marked(String),
}

/// Which files may be replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overwrite {
    /// Those that opsheet wrote.
    Own,
    /// Any, as `--force` asks.
    Any,
}

/// A file as it is and as it should be.
#[derive(Debug, Clone)]
pub struct Planned {
    /// The file, relative to the project's root, with `/` on every system.
    pub name: String,
    /// What it holds, if it exists.
    pub old: Option<String>,
    /// What it should hold.
    pub new: String,
    path: PathBuf,
    /// Whether writing it would replace something that opsheet didn't write.
    is_foreign: bool,
}

impl Planned {
    /// Whether the file differs by more than its line ends or a byte order mark.
    pub fn is_stale(&self) -> bool {
        self.old.as_ref().is_none_or(|old| text::normalize(old) != text::normalize(&self.new))
    }
}

/// Works out every file's new text, and writes nothing.
///
/// # Errors
/// When a path leaves `root`, a marker is missing, or two outputs claim the same text. An output that would replace
/// someone else's work is an error of [`Kind::Foreign`].
pub fn plan(root: &Path, outputs: Vec<Output>, overwrite: Overwrite) -> Result<Vec<Planned>> {
    let real_root = files::real(root);
    let mut by_file = BTreeMap::<PathBuf, Vec<Output>>::new();
    for output in outputs {
        let path =
            confine(&real_root, &output.path).map_err(|error| error.in_file(root.join(&output.path)))?;
        by_file.entry(path).or_default().push(output);
    }

    let mut planned = Vec::new();
    for (path, outputs) in &by_file {
        let name = paths::relative(path, &real_root);
        let shown = paths::clean(&root.join(&name));
        if path.ancestors().skip(1).any(|above| by_file.contains_key(above)) {
            return Err(Error::new("the folder of this output is another output").in_file(shown));
        }
        let file = Planned { name, old: None, new: String::new(), path: path.clone(), is_foreign: false };
        planned.push(match &outputs[..] {
            [Output { part: Part::Whole(is_generated), text, .. }] => {
                plan_whole(file, &shown, text, *is_generated)?
            }
            parts => plan_parts(file, &shown, parts)?,
        });
    }

    // All are named, since `--force` would replace them all.
    let foreign_names: Vec<_> =
        planned.iter().filter(|file| file.is_foreign).map(|file| &*file.name).collect();
    match foreign_names.split_first() {
        Some((first, others)) if overwrite == Overwrite::Own => Err(foreign(&root.join(first), others)),
        _ => Ok(planned),
    }
}

fn confine(root: &Path, output: &Path) -> Result<PathBuf> {
    // The second pass resolves a link that a `..` after a missing folder hid from the first.
    let path = files::real(&files::real(&root.join(output)));
    let Ok(inside) = path.strip_prefix(root) else {
        return Err(Error::new("this output is outside the project")
            .help("give a path below the project's root that no link leads out of"));
    };

    if inside.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
        return Err(Error::new("this output is inside `.git`"));
    }
    if path.ancestors().any(files::is_link) {
        return Err(Error::new("this output is behind a link that leads nowhere"));
    }
    Ok(path)
}

fn plan_whole(mut file: Planned, shown: &Path, text: &str, is_generated: Recognizer) -> Result<Planned> {
    text.clone_into(&mut file.new);
    if !files::exists(&file.path) {
        return Ok(file);
    }

    let bytes = text::read_bytes(&file.path).map_err(|error| error.in_file(shown))?;
    let old = text::decode_lossy(&bytes).into_owned();
    if let Some(marker) = markers(&old).first() {
        let error = Error::new("the file has markers, but its output would replace all of it");
        return Err(error.at(shown, marker.line).help("give the output a `marker`"));
    }

    if old.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n")) {
        file.new = text.replace('\n', "\r\n");
    }
    file.is_foreign = !is_replaceable(&old, is_generated);
    file.old = Some(old);
    Ok(file)
}

fn plan_parts(mut file: Planned, shown: &Path, outputs: &[Output]) -> Result<Planned> {
    let mut parts = BTreeMap::new();
    for output in outputs {
        match &output.part {
            Part::Marked(marker) if !parts.contains_key(marker) => parts.insert(marker, &output.text),
            _ => return Err(Error::new("two outputs write the same part of this file").in_file(shown)),
        };
    }

    if !files::exists(&file.path) {
        return Err(Error::new("the file that should hold the markers doesn't exist").in_file(shown));
    }

    // Every byte outside the markers must stay, so the file isn't decoded.
    let bytes = text::read_bytes(&file.path).map_err(|error| error.in_file(shown))?;
    let old = String::from_utf8(bytes).map_err(|_| {
        Error::new("the encoding isn't UTF-8, which a page with markers must be")
            .in_file(shown)
            .help("save the file as UTF-8")
    })?;
    file.new.clone_from(&old);
    for (marker, text) in parts {
        file.new = splice(shown, &file.new, marker, text)?;
    }
    file.old = Some(old);
    Ok(file)
}

fn is_replaceable(old: &str, is_generated: Recognizer) -> bool {
    let old = text::normalize(old);
    let start = old.trim_start();
    start.is_empty() || is_generated(start)
}

fn foreign(file: &Path, others: &[&str]) -> Error {
    let others = if others.is_empty() { String::new() } else { format!(" (nor {})", others.join(", ")) };
    Error::new(format_args!("opsheet didn't write this file{others}, and would replace all of it"))
        .with_kind(Kind::Foreign)
        .in_file(paths::clean(file))
        .help("name another file, or replace it with `--force`")
}

/// Writes the stale files. All are written beside their places first, so a full disk changes none of them.
///
/// # Errors
/// When a file can't be written.
pub fn write(files: &[Planned]) -> Result<()> {
    let failed =
        |file: &Planned, error: io::Error| causes::unwritable(&error).in_file(paths::shown(&file.path));
    let mut pending = Vec::new();
    for file in files.iter().filter(|file| file.is_stale()) {
        let written = Pending::new(&file.path, |temporary| temporary.write_all(file.new.as_bytes()));
        pending.push((file, written.map_err(|error| failed(file, error))?));
    }

    for (file, written) in pending {
        written.commit().map_err(|error| failed(file, error))?;
    }
    Ok(())
}

/// One file that a user named for a result. It may be anywhere, or be a device such as `/dev/stdout`.
#[derive(Debug)]
pub struct Destination(PathBuf);

impl Destination {
    /// Checks that the file may be replaced, which is best done before the work.
    ///
    /// # Errors
    /// When it can't be read, or is someone else's.
    pub fn claim(path: &Path, is_generated: Recognizer, overwrite: Overwrite) -> Result<Self> {
        if overwrite == Overwrite::Own && path.is_file() && !is_stream(path) {
            let mut head = Vec::new();
            let read = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
            read.map_err(|error| causes::unreadable(&error).in_file(path))?;
            if !is_replaceable(&text::decode_lossy(&head), is_generated) {
                return Err(foreign(path, &[]));
            }
        }
        Ok(Self(path.to_owned()))
    }

    /// Writes it whole or not at all.
    ///
    /// # Errors
    /// When it can't be written.
    pub fn write(&self, text: &str) -> Result<()> {
        let path = &self.0;
        let written = if is_stream(path) {
            File::options().append(true).open(path).and_then(|mut stream| stream.write_all(text.as_bytes()))
        } else {
            atomic::write(&files::real(path), text)
        };
        written.map_err(|error| causes::unwritable(&error).in_file(path))
    }
}

/// Whether a path is a pipe, a device, or one of the program's own streams, which the shell may have redirected to a
/// file.
fn is_stream(path: &Path) -> bool {
    let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|name| path.starts_with(name));
    is_descriptor || path.exists() && !path.is_file()
}
