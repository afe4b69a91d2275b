//! Seeded comparisons of 200 made-up metrics: how often the same build raises an alarm, and which change is found.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use rand_distr::{Exp1, StandardNormal};

use super::{Threshold, compare};
use crate::line::count_to_f64;
use crate::run::Run;
use crate::samples::{Samples, Series};

const METRICS: usize = 200;
/// The standard deviation of an undisturbed run, as a share of its value.
const NOISE: f64 = 0.02;

#[derive(Debug, Clone, Copy)]
enum Shape {
    Normal,
    /// Skewed: an exponential delay.
    Exponential,
    /// More skewed: a log-normal delay.
    LogNormal,
    /// Normal, and one value in twenty is 10% to 50% slower.
    Spikes,
    /// Exponential, in interleaved runs on a machine whose speed varies by 10% from pair to pair.
    Drift,
}

const SHAPES: [Shape; 5] = [Shape::Normal, Shape::Exponential, Shape::LogNormal, Shape::Spikes, Shape::Drift];

#[test]
fn the_same_build_seldom_raises_an_alarm() {
    for (shape, runs) in
        [(Shape::Exponential, 5), (Shape::LogNormal, 10), (Shape::Spikes, 10), (Shape::Drift, 10)]
    {
        let share = rate(shape, runs, None, 150);
        assert!(share <= 0.05, "{shape:?}, {runs} runs: {share}");
    }
}

#[test]
fn a_change_of_a_tenth_is_found_in_ten_runs() {
    for shape in SHAPES {
        let share = rate(shape, 10, Some(10), 40);
        assert!(share >= 0.85, "{shape:?}: {share}");
    }
}

/// The manual's table, which takes too long unless it is optimised.
#[cfg_attr(not(debug_assertions), test)]
#[cfg_attr(debug_assertions, expect(dead_code))]
#[expect(clippy::print_stdout, reason = "the table is its result")]
fn table() {
    let trials = 2000;
    for shape in SHAPES {
        for runs in [3, 5, 10, 20] {
            let alarms = rate(shape, runs, None, trials);
            let sizes: Vec<u8> = (1..=200).collect();
            let least = sizes.partition_point(|&percent| rate(shape, runs, Some(percent), trials / 10) < 0.9);
            println!("{shape:?}, {runs} runs: {:.1}% alarms, finds {:?}%", alarms * 100.0, sizes.get(least));
            assert!(alarms <= 0.05);
        }
    }
}

/// The share of comparisons that report the first metric, which is some percent slower, or else that report anything.
fn rate(shape: Shape, runs: usize, slower: Option<u8>, trials: usize) -> f64 {
    let mut random = StdRng::seed_from_u64(1);
    // Without the default threshold, which would hide some false alarms.
    let any_size = [Threshold { metric: "*".into(), percent: Some(0.0), ..Threshold::default() }];
    let is_reported = |_: &usize| {
        let drift = if let Shape::Drift = shape { 0.1 } else { 0.0 };
        let speeds: Vec<f64> =
            (0..runs).map(|_| (drift * random.sample::<f64, _>(StandardNormal)).exp()).collect();
        let [old, new] = [0, slower.unwrap_or(0)].map(|percent| side(shape, &speeds, percent, &mut random));
        let comparison = compare(&old, &new, &any_size);
        match slower {
            Some(_) => comparison.regressions.iter().any(|change| change.metric == "m0//task-clock"),
            None => comparison.regressions.len() + comparison.improvements.len() > 0,
        }
    };
    count_to_f64((0..trials).filter(is_reported).count()) / count_to_f64(trials)
}

fn side(shape: Shape, speeds: &[f64], slower: u8, random: &mut StdRng) -> Samples {
    let mut samples = Samples { files: speeds.len(), ..Samples::default() };
    for metric in 0..METRICS {
        let level =
            count_to_f64(metric + 1) * if metric == 0 { 1.0 + f64::from(slower) / 100.0 } else { 1.0 };
        let values = speeds.iter().map(|speed| level * speed * (1.0 + disturbance(shape, random))).collect();
        samples
            .metrics
            .insert(format!("m{metric}//task-clock"), Series { unit: Some("s".into()), values, file: 0 });
    }
    if let Shape::Drift = shape {
        let mut run = Run::default();
        run.interleaved_with = Some(run.id.clone());
        samples.runs.push(run);
    }
    samples
}

fn disturbance(shape: Shape, random: &mut StdRng) -> f64 {
    let normal: f64 = random.sample(StandardNormal);
    match shape {
        Shape::Spikes if random.random_bool(0.05) => random.random_range(0.1..0.5),
        Shape::Normal | Shape::Spikes => NOISE * normal,
        Shape::Exponential | Shape::Drift => NOISE * random.sample::<f64, _>(Exp1),
        // The divisor is the standard deviation of the exponential of a standard normal.
        Shape::LogNormal => NOISE * normal.exp() / 2.161,
    }
}
