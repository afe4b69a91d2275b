//! Which columns and keys may play each role: the usual names, unless a mapping gives others.

use std::borrow::Cow;

use opsheet_base::{Error, Result};
use rustc_hash::FxHashMap;

use super::Choice;
use crate::json::Json;
use crate::tally::Layout;

/// The most columns that are known, since a choice has a bit for each.
const MAX_COLUMNS: usize = u128::BITS as usize;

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
    /// What Dolly has for an input. It is only pointed out.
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
    /// For each role, the positions of its columns, and whether the mapping gave them.
    roles: Vec<(Vec<usize>, bool)>,
    /// In the order of [`TURNS`].
    pub(super) turns: [Vec<String>; 7],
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
        let given = |role: &str| {
            mapping.iter().filter(|(key, _)| key == role).map(|(_, name)| name.clone()).collect::<Vec<_>>()
        };
        let is_given = |roles: &[&str]| roles.iter().any(|role| !given(role).is_empty());
        let is_taken =
            |name: &str| mapping.iter().any(|(key, other)| !key.contains('_') && normalized(other) == name);
        let (mut names, mut positions) = (Vec::new(), FxHashMap::default());
        let roles = ROLES.map(|(role, usual)| {
            // Naming the columns of one layout rules out those that would win over it.
            let is_ruled_out = match role {
                "messages" => is_given(&["query", "instruction", "response"]),
                "query" => is_given(&["instruction"]),
                "instruction" | "input" => is_given(&["query"]),
                "chosen" => is_given(&["response"]),
                _ => false,
            };
            let mut own = given(role);
            if own.is_empty() && !is_ruled_out {
                own = usual.iter().filter(|name| !is_taken(name)).map(|&name| name.to_owned()).collect();
            }
            let mut found = Vec::new();
            for name in own {
                let position = *positions.entry(normalized(&name).into_owned()).or_insert(names.len());
                names.extend((position == names.len()).then_some(name));
                found.extend((!found.contains(&position)).then_some(position));
            }
            (found, is_given(&[role]))
        });
        let turns = TURNS.map(|(key, usual)| {
            given(key).into_iter().chain(usual.iter().map(|&name| name.to_owned())).collect()
        });
        Self { mapping: mapping.to_vec(), names, positions, roles: roles.into(), turns }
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
            if let Some(position) =
                self.position(name).filter(|&at| values[at].is_none() || self.names[at] == *name)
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
        &self.roles[role as usize].0
    }

    pub(super) fn is_mapped(&self, role: Role) -> bool {
        self.roles[role as usize].1
    }

    /// A bit for each mapped column that a row may do without, and that this one lacks.
    pub(super) fn absent(&self, values: &[Option<&Json<'_>>]) -> u128 {
        let optional = [Role::System, Role::Input, Role::History, Role::Tools].into_iter();
        let lacking = optional
            .filter(|&role| self.is_mapped(role) && self.of(role).iter().all(|&at| values[at].is_none()));
        lacking.flat_map(|role| self.of(role)).fold(0, |bits, at| bits | 1 << at)
    }

    /// A mistyped name in a mapping would otherwise only make every row shorter.
    pub(crate) fn check_used(&self, layouts: &[Layout]) -> Result<()> {
        let is_used =
            |&position: &usize| layouts.iter().any(|layout| layout.columns.contains(&self.names[position]));
        for role in [Role::Messages, Role::Query, Role::Instruction, Role::Response, Role::Chosen, Role::Text]
        {
            if let (Some(&first), true) = (self.of(role).first(), self.is_mapped(role))
                && !layouts.is_empty()
                && !self.of(role).iter().any(is_used)
                // Lines of plain text have no columns.
                && !(role == Role::Text && layouts.iter().all(|layout| layout.columns.is_empty()))
            {
                let cause = format!(
                    "no row's {} comes from the column `{}`",
                    ROLES[role as usize].0, self.names[first]
                );
                return Err(Error::new(cause).help("check its spelling in the column mapping"));
            }
        }
        Ok(())
    }

    pub(crate) fn describe(&self, choice: Choice) -> Layout {
        let named = |bits: u128| (0..self.names.len()).filter(move |position| bits >> position & 1 == 1);
        let role = |position| {
            ROLES
                .iter()
                .zip(&self.roles)
                .find(|(_, (own, _))| own.contains(&position))
                .map_or("", |((key, _), _)| key)
        };
        Layout {
            name: choice.layout.to_owned(),
            columns: named(choice.used).map(|position| self.names[position].clone()).collect(),
            passed_over: named(choice.passed_over & !choice.used)
                .map(|position| format!("{}={}", role(position), self.names[position]))
                .collect(),
            has_dropped: choice.has_dropped(),
            doubts: named(choice.absent)
                .map(|position| format!("the mapping's column `{}` is missing", self.names[position]))
                .chain(choice.described_doubts().map(str::to_owned))
                .collect(),
            rows: 0,
        }
    }
}

/// `system_prompt` for ` System Prompt`.
fn normalized(name: &str) -> Cow<'_, str> {
    if name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_') {
        return name.into();
    }
    let words = name
        .split(|c: char| c.is_whitespace() || "-_\u{FEFF}\u{200B}".contains(c))
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase().into()
}
