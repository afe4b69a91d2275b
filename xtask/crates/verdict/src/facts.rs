//! Evaluates a condition on one node, and describes what the node has.

use std::slice;

use opsheet_engine::{ANY_AXIS, Port, Set, Side, Term, Word};
use opsheet_models::network::{AttributeValue, Scalar};
use opsheet_ops::internal::{Case, Folding, Test};

use crate::step::Step;
use crate::value::{Origin, Value, position, product};

/// The longest list that is quoted whole.
const MAX_QUOTED: usize = 12;

/// A node as one runtime sees it.
#[derive(Clone, Copy)]
pub(crate) struct Facts<'f> {
    pub(crate) step: &'f Step<'f>,
    pub(crate) folds: Option<Folding>,
}

/// Whether a node meets one case of a condition.
pub(crate) enum Answer {
    /// A test fails.
    No,
    /// Every test holds. These are the terms that were tested.
    Yes(Vec<Term>),
    /// None fails, and these can't be decided.
    Unknown(Vec<Term>),
}

/// What a node has for a term.
enum Fact {
    Is(Word),
    /// An attribute that is set, to a tensor, a graph or a very long list.
    IsSet,
    /// It is about an input or an item that isn't there, so no test of it holds.
    Undefined,
    Unknown,
}

/// Returns the first yes, or else the last unknown answer, or else no.
fn any(answers: impl Iterator<Item = Answer>) -> Answer {
    let mut best = Answer::No;
    for answer in answers {
        match answer {
            Answer::Yes(_) => return answer,
            Answer::Unknown(_) => best = answer,
            Answer::No => {}
        }
    }
    best
}

