//! C and C++ as a front end of the engine.
//!
//! [`find`] applies the registry's rules, [`lower`] turns a function into the engine's form, and [`answers`] answers
//! the engine's questions. They share the state in [`frontend`]. Overloads, templates and virtual calls are resolved
//! while lowering, so a function is lowered once for each class and set of template arguments that it is used with.

mod answers;
mod find;
mod frontend;
mod functions;
mod lower;
mod routines;
mod schemas;
mod vocabulary;

use std::path::Path;

use opsheet_base::{Error, Result, files, text};
use opsheet_source::cpp::{self as source, Input, Names, Program};
use typed_arena::Arena;

use crate::read::{Reading, Request};
use crate::registry::PathPattern;
use crate::shares::{self, Part, Share};
use crate::{Registry, Standard, operators};
use frontend::Cpp;

pub(crate) fn read(request: Request<'_>, folder: &Path, standard: Option<&Standard>) -> Result<Reading> {
    let mut reading = source::read(&input(request.registry, folder), |program| {
        if program.source.units.is_empty() {
            let error = Error::new(format_args!("no file of {} matches its `files`", folder.display()));
            return Err(error
                .in_file(request.registry.file.path())
                .help("give the folder of a checkout with `--source`, or as `path` in `[source]`"));
        }

        let mut standard = standard.cloned();
        if let Some(standard) = &mut standard {
            standard.extend(schemas::read(&Names::new(program)));
        }
        let standard = standard.as_ref();

        let mut parts = in_two_threads(|share| read_share(program, request, standard, share))?;
        if !shares::agree(&parts) {
            parts = vec![read_share(program, request, standard, Share::All)?];
        }
        shares::join(parts)
    })?;

    // The registry's `defines` say which build is described, so no flag is in doubt.
    reading.default_features = reading.drafts.iter().flat_map(|draft| &draft.features).cloned().collect();
    reading.release = release(folder);
    Ok(reading)
}

fn input(registry: &Registry, folder: &Path) -> Input {
    let schema = &registry.schema;
    let watched = schema.rule.iter().filter_map(|rule| rule.get_ref().r#macro.as_ref());
    let kept = schema.message.iter().flat_map(|carrier| &*carrier.get_ref().r#macro);
    Input {
        root: folder.to_owned(),
        files: schema.source.files.to_vec(),
        exclude: schema.source.exclude.to_vec(),
        include: schema.source.include.to_vec(),
        defines: schema.source.defines.to_vec(),
        replaced: schema.macros.clone().into_iter().collect(),
        watched: watched.flat_map(PathPattern::last).cloned().collect(),
        kept: kept.flat_map(PathPattern::last).cloned().collect(),
    }
}

fn in_two_threads(work: impl Fn(Share) -> Result<Part> + Sync) -> Result<Vec<Part>> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(source::STACK_BYTES)
            .spawn_scoped(scope, || work(Share::SecondHalf));
        let thread = thread.map_err(|error| Error::new(format_args!("can't start a thread: {error}")))?;

        let first = work(Share::FirstHalf);
        let second = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok(vec![first?, second?])
    })
}

fn read_share<'a>(
    program: &'a Program<'a>,
    request: Request<'_>,
    standard: Option<&Standard>,
    share: Share,
) -> Result<Part> {
    let nodes = Arena::new();
    let mut cpp = Cpp::new(program, request, &nodes)?;
    let mut engine = operators::engine(request.registry);
    engine.types.others.clone_from(&cpp.vocabulary.other_types);

    let mut found = find::find(&mut cpp, &mut engine, standard)?;
    found.candidates = balanced(found.candidates);
    operators::read(&mut cpp, &mut engine, found, request, standard, share)
}

/// Orders the operators so that both halves have a similar amount of work. Neighbours stay together, as they share
/// code.
fn balanced<T>(operators: Vec<T>) -> Vec<T> {
    const NEIGHBOURS: usize = 8;
    let mut numbered: Vec<_> = operators.into_iter().enumerate().collect();
    numbered.sort_by_key(|(position, _)| position / NEIGHBOURS % 2);
    numbered.into_iter().map(|(_, operator)| operator).collect()
}

/// A C++ project has no manifest, but many keep their version in a file of its own.
fn release(folder: &Path) -> Option<String> {
    let file = ["VERSION", "VERSION_NUMBER", "version.txt"]
        .map(|name| folder.join(name))
        .into_iter()
        .find(|path| files::is_file(path))?;
    let version = text::read_source(&file).ok()?.trim().to_owned();

    let is_version =
        version.starts_with(|first: char| first.is_ascii_digit()) && !version.contains(char::is_whitespace);
    if is_version { Some(format!("Version {version}")) } else { None }
}
