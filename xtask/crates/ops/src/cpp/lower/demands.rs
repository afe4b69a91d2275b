//! Puts a test into words, for a refusal that has no message.

use opsheet_engine::form::{Expr, ExprId, Op, Piece};
use opsheet_engine::{Site, Value};
use opsheet_source::cpp::{Node, tokens};

use super::Lowering;
use Fragment::{TextOf, Words};

/// A test with more comparisons than this gets a general sentence, since an exact one would be hard to read.
const MAX_PARTS: usize = 6;

/// A longer test isn't worded as one list of values, but part by part.
const MAX_LIST_TOKENS: usize = 400;

/// A test, with the outcome that is wanted of it.
pub(super) type Expectation<'r, 'a> = (&'r Node<'a>, bool);

/// A part of a phrase.
#[derive(Clone, Copy)]
pub(super) enum Fragment<'w> {
    Words(&'w str),
    TextOf(ExprId),
}

/// A test in which the negations have been moved down to its comparisons.
enum Demand<'r, 'a> {
    /// One test, or several comparisons of one value.
    Simple(Vec<Expectation<'r, 'a>>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

/// The words for a demand, and whether it holds.
#[derive(Clone, Copy)]
struct Worded {
    words: ExprId,
    holds: ExprId,
}

impl Demand<'_, '_> {
    /// Joins demands with "and" or "or". Nested ones of the same kind are flattened.
    fn of(parts: impl IntoIterator<Item = Self>, is_all: bool) -> Self {
        let mut spread = Vec::new();
        for part in parts {
            match part {
                Self::All(inner) if is_all => spread.extend(inner),
                Self::Any(inner) if !is_all => spread.extend(inner),
                other => spread.push(other),
            }
        }

        let mut joined: Vec<Self> = Vec::new();
        for part in spread {
            match (joined.last_mut(), part) {
                (Some(Self::Simple(tests)), Self::Simple(more))
                    if listed_subject(tests[0], is_all).is_some()
                        && listed_subject(tests[0], is_all) == listed_subject(more[0], is_all) =>
                {
                    tests.extend(more);
                }
                (Some(last), part) if !is_all && last.is_null_test_for(&part) => *last = part,
                (_, part) => joined.push(part),
            }
        }

        match joined.len() {
            1 => joined.swap_remove(0),
            _ if is_all => Self::All(joined),
            _ => Self::Any(joined),
        }
    }

    fn parts(&self) -> &[Self] {
        match self {
            Self::Simple(_) => &[],
            Self::All(parts) | Self::Any(parts) => parts,
        }
    }

    /// Whether it only says that a pointer is null, which another demand goes on to use.
    fn is_null_test_for(&self, other: &Self) -> bool {
        let Self::Simple(tests) = self else { return false };
        let (test, wanted) = tests[0];
        let pointer = match (test.kind, test.tokens) {
            (_, [pointer @ .., sign, null]) if null.is("nullptr") || null.is("NULL") => {
                if sign.is("==") == wanted { Some(pointer) } else { None }
            }
            ("subscript_expression" | "field_expression" | "identifier", all) if !wanted => Some(all),
            _ => None,
        };
        pointer.is_some_and(|pointer| other.mentions(&tokens::shown(pointer)))
    }

    fn mentions(&self, pointer: &str) -> bool {
        let Self::Simple(tests) = self else { return self.parts().iter().any(|part| part.mentions(pointer)) };
        let source = tokens::shown(tests[0].0.tokens);
        source.contains(&format!("{pointer}->")) || source.contains(&format!("({pointer})"))
    }

    fn size(&self) -> usize {
        self.parts().iter().map(Self::size).sum::<usize>().max(1)
    }

    /// Whether commas are enough to show how it is grouped.
    fn is_plain(&self) -> bool {
        let is_flat = |demand: &Self| demand.parts().iter().all(|part| part.parts().is_empty());
        self.size() <= MAX_PARTS && self.parts().iter().all(is_flat)
    }
}

impl<'r, 'a> Lowering<'_, 'r, 'a> {
    /// Words what a node needs to get past a test: that the test has the wanted outcome, or that the node never reaches
    /// it.
    pub(super) fn demand(&mut self, test: Expectation<'r, 'a>) -> ExprId {
        self.demanded = self.site(test.0);
        let detours = &self.frame.detours;
        if detours.len() < MAX_PARTS && detours.iter().all(Option::is_some) {
            let ways = detours.iter().flatten().copied().chain([test]);
            let whole = Demand::of(ways.map(|way| self.demand_of(way)), false);
            if whole.is_plain() {
                return self.sentence(&whole, "");
            }
        }

        let last = self.demand_of(test);
        if !last.is_plain() {
            return self
                .phrase(&[Words("some combinations of the inputs' types and shapes are not supported")]);
        }
        match (test.0.kind, self.frame.detours.is_empty()) {
            ("false" | "null", _) => self.phrase(&[Words("some cases are not supported")]),
            (_, true) => self.sentence(&last, ""),
            (_, false) => self.sentence(&last, "in some cases, "),
        }
    }

    /// Whether a test compares one value with several others, and so makes one demand.
    pub(super) fn is_one_demand(&self, test: Expectation<'r, 'a>) -> bool {
        test.0.tokens.len() <= MAX_LIST_TOKENS && matches!(self.demand_of(test), Demand::Simple(_))
    }

    /// Some words, with the texts of some expressions between them.
    pub(super) fn phrase(&mut self, parts: &[Fragment<'_>]) -> ExprId {
        let pieces = parts.iter().map(|part| match *part {
            Words(words) => Piece::Literal(words.to_owned()),
            TextOf(value) => Piece::Hole { value, placeholder: String::new(), is_quoted: false },
        });
        self.add(Expr::Format(pieces.collect(), self.demanded))
    }

    fn demand_of(&self, (test, wanted): Expectation<'r, 'a>) -> Demand<'r, 'a> {
        let test = test.bare();
        if let Some(named) = self.variable(test).and_then(|variable| variable.test) {
            return self.demand_of((named, wanted));
        }

        match (test.kind, test.operator(), &test.children[..]) {
            ("unary_expression", "!", [operand]) => self.demand_of((operand, !wanted)),
            ("binary_expression", "&&" | "||", [left, right]) => {
                let parts = [left, right].map(|part| self.demand_of((part, wanted)));
                Demand::of(parts, wanted == (test.operator() == "&&"))
            }
            _ => Demand::Simple(vec![(test, wanted)]),
        }
    }

    fn sentence(&mut self, demand: &Demand<'r, 'a>, start: &str) -> ExprId {
        let Worded { words, holds } = self.worded(demand);
        let refusal = self.phrase(&[Words("not supported")]);
        let words = self.if_settled(holds, refusal, words);
        self.phrase(&[Words(start), TextOf(words)])
    }

    /// Words a demand. A part is left out if the operator or the variant decides it.
    fn worded(&mut self, demand: &Demand<'r, 'a>) -> Worded {
        if let Demand::Simple(tests) = demand {
            let outcomes: Vec<_> = tests.iter().map(|&test| self.outcome(test)).collect();
            let is_all = listed_subject(tests[0], true).is_some();
            let holds = self.add(if is_all { Expr::All(outcomes) } else { Expr::Any(outcomes) });
            return Worded { words: self.clause(tests), holds };
        }

        let is_all = matches!(demand, Demand::All(_));
        let is_nested = demand.parts().iter().any(|part| !part.parts().is_empty());
        let joint = match (is_all, is_nested) {
            (true, true) => "; and ",
            (true, false) => " and ",
            (false, _) => ", or ",
        };

        let mut whole = self.worded(&demand.parts()[0]);
        for part in &demand.parts()[1..] {
            let next = self.worded(part);
            let both = self.phrase(&[TextOf(whole.words), Words(joint), TextOf(next.words)]);
            let words = self.if_settled(next.holds, whole.words, both);
            let tests = vec![whole.holds, next.holds];
            whole = Worded {
                words: self.if_settled(whole.holds, next.words, words),
                holds: self.add(if is_all { Expr::All(tests) } else { Expr::Any(tests) }),
            };
        }
        whole
    }

    pub(super) fn outcome(&mut self, (test, wanted): Expectation<'r, 'a>) -> ExprId {
        let holds = self.test(test);
        if wanted { holds } else { self.op(Op::Not, [holds]) }
    }

    /// Chooses by whether a test has the same outcome for all of the operator's nodes.
    fn if_settled(&mut self, test: ExprId, settled: ExprId, open: ExprId) -> ExprId {
        let opposite = self.op(Op::Not, [test]);
        let outcome = self.op(Op::Describe, [opposite]);
        let nothing = self.constant(Value::text("", None));
        let outcome = self.op(Op::OrElse, [outcome, nothing]);
        let is_open = self.op(Op::Equal, [outcome, nothing]);
        self.builder.branch(is_open, Site(0), open, settled)
    }
}

/// The value that a comparison is about, if it may be one of a list: "be a or b", or under `is_all`, "not be a or b".
fn listed_subject<'a>((test, wanted): Expectation<'_, 'a>, is_all: bool) -> Option<Vec<&'a str>> {
    let sign = if wanted == is_all { "!=" } else { "==" };
    if test.kind != "binary_expression" || test.operator() != sign {
        return None;
    }
    let left = test.child("left")?;
    Some(left.tokens.iter().map(|token| token.text).collect())
}
