//! One comparison or property in words.

use heck::ToSnakeCase;
use opsheet_engine::Value;
use opsheet_engine::form::{ExprId, Op};
use opsheet_source::cpp::{Node, Ty, tokens};

use super::demands::Wanted;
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

/// The two sides of a comparison, with the words between them.
fn comparison<'r, 'a>((test, wanted): Wanted<'r, 'a>) -> Option<(&'r Node<'a>, &'static str, &'r Node<'a>)> {
    let ("binary_expression", [left, right]) = (test.kind, &test.children[..]) else { return None };
    let &(_, verb, opposite) = COMPARISONS.iter().find(|(sign, ..)| *sign == test.operator())?;
    Some((left.bare(), if wanted { verb } else { opposite }, right))
}

/// What a lambda of one statement returns.
fn returned<'r, 'a>(lambda: &'r Node<'a>) -> Option<&'r Node<'a>> {
    let [statement] = &lambda.child("body")?.children[..] else { return None };
    statement.children.first().map(Node::bare)
}

impl<'r, 'a> Lowering<'_, 'r, 'a> {
    /// The words for one test, or for several comparisons of one value.
    pub(super) fn clause(&mut self, tests: &[Wanted<'r, 'a>]) -> ExprId {
        let Some((left, verb, right)) = comparison(tests[0]) else {
            return self.about_items(tests[0]).unwrap_or_else(|| self.property(tests[0]));
        };

        match (left.operator(), &left.children[..], right.first()) {
            ("%", [number, divisor], "0") if verb.ends_with("be") => {
                let [number, divisor] = [number, divisor].map(|operand| Err(self.operand(operand)));
                self.phrase(&[number, Ok(" must "), Ok(verb), Ok(" a multiple of "), divisor])
            }
            (.., "nullptr" | "NULL") => {
                let subject = Err(self.operand(left));
                self.phrase(&[
                    subject,
                    Ok(if verb == "be" { " must not be given" } else { " must be given" }),
                ])
            }
            _ => {
                let mut parts = vec![Err(self.operand(left)), Ok(" must "), Ok(verb)];
                for (position, (.., value)) in tests.iter().filter_map(|&test| comparison(test)).enumerate() {
                    parts.push(Ok(match position {
                        0 => " ",
                        _ if position + 1 == tests.len() => " or ",
                        _ => ", ",
                    }));
                    parts.push(Err(self.operand(value)));
                }
                self.phrase(&parts)
            }
        }
    }

    /// A call such as `std::all_of(sizes.begin(), sizes.end(), test)`.
    fn about_items(&mut self, (call, wanted): Wanted<'r, 'a>) -> Option<ExprId> {
        let name = Some(last_name(call)).filter(|name| ["all_of", "any_of", "none_of"].contains(name))?;
        let [first, _, lambda] = &call.child("arguments")?.children[..] else { return None };
        let method = first.child("left").unwrap_or(first).child("function")?;
        let container = Err(self.operand(method.child("argument")?));

        let is_for_each = first.kind == "call_expression" && wanted != (name == "any_of");
        let test = returned(lambda).and_then(|test| comparison((test, name == "all_of")));
        Some(match test {
            Some((item, verb, value))
                if is_for_each && item.tokens.len() == 1 && value.kind == "number_literal" =>
            {
                let value = Err(self.operand(value));
                match verb {
                    "not be" => self.phrase(&[container, Ok(" must not contain "), value]),
                    _ => self.phrase(&[
                        Ok("each value of "),
                        container,
                        Ok(" must "),
                        Ok(verb),
                        Ok(" "),
                        value,
                    ]),
                }
            }
            _ => self.phrase(&[Ok("some values of "), container, Ok(" are not supported")]),
        })
    }

    /// A call such as `is_contiguous(a)`, or a flag.
    fn property(&mut self, (test, wanted): Wanted<'r, 'a>) -> ExprId {
        let must = Ok(if wanted { " must " } else { " must not " });
        let name = last_name(test);
        let arguments = test.child("arguments").map_or(&[][..], |list| &list.children);

        let words = format!(" {}", name.to_snake_case().replace('_', " "));
        let guessed = words.split_once(" is ").map(|(_, rest)| format!("be {rest}"));
        let stated = self.cpp.request.registry.schema.code.properties.get(name).cloned();
        let phrase = stated.or(guessed.filter(|_| arguments.len() == 1));

        match (phrase.as_deref(), arguments) {
            (Some(sentence), _) if sentence.contains(" must ") => self.phrase(&[Ok(sentence)]),
            (Some(phrase), []) => self.phrase(&[Ok("the device"), must, Ok(phrase)]),
            (Some(phrase), [only]) => {
                let subject = Err(self.operand(only));
                self.phrase(&[subject, must, Ok(phrase)])
            }
            (Some(phrase), [first, second, ..]) => {
                let [first, second] = [first, second].map(|operand| Err(self.operand(operand)));
                self.phrase(&[first, Ok(" and "), second, must, Ok(phrase)])
            }
            _ if matches!(self.expr(test).ty, Ty::Pointer(_)) => {
                let subject = Err(self.operand(test));
                self.phrase(&[subject, must, Ok("be given")])
            }
            _ => {
                let shown = if arguments.is_empty() { tokens::shown(test.tokens) } else { name.to_owned() };
                let verb = if test.kind == "call_expression" { "return" } else { "be" };
                self.phrase(&[Ok(&format!("`{shown}` must {verb} {wanted}"))])
            }
        }
    }

    /// The part of the node that an expression is, or else its source.
    fn operand(&mut self, node: &'r Node<'a>) -> ExprId {
        let node = node.bare();
        let joint =
            ARITHMETIC.iter().find(|(sign, _)| node.kind == "binary_expression" && *sign == node.operator());
        if let (Some(&(_, joint)), [left, right]) = (joint, &node.children[..]) {
            let [left, right] = [left, right].map(|operand| Err(self.operand(operand)));
            return self.phrase(&[left, Ok(joint), right]);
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
