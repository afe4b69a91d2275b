//! gcc's `-ftime-report`: a table with a column of times headed `wall`, whose position depends on the release.

use super::{Found, Verdict};

#[derive(Debug, Clone, Default)]
pub(super) struct Table {
    /// Inside a table, the position of the wall clock among its columns.
    wall: Option<usize>,
}

impl Table {
    pub(super) fn read(&mut self, line: &str, found: &mut Found) -> Verdict {
        if let Some(header) = line.strip_prefix("Time variable ") {
            self.wall = header.split_whitespace().position(|column| column == "wall");
            return Verdict::Yes;
        }
        // A compiler that isn't a release adds these two lines.
        if line.starts_with("Extra diagnostic checks enabled;")
            || line.starts_with("Configure with --enable-checking")
        {
            return Verdict::Yes;
        }
        let row = |wall| {
            let (name, columns) = line.strip_prefix(' ')?.rsplit_once(':')?;
            let seconds: f64 =
                columns.split(')').nth(wall).unwrap_or("0").split_whitespace().next()?.parse().ok()?;
            Some((name.trim().trim_start_matches('|'), seconds))
        };
        match self.wall.and_then(row) {
            Some(("TOTAL", _)) => self.wall = None,
            // Zero is only less than a step of its clock.
            Some((name, seconds)) if seconds > 0.0 => found.add(name, seconds),
            Some(_) => {}
            None if line.is_empty() => return Verdict::Start,
            None => return Verdict::No,
        }
        Verdict::Yes
    }
}
