//! How a command ends.

/// How a command ended, from best to worst. The number is the exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outcome {
    Success = 0,
    /// The command found what it looks for, such as a stale file.
    Finding = 1,
    /// The command failed. It may have reported the inputs that it couldn't read, and done the rest.
    Failure = 2,
}

/// The error for a command that this build lacks. Handing over to a larger build should have prevented it.
#[cfg(not(feature = "full"))]
pub(crate) fn not_in_this_build() -> anyhow::Error {
    anyhow::anyhow!("this command isn't in this build of opsheet")
}
