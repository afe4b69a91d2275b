//! The command line and the build script, end to end.

mod api;
#[cfg(all(feature = "full", unix))]
mod bench;
mod build_script;
mod changes;
#[cfg(feature = "full")]
mod datasets;
#[cfg(unix)]
mod dependencies;
mod docs;
mod drift;
#[cfg(unix)]
mod hook;
#[cfg(feature = "full")]
mod init;
#[cfg(feature = "full")]
mod inspect;
mod manual;
mod matrices;
mod ops;
#[cfg(unix)]
mod revisions;
mod runtimes;
#[cfg(feature = "full")]
mod server;
#[cfg(feature = "site")]
mod site;
mod stored;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

const REGISTRY: &str = "source.path = '..'\n[[rule]]\nmatch = 'node.op_type'\n";
const SOURCE: &str = r#"
fn run(node: &Node) {
    match node.op_type {
        "Pad" => pad(),
        "Relu" => assert!(x, "axis out of range"),
    }
}
fn pad() { if mode != 0 { panic!("only zeros") } }
"#;

/// A project in a folder of its own, inside a temporary one.
struct Project {
    around: TempDir,
    root: PathBuf,
}

/// What a command did.
#[derive(Debug)]
struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Project {
    fn empty() -> Self {
        let around = tempfile::tempdir().unwrap();
        let root = around.path().join("project");
        fs::create_dir_all(root.join(".git")).unwrap();
        Self { around, root }
    }

    /// A small runtime with its registry in the usual place.
    fn runtime() -> Self {
        let project = Self::empty();
        project.write("ops/ops.toml", REGISTRY).write("src/lib.rs", SOURCE);
        project
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Adds a tokenizer that gives a token for each word.
    #[cfg(feature = "full")]
    fn with_tokenizer(&self, folder: &str) -> &Self {
        let tokenizer = r#"{"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "WhitespaceSplit"},
            "model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}}"#;
        let config = r#"{"chat_template": "{% for m in messages %}{{ m.content }} {% endfor %}"}"#;
        self.write(&format!("{folder}/tokenizer.json"), tokenizer)
            .write(&format!("{folder}/tokenizer_config.json"), config)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_opsheet"));
        self.isolated(command.args(arguments.split_whitespace()));
        command
    }

    /// Isolates a command from the user's settings and caches. No hub is contacted unless a test starts one.
    fn isolated<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        for (name, _) in std::env::vars_os() {
            if ["HF_", "MODELSCOPE_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command
            .current_dir(&self.root)
            .env_remove("GITHUB_ACTIONS")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("XDG_CACHE_HOME", self.around.path().join("cache"))
            .env("HF_ENDPOINT", "none")
            .env("MODELSCOPE_ENDPOINT", "none")
    }

    fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Runs git without the user's settings.
    #[track_caller]
    fn git(&self, arguments: &str) -> Run {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(arguments.split(' '));
        Run::of(git.current_dir(&self.root).env("GIT_CONFIG_GLOBAL", "/dev/null")).exits(0)
    }

    /// Runs a script in which `commit` is git's, and `opsheet` is on the `PATH`.
    fn sh(&self, script: &str) -> Run {
        let folder = Path::new(env!("CARGO_BIN_EXE_opsheet")).parent().unwrap();
        let start = "git() { command git -c user.name=t -c user.email=t@example.com \"$@\"; }; commit() { git commit -qm m \"$@\"; }";
        let mut shell = Command::new("sh");
        shell.args(["-ec", &format!("{start}\n{script}")]);
        shell.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
        Run::of(self.isolated(&mut shell))
    }

    /// Commits all files under a tag.
    fn release(&self, tag: &str) -> &Self {
        for arguments in [
            "init --quiet",
            "add --all",
            "commit --quiet --allow-empty --message release",
            &format!("tag {tag}"),
        ] {
            self.git(arguments);
        }
        self
    }

    /// Checks that a command exits with 2, says each of the parts, and changes no file.
    #[track_caller]
    fn refuses(&self, arguments: &str, parts: &[&str]) {
        let before = files(self.around.path());
        assert_eq!(self.run(arguments).exits(2).says(parts).stdout, "");
        assert_eq!(files(self.around.path()), before);
    }
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let Output { status, stdout, stderr } = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: status.code().expect("no signal ends it"), stdout: text(stdout), stderr: text(stderr) }
    }

    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn says(self, parts: &[&str]) -> Self {
        has_all(&self.stderr, parts);
        self
    }

    #[track_caller]
    fn prints(self, parts: &[&str]) -> Self {
        has_all(&self.stdout, parts);
        self
    }

    #[track_caller]
    fn json(self) -> serde_json::Value {
        self.json_with_status(0)
    }

    #[track_caller]
    fn json_with_status(self, status: i32) -> serde_json::Value {
        serde_json::from_str(&self.exits(status).stdout).unwrap()
    }
}

#[track_caller]
fn has_all(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` isn't in:\n{text}");
    }
}

/// Every file below a folder, by its path from there. Links aren't followed.
fn files(top: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let path = entry.path();
            let kind = entry.file_type().unwrap();
            if kind.is_dir() {
                folders.push(path);
            } else if kind.is_file() {
                found.insert(path.strip_prefix(top).unwrap().to_owned(), fs::read(path).unwrap());
            }
        }
    }
    found
}
