//! Adds the registry's own content to the rows: reworded messages, notes, columns and links.

use std::collections::BTreeMap;
use std::path::Path;

use opsheet_base::toml_file::Spanned;
use opsheet_base::{Result, Wildcard, files, text};
use opsheet_engine::{NAME_MARK, Set, Term, Word};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::check::{Check, SourcePlace};
use crate::condition::Case;
use crate::draft::Draft;
use crate::registry::Note;
use crate::{Kind, Registry, Standard};

const STALE_ENTRY_HELP: &str = "remove this entry if it no longer holds, or else correct it";

pub(crate) fn reword(drafts: &mut [Draft], registry: &Registry) -> Result<()> {
    for entry in &registry.schema.reword {
        let reword = entry.get_ref();
        let mut kinds = Vec::new();
        for draft in drafts.iter_mut() {
            if !reword.operators.is_empty() && !Wildcard::any(&reword.operators, &draft.name) {
                continue;
            }
            for finding in &mut draft.findings {
                let message = &mut finding.traced.message;
                if message.text.replace(NAME_MARK, &draft.source_name).contains(&reword.text) {
                    finding.distance = 0;
                    message.sentence.clone_from(&reword.sentence);
                    kinds.push(message.kind);
                }
            }
        }

        if reword.optional || kinds.contains(&Kind::Limitation) {
            continue;
        }
        let Some(kind) = kinds.first() else {
            let cause = format!("no message has the text `{}`", reword.text);
            return Err(registry.file.error(entry, cause).help(STALE_ENTRY_HELP));
        };
        let cause =
            format!("the message with `{}` counts as {kind}, so the page doesn't show it", reword.text);
        let help = "to show it, add a pattern for it to `limitation` in `[wording]`";
        return Err(registry.file.error(entry, cause).help(help));
    }
    Ok(())
}

/// Adds the notes whose source is there, and checks the operators that notes and columns name.
pub(crate) fn add_notes(drafts: &mut [Draft], registry: &Registry, package: &Path) -> Result<()> {
    for entry in &registry.schema.note {
        let note = entry.get_ref();
        let path = package.join(&note.file);
        let line =
            if files::is_file(&path) { line_of(&note.source, &text::read_source(&path)?) } else { None };
        let Some(line) = line else {
            if note.optional {
                continue;
            }
            let cause = format!("{} doesn't have the code `{}`", note.file.display(), note.source);
            return Err(registry.file.error(entry, cause).help(STALE_ENTRY_HELP));
        };

        if !note.optional {
            check_operators_exist(&note.operators, entry, drafts, registry)?;
        }
        for draft in drafts.iter_mut().filter(|draft| Wildcard::any(&note.operators, &draft.name)) {
            draft.notes.push(note.text.clone());
            draft.note_checks.extend(checks_of(note, line));
        }
    }

    for entry in &registry.schema.column {
        for globs in entry.get_ref().cells.values() {
            check_operators_exist(globs, entry, drafts, registry)?;
        }
    }
    Ok(())
}

/// The line on which some code starts, whatever its white space.
fn line_of(code: &str, text: &str) -> Option<usize> {
    let mut squeezed = String::with_capacity(text.len());
    let mut line_ends = Vec::new();
    for line in text.lines() {
        squeezed.extend(line.split_ascii_whitespace());
        line_ends.push(squeezed.len());
    }

    let start = squeezed.find(&code.split_ascii_whitespace().collect::<String>())?;
    Some(line_ends.partition_point(|&end| end <= start) + 1)
}

fn checks_of(note: &Note, line: usize) -> impl Iterator<Item = Check> {
    note.ignored.iter().map(move |(attribute, value)| {
        let value = value.parse().map_or_else(|_| Word::Text(value.as_str().into()), Word::number);
        Check {
            lacks_kernel: false,
            sentence: note.text.clone(),
            is_limit: true,
            is_shared: false,
            cases: vec![Case::new(
                vec![(Term::Attribute(attribute.as_str().into()), Set::of([value]))],
                false,
            )],
            opaque_test: None,
            ignored: Some(attribute.clone()),
            platform: None,
            place: SourcePlace { file: note.file.to_string_lossy().into_owned(), line },
        }
    })
}

fn check_operators_exist<T>(
    globs: &[Wildcard],
    entry: &Spanned<T>,
    drafts: &[Draft],
    registry: &Registry,
) -> Result<()> {
    let names = || drafts.iter().map(|draft| draft.name.as_str());
    for glob in globs {
        if !names().any(|name| glob.matches(name)) {
            let error = registry.file.error(entry, format_args!("there is no operator `{}`", glob.text()));
            return Err(error.suggest(glob.text(), names()));
        }
    }
    Ok(())
}

/// An operator's cells in the registry's own columns.
pub(crate) fn cells(registry: &Registry, draft: &Draft) -> BTreeMap<String, String> {
    let mut cells = BTreeMap::new();
    for column in registry.schema.column.iter().map(Spanned::get_ref) {
        let texts_where = |is_match: &dyn Fn(&Wildcard) -> bool| -> Vec<_> {
            column
                .cells
                .iter()
                .filter(|(_, globs)| globs.iter().any(is_match))
                .map(|(text, _)| text.as_str())
                .collect()
        };

        let mut texts = texts_where(&|glob| glob.text() == draft.name);
        if texts.is_empty() {
            texts = texts_where(&|glob| glob.matches(&draft.name));
        }

        let cell = if texts.is_empty() { column.default.clone() } else { Some(texts.join(", ")) };
        if let Some(cell) = cell {
            cells.insert(column.title.clone(), cell);
        }
    }
    cells
}

/// The characters that are percent-encoded when a name becomes part of an address.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');

/// The address of an operator's specification. An operator outside the registry's standard has none.
pub(crate) fn link(registry: &Registry, standard: Option<&Standard>, draft: &Draft) -> Option<String> {
    let template = registry.schema.link.as_ref()?.get_ref();
    let domain = match standard {
        Some(standard) => standard.entry_of(draft)?.domain.as_deref(),
        None => draft.domain.as_deref(),
    };

    let name = draft.standard_name.as_ref().unwrap_or(&draft.name);
    let name = utf8_percent_encode(name, ENCODED).to_string();
    if template != "onnx" {
        return Some(template.replace("{name}", &name));
    }

    let domain = match domain {
        None | Some("ai.onnx") => String::new(),
        Some(domain) => domain.replace('.', ""),
    };
    Some(format!("https://onnx.ai/onnx/operators/onnx_{domain}_{name}.html"))
}
