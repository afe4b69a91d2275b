//! The functions, templates and headers behind some changes.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::text::count;
use serde::Serialize;

use super::{Change, Style};
use crate::metric::{COPIES, Detail, LARGEST, OTHERS, benchmark, detail, is_whole, owner_of, split};
use crate::samples::Samples;
use crate::table::amount;

const MAX_CAUSES: usize = 10;
/// A cause with a smaller share of the largest one's weight is left out.
const MIN_SHARE: f64 = 0.1;
/// How the names of the standard libraries' functions start.
const STANDARD: [&str; 6] = ["alloc::", "core::", "hashbrown::", "std::", "__gnu_cxx::", "usr/"];

/// A function, symbol, template or header that changed. All but symbols are summed over a benchmark's modules.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Cause {
    kind: Detail,
    name: String,
    /// The topics of the modules or artifacts in which it changed.
    modules: Vec<String>,
    /// In bytes, or for a template or header in seconds.
    difference: f64,
    /// This is `None` if the item was too small to be recorded. The difference is then a lower bound.
    old_copies: Option<f64>,
    new_copies: Option<f64>,
    /// The difference as a share of all details of its kind.
    #[serde(skip)]
    weight: f64,
}

/// One side's details of one kind in one module.
#[derive(Default)]
struct Inventory<'s> {
    /// The amount and the copies.
    by_name: BTreeMap<&'s str, (f64, f64)>,
    /// The amount of the largest item that wasn't recorded, if there was one.
    cutoff: Option<f64>,
    total: f64,
}

/// Finds the causes in the modules that have one of `changes`, or that only one side has.
///
/// The largest come first, except that the project's own code leads the standard library code that it instantiates.
pub(crate) fn causes(old: &Samples, new: &Samples, changes: &[&Change]) -> Vec<Cause> {
    let sides = [old, new].map(inventories);
    if sides.iter().all(BTreeMap::is_empty) {
        return Vec::new();
    }
    let topics =
        [old, new].map(|side| side.metrics.keys().map(|metric| split(metric).0).collect::<BTreeSet<_>>());
    let measured = sides
        .each_ref()
        .map(|side| side.keys().map(|&(owner, kind)| (benchmark(owner), kind)).collect::<BTreeSet<_>>());

    let keys: BTreeSet<_> = sides.iter().flat_map(BTreeMap::keys).collect();
    let changed = ChangedTopics::new(changes);

    let mut by_name = BTreeMap::<_, Cause>::new();
    let mut totals = BTreeMap::<_, f64>::new();
    let empty = Inventory::default();
    for key @ &(owner, kind) in keys {
        // A side that has the module but no details of it was measured without them.
        let inventory = |side: usize| match sides[side].get(key) {
            None if !topics[side].contains(owner) => Some(&empty),
            recorded => recorded,
        };
        let Some((before, after)) = inventory(0).zip(inventory(1)) else { continue };
        *totals.entry((benchmark(owner), kind)).or_default() += before.total.max(after.total);

        let has_benchmark = |side: usize| measured[side].contains(&(benchmark(owner), kind));
        let is_new_or_removed =
            sides.iter().any(|side| !side.contains_key(key)) && has_benchmark(0) && has_benchmark(1);
        let is_relevant = changed.has(owner, kind) || (is_new_or_removed && !kind.is_time());
        if !is_relevant {
            continue;
        }

        for &name in before.by_name.keys().chain(after.by_name.keys()).collect::<BTreeSet<_>>() {
            // An object file and the library that it is linked into have the same symbols.
            let place = if kind == Detail::Symbol { owner } else { "" };
            let cause = by_name
                .entry((benchmark(owner), kind, name, place))
                .or_insert_with(|| Cause::new(kind, name));
            cause.add(owner, before, after);
        }
    }

    let weighed = by_name.into_iter().map(|((benchmark, kind, ..), cause)| Cause {
        weight: cause.difference / totals[&(benchmark, kind)].max(f64::MIN_POSITIVE),
        ..cause
    });
    ranked(weighed.collect(), changes)
}

fn ranked(mut causes: Vec<Cause>, changes: &[&Change]) -> Vec<Cause> {
    // Something that shrank can't explain a growth, nor the reverse.
    let sign = changes.first().map(|change| (change.new - change.old).signum());
    causes.retain(|cause| cause.difference != 0.0 && sign.is_none_or(|sign| cause.difference * sign > 0.0));

    let largest = causes.iter().map(|cause| cause.weight.abs()).fold(0.0, f64::max);
    causes.retain(|cause| cause.weight.abs() >= largest * MIN_SHARE);
    causes.sort_by(|left, right| right.weight.abs().total_cmp(&left.weight.abs()));

    let mut seen = BTreeSet::new();
    causes.retain(|cause| seen.insert((cause.kind, cause.name.clone())));

    if let Some(first_of_project) = causes.iter().position(|cause| !cause.is_standard()) {
        causes[..=first_of_project].rotate_right(1);
    }
    causes.truncate(MAX_CAUSES);
    causes
}

