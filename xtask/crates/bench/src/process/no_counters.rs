//! A substitute for performance counters on systems other than Linux.

use super::Counts;

pub(super) struct Counters;

impl Counters {
    pub(super) fn open() -> Self {
        Self
    }

    #[expect(clippy::unused_self, reason = "it mirrors the counters of Linux")]
    pub(super) fn read(self) -> Counts {
        Err("hardware counters are read only on Linux".into())
    }
}
