//! Recognises the usual ways to read a node, which need no entry in the registry.

use super::Evaluator;
use super::calls::Given;
use super::node::is_node;
use crate::form::{Parameter, Passing};
use crate::{
    ANY_AXIS, Absence, Condition, FunctionId, Kind, Meaning, Name, Part, Port, Set, Term, Usage, Value,
};

/// The words of a method that only gives an attribute's value, as `maybe_take_ints` does.
const GETTER_WORDS: [&str; 22] = [
    "attr",
    "attribute",
    "bool",
    "f",
    "f32",
    "float",
    "floats",
    "i",
    "i64",
    "int",
    "ints",
    "maybe",
    "opt",
    "optional",
    "or",
    "required",
    "s",
    "str",
    "string",
    "strings",
    "take",
    "try",
];

impl Evaluator<'_> {
    /// The opset that a field with a conventional name holds, whichever object has it.
    pub(super) fn usual_opset(&mut self, object: &Value, name: &str) -> Option<Value> {
        let meaning = match name {
            "target_opset" => Meaning::Opset,
            "SINCE_VERSION" => Meaning::Version,
            _ => return None,
        };
        if self.wants_value || self.frontend.field_meaning(object, name).is_some() {
            return None;
        }
        self.access(meaning, None, None, None)
    }

    /// The value of a field or method with a conventional name, such as `rank()`, which needs no entry in the registry.
    pub(super) fn usual_accessor(
        &mut self,
        receiver: &Value,
        name: &str,
        function: Option<FunctionId>,
        given: Option<&Given>,
    ) -> Option<Value> {
        let arguments =
            given.map_or(0, |given| given.arguments.iter().filter(|(name, ..)| name.is_none()).count());
        let first = given.and_then(|given| given.values().next());
        let has_text = first
            .is_some_and(|value| matches!(value.kind, Kind::Text(_)) || self.attribute_key(value).is_some());
        if let Some(&Kind::Part(Part::Port(port) | Part::NameOf(port))) = first.map(|value| &value.kind)
            && function.is_some()
            && arguments == 1
            && matches!(name, "get" | "get_tensor" | "tensor")
        {
            return Some(self.tensor_from_table(port, function));
        }

        if function.is_none_or(|id| self.frontend.body(id).is_none())
            && let Some(test) = self.is_of_family(receiver, name)
        {
            return Some(test.into());
        }

        let meaning = match &receiver.kind {
            _ if is_node(receiver) && has_text && name.contains("attr") && name.starts_with("has") => {
                return Some(self.is_in(first?, &Part::Attributes.into()).into());
            }
            _ if is_node(receiver) && has_text => {
                if !name.starts_with("attr") && !name.starts_with("get_attr") && name != "getattr" {
                    return None;
                }
                Meaning::Attribute
            }
            _ if is_node(receiver) => match self.frontend.field_meaning(receiver, name) {
                Some(stated) if arguments == 0 => stated,
                _ => on_node(name, arguments)?,
            },
            Kind::Part(Part::Attributes) if has_text && self.is_getter(name, function, arguments) => {
                Meaning::Attribute
            }
            // A type of the runtime's own wraps them.
            Kind::Part(Part::Attributes) if given.is_none() && matches!(name, "0" | "inner") => {
                Meaning::Attributes
            }
            Kind::Part(Part::Port(_)) => on_tensor(name, arguments)?,
            // These are the names in ONNX's `TensorShapeProto`.
            Kind::Part(Part::Shape(_, 0)) => match (name, arguments) {
                ("dim", 0) => Meaning::Shape,
                ("dim", 1) => Meaning::Extent,
                ("dim_size", 0) => Meaning::Rank,
                _ => return None,
            },
            Kind::Term(term, 0) if name == "dim_value" && matches!(**term, Term::Extent(..)) => Meaning::Same,
            Kind::Term(term, 0) if name == "has_dim_value" => {
                let Term::Extent(port, ANY_AXIS) = **term else { return None };
                return Some(self.logic().test(&Term::Static(port), Set::truth()).into());
            }
            Kind::Part(Part::Entry(key)) => {
                self.frame.summary.decodes_attribute |= name == "type";
                if matches!(name, "0" | "name" | "key") {
                    return Some(Value::text(key.clone(), None));
                }
                self.frame.summary.usage.insert(Usage::ReadsAttribute(key.clone()));
                if name != "1" && !holds_attribute(name) {
                    return None;
                }
                return Some(Term::Attribute(key.clone()).into());
            }
            Kind::Term(term, 0) if arguments <= usize::from(name == "decode") => {
                let key = term.attribute()?;
                if name == "name" {
                    return Some(Value::text(key.clone(), None));
                }
                let is_followed = function.is_some_and(|id| self.frontend.body(id).is_some());
                if is_followed || !holds_attribute(name) {
                    return None;
                }
                Meaning::Same
            }
            _ => return None,
        };

        let mut value = self.access(meaning, Some(receiver), function, given)?;
        let is_optional = name == "get" || name == "pop" || name.contains("opt");
        if is_optional && function.is_none() && matches!(&value.kind, Kind::Term(..)) {
            let is_absent = self.is_none(&value);
            value = self.or_absent(value, is_absent, Kind::None(0).into());
        }
        Some(value)
    }

    /// Whether a method of the attributes that is given a name only looks that attribute up.
    fn is_getter(&mut self, name: &str, function: Option<FunctionId>, arguments: usize) -> bool {
        if name.starts_with("get") || ["pop", "remove", "require"].contains(&name) {
            return true;
        }

        if !name.split('_').all(|word| GETTER_WORDS.contains(&word)) {
            return false;
        }

        // Unless its signature says what a missing attribute gives, its code has to.
        function.is_none_or(|id| {
            self.frontend.body(id).is_none()
                || arguments == 1 && self.frontend.signature(id).absence != Absence::Unstated
        })
    }

    /// The attribute in a field of the same name, where a loader has parsed the node into an object.
    pub(super) fn parsed_attribute(&mut self, object: &Value, name: &Name) -> Option<Value> {
        let is_parsed = match &object.kind {
            Kind::Part(part) => matches!(part, Part::Node | Part::Attributes | Part::Parameters),
            Kind::Record(record) => record.is_node && record.field(name).is_none(),
            _ => false,
        };
        if !is_parsed {
            return None;
        }

        let attribute = self.engine.attributes.named_like(name)?.clone();
        self.frame.summary.name_tests.is_particular = true;
        if !self.engine.operator.as_ref()?.attributes.contains(&attribute) {
            return None;
        }

        let usage = &mut self.frame.summary.usage;
        usage.extend([Usage::ParsesAttribute(attribute.clone()), Usage::UsesAttribute(attribute.clone())]);
        Some(Term::Attribute(attribute).into())
    }

    /// Whether a value is a protobuf message. Few of the standard's attributes are.
    pub(super) fn is_message(&self, value: &Value) -> Condition {
        let Kind::Term(term, _) = &value.kind else { return Condition::OPAQUE };
        let is_plain = term.attribute().is_some_and(|name| self.engine.attributes.is_never_message(name));
        if is_plain { Condition::NEVER } else { Condition::OPAQUE }
    }

    /// The result of looking a port up in the runtime's table of tensors, which may lack it for unknown reasons.
    fn tensor_from_table(&mut self, port: Port, getter: Option<FunctionId>) -> Value {
        let tensor = Part::Port(port).into();
        let is_optional =
            getter.is_some_and(|id| matches!(self.frontend.signature(id).absence, Absence::None(_)));
        if is_optional { self.or_absent(tensor, Condition::OPAQUE, Kind::None(0).into()) } else { tensor }
    }

    /// The test that a method such as `is_float` makes on a tensor or its type.
    fn is_of_family(&mut self, receiver: &Value, method: &str) -> Option<Condition> {
        let term = match &receiver.kind {
            Kind::Part(Part::Port(port)) => Term::DataType(*port),
            Kind::Term(term, 0) if matches!(**term, Term::DataType(_)) => Term::clone(term),
            _ => return None,
        };
        let family = self.engine.types.family(method)?;
        self.note_use(receiver);

        let must = self.logic().atom(&term, family.surely);
        let may = self.logic().atom(&term, family.possibly);
        Some(Condition { must, may, opaque: None })
    }
}

