//! Splits a page into its tables, lists and paragraphs, whether they are written in Markdown or in HTML.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use html5gum::{DefaultEmitter, Token, Tokenizer};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// A heading with one of these words is followed by operators that aren't supported.
const UNSUPPORTED_WORDS: &[&str] = &[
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

/// How deep Markdown is read inside HTML or an indented block. Deeper text isn't searched for operators.
const MAX_DEPTH: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Table,
    List,
    Paragraph,
    Code,
}

pub(super) struct Block {
    pub(super) shape: Shape,
    /// A table's first row is its header.
    pub(super) rows: Vec<Row>,
    pub(super) lines: RangeInclusive<usize>,
    /// The headings above it, in lower case.
    pub(super) headings: Vec<String>,
    /// Whether it appears under words such as "Not supported".
    pub(super) lists_unsupported: bool,
    /// For each column, the last row that a cell reaches into, counted from 1.
    taken_until: BTreeMap<usize, usize>,
}

/// A table's row, a list's item or a paragraph.
#[derive(Default)]
pub(super) struct Row {
    pub(super) line: usize,
    pub(super) cells: Vec<String>,
}

#[derive(Default)]
struct Reader {
    finished: Vec<Block>,
    /// The blocks that haven't ended, with the innermost last.
    open: Vec<Block>,
    headings: Vec<(u8, String)>,
    /// The text of a heading or a `<summary>` that hasn't ended.
    title: Option<String>,
    lists_unsupported: bool,
    /// The value of `lists_unsupported` before each enclosing `<details>`.
    outside_details: Vec<bool>,
    list_depth: usize,
    html_table_depth: usize,
}

pub(super) fn read(page: &str) -> Vec<Block> {
    let mut reader = Reader::default();
    reader.markdown(page, 1, 0);
    reader.finished.extend(reader.open);
    reader.finished
}

