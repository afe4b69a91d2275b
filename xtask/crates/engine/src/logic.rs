//! Exact formulas over the facts about a node, as decision diagrams.
//!
//! Each formula has one number, so two are equivalent exactly when they are equal, and no solver is needed.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::set::{SetId, Sets};
use crate::{Set, Term};

/// A formula in one [`Logic`]. It differs from its opposite in the last bit, so the two share their decisions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Formula(u32);

impl Formula {
    /// It holds for no node.
    pub const FALSE: Self = Self(0);
    /// It holds for every node.
    pub const TRUE: Self = Self(1);

    /// The opposite.
    #[must_use]
    pub fn opposite(self) -> Self {
        Self(self.0 ^ 1)
    }

    /// This formula, or its opposite if `other` is the opposite of a stored decision.
    fn signed_as(self, other: Self) -> Self {
        Self(self.0 ^ (other.0 & 1))
    }
}

/// Facts that all hold, each with its values.
pub type Cube = Vec<(Term, Set)>;

/// A cube by the numbers of its terms and sets, in the order in which the terms are tested.
type Tests = Vec<(usize, SetId)>;

/// Some values of a term, and the formula that remains for them.
type Edge = (SetId, Formula);

/// A test of one term.
struct Decision {
    term: usize,
    /// The sets have no value in common, and together they have all. They are in order, and the first doesn't lead to an
    /// opposite, so that a decision can be written in only one way.
    edges: Rc<[Edge]>,
    /// The number of decisions in it, counted as a tree.
    size: usize,
}

/// The formulas that have been made, and what is known of them.
pub struct Logic {
    sets: Sets,
    terms: Vec<Term>,
    term_numbers: FxHashMap<Term, usize>,
    decisions: Vec<Decision>,
    /// The decisions on each term, by their edges.
    formulas: Vec<FxHashMap<Rc<[Edge]>, Formula>>,
    /// The edges of the decisions that are being made, outermost first.
    open_edges: Vec<Edge>,
    conjunctions: FxHashMap<(Formula, Formula), Formula>,
    values: FxHashMap<(Formula, usize), SetId>,
    tested: FxHashMap<Formula, Rc<BTreeSet<Term>>>,
}

impl Default for Logic {
    fn default() -> Self {
        let constant = Decision { term: usize::MAX, edges: Rc::default(), size: 0 };
        Self {
            sets: Sets::default(),
            // A standard's versions differ in much else, so formulas stay small if the opset is tested first.
            terms: vec![Term::Opset],
            term_numbers: FxHashMap::from_iter([(Term::Opset, 0)]),
            values: FxHashMap::default(),
            tested: FxHashMap::default(),
            decisions: vec![constant],
            formulas: vec![FxHashMap::default()],
            conjunctions: FxHashMap::default(),
            open_edges: Vec::new(),
        }
    }
}

impl Logic {
    /// The formula that a term has one of some values.
    pub fn atom(&mut self, term: &Term, set: Set) -> Formula {
        let term = self.term_numbers.get(term).copied().unwrap_or_else(|| {
            self.terms.push(term.clone());
            self.formulas.push(FxHashMap::default());
            self.term_numbers.insert(term.clone(), self.terms.len() - 1);
            self.terms.len() - 1
        });
        let set = self.sets.number(set);
        self.test_of(term, set)
    }

    fn test_of(&mut self, term: usize, set: SetId) -> Formula {
        let first_edge = self.open_edges.len();
        self.open_edges.extend([(set.complement(), Formula::FALSE), (set, Formula::TRUE)]);
        self.decide(term, first_edge)
    }

    /// Both hold.
    pub fn and(&mut self, first: Formula, second: Formula) -> Formula {
        let key = (first.min(second), first.max(second));
        match key {
            (Formula::FALSE, _) => return Formula::FALSE,
            (Formula::TRUE, other) => return other,
            _ if first == second => return first,
            _ if first == second.opposite() => return Formula::FALSE,
            _ => {}
        }

        if let Some(&known) = self.conjunctions.get(&key) {
            return known;
        }

        let (upper, lower) =
            if self.term(first) <= self.term(second) { (first, second) } else { (second, first) };
        let term = self.term(upper);
        let first_edge = self.open_edges.len();
        for (upper_set, upper_next) in self.edges(upper) {
            if self.term(lower) != term {
                let next = self.and(upper_next, lower);
                self.open_edges.push((upper_set, next));
                continue;
            }

            for (lower_set, lower_next) in self.edges(lower) {
                let both = self.sets.and(upper_set, lower_set);
                if both != SetId::EMPTY {
                    let next = self.and(upper_next, lower_next);
                    self.open_edges.push((both, next));
                }
            }
        }

        let conjunction = self.decide(term, first_edge);
        self.conjunctions.insert(key, conjunction);
        conjunction
    }

