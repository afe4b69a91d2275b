//! The text of a new registry, with comments for whoever corrects it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use opsheet_base::paths;
use opsheet_base::text::printable;
use opsheet_base::toml_file::quoted;
use opsheet_ops::Matrix;
use opsheet_ops::internal::{Standard, comparable_name};
use opsheet_survey::{Lead, Package};

/// The schema beside the registry, and the line by which editors find it.
pub(super) const SCHEMA: &str = "ops/ops.schema.json";
const HEADER: &str = "#:schema ./ops.schema.json

# Says where the operators are. `opsheet ops` prints their matrix, and `opsheet docs` writes it to docs/op_matrix.md.
";
const ADVICE: &str = r#"
# To correct the matrix, start from `opsheet ops --all` and `opsheet ops explain NAME`.
#
# [wording]
# validation = 'must be a vector'    # regular expressions for messages that a valid model never gets
# limitation = 'needs static shapes'    # and for real limits that were missed
#
# [[operator]]
# name = "Constant"    # one that is handled elsewhere
# notes = "Folded by the loader."
"#;

/// Where a rule looks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Package,
    Files,
    Function,
}

pub(super) struct Draft<'s> {
    pub(super) package: &'s Package,
    pub(super) lead: &'s Lead,
    pub(super) scope: Scope,
    /// Whether it passes over names that can't be read.
    pub(super) partial: bool,
    pub(super) onnx: Option<Onnx>,
}

/// How a runtime's names stand to ONNX's.
#[derive(Default)]
pub(super) struct Onnx {
    has_domains: bool,
    /// By the standard's name.
    spellings: BTreeMap<String, BTreeSet<String>>,
    extensions: BTreeSet<String>,
}

impl<'s> Draft<'s> {
    pub(super) fn new(package: &'s Package, lead: &'s Lead) -> Self {
        Self { package, lead, scope: Scope::Package, partial: false, onnx: None }
    }

