//! The operations on lists, dictionaries and iterators, and on the node's own collections.

use super::containers::{container_type, element_type, wrapped};
use super::dictionaries::possible_keys;
use super::unions::without_repeats;
use super::{Evaluator, MAX_SEPARATE_ITEMS};
use crate::form::Op;
use crate::{Condition, Entry, Kind, Part, Port, Set, Site, Term, Value};

/// Indexing a list of up to this many texts at an unknown position gives a choice among them. Otherwise it is unknown.
const MAX_CHOSEN_TEXTS: usize = 4;
/// The name of no attribute. A test that takes it also takes those that the standard lacks.
const OTHER_ATTRIBUTE: &str = "";
/// A range with this many numbers, or more, is unknown.
const MAX_RANGE: i64 = 1000;

impl Evaluator<'_> {
    pub(super) fn on_collections(&mut self, op: &Op, operands: &[Value], site: Site) -> Option<Value> {
        let first = operands.first()?;
        let inner = if let Kind::Items(collection) = &first.kind { collection } else { first };
        let second = operands.get(1);
        Some(match op {
            Op::Items if matches!(inner.kind, Kind::Unknown) => first.clone(),
            Op::Items => Value::items(inner.clone()),
            Op::CollectContents if matches!(inner.kind, Kind::List(_)) => {
                let each =
                    inner.elements()?.into_iter().map(|item| self.operation(&Op::Content, vec![item], site));
                Value::list(each.collect())
            }
            Op::Collect if matches!(inner.kind, Kind::Map(_)) => {
                inner.elements().map(Value::list).unwrap_or_default()
            }
            Op::Collect | Op::CollectContents => inner.clone(),
            Op::Reorder if inner.elements().is_some() && !inner.is_about_node() => inner.clone(),
            Op::Store => self.store(operands, site)?,
            Op::Length => length(inner)?,
            Op::IsEmpty if matches!(inner.kind, Kind::Part(Part::NameOf(_))) => {
                self.operation(&Op::Not, vec![inner.clone()], site)
            }
            Op::IsEmpty => {
                let length = length(inner)?;
                self.equal(&length, &Kind::Integer(0).into()).into()
            }
            Op::Index => self.index(inner, second?, site).unwrap_or_else(|| self.unknown_item(operands)),
            Op::Get => self
                .get(inner, second?, operands.get(2))
                .unwrap_or_else(|| self.unknown_item(operands).only_type()),
            Op::First => match self.get(inner, &Kind::Integer(0).into(), None) {
                Some(item) => item,
                None => Value { ty: first.ty.clone(), ..self.unknown_item(operands) },
            },
            Op::Next if first.kind != inner.kind && matches!(inner.kind, Kind::List(_)) => {
                inner.elements()?.into_iter().next().map_or_else(|| Kind::None(0).into(), wrapped)
            }
            Op::Skip => match tail(inner, second?) {
                Some(tail) if first.kind == inner.kind => tail,
                Some(tail) => Value::items(tail),
                None => Value { ty: first.ty.clone(), ..self.unknown_item(operands) },
            },
            Op::Range => range(first, second?)?,
            Op::Pairs => pairs(inner)?,
            Op::Dictionary => dictionary(inner, second, site)?,
            Op::Add if operands.iter().all(|value| matches!(value.kind, Kind::List(_))) => {
                self.union(operands, site)?
            }
            Op::Union if operands.len() == 1 => self.union(&inner.elements()?, site)?,
            Op::Union => without_repeats(self.union(operands, site)?),
            Op::Subtract | Op::Intersection => self.common_texts(inner, second?, *op == Op::Intersection)?,
            Op::Filter | Op::AnyItem if inner.kind == Kind::Part(Part::Attributes) => {
                self.search_attributes(op, second?, site)
            }
            Op::Map | Op::FlatMap | Op::Filter if first.kind != inner.kind => {
                self.over_items(op, inner, second?, site)
            }
            Op::Map | Op::FlatMap | Op::Filter => self.over_optional(op, first, second?, site),
            Op::Find if inner.kind == Kind::Part(Part::Attributes) => self.find_attribute(second?, site)?,
            Op::AnyItem | Op::EachItem => self.some_item(inner, second?, *op == Op::AnyItem, site).into(),
            _ => return None,
        })
    }

    fn index(&mut self, collection: &Value, key: &Value, site: Site) -> Option<Value> {
        // Indexing a part of the node may fail in ways that aren't modelled, except in the two cases handled below.
        let is_modelled = match collection.kind {
            Kind::Part(Part::Attributes) => self.frame.tries > 0,
            Kind::Part(Part::Constants) => true,
            _ => false,
        };
        self.frame.summary.runs_unseen |=
            matches!(collection.kind, Kind::Part(_) | Kind::Term(..)) && !is_modelled;

        let ty = element_type(collection);
        let kind = match (&collection.kind, &key.kind) {
            (Kind::Map(entries), _) => {
                let found = self.look_up(entries, key);
                let is_missing = found.as_ref().map_or(Condition::OPAQUE, |&(_, is_missing)| is_missing);
                if !is_missing.is_never() && (found.is_some() || self.frame.tries > 0) {
                    self.fail_for_key(is_missing, site, possible_keys(entries, key).unwrap_or_default());
                }
                return Some(found?.0);
            }
            (Kind::Part(Part::Constants), &Kind::Part(Part::NameOf(port) | Part::Port(port))) => {
                let varies = self.varies(port);
                self.fail_implicitly(varies, site, true);
                Kind::Part(Part::Port(port))
            }
            (Kind::List(items), Kind::Unknown)
                if !self.wants_value
                    && (1..=MAX_CHOSEN_TEXTS).contains(&items.len())
                    && items.iter().all(|item| item.exact_text().is_some()) =>
            {
                return Some(self.join(items.iter().map(|item| (Condition::OPAQUE, item.clone())).collect()));
            }
            (Kind::Text(_), &Kind::Integer(at)) => {
                let character = collection.exact_text()?.chars().nth(at.try_into().ok()?)?;
                return Some(Value::text(character.to_string(), None));
            }
            (Kind::List(items), &Kind::Integer(at)) => {
                let from_start = if at < 0 { at + i64::try_from(items.len()).ok()? } else { at };
                return items.get(usize::try_from(from_start).ok()?).cloned();
            }
            (Kind::Part(Part::Attributes), _) => {
                let value = self.attribute(&self.attribute_key(key)?);
                if self.frame.tries > 0 {
                    let is_absent = self.is_none(&value);
                    self.fail_implicitly(is_absent, site, true);
                }
                return Some(Value { ty, ..value });
            }
            (Kind::Part(Part::Entry(_)), &Kind::Integer(at)) => {
                return Some(self.field(collection, &at.to_string().into()));
            }
            (&Kind::Part(Part::Shape(port, skipped)), &Kind::Integer(at)) => {
                let axis = if at < 0 { at } else { at.checked_add(skipped)? };
                Kind::Term(Term::Extent(port, axis).into(), 0)
            }
            (Kind::Part(Part::Ports(side)), &Kind::Integer(at)) => {
                Kind::Part(Part::Port(Port { side: *side, index: Some(at.try_into().ok()?) }))
            }
            (Kind::Part(Part::Names(side)), &Kind::Integer(at)) => {
                let port = Port { side: *side, index: Some(at.try_into().ok()?) };
                let is_past_end = self.logic().test(&Term::Count(*side), Set::range(None, Some(at)));
                self.fail_implicitly(is_past_end, site, false);
                Kind::Part(Part::NameOf(port))
            }
            (Kind::Term(term, 0), &Kind::Integer(at)) if matches!(**term, Term::Attribute(_)) => {
                Kind::Term(Term::Item(term.attribute()?.clone(), at).into(), 0)
            }
            // What is looked up by the name of an input is that input.
            (_, Kind::Part(Part::NameOf(port) | Part::Port(port))) => Kind::Part(Part::Port(*port)),
            // A name in another module's namespace is a function or a class.
            (Kind::Foreign(path), Kind::Text(_)) if path.ends_with("__dict__") => Kind::Present(1),
            // As in `Generic[T]`.
            (Kind::Type, _) => return Some(collection.clone()),
            (Kind::Foreign(path), _) if is_class_name(path) => return Some(collection.clone()),
            _ => return None,
        };
        Some(Value { kind, ty })
    }

    fn get(&mut self, collection: &Value, key: &Value, default: Option<&Value>) -> Option<Value> {
        let instead = default.cloned().unwrap_or_else(|| Kind::None(0).into());
        let (kind, is_missing) = match (&collection.kind, &key.kind) {
            (Kind::Map(entries), _) => {
                let (value, is_missing) = self.look_up(entries, key)?;
                return Some(self.or_absent(value, is_missing, instead));
            }
            (Kind::Part(Part::Ports(side)), &Kind::Integer(at)) => {
                let port = Port { side: *side, index: Some(at.try_into().ok()?) };
                (Part::Port(port), self.is_none(&Part::Port(port).into()))
            }
            (Kind::Part(Part::Ports(_)), &Kind::Part(Part::Port(port))) => {
                (Part::Port(port), self.is_none(key))
            }
            (Kind::Part(Part::Names(side)), &Kind::Integer(at)) => {
                let port = Port { side: *side, index: Some(at.try_into().ok()?) };
                (Part::NameOf(port), self.logic().test(&Term::Count(*side), Set::range(None, Some(at))))
            }
            (Kind::List(items), &Kind::Integer(at)) => {
                let item = items.get(usize::try_from(at).ok()?)?.clone();
                return Some(self.for_each_case(&item, &mut |_, case| wrapped(case.clone())));
            }
            (Kind::Part(Part::Constants), &Kind::Part(Part::NameOf(port) | Part::Port(port))) => {
                (Part::Port(port), self.varies(port))
            }
            (Kind::Unknown | Kind::Part(Part::Node), Kind::Part(Part::NameOf(port) | Part::Port(port))) => {
                // The table may lack it for reasons of its own.
                (Part::Port(*port), Condition::OPAQUE)
            }
            _ => return None,
        };
        let value = Value { kind: Kind::Part(kind), ty: collection.ty.clone() };
        Some(self.or_absent(value, is_missing, instead))
    }

    fn unknown_item(&mut self, operands: &[Value]) -> Value {
        self.frame.summary.runs_unseen = true;
        for operand in operands {
            self.escape(operand);
        }
        Value { kind: Kind::Unknown, ty: element_type(&operands[0]) }
    }

    /// Applies a function to an optional value.
    fn over_optional(&mut self, op: &Op, value: &Value, function: &Value, site: Site) -> Value {
        if matches!(value.kind, Kind::None(0) | Kind::Failed(_)) {
            return value.clone();
        }

        let content = self.operation(&Op::Content, vec![value.clone()], site);
        if value.kind == Kind::Unknown {
            // It may as well be an iterator.
            let result =
                self.maybe_run(&mut |evaluator| evaluator.call_with(function, vec![content.clone()], site));
            self.escape(&result);
            return match op {
                Op::Filter => value.only_type(),
                Op::FlatMap => result.only_type(),
                _ => Value { kind: Kind::Unknown, ty: container_type(&result) },
            };
        }

        let result = self.call_with(function, vec![content], site);
        match op {
            Op::Map => self.operation(&Op::Wrap, vec![result], site),
            Op::Filter => {
                let is_dropped = self.operation(&Op::Not, vec![result], site);
                let is_dropped = self.truth(&is_dropped);
                self.or_absent(value.clone(), is_dropped, Kind::None(0).into())
            }
            _ => result,
        }
    }

    /// The attribute that a test picks by its name.
    fn find_attribute(&mut self, test: &Value, site: Site) -> Option<Value> {
        self.frame.summary.name_tests.is_particular = true;
        let names = self.engine.operator.as_ref()?.attributes.clone();
        let name = names.into_iter().find(|name| {
            let result = self.call_with(test, vec![Part::Entry(name.clone()).into()], site);
            self.truth(&result).is_always()
        })?;

        let value = self.attribute(&name);
        let is_absent = self.is_none(&value);
        Some(self.or_absent(value, is_absent, Kind::None(0).into()))
    }

    /// Filters the attributes, or asks whether there is any, with a test that usually picks one name.
    fn search_attributes(&mut self, op: &Op, test: &Value, site: Site) -> Value {
        self.frame.summary.name_tests.is_particular = true;
        let mut names =
            self.engine.operator.as_ref().map(|operator| operator.attributes.clone()).unwrap_or_default();
        names.push(OTHER_ATTRIBUTE.into());

        let mut picked = Vec::new();
        for name in names {
            let result = self.call_with(test, vec![Part::Entry(name.clone()).into()], site);
            let holds = self.truth(&result);
            if !holds.is_never() {
                picked.push((name, holds));
            }
        }

        let attributes = Part::Attributes.into();
        let (name, holds) = match &picked[..] {
            [only] if &*only.0 != OTHER_ATTRIBUTE => only,
            _ if *op == Op::Filter => return self.over_items(op, &attributes, test, site),
            _ => return self.some_item(&attributes, test, true, site).into(),
        };

        let value = self.attribute(name);
        let is_absent = self.is_none(&value);
        let is_found = self.logic().unless(*holds, is_absent);
        if *op == Op::AnyItem {
            self.note_use(&value);
            return is_found.into();
        }
        let nothing = Value::items(Value::list(Vec::new()));
        self.or_absent(Value::items(Value::list(vec![value])), is_found.opposite(), nothing)
    }

    /// Applies a function to the items of an iterator.
    fn over_items(&mut self, op: &Op, collection: &Value, function: &Value, site: Site) -> Value {
        if *op == Op::Map
            && let Some(items) = self.few_items(collection)
        {
            let results = items.into_iter().map(|item| self.call_with(function, vec![item], site)).collect();
            return Value::items(Value::list(results));
        }

        let (item, result) = self.call_for_any_item(collection, function, site);
        if *op != Op::Map {
            self.escape(&result);
            self.note_use(collection);
            return if *op == Op::Filter { collection.only_type() } else { Value::default() };
        }
        let mapped = self.mapped(collection, &item, &result);
        self.operation(&Op::Items, vec![mapped], site)
    }

    /// Evaluates `any(test)` over a collection if `is_any` is set, and otherwise `all(test)`.
    fn some_item(&mut self, collection: &Value, test: &Value, is_any: bool, site: Site) -> Condition {
        let is_found = |evaluator: &mut Self, result: &Value| {
            let truth = evaluator.truth(result);
            if is_any { truth } else { truth.opposite() }
        };

        let mut found = Condition::NEVER;
        if let Some(items) = self.few_items(collection) {
            for item in items {
                let result = self.call_with(test, vec![item], site);
                let here = is_found(self, &result);
                found = self.logic().either(found, here);
            }
        } else {
            let (item, result) = self.call_for_any_item(collection, test, site);
            found = is_found(self, &result);
            found = match (&item.kind, collection.kind.clone()) {
                (Kind::Term(..), Kind::Term(term, _)) => {
                    term.attribute().map_or(Condition::OPAQUE, |name| self.logic().for_some_item(found, name))
                }
                _ => Condition::OPAQUE,
            };
        }
        if is_any { found } else { found.opposite() }
    }

    /// The items of a collection, if they are known and few enough to evaluate one by one.
    pub(super) fn few_items(&self, collection: &Value) -> Option<Vec<Value>> {
        let items = collection.elements()?;
        if self.wants_value || items.len() <= MAX_SEPARATE_ITEMS { Some(items) } else { None }
    }

    /// Calls a function once, with an item that represents every item. Returns that item and the result.
    fn call_for_any_item(&mut self, collection: &Value, function: &Value, site: Site) -> (Value, Value) {
        let item = self.any_item(collection);
        let first_failure = self.frame.summary.failures.len();
        let mut call = |evaluator: &mut Self| evaluator.call_with(function, vec![item.clone()], site);
        self.frame.open_items.push(item.kind.clone());
        let result = if matches!(item.kind, Kind::Term(..)) { call(self) } else { self.maybe_run(&mut call) };
        self.frame.open_items.pop();
        self.close_item(&item, first_failure, self.frame.exits.len());
        (item, result)
    }
}