impl Reader {
    fn markdown(&mut self, text: &str, first_line: usize, depth: usize) {
        let line_ends: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let line_at = |offset: usize| first_line + line_ends.partition_point(|&end| end < offset);

        // Whether the present block has been read as a whole.
        let mut is_read = false;
        for (event, range) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
            let source = &text[range.clone()];
            let lines = line_at(range.start)..=line_at(range.start + source.trim_end().len());
            match event {
                Event::Start(Tag::HtmlBlock | Tag::CodeBlock(CodeBlockKind::Indented)) => {
                    let is_outside_table = self.html_table_depth == 0;
                    self.html(source, *lines.start());
                    if is_outside_table && depth < MAX_DEPTH && !source.to_lowercase().contains("<table") {
                        self.markdown(&without_tags(source), *lines.start(), depth + 1);
                    }
                    is_read = true;
                }
                Event::End(TagEnd::HtmlBlock | TagEnd::CodeBlock) if is_read => is_read = false,
                _ if is_read => {}
                // A sentence may speak of a tag that it never closes.
                Event::InlineHtml(tag)
                    if self.html_table_depth == 0 && !tag.starts_with("<br") && !tag.starts_with("<img") => {}
                Event::InlineHtml(tag) => self.html(&tag, *lines.start()),
                event => self.event(event, lines),
            }
        }
    }

    fn event(&mut self, event: Event<'_>, lines: RangeInclusive<usize>) {
        let line = *lines.start();
        let is_in_cell = self.html_table_depth > 0;
        match event {
            Event::Text(text) | Event::Code(text) => self.append_text(&text),
            Event::SoftBreak | Event::HardBreak => self.append_text("\n"),
            _ if is_in_cell => {}

            Event::Start(Tag::Table(_)) => self.begin(Shape::Table, lines),
            Event::Start(Tag::TableHead | Tag::TableRow) => self.add_row(line, Vec::new()),
            Event::Start(Tag::TableCell) => self.add_cell(),

            Event::Start(Tag::List(_)) => {
                self.list_depth += 1;
                if self.list_depth == 1 {
                    self.begin(Shape::List, lines);
                }
            }
            Event::Start(Tag::Item) => self.add_row(line, vec![String::new()]),
            Event::End(TagEnd::List(_)) => {
                self.list_depth -= 1;
                if self.list_depth == 0 {
                    self.end();
                }
            }

            Event::Start(Tag::Heading { .. }) => self.title = Some(String::new()),
            Event::End(TagEnd::Heading(level)) => self.end_heading(level as u8),
            Event::Start(Tag::CodeBlock(_)) => {
                self.begin(Shape::Code, lines);
                self.add_row(line + 1, vec![String::new()]);
            }
            Event::Start(Tag::Paragraph) if self.list_depth == 0 => {
                self.begin(Shape::Paragraph, lines);
                self.add_row(line, vec![String::new()]);
            }
            Event::End(TagEnd::Paragraph) if self.list_depth > 0 => self.append_text("\n"),
            Event::End(TagEnd::Paragraph | TagEnd::CodeBlock | TagEnd::Table) => self.end(),
            _ => {}
        }
    }

    fn html(&mut self, source: &str, first_line: usize) {
        let line_ends: Vec<_> = source.match_indices('\n').map(|(offset, _)| offset).collect();
        let line_at = |offset: usize| first_line + line_ends.partition_point(|&end| end < offset);

        for Ok(token) in Tokenizer::new_with_emitter(source, DefaultEmitter::<usize>::new_with_span()) {
            match token {
                Token::StartTag(tag) => {
                    self.start_tag(&tag.name, line_at(tag.span.start));
                    let span =
                        |name: &[u8]| String::from_utf8_lossy(tag.attributes.get(name)?).parse::<u8>().ok();
                    if matches!(&tag.name[..], b"td" | b"th") {
                        self.spread_cell(span(b"rowspan").unwrap_or(1), span(b"colspan").unwrap_or(1));
                    }
                    if let Some(alt) = tag.attributes.get(&b"alt"[..]) {
                        self.append_text(&String::from_utf8_lossy(alt));
                    }
                }
                Token::EndTag(tag) => self.end_tag(&tag.name, line_at(tag.span.start)),
                Token::String(text) if self.html_table_depth > 0 || self.title.is_some() => {
                    self.append_text(&String::from_utf8_lossy(&text));
                }
                _ => {}
            }
        }
    }

    fn start_tag(&mut self, name: &[u8], line: usize) {
        match name {
            b"table" => {
                self.begin(Shape::Table, line..=line);
                self.html_table_depth += 1;
            }
            b"tr" if self.html_table_depth > 0 => self.add_row(line, Vec::new()),
            b"td" | b"th" if self.html_table_depth > 0 => self.add_cell(),
            b"br" => self.append_text(","),
            b"details" => self.outside_details.push(self.lists_unsupported),
            b"summary" | [b'h', b'1'..=b'6'] => self.title = Some(String::new()),
            _ => {}
        }
    }

    fn end_tag(&mut self, name: &[u8], line: usize) {
        match name {
            b"table" if self.html_table_depth > 0 => {
                if let Some(table) = self.open.last_mut() {
                    table.lines = *table.lines.start()..=line;
                }
                self.html_table_depth -= 1;
                self.end();
            }
            b"details" => {
                self.lists_unsupported = self.outside_details.pop().unwrap_or(self.lists_unsupported);
            }
            b"summary" => {
                self.lists_unsupported |= self.title.take().is_some_and(|title| says_unsupported(&title));
            }
            &[b'h', level @ b'1'..=b'6'] => self.end_heading(level - b'0'),
            _ => {}
        }
    }

    fn begin(&mut self, shape: Shape, lines: RangeInclusive<usize>) {
        if self.html_table_depth == 0 || shape == Shape::Table {
            let headings = self.headings.iter().map(|(_, title)| title.clone()).collect();
            self.open.push(Block {
                shape,
                rows: Vec::new(),
                lines,
                headings,
                lists_unsupported: self.lists_unsupported,
                taken_until: BTreeMap::new(),
            });
        }
    }

    fn end(&mut self) {
        let Some(block) = self.open.pop() else { return };
        // A short paragraph such as `Not supported yet:` acts as a heading.
        if let (Shape::Paragraph, [only]) = (block.shape, &block.rows[..]) {
            let text = only.cells.concat();
            self.lists_unsupported |= text.len() < 60 && text.ends_with(':') && says_unsupported(&text);
        }
        self.finished.push(block);
    }

    fn end_heading(&mut self, level: u8) {
        let title = self.title.take().unwrap_or_default().to_lowercase();
        self.headings.retain(|&(outer, _)| outer < level);

        // A heading that says nothing of support, such as "Math", is under the nearest one that does.
        let outer = self.headings.iter().rev().map(|(_, title)| title);
        let nearest = std::iter::once(&title)
            .chain(outer)
            .find(|title| says_supported(title) || says_unsupported(title));
        self.lists_unsupported =
            says_unsupported(&title) || nearest.is_some_and(|title| !says_supported(title));
        self.headings.push((level, title));
    }

    fn add_row(&mut self, line: usize, cells: Vec<String>) {
        if let Some(block) = self.open.last_mut() {
            block.rows.push(Row { line, cells });
        }
    }

    /// Starts a cell, after an empty one for each column that an earlier cell spans.
    fn add_cell(&mut self) {
        let Some(block) = self.open.last_mut() else { return };
        let number = block.rows.len();
        if let Some(row) = block.rows.last_mut() {
            while block.taken_until.get(&row.cells.len()).is_some_and(|&last| number <= last) {
                row.cells.push(String::new());
            }
            row.cells.push(String::new());
        }
    }

    /// Applies `rowspan` and `colspan` to the last cell.
    fn spread_cell(&mut self, rows: u8, columns: u8) {
        let Some(block) = self.open.last_mut() else { return };
        let Some(first) = block.rows.last().and_then(|row| row.cells.len().checked_sub(1)) else { return };
        let last_row = block.rows.len() + usize::from(rows) - 1;
        block.taken_until.extend((first..first + usize::from(columns)).map(|column| (column, last_row)));
    }

    /// Adds text to the open heading, or else to the last cell.
    fn append_text(&mut self, text: &str) {
        if let Some(title) = &mut self.title {
            title.push_str(text);
        } else if let Some(block) = self.open.last_mut()
            && let Some(row) = block.rows.last_mut()
            && let Some(cell) = row.cells.last_mut()
        {
            cell.push_str(text);
        }
    }
}

/// Whether a heading in lower case has a word such as "supported" that isn't negated.
fn says_supported(title: &str) -> bool {
    let words: Vec<_> = title.split(|character: char| !character.is_alphabetic()).collect();
    words.iter().enumerate().any(|(position, word)| {
        let is_negated = position > 0 && ["be", "not", "yet"].contains(&words[position - 1]);
        ["available", "done", "implemented", "supported"].contains(word) && !is_negated
    })
}

fn says_unsupported(text: &str) -> bool {
    let text = text.to_lowercase();
    UNSUPPORTED_WORDS.iter().any(|word| text.contains(word))
}

/// The lines of a block without their indentation, and blank where they start with a tag or a comment.
fn without_tags(block: &str) -> String {
    if block.trim_start().starts_with("<!--") {
        return String::new();
    }
    let lines =
        block.lines().map(str::trim_start).map(|line| if line.starts_with(['<', '#']) { "" } else { line });
    lines.collect::<Vec<_>>().join("\n")
}
