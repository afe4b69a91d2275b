//! From a row of any layout to what is counted: a text, or a chat.

mod columns;
mod turns;

use std::borrow::Cow;

use minijinja::Value;

use crate::json::Json;
use crate::tally::Skip;
pub use columns::Columns;
use columns::Role;
use turns::Chat;

pub(crate) enum Example<'r> {
    Text(&'r str),
    Chat { messages: Vec<Value>, tools: Option<Value> },
}

/// How a row was read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Choice {
    pub(crate) layout: &'static str,
    /// A bit for each of the known columns that was used, and for each that lost to another.
    used: u128,
    passed_over: u128,
    /// A bit for each column of the mapping that the row lacks.
    absent: u128,
    doubt: Option<Doubt>,
    pub(crate) has_media: bool,
}

/// Why a row's count, although it follows the rules, may not be the one that was meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Doubt {
    MisnamedText,
    ChatTwice,
    PromptLeftOut,
}

impl Doubt {
    fn described(self) -> &'static str {
        match self {
            Self::MisnamedText => "a file that is named as JSON holds none, so its lines count as plain text",
            Self::ChatTwice => {
                "`chosen` is a whole chat, and counts on top of the turns; `--column ignore=NAME` leaves one out"
            }
            Self::PromptLeftOut => {
                "`chosen` has no user turn, and the prompt beside it isn't counted; give `--column query=NAME`, or \
                 `--column messages=NAME` for a list of turns"
            }
        }
    }
}

const PLAIN_TEXT: &str = "plain text";

/// A row's known columns.
struct Row<'r> {
    columns: &'r Columns,
    values: Vec<Option<&'r Json<'r>>>,
    choice: Choice,
    /// The column that was taken last, which an error is about.
    last: Option<usize>,
}

impl Choice {
    pub(crate) fn line_of_text(is_misnamed: bool) -> Self {
        Self { layout: PLAIN_TEXT, doubt: is_misnamed.then_some(Doubt::MisnamedText), ..Self::default() }
    }
}