    /// One of the two holds.
    pub fn or(&mut self, first: Formula, second: Formula) -> Formula {
        self.and(first.opposite(), second.opposite()).opposite()
    }

    /// The first holds, and the second doesn't.
    pub fn without(&mut self, first: Formula, second: Formula) -> Formula {
        self.and(first, second.opposite())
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
                found.push(self.term(formula));
                waiting.extend(self.edges(formula).map(|(_, next)| next));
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

        let mut union = SetId::EMPTY;
        for (set, next) in self.edges(formula).filter(|(_, next)| *next != Formula::FALSE) {
            let values = if self.term(formula) == term { set } else { self.values_of(next, term) };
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
        self.decision(formula).size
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
            let term = self.term(formula);
            let mut edges: Vec<_> = self.edges(formula).filter(|(_, next)| *next != Formula::FALSE).collect();
            edges.sort_by_key(|(_, next)| *next);
            for (set, next) in edges {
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

        let term = self.term(formula);
        let edges: Vec<_> = self
            .edges(formula)
            .map(|(set, next)| (set, self.for_some_once(next, is_chosen, known)))
            .collect();
        let result = if is_chosen(&self.terms[term]) {
            edges.into_iter().fold(Formula::FALSE, |earlier, (_, next)| self.or(earlier, next))
        } else {
            let first_edge = self.open_edges.len();
            self.open_edges.extend(edges);
            self.decide(term, first_edge)
        };
        known.insert(formula, result);
        result
    }

    fn decision(&self, formula: Formula) -> &Decision {
        &self.decisions[formula.0 as usize / 2]
    }

    /// The number of the term that it tests first.
    fn term(&self, formula: Formula) -> usize {
        self.decision(formula).term
    }

    /// The edges of its first test.
    fn edges(&self, formula: Formula) -> impl Iterator<Item = Edge> + use<> {
        let edges = Rc::clone(&self.decision(formula).edges);
        (0..edges.len()).map(move |position| {
            let (set, next) = edges[position];
            (set, next.signed_as(formula))
        })
    }

    /// Takes the open edges from a position on, and returns the formula that decides by them.
    fn decide(&mut self, term: usize, first_edge: usize) -> Formula {
        self.merge_open_edges(first_edge);
        let edges = &mut self.open_edges[first_edge..];
        edges.sort_unstable();
        let (_, first_next) = edges[0];
        if edges.len() == 1 {
            self.open_edges.truncate(first_edge);
            return first_next;
        }

        for (_, next) in edges {
            *next = next.signed_as(first_next);
        }
        let known = self.formulas[term].get(&self.open_edges[first_edge..]).copied();
        let formula = known.unwrap_or_else(|| self.add_decision(term, self.open_edges[first_edge..].into()));
        self.open_edges.truncate(first_edge);
        formula.signed_as(first_next)
    }

    /// Drops the empty edges and merges those with one target, so that equivalent formulas get the same number.
    fn merge_open_edges(&mut self, first_edge: usize) {
        self.open_edges[first_edge..].sort_unstable_by_key(|(_, next)| *next);
        let mut end = first_edge;
        for position in first_edge..self.open_edges.len() {
            let (set, next) = self.open_edges[position];
            match self.open_edges[first_edge..end].last_mut() {
                Some((merged, target)) if *target == next => *merged = self.sets.or(*merged, set),
                _ if set == SetId::EMPTY => {}
                _ => {
                    self.open_edges[end] = (set, next);
                    end += 1;
                }
            }
        }
        self.open_edges.truncate(end);
    }

    fn add_decision(&mut self, term: usize, edges: Rc<[Edge]>) -> Formula {
        let size = edges.iter().fold(1_usize, |size, (set, next)| {
            size.saturating_add(self.size(*next)).saturating_add(self.sets[*set].size() / 16)
        });

        let formula = Formula(
            u32::try_from(2 * self.decisions.len()).expect("the limit on steps bounds the decisions"),
        );
        self.formulas[term].insert(Rc::clone(&edges), formula);
        self.decisions.push(Decision { term, edges, size });
        formula
    }
}
