//! Applies `// opsheet:` comments, which add messages to the code or classify its own.

use opsheet_engine::form::{Expr, ExprId, Mark};
use proc_macro2::Span;
use syn::spanned::Spanned;

use super::Lowering;
use crate::rust::directives::{Addition, Lines};

impl Lowering<'_, '_, '_> {
    /// Lowers a statement or an arm, after the messages that comments add to it.
    pub(super) fn commented(
        &mut self,
        syntax: &impl Spanned,
        lower: impl FnOnce(&mut Self) -> Option<ExprId>,
    ) -> Option<ExprId> {
        if !self.rust.directives.has_additions() {
            return lower(self);
        }

        let span = syntax.span();
        let is_above = |addition: &Addition, lines: &Lines| {
            addition.covers.start() == lines.start() && addition.place.line < lines.start().line
        };
        let mut statements = self.notes(is_above, || (span, span));
        let code = lower(self)?;
        statements
            .extend(self.notes(|addition, lines| lines.holds(addition.covers.start()), || (span, span)));
        statements.push(code);
        Some(self.builder.block(statements))
    }

    /// Lowers the messages of the comments between two tokens, except those that have been added already.
    pub(super) fn notes(
        &mut self,
        applies: fn(&Addition, &Lines) -> bool,
        ends: impl FnOnce() -> (Span, Span),
    ) -> Vec<ExprId> {
        if !self.rust.directives.has_additions() {
            return Vec::new();
        }
        let (first, last) = ends();
        let lines = self.lines(first, last);
        self.notes_on(&lines, applies)
    }

    pub(super) fn notes_on(&mut self, lines: &Lines, applies: fn(&Addition, &Lines) -> bool) -> Vec<ExprId> {
        let additions = self.rust.directives.additions(lines.file).iter();
        let taken: Vec<_> = additions
            .filter(|addition| applies(addition, lines) && self.added.insert(addition.place))
            .cloned()
            .collect();

        let notes = taken.into_iter().map(|addition| {
            let site = self.rust.sites.add_comment(addition.place);
            let note = self.builder.comment(addition.text.into(), site);
            self.builder.add(Expr::Marked(Mark::Stated(addition.kind.number()), note))
        });
        notes.collect()
    }

    /// Marks code with the kind that a comment on its lines states, or as hidden.
    pub(super) fn marked(&mut self, first: Span, last: Span, code: ExprId) -> ExprId {
        if !self.rust.directives.has_marks() {
            return code;
        }
        let mark = match self.rust.directives.mark(&self.lines(first, last)) {
            Some(Some(kind)) => Mark::Stated(kind.number()),
            Some(None) => Mark::Hidden,
            None => return code,
        };
        self.builder.add(Expr::Marked(mark, code))
    }
}
