//! Reading the line of source that a diagnostic points to.

use crate::diagnostic::Excerpt;
use crate::{Diagnostic, text};

impl Diagnostic {
    /// Reads the line at fault from its file, unless it is known already or the file isn't text.
    #[must_use]
    pub fn with_excerpt(mut self) -> Self {
        if self.excerpt().is_none()
            && let Some(excerpt) = self.read_excerpt()
        {
            self.set_excerpt(excerpt);
        }
        self
    }

    fn read_excerpt(&self) -> Option<Excerpt> {
        let index = self.line()?.checked_sub(1)?;
        let source = text::read_source(self.file()?).ok()?;
        // A row of a compressed or binary file has a number, but isn't a line of it.
        if source.contains('\0') {
            return None;
        }

        let line = source.lines().nth(index)?.trim_end();
        let indent = line.len() - line.trim_start().len();
        Some(Excerpt { text: line.to_owned(), span: indent..line.len() })
    }
}
