//! Statements, operators and literals.

use std::rc::Rc;

use opsheet_source::rust::Condition;
use syn::{BinOp, Expr, Stmt};

use super::Walker;
use super::value::{Known, Text, Value};

impl<'a> Walker<'_, 'a> {
    pub(super) fn expr(&mut self, expr: &'a Expr) -> Value<'a> {
        if !self.may_descend(expr) {
            return Value::default();
        }
        self.frame.depth += 1;
        let value = match expr {
            Expr::Lit(literal) => self::literal(&literal.lit),
            Expr::Path(path) => self.path(path),
            Expr::Call(call) => self.call(call),
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Struct(literal) => self.struct_literal(literal),
            Expr::Macro(call) => self.macro_call(&call.mac),
            Expr::Closure(closure) => self.closure(closure, &[], false),
            Expr::If(branch) => self.if_else(branch),
            Expr::Match(branch) => self.match_arms(branch),
            Expr::Let(test) => self.if_let(test),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Unary(unary) => self.unary(unary),
            Expr::Field(field) => {
                let base = self.expr(&field.base);
                self.field(&base, &field.member)
            }
            Expr::Block(syn::ExprBlock { block, label: None, .. })
            | Expr::Unsafe(syn::ExprUnsafe { block, .. })
            | Expr::Const(syn::ExprConst { block, .. }) => self.block(block),
            Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Group(syn::ExprGroup { expr, .. })
            | Expr::Reference(syn::ExprReference { expr, mutability: None, .. })
            | Expr::Await(syn::ExprAwait { base: expr, .. }) => self.expr(expr),
            Expr::Reference(borrow) => self.expr(&borrow.expr).changeable(),
            Expr::Array(syn::ExprArray { elems, .. }) | Expr::Tuple(syn::ExprTuple { elems, .. }) => {
                self.list(elems)
            }
            other => self.other(other),
        };
        self.frame.depth -= 1;
        value
    }

    fn other(&mut self, expr: &'a Expr) -> Value<'a> {
        let parts = match expr {
            Expr::Cast(cast) => {
                let value = self.expr(&cast.expr);
                return if survives_cast(&value.known, &cast.ty) { value } else { Value::default() };
            }
            Expr::Index(index) => {
                let base = self.expr(&index.expr);
                self.expr(&index.index);
                return if matches!(*index.index, Expr::Range(_)) {
                    base.only_type()
                } else {
                    base.element()
                };
            }
            Expr::Assign(assign) => [Some(&assign.left), Some(&assign.right)],
            Expr::Range(range) => [range.start.as_ref(), range.end.as_ref()],
            Expr::Repeat(repeat) => [Some(&repeat.expr), Some(&repeat.len)],
            _ => return self.jump_or_loop(expr),
        };
        for part in parts.into_iter().flatten() {
            self.expr(part);
        }
        Value::default()
    }

    pub(super) fn list(&mut self, items: impl IntoIterator<Item = &'a Expr>) -> Value<'a> {
        let mut values = Vec::new();
        for item in items {
            self.under(attributes(item), |walker| values.push(walker.expr(item)));
        }
        Value::list(values)
    }

    pub(super) fn block(&mut self, block: &'a syn::Block) -> Value<'a> {
        let outer = self.frame.context;
        let module = self.tree.enter(outer.module, block);
        self.frame.context.module = self.attempt(module).unwrap_or(outer.module);
        let (mut value, earlier) = (Value::default(), self.frame.falling_through.len());
        for (position, stmt) in block.stmts.iter().enumerate() {
            value = self.stmt(stmt);
            if self.frame.flow.ended {
                if position + 1 < block.stmts.len() {
                    self.rule_out_after(stmt, block);
                }
                break;
            }
        }
        for calls in self.frame.falling_through.split_off(earlier) {
            if !self.frame.flow.ended && value.known != Known::Failure {
                self.recover(calls);
            }
        }
        self.frame.context = outer;
        value
    }

    fn stmt(&mut self, stmt: &'a Stmt) -> Value<'a> {
        let (value, semicolon) = match stmt {
            Stmt::Item(_) => (None, None),
            Stmt::Local(local) => (self.under(&local.attrs, |walker| walker.let_statement(local)), None),
            Stmt::Expr(expr, semicolon) => {
                (self.under(attributes(expr), |walker| walker.expr(expr)), *semicolon)
            }
            Stmt::Macro(call) => {
                (self.under(&call.attrs, |walker| walker.macro_call(&call.mac)), call.semi_token)
            }
        };
        value.filter(|_| semicolon.is_none()).unwrap_or_default()
    }

    /// Reads code as its `cfg` attributes allow, and returns the result only if every build has the code.
    pub(super) fn under<T>(
        &mut self,
        attrs: &[syn::Attribute],
        read: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        match Condition::of(attrs) {
            Condition::Always => Some(read(self)),
            Condition::Never => None,
            Condition::Sometimes(features) => {
                let (flow, locals) = (self.frame.flow, self.locals.len());
                self.search.conditions.push(features);
                self.frame.flow.branches += 1;
                read(self);
                self.search.conditions.pop();
                (self.frame.flow.ended, self.frame.flow.branches) = (flow.ended, flow.branches);
                // Another build may give the same variable another value.
                for local in &mut self.locals[locals..] {
                    local.value = local.value.only_type();
                }
                None
            }
        }
    }

    fn let_statement(&mut self, local: &'a syn::Local) -> Value<'a> {
        let Some(init) = &local.init else {
            self.bind(&local.pat, &Value::default());
            return Value::default();
        };
        if let (syn::Pat::Ident(name), Expr::Closure(closure)) = (&local.pat, &*init.expr) {
            // Rules look at each registration once, however often its closure is called.
            if self.search.is_on() {
                self.expr(&init.expr);
            }
            let context = self.frame.context;
            self.declare(super::LocalName::Named(&name.ident), Value::default());
            if let Some(local) = self.locals.last_mut() {
                local.closure = Some((closure, context));
            }
            return Value::default();
        }
        let (mut value, returned) = self.result(&init.expr);
        match &local.pat {
            syn::Pat::Type(typed) if self.convert_to_written(&typed.ty, &init.expr) => {
                value = Value::default();
            }
            syn::Pat::Wild(_) => self.recover(returned),
            _ => self.inspect(returned),
        }
        if let Some((_, otherwise)) = &init.diverge {
            self.let_else(local, &value, otherwise);
        }
        self.bind(&local.pat, &value);
        Value::default()
    }

    fn unary(&mut self, unary: &'a syn::ExprUnary) -> Value<'a> {
        let value = self.expr(&unary.expr);
        match (unary.op, &value.known) {
            (syn::UnOp::Deref(_), _) => value,
            (syn::UnOp::Not(_), _) => value.truth().map(|truth| !truth).into(),
            (_, Known::Integer(number)) => number.checked_neg().map_or(Known::Nothing, Known::Integer).into(),
            (_, Known::Literal(text)) => Known::Literal(format!("-{text}").into()).into(),
            _ => Value::default(),
        }
    }

    fn binary(&mut self, binary: &'a syn::ExprBinary) -> Value<'a> {
        let left = self.expr(&binary.left);
        if let BinOp::And(_) | BinOp::Or(_) = binary.op {
            let decisive = matches!(binary.op, BinOp::Or(_));
            if left.truth() == Some(decisive) {
                return left;
            }
            // Variables that a `let` on the right binds stay in scope, so this isn't a branch of its own.
            let flow = self.frame.flow;
            self.frame.flow.branches += usize::from(left.truth().is_none());
            let right = self.expr(&binary.right).truth();
            (self.frame.flow.ended, self.frame.flow.branches) = (flow.ended, flow.branches);
            return right.filter(|&right| right == decisive || left.truth().is_some()).into();
        }
        let right = self.expr(&binary.right);
        match (binary.op, &left.known, &right.known) {
            (BinOp::Eq(_), ..) => self.equals(&left, &right).into(),
            (BinOp::Ne(_), ..) => self.equals(&left, &right).map(|equal| !equal).into(),
            (operator, Known::Integer(a), Known::Integer(b)) => {
                arithmetic(operator, *a, *b).unwrap_or_default().into()
            }
            (BinOp::Add(_), Known::Text(start), _) => {
                let end = right.printed().unwrap_or_else(|| super::format::placeholder(&binary.right));
                let exact = start.exact && right.exact_text().is_some();
                Text::new(format!("{}{end}", start.text), exact, start.origin.map(|origin| origin.0)).into()
            }
            _ => Value::default(),
        }
    }

    /// Whether two values are equal, if that is known.
    pub(super) fn equals(&mut self, a: &Value<'a>, b: &Value<'a>) -> Option<bool> {
        match (&a.known, &b.known) {
            (Known::Name, Known::Name) | (Known::Absent, Known::Absent) => Some(true),
            (Known::Variant(_), Known::Variant(_))
                if a.is_symbol() != b.is_symbol() && a.known != b.known =>
            {
                None
            }
            (Known::Name, Known::Variant(name)) | (Known::Variant(name), Known::Name) => {
                let is_comparable = self.names_are_symbols || !(a.is_symbol() || b.is_symbol());
                Some(self.name()? == *name).filter(|&equal| equal || is_comparable)
            }
            (Known::Name, _) | (_, Known::Name) => {
                let other = a.exact_text().or(b.exact_text())?;
                Some(self.name()? == *other)
            }
            (Known::Text(_), Known::Text(_)) => Some(a.exact_text()? == b.exact_text()?),
            (Known::Integer(a), Known::Integer(b)) => Some(a == b),
            (Known::Bool(a), Known::Bool(b)) => Some(a == b),
            (Known::Variant(a), Known::Variant(b)) => Some(a == b),
            _ => None,
        }
    }

    /// The current operator's name. What is read from here on may hold for this operator alone.
    pub(super) fn name(&mut self) -> Option<Rc<str>> {
        self.frame.summary.used_name = true;
        self.operator.clone()
    }
}

pub(super) fn literal(literal: &syn::Lit) -> Value<'_> {
    let known = match literal {
        syn::Lit::Str(text) => Some(Known::Text(Text::new(text.value(), true, Some(text)))),
        syn::Lit::ByteStr(bytes) => {
            String::from_utf8(bytes.value()).ok().map(|text| Known::Text(Text::new(text, true, None)))
        }
        syn::Lit::Int(number) if number.suffix().starts_with('f') => {
            Some(Known::Literal(number.base10_digits().into()))
        }
        syn::Lit::Int(number) => number.base10_parse().ok().map(Known::Integer),
        syn::Lit::Float(number) => {
            number.base10_parse::<f64>().ok().map(|number| Known::Literal(number.to_string().into()))
        }
        syn::Lit::Char(character) => Some(Known::Literal(character.value().to_string().into())),
        syn::Lit::Bool(truth) => Some(Known::Bool(truth.value)),
        _ => None,
    };
    known.unwrap_or_default().into()
}

fn arithmetic<'a>(operator: BinOp, a: i128, b: i128) -> Option<Known<'a>> {
    let number = match operator {
        BinOp::Add(_) => a.checked_add(b),
        BinOp::Sub(_) => a.checked_sub(b),
        BinOp::Mul(_) => a.checked_mul(b),
        BinOp::Div(_) => a.checked_div(b),
        BinOp::Rem(_) => a.checked_rem(b),
        BinOp::Shl(_) => a.checked_mul(2_i128.checked_pow(b.try_into().ok()?)?),
        BinOp::Shr(_) => a.checked_shr(b.try_into().ok()?),
        BinOp::BitOr(_) => Some(a | b),
        BinOp::BitAnd(_) => Some(a & b),
        BinOp::Lt(_) => return Some(Known::Bool(a < b)),
        BinOp::Le(_) => return Some(Known::Bool(a <= b)),
        BinOp::Gt(_) => return Some(Known::Bool(a > b)),
        BinOp::Ge(_) => return Some(Known::Bool(a >= b)),
        _ => None,
    };
    number.map(Known::Integer)
}

fn survives_cast(known: &Known<'_>, to: &syn::Type) -> bool {
    let is_one_of =
        |names: &[&str]| matches!(to, syn::Type::Path(to) if names.iter().any(|name| to.path.is_ident(name)));
    match *known {
        Known::Function(_) => true,
        Known::Integer(number) if i32::try_from(number).is_ok() => {
            is_one_of(&["i32", "i64", "isize"]) || (number >= 0 && is_one_of(&["u32", "u64", "usize"]))
        }
        _ => false,
    }
}

/// The expression inside any parentheses, and inside the invisible ones that a macro adds.
pub(super) fn bare(mut expr: &Expr) -> &Expr {
    while let Expr::Paren(syn::ExprParen { expr: inner, .. })
    | Expr::Group(syn::ExprGroup { expr: inner, .. }) = expr
    {
        expr = inner;
    }
    expr
}

/// The attributes of the kinds of expression on which `cfg` is written.
fn attributes(expr: &Expr) -> &[syn::Attribute] {
    match expr {
        Expr::Block(syn::ExprBlock { attrs, .. })
        | Expr::Call(syn::ExprCall { attrs, .. })
        | Expr::ForLoop(syn::ExprForLoop { attrs, .. })
        | Expr::If(syn::ExprIf { attrs, .. })
        | Expr::Macro(syn::ExprMacro { attrs, .. })
        | Expr::Match(syn::ExprMatch { attrs, .. })
        | Expr::MethodCall(syn::ExprMethodCall { attrs, .. })
        | Expr::Return(syn::ExprReturn { attrs, .. })
        | Expr::Struct(syn::ExprStruct { attrs, .. })
        | Expr::Try(syn::ExprTry { attrs, .. })
        | Expr::Tuple(syn::ExprTuple { attrs, .. })
        | Expr::Unsafe(syn::ExprUnsafe { attrs, .. }) => attrs,
        _ => &[],
    }
}
