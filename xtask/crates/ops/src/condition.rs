//! The nodes that meet a message, as plain data.

use opsheet_engine::{Cube, Set, Side, Term, Word};
use serde::ser::{SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};

/// For which nodes a message is met. Its serialized form is described in the manual's page on formats.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Condition {
    /// It is met where one of these holds.
    pub(crate) any_of: Vec<Case>,
    /// The source of a test that isn't modelled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) opaque_test: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct Case {
    pub(crate) all_of: Vec<Test>,
    /// Whether something that isn't modelled must hold too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) opaque: bool,
}

/// That a fact about the node has one of some values.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Test(pub(crate) Term, pub(crate) Set);

impl Case {
    pub(crate) fn new(cube: Cube, opaque: bool) -> Self {
        Self { all_of: cube.into_iter().map(|(term, set)| Test(term, set)).collect(), opaque }
    }
}

impl Condition {
    /// Whether the node alone decides it.
    pub fn is_exact(&self) -> bool {
        self.any_of.iter().all(|case| !case.opaque)
    }

    /// Makes it hold where another does too.
    pub(crate) fn add(&mut self, other: &Self) {
        for case in &other.any_of {
            if !self.any_of.contains(case) {
                self.any_of.push(case.clone());
            }
        }
    }
}

impl Serialize for Test {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(term, set) = self;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("fact", fact(term))?;
        if let Some(name) = term.attribute() {
            map.serialize_entry("attribute", &**name)?;
        }
        if let Some(port) = term.port() {
            map.serialize_entry(if port.side == Side::Input { "input" } else { "output" }, &port.index)?;
        }
        if let Term::Item(_, position) | Term::Extent(_, position) = term {
            map.serialize_entry("position", position)?;
        }

        if term.is_flag() {
            map.serialize_entry("is", &set.contains(&Word::Integer(1)))?;
        }
        let counts = set.and(&Set::range(Some(0), None));
        let values = match term {
            Term::Any(_, items) => items,
            Term::Opset | Term::Length(_) | Term::Count(_) | Term::Rank(_) | Term::Extent(..) => &counts,
            _ if term.is_flag() => return map.end(),
            _ => set,
        };
        if values.has_unlisted() {
            map.serialize_entry("not_in", &Values(&values.complement()))?;
        } else {
            map.serialize_entry("in", &Values(values))?;
        }
        map.end()
    }
}

fn fact(term: &Term) -> &'static str {
    match term {
        Term::Name => "name",
        Term::Domain => "domain",
        Term::Opset => "opset",
        Term::Attribute(_) => "value",
        Term::Length(_) => "length",
        Term::Item(..) => "item",
        Term::Each(_) | Term::Any(..) => "some_item",
        Term::Count(Side::Input) => "inputs",
        Term::Count(Side::Output) => "outputs",
        Term::Present(_) => "present",
        Term::Constant(_) => "constant",
        Term::DataType(_) => "type",
        Term::Rank(_) => "rank",
        Term::Extent(..) => "extent",
    }
}

/// A set without unlisted words, as a list of its ranges and words.
struct Values<'s>(&'s Set);

#[derive(Serialize)]
struct Range {
    #[serde(skip_serializing_if = "Option::is_none")]
    min: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<i64>,
}

impl Serialize for Values<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for (min, max) in self.0.ranges() {
            match min.filter(|_| min == max) {
                Some(only) => list.serialize_element(&only)?,
                None => list.serialize_element(&Range { min, max })?,
            }
        }
        for word in self.0.listed() {
            list.serialize_element(&One(word))?;
        }
        list.end()
    }
}

struct One<'w>(&'w Word);

impl Serialize for One<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Word::Absent => serializer.serialize_none(),
            Word::Integer(number) => serializer.serialize_i64(*number),
            Word::Float(number) => serializer.serialize_f64(number.parse().unwrap_or(f64::NAN)),
            Word::Text(text) => serializer.serialize_str(text),
            Word::List(items) => serializer.collect_seq(items.iter().map(One)),
        }
    }
}
