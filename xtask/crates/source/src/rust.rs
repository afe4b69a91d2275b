//! A Rust crate read with syn: its modules, items and names, with its own `macro_rules!` expanded.

mod bodies;
mod build;
mod cfg;
mod chains;
mod changes;
mod collect;
mod comments;
mod deferred;
mod dynamic;
mod exports;
#[cfg(feature = "tool")]
mod generated;
mod items;
mod lookup;
mod macros;
mod nesting;
mod nodes;
mod parse;
mod prepare;
mod print;
mod resolve;
mod scan;
mod spellings;
mod tree;
mod trim;

use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use opsheet_base::files::Scope;
use opsheet_base::{Error, Result, Wildcard, paths};

pub use build::Build;
pub use cfg::Condition;
pub use chains::{as_match, leaves_early, predicate_as_match};
pub use collect::Postponed;
pub use comments::Comment;
pub use exports::{Definition, Export, Exports};
#[cfg(feature = "tool")]
pub use generated::{generated_file, is_generated_file};
pub use items::{
    Constant, ConstantId, Def, File, FileId, Function, FunctionId, Impl, ImplId, MacroCall, MacroId,
    ModuleId, Owner, Place, Type, TypeId, TypeKind,
};
pub use macros::{Captures, Pattern};
pub use nodes::{ByAddress, attributes, is_hidden, is_punct, last_segment, plain, segments};
pub use print::source_text;
pub use resolve::Namespace;
pub use spellings::{Spellings, spellings};
pub use tree::Tree;

/// Enough for syn, unoptimised, on the deepest nesting that is accepted. Only the part in use is backed by memory.
const STACK_BYTES: usize = 512 << 20;

/// Most commands print their result and exit within this time, and freeing the syntax meanwhile would only slow them.
const DELAY_BEFORE_FREEING: Duration = Duration::from_millis(20);

/// Which crate to read.
#[derive(Debug, Clone)]
pub struct Input {
    /// The root file, such as `src/lib.rs`.
    pub root: PathBuf,
    /// The package's folder, to which file patterns are relative.
    pub package: PathBuf,
    /// Patterns of the files to leave out.
    pub exclude: Vec<Wildcard>,
    /// The one build to read. Without it, the tree holds whatever any build that users run has.
    pub build: Option<Build>,
    /// Other crates that are read with it, so that paths into them resolve.
    pub siblings: Vec<Sibling>,
    /// Whether macro calls that only implement a trait wait until they are [asked for](Tree::expand_impls).
    pub postpones_impls: bool,
}

/// A crate that another one calls.
#[derive(Debug, Clone)]
pub struct Sibling {
    /// The name by which paths lead into it.
    pub name: String,
    /// Its root file.
    pub root: PathBuf,
}

impl Input {
    fn excludes(&self, path: &Path) -> bool {
        !self.exclude.is_empty() && Wildcard::any(&self.exclude, &paths::relative(path, &self.package))
    }
}

/// Reads a crate and lends it to `inspect`.
///
/// Both run on a thread of their own. Syntax trees are recursive and need its large stack, and the positions of
/// tokens are kept by thread, so they are freed with it. That thread parses only the functions that are asked
/// for. A second one prepares the files' texts ahead of it. For a build, it then checks that all functions parse.
///
/// # Errors
/// When a file is missing, doesn't parse or is past a limit, and when `inspect` fails.
pub fn read<T: Send + 'static>(
    input: Input,
    inspect: impl FnOnce(&mut Tree<'_>) -> Result<T> + Send + 'static,
) -> Result<T> {
    Ok(read_in_parallel(input, vec![inspect])?.remove(0))
}

/// Like [`read`], for several jobs in parallel. Each gets a tree of its own, since syntax can't leave its thread.
///
/// # Errors
/// As for [`read`], with the error of the first job that has one.
pub fn read_in_parallel<T: Send + 'static>(
    input: Input,
    jobs: Vec<impl FnOnce(&mut Tree<'_>) -> Result<T> + Send + 'static>,
) -> Result<Vec<T>> {
    let root = input.root.clone();
    let (to_check, files) = mpsc::channel();
    let ahead = Arc::new(prepare::Ahead::default());
    let scope = Scope::current();

    let mut workers = Vec::new();
    let mut releases = Vec::new();
    for inspect in jobs {
        let (finish, finished) = mpsc::channel();
        let (release, released) = mpsc::channel::<()>();
        let input = input.clone();
        let ahead = Arc::clone(&ahead);
        let to_check = to_check.clone();
        let worker = spawn(&root, scope.clone(), move || {
            let arena = tree::Arena::default();
            let mut tree = Tree::new(&arena, input, ahead, to_check);
            let result = tree.collect_crate().and_then(|()| inspect(&mut tree));
            // The caller needn't wait while the syntax is freed.
            let _ = finish.send(tree.backlog.error.take().map_or(result, Err));
            // This tells the checker that no more files come.
            tree.to_check = mpsc::channel().0;
            // Freeing it now would slow the jobs that are still running.
            let _ = released.recv();
            thread::sleep(DELAY_BEFORE_FREEING);
        })?;
        workers.push((worker, finished));
        releases.push(release);
    }
    drop(to_check);

    // The result doesn't depend on a file that was only guessed at.
    let checker = spawn(&root, scope.unrecorded(), move || {
        ahead.guess(&input);
        if input.build.is_some() { deferred::check(files) } else { Ok(()) }
    })?;

    let mut results = Vec::new();
    for (worker, finished) in workers {
        let result = finished.recv();
        results.push(result.unwrap_or_else(|_| resume_unwind(worker.join().expect_err("it sent no result"))));
    }
    checker.join().unwrap_or_else(|panic| resume_unwind(panic))?;
    results.into_iter().collect()
}

fn spawn<T: Send + 'static>(
    root: &Path,
    scope: Scope,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>> {
    thread::Builder::new().stack_size(STACK_BYTES).spawn(|| scope.enter(work)).map_err(|error| {
        Error::new(format_args!("can't start a thread to read this crate: {error}")).in_file(root).help(
            format_args!("allow {} MiB of address space for the stack of each thread", STACK_BYTES >> 20),
        )
    })
}
