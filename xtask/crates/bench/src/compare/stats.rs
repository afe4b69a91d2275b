//! How unlikely it is that two lists of values come from the same build.

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::line::size;
use crate::metric::split;

/// From this many values on, the highest and the lowest fifth can be left out.
const TRIMMED_FROM: usize = 5;

/// What a metric's name and unit say of its noise.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Noise {
    /// The same input gives the same value.
    Size,
    /// Such as instructions, which may or may not repeat exactly.
    Count,
    Memory,
    /// Or any other unit.
    Time,
}

/// The verdict on one metric, before the correction for their number.
pub(super) struct Test {
    /// Two-sided.
    pub(super) p: f64,
    pub(super) is_rise: bool,
    /// Those of logarithms, which mean a ratio.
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
        let measure =
            Some(split(metric).1).filter(|measure| !measure.is_empty()).unwrap_or(metric).to_lowercase();
        let starts = |words: &[&str]| words.iter().any(|word| measure.starts_with(word));
        match unit {
            Some("B") | None if starts(&["bytes", "lines", "size"]) => Self::Size,
            _ if ["rss", "mem", "heap", "peak"].iter().any(|word| measure.contains(word)) => Self::Memory,
            Some("B") => Self::Size,
            None if !measure.contains("clock") && !measure.contains("time") => Self::Count,
            _ => Self::Time,
        }
    }

    /// The least standard deviation that is believed, as a share of the value. A few runs can agree by chance.
    pub(crate) fn floor(self) -> f64 {
        match self {
            Self::Size | Self::Count => 1e-5,
            Self::Memory | Self::Time => 0.003,
        }
    }

    /// The step of a coarse clock, such as gcc's, or else zero. It hides half a step of noise, and a difference of one.
    pub(crate) fn clock_step<'v>(self, values: &(impl Iterator<Item = &'v f64> + Clone)) -> f64 {
        let is_whole = |steps: f64| (steps.round() - steps).abs() <= 1e-6 * steps.abs().min(1.0);
        let is_step = |step: &f64| values.clone().all(|value| is_whole(value / step));
        [0.01, 1e-3, 1e-4].into_iter().find(is_step).filter(|_| self == Self::Time).unwrap_or(0.0)
    }
}

impl Test {
    /// Welch's test finds the most where noise is mild, Yuen's where a few runs were disturbed, and the paired test
    /// where the machine drifted. The best counts, and pays for their number.
    pub(super) fn new(old: &[f64], new: &[f64], noise: Noise, is_paired: bool) -> Self {
        let all = || old.iter().chain(new);
        let are_ratios = all().all(|&value| value > 0.0);
        let level = all().map(|value| value.abs()).fold(0.0, f64::max);
        let scaled =
            |values: &[f64]| values.iter().map(|&v| if are_ratios { v.ln() } else { v }).collect::<Vec<_>>();
        let step = noise.clock_step(&all());
        let floor = |values: &[f64]| {
            if are_ratios {
                noise.floor().max(step / 2.0 / mean(values))
            } else {
                (noise.floor() * level).max(step / 2.0)
            }
        };

        let [a, b] = [old, new].map(scaled);
        let floors = [old, new].map(floor);
        let mut estimates = vec![unpaired(&a, &b, floors, 0)];
        if a.len().min(b.len()) >= TRIMMED_FROM {
            estimates.push(unpaired(&a, &b, floors, 20));
        }
        if is_paired {
            let differences: Vec<_> = a.iter().zip(&b).map(|(a, b)| b - a).collect();
            let (difference, variance, freedom) = summary(&differences, floors[0].hypot(floors[1]), 0);
            estimates.push(Estimate { difference, error: variance.sqrt(), freedom });
        }
        let chances = estimates.iter().map(|estimate| (estimate.p(), estimate.difference > 0.0));
        let (p, is_rise) = chances.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((1.0, false));
        let p = if (mean(new) - mean(old)).abs() <= step * 1.001 { 1.0 } else { p * size(estimates.len()) };
        Self { p, is_rise, ratios: if are_ratios { estimates } else { Vec::new() } }
    }
}

/// The rise in percent at which the test of middling noise would pass at some level.
pub(super) fn sensitivity<'t>(tests: impl Iterator<Item = &'t Test>, level: f64) -> Option<f64> {
    let error = |test: &Test| test.ratios.iter().map(|estimate| estimate.error).fold(f64::MAX, f64::min);
    let mut tests: Vec<_> = tests.filter(|test| !test.ratios.is_empty()).collect();
    tests.sort_by(|a, b| error(a).total_cmp(&error(b)));
    let estimates = &tests.get(tests.len() / 2)?.ratios;
    let level = level / size(estimates.len());
    let needed = |estimate: &Estimate| {
        Some(-StudentsT::new(0.0, 1.0, estimate.freedom).ok()?.inverse_cdf(level / 2.0) * estimate.error)
    };
    let least = estimates.iter().filter_map(needed).min_by(f64::total_cmp)?;
    Some(least.exp_m1() * 100.0).filter(|percent| percent.is_finite())
}

impl Estimate {
    fn p(&self) -> f64 {
        chance((self.difference / self.error).abs(), self.freedom)
    }
}

/// Welch's test, or Yuen's if some percent are trimmed from each end.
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

    let count = size(kept.len());
    (mean(kept), (squares(&clamped) / (count - 1.0)).max(floor * floor) / count, count - 1.0)
}

pub(crate) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / size(values.len())
}

/// The sum of the squares of the values' distances from their mean.
pub(crate) fn squares(values: &[f64]) -> f64 {
    let middle = mean(values);
    values.iter().map(|value| (value - middle).powi(2)).sum()
}

/// The chance that noise alone gives a difference of as many standard errors, either way.
pub(crate) fn chance(t: f64, freedom: f64) -> f64 {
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
