//! What `// opsheet:` comments add to the code, and say of its messages.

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

    /// The messages of the comments that apply to the code between two tokens, and that nothing else has taken.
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

        let each = taken.into_iter().map(|addition| {
            let site = self.rust.sites.add_comment(addition.place);
            let note = self.builder.comment(addition.text.into(), site);
            self.builder.add(Expr::Marked(Mark::Stated(addition.kind.number()), note))
        });
        each.collect()
    }

    /// Code with what a comment on its lines says of its messages.
    pub(super) fn marked(&mut self, first: Span, last: Span, code: ExprId) -> ExprId {
        if !self.rust.directives.has_marks() {
            return code;
        }
        match self.rust.directives.mark(&self.lines(first, last)) {
            Some(kind) => self
                .builder
                .add(Expr::Marked(kind.map_or(Mark::Hidden, |kind| Mark::Stated(kind.number())), code)),
            None => code,
        }
    }
}
