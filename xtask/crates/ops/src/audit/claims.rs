//! Finds the operators that a page's tables, lists and paragraphs claim to be supported or unsupported.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use opsheet_base::{Error, Result};

use super::PageReading;
use super::blocks::{self, Block, Row, Shape};
use super::marks::{self, Marks};

/// The fewest known operators that a list must name in order to count.
const MIN_LISTED: usize = 2;
/// The fewest known operators that a paragraph must name in order to count.
const MIN_IN_PARAGRAPH: usize = 5;
/// With these in its title, a column says how an operator is supported, and anything in it but a no is a yes.
const DESCRIPTIVE: [&str; 6] = ["attribute", "device", "opset", "precision", "type", "version"];

pub(super) struct Claim {
    pub(super) name: String,
    pub(super) line: usize,
    pub(super) is_supported: bool,
    /// The lines of its table or list, unless that has other text too.
    pub(super) block: Option<RangeInclusive<usize>>,
}

struct Reader<'r> {
    column: Option<&'r str>,
    marks: Marks<'r>,
    is_known: &'r dyn Fn(&str) -> bool,
    /// The marks that aren't understood, each with its first line.
    unknown: BTreeMap<String, usize>,
}

/// Reads a page's claims. A table or list counts only if many of its rows name a known operator.
pub(super) fn read(
    file: &Path,
    page: &str,
    reading: &PageReading,
    is_known: &dyn Fn(&str) -> bool,
) -> Result<Vec<Claim>> {
    let blocks = blocks::read(page);
    let column = reading.column.as_deref();
    let tables = blocks.iter().filter(|block| block.shape == Shape::Table);
    let titles: Vec<_> =
        tables.filter_map(|table| table.rows.first()).flat_map(|header| &header.cells).collect();
    if let Some(wanted) = column
        && !titles.iter().any(|title| title.trim().eq_ignore_ascii_case(wanted))
    {
        let error = Error::new(format_args!("no table has the column `{wanted}`")).in_file(file);
        return Err(error.suggest(wanted, titles.into_iter().map(String::as_str)));
    }

    let marks = Marks { yes: &reading.yes, no: &reading.no, page: &blocks };
    let mut reader = Reader { column, marks, is_known, unknown: BTreeMap::new() };
    let section = reading.section.as_deref().map(str::to_lowercase);
    let is_chosen = |block: &&Block| {
        section.as_ref().is_none_or(|wanted| block.headings.iter().any(|title| title.contains(wanted)))
    };

    let mut in_lists = Vec::new();
    let mut in_tables = Vec::new();
    for block in blocks.iter().filter(is_chosen) {
        if block.shape == Shape::Table {
            in_tables.extend(reader.table(block));
        } else {
            in_lists.extend(reader.listed(block));
        }
    }

    if let Some(&line) = reader.unknown.values().min() {
        let marks: Vec<_> = reader.unknown.keys().map(|mark| format!("`{mark}`")).collect();
        let error =
            Error::new(format_args!("can't tell whether these marks mean supported: {}", marks.join(", ")));
        return Err(error
            .at(file, line)
            .help("give the meaning of each mark with `--yes MARK` or `--no MARK`, or choose a `--column`"));
    }

    // If a page has both tables and lists, the kind that names fewer operators is taken to be commentary.
    let supported = |claims: &[Claim]| claims.iter().filter(|claim| claim.is_supported).count();
    Ok(if supported(&in_lists) > supported(&in_tables) { in_lists } else { in_tables })
}

