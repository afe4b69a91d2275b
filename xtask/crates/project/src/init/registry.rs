//! The text of a new registry, with comments for whoever corrects it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use opsheet_base::text::printable;
use opsheet_base::toml_file::quoted;
use opsheet_base::{Error, paths};
use opsheet_ops::internal::{Standard, comparable_name, names_limitation};
use opsheet_survey::{Argument, Language, Package, Refusal, Rule, Table, key};

/// The schema beside the registry, and the line by which editors find it.
pub(super) const SCHEMA: &str = "ops/ops.schema.json";
const HEADER: &str = "#:schema ./ops.schema.json

# Says where the operators are. `opsheet ops` prints their matrix, and `opsheet docs` writes its page.
";
const NO_SIBLINGS: &str = "siblings = []    # A `path` dependency couldn't be read. Remove this to get the limits that those state.\n";
const CPP_FLAGS: &str = "defines = [\"NDEBUG\"]    # the flags of the build that the page describes\n";

/// In Python and C++, most asserts and errors with neutral wording reject an invalid model.
const WORDING: &str = r#"
[wording]
default = "validation"    # for a message whose words and condition show nothing
"#;
const ADVICE: &str = r#"
# To correct the matrix, start from `opsheet ops --all` and `opsheet ops explain NAME`.
#
# In `[wording]`:
# validation = 'must be a vector'    # regular expressions for messages that a valid model never gets
# limitation = 'needs static shapes'    # and for real limits that were missed
#
# [[operator]]
# name = "Constant"    # one that is handled elsewhere
# notes = "Folded by the loader."
"#;

pub(super) struct Draft<'s> {
    pub(super) package: &'s Package,
    pub(super) table: &'s Table,
    /// Whether its rules go on past names that can't be read.
    pub(super) is_partial: bool,
    /// Why the crates beside it can't be read, so that the registry leaves them out.
    pub(super) sibling_error: Option<Error>,
    onnx: Option<Onnx>,
}

/// The share of exact names from which a table is taken to be keyed by the model's own words.
const NEARLY_ALL_PERCENT: usize = 90;

/// How a runtime's operator names relate to ONNX's.
#[derive(Default)]
struct Onnx {
    has_domains: bool,
    /// The runtime's other spellings of each name in the standard.
    spellings: BTreeMap<String, BTreeSet<String>>,
    extensions: BTreeSet<String>,
}

impl<'s> Draft<'s> {
    pub(super) fn new(package: &'s Package, table: &'s Table) -> Self {
        Self { package, table, is_partial: true, sibling_error: None, onnx: None }
    }

