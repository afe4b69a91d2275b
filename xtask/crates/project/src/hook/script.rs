//! Adding our lines to git's pre-commit hook, and taking them out again.
//!
//! A shell script gets them below its first line, since its own may end in `exec`. Any other hook is renamed, and is
//! run by a script that takes its place.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use opsheet_base::git::literal;
use opsheet_base::text::printable;
use opsheet_base::{Diagnostic, Error, Result, atomic, files, paths};

use super::{Hook, note};
use crate::Project;
use crate::defaults::ROOT_FILES;

const EMPTY_SCRIPT: &str = "#!/bin/sh\n";
const CHAIN_SCRIPT: &str = include_str!("chain.sh");

/// The name under which a hook that isn't a shell script is kept.
const RENAMED_HOOK: &str = "pre-commit.before-opsheet";

/// What is in the hook's place before installing.
enum ExistingHook {
    Nothing,
    Script(String),
    Other,
}

impl Hook {
    /// Adds the check to git's pre-commit hook, and keeps what that already does. Returns what to tell the user.
    ///
    /// # Errors
    /// When hooks are turned off, or the hook can't be changed.
    pub fn install(&self, project: &Project) -> Result<Vec<Diagnostic>> {
        let file = self.file()?;
        let kept = file.with_file_name(RENAMED_HOOK);
        let existing = ExistingHook::at(&file);
        let (old, remark) = match &existing {
            ExistingHook::Nothing => (EMPTY_SCRIPT, String::new()),
            ExistingHook::Script(script) => {
                (script.as_str(), " What the hook did before runs after it.".to_owned())
            }
            ExistingHook::Other => {
                (CHAIN_SCRIPT, format!(" The hook that was there is now {RENAMED_HOOK}, and runs after it."))
            }
        };

        let rest = without_section(old, &self.folder, &file)?;
        let new = below_first_line(&rest, &self.section(project, &file)?);

        if let ExistingHook::Other = existing {
            if kept.symlink_metadata().is_ok() {
                return Err(Error::new(format_args!(
                    "this hook can't be kept as {RENAMED_HOOK}, which exists"
                ))
                .in_file(file)
                .help("remove one of the two, or call `opsheet hook run` from the hook yourself"));
            }
            fs::rename(&file, &kept).map_err(|error| failed(&file, &error))?;
        }

        if let Err(error) = atomic::write(&file, new) {
            if let ExistingHook::Other = existing {
                let _ = fs::rename(&kept, &file);
            }
            return Err(failed(&file, &error));
        }

        #[cfg(unix)]
        if !matches!(existing, ExistingHook::Script(_)) {
            let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
            fs::set_permissions(&file, executable).map_err(|error| failed(&file, &error))?;
        }

        let remark = if rest == EMPTY_SCRIPT { "" } else { &remark };
        let mut messages = vec![Diagnostic::progress(format_args!(
            "The check is in {}.{remark}",
            paths::shown(&file).display()
        ))];

        let tracked = self.repository.tracked()?;
        if !ROOT_FILES.iter().any(|root_file| tracked.contains(&self.path_from_top(root_file).into())) {
            messages.push(Diagnostic::note(
                "git doesn't track the registry yet, so `git add` it for the next commit",
            ));
        }
        Ok(messages)
    }

    /// Takes the check out of the hook, and returns what to tell the user.
    ///
    /// # Errors
    /// When the hook can't be changed.
    pub fn uninstall(&self) -> Result<Diagnostic> {
        let file = self.file()?;
        let shown = paths::shown(&file);
        let old = fs::read_to_string(&file).unwrap_or_default();
        let mut rest = without_section(&old, &self.folder, &file)?;

        // Also remove the lines of projects that have moved, since nobody can run `uninstall` in their old folders.
        for folder in old.lines().filter_map(|line| line.strip_prefix("# opsheet:begin ./")) {
            if !ROOT_FILES.iter().any(|root_file| self.repository.top.join(folder).join(root_file).exists()) {
                rest = without_section(&rest, folder, &file)?;
            }
        }

        if rest == old {
            return Ok(Diagnostic::progress(format_args!("The check isn't in {}.", shown.display())));
        }

        let kept = file.with_file_name(RENAMED_HOOK);
        let changed = match &*rest {
            CHAIN_SCRIPT if kept.symlink_metadata().is_ok() => fs::rename(kept, &file),
            EMPTY_SCRIPT | CHAIN_SCRIPT => fs::remove_file(&file),
            _ => atomic::write(&files::real(&file), &rest),
        };

        changed.map_err(|error| failed(&file, &error))?;
        Ok(Diagnostic::progress(format_args!("The check is removed from {}.", shown.display())))
    }

