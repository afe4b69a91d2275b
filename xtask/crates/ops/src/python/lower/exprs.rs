//! Lowers the expressions other than calls.

use opsheet_engine::form::{Builder, Expr, ExprId, Op, Piece, Template};
use opsheet_engine::{Kind, Site, Value};
use opsheet_source::python::ast::{self, CmpOp, FStringPart, InterpolatedStringElement, Operator};
use opsheet_source::python::{Item, Ranged};

use super::Lowering;
use crate::python::syntax::last_name;

/// A longer expression appears as `{…}` in a message.
const MAX_PLACEHOLDER_BYTES: usize = 48;

impl<'a> Lowering<'_, '_, 'a> {
    pub(super) fn expr(&mut self, written: &'a ast::Expr) -> ExprId {
        let value = self.plain_expr(written);
        if self.is_subject(written) { self.builder.op(Op::Subject, [value], Site(0)) } else { value }
    }

    /// Whether a `match` rule names this as what holds the operator's name.
    fn is_subject(&self, written: &ast::Expr) -> bool {
        self.subjects.iter().any(|subject| self.module.is_written(written, subject))
    }

    /// Lowers what an operator's name is compared with. A constant whose value isn't known goes by its own name.
    fn compared_with_name(&mut self, written: &'a ast::Expr) -> ExprId {
        let value = self.expr(written);
        let name = match written {
            ast::Expr::Name(name)
                if name.id.ends_with(char::is_uppercase) && self.variable_named(&name.id).is_none() =>
            {
                name.id.as_str()
            }
            _ => return value,
        };
        let by_name = self.builder.constant(Kind::Foreign(name.into()));
        self.builder.op(Op::OrElse, [value, by_name], Site(0))
    }

    fn plain_expr(&mut self, written: &'a ast::Expr) -> ExprId {
        match written {
            ast::Expr::Name(name) => self.name(written, &name.id),
            ast::Expr::Attribute(attribute) => self.global(written).unwrap_or_else(|| {
                let object = self.expr(&attribute.value);
                self.builder.add(Expr::Field(object, attribute.attr.as_str().into()))
            }),
            ast::Expr::Call(call) => self.call(call),
            ast::Expr::Subscript(item) => self.subscript(item),
            ast::Expr::BinOp(both) => self.binary(&both.left, both.op, &both.right),
            ast::Expr::UnaryOp(unary) => self.unary(unary),
            ast::Expr::Compare(comparison) => self.comparison(comparison),
            ast::Expr::BoolOp(all) => self.first_deciding(&all.values, all.op.is_or()),
            ast::Expr::FString(text) => self.interpolated(text),
            ast::Expr::If(choice) => {
                let (test, site) = self.test(&choice.test);
                let then = self.expr(&choice.body);
                let otherwise = self.expr(&choice.orelse);
                self.builder.branch(test, site, then, otherwise)
            }
            ast::Expr::Lambda(lambda) => self.routine(|lowering, parameters| {
                *parameters = lowering.enter(lambda.parameters.as_deref());
                let body = lowering.expr(&lambda.body);
                lowering.scopes.pop();
                body
            }),
            ast::Expr::Named(named) => {
                let value = self.expr(&named.value);
                let (store, _, read) = self.temporary(value);
                let statements = vec![store, self.assign(&named.target, read), read];
                self.builder.block(statements)
            }
            ast::Expr::Await(ast::ExprAwait { value, .. }) => self.expr(value),
            ast::Expr::Starred(ast::ExprStarred { value, .. })
            | ast::Expr::YieldFrom(ast::ExprYieldFrom { value, .. })
            | ast::Expr::Yield(ast::ExprYield { value: Some(value), .. }) => {
                let value = self.expr(value);
                self.unknown([value])
            }
            _ => self.collection(written).unwrap_or_else(|| self.literal(written)),
        }
    }

