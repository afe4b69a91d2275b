//! Datasets that are declared in Rust, as struct literals.

use opsheet_base::diagnostic::Kind;
use opsheet_base::toml_file::{Spanned, TomlFile, explain};
use opsheet_base::{Error, Result, paths};
use opsheet_source::rust::{
    self as source, ConstantId, Def, FunctionId, Input, ModuleId, Namespace, Owner, Tree, TypeId, is_punct,
    last_segment, segments, source_text,
};
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::ToTokens;
use syn::Expr;
use syn::spanned::Spanned as _;
use toml::{Table, Value};

use super::schema::Rust;
use super::{Dataset, Declared};

/// Expressions in a `[[rust]]` declaration, with its constants expanded.
///
/// This also ends a cycle of constants.
///
/// Limit on datasets: refused.
const MAX_STEPS: usize = 5_000;

/// Nested macro calls around a `[[rust]]` declaration.
///
/// rustc has the same limit by default.
///
/// Limit on datasets: refused.
const MAX_EXPANSIONS: usize = 128;

/// Methods and functions that leave a constant as it is.
const CONVERSIONS: &[&str] = &["Borrowed", "Some", "from", "into", "new", "to_owned", "to_string", "to_vec"];

/// The declarations in a crate.
pub(super) fn read(registry: &TomlFile, entry: &Spanned<Rust>) -> Result<Vec<Declared>> {
    let package = paths::folder(registry.path()).to_owned();
    let keys = entry.get_ref().clone();
    let input = Input {
        postpones_impls: false,
        root: registry.resolve(&keys.root),
        package,
        exclude: Vec::new(),
        build: None,
        siblings: Vec::new(),
    };
    let found = source::read(input, move |tree| {
        Reader { tree: &mut *tree, keys: &keys, steps: 0, declared: Vec::new() }.declarations()
    })?;

    if found.is_empty() {
        return Err(registry.error(
            entry,
            format_args!("the source has no `{} {{ ... }}` that names a dataset", entry.get_ref().r#struct),
        ));
    }
    Ok(found)
}

struct Reader<'r, 'a> {
    tree: &'r mut Tree<'a>,
    keys: &'r Rust,
    steps: usize,
    declared: Vec<Declared>,
}

/// Where some code is, which decides what its names refer to.
#[derive(Clone, Copy)]
struct Scope {
    module: ModuleId,
    self_type: Option<TypeId>,
    /// How many macro calls it came out of.
    expansions: usize,
}

impl<'a> Reader<'_, 'a> {
    fn declarations(mut self) -> Result<Vec<Declared>> {
        // Looking into a function adds its own items to the tree, and those are among its tokens already.
        let constants = self.tree.constants(0);
        let functions = self.tree.functions(0);

        for call in self.tree.macro_calls().to_vec() {
            if !self.tree.is_expanded(call.module, call.call) {
                self.scan(self.scope(call.module, None), call.call.tokens.clone())?;
            }
        }
        for id in constants {
            self.scan(self.constant_scope(id), self.tree[id].expr.to_token_stream())?;
        }
        for id in functions {
            let (scope, body) = self.body(id)?;
            // The literal in one of the struct's own constructors is made of its parameters, and declares nothing.
            if !(self.is_struct(scope, "Self") && self.is_constructor(id)?) {
                self.scan(scope, body.to_token_stream())?;
            }
        }
        Ok(self.declared)
    }

    /// Adds the datasets among some tokens, which needn't be Rust: a macro may have a syntax of its own.
    fn scan(&mut self, scope: Scope, tokens: TokenStream) -> Result<()> {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for (position, token) in tokens.iter().enumerate() {
            let TokenTree::Group(group) = token else { continue };
            let after = &tokens[position + 1..];
            if ends_pattern(after) {
                continue;
            }

            let path = path_before(&tokens[..position]);
            let declared_before = self.declared.len();
            match self.parse_candidate(scope, path, group) {
                Some(expr @ Expr::Struct(literal)) if self.is_struct(scope, &last_segment(&literal.path)) => {
                    if is_pattern(literal, after) {
                        continue;
                    }
                    self.dataset(scope, expr)?;

                    let before = &tokens[..position - path.len()];
                    if self.declared.len() > declared_before && may_be_changed(before, after) {
                        let error = self.error(expr, "this dataset may be changed after its literal");
                        return Err(error.help("write all of its fields in the literal"));
                    }
                }
                Some(expr @ Expr::Call(call)) if self.constructs(scope, call)? => {
                    return Err(self.unknown(expr).help("write the dataset as a struct literal"));
                }
                Some(Expr::Macro(call)) => {
                    self.scan(scope, group.stream())?;
                    // An expansion would repeat the literals among its arguments.
                    if self.declared.len() == declared_before {
                        self.scan_expansion(scope, call)?;
                    }
                }
                _ => self.scan(scope, group.stream())?,
            }
        }
        Ok(())
    }

    /// Parses a path and the group after it, if they may be a macro call, or a literal or constructor of the struct.
    fn parse_candidate(&mut self, scope: Scope, path: &[TokenTree], group: &Group) -> Option<&'a Expr> {
        if !path.iter().any(|token| is_punct(token, '!') || self.is_struct(scope, &token.to_string())) {
            return None;
        }
        let expr: Expr = syn::parse2(quote::quote!(#(#path)* #group)).ok()?;
        Some(self.tree.keep(expr))
    }

    fn scan_expansion(&mut self, scope: Scope, call: &'a syn::ExprMacro) -> Result<()> {
        let Some(block) = self.tree.expand(scope.module, &call.mac)? else { return Ok(()) };
        if scope.expansions == MAX_EXPANSIONS {
            return Err(
                self.error(call, &format!("macro calls nest deeper than the limit of {MAX_EXPANSIONS}"))
            );
        }
        self.scan(Scope { expansions: scope.expansions + 1, ..scope }, block.to_token_stream())
    }

    /// Whether a call is like `Dataset::new("owner/name")`, which would otherwise be missing from the table.
    fn constructs(&mut self, scope: Scope, call: &'a syn::ExprCall) -> Result<bool> {
        let (Expr::Path(called), Some(first)) = (&*call.func, call.args.first()) else { return Ok(false) };
        let [Def::Function(id)] = self.resolve(scope, &segments(&called.path))[..] else { return Ok(false) };
        self.steps = 0;
        Ok(self.is_constructor(id)? && matches!(self.value(scope, first), Ok(Some(Value::String(_)))))
    }

    /// Whether a function has parameters, and returns the struct.
    fn is_constructor(&mut self, id: FunctionId) -> Result<bool> {
        let (signature, _) = self.tree.syntax(id)?;
        let syn::ReturnType::Type(_, returned) = &signature.output else { return Ok(false) };
        let syn::Type::Path(returned) = &**returned else { return Ok(false) };

        let scope = self.scope(self.tree[id].module, self.tree[id].owner);
        Ok(!signature.inputs.is_empty() && self.is_struct(scope, &last_segment(&returned.path)))
    }

    fn is_struct(&mut self, scope: Scope, name: &str) -> bool {
        let type_id = match name {
            "Self" => scope.self_type,
            // It may be imported under another name.
            _ => match self.tree.resolve(scope.module, &[name.to_owned()], Namespace::Type)[..] {
                [Def::Type(id)] if name != self.keys.r#struct => Some(id),
                _ => None,
            },
        };
        type_id.map_or(name, |id| &self.tree[id].name) == self.keys.r#struct
    }

    /// Adds a literal, unless it only holds defaults for others.
    fn dataset(&mut self, scope: Scope, literal: &'a Expr) -> Result<()> {
        self.steps = 0;

        let place = self.tree.place(literal.span());
        let file = self.tree[place.file].path.clone();
        let Some(table) = self.value(scope, literal)? else { return Ok(()) };
        let names_data = ["hf", "modelscope", "path"].iter().any(|key| table.get(key).is_some());
        // Defaults are checked too, since an unknown field may be the id of what looks like them.
        let dataset: Dataset = table.try_into().map_err(|error: toml::de::Error| {
            let error = explain(error.message(), "").at(&file, place.line);
            if error.kind() == Kind::Misspelled {
                error
            } else {
                error.help("`fields` in `[[rust]]` gives a field's key, or \"\" to ignore it")
            }
        })?;
        if names_data {
            self.declared.push(Declared { dataset, file, line: place.line });
        }
        Ok(())
    }

    /// The TOML for a constant expression; nothing for `None`, an empty string or list, or a default.
    fn value(&mut self, scope: Scope, expr: &'a Expr) -> Result<Option<Value>> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            return Err(self
                .error(expr, &format!("a declaration has more than the limit of {MAX_STEPS} expressions")));
        }
        match expr {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => {
                let text = text.value();
                Ok(if text.is_empty() { None } else { Some(Value::String(text)) })
            }
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Bool(truth), .. }) => Ok(Some(truth.value.into())),
            Expr::Reference(syn::ExprReference { expr, .. })
            | Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Group(syn::ExprGroup { expr, .. }) => self.value(scope, expr),
            Expr::MethodCall(call)
                if call.args.is_empty() && CONVERSIONS.iter().any(|name| call.method == name) =>
            {
                self.value(scope, &call.receiver)
            }
            Expr::Call(call) if is_conversion(call) => {
                call.args.first().map_or(Ok(None), |only| self.value(scope, only))
            }
            Expr::Array(syn::ExprArray { elems, .. }) | Expr::Tuple(syn::ExprTuple { elems, .. }) => {
                self.list(scope, elems)
            }
            Expr::Macro(call) if last_segment(&call.mac.path) == "vec" => {
                let items = self.tree.arguments(&call.mac);
                self.list(scope, items)
            }
            Expr::Macro(call) if last_segment(&call.mac.path) == "concat" => {
                self.concat(scope, call).map(Some)
            }
            Expr::Struct(literal) => self.table(scope, literal).map(|table| Some(table.into())),
            Expr::Path(path) if last_segment(&path.path) == "None" => Ok(None),
            Expr::Path(path) => match self.resolve(scope, &segments(&path.path))[..] {
                [Def::Constant(id)] => self.value(self.constant_scope(id), self.tree[id].expr),
                _ => Err(self.unknown(expr)),
            },
            _ => Err(self.unknown(expr)),
        }
    }

    fn concat(&mut self, scope: Scope, call: &'a syn::ExprMacro) -> Result<Value> {
        let mut text = String::new();
        for part in self.tree.arguments(&call.mac) {
            match self.value(scope, part)? {
                Some(Value::String(more)) => text += &more,
                Some(_) => return Err(self.unknown(part)),
                None => {}
            }
        }
        Ok(text.into())
    }

    /// A list, or for pairs such as `[("query", "problem")]` a table.
    fn list(&mut self, scope: Scope, items: impl IntoIterator<Item = &'a Expr>) -> Result<Option<Value>> {
        let mut values = Vec::new();
        for item in items {
            values.extend(self.value(scope, item)?);
        }
        let pairs: Option<Vec<_>> = values.iter().map(pair).collect();
        let Some(pairs) = pairs else { return Ok(Some(Value::Array(values))) };

        let mut table = Table::new();
        for (key, value) in pairs {
            // A role may have several columns, each in a pair of its own.
            let joined = match table.remove(key) {
                Some(earlier) => Value::Array([as_list(&earlier), as_list(value)].concat()),
                None => value.clone(),
            };
            table.insert(key.to_owned(), joined);
        }
        Ok(if table.is_empty() { None } else { Some(Value::Table(table)) })
    }

    fn table(&mut self, scope: Scope, literal: &'a syn::ExprStruct) -> Result<Table> {
        let mut table = self.base(scope, literal)?;
        for field in &literal.fields {
            let written = source_text(&field.member);
            let name = written.trim_start_matches("r#");
            let key = self.keys.fields.get(name).map_or(name, String::as_str);
            if key.is_empty() {
                continue;
            }

            table.remove(key);
            if let Some(value) = self.value(scope, &field.expr)? {
                table.insert(key.to_owned(), value);
            }
        }
        Ok(table)
    }

    /// The fields that a literal takes from what follows its `..`.
    fn base(&mut self, scope: Scope, literal: &'a syn::ExprStruct) -> Result<Table> {
        let Some(rest) = literal.rest.as_deref() else { return Ok(Table::new()) };
        let value = match self.called(scope, literal, rest) {
            Some(id) => {
                let (inside, body) = self.body(id)?;
                let [syn::Stmt::Expr(only, None)] = &body.stmts[..] else { return Err(self.unknown(rest)) };
                self.value(inside, only)?
            }
            None => self.value(scope, rest)?,
        };
        match value {
            None => Ok(Table::new()),
            Some(Value::Table(table)) => Ok(table),
            Some(_) => Err(self.unknown(rest)),
        }
    }

    /// The crate's own function that a base such as `Default::default()` calls. A derived one has no source.
    fn called(&mut self, scope: Scope, literal: &syn::ExprStruct, rest: &Expr) -> Option<FunctionId> {
        let Expr::Call(call) = rest else { return None };
        let Expr::Path(called) = &*call.func else { return None };
        let mut path = segments(&called.path);
        if path.iter().any(|name| name == "Default") {
            path = [segments(&literal.path), vec![last_segment(&called.path)]].concat();
        }
        let function = self.resolve(scope, &path).first()?.function()?;
        if call.args.is_empty() { Some(function) } else { None }
    }

    fn resolve(&mut self, scope: Scope, path: &[String]) -> Vec<Def> {
        match (path, scope.self_type) {
            ([first, rest @ ..], Some(type_id)) if first == "Self" => {
                self.tree.descend(vec![Def::Type(type_id)], rest, Namespace::Value)
            }
            _ => self.tree.resolve(scope.module, path, Namespace::Value),
        }
    }

    fn scope(&self, module: ModuleId, owner: Option<Owner>) -> Scope {
        let self_type = if let Some(Owner::Impl(id)) = owner { self.tree[id].self_type } else { None };
        Scope { module, self_type, expansions: 0 }
    }

    fn constant_scope(&self, id: ConstantId) -> Scope {
        self.scope(self.tree[id].module, self.tree[id].owner)
    }

    /// A function's body, and a scope that has the constants and macros at its top.
    fn body(&mut self, id: FunctionId) -> Result<(Scope, &'a syn::Block)> {
        let (_, body) = self.tree.syntax(id)?;
        let module = self.tree.enter(self.tree[id].module, body)?;
        Ok((self.scope(module, self.tree[id].owner), body))
    }

    fn unknown(&self, expr: &Expr) -> Error {
        let start: String = source_text(expr).chars().take(60).collect();
        self.error(expr, &format!("`{start}` isn't known before the program runs"))
            .help("write a literal or a constant, or ignore the field with `fields` in `[[rust]]`")
    }

    fn error(&self, syntax: &impl ToTokens, cause: &str) -> Error {
        self.tree.error(self.tree.place(syntax.span()), cause)
    }
}

