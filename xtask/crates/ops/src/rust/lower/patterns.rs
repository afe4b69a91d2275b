//! Lowers patterns to the tests that they make and the variables that they bind.

use opsheet_engine::form::{Builder, Clause, Expr, ExprId, Local, Mark, Op};
use opsheet_engine::{Kind, Name, Site, Value};
use opsheet_source::rust::{Condition, Def, Namespace, plain};
use syn::Pat;

use super::Lowering;
use crate::rust::frontend::Item;
use crate::rust::sites::Syntax;
use crate::rust::syntax::{
    self, bare, content, inner, is_about_failure, is_capitalised, member_name, some_span, split_guard,
};
use crate::rust::types;

impl<'a> Lowering<'_, '_, 'a> {
    pub(super) fn let_statement(&mut self, local: &'a syn::Local) -> ExprId {
        let mut statements = Vec::new();
        let Some(init) = &local.init else {
            self.bind(&local.pat, Builder::UNKNOWN, &mut statements);
            // It is assigned later, whether or not it is mutable.
            return self.builder.block(statements);
        };

        self.note_source_of_subject(&local.pat, &init.expr);
        let converted = match &local.pat {
            Pat::Type(typed) => self.conversion_to(&typed.ty, &init.expr),
            _ => None,
        };
        let mut value = converted.unwrap_or_else(|| self.expr(&init.expr));
        if let (Pat::Type(typed), syn::Expr::MethodCall(call)) = (&local.pat, &*init.expr)
            && call.method == "collect"
            && syntax::names_set(&typed.ty)
        {
            value = self.builder.op(Op::Reorder, [value], Site(0));
        }

        let is_kept_result = matches!(local.pat, Pat::Ident(_)) && self.gives_result(&init.expr);
        if is_kept_result || is_about_failure(&local.pat) || matches!(local.pat, Pat::Wild(_)) {
            value = self.builder.add(Expr::Try(value, Vec::new()));
        }

        if matches!(&local.pat, Pat::Ident(name) if name.subpat.is_none()) && init.diverge.is_none() {
            self.bind(&local.pat, value, &mut statements);
            return self.builder.block(statements);
        }

        let (store, stored, read) = self.temporary(value);
        statements.push(store);
        if let Some((_, otherwise)) = &init.diverge {
            let test = self.pattern_test(&local.pat, read).unwrap_or(Builder::UNKNOWN);
            let site = self.site(local.let_token.span, Syntax::Pattern(&init.expr, &local.pat));
            let otherwise = self.expr(otherwise);
            let otherwise = self.builder.add(Expr::Marked(Mark::Fallback(stored), otherwise));
            statements.push(self.builder.branch(test, site, Builder::UNKNOWN, otherwise));
        }
        self.bind(&local.pat, read, &mut statements);
        self.builder.block(statements)
    }

    /// `let` as a test, whose variables stay in scope.
    pub(super) fn let_test(&mut self, test: &'a syn::ExprLet) -> ExprId {
        let mut value = self.expr(&test.expr);
        if is_about_failure(&test.pat) {
            value = self.builder.add(Expr::Try(value, Vec::new()));
        }
        let (store, _, read) = self.temporary(value);
        let holds = self.test_and_bind(&test.pat, read);
        self.builder.block(vec![store, holds])
    }

    /// Tests a pattern, binds its variables, and then tests its guard.
    pub(super) fn test_and_bind(&mut self, pattern: &'a Pat, value: ExprId) -> ExprId {
        let (pattern, guard) = split_guard(pattern);

        let mut tests = Vec::from_iter(self.pattern_test(pattern, value));
        let mut statements = Vec::new();
        self.bind(pattern, value, &mut statements);
        if let [only] = &tests[..]
            && statements.is_empty()
            && guard.is_none()
        {
            return *only;
        }

        statements.push(match guard {
            Some(guard) => self.expr(guard),
            None => self.builder.constant(true),
        });
        tests.push(self.builder.block(statements));
        self.builder.add(Expr::All(tests))
    }

