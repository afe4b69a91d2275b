//! Where a run's time and bytes went: its commands, modules and phases, the costliest first.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use crate::line::{INSTRUCTIONS, MAXRSS, PHASE, TASK_CLOCK, WALL_CLOCK, is_part, split};
use crate::samples::Samples;
use crate::table::{self, amount};

/// The rows of a table in a terminal.
const ROWS: usize = 8;

/// A run's tables. Each figure is the median of the repeats.
#[derive(Debug, Serialize)]
pub struct Costs {
    /// Whole commands.
    benchmarks: Vec<Cost>,
    /// Crates, source files and Lean's modules.
    modules: Vec<Cost>,
    /// Added up over the modules of a benchmark.
    phases: Vec<Cost>,
    /// The Rust modules in a crate's LLVM IR.
    ir: Vec<Cost>,
}

/// A row.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
struct Cost {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    task_clock: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wall_clock: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    maxrss: Option<f64>,
    /// Of all its artifacts.
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<f64>,
}

impl Costs {
    /// Sorts the metrics by the shapes of their names.
    pub fn of(samples: &Samples) -> Self {
        let (mut topics, mut phases) = (BTreeMap::<_, Cost>::new(), BTreeMap::<_, Cost>::new());
        for (metric, series) in samples.sorted() {
            let (topic, measure) = split(metric);
            let phase = topic.rsplit_once(PHASE).or_else(|| topic.split_once("/profile/"));
            // A phase's name has no slash, and a folder of sources may be named `phase`.
            let is_module = samples.metrics.contains_key(&format!("{topic}//{TASK_CLOCK}"));
            let cost = match phase.filter(|_| measure == WALL_CLOCK && !is_module) {
                Some((owner, name)) => {
                    let benchmark = owner.split('/').next().unwrap_or(owner);
                    phases.entry(format!("{benchmark}: {name}")).or_default()
                }
                None => topics.entry(topic.to_owned()).or_default(),
            };
            let figure = match measure {
                TASK_CLOCK => &mut cost.task_clock,
                WALL_CLOCK => &mut cost.wall_clock,
                INSTRUCTIONS => &mut cost.instructions,
                MAXRSS => &mut cost.maxrss,
                _ if measure.starts_with("bytes") => &mut cost.bytes,
                _ => continue,
            };
            *figure.get_or_insert(0.0) += series.median();
        }
        let (timed, sized): (Vec<_>, Vec<_>) =
            ranked(topics).into_iter().partition(|cost| cost.effort().is_some());
        let (modules, benchmarks) = timed.into_iter().partition(|cost| is_part(&cost.name));
        let ir =
            sized.into_iter().filter(|cost| cost.name.contains("/crate/") && cost.name.contains("/module/"));
        Self { benchmarks, modules, phases: ranked(phases), ir: ir.collect() }
    }

    /// The top of each table.
    pub fn text(&self) -> String {
        let header = |name| ["CPU", "Wall", "Instructions", "Memory", "Size", name];
        let tables = [
            ("Benchmarks", "Benchmark", &self.benchmarks, usize::MAX),
            ("Costliest modules", "Module", &self.modules, ROWS),
            ("Costliest phases, some within others", "Phase", &self.phases, ROWS),
            ("Most LLVM IR", "Module", &self.ir, ROWS),
        ];
        let mut text = String::new();
        for (title, name, costs, most) in tables.into_iter().filter(|(_, _, costs, _)| !costs.is_empty()) {
            let of = if costs.len() > most { format!(" ({most} of {})", costs.len()) } else { String::new() };
            let table = table::render(&header(name), costs.iter().take(most).map(Cost::cells));
            let _ = write!(text, "{}{title}{of}\n{table}", if text.is_empty() { "" } else { "\n" });
        }
        text
    }
}

fn ranked(costs: BTreeMap<String, Cost>) -> Vec<Cost> {
    let mut costs: Vec<_> = costs.into_iter().map(|(name, cost)| Cost { name, ..cost }).collect();
    costs.retain(|cost| cost.effort().or(cost.bytes).is_some());
    let rank = |cost: &Cost| cost.effort().or(cost.bytes).unwrap_or(0.0);
    costs.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
    costs
}

impl Cost {
    /// Roughly in seconds.
    fn effort(&self) -> Option<f64> {
        self.task_clock.or(self.wall_clock).or(self.instructions.map(|count| count / 5e9))
    }

    fn cells(&self) -> Vec<String> {
        let figures = [self.task_clock, self.wall_clock, self.instructions, self.maxrss, self.bytes];
        let units = [Some("s"), Some("s"), None, Some("B"), Some("B")];
        let cells = figures.iter().zip(units).map(|(figure, unit)| figure.map(|value| amount(value, unit)));
        cells.map(Option::unwrap_or_default).chain([self.name.clone()]).collect()
    }
}