/// The path that some tokens end with, and the `!` after it if it is a macro's.
fn path_before(tokens: &[TokenTree]) -> &[TokenTree] {
    let name = match tokens {
        [name @ .., last] if is_punct(last, '!') => name,
        _ => tokens,
    };
    let [before @ .., TokenTree::Ident(_)] = name else { return &[] };

    let mut before = before;
    while let [rest @ .., TokenTree::Ident(_), first, second] = before
        && is_punct(first, ':')
        && is_punct(second, ':')
    {
        before = rest;
    }
    &tokens[before.len()..]
}

/// Whether the tokens after a group show that it is a pattern: `=`, `=>` or `in`.
fn ends_pattern(after: &[TokenTree]) -> bool {
    match after {
        [TokenTree::Ident(word), ..] => word == "in",
        [first, second, ..] => is_punct(first, '=') && !is_punct(second, '='),
        _ => false,
    }
}

/// Whether what parses as a struct literal is a pattern: it ends with a bare `..`, or `|`, `:` or `if` follows it.
fn is_pattern(literal: &syn::ExprStruct, after: &[TokenTree]) -> bool {
    let ends_with_dots = literal.dot2_token.is_some() && literal.rest.is_none();
    ends_with_dots || after.first().is_some_and(|next| ["|", ":", "if"].contains(&&*next.to_string()))
}