    pub(super) fn match_arms(&mut self, branch: &'a syn::ExprMatch) -> ExprId {
        if let Some(dispatcher) = self.watch_match(branch) {
            return dispatcher;
        }

        self.scoped(|lowering| {
            let mut value = lowering.expr(&branch.expr);
            let catches = branch.arms.iter().any(|arm| is_about_failure(&arm.pat));
            if catches {
                value = lowering.builder.add(Expr::Try(value, Vec::new()));
            }
            let (store, stored, read) = lowering.temporary(value);

            let mut clauses = Vec::new();
            for (position, arm) in branch.arms.iter().enumerate() {
                let caught = if catches && content(&arm.pat, "Ok").is_none() { Some(stored) } else { None };
                let is_last = position + 1 == branch.arms.len();
                clauses.extend(
                    lowering.scoped(|lowering| lowering.arm(&branch.expr, arm, read, caught, is_last)),
                );
            }
            let choice = lowering.builder.choose(clauses);
            lowering.builder.block(vec![store, choice])
        })
    }

    /// Lowers one arm. `caught` is the variable with the failures that the arm may handle.
    fn arm(
        &mut self,
        subject: &'a syn::Expr,
        arm: &'a syn::Arm,
        value: ExprId,
        caught: Option<Local>,
        is_last: bool,
    ) -> Option<Clause> {
        let condition = Condition::of(&arm.attrs);
        let is_in_all_builds = condition == Condition::Always;
        let demands = condition.features()?;

        let mut statements = Vec::new();
        let mut test = if split_guard(&arm.pat).1.is_some() {
            Some(self.test_and_bind(&arm.pat, value))
        } else {
            let test = self.pattern_test(&arm.pat, value);
            self.bind(&arm.pat, value, &mut statements);
            test
        };
        if !is_in_all_builds {
            test = Some(self.builder.add(Expr::All(test.into_iter().chain([Builder::UNKNOWN]).collect())));
        }

        if caught.is_some() && content(&arm.pat, "Err").is_some_and(|error| !syntax::is_unused(error)) {
            statements.push(self.builder.op(Op::Report, [value], Site(0)));
        }
        statements.extend(self.commented(arm, |lowering| Some(lowering.in_builds_if(&demands, &arm.body))));
        let mut body = self.builder.block(statements);
        if let Some(caught) = caught {
            body = self.builder.add(Expr::Marked(Mark::Fallback(caught), body));
        }

        let site = self.site(some_span(subject), Syntax::Pattern(subject, &arm.pat));
        Some(Clause { test, body, site, arm: None, is_last: is_last && is_in_all_builds })
    }

    fn in_builds_if(&mut self, demands: &[String], code: &'a syn::Expr) -> ExprId {
        if demands.is_empty() {
            self.expr(code)
        } else {
            self.in_builds(demands, |lowering| lowering.expr(code))
        }
    }

