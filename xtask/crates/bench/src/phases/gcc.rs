//! gcc's `-ftime-report`: a table with columns of times, which depend on the release.

use super::{Found, Verdict};

#[derive(Debug, Clone, Default)]
pub(super) struct Table {
    /// Inside a table, the heads of its columns.
    columns: Vec<String>,
}

impl Table {
    pub(super) fn read(&mut self, line: &str, found: &mut Found) -> Verdict {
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

        let row = line.strip_prefix(' ').and_then(|row| row.rsplit_once(':'));
        let Some((name, cells, wall)) =
            row.and_then(|(name, cells)| Some((name, cells, self.time(cells, "wall")?)))
        else {
            return if line.is_empty() { Verdict::Start } else { Verdict::No };
        };

        let name = name.trim().trim_start_matches('|');
        if name == "TOTAL" {
            self.columns.clear();
            return Verdict::Yes;
        }
        // Zero is only less than a step of its clock.
        if wall > 0.0 {
            found.add(name, wall);
        }
        found.add_cpu_time(
            name,
            ["usr", "sys"].into_iter().filter_map(|column| self.time(cells, column)).sum(),
        );
        Verdict::Yes
    }

    /// A time is `0.25 ( 32%)`, but the total's have no share.
    fn time(&self, cells: &str, column: &str) -> Option<f64> {
        let position = self.columns.iter().position(|head| head == column)?;
        cells.split(')').nth(position).unwrap_or("0").split_whitespace().next()?.parse().ok()
    }
}
