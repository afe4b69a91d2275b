//! Tracks values that are passed to code that isn't read. The parts of the node in them count as used.

use rustc_hash::FxHashSet;

use super::Evaluator;
use crate::{Entry, Function, Kind, Part, Side, Usage, Value};

/// A larger value isn't searched. If it holds any part of the node, the whole node counts as used.
const MAX_SEARCHED_WEIGHT: usize = 500;

impl Evaluator<'_> {
    /// Hands a value to code that isn't read, which may use it and call the functions in it.
    pub(super) fn escape(&mut self, value: &Value) {
        let mut functions = Vec::new();
        self.search_value(value, &mut Some(&mut functions));
        for function in functions {
            self.perhaps_call(function);
        }
    }

    /// Notes that the parts of the node in a value may have an effect.
    pub(super) fn note_use(&mut self, value: &Value) {
        self.search_value(value, &mut None);
    }

    fn search_value(&mut self, value: &Value, functions: &mut Option<&mut Vec<Function>>) {
        if value.weight() > MAX_SEARCHED_WEIGHT {
            if value.is_about_node() {
                self.note_use(&Part::Node.into());
            }
            return;
        }
        let usage = &mut self.frame.summary.usage;

        let inner: Vec<&Value> = match &value.kind {
            Kind::Term(term, _) => return usage.extend(term.attribute().cloned().map(Usage::UsesAttribute)),
            Kind::Text(text) if text.is_exact && text.text.len() < 40 && !text.text.contains(' ') => {
                return usage.extend([Usage::UsesAttribute(text.text.clone())]);
            }
            Kind::Part(part) => return add_usage(part, usage),
            Kind::Function(function) => match functions {
                Some(functions) => return functions.push(Function::clone(function)),
                None => function.values().collect(),
            },
            // The table of all operators would bring all of their messages.
            Kind::Map(entries) if self.has_operator_key(entries) || self.wants_value => {
                return entries.iter().for_each(|entry| self.note_use(&entry.value));
            }
            Kind::Map(entries) => {
                let keys = entries.iter().map(|entry| &entry.key).filter(|key| key.is_about_node());
                keys.chain(entries.iter().map(|entry| &entry.value)).collect()
            }
            Kind::List(items) => items.iter().collect(),
            Kind::Record(record) => record.fields.iter().map(|(_, field)| field).collect(),
            Kind::Items(collection) => vec![collection],
            Kind::Choice(cases) => cases.iter().map(|(_, case)| case).collect(),
            Kind::Failed(failures) if functions.is_some() => {
                self.maybe_run(&mut |evaluator| {
                    evaluator.fail_again(failures, true);
                    Value::default()
                });
                return;
            }
            _ => return,
        };

        for value in inner {
            self.search_value(value, functions);
        }
    }

    fn has_operator_key(&self, entries: &[Entry]) -> bool {
        let mut keys = entries.iter().filter_map(|entry| entry.key.exact_text().or(entry.key.variant()));
        keys.any(|key| self.engine.names.contains(key))
    }
}

/// Records that a part of the node may have an effect. Of an output, only the shape is tracked.
fn add_usage(part: &Part, usage: &mut FxHashSet<Usage>) {
    match part {
        Part::Node => usage.extend([Usage::UsesAttributes, Usage::UsesInputs]),
        Part::Attributes => usage.extend([Usage::UsesAttributes]),
        Part::Entry(name) => usage.extend([Usage::UsesAttribute(name.clone())]),
        Part::Ports(Side::Input) | Part::Names(Side::Input) => usage.extend([Usage::UsesInputs]),
        Part::Port(port) | Part::NameOf(port) | Part::Shape(port, _) if port.side == Side::Input => {
            usage.insert(port.index.map_or(Usage::UsesInputs, Usage::UsesInput));
        }
        Part::Shape(..) => usage.extend([Usage::UsesOutputShape]),
        _ => {}
    }
}