    fn literal(&mut self, written: &ast::Expr) -> ExprId {
        let value = match written {
            ast::Expr::NoneLiteral(_) => Kind::None(0).into(),
            ast::Expr::BooleanLiteral(truth) => truth.value.into(),
            ast::Expr::StringLiteral(text) => Value::text(text.value.to_str(), Some(self.site(written))),
            ast::Expr::BytesLiteral(bytes) => String::from_utf8(bytes.value.bytes().collect())
                .map(|text| Value::text(text, None))
                .unwrap_or_default(),
            ast::Expr::NumberLiteral(number) => match &number.value {
                ast::Number::Int(number) => {
                    number.as_i64().map(|number| Kind::Integer(number).into()).unwrap_or_default()
                }
                ast::Number::Float(number) => Value::number(*number),
                ast::Number::Complex { .. } => Value::default(),
            },
            _ => Value::default(),
        };
        self.builder.constant(value)
    }

    fn name(&mut self, written: &'a ast::Expr, name: &str) -> ExprId {
        if let Some(local) = self.variable_named(name) {
            return self.builder.add(Expr::Local(local));
        }
        match self.known.and_then(|known| known.get(name)) {
            Some(value) => self.builder.constant(value.clone()),
            None => self.global(written).unwrap_or(Builder::UNKNOWN),
        }
    }