/// The meaning that a member of the node usually has.
fn on_node(name: &str, arguments: usize) -> Option<Meaning> {
    Some(match (name.strip_prefix("get_").unwrap_or(name), arguments) {
        ("0" | "def" | "inner" | "node" | "op" | "proto", 0) => Meaning::Node,
        ("opset" | "opset_version", 0) => Meaning::Opset,
        ("attr" | "attrs" | "attribute" | "attributes", 0) => Meaning::Attributes,
        ("inputs", 0) => Meaning::Inputs,
        ("outputs", 0) => Meaning::Outputs,
        ("input", 0) => Meaning::InputNames,
        ("output", 0) => Meaning::OutputNames,
        ("input", 1) => Meaning::Input,
        ("output", 1) => Meaning::Output,
        ("rank" | "input_rank", 1) => Meaning::Rank,
        ("shape" | "input_shape", 1) => Meaning::Shape,
        ("dtype" | "input_dtype" | "input_type", 1) => Meaning::Type,
        _ => return None,
    })
}

/// The meaning that a member of a tensor usually has.
fn on_tensor(name: &str, arguments: usize) -> Option<Meaning> {
    Some(match (name, arguments) {
        ("rank" | "ndim" | "ndims" | "dim", 0) => Meaning::Rank,
        ("shape" | "dims" | "sizes", 0) => Meaning::Shape,
        ("dim" | "size", 1) => Meaning::Extent,
        ("elem_count" | "numel" | "num_elements", 0) => Meaning::Size,
        ("dtype" | "data_type" | "datum_type" | "elem_type" | "element_type", 0) => Meaning::Type,
        ("is_const" | "is_constant", 0) => Meaning::IsConstant,
        ("view" | "as_dyn" | "contiguous", 0) => Meaning::Same,
        _ => return None,
    })
}

/// Whether a member of an attribute usually gives its value.
fn holds_attribute(name: &str) -> bool {
    ["attr", "decode", "f", "floats", "i", "ints", "s", "strings", "tolist", "value"].contains(&name)
        || ["as_", "into_"].iter().any(|start| name.starts_with(start))
}

/// Whether a field or parameter of this name usually holds the graph's constants, by their names.
pub fn names_constants(name: &str) -> bool {
    let name = name.trim_start_matches('_');
    let Some(rest) = ["initializer", "constant", "const"].iter().find_map(|start| name.strip_prefix(start))
    else {
        return false;
    };
    matches!(rest, "s" | "Map" | "_dict" | "_map" | "_values" | "s_dict")
}

/// Whether a parameter can only be given by a name that means the node. A decorator's `**kwargs` pass such a one on.
pub(super) fn is_keyword_for_node(parameter: &Parameter) -> bool {
    parameter.passing == Passing::Name && matches!(&*parameter.name, "node" | "graph_node" | "onnx_node")
}
