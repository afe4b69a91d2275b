//! The result of reading a runtime, as plain data. Its serialized form is the JSON that `opsheet ops` prints.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Condition, Coverage, Opsets};

/// A runtime's operators, with what each can't do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Matrix {
    /// The page's title.
    pub title: String,
    /// A paragraph to stand below the title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The name and version of the package that was read, where its manifest or its folder states them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    /// The element types that the runtime loads, if the registry says where it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub types: Option<Vec<String>>,
    /// The types that it loads as others.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub converted_types: BTreeMap<String, String>,
    /// How [`to_markdown`](Self::to_markdown) lays it out.
    #[serde(skip)]
    pub layout: Layout,
    /// The titles of the registry's own columns.
    #[serde(skip)]
    pub(crate) columns: Vec<String>,
    /// The domain of the operators that name none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    /// The Cargo features that the whole registry needs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<String>,
    /// The sections that have operators, in order.
    pub sections: Vec<Section>,
    /// The operators, by section and then by name.
    pub operators: Vec<Operator>,
    /// The messages that reach all operators, or over a quarter and at least ten. They aren't repeated on the operators.
    pub shared: Vec<Shared>,
    /// The registrations whose names can't be read, so that operators may be missing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<Unread>,
    /// How much of its standard it has, if the registry names one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
}

/// A registration that a rule with `partial` went past.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Unread {
    /// Its file.
    pub file: String,
    /// The line in that file.
    pub line: usize,
}

/// The form of a matrix's page.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Layout {
    /// A row for each operator.
    #[default]
    Table,
    /// The plain names in a paragraph, and a table of the others.
    Compact,
    /// One line of totals.
    Summary,
    /// A box for each operator of the standard.
    Checklist,
}

/// A heading over some operators.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Section {
    /// The heading.
    pub title: String,
    /// A paragraph to stand below it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

/// One row of the matrix.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Operator {
    /// The name as the source spells it, unless an override renames it.
    pub name: String,
    /// The name in the standard, where that differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub standard_name: Option<String>,
    /// Its domain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    /// The title of its section.
    pub section: String,
    /// How far it works.
    pub status: Status,
    /// Whether some of its code couldn't be read, so that it may have more limitations.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub incomplete: bool,
    /// The element types that it takes, if its code chooses by them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub types: Option<Vec<String>>,
    /// The platforms for which it is compiled, unless it is for all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub platform: Option<String>,
    /// The address of its specification, if the registry asks for links.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    /// Its cells in the registry's own columns, by their titles.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub columns: BTreeMap<String, String>,
    /// The opsets that it accepts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opsets: Option<Opsets>,
    /// The Cargo features that it needs, all of them. An entry may be a choice, such as `cuda or metal`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<String>,
    /// What the registry says about it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The file that registers or declares it, unless a built-in recipe declares it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line in that file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// What a valid model can't do with it, sorted by sentence.
    pub limitations: Vec<Message>,
    /// Its input validation and internal invariants, if [`Options::all`](crate::Options::all) asked for them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_messages: Vec<Message>,
}

/// How far an operator works.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// No limitation of its own was found.
    Supported,
    /// It has limitations.
    Limited,
    /// It is registered, but always fails.
    Stub,
}

/// The text of an assert or error.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Message {
    /// The source's words, with constants filled in and other values as `{name}`.
    pub text: String,
    /// What the page says for it.
    pub sentence: String,
    /// The nodes that meet it, unless it was stated and not found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<Condition>,
    /// The attribute or input that the code ignores. Such a node gets no error, and may get a wrong result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ignored: Option<String>,
    /// The platforms on which it holds, unless it does on all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub platform: Option<String>,
    /// What it tells the reader.
    pub kind: Kind,
    /// The file, with `/`, relative to [`Options::source`](crate::Options::source), or else to
    /// [`Options::root`](crate::Options::root).
    pub file: String,
    /// The line, counted from 1.
    pub line: usize,
    /// The values that the other arms take, if the message is the catch-all arm of a `match`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accepted: Vec<String>,
    /// The opsets for which it holds, if the operator has other code for others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opsets: Option<Opsets>,
    /// The dependency that it comes from, unless it is in the crate itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dependency: Option<String>,
}

