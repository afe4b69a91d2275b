//! Reads the `// opsheet:` comments, which hide a message, state its kind, or add one.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use opsheet_base::Result;
use opsheet_source::rust::{Comment, FileId, Place, Tree};

use crate::Kind;

/// Some lines of one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Lines {
    pub(super) file: FileId,
    pub(super) range: RangeInclusive<usize>,
}

impl Lines {
    /// From one place to another. Inside a macro's expansion they may be in different files, or out of order.
    pub(super) fn between(first: Place, last: Place) -> Self {
        let end = if first.file == last.file { last.line.max(first.line) } else { first.line };
        Self { file: first.file, range: first.line..=end }
    }

    pub(super) fn start(&self) -> Place {
        Place { file: self.file, line: *self.range.start() }
    }

    pub(super) fn holds(&self, place: Place) -> bool {
        self.file == place.file && self.range.contains(&place.line)
    }
}

/// `// opsheet: hide`, or a kind without a text.
struct Mark {
    covers: RangeInclusive<usize>,
    /// `None` hides the message.
    kind: Option<Kind>,
}

/// `// opsheet: limitation: text`.
#[derive(Clone)]
pub(super) struct Addition {
    pub(super) text: String,
    pub(super) kind: Kind,
    pub(super) place: Place,
    /// The code that it is about.
    pub(super) covers: Lines,
}

#[derive(Default)]
pub(super) struct Directives {
    marks: HashMap<FileId, Vec<Mark>>,
    additions: HashMap<FileId, Vec<Addition>>,
}

impl Directives {
    pub(super) fn read(tree: &Tree<'_>) -> Result<Self> {
        let mut directives = Self::default();
        for file in tree.files() {
            for Comment { text, line, covers } in &tree[file].comments {
                let place = Place { file, line: *line };
                let covers = covers.clone();
                match crate::comments::parse(text).map_err(|error| error.at(&tree[file].path, *line))? {
                    (kind @ None, _) | (kind, "") => {
                        directives.marks.entry(file).or_default().push(Mark { covers, kind });
                    }
                    (Some(kind), text) => {
                        let addition = Addition {
                            text: text.to_owned(),
                            kind,
                            place,
                            covers: Lines { file, range: covers },
                        };
                        directives.additions.entry(file).or_default().push(addition);
                    }
                }
            }
        }
        Ok(directives)
    }

    pub(super) fn has_marks(&self) -> bool {
        !self.marks.is_empty()
    }

    pub(super) fn has_additions(&self) -> bool {
        !self.additions.is_empty()
    }

    /// Returns the kind that the innermost comment on these lines states, or `Some(None)` if any of them hides the
    /// message.
    #[expect(clippy::option_option, reason = "a comment may be missing, or hide")]
    pub(super) fn mark(&self, lines: &Lines) -> Option<Option<Kind>> {
        let overlaps = |mark: &&Mark| {
            mark.covers.start() <= lines.range.end() && lines.range.start() <= mark.covers.end()
        };
        let kinds = self.marks.get(&lines.file)?.iter().filter(overlaps).map(|mark| mark.kind);
        kinds.reduce(Option::and)
    }

    pub(super) fn additions(&self, file: FileId) -> &[Addition] {
        self.additions.get(&file).map_or(&[], Vec::as_slice)
    }
}
