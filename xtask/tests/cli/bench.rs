//! `bench` and its subcommands, around real commands and compilers.

mod cargo;
mod compilers;
mod history;
mod results;
mod suite;
mod wrap;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Duration;

use crate::{Project, Run};

const OPSHEET: &str = env!("CARGO_BIN_EXE_opsheet");

impl Project {
    /// A file's lines as Radar reads them: each is whole and has no other keys, and those of one name are added up.
    fn measurements(&self, name: &str) -> BTreeMap<String, f64> {
        let mut sums = BTreeMap::new();
        for line in self.read(name).lines() {
            let line: BTreeMap<String, serde_json::Value> = serde_json::from_str(line).unwrap();
            assert!(line.keys().all(|key| ["metric", "value", "unit"].contains(&&**key)));
            *sums.entry(line["metric"].as_str().unwrap().to_owned()).or_default() +=
                line["value"].as_f64().unwrap();
        }
        sums
    }

    fn script(&self, name: &str, text: &str) -> &Self {
        // A file that this process had open for writing can be busy while another test forks.
        self.write("script.txt", format!("#!/bin/sh\n{text}\n"));
        self.shell(&format!("mkdir -p $(dirname {name}) && cp script.txt {name}")).exits(0);
        fs::set_permissions(self.root.join(name), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    /// A shell in which `$OPSHEET` is the program, and git has none of the user's settings.
    fn shell_command(&self, line: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-ec", line]).current_dir(&self.root).env("OPSHEET", OPSHEET).env_remove("WRAPPER_OUT");
        shell.env("XDG_CACHE_HOME", self.around.path().join("cache")).env("GIT_CONFIG_GLOBAL", "/dev/null");
        for role in ["AUTHOR", "COMMITTER"] {
            shell
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        shell
    }

    fn shell(&self, line: &str) -> Run {
        Run::of(&mut self.shell_command(line))
    }
}

/// Waits for what another process is about to do.
#[track_caller]
fn eventually(mut is_done: impl FnMut() -> bool) {
    let mut pauses = (0..3000).map(|_| std::thread::sleep(Duration::from_millis(10)));
    assert!(pauses.any(|()| is_done()), "it didn't happen");
}
