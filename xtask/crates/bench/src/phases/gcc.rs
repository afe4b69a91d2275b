//! gcc's `-ftime-report`: a table with columns of times, which depend on the release.

use super::{Readings, Verdict};

#[derive(Debug, Clone, Default)]
pub(super) struct Table {
    /// Inside a table, the heads of its columns.
    columns: Vec<String>,
}

impl Table {
    pub(super) fn read(&mut self, line: &str, readings: &mut Readings) -> Verdict {
        if let Some(header) = line.strip_prefix("Time variable ") {
            self.columns = header.split_whitespace().map(str::to_owned).collect();
            return Verdict::Yes;
        }
        // A compiler that isn't a release adds these two lines.
        if line.starts_with("Extra diagnostic checks enabled;")
            || line.starts_with("Configure with --enable-checking")
        {
            return Verdict::Yes;
        }

        let Some((name, cells, wall)) = self.row(line) else {
            return if line.is_empty() { Verdict::Start } else { Verdict::No };
        };

        let name = name.trim().trim_start_matches('|');
        if name == "TOTAL" {
            self.columns.clear();
            return Verdict::Yes;
        }
        // Zero is only less than a step of its clock.
        if wall > 0.0 {
            readings.add(name, wall);
        }
        let cpu_time = ["usr", "sys"].into_iter().filter_map(|column| self.time(cells, column)).sum();
        readings.add_cpu_time(name, cpu_time);
        Verdict::Yes
    }

    /// A row's name, its cells and its wall time.
    fn row<'l>(&self, line: &'l str) -> Option<(&'l str, &'l str, f64)> {
        let (name, cells) = line.strip_prefix(' ')?.rsplit_once(':')?;
        Some((name, cells, self.time(cells, "wall")?))
    }

    /// The time in a column. A cell looks like `0.25 ( 32%)`, but those of the total have no share.
    fn time(&self, cells: &str, column: &str) -> Option<f64> {
        let position = self.columns.iter().position(|head| head == column)?;
        cells.split(')').nth(position).unwrap_or("0").split_whitespace().next()?.parse().ok()
    }
}
