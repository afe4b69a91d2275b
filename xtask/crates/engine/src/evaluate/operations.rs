//! The operations on single values: types, tests, optional values and arithmetic.

use super::Evaluator;
use super::containers::{container_type, element_type, wrapped};
use crate::data_type::numbered;
use crate::form::{Op, Template};
use crate::{Condition, Function, Kind, Name, Part, Site, Type, Value, data_type_named};

impl Evaluator<'_> {
    pub(super) fn operation(&mut self, op: &Op, mut operands: Vec<Value>, site: Site) -> Value {
        if self.frame.has_ended {
            return Value::default();
        }

        // `+` and `%` build a text if an operand is one, and are arithmetic otherwise.
        if let Op::Fill(template @ (Template::Sum | Template::Percent), _) = op {
            let (text_operands, numeric_op) =
                if *template == Template::Sum { (2, &Op::Add) } else { (1, &Op::Remainder) };
            if !operands.iter().take(text_operands).any(super::texts::is_text) {
                return self.operation(numeric_op, operands, site);
            }
        }

        let inspected = inspected_operands(op);
        if let Some(at) =
            operands.iter().take(inspected).position(|value| matches!(value.kind, Kind::Choice(_)))
        {
            let choice = std::mem::take(&mut operands[at]);
            return self.for_each_case(&choice, &mut |evaluator, case| {
                operands[at] = case.clone();
                evaluator.operation(op, operands.clone(), site)
            });
        }

        let known = self
            .on_types(op, &operands, site)
            .or_else(|| self.test_of(op, &operands).map(Value::from))
            .or_else(|| self.on_optional(op, &operands, site))
            .or_else(|| self.on_collections(op, &operands, site))
            .or_else(|| self.on_texts(op, &operands))
            .or_else(|| arithmetic(op, &operands));
        known.unwrap_or_else(|| {
            self.frame.summary.runs_unseen = true;
            for operand in &operands {
                self.escape(operand);
            }
            Value::default()
        })
    }

    fn on_types(&mut self, op: &Op, operands: &[Value], site: Site) -> Option<Value> {
        let first = operands.first()?;
        let ty = || first.ty.as_deref().cloned().unwrap_or_default();
        Some(match op {
            Op::Convert | Op::TryConvert => {
                self.frame.summary.may_fail_unseen |=
                    *op == Op::TryConvert && !matches!(first.kind, Kind::Term(..));
                // An object becomes another, of which only its words as an error are known.
                let is_object = matches!(first.kind, Kind::Record(_) | Kind::Foreign(_) | Kind::Present(_));
                if is_object && super::failures::words_of(first).is_none() {
                    return None;
                }
                let ty = if is_object { first.ty.clone() } else { None };
                Value { ty, kind: first.kind.clone() }
            }
            Op::NumberedType => match first.kind {
                Kind::Integer(number) => Kind::Foreign(numbered(number)?.into()).into(),
                _ => first.clone(),
            },
            Op::Renumber => {
                let is_fact = matches!(first.kind, Kind::Term(..) | Kind::Part(Part::Port(_)))
                    || first.variant().is_some_and(|name| data_type_named(name).is_some());
                self.frame.summary.may_fail_unseen |= !is_fact;
                if !is_fact {
                    return None;
                }
                first.kind.clone().into()
            }
            Op::Typed => self.typed(first.clone(), operands.get(1)?, site),
            Op::Annotated if first.symbol().is_some() && matches!(first.kind, Kind::Record(_)) => {
                first.clone()
            }
            Op::Annotated => Value { ty: operands.get(1)?.ty.clone().or(first.ty.clone()), ..first.clone() },
            Op::OrElse if *first == Value::default() => operands.get(1)?.clone(),
            Op::Same | Op::OrElse => first.clone(),
            Op::DefaultOf if self.may_be_list_attribute(first) => Value::list(Vec::new()),
            Op::OnlyFact if matches!(first.kind, Kind::Term(..)) => first.clone(),
            Op::DefaultOf | Op::OnlyFact => Value::default(),
            Op::Subject if first.exact_text().is_some() => first.clone(),
            Op::Subject => Value { kind: Kind::Name, ty: first.ty.clone() },
            Op::TypeOf if first.ty.is_none() => Value::default(),
            Op::TypeOf => Value { kind: Kind::Type, ty: first.ty.clone() },
            Op::Instantiate => Value::of_type(Type { arguments: operands[1..].to_vec(), ..ty() }),
            Op::TypeArgument(position) => ty().arguments.get(*position).cloned().unwrap_or_default(),
            Op::Container => Value { kind: Kind::Type, ty: container_type(first) },
            Op::Partial(names) => partial(operands, names)?,
            Op::Member => {
                let name = self.exact(operands.get(1)?)?;
                self.field(first, &name)
            }
            _ => return None,
        })
    }

    fn test_of(&mut self, op: &Op, operands: &[Value]) -> Option<Condition> {
        let first = operands.first()?;
        Some(match op {
            Op::Not => {
                let truth = self.truth(first);
                truth.opposite()
            }
            Op::Equal => match (&first.kind, operands.get(1)?, operands.get(2)) {
                (Kind::Name, constant, Some(label)) if constant.exact_text().is_none() => {
                    self.equal(first, label)
                }
                (_, second, _) => self.equal(first, second),
            },
            Op::Less => self.ordered(first, operands.get(1)?, 1),
            Op::AtMost => self.ordered(first, operands.get(1)?, 0),
            Op::In => self.is_in(first, operands.get(1)?),
            Op::Contains => self.is_in(operands.get(1)?, first),
            Op::IsNone => self.is_none(first),
            Op::IsFailed if first.kind == Kind::Unknown => Condition::OPAQUE,
            Op::IsFailed => matches!(first.kind, Kind::Failed(_)).into(),
            Op::IsFunction | Op::IsDictionary => match first.kind {
                Kind::Function(_) => (*op == Op::IsFunction).into(),
                Kind::Map(_) => (*op == Op::IsDictionary).into(),
                Kind::List(_)
                | Kind::Text(_)
                | Kind::Integer(_)
                | Kind::Float(_)
                | Kind::None(_)
                | Kind::Type => Condition::NEVER,
                _ => Condition::OPAQUE,
            },
            Op::IsMessage => self.is_message(first),
            Op::IsVariant(name) => self.is_variant(first, name),
            Op::Holds(name) => self.holds(first, name),
            _ => return None,
        })
    }

    fn on_optional(&mut self, op: &Op, operands: &[Value], site: Site) -> Option<Value> {
        let first = operands.first()?;
        let kind = match (op, &first.kind) {
            (Op::Wrap, _) => return Some(wrapped(first.clone())),
            (Op::Transpose, Kind::None(layers @ (0 | 1))) => Kind::None(1 - layers),
            (Op::Transpose, Kind::Present(_)) => return Some(first.only_type()),
            (Op::Transpose, _) => return Some(first.clone()),

            (Op::Report, Kind::Failed(failures)) => {
                self.fail_again(failures, true);
                return Some(Value::default());
            }
            (Op::Report, _) => return Some(Value::default()),
            (Op::Propagate | Op::Unwrap, Kind::Failed(failures)) => {
                self.fail_again(failures, *op == Op::Propagate);
                return self.end_path(false);
            }
            (Op::Unwrap, Kind::None(0)) => {
                self.fail_implicitly(Condition::ALWAYS, site, false);
                return self.end_path(false);
            }
            (Op::Propagate, Kind::Unknown) => {
                self.frame.summary.may_fail_unseen = true;
                Kind::Unknown
            }
            (Op::Propagate, Kind::None(0)) => Kind::None(0),
            // The test before this has sent these cases elsewhere.
            (Op::Content, Kind::None(0) | Kind::Failed(_)) => return self.end_path(true),
            (Op::Content | Op::Propagate | Op::Unwrap, Kind::None(layers)) => Kind::None(layers - 1),
            (Op::Content | Op::Propagate | Op::Unwrap, Kind::Present(1)) => Kind::Unknown,
            (Op::Content | Op::Propagate | Op::Unwrap, Kind::Present(layers)) => Kind::Present(layers - 1),
            (Op::Content | Op::Propagate | Op::Unwrap, other) => other.clone(),

            (Op::Payload(variant, field), _) => return self.payload(first, variant, field),
            _ => return None,
        };
        Some(Value { kind, ty: if *op == Op::Transpose { first.ty.clone() } else { inner_type(first) } })
    }

    fn holds(&mut self, value: &Value, variant: &Name) -> Condition {
        if matches!(value.kind, Kind::Term(..)) { Condition::OPAQUE } else { self.is_variant(value, variant) }
    }

    fn payload(&mut self, value: &Value, variant: &Name, field: &Name) -> Option<Value> {
        if self.holds(value, variant).is_never() {
            return self.end_path(true);
        }

        Some(match &value.kind {
            Kind::Record(record) => record.field(field).cloned().unwrap_or_default(),
            // The variant for an operator holds what was parsed from its node.
            Kind::Name if &**field == "0" => {
                self.note_use(&Part::Node.into());
                Part::Parameters.into()
            }
            // A variant of a tensor or attribute holds that same one.
            Kind::Term(..) | Kind::Part(Part::Port(_) | Part::Node) if &**field == "0" => {
                value.kind.clone().into()
            }
            _ => return None,
        })
    }

    #[expect(clippy::unnecessary_wraps, reason = "it is the result of an operation")]
    fn end_path(&mut self, is_impossible: bool) -> Option<Value> {
        self.frame.has_ended = true;
        self.frame.has_escaped |= is_impossible && self.frame.path.is_always();
        Some(Value::default())
    }
}