    /// Makes ONNX the registry's standard if most operators have ONNX's names.
    pub(super) fn adopt_standard<'n>(
        &mut self,
        names: impl ExactSizeIterator<Item = &'n str>,
        has_domains: bool,
    ) {
        let standard = Standard::onnx();
        let total = names.len();
        let mut onnx = Onnx { has_domains, ..Onnx::default() };
        let mut exact = 0;
        for name in names {
            if standard.find(name, None).is_some() {
                exact += 1;
            } else if let Some(known) = standard_spelling(&standard, name) {
                onnx.spellings.entry(known).or_default().insert(name.to_owned());
            } else {
                onnx.extensions.insert(name.to_owned());
            }
        }

        // Where nearly all names are the model's own words, one in another case is a slip that no node matches.
        if self.table.has_quoted_names && exact * 100 >= total * NEARLY_ALL_PERCENT {
            onnx.spellings.retain(|known, names| {
                let is_alias = self.table.names.contains(known);
                names.retain(|name| is_alias || !name.eq_ignore_ascii_case(known));
                !names.is_empty()
            });
        }

        // Every framework has a few names such as `Add` and `Mul`, so those alone prove nothing.
        let shares_names = exact >= 8 && exact * 10 >= total * 7;
        // Those that share most of ONNX's names still have `LogicalAnd` for its `And`.
        let is_onnx =
            shares_names && onnx.extensions.iter().filter(|name| name.starts_with("Logical")).count() < 2;
        self.onnx = if is_onnx { Some(onnx) } else { None };
    }

    /// Takes the standard away again, and returns whether it had one.
    pub(super) fn drop_standard(&mut self) -> bool {
        self.onnx.take().is_some()
    }

    /// What the place is and where, for a terminal or a comment.
    pub(super) fn place(&self, root: &Path) -> String {
        let Table { rules, files, line, .. } = self.table;
        let mut described: Vec<_> = rules.iter().map(|rule| self.describe(rule)).collect();
        described.dedup();
        let what = described.join(" and ");
        let first = paths::relative(&self.package.folder.join(files.first().map_or("", |file| file)), root);
        let more = if files.len() > 1 {
            format!(" and {}", opsheet_base::text::count(files.len() - 1, "more file"))
        } else {
            String::new()
        };
        printable(&format!("{what}, at {first}:{line}{more}")).into_owned()
    }

    fn describe(&self, Rule { kind, subject, .. }: &Rule) -> String {
        match *kind {
            "macro" if self.package.language == Language::Cpp => format!("uses of `{subject}`"),
            "match" if self.package.language != Language::Rust => format!("tests of `{subject}`"),
            "match" => format!("a `match` on `{subject}`"),
            "call" => format!("calls of `{subject}`"),
            "macro" => format!("calls of `{subject}!`"),
            "list" => format!("the list in `{subject}`"),
            "dict" => format!("the dictionary `{subject}`"),
            "subclasses" => format!("the subclasses of `{subject}`"),
            _ => format!("the {kind} `{subject}`"),
        }
    }

    /// A word that distinguishes its file names from those of the project's other tables.
    pub(super) fn label(&self) -> String {
        let stem = self.distinctive_file_stem();
        let subject = self.table.rules[0].subject.rsplit('.').find(|name| name.contains(char::is_alphabetic));
        let words =
            stem.or(subject).unwrap_or_default().split(|character: char| !character.is_ascii_alphanumeric());
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").to_lowercase()
    }

    /// The stem of the table's only file, unless that is a name that every package has.
    fn distinctive_file_stem(&self) -> Option<&str> {
        if self.table.files.len() != 1 {
            return None;
        }

        let stem = Path::new(self.table.files.first()?).file_stem()?.to_str()?;
        if ["__init__", "lib", "mod"].contains(&stem) { None } else { Some(stem) }
    }

    pub(super) fn text(&self, root: &Path) -> String {
        let Self { package, table, .. } = self;
        let mut text = HEADER.to_owned();
        text += &key("title", package.name.iter().map(|name| format!("{name} operators")));
        if let Some(onnx) = &self.onnx {
            text += "\n# Most names are ONNX's, so the page also says which of its operators are missing.\nstandard = \"onnx\"\n";
            text += if onnx.has_domains { "domain = \"ai.onnx\"\n" } else { "" };
            text += &key("extensions", &onnx.extensions);
        }

        text += &source(&package.folder, root);
        let name = [package.name.as_deref().unwrap_or_default()];
        text += &match package.language {
            Language::Rust => key("crate", name),
            Language::Python => key("package", name),
            Language::Cpp => key("files", &table.sources) + &key("exclude", &table.excluded) + CPP_FLAGS,
        };

        if self.sibling_error.is_some() {
            text += NO_SIBLINGS;
        }
        if let Some(location) = &table.location {
            let _ = writeln!(text, "table = {}    # what `opsheet ops verify` imports", quoted(location));
        }
        for rule in &table.rules {
            let _ = write!(text, "\n# {}\n{}", meaning(rule), rule.to_toml());
            if self.is_partial {
                text += "partial = true    # Some names can't be read. `opsheet ops` says where.\n";
            }
        }

        if package.language == Language::Cpp {
            return text + WORDING + &self.overrides() + ADVICE;
        }

        text += &code(table, package);

        if package.language == Language::Python {
            text += WORDING;
        }
        text + &messages(&package.error_constructors)
            + &refusals(&package.refusals)
            + &self.overrides()
            + ADVICE
    }

    fn overrides(&self) -> String {
        let mut text = String::new();
        if self.onnx.is_some() && self.table.infers_shapes() {
            text += "\n# This code only infers shapes, so other code may use what it doesn't.\n";
            text += "[[override]]\nname = \"*\"\nhandled = \"*\"\n";
        }

        if !self.table.helpers.is_empty() {
            text += "\n# These appear among the operators, but seem to be helpers.\n[[override]]\n";
            let _ = writeln!(text, "{}exclude = true", key("name", &self.table.helpers));
        }

        if !self.table.without_code.is_empty() {
            text += "\n# The rule finds no code of these, so they show no limitations. Name it with `code`.\n[[override]]\n";
            let _ = writeln!(text, "{}replace_code = true", key("name", &self.table.without_code));
        }

        for (index, (standard, names)) in self.onnx.iter().flat_map(|onnx| &onnx.spellings).enumerate() {
            let comment = if index == 0 { "# ONNX spells these differently.\n" } else { "" };
            let _ = write!(
                text,
                "\n{comment}[[override]]\n{}{}",
                key("name", names),
                key("standard_name", [standard])
            );
        }
        text
    }
}