/// Where something changed.
struct ChangedTopics<'c> {
    topics: BTreeSet<&'c str>,
    /// The modules and benchmarks whose time changed.
    timed: BTreeSet<&'c str>,
}

impl<'c> ChangedTopics<'c> {
    fn new(changes: &[&'c Change]) -> Self {
        let times = changes.iter().filter(|change| change.unit.as_deref() == Some("s"));
        let timed = times.map(|change| match change.owner_topic() {
            topic if is_whole(topic) => benchmark(topic),
            topic => topic,
        });
        Self { topics: changes.iter().map(|change| change.owner_topic()).collect(), timed: timed.collect() }
    }

    /// Times vary by themselves, so they explain only a change of time.
    fn has(&self, owner: &str, kind: Detail) -> bool {
        let topics = if kind.is_time() { &self.timed } else { &self.topics };
        topics.contains(owner_of(owner)) || topics.contains(benchmark(owner))
    }
}

fn inventories(side: &Samples) -> BTreeMap<(&str, Detail), Inventory<'_>> {
    let mut all = BTreeMap::<_, Inventory<'_>>::new();
    for (metric, series) in &side.metrics {
        let Some(detail) = detail(metric) else { continue };
        let inventory = all.entry((detail.owner, detail.kind)).or_default();
        let value = series.median();
        match (detail.name, detail.measure) {
            (OTHERS, LARGEST) => inventory.cutoff = Some(value),
            (OTHERS, _) => inventory.total += value,
            (name, COPIES) => inventory.by_name.entry(name).or_insert((0.0, 1.0)).1 = value,
            (name, _) => {
                inventory.by_name.entry(name).or_insert((0.0, 1.0)).0 = value;
                inventory.total += value;
            }
        }
    }
    all
}

impl Inventory<'_> {
    /// The amount and the copies of a name. If it may have been too small to record, it is assumed to be as close to
    /// its amount in `other` as possible.
    fn get(&self, name: &str, other: &Self) -> (f64, Option<f64>) {
        match (self.by_name.get(name), self.cutoff) {
            (Some(&(amount, copies)), _) => (amount, Some(copies)),
            (None, Some(cutoff)) => {
                (other.by_name.get(name).map_or(0.0, |&(amount, _)| amount.min(cutoff)), None)
            }
            (None, None) => (0.0, Some(0.0)),
        }
    }
}

impl Cause {
    fn new(kind: Detail, name: &str) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            modules: Vec::new(),
            difference: 0.0,
            old_copies: Some(0.0),
            new_copies: Some(0.0),
            weight: 0.0,
        }
    }

    fn add(&mut self, module: &str, before: &Inventory<'_>, after: &Inventory<'_>) {
        let (old, old_copies) = before.get(&self.name, after);
        let (new, new_copies) = after.get(&self.name, before);
        if old.total_cmp(&new).is_eq() {
            return;
        }

        self.modules.push(module.to_owned());
        self.difference += new - old;
        self.old_copies = self.old_copies.zip(old_copies).map(|(sum, copies)| sum + copies);
        self.new_copies = self.new_copies.zip(new_copies).map(|(sum, copies)| sum + copies);
    }

    fn is_standard(&self) -> bool {
        let name = self.name.trim_start_matches(['<', '&']);
        // In `<T as core::Trait>::method`, the type is a parameter or a primitive, so the trait decides.
        let path = match name.split_once(" as ") {
            Some((owner, trait_path)) if !owner.contains("::") => trait_path,
            _ => name,
        };
        STANDARD.iter().any(|start| path.starts_with(start))
    }

    /// As in `padded: 0 → 200 copies, +161 KiB of LLVM IR in build/crate/demo/lib`.
    pub(crate) fn sentence(&self, style: Style) -> String {
        let copies = match (self.old_copies, self.new_copies) {
            _ if self.kind == Detail::Header => String::new(),
            (Some(0.0), Some(1.0)) => "new, ".to_owned(),
            (Some(1.0), Some(0.0)) => "removed, ".to_owned(),
            (Some(old), Some(new)) if old.total_cmp(&new).is_ne() => format!("{old} → {new} copies, "),
            (_, Some(new)) if new > 1.0 => format!("{new} copies, "),
            _ => String::new(),
        };
        let bound = if self.old_copies.is_some() && self.new_copies.is_some() { "" } else { "at least " };
        let sign = if self.difference > 0.0 { "+" } else { "-" };
        let difference = amount(self.difference.abs(), Some(if self.kind.is_time() { "s" } else { "B" }));

        let what = match self.kind {
            Detail::Function => " of LLVM IR",
            Detail::Symbol => " of code and data",
            Detail::Template => " to instantiate",
            Detail::Header => " to parse",
        };
        let place = match &self.modules[..] {
            [only] => (style.name)(only),
            all => count(all.len(), "module"),
        };
        format!("{}: {copies}{bound}{sign}{difference}{what} in {place}", (style.code)(&self.name))
    }
}
