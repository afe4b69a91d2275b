//! One version of a standard's operator: its attributes, inputs, outputs and types.

use opsheet_engine::{AttributeForm, Name, Port, Side, Word};

use super::StandardOperator;
use crate::Opsets;

/// The columns of a list that describe the versions.
pub(super) const COLUMNS: [&str; 4] = ["attributes", "inputs", "outputs", "types"];

/// One version of an operator.
pub struct Signature<'s> {
    /// The opsets in which it holds.
    pub opsets: Opsets,
    /// Whether the standard defines it by other operators.
    pub is_function: bool,
    /// Its attributes.
    pub attributes: Vec<Attribute<'s>>,
    /// Its inputs.
    pub inputs: Vec<Parameter<'s>>,
    /// Its outputs.
    pub outputs: Vec<Parameter<'s>>,
}

/// An attribute of one version.
pub struct Attribute<'s> {
    /// Its name.
    pub name: &'s str,
    /// Whether a node must set it.
    pub is_required: bool,
    /// Its value if a node doesn't.
    pub default: Option<Word>,
}

/// An input or output.
pub struct Parameter<'s> {
    /// Its name.
    pub name: &'s str,
    /// How many of a node's inputs or outputs it takes.
    pub arity: Arity,
    /// Its type constraint. Ports with the same constraint have the same type.
    pub type_name: &'s str,
    /// The types that it allows, with commas between them.
    types: &'s str,
}

/// How many of a node's inputs or outputs a parameter takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arity {
    /// One.
    Single,
    /// One or none.
    Optional,
    /// All the rest.
    Variadic,
}

impl StandardOperator {
    /// Its versions, oldest first. There are none if its list doesn't describe them.
    pub fn signatures(&self) -> Vec<Signature<'_>> {
        let Some(cells) = &self.cells else { return Vec::new() };
        let mut columns = cells.each_ref().map(|cell| cell.split('|'));
        let mut texts = [""; 4];

        let mut signatures = Vec::new();
        for (position, &since) in self.versions.iter().enumerate() {
            for (text, column) in texts.iter_mut().zip(&mut columns) {
                match column.next() {
                    None | Some("=") => {}
                    Some("-") => *text = "",
                    Some(changed) => *text = changed,
                }
            }

            let [attributes, inputs, outputs, types] = texts;
            let last = self.versions.get(position + 1).map(|next| next.saturating_sub(1));
            signatures.push(Signature {
                opsets: Opsets::range(Some(since), last),
                is_function: self.functions.contains(&since),
                attributes: attributes.split_whitespace().map(attribute).collect(),
                inputs: inputs.split_whitespace().map(|word| parameter(word, types)).collect(),
                outputs: outputs.split_whitespace().map(|word| parameter(word, types)).collect(),
            });
        }
        signatures
    }

    /// The attributes of all its versions, some of them several times.
    pub(crate) fn attribute_forms(&self) -> impl Iterator<Item = (&str, AttributeForm)> {
        let words = self.cells.iter().flat_map(|[attributes, ..]| attributes.split(['|', ' ']));
        words.map(name_and_form).filter(|(name, _)| !matches!(*name, "" | "-"))
    }

    /// Its attributes that no version has as an input, each with its default if all versions agree in that.
    pub(crate) fn only_attributes(&self) -> Vec<(Name, Option<Word>)> {
        let words = || self.cells.iter().flat_map(|[attributes, ..]| attributes.split(['|', ' ']));
        let inputs = || self.cells.iter().flat_map(|[_, inputs, ..]| inputs.split(['|', ' ', '?', '*', ':']));

        let mut found = Vec::new();
        for name in self.attribute_names().into_iter().filter(|name| inputs().all(|input| input != &**name)) {
            let mut defaults =
                words().filter(|word| name_and_form(word).0 == &*name).map(|word| attribute(word).default);
            let first = defaults.next().flatten();
            let default = if defaults.all(|other| other == first) { first } else { None };
            found.push((name, default));
        }
        found
    }

    /// The names of the attributes of all its versions.
    pub(crate) fn attribute_names(&self) -> Vec<Name> {
        let mut names: Vec<Name> = self.attribute_forms().map(|(name, _)| name.into()).collect();
        names.sort();
        names.dedup();
        names
    }
}

impl<'s> Signature<'s> {
    /// The attribute of a name.
    pub fn attribute(&self, name: &str) -> Option<&Attribute<'s>> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    pub(crate) fn side(&self, side: Side) -> &[Parameter<'s>] {
        if side == Side::Input { &self.inputs } else { &self.outputs }
    }

    /// The parameter that takes a port. Without a position, that is the only one.
    pub fn parameter(&self, port: Port) -> Option<&Parameter<'s>> {
        let all = self.side(port.side);
        let Some(index) = port.index else { return if all.len() == 1 { all.first() } else { None } };
        if let Some(parameter) = all.get(index) {
            return Some(parameter);
        }

        let last = all.last()?;
        if last.arity == Arity::Variadic { Some(last) } else { None }
    }
}

impl<'s> Parameter<'s> {
    /// The names of the types that it allows.
    pub fn types(&self) -> impl Iterator<Item = &'s str> + use<'s> {
        self.types.split(',')
    }
}

/// Reads `axis=1`, `to!`, `pads:list` or `alpha:float=0.5`.
fn attribute(word: &str) -> Attribute<'_> {
    let (head, default) = match word.split_once('=') {
        Some((head, default)) => (head, Some(value(default))),
        None => (word, None),
    };
    let (name, _) = name_and_form(head);
    Attribute { name, is_required: head.ends_with('!'), default }
}

fn name_and_form(word: &str) -> (&str, AttributeForm) {
    let head = word.split(['=', '!']).next().unwrap_or_default();
    match head.split_once(':') {
        Some((name, "float")) => (name, AttributeForm::Float),
        Some((name, "list")) => (name, AttributeForm::List),
        Some((name, "message")) => (name, AttributeForm::Message),
        _ => (head, AttributeForm::Other),
    }
}

fn value(text: &str) -> Word {
    if let Some(items) = text.strip_prefix('[') {
        return Word::List(items.trim_end_matches(']').split_terminator(',').map(value).collect());
    }
    text.parse().map_or_else(|_| Word::Text(text.trim_matches('"').into()), Word::number)
}

/// Reads `X:T`, `B?:T` or `inputs*:int64`, where `constraints` has words such as `T=float16,float32`.
fn parameter<'s>(word: &'s str, constraints: &'s str) -> Parameter<'s> {
    let (name, type_name) = word.split_once(':').unwrap_or((word, ""));
    let arity = match name.chars().last() {
        Some('?') => Arity::Optional,
        Some('*') => Arity::Variadic,
        _ => Arity::Single,
    };
    let mut constraints = constraints.split_whitespace().filter_map(|constraint| constraint.split_once('='));
    let types = constraints.find(|(name, _)| *name == type_name).map_or(type_name, |(_, types)| types);
    Parameter { name: name.trim_end_matches(['?', '*']), arity, type_name, types }
}
