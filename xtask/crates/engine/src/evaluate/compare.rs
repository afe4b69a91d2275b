//! Evaluates tests and comparisons to conditions on the node.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Evaluator;
use crate::data_type::{number_of, numbered};
use crate::{
    AttributeForm, Condition, DATA_TYPES, Kind, Name, Part, Set, Term, Type, Usage, Value, Word,
    data_type_named,
};

impl Evaluator<'_> {
    /// For which nodes a value counts as true.
    pub(super) fn truth(&mut self, value: &Value) -> Condition {
        match &value.kind {
            Kind::Test(condition) => *condition,
            Kind::Choice(cases) => self.truth_of_cases(cases),
            Kind::Term(term, _) if self.form_of(term) == AttributeForm::List => {
                let is_set = self.term_in(term, Set::of([Word::Absent]).complement());
                let length = term.attribute().cloned().map(Term::Length);
                let has_items =
                    length.map_or(Condition::OPAQUE, |length| self.term_in(&length, Set::truth()));
                self.logic().both(is_set, has_items)
            }
            Kind::Term(term, offset) => {
                let zero = Word::Integer(offset.saturating_neg());
                let falsy = if matches!(**term, Term::Attribute(_)) {
                    Set::of([Word::Absent, zero])
                } else {
                    Set::of([zero])
                };
                self.term_in(term, falsy.complement())
            }
            Kind::Part(Part::NameOf(port)) => self.term_in(&Term::Present(*port), Set::truth()),
            _ => value.truth().map_or(Condition::OPAQUE, Condition::from),
        }
    }

    pub(super) fn may_be_list_attribute(&self, value: &Value) -> bool {
        match &value.kind {
            Kind::Choice(cases) => cases.iter().any(|(_, case)| self.may_be_list_attribute(case)),
            Kind::Term(term, _) => self.form_of(term) == AttributeForm::List,
            _ => false,
        }
    }

    fn form_of(&self, term: &Term) -> AttributeForm {
        if let Term::Attribute(name) = term {
            self.engine.attributes.form(name)
        } else {
            AttributeForm::Other
        }
    }

    /// The condition that a term is in a range. Sets don't order fractions, so for those it is opaque.
    fn term_in_range(&mut self, term: &Term, first: Option<i64>, last: Option<i64>) -> Condition {
        let mut condition = self.term_in(term, Set::range(first, last));
        if self.form_of(term) == AttributeForm::Float {
            let whole_or_absent = Set::range(None, None).or(&Set::of([Word::Absent]));
            let is_fraction = self.term_in(term, whole_or_absent.complement()).with_opaque_test();
            condition = self.logic().either(condition, is_fraction);
        }
        condition
    }

    /// The condition that a term has one of some values, which is a use of what it is about.
    pub(super) fn term_in(&mut self, term: &Term, set: Set) -> Condition {
        if let Some(name) = term.attribute() {
            self.frame.summary.usage.insert(Usage::UsesAttribute(name.clone()));
        }
        self.logic().test(term, set)
    }

    /// The operator's name. What is evaluated from here on may hold for this operator alone.
    pub(super) fn name(&mut self) -> Option<Name> {
        self.frame.summary.name_tests.is_particular = true;
        Some(self.engine.operator.as_ref()?.name.clone())
    }

    /// The operator's name, for a caller that only compares it with `names`. The summary can then be shared among all
    /// operators that aren't in that set.
    pub(super) fn name_among(&mut self, names: &Rc<FxHashSet<Name>>) -> Option<Name> {
        match &self.engine.operator {
            Some(operator) if !names.contains(&operator.name) => {
                self.frame.summary.name_tests.add(names);
                Some(operator.name.clone())
            }
            _ => self.name(),
        }
    }

    fn name_is(&mut self, other: &Name) -> Condition {
        if self.engine.operator.is_none() {
            return self.logic().test(&Term::Name, Set::of([Word::Text(other.clone())]));
        }
        let names = Rc::new(FxHashSet::from_iter([other.clone()]));
        self.name_among(&names).map_or(Condition::OPAQUE, |name| (name == *other).into())
    }

    pub(super) fn equal(&mut self, first: &Value, second: &Value) -> Condition {
        let known = self.equal_in_order(first, second).or_else(|| self.equal_in_order(second, first));
        known.unwrap_or_else(|| {
            self.note_use(first);
            self.note_use(second);
            Condition::OPAQUE
        })
    }

    fn equal_in_order(&mut self, first: &Value, second: &Value) -> Option<Condition> {
        Some(match (&first.kind, &second.kind) {
            (Kind::Choice(cases), _) => {
                let outcomes: Vec<_> = cases
                    .iter()
                    .map(|(condition, case)| (*condition, self.equal(case, second).into()))
                    .collect();
                self.truth_of_cases(&outcomes)
            }
            (_, Kind::Choice(_)) => return None,
            (_, Kind::None(0)) => self.is_none(first),
            (Kind::Name, Kind::Name) => Condition::ALWAYS,
            (Kind::Name, Kind::Text(text)) if text.is_exact => self.name_is(&text.text),
            (Kind::Name, Kind::Type) => {
                let name = self.frontend.type_names(second.symbol()?).into_iter().next()?;
                self.name_is(&name)
            }
            (Kind::Name, Kind::Integer(number)) => self.name_is(&number.to_string().into()),
            (Kind::Name, _) => self.is_variant(first, second.variant()?),
            (Kind::Term(..), Kind::Term(..)) => {
                let (difference, balance) = self.difference(first, second)?;
                self.term_in(&difference, Set::of([Word::Integer(balance)]))
            }
            (Kind::Term(term, offset), _) => {
                let set = self.values_equal_to(term, *offset, second)?;
                self.term_in(term, set)
            }
            (Kind::Part(Part::NameOf(port) | Part::Port(port)), Kind::Text(text)) if text.text.is_empty() => {
                self.term_in(&Term::Present(*port), Set::truth().complement())
            }
            (Kind::Part(Part::Entry(name)), Kind::Text(_)) => (name == second.exact_text()?).into(),
            (Kind::Test(condition), Kind::Test(_) | Kind::Integer(0 | 1)) => {
                if second.truth()? {
                    *condition
                } else {
                    condition.opposite()
                }
            }
            (Kind::List(left), Kind::List(right)) if left.len() == right.len() => {
                let mut all_equal = Condition::ALWAYS;
                for (left, right) in left.iter().zip(right.iter()) {
                    let same = self.equal(left, right);
                    all_equal = self.logic().both(all_equal, same);
                }
                all_equal
            }
            (Kind::Type, Kind::Type) => self.same_type(first.ty.as_ref()?, second.ty.as_ref()?)?,
            (Kind::Record(record), Kind::Record(_) | Kind::Foreign(_)) => {
                let is_same = self.is_variant(first, second.variant()?);
                if record.fields.is_empty() { is_same } else { is_same.with_opaque_test() }
            }
            (Kind::Foreign(_), Kind::Foreign(name)) => self.is_variant(first, name),
            _ => (first.word()? == second.word()?).into(),
        })
    }

    /// The difference of two values' terms, and what it is where the values are equal. Most comparisons of two tensors'
    /// shapes are validation, so only those with an attribute are modelled.
    fn difference(&mut self, first: &Value, second: &Value) -> Option<(Term, i64)> {
        let Kind::Term(left, left_offset) = &first.kind else { return None };
        let Kind::Term(right, right_offset) = &second.kind else { return None };

        let is_of_list = |term: &Term| matches!(term, Term::Item(..) | Term::Length(_));
        let is_number = |term: &Term| {
            is_of_list(term) || term.is_count() && term.port().is_none_or(|port| port.index.is_some())
        };
        if !is_number(left) || !is_number(right) || !is_of_list(left) && !is_of_list(right) {
            return None;
        }

        self.note_use(first);
        self.note_use(second);
        let terms = [Term::clone(left), Term::clone(right)];
        Some((Term::Difference(terms.into()), right_offset.checked_sub(*left_offset)?))
    }

    fn same_type(&mut self, first: &Type, second: &Type) -> Option<Condition> {
        let mut same = Condition::from(first.symbol? == second.symbol?);
        if first.arguments.is_empty() != second.arguments.is_empty() {
            return Some(same.with_opaque_test());
        }
        for (left, right) in first.arguments.iter().zip(&second.arguments) {
            let argument = self.equal(left, right);
            same = self.logic().both(same, argument);
        }
        Some(same)
    }

    /// The values with which a term, plus a number, equals a value.
    fn values_equal_to(&mut self, term: &Term, offset: i64, value: &Value) -> Option<Set> {
        let word = match (term, &value.kind) {
            (Term::DataType(_), Kind::Integer(number)) => {
                return Some(self.engine.types.loaded_as(numbered(*number)?));
            }
            (Term::DataType(_), _) => {
                let name = value.variant().or(value.exact_text())?;
                let types = &self.engine.types;
                let runtime_type = match data_type_named(name) {
                    Some(standard) => standard,
                    None => types.others.get(name)?,
                };
                return Some(types.loaded_as(runtime_type));
            }
            (Term::Domain, Kind::Record(_) | Kind::Foreign(_)) => Word::Text(value.variant()?.clone()),
            (_, Kind::Integer(number)) => Word::Integer(number.checked_sub(offset)?),
            (Term::Attribute(name), Kind::Foreign(_) | Kind::Record(_))
                if &**name == "to" || name.ends_with("type") =>
            {
                Word::Integer(number_of(data_type_named(value.variant()?)?)?)
            }
            _ if offset == 0 => value.word()?,
            _ => return None,
        };
        Some(Set::of([word]))
    }

    pub(super) fn is_none(&mut self, value: &Value) -> Condition {
        match &value.kind {
            Kind::Unknown | Kind::Part(Part::Constants | Part::Parameters) => Condition::OPAQUE,
            // A variant is never `None`, but another package's constant may be.
            Kind::Foreign(name) if name.contains('.') => Condition::OPAQUE,
            Kind::None(layers) => (*layers == 0).into(),
            Kind::Term(term, _) if matches!(**term, Term::Attribute(_)) => {
                self.frame.summary.usage.extend(term.attribute().cloned().map(Usage::TestsPresence));
                self.logic().test(term, Set::of([Word::Absent]))
            }
            Kind::Part(Part::Port(port)) => {
                self.logic().test(&Term::Present(*port), Set::truth().complement())
            }
            _ => Condition::NEVER,
        }
    }

    pub(super) fn is_variant(&mut self, value: &Value, name: &Name) -> Condition {
        // A name in capitals, or of another package, may be a constant that equals anything.
        let is_distinct = |name: &str| name.contains(char::is_lowercase) && !name.contains('.');
        match (&value.kind, value.variant()) {
            (Kind::Name, _) if is_distinct(name) || self.engine.operator.is_none() => self.name_is(name),
            (Kind::Name, _) => match self.engine.names.meant_by(name).cloned() {
                Some(operator) => self.name_is(&operator),
                None => Condition::OPAQUE,
            },
            (Kind::Part(Part::Port(port)), _) => {
                let term = Value::from(Term::DataType(*port));
                self.is_variant(&term, name)
            }
            (Kind::Term(term, offset), _) => {
                let set = self.values_equal_to(term, *offset, &Kind::Foreign(name.clone()).into());
                set.map_or(Condition::OPAQUE, |set| self.term_in(term, set))
            }
            // A number in a type of its own, whose constants are named like variants.
            (Kind::Record(record), _)
                if matches!(&record.fields[..], [(_, Value { kind: Kind::Term(..), .. })])
                    && !is_distinct(name) =>
            {
                self.is_variant(&record.fields[0].1, name)
            }
            (_, Some(variant)) if variant == name => Condition::ALWAYS,
            (Kind::Foreign(element), _) if DATA_TYPES.iter().any(|(known, ..)| *known == &**element) => {
                data_type_named(name).map_or(Condition::OPAQUE, |other| (other == &**element).into())
            }
            (Kind::Record(_), Some(_)) if value.ty.is_some() => Condition::NEVER,
            (_, Some(variant)) if is_distinct(variant) && is_distinct(name) => Condition::NEVER,
            (_, Some(variant)) if are_different_types(variant, name) => Condition::NEVER,
            (Kind::None(0) | Kind::Failed(_), _) => Condition::NEVER,
            _ => Condition::OPAQUE,
        }
    }

    /// Whether one value is less than another by at least `gap`, which is 0 or 1.
    pub(super) fn ordered(&mut self, lower: &Value, upper: &Value, gap: i64) -> Condition {
        match (&lower.kind, &upper.kind) {
            (Kind::Integer(lower), Kind::Integer(upper)) => (lower.saturating_add(gap) <= *upper).into(),
            (Kind::Term(term, offset), Kind::Integer(upper)) => {
                self.term_in_range(term, None, Some(upper.saturating_sub(*offset).saturating_sub(gap)))
            }
            (Kind::Integer(lower), Kind::Term(term, offset)) => {
                self.term_in_range(term, Some(lower.saturating_sub(*offset).saturating_add(gap)), None)
            }
            _ => {
                self.note_use(lower);
                self.note_use(upper);
                Condition::OPAQUE
            }
        }
    }

    pub(super) fn is_in(&mut self, item: &Value, container: &Value) -> Condition {
        match (&container.kind, &item.kind) {
            (Kind::Part(Part::Attributes), _) => {
                if let Some(name) = self.attribute_key(item) {
                    self.frame.summary.usage.insert(Usage::ReadsAttribute(name.clone()));
                    return self.logic().test(&Term::Attribute(name), Set::of([Word::Absent]).complement());
                }
            }
            (Kind::Part(Part::Constants), &Kind::Part(Part::NameOf(port) | Part::Port(port))) => {
                return self.term_in(&Term::Constant(port), Set::truth());
            }
            (Kind::Map(entries), _) if container.elements().is_none() => {
                if let Some((_, is_missing)) = self.look_up(entries, item) {
                    return is_missing.opposite();
                }
            }
            (Kind::Term(term, 0), Kind::Integer(number)) if matches!(**term, Term::Attribute(_)) => {
                if let Some(name) = term.attribute() {
                    return self
                        .term_in(&Term::Any(name.clone(), Set::of([Word::Integer(*number)])), Set::truth());
                }
            }
            (Kind::Text(_) | Kind::Name, _) => {
                if let Some((whole, part)) = self.exact(container).zip(self.exact(item)) {
                    return whole.contains(&*part).into();
                }
            }
            _ => {}
        }

        let Some(items) = container.elements() else {
            self.note_use(item);
            self.note_use(container);
            return Condition::OPAQUE;
        };

        self.spend(items.len());
        if item.kind == Kind::Name
            && self.engine.operator.is_some()
            && let Some(names) =
                items.iter().map(|name| name.exact_text().cloned()).collect::<Option<FxHashSet<_>>>()
        {
            let names = Rc::new(names);
            return self.name_among(&names).map_or(Condition::OPAQUE, |name| names.contains(&name).into());
        }

        let mut is_member = Condition::NEVER;
        for member in &items {
            let is_equal = self.equal(item, member);
            is_member = self.logic().either(is_member, is_equal);
        }
        is_member
    }

    /// A string that is fully known, which may be the operator's name.
    pub(super) fn exact(&mut self, value: &Value) -> Option<Name> {
        if value.kind == Kind::Name { self.name() } else { value.exact_text().cloned() }
    }
}

/// Whether two names, such as `F32` and `U8`, mean different element types.
fn are_different_types(first: &str, second: &str) -> bool {
    match (data_type_named(first), data_type_named(second)) {
        (Some(first), Some(second)) => first != second,
        _ => false,
    }
}
