//! Sets of the values that a fact about a node can have.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Name;

/// One value.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Word {
    /// The value of an attribute that the node doesn't set.
    Absent,
    /// A whole number, even if it is written as a float.
    Integer(i64),
    /// Any other number, as it prints.
    Float(Name),
    /// A string, or the name of a type.
    Text(Name),
    /// A whole list.
    List(Arc<[Word]>),
}

/// Ranges of integers, and either some other words or all but some.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Set {
    /// Whether it has the integers below the first cut.
    has_lowest: bool,
    /// The integers at which membership changes, in order.
    cuts: Vec<i64>,
    /// Whether it has the words that aren't listed.
    has_unlisted: bool,
    /// The exceptions to that, in order.
    listed: Vec<Word>,
}

impl Word {
    /// A number, which is an integer if it is whole.
    #[expect(clippy::cast_possible_truncation, reason = "the number is whole and small")]
    pub fn number(number: f64) -> Self {
        if number.fract() == 0.0 && number.abs() < 1e15 {
            Self::Integer(number as i64)
        } else {
            Self::Float(number.to_string().into())
        }
    }
}

/// As a sentence has it.
impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => f.write_str("absent"),
            Self::Integer(number) => write!(f, "{number}"),
            Self::Float(number) => f.write_str(number),
            Self::Text(text) if text.is_empty() => f.write_str("empty"),
            Self::Text(text) => write!(f, "`{text}`"),
            Self::List(items) => {
                write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

impl Set {
    /// Every value.
    pub fn all() -> Self {
        Self::default().complement()
    }

    /// Just these values.
    pub fn of(words: impl IntoIterator<Item = Word>) -> Self {
        let mut set = Self::default();
        let mut words: Vec<_> = words.into_iter().collect();
        words.sort();
        words.dedup();

        for word in words {
            let Word::Integer(number) = word else {
                set.listed.push(word);
                continue;
            };
            if set.cuts.pop_if(|last| *last == number).is_none() {
                set.cuts.push(number);
            }
            set.cuts.extend(number.checked_add(1));
        }
        set
    }

    /// The integers from the first to the last, where those are given.
    pub fn range(first: Option<i64>, last: Option<i64>) -> Self {
        let end = last.and_then(|last| last.checked_add(1));
        if first.zip(end).is_some_and(|(first, end)| first >= end) {
            return Self::default();
        }
        Self { has_lowest: first.is_none(), cuts: first.into_iter().chain(end).collect(), ..Self::default() }
    }

    /// The values of a fact that is true.
    pub fn truth() -> Self {
        Self::range(Some(1), None)
    }

    /// Whether it has no value.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether it has this value.
    pub fn contains(&self, word: &Word) -> bool {
        match word {
            Word::Integer(number) => self.has_integer(*number),
            _ => self.has_unlisted != self.listed.binary_search(word).is_ok(),
        }
    }

    /// The values that it lacks.
    #[must_use]
    pub fn complement(&self) -> Self {
        Self { has_lowest: !self.has_lowest, has_unlisted: !self.has_unlisted, ..self.clone() }
    }

    /// The values that both have.
    #[must_use]
    pub fn and(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours && theirs)
    }

    /// The values that either has.
    #[must_use]
    pub fn or(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours || theirs)
    }

    /// Its values that the other lacks.
    #[must_use]
    pub fn without(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours && !theirs)
    }

    /// Its integers, as the first and last of each range.
    pub fn ranges(&self) -> Vec<(Option<i64>, Option<i64>)> {
        let mut bounds: Vec<_> = self.cuts.iter().copied().map(Some).collect();
        if self.has_lowest {
            bounds.insert(0, None);
        }
        let last = |pair: &[Option<i64>]| Some((*pair.get(1)?)?.saturating_sub(1));
        bounds.chunks(2).map(|pair| (pair[0], last(pair))).collect()
    }

    /// The words other than integers that it has, or that it lacks if it [has the rest](Self::has_unlisted).
    pub fn listed(&self) -> &[Word] {
        &self.listed
    }

    /// Whether it has every word that is neither an integer nor listed.
    pub fn has_unlisted(&self) -> bool {
        self.has_unlisted
    }

    /// Whether it tells any integer from another.
    pub fn is_about_integers(&self) -> bool {
        !self.cuts.is_empty()
    }

    /// How many words and bounds it takes to write.
    pub(crate) fn size(&self) -> usize {
        self.cuts.len() + self.listed.len()
    }

    fn has_integer(&self, number: i64) -> bool {
        self.has_lowest != (self.cuts.partition_point(|&cut| cut <= number) % 2 == 1)
    }

    fn combine(&self, other: &Self, keeps: fn(bool, bool) -> bool) -> Self {
        let has_lowest = keeps(self.has_lowest, other.has_lowest);
        let mut cuts = [&self.cuts[..], &other.cuts].concat();
        cuts.sort_unstable();
        let mut is_inside = has_lowest;
        cuts.retain(|&cut| {
            let is_now_inside = keeps(self.has_integer(cut), other.has_integer(cut));
            std::mem::replace(&mut is_inside, is_now_inside) != is_now_inside
        });

        let has_unlisted = keeps(self.has_unlisted, other.has_unlisted);
        let mut listed = Vec::new();
        let mut ours = self.listed.iter().peekable();
        let mut theirs = other.listed.iter().peekable();
        while let Some(&word) = ours.peek().into_iter().chain(theirs.peek()).min() {
            let in_ours = self.has_unlisted != ours.next_if_eq(&word).is_some();
            let in_theirs = other.has_unlisted != theirs.next_if_eq(&word).is_some();
            if keeps(in_ours, in_theirs) != has_unlisted {
                listed.push(word.clone());
            }
        }
        Self { has_lowest, cuts, has_unlisted, listed }
    }
}