fn length(collection: &Value) -> Option<Value> {
    Some(match &collection.kind {
        Kind::Part(Part::Shape(port, skipped)) => Kind::Term(Term::Rank(*port).into(), -skipped).into(),
        Kind::Part(Part::Ports(side) | Part::Names(side)) => Term::Count(*side).into(),
        Kind::Term(term, 0) if matches!(**term, Term::Attribute(_)) => {
            Term::Length(term.attribute()?.clone()).into()
        }
        // A list that other code adds to ends in an unknown item.
        Kind::List(items) if items.last() != Some(&Value::default()) => {
            Kind::Integer(items.len().try_into().ok()?).into()
        }
        _ => return None,
    })
}

/// A collection without some items at its start.
fn tail(collection: &Value, skipped: &Value) -> Option<Value> {
    let Kind::Integer(skipped @ 0..) = skipped.kind else { return None };
    let tail = match collection.kind {
        Kind::Part(Part::Shape(port, before)) => Part::Shape(port, before.checked_add(skipped)?).into(),
        Kind::Text(_) => {
            let rest = collection.exact_text()?.chars().skip(skipped.try_into().ok()?);
            Value::text(rest.collect::<String>(), None)
        }
        _ => Value::list(collection.elements()?.get(usize::try_from(skipped).ok()?..)?.to_vec()),
    };
    Some(Value { ty: collection.ty.clone(), ..tail })
}

