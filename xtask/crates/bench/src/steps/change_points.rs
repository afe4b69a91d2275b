//! Finding where a noisy metric's level changes, over its whole series.
//!
//! Repeats of one commit agree better than commits do, since they share the machine's state and the layout of the code. So
//! a step is judged against the noise between commits.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use statrs::function::factorial::ln_binomial;

use crate::compare::FALSE_ALARMS;
use crate::compare::stats::{Noise, p_value, squares};
use crate::line::count_to_f64;
use crate::samples::{Series, median};

/// A short history can't show its noise, so the usual noise counts as this many more commits.
const PRIOR_COMMITS: f64 = 2.0;
/// The least share of runs that is taken to be disturbed, as by a busy machine.
const MIN_SPIKE_RATE: f64 = 0.03;
/// A level between two others that lasts no longer is counted as a disturbance.
const LONGEST_SPIKE: usize = 2;
/// A step of so many standard deviations isn't the tail of the noise.
const OUTLIER_DEVIATIONS: f64 = 5.0;
/// At either end of a series, a change by this factor is believed at once.
const CERTAIN_FACTOR: f64 = 2.0;

/// One metric at each commit, oldest first.
pub(crate) struct Track {
    medians: Vec<f64>,
    /// The medians' logarithms or, if some aren't positive, their shares of the largest.
    values: Vec<f64>,
    are_logarithms: bool,
    prior_variance: f64,
    least_variance: f64,
    clock_step: f64,
}

/// A change of level.
#[derive(Debug)]
pub(crate) struct Cut {
    /// The position of the last commit at the old level.
    pub(crate) before: usize,
    /// The position of the first commit at the new level. Any commits between the two were disturbed, or are part of
    /// the way there.
    pub(crate) after: usize,
    pub(crate) old: f64,
    pub(crate) new: f64,
    pub(crate) confidence: f64,
}

/// Neighbouring commits that are taken to have one level.
#[derive(Clone)]
struct Segment {
    commits: Range<usize>,
    sum: f64,
    previous: Option<usize>,
}

/// The cuts of each track. The chance of any in tracks that are flat is below [`FALSE_ALARMS`].
pub(crate) fn find(tracks: &[Track]) -> Vec<Vec<Cut>> {
    let level = FALSE_ALARMS / count_to_f64(tracks.len());
    let all: Vec<_> = tracks.iter().map(|track| track.segments(&track.values, level)).collect();

    let inner = all.iter().flat_map(|segments| segments.iter().take(segments.len() - 1).skip(1));
    let spikes: usize = inner.map(ExactSizeIterator::len).filter(|&length| length <= LONGEST_SPIKE).sum();
    let commits: usize = tracks.iter().map(|track| track.values.len()).sum();
    // Smaller disturbances hide in the noise, and may be half of all.
    let spike_rate = (2.0 * count_to_f64(spikes) / count_to_f64(commits)).clamp(MIN_SPIKE_RATE, 0.25);

    tracks.iter().zip(all).map(|(track, segments)| track.cuts(segments, spike_rate, level)).collect()
}

impl Track {
    /// There are at least two commits.
    pub(crate) fn new(commits: &[&Series], noise: Noise) -> Self {
        let medians: Vec<_> = commits.iter().map(|series| series.median()).collect();
        let are_logarithms = medians.iter().all(|&value| value > 0.0);
        let greatest = medians.iter().map(|value| value.abs()).fold(f64::MIN_POSITIVE, f64::max);
        let values =
            medians.iter().map(|&value| if are_logarithms { value.ln() } else { value / greatest }).collect();

        let scale = if are_logarithms { median(&medians) } else { greatest };
        let repeated = commits.iter().filter(|series| series.values.len() > 1);
        let variances: Vec<_> = repeated
            .map(|series| {
                squares(&series.values) / count_to_f64(series.values.len() * (series.values.len() - 1))
            })
            .collect();
        let within = if variances.is_empty() { 0.0 } else { median(&variances) / scale.powi(2) };

        let usual: f64 = match noise {
            Noise::Time => 0.04,
            Noise::Memory => 0.02,
            Noise::Size | Noise::Count => 0.005,
        };
        let clock_step = noise.clock_step(&commits.iter().flat_map(|series| &series.values));
        let least_variance = noise.floor().max(clock_step / 2.0 / scale).powi(2);
        Self {
            medians,
            values,
            are_logarithms,
            prior_variance: usual.powi(2) + within,
            least_variance,
            clock_step,
        }
    }

