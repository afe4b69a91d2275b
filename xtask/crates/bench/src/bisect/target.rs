//! The metric that a search follows, and deciding whether a commit has its step.

use std::slice;

use opsheet_base::{Error, Result, Wildcard};

use super::Request;
use super::probe::Probe;
use crate::compare::stats::{mean, squares};
use crate::compare::{Change, MIN_RUNS, Scales, Threshold, compare, has_phases, values};
use crate::config::{Benchmark, Config};
use crate::line::count_to_f64;
use crate::metric::{benchmark, is_judged};
use crate::samples::{Samples, Series};

/// The repeats with which two commits are first compared. Each further round doubles them.
const FIRST_REPEATS: usize = 5;
/// How many standard errors from the middle of the step a commit must lie.
const DECISIVE_SCORE: f64 = 3.0;

/// The metric that the search follows.
pub(super) struct Target<'r> {
    /// The metric's change from the good revision to the bad one.
    pub(super) change: Change,
    pub(super) benchmark: Benchmark,
    /// The variance of one repeat at those two revisions, or `None` if the metric has no noise.
    variance: Option<f64>,
    request: &'r Request<'r>,
}

impl<'r> Target<'r> {
    /// Measures the ends of a line until a metric that matches has surely changed.
    pub(super) fn choose(
        probe: &mut Probe<'_>,
        config: &Config,
        request: &'r Request<'r>,
        line: &[String],
    ) -> Result<Self> {
        let benchmarks = candidates(config, request.metric)?;
        let ends = [&*line[0], &*line[line.len() - 1]];
        for (commit, revision) in ends.into_iter().zip([request.good, request.bad]) {
            measure_missing(probe, &benchmarks, commit, revision)?;
        }

        let thresholds = only_matching(request.metric, request.thresholds);
        let mut sides = [probe.samples_of(ends[0], &benchmarks)?, probe.samples_of(ends[1], &benchmarks)?];
        let benchmarks = with_a_match(benchmarks, &sides, request)?;
        let mut repeats = 0;
        loop {
            let comparison = compare(&sides[0], &sides[1], &thresholds);
            let mut changes = [comparison.regressions, comparison.improvements].concat();

            let mut scales = Scales::default();
            scales.add(&sides[0]);
            scales.add(&sides[1]);
            scales.sort(&mut changes, |change| change);
            if let Some(change) = changes.into_iter().next() {
                return Ok(Self::new(change, &benchmarks, &sides, request));
            }

            let has_noise = !comparison.unjudged.is_empty() || comparison.sensitivity_percent.is_some();
            let more = match more_repeats(repeats, request) {
                Some(more) if has_noise => more,
                _ => return Err(no_change(request, repeats, comparison.sensitivity_percent)),
            };
            probe.measure(ends, &benchmarks, more)?;
            repeats += more;
            sides = probe.interleaved(ends[0], ends[1])?;
        }
    }

    fn new(change: Change, benchmarks: &[Benchmark], sides: &[Samples; 2], request: &'r Request<'r>) -> Self {
        let owner = benchmarks.iter().find(|candidate| candidate.name == benchmark(&change.metric));
        let mut target =
            Self { benchmark: owner.unwrap_or(&benchmarks[0]).clone(), change, variance: None, request };
        if !target.change.exact && !target.change.counted {
            let series: Vec<_> = sides.iter().filter_map(|side| target.series(side)).collect();
            target.variance = Some(pooled_variance(&series));
        }
        target
    }

    /// The commit that another is compared with. For a noisy metric this is always the first, since the errors of a
    /// moving baseline would add up.
    pub(super) fn baseline<'c>(&self, first: &'c str, last_good: &'c str) -> &'c str {
        if self.variance.is_some() { first } else { last_good }
    }

    /// The difference to look for between two measured commits. If many commits change a metric, this makes the search
    /// follow the larger part of the change.
    pub(super) fn step_between(&self, probe: &mut Probe<'_>, good: &str, bad: &str) -> Result<f64> {
        let whole = self.change.new - self.change.old;
        if self.variance.is_some() {
            return Ok(whole);
        }

        match (self.series_at(probe, good)?, self.series_at(probe, bad)?) {
            (Some(old), Some(new)) => Ok(new.median() - old.median()),
            _ => Ok(whole),
        }
    }

