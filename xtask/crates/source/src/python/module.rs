//! One Python file: its syntax, and the names that its top level binds.

use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result, text};
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Pattern, Stmt};
use ruff_text_size::Ranged;
use rustc_hash::FxHashMap;

/// Nested statements and expressions.
///
/// Python's own compiler gives up sooner.
///
/// Limit on Python: refused.
const MAX_DEPTH: usize = 2000;

#[derive(Default)]
pub(super) struct Parsed {
    path: PathBuf,
    file: String,
    text: String,
    body: ast::Suite,
}

/// A parsed file, or a folder that has no `__init__.py`.
pub struct Module<'a> {
    /// Its absolute, dotted name.
    pub name: String,
    /// Its path, as errors show it.
    pub path: &'a Path,
    /// Its path from the folder that holds the package, with `/`.
    pub file: &'a str,
    /// Its source, with LF line ends.
    pub text: &'a str,
    /// Its statements.
    pub body: &'a [Stmt],
    /// The bindings of each top-level name, with the offset from which each applies.
    pub(super) bindings: FxHashMap<&'a str, Vec<(usize, Binding<'a>)>>,
    /// The modules from which it imports `*`.
    pub(super) stars: Vec<(usize, String)>,
    line_starts: Vec<usize>,
    /// Whether it mentions `__all__` again after setting it, and so may add to it.
    extends_all: bool,
}