    /// Drops the levels that are too short to be told from a disturbance, until none is left.
    fn cuts(&self, mut segments: Vec<Range<usize>>, spike_rate: f64, level: f64) -> Vec<Cut> {
        let mut kept: Vec<_> = (0..self.values.len()).collect();
        let mut values = self.values.clone();
        while segments.len() > 1 {
            let variance = self.variance(residual(&values, &segments), values.len(), segments.len()).0;
            let mut doubtful = Vec::new();
            for pair in segments.windows(2) {
                let shorter = if pair[0].len() < pair[1].len() { &pair[0] } else { &pair[1] };
                // The same as commits, with those between them that were dropped.
                let spans = [&pair[0], &pair[1]]
                    .map(|segment| &self.values[kept[segment.start]..=kept[segment.end - 1]]);
                let is_at_end = shorter.start == 0 || shorter.end == values.len();
                if self.chance_of_disturbance(spans, is_at_end, variance, spike_rate) > level {
                    doubtful.push(shorter.clone());
                }
            }
            doubtful.dedup();
            let Some(shortest) = doubtful.iter().map(ExactSizeIterator::len).min() else { break };

            // Without the shortest, the others may join and last long enough.
            for segment in doubtful.into_iter().rev().filter(|segment| segment.len() == shortest) {
                kept.drain(segment.clone());
                values.drain(segment);
            }
            segments = self.segments(&values, level);
        }

        let residual = residual(&values, &segments);
        let level_of = |segment: &Range<usize>| {
            median(&kept[segment.clone()].iter().map(|&commit| self.medians[commit]).collect::<Vec<_>>())
        };
        let cuts = segments.windows(2).map(|pair| {
            let first = Segment::of(&values, pair[0].clone());
            let second = Segment::of(&values, pair[1].clone());
            let chance = self.chance(first.distance(&second), residual, values.len(), segments.len());
            Cut {
                before: kept[pair[0].end - 1],
                after: kept[pair[1].start],
                old: level_of(&pair[0]),
                new: level_of(&pair[1]),
                confidence: (1.0 - chance * FALSE_ALARMS / level).max(0.0),
            }
        });
        cuts.filter(|cut| (cut.new - cut.old).abs() > self.clock_step * 1.001).collect()
    }

    /// The chance that the shorter of two levels is only disturbed runs in a row, whatever the shape of the noise.
    fn chance_of_disturbance(
        &self,
        spans: [&[f64]; 2],
        is_at_end: bool,
        variance: f64,
        spike_rate: f64,
    ) -> f64 {
        let [old, new] = spans.map(median);
        let far = if self.are_logarithms { CERTAIN_FACTOR.ln() } else { 1.0 / CERTAIN_FACTOR };
        if is_at_end && (new - old).abs() >= far * 0.999 {
            return 0.0;
        }

        let [strays, arrived] =
            spans.map(|span| span.iter().filter(|&&value| (value - old) / (new - old) >= 0.5).count());
        let [before, after] = spans.map(<[f64]>::len);
        let mut chance = 2.0 * chance_of_order(before, after, strays, arrived);
        // A few commits can't show by their order alone even a step that dwarfs the noise.
        if strays == 0 && arrived == after && (new - old).abs() >= OUTLIER_DEVIATIONS * variance.sqrt() {
            chance = chance.min(spike_rate.powf(count_to_f64(before.min(after))));
        }
        chance * count_to_f64(if is_at_end { 2 } else { self.values.len() })
    }