impl Facts<'_> {
    pub(crate) fn answer(self, case: &Case) -> Answer {
        let mut ports = case.all_of.iter().filter_map(|Test(term, _)| term.port());
        let Some(Port { side, .. }) = ports.find(|port| port.index.is_none()) else {
            return self.answer_at(case, 0);
        };

        any((0..self.step.side(side).len()).map(|index| self.answer_at(case, index)))
    }

    /// Evaluates a case in which a test of "any input" or "any output" means the one at `index`.
    fn answer_at(self, case: &Case, index: usize) -> Answer {
        let terms: Vec<_> = case.all_of.iter().map(|Test(term, _)| term.at_port(index)).collect();
        let on_axis = |axis: i64| {
            let terms = terms.iter().map(|term| term.at_axis(axis));
            self.answer_of(terms.zip(case.all_of.iter().map(|Test(_, set)| set)))
        };

        let Some(term @ &Term::Extent(port, _)) =
            terms.iter().find(|term| matches!(term, Term::Extent(_, ANY_AXIS)))
        else {
            return on_axis(0);
        };

        match self.value(port).map(Value::rank) {
            Some(Some(rank)) => any((0..).take(rank).map(on_axis)),
            Some(None) if matches!(on_axis(0), Answer::No) => Answer::No,
            Some(None) => Answer::Unknown(vec![term.at_axis(0)]),
            None => Answer::No,
        }
    }

    fn answer_of<'t>(self, tests: impl Iterator<Item = (Term, &'t Set)>) -> Answer {
        let mut tested = Vec::new();
        let mut undecided = Vec::new();
        for (term, set) in tests {
            match self.holds(&term, set) {
                Some(false) => return Answer::No,
                Some(true) => tested.push(term),
                None => undecided.push(term),
            }
        }
        if undecided.is_empty() { Answer::Yes(tested) } else { Answer::Unknown(undecided) }
    }

    fn holds(self, term: &Term, set: &Set) -> Option<bool> {
        if self.is_ambiguous(term, set) {
            return None;
        }

        let absent = || Set::of([Word::Absent]);
        match self.fact(term) {
            Fact::Is(word) => Some(set.contains(&word)),
            Fact::IsSet if set.without(&absent()).is_empty() => Some(false),
            Fact::IsSet if set.or(&absent()) == Set::all() => Some(true),
            Fact::Undefined => Some(false),
            Fact::IsSet | Fact::Unknown => None,
        }
    }

    /// Whether the answer depends on how a loader tidies the node. Some drop the inputs that are left out, and some the
    /// outputs that nothing uses.
    fn is_ambiguous(self, term: &Term, set: &Set) -> bool {
        let has = |count: usize| count.try_into().is_ok_and(|count| set.contains(&Word::Integer(count)));
        match term {
            Term::Count(Side::Input) => {
                has(self.step.inputs.len()) != has(self.step.inputs.iter().flatten().count())
            }
            Term::Present(port) => {
                port.side == Side::Output && self.step.has_spare_output && self.value(*port).is_some()
            }
            _ => false,
        }
    }

    fn fact(self, term: &Term) -> Fact {
        if let Some(name) = term.attribute() {
            return of_attribute(term, self.step.attribute(name));
        }
        if let Some(port) = term.port() {
            return match (term, self.value(port)) {
                (Term::Present(_), value) => truth(value.is_some()),
                (_, Some(value)) => self.of_value(term, value).unwrap_or(Fact::Unknown),
                (_, None) => Fact::Undefined,
            };
        }

        match term {
            Term::Opset => self.step.operator.used.opset.map_or(Fact::Unknown, number),
            Term::Count(side) => number(self.step.side(*side).len()),
            Term::Difference(terms) => match terms.each_ref().map(|term| self.fact(term)) {
                [Fact::Is(Word::Integer(first)), Fact::Is(Word::Integer(second))] => {
                    first.checked_sub(second).map_or(Fact::Unknown, number)
                }
                [Fact::Undefined, _] | [_, Fact::Undefined] => Fact::Undefined,
                _ => Fact::Unknown,
            },
            _ => Fact::Unknown,
        }
    }

    fn value(&self, port: Port) -> Option<&Value> {
        self.step.side(port.side).get(port.index.unwrap_or(0))?.as_deref()
    }

    /// Whether the runtime computes the node when it loads the model. Quantised weights stay as they are.
    pub(crate) fn is_folded(self) -> bool {
        let is_constant = |value: &Value| {
            matches!(self.of_value(&Term::Constant(Port::input(0)), value), Some(Fact::Is(Word::Integer(1))))
        };
        self.step.operator_name() != "DequantizeLinear"
            && self.step.outputs.iter().flatten().all(|value| is_constant(value))
    }

    fn of_value(self, term: &Term, value: &Value) -> Option<Fact> {
        Some(match term {
            Term::Constant(_) => truth(match value.known_origin() {
                Origin::Stored => true,
                Origin::Constants => self.folds? >= Folding::Constants,
                Origin::Shapes if self.folds == Some(Folding::StaticShapes) => !value.is_dynamic,
                Origin::Shapes => self.folds? >= Folding::Shapes,
                Origin::Unknown => return None,
                Origin::Inputs => false,
            }),
            Term::DataType(_) => Fact::Is(Word::Text(value.type_name()?.into())),
            Term::Size(_) => number(product(value.tensor_shape()?)?),
            Term::Static(_) if self.folds == Some(Folding::StaticShapes) && value.is_dynamic => {
                truth(value.tensor_shape()?.iter().all(Option::is_some))
            }
            // A runtime may know more of a shape than is inferred here, and its user may fix a symbolic one.
            Term::Static(_) => value.tensor_shape().and_then(product).map(|_| truth(true))?,
            Term::Extent(_, axis) => {
                let shape = value.tensor_shape()?;
                match position(*axis, shape.len()) {
                    Some(axis) => number(shape[axis]?),
                    None => Fact::Undefined,
                }
            }
            _ => number(value.rank()?),
        })
    }

    /// Whether a term is about a shape that the file only claims.
    pub(crate) fn is_only_stated(self, term: &Term) -> bool {
        match term {
            Term::Difference(terms) => terms.iter().any(|term| self.is_only_stated(term)),
            Term::Rank(port) | Term::Extent(port, _) | Term::Size(port) => {
                self.value(*port).is_some_and(|value| value.is_rank_stated)
            }
            _ => false,
        }
    }

    /// What the node has for some terms, as in "`group` is 2, and the input `X` has 5 dimensions".
    pub(crate) fn found(self, terms: &[Term]) -> String {
        let parts = terms.iter().flat_map(|term| {
            if let Term::Difference(both) = term { &both[..] } else { slice::from_ref(term) }
        });

        let mut clauses = Vec::new();
        for term in parts {
            // Any other clause about an input implies that it is present.
            let has_same_port = |other: &Term| other != term && other.port() == term.port();
            if matches!(term, Term::Present(_)) && terms.iter().any(has_same_port) {
                continue;
            }
            let clause = self.clause(term);
            if !clauses.contains(&clause) {
                clauses.push(clause);
            }
        }
        clauses.join(", and ")
    }

    fn clause(self, term: &Term) -> String {
        if let Some(name) = term.attribute() {
            return format!("`{name}` is {}", describe_attribute(self.step.attribute(name)));
        }
        let subject = term.port().map(|port| self.step.port_name(port)).unwrap_or_default();
        let plural = |word: &Word| if *word == Word::Integer(1) { "" } else { "s" };

        match (term, self.fact(term)) {
            (Term::Opset, Fact::Is(opset)) => format!("the opset is {opset}"),
            (Term::Count(Side::Input), Fact::Is(count)) => format!("it has {count} input{}", plural(&count)),
            (Term::Count(Side::Output), Fact::Is(count)) => {
                format!("it has {count} output{}", plural(&count))
            }
            (Term::Present(_), Fact::Is(Word::Integer(1))) => format!("{subject} is given"),
            (Term::Present(_), _) => format!("{subject} is left out"),
            (Term::Constant(_), Fact::Is(Word::Integer(1))) => format!("{subject} is a constant"),
            (Term::Constant(_), _) => format!("{subject} isn't a constant"),
            (Term::DataType(_), Fact::Is(Word::Text(name))) => format!("{subject} is of type {name}"),
            (Term::Rank(_), Fact::Is(rank)) => format!("{subject} has {rank} dimension{}", plural(&rank)),
            (Term::Size(_), Fact::Is(size)) => format!("{subject} has {size} element{}", plural(&size)),
            (Term::Static(_), Fact::Is(Word::Integer(0))) => format!("{subject} has a symbolic size"),
            (Term::Static(_), Fact::Is(_)) => format!("the shape of {subject} is static"),
            (Term::Extent(_, axis), Fact::Is(extent)) => {
                format!("axis {axis} of {subject} has the size {extent}")
            }
            _ => format!("{} is unknown", self.topic(term)),
        }
    }

    /// Describes a term in words that can follow "depends on".
    pub(crate) fn topic(self, term: &Term) -> String {
        let subject = term.port().map(|port| self.step.port_name(port)).unwrap_or_default();
        match (term, term.attribute()) {
            (_, Some(name)) => format!("the value of `{name}`"),
            (Term::Constant(_), _) => format!("whether the runtime takes {subject} for a constant"),
            (Term::Present(_), _) => format!("whether the runtime drops {subject} if nothing uses it"),
            (Term::Count(_), _) => "whether the runtime counts an input that is left out".to_owned(),
            (Term::DataType(_), _) => format!("the type of {subject}"),
            (Term::Rank(_), _) => format!("the rank of {subject}"),
            (Term::Extent(..) | Term::Size(_) | Term::Static(_), _) => format!("the shape of {subject}"),
            (Term::Difference(terms), _) => {
                let is_known = matches!(self.fact(&terms[0]), Fact::Is(_));
                self.topic(&terms[usize::from(is_known)])
            }
            _ => "the opset".to_owned(),
        }
    }
}