/// What a message tells the reader.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// A valid model can't do this here.
    Limitation,
    /// The model is at fault.
    Validation,
    /// The runtime is at fault if this ever fails.
    Invariant,
    /// It refuses the types that aren't among the operator's [`types`](Operator::types).
    #[serde(skip_deserializing)]
    Type,
    /// It refuses the opsets that aren't among the operator's [`opsets`](Operator::opsets).
    #[serde(skip_deserializing)]
    Opset,
}

impl Kind {
    /// The kinds that a comment can state, by the numbers that the engine keeps for them.
    const STATED: [(u8, Self); 3] = [(0, Self::Limitation), (1, Self::Validation), (2, Self::Invariant)];

    pub(crate) fn number(self) -> u8 {
        Self::STATED.iter().find(|&&(_, kind)| kind == self).map_or(0, |&(number, _)| number)
    }

    pub(crate) fn numbered(number: u8) -> Option<Self> {
        Self::STATED.get(usize::from(number)).map(|&(_, kind)| kind)
    }
}

/// A message that reaches all operators, or over a quarter and at least ten.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Shared {
    /// The message, at the first of its places.
    #[serde(flatten)]
    pub message: Message,
    /// The operators that it reaches, sorted.
    pub operators: Vec<OperatorName>,
}

/// What tells one operator from the others.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct OperatorName {
    /// Its [`name`](Operator::name).
    pub name: String,
    /// Its domain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
}

/// Everything that was found for one operator, and how.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// Its row.
    pub operator: Operator,
    /// Every message that its code reaches, of every kind and at each of its places.
    pub messages: Vec<Traced>,
}

/// A message, and the way to it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Traced {
    /// The message.
    #[serde(flatten)]
    pub message: Message,
    /// Whether the matrix has it among the shared messages.
    pub shared: bool,
    /// The innermost condition around it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<String>,
    /// The shortest chain of calls from the operator's registration.
    pub path: Vec<Call>,
}

/// One step on the way to a message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Call {
    /// The function, with its module and type.
    pub function: String,
    /// The file that defines it, as in [`Message::file`].
    pub file: String,
    /// The line of its name, or of the registration for the first step.
    pub line: usize,
}

/// A name in the form that is the same for `ReduceSum` and `reduce_sum`.
pub fn comparable_name(name: &str) -> String {
    name.to_lowercase().replace('_', "")
}

impl Matrix {
    /// The shared messages that reach one of its operators.
    pub fn shared_by<'m>(&'m self, operator: &'m Operator) -> impl Iterator<Item = &'m Message> {
        self.shared.iter().filter(|entry| entry.reaches(operator)).map(|entry| &entry.message)
    }
}

impl Operator {
    /// Its [`standard_name`](Self::standard_name), or its own where the two are the same.
    pub fn name_in_standard(&self) -> &str {
        self.standard_name.as_deref().unwrap_or(&self.name)
    }
}

/// What a page says for some messages. Several checks may come to one sentence.
pub fn sentences<'m>(messages: impl IntoIterator<Item = &'m Message>) -> Vec<String> {
    let mut sentences: Vec<_> = messages.into_iter().map(ToString::to_string).collect();
    sentences.dedup();
    sentences
}

impl Shared {
    pub(crate) fn reaches(&self, operator: &Operator) -> bool {
        let wanted = OperatorName { name: operator.name.clone(), domain: operator.domain.clone() };
        self.operators.binary_search_by_key(&wanted.order(), OperatorName::order).is_ok()
    }
}

impl OperatorName {
    pub(crate) fn order(&self) -> impl Ord + use<> {
        (self.name.to_lowercase(), self.name.clone(), self.domain.clone())
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Supported => "supported",
            Self::Limited => "limited",
            Self::Stub => "stub",
        })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Limitation => "limitation",
            Self::Validation => "validation",
            Self::Invariant => "invariant",
            Self::Type => "type",
            Self::Opset => "opset",
        })
    }
}

/// The sentence, followed by its platform and its opsets if it has any.
impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.sentence)?;
        if let Some(platform) = &self.platform {
            write!(f, " (on {platform})")?;
        }
        if let Some(opsets) = self.opsets {
            write!(f, " (opsets {opsets})")?;
        }
        Ok(())
    }
}
