//! Which columns and keys may play each role: the usual names, unless a mapping gives others.

use std::borrow::Cow;

use opsheet_base::{Error, Result};
use rustc_hash::FxHashMap;

use super::Interpretation;
use crate::json::Json;
use crate::tally::Layout;

/// Columns in a mapping, together with the usual ones.
///
/// An [`Interpretation`] has one bit of a `u128` for each.
///
/// Limit on datasets: refused.
const MAX_COLUMNS: usize = 128;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Messages,
    System,
    Query,
    Instruction,
    Input,
    Response,
    History,
    Chosen,
    Rejected,
    Tools,
    Text,
    Media,
    /// Dolly's name for an input. It isn't counted, but a note points it out.
    Context,
    /// More variables for the template.
    Variables,
}

/// In the order of [`Role`]: its key in a mapping, and its usual columns, best first.
const ROLES: [(&str, &[&str]); 14] = [
    ("messages", &["messages", "conversations", "conversation", "contents"]),
    ("system", &["system", "system_prompt", "systeminstruction"]),
    ("query", &["query", "prompt", "input", "instruction", "question", "problem"]),
    ("instruction", &["instruction"]),
    ("input", &["input"]),
    (
        "response",
        &[
            "response",
            "answer",
            "output",
            "targets",
            "target",
            "answer_key",
            "answers",
            "solution",
            "text",
            "completion",
            "content",
        ],
    ),
    ("history", &["history"]),
    ("chosen", &["chosen"]),
    ("rejected", &["rejected", "rejected_response", "rejected_messages"]),
    ("tools", &["tools", "functions"]),
    ("text", &["text"]),
    ("media", &["images", "videos", "audios", "image", "video", "audio"]),
    ("input", &["context"]),
    ("variables", &["chat_template_kwargs"]),
];

/// The key in a mapping, and the usual names: of a turn's two keys, and then of each speaker.
const TURNS: [(&str, &[&str]); 7] = [
    ("role_key", &["role", "from"]),
    ("content_key", &["content", "value", "parts"]),
    ("system_role", &["system"]),
    ("user_role", &["user", "human"]),
    ("assistant_role", &["assistant", "gpt", "bot"]),
    ("tool_role", &["tool", "tool_response", "function_response", "observation", "observations"]),
    ("call_role", &["tool_call", "function_call"]),
];

/// A column mapping. The default knows the usual names.
#[derive(Debug, Clone)]
pub struct Columns {
    pub(crate) mapping: Vec<(String, String)>,
    names: Vec<String>,
    positions: FxHashMap<String, usize>,
    /// In the order of [`Role`].
    roles: Vec<RoleColumns>,
    pub(super) turns: TurnNames,
}

/// The columns that may play one role.
#[derive(Debug, Clone)]
struct RoleColumns {
    /// Their positions among the known columns, best first.
    positions: Vec<usize>,
    /// Whether the mapping gave them.
    is_mapped: bool,
}

/// The names that are recognized inside a turn. In each list, those that the mapping gives come first.
#[derive(Debug, Clone)]
pub(super) struct TurnNames {
    pub(super) role_keys: Vec<String>,
    pub(super) content_keys: Vec<String>,
    /// The names of the system, the user, the assistant, a tool and a call.
    pub(super) speakers: [Vec<String>; 5],
}

impl Default for Columns {
    fn default() -> Self {
        Self::build(&[])
    }
}

impl Columns {
    /// A mapping from pairs such as `("response", "solution")`.
    ///
    /// # Errors
    /// When a role doesn't exist, or there are too many columns.
    pub fn new(mapping: &[(String, String)]) -> Result<Self> {
        let keys =
            || ROLES[..Role::Context as usize].iter().chain(&TURNS).map(|&(key, _)| key).chain(["ignore"]);
        if let Some((typed, _)) = mapping.iter().find(|(typed, _)| keys().all(|key| key != typed)) {
            let error = Error::new(format_args!("there is no column role `{typed}`"));
            return Err(error
                .help(format_args!("the roles are {}", keys().collect::<Vec<_>>().join(", ")))
                .suggest(typed, keys()));
        }

        let columns = Self::build(mapping);
        if columns.names.len() > MAX_COLUMNS {
            return Err(Error::new(format_args!(
                "with the usual ones, the mapping names more than the limit of {MAX_COLUMNS} columns"
            )));
        }
        Ok(columns)
    }

    fn build(mapping: &[(String, String)]) -> Self {
        let mut names = Vec::new();
        let mut positions = FxHashMap::default();
        let mut roles = Vec::new();
        for (role, usual) in ROLES {
            let mut role_positions = Vec::new();
            for name in names_for(role, usual, mapping) {
                let position = *positions.entry(normalized(&name).into_owned()).or_insert(names.len());
                if position == names.len() {
                    names.push(name);
                }
                if !role_positions.contains(&position) {
                    role_positions.push(position);
                }
            }
            roles.push(RoleColumns { positions: role_positions, is_mapped: maps_any(mapping, &[role]) });
        }

        let [role_keys, content_keys, speakers @ ..] = TURNS.map(|(key, usual)| {
            let mut names = mapped_names(mapping, key);
            names.extend(usual.iter().map(|&name| name.to_owned()));
            names
        });
        let turns = TurnNames { role_keys, content_keys, speakers };
        Self { mapping: mapping.to_vec(), names, positions, roles, turns }
    }

