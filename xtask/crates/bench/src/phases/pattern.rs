//! Phases by a user's regular expression.

use opsheet_base::{Error, Result, causes};
use regex::Regex;

use super::{Found, Verdict, seconds};

#[derive(Debug, Clone)]
pub(super) struct Pattern {
    regex: Regex,
    /// The groups of the phase, the time and the unit.
    groups: [Option<usize>; 3],
}

impl Pattern {
    pub(super) fn new(text: &str) -> Result<Self> {
        let regex = Regex::new(text).map_err(|error| Error::new(causes::regex(text, &error)))?;
        let groups = if regex.capture_names().flatten().next().is_some() {
            ["phase", "time", "unit"].map(|name| regex.capture_names().position(|own| own == Some(name)))
        } else {
            [1, 2, 3].map(|group| (group < regex.captures_len()).then_some(group))
        };
        if groups[..2].contains(&None) {
            return Err(Error::new(format_args!("`{text}` lacks a group for the phase or for its time"))
                .help("name them `(?<phase>...)`, `(?<time>...)` and optionally `(?<unit>...)`, or give them in that order"));
        }
        Ok(Self { regex, groups })
    }

    pub(super) fn read(&self, line: &str, found: &mut Found) -> Verdict {
        for captures in self.regex.captures_iter(&without_colours(line)) {
            let [phase, time, unit] = self
                .groups
                .map(|group| group.and_then(|group| captures.get(group)).map_or("", |text| text.as_str()));
            // Without a group of its own, the unit may end the time's.
            let number = time.trim_end().trim_end_matches(char::is_alphabetic);
            if let Some(seconds) = seconds(number, if unit.is_empty() { &time[number.len()..] } else { unit })
            {
                found.add(phase, seconds);
            } else {
                found.unread.get_or_insert_with(|| format!("{time}{unit}"));
            }
        }
        Verdict::No
    }
}

fn without_colours(line: &str) -> String {
    let mut parts = line.split("\u{1b}[");
    let first = parts.next().unwrap_or_default();
    let rest = parts.map(|part| {
        part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix('m').unwrap_or(part)
    });
    std::iter::once(first).chain(rest).collect()
}
