//! Reading the times of phases from what a compiler prints, and keeping the report out of the build's output.

mod gcc;
mod lean;
mod llvm;
mod mlir;
mod pattern;
mod rustc;

use std::collections::BTreeMap;
use std::path::PathBuf;

use opsheet_base::{Error, Result};

use pattern::Pattern;

/// A line of a command's output from which phases are read.
///
/// Limit on benchmarks: passed on without being read.
const MAX_LINE_BYTES: usize = 64 << 10;

/// What to read from a command's output.
#[derive(Debug, Clone)]
pub struct PhaseReader {
    reader: Reader,
    /// Whether the report was asked for by the wrapper, and so isn't shown.
    hides: bool,
}

#[derive(Debug, Clone)]
enum Reader {
    Pattern(Pattern),
    Lean,
    Mlir(mlir::Report),
    Rustc,
    /// Both take `-ftime-report`, and `cc` or `gcc` may be either.
    GccOrLlvm(gcc::Table, llvm::Table),
}

/// What a command reported.
#[derive(Debug, Default, PartialEq)]
pub struct Readings {
    /// The seconds of each phase. Those of one name are added up.
    pub phases: BTreeMap<String, f64>,
    /// Their CPU time, where the compiler reports it.
    pub cpu_times: BTreeMap<String, f64>,
    /// For each that has others inside it, the seconds that those don't take.
    pub self_times: BTreeMap<String, f64>,
    /// The files that it says it wrote.
    pub artifacts: Vec<PathBuf>,
    /// The file that lists the command's inputs, which doesn't count as an artifact.
    pub(crate) dependency_file: Option<PathBuf>,
    /// The first text that a user's pattern matched as a time, but that couldn't be parsed.
    pub unparsed_time: Option<String>,
    /// Why the output couldn't be passed on.
    pub(crate) relay_error: Option<String>,
}

/// One of a command's two outputs.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Stream {
    Output,
    Error,
}

/// Whether a line belongs to a report.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    No,
    /// The line may start a report, so the undecided lines before it aren't part of one.
    Start,
    /// The next line that isn't undecided settles it.
    Undecided,
    Yes,
}

impl PhaseReader {
    /// Reads each line that matches a regular expression.
    ///
    /// # Errors
    /// When it is invalid, or lacks a group for the phase or the time.
    pub fn pattern(text: &str) -> Result<Self> {
        Ok(Self { reader: Reader::Pattern(Pattern::new(text)?), hides: false })
    }

    /// Reads the report of a compiler that was asked for one.
    ///
    /// # Errors
    /// When there is no reader for it.
    pub fn compiler(name: &str) -> Result<Self> {
        let phase_reader = match name {
            "clang" | "gcc" | "llc" => Self::gcc_or_llvm(),
            "lean" => Self::lean(),
            "mlir" => Self { reader: Reader::Mlir(mlir::Report::default()), hides: false },
            "rustc" => Self::rustc(),
            _ => {
                return Err(Error::new(format_args!("there is no reader for `{name}`"))
                    .help("the readers are clang, gcc, lean, llc, mlir and rustc"));
            }
        };
        Ok(phase_reader.hiding(false))
    }

    pub(crate) fn gcc_or_llvm() -> Self {
        Self { reader: Reader::GccOrLlvm(gcc::Table::default(), llvm::Table::default()), hides: true }
    }

    pub(crate) fn lean() -> Self {
        Self { reader: Reader::Lean, hides: true }
    }

    pub(crate) fn rustc() -> Self {
        Self { reader: Reader::Rustc, hides: true }
    }

    /// Keeps the report out of the output, or not.
    #[must_use]
    pub fn hiding(self, hides: bool) -> Self {
        Self { hides, ..self }
    }

    /// Whether a report is to be expected because the user asked for one.
    pub(crate) fn is_requested_by_user(&self) -> bool {
        !self.hides
    }

    pub(crate) fn streams(&self) -> &'static [Stream] {
        if let Reader::Pattern(_) = self.reader { &[Stream::Output, Stream::Error] } else { &[Stream::Error] }
    }
}

impl Readings {
    fn add(&mut self, phase: &str, seconds: f64) {
        add_time(&mut self.phases, phase, seconds);
    }

