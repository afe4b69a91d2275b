//! Exact formulas over the facts about a node, as decision diagrams.
//!
//! Each formula has one number, so two are equivalent exactly when they are equal, and no solver is needed.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::set::{SetId, Sets};
use crate::{Set, Term};

/// A formula in one [`Logic`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Formula(usize);

impl Formula {
    /// It holds for no node.
    pub const FALSE: Self = Self(0);
    /// It holds for every node.
    pub const TRUE: Self = Self(1);
}

/// Facts that all hold, each with its values.
pub type Cube = Vec<(Term, Set)>;

/// A cube by the numbers of its terms and sets, in the order in which the terms are tested.
type Tests = Vec<(usize, SetId)>;

/// A test of one term. The sets have no value in common, and together they have all.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Decision {
    term: usize,
    edges: Rc<[(SetId, Formula)]>,
}

/// The formulas that have been made, and what is known of them.
pub struct Logic {
    sets: Sets,
    terms: Vec<Term>,
    term_numbers: FxHashMap<Term, usize>,
    /// Each with the number of decisions in it, counted as a tree.
    decisions: Vec<(Decision, usize)>,
    formulas: FxHashMap<Decision, Formula>,
    conjunctions: FxHashMap<(Formula, Formula), Formula>,
    negations: FxHashMap<Formula, Formula>,
    values: FxHashMap<(Formula, usize), SetId>,
    tested: FxHashMap<Formula, Rc<BTreeSet<Term>>>,
}

impl Default for Logic {
    fn default() -> Self {
        let constant = (Decision { term: usize::MAX, edges: Rc::default() }, 0);
        Self {
            sets: Sets::default(),
            // A standard's versions differ in much else, so formulas stay small if the opset is tested first.
            terms: vec![Term::Opset],
            term_numbers: FxHashMap::from_iter([(Term::Opset, 0)]),
            values: FxHashMap::default(),
            tested: FxHashMap::default(),
            decisions: vec![constant.clone(), constant],
            formulas: FxHashMap::default(),
            conjunctions: FxHashMap::default(),
            negations: FxHashMap::default(),
        }
    }
}

impl Logic {
    /// The formula that a term has one of some values.
    pub fn atom(&mut self, term: &Term, set: Set) -> Formula {
        let term = self.term_numbers.get(term).copied().unwrap_or_else(|| {
            self.terms.push(term.clone());
            self.term_numbers.insert(term.clone(), self.terms.len() - 1);
            self.terms.len() - 1
        });
        let set = self.sets.number(set);
        self.test_of(term, set)
    }

    fn test_of(&mut self, term: usize, set: SetId) -> Formula {
        self.decide(term, vec![(set.complement(), Formula::FALSE), (set, Formula::TRUE)])
    }

    /// The opposite.
    pub fn not(&mut self, formula: Formula) -> Formula {
        match formula {
            Formula::FALSE => return Formula::TRUE,
            Formula::TRUE => return Formula::FALSE,
            _ => {}
        }
        if let Some(&known) = self.negations.get(&formula) {
            return known;
        }

        let Decision { term, edges } = self.decision(formula);
        let edges = edges.iter().map(|(set, next)| (*set, self.not(*next))).collect();
        let negation = self.decide(term, edges);
        self.negations.extend([(formula, negation), (negation, formula)]);
        negation
    }

    /// Both hold.
    pub fn and(&mut self, first: Formula, second: Formula) -> Formula {
        let key = (first.min(second), first.max(second));
        match key {
            (Formula::FALSE, _) => return Formula::FALSE,
            (Formula::TRUE, other) => return other,
            _ if first == second => return first,
            _ => {}
        }

        if let Some(&known) = self.conjunctions.get(&key) {
            return known;
        }

        let (upper, lower) =
            if self.term(first) <= self.term(second) { (first, second) } else { (second, first) };
        let Decision { term, edges: upper_edges } = self.decision(upper);
        let mut edges = Vec::with_capacity(upper_edges.len());
        if self.term(lower) == term {
            for &(lower_set, lower_next) in &*self.decision(lower).edges {
                for &(upper_set, upper_next) in &*upper_edges {
                    let both = self.sets.and(upper_set, lower_set);
                    if both != SetId::EMPTY {
                        edges.push((both, self.and(upper_next, lower_next)));
                    }
                }
            }
        } else {
            edges.extend(upper_edges.iter().map(|&(set, next)| (set, self.and(next, lower))));
        }

        let conjunction = self.decide(term, edges);
        self.conjunctions.insert(key, conjunction);
        conjunction
    }

