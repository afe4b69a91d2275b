//! Choosing the matrices that a command is about, and reading them.

mod history;

use std::path::{Path, PathBuf};

use opsheet_base::text::count;
use opsheet_base::{Diagnostic, Error, Result};
use opsheet_ops::internal::Explanation;
use opsheet_ops::{Matrix, Options, Registry, Source};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::Project;
use crate::config::MatrixConfig;
use crate::defaults::DEFAULT_REGISTRY;
use crate::word::{Meaning, meanings};
pub use history::Differences;
pub(crate) use history::{differences, project_matrices};

/// A registry, and how to read it.
pub struct Runtime {
    /// The name that distinguishes it from the command's other runtimes.
    pub name: String,
    pub(crate) registry: Registry,
    pub(crate) options: Options,
}

/// A result for one matrix.
pub struct Named<T> {
    /// The name of the matrix.
    pub name: String,
    /// The result.
    pub value: T,
}

/// The matrices that the flags of `ops` select. Without a registry or a recipe, these are all of the project's.
#[derive(Default)]
pub struct Selection {
    /// A registry file.
    pub registry: Option<PathBuf>,
    /// A built-in registry.
    pub recipe: Option<String>,
    /// A folder or `NAME@VERSION`, instead of the source that the registry names.
    pub source: Option<PathBuf>,
    /// Whether to keep validation and invariants.
    pub all: bool,
}

impl Runtime {
    /// Loads the runtime that `RECIPE`, `RECIPE@VERSION` or `FILE` names. A file's path is relative to `base`.
    ///
    /// # Errors
    /// When the word names neither, or the registry has a mistake.
    pub fn named(word: &str, base: &Path) -> Result<Self> {
        for meaning in meanings(Path::new(word), base, None) {
            match meaning {
                Meaning::Recipe { name, version } => {
                    let mut runtime = Self { name: word.to_owned(), ..Self::of_recipe(name)? };
                    runtime.options.source =
                        version.map(|version| runtime.registry.release(&version)).transpose()?;
                    return Ok(runtime);
                }
                Meaning::File(file) => return Ok(Self { name: word.to_owned(), ..Self::of_file(&file)? }),
                _ => {}
            }
        }

        // The word names nothing. Both calls fail, so pick the one whose error fits what the user meant.
        let name = word.split('@').next().unwrap_or(word);
        if name.contains(['.', '/', '\\']) { Self::of_file(&base.join(word)) } else { Self::of_recipe(name) }
    }

    /// Loads several runtimes. Recipes that have no published release read `checkout`.
    ///
    /// # Errors
    /// Also when there is a checkout, and no such recipe.
    pub fn several(words: &[impl AsRef<str>], checkout: Option<&Path>) -> Result<Vec<Self>> {
        let here = Path::new(".");
        let mut runtimes =
            words.iter().map(|word| Self::named(word.as_ref(), here)).collect::<Result<Vec<_>>>()?;
        let Some(checkout) = checkout else { return Ok(runtimes) };

        if !runtimes.iter().any(Self::needs_checkout) {
            let error =
                Error::new("`--source` is for the recipes that need a checkout, and none of these does");
            return Err(error.help("name another release as RECIPE@VERSION"));
        }

        for runtime in runtimes.iter_mut().filter(|runtime| runtime.needs_checkout()) {
            runtime.options.source = Some(source(checkout, here));
        }
        Ok(runtimes)
    }

    /// Whether it is a recipe without a published release.
    pub(crate) fn needs_checkout(&self) -> bool {
        !self.registry.has_version() && opsheet_ops::internal::recipe_names().any(|name| name == self.name)
    }

    fn of_recipe(name: &str) -> Result<Self> {
        Ok(Self { name: name.to_owned(), registry: Registry::recipe(name)?, options: Options::default() })
    }

    fn of_file(file: &Path) -> Result<Self> {
        let mut options = Options::default();
        options.root = Some(Project::root().unwrap_or_else(|| ".".into()));
        Ok(Self { name: file.display().to_string(), registry: Registry::read(file)?, options })
    }

    /// Whether reading it needs the parser of Python or of C++.
    pub fn needs_more_than_rust(&self) -> bool {
        self.registry.needs_more_than_rust()
    }

