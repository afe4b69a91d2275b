//! Seeded histories of made-up metrics: how often a flat one raises an alarm, and which step is found.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use rand_distr::{Exp1, StandardNormal};

use super::change_points::{Cut, Track, find};
use crate::compare::stats::Noise;
use crate::line::count_to_f64;
use crate::samples::Series;

/// The standard deviation between commits, as a share of the value.
const NOISE: f64 = 0.04;

#[derive(Debug, Clone, Copy)]
enum Shape {
    Normal,
    /// Skewed: an exponential delay.
    Exponential,
    /// Normal, and one commit in twenty is 10% to 50% slower.
    Spikes,
}

const SHAPES: [Shape; 3] = [Shape::Normal, Shape::Exponential, Shape::Spikes];

#[test]
fn a_flat_history_seldom_raises_an_alarm() {
    for shape in SHAPES {
        for (commits, metrics) in [(3, 5), (10, 5), (40, 1), (40, 20)] {
            let share = alarms(shape, commits, metrics, 300);
            assert!(share <= 0.05, "{shape:?}, {commits} commits, {metrics} metrics: {share}");
        }
    }
}

#[test]
fn a_step_of_a_fifth_is_found_with_one_repeat_a_commit() {
    for shape in SHAPES {
        let share = finds(shape, 40, 20, 20, 100);
        assert!(share >= 0.8, "{shape:?}: {share}");
    }
}

#[test]
fn a_regression_that_was_fixed_has_two_steps_and_a_spike_has_none() {
    let mut random = StdRng::seed_from_u64(1);
    let level = |commit| if (100..110).contains(&commit) || commit == 200 { 1.4 } else { 1.0 };
    let cuts = find(&[track(Shape::Normal, 300, level, &mut random)]).remove(0);
    assert_eq!(cuts.iter().map(|cut| (cut.before, cut.after)).collect::<Vec<_>>(), [(99, 100), (109, 110)]);
}

#[test]
fn the_newest_commit_alone_counts_only_if_it_doubles() {
    let mut random = StdRng::seed_from_u64(1);
    let mut cuts = |last| {
        let level = |commit| if commit == 19 { last } else { 1.0 };
        find(&[(); 3].map(|()| track(Shape::Normal, 20, level, &mut random))).remove(0).len()
    };
    assert_eq!([cuts(1.5), cuts(2.5)], [0, 1]);
}

/// The manual's table, which takes too long unless it is optimised.
#[cfg_attr(not(debug_assertions), test)]
#[cfg_attr(debug_assertions, expect(dead_code))]
#[expect(clippy::print_stdout, reason = "the table is its result")]
fn table() {
    for shape in SHAPES {
        for (commits, metrics) in [(10, 5), (40, 5), (40, 200), (200, 20)] {
            let share = alarms(shape, commits, metrics, 1000);
            let sizes: Vec<u8> = (1..=127).collect();
            let least = sizes.partition_point(|&percent| finds(shape, commits, metrics, percent, 100) < 0.9);
            println!(
                "{shape:?}, {commits} commits, {metrics} metrics: {:.1}% alarms, finds {:?}%",
                share * 100.0,
                sizes.get(least)
            );
            assert!(share <= 0.05);
        }
    }
}

/// The share of flat histories with any step.
fn alarms(shape: Shape, commits: usize, metrics: usize, trials: usize) -> f64 {
    let mut random = StdRng::seed_from_u64(1);
    let has_alarm =
        |_: &usize| history(shape, commits, metrics, 0, &mut random).iter().any(|cuts| !cuts.is_empty());
    count_to_f64((0..trials).filter(has_alarm).count()) / count_to_f64(trials)
}

/// The share of histories in which a step in the middle is found alone, and within one commit of its place.
fn finds(shape: Shape, commits: usize, metrics: usize, percent: u8, trials: usize) -> f64 {
    let mut random = StdRng::seed_from_u64(1);
    let is_found = |_: &usize| match &history(shape, commits, metrics, percent, &mut random)[0][..] {
        [cut] => (cut.before..=cut.after + 1).contains(&(commits / 2)),
        _ => false,
    };
    count_to_f64((0..trials).filter(is_found).count()) / count_to_f64(trials)
}

/// The cuts of each metric, of which the first is some percent slower from the middle on.
fn history(shape: Shape, commits: usize, metrics: usize, percent: u8, random: &mut StdRng) -> Vec<Vec<Cut>> {
    let tracks = (0..metrics).map(|metric| {
        let level = |commit| {
            if metric == 0 && commit >= commits / 2 { 1.0 + f64::from(percent) / 100.0 } else { 1.0 }
        };
        track(shape, commits, level, random)
    });
    find(&tracks.collect::<Vec<_>>())
}

fn track(shape: Shape, commits: usize, level: impl Fn(usize) -> f64, random: &mut StdRng) -> Track {
    let series = |commit| {
        let disturbance = match shape {
            Shape::Spikes if random.random_bool(0.05) => random.random_range(0.1..0.5),
            Shape::Normal | Shape::Spikes => NOISE * random.sample::<f64, _>(StandardNormal),
            Shape::Exponential => NOISE * random.sample::<f64, _>(Exp1),
        };
        Series { values: vec![level(commit) * (1.0 + disturbance)], ..Series::default() }
    };
    let all: Vec<_> = (0..commits).map(series).collect();
    Track::new(&all.iter().collect::<Vec<_>>(), Noise::Time)
}