    /// Lowers the test of whether a value matches a pattern. Returns `None` if every value does.
    pub(super) fn pattern_test(&mut self, pattern: &'a Pat, value: ExprId) -> Option<ExprId> {
        let mut tests = Vec::new();
        match inner(pattern) {
            Pat::Lit(constant) => {
                let constant = self.literal(&constant.lit);
                tests.push(self.builder.op(Op::Equal, [value, constant], Site(0)));
            }
            Pat::Ident(name) if is_capitalised(&name.ident) => {
                tests.extend(self.named_test(&name.ident.clone().into(), value, Op::IsVariant));
            }
            Pat::Path(path) => tests.extend(self.named_test(&path.path, value, Op::IsVariant)),
            Pat::Or(cases) => {
                let case_tests: Option<_> =
                    cases.cases.iter().map(|case| self.pattern_test(case, value)).collect();
                tests.push(self.builder.add(Expr::Any(case_tests?)));
            }
            Pat::Range(range) => tests.push(self.in_range(range, value)),
            Pat::Slice(slice) => tests.extend(self.length_test(slice, value)),
            Pat::TupleStruct(tuple) if tuple.path.is_ident("Some") => {
                let is_none = self.builder.op(Op::IsNone, [value], Site(0));
                tests.push(self.not(is_none));
            }
            Pat::TupleStruct(tuple) if tuple.path.is_ident("Ok") || tuple.path.is_ident("Err") => {
                let is_failed = self.builder.op(Op::IsFailed, [value], Site(0));
                tests.push(if tuple.path.is_ident("Ok") { self.not(is_failed) } else { is_failed });
            }
            Pat::TupleStruct(syn::PatTupleStruct { path, .. }) | Pat::Struct(syn::PatStruct { path, .. }) => {
                tests.extend(self.named_test(path, value, Op::Holds));
            }
            Pat::Macro(_) | Pat::Const(_) | Pat::Verbatim(_) => tests.push(Builder::UNKNOWN),
            _ => {}
        }

        let parts = self.parts(inner(pattern), value, |part| !syntax::takes_all(part));
        let mut part_tests: Vec<_> =
            parts.into_iter().filter_map(|(part, value)| self.pattern_test(part, value)).collect();

        // `Some("a")` is tested like `"a"`, since the engine represents a present value as the value itself.
        if let Some(part) = content(pattern, "Some")
            && (matches!(inner(part), Pat::Lit(_)) || is_literals(part))
        {
            return self.pattern_test(part, value);
        }

        tests.append(&mut part_tests);
        if tests.len() < 2 { tests.pop() } else { Some(self.builder.add(Expr::All(tests))) }
    }

    pub(super) fn in_range(&mut self, range: &'a syn::ExprRange, value: ExprId) -> ExprId {
        let mut tests = Vec::new();
        if let Some(start) = &range.start {
            let start = self.expr(start);
            tests.push(self.builder.op(Op::AtMost, [start, value], Site(0)));
        }
        if let Some(end) = &range.end {
            let end = self.expr(end);
            let op = if matches!(range.limits, syn::RangeLimits::Closed(_)) { Op::AtMost } else { Op::Less };
            tests.push(self.builder.op(op, [value, end], Site(0)));
        }
        self.builder.add(Expr::All(tests))
    }

    fn length_test(&mut self, slice: &syn::PatSlice, value: ExprId) -> Option<ExprId> {
        let fixed = slice.elems.iter().filter(|item| !is_rest(item)).count();
        let wanted = self.builder.constant(Kind::Integer(fixed.try_into().ok()?));
        let length = self.builder.op(Op::Length, [value], Site(0));
        let op = if fixed == slice.elems.len() { Op::Equal } else { Op::AtMost };
        Some(self.builder.op(op, [wanted, length], Site(0)))
    }

    /// The test for a constant or variant. A struct has none.
    fn named_test(&mut self, path: &syn::Path, value: ExprId, is_variant: fn(Name) -> Op) -> Option<ExprId> {
        let name: Name = plain(&path.segments.last()?.ident).into();
        let defs = self.resolve(path, Namespace::Value);
        let op = match defs[..] {
            [Def::Constant(id)] => {
                let constant = Expr::Global(self.rust.number(Item::Constant(id)));
                let constant = self.builder.add(constant);
                let label = self.builder.constant(Value::text(name, None));
                return Some(self.builder.op(Op::Equal, [value, constant, label], Site(0)));
            }
            [Def::Variant(id, index), ..] => is_variant(self.rust.tree[id].variants[index].as_str().into()),
            _ if &*name == "None" => Op::IsNone,
            _ if self.is_struct(path) => return None,
            // A constant of a type parameter.
            _ if self.generic_at_start(path).is_some()
                && self.owner.is_none_or(|_| path.segments[0].ident != "Self") =>
            {
                return Some(Builder::UNKNOWN);
            }
            _ => is_variant(name),
        };
        Some(self.builder.op(op, [value], Site(0)))
    }

    fn is_struct(&mut self, path: &syn::Path) -> bool {
        let is_imported_variant =
            |whole: &[String]| whole.iter().rev().nth(1).is_some_and(|owner| syntax::is_type_name(owner));
        match self.resolve(path, Namespace::Type).first() {
            Some(Def::Type(_)) => true,
            Some(Def::Foreign(whole)) => {
                whole.len() > 1
                    && !is_imported_variant(whole)
                    && whole.last().is_some_and(|name| syntax::is_type_name(name))
            }
            _ => false,
        }
    }

