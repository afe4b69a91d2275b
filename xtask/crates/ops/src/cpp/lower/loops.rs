//! Lowers loops, and other code that `break` may leave.

use opsheet_engine::Site;
use opsheet_engine::form::{Builder, Expr, ExprId, Op};
use opsheet_source::cpp::{Node, Token, Ty};

use super::statements::has_jump;
use super::{Lowering, Typed};

/// A loop with a counter is unrolled up to this bound. In a longer one, the counter is unknown.
const MAX_ROUNDS: i64 = 4;

/// A loop such as `for (int i = 0; i < n; ++i)`.
struct Counting<'r, 'a> {
    counter: &'a str,
    first: &'r Node<'a>,
    bound: &'r Node<'a>,
}

impl<'r, 'a> Lowering<'_, 'r, 'a> {
    pub(super) fn repeat(&mut self, node: &'r Node<'a>) -> ExprId {
        let Some(body) = node.child("body") else { return Builder::UNKNOWN };
        let condition = node.child("condition").map(Node::bare);
        // Macros often wrap their statements in `do { .. } while (0)`.
        if node.kind == "do_statement" && condition.is_some_and(|test| ["0", "false"].contains(&test.first()))
        {
            let has_jump = has_jump(body, "break") || has_jump(body, "continue");
            return self.breakable(has_jump, true, |lowering| lowering.statement(body));
        }

        let first = match node.child("initializer") {
            Some(declaration) if declaration.kind == "declaration" => self.statement(declaration),
            other => other.map_or(Builder::UNKNOWN, |expression| self.expr(expression).id),
        };
        let counted = counting(node).and_then(|counting| {
            self.over_numbers(&counting, body).or_else(|| self.over_items(&counting, body))
        });
        let repeated = counted.unwrap_or_else(|| {
            let start = self.builder.start();
            let mut round = Vec::from_iter(condition.map(|test| self.test(test)));
            round.push(self.round(body));
            if let Some(update) = node.child("update") {
                round.push(self.expr(update).id);
            }
            let round = self.builder.block(round);
            self.builder.repeat(start, None, round, false)
        });
        self.builder.block(vec![first, repeated])
    }

    fn over_numbers(&mut self, counting: &Counting<'r, 'a>, body: &'r Node<'a>) -> Option<ExprId> {
        let [bound] = counting.bound.tokens else { return None };
        if bound.integer()? > MAX_ROUNDS {
            return None;
        }

        let bounds = [self.expr(counting.first).id, self.expr(counting.bound).id];
        let range = self.op(Op::Range, bounds);
        let counter = self.declare(counting.counter, Ty::named("int"));
        let start = self.builder.start();
        let round = self.round(body);
        Some(self.builder.repeat(start, Some((range, counter)), round, false))
    }

    /// Lowers a loop that reads `items[i]` as a loop over those items. It may skip some, unless it counts up to their
    /// number.
    fn over_items(&mut self, counting: &Counting<'r, 'a>, body: &'r Node<'a>) -> Option<ExprId> {
        let written = indexed(body, counting.counter)?;
        let is_outside = self.variables.iter().any(|variable| variable.name == written.first());
        let assigns_item = body.tokens.windows(2).any(|pair| pair[0].is("]") && pair[1].is("="));
        if !is_outside || assigns_item {
            return None;
        }

        let size = written.tokens.iter().map(|token| token.text).chain([".", "size", "(", ")"]);
        let is_whole =
            counting.first.first() == "0" && size.eq(counting.bound.tokens.iter().map(|token| token.text));
        let bound = self.expr(counting.bound).id;
        let collection = self.expr(written).id;
        let counter = self.declare(counting.counter, Ty::named("int"));
        let item = self.fresh();
        self.variables.last_mut()?.item = Some((written.tokens, item));

        let start = self.builder.start();
        let mut round = self.round(body);
        if !is_whole {
            round = self.builder.branch(Builder::UNKNOWN, Site(0), round, Builder::UNKNOWN);
        }
        let repeated = self.builder.repeat(start, Some((collection, item)), round, false);
        let statements = vec![bound, self.add(Expr::Let(counter, Builder::UNKNOWN)), repeated];
        Some(self.builder.block(statements))
    }

    pub(super) fn for_each(&mut self, node: &'r Node<'a>) -> ExprId {
        let (Some(declarator), Some(range), Some(body)) =
            (node.child("declarator"), node.child("right"), node.child("body"))
        else {
            return Builder::UNKNOWN;
        };
        let collection = self.expr(range);
        let item = self.fresh();

        let start = self.builder.start();
        let value = Typed { id: self.add(Expr::Local(item)), ty: collection.ty.item() };
        let ty = self.declared_type(node, declarator);
        let binding = self.bind(declarator, ty, value);
        self.describe_variable(node, declarator, Some(range));
        let statements = vec![binding, self.round(body)];
        let round = self.builder.block(statements);
        self.builder.repeat(start, Some((collection.id, item)), round, false)
    }

    fn round(&mut self, body: &'r Node<'a>) -> ExprId {
        self.frame.breakable.push(true);
        let round = self.statement(body);
        self.frame.breakable.pop();
        round
    }

    /// Lowers code that `break` may leave as a loop of one round.
    pub(super) fn breakable(
        &mut self,
        has_break: bool,
        is_loop: bool,
        lower: impl FnOnce(&mut Self) -> ExprId,
    ) -> ExprId {
        if !has_break {
            return lower(self);
        }

        let once = self.add(Expr::List(vec![Builder::UNKNOWN]));
        let item = self.fresh();
        let start = self.builder.start();
        self.frame.breakable.push(is_loop);
        let body = lower(self);
        self.frame.breakable.pop();
        self.builder.repeat(start, Some((once, item)), body, false)
    }
}

fn counting<'r, 'a>(node: &'r Node<'a>) -> Option<Counting<'r, 'a>> {
    let declarator = node.child("initializer")?.child("declarator")?;
    let counter = declarator.first();
    let condition = node.child("condition")?;
    if condition.operator() != "<" || condition.first() != counter {
        return None;
    }

    let has = |tokens: &[Token<'_>], texts: &[&str]| tokens.iter().any(|token| texts.contains(&token.text));
    let step = node.child("update")?.tokens;
    let steps_by_one = step.len() == 2 && has(step, &[counter]) && has(step, &["++"]);
    let changes = |pair: &[Token<'_>]| has(pair, &[counter]) && has(pair, &["++", "--", "+=", "-="]);
    if !steps_by_one
        || condition.child("left")?.tokens.len() > 1
        || node.child("body")?.tokens.windows(2).any(changes)
    {
        return None;
    }

    Some(Counting { counter, first: declarator.child("value")?, bound: condition.child("right")? })
}

/// The first collection in some code that has a variable as its index.
fn indexed<'r, 'a>(code: &'r Node<'a>, counter: &str) -> Option<&'r Node<'a>> {
    match (code.kind, code.child("indices").map(|list| list.tokens)) {
        ("subscript_expression", Some([_, index, _])) if index.is(counter) => code.child("argument"),
        _ => code.children.iter().find_map(|child| indexed(child, counter)),
    }
}