fn pair(item: &Value) -> Option<(&str, &Value)> {
    if let [Value::String(key), value] = &item.as_array()?[..] { Some((key, value)) } else { None }
}

fn as_list(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Whether a call only converts its argument, or gives a default.
fn is_conversion(call: &syn::ExprCall) -> bool {
    let Expr::Path(called) = &*call.func else { return false };
    let name = last_segment(&called.path);
    call.args.len() < 2 && (name == "default" || CONVERSIONS.contains(&name.as_str()))
}

/// Whether the tokens around a literal make it the receiver of a method, or the value of a mutable variable.
fn may_be_changed(before: &[TokenTree], after: &[TokenTree]) -> bool {
    let statement = before.rsplit(|token| is_punct(token, ';')).next().unwrap_or_default();
    let is_mutable =
        statement.windows(2).any(|pair| pair[0].to_string() == "let" && pair[1].to_string() == "mut");
    let is_changing = |method: &TokenTree| {
        let name = method.to_string();
        name != "clone" && name != "register" && !CONVERSIONS.contains(&name.as_str())
    };

    let is_mutable_variable = is_mutable && statement.last().is_some_and(|last| is_punct(last, '='));
    let is_receiver =
        matches!(after, [dot, method, TokenTree::Group(_), ..] if is_punct(dot, '.') && is_changing(method));
    is_mutable_variable || is_receiver
}