    /// Reads the source.
    ///
    /// # Errors
    /// When it can't be had or doesn't parse, or the registry doesn't fit it.
    pub fn read(&self) -> Result<Named<Matrix>> {
        Ok(Named { name: self.name.clone(), value: self.registry.matrix(&self.options)? })
    }
}

impl Project {
    /// All of its matrices.
    ///
    /// # Errors
    /// When a registry can't be read.
    pub(crate) fn runtimes(&self) -> Result<Vec<Runtime>> {
        self.config.ops.iter().map(|config| self.runtime(config)).collect()
    }

    /// Whether the project needs the parser of Python or C++. A registry that can't be read is reported later, when
    /// it is used.
    pub fn needs_more_than_rust(&self) -> bool {
        let matrix_needs_more =
            |config| self.runtime(config).is_ok_and(|runtime| runtime.needs_more_than_rust());
        self.datasets_need_python()
            || self.config.api.iter().any(|config| self.is_python(config))
            || self.config.ops.iter().any(matrix_needs_more)
    }

    pub(crate) fn is_python(&self, config: &crate::config::ApiConfig) -> bool {
        config.settings().python || opsheet_api::python::is_project(&self.path(&config.path))
    }

    /// Whether any of its datasets are declared in Python.
    pub fn datasets_need_python(&self) -> bool {
        let mut paths = self.config.datasets.iter().map(|config| self.path(config.registry()));
        paths.any(|path| opsheet_datasets::registry::Registry::needs_python(&path))
    }

    /// The other runtimes that a site shows, and the folder that their paths are relative to. The command line's
    /// replace those in the settings.
    pub fn compared_runtimes<'p>(&'p self, arguments: &'p [String]) -> (&'p [String], &'p Path) {
        if arguments.is_empty() {
            (&self.config.site.compare, &self.root)
        } else {
            (arguments, Path::new("."))
        }
    }

    pub(crate) fn runtime(&self, config: &MatrixConfig) -> Result<Runtime> {
        let registry = match &config.recipe {
            Some(name) => Registry::recipe(name)?,
            None => Registry::read(self.path(config.registry()))?,
        };

        let mut options = Options::default();
        options.root = Some(self.root.clone());
        options.all = config.all;
        options.source = match (&config.source, &config.recipe) {
            (Some(word), _) => Some(source(Path::new(word), &self.root)),
            // A project that names a recipe is a checkout of that runtime.
            (None, Some(_)) => Some(Source::Folder(self.root.clone())),
            (None, None) => None,
        };
        Ok(Runtime { name: config.name(), registry, options })
    }
}

impl Selection {
    /// The chosen registries. There is at least one.
    ///
    /// # Errors
    /// When there is none, or one can't be read.
    pub fn runtimes(&self) -> Result<Vec<Runtime>> {
        let mut runtimes = match (&self.registry, &self.recipe) {
            (Some(_), Some(_)) => {
                return Err(Error::new("`--registry` and `--recipe` can't be used together"));
            }
            (Some(file), None) => vec![Runtime::of_file(file)?],
            (None, Some(name)) => vec![Runtime::of_recipe(name)?],
            (None, None) => Project::require()?.runtimes()?,
        };

        if runtimes.is_empty() {
            return Err(Error::new(format_args!("the project has no {DEFAULT_REGISTRY}"))
                .help("name a registry or a recipe"));
        }

        if self.source.is_some() && runtimes.len() > 1 {
            return Err(one_source_for_several(&runtimes));
        }

        for runtime in &mut runtimes {
            self.apply(runtime);
        }
        Ok(runtimes)
    }

    fn apply(&self, runtime: &mut Runtime) {
        runtime.options.all |= self.all;
        if let Some(word) = &self.source {
            runtime.options.source = Some(source(word, Path::new(".")));
        }
    }

    /// The chosen matrices.
    ///
    /// # Errors
    /// As for [`runtimes`](Self::runtimes) and [`Runtime::read`].
    pub fn read(&self) -> Result<Vec<Named<Matrix>>> {
        self.runtimes()?.iter().map(Runtime::read).collect()
    }

