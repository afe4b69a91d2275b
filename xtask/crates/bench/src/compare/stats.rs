//! How unlikely it is that two lists of values come from the same build.

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::line::count_to_f64;
use crate::metric::split;

/// With at least this many values, the highest and the lowest fifth can be trimmed.
const TRIMMED_FROM: usize = 5;

/// What a metric's name and unit say of its noise.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Noise {
    /// The same input gives the same value.
    Size,
    /// Such as instructions, which may or may not repeat exactly.
    Count,
    Memory,
    /// A time, or any unit that isn't recognised.
    Time,
}

/// The verdict on one metric, before the correction for their number.
pub(super) struct Test {
    /// The two-sided p-value.
    pub(super) p: f64,
    pub(super) is_rise: bool,
    /// The estimates if they are of logarithms, and so describe a ratio. Otherwise this is empty.
    ratios: Vec<Estimate>,
}

/// A difference, its standard error, and the degrees of freedom of their quotient.
#[derive(Clone, Copy)]
struct Estimate {
    difference: f64,
    error: f64,
    freedom: f64,
}

impl Noise {
    pub(crate) fn of(metric: &str, unit: Option<&str>) -> Self {
        let measure = match split(metric) {
            (_, "") => metric.to_lowercase(),
            (_, measure) => measure.to_lowercase(),
        };
        let starts = |words: &[&str]| words.iter().any(|word| measure.starts_with(word));
        match unit {
            Some("B") | None if starts(&["bytes", "lines", "size"]) => Self::Size,
            _ if ["rss", "mem", "heap", "peak"].iter().any(|word| measure.contains(word)) => Self::Memory,
            Some("B") => Self::Size,
            None if !measure.contains("clock") && !measure.contains("time") => Self::Count,
            _ => Self::Time,
        }
    }

    /// The smallest standard deviation that is assumed, as a share of the value, since a few runs can agree by chance.
    pub(crate) fn floor(self) -> f64 {
        match self {
            Self::Size | Self::Count => 1e-5,
            Self::Memory | Self::Time => 0.003,
        }
    }

    /// The step of a coarse clock, such as gcc's, or else zero. It hides half a step of noise, and a difference of one.
    pub(crate) fn clock_step<'v>(self, values: &(impl Iterator<Item = &'v f64> + Clone)) -> f64 {
        if self != Self::Time {
            return 0.0;
        }

        let is_whole = |steps: f64| (steps.round() - steps).abs() <= 1e-6 * steps.abs().min(1.0);
        let is_step = |step: &f64| values.clone().all(|value| is_whole(value / step));
        [0.01, 1e-3, 1e-4].into_iter().find(is_step).unwrap_or(0.0)
    }
}

impl Test {
    /// Runs up to three tests and takes the smallest p-value, multiplied by their number.
    ///
    /// Welch's test is the most sensitive where noise is mild, Yuen's where a few runs were disturbed, and the paired
    /// test where the machine drifted.
    pub(super) fn new(old: &[f64], new: &[f64], noise: Noise, is_paired: bool) -> Self {
        let all = || old.iter().chain(new);
        let are_ratios = all().all(|&value| value > 0.0);
        let level = all().map(|value| value.abs()).fold(0.0, f64::max);
        let scaled = |values: &[f64]| {
            values.iter().map(|&value| if are_ratios { value.ln() } else { value }).collect::<Vec<_>>()
        };
        let step = noise.clock_step(&all());
        let floor = |values: &[f64]| {
            if are_ratios {
                noise.floor().max(step / 2.0 / mean(values))
            } else {
                (noise.floor() * level).max(step / 2.0)
            }
        };

        let before = scaled(old);
        let after = scaled(new);
        let floors = [floor(old), floor(new)];
        let mut estimates = vec![unpaired(&before, &after, floors, 0)];
        if before.len().min(after.len()) >= TRIMMED_FROM {
            estimates.push(unpaired(&before, &after, floors, 20));
        }
        if is_paired {
            estimates.push(paired(&before, &after, floors));
        }

        let results = estimates.iter().map(|estimate| (estimate.p(), estimate.difference > 0.0));
        let (best_p, is_rise) =
            results.min_by(|left, right| left.0.total_cmp(&right.0)).unwrap_or((1.0, false));
        let is_within_one_step = (mean(new) - mean(old)).abs() <= step * 1.001;
        let p = if is_within_one_step { 1.0 } else { best_p * count_to_f64(estimates.len()) };
        Self { p, is_rise, ratios: if are_ratios { estimates } else { Vec::new() } }
    }
}