impl Columns {
    pub(crate) fn example<'r>(&'r self, row: &'r Json<'r>) -> Result<(Example<'r>, Choice), Skip> {
        let Json::Object(fields) = row else { return Err(Skip::new("the row isn't an object")) };
        let mut row =
            Row { columns: self, values: self.values(fields), choice: Choice::default(), last: None };
        let has_media = row.all(Role::Media).any(|(_, value)| value.is_true());
        row.choice.has_media = has_media;
        row.choice.absent = self.absent(&row.values);
        let example = match row.text() {
            Some(text) => Example::Text(text),
            None if [Role::Messages, Role::Query, Role::Instruction, Role::Input, Role::Chosen]
                .iter()
                .any(|&role| row.has(role)) =>
            {
                row.chat().map_err(|skip| match row.last {
                    Some(position) => skip.in_column(self.name(position)),
                    None => skip,
                })?
            }
            None => return Err(self.nothing_to_count(fields)),
        };
        Ok((example, row.choice))
    }

    fn nothing_to_count(&self, fields: &[(Cow<'_, str>, Json<'_>)]) -> Skip {
        let is_main = |name: &str| {
            let roles = [Role::Text, Role::Messages, Role::Query];
            self.position(name).is_some_and(|at| roles.iter().any(|&role| self.of(role).contains(&at)))
        };
        if let Some((name, value)) = fields.iter().find(|(name, _)| is_main(name)) {
            return Skip::new("the row has no text")
                .with(format_args!("it has {}", value.kind()))
                .in_column(name);
        }
        if fields.iter().any(|(name, _)| self.turns[0].iter().any(|key| key == name)) {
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

    /// The best column for a role, which is noted as used.
    fn take(&mut self, role: Role) -> Option<&'r Json<'r>> {
        self.last = None;
        let (position, value) = self.all(role).next()?;
        self.last = Some(position);
        self.choice.used |= 1 << position;
        self.pass_over(role);
        Some(value)
    }

    fn pass_over(&mut self, role: Role) {
        let others = self.all(role).filter(|(_, value)| value.is_true()).map(|(position, _)| 1 << position);
        self.choice.passed_over |= others.sum::<u128>() & !self.choice.used;
    }

    fn text(&mut self) -> Option<&'r str> {
        let is_chat =
            [Role::Messages, Role::Query, Role::Instruction, Role::Input].iter().any(|&role| self.has(role));
        let role = match self.columns.is_mapped(Role::Response) {
            _ if is_chat && !self.columns.is_mapped(Role::Text) => return None,
            // A corpus may be declared as answers to nothing.
            true if !self.has(Role::Text) => Role::Response,
            _ => Role::Text,
        };
        let text = self.all(role).next()?.1.text()?;
        self.take(role);
        self.choice.layout = PLAIN_TEXT;
        Some(text)
    }

    fn chat(&mut self) -> Result<Example<'r>, Skip> {
        let mut chat = Chat::new(self.columns);
        if let Some(turns) = self.take(Role::Messages) {
            let turns = decoded(turns)?;
            let turns = list(&turns, "the turns aren't a list")?;
            turns.iter().try_for_each(|turn| chat.add_turn(turn))?;
            self.choice.layout =
                if turns.iter().any(|turn| turn.get("from").is_some()) { "ShareGPT" } else { "messages" };
        } else if self.columns.is_mapped(Role::Query)
            || !matches!(self.all(Role::Chosen).next(), Some((_, Json::List(_))))
        {
            self.add_exchange(&mut chat)?;
        }
        if let Some(chosen) = self.take(Role::Chosen) {
            match chosen {
                Json::Text(_) => chat.add("assistant", Some(chosen))?,
                Json::Object(_) => chat.add_turn(chosen)?,
                Json::List(turns) => {
                    let before = chat.user_turns();
                    turns.iter().try_for_each(|turn| chat.add_turn(turn))?;
                    self.choice.doubt = match chat.user_turns() {
                        0 => self.has(Role::Query).then_some(Doubt::PromptLeftOut),
                        all => (before > 0 && all > before).then_some(Doubt::ChatTwice),
                    };
                }
                _ => {}
            }
            self.choice.layout = "preference pairs";
        }
        if let Some(system) = self.take(Role::System).filter(|system| system.is_true()) {
            chat.start_with_system(system)?;
        }
        let tools = self.take(Role::Tools).map(decoded).transpose()?.filter(|tools| tools.is_true());
        if tools.as_deref().is_some_and(|tools| !matches!(tools, Json::List(all) if all.iter().all(|tool| matches!(tool, Json::Object(_))))) {
            return Err(Skip::new("the tools aren't a list of objects"));
        }
        self.choice.has_media |= chat.has_media;
        Ok(Example::Chat { messages: chat.finish()?, tools: tools.map(|tools| tools.to_value()) })
    }

    /// Adds the history, the query and the response.
    fn add_exchange(&mut self, chat: &mut Chat<'_>) -> Result<(), Skip> {
        const NO_PAIRS: &str = "the history isn't a list of pairs";
        if let Some(history) = self.take(Role::History) {
            for pair in list(&*decoded(history)?, NO_PAIRS)? {
                let [asked, answered] = list(pair, NO_PAIRS)? else { return Err(Skip::new(NO_PAIRS)) };
                chat.add("user", Some(asked))?;
                chat.add("assistant", Some(answered))?;
            }
        }
        let mut parts = Vec::new();
        for role in [Role::Instruction, Role::Input] {
            if self.all(role).next().is_some_and(|(_, part)| part.is_true()) {
                let part = self.take(role);
                parts.push(part.and_then(Json::text).ok_or_else(|| Skip::not_text("user", part))?);
            }
        }
        self.choice.layout = if self.has(Role::Instruction) { "Alpaca" } else { "query and response" };
        if parts.is_empty() {
            let query = self.take(Role::Query).or_else(|| self.take(Role::Instruction));
            chat.add("user", query)?;
        } else {
            self.pass_over(Role::Query);
            if self.has(Role::Instruction) {
                self.pass_over(Role::Context);
            }
            chat.add("user", Some(&Json::Text(parts.join("\n").into())))?;
        }
        let is_preference =
            self.columns.of(Role::Chosen).iter().any(|&position| self.values[position].is_some());
        if is_preference && !self.all(Role::Chosen).any(|(_, chosen)| chosen.is_true()) {
            self.pass_over(Role::Response);
        }
        match (!is_preference).then(|| self.take(Role::Response)).flatten() {
            Some(Json::List(answers)) => chat.add("assistant", answers.first()),
            Some(answer) => chat.add("assistant", Some(answer)),
            None => {
                self.choice.layout = crate::Layout::QUERY_ALONE;
                Ok(())
            }
        }
    }
}

/// Nested values often come as JSON text, as in the cells of a table.
fn decoded<'j>(value: &'j Json<'j>) -> Result<Cow<'j, Json<'j>>, Skip> {
    match value.text() {
        None => Ok(Cow::Borrowed(value)),
        Some("") => Ok(Cow::Owned(Json::Null)),
        Some(text) => Json::parse(text).map(Cow::Owned).map_err(|error| {
            let skip = Skip::new("a nested value is text that isn't JSON");
            if text.trim_start_matches(['[', '{', '(', ' ']).starts_with('\'') {
                skip.with("it is spelled as Python prints it; write it with `json.dumps`")
            } else {
                skip.with(error)
            }
        }),
    }
}

/// The items of a list, or none for any empty value.
fn list<'j>(value: &'j Json<'j>, cause: &'static str) -> Result<&'j [Json<'j>], Skip> {
    match value {
        Json::List(items) => Ok(items),
        other if other.is_true() => Err(Skip::new(cause)),
        _ => Ok(&[]),
    }
}
