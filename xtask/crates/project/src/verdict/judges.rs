//! The runtimes that `--against` names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use opsheet_base::{Result, paths};
use opsheet_models::Report;

use super::{Judge, Verdict};
use crate::matrices::{Runtime, Selection};
use crate::word::{Meaning, meanings};

/// The runtimes that models are compared with.
#[derive(Default)]
pub struct Judges {
    /// The project's own matrices.
    own: Vec<Judge>,
    named: Vec<Judge>,
}

impl Judges {
    /// Splits the values of `--against` into runtimes and models. In `--against model.onnx` the option has no value, and
    /// took a path for one. An empty word stands for the project's own matrices.
    pub fn split_words(values: &[String]) -> (Vec<&str>, Vec<PathBuf>) {
        let mut words = Vec::new();
        let mut models = Vec::new();
        for value in values {
            match meanings(Path::new(value), Path::new("."), None).next() {
                Some(Meaning::File(file)) if paths::has_extension(&file, "toml") => {
                    words.push(value.as_str());
                }
                Some(Meaning::File(_) | Meaning::Folder(_)) if !value.is_empty() => {
                    models.push(value.into());
                    words.push("");
                }
                _ => words.extend(value.split(',').map(str::trim)),
            }
        }

        let mut seen = BTreeSet::new();
        words.retain(|word| seen.insert(*word));
        (words, models)
    }

    /// Reads the matrices that some words name.
    ///
    /// # Errors
    /// When one names nothing, or its source can't be read.
    pub fn read(words: &[&str]) -> Result<Self> {
        let mut judges = Self::default();
        for word in words {
            if !word.is_empty() {
                judges.named.push(Judge::new(Runtime::named(word, Path::new("."))?.read()?));
                continue;
            }
            let mut matrices = Selection::default().read()?;
            if let [only] = &mut matrices[..] {
                "this project".clone_into(&mut only.name);
            }
            judges.own = matrices.into_iter().map(Judge::new).collect();
        }
        Ok(judges)
    }

    /// A verdict from each runtime. The report gets a warning for each that has none.
    ///
    /// A project may have matrices for several formats, so those of its own that don't apply to the model are left out,
    /// as long as one does.
    pub fn judge(&self, report: &mut Report) -> Vec<Verdict<'_>> {
        let Some(graph) = &report.graph else {
            if !self.own.is_empty() || !self.named.is_empty() {
                report
                    .warnings
                    .push("it has no graph, so there are no operators to compare with a runtime".into());
            }
            return Vec::new();
        };

        let does_any_apply = self.own.iter().any(|judge| judge.applies_to(graph));
        let mut verdicts = Vec::new();
        for judge in &self.own {
            if judge.applies_to(graph) || !does_any_apply {
                verdicts.push(judge.judge(graph));
            } else {
                report.warnings.push(format!(
                    "{} has none of the model's operators, so it is taken to be for another format",
                    judge.name
                ));
            }
        }
        verdicts.extend(self.named.iter().map(|judge| judge.judge(graph)));
        verdicts
    }
}