impl Reader<'_> {
    fn table(&mut self, block: &Block) -> Vec<Claim> {
        let Some((header, rows)) = block.rows.split_first() else { return Vec::new() };
        let Some(name_column) = self.name_column(header, rows) else { return Vec::new() };

        let status = self.status_column(header, rows, name_column);
        if self.column.is_some() && status.is_none() {
            return Vec::new();
        }

        let cells: Vec<_> = rows.iter().map(|row| status.map_or("", |column| cell(row, column))).collect();
        let title = status.map_or("", |column| cell(header, column)).to_lowercase();
        let has_ticks = cells.iter().any(|cell| marks::is_tick(cell));
        let is_descriptive = !has_ticks && DESCRIPTIVE.iter().any(|word| title.contains(word));

        let mut meanings = BTreeMap::new();
        for &cell in cells.iter().filter(|cell| !cell.is_empty()) {
            meanings.entry(cell).or_insert_with(|| match self.marks.meaning(cell, has_ticks) {
                None if is_descriptive => Some(true),
                meaning => meaning,
            });
        }

        // A column of remarks such as `stub` is empty where all is well.
        let ticked = cells.iter().filter(|cell| meanings.get(*cell) == Some(&Some(true))).count();
        let needs_mark = has_ticks || ticked * 4 > rows.len();

        let mut claims = Vec::new();
        for (row, mark) in rows.iter().zip(cells) {
            let names = names(cell(row, name_column));
            let meaning = meanings.get(mark).copied().unwrap_or(Some(!needs_mark));
            if meaning.is_none() && !names.is_empty() && !block.lists_unsupported {
                self.unknown.entry(marks::mark(mark).to_owned()).or_insert(row.line);
            }
            claims.extend(names.into_iter().map(|name| claim(block, name, row.line, meaning == Some(true))));
        }

        if rows.iter().any(|row| names(cell(row, name_column)).is_empty()) {
            among_other_text(claims)
        } else {
            claims
        }
    }

    /// The first column with the most known operators, if those fill at least a third of the rows.
    fn name_column(&self, header: &Row, rows: &[Row]) -> Option<usize> {
        let has_known = |row: &Row, column| names(cell(row, column)).iter().any(|name| (self.is_known)(name));
        let count_known = |&column: &usize| rows.iter().filter(|row| has_known(row, column)).count();

        let best = (0..header.cells.len()).rev().max_by_key(count_known)?;
        let known = count_known(&best);
        if known > 0 && known * 3 >= rows.len() { Some(best) } else { None }
    }

    /// The column that says whether an operator is supported.
    fn status_column(&self, header: &Row, rows: &[Row], name_column: usize) -> Option<usize> {
        let others = || (0..header.cells.len()).filter(|&column| column != name_column);
        if let Some(wanted) = self.column {
            return others().find(|&column| cell(header, column).eq_ignore_ascii_case(wanted));
        }

        let is_titled = |&column: &usize| {
            let title = cell(header, column).to_lowercase();
            ["implemented", "status", "support"].iter().any(|word| title.contains(word))
        };
        let has_ticks = |&column: &usize| rows.iter().any(|row| marks::is_tick(cell(row, column)));
        let is_mark =
            |text: &str| text.chars().count() <= 2 && !text.contains(char::is_numeric) && text != "-";
        let has_only_marks = |&column: &usize| {
            let mut filled =
                rows.iter().map(|row| cell(row, column)).filter(|text| !text.is_empty()).peekable();
            filled.peek().is_some() && filled.all(|text| is_mark(text) || marks::has_cross(text))
        };

        let titled_ticks = others().filter(is_titled).find(has_ticks);
        titled_ticks
            .or_else(|| others().find(has_ticks))
            .or_else(|| others().find(is_titled))
            .or_else(|| others().find(has_only_marks))
    }

    /// The names in an item, which may follow a label, as in `Activations: Relu, Tanh`.
    fn item_names(&self, text: &str) -> Vec<String> {
        if let Some((_, rest)) = text.split_once(": ") {
            let after_label = names(rest);
            if after_label.len() > 1 && after_label.iter().any(|name| (self.is_known)(name)) {
                return after_label;
            }
        }
        names(text)
    }

    /// The claims of a list, a paragraph or a block of code.
    fn listed(&self, block: &Block) -> Vec<Claim> {
        let mut items = Vec::new();
        for row in &block.rows {
            let text = row.cells.concat();
            if marks::split_box(&text).is_some() {
                for (line_text, line) in text.lines().zip(row.line..) {
                    if let Some((is_ticked, rest)) = marks::split_box(line_text) {
                        items.push((rest.to_owned(), line, is_ticked));
                    }
                }
            } else {
                let text = if block.shape == Shape::Code { text } else { text.replace('\n', " ") };
                let is_supported = !marks::has_cross(&text);
                items.push((text, row.line, is_supported));
            }
        }

        let mut claims = Vec::new();
        for (text, line, is_supported) in &items {
            let names = self.item_names(text);
            claims.extend(names.into_iter().map(|name| claim(block, name, *line, *is_supported)));
        }

        let known = claims.iter().filter(|claim| (self.is_known)(&claim.name)).count();
        let at_least =
            if block.shape == Shape::List || items.len() > 1 { MIN_LISTED } else { MIN_IN_PARAGRAPH };
        if known < at_least || known * 2 < claims.len().max(items.len()) {
            return Vec::new();
        }

        let is_only_names =
            items.iter().all(|(text, ..)| names(text).iter().any(|name| (self.is_known)(name)));
        if block.shape == Shape::List && is_only_names { claims } else { among_other_text(claims) }
    }
}

fn claim(block: &Block, name: String, line: usize, is_supported: bool) -> Claim {
    Claim {
        name,
        line,
        is_supported: is_supported && !block.lists_unsupported,
        block: Some(block.lines.clone()),
    }
}

fn among_other_text(claims: Vec<Claim>) -> Vec<Claim> {
    claims.into_iter().map(|claim| Claim { block: None, ..claim }).collect()
}

fn cell(row: &Row, column: usize) -> &str {
    row.cells.get(column).map_or("", |cell| cell.trim())
}

/// The names that a text consists of, up to a remark. A sentence has none.
fn names(text: &str) -> Vec<String> {
    let text = without_parentheses(text);
    let mut start = text.as_str();
    for separator in [": ", " - ", " – ", " — "] {
        if let Some((before, _)) = start.split_once(separator) {
            start = before;
        }
    }

    let words = start
        .split([',', '/', '\n'])
        .flat_map(|part| part.split(" and "))
        .map(|word| word.trim_matches(|character: char| !character.is_alphanumeric() && character != '_'));
    words
        .filter(|word| word.contains(char::is_alphabetic) && !word.contains(char::is_whitespace))
        .map(str::to_owned)
        .collect()
}

fn without_parentheses(text: &str) -> String {
    let mut outside = String::new();
    let mut depth = 0_usize;
    for character in text.chars() {
        match character {
            '(' => depth += 1,
            ')' if depth > 0 => depth -= 1,
            _ if depth == 0 => outside.push(character),
            _ => {}
        }
    }
    outside
}
