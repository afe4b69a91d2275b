//! Converting a row of any layout to what is counted: a text or a chat.

mod chat;
mod columns;
mod turns;

use std::borrow::Cow;

use crate::json::Json;
use crate::tally::Skip;
pub(crate) use chat::Chat;
pub use columns::Columns;
use columns::Role;
pub(crate) use turns::{Form, Turn, function_name};

pub(crate) enum Example<'r> {
    Text(&'r str),
    Chat(Chat),
}

/// How a row was read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Interpretation {
    pub(crate) layout: &'static str,
    /// A bit for each of the known columns that was used, and for each that lost to another.
    used: u128,
    passed_over: u128,
    /// A bit for each column of the mapping that the row lacks.
    absent: u128,
    /// A bit for each [`Doubt`].
    doubts: u8,
    pub(crate) has_media: bool,
}

/// Why a row's count, although it follows the rules, may not be the one that was meant.
#[derive(Clone, Copy)]
pub(crate) enum Doubt {
    MisnamedText,
    ToolsDropped,
    CallsDropped,
    ReasoningDropped,
    PartsPrinted,
    RejectedUncounted,
}

/// In the order of [`Doubt`].
const DOUBTS: [&str; 6] = [
    "a file that is named as JSON holds none, so its lines count as plain text",
    "the chat template leaves out the tools, so they aren't counted",
    "the chat template leaves out a tool call, so it isn't counted",
    "the chat template leaves out some reasoning, so it isn't counted",
    "the chat template prints a list of parts as Python does, and not their text",
    "the rejected response can't be read or rendered, so it isn't counted",
];

const PLAIN_TEXT: &str = "plain text";

/// A row's known columns.
struct Row<'r> {
    columns: &'r Columns,
    values: Vec<Option<&'r Json<'r>>>,
    interpretation: Interpretation,
    /// The column that was taken last, which an error is about.
    last_taken: Option<usize>,
}

impl Interpretation {
    pub(crate) fn plain_text() -> Self {
        Self { layout: PLAIN_TEXT, ..Self::default() }
    }

    pub(crate) fn doubt(&mut self, doubt: Doubt) {
        self.doubts |= 1 << doubt as u8;
    }

    /// Whether the template leaves out a part of the row.
    fn has_dropped(self) -> bool {
        let kinds = [Doubt::ToolsDropped, Doubt::CallsDropped, Doubt::ReasoningDropped];
        kinds.into_iter().any(|doubt| self.doubts >> doubt as u8 & 1 == 1)
    }

    fn described_doubts(self) -> impl Iterator<Item = &'static str> {
        (0..DOUBTS.len())
            .filter(move |position| self.doubts >> position & 1 == 1)
            .map(|position| DOUBTS[position])
    }
}