fn dictionary(items: &Value, value: Option<&Value>, site: Site) -> Option<Value> {
    if matches!(items.kind, Kind::Map(_)) && value.is_none() {
        return Some(items.clone());
    }
    let entry = |item: Value| match (value, item.elements().as_deref()) {
        (Some(value), _) => Entry { key: item, value: value.clone(), site },
        (None, Some([key, value])) => Entry { key: key.clone(), value: value.clone(), site },
        _ => Entry { key: Value::default(), value: Value::default(), site },
    };
    Some(Value::map(items.elements()?.into_iter().map(entry).collect()))
}

fn range(start: &Value, end: &Value) -> Option<Value> {
    match (&start.kind, &end.kind) {
        (&Kind::Integer(start), &Kind::Integer(end)) if end.checked_sub(start)? < MAX_RANGE => {
            Some(Value::list((start..end).map(|number| Kind::Integer(number).into()).collect()))
        }
        _ => None,
    }
}

/// The keys and values of a dictionary, as a list of pairs.
fn pairs(dictionary: &Value) -> Option<Value> {
    match &dictionary.kind {
        Kind::Map(entries) if dictionary.elements().is_some() => {
            let pair = |entry: &Entry| Value::list(vec![entry.key.clone(), entry.value.clone()]);
            Some(Value::list(entries.iter().map(pair).collect()))
        }
        Kind::Part(Part::Attributes) => Some(dictionary.clone()),
        _ => None,
    }
}

/// Whether a path ends in a name such as `Optional`, and not in that of a table such as `TYPES` or `types`.
fn is_class_name(path: &str) -> bool {
    let name = path.rsplit('.').next().unwrap_or(path);
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
}
