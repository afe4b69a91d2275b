//! Compares an operator's old and new limitations by the nodes that they refuse.

use std::collections::BTreeMap;

use opsheet_engine::{Formula, Logic, Term};

use crate::Message;

/// How many of an operator's lost and new limitations are compared with each other. The rest are listed as removed and added.
const MAX_COMPARED: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effect {
    Added,
    /// It refuses a node that it let through.
    Narrowed,
    /// It refuses fewer nodes, and no others.
    Widened,
    Lifted,
    /// The same condition has other words.
    Reworded,
    /// Its test isn't modelled, and has changed or is reached by more nodes.
    Undecided,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Edit {
    pub(super) effect: Effect,
    pub(super) text: String,
    /// The earlier sentence, if it was different.
    pub(super) old_text: Option<String>,
}

/// The checks that have the same sentence.
struct Limit<'m> {
    messages: Vec<&'m Message>,
    /// The nodes that it may refuse, and does if it is exact.
    refused: Formula,
    is_exact: bool,
}

pub(super) fn edits(old: &[&Message], new: &[&Message]) -> Vec<Edit> {
    let mut logic = Logic::default();
    let mut lost = limits(old, &mut logic);
    let mut gained = limits(new, &mut logic);
    let refused_before = surely_refused(&lost, &mut logic);
    let refused_now = surely_refused(&gained, &mut logic);

    // Limitations with the same sentence are paired first.
    let mut edits = Vec::new();
    lost.retain(|text, old_limit| {
        let Some(new_limit) = gained.remove(text) else { return true };
        let effect = old_limit.effect(&new_limit, refused_before, &mut logic).unwrap_or(Effect::Undecided);
        if effect != Effect::Reworded {
            edits.push(Edit { effect, text: text.clone(), old_text: None });
        }
        false
    });

    for (effect, old_text, text) in pair_by_conditions(&lost, &gained, refused_before, &mut logic) {
        if lost.contains_key(&old_text) && gained.remove(&text).is_some() {
            lost.remove(&old_text);
            edits.push(Edit { effect, text, old_text: Some(old_text) });
        }
    }

    // Checks may be split or joined, which changes nothing.
    let unpaired = [(lost, refused_now, Effect::Lifted), (gained, refused_before, Effect::Added)];
    for (limits, refused_in_other_version, effect) in unpaired {
        for (text, limit) in limits {
            if !(limit.is_exact && logic.implies(limit.refused, refused_in_other_version)) {
                edits.push(Edit { effect, text, old_text: None });
            }
        }
    }
    edits
}

/// The old and new sentences that may be the same limitation, with the pairs that are only reworded first.
fn pair_by_conditions(
    lost: &BTreeMap<String, Limit<'_>>,
    gained: &BTreeMap<String, Limit<'_>>,
    refused_before: Formula,
    logic: &mut Logic,
) -> Vec<(Effect, String, String)> {
    let mut pairs = Vec::new();
    for (old_text, old_limit) in lost.iter().take(MAX_COMPARED) {
        for (new_text, new_limit) in gained.iter().take(MAX_COMPARED) {
            if old_limit.has_same_scope(new_limit)
                && let Some(effect) = old_limit.effect(new_limit, refused_before, logic)
                && old_limit.tests_same_facts(new_limit, logic)
            {
                pairs.push((effect, old_text.clone(), new_text.clone()));
            }
        }
    }

    pairs.sort_by_key(|(effect, ..)| *effect != Effect::Reworded);
    pairs
}

/// Groups messages by their sentences.
fn limits<'m>(messages: &[&'m Message], logic: &mut Logic) -> BTreeMap<String, Limit<'m>> {
    let mut limits = BTreeMap::new();
    for &message in messages {
        let limit = limits.entry(message.to_string()).or_insert(Limit {
            messages: Vec::new(),
            refused: Formula::FALSE,
            is_exact: true,
        });
        limit.messages.push(message);
        limit.is_exact &= message
            .condition
            .as_ref()
            .is_some_and(|condition| condition.is_exact() && !condition.any_of.is_empty());

        for case in message.condition.iter().flat_map(|condition| &condition.any_of) {
            let cube: Vec<_> = case.all_of.iter().map(|test| (test.0.clone(), test.1.clone())).collect();
            let refused = logic.all(&cube);
            limit.refused = logic.or(limit.refused, refused);
        }
    }
    limits
}

/// The nodes that get an error on every platform and at every opset.
fn surely_refused(limits: &BTreeMap<String, Limit<'_>>, logic: &mut Logic) -> Formula {
    let is_general = |message: &&Message| {
        message.platform.is_none() && message.opsets.is_none() && message.ignored.is_none()
    };
    let sure = limits.values().filter(|limit| limit.is_exact && limit.messages.iter().all(is_general));
    sure.fold(Formula::FALSE, |all, limit| logic.or(all, limit.refused))
}

impl Limit<'_> {
    /// Returns `None` if their unmodelled tests differ. `refused_before` is what any old limitation surely refused.
    fn effect(&self, new: &Self, refused_before: Formula, logic: &mut Logic) -> Option<Effect> {
        if self.is_exact != new.is_exact || self.opaque_tests() != new.opaque_tests() {
            return None;
        }

        let before = logic.or(self.refused, refused_before);
        Some(match (logic.implies(new.refused, before), logic.implies(self.refused, new.refused)) {
            (true, true) => Effect::Reworded,
            (true, false) => Effect::Widened,
            (false, _) if self.is_exact && !self.differs_in_types_alone(new, logic) => Effect::Narrowed,
            // More nodes reach the test. It may refuse none of them, or they were refused for their types.
            (false, _) => Effect::Undecided,
        })
    }

    /// Whether both make the same test apart from the data types that it applies to.
    fn differs_in_types_alone(&self, new: &Self, logic: &mut Logic) -> bool {
        let is_type = |term: &Term| matches!(term, Term::DataType(_));
        let before = logic.for_some(self.refused, &is_type);
        let after = logic.for_some(new.refused, &is_type);
        before != Formula::TRUE && logic.implies(after, before)
    }

    fn opaque_tests(&self) -> Vec<&str> {
        let conditions = self.messages.iter().filter_map(|message| message.condition.as_ref());
        let mut tests: Vec<_> = conditions.filter_map(|condition| condition.opaque_test.as_deref()).collect();
        tests.sort_unstable();
        tests.dedup();
        tests
    }

    /// Whether both hold on the same platforms, and both refuse or both ignore.
    fn has_same_scope(&self, new: &Self) -> bool {
        let before = self.messages[0];
        let after = new.messages[0];
        before.platform == after.platform && before.opsets == after.opsets && before.ignored == after.ignored
    }

    /// Whether two limitations with different sentences test the same things.
    fn tests_same_facts(&self, new: &Self, logic: &mut Logic) -> bool {
        let before = logic.terms(self.refused);
        let after = logic.terms(new.refused);
        let is_known = self.is_exact || !self.opaque_tests().is_empty();
        let is_nested = logic.implies(self.refused, new.refused) || logic.implies(new.refused, self.refused);
        self.messages[0].text == new.messages[0].text
            || is_known && (before == after || is_nested && !before.is_disjoint(&after))
    }
}
