//! Loading the runtimes that `--against` names, and getting their verdicts on a model.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result, paths};
use opsheet_models::{Format, Graph, Report};
use opsheet_ops::internal::{ModelFormat, recipe_names};
use opsheet_verdict::{Judge, Step, Verdict, cache};

use crate::matrices::{Runtime, Selection, source};
use crate::word::{Meaning, meanings};

/// The word for every recipe of a model's format.
const ALL: &str = "all";

/// The runtimes that models are compared with.
#[derive(Default)]
pub struct Judges {
    /// The project's own matrices.
    project: Vec<Judge>,
    named: Vec<Judge>,
    /// With `all`, the recipes for each model format seen so far.
    recipes: Option<BTreeMap<ModelFormat, Recipes>>,
}

/// The recipes of one format.
#[derive(Default)]
struct Recipes {
    judges: Vec<Judge>,
    /// Why each of the others is left out.
    warnings: Vec<String>,
}

/// What the runtimes say of one model.
#[derive(Default)]
pub struct Verdicts {
    /// The verdicts of the named runtimes, followed by those of `all` from best to worst.
    pub all: Vec<Verdict>,
    /// How many of the verdicts are from named runtimes.
    named: usize,
}

impl Judges {
    /// Splits the values of `--against` into runtimes and models. In `--against model.onnx` the user gave no runtime,
    /// and the parser took the model's path for one. An empty word means the project's own matrices.
    pub fn split_words(values: &[String]) -> (Vec<&str>, Vec<PathBuf>) {
        let mut words = Vec::new();
        let mut models = Vec::new();
        for value in values {
            let is_model = match meanings(Path::new(value), Path::new("."), None).next() {
                _ if value.is_empty() || value == ALL => false,
                Some(Meaning::File(file)) if paths::has_extension(&file, "toml") => {
                    words.push(value.as_str());
                    continue;
                }
                Some(Meaning::File(_) | Meaning::Folder(_)) => true,
                _ => value.starts_with(crate::models::HUB_PREFIX),
            };
            if is_model {
                models.push(value.into());
                words.push("");
            } else {
                words.extend(value.split(',').map(str::trim));
            }
        }

        let mut seen = BTreeSet::new();
        words.retain(|word| seen.insert(*word));
        (words, models)
    }

    /// Reads the runtimes that `words` name. `checkout` replaces the source of the recipes that need one, or else of
    /// the only runtime.
    ///
    /// # Errors
    /// When one names nothing, or its source can't be read.
    pub fn read(words: &[&str], checkout: Option<&Path>) -> Result<Self> {
        let needs_checkout =
            |word: &str| Runtime::named(word, Path::new(".")).is_ok_and(|runtime| runtime.needs_checkout());
        let any_needs_checkout = words.iter().any(|word| needs_checkout(word));
        if checkout.is_some() && !any_needs_checkout && (words.len() > 1 || words.contains(&ALL)) {
            return Err(
                Error::new("one source is given for several runtimes").help("name only one with `--against`")
            );
        }

        let mut judges = Self::default();
        for &word in words {
            let takes_checkout = checkout.is_some() && (!any_needs_checkout || needs_checkout(word));
            let checkout = if takes_checkout { checkout } else { None };
            match word {
                ALL => judges.recipes = Some(BTreeMap::new()),
                "" => {
                    let mut runtimes =
                        Selection { source: checkout.map(Path::to_owned), ..Selection::default() }
                            .runtimes()?;
                    if let [only] = &mut runtimes[..] {
                        "this project".clone_into(&mut only.name);
                    }
                    for runtime in &runtimes {
                        judges.project.extend(read_uncached(runtime)?);
                    }
                }
                _ => judges.named.extend(read_named(word, checkout)?),
            }
        }
        Ok(judges)
    }

    /// Whether no runtime was asked for.
    pub fn is_empty(&self) -> bool {
        self.project.is_empty() && self.named.is_empty() && self.recipes.is_none()
    }

