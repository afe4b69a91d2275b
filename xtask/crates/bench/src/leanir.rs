//! Wrapping `leanir`, Lean's compiler from its IR to C, with the metric names of Lean's own benchmark.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result, files, paths, text};
use serde::Deserialize;

use crate::metric::{PHASE, part};
use crate::phases::PhaseReader;
use crate::system::this_program;
use crate::{Invocation, Job, Measured};

/// Names the real program.
const REAL_VARIABLE: &str = "OPSHEET_LEANIR";
/// Lists the programs that were already taken for the real one, since a script or a copy may lead back here.
const TRIED_VARIABLE: &str = "OPSHEET_LEANIR_TRIED";

/// Runs `leanir SETUP IR C FLAGS...`. A call that compiles nothing, such as `--help`, is only passed on.
///
/// # Errors
/// When there is no real `leanir`, or `SETUP` names no module.
pub fn measure(arguments: &[OsString]) -> Result<Measured> {
    let mut tried: Vec<_> = env::var_os(TRIED_VARIABLE).iter().flat_map(env::split_paths).collect();
    let is_nested = !tried.is_empty();
    let real = find_real(&tried)?;

    let mut command =
        Invocation::new(std::iter::once(real.as_os_str()).chain(arguments.iter().map(|word| &**word)));
    tried.push(files::real(&real));
    command.set(TRIED_VARIABLE, env::join_paths(tried).map_err(|error| Error::new(error).in_file(&real))?);

    if is_nested {
        return Ok(Measured::pass_through(&command));
    }
    let [setup, ir, c_file, flags @ ..] = arguments else { return Ok(Measured::pass_through(&command)) };
    let topic = format!("build/module/ir/{}", part(&module(Path::new(setup))?));
    command.words.extend(["-Dprofiler=true", "-Dprofiler.threshold=9999999"].map(OsString::from));
    let phase_reader = PhaseReader::lean().hiding(!flags.iter().any(|flag| flag == "-Dprofiler=true"));
    let mut measured =
        Job { command, topic: topic.clone(), phase_reader: Some(phase_reader), ..Job::default() }
            .measure()?;

    // Radar adds up the lines of one name, which gives each phase's time over the whole build.
    let prefix = format!("{topic}{PHASE}");
    for line in &mut measured.lines {
        if let Some(rest) = line.metric.strip_prefix(&prefix) {
            line.metric = format!("build/profile/ir/{rest}");
        }
    }

    if measured.is_success() {
        let signature = Path::new(ir).with_added_extension("sig");
        for (label, file) in [(".ir", Path::new(ir)), (".ir.sig", &signature), (".c", Path::new(c_file))] {
            // A file that wasn't written is left out.
            let _ = measured.add_bytes(&topic, label, file);
        }
    }
    Ok(measured)
}

fn module(setup: &Path) -> Result<String> {
    #[derive(Deserialize)]
    struct Setup {
        name: String,
    }

    let parsed = serde_json::from_str(&text::read(setup)?);
    parsed.map(|Setup { name }| name).map_err(|error| {
        Error::new(format_args!("this isn't a set-up file of a module: {error}")).in_file(setup)
    })
}

/// The first `leanir` that isn't this program: on the `PATH`, or else beside the `lean` there.
fn find_real(tried: &[PathBuf]) -> Result<PathBuf> {
    let named = |folder: &Path, name: &str| folder.join(format!("{name}{}", env::consts::EXE_SUFFIX));
    let folders: Vec<_> = env::var_os("PATH").iter().flat_map(env::split_paths).collect();
    let on_path = folders.iter().map(|folder| named(&Path::new(".").join(folder), "leanir"));
    let beside_lean = folders.iter().filter_map(|folder| named(folder, "lean").canonicalize().ok());
    let beside_lean = beside_lean.map(|lean| named(paths::folder(&lean), "leanir"));

    let this_file = files::real(&this_program()?);
    let is_other = |path: &PathBuf| {
        let real = files::real(path);
        real != this_file && !tried.contains(&real)
    };

    let given = env::var_os(REAL_VARIABLE).map(PathBuf::from);
    let found = on_path.chain(beside_lean).filter(|path| is_program(path));
    given.into_iter().filter(|path| !path.as_os_str().is_empty()).chain(found).find(is_other).ok_or_else(
        || {
            Error::new("there is no real `leanir` on the PATH")
                .help(format_args!("add Lean's `bin` folder to it, or name the program in `{REAL_VARIABLE}`"))
        },
    )
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| {
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&file) & 0o111 == 0 {
            return false;
        }
        file.is_file()
    })
}