    /// Holds it against ONNX if most names are spelled as there, and returns whether they are.
    pub(super) fn adopt_standard(&mut self, matrix: &Matrix) -> bool {
        let (standard, mut onnx, mut exact) = (Standard::onnx(), Onnx::default(), 0);
        for operator in &matrix.operators {
            let name = comparable_name(&operator.name);
            let stem = ["1d", "2d", "3d"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(&name);
            onnx.has_domains |= operator.domain.is_some();
            if standard.find(&operator.name, None).is_some() {
                exact += 1;
            } else if let Some(own) = standard.operators().find(|own| comparable_name(&own.name) == stem) {
                onnx.spellings.entry(own.name.clone()).or_default().insert(operator.name.clone());
            } else {
                onnx.extensions.insert(operator.name.clone());
            }
        }
        // A few names such as `Add` and `Mul` are everyone's.
        let is_onnx = exact >= 8 && exact * 10 >= matrix.operators.len() * 7;
        self.onnx = is_onnx.then_some(onnx);
        is_onnx
    }

    /// What the place is and where, for a terminal or a comment.
    pub(super) fn place(&self, root: &Path) -> String {
        let Lead { kind, subject, files, line, .. } = self.lead;
        let what = match *kind {
            "match" if self.package.is_python => format!("tests of `{subject}`"),
            "match" => format!("a `match` on `{subject}`"),
            "call" => format!("calls of `{subject}`"),
            "macro" => format!("calls of `{subject}!`"),
            "list" => format!("the list in `{subject}`"),
            "dict" => format!("the dictionary `{subject}`"),
            _ => format!("the decorator `{subject}`"),
        };
        let first = paths::relative(&self.package.folder.join(files.first().map_or("", |file| file)), root);
        let more = if files.len() > 1 {
            format!(" and {}", opsheet_base::text::count(files.len() - 1, "more file"))
        } else {
            String::new()
        };
        printable(&format!("{what}, at {first}:{line}{more}")).into_owned()
    }

    pub(super) fn text(&self, root: &Path) -> String {
        let (package, lead, mut text) = (self.package, self.lead, HEADER.to_owned());
        if let Some(name) = &package.name {
            let _ = writeln!(text, "title = {}", quoted(&format!("{name} operators")));
        }
        if let Some(onnx) = &self.onnx {
            text += "\n# Most names are ONNX's, so the page also says which of its operators are missing.\nstandard = \"onnx\"\n";
            text += if onnx.has_domains { "domain = \"ai.onnx\"\n" } else { "" };
            text += &key("extensions", &onnx.extensions);
        }
        text += &source(&package.folder, root);
        text += &key(
            if package.is_python { "package" } else { "crate" },
            [package.name.as_deref().unwrap_or_default()],
        );
        let meaning = match lead.kind {
            "match" => "Each name that this is held against is an operator, and the branch is its code.",
            "call" | "macro" => "Each of these calls registers an operator. A pattern reads its arguments.",
            "list" => "Each item of this list is an operator.",
            "dict" => "Each key of this dictionary is an operator, and the value is its code.",
            _ => "Each function or class with this decorator is an operator's code.",
        };
        let _ = write!(text, "\n# {meaning}\n[[rule]]\n{}", key(lead.kind, [&lead.subject]));
        if self.scope != Scope::Package {
            text += &key("file", files(&lead.files));
        }
        text += &key("function", lead.function.as_ref().filter(|_| self.scope == Scope::Function));
        for (name, values) in &lead.keys {
            text += &key(name, values);
        }
        if self.partial {
            text += "partial = true    # Some names can't be read, and are left out. Without this line, an error says where.\n";
        }
        text += "\n[code]\nskip = [\"get_attr*\"]    # helpers that say the same of every operator, and aren't read\n";
        if let Some(method) = &lead.run_method {
            let _ = writeln!(
                text,
                "run_methods = {}    # where the code of an operator's class starts",
                quoted(method)
            );
        }
        text += "optional = true\n";
        text += &messages(&package.carriers);
        if !lead.without_code.is_empty() {
            text += "\n# The rule finds no code of these, so they show no limitations. Name it with `code`.\n[[override]]\n";
            let _ = writeln!(text, "{}replace_code = true", key("name", &lead.without_code));
        }
        for (at, (standard, names)) in self.onnx.iter().flat_map(|onnx| &onnx.spellings).enumerate() {
            let comment = if at == 0 { "# ONNX spells these differently.\n" } else { "" };
            let _ = write!(
                text,
                "\n{comment}[[override]]\n{}{}",
                key("name", names),
                key("standard_name", [standard])
            );
        }
        text + ADVICE
    }
}

/// A built-in registry, made to read a folder of the project instead of a published release.
pub(super) fn of_recipe(recipe: &str, folder: &Path, root: &Path) -> String {
    let lines: Vec<_> = recipe.lines().filter(|line| !line.starts_with("version = ")).collect();
    format!("{HEADER}\n{}\n", lines.join("\n").replace("\n[source]\n", &source(folder, root)))
}

fn source(folder: &Path, root: &Path) -> String {
    let folder = paths::relative(folder, root);
    let path = if folder.is_empty() || folder == "." { "..".to_owned() } else { format!("../{folder}") };
    format!("\n[source]\npath = {}    # from this file\n", quoted(&path))
}

/// One file, or else all in the folder that the files share.
fn files(all: &BTreeSet<String>) -> Vec<String> {
    let (Some(first), Some(last)) = (all.first(), all.last()) else { return Vec::new() };
    let shared = first.split_inclusive('/').zip(last.split_inclusive('/')).take_while(|(a, b)| a == b);
    vec![shared.map(|(part, _)| part).collect::<String>() + if first == last { "" } else { "*" }]
}

/// Those that say "unsupported" by their names carry limitations. The others mostly refuse a bad model.
fn messages(carriers: &BTreeSet<String>) -> String {
    let is_limit = |call: &&String| {
        let last = comparable_name(call.rsplit("::").next().unwrap_or_default());
        ["unsupported", "unimplemented", "notsupported", "notimplemented"]
            .iter()
            .any(|word| last.contains(word))
    };
    let family = |call: &String| {
        call.split_once("::").map_or_else(|| call.clone(), |(owner, _)| format!("{owner}::*"))
    };
    let groups = [
        (
            "These errors say what a valid model can't do.",
            "kind = \"limitation\"",
            key("call", carriers.iter().filter(is_limit)),
        ),
        (
            "These count as limitations only by their wording, such as \"not supported\". `bail!` and asserts need no entry.",
            "default = \"validation\"",
            key("call", carriers.iter().map(family).collect::<BTreeSet<_>>()),
        ),
    ];
    groups.into_iter().filter(|(.., calls)| !calls.is_empty()).fold(
        String::new(),
        |text, (comment, kind, calls)| {
            format!("{text}\n# {comment}\n[[message]]\n{calls}{kind}\noptional = true\n")
        },
    )
}

/// A key with one value or a list, or nothing if there is none.
fn key(name: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let values: Vec<_> = values.into_iter().map(|value| quoted(value.as_ref())).collect();
    match (&values[..], values.join(", ")) {
        ([], _) => String::new(),
        ([one], _) => format!("{name} = {one}\n"),
        (_, line) if line.len() < 100 => format!("{name} = [{line}]\n"),
        _ => {
            let widest = values.iter().map(String::len).max().unwrap_or_default();
            let lines: Vec<_> =
                values.chunks((110 / (widest + 2)).max(1)).map(|line| line.join(", ")).collect();
            format!("{name} = [\n    {},\n]\n", lines.join(",\n    "))
        }
    }
}