    /// Whether a commit differs from an earlier one by more than half of a step, or `None` if it can't be measured.
    pub(super) fn has_step(
        &self,
        probe: &mut Probe<'_>,
        old: &str,
        new: &str,
        step: f64,
    ) -> Result<Option<bool>> {
        let Some(variance) = self.variance else {
            let values = self.exact_value(probe, old)?.zip(self.exact_value(probe, new)?);
            return Ok(values.map(|(old, new)| (new - old) / step >= 0.5));
        };

        let mut known = self.series_at(probe, old)?.zip(self.series_at(probe, new)?).map(<[_; 2]>::from);
        let mut repeats = 0;
        loop {
            let score = known.as_ref().map(|sides| score(sides, step, variance));
            let is_undecided = score.is_none_or(|score| score.abs() < DECISIVE_SCORE);
            let more = match more_repeats(repeats, self.request) {
                Some(more) if is_undecided => more,
                _ => return Ok(score.map(|score| score > 0.0)),
            };

            if !probe.measure([old, new], slice::from_ref(&self.benchmark), more)? {
                return Ok(None);
            }
            repeats += more;
            let [before, after] = probe.interleaved(old, new)?;
            let Some(sides) = self.series(&before).zip(self.series(&after)) else { return Ok(None) };
            known = Some(sides.into());
        }
    }

    /// Whether the metric changes significantly between two commits, in the same direction as over the range. For a
    /// noisy metric only interleaved repeats count, since the machine may have been busy during a recorded run.
    pub(super) fn confirm(&self, probe: &mut Probe<'_>, old: &str, new: &str) -> Result<bool> {
        if self.variance.is_none() {
            return Ok(true);
        }

        loop {
            let sides = probe.interleaved(old, new)?;
            if self.has_changed(&sides) {
                return Ok(true);
            }
            let Some(more) = more_repeats(sides[1].files, self.request) else { return Ok(false) };
            if !probe.measure([old, new], slice::from_ref(&self.benchmark), more)? {
                return Ok(false);
            }
        }
    }

    /// The best measurements for comparing two commits: interleaved ones, if there are any.
    pub(super) fn evidence(&self, probe: &mut Probe<'_>, old: &str, new: &str) -> Result<[Samples; 2]> {
        let interleaved = probe.interleaved(old, new)?;
        if !interleaved[1].is_empty() {
            return Ok(interleaved);
        }
        let benchmarks = slice::from_ref(&self.benchmark);
        Ok([probe.samples_of(old, benchmarks)?, probe.samples_of(new, benchmarks)?])
    }

    fn has_changed(&self, [old, new]: &[Samples; 2]) -> bool {
        let comparison = compare(old, new, &only_matching(&self.change.metric, self.request.thresholds));
        let is_alike = |change: &Change| (change.new > change.old) == (self.change.new > self.change.old);
        comparison.regressions.iter().chain(&comparison.improvements).any(is_alike)
    }

    /// The difference between two sides, as a share of that over the range.
    pub(super) fn share(&self, old: &Samples, new: &Samples) -> Option<f64> {
        let difference = self.series(new)?.median() - self.series(old)?.median();
        Some(difference / (self.change.new - self.change.old))
    }

    pub(super) fn is_known(&self, probe: &mut Probe<'_>, commit: &str) -> Result<bool> {
        Ok(self.series_at(probe, commit)?.is_some())
    }

    fn exact_value(&self, probe: &mut Probe<'_>, commit: &str) -> Result<Option<f64>> {
        let benchmarks = slice::from_ref(&self.benchmark);
        if probe.samples_of(commit, benchmarks)?.is_empty() {
            probe.measure([commit], benchmarks, 1)?;
        }
        Ok(self.series_at(probe, commit)?.map(|series| series.median()))
    }

    fn series_at(&self, probe: &mut Probe<'_>, commit: &str) -> Result<Option<Series>> {
        Ok(self.series(&probe.samples_of(commit, slice::from_ref(&self.benchmark))?))
    }

    fn series(&self, side: &Samples) -> Option<Series> {
        values(side, &self.change.metric, has_phases(side)).map(std::borrow::Cow::into_owned)
    }
}

/// Runs once each benchmark that has no usable run at an end of the range.
fn measure_missing(
    probe: &mut Probe<'_>,
    benchmarks: &[Benchmark],
    commit: &str,
    revision: &str,
) -> Result<()> {
    let samples = probe.samples_of(commit, benchmarks)?;
    let mut missing = benchmarks.to_vec();
    missing.retain(|wanted| !samples.runs.iter().any(|run| run.benchmarks.contains_key(&wanted.name)));
    if missing.is_empty() {
        return Ok(());
    }

    let has_worked = probe.measure([commit], &missing, 1)?;
    if !has_worked && samples.is_empty() {
        return Err(Error::new(format_args!("no benchmark works at `{revision}`"))
            .help("choose a revision that builds"));
    }
    Ok(())
}

