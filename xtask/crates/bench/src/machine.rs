//! What kind of machine a run was on. Its name is left out: runners of one kind have many, and histories get published.

use std::{env, fmt, fs};

use serde::{Deserialize, Serialize};

use crate::Invocation;

/// What decides whether two runs' times can be compared.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Machine {
    os: String,
    arch: String,
    cpu: String,
    /// The cores that this process may use.
    cores: usize,
    memory_gib: Option<u64>,
}

impl Machine {
    pub(crate) fn current() -> Self {
        let cpu = field("/proc/cpuinfo", "model name")
            .or_else(|| field("/proc/cpuinfo", "CPU part").map(|part| format!("part {part}")))
            .or_else(|| sysctl("machdep.cpu.brand_string"))
            .or_else(|| env::var("PROCESSOR_IDENTIFIER").ok());
        Self {
            os: env::consts::OS.into(),
            arch: env::consts::ARCH.into(),
            cpu: cpu.unwrap_or_else(|| "unknown processor".into()),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            // What the kernel keeps for itself differs from boot to boot.
            memory_gib: memory_kib().map(|kib| (kib + (1 << 19)) >> 20),
        }
    }

    /// The machine reduced to what affects the bytes that a compiler writes.
    pub(crate) fn platform(&self) -> Self {
        Self { os: self.os.clone(), arch: self.arch.clone(), ..Self::default() }
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, {}, ", self.cpu, opsheet_base::text::count(self.cores, "core"))?;
        if let Some(size) = self.memory_gib {
            write!(formatter, "{size} GiB, ")?;
        }
        write!(formatter, "{} {}", self.os, self.arch)
    }
}

fn memory_kib() -> Option<u64> {
    if let Some(total) = field("/proc/meminfo", "MemTotal")
        && let Some(number) = total.strip_suffix(" kB")
        && let Ok(kib) = number.parse()
    {
        return Some(kib);
    }
    let bytes: u64 = sysctl("hw.memsize")?.parse().ok()?;
    Some(bytes >> 10)
}

/// The value of the first line `name: value` in a file.
fn field(file: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    let mut pairs = text.lines().filter_map(|line| line.split_once(':'));
    let (_, value) = pairs.find(|(key, _)| key.trim() == name)?;
    Some(value.trim().to_owned())
}

fn sysctl(name: &str) -> Option<String> {
    if !cfg!(target_os = "macos") {
        return None;
    }
    let output = Invocation::new(["sysctl", "-n", name]).output()?;
    Some(output.trim().to_owned())
}