    /// A time of zero only means less than one step of the compiler's clock, so it gets no line.
    fn add_cpu_time(&mut self, phase: &str, seconds: f64) {
        if seconds > 0.0 {
            add_time(&mut self.cpu_times, phase, seconds);
        }
    }

    pub(crate) fn join(&mut self, other: Self) {
        let clocks = [
            (&mut self.phases, other.phases),
            (&mut self.cpu_times, other.cpu_times),
            (&mut self.self_times, other.self_times),
        ];
        for (times, more) in clocks {
            for (phase, seconds) in more {
                add_time(times, &phase, seconds);
            }
        }

        self.artifacts.extend(other.artifacts);
        self.dependency_file = self.dependency_file.take().or(other.dependency_file);
        self.unparsed_time = self.unparsed_time.take().or(other.unparsed_time);
        self.relay_error = self.relay_error.take().or(other.relay_error);
    }
}

fn add_time(times: &mut BTreeMap<String, f64>, phase: &str, seconds: f64) {
    // Far more than any build, and far less than what overflows.
    if (0.0..1e12).contains(&seconds) {
        // A slash would start another level of the topic.
        let name = phase.trim().replace('/', "-");
        *times.entry(if name.is_empty() { "-".into() } else { name }).or_default() += seconds;
    }
}

/// Reads one stream, in pieces of any size.
pub struct Scanner {
    phase_reader: PhaseReader,
    readings: Readings,
    line: Vec<u8>,
    is_too_long: bool,
    undecided: Vec<u8>,
}

impl Scanner {
    /// Creates a scanner for the start of a stream.
    pub fn new(phase_reader: &PhaseReader) -> Self {
        Self {
            phase_reader: phase_reader.clone(),
            readings: Readings::default(),
            line: Vec::new(),
            is_too_long: false,
            undecided: Vec::new(),
        }
    }

    /// Reads more bytes, and adds to `shown` those that are now known not to belong to a hidden report.
    pub fn feed(&mut self, bytes: &[u8], shown: &mut Vec<u8>) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if !self.phase_reader.hides {
                shown.extend(piece);
            }
            self.line.extend(piece);
            self.is_too_long |= self.line.len() > MAX_LINE_BYTES;
            if self.is_too_long {
                self.settle(Verdict::No, shown);
                self.is_too_long = !piece.ends_with(b"\n");
            } else if piece.ends_with(b"\n") {
                self.read_line(shown);
            }
        }
    }

    /// Ends the stream.
    pub fn finish(mut self, shown: &mut Vec<u8>) -> Readings {
        if !self.line.is_empty() {
            self.read_line(shown);
        }
        self.settle(Verdict::No, shown);
        self.readings
    }

    fn read_line(&mut self, shown: &mut Vec<u8>) {
        let text = String::from_utf8_lossy(&self.line);
        let readings = &mut self.readings;
        let line = text.trim_end_matches(['\r', '\n']);
        let verdict = match &mut self.phase_reader.reader {
            Reader::Pattern(pattern) => pattern.read(line, readings),
            Reader::Lean => lean::read(line, readings),
            Reader::Mlir(report) => report.read(line, readings),
            Reader::Rustc => rustc::read(line, readings),
            Reader::GccOrLlvm(gcc, llvm) => gcc.read(line, readings).max(llvm.read(line, readings)),
        };
        self.settle(verdict, shown);
    }

    fn settle(&mut self, verdict: Verdict, shown: &mut Vec<u8>) {
        if verdict == Verdict::Start {
            if self.phase_reader.hides {
                shown.append(&mut self.undecided);
            } else {
                self.undecided.clear();
            }
        }
        self.undecided.append(&mut self.line);
        match verdict {
            Verdict::Start | Verdict::Undecided if self.undecided.len() <= MAX_LINE_BYTES => {}
            Verdict::No | Verdict::Undecided if self.phase_reader.hides => shown.append(&mut self.undecided),
            _ => self.undecided.clear(),
        }
    }
}

/// The seconds in a number of some unit.
fn seconds(number: &str, unit: &str) -> Option<f64> {
    let number: f64 = number.trim().parse().ok()?;
    Some(match unit.trim() {
        "" | "s" | "sec" | "secs" | "second" | "seconds" => number,
        "ms" => number / 1e3,
        "us" | "µs" | "μs" => number / 1e6,
        "ns" => number / 1e9,
        "m" | "min" => number * 60.0,
        _ => return None,
    })
}
