//! Puts one comparison or property into words.

use heck::ToSnakeCase;
use opsheet_engine::Value;
use opsheet_engine::form::{ExprId, Op};
use opsheet_source::cpp::{Node, Ty, tokens};

use super::demands::Expectation;
use super::demands::Fragment::{TextOf, Words};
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

impl<'r, 'a> Lowering<'_, 'r, 'a> {
    /// The words for one test, or for several comparisons of one value.
    pub(super) fn clause(&mut self, tests: &[Expectation<'r, 'a>]) -> ExprId {
        let Some((left, verb, right)) = comparison(tests[0]) else {
            return self.about_items(tests[0]).unwrap_or_else(|| self.property(tests[0]));
        };

        match (left.operator(), &left.children[..], right.first()) {
            ("%", [number, divisor], "0") if verb.ends_with("be") => {
                let number = TextOf(self.operand(number));
                let divisor = TextOf(self.operand(divisor));
                self.phrase(&[number, Words(" must "), Words(verb), Words(" a multiple of "), divisor])
            }
            (.., "nullptr" | "NULL") => {
                let subject = TextOf(self.operand(left));
                let demand = if verb == "be" { " must not be given" } else { " must be given" };
                self.phrase(&[subject, Words(demand)])
            }
            _ => {
                let mut parts = vec![TextOf(self.operand(left)), Words(" must "), Words(verb)];
                for (position, (.., value)) in tests.iter().filter_map(|&test| comparison(test)).enumerate() {
                    parts.push(Words(match position {
                        0 => " ",
                        _ if position + 1 == tests.len() => " or ",
                        _ => ", ",
                    }));
                    parts.push(TextOf(self.operand(value)));
                }
                self.phrase(&parts)
            }
        }
    }

    /// A call such as `std::all_of(sizes.begin(), sizes.end(), test)`.
    fn about_items(&mut self, (call, wanted): Expectation<'r, 'a>) -> Option<ExprId> {
        let name = last_name(call);
        if !["all_of", "any_of", "none_of"].contains(&name) {
            return None;
        }

        let [first, _, lambda] = &call.child("arguments")?.children[..] else { return None };
        let method = first.child("left").unwrap_or(first).child("function")?;
        let container = TextOf(self.operand(method.child("argument")?));

        let is_for_each = first.kind == "call_expression" && wanted != (name == "any_of");
        let test = returned(lambda).and_then(|test| comparison((test, name == "all_of")));
        Some(match test {
            Some((item, verb, value))
                if is_for_each && item.tokens.len() == 1 && value.kind == "number_literal" =>
            {
                let value = TextOf(self.operand(value));
                match verb {
                    "not be" => self.phrase(&[container, Words(" must not contain "), value]),
                    _ => self.phrase(&[
                        Words("each value of "),
                        container,
                        Words(" must "),
                        Words(verb),
                        Words(" "),
                        value,
                    ]),
                }
            }
            _ => self.phrase(&[Words("some values of "), container, Words(" are not supported")]),
        })
    }

    /// A call such as `is_contiguous(a)`, or a flag.
    fn property(&mut self, (test, wanted): Expectation<'r, 'a>) -> ExprId {
        let must = Words(if wanted { " must " } else { " must not " });
        let name = last_name(test);
        let arguments = test.child("arguments").map_or(&[][..], |list| &list.children);

        let words = format!(" {}", name.to_snake_case().replace('_', " "));
        let guessed = words.split_once(" is ").map(|(_, rest)| format!("be {rest}"));
        let stated = self.cpp.request.registry.schema.code.properties.get(name).cloned();
        let phrase = if arguments.len() == 1 { stated.or(guessed) } else { stated };

        match (phrase.as_deref(), arguments) {
            (Some(sentence), _) if sentence.contains(" must ") => self.phrase(&[Words(sentence)]),
            (Some(phrase), []) => self.phrase(&[Words("the device"), must, Words(phrase)]),
            (Some(phrase), [only]) => {
                let subject = TextOf(self.operand(only));
                self.phrase(&[subject, must, Words(phrase)])
            }
            (Some(phrase), [first, second, ..]) => {
                let first = TextOf(self.operand(first));
                let second = TextOf(self.operand(second));
                self.phrase(&[first, Words(" and "), second, must, Words(phrase)])
            }
            _ if matches!(self.expr(test).ty, Ty::Pointer(_)) => {
                let subject = TextOf(self.operand(test));
                self.phrase(&[subject, must, Words("be given")])
            }
            _ => {
                let shown = if arguments.is_empty() { tokens::shown(test.tokens) } else { name.to_owned() };
                let verb = if test.kind == "call_expression" { "return" } else { "be" };
                self.phrase(&[Words(&format!("`{shown}` must {verb} {wanted}"))])
            }
        }
    }

    /// Describes an expression as the part of the node that it is, or else by its source.
    fn operand(&mut self, node: &'r Node<'a>) -> ExprId {
        let node = node.bare();
        let joint =
            ARITHMETIC.iter().find(|(sign, _)| node.kind == "binary_expression" && *sign == node.operator());
        if let (Some(&(_, joint)), [left, right]) = (joint, &node.children[..]) {
            let left = TextOf(self.operand(left));
            let right = TextOf(self.operand(right));
            return self.phrase(&[left, Words(joint), right]);
        }

        let source = self.constant(Value::text(format!("`{}`", tokens::shown(node.tokens)), None));
        let Typed { id, ty } = self.expr(node);
        // An enumerator's name says more than its number.
        if matches!(ty, Ty::Enum(scope) if !self.cpp.vocabulary.has_words_for(scope)) {
            return source;
        }

        let described = self.op(Op::Describe, [id]);
        self.op(Op::OrElse, [described, source])
    }
}

/// The two sides of a comparison, with the words between them.
fn comparison<'r, 'a>(
    (test, wanted): Expectation<'r, 'a>,
) -> Option<(&'r Node<'a>, &'static str, &'r Node<'a>)> {
    let ("binary_expression", [left, right]) = (test.kind, &test.children[..]) else { return None };
    let &(_, verb, opposite) = COMPARISONS.iter().find(|(sign, ..)| *sign == test.operator())?;
    Some((left.bare(), if wanted { verb } else { opposite }, right))
}

/// What a lambda of one statement returns.
fn returned<'r, 'a>(lambda: &'r Node<'a>) -> Option<&'r Node<'a>> {
    let [statement] = &lambda.child("body")?.children[..] else { return None };
    statement.children.first().map(Node::bare)
}