impl Columns {
    pub(crate) fn example<'r>(&'r self, row: &'r Json<'r>) -> Result<(Example<'r>, Interpretation), Skip> {
        let fields = match row {
            Json::Object(fields) => fields,
            Json::Text(text) => return Ok((Example::Text(text), Interpretation::plain_text())),
            _ => return Err(Skip::new("the row isn't an object")),
        };

        let mut row = Row {
            columns: self,
            values: self.values(fields),
            interpretation: Interpretation::default(),
            last_taken: None,
        };
        let has_media = row.all(Role::Media).any(|(_, value)| value.is_true());
        row.interpretation.has_media = has_media;
        row.interpretation.absent = self.absent(&row.values);

        if let Some(text) = row.text() {
            return Ok((Example::Text(text), row.interpretation));
        }
        if !row.has(Role::Messages) && !row.has_query() && !row.has(Role::Chosen) {
            return Err(self.nothing_to_count(fields));
        }
        match (row.chat(), row.last_taken) {
            (Ok(chat), _) => Ok((Example::Chat(chat), row.interpretation)),
            (Err(skip), Some(position)) => Err(skip.in_column(self.name(position))),
            (Err(skip), None) => Err(skip),
        }
    }

    /// The columns that play no role, and whose text is long beside what was counted.
    pub(crate) fn long_and_unused<'r>(
        &self,
        row: &'r Json<'r>,
        counted_bytes: usize,
    ) -> impl Iterator<Item = &'r str> {
        const MIN_LONG_BYTES: usize = 32;
        let fields = if let Json::Object(fields) = row { &fields[..] } else { &[] };
        let is_long = move |text: &str| {
            let is_prose = text.contains(' ') || !text.is_ascii();
            text.len() >= MIN_LONG_BYTES.max(counted_bytes / 4) && is_prose
        };

        let long = fields.iter().filter(move |(_, value)| value.text().is_some_and(is_long));
        long.map(|(name, _)| &**name).filter(|name| self.position(name).is_none() && !self.is_ignored(name))
    }

    fn nothing_to_count(&self, fields: &[(Cow<'_, str>, Json<'_>)]) -> Skip {
        let is_main = |name: &str| {
            let roles = [Role::Text, Role::Messages, Role::Query];
            self.position(name)
                .is_some_and(|position| roles.iter().any(|&role| self.of(role).contains(&position)))
        };
        if let Some((name, value)) = fields.iter().find(|(name, _)| is_main(name)) {
            return Skip::new("the row has no text")
                .with(format_args!("it has {}", value.kind()))
                .in_column(name);
        }
        if fields.iter().any(|(name, _)| self.turns.role_keys.iter().any(|key| key == name)) {
            return Skip::new("the row is a single turn").with("put a chat's list of turns under `messages`");
        }

        let names: Vec<_> = fields.iter().take(20).map(|(name, _)| format!("`{name}`")).collect();
        Skip::new(Skip::NO_COLUMN).with(format_args!("it has {}", names.join(", ")))
    }
}

impl<'r> Row<'r> {
    /// The columns for a role that aren't null, best first.
    fn all(&self, role: Role) -> impl Iterator<Item = (usize, &'r Json<'r>)> {
        let present =
            self.columns.of(role).iter().filter_map(|&position| Some((position, self.values[position]?)));
        present.filter(|(_, value)| **value != Json::Null)
    }

    fn has(&self, role: Role) -> bool {
        self.all(role).next().is_some()
    }

    fn has_query(&self) -> bool {
        self.has(Role::Query) || self.has(Role::Instruction) || self.has(Role::Input)
    }

    /// The best column for a role, which is noted as used.
    fn take(&mut self, role: Role) -> Option<&'r Json<'r>> {
        self.last_taken = None;
        let (position, value) = self.all(role).next()?;
        self.last_taken = Some(position);
        self.interpretation.used |= 1 << position;
        self.pass_over(role);
        Some(value)
    }

    /// Notes the columns that could have played a role, and weren't used.
    fn pass_over(&mut self, role: Role) {
        let others = self.all(role).filter(|(_, value)| value.is_true()).map(|(position, _)| 1 << position);
        self.interpretation.passed_over |= others.sum::<u128>() & !self.interpretation.used;
    }

    /// The row's text, if it counts as plain text.
    fn text(&mut self) -> Option<&'r str> {
        let is_chat = self.has(Role::Messages) || self.has_query();
        if is_chat && !self.columns.is_mapped(Role::Text) {
            return None;
        }

        // A corpus may be declared as responses without queries.
        let is_response = self.columns.is_mapped(Role::Response) && !self.has(Role::Text);
        let role = if is_response { Role::Response } else { Role::Text };
        let (_, value) = self.all(role).next()?;
        let text = value.text()?;

        self.take(role);
        self.interpretation.layout = PLAIN_TEXT;
        Some(text)
    }
}

/// Nested values often come as text, as in the cells of a table. pandas writes them as Python prints them.
fn decoded<'j>(value: &'j Json<'j>) -> Result<Cow<'j, Json<'j>>, Skip> {
    match value.text() {
        None => Ok(Cow::Borrowed(value)),
        Some("") => Ok(Cow::Owned(Json::Null)),
        Some(text) => Json::parse(text)
            .or_else(|error| Json::from_python(text).ok_or(error))
            .map(Cow::Owned)
            .map_err(|error| Skip::new("a nested value is text that isn't JSON").with(error)),
    }
}
