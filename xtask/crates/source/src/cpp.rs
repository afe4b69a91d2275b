//! C and C++ as declarations, with names and types resolved. It needs no compiler, build or system header.
//!
//! All files are [preprocessed](Preprocessed) into one sequence of tokens, in which each header appears once. A
//! [`Program`] is the outline of that. A function's body stays tokens until a [`Parser`] is asked for it.

mod constant;
mod files;
mod lex;
pub mod lists;
mod names;
mod outline;
mod preprocess;
mod program;
mod syntax;
pub mod tokens;
mod types;

use std::path::PathBuf;

use opsheet_base::{Result, Wildcard};
use typed_arena::Arena;

pub use files::{is_code, is_unit};
pub use lex::written_tokens;
pub use names::{Context, Meaning, Names, Overloads, without_prefix};
pub use preprocess::{Comment, File, MacroUse, Preprocessed, preprocess_text};
pub use program::{
    Function, FunctionId, Item, Parameter, Program, Scope, ScopeId, ScopeKind, Variable, VariableId,
};
pub use syntax::{Node, Parser};
pub use tokens::{Token, TokenKind};
pub use types::Ty;

/// The stack that a thread needs to work on a [`Program`].
pub const STACK_BYTES: usize = crate::stack::STACK_BYTES;

/// What to read, and how a build would be set up.
#[derive(Debug, Clone, Default)]
pub struct Input {
    /// The folder from which files are named.
    pub root: PathBuf,
    /// The files that are the project's code. Those that aren't headers are compiled.
    pub files: Vec<Wildcard>,
    /// Files that are neither compiled nor included.
    pub exclude: Vec<Wildcard>,
    /// The folders of headers, from the root. Without any, a header is looked for by the end of its path.
    pub include: Vec<PathBuf>,
    /// The build's flags, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Macros that replace the source's own, each as its head and its body.
    pub replaced: Vec<(String, String)>,
    /// The macros whose uses are recorded.
    pub watched: Vec<Wildcard>,
    /// The macros that aren't expanded.
    pub kept: Vec<Wildcard>,
}

/// Reads a program, and runs `work` on a thread with a deep stack.
///
/// # Errors
/// When a file can't be read or passes a limit, or the error of `work`.
pub fn read<T: Send>(
    input: &Input,
    work: impl for<'a> FnOnce(&'a Program<'a>) -> Result<T> + Send,
) -> Result<T> {
    crate::stack::run(|| {
        let texts = Arena::new();
        let preprocessed = preprocess::all(input, &texts)?;
        let program = outline::of(&preprocessed)?;
        work(&program)
    })
}
