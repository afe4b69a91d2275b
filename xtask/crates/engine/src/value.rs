//! What is known of a value before the program runs.
//!
//! An optional value is the value itself or [`Kind::None`], and a result is the value itself unless a
//! [`Try`](crate::form::Expr::Try) has caught its failure.

mod failure;

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;

use rustc_hash::FxHasher;

use crate::{Condition, FunctionId, Name, Port, Side, Site, Symbol, Term, Word};
pub use failure::{Cause, Failure, Message, Step, Use};

/// Replaces the operator's name in a text, so that one message stays one across operators. It is a noncharacter, which
/// no real text holds.
pub const NAME_MARK: &str = "\u{FDD0}";

/// A value that holds more values than this, counted as a tree, is unknown. A few lines can double one to any size.
const MAX_WEIGHT: usize = 400_000;
/// A longer list appears in a text as a placeholder.
const MAX_PRINTED_ITEMS: usize = 32;

/// A value, and its type where the source states one.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Value {
    /// What is known of it.
    pub kind: Kind,
    /// Its type, or the type that it is.
    pub ty: Option<Rc<Type>>,
}

/// What is known of a value.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Nothing.
    #[default]
    Unknown,
    /// Nothing, but for how many layers of it are known to be there.
    Present(u8),
    /// The lack of a value, inside this many layers that are there.
    None(u8),
    /// What a dictionary has for a key that is in it only for some nodes.
    Missing,
    /// A truth value, which may depend on the node.
    Test(Condition),
    /// A whole number.
    Integer(i64),
    /// Another number, as it prints.
    Float(Name),
    /// A string.
    Text(Text),
    /// The name of the operator that is being read.
    Name,
    /// Something that is defined elsewhere, by its name.
    Foreign(Name),
    /// A fact about the node, plus a number.
    Term(Rc<Term>, i64),
    /// The node, or a part of it.
    Part(Part),
    /// A list, tuple or set.
    List(Shared<Vec<Value>>),
    /// A dictionary.
    Map(Shared<Vec<Entry>>),
    /// An object, or a variant of an enum.
    Record(Shared<Record>),
    /// A function or closure.
    Function(Shared<Function>),
    /// The type or module that [`Value::ty`] names.
    Type,
    /// An iterator over a collection.
    Items(Shared<Value>),
    /// One of several values, each for the nodes of its condition. None is a choice itself.
    Choice(Shared<Vec<(Condition, Value)>>),
    /// Failures that were caught.
    Failed(Shared<Vec<Failure>>),
}

/// A string, which may have placeholders for what is known only at run time.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Text {
    /// Its characters.
    pub text: Name,
    /// Whether it has no placeholder.
    pub is_exact: bool,
    /// The literal that most of it comes from.
    pub origin: Option<Site>,
}

/// The node or a part of it, which no single fact describes.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Part {
    /// The node, or a context that leads to it.
    Node,
    /// The nodes of the graph. A loop over them is at this one.
    Nodes,
    /// The graph's constants, by their names.
    Constants,
    /// Its attributes.
    Attributes,
    /// What a loader has parsed them into, which may be one value or an object with a field for each.
    Parameters,
    /// An attribute with its name, as a loop over them gives it.
    Entry(Name),
    /// Its inputs or outputs.
    Ports(Side),
    /// One of them.
    Port(Port),
    /// Their names. One that is left out has an empty name.
    Names(Side),
    /// One of those.
    NameOf(Port),
    /// The sizes of an input's or output's dimensions, without this many at the start.
    Shape(Port, i64),
}

/// A type with its arguments.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Type {
    /// The type inside any containers.
    pub symbol: Option<Symbol>,
    /// Its type and constant arguments.
    pub arguments: Vec<Value>,
    /// How many containers, such as a list or an option, are around it.
    pub wraps: u8,
    /// Whether values of several types can have it, as they can an interface.
    pub is_abstract: bool,
}

/// An item of a dictionary.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Entry {
    /// Its key.
    pub key: Value,
    /// Its value.
    pub value: Value,
    /// Where it is written.
    pub site: Site,
}

/// An object with those of its fields that are known.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Record {
    /// The name of its variant, or of its class if that is defined elsewhere.
    pub variant: Option<Name>,
    /// Fields without a name go by their positions.
    pub fields: Vec<(Name, Value)>,
    /// Whether its other fields may be those of the node.
    pub is_node: bool,
    /// What it says as an error.
    pub message: Option<Rc<Message>>,
}

/// A function, with the arguments that it already has.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Function {
    /// Its body.
    pub id: FunctionId,
    /// Which routine of that body it is. The first is the function itself, and the others are its closures.
    pub routine: usize,
    /// The values of the variables that a closure captures.
    pub captured: Vec<Value>,
    /// The first of its arguments.
    pub positional: Vec<Value>,
    /// Those that are given by name. Of two with one name, the later counts.
    pub named: Vec<(Name, Value)>,
    /// Whether more may be given than are known, so that no default applies.
    pub is_open: bool,
}

