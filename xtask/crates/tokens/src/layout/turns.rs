//! The turns of a chat. One in transformers' form goes to the template as it is, and any other is converted to that.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object};

use super::columns::TurnNames;
use super::{Columns, decoded};
use crate::json::Json;
use crate::tally::Skip;

/// The keys under which templates look for a model's reasoning. transformers treats all but the last alike.
const REASONING: [&str; 4] = ["reasoning_content", "thinking", "reasoning", "thought"];

#[derive(Debug, Clone)]
pub(crate) struct Turn {
    pub(crate) role: Value,
    /// Its content, with the text of any parts joined.
    pub(crate) text: Value,
    pub(crate) reasoning: Option<Value>,
    /// The name of the first function that it calls.
    pub(crate) call: Option<Value>,
    /// All of its keys in their order, unless it has only a role and a text.
    fields: Option<Vec<(Value, Value)>>,
    pub(super) has_media: bool,
}

/// How a turn is shown to a template.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Given,
    /// With text as its content and without null values, for a template that takes nothing else.
    Plain,
}

/// The usual turn, which is quicker to make than a map.
#[derive(Debug)]
struct Message {
    role: Value,
    content: Value,
}

impl Turn {
    pub(super) fn new(role: &str, content: Option<&Json<'_>>) -> Result<Self, Skip> {
        let mut has_media = false;
        let text = match content {
            Some(Json::Text(text)) => Some(Value::from(&**text)),
            Some(number @ (Json::Integer(_) | Json::Float(_) | Json::Bool(_))) => {
                Some(crate::python::printed(&number.to_value()).into())
            }
            Some(Json::List(parts)) => joined_text(parts, &mut has_media).map(Value::from),
            _ => None,
        };

        let text = text.ok_or_else(|| Skip::not_text(role, content))?;
        Ok(Self { role: role.into(), text, reasoning: None, call: None, fields: None, has_media })
    }

    pub(super) fn is(&self, role: &str) -> bool {
        self.role.as_str() == Some(role)
    }

    pub(crate) fn is_plain(&self) -> bool {
        self.fields.is_none()
    }

    pub(crate) fn to_value(&self, form: Form) -> Value {
        let Some(fields) = &self.fields else {
            return Value::from_object(Message { role: self.role.clone(), content: self.text.clone() });
        };
        if form == Form::Given {
            return Value::from_pairs(fields.iter().cloned());
        }

        let others = fields.iter().filter(|(key, value)| !value.is_none() && key.as_str() != Some("content"));
        Value::from_pairs(others.cloned().chain([("content".into(), self.text.clone())]))
    }

    fn with_fields(mut self, mut fields: Vec<(Value, Value)>) -> Self {
        alias_reasoning(&mut fields);
        let get =
            |name: &str| fields.iter().find(|(key, _)| key.as_str() == Some(name)).map(|(_, value)| value);
        self.reasoning =
            REASONING.into_iter().filter_map(get).find(|value| value.as_str().is_some()).cloned();

        let first_call = get("tool_calls").and_then(|calls| calls.get_item_by_index(0).ok());
        self.call = first_call.as_ref().or(get("function_call")).and_then(function_name);
        self.fields = Some(fields);
        self
    }
}

/// transformers gives a template a turn's reasoning under both of the usual keys, whichever of three it has.
fn alias_reasoning(fields: &mut Vec<(Value, Value)>) {
    let position =
        |fields: &[(Value, Value)], name| fields.iter().position(|(key, _)| key.as_str() == Some(name));
    let mut given = REASONING[..3].iter().filter_map(|name| Some(&fields[position(fields, name)?].1));
    let Some(reasoning) = given.find(|value| !value.is_none()).cloned() else { return };

    let thinking = match position(fields, "thinking") {
        Some(index) => fields.remove(index),
        None => ("thinking".into(), reasoning.clone()),
    };
    fields.insert(0, thinking);
    match position(fields, "reasoning_content") {
        Some(index) => fields[index].1 = reasoning,
        None => fields.push(("reasoning_content".into(), reasoning)),
    }
}

impl Columns {
    /// Adds the turns of a list, whose items may be JSON text.
    pub(super) fn add_turns(&self, turns: &mut Vec<Turn>, list: &[Json<'_>]) -> Result<(), Skip> {
        for item in list {
            let item = decoded(item).map_err(|_| Skip::new("a turn isn't an object"))?;
            self.add_turn(turns, &item)?;
        }
        Ok(())
    }

    pub(super) fn add_turn(&self, turns: &mut Vec<Turn>, turn: &Json<'_>) -> Result<(), Skip> {
        let Json::Object(fields) = turn else { return Err(Skip::new("a turn isn't an object")) };
        let TurnNames { role_keys, content_keys, speakers } = &self.turns;

        let Some(role_key) = first_key(turn, role_keys) else {
            // Without a role, one object holds the user's text and the assistant's.
            let [_, user_keys, assistant_keys, ..] = speakers;
            let value = |keys: &[String]| turn.get(first_key(turn, keys)?);
            turns.extend([
                Turn::new("user", value(user_keys))?,
                Turn::new("assistant", value(assistant_keys))?,
            ]);
            return Ok(());
        };
        let content_key = first_key(turn, content_keys).unwrap_or("content");
        let content = turn.get(content_key);
        let is_standard = role_key == "role" && content_key == "content";

        let name = turn.get(role_key).and_then(Json::text).unwrap_or_default();
        let role = match self.speaker(name) {
            Some("call") => {
                turns.push(call(content)?);
                return Ok(());
            }
            Some(role) => role,
            None if name == "model" => "assistant",
            None if is_standard && (content.is_some() || fields.len() > 2) => name,
            None => return Err(Skip::unknown_role(name)),
        };
        if fields.len() == 2 && matches!(content, Some(Json::Text(_))) {
            turns.push(Turn::new(role, content)?);
            return Ok(());
        }

        let plain = plain_turn(turn, role, content)?;

        let is_kept = |content: &Json<'_>| {
            is_standard && (role == "tool" || *content == Json::Null || has_typed_parts(content))
        };
        let mut converted = Vec::new();
        for (key, value) in fields {
            converted.push(match &**key {
                _ if key == role_key => ("role".into(), plain.role.clone()),
                _ if key == content_key && !is_kept(value) => ("content".into(), plain.text.clone()),
                "tool_calls" => ("tool_calls".into(), objects(value)?),
                other => (other.into(), value.to_value()),
            });
        }
        turns.push(plain.with_fields(converted));
        Ok(())
    }

