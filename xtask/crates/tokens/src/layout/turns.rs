//! Building the messages that a chat template is given.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object};

use super::{Columns, decoded};
use crate::json::Json;
use crate::tally::Skip;

pub(super) struct Chat<'c> {
    columns: &'c Columns,
    messages: Vec<Message>,
    pub(super) has_media: bool,
}

#[derive(Debug)]
struct Message {
    role: &'static str,
    content: Value,
    tool_calls: Option<Value>,
}

impl<'c> Chat<'c> {
    pub(super) fn new(columns: &'c Columns) -> Self {
        Self { columns, messages: Vec::new(), has_media: false }
    }

    pub(super) fn add(&mut self, role: &'static str, content: Option<&Json<'_>>) -> Result<(), Skip> {
        let content = match content {
            Some(Json::Text(text)) => Value::from(&**text),
            Some(Json::List(parts)) => {
                self.joined(parts).ok_or_else(|| Skip::not_text(role, content))?.into()
            }
            _ => return Err(Skip::not_text(role, content)),
        };
        self.messages.push(Message { role, content, tool_calls: None });
        Ok(())
    }

    /// The text of typed parts. The others are media, and count for nothing.
    fn joined(&mut self, parts: &[Json<'_>]) -> Option<String> {
        let mut text = String::new();
        for part in parts {
            if part.get("type")?.text() == Some("text") {
                text.push_str(part.get("text")?.text()?);
            } else {
                self.has_media = true;
            }
        }
        Some(text)
    }

    pub(super) fn add_turn(&mut self, turn: &Json<'_>) -> Result<(), Skip> {
        if !matches!(turn, Json::Object(_)) {
            return Err(Skip::new("a turn isn't an object"));
        }
        let [role_keys, content_keys, system, user, assistant, tool, call] = &self.columns.turns;
        let first = |keys: &[String]| keys.iter().find_map(|key| turn.get(key));
        let Some(name) = first(role_keys) else {
            // One object holds both sides.
            return self.add("user", first(user)).and_then(|()| self.add("assistant", first(assistant)));
        };
        let (name, content) = (name.text().unwrap_or_default(), first(content_keys));
        let speakers =
            [("system", system), ("user", user), ("assistant", assistant), ("tool", tool), ("call", call)];
        // A name that the mapping gives stands first in its list, and so wins over a usual one.
        let ranked = speakers
            .into_iter()
            .filter_map(|(role, names)| Some((names.iter().position(|known| known == name)?, role)));
        let (_, role) = ranked
            .min()
            .ok_or_else(|| Skip::new("a turn has an unknown role").with(format_args!("`{name}`")))?;
        let empty = Json::Text("".into());
        let (role, content, calls) = if role == "call" {
            let function =
                content.map(decoded).transpose()?.map_or_else(|| ().into(), |function| function.to_value());
            (
                "assistant",
                Some(&empty),
                Some(vec![Value::from_pairs([("type", "function".into()), ("function", function)])].into()),
            )
        } else if let Some(calls) = turn.get("tool_calls").filter(|calls| calls.is_true()) {
            (role, content.filter(|content| content.is_true()).or(Some(&empty)), Some(calls.to_value()))
        } else {
            (role, content, None)
        };
        self.add(role, content)?;
        if let Some(added) = self.messages.last_mut() {
            added.tool_calls = calls;
        }
        Ok(())
    }

    pub(super) fn start_with_system(&mut self, system: &Json<'_>) -> Result<(), Skip> {
        if self.messages.first().is_some_and(|first| first.role != "system") {
            self.add("system", Some(system))?;
            self.messages.rotate_right(1);
        }
        Ok(())
    }

    pub(super) fn user_turns(&self) -> usize {
        self.messages.iter().filter(|message| message.role == "user").count()
    }

    pub(super) fn finish(self) -> Result<Vec<Value>, Skip> {
        if self.messages.is_empty() {
            return Err(Skip::new("the row has no messages"));
        }
        Ok(self.messages.into_iter().map(Value::from_object).collect())
    }
}

impl Object for Message {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        match key {
            "role" => Some(self.role.into()),
            "content" => Some(self.content.clone()),
            "tool_calls" => self.tool_calls.clone(),
            _ => None,
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Str(if self.tool_calls.is_some() {
            &["role", "content", "tool_calls"]
        } else {
            &["role", "content"]
        })
    }
}
