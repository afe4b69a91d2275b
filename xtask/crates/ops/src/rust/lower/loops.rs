//! Lowers loops, `break`, `continue` and `return`.

use opsheet_engine::Kind;
use opsheet_engine::form::{Builder, Expr, ExprId, Mark};

use super::Lowering;
use crate::rust::syntax::{self, bare};

impl<'a> Lowering<'_, '_, 'a> {
    pub(super) fn jump_or_loop(&mut self, expr: &'a syn::Expr) -> ExprId {
        let label = match expr {
            syn::Expr::Return(leaving) => {
                let value = leaving.expr.as_ref().map_or(Builder::UNKNOWN, |value| self.expr(value));
                let value = self.builder.add(Expr::Marked(Mark::Leaving, value));
                return self.builder.add(Expr::Return(value));
            }
            syn::Expr::Break(leaving) => {
                let value: Vec<_> = leaving.expr.iter().map(|value| self.expr(value)).collect();
                let jump = Expr::Break(self.loops_inside(leaving.label.as_ref()));
                let statements = vec![self.unknown(value), self.builder.add(jump)];
                return self.builder.block(statements);
            }
            syn::Expr::Continue(jump) => {
                return self.builder.add(Expr::Continue(self.loops_inside(jump.label.as_ref())));
            }
            syn::Expr::ForLoop(syn::ExprForLoop { label, .. })
            | syn::Expr::While(syn::ExprWhile { label, .. })
            | syn::Expr::Loop(syn::ExprLoop { label, .. })
            | syn::Expr::Block(syn::ExprBlock { label, .. }) => label.as_ref(),
            _ => None,
        };

        self.loops.push(label);
        let repeated = self.scoped(|lowering| lowering.any_loop(expr));
        self.loops.pop();
        repeated
    }

    /// How many loops a jump leaves before the one that it names.
    fn loops_inside(&self, wanted: Option<&syn::Lifetime>) -> usize {
        let is_wanted = |label: Option<&syn::Label>| {
            wanted.is_none_or(|wanted| label.is_some_and(|label| label.name.ident == wanted.ident))
        };
        self.loops.iter().copied().rev().position(is_wanted).unwrap_or(0)
    }

    /// A block that a jump can leave counts as a loop.
    fn any_loop(&mut self, expr: &'a syn::Expr) -> ExprId {
        let start = self.builder.start();
        let body = match expr {
            syn::Expr::ForLoop(for_loop) => return self.for_loop(for_loop),
            syn::Expr::While(repeat) => {
                let (test, site) = self.test(&repeat.cond);
                let body = self.block(&repeat.body);
                self.builder.branch(test, site, body, Builder::UNKNOWN)
            }
            syn::Expr::Loop(syn::ExprLoop { body: block, .. })
            | syn::Expr::Block(syn::ExprBlock { block, .. })
            | syn::Expr::Async(syn::ExprAsync { block, .. })
            | syn::Expr::TryBlock(syn::ExprTryBlock { block, .. }) => self.block(block),
            _ => return Builder::UNKNOWN,
        };
        self.builder.repeat(start, None, body, false)
    }

    fn for_loop(&mut self, for_loop: &'a syn::ExprForLoop) -> ExprId {
        let collection = self.expr(&for_loop.expr);
        let item = self.local();
        let start = self.builder.start();
        let read = self.builder.add(Expr::Local(item));
        let mut statements = Vec::new();
        self.bind(&for_loop.pat, read, &mut statements);

        let outer_counters = self.counters.len();
        if let syn::Pat::Ident(name) = &*for_loop.pat
            && let Some(first) = first_number(&for_loop.expr)
            && let Some(variable) = self.variable(&name.ident)
        {
            self.counters.push((variable.local, first));
        }
        statements.push(self.block(&for_loop.body));
        // A later variable may get the counter's number.
        self.counters.truncate(outer_counters);

        let body = self.builder.block(statements);
        self.builder.repeat(start, Some((collection, item)), body, false)
    }
}

/// The start of a range, if it is a literal above 0.
fn first_number(collection: &syn::Expr) -> Option<i64> {
    let syn::Expr::Range(range) = bare(collection) else { return None };
    let syn::Expr::Lit(first) = bare(range.start.as_ref()?) else { return None };
    if let Kind::Integer(number @ 1..) = syntax::literal(&first.lit, None).kind { Some(number) } else { None }
}
