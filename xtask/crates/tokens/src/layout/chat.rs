//! Putting a row's columns together as a chat.

use minijinja::Value;

use super::turns::{Turn, wrapped};
use super::{Role, Row, decoded};
use crate::json::Json;
use crate::tally::Skip;

/// What a template is given for one row.
pub(crate) struct Chat {
    pub(crate) turns: Vec<Turn>,
    /// The rejected response of a preference pair, with the prompt.
    pub(crate) rejected: Option<Result<Vec<Turn>, Skip>>,
    pub(crate) tools: Option<Value>,
    /// More variables for the template.
    pub(crate) variables: Option<Value>,
}

impl Row<'_> {
    pub(super) fn chat(&mut self) -> Result<Chat, Skip> {
        let mut turns = Vec::new();
        let chosen = self.all(Role::Chosen).next().map(|(_, chosen)| self.preference_turns(chosen));
        let is_whole_chat = matches!(&chosen, Some(Ok(turns)) if has_prompt(turns));
        // Beside a whole chat, the other columns only repeat it or its prompt.
        if !is_whole_chat {
            self.add_prompt(&mut turns)?;
        }

        let mut prompt_length = turns.len();
        if let Some(chosen) = chosen {
            self.take(Role::Chosen);
            turns.extend(chosen?);
            self.interpretation.layout = "preference pairs";
        } else if turns.last().is_some_and(|last| last.is("assistant")) {
            prompt_length -= 1;
        }
        if turns.is_empty() {
            return Err(Skip::new("the row has no messages"));
        }

        // A whole chat ends with the chosen response, so the rest of it is the prompt.
        if is_whole_chat {
            prompt_length = turns.len() - 1;
        }
        let mut rejected = self.rejected(&turns[..prompt_length]);

        if is_whole_chat {
            let opening = self.opening(&turns)?;
            for conversation in rejected.iter_mut().flatten().chain([&mut turns]) {
                conversation.splice(..0, opening.iter().cloned());
            }
        }
        if let Some(system) = self.system_turn()? {
            for conversation in rejected.iter_mut().flatten().chain([&mut turns]) {
                if conversation.first().is_some_and(|first| !first.is("system")) {
                    conversation.insert(0, system.clone());
                }
            }
        }

        self.interpretation.has_media |= turns.iter().any(|turn| turn.has_media);
        Ok(Chat { turns, rejected, tools: self.tools()?, variables: self.variables()? })
    }

    fn system_turn(&mut self) -> Result<Option<Turn>, Skip> {
        match self.take(Role::System) {
            Some(system) if system.is_true() => {
                Turn::new("system", Some(system.get("parts").unwrap_or(system))).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The turns of a prompt that come before a whole chat, and that it doesn't repeat.
    fn opening(&mut self, chat: &[Turn]) -> Result<Vec<Turn>, Skip> {
        let mut turns = Vec::new();
        let query = self.all(Role::Query).next();
        if let Some(list) = query.and_then(|(_, query)| as_turns(query)) {
            self.take(Role::Query);
            self.columns.add_turns(&mut turns, items(&list, "")?)?;
        }
        let repeated = turns.iter().position(|turn| turn.text == chat[0].text);
        turns.truncate(repeated.unwrap_or(turns.len()));
        Ok(turns)
    }

    /// Adds every turn except those of `chosen` and `rejected`.
    fn add_prompt(&mut self, turns: &mut Vec<Turn>) -> Result<(), Skip> {
        let Some(list) = self.take(Role::Messages) else {
            let is_list = matches!(self.all(Role::Chosen).next(), Some((_, Json::List(_))));
            return if is_list && !self.has_query() { Ok(()) } else { self.add_exchange(turns) };
        };

        if self.all(Role::Response).any(|(_, answer)| as_turns(answer).is_some()) {
            self.pass_over(Role::Response);
        }
        let list = decoded(list)?;
        let list = items(&list, "the turns aren't a list")?;
        self.interpretation.layout =
            if list.iter().any(|turn| turn.get("from").is_some()) { "ShareGPT" } else { "messages" };
        self.columns.add_turns(turns, list)
    }

    /// Adds the history, the query and the response.
    fn add_exchange(&mut self, turns: &mut Vec<Turn>) -> Result<(), Skip> {
        const NO_PAIRS: &str = "the history isn't a list of pairs";
        if let Some(history) = self.take(Role::History) {
            for pair in items(&*decoded(history)?, NO_PAIRS)? {
                let [query, response] = items(pair, NO_PAIRS)? else { return Err(Skip::new(NO_PAIRS)) };
                turns.extend([Turn::new("user", Some(query))?, Turn::new("assistant", Some(response))?]);
            }
        }
        self.add_query(turns)?;

        if self.columns.of(Role::Chosen).iter().any(|&position| self.values[position].is_some()) {
            if !self.all(Role::Chosen).any(|(_, chosen)| chosen.is_true()) {
                self.pass_over(Role::Response);
            }
            self.interpretation.layout = crate::Layout::QUERY_ALONE;
            return Ok(());
        }

        let Some(response) = self.take(Role::Response) else {
            self.interpretation.layout = crate::Layout::QUERY_ALONE;
            return Ok(());
        };
        if let Some(list) = as_turns(response) {
            return self.columns.add_turns(turns, items(&list, "")?);
        }
        let content = if let Json::List(responses) = response { responses.first() } else { Some(response) };
        turns.push(Turn::new("assistant", content)?);
        Ok(())
    }

    fn add_query(&mut self, turns: &mut Vec<Turn>) -> Result<(), Skip> {
        let query = self.all(Role::Query).next();
        if let Some(list) = query.and_then(|(_, query)| as_turns(query)) {
            self.take(Role::Query);
            self.interpretation.layout = "prompt and completion";
            return self.columns.add_turns(turns, items(&list, "")?);
        }

        let mut parts = Vec::new();
        for role in [Role::Instruction, Role::Input] {
            if self.all(role).next().is_some_and(|(_, part)| part.is_true()) {
                parts.push(Turn::new("user", self.take(role))?.text.to_string());
            }
        }
        self.interpretation.layout =
            if self.has(Role::Instruction) { "Alpaca" } else { "query and response" };

        if parts.is_empty() {
            let query = self.take(Role::Query).or_else(|| self.take(Role::Instruction));
            turns.push(Turn::new("user", query)?);
        } else {
            self.pass_over(Role::Query);
            if self.has(Role::Instruction) {
                self.pass_over(Role::Context);
            }
            turns.push(Turn::new("user", Some(&Json::Text(parts.join("\n").into())))?);
        }
        Ok(())
    }

    /// The turns of `chosen` or `rejected`.
    fn preference_turns(&self, value: &Json<'_>) -> Result<Vec<Turn>, Skip> {
        let mut turns = Vec::new();
        match (as_turns(value), value) {
            (Some(list), _) => self.columns.add_turns(&mut turns, items(&list, "")?)?,
            (None, Json::List(list)) => self.columns.add_turns(&mut turns, list)?,
            (None, Json::Object(_)) => self.columns.add_turn(&mut turns, value)?,
            (None, _) => turns.push(Turn::new("assistant", Some(value))?),
        }
        Ok(turns)
    }

    fn rejected(&mut self, prompt: &[Turn]) -> Option<Result<Vec<Turn>, Skip>> {
        let rejected = self.take(Role::Rejected)?;
        if !rejected.is_true() {
            return None;
        }

        let with_prompt =
            |turns: Vec<Turn>| if has_prompt(&turns) { turns } else { [prompt, &turns].concat() };
        Some(self.preference_turns(rejected).map(with_prompt))
    }

    fn tools(&mut self) -> Result<Option<Value>, Skip> {
        const NO_OBJECTS: &str = "the tools aren't a list of objects";
        let Some(list) = self.take(Role::Tools).map(decoded).transpose()? else { return Ok(None) };

        let mut tools = Vec::new();
        for tool in items(&list, NO_OBJECTS)? {
            let tool = match decoded(tool) {
                Ok(tool) if matches!(*tool, Json::Object(_)) => tool,
                _ => return Err(Skip::new(NO_OBJECTS)),
            };
            // In a row that is in transformers' form, they stay as they are.
            let is_bare = self.interpretation.layout != "messages"
                && tool.get("name").is_some()
                && tool.get("type").is_none();
            tools.push(if is_bare { wrapped(tool.to_value()) } else { tool.to_value() });
        }
        Ok(if tools.is_empty() { None } else { Some(tools.into()) })
    }

    fn variables(&mut self) -> Result<Option<Value>, Skip> {
        let Some(variables) = self.take(Role::Variables).map(decoded).transpose()? else { return Ok(None) };
        match &*variables {
            Json::Object(_) => Ok(Some(variables.to_value())),
            other if other.is_true() => Err(Skip::new("the template's variables aren't an object")),
            _ => Ok(None),
        }
    }
}

/// Whether the turns of `chosen` or `rejected` are a whole chat.
fn has_prompt(turns: &[Turn]) -> bool {
    turns.first().is_some_and(|first| first.is("user") || first.is("system"))
}

/// A value that is a list of turns, or the text of one.
fn as_turns<'j>(value: &'j Json<'j>) -> Option<std::borrow::Cow<'j, Json<'j>>> {
    if value.text().is_some_and(|text| !text.starts_with("[{")) {
        return None;
    }

    let list = decoded(value).ok()?;
    let Json::List(turns) = &*list else { return None };
    let first = decoded(turns.first()?).ok()?;
    let is_turn = first.get("role").is_some() || first.get("from").is_some();
    if is_turn { Some(list) } else { None }
}

/// The items of a list, or none for any empty value.
fn items<'j>(value: &'j Json<'j>, cause: &'static str) -> Result<&'j [Json<'j>], Skip> {
    match value {
        Json::List(items) => Ok(items),
        other if other.is_true() => Err(Skip::new(cause)),
        _ => Ok(&[]),
    }
}
