//! MLIR's `--mlir-timing`: a tree or a list of passes, as text or as JSON.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Readings, Verdict, add_time};

/// What comes between the names of a pipeline and of a pass in it.
const NESTING: &str = " > ";
/// MLIR's timing report as JSON.
///
/// Limit on benchmarks: not read, and a note says that no phase was found.
const MAX_JSON_BYTES: usize = 64 << 20;
/// Deeper passes count as being at this depth. Names grow with it.
const MAX_DEPTH: usize = 64;

#[derive(Debug, Clone, Default)]
pub(super) enum Report {
    #[default]
    Outside,
    /// Inside a text report, with its number of time columns and the rows so far.
    Text(usize, Vec<Row>),
    Json(String),
}

#[derive(Debug, Clone)]
pub(super) struct Row {
    depth: usize,
    name: String,
    wall: f64,
    /// The time of all threads together. A compiler with one thread leaves it out.
    cpu: Option<f64>,
}

/// Each list of passes ends with an empty object.
#[derive(Deserialize)]
struct Entry {
    name: Option<String>,
    wall: Option<Time>,
    user: Option<Time>,
    #[serde(default)]
    passes: Vec<Entry>,
}

#[derive(Deserialize)]
struct Time {
    duration: f64,
}

impl Report {
    /// The report is always the user's own, so none of it is hidden.
    pub(super) fn read(&mut self, line: &str, readings: &mut Readings) -> Verdict {
        let text = line.trim();
        if text.ends_with("----Wall Time----  ----Name----") {
            *self = Self::Text(text.matches("Time----").count(), Vec::new());
        } else if line == "[" || line.starts_with("[{") {
            *self = Self::Json(String::new());
        }

        match self {
            Self::Outside => {}
            Self::Text(columns, rows) => match row(line, *columns) {
                Some(row) if row.depth == 0 && row.name == "Total" => {
                    add_phases(rows, readings);
                    *self = Self::Outside;
                }
                row => rows.extend(row),
            },
            Self::Json(json) => {
                json.push_str(text);
                if line.starts_with(['[', ']']) && text.ends_with(']') {
                    let mut rows = Vec::new();
                    flatten(serde_json::from_str(json).unwrap_or_default(), 0, &mut rows);
                    add_phases(&rows, readings);
                    *self = Self::Outside;
                } else if json.len() > MAX_JSON_BYTES {
                    *self = Self::Outside;
                }
            }
        }
        Verdict::No
    }
}

/// Each time is followed by its share, as in `0.0005 (  0.4%)`. The name is indented by two spaces for each level.
fn row(line: &str, columns: usize) -> Option<Row> {
    let mut cells: Vec<_> = line.splitn(columns + 1, "%)").collect();
    let name = cells.pop()?.strip_prefix("  ")?;
    let mut times = cells.iter().map(|cell| cell.split_once('(')?.0.trim().parse().ok());

    Some(Row {
        depth: (name.len() - name.trim_start().len()) / 2,
        name: name.trim().to_owned(),
        wall: times.next_back()??,
        cpu: times.next().flatten(),
    })
}

fn flatten(entries: Vec<Entry>, depth: usize, rows: &mut Vec<Row>) {
    for Entry { name, wall, user, passes } in entries {
        let Some((name, wall)) = name.zip(wall) else { continue };
        rows.push(Row { depth, name, wall: wall.duration, cpu: user.map(|time| time.duration) });
        flatten(passes, depth + 1, rows);
    }
}

/// Names each row by its pipelines, and records its times. A pass that runs again in one pipeline is numbered, as in
/// `CSEPass #2`.
fn add_phases(rows: &[Row], readings: &mut Readings) {
    let mut runs = BTreeMap::<String, usize>::new();
    // The positions in `phases` of the pipelines around the present row.
    let mut enclosing: Vec<usize> = Vec::new();
    // Each with the time of those directly inside it.
    let mut phases: Vec<(String, &Row, Option<f64>)> = Vec::new();

    // A list has the total again as `root`.
    for row in rows.iter().filter(|row| row.depth > 0 || !["root", "Total"].contains(&&*row.name)) {
        enclosing.truncate(row.depth.min(MAX_DEPTH));
        let mut name = row.name.clone();
        if let Some(&outer) = enclosing.last() {
            let (pipeline, _, inside) = &mut phases[outer];
            *inside.get_or_insert(0.0) += row.wall;
            name = format!("{pipeline}{NESTING}{name}");
        }

        let run = runs.entry(name.clone()).or_default();
        *run += 1;
        enclosing.push(phases.len());
        phases.push((if *run > 1 { format!("{name} #{run}") } else { name }, row, None));
    }

    // `Rest` is negative where pipelines are listed twice, as IREE's are, and is then left out.
    for (name, row, inside) in phases {
        readings.add(&name, row.wall);
        readings.add_cpu_time(&name, row.cpu.unwrap_or(0.0));
        if let Some(inside) = inside {
            add_time(&mut readings.self_times, &name, (row.wall - inside).max(0.0));
        }
    }
}
