//! What a Markdown page says of operators, in its tables, its lists, and its paragraphs of names.

use opsheet_base::{Error, Result};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// How a cell starts that says no, in lower case. An empty one does too.
const NO: &[&str] = &[
    "❌",
    "✗",
    "✘",
    "✖",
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
    "-",
    "–",
    "—",
];
const NO_WORDS: &[&str] =
    &["n", "no", "none", "not", "false", "missing", "planned", "todo", "unsupported", "wip", "0"];
const YES: &[&str] = &["✅", "✔", "✓", "☑", "💚", "🟢", "[x]", ":white_check_mark:", ":heavy_check_mark:"];
/// In a heading, these make what stands below it the operators that there aren't.
const LACKING: &[&str] = &[
    "missing",
    "not impl",
    "not supp",
    "not yet",
    "planned",
    "roadmap",
    "todo",
    "unimplemented",
    "unsupported",
];

pub(super) struct Claim {
    pub(super) name: String,
    pub(super) line: usize,
    pub(super) is_supported: bool,
}

/// A table's row, a list's item or a paragraph.
#[derive(Default)]
struct Row {
    line: usize,
    cells: Vec<String>,
    is_ticked: Option<bool>,
}

/// Rows are claims only together, where many of them name a known operator.
pub(super) fn read(
    page: &str,
    column: Option<&str>,
    section: Option<&str>,
    is_known: &dyn Fn(&str) -> bool,
) -> Result<Vec<Claim>> {
    let starts: Vec<_> = page.match_indices('\n').map(|(at, _)| at).collect();
    let (mut claims, mut rows, mut row, mut is_lacking, mut lists, mut headers) =
        ([Vec::new(), Vec::new()], Vec::new(), Row::default(), false, 0, Vec::new());
    // The level of the chosen section's heading, while within it.
    let mut chosen = None;
    for (event, range) in
        Parser::new_ext(page, Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS).into_offset_iter()
    {
        let fresh = |cells| Row {
            line: starts.partition_point(|&end| end < range.start) + 1,
            cells,
            is_ticked: None,
        };
        let (mut found, is_table) = (Vec::new(), matches!(event, Event::End(TagEnd::Table)));
        match event {
            Event::Start(Tag::TableHead | Tag::TableRow) => row = fresh(Vec::new()),
            Event::Start(Tag::TableCell) => row.cells.push(String::new()),
            Event::Start(Tag::List(_)) => lists += 1,
            Event::Start(Tag::Item) => rows.push(std::mem::replace(&mut row, fresh(vec![String::new()]))),
            Event::Start(Tag::Heading { .. } | Tag::Paragraph | Tag::Table(_) | Tag::CodeBlock(_))
                if lists == 0 =>
            {
                (rows, row) = (Vec::new(), fresh(vec![String::new()]));
            }
            Event::Text(text) | Event::Code(text) => {
                row.cells.last_mut().into_iter().for_each(|cell| cell.push_str(&text));
            }
            Event::SoftBreak => row.cells.last_mut().into_iter().for_each(|cell| cell.push(' ')),
            Event::InlineHtml(tag) if tag.starts_with("<br") => {
                row.cells.last_mut().into_iter().for_each(|cell| cell.push(','));
            }
            Event::TaskListMarker(is_ticked) => row.is_ticked = Some(is_ticked),
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => rows.push(std::mem::take(&mut row)),
            Event::End(TagEnd::Heading(level)) => {
                let title = std::mem::take(&mut row).cells.concat().to_lowercase();
                is_lacking = LACKING.iter().any(|word| title.contains(word));
                let is_wanted = section.is_some_and(|wanted| title.contains(&wanted.to_lowercase()));
                chosen = chosen.filter(|&outer| outer < level).or(is_wanted.then_some(level));
            }
            Event::End(TagEnd::Table) => {
                headers.extend(rows.first().into_iter().flat_map(|header: &Row| header.cells.clone()));
                found = table(&std::mem::take(&mut rows), column, is_known);
            }
            Event::End(TagEnd::List(_)) if lists > 1 => lists -= 1,
            Event::End(TagEnd::List(_)) => {
                rows.push(std::mem::take(&mut row));
                (lists, found) = (0, listed(&std::mem::take(&mut rows), 2, is_known));
            }
            Event::End(TagEnd::Paragraph | TagEnd::CodeBlock) if lists == 0 => {
                // As in `Not supported yet:`.
                let text = row.cells.concat().to_lowercase();
                is_lacking |=
                    text.len() < 60 && text.ends_with(':') && LACKING.iter().any(|word| text.contains(word));
                found = listed(&[std::mem::take(&mut row)], 5, is_known);
            }
            _ => {}
        }
        found.retain(|_| section.is_none() || chosen.is_some());
        claims[usize::from(is_table)].extend(
            found.into_iter().map(|claim| Claim { is_supported: claim.is_supported && !is_lacking, ..claim }),
        );
    }
    match column.filter(|wanted| !headers.iter().any(|title| title.trim().eq_ignore_ascii_case(wanted))) {
        Some(wanted) => Err(Error::new(format_args!("no table has the column `{wanted}`"))
            .suggest(wanted, headers.iter().map(String::as_str))),
        // Beside a table of the operators, a list says something else about some of them, and the reverse.
        None => Ok(claims
            .into_iter()
            .max_by_key(|all| all.iter().filter(|claim| claim.is_supported).count())
            .unwrap_or_default()),
    }
}

