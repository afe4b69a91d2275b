//! A table from names to code, and the rules that read it.

use std::collections::BTreeSet;

use opsheet_base::Error;
use opsheet_base::toml_file::quoted;

/// All that fills one table.
#[derive(Debug, Clone, Default)]
pub struct Table {
    /// The rules that read it. The one that finds the most names comes first.
    pub rules: Vec<Rule>,
    /// The operators' names.
    pub names: BTreeSet<String>,
    /// Whether they are strings, and not variants or types that a loader chooses.
    pub has_quoted_names: bool,
    /// How likely it is to be a registry of operators. Only the order has a meaning.
    pub score: usize,
    /// The files that it is in, as a rule's `file` names them.
    pub files: BTreeSet<String>,
    /// Its first line in the first of them.
    pub line: usize,
    /// The names whose code the rules' templates don't find.
    pub without_code: Vec<String>,
    /// Why other code that fills it can't be read.
    pub unread_parts: Vec<Error>,
    /// The helpers that a rule can't tell from operators.
    pub helpers: Vec<String>,
    /// The one method by which its Python classes are run, if they agree in that.
    pub run_method: Option<String>,
    /// Where Python has it when it runs, as `MODULE:EXPRESSION`.
    pub location: Option<String>,
    /// Globs of the C++ files with its code.
    pub sources: Vec<String>,
    /// Globs of the files among those that are tests, or others' code.
    pub excluded: Vec<String>,
    /// How many of its names have code of their own, and not only a constant.
    pub(crate) with_code: usize,
    /// The function that holds all of it, if one does.
    pub function: Option<String>,
    /// Whether a macro or a program wrote it, so that the input of that is likelier to be the registry.
    pub(crate) is_generated: bool,
}

impl Table {
    /// Whether a rule says how a model's names become its own.
    pub fn has_spelling(&self) -> bool {
        self.rules
            .iter()
            .flat_map(|rule| &rule.keys)
            .any(|(key, values)| *key == "spelling" && !values.is_empty())
    }

    /// Whether it is in a function that only works out the shapes of outputs.
    pub fn infers_shapes(&self) -> bool {
        self.function.as_deref().is_some_and(|name| name.contains("infer") && name.contains("shape"))
    }
}

/// A `[[rule]]` of a registry.
#[derive(Debug, Clone, Default)]
pub struct Rule {
    /// The kind of rule, such as `match` or `decorator`.
    pub kind: &'static str,
    /// What it names: what is matched on, or called.
    pub subject: String,
    /// Its other keys, each with its values.
    pub keys: Vec<(&'static str, Vec<String>)>,
    /// Whether it only gives more code to the operators of the other rules.
    pub extends: bool,
    /// Whether it may find no name.
    pub(crate) is_optional: bool,
    /// The label of the outer arm that its `switch` makes up.
    pub(crate) within: Option<String>,
    /// The files in which it is known to find something, if any are.
    pub(crate) seen_in: BTreeSet<String>,
}

impl Rule {
    pub(crate) fn new(kind: &'static str, subject: impl Into<String>) -> Self {
        Self { kind, subject: subject.into(), ..Self::default() }
    }

    /// Sets a key, unless it is set already.
    pub(crate) fn set(&mut self, key: &'static str, values: impl IntoIterator<Item = impl Into<String>>) {
        if self.keys.iter().all(|(known, _)| *known != key) {
            self.keys.push((key, values.into_iter().map(Into::into).collect()));
        }
    }

    /// Returns the rule as TOML for a registry.
    pub fn to_toml(&self) -> String {
        let keys = self.keys.iter().map(|(name, values)| key(name, values));
        let extension = if self.extends { "extend = true\n" } else { "" };
        let option = if self.is_optional { "optional = true\n" } else { "" };
        format!(
            "[[rule]]\n{}{}{extension}{option}",
            key(self.kind, [&self.subject]),
            keys.collect::<String>()
        )
    }
}

/// Whether two sets of names have so many in common that they are two tables of the same operators.
pub fn overlap(first: &BTreeSet<String>, second: &BTreeSet<String>) -> bool {
    let shared = first.intersection(second).count();
    shared >= crate::MIN_NAMES && shared * 2 > first.len().min(second.len())
}

/// The values of `file` for some files: the glob of the folder that they share, unless that has one of the `others`.
pub(crate) fn file_globs(files: &BTreeSet<&str>, others: &BTreeSet<&str>) -> Vec<String> {
    if files.len() > 1 {
        let folder = common_folder(files);
        if !others.iter().any(|other| other.starts_with(&folder)) {
            return vec![folder + "*"];
        }
    }
    files.iter().map(|&file| file.to_owned()).collect()
}

/// Returns the deepest folder that holds two or more files, with its trailing slash.
pub(crate) fn common_folder(files: &BTreeSet<&str>) -> String {
    // The files are sorted, so all share what the first and the last do.
    let first = files.first().unwrap_or(&"").split_inclusive('/');
    let last = files.last().unwrap_or(&"").split_inclusive('/');
    first.zip(last).take_while(|(left, right)| left == right).map(|(part, _)| part).collect()
}

/// Returns a line of TOML with one value or a list, or an empty string if there are no values.
pub fn key(name: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let values: Vec<_> = values.into_iter().map(|value| quoted(value.as_ref())).collect();
    match (&values[..], values.join(", ")) {
        ([], _) => String::new(),
        ([value], _) => format!("{name} = {value}\n"),
        (_, line) if line.len() < 100 => format!("{name} = [{line}]\n"),
        _ => {
            let widest = values.iter().map(String::len).max().unwrap_or_default();
            let lines: Vec<_> =
                values.chunks((110 / (widest + 2)).max(1)).map(|line| line.join(", ")).collect();
            format!("{name} = [\n    {},\n]\n", lines.join(",\n    "))
        }
    }
}
