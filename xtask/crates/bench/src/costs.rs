//! Where a run's time and bytes went: its commands, modules and phases, the costliest first.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::compare::{UnmetBudget, budgets_text};
use crate::metric::{
    BYTES, COPIES, Detail, INSTRUCTIONS, MAXRSS, OTHERS, SELF_WALL_CLOCK, TASK_CLOCK, WALL_CLOCK, benchmark,
    detail, is_part, split,
};
use crate::samples::{Samples, Series};
use crate::table::{self, amount};

/// The rows of a table in a terminal.
const MAX_ROWS: usize = 8;

/// A run's tables. Each figure is the median of the repeats.
#[derive(Debug, Serialize)]
pub struct Costs {
    /// Whole commands.
    benchmarks: Vec<Cost>,
    /// Crates, source files and Lean modules.
    modules: Vec<Cost>,
    /// Phases, summed over a benchmark's modules.
    phases: Vec<Cost>,
    /// The Rust modules in a crate's LLVM IR.
    ir: Vec<Cost>,
    /// Functions and statics in LLVM IR, summed over a benchmark's crates.
    functions: Vec<Cost>,
    /// Functions and data in machine code.
    symbols: Vec<Cost>,
    /// C++ templates.
    templates: Vec<Cost>,
    /// C and C++ headers.
    headers: Vec<Cost>,
    /// The budgets that aren't met, as in a comparison.
    pub over_budget: Vec<UnmetBudget>,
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
    /// Without the phases inside it.
    #[serde(skip_serializing_if = "Option::is_none")]
    self_wall_clock: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    maxrss: Option<f64>,
    /// The size of all its artifacts.
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<f64>,
    /// The instances of a function or template.
    #[serde(skip_serializing_if = "Option::is_none")]
    copies: Option<f64>,
}

impl Costs {
    /// Sorts the metrics by the shapes of their names.
    pub fn of(samples: &Samples) -> Self {
        let mut topics = BTreeMap::<_, Cost>::new();
        let mut phases = BTreeMap::<_, Cost>::new();
        let mut details = BTreeMap::<_, BTreeMap<_, Cost>>::new();

        for (metric, series) in samples.sorted() {
            let (topic, measure) = split(metric);
            let qualified = |name: &str| format!("{}: {name}", benchmark(topic));

            if let Some(detail) = detail(metric) {
                if detail.name != OTHERS && measure != COPIES {
                    let copies = samples.get(topic, COPIES).map_or(1.0, Series::median);
                    let cost =
                        details.entry(detail.kind).or_default().entry(qualified(detail.name)).or_default();
                    cost.add_detail(detail.kind, series.median(), copies);
                }
            } else if let Some((_, name)) = samples.phase(topic).or_else(|| lean_phase(topic, measure)) {
                let cost = phases.entry(qualified(name)).or_default();
                cost.add(measure, series.median());
            } else {
                topics.entry(topic.to_owned()).or_default().add(measure, series.median());
            }
        }

        let (timed, sized): (Vec<_>, Vec<_>) =
            ranked(topics).into_iter().partition(|cost| cost.effort().is_some());
        let (modules, benchmarks) = timed.into_iter().partition(|cost| is_part(&cost.name));
        let ir =
            sized.into_iter().filter(|cost| cost.name.contains("/crate/") && cost.name.contains("/module/"));
        let [functions, symbols, templates, headers] =
            [Detail::Function, Detail::Symbol, Detail::Template, Detail::Header]
                .map(|kind| ranked(details.remove(&kind).unwrap_or_default()));
        Self {
            benchmarks,
            modules,
            phases: ranked(phases),
            ir: ir.collect(),
            functions,
            symbols,
            templates,
            headers,
            over_budget: Vec::new(),
        }
    }