    /// The operators of one name in each of the chosen matrices, with their messages and the calls that reach them.
    ///
    /// # Errors
    /// As for [`read`](Self::read), and when no matrix has such an operator.
    pub fn explain(&self, operator: &str) -> Result<Vec<Named<Vec<Explanation>>>> {
        let mut results = Vec::new();
        let mut other_names = Vec::new();
        for runtime in self.runtimes()? {
            let explanations =
                runtime.registry.explain(operator, &runtime.options)?.unwrap_or_else(|names| {
                    other_names.extend(names);
                    Vec::new()
                });
            results.push(Named { name: runtime.name, value: explanations });
        }

        if results.iter().all(|result| result.value.is_empty()) {
            let names: Vec<_> = results.iter().map(|result| result.name.as_str()).collect();
            let error =
                Error::new(format_args!("there is no operator `{operator}` in {}", names.join(" or ")));
            return Err(error.suggest(operator, other_names.iter().map(String::as_str)));
        }
        Ok(results)
    }

    /// The command for a page's notice, without the paths of this machine.
    pub fn command_line(&self) -> String {
        let mut words = vec!["opsheet ops".to_owned()];
        if let Some(name) = &self.recipe {
            words.push(format!("--recipe {name}"));
        }

        if let Some(Source::Published(spec)) = self.source.as_ref().map(|word| source(word, Path::new("."))) {
            words.push(format!("--source {spec}"));
        }
        if self.all {
            words.push("--all".to_owned());
        }
        words.join(" ")
    }
}

/// What `DIR` or `NAME@VERSION` names. A folder that is missing is reported when it is read.
pub(crate) fn source(word: &Path, base: &Path) -> Source {
    for meaning in meanings(word, base, None) {
        if let Meaning::Published(published) = meaning {
            return Source::Published(published.to_string());
        }
    }
    Source::Folder(opsheet_base::paths::clean(&base.join(word)))
}

/// A warning for each operator that is neither in a matrix's standard nor declared as an extension, and one for the
/// registrations that couldn't be read.
pub fn warnings(matrix: &Matrix) -> Vec<Diagnostic> {
    let unknown = matrix.coverage.iter().flat_map(|coverage| &coverage.unknown);
    unknown.map(Diagnostic::warning).chain(unread(matrix)).collect()
}

pub(crate) fn unread(matrix: &Matrix) -> Option<Diagnostic> {
    if matrix.unread.is_empty() {
        return None;
    }

    let places: Vec<_> = matrix.unread.iter().map(|place| format!("{}:{}", place.file, place.line)).collect();
    let cause = format!(
        "the names of {} can't be read without running the code, and are left out: {}",
        count(places.len(), "registration"),
        places.join(", ")
    );
    let help = "declare their operators with `[[operator]]`, or narrow the rule with `file` or `function`";
    Some(Diagnostic::warning(cause).help(help))
}

/// The names and values of some results, as the renderers take them.
pub fn pairs<T>(results: &[Named<T>]) -> Vec<(&str, &T)> {
    results.iter().map(|result| (result.name.as_str(), &result.value)).collect()
}

/// The JSON of several results that are objects.
///
/// Their lists are joined under the same keys, so a reader that expects one matrix misses nothing, and each object in
/// them gains the key `matrix`. The list `matrices` has each result whole, with its `name`.
///
/// # Errors
/// Only if a result can't be serialized.
pub fn joined_json<T: Serialize>(results: &[Named<T>]) -> Result<Value> {
    let mut joined = Map::new();
    let mut matrices = Vec::new();
    for Named { name, value } in results {
        let mut result = serde_json::to_value(value).map_err(Error::new)?;
        for (key, list) in result.as_object().into_iter().flatten() {
            let Value::Array(items) = list else { continue };
            if let Value::Array(joined_items) = joined.entry(key).or_insert_with(|| Value::Array(Vec::new()))
            {
                joined_items.extend(items.iter().map(|item| with_matrix(item.clone(), name)));
            }
        }
        result["name"] = name.as_str().into();
        matrices.push(result);
    }

    joined.insert("matrices".to_owned(), matrices.into());
    Ok(joined.into())
}

/// Names the matrix of a JSON value, if that is an object.
pub fn with_matrix(mut value: Value, name: &str) -> Value {
    if let Value::Object(keys) = &mut value {
        keys.insert("matrix".to_owned(), name.into());
    }
    value
}

fn one_source_for_several(runtimes: &[Runtime]) -> Error {
    let names: Vec<_> = runtimes.iter().map(|runtime| &*runtime.name).collect();
    Error::new(format_args!("one source is given for several matrices: {}", names.join(", ")))
        .help("choose one with `--registry` or `--recipe`")
}
