//! Replacing the text between two markers of a Markdown file.

use std::ops::Range;
use std::path::Path;

use crate::{Error, Result};

/// `page` with `part` between the markers called `name`. Every other byte stays.
pub(crate) fn splice(path: &Path, page: &str, name: &str, part: &str) -> Result<String> {
    let (begin, end) = (format!("<!-- opsheet:begin {name} -->"), format!("<!-- opsheet:end {name} -->"));
    let all = markers(page);
    let find = |wanted: &str| {
        let mut found = all.iter().enumerate().filter(|(_, marker)| marker.text == wanted);
        let remedy = format!("put the lines `{begin}` and `{end}` where the text belongs");
        match (found.next(), found.next()) {
            (Some((index, _)), None) => Ok(index),
            (None, _) => {
                Err(Error::new(format_args!("the marker `{wanted}` is missing")).in_file(path).help(remedy))
            }
            (_, Some((_, again))) => {
                Err(Error::new(format_args!("the marker `{wanted}` appears twice")).at(path, again.line))
            }
        }
    };
    let (first, last) = (find(&begin)?, find(&end)?);
    if last < first {
        return Err(Error::new(format_args!("`{end}` comes before `{begin}`")).at(path, all[last].line));
    }
    if last > first + 1 {
        let inner = &all[first + 1];
        return Err(Error::new(format_args!("`{}` is between the markers of `{name}`", inner.text))
            .at(path, inner.line));
    }
    let (above, below) = (&page[..all[first].bytes.end], &page[all[last].bytes.start..]);
    let part = format!("{part}\n");
    let part = if above.ends_with("\r\n") { part.replace('\n', "\r\n") } else { part };
    Ok(format!("{above}{part}{below}"))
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
            fence = fence.filter(|_| !(run.starts_with(open) && rest.is_empty()));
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