    /// Returns the wanted subpatterns of a pattern, each with its part of the value.
    fn parts(
        &mut self,
        pattern: &'a Pat,
        value: ExprId,
        is_wanted: fn(&Pat) -> bool,
    ) -> Vec<(&'a Pat, ExprId)> {
        let by_position = |elems: &'a syn::punctuated::Punctuated<Pat, syn::Token![,]>| {
            let rest = elems.iter().position(is_rest).unwrap_or(elems.len());
            let wanted = elems.iter().enumerate().filter(|(_, part)| is_wanted(part));
            wanted.map(move |(position, part)| (part, item_index(position, rest, elems.len())))
        };

        match pattern {
            Pat::Tuple(tuple) => {
                let parts = by_position(&tuple.elems).map(|(part, index)| match index {
                    Some(index @ 0..) => {
                        (part, self.builder.add(Expr::Field(value, index.to_string().into())))
                    }
                    _ => (part, self.unknown([value])),
                });
                parts.collect()
            }
            Pat::Slice(slice) => {
                let last = slice.elems.len().saturating_sub(1);
                let parts = by_position(&slice.elems).enumerate().map(|(position, (part, index))| {
                    let is_tail = position == last && is_rest(part);
                    let (op, index) =
                        if is_tail { (Op::Skip, position.try_into().ok()) } else { (Op::Index, index) };
                    let index =
                        index.map_or(Builder::UNKNOWN, |index| self.builder.constant(Kind::Integer(index)));
                    (part, self.builder.op(op, [value, index], Site(0)))
                });
                parts.collect()
            }
            Pat::TupleStruct(tuple) if tuple.path.is_ident("Err") => by_position(&tuple.elems)
                .map(|(part, _)| (part, if syntax::takes_all(part) { value } else { Builder::UNKNOWN }))
                .collect(),
            Pat::TupleStruct(tuple) if tuple.path.is_ident("Some") || tuple.path.is_ident("Ok") => {
                by_position(&tuple.elems)
                    .map(|(part, _)| (part, self.builder.op(Op::Content, [value], Site(0))))
                    .collect()
            }
            Pat::TupleStruct(tuple) => {
                let fields = by_position(&tuple.elems)
                    .map(|(part, index)| (part, index.unwrap_or(-1).to_string().into()));
                self.fields(&tuple.path, fields.collect(), value)
            }
            Pat::Struct(named) => {
                let fields = named.fields.iter().filter(|field| is_wanted(&field.pat));
                self.fields(
                    &named.path,
                    fields.map(|field| (&*field.pat, member_name(&field.member))).collect(),
                    value,
                )
            }
            _ => Vec::new(),
        }
    }

    fn fields(
        &mut self,
        path: &syn::Path,
        fields: Vec<(&'a Pat, Name)>,
        value: ExprId,
    ) -> Vec<(&'a Pat, ExprId)> {
        if fields.is_empty() {
            return Vec::new();
        }
        if self.is_struct(path) {
            let ty = self.types().read_path(path, path.segments.len()).expr(&mut self.builder);
            let object = self.builder.op(Op::Typed, [value, ty], Site(0));
            return fields
                .into_iter()
                .map(|(part, name)| (part, self.builder.add(Expr::Field(object, name))))
                .collect();
        }

        let variant = match self.resolve(path, Namespace::Type)[..] {
            [Def::Variant(id, index), ..] => self.rust.tree.variant(id, index).map(|variant| (id, variant)),
            _ => None,
        };

        let name: Name = match variant {
            Some((_, variant)) => plain(&variant.ident).into(),
            None => opsheet_source::rust::last_segment(path).into(),
        };

        let parts = fields.into_iter().map(|(part, field)| {
            let ty = variant.map(|(id, variant)| self.rust.field_type(id, &variant.fields, &field).ty);
            let ty = self.builder.constant(Value { kind: Kind::Type, ty: ty.flatten() });
            let payload = self.builder.op(Op::Payload(name.clone(), field), [value], Site(0));
            (part, self.builder.op(Op::Annotated, [payload, ty], Site(0)))
        });
        parts.collect()
    }

    /// Declares a pattern's variables, with statements that give them their parts of a value.
    pub(super) fn bind(&mut self, pattern: &'a Pat, value: ExprId, statements: &mut Vec<ExprId>) {
        match pattern {
            Pat::Ident(name) if self.is_binding(&name.ident) => {
                statements.push(self.declare(&name.ident, value, name.mutability.is_some()));
                if let Some((_, inner)) = &name.subpat {
                    self.bind(inner, value, statements);
                }
            }
            Pat::Type(typed) => self.bind_typed(&typed.pat, &typed.ty, value, statements),
            Pat::Paren(syn::PatParen { pat, .. })
            | Pat::Reference(syn::PatReference { pat, .. })
            | Pat::Guard(syn::PatGuard { pat, .. }) => self.bind(pat, value, statements),
            // Every alternative binds the same names, though not to the same part of the value.
            Pat::Or(cases) => {
                let unknown = self.unknown([value]);
                if let Some(first) = cases.cases.first() {
                    self.bind(first, unknown, statements);
                }
            }
            _ => {
                let may_bind = |part: &Pat| !matches!(part, Pat::Wild(_) | Pat::Rest(_) | Pat::Lit(_));
                for (part, value) in self.parts(pattern, value, may_bind) {
                    self.bind(part, value, statements);
                }
            }
        }
    }

    /// Whether a name in a pattern is a new variable. Numerical code has some in capitals, as in `let (M, K) = shape`.
    fn is_binding(&mut self, name: &syn::Ident) -> bool {
        if !is_capitalised(name) {
            return true;
        }
        let defs = self.resolve(&name.clone().into(), Namespace::Value);
        name != "None" && defs.iter().all(|def| matches!(def, Def::Foreign(path) if path.len() == 1))
    }

    pub(super) fn bind_typed(
        &mut self,
        pattern: &'a Pat,
        written: &syn::Type,
        value: ExprId,
        statements: &mut Vec<ExprId>,
    ) {
        let first_variable = self.variables.len();
        let typed = self.typed(value, written);
        self.bind(pattern, typed, statements);
        if matches!(written, syn::Type::Reference(reference) if reference.mutability.is_some()) {
            for variable in &mut self.variables[first_variable..] {
                variable.is_mutable = true;
            }
        }
    }

    /// Whether an expression is `Err(...)`, or a call of a function of the crate's that returns a `Result`.
    pub(super) fn gives_result(&mut self, expr: &syn::Expr) -> bool {
        let syn::Expr::Call(call) = bare(expr) else { return false };
        let syn::Expr::Path(called) = &*call.func else { return false };
        let function = self.resolve(&called.path, Namespace::Value).first().and_then(Def::function);
        match function.and_then(|id| self.rust.syntax(id)).map(|(sig, _)| &sig.output) {
            Some(syn::ReturnType::Type(_, written)) => {
                types::layers(written).next().is_some_and(|name| name.ends_with("Result"))
            }
            _ => called.path.is_ident("Err"),
        }
    }
}

/// Returns the index that a subpattern matches. After the `..` at `rest`, it is negative and counts from the end.
fn item_index(position: usize, rest: usize, length: usize) -> Option<i64> {
    let index = i64::try_from(position).ok()?;
    match position.cmp(&rest) {
        std::cmp::Ordering::Less => Some(index),
        std::cmp::Ordering::Equal => None,
        std::cmp::Ordering::Greater => Some(index - i64::try_from(length).ok()?),
    }
}

fn is_rest(pattern: &Pat) -> bool {
    matches!(inner(pattern), Pat::Rest(_))
}

fn is_literals(pattern: &Pat) -> bool {
    matches!(inner(pattern), Pat::Or(cases) if cases.cases.iter().all(|case| matches!(inner(case), Pat::Lit(_))))
}
