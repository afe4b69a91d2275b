//! What a cell says of an operator. A mark that isn't understood is never a tick.

use super::blocks::{Block, Shape};

/// How a cell starts that says no, in lower case.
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
/// These are ticks only where they stand alone.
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
        // Beside a tick an X is a cross, and otherwise it is what a box is ticked with.
        let letter = || mark(cell).eq_ignore_ascii_case("x").then_some(!has_ticks);
        plain_meaning(cell).or_else(|| self.by_legend(mark(cell))).or_else(letter)
    }

    /// From a line such as `S: not supported, though simple to add`.
    fn by_legend(&self, mark: &str) -> Option<bool> {
        // A legend may be a small table too.
        let blocks = self.page.iter().filter(|block| block.shape != Shape::Table || block.rows.len() < 10);
        let rows = blocks.flat_map(|block| &block.rows).map(|row| row.cells.join(" "));
        rows.into_iter().find_map(|text| {
            text.split(['\n', ',', ';']).find_map(|entry| {
                let entry = entry.rsplit("egend:").next().unwrap_or(entry).trim();
                let words = entry
                    .strip_prefix(mark)
                    .filter(|rest| !rest.starts_with(char::is_alphanumeric))?
                    .to_lowercase();
                let has = |any: &[&str]| any.iter().any(|word| words.contains(word));
                let is_denied =
                    has(&["not ", "no ", "n't", "unsupp", "unimpl", "missing", "planned", "todo"]);
                let is_granted = has(&["support", "implemented", "partial"]);
                match (is_denied, has(&["partial", "some "])) {
                    (true, true) => None,
                    (true, false) => Some(false),
                    (false, _) => is_granted.then_some(true),
                }
            })
        })
    }
}

/// What a cell starts with.
pub(super) fn mark(cell: &str) -> &str {
    cell.split([' ', '\n', ',']).next().unwrap_or(cell)
}

/// What it says on any page.
pub(super) fn plain_meaning(cell: &str) -> Option<bool> {
    let cell = cell.to_lowercase();
    let word = cell.split(|character: char| !character.is_alphanumeric()).next().unwrap_or_default();
    // The opset or release since which it is there.
    let is_version =
        cell.trim_start_matches(['v', '>', '=', '≥', '<', '≤', ' ']).starts_with(char::is_numeric);
    let is_cross = cell.starts_with(DASHES) || CROSSES.iter().any(|cross| cell.starts_with(cross));

    if is_tick(&cell) || YES_WORDS.contains(&word) || is_version && mark(&cell) != "0" {
        Some(true)
    } else {
        (is_cross || NO_WORDS.contains(&word)).then_some(false)
    }
}

pub(super) fn is_tick(cell: &str) -> bool {
    let cell = cell.to_lowercase();
    TICKS.iter().any(|tick| cell.starts_with(tick)) || cell == "yes" || YES_LETTERS.contains(&mark(&cell))
}

/// Whether a list's item has a cross anywhere, or is struck out.
pub(super) fn has_cross(text: &str) -> bool {
    // That one is also in `3×3`.
    CROSSES.iter().filter(|&&cross| cross != "×").chain(&["~~"]).any(|cross| text.contains(cross))
}

/// Whether the box that a line starts with is ticked, and the rest of the line.
pub(super) fn split_box(line: &str) -> Option<(bool, &str)> {
    let (inside, rest) = line.trim_start().strip_prefix('[')?.split_once(']')?;
    let is_ticked = inside.eq_ignore_ascii_case("x") || is_tick(inside);
    (is_ticked || inside.trim().is_empty()).then_some((is_ticked, rest))
}
