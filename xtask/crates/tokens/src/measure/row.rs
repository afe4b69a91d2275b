//! Counting one row.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem;
use minijinja::Value;
use opsheet_base::Result;

use crate::layout::{Chat, Doubt, Example, Interpretation, Turn, function_name};
use crate::tally::Skip;
use crate::{Counter, Tokenizer};

/// A chat template's output for one row, as a multiple of the limit on a row.
///
/// Limit on datasets: refused.
const RENDERING_FACTOR: usize = 4;

/// What is known of a row that was counted.
#[derive(Default)]
pub(super) struct Counted {
    pub(super) length: u64,
    /// The bytes of the text that was counted.
    pub(super) bytes: usize,
    pub(super) interpretation: Interpretation,
    /// The length of a preference pair with its rejected response.
    pub(super) rejected: Option<u64>,
    /// The tokens of each turn's text, with its role.
    pub(super) by_role: Vec<(Value, u64)>,
    pub(super) unused_columns: Vec<String>,
}

/// One thread's counter and buffer.
pub(super) struct RowCounter<'t> {
    tokenizer: &'t Tokenizer,
    counter: Counter<'t>,
    max_bytes: usize,
    rendered: Vec<u8>,
}

impl<'t> RowCounter<'t> {
    pub(super) fn new(tokenizer: &'t Tokenizer, max_row_bytes: usize) -> Self {
        let max_bytes = max_row_bytes.saturating_mul(RENDERING_FACTOR);
        Self { tokenizer, counter: tokenizer.counter(), max_bytes, rendered: Vec::new() }
    }

    /// The inner error is the row's, and the outer one the template's.
    pub(super) fn count(
        &mut self,
        example: &Example<'_>,
        interpretation: Interpretation,
    ) -> Result<Result<Counted, Skip>> {
        let chat = match example {
            Example::Chat(chat) => chat,
            Example::Text(text) => {
                let counted =
                    |length| Counted { length, bytes: text.len(), interpretation, ..Counted::default() };
                return Ok(self.counter.count(text, true).map(counted).map_err(refused));
            }
        };

        let template = self.tokenizer.template()?;
        let rendered = template.render(chat, &chat.turns, self.max_bytes, &mut self.rendered)?;
        let mut counted = match rendered.and_then(|()| self.count_rendered(chat, interpretation)) {
            Ok(counted) => counted,
            Err(skip) => return Ok(Err(skip)),
        };

        if let Some(Ok(turns)) = &chat.rejected
            && template.render(chat, turns, self.max_bytes, &mut self.rendered)?.is_ok()
        {
            counted.rejected = self.counter.count(&String::from_utf8_lossy(&self.rendered), false).ok();
        }
        if chat.rejected.is_some() && counted.rejected.is_none() {
            counted.interpretation.doubt(Doubt::RejectedUncounted);
        }
        Ok(Ok(counted))
    }

    fn count_rendered(&mut self, chat: &Chat, mut interpretation: Interpretation) -> Result<Counted, Skip> {
        let text = simdutf8::basic::from_utf8(&self.rendered).map_err(refused)?;
        for doubt in dropped(chat, text) {
            interpretation.doubt(doubt);
        }

        let (roles, spans): (Vec<_>, Vec<_>) = spans(&chat.turns, text).into_iter().unzip();
        let (length, parts) = self.counter.count_with_parts(text, &spans).map_err(refused)?;
        let by_role = roles.into_iter().cloned().zip(parts).collect();

        Ok(Counted { length, bytes: text.len(), interpretation, by_role, ..Counted::default() })
    }
}

fn refused(cause: impl std::fmt::Display) -> Skip {
    Skip::new("the tokenizer refuses the text").with(cause)
}

/// Where a rendering has each turn's reasoning and text, with the turn's role.
fn spans<'c>(turns: &'c [Turn], rendered: &str) -> Vec<(&'c Value, Range<usize>)> {
    // Each text that the template has changed costs a search to the end. After so many, the rest count for no role.
    const MAX_MISSES: usize = 64;
    static END_OF_THOUGHT: LazyLock<memmem::Finder<'_>> = LazyLock::new(|| memmem::Finder::new("</think>"));

    let mut spans = Vec::new();
    let mut misses = 0;
    let mut offset = 0;

    for turn in turns {
        let text = turn.text.as_str().unwrap_or_default();
        // Templates split a text at `</think>`, so the two halves are looked for separately.
        let (thought, answer) = match END_OF_THOUGHT.find(text.as_bytes()) {
            Some(end) => (&text[..end], &text[end + END_OF_THOUGHT.needle().len()..]),
            None => ("", text),
        };
        let reasoning = turn.reasoning.as_ref().and_then(Value::as_str).unwrap_or_default();

        for part in [reasoning, thought.trim_start().trim_start_matches("<think>"), answer] {
            if part.trim().is_empty() || misses == MAX_MISSES {
                continue;
            }
            match span_of(part, &rendered[offset..]) {
                Some(span) => {
                    spans.push((&turn.role, offset + span.start..offset + span.end));
                    offset += span.end;
                }
                None => misses += 1,
            }
        }
    }
    spans
}

/// Where a text has a part, without the white space around that if a template has trimmed it.
fn span_of(part: &str, text: &str) -> Option<Range<usize>> {
    let trimmed = part.trim();
    let start = find(text, trimmed)?;

    let whole =
        start.checked_sub(part.len() - part.trim_start().len()).map(|start| start..start + part.len());
    match whole {
        Some(whole) if text.get(whole.clone()) == Some(part) => Some(whole),
        _ => Some(start..start + trimmed.len()),
    }
}

/// A search is quickest to set up for a few bytes, and the first place that has those nearly always has the rest.
fn find(text: &str, part: &str) -> Option<usize> {
    const PROBE_BYTES: usize = 16;
    let first = memmem::find(text.as_bytes(), &part.as_bytes()[..part.len().min(PROBE_BYTES)])?;
    let rest = &text.as_bytes()[first..];

    if rest.starts_with(part.as_bytes()) {
        Some(first)
    } else {
        Some(first + memmem::find(rest, part.as_bytes())?)
    }
}

/// What a chat has, and its rendering doesn't.
fn dropped(chat: &Chat, rendered: &str) -> Vec<Doubt> {
    const PROBE_CHARACTERS: usize = 24;
    // The start of the first line is what survives a template's trimming and quoting.
    let lacks = |value: &Value| {
        let line =
            value.as_str().and_then(|text| text.trim().split(['\n', '"', '\\']).next()).unwrap_or_default();
        !rendered.contains(&line.chars().take(PROBE_CHARACTERS).collect::<String>())
    };

    let mut doubts = Vec::new();
    let first_tool = chat.tools.as_ref().and_then(|tools| function_name(&tools.get_item_by_index(0).ok()?));
    if first_tool.as_ref().is_some_and(lacks) {
        doubts.push(Doubt::ToolsDropped);
    }
    if chat.turns.iter().all(Turn::is_plain) {
        return doubts;
    }

    if chat.turns.iter().find_map(|turn| turn.call.as_ref()).is_some_and(lacks) {
        doubts.push(Doubt::CallsDropped);
    }
    if chat.turns.iter().filter_map(|turn| turn.reasoning.as_ref()).any(lacks) {
        doubts.push(Doubt::ReasoningDropped);
    }
    if rendered.contains("{'type': 'text'") {
        doubts.push(Doubt::PartsPrinted);
    }
    doubts
}
