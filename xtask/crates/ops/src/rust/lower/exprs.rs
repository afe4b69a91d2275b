//! Lowers operators, assignments, branches and closures.

use opsheet_engine::form::{
    Builder, Clause, Expr, ExprId, Local, Mark, Op, Parameter, Passing, Routine, Template,
};
use opsheet_engine::{Kind, Site, Value};
use opsheet_source::rust::Condition;
use syn::BinOp;

use super::Lowering;
use crate::rust::sites::Syntax;
use crate::rust::syntax::{self, attributes, bare, member_name, placeholder, some_span};

impl<'a> Lowering<'_, '_, 'a> {
    pub(super) fn expr(&mut self, expr: &'a syn::Expr) -> ExprId {
        match expr {
            syn::Expr::Lit(constant) => self.literal(&constant.lit),
            syn::Expr::Path(path) => self.path(path),
            syn::Expr::Call(call) => self.call(call),
            syn::Expr::MethodCall(call) => self.method_call(call),
            syn::Expr::Struct(literal) => self.struct_literal(literal),
            syn::Expr::Macro(call) => self.macro_call(&call.mac),
            syn::Expr::Closure(closure) => self.closure(closure),
            syn::Expr::If(branch) => self.watch_chain(branch).unwrap_or_else(|| self.if_chain(branch)),
            syn::Expr::Match(branch) => self.match_arms(branch),
            syn::Expr::Let(test) => self.let_test(test),
            syn::Expr::Binary(binary) => self.binary(binary),
            syn::Expr::Unary(unary) => self.unary(unary),
            syn::Expr::Field(field) => {
                let object = self.expr(&field.base);
                self.builder.add(Expr::Field(object, member_name(&field.member)))
            }
            syn::Expr::Block(syn::ExprBlock { block, label: None, .. })
            | syn::Expr::Unsafe(syn::ExprUnsafe { block, .. })
            | syn::Expr::Const(syn::ExprConst { block, .. }) => self.block(block),
            syn::Expr::Paren(syn::ExprParen { expr, .. })
            | syn::Expr::Group(syn::ExprGroup { expr, .. })
            | syn::Expr::Reference(syn::ExprReference { expr, mutability: None, .. })
            | syn::Expr::Await(syn::ExprAwait { base: expr, .. }) => self.expr(expr),
            syn::Expr::Array(syn::ExprArray { elems, .. })
            | syn::Expr::Tuple(syn::ExprTuple { elems, .. }) => self.list(elems),
            _ => self.rarer_expr(expr),
        }
    }

    fn rarer_expr(&mut self, expr: &'a syn::Expr) -> ExprId {
        match expr {
            syn::Expr::Reference(borrow) => {
                let value = self.expr(&borrow.expr);
                let Some(local) = self.mutable_root(&borrow.expr) else { return value };
                let (store, _, read) = self.temporary(value);
                let forget = self.builder.add(Expr::Forget(local));
                self.builder.block(vec![store, forget, read])
            }
            syn::Expr::Cast(cast) => self.cast(cast),
            syn::Expr::Index(index) => self.index(expr, index),
            syn::Expr::Assign(assign) => {
                let value = self.expr(&assign.right);
                self.assign(&assign.left, value)
            }
            syn::Expr::Range(range) => {
                let ends: Vec<_> = range.start.iter().chain(&range.end).map(|end| self.expr(end)).collect();
                self.unknown(ends)
            }
            syn::Expr::Repeat(repeat) => {
                let parts = [self.expr(&repeat.expr), self.expr(&repeat.len)];
                self.unknown(parts)
            }
            syn::Expr::Try(attempt) => self.question_mark(attempt),
            _ => self.jump_or_loop(expr),
        }
    }

    pub(super) fn literal(&mut self, literal: &syn::Lit) -> ExprId {
        let origin = match literal {
            syn::Lit::Str(_) => Some(self.site(literal.span(), Syntax::Other)),
            _ => None,
        };
        self.builder.constant(syntax::literal(literal, origin))
    }

