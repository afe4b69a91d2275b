//! What became of an operator's limitations, by the nodes that they refuse.

use std::collections::BTreeMap;

use opsheet_engine::{Formula, Logic, Term};

use crate::Message;

/// How many of an operator's lost and new limitations are compared with each other.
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
    /// The words before, if they were others.
    pub(super) old_text: Option<String>,
}

/// The checks that come to one sentence.
struct Limit<'m> {
    messages: Vec<&'m Message>,
    /// The nodes that it may refuse, and does if it is exact.
    refused: Formula,
    is_exact: bool,
}

pub(super) fn edits(old: &[&Message], new: &[&Message]) -> Vec<Edit> {
    let mut logic = Logic::default();
    let [mut lost, mut gained] = [old, new].map(|messages| limits(messages, &mut logic));
    let [refused_before, refused_now] = [&lost, &gained].map(|all| surely_refused(all, &mut logic));

    let mut edits = Vec::new();
    lost.retain(|text, was| {
        let Some(is) = gained.remove(text) else { return true };
        let effect = was.effect(&is, refused_before, &mut logic).unwrap_or(Effect::Undecided);
        if effect != Effect::Reworded {
            edits.push(Edit { effect, text: text.clone(), old_text: None });
        }
        false
    });

    let mut pairs = Vec::new();
    for (old_text, was) in lost.iter().take(MAX_COMPARED) {
        for (text, is) in gained.iter().take(MAX_COMPARED).filter(|(_, is)| was.has_place_of(is)) {
            let effect =
                was.effect(is, refused_before, &mut logic).filter(|_| was.is_about_the_same(is, &mut logic));
            pairs.extend(effect.map(|effect| (effect, old_text.clone(), text.clone())));
        }
    }
    pairs.sort_by_key(|(effect, ..)| *effect != Effect::Reworded);
    for (effect, old_text, text) in pairs {
        if lost.contains_key(&old_text) && gained.remove(&text).is_some() {
            lost.remove(&old_text);
            edits.push(Edit { effect, text, old_text: Some(old_text) });
        }
    }

    // Checks may be split or joined, which changes nothing.
    for (limits, elsewhere, effect) in
        [(lost, refused_now, Effect::Lifted), (gained, refused_before, Effect::Added)]
    {
        for (text, limit) in limits {
            if !(limit.is_exact && logic.implies(limit.refused, elsewhere)) {
                edits.push(Edit { effect, text, old_text: None });
            }
        }
    }
    edits
}

/// By their sentences.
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
    /// Nothing if their tests that aren't modelled differ. `refused_before` is what any old limitation surely refused.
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

    /// Whether both test the same of something else, for other data types.
    fn differs_in_types_alone(&self, new: &Self, logic: &mut Logic) -> bool {
        let [before, after] =
            [self, new].map(|limit| logic.for_some(limit.refused, &|term| matches!(term, Term::DataType(_))));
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
    fn has_place_of(&self, new: &Self) -> bool {
        let [was, is] = [self, new].map(|limit| limit.messages[0]);
        (&was.platform, was.opsets, &was.ignored) == (&is.platform, is.opsets, &is.ignored)
    }

    /// Whether two with other sentences test the same things.
    fn is_about_the_same(&self, new: &Self, logic: &mut Logic) -> bool {
        let [before, after] = [self, new].map(|limit| logic.terms(limit.refused));
        let is_known = self.is_exact || !self.opaque_tests().is_empty();
        let is_nested = logic.implies(self.refused, new.refused) || logic.implies(new.refused, self.refused);
        self.messages[0].text == new.messages[0].text
            || is_known && (before == after || is_nested && !before.is_disjoint(&after))
    }
}