    /// The top of each table.
    pub fn text(&self) -> String {
        let header = |name| ["CPU", "Wall", "Self", "Instructions", "Memory", "Size", "Copies", name];
        let tables = [
            ("Benchmarks", "Benchmark", &self.benchmarks, usize::MAX),
            ("Costliest modules", "Module", &self.modules, MAX_ROWS),
            ("Costliest phases, some within others", "Phase", &self.phases, MAX_ROWS),
            ("Costliest templates", "Template", &self.templates, MAX_ROWS),
            ("Costliest headers, with those that they include", "Header", &self.headers, MAX_ROWS),
            ("Most LLVM IR", "Module", &self.ir, MAX_ROWS),
            ("Largest functions in LLVM IR", "Function", &self.functions, MAX_ROWS),
            ("Largest symbols", "Symbol", &self.symbols, MAX_ROWS),
        ];

        let mut parts = Vec::new();
        for (title, name, costs, limit) in tables.into_iter().filter(|(_, _, costs, _)| !costs.is_empty()) {
            let shown =
                if costs.len() > limit { format!(" ({limit} of {})", costs.len()) } else { String::new() };
            parts.push(format!(
                "{title}{shown}\n{}",
                table::render(&header(name), costs.iter().take(limit).map(Cost::cells))
            ));
        }
        if !self.over_budget.is_empty() {
            parts.push(budgets_text(&self.over_budget));
        }
        parts.join("\n")
    }
}

/// The benchmark and the name of one of Lean's phases, which belong to the whole build and not to a module.
fn lean_phase<'t>(topic: &'t str, measure: &str) -> Option<(&'t str, &'t str)> {
    if measure != WALL_CLOCK || is_part(topic) {
        return None;
    }
    topic.split_once("/profile/")
}

fn ranked(costs: BTreeMap<String, Cost>) -> Vec<Cost> {
    let mut costs: Vec<_> = costs.into_iter().map(|(name, cost)| Cost { name, ..cost }).collect();
    costs.retain(|cost| cost.effort().or(cost.bytes).is_some());
    let rank = |cost: &Cost| cost.effort().or(cost.bytes).unwrap_or(0.0);
    costs.sort_by(|left, right| rank(right).total_cmp(&rank(left)));
    costs
}

impl Cost {
    fn add(&mut self, measure: &str, value: f64) {
        let figure = match measure {
            TASK_CLOCK => &mut self.task_clock,
            WALL_CLOCK => &mut self.wall_clock,
            SELF_WALL_CLOCK => &mut self.self_wall_clock,
            INSTRUCTIONS => &mut self.instructions,
            MAXRSS => &mut self.maxrss,
            COPIES => &mut self.copies,
            _ if measure.starts_with(BYTES) => &mut self.bytes,
            _ => return,
        };
        *figure.get_or_insert(0.0) += value;
    }

    /// An object file and the library that it is linked into have the same symbols, so of those the largest counts.
    fn add_detail(&mut self, kind: Detail, amount: f64, copies: f64) {
        if kind == Detail::Symbol {
            if self.bytes >= Some(amount) {
                return;
            }
            *self = Self::default();
        }
        self.add(kind.measure(), amount);
        self.add(COPIES, copies);
    }

    /// The time by which rows are ranked, roughly in seconds. A pipeline counts only with what its passes don't take.
    fn effort(&self) -> Option<f64> {
        self.self_wall_clock
            .or(self.task_clock)
            .or(self.wall_clock)
            .or(self.instructions.map(|count| count / 5e9))
    }

    fn cells(&self) -> Vec<String> {
        let figures = [
            self.task_clock,
            self.wall_clock,
            self.self_wall_clock,
            self.instructions,
            self.maxrss,
            self.bytes,
            self.copies,
        ];
        let units = [Some("s"), Some("s"), Some("s"), None, Some("B"), Some("B"), None];
        let cells = figures.iter().zip(units).map(|(figure, unit)| figure.map(|value| amount(value, unit)));
        cells.map(Option::unwrap_or_default).chain([self.name.clone()]).collect()
    }
}