    /// The role for a speaker's name, in any case. A name that the mapping gives is first in its list, and so wins.
    fn speaker(&self, name: &str) -> Option<&'static str> {
        let speakers = ["system", "user", "assistant", "tool", "call"].into_iter().zip(&self.turns.speakers);
        let ranked = speakers.filter_map(|(role, names)| {
            Some((names.iter().position(|known| known.eq_ignore_ascii_case(name))?, role))
        });
        ranked.min().map(|(_, role)| role)
    }
}

/// The first of some keys for which a turn has a value.
fn first_key<'k>(turn: &Json<'_>, keys: &'k [String]) -> Option<&'k str> {
    keys.iter().map(String::as_str).find(|key| turn.get(key).is_some())
}

/// A turn with only its role and its content as text.
fn plain_turn(turn: &Json<'_>, role: &str, content: Option<&Json<'_>>) -> Result<Turn, Skip> {
    let mut other_keys = ["tool_calls", "function_call"].iter().chain(&REASONING);
    let has_other_content = other_keys.any(|key| turn.get(key).is_some_and(Json::is_true));

    match content {
        None if has_other_content => Turn::new(role, Some(&Json::Text("".into()))),
        Some(result @ (Json::Object(_) | Json::List(_))) if role == "tool" && !has_typed_parts(result) => {
            Turn::new(role, Some(&Json::Text(crate::python::as_json(&result.to_value()).into())))
        }
        _ => Turn::new(role, content),
    }
}

/// A turn whose content is one call, or a list of them.
fn call(content: Option<&Json<'_>>) -> Result<Turn, Skip> {
    let calls = match &*decoded(content.unwrap_or(&Json::Null))? {
        Json::List(functions) => functions.iter().map(|function| wrapped(function.to_value())).collect(),
        function => vec![wrapped(function.to_value())],
    };

    let turn = Turn::new("assistant", Some(&Json::Text("".into())))?;
    let fields = [("role", turn.role.clone()), ("content", turn.text.clone()), ("tool_calls", calls.into())];
    Ok(turn.with_fields(fields.map(|(key, value)| (key.into(), value)).into()))
}

/// A function as OpenAI's interface lists it.
pub(super) fn wrapped(function: Value) -> Value {
    Value::from_pairs([("type", "function".into()), ("function", function)])
}

/// The name in a tool or a call.
pub(crate) fn function_name(function: &Value) -> Option<Value> {
    let name = match function.get_attr("function") {
        Ok(inner) if inner.is_true() => inner.get_attr("name").ok()?,
        _ => function.get_attr("name").ok()?,
    };
    if name.as_str().is_some() { Some(name) } else { None }
}

/// A list whose items, or which itself, may be JSON text.
fn objects(list: &Json<'_>) -> Result<Value, Skip> {
    let list = decoded(list)?;
    let Json::List(items) = &*list else { return Ok(list.to_value()) };
    let values = items.iter().map(|item| Ok(decoded(item)?.to_value()));

    values.collect::<Result<Vec<_>, _>>().map(Value::from)
}

/// Whether a content is a list of parts as transformers has them.
fn has_typed_parts(content: &Json<'_>) -> bool {
    let is_typed = |part: &Json<'_>| match part.get("type").and_then(Json::text) {
        Some("text") => part.get("text").is_some(),
        kind => kind.is_some() && part.get("value").is_none(),
    };
    matches!(content, Json::List(parts) if parts.iter().all(is_typed))
}

/// The text of some parts. The others are media, for which no tokens are counted.
fn joined_text(parts: &[Json<'_>], has_media: &mut bool) -> Option<String> {
    let mut text = String::new();
    for part in parts {
        let Json::Object(_) = part else { return None };
        if part.get("role").is_some() {
            return None;
        }

        let part_text = part.get("text").or(part.get("value")).and_then(Json::text);
        match (part.get("type").and_then(Json::text), part_text) {
            (
                None | Some("text" | "input_text" | "output_text" | "reasoning" | "tool_call"),
                Some(part_text),
            ) => {
                text += part_text;
            }
            (Some("text"), None) => return None,
            (Some("thinking" | "reasoning" | "tool_use" | "tool_result"), _) => {}
            _ => *has_media = true,
        }
    }
    Some(text)
}

impl Object for Message {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        match key {
            "role" => Some(self.role.clone()),
            "content" => Some(self.content.clone()),
            _ => None,
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Str(&["role", "content"])
    }
}
