//! Phases by a user's regular expression.

use opsheet_base::{Error, Result, causes};
use regex::Regex;

use super::{Readings, Verdict, seconds};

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
            ["phase", "time", "unit"]
                .map(|name| regex.capture_names().position(|candidate| candidate == Some(name)))
        } else {
            [1, 2, 3].map(|group| if group < regex.captures_len() { Some(group) } else { None })
        };
        if groups[..2].contains(&None) {
            return Err(Error::new(format_args!("`{text}` lacks a group for the phase or for its time"))
                .help("name them `(?<phase>...)`, `(?<time>...)` and optionally `(?<unit>...)`, or give them in that order"));
        }
        Ok(Self { regex, groups })
    }

    pub(super) fn read(&self, line: &str, readings: &mut Readings) -> Verdict {
        for captures in self.regex.captures_iter(&without_colours(line)) {
            let text_of = |group: Option<usize>| Some(captures.get(group?)?.as_str());
            let [phase, time, unit] = self.groups.map(|group| text_of(group).unwrap_or_default());
            // Without a group of its own, the unit may end the time's.
            let number = time.trim_end().trim_end_matches(char::is_alphabetic);
            let unit_text = if unit.is_empty() { &time[number.len()..] } else { unit };
            if let Some(seconds) = seconds(number, unit_text) {
                readings.add(phase, seconds);
            } else {
                readings.unparsed_time.get_or_insert_with(|| format!("{time}{unit}"));
            }
        }
        Verdict::No
    }
}

/// Removes the escape sequences that set colours, such as `ESC [ 1 ; 31 m`.
fn without_colours(line: &str) -> String {
    let mut parts = line.split("\u{1b}[");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let after_codes =
            part.trim_start_matches(|character: char| character.is_ascii_digit() || character == ';');
        plain.push_str(after_codes.strip_prefix('m').unwrap_or(part));
    }
    plain
}
