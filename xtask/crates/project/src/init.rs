//! Setting a project up: finding its registry of operators, and the files to write for it.

mod choose;
mod frameworks;
mod rank;
mod registry;
mod xtask;

use std::path::{Path, PathBuf};

use opsheet_base::generated::{self, Output, Overwrite, Part};
use opsheet_base::markdown::is_generated_page;
use opsheet_base::text::{self, count};
use opsheet_base::{Diagnostic, Error, Result, files};
use opsheet_ops::internal::{recipe_names, recipe_text};
use opsheet_ops::{Kind, Matrix};
use opsheet_survey::Survey;

use crate::project::{DEFAULT_DATASETS, DEFAULT_PAGE, DEFAULT_REGISTRY};
use crate::{Project, docs};
use choose::Candidate;

/// A project that is being set up, and the files that it is to get.
pub struct Setup {
    /// The project as it is.
    pub project: Project,
    outputs: Vec<Output>,
}

/// What a search for registries found.
pub struct Search {
    /// The places that a rule can read, the likeliest first.
    pub places: Vec<Place>,
    /// What couldn't be searched or read. Without any place, it also says how to go on by hand.
    pub diagnostics: Vec<Diagnostic>,
}

/// A place in the source that looks like a registry.
pub struct Place {
    /// What and where it is.
    pub description: String,
    /// A registry that reads it.
    pub proposal: Proposal,
    /// The built-in registry of this package, if that reads much the same operators.
    pub recipe: Option<(&'static str, Proposal)>,
}

/// The text of a registry, which has been read without an error.
pub struct Proposal {
    /// The TOML.
    pub text: String,
    /// What it finds, in a line.
    pub summary: String,
    /// Where it is known to fall short.
    pub warnings: Vec<Diagnostic>,
}

impl Setup {
    /// For the project in a folder.
    ///
    /// # Errors
    /// When the folder is missing, or is the current one and lies inside another project.
    pub fn new(root: &Path) -> Result<Self> {
        if !root.is_dir() {
            return Err(Error::new("there is no such folder").in_file(root));
        }
        if let Some(above) = Project::root()
            && root == Path::new(".")
            && above != root
            && !Project::at(above.clone())?.is_empty()
        {
            return Err(Error::new("this folder is inside a project that is set up")
                .in_file(files::real(&above))
                .help("run `init` there, or name this folder from there to make it a project of its own"));
        }
        Ok(Self { project: Project::at(root.to_owned())?, outputs: Vec::new() })
    }

    /// Whether it has a registry of operators already.
    pub fn has_registry(&self) -> bool {
        !self.project.config.ops.is_empty() || self.project.path(DEFAULT_REGISTRY).symlink_metadata().is_ok()
    }

    /// Adds an xtask that gets opsheet from a git URL, a folder or a version. If the project has one, the result says what
    /// to add to it instead.
    ///
    /// # Errors
    /// When the source is unknown, or Cargo's configuration doesn't parse.
    pub fn add_xtask(&mut self, from: Option<&str>) -> Result<Vec<Diagnostic>> {
        let mut told = Vec::new();
        let outputs = xtask::outputs(&self.project.root, from, &mut told)?;
        if !outputs.is_empty() {
            "cargo xtask docs".clone_into(&mut self.project.command);
        }
        self.outputs.extend(outputs);
        Ok(told)
    }

    /// Adds a registry, and beside it the text of its JSON Schema.
    pub fn add_registry(&mut self, text: String, schema: &str) {
        self.outputs.push(new_file(DEFAULT_REGISTRY, text));
        if self.project.path(registry::SCHEMA).symlink_metadata().is_err() {
            self.outputs.push(new_file(registry::SCHEMA, schema.to_owned()));
        }
    }

    /// The dataset registry of a training framework's checkout. Nothing if the name is no framework's.
    pub fn framework(&self, name: &str) -> Option<Result<String>> {
        frameworks::registry(name, &self.project.root)
    }

    /// Adds a registry of datasets.
    pub fn add_datasets(&mut self, text: String) {
        self.outputs.push(new_file(DEFAULT_DATASETS, text));
    }

    /// Writes the files, and says which.
    ///
    /// # Errors
    /// When one can't be written. None is changed then.
    pub fn write(&self) -> Result<Vec<Diagnostic>> {
        let had_registry = self.has_registry();
        let planned = generated::plan(&self.project.root, self.outputs.clone(), Overwrite::Own)?;
        generated::write(&planned)?;

        let mut told = Vec::new();
        for file in &planned {
            told.push(Diagnostic::progress(format_args!(
                "{} {}",
                if file.old.is_some() { "added to" } else { "wrote" },
                file.name
            )));
        }
        let page = self.project.path(DEFAULT_PAGE);
        if !had_registry && text::read(&page).is_ok_and(|text| !is_generated_page(&text)) {
            let remedy = docs::how_to_keep(&Project::at(self.project.root.clone())?, &page);
            told.push(
                Diagnostic::warning("opsheet didn't write this page, so `docs` won't replace it")
                    .in_file(page)
                    .help(remedy),
            );
        }
        Ok(told)
    }