    /// The position of a known column, whatever its case and spacing.
    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(&*normalized(name)).copied()
    }

    pub(super) fn is_ignored(&self, name: &str) -> bool {
        self.mapping.iter().any(|(role, ignored)| role == "ignore" && normalized(ignored) == normalized(name))
    }

    /// A row's value for each known column. Of two spellings, the exact one wins.
    pub(super) fn values<'r>(&self, fields: &'r [(Cow<'r, str>, Json<'r>)]) -> Vec<Option<&'r Json<'r>>> {
        let mut values = vec![None; self.names.len()];
        for (name, value) in fields {
            if let Some(position) = self.position(name)
                && (values[position].is_none() || self.names[position] == *name)
            {
                values[position] = Some(value);
            }
        }
        values
    }

    pub(super) fn name(&self, position: usize) -> &str {
        &self.names[position]
    }

    pub(super) fn of(&self, role: Role) -> &[usize] {
        &self.roles[role as usize].positions
    }

    pub(super) fn is_mapped(&self, role: Role) -> bool {
        self.roles[role as usize].is_mapped
    }

    /// A bit for each mapped column that a row may do without, and that this one lacks.
    pub(super) fn absent(&self, values: &[Option<&Json<'_>>]) -> u128 {
        let optional = [Role::System, Role::Input, Role::History, Role::Tools].into_iter();
        let lacking = optional.filter(|&role| {
            self.is_mapped(role) && self.of(role).iter().all(|&position| values[position].is_none())
        });
        lacking.flat_map(|role| self.of(role)).fold(0, |bits, position| bits | 1 << position)
    }

    /// Checks that the main columns of the mapping were used. A mistyped name would otherwise only shorten every row.
    pub(crate) fn check_used(&self, layouts: &[Layout]) -> Result<()> {
        if layouts.is_empty() {
            return Ok(());
        }
        let is_used =
            |&position: &usize| layouts.iter().any(|layout| layout.columns.contains(&self.names[position]));
        // Lines of plain text have no columns.
        let has_only_lines = layouts.iter().all(|layout| layout.columns.is_empty());

        for role in [Role::Messages, Role::Query, Role::Instruction, Role::Response, Role::Chosen, Role::Text]
        {
            if !self.is_mapped(role) || (role == Role::Text && has_only_lines) {
                continue;
            }
            if let Some(&first) = self.of(role).first()
                && !self.of(role).iter().any(is_used)
            {
                let (key, _) = ROLES[role as usize];
                let cause = format!("no row's {key} comes from the column `{}`", self.names[first]);
                return Err(Error::new(cause).help("check its spelling in the column mapping"));
            }
        }
        Ok(())
    }

    /// The key of the first role that a column may play.
    fn role_key(&self, position: usize) -> &'static str {
        let role = self.roles.iter().position(|columns| columns.positions.contains(&position));
        role.map_or("", |role| ROLES[role].0)
    }

    pub(crate) fn describe(&self, interpretation: Interpretation) -> Layout {
        let positions_in =
            |bits: u128| (0..self.names.len()).filter(move |position| bits >> position & 1 == 1);

        Layout {
            name: interpretation.layout.to_owned(),
            columns: positions_in(interpretation.used).map(|position| self.names[position].clone()).collect(),
            passed_over: positions_in(interpretation.passed_over & !interpretation.used)
                .map(|position| format!("{}={}", self.role_key(position), self.names[position]))
                .collect(),
            has_dropped: interpretation.has_dropped(),
            doubts: positions_in(interpretation.absent)
                .map(|position| format!("the mapping's column `{}` is missing", self.names[position]))
                .chain(interpretation.described_doubts().map(str::to_owned))
                .collect(),
            rows: 0,
        }
    }
}

/// The columns that may play a role: those that the mapping gives, or else the usual ones that it leaves free.
fn names_for(role: &str, usual: &[&str], mapping: &[(String, String)]) -> Vec<String> {
    // Naming the columns of one layout rules out those that would win over it.
    let is_ruled_out = match role {
        "messages" => maps_any(mapping, &["query", "instruction", "response"]),
        "query" => maps_any(mapping, &["instruction"]),
        "instruction" | "input" => maps_any(mapping, &["query"]),
        "chosen" => maps_any(mapping, &["response"]),
        _ => false,
    };
    let mapped = mapped_names(mapping, role);
    if !mapped.is_empty() || is_ruled_out {
        return mapped;
    }

    // A key with an underscore, such as `user_role`, names something inside a turn and not a column.
    let is_taken =
        |name: &str| mapping.iter().any(|(key, other)| !key.contains('_') && normalized(other) == name);
    usual.iter().filter(|name| !is_taken(name)).map(|&name| name.to_owned()).collect()
}

fn mapped_names(mapping: &[(String, String)], role: &str) -> Vec<String> {
    mapping.iter().filter(|(key, _)| key == role).map(|(_, name)| name.clone()).collect()
}

fn maps_any(mapping: &[(String, String)], roles: &[&str]) -> bool {
    mapping.iter().any(|(key, _)| roles.contains(&key.as_str()))
}

/// A column's name without regard to case and spacing: ` System Prompt` becomes `system_prompt`.
fn normalized(name: &str) -> Cow<'_, str> {
    if name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_') {
        return name.into();
    }
    let words = name
        .split(|character: char| character.is_whitespace() || "-_\u{FEFF}\u{200B}".contains(character))
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase().into()
}