    pub(super) fn unknown(&mut self, parts: impl Into<Vec<ExprId>>) -> ExprId {
        self.builder.add(Expr::Unknown(parts.into()))
    }

    pub(super) fn list(&mut self, items: impl IntoIterator<Item = &'a syn::Expr>) -> ExprId {
        let items =
            items.into_iter().filter_map(|item| self.under(attributes(item), |lowering| lowering.expr(item)));
        let items = items.collect();
        self.builder.add(Expr::List(items))
    }

    fn index(&mut self, whole: &'a syn::Expr, index: &'a syn::ExprIndex) -> ExprId {
        let mut collection = self.expr(&index.expr);
        if let syn::Expr::Range(syn::ExprRange { start, end: None, .. }) = &*index.index {
            let Some(start) = start else { return collection };
            let skipped = self.expr(start);
            return self.builder.op(Op::Skip, [collection, skipped], Site(0));
        }

        let key = self.expr(&index.index);
        if let Expr::Local(local) = *self.builder.get(key)
            && let Some(&(_, first)) = self.counters.iter().rfind(|&&(counter, _)| counter == local)
        {
            // The position isn't known, but it is past these items.
            let skipped = self.builder.constant(Kind::Integer(first));
            collection = self.builder.op(Op::Skip, [collection, skipped], Site(0));
        }

        let site = self.site(index.bracket_token.span.open(), Syntax::Expr(whole));
        let item = self.builder.op(Op::Index, [collection, key], site);
        if matches!(*index.index, syn::Expr::Range(_)) {
            self.builder.op(Op::Wrap, [item], site)
        } else {
            item
        }
    }

    fn assign(&mut self, target: &'a syn::Expr, value: ExprId) -> ExprId {
        let variable = |lowering: &Self, expr: &syn::Expr| match bare(expr) {
            syn::Expr::Path(path) => Some(lowering.variable(path.path.get_ident()?)?.local),
            _ => None,
        };
        if let Some(local) = variable(self, target) {
            return self.builder.add(Expr::Set(local, value));
        }

        let mut statements = Vec::new();
        match bare(target) {
            syn::Expr::Field(field) if variable(self, &field.base).is_some() => {
                let name = member_name(&field.member);
                if let Some(local) = variable(self, &field.base) {
                    statements.push(self.builder.add(Expr::SetField(local, name, value)));
                }
            }
            syn::Expr::Tuple(syn::ExprTuple { elems, .. })
            | syn::Expr::Array(syn::ExprArray { elems, .. }) => {
                statements.push(self.unknown([value]));
                statements.extend(elems.iter().map(|part| self.assign(part, Builder::UNKNOWN)));
            }
            _ => {
                let place = self.expr(target);
                statements.push(self.unknown([value, place]));
                if let Some((local, _)) = self.root(target) {
                    statements.push(self.builder.add(Expr::Forget(local)));
                }
            }
        }
        self.builder.block(statements)
    }

    /// The variable that holds a place, and whether it can be changed.
    fn root(&self, mut place: &syn::Expr) -> Option<(Local, bool)> {
        loop {
            place = match bare(place) {
                syn::Expr::Path(path) => {
                    let variable = self.variable(path.path.get_ident()?)?;
                    return Some((variable.local, variable.is_mutable));
                }
                syn::Expr::Field(syn::ExprField { base: inner, .. })
                | syn::Expr::Index(syn::ExprIndex { expr: inner, .. })
                | syn::Expr::Unary(syn::ExprUnary { expr: inner, .. }) => inner,
                _ => return None,
            };
        }
    }

    pub(super) fn mutable_root(&self, place: &syn::Expr) -> Option<Local> {
        let (local, is_mutable) = self.root(place)?;
        if is_mutable { Some(local) } else { None }
    }