/// A part of a value that is copied and hashed in constant time.
pub struct Shared<T>(Rc<Measured<T>>);

struct Measured<T> {
    hash: u64,
    weight: Weight,
    inner: T,
}

#[derive(Clone, Copy)]
struct Weight {
    /// The values inside, counted as a tree.
    count: usize,
    /// Whether one of them is a part of the node, or a fact about it.
    is_about_node: bool,
}

impl<T: Hash> Shared<T> {
    fn new(inner: T, weight: Weight) -> Self {
        let mut hasher = FxHasher::default();
        inner.hash(&mut hasher);
        Self(Rc::new(Measured { hash: hasher.finish(), weight, inner }))
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(Rc::clone(&self.0))
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.inner
    }
}

impl<T: PartialEq> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0) || self.0.hash == other.0.hash && self.0.inner == other.0.inner
    }
}

impl<T: Eq> Eq for Shared<T> {}

impl<T> Hash for Shared<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl Function {
    /// A function that has no arguments yet.
    pub fn new(id: FunctionId) -> Self {
        Self {
            id,
            routine: 0,
            captured: Vec::new(),
            positional: Vec::new(),
            named: Vec::new(),
            is_open: false,
        }
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &Value> {
        self.captured.iter().chain(&self.positional).chain(self.named.iter().map(|(_, value)| value))
    }
}

impl Record {
    /// A field that is known.
    pub fn field(&self, name: &str) -> Option<&Value> {
        self.fields.iter().find(|(field, _)| **field == *name).map(|(_, value)| value)
    }
}

impl From<Kind> for Value {
    fn from(kind: Kind) -> Self {
        Self { kind, ty: None }
    }
}

impl From<Part> for Value {
    fn from(part: Part) -> Self {
        Kind::Part(part).into()
    }
}

impl From<Term> for Value {
    fn from(term: Term) -> Self {
        Kind::Term(term.into(), 0).into()
    }
}

impl From<Condition> for Value {
    fn from(condition: Condition) -> Self {
        Kind::Test(condition).into()
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Condition::from(truth).into()
    }
}

impl From<Function> for Value {
    fn from(function: Function) -> Self {
        let weight = weigh(function.values());
        Self::holding(function, weight, Kind::Function)
    }
}

impl From<Record> for Value {
    fn from(record: Record) -> Self {
        let weight = weigh(record.fields.iter().map(|(_, value)| value));
        Self::holding(record, weight, Kind::Record)
    }
}

impl Value {
    /// A string that is fully known.
    pub fn text(text: impl Into<Name>, origin: Option<Site>) -> Self {
        Kind::Text(Text { text: text.into(), is_exact: true, origin }).into()
    }

    /// A number, which is an integer if it is whole.
    pub fn number(number: f64) -> Self {
        match Word::number(number) {
            Word::Integer(whole) => Kind::Integer(whole).into(),
            _ => Kind::Float(number.to_string().into()).into(),
        }
    }

    /// A list.
    pub fn list(items: Vec<Self>) -> Self {
        let weight = weigh(&items);
        Self::holding(items, weight, Kind::List)
    }

    /// A dictionary.
    pub fn map(entries: Vec<Entry>) -> Self {
        let weight = weigh(entries.iter().flat_map(|entry| [&entry.key, &entry.value]));
        Self::holding(entries, weight, Kind::Map)
    }

    /// A type or module itself.
    pub fn of_type(ty: Type) -> Self {
        Self { kind: Kind::Type, ty: Some(ty.into()) }
    }

    pub(crate) fn items(collection: Self) -> Self {
        let ty = collection.ty.clone();
        let weight = weigh([&collection]);
        Self { ty, ..Self::holding(collection, weight, Kind::Items) }
    }

    pub(crate) fn choice(cases: Vec<(Condition, Self)>) -> Self {
        let weight = weigh(cases.iter().map(|(_, value)| value));
        Self::holding(cases, weight, Kind::Choice)
    }

    pub(crate) fn failed(failures: Vec<Failure>) -> Self {
        Self::holding(failures, weigh([]), Kind::Failed)
    }

    /// Some value of the same type.
    #[must_use]
    pub fn only_type(&self) -> Self {
        Self { kind: Kind::Unknown, ty: self.ty.clone() }
    }

    /// Its type, or the type that it is, without any containers.
    pub fn symbol(&self) -> Option<Symbol> {
        self.ty.as_ref()?.symbol
    }

    /// Its characters, if it is a string that is fully known.
    pub fn exact_text(&self) -> Option<&Name> {
        match &self.kind {
            Kind::Text(text) if text.is_exact => Some(&text.text),
            _ => None,
        }
    }

