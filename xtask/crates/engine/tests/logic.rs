//! Formulas against their truth tables, over three facts with a few values each.

use opsheet_engine::{Condition, Cube, Formula, Logic, Port, Set, Term, Word};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A formula as a tree, which can be evaluated without a [`Logic`].
#[derive(Debug, Clone)]
enum Tree {
    OneOf(usize, Vec<Word>),
    AtLeast(usize, i64),
    /// A test that isn't modelled.
    Opaque,
    Not(Box<Tree>),
    And(Box<Tree>, Box<Tree>),
    Or(Box<Tree>, Box<Tree>),
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_condition_brackets_the_truth_whatever_the_opaque_tests_give(tree in trees(true)) {
        let mut logic = Logic::default();
        let condition = tree.condition(&mut logic);

        for node in nodes() {
            let must = holds(&mut logic, condition.must, &node);
            let may = holds(&mut logic, condition.may, &node);
            for opaque in [false, true] {
                let truth = tree.is_true(&node, opaque);
                prop_assert!(must <= truth && truth <= may, "{node:?}");
            }
        }
    }

    #[test]
    fn the_cubes_of_a_formula_hold_exactly_where_it_does(tree in trees(false), matters in trees(false)) {
        let mut logic = Logic::default();
        let formula = tree.condition(&mut logic).must;
        let mattering = matters.condition(&mut logic).must;
        let cubes = logic.cubes(formula, mattering);

        for node in nodes().into_iter().filter(|node| matters.is_true(node, false)) {
            let is_covered = cubes.iter().any(|cube| is_in(cube, &node));
            prop_assert_eq!(is_covered, tree.is_true(&node, false), "{:?}", node);
        }
    }

    #[test]
    fn the_values_of_a_term_are_those_of_the_nodes_for_which_it_holds(tree in trees(false)) {
        let mut logic = Logic::default();
        let formula = tree.condition(&mut logic).must;
        let values = logic.values(formula, &terms()[1]);

        for word in words() {
            let has_node = nodes().iter().any(|node| node[1] == word && tree.is_true(node, false));
            prop_assert_eq!(values.contains(&word), has_node, "{:?}", word);
        }
    }
}

impl Tree {
    fn is_true(&self, node: &[Word; 3], opaque: bool) -> bool {
        match self {
            Self::OneOf(term, words) => words.contains(&node[*term]),
            Self::AtLeast(term, least) => matches!(node[*term], Word::Integer(number) if number >= *least),
            Self::Opaque => opaque,
            Self::Not(inner) => !inner.is_true(node, opaque),
            Self::And(left, right) => left.is_true(node, opaque) && right.is_true(node, opaque),
            Self::Or(left, right) => left.is_true(node, opaque) || right.is_true(node, opaque),
        }
    }

    fn condition(&self, logic: &mut Logic) -> Condition {
        match self {
            Self::OneOf(term, words) => logic.test(&terms()[*term], Set::of(words.clone())),
            Self::AtLeast(term, least) => logic.test(&terms()[*term], Set::range(Some(*least), None)),
            Self::Opaque => Condition::OPAQUE,
            Self::Not(inner) => {
                let inner = inner.condition(logic);
                inner.opposite()
            }
            Self::And(left, right) | Self::Or(left, right) => {
                let left = left.condition(logic);
                let right = right.condition(logic);
                if matches!(self, Self::And(..)) {
                    logic.both(left, right)
                } else {
                    logic.either(left, right)
                }
            }
        }
    }
}

fn trees(has_opaque: bool) -> impl Strategy<Value = Tree> {
    // The trees name neither the lowest nor the last word, so that `nodes` has values that no test lists.
    let named = prop::sample::subsequence(words()[1..5].to_vec(), 1..3);
    let leaf = prop_oneof![
        3 => (0..3_usize, named).prop_map(|(term, words)| Tree::OneOf(term, words)),
        2 => (0..3_usize, 1..3_i64).prop_map(|(term, least)| Tree::AtLeast(term, least)),
        u32::from(has_opaque) => Just(Tree::Opaque),
    ];
    leaf.prop_recursive(4, 12, 2, |inner| {
        prop_oneof![
            inner.clone().prop_map(|tree| Tree::Not(tree.into())),
            (inner.clone(), inner.clone()).prop_map(|(left, right)| Tree::And(left.into(), right.into())),
            (inner.clone(), inner).prop_map(|(left, right)| Tree::Or(left.into(), right.into())),
        ]
    })
}

fn terms() -> [Term; 3] {
    [Term::Opset, Term::Attribute("mode".into()), Term::Rank(Port::input(0))]
}

fn words() -> [Word; 7] {
    [
        Word::Integer(0),
        Word::Integer(1),
        Word::Integer(2),
        Word::Absent,
        Word::Text("edge".into()),
        Word::Text("wrap".into()),
        Word::Integer(3),
    ]
}

fn nodes() -> Vec<[Word; 3]> {
    let mut nodes = Vec::new();
    for first in words() {
        for second in words() {
            nodes.extend(words().map(|third| [first.clone(), second.clone(), third]));
        }
    }
    nodes
}

fn holds(logic: &mut Logic, formula: Formula, node: &[Word; 3]) -> bool {
    let cube: Cube = terms().into_iter().zip(node.clone().map(|word| Set::of([word]))).collect();
    let only_this = logic.all(&cube);
    logic.implies(only_this, formula)
}

fn is_in(cube: &Cube, node: &[Word; 3]) -> bool {
    terms()
        .iter()
        .zip(node)
        .all(|(term, word)| cube.iter().all(|(tested, set)| tested != term || set.contains(word)))
}
