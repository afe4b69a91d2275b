//! Lowers one function to the engine's form. This file handles its parameters, blocks and variables.

mod calls;
mod comments;
mod dispatchers;
mod errors;
mod exprs;
mod loops;
mod macros;
mod methods;
mod paths;
mod patterns;
pub(super) mod watches;

use opsheet_engine::form::{Body, Builder, Expr, ExprId, Local, Mark, Op, Parameter, Passing, Routine};
use opsheet_engine::{Kind, Name, Site, Value};
use opsheet_source::rust::{Condition, Function, FunctionId, ModuleId, Owner, Place, TypeId, plain};
use proc_macro2::Span;
use rustc_hash::FxHashSet;

use super::directives::{Addition, Lines};
use super::frontend::{Item, Rust};
use super::members::is_mutable_reference;
use super::sites::{Syntax, is_argument};
use super::syntax;
use super::types::{
    self, SELF_TYPE, TypeReader, Written, is_just, is_parameter, parameter_name, self_arguments,
};
use watches::Search;

struct Lowering<'l, 't, 'a> {
    rust: &'l mut Rust<'t, 'a>,
    builder: Builder,
    module: ModuleId,
    /// The type whose `impl` or trait the code is in.
    owner: Option<TypeId>,
    generics: Vec<(String, Written)>,
    /// The variables in scope, innermost last.
    variables: Vec<Variable>,
    next_local: usize,
    /// The variables that hold generic parameters.
    generic_locals: Vec<Local>,
    /// A conversion whose target type a `let` states, with its lowered form.
    replaced: Option<(&'a syn::ExprMethodCall, ExprId)>,
    /// Whether `?` returns `None`.
    returns_option: bool,
    /// The position of the macro call that is being expanded.
    expansion: Option<usize>,
    /// The labels of the loops around the current code, innermost last.
    loops: Vec<Option<&'a syn::Label>>,
    /// The variables of those loops that count up, each with its first value.
    counters: Vec<(Local, i64)>,
    macros: macros::Budget,
    /// The places of the comments whose messages have been added.
    added: FxHashSet<Place>,
    search: Option<&'l mut Search<'a>>,
}

struct Variable {
    name: syn::Ident,
    local: Local,
    is_mutable: bool,
    /// The macro call in whose expansion it was declared.
    expansion: Option<usize>,
}

/// Lowers an item's body. During a search, it gets a watch at each place that a rule matches.
pub(super) fn item<'a>(rust: &mut Rust<'_, 'a>, item: Item, search: Option<&mut Search<'a>>) -> Option<Body> {
    let (module, owner) = match item {
        Item::Function(id) => (rust.tree[id].module, rust.tree[id].owner),
        Item::Constant(id) => (rust.tree[id].module, rust.tree[id].owner),
        Item::MacroCall(position) => (rust.tree.macro_calls()[position].module, None),
    };
    let owner = rust.tree.self_type(owner);
    let self_type = owner.map(|id| types::named(rust.tree, id, Vec::new())).unwrap_or_default();
    let mut lowering = Lowering {
        rust,
        builder: Builder::default(),
        module,
        owner,
        generics: vec![(SELF_TYPE.to_owned(), Written::Known(self_type))],
        variables: Vec::new(),
        next_local: 0,
        generic_locals: Vec::new(),
        replaced: None,
        returns_option: false,
        expansion: None,
        loops: Vec::new(),
        counters: Vec::new(),
        macros: macros::Budget::default(),
        added: FxHashSet::default(),
        search,
    };

    let (parameters, root) = match item {
        Item::Function(id) => lowering.function(id)?,
        Item::Constant(id) => (Vec::new(), lowering.constant_item(id)),
        Item::MacroCall(position) => (Vec::new(), lowering.item_macro(position)),
    };
    Some(lowering.builder.finish(Routine { parameters, captures: Vec::new(), root }))
}

