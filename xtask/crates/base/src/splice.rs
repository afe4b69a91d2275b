//! Replacing the text between two markers of a Markdown file.

use std::ops::Range;
use std::path::Path;

use crate::{Error, Result};

/// Returns `page` with `part` between the markers called `name`. Every other byte stays.
pub(crate) fn splice(path: &Path, page: &str, name: &str, part: &str) -> Result<String> {
    let begin = format!("<!-- opsheet:begin {name} -->");
    let end = format!("<!-- opsheet:end {name} -->");
    let markers = markers(page);
    let remedy = format!("put the lines `{begin}` and `{end}` where the text belongs");
    let first = find_once(path, &markers, &begin, &remedy)?;
    let last = find_once(path, &markers, &end, &remedy)?;

    if last < first {
        return Err(Error::new(format_args!("`{end}` comes before `{begin}`")).at(path, markers[last].line));
    }
    if last > first + 1 {
        let inner = &markers[first + 1];
        let cause = format!("`{}` is between the markers of `{name}`", inner.text);
        return Err(Error::new(cause).at(path, inner.line));
    }

    let above = &page[..markers[first].bytes.end];
    let below = &page[markers[last].bytes.start..];
    let part = format!("{part}\n");
    let part = if above.ends_with("\r\n") { part.replace('\n', "\r\n") } else { part };
    Ok(format!("{above}{part}{below}"))
}

/// The position of a marker that must appear exactly once.
fn find_once(path: &Path, markers: &[Marker], wanted: &str, remedy: &str) -> Result<usize> {
    let mut found = markers.iter().enumerate().filter(|(_, marker)| marker.text == wanted);
    let Some((index, _)) = found.next() else {
        return Err(Error::new(format_args!("the marker `{wanted}` is missing")).in_file(path).help(remedy));
    };
    if let Some((_, again)) = found.next() {
        return Err(Error::new(format_args!("the marker `{wanted}` appears twice")).at(path, again.line));
    }
    Ok(index)
}

pub(crate) struct Marker {
    text: String,
    pub(crate) line: usize,
    bytes: Range<usize>,
}

/// The markers that have a line to themselves, outside code fences, where a page may show them as examples.
pub(crate) fn markers(page: &str) -> Vec<Marker> {
    let mut found = Vec::new();
    let mut fence: Option<&str> = None;
    let mut offset = 0;
    for (index, whole) in page.split_inclusive('\n').enumerate() {
        let bytes = offset..offset + whole.len();
        offset = bytes.end;
        let line = whole.trim_start_matches('\u{FEFF}').trim();
        let rest = line.trim_start_matches(if line.starts_with('`') { '`' } else { '~' });
        let run = &line[..line.len() - rest.len()];
        if let Some(open) = fence {
            if run.starts_with(open) && rest.is_empty() {
                fence = None;
            }
        } else if run.len() >= 3 && !rest.contains('`') {
            fence = Some(run);
        } else if let Some(inside) = line.strip_prefix("<!--").and_then(|rest| rest.strip_suffix("-->"))
            && inside.trim_start().starts_with("opsheet:")
        {
            let words: Vec<_> = inside.split_whitespace().collect();
            found.push(Marker { text: format!("<!-- {} -->", words.join(" ")), line: index + 1, bytes });
        }
    }
    found
}
