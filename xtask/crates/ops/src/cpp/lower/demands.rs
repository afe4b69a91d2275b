//! A test in words, for a refusal that has none of its own.

use heck::ToSnakeCase;
use opsheet_engine::form::{Expr, Op, Piece};
use opsheet_engine::{Kind, Value};
use opsheet_source::cpp::{Node, Ty, tokens};

use super::exprs::last_name;
use super::{Lowering, Typed};

/// Each comparison with its words, and with those of its opposite.
const COMPARISONS: [(&str, &str, &str); 6] = [
    ("==", "be", "not be"),
    ("!=", "not be", "be"),
    ("<", "be less than", "be at least"),
    ("<=", "be at most", "be more than"),
    (">", "be more than", "be at most"),
    (">=", "be at least", "be less than"),
];

const ARITHMETIC: [(&str, &str); 4] =
    [("*", " times "), ("+", " plus "), ("-", " minus "), ("/", " divided by ")];

fn literal(text: impl Into<String>) -> Vec<Piece> {
    vec![Piece::Literal(text.into())]
}

fn joined<const N: usize>(parts: [Vec<Piece>; N]) -> Vec<Piece> {
    parts.into_iter().flatten().collect()
}

impl<'r, 'a> Lowering<'_, 'r, 'a> {
    /// What must hold for a test to have some outcome.
    pub(super) fn demand(&mut self, test: &'r Node<'a>, wanted: bool) -> Vec<Piece> {
        let start = if self.frame.is_conditional { "in some cases, " } else { "" };
        joined([literal(start), self.clause(test, wanted)])
    }

    fn clause(&mut self, test: &'r Node<'a>, wanted: bool) -> Vec<Piece> {
        let test = test.bare();
        if let Some(named) = self.variable(test).and_then(|variable| variable.test) {
            return self.clause(named, wanted);
        }

        let comparison = COMPARISONS.iter().find(|(sign, ..)| *sign == test.operator());
        match (test.kind, test.operator(), &test.children[..], comparison) {
            ("unary_expression", "!", [operand], _) => self.clause(operand, !wanted),
            ("binary_expression", "&&" | "||", [left, right], _) => {
                let joint = if wanted == (test.operator() == "&&") { " and " } else { ", or " };
                joined([self.clause(left, wanted), literal(joint), self.clause(right, wanted)])
            }
            ("binary_expression", _, [left, right], Some(&(sign, verb, opposite))) => {
                let verb = if wanted { verb } else { opposite };
                match (left.bare().operator(), &left.bare().children[..], right.first()) {
                    ("%", [number, divisor], "0") if sign.ends_with('=') => joined([
                        self.operand(number),
                        literal(format!(" must {verb} a multiple of ")),
                        self.operand(divisor),
                    ]),
                    (.., "nullptr" | "NULL") => joined([
                        self.operand(left),
                        literal(if verb == "be" { " must not be given" } else { " must be given" }),
                    ]),
                    _ => joined([self.operand(left), literal(format!(" must {verb} ")), self.operand(right)]),
                }
            }
            _ => self.property(test, wanted),
        }
    }

    /// A call such as `is_contiguous(a)`, or a flag.
    fn property(&mut self, test: &'r Node<'a>, wanted: bool) -> Vec<Piece> {
        let must = if wanted { " must " } else { " must not " };
        let name = last_name(test);
        let arguments = test.child("arguments").map_or(&[][..], |list| &list.children);
        let words = format!(" {}", name.to_snake_case().replace('_', " "));
        let guessed =
            words.split_once(" is ").map(|(_, rest)| format!("be {rest}")).filter(|_| arguments.len() == 1);
        let stated = self.cpp.request.registry.schema.code.properties.get(name).cloned();

        match (stated.or(guessed), arguments) {
            (Some(phrase), []) => literal(format!("the device{must}{phrase}")),
            (Some(phrase), [only]) => joined([self.operand(only), literal(format!("{must}{phrase}"))]),
            (Some(phrase), [first, second, ..]) => joined([
                self.operand(first),
                literal(" and "),
                self.operand(second),
                literal(format!("{must}{phrase}")),
            ]),
            _ if matches!(self.expr(test).ty, Ty::Pointer(_)) => {
                joined([self.operand(test), literal(format!("{must}be given"))])
            }
            _ => literal(format!("`{}`{must}hold", tokens::shown(test.tokens))),
        }
    }

    /// The part of the node that an expression is, or else its source.
    fn operand(&mut self, node: &'r Node<'a>) -> Vec<Piece> {
        let node = node.bare();
        let joint =
            ARITHMETIC.iter().find(|(sign, _)| node.kind == "binary_expression" && *sign == node.operator());
        if let (Some(&(_, joint)), [left, right]) = (joint, &node.children[..]) {
            return joined([self.operand(left), literal(joint), self.operand(right)]);
        }

        let source = self.constant(Value::text(format!("`{}`", tokens::shown(node.tokens)), None));
        let Typed { id, ty } = self.expr(node);
        // An enumerator's name says more than its number.
        let is_named = matches!(ty, Ty::Enum(_))
            && matches!(self.builder.get(id), Expr::Const(Value { kind: Kind::Integer(_), .. }));
        let described = self.op(Op::Describe, [id]);
        let value = if is_named { source } else { self.op(Op::OrElse, [described, source]) };
        vec![Piece::Hole { value, placeholder: String::new(), is_quoted: false }]
    }
}
