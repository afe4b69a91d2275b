//! Values that go to code that isn't read, and the parts of the node that they take along.

use super::Evaluator;
use crate::{Function, Kind, Part, Port, Side, Usage, Value};

/// Of a larger value, only the outside is looked at.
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
        let of_port = |port: Port| {
            (port.side == Side::Input).then(|| port.index.map_or(Usage::UsesInputs, Usage::UsesInput))
        };
        let inner: Vec<&Value> = match &value.kind {
            Kind::Term(term, _) => return usage.extend(term.attribute().cloned().map(Usage::UsesAttribute)),
            Kind::Text(text) if text.is_exact && text.text.len() < 40 && !text.text.contains(' ') => {
                return usage.extend([Usage::UsesAttribute(text.text.clone())]);
            }
            Kind::Part(part) => {
                return match part {
                    Part::Node => usage.extend([Usage::UsesAttributes, Usage::UsesInputs]),
                    Part::Nodes | Part::Constants => {}
                    Part::Attributes => usage.extend([Usage::UsesAttributes]),
                    Part::Entry(name) => usage.extend([Usage::UsesAttribute(name.clone())]),
                    Part::Ports(side) | Part::Names(side) => {
                        usage.extend(of_port(Port { side: *side, index: None }));
                    }
                    Part::Port(port) | Part::NameOf(port) | Part::Shape(port, _) => {
                        usage.extend(of_port(*port));
                    }
                };
            }
            Kind::Function(function) => match functions {
                Some(functions) => return functions.push(Function::clone(function)),
                None => function.values().collect(),
            },
            // The table of all operators would bring all of their messages.
            Kind::Map(entries)
                if entries.iter().any(|entry| {
                    entry
                        .key
                        .exact_text()
                        .or(entry.key.variant())
                        .is_some_and(|key| self.engine.names.contains(key))
                }) || self.wants_value =>
            {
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
                return drop(self.perhaps(&mut |this| {
                    this.fail_again(failures, true);
                    Value::default()
                }));
            }
            _ => return,
        };
        for value in inner {
            self.search_value(value, functions);
        }
    }
}