    /// Whether it is true, if that is the same for every node.
    pub fn truth(&self) -> Option<bool> {
        match &self.kind {
            Kind::Test(condition) if condition.is_always() => Some(true),
            Kind::Test(condition) if condition.is_never() => Some(false),
            Kind::None(layers) => Some(*layers > 0),
            Kind::Integer(number) => Some(*number != 0),
            Kind::Text(text) if text.is_exact => Some(!text.text.is_empty()),
            Kind::List(items) if items.iter().all(|item| item.kind != Kind::Unknown) => {
                Some(!items.is_empty())
            }
            Kind::Name | Kind::Float(_) | Kind::Function(_) | Kind::Type => Some(true),
            _ => None,
        }
    }

    /// What a loop over it gives, if each round is known.
    pub fn elements(&self) -> Option<Vec<Self>> {
        match &self.kind {
            Kind::List(items) => Some(items.to_vec()),
            Kind::Map(entries) if entries.iter().any(|entry| entry.value.may_be_missing()) => None,
            Kind::Map(entries) => Some(entries.iter().map(|entry| entry.key.clone()).collect()),
            Kind::Items(collection) => collection.elements(),
            _ => None,
        }
    }

    /// The value as a message would show it.
    pub fn printed(&self) -> Option<String> {
        match &self.kind {
            Kind::Name => Some(NAME_MARK.to_owned()),
            Kind::Text(Text { text, .. }) | Kind::Float(text) | Kind::Foreign(text) => Some(text.to_string()),
            Kind::Integer(number) => Some(number.to_string()),
            Kind::Test(_) => self.truth().map(|truth| truth.to_string()),
            Kind::None(_) => Some("None".to_owned()),
            Kind::Record(record) if record.fields.is_empty() => record.variant.as_deref().map(str::to_owned),
            Kind::List(items) if items.len() <= MAX_PRINTED_ITEMS && self.weight() == items.len() + 1 => {
                let items: Option<Vec<_>> = items.iter().map(Self::quoted).collect();
                Some(format!("[{}]", items?.join(", ")))
            }
            _ => None,
        }
    }

    /// The same, with a string in quotes.
    pub(crate) fn quoted(&self) -> Option<String> {
        self.exact_text().map(|text| format!("{text:?}")).or_else(|| self.printed())
    }

    /// The value as a [`Word`], if a fact about a node can equal it.
    pub fn word(&self) -> Option<Word> {
        Some(match &self.kind {
            Kind::Integer(number) => Word::Integer(*number),
            Kind::Test(_) => Word::Integer(self.truth()?.into()),
            Kind::Float(text) => Word::Float(text.clone()),
            Kind::Text(_) => Word::Text(self.exact_text()?.clone()),
            Kind::List(items) if items.len() <= MAX_PRINTED_ITEMS => {
                Word::List(items.iter().map(Self::word).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    /// The name of its variant, or the name by which it is defined elsewhere.
    pub fn variant(&self) -> Option<&Name> {
        match &self.kind {
            Kind::Record(record) => record.variant.as_ref(),
            Kind::Foreign(name) => Some(name),
            _ => None,
        }
    }

    /// The values that it holds, counted as a tree.
    pub(crate) fn weight(&self) -> usize {
        self.measure().count
    }

    /// Whether it holds a part of the node, or a fact about it.
    pub(crate) fn is_about_node(&self) -> bool {
        self.measure().is_about_node
    }

    /// Whether it is the value of a key that a dictionary lacks for some nodes.
    pub(crate) fn may_be_missing(&self) -> bool {
        match &self.kind {
            Kind::Choice(cases) => cases.iter().any(|(_, case)| case.kind == Kind::Missing),
            other => *other == Kind::Missing,
        }
    }

    fn measure(&self) -> Weight {
        match &self.kind {
            Kind::List(items) => items.0.weight,
            Kind::Map(entries) => entries.0.weight,
            Kind::Record(record) => record.0.weight,
            Kind::Function(function) => function.0.weight,
            Kind::Items(collection) => collection.0.weight,
            Kind::Choice(cases) => cases.0.weight,
            other => Weight { count: 1, is_about_node: matches!(other, Kind::Term(..) | Kind::Part(_)) },
        }
    }

    fn holding<T: Hash>(inner: T, weight: Weight, kind: fn(Shared<T>) -> Kind) -> Self {
        if weight.count > MAX_WEIGHT { Self::default() } else { kind(Shared::new(inner, weight)).into() }
    }
}

fn weigh<'v>(values: impl IntoIterator<Item = &'v Value>) -> Weight {
    let mut total = Weight { count: 1, is_about_node: false };
    for weight in values.into_iter().map(Value::measure) {
        total.count += weight.count;
        total.is_about_node |= weight.is_about_node;
    }
    total
}