pub(super) enum Binding<'a> {
    Function(&'a ast::StmtFunctionDef),
    Class(&'a ast::StmtClassDef),
    Value(&'a Expr),
    Module(String),
    From(String, &'a str),
}

impl Parsed {
    pub(super) fn read(path: PathBuf, file: String) -> Result<Self> {
        let text = text::read_source(&path)?;
        let parsed = ruff_python_parser::parse_unchecked_source(&text, ast::PySourceType::Python);
        let mut depth = Depth { current: 0, too_deep: None };
        depth.visit_body(parsed.suite());
        let error = |offset: usize, cause: String| Error::new(cause).at(&path, text::line_at(&text, offset));
        if let Some(offset) = depth.too_deep {
            // Dropping it would recurse as deeply.
            std::mem::forget(parsed);
            return Err(error(offset, format!("the code is nested past the limit of {MAX_DEPTH}")));
        }

        if let Some(first) = parsed.errors().iter().min_by_key(|error| error.location.start()) {
            return Err(error(
                first.location.start().into(),
                format!("this doesn't parse as Python: {}", first.error),
            ));
        }
        Ok(Self { body: parsed.into_suite(), path, file, text })
    }
}

impl<'a> Module<'a> {
    pub(super) fn new(name: &str, parsed: &'a Parsed) -> Self {
        let Parsed { path, file, text, body } = parsed;
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let mut module = Self {
            name: name.to_owned(),
            path,
            file,
            text,
            body,
            bindings: FxHashMap::default(),
            stars: Vec::new(),
            line_starts,
            extends_all: text.matches("__all__").nth(1).is_some(),
        };
        module.bind(body, false);
        module
    }

    /// The line on which something starts, counted from 1.
    pub fn line(&self, node: &impl Ranged) -> usize {
        self.line_starts.partition_point(|&start| start <= node.start().into())
    }

    /// The text of a line, or nothing past the end.
    pub fn line_text(&self, line: usize) -> &'a str {
        let start = line.checked_sub(1).and_then(|index| self.line_starts.get(index));
        start.and_then(|&start| self.text[start..].lines().next()).unwrap_or_default()
    }

    /// Something's source, on one line.
    pub fn source(&self, node: &impl Ranged) -> String {
        self.text[node.range()]
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .replace("( ", "(")
            .replace(" )", ")")
    }

    /// Whether something's source is this, but for white space.
    pub fn is_written(&self, node: &impl Ranged, text: &str) -> bool {
        let source = self.text.get(std::ops::Range::from(node.range())).unwrap_or_default();
        let is_visible = |character: &char| !character.is_whitespace();
        source.chars().filter(is_visible).eq(text.chars().filter(is_visible))
    }

    /// An error where something starts.
    pub fn error(&self, node: &impl Ranged, cause: impl std::fmt::Display) -> Error {
        Error::new(cause).at(self.path, self.line(node))
    }

    /// Whether it is a folder's `__init__`.
    pub fn is_package(&self) -> bool {
        self.path.file_stem().is_some_and(|stem| stem == "__init__")
    }

    /// The absolute name of the module that an import is from.
    pub fn origin(&self, import: &ast::StmtImportFrom) -> String {
        let mut parts: Vec<_> = self.name.split('.').collect();

        let kept = (parts.len() + usize::from(self.is_package())).saturating_sub(import.level as usize);
        parts.truncate(if import.level == 0 { 0 } else { kept });
        parts.extend(import.module.as_ref().map(ast::Identifier::as_str));
        parts.join(".")
    }

    /// The dotted name of what it imports under a name.
    pub fn imported(&self, name: &str) -> Option<String> {
        if let (_, Binding::From(from, original)) = self.bindings.get(name)?.last()? {
            Some(format!("{from}.{original}"))
        } else {
            None
        }
    }

    /// The names that its top binds, without those of its star imports.
    pub fn bound_names(&self) -> impl Iterator<Item = &'a str> {
        self.bindings.keys().copied()
    }

    /// Whether `import *` takes a name. An `__all__` that is computed is taken to have all public ones.
    pub(super) fn exports(&self, name: &str) -> bool {
        let Some(listed) = self.listed_exports() else { return !name.starts_with('_') };
        listed.iter().any(|item| item.as_string_literal_expr().is_none_or(|text| text.value.to_str() == name))
    }

    /// The items of `__all__`, if it is written out once and never extended.
    fn listed_exports(&self) -> Option<&[Expr]> {
        if self.extends_all {
            return None;
        }
        match self.bindings.get("__all__")?.as_slice() {
            [(_, Binding::Value(Expr::List(list)))] => Some(&list.elts),
            [(_, Binding::Value(Expr::Tuple(tuple)))] => Some(&tuple.elts),
            _ => None,
        }
    }

    /// Records the names that some statements bind, in every branch. A `try` takes precedence over its `except`.
    fn bind(&mut self, body: &'a [Stmt], is_fallback: bool) {
        for statement in body {
            let at = statement.end().into();
            let mut bound = Vec::new();
            match statement {
                Stmt::FunctionDef(function) => {
                    bound.push((function.name.as_str(), Binding::Function(function)));
                }
                Stmt::ClassDef(class) => bound.push((class.name.as_str(), Binding::Class(class))),
                Stmt::Assign(ast::StmtAssign { targets, value, .. }) => {
                    for name in targets.iter().filter_map(Expr::as_name_expr) {
                        bound.push((name.id.as_str(), Binding::Value(value)));
                    }
                }
                Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. }) => {
                    bound.extend(target.as_name_expr().map(|name| (name.id.as_str(), Binding::Value(value))));
                }
                // In a stub that declares a variable.
                Stmt::AnnAssign(ast::StmtAnnAssign { target, .. })
                    if self.path.extension().is_some_and(|end| end == "pyi") =>
                {
                    bound
                        .extend(target.as_name_expr().map(|name| (name.id.as_str(), Binding::Value(target))));
                }
                Stmt::Import(import) => bound.extend(import.names.iter().map(imported_module)),
                Stmt::ImportFrom(import) if import.names.iter().any(|alias| alias.name.as_str() == "*") => {
                    self.stars.push((at, self.origin(import)));
                }
                Stmt::ImportFrom(import) => {
                    for alias in &import.names {
                        let name = alias.asname.as_ref().unwrap_or(&alias.name).as_str();
                        bound.push((name, Binding::From(self.origin(import), alias.name.as_str())));
                    }
                }
                Stmt::If(branch) => {
                    self.bind(&branch.body, is_fallback);
                    for clause in &branch.elif_else_clauses {
                        self.bind(&clause.body, is_fallback);
                    }
                }
                Stmt::Try(attempt) => {
                    for body in [&attempt.body, &attempt.orelse, &attempt.finalbody] {
                        self.bind(body, is_fallback);
                    }
                    for ast::ExceptHandler::ExceptHandler(handler) in &attempt.handlers {
                        self.bind(&handler.body, true);
                    }
                }
                Stmt::With(with) => self.bind(&with.body, is_fallback),
                _ => {}
            }

            for (name, binding) in bound {
                let all = self.bindings.entry(name).or_default();
                all.insert(if is_fallback { 0 } else { all.len() }, (at, binding));
            }
        }
    }
}

/// The name that `import a.b` or `import a.b as c` binds, and its module.
fn imported_module(alias: &ast::Alias) -> (&str, Binding<'_>) {
    if let Some(name) = &alias.asname {
        return (name.as_str(), Binding::Module(alias.name.as_str().to_owned()));
    }
    let package = alias.name.as_str().split('.').next().unwrap_or_default();
    (package, Binding::Module(package.to_owned()))
}

/// Finds the first place where syntax nests past the limit.
struct Depth {
    current: usize,
    too_deep: Option<usize>,
}

impl Depth {
    fn within(&mut self, node: &impl Ranged, walk: impl FnOnce(&mut Self)) {
        if self.current == MAX_DEPTH {
            self.too_deep.get_or_insert(node.start().into());
            return;
        }
        self.current += 1;
        walk(self);
        self.current -= 1;
    }
}

impl<'a> Visitor<'a> for Depth {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        self.within(statement, |depth| visitor::walk_stmt(depth, statement));
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        self.within(expression, |depth| visitor::walk_expr(depth, expression));
    }

    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        self.within(pattern, |depth| visitor::walk_pattern(depth, pattern));
    }
}
