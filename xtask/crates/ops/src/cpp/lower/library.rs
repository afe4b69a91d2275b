//! Lowers the language's casts and the standard library's functions.

use opsheet_engine::form::{Builder, Expr, ExprId, Op};
use opsheet_engine::{Cause, Kind, Site, Value};
use opsheet_source::cpp::{Meaning, Node, Ty};

use super::calls::Call;
use super::exprs::last_name;
use super::messages::remark;
use super::{Lowering, Typed, is_same};
use crate::cpp::vocabulary::{CHANGING, is_status, means_success};

/// The functions that return their argument, perhaps as another type.
const SAME: [&str; 13] = [
    "SafeInt",
    "cref",
    "const_cast",
    "dynamic_cast",
    "forward",
    "make_optional",
    "make_span",
    "move",
    "narrow",
    "narrow_cast",
    "ref",
    "reinterpret_cast",
    "static_cast",
];

impl<'r, 'a> Lowering<'_, 'r, 'a> {
    /// The calls that need their arguments as syntax, or that call no function.
    pub(super) fn special_call(
        &mut self,
        node: &'r Node<'a>,
        name: &'a str,
        types: &[Ty<'a>],
        meaning: Option<&Meaning<'a>>,
        arguments: &'r [Node<'a>],
    ) -> Option<Typed<'a>> {
        let first_type = || types.first().cloned().unwrap_or_default();
        Some(match (name, arguments, meaning?) {
            (_, [only], _) if SAME.contains(&name) => {
                let value = self.initialised(&first_type(), only);
                Typed { id: value.id, ty: types.first().cloned().unwrap_or(value.ty) }
            }
            ("make_unique" | "make_shared", ..) => {
                let id = self.construct(&first_type(), arguments, node.tokens, false).id;
                Typed { id, ty: Ty::Pointer(first_type().into()) }
            }
            ("assert" | "static_assert", ..) => self.remarked_assertion(node, arguments).into(),
            _ if never_returns(name) && (!name.contains('_') || is_same(self.discarded, node)) => {
                self.failure(node, Cause::Refusal).into()
            }
            ("all_of" | "any_of" | "none_of" | "find", [first, _, third], Meaning::Foreign(..)) => {
                self.algorithm(name, first, third)?
            }
            (_, _, Meaning::Type(ty)) if *ty != Ty::Unknown => {
                self.construct(ty, arguments, node.tokens, false)
            }
            (_, [], Meaning::Functions(_) | Meaning::Foreign(..))
                if means_success(name) && node.tokens.iter().any(|token| token.text.contains("Status")) =>
            {
                self.success(Ty::named("Status"))
            }
            (_, _, Meaning::Foreign(..))
                if is_status(&self.cpp.names, &Ty::named(name)) && name.starts_with(char::is_uppercase)
                    || is_foreign_type(name) =>
            {
                self.construct(&Ty::Named(name, types.into()), arguments, node.tokens, false)
            }
            _ => return None,
        })
    }

    /// Lowers an `assert` that has a message. A release build leaves it out, so no node is certain to fail it.
    fn remarked_assertion(&mut self, call: &'r Node<'a>, arguments: &'r [Node<'a>]) -> ExprId {
        let [test] = arguments else { return Builder::UNKNOWN };
        let Some(words) = remark(test).and_then(|text| self.words(std::slice::from_ref(text))) else {
            return Builder::UNKNOWN;
        };

        let holds = self.test(test);
        let holds = self.add(Expr::Any(vec![holds, Builder::UNKNOWN]));
        let failure = self.fail(Some(words), Cause::Assertion, None, call.tokens);
        let site = self.site(test);
        self.builder.assert(holds, site, failure)
    }

    /// Lowers a function of `<algorithm>` that goes over a whole container.
    fn algorithm(&mut self, name: &str, first: &'r Node<'a>, third: &'r Node<'a>) -> Option<Typed<'a>> {
        let container = first.child("function")?.child("argument")?;
        if !last_name(first).ends_with("begin") {
            return None;
        }

        let container = self.expr(container).id;
        let operand = self.expr(third).id;
        let id = match name {
            "find" => return Some(self.found(container, operand, Builder::UNKNOWN)),
            "all_of" => self.op(Op::EachItem, [container, operand]),
            _ => self.op(Op::AnyItem, [container, operand]),
        };
        Some(Typed { id: if name == "none_of" { self.op(Op::Not, [id]) } else { id }, ty: Ty::named("bool") })
    }

    /// Lowers the result of `find`. An iterator is treated as its item, and a container's end as `None`.
    fn found(&mut self, container: ExprId, key: ExprId, item: ExprId) -> Typed<'a> {
        let is_there = self.op(Op::In, [key, container]);
        let item = self.op(Op::Wrap, [item]);
        let end = self.constant(Kind::None(0));
        self.builder.branch(is_there, Site(0), item, end).into()
    }

    /// A function that isn't followed, and whose name says what it gives.
    pub(super) fn library_function(&mut self, call: &Call<'r, 'a>) -> Option<Typed<'a>> {
        Some(match (call.name, &call.types[..], &call.arguments[..]) {
            ("size" | "strlen", [], [only]) => self.op(Op::Length, [only.id]).into(),
            ("make_pair" | "make_tuple", _, all) => {
                self.add(Expr::List(all.iter().map(|item| item.id).collect())).into()
            }
            // As in `GetType<float>()`.
            (name, [element], []) if name.contains("Type") && !name.contains("Sequence") => {
                self.element(element).into()
            }
            _ => return None,
        })
    }

    /// A method of a container, a string or a smart pointer.
    pub(super) fn library_method(&mut self, call: &Call<'r, 'a>) -> Option<Typed<'a>> {
        let receiver = call.receiver.as_ref()?;
        let Typed { id: object, ty } = receiver.value.clone();
        let item = |id| Typed { id, ty: ty.item() };
        Some(match (call.name, &call.arguments[..]) {
            ("size" | "length", []) => self.op(Op::Length, [object]).into(),
            ("empty", []) if self.cpp.names.name_of(&ty).starts_with("string") => {
                let nothing = self.constant(Value::text("", None));
                self.op(Op::Equal, [object, nothing]).into()
            }
            ("empty", []) => self.op(Op::IsEmpty, [object]).into(),
            ("c_str" | "get", []) => Typed { id: object, ty },
            ("value", []) if matches!(ty, Ty::Pointer(_)) => item(object),
            ("has_value", []) => {
                let is_none = self.op(Op::IsNone, [object]);
                self.op(Op::Not, [is_none]).into()
            }
            // The result is zero, and so false, if they are equal.
            ("compare", [other]) => {
                let is_equal = self.op(Op::Equal, [object, other.id]);
                self.op(Op::Not, [is_equal]).into()
            }
            ("starts_with", [start]) => self.op(Op::StartsWith, [object, start.id]).into(),
            ("ends_with", [end]) => self.op(Op::EndsWith, [object, end.id]).into(),
            // The result is zero, and so false, if the text starts with the argument.
            ("rfind", [start, _]) if call.nodes[1].first() == "0" => {
                let starts_so = self.op(Op::StartsWith, [object, start.id]);
                self.op(Op::Not, [starts_so]).into()
            }
            ("at", [key]) => item(self.op(Op::Index, [object, key.id])),
            ("front" | "back", []) => {
                let position = self.constant(Kind::Integer(if call.name == "front" { 0 } else { -1 }));
                item(self.op(Op::Index, [object, position]))
            }
            ("count" | "contains", [key]) => self.op(Op::In, [key.id, object]).into(),
            ("end" | "cend", []) => self.constant(Kind::None(0)).into(),
            ("find", [key]) if !self.cpp.names.name_of(&ty).starts_with("string") => {
                let value = self.op(Op::Get, [object, key.id]);
                let entry = self.add(Expr::List(vec![key.id, value]));
                self.found(object, key.id, entry)
            }
            // A list of errors is reported in the end.
            ("push_back", [error]) if is_status(&self.cpp.names, &error.ty) => {
                self.op(Op::Report, [error.id]).into()
            }
            (name, arguments) if CHANGING.contains(&name) => {
                // An iterator lets an algorithm write, unless it is only one of a pair that is read.
                let is_iterator = matches!(name, "begin" | "data" | "rbegin");
                let used = arguments.iter().map(|argument| argument.id).chain([object]).collect();
                let mut statements = vec![self.add(Expr::Unknown(used))];
                if let Some(place) = receiver.place
                    && (!is_iterator || self.may_write_through(call))
                {
                    statements.push(self.forget(place));
                }
                statements.push(Builder::UNKNOWN);
                self.builder.block(statements).into()
            }
            _ => return None,
        })
    }

    /// Whether the container of a call is a variable that wasn't declared `const`.
    fn may_write_through(&self, call: &Call<'r, 'a>) -> bool {
        let variable = self.variables.iter().rfind(|variable| call.tokens[0].is(variable.name));
        variable.is_none_or(|variable| !variable.is_constant)
    }
}

/// Whether a name that no header declares is one of the language's or the library's types.
fn is_foreign_type(name: &str) -> bool {
    name.ends_with("_t")
        || [
            "bool",
            "double",
            "float",
            "int",
            "long",
            "set",
            "string",
            "string_view",
            "unordered_map",
            "unordered_set",
            "unsigned",
            "vector",
        ]
        .contains(&name)
}

/// Whether a function's name says that it ends the program.
pub(super) fn never_returns(name: &str) -> bool {
    name == "exit" || name == "terminate" || name == "abort" || name.ends_with("_abort")
}