/// A set among some [`Sets`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SetId(u32);

impl SetId {
    pub(crate) const EMPTY: Self = Self(0);
    pub(crate) const ALL: Self = Self(1);

    pub(crate) fn complement(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// Sets by number, so that each operation on them is worked out once. A set and its complement differ in the last bit.
pub(crate) struct Sets {
    by_number: Vec<Rc<Set>>,
    numbers: FxHashMap<Rc<Set>, SetId>,
    intersections: FxHashMap<(SetId, SetId), SetId>,
}

impl Default for Sets {
    fn default() -> Self {
        let mut sets = Self {
            by_number: Vec::new(),
            numbers: FxHashMap::default(),
            intersections: FxHashMap::default(),
        };
        sets.number(Set::default());
        sets
    }
}

impl Sets {
    pub(crate) fn number(&mut self, set: Set) -> SetId {
        if let Some(&known) = self.numbers.get(&set) {
            return known;
        }

        let number = SetId(u32::try_from(self.by_number.len()).expect("the limit on steps bounds the sets"));
        let complement = Rc::new(set.complement());
        for (added, id) in [(Rc::new(set), number), (complement, number.complement())] {
            self.numbers.insert(Rc::clone(&added), id);
            self.by_number.push(added);
        }
        number
    }

    pub(crate) fn and(&mut self, first: SetId, second: SetId) -> SetId {
        let key = (first.min(second), first.max(second));
        match key {
            (SetId::EMPTY, _) => SetId::EMPTY,
            (SetId::ALL, other) => other,
            _ if first == second => first,
            _ if first == second.complement() => SetId::EMPTY,
            _ => self.intersections.get(&key).copied().unwrap_or_else(|| {
                let both = self.number(self[first].and(&self[second]));
                self.intersections.insert(key, both);
                both
            }),
        }
    }

    pub(crate) fn or(&mut self, first: SetId, second: SetId) -> SetId {
        self.and(first.complement(), second.complement()).complement()
    }
}

impl std::ops::Index<SetId> for Sets {
    type Output = Set;

    fn index(&self, id: SetId) -> &Set {
        &self.by_number[id.0 as usize]
    }
}
