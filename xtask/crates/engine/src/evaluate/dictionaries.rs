//! Evaluates operations on dictionaries, in which a key may be present for only some nodes.

use super::{Evaluator, MAX_SEPARATE_ITEMS};
use crate::{Condition, Entry, Kind, Name, Part, Side, Site, Usage, Value};

/// Dictionaries with more keys than this aren't joined key by key, and remain separate cases.
const MAX_JOINED_KEYS: usize = 64;

impl Evaluator<'_> {
    /// The value for a key, and for which nodes there is none.
    pub(super) fn look_up(&mut self, entries: &[Entry], key: &Value) -> Option<(Value, Condition)> {
        let is_constant = !matches!(key.kind, Kind::Term(..));
        if key.kind == Kind::Unknown || !is_constant && entries.len() > MAX_SEPARATE_ITEMS {
            return None;
        }
        self.spend(entries.len() / 8);
        let key = self.exact(key).map_or_else(|| key.clone(), |text| Value::text(text, None));

        let mut cases = Vec::new();
        let mut is_other = Condition::ALWAYS;
        for entry in entries.iter().rev() {
            // An external constant that is used as a key is very unlikely to be `None`.
            if key.kind == Kind::None(0) && entry.key.variant().is_some() {
                continue;
            }

            let is_key = self.equal(&key, &entry.key);
            if !is_key.is_never() {
                // Where a later entry is missing, an earlier one with its key counts.
                let (value, is_missing) = self.without_missing(&entry.value);
                let is_found = self.logic().unless(is_key, is_missing);
                cases.push((self.logic().both(is_other, is_found), value));
                is_other = self.logic().unless(is_other, is_found);
            }
            if is_other.is_never() {
                break;
            }
        }

        if cases.len() > 2 && cases.iter().all(|(condition, _)| !condition.is_exact()) {
            return None;
        }

        cases.retain(|(condition, _)| !condition.is_never());
        Some((self.join(cases), is_other))
    }

    /// An entry's value where it has one, and for which nodes it has none.
    fn without_missing(&mut self, value: &Value) -> (Value, Condition) {
        let cases = match &value.kind {
            Kind::Missing => return (Value::default(), Condition::ALWAYS),
            Kind::Choice(cases) if value.may_be_missing() => cases,
            _ => return (value.clone(), Condition::NEVER),
        };

        let mut present = cases.to_vec();
        let mut is_missing = Condition::NEVER;
        for (condition, _) in present.extract_if(.., |(_, case)| case.kind == Kind::Missing) {
            is_missing = self.logic().either(is_missing, condition);
        }
        (self.join(present), is_missing)
    }

    pub(super) fn store(&mut self, operands: &[Value], site: Site) -> Option<Value> {
        let [dictionary, key, value] = operands else { return None };
        self.note_store(dictionary, key);
        match &dictionary.kind {
            Kind::Map(entries) if self.spend(entries.len() / 8) => {
                let key = Value::text(self.exact(key)?, None);
                let mut entries = entries.to_vec();
                entries.retain(|entry| entry.key.exact_text() != key.exact_text());
                entries.push(Entry { key, value: value.clone(), site });
                Some(Value::map(entries))
            }
            Kind::Part(Part::Node | Part::Attributes) => {
                self.escape(value);
                Some(dictionary.clone())
            }
            _ => None,
        }
    }

    /// Notes a store of an input into what seemed to be the graph's constants.
    pub(super) fn note_store(&mut self, dictionary: &Value, key: &Value) {
        let is_input =
            matches!(key.kind, Kind::Part(Part::NameOf(port) | Part::Port(port)) if port.side == Side::Input);
        if is_input && dictionary.kind == Kind::Part(Part::Constants) {
            self.frame.summary.usage.insert(Usage::AddsConstants);
        }
    }

    /// One dictionary for several. Keeping each apart would double the cases at every `if` that adds a key.
    pub(super) fn joined_dictionaries(&mut self, cases: &[(Condition, Value)]) -> Option<Value> {
        let mut keys: Vec<(&Name, &Entry)> = Vec::new();
        let mut dictionaries = Vec::new();
        for (condition, value) in cases {
            let Kind::Map(entries) = &value.kind else { return None };
            dictionaries.push((*condition, entries));
            for entry in entries.iter() {
                if keys.len() >= MAX_JOINED_KEYS {
                    return None;
                }
                let key = entry.key.exact_text()?;
                if keys.iter().all(|&(known, _)| known != key) {
                    keys.push((key, entry));
                }
            }
        }

        let mut joined = Vec::new();
        for (key, first) in keys {
            let values = dictionaries.iter().map(|(condition, entries)| {
                let found = entries.iter().rfind(|entry| entry.key.exact_text() == Some(key));
                (*condition, found.map_or_else(|| Kind::Missing.into(), |entry| entry.value.clone()))
            });
            joined.push(Entry { value: self.join(values.collect()), ..first.clone() });
        }
        Some(Value::map(joined))
    }

    /// What a dictionary that is spread over a call's parameters has for one, and for which nodes it has nothing.
    pub(super) fn spread(&mut self, dictionary: &Value, name: &Name) -> Option<(Value, Condition)> {
        match &dictionary.kind {
            Kind::Map(entries) => self.look_up(entries, &Value::text(name.clone(), None)),
            Kind::Part(Part::Attributes) => {
                let value = self.attribute(name);
                let is_absent = self.is_none(&value);
                Some((value, is_absent))
            }
            _ => None,
        }
    }
}

/// The keys that a lookup with a partly known key can find, by their unknown part.
pub(super) fn possible_keys(entries: &[Entry], key: &Value) -> Option<Vec<Name>> {
    if entries.len() > MAX_SEPARATE_ITEMS {
        return None;
    }

    let parts = |value: &Value| value.elements().unwrap_or_else(|| vec![value.clone()]);
    let wanted_parts = parts(key);

    let mut found: Vec<Name> = Vec::new();
    for entry in entries {
        let entry_parts = parts(&entry.key);
        let pairs = || wanted_parts.iter().zip(&entry_parts);
        if pairs().any(|(wanted, part)| wanted.word().is_some_and(|word| Some(word) != part.word())) {
            continue;
        }

        let unknown = pairs().filter(|(wanted, _)| wanted.word().is_none() && wanted.kind != Kind::Name);
        let [(_, part)] = unknown.collect::<Vec<_>>()[..] else { return None };
        let printed = part.printed()?;
        let name = match printed.rsplit_once('.') {
            Some((_, last)) if part.variant().is_some() => Name::from(last),
            _ => Name::from(&*printed),
        };

        if !found.contains(&name) {
            found.push(name);
        }
    }
    Some(found)
}