fn table(rows: &[Row], wanted: Option<&str>, is_known: &dyn Fn(&str) -> bool) -> Vec<Claim> {
    let Some((header, rows)) = rows.split_first() else { return Vec::new() };
    let cells =
        |column: usize| rows.iter().map(move |row| row.cells.get(column).map_or("", |cell| cell.trim()));
    let known =
        |&column: &usize| cells(column).filter(|cell| names(cell).iter().any(|name| is_known(name))).count();
    let Some(named) = (0..header.cells.len())
        .rev()
        .max_by_key(known)
        .filter(|column| known(column) > 0 && known(column) * 3 >= rows.len())
    else {
        return Vec::new();
    };
    let others = || (0..header.cells.len()).filter(|&column| column != named);
    let is_titled = |column: &usize| {
        ["implemented", "status", "support"]
            .iter()
            .any(|word| header.cells[*column].to_lowercase().contains(word))
    };
    let has_ticks = |&column: &usize| {
        cells(column)
            .any(|cell| YES.iter().any(|tick| cell.starts_with(tick)) || cell.eq_ignore_ascii_case("yes"))
    };
    let status = match wanted
        .map(|wanted| others().find(|&column| header.cells[column].trim().eq_ignore_ascii_case(wanted)))
    {
        Some(None) => return Vec::new(),
        Some(column) => column,
        None => others()
            .filter(is_titled)
            .find(has_ticks)
            .or_else(|| others().find(has_ticks))
            .or_else(|| others().find(is_titled)),
    };
    // A column of remarks such as `stub` is empty where all is well.
    let needs_mark = status.is_some_and(|column| {
        has_ticks(&column) || cells(column).filter(|cell| !says_no(cell)).count() * 4 > rows.len()
    });
    let claims = rows.iter().flat_map(|row| {
        let mark = status.and_then(|column| row.cells.get(column)).map_or("", |cell| cell.trim());
        let is_supported = if mark.is_empty() { !needs_mark } else { !says_no(mark) };
        names(row.cells.get(named).map_or("", String::as_str)).into_iter().map(move |name| Claim {
            name,
            line: row.line,
            is_supported,
        })
    });
    claims.collect()
}

fn listed(rows: &[Row], at_least: usize, is_known: &dyn Fn(&str) -> bool) -> Vec<Claim> {
    let claims = rows.iter().flat_map(|row| {
        let text = row.cells.concat();
        let is_supported = row.is_ticked.unwrap_or_else(|| {
            !NO.iter()
                .filter(|mark| !mark.is_ascii() && !["–", "—"].contains(mark))
                .chain(&["~~"])
                .any(|mark| text.contains(mark))
        });
        // After a label, as in `Activations: Relu, Tanh`.
        let after = text
            .split_once(": ")
            .map(|(_, rest)| names(rest))
            .filter(|names| names.iter().any(|name| is_known(name)) && names.len() > 1);
        after.unwrap_or_else(|| names(&text)).into_iter().map(move |name| Claim {
            name,
            line: row.line,
            is_supported,
        })
    });
    let claims: Vec<_> = claims.collect();
    let known = claims.iter().filter(|claim| is_known(&claim.name)).count();
    if known >= at_least && known * 2 >= claims.len().max(rows.len() - 1) { claims } else { Vec::new() }
}

/// The names that a text consists of, up to a remark. A sentence has none.
fn names(text: &str) -> Vec<String> {
    let mut depth = 0_usize;
    let outside = text.chars().filter(|&c| {
        let was = depth;
        depth = (depth + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
        was + depth == 0
    });
    let text: String = outside.collect();
    let start = [": ", " - ", " – ", " — "]
        .iter()
        .fold(text.as_str(), |text, end| text.split(end).next().unwrap_or(text));
    let words = start
        .split([',', '/', '\n'])
        .flat_map(|part| part.split(" and "))
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric() && c != '_'));
    words
        .filter(|word| word.contains(char::is_alphabetic) && !word.contains(char::is_whitespace))
        .map(str::to_owned)
        .collect()
}

fn says_no(cell: &str) -> bool {
    let cell = cell.to_lowercase();
    let first = cell.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    cell.is_empty()
        || cell == "stub"
        || NO.iter().any(|mark| cell.starts_with(mark))
        || NO_WORDS.contains(&first)
}