    /// One of the two holds.
    pub fn or(&mut self, first: Formula, second: Formula) -> Formula {
        let not_first = self.not(first);
        let neither = self.without(not_first, second);
        self.not(neither)
    }

    /// The first holds, and the second doesn't.
    pub fn without(&mut self, first: Formula, second: Formula) -> Formula {
        let not_second = self.not(second);
        self.and(first, not_second)
    }

    /// Whether the second holds wherever the first does.
    pub fn implies(&mut self, first: Formula, second: Formula) -> bool {
        self.without(first, second) == Formula::FALSE
    }

    /// All of a cube holds.
    pub fn all(&mut self, cube: &[(Term, Set)]) -> Formula {
        cube.iter().fold(Formula::TRUE, |earlier, (term, set)| {
            let atom = self.atom(term, set.clone());
            self.and(earlier, atom)
        })
    }

    /// The terms on which it depends.
    pub fn terms(&mut self, formula: Formula) -> Rc<BTreeSet<Term>> {
        if let Some(known) = self.tested.get(&formula) {
            return Rc::clone(known);
        }
        let terms = Rc::new(self.search_terms(formula));
        self.tested.insert(formula, Rc::clone(&terms));
        terms
    }

    fn search_terms(&self, formula: Formula) -> BTreeSet<Term> {
        let mut found = Vec::new();
        let mut seen = FxHashSet::from_iter([Formula::FALSE, Formula::TRUE]);
        let mut waiting = vec![formula];
        while let Some(formula) = waiting.pop() {
            if seen.insert(formula) {
                let decision = &self.decisions[formula.0].0;
                found.push(decision.term);
                waiting.extend(decision.edges.iter().map(|(_, next)| *next));
            }
        }

        found.sort_unstable();
        found.dedup();
        found.into_iter().map(|term| self.terms[term].clone()).collect()
    }

    /// The formula that it holds for some values of the chosen terms.
    pub fn for_some(&mut self, formula: Formula, is_chosen: &dyn Fn(&Term) -> bool) -> Formula {
        self.for_some_once(formula, is_chosen, &mut FxHashMap::default())
    }

    /// The values of a term with which it can hold.
    pub fn values(&mut self, formula: Formula, term: &Term) -> Set {
        let set = self.values_of(formula, self.term_numbers.get(term).copied().unwrap_or(usize::MAX));
        self.sets[set].clone()
    }

    fn values_of(&mut self, formula: Formula, term: usize) -> SetId {
        if formula == Formula::FALSE {
            return SetId::EMPTY;
        }
        if formula == Formula::TRUE || self.term(formula) > term {
            return SetId::ALL;
        }
        if let Some(&known) = self.values.get(&(formula, term)) {
            return known;
        }

        let decision = self.decision(formula);
        let mut union = SetId::EMPTY;
        for &(set, next) in decision.edges.iter().filter(|(_, next)| *next != Formula::FALSE) {
            let values = if decision.term == term { set } else { self.values_of(next, term) };
            union = self.sets.or(union, values);
        }
        self.values.insert((formula, term), union);
        union
    }

    /// A few short cubes of which one holds exactly where the formula does, among the nodes that matter.
    pub fn cubes(&mut self, formula: Formula, matters: Formula) -> Vec<Cube> {
        let wanted = self.and(formula, matters);
        let forbidden = self.without(matters, formula);
        let mut left = wanted;
        let mut found = Vec::new();
        while left != Formula::FALSE {
            let tests = self.widened(formula, left, forbidden);
            let covered = self.all_tests(&tests);
            left = self.without(left, covered);
            found.push((tests, covered));
        }

        // A later cube may cover an earlier one.
        for position in (0..found.len().saturating_sub(1)).rev() {
            let cube = found.remove(position);
            let uncovered = found.iter().fold(wanted, |left, &(_, covered)| self.without(left, covered));
            if uncovered != Formula::FALSE {
                found.insert(position, cube);
            }
        }

        let spelled = |(term, set): (usize, SetId)| (self.terms[term].clone(), self.sets[set].clone());
        let mut cubes: Vec<Cube> =
            found.into_iter().map(|(tests, _)| tests.into_iter().map(spelled).collect()).collect();
        for cube in &mut cubes {
            cube.sort();
        }
        cubes.sort();
        cubes
    }

