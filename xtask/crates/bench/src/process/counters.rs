//! Linux's performance counters, for the next command that this thread starts and for all that it starts in turn.

use std::path::Path;
use std::{fs, io};

use perf_event::events::{Event, Hardware};
use perf_event::{Builder, Counter};

use super::Counts;
use crate::line::float;
use crate::metric::{CYCLES, INSTRUCTIONS};

/// Where the kernel lists its units that count.
const UNITS: &str = "/sys/bus/event_source/devices";
/// A hardware event names its unit in the upper half of `config`.
const UNIT_SHIFT: u32 = 32;

/// Each measure has a counter for each kind of core.
pub(super) struct Counters(Vec<(&'static str, io::Result<Vec<Counter>>)>);

/// What one counter has counted, and for how many nanoseconds it was wanted and had the hardware.
struct Reading {
    count: u64,
    enabled: u64,
    running: u64,
}

impl Counters {
    pub(super) fn open() -> Self {
        let plain = match open(Hardware::INSTRUCTIONS, 0) {
            Ok(counter) => counter,
            Err(error) => return Self(vec![(INSTRUCTIONS, Err(error))]),
        };

        // On a processor with several kinds of core, a plain event counts on only one of them.
        let units = kinds_of_core(Path::new(UNITS));
        if units.len() < 2 {
            let cycles = open(Hardware::CPU_CYCLES, 0).map(|counter| vec![counter]);
            return Self(vec![(INSTRUCTIONS, Ok(vec![plain])), (CYCLES, cycles)]);
        }
        let on_each = |event| units.iter().map(|&unit| open(event, unit)).collect();
        Self(vec![(INSTRUCTIONS, on_each(Hardware::INSTRUCTIONS)), (CYCLES, on_each(Hardware::CPU_CYCLES))])
    }

    pub(super) fn read(self) -> Counts {
        let mut counts = Vec::new();
        let mut cause = String::new();
        for (measure, counters) in self.0 {
            match counters.and_then(read) {
                Ok(count) => counts.push((measure, count)),
                Err(error) => cause = explain(&error),
            }
        }
        if counts.is_empty() { Err(cause) } else { Ok(counts) }
    }
}

/// The numbers of the units that belong to some of the cores, as `cpu_core` and `cpu_atom` do.
fn kinds_of_core(units: &Path) -> Vec<u64> {
    let folders = fs::read_dir(units).into_iter().flatten().flatten().map(|entry| entry.path());
    let number = |unit: &Path| fs::read_to_string(unit.join("type")).ok()?.trim().parse().ok();
    folders.filter(|unit| unit.join("cpus").exists()).filter_map(|unit| number(&unit)).collect()
}

/// The counter stays disabled here. A child's copy starts with its program, and is added to this one.
fn open(event: impl Event, unit: u64) -> io::Result<Counter> {
    let mut builder = Builder::new(event);
    builder.attrs_mut().config |= unit << UNIT_SHIFT;
    builder.enabled(false).exclude_kernel(true).inherit(true).enable_on_exec(true).build()
}

fn read(counters: Vec<Counter>) -> io::Result<f64> {
    let mut readings = Vec::new();
    for mut counter in counters {
        let read = counter.read_count_and_time()?;
        readings.push(Reading { count: read.count, enabled: read.time_enabled, running: read.time_running });
    }
    scaled(&readings).ok_or_else(|| io::Error::other("they counted nothing"))
}

/// With more events than counters they are multiplexed, so the count is scaled to the whole time. The time on another kind of
/// core isn't missing, since that kind's counter has it.
fn scaled(readings: &[Reading]) -> Option<f64> {
    let count: u64 = readings.iter().map(|reading| reading.count).sum();
    let running: u64 = readings.iter().map(|reading| reading.running).sum();
    let enabled = readings.iter().map(|reading| reading.enabled).max()?;
    if count == 0 || running == 0 {
        return None;
    }
    Some((float(count) * (float(enabled) / float(running)).max(1.0)).round())
}

fn explain(error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP) => {
            "this machine has no hardware counters".into()
        }
        Some(libc::EACCES | libc::EPERM) => {
            "`kernel.perf_event_paranoid` is above 2, or a sandbox forbids `perf_event_open`".into()
        }
        _ => format!("the hardware counters failed ({error})"),
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use perf_event::events::Software;

    use super::{Reading, fs, kinds_of_core, open, read, scaled};

    #[test]
    fn two_kinds_of_core_are_added_up_and_only_multiplexing_is_scaled() {
        let units = tempfile::tempdir().unwrap();
        for (unit, files) in [("cpu_atom", &["cpus", "type"][..]), ("software", &["type"])] {
            fs::create_dir(units.path().join(unit)).unwrap();
            for file in files {
                fs::write(units.path().join(unit).join(file), "10\n").unwrap();
            }
        }
        assert_eq!(kinds_of_core(units.path()), [10]);

        let reading = |count, running| Reading { count, enabled: 100, running };
        assert_eq!(scaled(&[reading(900, 30), reading(700, 70)]), Some(1600.0));
        assert_eq!(scaled(&[reading(900, 50)]), Some(1800.0));
    }

    /// Virtual machines have no hardware counters, but a software event takes the same way.
    #[test]
    fn a_counter_counts_the_commands_children_and_not_this_process() {
        let faults = |line: &str| {
            let counter = open(Software::PAGE_FAULTS, 0);
            std::hint::black_box(vec![1_u8; 64 << 20]);
            assert!(Command::new("sh").args(["-c", line]).status().unwrap().success());
            read(vec![counter?])
        };
        match faults("true") {
            Ok(alone) => {
                assert!(alone < 1000.0 && faults("sh -c true; sh -c true; true").unwrap() > 2.0 * alone);
            }
            Err(error) => {
                assert!(matches!(error.raw_os_error(), Some(libc::EACCES | libc::EPERM | libc::ENOSYS)));
            }
        }
    }
}