impl<'a> Lowering<'_, '_, 'a> {
    fn function(&mut self, id: FunctionId) -> Option<(Vec<Parameter>, ExprId)> {
        let (sig, body) = self.rust.syntax(id)?;
        let mut parameters: Vec<_> = sig.inputs.iter().map(|input| self.parameter(input)).collect();
        let mut statements = self.declare_generics(id, sig, &mut parameters);

        for (input, parameter) in sig.inputs.iter().zip(&parameters) {
            let given = self.builder.add(Expr::Local(parameter.local));
            match input {
                syn::FnArg::Receiver(receiver) => {
                    let self_type = self.generics[0].1.clone().expr(&mut self.builder);
                    let typed = self.builder.op(Op::Typed, [given, self_type], Site(0));
                    let is_mutable = receiver.mutability.is_some() || is_mutable_reference(receiver);
                    statements.push(self.declare(
                        &syn::Ident::new("self", receiver.self_token.span),
                        typed,
                        is_mutable,
                    ));
                }
                syn::FnArg::Typed(typed) => self.bind_typed(&typed.pat, &typed.ty, given, &mut statements),
            }
        }

        let result =
            if let syn::ReturnType::Type(_, written) = &sig.output { Some(&**written) } else { None };
        self.returns_option =
            result.and_then(|written| types::layers(written).next()).is_some_and(|name| name == "Option");

        let Function { attrs, ref features, .. } = self.rust.tree[id];
        let demands = [self.rust.tree.features(self.module), features].concat();
        let first = attrs.first().map_or(sig.fn_token.span, |attr| attr.pound_token.span);
        statements
            .extend(self.notes(|addition, lines| addition.covers.holds(lines.start()), || (first, first)));

        let mut value = self.watch_predicate(body).unwrap_or_else(|| self.block(body));
        if let Some(written) = result {
            value = self.typed(value, written);
        }
        statements.push(value);
        let root = self.builder.block(statements);
        Some((parameters, self.on_platforms(&demands, root)))
    }

    fn parameter(&mut self, input: &syn::FnArg) -> Parameter {
        let name = match input {
            syn::FnArg::Receiver(_) => "self".into(),
            syn::FnArg::Typed(typed) => syntax::bound_name(&typed.pat),
        };
        Parameter { name, local: self.local(), passing: Passing::Position, default: None }
    }

    /// Makes variables of `Self` and the generic parameters. Their values are passed explicitly or inferred from an
    /// argument.
    fn declare_generics(
        &mut self,
        id: FunctionId,
        sig: &syn::Signature,
        parameters: &mut Vec<Parameter>,
    ) -> Vec<ExprId> {
        let mut statements = Vec::new();
        let block = if let Some(Owner::Impl(block)) = self.rust.tree[id].owner {
            Some(self.rust.tree[block].item)
        } else {
            None
        };
        let outer: Vec<_> =
            block.iter().flat_map(|item| &item.generics.params).filter_map(parameter_name).collect();

        let is_in_trait = matches!(self.rust.tree[id].owner, Some(Owner::Trait(_)));
        if is_in_trait || !outer.is_empty() {
            let typed_argument = sig.receiver().map(|_| parameters[0].local);
            let written = self.generics[0].1.clone().expr(&mut self.builder);
            self.generics[0].1 =
                self.generic(SELF_TYPE.into(), typed_argument, written, parameters, &mut statements);
        }
        for name in outer {
            let self_type = self.generics[0].1.clone();
            let position =
                block.and_then(|item| self_arguments(item).position(|argument| is_parameter(argument, name)));
            let value = match position {
                Some(position) => {
                    let self_type = self_type.expr(&mut self.builder);
                    Written::Computed(self.builder.op(Op::TypeArgument(position), [self_type], Site(0)))
                }
                None if block.is_some_and(|item| is_just(&item.self_ty, name)) => self_type,
                None => Written::unknown(),
            };
            self.generics.push((name.to_string(), value));
        }

        for (position, name) in sig.generics.params.iter().filter_map(parameter_name).enumerate() {
            let has_this_type =
                |input: &syn::FnArg| matches!(input, syn::FnArg::Typed(typed) if is_just(&typed.ty, name));
            let typed_argument = sig.inputs.iter().position(has_this_type).map(|at| parameters[at].local);
            let value = self.generic(
                generic_name(position),
                typed_argument,
                Builder::UNKNOWN,
                parameters,
                &mut statements,
            );
            self.generics.push((name.to_string(), value));
        }
        statements
    }

