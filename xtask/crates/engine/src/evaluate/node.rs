//! Evaluates the fields and accessors through which code reads the node.

use super::Evaluator;
use super::calls::Given;
use super::spellings::names_constants;
use crate::{
    Absence, Condition, FunctionId, Kind, Meaning, Member, Name, Part, Port, Set, Side, Site, Term, Type,
    Usage, Value, Word, data_type_named,
};

/// No operator has an optional input or output past this position.
const MAX_OPTIONAL_PORTS: usize = 16;

impl Evaluator<'_> {
    pub(super) fn field(&mut self, object: &Value, name: &Name) -> Value {
        match &object.kind {
            Kind::Choice(_) => {
                return self.for_each_case(object, &mut |evaluator, case| evaluator.field(case, name));
            }
            Kind::Foreign(path) => return Kind::Foreign(format!("{path}.{name}").into()).into(),
            Kind::List(items) => {
                return name.parse().ok().and_then(|at: usize| items.get(at)).cloned().unwrap_or_default();
            }
            Kind::Record(record) => {
                if let Some(value) = record.field(name)
                    && *value != Value::default()
                {
                    return value.clone();
                }
            }
            _ => {}
        }

        if names_constants(name)
            && (matches!(object.kind, Kind::Unknown | Kind::Record(_)) || is_node(object))
        {
            return Part::Constants.into();
        }

        if let Some(opset) = self.usual_opset(object, name) {
            return opset;
        }

        let member = self.frontend.member(object, name, None);
        let stated = self.frontend.field_meaning(object, name);
        let accessed = stated.and_then(|meaning| self.access(meaning, Some(object), None, None));
        let may_be_accessor = !matches!(member, Member::Constant(_) | Member::Functions(_));
        let is_stated = accessed.is_some();
        if let Some(value) = accessed.or_else(|| self.usual_accessor(object, name, None, None))
            && (is_stated || may_be_accessor)
        {
            let ty = if let Member::Value(declared) = member { declared.ty } else { None };
            return Value { ty, ..value };
        }

        if may_be_accessor && let Some(value) = self.parsed_attribute(object, name) {
            let ty = if let Member::Value(declared) = member { declared.ty } else { None };
            return Value { ty, ..value };
        }

        if is_node(object) {
            self.frame.summary.usage.insert(Usage::UsesAttribute(name.clone()));
            if name.starts_with("out")
                && (name.contains("shape") || matches!(&**name, "out_type" | "output_type"))
            {
                self.frame.summary.usage.insert(Usage::UsesOutputShape);
            }
        } else if !matches!(object.kind, Kind::Record(_)) {
            self.note_use(object);
        }
        self.frame.summary.runs_unseen |= matches!(member, Member::Missing);
        self.member_value(member)
    }

    /// Evaluates an accessor. Returns `None` if its receiver and arguments don't fit the meaning.
    pub(super) fn access(
        &mut self,
        meaning: Meaning,
        receiver: Option<&Value>,
        function: Option<FunctionId>,
        given: Option<&Given>,
    ) -> Option<Value> {
        let arguments = given.iter().flat_map(|given| &given.arguments);
        let arguments: Vec<_> =
            arguments.map(|(_, value, _)| value).filter(|value| value.kind != Kind::Type).collect();
        let values: Vec<_> = receiver.into_iter().chain(arguments.iter().copied()).collect();
        let signature = function.map(|id| self.frontend.signature(id)).unwrap_or_default();
        let site = given.map(|given| given.call.site);
        let number = arguments
            .iter()
            .find_map(|value| if let Kind::Integer(at) = value.kind { Some(at) } else { None });
        let position = number.and_then(|number| usize::try_from(number).ok());
        let typed = |value: Value| Value { ty: signature.result.clone(), ..value };

        if let Some(value) = meaning.whole() {
            return Some(typed(value));
        }

        Some(typed(match meaning {
            Meaning::Version => self.version(),
            Meaning::HasOutput => {
                let port = Port { side: Side::Output, index: Some(position?) };
                self.logic().test(&Term::Present(port), Set::truth()).into()
            }
            Meaning::OptionalInputs => self.optional_ports(Side::Input),
            Meaning::OptionalOutputs => self.optional_ports(Side::Output),
            Meaning::AddsInputs | Meaning::AddsAttributes => {
                let usage =
                    if meaning == Meaning::AddsInputs { Usage::AddsInputs } else { Usage::AddsAttributes };
                self.frame.summary.usage.insert(usage);
                for argument in arguments {
                    self.escape(argument);
                }
                return Some(receiver.cloned().unwrap_or_default());
            }
            Meaning::Attribute => {
                let is_key = |value: &&Value| match &value.kind {
                    Kind::Choice(cases) => cases.iter().all(|(_, case)| self.attribute_key(case).is_some()),
                    _ => self.attribute_key(value).is_some(),
                };
                let Some(at) = arguments.iter().position(is_key) else {
                    self.frame.summary.usage.insert(Usage::UsesAttributes);
                    return None;
                };
                let default = match arguments.get(at + 1) {
                    Some(&default) if default.kind != Kind::None(0) => Some(default),
                    _ => None,
                };
                return Some(self.for_each_case(arguments[at], &mut |evaluator, key| {
                    let value = evaluator
                        .attribute_key(key)
                        .map(|name| typed(evaluator.attribute(&name)))
                        .unwrap_or_default();
                    evaluator.perhaps_absent(value, default, signature.absence, site)
                }));
            }
            Meaning::Input | Meaning::Output => {
                let side = if meaning == Meaning::Input { Side::Input } else { Side::Output };
                let Some(index) = position else {
                    self.frame.summary.usage.insert(Usage::UsesInputs);
                    return None;
                };
                let mut value = typed(Part::Port(Port { side, index: Some(index) }).into());
                value = self.perhaps_absent(value, None, signature.absence, site);
                if let Some(given) = given
                    && let Some(written) = given.values().find(|argument| argument.kind == Kind::Type)
                {
                    let site = given.call.site;
                    value = self.for_each_case(&value, &mut |evaluator, case| {
                        evaluator.typed(case.clone(), written, site)
                    });
                }
                return Some(value);
            }
            Meaning::Same => {
                let is_part =
                    |value: &&&Value| !is_node(value) && matches!(value.kind, Kind::Part(_) | Kind::Term(..));
                match values.iter().find(is_part)?.kind.clone() {
                    Kind::Part(Part::NameOf(port)) => Part::Port(port).into(),
                    kind => kind.into(),
                }
            }
            Meaning::DemandsEqual => {
                let [first, second] = arguments[..] else { return None };
                let equal = self.equal(first, second);
                if equal.is_exact() {
                    let differs = equal.opposite();
                    self.fail_implicitly(differs, site?, true);
                }
                Value::default()
            }
            _ => self.tensor_fact(meaning, &values, number, site)?,
        }))
    }

    /// The opset in which the standard last changed the operator, as a case for each range of model opsets.
    fn version(&mut self) -> Value {
        self.frame.summary.name_tests.is_particular = true;
        let versions =
            self.engine.operator.as_ref().map(|operator| operator.versions.clone()).unwrap_or_default();
        let mut cases = Vec::new();
        for (position, &version) in versions.iter().enumerate() {
            let first = if position == 0 { None } else { Some(i64::from(version)) };
            let last = versions.get(position + 1).map(|&next| i64::from(next) - 1);
            let is_in_range = self.logic().test(&Term::Opset, Set::range(first, last));
            cases.push((is_in_range, Kind::Integer(version.into()).into()));
        }
        if cases.is_empty() { Term::Opset.into() } else { self.join(cases) }
    }

    fn optional_ports(&mut self, side: Side) -> Value {
        self.note_use(&Part::Ports(side).into());
        let ports = (0..MAX_OPTIONAL_PORTS).map(|index| {
            let port = Value::from(Part::Port(Port { side, index: Some(index) }));
            let is_absent = self.is_none(&port);
            self.or_absent(port, is_absent, Kind::None(0).into())
        });
        Value::items(Value::list(ports.collect()))
    }

    fn tensor_fact(
        &mut self,
        meaning: Meaning,
        values: &[&Value],
        number: Option<i64>,
        site: Option<Site>,
    ) -> Option<Value> {
        let given = values.iter().find_map(|value| match value.kind {
            Kind::Part(Part::Port(port) | Part::NameOf(port) | Part::Shape(port, 0)) => Some(port),
            _ => None,
        });

        let port = match (given, number) {
            (Some(port), _) => port,
            // The node's own accessors take the input's position, as in `node.rank(0)`.
            (None, Some(position)) if is_node(values[0]) && meaning != Meaning::Extent => {
                Port::input(position.try_into().ok()?)
            }
            _ => return None,
        };

        if let Meaning::IsAbsent | Meaning::IsPresent = meaning {
            let is_absent = self.is_none(&Part::Port(port).into());
            let holds = if meaning == Meaning::IsAbsent { is_absent } else { is_absent.opposite() };
            return Some(holds.into());
        }
        self.note_use(&Part::Port(port).into());

        Some(match meaning {
            Meaning::RequiredConstant => {
                let varies = self.varies(port);
                self.fail_implicitly(varies, site?, true);
                Kind::Present(1).into()
            }
            Meaning::Rank => Term::Rank(port).into(),
            Meaning::Shape => Part::Shape(port, 0).into(),
            Meaning::Extent => number.map(|axis| Term::Extent(port, axis).into()).unwrap_or_default(),
            Meaning::Size => Term::Size(port).into(),
            Meaning::OnlyElement => {
                let has_other_size =
                    self.logic().test(&Term::Size(port), Set::of([Word::Integer(1)]).complement());
                self.or_absent(Kind::Present(1).into(), has_other_size, Kind::None(0).into())
            }
            Meaning::StaticShape => {
                let varies = self.logic().test(&Term::Static(port), Set::truth().complement());
                self.or_absent(Part::Shape(port, 0).into(), varies, Kind::None(0).into())
            }
            Meaning::RequiredRank => {
                let has_other_rank =
                    self.logic().test(&Term::Rank(port), Set::of([Word::Integer(number?)]).complement());
                self.fail_implicitly(has_other_rank, site?, true);
                Part::Port(port).into()
            }
            Meaning::Type => Term::DataType(port).into(),
            Meaning::IsConstant => self.logic().test(&Term::Constant(port), Set::truth()).into(),
            _ => {
                let varies = self.varies(port);
                self.or_absent(Part::Port(port).into(), varies, Kind::None(0).into())
            }
        })
    }

    /// The attribute that a value names: as a text, or as a variant such as `Attr::KernelShape`.
    pub(super) fn attribute_key(&self, value: &Value) -> Option<Name> {
        match &value.kind {
            Kind::Part(Part::Entry(name)) => Some(name.clone()),
            Kind::Record(record) if record.fields.is_empty() => {
                self.engine.attributes.named_like(record.variant.as_ref()?).cloned()
            }
            _ => value.exact_text().cloned(),
        }
    }

    /// The condition that an input isn't a constant.
    pub(super) fn varies(&mut self, port: Port) -> Condition {
        self.logic().test(&Term::Constant(port), Set::truth().complement())
    }

    pub(super) fn attribute(&mut self, name: &Name) -> Value {
        self.frame.summary.usage.insert(Usage::ReadsAttribute(name.clone()));
        Term::Attribute(name.clone()).into()
    }

    /// An attribute or port as its accessor gives it, where the node may lack it.
    fn perhaps_absent(
        &mut self,
        value: Value,
        default: Option<&Value>,
        absence: Absence,
        site: Option<Site>,
    ) -> Value {
        let is_absent = self.is_none(&value);
        match (default, absence, site) {
            (Some(default), ..) => self.or_absent(value, is_absent, default.clone()),
            (None, Absence::None(layers), _) => self.or_absent(value, is_absent, Kind::None(layers).into()),
            (None, Absence::Fails, Some(site)) => {
                self.fail_implicitly(is_absent, site, true);
                value
            }
            _ => value,
        }
    }

    pub(super) fn or_absent(&mut self, value: Value, is_absent: Condition, instead: Value) -> Value {
        let is_there = is_absent.opposite();
        self.join(vec![(is_there, value), (is_absent, instead)])
    }

    /// A value with the type that is written for it. An input must be a tensor of that type.
    pub(super) fn typed(&mut self, value: Value, written: &Value, site: Site) -> Value {
        let ty = match &written.ty {
            Some(ty) if ty.symbol.is_some() => ty,
            _ => return value,
        };
        if let Kind::Part(Part::Port(port)) = value.kind
            && value.ty.as_ref() != Some(ty)
        {
            self.demand_tensor(port, ty, site);
        }

        let knows_more = match value.kind {
            Kind::Record(_) | Kind::Type => value.symbol().is_some(),
            _ => value.symbol().is_some() && ty.is_abstract,
        };
        if knows_more { value } else { Value { ty: Some(ty.clone()), ..value } }
    }

    /// Fails unless a port has the element type and rank that a type such as `Tensor<f32, 4>` states.
    fn demand_tensor(&mut self, port: Port, ty: &Type, site: Site) {
        let mut name_of = |symbol| self.frontend.type_names(symbol).into_iter().next();
        let name = ty.symbol.and_then(&mut name_of).unwrap_or_default();
        if !name.contains("Tensor") && !name.contains("Array") {
            return;
        }

        let element = match ty.arguments.first() {
            Some(first) => first.symbol().and_then(name_of).and_then(|name| data_type_named(&name)),
            None => self.engine.types.default_element,
        };

        let rank = ty.arguments.iter().find_map(Value::word);
        let demands = [
            element.map(|element| ("type", Term::DataType(port), self.engine.types.loaded_as(element))),
            rank.map(|rank| ("rank", Term::Rank(port), Set::of([rank]))),
        ];
        for (what, term, accepted) in demands.into_iter().flatten() {
            let is_refused = self.logic().test(&term, accepted.complement());
            self.fail_for_wrong(what, is_refused, site);
        }
    }
}

pub(super) fn is_node(value: &Value) -> bool {
    match &value.kind {
        Kind::Part(part) => *part == Part::Node,
        Kind::Record(record) => record.is_node,
        _ => false,
    }
}