    fn unary(&mut self, unary: &'a syn::ExprUnary) -> ExprId {
        let value = self.expr(&unary.expr);
        match (unary.op, self.builder.get(value)) {
            (syn::UnOp::Not(_), _) => self.not(value),
            (syn::UnOp::Neg(_), Expr::Const(Value { kind: Kind::Float(number), .. })) => {
                self.builder.constant(Kind::Float(format!("-{number}").into()))
            }
            (syn::UnOp::Neg(_), &Expr::Const(Value { kind: Kind::Integer(number), .. })) => {
                self.builder.constant(Kind::Integer(-number))
            }
            (syn::UnOp::Neg(_), _) => {
                let zero = self.builder.constant(Kind::Integer(0));
                self.builder.op(Op::Subtract, [zero, value], Site(0))
            }
            _ => value,
        }
    }

    pub(super) fn not(&mut self, test: ExprId) -> ExprId {
        self.builder.op(Op::Not, [test], Site(0))
    }

    fn binary(&mut self, binary: &'a syn::ExprBinary) -> ExprId {
        let left = self.expr(&binary.left);
        let right = self.expr(&binary.right);

        let (op, operands) = match binary.op {
            BinOp::And(_) => return self.builder.add(Expr::All(vec![left, right])),
            BinOp::Or(_) => return self.builder.add(Expr::Any(vec![left, right])),
            BinOp::Ne(_) => {
                let equal = self.builder.op(Op::Equal, [left, right], Site(0));
                return self.not(equal);
            }
            BinOp::Eq(_) => (Op::Equal, [left, right]),
            BinOp::Lt(_) => (Op::Less, [left, right]),
            BinOp::Le(_) => (Op::AtMost, [left, right]),
            BinOp::Gt(_) => (Op::Less, [right, left]),
            BinOp::Ge(_) => (Op::AtMost, [right, left]),
            // A string is added as a borrow, or as a literal.
            BinOp::Add(_)
                if matches!(
                    *binary.right,
                    syn::Expr::Reference(_) | syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. })
                ) =>
            {
                let names = vec![(None, "value".to_owned()), (None, placeholder(&binary.right))];
                (Op::Fill(Template::Sum, names), [left, right])
            }
            BinOp::Add(_) => (Op::Add, [left, right]),
            BinOp::Sub(_) => (Op::Subtract, [left, right]),
            BinOp::Mul(_) => (Op::Multiply, [left, right]),
            BinOp::Div(_) => (Op::Divide, [left, right]),
            BinOp::Rem(_) => (Op::Remainder, [left, right]),
            BinOp::Shl(_) => (Op::Shift, [left, right]),
            BinOp::BitOr(_) => (Op::Union, [left, right]),
            BinOp::BitAnd(_) | BinOp::BitXor(_) | BinOp::Shr(_) => return self.unknown([left, right]),
            _ => {
                let mut statements = vec![self.unknown([left, right])];
                if let Some((local, _)) = self.root(&binary.left) {
                    statements.push(self.builder.add(Expr::Forget(local)));
                }
                return self.builder.block(statements);
            }
        };
        self.builder.op(op, operands, Site(0))
    }

    pub(super) fn test(&mut self, condition: &'a syn::Expr) -> (ExprId, Site) {
        (self.expr(condition), self.site(some_span(condition), Syntax::Expr(condition)))
    }

    fn if_chain(&mut self, mut branch: &'a syn::ExprIf) -> ExprId {
        let mut clauses = Vec::new();
        loop {
            clauses.push(self.scoped(|lowering| {
                let (test, site) = lowering.test(&branch.cond);
                let body = match demands_tested(&branch.cond) {
                    Some(demands) => {
                        lowering.in_builds(&demands, |lowering| lowering.block(&branch.then_branch))
                    }
                    None => lowering.block(&branch.then_branch),
                };
                Clause { test: Some(test), body, site, arm: None, is_last: false }
            }));

            match branch.else_branch.as_ref().map(|(_, otherwise)| &**otherwise) {
                Some(syn::Expr::If(next)) => branch = next,
                Some(otherwise) => {
                    let body = self.expr(otherwise);
                    clauses.push(Clause { test: None, body, site: Site(0), arm: None, is_last: true });
                    return self.builder.choose(clauses);
                }
                None => return self.builder.choose(clauses),
            }
        }
    }

    fn cast(&mut self, cast: &'a syn::ExprCast) -> ExprId {
        // Only a number can be cast, so this isn't a tensor's method of the same name.
        if let syn::Expr::MethodCall(call) = bare(&cast.expr)
            && matches!(bare(&call.receiver), syn::Expr::Binary(_))
            && call.args.is_empty()
        {
            let number = self.expr(&call.receiver);
            return self.unknown([number]);
        }

        let value = self.expr(&cast.expr);
        let is_narrow = ["i8", "u8", "i16", "u16"]
            .iter()
            .any(|name| matches!(&*cast.ty, syn::Type::Path(to) if to.path.is_ident(name)));
        if is_narrow { self.unknown([value]) } else { self.builder.op(Op::Convert, [value], Site(0)) }
    }

    fn question_mark(&mut self, attempt: &'a syn::ExprTry) -> ExprId {
        let value = self.expr(&attempt.expr);
        let site = self.site(attempt.question_token.span, Syntax::Expr(&attempt.expr));
        if !self.returns_option {
            let content = self.builder.op(Op::Propagate, [value], site);
            return self.builder.add(Expr::Marked(Mark::Leaving, content));
        }

        let (store, _, read) = self.temporary(value);
        let is_none = self.builder.op(Op::IsNone, [read], site);
        let none = self.builder.constant(Kind::None(0));
        let leave = self.builder.add(Expr::Return(none));
        let content = self.builder.op(Op::Content, [read], site);
        let result = self.builder.branch(is_none, site, leave, content);
        self.builder.block(vec![store, result])
    }

    fn closure(&mut self, closure: &'a syn::ExprClosure) -> ExprId {
        self.routine(|lowering, parameters| {
            let mut statements = Vec::new();
            for input in &closure.inputs {
                let local = lowering.local();
                let name = syntax::bound_name(input);
                parameters.push(Parameter { name, local, passing: Passing::Position, default: None });
                let given = lowering.builder.add(Expr::Local(local));
                lowering.bind(input, given, &mut statements);
            }
            statements.push(lowering.expr(&closure.body));
            lowering.builder.block(statements)
        })
    }

    /// Lowers code as a closure. The variables that it may change are unknown from here on.
    pub(super) fn routine(&mut self, lower: impl FnOnce(&mut Self, &mut Vec<Parameter>) -> ExprId) -> ExprId {
        let start = self.builder.start();
        let first_inner = Local(self.next_local);
        let returns_option = std::mem::take(&mut self.returns_option);
        let mut parameters = Vec::new();
        let root = self.scoped(|lowering| lower(lowering, &mut parameters));
        self.returns_option = returns_option;

        let mut captures = self.builder.read_since(start);
        captures.retain(|&local| local < first_inner);
        // A generic parameter is read by one expression, which was made before.
        captures.extend(&self.generic_locals);

        let changed = self.builder.changed_since(start).into_iter().filter(|&local| local < first_inner);
        let mut statements: Vec<_> = changed.map(|local| self.builder.add(Expr::Forget(local))).collect();
        statements.push(self.builder.closure(Routine { parameters, captures, root }));
        self.builder.block(statements)
    }
}

/// Returns the features that `if cfg!(...)` requires.
fn demands_tested(condition: &syn::Expr) -> Option<Vec<String>> {
    let syn::Expr::Macro(test) = bare(condition) else { return None };
    if !test.mac.path.is_ident("cfg") {
        return None;
    }
    Condition::of_predicate(test.mac.tokens.clone()).features()
}
