//! What the walker knows about a value.

use std::rc::Rc;

use opsheet_source::rust::{ByAddress, FunctionId, TypeId};

use crate::draft::NAME_MARK;

/// The longest text that is kept. Formatting a text into itself could otherwise double it at each step.
const MAX_TEXT_BYTES: usize = 4096;
/// The longest list that is passed to a callee or printed.
const MAX_SHORT_LIST: usize = 32;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Value<'a> {
    pub(super) known: Known<'a>,
    /// The type inside any wrappers.
    pub(super) ty: Option<TypeId>,
    /// How many of `Option`, `Result`, `Vec` and the like are around it.
    pub(super) wraps: u8,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) enum Known<'a> {
    #[default]
    Nothing,
    /// An argument of the operator's own code, or the node inside one. A name field on anything else belongs to
    /// another node.
    Subject,
    /// The operator's name, as a string or as a variant.
    Name,
    Text(Text<'a>),
    Integer(i128),
    Bool(bool),
    /// A float or character, which is only ever printed.
    Literal(Rc<str>),
    Variant(Rc<str>),
    /// `None`.
    Absent,
    Record(Rc<Record<'a>>),
    /// An array or tuple.
    List(Rc<[Value<'a>]>),
    Function(FunctionId),
    /// `Err(...)`.
    Failure,
}

/// A struct of which some fields or generic arguments are known.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Record<'a> {
    pub(super) fields: Vec<(String, Value<'a>)>,
    pub(super) generics: Vec<Value<'a>>,
    /// Whether it is otherwise a [`Known::Subject`].
    pub(super) is_subject: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
#[expect(clippy::struct_field_names, reason = "the other fields describe this one")]
pub(super) struct Text<'a> {
    pub(super) text: Rc<str>,
    /// False if it has placeholders for what is known only at run time.
    pub(super) exact: bool,
    /// The literal that most of it comes from.
    pub(super) origin: Option<ByAddress<'a, syn::LitStr>>,
}

impl<'a> Text<'a> {
    pub(super) fn new(mut text: String, exact: bool, origin: Option<&'a syn::LitStr>) -> Self {
        let fits = text.len() <= MAX_TEXT_BYTES;
        if !fits {
            text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
            text.push('…');
        }
        Self { text: text.into(), exact: exact && fits, origin: origin.map(ByAddress) }
    }
}

impl<'a> From<Known<'a>> for Value<'a> {
    fn from(known: Known<'a>) -> Self {
        Self { known, ty: None, wraps: 0 }
    }
}

impl<'a> From<Text<'a>> for Value<'a> {
    fn from(text: Text<'a>) -> Self {
        Known::Text(text).into()
    }
}

impl From<Option<bool>> for Value<'_> {
    fn from(truth: Option<bool>) -> Self {
        truth.map_or(Known::Nothing, Known::Bool).into()
    }
}

impl<'a> Value<'a> {
    /// The arguments with which the runtime calls an operator's own code.
    pub(super) fn subjects(count: usize) -> Vec<Self> {
        vec![Known::Subject.into(); count]
    }

    /// Some value of the same type.
    pub(super) fn only_type(&self) -> Self {
        Self { known: Known::Nothing, ..*self }
    }

    pub(super) fn is_subject(&self) -> bool {
        self.known == Known::Subject || self.record().is_some_and(|record| record.is_subject)
    }

    pub(super) fn record(&self) -> Option<&Record<'a>> {
        if let Known::Record(record) = &self.known { Some(record) } else { None }
    }

    /// What stays true of it when it may be changed. A node stays the same node, but a constant doesn't stay constant.
    pub(super) fn changeable(&self) -> Self {
        let known = match &self.known {
            Known::Record(record) if !record.generics.is_empty() => {
                Known::Record(Record { fields: Vec::new(), ..Record::clone(record) }.into())
            }
            _ if self.is_subject() => Known::Subject,
            _ => Known::Nothing,
        };
        Self { known, ..*self }
    }

    /// An array or tuple. What is deep inside one is forgotten, since a few lines can nest them to any size.
    pub(super) fn list(mut items: Vec<Self>) -> Self {
        let is_list = |value: &Self| matches!(value.known, Known::List(_));
        for item in &mut items {
            if matches!(&item.known, Known::List(inner) if inner.iter().any(is_list)) {
                *item = item.only_type();
            }
        }
        Known::List(items.into()).into()
    }

    /// Whether it is a name in capitals from outside the crate: a variant, or a constant that may equal anything.
    pub(super) fn is_symbol(&self) -> bool {
        self.ty.is_none() && matches!(&self.known, Known::Variant(name) if !name.contains(char::is_lowercase))
    }

    pub(super) fn wrapped(self) -> Self {
        let known =
            if matches!(self.known, Known::Failure | Known::Absent) { Known::Nothing } else { self.known };
        Self { known, wraps: self.wraps.saturating_add(1), ..self }
    }

    /// What is inside an `Option` or `Result`.
    pub(super) fn unwrapped(self) -> Self {
        let known = if self.is_none() || self.known == Known::Failure { Known::Nothing } else { self.known };
        Self { known, wraps: self.wraps.saturating_sub(1), ..self }
    }

    /// Some element of a collection.
    pub(super) fn element(&self) -> Self {
        self.only_type().unwrapped()
    }

    /// What a callee is told. The less it is, the more calls share a summary.
    pub(super) fn passed(self) -> Self {
        match &self.known {
            Known::Function(_) | Known::Failure => self.only_type(),
            Known::List(items)
                if items.len() > MAX_SHORT_LIST || items.iter().any(|item| item.printed().is_none()) =>
            {
                self.only_type()
            }
            _ => self,
        }
    }

    pub(super) fn is_none(&self) -> bool {
        self.known == Known::Absent
    }

    pub(super) fn truth(&self) -> Option<bool> {
        if let (Known::Bool(truth), 0) = (&self.known, self.wraps) { Some(*truth) } else { None }
    }

    pub(super) fn text(&self) -> Option<&Text<'a>> {
        if let Known::Text(text) = &self.known { Some(text) } else { None }
    }

    pub(super) fn exact_text(&self) -> Option<&Rc<str>> {
        self.text().filter(|text| text.exact).map(|text| &text.text)
    }

    /// The value as a message would show it.
    pub(super) fn printed(&self) -> Option<String> {
        match &self.known {
            Known::Name => Some(NAME_MARK.to_owned()),
            Known::Text(Text { text, .. }) | Known::Literal(text) | Known::Variant(text) => {
                Some(text.to_string())
            }
            Known::Integer(number) => Some(number.to_string()),
            Known::Bool(truth) => Some(truth.to_string()),
            Known::Absent => Some("None".to_owned()),
            Known::List(items)
                if items.len() <= MAX_SHORT_LIST
                    && items.iter().all(|item| !matches!(item.known, Known::List(_))) =>
            {
                Some(format!(
                    "[{}]",
                    items.iter().map(Self::debugged).collect::<Option<Vec<_>>>()?.join(", ")
                ))
            }
            Known::Nothing
            | Known::Subject
            | Known::Record(_)
            | Known::List(_)
            | Known::Function(_)
            | Known::Failure => None,
        }
    }

    /// The value as `{:?}` would show it.
    pub(super) fn debugged(&self) -> Option<String> {
        self.exact_text().map(|text| format!("{text:?}")).or_else(|| self.printed())
    }
}
