//! One Python file: its syntax, and the names that its top level binds.

use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result, text};
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Pattern, Stmt};
use ruff_text_size::Ranged;
use rustc_hash::FxHashMap;

/// Of statements and expressions within each other. Python's own compiler gives up sooner.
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
    /// Absolute and dotted.
    pub name: String,
    /// As errors name it.
    pub path: &'a Path,
    /// From the folder that holds the package, with `/`.
    pub file: &'a str,
    /// With LF line ends.
    pub text: &'a str,
    /// Its statements.
    pub body: &'a [Stmt],
    /// Each with the offset from which it holds.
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
        let mut depth = Depth { now: 0, too_deep: None };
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
        let own = self.text.get(std::ops::Range::from(node.range())).unwrap_or_default();
        let is_seen = |character: &char| !character.is_whitespace();
        own.chars().filter(is_seen).eq(text.chars().filter(is_seen))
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
        let listed = match self.bindings.get("__all__").map(Vec::as_slice) {
            _ if self.extends_all => None,
            Some(
                [
                    (
                        _,
                        Binding::Value(
                            Expr::List(ast::ExprList { elts, .. }) | Expr::Tuple(ast::ExprTuple { elts, .. }),
                        ),
                    ),
                ],
            ) => Some(elts),
            _ => None,
        };
        let is_it =
            |item: &Expr| item.as_string_literal_expr().is_none_or(|text| text.value.to_str() == name);
        listed.map_or(!name.starts_with('_'), |items| items.iter().any(is_it))
    }

    /// Every branch is taken. What an `except` binds gives way to what its `try` does.
    fn bind(&mut self, body: &'a [Stmt], is_fallback: bool) {
        for statement in body {
            let (at, mut bound) = (statement.end().into(), Vec::new());
            match statement {
                Stmt::FunctionDef(function) => {
                    bound.push((function.name.as_str(), Binding::Function(function)));
                }
                Stmt::ClassDef(class) => bound.push((class.name.as_str(), Binding::Class(class))),
                Stmt::Assign(ast::StmtAssign { targets, value, .. }) => {
                    bound.extend(
                        targets
                            .iter()
                            .filter_map(Expr::as_name_expr)
                            .map(|name| (name.id.as_str(), Binding::Value(value))),
                    );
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
                Stmt::Import(import) => bound.extend(import.names.iter().map(|alias| {
                    let first = alias.name.as_str().split('.').next().unwrap_or_default();
                    let (name, module) = alias
                        .asname
                        .as_ref()
                        .map_or((first, first), |name| (name.as_str(), alias.name.as_str()));
                    (name, Binding::Module(module.to_owned()))
                })),
                Stmt::ImportFrom(import) if import.names.iter().any(|alias| alias.name.as_str() == "*") => {
                    self.stars.push((at, self.origin(import)));
                }
                Stmt::ImportFrom(import) => bound.extend(import.names.iter().map(|alias| {
                    (
                        alias.asname.as_ref().unwrap_or(&alias.name).as_str(),
                        Binding::From(self.origin(import), alias.name.as_str()),
                    )
                })),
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
                    attempt.handlers.iter().for_each(|ast::ExceptHandler::ExceptHandler(handler)| {
                        self.bind(&handler.body, true);
                    });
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

struct Depth {
    now: usize,
    too_deep: Option<usize>,
}

impl Depth {
    fn within(&mut self, node: &impl Ranged, walk: impl FnOnce(&mut Self)) {
        if self.now == MAX_DEPTH {
            self.too_deep.get_or_insert(node.start().into());
            return;
        }
        self.now += 1;
        walk(self);
        self.now -= 1;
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