    /// A verdict from each runtime. The report gets a warning for each that has none.
    ///
    /// # Errors
    /// When `all` is the only word, and no recipe for the model's format can be read.
    pub fn judge(&mut self, report: &mut Report, steps: &[Step<'_>]) -> Result<Verdicts> {
        let Some(graph) = &report.graph else {
            if !self.is_empty() {
                report
                    .warnings
                    .push("it has no graph, so there are no operators to compare with a runtime".into());
            }
            return Ok(Verdicts::default());
        };

        // A project may have matrices for several formats. Those that don't apply are left out, as long as one does.
        let does_any_apply = self.project.iter().any(|judge| judge.applies_to(graph));
        let mut all = Vec::new();
        for judge in &self.project {
            if judge.applies_to(graph) || !does_any_apply {
                all.push(judge.judge(graph, steps));
            } else {
                let name = judge.name();
                report.warnings.push(format!(
                    "{name} has none of the model's operators, so it is taken to be for another format"
                ));
            }
        }

        all.extend(self.named.iter().map(|judge| judge.judge(graph, steps)));
        let named = all.len();

        if let Some(by_format) = &mut self.recipes {
            let format = format_of(report.format, graph);
            let recipes = by_format.entry(format).or_insert_with(|| Recipes::read(format));
            let others = recipes
                .judges
                .iter()
                .filter(|judge| self.named.iter().all(|named| named.name() != judge.name()));
            all.extend(others.map(|judge| judge.judge(graph, steps)));
            all[named..].sort_by_key(Verdict::rank);

            if all.is_empty() {
                let causes =
                    recipes.warnings.iter().fold(String::new(), |text, warning| text + "; " + warning);
                return Err(Error::new(format_args!(
                    "there is no recipe to read for the model's format{causes}"
                )));
            }
            report.warnings.extend(recipes.warnings.iter().cloned());
        }
        Ok(Verdicts { all, named })
    }
}

impl Verdicts {
    /// The worst answer of the runtimes that were named, and of the best one among `all`.
    pub fn outcome(&self) -> Option<opsheet_verdict::Outcome> {
        self.all.iter().take(self.named + 1).map(|verdict| verdict.outcome).max()
    }
}

impl Recipes {
    fn read(format: ModelFormat) -> Self {
        let mut recipes = Self::default();
        let mut without_release = Vec::new();
        for name in recipe_names() {
            let Ok(Runtime { registry, .. }) = Runtime::named(name, Path::new(".")) else { continue };
            if registry.model_format() != Some(format) {
                continue;
            }
            if !registry.has_version() {
                without_release.push(name);
                continue;
            }
            match read_named(name, None) {
                Ok(judges) => recipes.judges.extend(judges),
                Err(error) => recipes.warnings.push(format!("{name} is left out: {}", error.headline())),
            }
        }

        if !without_release.is_empty() {
            recipes.warnings.push(format!(
                "the recipes that need a checkout with `--source` are left out: {}",
                without_release.join(", ")
            ));
        }
        recipes
    }
}

fn read_named(word: &str, checkout: Option<&Path>) -> Result<Vec<Judge>> {
    let mut runtime = Runtime::named(word, Path::new("."))?;
    let is_recipe =
        matches!(meanings(Path::new(word), Path::new("."), None).next(), Some(Meaning::Recipe { .. }));

    match checkout {
        Some(_) if runtime.options.source.is_some() => {
            Err(Error::new(format_args!("`{word}` names a release, and `--source` another source"))
                .help("leave one out"))
        }
        Some(checkout) => {
            runtime.options.source = Some(source(checkout, Path::new(".")));
            read_uncached(&runtime)
        }
        None if is_recipe && runtime.registry.has_version() => {
            let limits = cache::limits(word, || runtime.registry.limits(&runtime.options))?;
            Ok(Judge::for_variants(runtime.name, limits))
        }
        None => read_uncached(&runtime),
    }
}

fn read_uncached(runtime: &Runtime) -> Result<Vec<Judge>> {
    Ok(Judge::for_variants(runtime.name.clone(), runtime.registry.limits(&runtime.options)?))
}

/// The kind of model. A folder has no format of its own, so its graph decides.
fn format_of(format: Option<Format>, graph: &Graph) -> ModelFormat {
    if !graph.files.is_empty() {
        ModelFormat::Onnx
    } else if format == Some(Format::Tflite) || graph.uses.keys().any(|used| used.domain.is_empty()) {
        ModelFormat::Tflite
    } else {
        ModelFormat::Torch
    }
}
