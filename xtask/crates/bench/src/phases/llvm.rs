//! LLVM's timers, as `clang -ftime-report` and `llc -time-passes` print them: titled tables whose columns vary.

use super::{Readings, Verdict};

#[derive(Debug, Clone, Default)]
pub(super) struct Table {
    state: State,
    title: String,
    /// The columns before the name, such as `WallTime`.
    columns: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default)]
enum State {
    #[default]
    Outside,
    Title,
    /// Below a title, which may yet be of another kind of table, such as that of `-stats`.
    Head,
    Rows,
    AfterTotal,
}

impl Table {
    pub(super) fn read(&mut self, line: &str, readings: &mut Readings) -> Verdict {
        let text = line.trim();
        let is_rule = line.starts_with("===---") && line.ends_with("---===");
        let (state, verdict) = match self.state {
            State::Title if is_rule => (State::Head, Verdict::Undecided),
            _ if is_rule => {
                self.title.clear();
                (State::Title, Verdict::Start)
            }
            State::Title if self.title.is_empty() => {
                text.trim_matches(['.', ' ']).clone_into(&mut self.title);
                (State::Title, Verdict::Undecided)
            }
            State::Head if text.is_empty() || text.starts_with("Total Execution Time:") => {
                (State::Head, Verdict::Undecided)
            }
            State::Head if text.ends_with("--- Name ---") => {
                let header = text.trim_end_matches("--- Name ---");
                let names = header.split("  ").map(|column| column.replace(['-', ' '], ""));
                self.columns = names.filter(|name| !name.is_empty()).collect();
                (State::Rows, Verdict::Yes)
            }
            State::Rows => match self.row(text) {
                Some(("Total", ..)) => (State::AfterTotal, Verdict::Yes),
                Some((name, seconds, cpu)) => {
                    // Zero is only less than the last digit.
                    if seconds > 0.0 {
                        readings.add(&self.phase(name), seconds);
                    }
                    readings.add_cpu_time(&self.phase(name), cpu);
                    (State::Rows, Verdict::Yes)
                }
                None => (State::Rows, Verdict::No),
            },
            State::AfterTotal if text.is_empty() => (State::Outside, Verdict::Yes),
            _ => (State::Outside, Verdict::No),
        };
        self.state = state;
        verdict
    }

    /// A row's name, wall clock and CPU time. A time is `0.0084 ( 10.2%)`, or dashes when its column's total is zero.
    fn row<'l>(&self, mut rest: &'l str) -> Option<(&'l str, f64, f64)> {
        let mut wall = 0.0;
        let mut cpu = 0.0;
        for column in &self.columns {
            let (cell, after) = rest.trim_start().split_once(' ')?;
            rest = after;
            if !cell.starts_with("--") {
                let value = cell.parse().ok()?;
                match column.as_str() {
                    "WallTime" => wall = value,
                    "User+System" => cpu = value,
                    _ => {}
                }
                if rest.starts_with('(') {
                    rest = rest.split_once("%)")?.1;
                }
            }
        }
        Some((rest.trim(), wall, cpu))
    }

    /// A pass that runs again is numbered, as in `Module Verifier #2`. The timers of a group are parts of some pass.
    fn phase(&self, name: &str) -> String {
        let name = match name.rsplit_once(" #") {
            Some((pass, number)) if number.parse::<u32>().is_ok() => pass,
            _ => name,
        };
        let is_general =
            ["timing report", "time report", "Ungrouped Timers"].iter().any(|end| self.title.ends_with(end));
        if is_general { name.to_owned() } else { format!("{}: {name}", self.title) }
    }
}