fn no_change(request: &Request<'_>, repeats: usize, sensitivity_percent: Option<f64>) -> Error {
    let Request { metric, good, bad, .. } = request;
    let error = Error::new(format_args!("no metric like `{metric}` differs between `{good}` and `{bad}`"));
    match sensitivity_percent {
        Some(percent) => error.help(format_args!(
            "{repeats} repeats would show about {percent:.1}%; `--max-repeats` allows more"
        )),
        None => error,
    }
}

/// The benchmarks whose metrics a pattern could match.
fn candidates(config: &Config, pattern: &str) -> Result<Vec<Benchmark>> {
    let start = pattern.split(['*', '?']).next().unwrap_or_default();
    let mut benchmarks = config.benchmarks.clone();
    benchmarks.retain(|benchmark| {
        let prefix = format!("{}/", benchmark.name);
        let has_wildcard = start != pattern;
        start.starts_with(&prefix) || (has_wildcard && prefix.starts_with(start))
    });
    if benchmarks.is_empty() {
        let names: Vec<_> = config.names().collect();
        return Err(Error::new(format_args!("`{pattern}` can't match the whole name of a metric")).help(
            format_args!(
                "a name starts with its benchmark's, one of {}; `'*{pattern}*'` matches any part of a name",
                names.join(", ")
            ),
        ));
    }
    Ok(benchmarks)
}

/// Keeps the benchmarks that have a matching metric at both ends of the range.
fn with_a_match(
    mut benchmarks: Vec<Benchmark>,
    [old, new]: &[Samples; 2],
    request: &Request<'_>,
) -> Result<Vec<Benchmark>> {
    let pattern = Wildcard::new(request.metric);
    let has_phases = has_phases(old);
    let mut judged = new.sorted().into_iter().map(|(metric, _)| metric).filter(|metric| is_judged(metric));
    let matching: Vec<_> = judged
        .clone()
        .filter(|metric| pattern.matches(metric) && values(old, metric, has_phases).is_some())
        .collect();

    benchmarks.retain(|candidate| matching.iter().any(|metric| benchmark(metric) == candidate.name));
    if !benchmarks.is_empty() {
        return Ok(benchmarks);
    }

    if new.metrics.keys().any(|metric| !is_judged(metric) && pattern.matches(metric))
        && !judged.clone().any(|metric| pattern.matches(metric))
    {
        return Err(Error::new("a function, symbol, template or header can't be bisected")
            .help("follow the size or time of its module or artifact, and it is named as the cause"));
    }
    let error = Error::new(format_args!(
        "no metric like `{}` is measured at both `{}` and `{}`",
        request.metric, request.good, request.bad
    ));
    Err(match judged.next() {
        Some(example) => error.help(format_args!(
            "a pattern matches a whole name, such as `{example}`; `bench export` lists them"
        )),
        None => error,
    })
}

/// The thresholds with which only the metrics that match are compared.
fn only_matching(pattern: &str, thresholds: &[Threshold]) -> Vec<Threshold> {
    let ignoring = |metric: &str, ignore| Threshold {
        metric: metric.to_owned(),
        ignore: Some(ignore),
        ..Threshold::default()
    };
    [thresholds, &[ignoring("*", true), ignoring(pattern, false)]].concat()
}

/// The repeats of the next round, or `None` once `--max-repeats` is reached.
fn more_repeats(taken: usize, request: &Request<'_>) -> Option<usize> {
    let left = request.max_repeats.max(MIN_RUNS).saturating_sub(taken);
    if left == 0 {
        return None;
    }
    Some(taken.max(FIRST_REPEATS).min(left))
}

/// How many standard errors the difference of two sides lies past the middle of a step. It is negative if the
/// difference falls short of the middle.
fn score(sides: &[Series; 2], step: f64, least_variance: f64) -> f64 {
    let [old, new] = sides.each_ref().map(|series| &series.values);
    let variance = pooled_variance(sides).max(least_variance).max((step * 1e-3).powi(2));
    let error = (variance * (1.0 / count_to_f64(old.len()) + 1.0 / count_to_f64(new.len()))).sqrt();
    (mean(new) - mean(old) - step / 2.0) * step.signum() / error
}

fn pooled_variance(all: &[Series]) -> f64 {
    let freedom: usize = all.iter().map(|series| series.values.len() - 1).sum();
    all.iter().map(|series| squares(&series.values)).sum::<f64>() / count_to_f64(freedom.max(1))
}
