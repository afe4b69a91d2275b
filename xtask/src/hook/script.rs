//! Adding our lines to git's pre-commit hook, and taking them out again.
//!
//! A shell script gets them below its first line, since its own may end in `exec`. Any other hook is renamed, and is
//! run by a script that takes its place.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use opsheet_base::git::literal;
use opsheet_base::text::printable;
use opsheet_base::{Error, generated, paths};

use super::Place;
use super::watched::{DEFINING, NOTE};
use crate::console;
use crate::project::{MARKS, Project};

const NEW: &str = "#!/bin/sh\n";
const KEPT: &str = "pre-commit.before-opsheet";
const CHAIN: &str = include_str!("chain.sh");

pub(super) fn install(place: &Place, project: &Project) -> Result<()> {
    let (file, is_husky) = hook_file(place)?;
    let (kept, lines) = (file.with_file_name(KEPT), lines(place, project, &file)?);
    let script = fs::read_to_string(&file).ok().filter(|text| {
        !file.is_symlink() && if is_husky { true } else { is_shell(text) && is_executable(&file) }
    });
    let is_renamed = script.is_none() && file.symlink_metadata().is_ok();
    if is_renamed && kept.symlink_metadata().is_ok() {
        let error = Error::new(format_args!("this hook can't be kept as {KEPT}, which exists")).in_file(file);
        return Err(error
            .help("remove one of the two, or call `opsheet hook run` from the hook yourself")
            .into());
    }
    let old = script.clone().unwrap_or_else(|| if is_renamed { CHAIN } else { NEW }.to_owned());
    let rest = without_ours(&old, place, &file)?;
    let first =
        if rest.starts_with("#!") { rest.split_inclusive('\n').next().unwrap_or_default() } else { "" };
    let end = if first.is_empty() || first.ends_with('\n') { "" } else { "\n" };
    let new = format!("{first}{end}{lines}{}", &rest[first.len()..]);
    if is_renamed {
        fs::rename(&file, &kept).map_err(|error| failed(&file, &error))?;
    }
    if let Err(error) = generated::replace(&file, &new) {
        let _ = is_renamed.then(|| fs::rename(&kept, &file));
        return Err(error.into());
    }
    #[cfg(unix)]
    if script.is_none() {
        fs::set_permissions(&file, std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .map_err(|error| failed(&file, &error))?;
    }
    let beside = match () {
        () if is_renamed => format!(" The hook that was there is now {KEPT}, and runs after it."),
        () if rest != NEW => " What the hook did before runs after it.".to_owned(),
        () => String::new(),
    };
    console::tell(format_args!("The check is in {}.{beside}", shown(&file)));
    if !place.repository.staged()?.has(&MARKS.map(|name| literal(&place.name(name))))? {
        console::tell(
            "note: git doesn't track the registry yet, and nothing is checked until you `git add` it",
        );
    }
    Ok(())
}

pub(super) fn uninstall(place: &Place) -> Result<()> {
    let (file, _) = hook_file(place)?;
    let old = fs::read_to_string(&file).unwrap_or_default();
    let (mut rest, kept) = (without_ours(&old, place, &file)?, file.with_file_name(KEPT));
    // A project that has moved since can't be asked from its old folder.
    for folder in old.lines().filter_map(|line| line.strip_prefix("# opsheet:begin ./")) {
        if !MARKS.iter().any(|name| place.repository.top.join(folder).join(name).exists()) {
            let gone = Place { repository: place.repository.clone(), folder: folder.to_owned() };
            rest = without_ours(&rest, &gone, &file)?;
        }
    }
    if rest == old {
        console::tell(format_args!("The check isn't in {}.", shown(&file)));
        return Ok(());
    }
    match &*rest {
        CHAIN if kept.symlink_metadata().is_ok() => {
            fs::rename(kept, &file).map_err(|error| failed(&file, &error))?;
        }
        NEW | CHAIN => fs::remove_file(&file).map_err(|error| failed(&file, &error))?,
        _ => generated::replace(&file, &rest)?,
    }
    console::tell(format_args!("The check is removed from {}.", shown(&file)));
    Ok(())
}

/// The hook, and whether it is husky's. That tool writes its own folder anew, and runs the script above it with `sh`.
fn hook_file(place: &Place) -> Result<(PathBuf, bool)> {
    let folder = place.repository.own_path("hooks")?;
    if folder.exists() && !folder.is_dir() {
        let error = Error::new("git's hooks are turned off, since this is no folder").in_file(folder);
        return Err(error.help("correct or unset `core.hooksPath`").into());
    }
    let is_husky = folder.ends_with(".husky/_");
    Ok((if is_husky { paths::folder(&folder) } else { &folder }.join("pre-commit"), is_husky))
}

fn lines(place: &Place, project: &Project, file: &Path) -> Result<String> {
    let words = |words: &[String]| shlex::try_join(words.iter().map(String::as_str));
    let private = paths::real(paths::folder(&place.repository.own_path("config")?));
    let folder = paths::real(paths::folder(file));
    // A folder of hooks may serve all of a user's repositories, or be committed for everyone.
    let is_own = folder.starts_with(&private) || folder.starts_with(&place.repository.top);
    let program =
        plain_command(project.program()).filter(|_| is_own).unwrap_or_else(|| vec!["opsheet".into()]);
    // An editor's git may lack the `PATH` of a shell or a virtual environment.
    let here = env::current_exe().ok().filter(|exe| exe.file_stem().is_some_and(|name| name == "opsheet"));
    let here = here.filter(|_| program == ["opsheet"] && folder.starts_with(&private));
    let here = here.map(|exe| words(&[exe.to_string_lossy().into_owned()])).transpose()?;
    let here = here.map(|exe| format!("    [ -x {exe} ] && exec {exe} hook run\n")).unwrap_or_default();
    let marks = words(&MARKS.map(|name| literal(&place.name(name))))?;
    let (defining, note) =
        (words(&DEFINING.map(str::to_owned))?, words(&[format!("opsheet/{}", place.name(NOTE))])?);
    let (root, first, program) =
        (words(&[format!("./{}", place.folder)])?, words(&program[..1])?, words(&program)?);
    let [begin, end] = markers(place);
    Ok(format!(
        r#"{begin}# Checks the generated files in what is staged. `opsheet hook uninstall` removes these lines.
(
    unset GIT_LITERAL_PATHSPECS GIT_GLOB_PATHSPECS GIT_NOGLOB_PATHSPECS
    [ -n "$(git ls-files -- {marks})" ] || exit 0
    # While the configuration stays the same, a note says which files count.
    IFS='
'
    set -f
    set -- $(cat "$(git rev-parse --git-path {note})" 2>/dev/null)
    [ "${{1-}}" = "$(git ls-files --stage -- {defining} | git hash-object --stdin)" ] && shift &&
        git diff --cached --quiet --ignore-submodules=none -- "$@" && exit 0
    # A sparse checkout may leave the project out.
    [ -d {root} ] || [ "$(git config --bool core.sparseCheckout)" != true ] || exit 0
    cd {root} || exit
{here}    command -v {first} >/dev/null && exec {program} hook run
    echo error: the pre-commit hook needs {first} on the PATH, or git commit --no-verify >&2
    exit 2
) || exit
{end}"#
    ))
}

/// The words of a program and its arguments. Quoted, as the hook has them, other shell syntax would fail every commit.
fn plain_command(command: &str) -> Option<Vec<String>> {
    let words = shlex::split(command)
        .filter(|_| !command.contains(['&', '|', ';', '<', '>', '$', '`', '#', '\n']))?;
    (!words.first()?.contains(['=', '~'])).then_some(words)
}

/// Each project of a repository has its own.
fn markers(place: &Place) -> [String; 2] {
    ["begin", "end"].map(|word| format!("# opsheet:{word} ./{}\n", printable(&place.folder)))
}

fn without_ours(script: &str, place: &Place, file: &Path) -> Result<String> {
    let [begin, end] = markers(place);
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

/// git passes over a hook that isn't, and that must stay so.
fn is_executable(file: &Path) -> bool {
    #[cfg(unix)]
    return file.metadata().is_ok_and(|file| std::os::unix::fs::MetadataExt::mode(&file) & 0o100 != 0);
    #[cfg(not(unix))]
    return file.is_file();
}

fn shown(file: &Path) -> String {
    printable(&paths::relative(file, Path::new("."))).into_owned()
}

fn failed(file: &Path, error: &std::io::Error) -> Error {
    Error::new(format_args!("can't change the hook: {error}")).in_file(file)
}
