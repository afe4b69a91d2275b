//! The source of a published crate, from Cargo's own download folder.

use std::path::PathBuf;
use std::{env, fmt, fs};

use opsheet_base::{Error, Result};
use xshell::{Shell, cmd};

/// `NAME@VERSION`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Published {
    name: String,
    version: String,
}

impl Published {
    /// Reads `NAME@VERSION`. As in Cargo, the version may be partial.
    pub fn parse(spec: &str) -> Option<Self> {
        let (name, version) = spec.split_once('@')?;
        let made_of =
            |text: &str, others: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c));
        let valid = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && made_of(name, "-_")
            && version.starts_with(|c: char| c.is_ascii_digit())
            && made_of(version, ".-+");
        valid.then(|| Self { name: name.to_owned(), version: version.to_owned() })
    }

    /// The crate's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The folder of its source, which Cargo downloads unless it has it already. Nothing is compiled or run.
    ///
    /// # Errors
    /// When Cargo can't get the crate.
    pub fn fetch(&self) -> Result<PathBuf> {
        if let Some(folder) = self.unpacked() {
            return Ok(folder);
        }
        let failed = |cause: &dyn fmt::Display| {
            Error::new(format_args!("can't get the source of {self}: {cause}"))
                .help("check the name, the version and the network, or give a folder with `--source`")
        };
        let shell = Shell::new().map_err(|error| failed(&error))?;
        // Inside a workspace, Cargo would describe a member of that name and download nothing.
        shell.change_dir(cargo_home().filter(|home| home.is_dir()).unwrap_or_else(env::temp_dir));
        let (cargo, spec) = (env::var_os("CARGO").unwrap_or_else(|| "cargo".into()), self.to_string());
        let command = cmd!(shell, "{cargo} info --color never {spec}").quiet().ignore_status();
        let output = command.output().map_err(|error| failed(&error))?;
        if !output.status.success() {
            let stderr = String::from_utf8_lossy(&output.stderr);
            let reason = stderr.lines().find_map(|line| line.strip_prefix("error: "));
            return Err(failed(&reason.unwrap_or(stderr.trim())));
        }
        let stdout = String::from_utf8_lossy(&output.stdout);
        let field =
            |key| stdout.lines().rev().find_map(|line| line.strip_prefix(key)?.split_whitespace().next());
        let exact = Self {
            name: stdout.split_whitespace().next().unwrap_or(&self.name).to_owned(),
            version: field("version: ").unwrap_or(&self.version).to_owned(),
        };
        exact.unpacked().ok_or_else(|| failed(&"Cargo didn't unpack it into its registry folder"))
    }

    fn unpacked(&self) -> Option<PathBuf> {
        let mut registries: Vec<_> = fs::read_dir(cargo_home()?.join("registry/src"))
            .ok()?
            .flatten()
            .map(|entry| entry.path())
            .collect();
        registries.sort();
        let mut folders =
            registries.into_iter().map(|registry| registry.join(format!("{}-{}", self.name, self.version)));
        // Cargo writes this file last.
        folders.find(|folder| folder.join(".cargo-ok").exists())
    }
}

impl fmt::Display for Published {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.version)
    }
}

fn cargo_home() -> Option<PathBuf> {
    env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")))
}