/// The standard's name for an operator that is spelled like `conv2d` or `BatchNorm`.
fn standard_spelling(standard: &Standard, name: &str) -> Option<String> {
    let name = comparable_name(name);
    let stem = ["1d", "2d", "3d"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(&name);

    let known = standard.operators().find(|known| {
        let spelled = comparable_name(&known.name);
        spelled == stem || spelled.strip_suffix("alization") == Some(stem)
    })?;
    Some(known.name.clone())
}

fn meaning(rule: &Rule) -> &'static str {
    match rule.kind {
        _ if rule.extends => "Each of these gives an operator more code.",
        "match" if rule.keys.iter().any(|(key, _)| *key == "code") => {
            "Each name that this is compared with is an operator, and the method's type is its code."
        }
        "match" => "Each name that this is compared with is an operator, and the branch is its code.",
        "call" | "macro" => "Each of these calls registers an operator.",
        "list" => "Each item of this list is an operator.",
        "dict" => "Each key of this dictionary is an operator, and the value is its code.",
        "modules" | "members" => "Each of these is the code of the operator whose name replaces the `*`.",
        "subclasses" => "Each class that inherits from this one is an operator's code.",
        _ => "Each function or class with this decorator is an operator's code.",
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

/// The `[[message]]` entries for the functions that report a limit without failing.
fn refusals(refusals: &[Refusal]) -> String {
    let mut text = String::new();
    for refusal in refusals {
        let comment = match refusal.argument {
            Argument::Name | Argument::Limit => "This call reports what isn't supported.",
            Argument::Warning => {
                "A warning counts as a limitation only by its wording, such as \"not supported\"."
            }
        };
        let _ = write!(text, "\n# {comment}\n[[message]]\n{}", key("call", [&refusal.call]));

        if refusal.argument == Argument::Name {
            // A call whose name is computed gets no such text, and is then about attributes that no model has.
            text += &key("text", ["some values of `{0:strings}` are not supported"]);
        }
        let default = if refusal.argument == Argument::Limit { "limitation" } else { "validation" };
        text += &key("default", [default]);
        text += "optional = true\n";
    }
    text
}

/// The `[code]` table, if there is anything to say in it.
fn code(table: &Table, package: &Package) -> String {
    let mut keys = String::new();
    if let Some(method) = &table.run_method {
        let _ = writeln!(
            keys,
            "run_methods = {}    # where the code of an operator's class starts",
            quoted(method)
        );
        keys += "optional = true\n";
    }

    let is_about_unread = |error: &&String| {
        error.contains("Attr")
            && ["Leftover", "Unconsumed", "Unhandled", "Unread", "Unused"]
                .iter()
                .any(|word| error.contains(word))
    };
    if let Some(error) = package.error_constructors.iter().find(is_about_unread) {
        let _ = writeln!(keys, "refuses_unread_attributes = true    # with `{error}`");
    }
    if keys.is_empty() { keys } else { format!("\n[code]\n{keys}") }
}

/// The `[[message]]` entries for a package's error constructors. Those with "unsupported" or the like in their names
/// carry limitations. The others mostly reject an invalid model.
fn messages(error_constructors: &BTreeSet<String>) -> String {
    let is_limit = |call: &&String| names_limitation(call.rsplit("::").next().unwrap_or_default());

    let family = |call: &String| match call.split_once("::") {
        Some((owner, _)) => format!("{owner}::*"),
        None => call.clone(),
    };

    let groups = [
        (
            "These errors say what a valid model can't do.",
            "kind = \"limitation\"",
            key("call", error_constructors.iter().filter(is_limit)),
        ),
        (
            "These count as limitations only by their wording, such as \"not supported\". `bail!` and asserts need no entry.",
            "default = \"validation\"",
            key("call", error_constructors.iter().map(family).collect::<BTreeSet<_>>()),
        ),
    ];
    let mut text = String::new();
    for (comment, kind, calls) in groups {
        if !calls.is_empty() {
            let _ = write!(text, "\n# {comment}\n[[message]]\n{calls}{kind}\noptional = true\n");
        }
    }
    text
}