    /// Declares a generic parameter. Unless it is passed, it is the type of `typed_argument`, or else the fallback.
    fn generic(
        &mut self,
        name: Name,
        typed_argument: Option<Local>,
        fallback: ExprId,
        parameters: &mut Vec<Parameter>,
        statements: &mut Vec<ExprId>,
    ) -> Written {
        let local = self.local();
        parameters.push(Parameter { name, local, passing: Passing::Name, default: None });
        self.generic_locals.push(local);
        let read = self.builder.add(Expr::Local(local));

        let mut value = read;
        if let Some(argument) = typed_argument {
            let argument = self.builder.add(Expr::Local(argument));
            let argument_type = self.builder.op(Op::TypeOf, [argument], Site(0));
            value = self.builder.op(Op::OrElse, [value, argument_type], Site(0));
        }
        value = self.builder.op(Op::OrElse, [value, fallback], Site(0));
        statements.push(self.builder.add(Expr::Let(local, value)));
        Written::Computed(read)
    }

    fn block(&mut self, block: &'a syn::Block) -> ExprId {
        self.scoped(|lowering| lowering.statements(block))
    }

    /// Lowers a block, and leaves its variables in scope.
    fn statements(&mut self, block: &'a syn::Block) -> ExprId {
        let outer = self.module;
        let module = self.rust.tree.enter(outer, block);
        self.module = self.rust.attempt(module).unwrap_or(outer);

        let open = block.brace_token.span.open();
        let is_beside = |addition: &Addition, lines: &Lines| {
            addition.place == lines.start() && addition.covers.range.end() > lines.range.start()
        };
        let mut statements = self.notes(is_beside, || (open, open));
        let first_watch = self.watches();
        for statement in &block.stmts {
            statements.extend(self.commented(statement, |lowering| lowering.statement(statement)));
        }
        self.settle_chains(first_watch);

        let has_value = matches!(
            block.stmts.last(),
            Some(syn::Stmt::Expr(_, None) | syn::Stmt::Macro(syn::StmtMacro { semi_token: None, .. }))
        );
        if !has_value {
            statements.push(Builder::UNKNOWN);
        }

        self.module = outer;
        self.builder.block(statements)
    }

    fn statement(&mut self, statement: &'a syn::Stmt) -> Option<ExprId> {
        match statement {
            syn::Stmt::Item(_) => None,
            syn::Stmt::Local(local) => {
                let first_variable = self.variables.len();
                let declaration = self.under(&local.attrs, |lowering| lowering.let_statement(local))?;
                if local.attrs.is_empty() || Condition::of(&local.attrs) == Condition::Always {
                    return Some(declaration);
                }
                // Another build may give the same variable another value.
                let locals: Vec<_> =
                    self.variables[first_variable..].iter().map(|variable| variable.local).collect();
                let forgotten = locals.into_iter().map(|local| self.builder.add(Expr::Forget(local)));
                let statements = [declaration].into_iter().chain(forgotten).collect();
                Some(self.builder.block(statements))
            }
            syn::Stmt::Expr(expr, _) => self.under(syntax::attributes(expr), |lowering| lowering.expr(expr)),
            syn::Stmt::Macro(call) => self.under(&call.attrs, |lowering| lowering.macro_call(&call.mac)),
        }
    }

    /// Lowers code under its `cfg` attributes. Code that only some builds have becomes a branch that may be taken.
    fn under(&mut self, attrs: &[syn::Attribute], lower: impl FnOnce(&mut Self) -> ExprId) -> Option<ExprId> {
        let demands = match Condition::of(attrs) {
            Condition::Always => return Some(lower(self)),
            Condition::Never => return None,
            Condition::Sometimes(demands) => demands,
        };
        let code = self.in_builds(&demands, lower);
        let site = self.site(attrs[0].pound_token.span, Syntax::Other);
        Some(self.builder.branch(Builder::UNKNOWN, site, code, Builder::UNKNOWN))
    }