/// How many leading operands an operation looks into. If one of them is a choice, each of its cases is evaluated
/// separately.
fn inspected_operands(op: &Op) -> usize {
    match op {
        Op::Same
        | Op::OrElse
        | Op::DefaultOf
        | Op::TypeOf
        | Op::Instantiate
        | Op::Not
        | Op::Equal
        | Op::Describe
        | Op::Fill(..) => 0,
        Op::Less
        | Op::AtMost
        | Op::In
        | Op::Contains
        | Op::Add
        | Op::Subtract
        | Op::Multiply
        | Op::Index
        | Op::Get => 2,
        _ => 1,
    }
}

/// The type inside an optional value. One that is known not to be a container stays as it is.
fn inner_type(value: &Value) -> Option<std::rc::Rc<Type>> {
    element_type(value).or_else(|| value.ty.clone())
}

fn partial(operands: &[Value], names: &[Name]) -> Option<Value> {
    let (callee, arguments) = operands.split_first()?;
    let Kind::Function(function) = &callee.kind else { return Some(callee.clone()) };
    let (positional, named) = arguments.split_at_checked(arguments.len().checked_sub(names.len())?)?;

    let mut function = Function::clone(function);
    function.positional.extend_from_slice(positional);
    function.named.extend(names.iter().cloned().zip(named.iter().cloned()));
    Some(function.into())
}

fn arithmetic(op: &Op, operands: &[Value]) -> Option<Value> {
    let [first, second] = operands else { return None };
    let kind = match (op, &first.kind, &second.kind) {
        (_, Kind::Integer(first), Kind::Integer(second)) => Kind::Integer(integer(op, *first, *second)?),
        (Op::Add | Op::Subtract, Kind::Term(term, offset), Kind::Integer(number)) => {
            Kind::Term(term.clone(), integer(op, *offset, *number)?)
        }
        (Op::Add, Kind::Integer(number), Kind::Term(term, offset)) => {
            Kind::Term(term.clone(), number.checked_add(*offset)?)
        }
        _ => return None,
    };
    Some(kind.into())
}

fn integer(op: &Op, first: i64, second: i64) -> Option<i64> {
    match op {
        Op::Add => first.checked_add(second),
        Op::Subtract => first.checked_sub(second),
        Op::Multiply => first.checked_mul(second),
        Op::Divide if first.checked_rem(second)? == 0 => first.checked_div(second),
        Op::Remainder if first >= 0 && second > 0 => Some(first % second),
        Op::Shift => first.checked_mul(2_i64.checked_pow(second.try_into().ok()?)?),
        Op::Union => Some(first | second),
        _ => None,
    }
}
