//! Decides whether a cell marks an operator as supported. A mark that isn't understood is never a tick.

use super::blocks::{Block, Shape};

/// A cell that starts with one of these, in lower case, means unsupported.
const CROSSES: &[&str] = &[
    "❌",
    "✗",
    "✘",
    "✖",
    "✕",
    "×",
    "❎",
    "💔",
    "🚫",
    "🚧",
    "⛔",
    "🔴",
    "⬜",
    "☐",
    "[ ]",
    ":x:",
    ":broken_heart:",
    ":construction:",
    ":no_entry",
    ":red_circle:",
    ":heavy_multiplication_x:",
];
const DASHES: [char; 3] = ['-', '–', '—'];
const NO_WORDS: &[&str] = &[
    "0",
    "false",
    "missing",
    "n",
    "na",
    "no",
    "none",
    "not",
    "planned",
    "stub",
    "todo",
    "unimplemented",
    "unsupported",
    "wip",
];
const TICKS: &[&str] = &[
    "✅",
    "✔",
    "✓",
    "√",
    "☑",
    "💚",
    "🟢",
    "○",
    "◯",
    "〇",
    "⭕",
    "[x]",
    ":white_check_mark:",
    ":heavy_check_mark:",
    ":ballot_box_with_check:",
    ":green_heart:",
    ":green_circle:",
    ":o:",
];
const YES_WORDS: &[&str] = &[
    "complete",
    "done",
    "except",
    "full",
    "fully",
    "implemented",
    "limited",
    "ok",
    "only",
    "partial",
    "partially",
    "partly",
    "supported",
    "true",
    "yes",
];
/// These letters are ticks only as a whole word.
const YES_LETTERS: [&str; 2] = ["o", "y"];

/// The meanings that the user and the page's legend give to marks.
pub(super) struct Marks<'m> {
    pub(super) yes: &'m [String],
    pub(super) no: &'m [String],
    pub(super) page: &'m [Block],
}

impl Marks<'_> {
    /// Whether a cell that isn't empty says yes. `has_ticks` is whether others of its column have a tick.
    pub(super) fn meaning(&self, cell: &str, has_ticks: bool) -> Option<bool> {
        let is_among = |given: &[String]| given.iter().any(|given| given == cell || given == mark(cell));
        if is_among(self.yes) || is_among(self.no) {
            return Some(is_among(self.yes));
        }
        if let Some(meaning) = plain_meaning(cell).or_else(|| self.by_legend(mark(cell))) {
            return Some(meaning);
        }

        // Beside ticks an X is a cross, and otherwise it is what a box is ticked with.
        if mark(cell).eq_ignore_ascii_case("x") { Some(!has_ticks) } else { None }
    }

    /// Looks a mark up in the page's legend, which has entries such as `S: not supported, though simple to add`.
    fn by_legend(&self, mark: &str) -> Option<bool> {
        // A legend may be a small table too.
        let blocks = self.page.iter().filter(|block| block.shape != Shape::Table || block.rows.len() < 10);
        for row in blocks.flat_map(|block| &block.rows) {
            for entry in row.cells.join(" ").split(['\n', ',', ';']) {
                if let Some(meaning) = legend_entry_meaning(entry, mark) {
                    return Some(meaning);
                }
            }
        }
        None
    }
}

/// Returns `None` if the entry is about another mark, or is ambiguous.
fn legend_entry_meaning(entry: &str, mark: &str) -> Option<bool> {
    // This matches both `Legend:` and `legend:`.
    let entry = entry.rsplit("egend:").next().unwrap_or(entry).trim();
    let explanation = entry.strip_prefix(mark)?;
    if explanation.starts_with(char::is_alphanumeric) {
        return None;
    }

    let explanation = explanation.to_lowercase();
    let has_any = |words: &[&str]| words.iter().any(|word| explanation.contains(word));
    if has_any(&["not ", "no ", "n't", "unsupp", "unimpl", "missing", "planned", "todo"]) {
        return if has_any(&["partial", "some "]) { None } else { Some(false) };
    }
    if has_any(&["support", "implemented", "partial"]) { Some(true) } else { None }
}

/// What a cell starts with.
pub(super) fn mark(cell: &str) -> &str {
    cell.split([' ', '\n', ',']).next().unwrap_or(cell)
}

/// The meaning of a cell that needs no legend.
fn plain_meaning(cell: &str) -> Option<bool> {
    let cell = cell.to_lowercase();
    let word = cell.split(|character: char| !character.is_alphanumeric()).next().unwrap_or_default();
    // A version gives the opset or release that added the operator.
    let is_version =
        cell.trim_start_matches(['v', '>', '=', '≥', '<', '≤', ' ']).starts_with(char::is_numeric);
    let is_cross = cell.starts_with(DASHES) || CROSSES.iter().any(|cross| cell.starts_with(cross));

    if is_tick(&cell) || YES_WORDS.contains(&word) || is_version && mark(&cell) != "0" {
        Some(true)
    } else if is_cross || NO_WORDS.contains(&word) {
        Some(false)
    } else {
        None
    }
}

pub(super) fn is_tick(cell: &str) -> bool {
    let cell = cell.to_lowercase();
    TICKS.iter().any(|tick| cell.starts_with(tick)) || cell == "yes" || YES_LETTERS.contains(&mark(&cell))
}

/// Whether a list's item has a cross anywhere, or is struck out.
pub(super) fn has_cross(text: &str) -> bool {
    // The sign `×` doesn't count here, because it also appears in `3×3`.
    CROSSES.iter().filter(|&&cross| cross != "×").chain(&["~~"]).any(|cross| text.contains(cross))
}

/// Whether the box that a line starts with is ticked, and the rest of the line.
pub(super) fn split_box(line: &str) -> Option<(bool, &str)> {
    let (inside, rest) = line.trim_start().strip_prefix('[')?.split_once(']')?;
    let is_ticked = inside.eq_ignore_ascii_case("x") || is_tick(inside);
    if is_ticked || inside.trim().is_empty() { Some((is_ticked, rest)) } else { None }
}
