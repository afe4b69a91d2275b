//! Sets of opset versions.

use std::fmt;
use std::num::NonZeroU32;

use opsheet_engine::{Set, Word};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Some opset versions: a range with both ends included, which may have gaps.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Opsets {
    /// The first, if there is a lower bound.
    pub min: Option<u32>,
    /// The last, if there is an upper bound.
    pub max: Option<u32>,
    /// A bit for each missing version between them.
    #[serde(rename = "except", default, skip_serializing_if = "is_zero")]
    #[serde(serialize_with = "serialize_gaps", deserialize_with = "deserialize_gaps")]
    gaps: u128,
}

impl Opsets {
    /// A gap is kept only below this version. A later gap is lost.
    const GAPS_BELOW: u32 = u128::BITS;

    /// Whether a version is among them.
    pub fn contains(self, version: u32) -> bool {
        self.spans(version) && self.gaps.unbounded_shr(version) & 1 == 0
    }

    pub(crate) fn range(min: Option<u32>, max: Option<u32>) -> Self {
        Self { min, max, gaps: 0 }
    }

    /// The versions that pass a test, if any does. The result for opset 127 is assumed for all later ones.
    #[doc(hidden)]
    pub fn passing(test: impl FnMut(&u32) -> bool) -> Option<Self> {
        let versions: Vec<_> = (1..Self::GAPS_BELOW).filter(test).collect();
        let last = *versions.last()?;
        let max = if last + 1 < Self::GAPS_BELOW { Some(last) } else { None };

        let range = Self::range(versions.first().copied(), max);
        Some(range.keeping(|version| versions.binary_search(&version).is_ok()))
    }

    /// The versions in a set of the engine's, unless it has all or none.
    pub(crate) fn of_set(set: &Set) -> Option<Self> {
        let is_among = |version: &u32| set.contains(&Word::Integer((*version).into()));
        let opsets = Self::passing(is_among)?;
        if opsets == Self::range(Some(1), None) { None } else { Some(opsets) }
    }

    pub(crate) fn to_set(self) -> Set {
        let gaps = Set::of(self.gaps().map(|gap| Word::Integer(gap.into())));
        Set::range(self.min.map(i64::from), self.max.map(i64::from)).without(&gaps)
    }

    /// Reads `13+`, `7-12`, `9`, or several of these with commas between them.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split(',');
        let mut opsets = Self::parse_range(parts.next()?)?;
        for part in parts {
            opsets = opsets.or(Self::parse_range(part)?);
        }
        Some(opsets)
    }

    fn parse_range(text: &str) -> Option<Self> {
        let version = |text: &str| text.trim().parse().ok().map(NonZeroU32::get);
        if let Some(min) = text.trim().strip_suffix('+') {
            return Some(Self::range(Some(version(min)?), None));
        }

        let (min, max) = text.split_once(['-', '–']).unwrap_or((text, text));
        let min = version(min)?;
        let max = version(max)?;
        if min <= max { Some(Self::range(Some(min), Some(max))) } else { None }
    }

    /// The versions that are in both.
    pub(crate) fn and(self, other: Self) -> Self {
        Self::range(self.min.max(other.min), self.max.into_iter().chain(other.max).min())
            .keeping(|version| self.contains(version) && other.contains(version))
    }

    /// The versions that are in either.
    pub(crate) fn or(self, other: Self) -> Self {
        Self::range(self.min.min(other.min), self.max.zip(other.max).map(|(left, right)| left.max(right)))
            .keeping(|version| self.contains(version) || other.contains(version))
    }

    pub(crate) fn gaps(self) -> impl Iterator<Item = u32> {
        bits(self.gaps)
    }

    fn spans(self, version: u32) -> bool {
        self.min.is_none_or(|min| min <= version) && self.max.is_none_or(|max| version <= max)
    }

    fn keeping(self, keeps: impl Fn(u32) -> bool) -> Self {
        let missing = (1..Self::GAPS_BELOW).filter(|&version| self.spans(version) && !keeps(version));
        Self { gaps: missing.map(|version| 1 << version).sum(), ..self }
    }
}

/// `1-5, 9, 13+`, or `none`.
impl fmt::Display for Opsets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let starts = std::iter::once(self.min.unwrap_or(1)).chain(self.gaps().map(|gap| gap + 1));
        let ends = self.gaps().map(|gap| Some(gap - 1)).chain([self.max]);

        let mut runs = Vec::new();
        for (start, end) in starts.zip(ends) {
            match end {
                None => runs.push(format!("{start}+")),
                Some(end) if start == end => runs.push(start.to_string()),
                Some(end) if start < end => runs.push(format!("{start}-{end}")),
                // Two adjacent gaps have nothing between them.
                Some(_) => {}
            }
        }
        f.write_str(&if runs.is_empty() { "none".to_owned() } else { runs.join(", ") })
    }
}

fn bits(set: u128) -> impl Iterator<Item = u32> {
    (0..u128::BITS - set.leading_zeros()).filter(move |bit| set >> bit & 1 == 1)
}

fn is_zero(gaps: &u128) -> bool {
    *gaps == 0
}

fn serialize_gaps<S: Serializer>(gaps: &u128, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(bits(*gaps))
}

fn deserialize_gaps<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u128, D::Error> {
    let versions = Vec::<u32>::deserialize(deserializer)?;
    Ok(versions.into_iter().fold(0, |gaps, version| gaps | 1_u128.unbounded_shl(version)))
}