    /// Resolves a name or a dotted path, unless it starts with a variable.
    pub(super) fn resolve(&self, written: &ast::Expr) -> Option<Item<'a>> {
        let mut first = written;
        while let ast::Expr::Attribute(attribute) = first {
            first = &attribute.value;
        }
        let name = first.as_name_expr()?.id.as_str();
        if self.variable_named(name).is_some() || self.known.is_some_and(|known| known.contains_key(name)) {
            return None;
        }
        // A function runs when its module is complete.
        let is_in_function =
            !self.scopes.is_empty() || self.known.is_some_and(|known| known.contains_key(super::IN_FUNCTION));
        let before = if is_in_function { usize::MAX } else { written.start().into() };
        self.python.resolve(self.module, written, before)
    }

    fn global(&mut self, written: &ast::Expr) -> Option<ExprId> {
        let item = self.resolve(written)?;
        let member = self.python.item(item);
        Some(self.member(member))
    }

    /// Lowers an expression of which only the truth value matters.
    pub(super) fn test(&mut self, written: &'a ast::Expr) -> (ExprId, Site) {
        let site = self.site(written);
        let ast::Expr::BoolOp(all) = written else { return (self.expr(written), site) };
        let tests = all.values.iter().map(|value| self.test(value).0).collect();
        (self.builder.add(if all.op.is_or() { Expr::Any(tests) } else { Expr::All(tests) }), site)
    }

    /// The value of `a or b`, or of `a and b`.
    fn first_deciding(&mut self, values: &'a [ast::Expr], is_or: bool) -> ExprId {
        let [first, rest @ ..] = values else { return Builder::UNKNOWN };
        let value = self.expr(first);
        let site = self.site(first);
        if rest.is_empty() {
            return value;
        }

        let (store, _, read) = self.temporary(value);
        let is_test = first.is_compare_expr() || first.is_unary_op_expr();
        let deciding = if is_test { self.builder.constant(is_or) } else { read };
        let other = self.first_deciding(rest, is_or);
        let choice = if is_or {
            self.builder.branch(read, site, deciding, other)
        } else {
            self.builder.branch(read, site, other, deciding)
        };
        self.builder.block(vec![store, choice])
    }

    fn comparison(&mut self, comparison: &'a ast::ExprCompare) -> ExprId {
        let mut tests = Vec::new();
        let mut left = self.expr(&comparison.left);
        for (operator, right) in comparison.ops.iter().zip(&comparison.comparators) {
            let names_operator = *operator == CmpOp::Eq && self.is_subject(&comparison.left);
            let right = if names_operator { self.compared_with_name(right) } else { self.expr(right) };
            let (op, operands) = match operator {
                CmpOp::Eq | CmpOp::NotEq | CmpOp::Is | CmpOp::IsNot => (Op::Equal, [left, right]),
                CmpOp::In | CmpOp::NotIn => (Op::In, [left, right]),
                CmpOp::Lt => (Op::Less, [left, right]),
                CmpOp::LtE => (Op::AtMost, [left, right]),
                CmpOp::Gt => (Op::Less, [right, left]),
                CmpOp::GtE => (Op::AtMost, [right, left]),
            };
            let test = self.builder.op(op, operands, Site(0));
            let is_negated = matches!(operator, CmpOp::NotEq | CmpOp::IsNot | CmpOp::NotIn);
            tests.push(if is_negated { self.not(test) } else { test });
            left = right;
        }
        if let [only] = tests[..] { only } else { self.builder.add(Expr::All(tests)) }
    }

    fn unary(&mut self, unary: &'a ast::ExprUnaryOp) -> ExprId {
        let value = if unary.op.is_not() { self.test(&unary.operand).0 } else { self.expr(&unary.operand) };
        match (unary.op, self.builder.get(value)) {
            (ast::UnaryOp::Not, _) => self.not(value),
            (ast::UnaryOp::USub, &Expr::Const(Value { kind: Kind::Integer(number), .. })) => {
                self.builder.constant(Kind::Integer(-number))
            }
            (ast::UnaryOp::USub, Expr::Const(Value { kind: Kind::Float(number), .. })) => {
                self.builder.constant(Kind::Float(format!("-{number}").into()))
            }
            _ => self.unknown([value]),
        }
    }

    pub(super) fn binary(&mut self, left: &'a ast::Expr, operator: Operator, right: &'a ast::Expr) -> ExprId {
        let filling = match right {
            ast::Expr::Tuple(tuple) if operator == Operator::Mod => &tuple.elts[..],
            _ => std::slice::from_ref(right),
        };
        let operands: Vec<_> = [left].into_iter().chain(filling).map(|part| self.expr(part)).collect();
        let op = match operator {
            Operator::Add => {
                Op::Fill(Template::Sum, vec![(None, self.placeholder(left)), (None, self.placeholder(right))])
            }
            Operator::Mod if !filling.is_empty() => Op::Fill(
                Template::Percent,
                filling.iter().map(|part| (None, self.placeholder(part))).collect(),
            ),
            Operator::Sub => Op::Subtract,
            Operator::Mult => Op::Multiply,
            Operator::FloorDiv => Op::Divide,
            Operator::LShift => Op::Shift,
            Operator::BitOr => Op::Union,
            Operator::BitAnd => Op::Intersection,
            _ => return self.unknown(operands),
        };
        self.builder.op(op, operands, Site(0))
    }

    fn subscript(&mut self, item: &'a ast::ExprSubscript) -> ExprId {
        if matches!(self.resolve(&item.value), Some(Item::External(path)) if path.starts_with("typing.")) {
            return self.builder.constant(Kind::Type);
        }

        let collection = self.expr(&item.value);
        let ast::Expr::Slice(slice) = &*item.slice else {
            let key = self.expr(&item.slice);
            let site = self.site(item);
            return self.builder.op(Op::Index, [collection, key], site);
        };

        let bounds = [&slice.lower, &slice.upper, &slice.step]
            .map(|bound| bound.as_ref().map(|bound| self.expr(bound)));
        match bounds {
            [None, None, None] => collection,
            [Some(first), None, None] => self.builder.op(Op::Skip, [collection, first], Site(0)),
            _ => {
                self.unknown([collection].into_iter().chain(bounds.into_iter().flatten()).collect::<Vec<_>>())
            }
        }
    }

    fn collection(&mut self, written: &'a ast::Expr) -> Option<ExprId> {
        Some(match written {
            ast::Expr::List(ast::ExprList { elts, .. })
            | ast::Expr::Tuple(ast::ExprTuple { elts, .. })
            | ast::Expr::Set(ast::ExprSet { elts, .. }) => self.list(elts),
            ast::Expr::Dict(dict) => {
                let lowered = dict.items.iter().map(|item| match &item.key {
                    Some(key) => self.entry(key, &item.value),
                    None => self.expr(&item.value),
                });
                let parts = lowered.collect();
                self.dictionary(parts)
            }
            ast::Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | ast::Expr::SetComp(ast::ExprSetComp { elt, generators, .. })
            | ast::Expr::Generator(ast::ExprGenerator { elt, generators, .. }) => {
                self.comprehension(generators, &mut |lowering| lowering.expr(elt))
            }
            ast::Expr::DictComp(dict) => {
                let key = dict.key.as_deref()?;
                let entries =
                    self.comprehension(&dict.generators, &mut |lowering| lowering.entry(key, &dict.value));
                let site = self.site(written);
                self.builder.op(Op::Union, [entries], site)
            }
            _ => return None,
        })
    }

    fn list(&mut self, items: &'a [ast::Expr]) -> ExprId {
        let has_spread = items.iter().any(ast::Expr::is_starred_expr);
        let lowered = items.iter().map(|item| match item {
            ast::Expr::Starred(spread) => self.expr(&spread.value),
            _ if has_spread => {
                let item = self.expr(item);
                self.builder.add(Expr::List(vec![item]))
            }
            _ => self.expr(item),
        });
        let items = lowered.collect();
        let list = self.builder.add(Expr::List(items));
        if has_spread { self.builder.op(Op::Union, [list], Site(0)) } else { list }
    }

    fn entry(&mut self, key: &'a ast::Expr, value: &'a ast::Expr) -> ExprId {
        let entry = Expr::Entry(self.expr(key), self.expr(value), self.site(key));
        self.builder.add(entry)
    }

    /// The dictionary of the items of some others.
    pub(super) fn dictionary(&mut self, mut parts: Vec<ExprId>) -> ExprId {
        parts.push(self.builder.constant(Value::map(Vec::new())));
        let list = self.builder.add(Expr::List(parts));
        self.builder.op(Op::Union, [list], Site(0))
    }

    fn comprehension(
        &mut self,
        generators: &'a [ast::Comprehension],
        element: &mut dyn FnMut(&mut Self) -> ExprId,
    ) -> ExprId {
        let [first, rest @ ..] = generators else { return element(self) };
        let rounds = self.for_loop(&first.target, &first.iter, true, |lowering| {
            let mut statements = Vec::new();
            for filter in &first.ifs {
                let (test, site) = lowering.test(filter);
                let skip = lowering.builder.add(Expr::Continue(0));
                statements.push(lowering.builder.assert(test, site, skip));
            }
            statements.push(lowering.comprehension(rest, element));
            lowering.builder.block(statements)
        });
        if rest.is_empty() { rounds } else { self.builder.op(Op::Union, [rounds], Site(0)) }
    }

    fn interpolated(&mut self, text: &'a ast::ExprFString) -> ExprId {
        let mut pieces = Vec::new();
        for part in &text.value {
            match part {
                FStringPart::Literal(literal) => pieces.push(Piece::Literal(literal.value.to_string())),
                FStringPart::FString(string) => {
                    pieces.extend(string.elements.iter().map(|element| match element {
                        InterpolatedStringElement::Literal(literal) => {
                            Piece::Literal(literal.value.to_string())
                        }
                        InterpolatedStringElement::Interpolation(hole) => Piece::Hole {
                            value: self.expr(&hole.expression),
                            placeholder: self.placeholder(&hole.expression),
                            is_quoted: false,
                        },
                    }));
                }
            }
        }
        let site = self.site(text);
        self.builder.add(Expr::Format(pieces, site))
    }

    /// Returns the text that appears in braces in a message for an expression whose value is unknown.
    pub(super) fn placeholder(&self, mut written: &ast::Expr) -> String {
        while let ast::Expr::Call(call) = written
            && let (Some("str"), [inner]) = (last_name(&call.func), &*call.arguments.args)
        {
            written = inner;
        }

        let source = self.module.text.get(std::ops::Range::from(written.range())).unwrap_or_default();
        if source.len() <= MAX_PLACEHOLDER_BYTES && !source.contains(['{', '}', '\n']) {
            source.to_owned()
        } else {
            "…".to_owned()
        }
    }
}
