//! Conditions that may rest on tests that the engine can't model.

use crate::{Formula, Logic, Set, Site, Term};

/// A formula with more decisions than this becomes opaque, which keeps each operation on conditions cheap.
const MAX_DECISIONS: usize = 120;

/// For which nodes something holds. Between the two formulas it depends on what isn't modelled.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Condition {
    /// It holds for each of these nodes.
    pub must: Formula,
    /// It holds for none but these.
    pub may: Formula,
    /// The last test in it that isn't modelled, where that is known.
    pub opaque: Option<Guard>,
}

/// A test in the source, and whether it holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Guard {
    /// The test.
    pub site: Site,
    /// Whether it holds, or else fails.
    pub holds: bool,
}

impl Condition {
    /// It holds for every node.
    pub const ALWAYS: Self = Self::exact(Formula::TRUE);
    /// It holds for none.
    pub const NEVER: Self = Self::exact(Formula::FALSE);
    /// Nothing is known of it.
    pub const OPAQUE: Self = Self { must: Formula::FALSE, may: Formula::TRUE, opaque: None };

    /// A condition that is fully modelled.
    pub const fn exact(formula: Formula) -> Self {
        Self { must: formula, may: formula, opaque: None }
    }

    /// Whether it is fully modelled.
    pub fn is_exact(self) -> bool {
        self.must == self.may
    }

    /// Whether it holds for every node.
    pub fn is_always(self) -> bool {
        self.must == Formula::TRUE
    }

    /// Whether it holds for none.
    pub fn is_never(self) -> bool {
        self.may == Formula::FALSE
    }

    /// Whether it may hold for any node, and is sure for none.
    pub(crate) fn is_unknown(self) -> bool {
        self.must == Formula::FALSE && self.may == Formula::TRUE
    }

    /// The condition that it doesn't hold.
    #[must_use]
    pub fn opposite(self) -> Self {
        let opaque = self.opaque.map(|guard| Guard { holds: !guard.holds, ..guard });
        Self { must: self.may.opposite(), may: self.must.opposite(), opaque }
    }

    /// This condition, with the addition that something that isn't modelled must hold too.
    #[must_use]
    pub fn with_opaque_test(self) -> Self {
        Self { must: Formula::FALSE, ..self }
    }
}

impl From<bool> for Condition {
    fn from(truth: bool) -> Self {
        if truth { Self::ALWAYS } else { Self::NEVER }
    }
}

impl Logic {
    /// The condition that a term has one of some values.
    pub fn test(&mut self, term: &Term, set: Set) -> Condition {
        Condition::exact(self.atom(term, set))
    }

    /// Both hold.
    pub fn both(&mut self, first: Condition, second: Condition) -> Condition {
        let must = self.and(first.must, second.must);
        let may = self.and(first.may, second.may);
        self.bounded(Condition { must, may, opaque: second.opaque.or(first.opaque) })
    }

    /// One of the two holds.
    pub fn either(&mut self, first: Condition, second: Condition) -> Condition {
        let must = self.or(first.must, second.must);
        let may = self.or(first.may, second.may);
        self.bounded(Condition { must, may, opaque: first.opaque.or(second.opaque) })
    }

    /// The first holds, and the second doesn't.
    pub fn unless(&mut self, first: Condition, second: Condition) -> Condition {
        self.both(first, second.opposite())
    }

    /// Makes the tests of some terms opaque.
    pub fn forget(&mut self, condition: Condition, is_chosen: &dyn Fn(&Term) -> bool) -> Condition {
        let must = self.for_some(condition.must.opposite(), is_chosen).opposite();
        Condition { must, may: self.for_some(condition.may, is_chosen), ..condition }
    }

    /// Turns a condition on a loop's current item into the condition that some item of the attribute meets it.
    pub(crate) fn for_some_item(&mut self, condition: Condition, attribute: &crate::Name) -> Condition {
        let each = Term::Each(attribute.clone());
        let mut close = |formula| {
            let rest = self.for_some(formula, &|term| *term == each);
            if rest == formula {
                return (formula, true);
            }
            let items = self.values(formula, &each);
            let item_fits = self.atom(&each, items.clone());
            let is_separable = self.and(rest, item_fits) == formula;
            let any = self.atom(&Term::Any(attribute.clone(), items), Set::truth());
            (self.and(rest, any), is_separable)
        };

        let (must, is_exact) = close(condition.must);
        let (may, _) = close(condition.may);
        let must = if is_exact { self.and(must, may) } else { Formula::FALSE };
        Condition { must, may, ..condition }
    }

    fn bounded(&self, mut condition: Condition) -> Condition {
        if self.size(condition.must) > MAX_DECISIONS {
            condition.must = Formula::FALSE;
        }

        if self.size(condition.may) > MAX_DECISIONS {
            condition.may = Formula::TRUE;
        }
        if condition.is_exact() {
            condition.opaque = None;
        }
        condition
    }
}