fn of_attribute(term: &Term, value: Option<&AttributeValue>) -> Fact {
    match (term, value) {
        (Term::Attribute(_), None) => Fact::Is(Word::Absent),
        (Term::Any(..), None) => truth(false),
        (_, None) => Fact::Undefined,
        (Term::Attribute(_), Some(AttributeValue::Scalar(scalar))) => Fact::Is(word(scalar)),
        (Term::Length(_), Some(AttributeValue::List { length, .. })) => number(*length),
        (_, Some(AttributeValue::List { items, length })) if items.len() == *length => match term {
            Term::Item(_, index) => {
                position(*index, *length).map_or(Fact::Undefined, |item| Fact::Is(word(&items[item])))
            }
            Term::Any(_, wanted) => truth(items.iter().any(|item| wanted.contains(&word(item)))),
            _ => Fact::Is(Word::List(items.iter().map(word).collect())),
        },
        (Term::Attribute(_), Some(_)) => Fact::IsSet,
        _ => Fact::Unknown,
    }
}

fn describe_attribute(value: Option<&AttributeValue>) -> String {
    match value {
        None => "not set".to_owned(),
        Some(AttributeValue::Scalar(scalar)) => word(scalar).to_string(),
        Some(AttributeValue::List { items, length: ..=MAX_QUOTED }) => {
            Word::List(items.iter().map(word).collect()).to_string()
        }
        Some(AttributeValue::List { length, .. }) => format!("a list of {length} values"),
        Some(_) => "set".to_owned(),
    }
}

fn word(scalar: &Scalar) -> Word {
    match scalar {
        Scalar::Integer(number) => Word::Integer(*number),
        // By its shortest digits, it is the number that the source writes.
        Scalar::Float(number) => Word::number(number.to_string().parse().unwrap_or(f64::NAN)),
        Scalar::Text(text) => Word::Text(text.as_str().into()),
    }
}

fn truth(holds: bool) -> Fact {
    Fact::Is(Word::Integer(holds.into()))
}

fn number(number: impl TryInto<i64>) -> Fact {
    number.try_into().map_or(Fact::Unknown, |number| Fact::Is(Word::Integer(number)))
}