    /// The path of the pre-commit hook. husky regenerates its own folder, and runs the script in the folder above.
    fn file(&self) -> Result<PathBuf> {
        let folder = self.repository.git_path("hooks")?;
        if folder.exists() && !folder.is_dir() {
            let error = Error::new("git's hooks are turned off, since this isn't a folder").in_file(folder);
            return Err(error.help("correct or unset `core.hooksPath`"));
        }
        let is_husky = folder.ends_with(".husky/_");
        Ok(if is_husky { paths::folder(&folder) } else { &folder }.join("pre-commit"))
    }

    /// Our lines, with their markers.
    fn section(&self, project: &Project, file: &Path) -> Result<String> {
        // A folder of hooks may serve all of a user's repositories, or be committed for everyone.
        let folder = files::real(paths::folder(file));
        let is_private = folder.starts_with(files::real(paths::folder(&self.repository.git_path("config")?)));
        let is_for_this_repository = is_private || folder.starts_with(&self.repository.top);
        let program = match plain_command(project.program()) {
            Some(words) if is_for_this_repository => words,
            _ => vec!["opsheet".to_owned()],
        };

        // An editor's git may lack the `PATH` of a shell or a virtual environment.
        let mut locations = Vec::new();
        if is_private
            && program == ["opsheet"]
            && let Ok(executable) = env::current_exe()
            && executable.file_stem().is_some_and(|name| name == "opsheet")
        {
            locations.push(executable.to_string_lossy().into_owned());
        }

        locations.push(program[0].clone());
        let lookups = locations.iter().map(|location| Ok(format!("command -v {}", quoted([location])?)));

        let [begin, end] = markers(&self.folder);
        Ok(format!(
            include_str!("section.sh"),
            begin = begin,
            marks = quoted(ROOT_FILES.map(|root_file| literal(&self.path_from_top(root_file))))?,
            note = quoted([note::name(self)])?,
            root = quoted([format!("./{}", self.folder)])?,
            lookup = lookups.collect::<Result<Vec<_>>>()?.join(" || "),
            name = quoted(&program[..1])?,
            arguments = quoted(program[1..].iter().map(String::as_str).chain(["hook", "run"]))?,
            end = end.trim_end(),
        ))
    }
}

impl ExistingHook {
    fn at(file: &Path) -> Self {
        if file.symlink_metadata().is_err() {
            return Self::Nothing;
        }
        // husky runs its scripts with `sh`, whatever their first line and mode.
        let is_husky = paths::folder(file).ends_with(".husky");
        match fs::read_to_string(file) {
            Ok(text) if !file.is_symlink() && (is_husky || is_shell(&text) && is_executable(file)) => {
                Self::Script(text)
            }
            _ => Self::Other,
        }
    }
}

fn below_first_line(script: &str, section: &str) -> String {
    if !script.starts_with("#!") {
        return format!("{section}{script}");
    }
    let (first, rest) = script.split_once('\n').unwrap_or((script, ""));
    format!("{first}\n{section}{rest}")
}

fn quoted(words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<String> {
    let words: Vec<_> = words.into_iter().collect();
    shlex::try_join(words.iter().map(AsRef::as_ref)).map_err(Error::new)
}

/// Splits a command into words, unless it uses shell syntax. The hook quotes each word, so such a command would fail
/// at every commit.
fn plain_command(command: &str) -> Option<Vec<String>> {
    if command.contains(['&', '|', ';', '<', '>', '$', '`', '#', '\n']) {
        return None;
    }
    let words = shlex::split(command)?;
    if words.first()?.contains(['=', '~']) { None } else { Some(words) }
}

/// The lines around a project's section. They name its folder, since a repository may have several projects.
fn markers(folder: &str) -> [String; 2] {
    ["begin", "end"].map(|word| format!("# opsheet:{word} ./{}\n", printable(folder)))
}

fn without_section(script: &str, folder: &str, file: &Path) -> Result<String> {
    let [begin, end] = markers(folder);
    let Some((before, rest)) = script.split_once(&begin) else { return Ok(script.to_owned()) };
    let (_, after) = rest.split_once(&end).ok_or_else(|| {
        Error::new(format_args!("`{}` is missing after this", end.trim_end()))
            .at(file, before.lines().count() + 1)
            .help("remove opsheet's lines from the hook yourself")
    })?;
    Ok(format!("{before}{after}"))
}

fn is_shell(script: &str) -> bool {
    let first = script.split('\n').next().and_then(|line| line.strip_prefix("#!")).unwrap_or_default();
    let mut programs = first.split([' ', '\t']).filter_map(|word| word.rsplit('/').next());
    programs.any(|name| ["sh", "bash", "dash", "ash"].contains(&name))
}

/// git ignores a hook that isn't executable, and installing must not turn such a hook on.
fn is_executable(file: &Path) -> bool {
    #[cfg(unix)]
    return file.metadata().is_ok_and(|file| std::os::unix::fs::MetadataExt::mode(&file) & 0o100 != 0);
    #[cfg(not(unix))]
    return file.is_file();
}

fn failed(file: &Path, error: &io::Error) -> Error {
    Error::new(format_args!("can't change the hook: {error}")).in_file(file)
}
