//! Finding the commit at which a metric changed.

mod outcome;
mod probe;
mod target;

use std::path::Path;

use opsheet_base::Result;
use opsheet_base::git::Repository;

use crate::compare::{Comparison, Threshold, compare, warnings};
use crate::config::Config;
use crate::range::first_parent_line;
use crate::run::short;
use crate::suite::{Event, Runner};
pub use outcome::Outcome;
use probe::Probe;
use target::Target;

/// A step that is this many times the change over the whole range was mostly reverted later.
const OVERSHOOT: f64 = 2.0;

/// What to look for.
pub struct Request<'r> {
    /// A revision before the step.
    pub good: &'r str,
    /// A revision after the step.
    pub bad: &'r str,
    /// A pattern for the metric. If several metrics match, the search follows the one that changed most.
    pub metric: &'r str,
    /// The most repeats that one comparison of a noisy metric gets.
    pub max_repeats: usize,
    /// The project's thresholds, and then those of the command line.
    pub thresholds: &'r [Threshold],
}

/// The commits that may have caused the step.
struct Suspects {
    /// The last commit that is known not to have the step.
    before: String,
    /// The candidates, oldest first. There are several only if some of them couldn't be measured.
    commits: Vec<String>,
}

/// Measures commits in temporary work trees until one is left, and compares that with its parent.
///
/// # Errors
/// When the revisions aren't a range, either can't be measured, no metric that matches differs between them, or a signal
/// comes.
pub fn bisect(
    config: &Config,
    root: &Path,
    request: &Request<'_>,
    on_event: &mut dyn FnMut(Event<'_>),
) -> Result<Outcome> {
    let runner = Runner::for_history(config, root, on_event)?;
    let repository = runner.repository()?;
    let commits = first_parent_line(&repository, request.good, request.bad)?;
    let mut probe = Probe::new(runner, repository.clone());

    loop {
        let target = Target::choose(&mut probe, config, request, &commits)?;
        let suspects = search(&mut probe, &target, &repository, &commits)?;
        let culprit = &suspects.commits[suspects.commits.len() - 1];
        let is_confirmed = target.confirm(&mut probe, &suspects.before, culprit)?;

        // Runs from another hour may differ by how busy the machine was.
        if !is_confirmed && probe.distrust_recorded_runs() {
            continue;
        }

        let comparison = if is_confirmed {
            Some(explain(&mut probe, &target, &suspects.before, culprit, request.thresholds)?)
        } else {
            None
        };
        return Outcome::new(&repository, &target, &suspects, comparison, &probe);
    }
}

/// Searches a line of first parents. If a merge is left and its branch has the step, it goes on in that branch.
fn search(
    probe: &mut Probe<'_>,
    target: &Target<'_>,
    repository: &Repository,
    line: &[String],
) -> Result<Suspects> {
    let (good, bad) = lasting_step(probe, target, line)?;
    let before = &line[good];
    let mut commits = line[good + 1..=bad].to_vec();
    let step = target.step_between(probe, before, &line[bad])?;
    let parents = if commits.len() == 1 { repository.parents(&line[bad])? } else { Vec::new() };

    for merged in &parents {
        let Some(merge_base) = repository.merge_base(before, merged) else { continue };
        if merge_base == *merged {
            continue;
        }
        let branch = repository.line(&merge_base, merged)?;
        match target.has_step(probe, &merge_base, merged, step)? {
            Some(true) => {
                probe.report_progress(format_args!("the step came in by the merge {}", short(&line[bad])));
                return search(probe, target, repository, &branch);
            }
            Some(false) => {}
            None => {
                let broken = if target.is_known(probe, merged)? { &merge_base } else { merged };
                probe.skip(broken);
                commits = [&branch[1..], &commits].concat();
            }
        }
    }
    Ok(Suspects { before: before.clone(), commits })
}

/// Finds the positions before and after the step in a line of commits, passing over steps that were reverted later.
fn lasting_step(probe: &mut Probe<'_>, target: &Target<'_>, line: &[String]) -> Result<(usize, usize)> {
    let last = line.len() - 1;
    let whole = target.step_between(probe, &line[0], &line[last])?;
    let mut start = 0;
    loop {
        let (good, bad) = halve(probe, target, line, start)?;
        if bad == last || target.step_between(probe, &line[good], &line[bad])? / whole <= OVERSHOOT {
            return Ok((good, bad));
        }

        let (_, undone) = halve(probe, target, line, bad)?;
        if target.has_step(probe, &line[0], &line[undone], whole)? != Some(false) {
            return Ok((good, bad));
        }
        start = undone;
    }
}

/// Narrows down where a line changes between the position `good` and its end.
fn halve(
    probe: &mut Probe<'_>,
    target: &Target<'_>,
    line: &[String],
    mut good: usize,
) -> Result<(usize, usize)> {
    let mut bad = line.len() - 1;
    while let Some(middle) = nearest_to_middle(good, bad, |position| !probe.has_failed(&line[position])) {
        probe.announce(&line[middle], bad - good)?;
        let step = target.step_between(probe, &line[good], &line[bad])?;
        match target.has_step(probe, target.baseline(&line[0], &line[good]), &line[middle], step)? {
            Some(true) => bad = middle,
            Some(false) => good = middle,
            None => probe.skip(&line[middle]),
        }
    }
    Ok((good, bad))
}

/// The usable position that is nearest to the middle, strictly between `low` and `high`.
fn nearest_to_middle(low: usize, high: usize, is_usable: impl Fn(usize) -> bool) -> Option<usize> {
    let middle = low.midpoint(high);
    (low + 1..high).filter(|&position| is_usable(position)).min_by_key(|position| position.abs_diff(middle))
}

/// Compares the commit that was found with the one before it, and names the functions behind the change if it can.
fn explain(
    probe: &mut Probe<'_>,
    target: &Target<'_>,
    before: &str,
    culprit: &str,
    thresholds: &[Threshold],
) -> Result<Comparison> {
    let [old, new] = target.evidence(probe, before, culprit)?;
    let mut comparison = compare(&old, &new, thresholds);

    // Only the metric that was followed got the repeats that it needed.
    comparison.unjudged.clear();
    comparison.over_budget.clear();
    comparison.warnings = warnings::conditions(&old, &new);
    if target.share(&old, &new).is_some_and(|share| share > OVERSHOOT) {
        comparison.warnings.push("later commits undid most of this step".into());
    }

    if comparison.causes.is_empty()
        && let Some([old, new]) = probe.with_ir(&target.benchmark, before, culprit)?
    {
        comparison.causes = compare(&old, &new, thresholds).causes;
    }
    Ok(comparison)
}
