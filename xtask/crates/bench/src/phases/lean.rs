//! Lean's `-Dprofiler=true`: a tab, the phase, and a time such as `28.4ms`, `2.5s` or `1e+03ms`.

use super::{Readings, Verdict, seconds};

pub(super) fn read(line: &str, readings: &mut Readings) -> Verdict {
    let timed = || {
        let (phase, time) = line.strip_prefix('\t')?.rsplit_once(' ')?;
        let (number, unit) = time.split_at(time.strip_suffix("ms").or(time.strip_suffix('s'))?.len());
        Some((phase, seconds(number, unit)?))
    };
    match timed() {
        Some((phase, seconds)) => readings.add(phase, seconds),
        None if line == "cumulative profiling times:" => {}
        None => return Verdict::No,
    }
    Verdict::Yes
}
