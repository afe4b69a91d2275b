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
    /// Those that this process may use.
    cores: usize,
    memory_gib: Option<u64>,
}

impl Machine {
    pub(crate) fn this() -> Self {
        let field = |file: &str, name: &str| {
            let text = fs::read_to_string(file).ok()?;
            let mut pairs = text.lines().filter_map(|line| line.split_once(':'));
            pairs.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().to_owned())
        };
        let sysctl = |name| {
            let answer = cfg!(target_os = "macos").then(|| Invocation::new(["sysctl", "-n", name]).ask());
            answer.flatten().map(|text| text.trim().to_owned())
        };
        let cpu = field("/proc/cpuinfo", "model name")
            .or_else(|| field("/proc/cpuinfo", "CPU part").map(|part| format!("part {part}")))
            .or_else(|| sysctl("machdep.cpu.brand_string"))
            .or_else(|| env::var("PROCESSOR_IDENTIFIER").ok());
        let kib =
            field("/proc/meminfo", "MemTotal").and_then(|size| size.strip_suffix(" kB")?.parse::<u64>().ok());
        let kib = kib.or_else(|| Some(sysctl("hw.memsize")?.parse::<u64>().ok()? >> 10));
        Self {
            os: env::consts::OS.into(),
            arch: env::consts::ARCH.into(),
            cpu: cpu.unwrap_or_else(|| "unknown processor".into()),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            // What the kernel keeps for itself differs from boot to boot.
            memory_gib: kib.map(|kib| (kib + (1 << 19)) >> 20),
        }
    }

    /// Only what decides the bytes that a compiler writes.
    pub(crate) fn platform(&self) -> Self {
        Self { os: self.os.clone(), arch: self.arch.clone(), ..Self::default() }
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}, ", self.cpu, opsheet_base::text::count(self.cores, "core"))?;
        if let Some(size) = self.memory_gib {
            write!(f, "{size} GiB, ")?;
        }
        write!(f, "{} {}", self.os, self.arch)
    }
}
