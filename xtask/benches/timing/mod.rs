//! Timing a command of opsheet beside a peer. Memory is read with GNU time, and left out where that isn't installed.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

const OPSHEET: &str = env!("CARGO_BIN_EXE_opsheet");
const ROUNDS: usize = 21;
/// After this long, three rounds are enough.
const TIME_BUDGET: Duration = Duration::from_secs(40);

pub(crate) fn print_header(peer: &str) -> io::Result<()> {
    writeln!(
        io::stdout(),
        "| Input | opsheet | {peer} | Ratio | opsheet's memory |\n| --- | --- | --- | --- | --- |"
    )
}

/// Prints the medians of interleaved runs. `peer` returns its time in seconds.
pub(crate) fn compare(name: &str, arguments: &[&OsStr], mut peer: impl FnMut() -> Result<f64>) -> Result<()> {
    let mut ours = Vec::new();
    let mut theirs = Vec::new();
    let start = Instant::now();
    while ours.len() < ROUNDS && (ours.len() < 3 || start.elapsed() < TIME_BUDGET) {
        ours.push(seconds(Command::new(OPSHEET).args(arguments))?);
        theirs.push(peer()?);
    }
    let ratio = median(theirs.iter().zip(&ours).map(|(theirs, ours)| theirs / ours).collect());

    let peak = Command::new("time").args(["--format=%M", OPSHEET]).args(arguments).output().ok();
    let kibibytes =
        peak.and_then(|output| String::from_utf8_lossy(&output.stderr).trim().parse::<u64>().ok());
    let memory = kibibytes.map(|size| format!("{} MiB", size >> 10)).unwrap_or_default();

    let ours = median(ours);
    let theirs = median(theirs);
    Ok(writeln!(io::stdout(), "| {name} | {ours:.3} s | {theirs:.3} s | {ratio:.1} | {memory} |")?)
}

pub(crate) fn seconds(command: &mut Command) -> Result<f64> {
    let start = Instant::now();
    ensure!(command.stdout(Stdio::null()).status()?.success(), "{command:?} failed");
    Ok(start.elapsed().as_secs_f64())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