    /// Starts with a segment for each commit, and joins the most alike neighbours until all that remain surely differ.
    fn segments(&self, values: &[f64], level: f64) -> Vec<Range<usize>> {
        // Each is kept at the position of its first commit, until it is joined to the one before.
        let mut segments: Vec<_> =
            (0..values.len()).map(|position| Some(Segment::of(values, position..position + 1))).collect();
        let distance_at = |segments: &[Option<Segment>], start: usize| {
            let second = segments.get(start)?.as_ref()?;
            // The bits of numbers that aren't negative sort as the numbers do.
            Some(segments[second.previous?].as_ref()?.distance(second).to_bits())
        };
        let mut nearest: BinaryHeap<_> = (1..values.len())
            .filter_map(|start| Some(Reverse((distance_at(&segments, start)?, start))))
            .collect();

        let mut count = values.len();
        let mut residual = 0.0;
        while let Some(Reverse((bits, start))) = nearest.pop() {
            if distance_at(&segments, start) != Some(bits) {
                continue;
            }
            let distance = f64::from_bits(bits);
            if self.chance(distance, residual, values.len(), count) <= level {
                break;
            }

            let Some((first, end)) = join(&mut segments, start) else { continue };
            nearest.extend(
                [first, end]
                    .into_iter()
                    .filter_map(|position| Some(Reverse((distance_at(&segments, position)?, position)))),
            );
            residual += distance;
            count -= 1;
        }

        let mut found: Vec<_> = segments.into_iter().flatten().map(|segment| segment.commits).collect();
        for second in 1..found.len() {
            let boundary = best_boundary(values, found[second - 1].start..found[second].end);
            found[second - 1].end = boundary;
            found[second].start = boundary;
        }
        found
    }

    /// The chance that noise alone gives as large a distance, at any place in the series.
    fn chance(&self, distance: f64, residual: f64, commits: usize, segments: usize) -> f64 {
        let (variance, freedom) = self.variance(residual, commits, segments);
        p_value((distance / variance).sqrt(), freedom) * count_to_f64(commits - 1)
    }

    /// The variance of a commit around its level, and its degrees of freedom.
    fn variance(&self, residual: f64, commits: usize, segments: usize) -> (f64, f64) {
        let freedom = count_to_f64(commits - segments) + PRIOR_COMMITS;
        let variance = (residual + PRIOR_COMMITS * self.prior_variance) / freedom;
        (variance.max(self.least_variance), freedom)
    }
}

impl Segment {
    fn of(values: &[f64], commits: Range<usize>) -> Self {
        Self { sum: values[commits.clone()].iter().sum(), previous: commits.start.checked_sub(1), commits }
    }

    /// By how much joining the two would raise the sum of the squared distances from the level.
    fn distance(&self, other: &Self) -> f64 {
        let first = count_to_f64(self.commits.len());
        let second = count_to_f64(other.commits.len());
        (self.sum / first - other.sum / second).powi(2) * first * second / (first + second)
    }
}

/// The sum of the squared distances of the values from their segments' levels.
fn residual(values: &[f64], segments: &[Range<usize>]) -> f64 {
    segments.iter().map(|segment| squares(&values[segment.clone()])).sum()
}

/// Fisher's exact test: the chance that, in any order, at least `arrived` of the values past the middle come after the cut.
fn chance_of_order(before: usize, after: usize, strays: usize, arrived: usize) -> f64 {
    let ways = |all: usize, drawn: usize| ln_binomial(all as u64, drawn as u64);
    let past = strays + arrived;
    let chance =
        |later: usize| (ways(after, later) + ways(before, past - later) - ways(before + after, past)).exp();
    (arrived..=past.min(after)).map(chance).sum()
}

/// Joins the segment at `start` to the one before, and returns where they start and end.
fn join(segments: &mut [Option<Segment>], start: usize) -> Option<(usize, usize)> {
    let second = segments[start].take()?;
    let first = segments[second.previous?].as_mut()?;
    first.commits.end = second.commits.end;
    first.sum += second.sum;

    if let Some(Some(next)) = segments.get_mut(second.commits.end) {
        next.previous = second.previous;
    }
    Some((second.previous?, second.commits.end))
}

/// The position that divides some commits best. Joining neighbours may leave a boundary a commit or two away from it.
fn best_boundary(values: &[f64], commits: Range<usize>) -> usize {
    let mut first = Segment::of(values, commits.start..commits.start);
    let mut second = Segment::of(values, commits.clone());
    let mut best = (f64::MIN, commits.start + 1);
    for boundary in commits.skip(1) {
        first.commits.end = boundary;
        first.sum += values[boundary - 1];
        second.commits.start = boundary;
        second.sum -= values[boundary - 1];
        if first.distance(&second) > best.0 {
            best = (first.distance(&second), boundary);
        }
    }
    best.1
}