    /// Lowers code that exists only in builds that meet these requirements.
    fn in_builds(&mut self, demands: &[String], lower: impl FnOnce(&mut Self) -> ExprId) -> ExprId {
        if let Some(search) = &mut self.search {
            search.conditions.push(demands.to_vec());
        }
        let code = lower(self);
        if let Some(search) = &mut self.search {
            search.conditions.pop();
        }
        self.on_platforms(demands, code)
    }

    fn on_platforms(&mut self, demands: &[String], code: ExprId) -> ExprId {
        let platforms: Vec<_> = demands.iter().filter_map(|demand| Condition::platform(demand)).collect();
        if platforms.is_empty() {
            return code;
        }
        self.builder.add(Expr::Marked(Mark::Platform(platforms.join(" and ").into()), code))
    }

    fn lines(&self, first: Span, last: Span) -> Lines {
        Lines::between(self.rust.tree.place(first), self.rust.tree.end(last))
    }

    fn site(&mut self, span: Span, syntax: Syntax<'a>) -> Site {
        self.rust.sites.add(span, self.expansion, syntax)
    }

    /// Lowers code whose variables end with it.
    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let variables = self.variables.len();
        let next_local = self.next_local;
        let result = lower(self);
        self.variables.truncate(variables);
        self.next_local = next_local;
        result
    }

    fn local(&mut self) -> Local {
        self.next_local += 1;
        Local(self.next_local - 1)
    }

    /// Puts a value in an unnamed variable. Returns the assignment, the variable, and an expression that reads it.
    fn temporary(&mut self, value: ExprId) -> (ExprId, Local, ExprId) {
        let local = self.local();
        (self.builder.add(Expr::Let(local, value)), local, self.builder.add(Expr::Local(local)))
    }

    fn declare(&mut self, name: &syn::Ident, mut value: ExprId, is_mutable: bool) -> ExprId {
        if let Some(subject) = self.search.as_ref().and_then(|search| search.subject(name)) {
            let value_type = self.builder.op(Op::TypeOf, [value], Site(0));
            let subject = self.builder.constant(subject);
            value = self.builder.op(Op::Typed, [subject, value_type], Site(0));
        }

        let local = self.local();
        self.variables.push(Variable { name: name.clone(), local, is_mutable, expansion: self.expansion });
        self.builder.add(Expr::Let(local, value))
    }

    /// Looks up a variable. Macros are hygienic, so their variables differ from their caller's.
    fn variable(&self, name: &syn::Ident) -> Option<&Variable> {
        self.variables.iter().rev().find(|variable| {
            let is_written_alike =
                |(_, call)| is_argument(variable.name.span(), call) == is_argument(name.span(), call);
            variable.name == *name
                && (name == "self" || self.rust.sites.calls(variable.expansion).take(1).all(is_written_alike))
        })
    }

    /// The variable that a format string names.
    fn variable_named(&self, name: &str) -> Option<Local> {
        self.variables.iter().rfind(|variable| plain(&variable.name) == name).map(|variable| variable.local)
    }

    fn types(&mut self) -> TypeReader<'_, 'a> {
        TypeReader {
            tree: self.rust.tree,
            builder: &mut self.builder,
            module: self.module,
            parameters: &self.generics,
            aliases: 0,
        }
    }

    /// A value with the type that is written for it.
    fn typed(&mut self, value: ExprId, written: &syn::Type) -> ExprId {
        let Some(span) = syntax::name_of_type(written) else { return value };
        match self.types().read(written) {
            Written::Known(Value { kind: Kind::Unknown, .. }) => value,
            ty => {
                let ty = ty.expr(&mut self.builder);
                let site = self.site(span, Syntax::Other);
                self.builder.op(Op::Typed, [value, ty], site)
            }
        }
    }
}

/// The name by which a call gives a function's generic argument.
fn generic_name(position: usize) -> Name {
    format!("<{position}>").into()
}
