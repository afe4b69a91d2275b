//! The result of reading a runtime, as plain data. Its serialized form is the JSON that `opsheet ops` prints.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Condition, Opsets};

/// A runtime's operators, with what each can't do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Matrix {
    /// The page's title.
    pub title: String,
    /// A paragraph below the title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The name and version of the package that was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    /// The element types that the runtime loads, if the registry says where it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub types: Option<Vec<String>>,
    /// The element types that the runtime converts when it loads them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub converted_types: BTreeMap<String, String>,
    /// How [`to_markdown`](Self::to_markdown) lays it out.
    #[serde(skip)]
    pub layout: Layout,
    /// The titles of the registry's own columns.
    #[serde(skip)]
    pub(crate) columns: Vec<String>,
    /// The default domain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    /// The Cargo features that all operators need.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<String>,
    /// The sections that have operators, in order, each with a `title` and an optional `description`.
    pub sections: Vec<Section>,
    /// The operators, by section and then by name.
    pub operators: Vec<Operator>,
    /// The messages that reach all operators, or over a quarter and at least ten. Each lists its `operators` by `name` and `domain`, and isn't repeated on them.
    pub shared: Vec<Shared>,
    /// The `file` and `line` of each registration whose name can't be read. Operators may be missing if there are any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<Unread>,
    /// How much of the standard the runtime covers, if the registry names one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
}

/// A registration whose name can't be read, and that a rule with `partial` skipped.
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
    /// A paragraph below the heading.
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
    /// `supported`, `limited` (it has limitations of its own) or `stub` (it always fails).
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
    /// The opsets that it accepts: `min` and `max`, which may be `null`, and any gaps in `except`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opsets: Option<Opsets>,
    /// The Cargo features that it needs, all of them. An entry may be a choice, such as `cuda or metal`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<String>,
    /// The notes that the registry gives it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The file that registers or declares it, unless a built-in recipe declares it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line in that file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The messages that say what a valid model can't do with it, sorted by sentence.
    pub limitations: Vec<Message>,
    /// Its other messages, such as input validation and internal invariants, with `--all`.
    ///
    /// In the library, that is [`Options::all`](crate::Options::all).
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
    /// The sentence that the page shows.
    pub sentence: String,
    /// Which nodes trigger it. A limitation that the registry states has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<Condition>,
    /// The attribute or input that the code ignores. Such a node gets no error, and may get a wrong result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ignored: Option<String>,
    /// The platforms on which it applies, unless it applies on all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub platform: Option<String>,
    /// `limitation`, `validation` or `invariant`; or `type` or `opset` for a check that the operator's `types` or `opsets` already state.
    pub kind: Kind,
    /// The file, with `/`, relative to `--source` or the published package, or else to the project's root.
    ///
    /// In the library, those are [`Options::source`](crate::Options::source) and [`Options::root`](crate::Options::root).
    pub file: String,
    /// The line, counted from 1.
    pub line: usize,
    /// The values that the other arms take, if the message is the catch-all arm of a `match`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accepted: Vec<String>,
    /// The opsets to which it applies, if the operator has different code for others.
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
    /// The message, with the first place where it appears.
    #[serde(flatten)]
    pub message: Message,
    /// The operators that it reaches, sorted.
    pub operators: Vec<OperatorName>,
}

/// The name and domain that identify an operator.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct OperatorName {
    /// Its [`name`](Operator::name).
    pub name: String,
    /// Its domain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
}

/// How much of its registry's standard a matrix covers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// The standard's name.
    pub standard: String,
    /// For the default domain and each other that the runtime uses: `domain`, the counts `covered` and `total`, and the `missing` names.
    pub domains: Vec<DomainCoverage>,
    /// The operators that are neither in the standard nor declared as extensions, each with its `name` and the `nearest` standard name.
    pub unknown: Vec<Unknown>,
}

/// The coverage of one domain.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DomainCoverage {
    /// The domain, unless the standard has no domains.
    pub domain: Option<String>,
    /// How many of its operators the runtime has, not counting stubs.
    pub covered: usize,
    /// How many there are.
    pub total: usize,
    /// The names of the operators that the runtime lacks, sorted.
    pub missing: Vec<String>,
}

/// A name that the standard lacks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unknown {
    /// The operator's standard name, or else its own.
    pub name: String,
    /// The standard's name that it most likely means.
    pub nearest: Option<String>,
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

/// A message, with the calls that lead to it.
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

/// One call in the chain that leads to a message.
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

/// The sentences that a page shows for some messages. Several checks may have the same sentence.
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

/// A sentence for a warning.
impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` is neither in the standard nor among the registry's `extensions`", self.name)?;
        if let Some(nearest) = &self.nearest {
            write!(f, "; did you mean `{nearest}`?")?;
        }
        Ok(())
    }
}