    /// A built-in registry, made to read the project's own source.
    ///
    /// # Errors
    /// When it doesn't fit that source.
    pub fn recipe(&self, name: &str) -> Result<Proposal> {
        let root = &self.project.root;
        let text = registry::of_recipe(recipe_text(name)?, root, root);
        let matrix = choose::read(&text, root)
            .map_err(|error| error.help("without `--recipe`, the source is searched"))?;
        Ok(Proposal { text, summary: summary(&matrix), warnings: Vec::new() })
    }

    /// Looks for the places that have the shape of a registry.
    pub fn search(&self) -> Search {
        let root = &self.project.root;
        let survey = opsheet_survey::survey(root);
        let (candidates, failures) = choose::candidates(&survey, root);

        let warning = |error: &Error, context: &str| error.clone().at_most_warning().context(context);
        let mut diagnostics: Vec<_> =
            survey.problems.iter().map(|problem| warning(problem, "not searched")).collect();
        for (place, error) in failures.iter().take(2) {
            diagnostics.push(warning(error, &format!("a rule can't read {place}")));
        }
        if candidates.is_empty() {
            diagnostics.extend(advice(&survey).lines().map(Diagnostic::progress));
        }

        let place = |candidate: &Candidate<'_>| Place {
            description: candidate.draft.place(root),
            proposal: Proposal {
                text: candidate.draft.text(root),
                summary: summary(&candidate.matrix),
                warnings: shortfalls(candidate),
            },
            recipe: tuned_recipe(candidate, root),
        };
        Search { places: candidates.iter().map(place).collect(), diagnostics }
    }
}

/// An output that replaces nothing but an empty file.
fn new_file(path: impl Into<PathBuf>, text: String) -> Output {
    Output { path: path.into(), part: Part::Whole(|_| false), text }
}

/// How to list the operators by hand.
fn advice(survey: &Survey) -> String {
    let python_name = match survey.packages.first() {
        Some(first) if survey.packages.iter().all(|package| package.is_python) => {
            first.name.as_deref().map(text::printable)
        }
        _ => None,
    };
    let (package, handler) = match python_name {
        Some(name) => (format!("\n  package = \"{name}\""), format!("{name}.conv.convert")),
        None => (String::new(), "conv::run".to_owned()),
    };
    format!(
        "Nothing in {} looks like a registry of operators, so no file is written.\n\
         You can list them yourself in {DEFAULT_REGISTRY}:\n\n  [source]\n  path = \"..\"{package}\n\n  \
         [[operator]]\n  name = \"Conv\"\n  handler = \"{handler}\"",
        count(survey.packages.len(), "package")
    )
}

/// The recipe of the package's name, if it reads this source and has much the same operators.
fn tuned_recipe(candidate: &Candidate<'_>, root: &Path) -> Option<(&'static str, Proposal)> {
    let package = candidate.draft.package;
    let name = recipe_names().find(|&name| Some(name) == package.name.as_deref())?;
    let text = registry::of_recipe(recipe_text(name).ok()?, &package.folder, root);
    let matrix = choose::read(&text, root).ok()?;

    let found = &candidate.matrix.operators;
    let shared =
        found.iter().filter(|operator| matrix.operators.iter().any(|other| other.name == operator.name));
    if shared.count() * 10 < found.len() * 9 {
        return None;
    }
    Some((name, Proposal { text, summary: summary(&matrix), warnings: Vec::new() }))
}

fn summary(matrix: &Matrix) -> String {
    let names: Vec<_> = matrix.operators.iter().take(4).map(|operator| &*operator.name).collect();
    let more = if matrix.operators.len() > names.len() { ", ..." } else { "" };
    let limited = matrix.operators.iter().filter(|operator| !operator.limitations.is_empty()).count();
    let line = format!(
        "{} ({}{more}), {limited} with limitations",
        count(matrix.operators.len(), "operator"),
        names.join(", ")
    );

    match matrix.shared.iter().filter(|shared| shared.message.kind == Kind::Limitation).count() {
        0 => line,
        shared => format!("{line}, and {}", count(shared, "shared limitation")),
    }
}

fn shortfalls(candidate: &Candidate<'_>) -> Vec<Diagnostic> {
    let draft = &candidate.draft;
    let mut warnings = Vec::new();
    if draft.partial {
        warnings.push(Diagnostic::warning(
            "some names there aren't known before the program runs, and are left out; see `partial`",
        ));
    }
    if !draft.lead.without_code.is_empty() {
        let operators = count(draft.lead.without_code.len(), "operator");
        warnings.push(Diagnostic::warning(format_args!(
            "no code was found for {operators}, which the registry lists"
        )));
    }
    if !candidate.has_messages() {
        warnings.push(Diagnostic::warning(
            "its code has hardly an assert or error, so check that this table is the registry",
        ));
    }
    warnings
}