/// The rise, in percent, that the metric with median noise would need to be significant at `level`.
pub(super) fn sensitivity<'t>(tests: impl Iterator<Item = &'t Test>, level: f64) -> Option<f64> {
    let error = |test: &Test| test.ratios.iter().map(|estimate| estimate.error).fold(f64::MAX, f64::min);
    let mut tests: Vec<_> = tests.filter(|test| !test.ratios.is_empty()).collect();
    tests.sort_by(|left, right| error(left).total_cmp(&error(right)));
    let estimates = &tests.get(tests.len() / 2)?.ratios;

    let level = level / count_to_f64(estimates.len());
    let needed = |estimate: &Estimate| {
        Some(-StudentsT::new(0.0, 1.0, estimate.freedom).ok()?.inverse_cdf(level / 2.0) * estimate.error)
    };
    let least = estimates.iter().filter_map(needed).min_by(f64::total_cmp)?;
    let percent = least.exp_m1() * 100.0;
    if percent.is_finite() { Some(percent) } else { None }
}

impl Estimate {
    fn p(&self) -> f64 {
        p_value((self.difference / self.error).abs(), self.freedom)
    }
}

/// The paired t-test.
fn paired(old: &[f64], new: &[f64], floors: [f64; 2]) -> Estimate {
    let differences: Vec<_> = old.iter().zip(new).map(|(old, new)| new - old).collect();
    let (difference, variance, freedom) = summary(&differences, floors[0].hypot(floors[1]), 0);
    Estimate { difference, error: variance.sqrt(), freedom }
}

/// Welch's test, or Yuen's if `trimmed` percent of the values are removed from each end.
fn unpaired(a: &[f64], b: &[f64], floors: [f64; 2], trimmed: usize) -> Estimate {
    let (old, old_variance, old_freedom) = summary(a, floors[0], trimmed);
    let (new, new_variance, new_freedom) = summary(b, floors[1], trimmed);
    let variance = old_variance + new_variance;
    let share = old_variance / variance;
    // With sides of one size, unequal noise does Student's test little harm, and in few runs it finds far more.
    let freedom = if a.len() == b.len() {
        old_freedom + new_freedom
    } else {
        1.0 / (share.powi(2) / old_freedom + (1.0 - share).powi(2) / new_freedom)
    };
    Estimate { difference: new - old, error: variance.sqrt(), freedom }
}

/// The trimmed mean, its variance, and its degrees of freedom.
fn summary(values: &[f64], floor: f64, trimmed: usize) -> (f64, f64, f64) {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let cut = sorted.len() * trimmed / 100;
    let kept = &sorted[cut..sorted.len() - cut];
    let clamped: Vec<_> = sorted.iter().map(|value| value.clamp(kept[0], kept[kept.len() - 1])).collect();

    let count = count_to_f64(kept.len());
    (mean(kept), (squares(&clamped) / (count - 1.0)).max(floor * floor) / count, count - 1.0)
}

pub(crate) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / count_to_f64(values.len())
}

/// The sum of the squares of the values' distances from their mean.
pub(crate) fn squares(values: &[f64]) -> f64 {
    let middle = mean(values);
    values.iter().map(|value| (value - middle).powi(2)).sum()
}

/// The two-sided p-value of Student's t.
pub(crate) fn p_value(t: f64, freedom: f64) -> f64 {
    match StudentsT::new(0.0, 1.0, freedom) {
        // Below 2 the chance is above any that counts, and most metrics are there.
        Ok(distribution) if t > 2.0 && t.is_finite() => 2.0 * distribution.sf(t),
        _ => 1.0,
    }
}

#[cfg(test)]
mod tests {
    use super::unpaired;

    /// The values are those of `scipy.stats.ttest_ind(a, b, equal_var=False, trim=...)`.
    #[test]
    fn the_tests_of_welch_and_yuen_are_as_published() {
        let a = [10.1, 9.8, 10.3, 10.0, 9.9, 10.2, 10.4, 9.7, 10.05, 12.5];
        let b = [10.9, 11.2, 10.7, 11.0, 11.4, 10.8, 11.1, 10.95, 11.3];
        for (trimmed, p) in [(0, 1.783_585_2e-2), (20, 1.541_119_3e-5)] {
            let found = unpaired(&a, &b, [0.0; 2], trimmed).p();
            assert!((found / p - 1.0).abs() < 1e-6, "{found}");
        }
    }
}
