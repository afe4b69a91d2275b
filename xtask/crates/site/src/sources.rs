//! The addresses of lines of source, and the pages that hold copies of files.

use std::collections::BTreeMap;

use maud::html;
use opsheet_base::text::printable;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::frame::Content;
use crate::{Link, SourceFile};

/// The folder of the copies, within a site.
pub const SOURCE_FOLDER: &str = "source";

const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b':');

/// The page of each file that has been linked to, by the file's name and text.
#[derive(Default)]
pub(crate) struct Copies<'c>(BTreeMap<(&'c str, &'c str), (String, Content)>);

/// Text for a path or a fragment of an address.
pub fn encode_path(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED_IN_PATHS).to_string()
}

impl<'c> Copies<'c> {
    /// The address of a line, if it has one.
    pub(crate) fn address(&mut self, file: &'c SourceFile, line: usize) -> Option<String> {
        match &file.link {
            Link::None => None,
            Link::Host(address) => Some(address.replace("{line}", &line.to_string())),
            Link::Copy(text) => {
                let number = self.0.len() + 1;
                let (page, _) =
                    self.0.entry((&file.name, text)).or_insert_with(|| copy(&file.name, text, number));
                Some(format!("{page}#L{line}"))
            }
        }
    }

    pub(crate) fn pages(&self) -> impl Iterator<Item = (&str, &Content)> {
        self.0.values().map(|(file, content)| (file.as_str(), content))
    }
}

fn copy(name: &str, text: &str, number: usize) -> (String, Content) {
    let body = html! {
        header { h1.name { (printable(name)) } }
        main {
            ol.source {
                @for (line, number) in text.lines().zip(1..) {
                    li id={ "L" (number) } { (printable(line)) }
                }
            }
        }
    };

    let last_name = name.rsplit('/').next().unwrap_or(name);
    let plain: String = last_name
        .chars()
        .filter(|&character| character.is_ascii_alphanumeric() || "._-".contains(character))
        .take(64)
        .collect();
    (format!("{SOURCE_FOLDER}/{number}-{plain}.html"), Content::new(name, body))
}