    /// The number of decisions in it, counted as a tree.
    pub(crate) fn size(&self, formula: Formula) -> usize {
        self.decisions[formula.0].1
    }

    /// A cube that holds for some node of `wanted`, and that asks as little as it can while it holds for none that is
    /// `forbidden`.
    fn widened(&mut self, formula: Formula, wanted: Formula, forbidden: Formula) -> Tests {
        let mut tests = self.path(formula, wanted);
        for position in (0..tests.len()).rev() {
            let (term, set) = tests.remove(position);
            let others = self.all_tests(&tests);
            if self.and(others, forbidden) != Formula::FALSE {
                // Values that the formula takes anyway are added, so that one cube does for them too.
                let untaken = self.without(others, formula);
                let untaken = self.values_of(untaken, term);
                tests.insert(position, (term, self.sets.or(set, untaken.complement())));
            }
        }
        tests
    }

    fn all_tests(&mut self, tests: &Tests) -> Formula {
        tests.iter().rev().fold(Formula::TRUE, |later, &(term, set)| {
            let test = self.test_of(term, set);
            self.and(test, later)
        })
    }

    /// A way through a formula to truth that some wanted node takes.
    fn path(&mut self, mut formula: Formula, mut wanted: Formula) -> Tests {
        let mut tests = Vec::new();
        while formula > Formula::TRUE {
            let Decision { term, edges } = self.decision(formula);
            for &(set, next) in edges.iter().filter(|(_, next)| *next != Formula::FALSE) {
                let test = self.test_of(term, set);
                let narrowed = self.and(wanted, test);
                if narrowed != Formula::FALSE {
                    tests.push((term, set));
                    formula = next;
                    wanted = narrowed;
                    break;
                }
            }
        }
        tests
    }

    fn for_some_once(
        &mut self,
        formula: Formula,
        is_chosen: &dyn Fn(&Term) -> bool,
        known: &mut FxHashMap<Formula, Formula>,
    ) -> Formula {
        if formula <= Formula::TRUE {
            return formula;
        }
        if let Some(&result) = known.get(&formula) {
            return result;
        }

        let Decision { term, edges } = self.decision(formula);
        let edges: Vec<_> =
            edges.iter().map(|(set, next)| (*set, self.for_some_once(*next, is_chosen, known))).collect();
        let result = if is_chosen(&self.terms[term]) {
            edges.into_iter().fold(Formula::FALSE, |earlier, (_, next)| self.or(earlier, next))
        } else {
            self.decide(term, edges)
        };
        known.insert(formula, result);
        result
    }

    fn decision(&self, formula: Formula) -> Decision {
        self.decisions[formula.0].0.clone()
    }

    /// The number of the term that it tests first.
    fn term(&self, formula: Formula) -> usize {
        self.decisions[formula.0].0.term
    }

    /// The formula for a decision. Edges with one target are merged, so that equivalent formulas get the same number.
    fn decide(&mut self, term: usize, mut edges: Vec<(SetId, Formula)>) -> Formula {
        edges.retain(|(set, _)| *set != SetId::EMPTY);
        edges.sort_by_key(|(_, next)| *next);
        edges.dedup_by(|later, earlier| {
            let is_same = later.1 == earlier.1;
            if is_same {
                earlier.0 = self.sets.or(earlier.0, later.0);
            }
            is_same
        });

        if let [(_, only)] = edges[..] {
            return only;
        }

        let size = edges.iter().fold(1_usize, |size, (set, next)| {
            size.saturating_add(self.size(*next)).saturating_add(self.sets[*set].size() / 16)
        });
        let decisions = &mut self.decisions;
        *self.formulas.entry(Decision { term, edges: edges.into() }).or_insert_with_key(|decision| {
            decisions.push((decision.clone(), size));
            Formula(decisions.len() - 1)
        })
    }
}
