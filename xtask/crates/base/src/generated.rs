//! Comparing a project's generated files with what they should hold, and writing them.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::splice::{markers, splice};
use crate::{Error, Result, causes, paths, text};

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
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Part {
    /// All of it, whatever it holds now.
    Whole,
    /// All of it, provided that it is new, empty, or starts with this and so was generated.
    WholeStartingWith(&'static str),
    /// What stands between the markers of this name.
    Marked(String),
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
    parts: Vec<Part>,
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
/// When a path leaves the project, a marker is missing, two outputs claim the same text, or an output would
/// replace what a person wrote.
pub fn plan(root: &Path, outputs: Vec<Output>) -> Result<Vec<Planned>> {
    let root = paths::real(root);
    let mut files = BTreeMap::<PathBuf, Planned>::new();
    for output in outputs {
        let path = confine(&root, &output.path)?;
        let file = match files.remove(&path) {
            Some(file) => file,
            None => open(&root, &path)?,
        };
        files.insert(path, apply(file, output)?);
    }
    if let Some(inner) =
        files.values().find(|file| file.path.ancestors().skip(1).any(|above| files.contains_key(above)))
    {
        return Err(Error::new("the folder of this output is another output").in_file(&inner.name));
    }
    Ok(files.into_values().collect())
}

fn confine(root: &Path, output: &Path) -> Result<PathBuf> {
    // The second pass resolves a link that a `..` after a missing folder hid from the first.
    let path = paths::real(&paths::real(&root.join(output)));
    let refuse = |cause: &str| Err(Error::new(cause).in_file(output));
    match path.strip_prefix(root) {
        Err(_) => refuse("this output is outside the project").map_err(|error: Error| {
            error.help("give a path below the project's root that no link leads out of")
        }),
        Ok(inside) if inside.iter().any(|part| part.eq_ignore_ascii_case(".git")) => {
            refuse("this output is inside `.git`")
        }
        Ok(_) if path.ancestors().any(Path::is_symlink) => {
            refuse("this output is behind a link that leads nowhere")
        }
        Ok(_) => Ok(path),
    }
}

fn open(root: &Path, path: &Path) -> Result<Planned> {
    let name = paths::relative(path, root);
    let read = || text::utf8(path, text::read_bytes(path)?);
    let old = path.exists().then(read).transpose()?;
    Ok(Planned { name, new: old.clone().unwrap_or_default(), old, path: path.to_owned(), parts: Vec::new() })
}

fn apply(mut file: Planned, output: Output) -> Result<Planned> {
    let name = Path::new(&file.name);
    let apart = |other: &Part| matches!((other, &output.part), (Part::Marked(a), Part::Marked(b)) if a != b);
    if !file.parts.iter().all(apart) {
        return Err(Error::new("two outputs write the same part of this file").in_file(name));
    }
    file.new = match &output.part {
        Part::Marked(_) if file.old.is_none() => {
            return Err(Error::new("the file that should hold the markers doesn't exist").in_file(name));
        }
        Part::Marked(marker) => splice(name, &file.new, marker, &output.text)?,
        whole => {
            if let Some(marker) = markers(&file.new).first() {
                let error = Error::new("the file has markers, but its output would replace all of it");
                return Err(error.at(name, marker.line).help("give the output a `marker`"));
            }
            if let Part::WholeStartingWith(start) = whole
                && let old = text::normalize(&file.new).trim_start()
                && !old.is_empty()
                && !old.starts_with(start)
            {
                let error =
                    Error::new("opsheet didn't write this file, and its output would replace all of it");
                return Err(error
                    .in_file(name)
                    .help("name another file, give the output a `marker`, or delete the file"));
            }
            let crlf = file.new.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n"));
            if crlf { output.text.replace('\n', "\r\n") } else { output.text }
        }
    };
    file.parts.push(output.part);
    Ok(file)
}

/// Writes the stale files. All are written beside their places first, so a full disk changes none of them.
///
/// # Errors
/// When a file can't be written.
pub fn write(files: &[Planned]) -> Result<()> {
    let failed = |file: &Planned, error: io::Error| causes::unwritable(&error).in_file(&file.name);
    let stale = files.iter().filter(|file| file.is_stale());
    let staged: Vec<_> = stale
        .map(|file| Ok((file, stage(&file.path, &file.new).map_err(|error| failed(file, error))?)))
        .collect::<Result<_>>()?;
    for (file, temporary) in staged {
        temporary.persist(&file.path).map_err(|error| failed(file, error.error))?;
    }
    Ok(())
}

/// Writes one file that a user named, whole or not at all.
///
/// # Errors
/// When it can't be written.
pub fn replace(path: &Path, text: &str) -> Result<()> {
    let written = if path.exists() && !path.is_file() {
        // A device or a pipe, such as /dev/stdout.
        fs::write(path, text)
    } else {
        let path = paths::real(path);
        stage(&path, text)
            .and_then(|temporary| temporary.persist(&path).map(drop).map_err(|error| error.error))
    };
    written.map_err(|error| causes::unwritable(&error).in_file(path))
}

fn stage(path: &Path, text: &str) -> io::Result<NamedTempFile> {
    let folder = paths::folder(path);
    fs::create_dir_all(folder)?;
    // Opened as any new file is, because the default for a temporary one is private to its owner.
    let mut temporary =
        tempfile::Builder::new().prefix(".opsheet-").make_in(folder, |path| fs::File::create_new(path))?;
    temporary.write_all(text.as_bytes())?;
    temporary.as_file().sync_all()?;
    if let Ok(old) = fs::metadata(path) {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    Ok(temporary)
}
