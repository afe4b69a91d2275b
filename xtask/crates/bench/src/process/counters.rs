//! Linux's performance counters, for the next command that this thread starts and for all that it starts in turn.

use std::io;

use perf_event::events::{Event, Hardware};
use perf_event::{Builder, Counter};

use super::Counts;
use crate::line::{INSTRUCTIONS, float};

pub(super) struct Counters([(&'static str, io::Result<Counter>); 2]);

impl Counters {
    pub(super) fn open() -> Self {
        Self([(INSTRUCTIONS, open(Hardware::INSTRUCTIONS)), ("cycles", open(Hardware::CPU_CYCLES))])
    }

    pub(super) fn read(self) -> Counts {
        let (mut counts, mut cause) = (Vec::new(), String::new());
        for (measure, counter) in self.0 {
            match read(counter) {
                Ok(count) => counts.push((measure, count)),
                Err(error) => cause = explained(&error),
            }
        }
        if counts.is_empty() { Err(cause) } else { Ok(counts) }
    }
}

/// The counter stays disabled here. A child's copy starts with its program, and is added to this one.
fn open(event: impl Event) -> io::Result<Counter> {
    Builder::new(event).enabled(false).exclude_kernel(true).inherit(true).enable_on_exec(true).build()
}

/// When there are more events than counters they take turns, so the count is scaled to the whole time.
fn read(counter: io::Result<Counter>) -> io::Result<f64> {
    let read = counter?.read_count_and_time()?;
    if read.count == 0 || read.time_running == 0 {
        return Err(io::Error::other("they counted nothing"));
    }
    Ok((float(read.count) * (float(read.time_enabled) / float(read.time_running))).round())
}

fn explained(error: &io::Error) -> String {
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

    use super::{open, read};

    /// Virtual machines have no hardware counters, but a software event takes the same way.
    #[test]
    fn a_counter_counts_the_commands_children_and_not_this_process() {
        let faults = |line: &str| {
            let counter = open(Software::PAGE_FAULTS);
            std::hint::black_box(vec![1_u8; 64 << 20]);
            assert!(Command::new("sh").args(["-c", line]).status().unwrap().success());
            read(counter)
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
