//! Setting a project up: finding its registry of operators, and the files to write for it.

mod choose;
mod frameworks;
mod hand_kept;
mod registry;
mod special_cases;
mod xtask;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use opsheet_base::generated::{self, Output, Overwrite, Part};
use opsheet_base::markdown::is_generated_page;
use opsheet_base::text::{self, count};
use opsheet_base::toml_file::{TomlFile, quoted};
use opsheet_base::{Diagnostic, Error, Result, files, paths};
use opsheet_ops::internal::{recipe_names, recipe_text};
use opsheet_ops::{Kind, Matrix, Registry};
use opsheet_survey::{Language, Package, Survey, key};

use crate::defaults::{DEFAULT_DATASETS, DEFAULT_PAGE, DEFAULT_REGISTRY};
use crate::{Project, matrices, outputs};
use choose::Candidate;
pub use hand_kept::HandKept;

/// A project that is being set up, and the files that it is to get.
pub struct Setup {
    /// The project as it is.
    pub project: Project,
    outputs: Vec<Output>,
    /// The table that gets markers.
    marked: Option<HandKept>,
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
    /// Warnings about what it is known to miss.
    pub warnings: Vec<Diagnostic>,
    /// The word that distinguishes its file names from those of other registries.
    label: String,
    matrix: Matrix,
}

impl Proposal {
    fn new(text: String, label: String, matrix: Matrix) -> Self {
        Self {
            text,
            summary: summary(&matrix),
            warnings: Vec::from_iter(matrices::unread(&matrix)),
            label,
            matrix,
        }
    }
}

impl Setup {
    /// Starts setting up the project in a folder.
    ///
    /// # Errors
    /// When the folder is missing, or is the current one and lies inside another project.
    pub fn new(root: &Path) -> Result<Self> {
        if !root.is_dir() {
            return Err(Error::new("there is no such folder").in_file(root));
        }
        if let Some(outer_root) = Project::root()
            && root == Path::new(".")
            && outer_root != root
            && !Project::at(outer_root.clone())?.is_empty()
        {
            return Err(Error::new("this folder is inside a project that is set up")
                .in_file(files::real(&outer_root))
                .help("run `init` there, or name this folder from there to make it a project of its own"));
        }
        Ok(Self { project: Project::at(root.to_owned())?, outputs: Vec::new(), marked: None })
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
        let mut messages = Vec::new();
        let outputs = xtask::outputs(&self.project.root, from, &mut messages)?;
        if !outputs.is_empty() {
            "cargo xtask docs".clone_into(&mut self.project.command);
        }
        self.outputs.extend(outputs);
        Ok(messages)
    }

    /// The table that the project keeps by hand for the operators of a registry.
    pub fn hand_kept(&self, proposal: &Proposal) -> Option<HandKept> {
        HandKept::find(&self.project.root, &proposal.matrix)
    }

    /// Reads the registry that the project already has.
    ///
    /// # Errors
    /// When that can't be read.
    pub fn existing(&self) -> Result<Proposal> {
        let text = text::read(&self.project.path(DEFAULT_REGISTRY))?;
        let matrix = choose::read(&text, &self.project.root)?;
        Ok(Proposal::new(text, String::new(), matrix))
    }

    /// Adds registries, and their JSON Schema beside them. If a table is `marked`, the first registry's matrix
    /// replaces it.
    ///
    /// # Errors
    /// When the settings need entries for them, but already have `ops`.
    pub fn add_registries(
        &mut self,
        proposals: &[Proposal],
        marked: Option<HandKept>,
        schema: &str,
    ) -> Result<()> {
        let mut entries = self.first_entry(marked.as_ref());
        if !self.has_registry()
            && let Some(first) = proposals.first()
        {
            self.outputs.push(new_file(DEFAULT_REGISTRY, first.text.clone()));
        }

        let mut labels = BTreeSet::from(["ops".to_owned()]);
        for (proposal, number) in proposals.iter().zip(1..).skip(1) {
            let is_new = labels.insert(proposal.label.clone());
            let label = if is_new { proposal.label.clone() } else { format!("{}_{number}", proposal.label) };
            let registry = format!("ops/{label}.toml");
            let page = format!("docs/op_matrix_{label}.md");
            entries.extend(["\n[[ops]]\n", &key("registry", [&registry]), &key("outputs", [page])]);
            self.outputs.push(new_file(
                registry,
                proposal.text.replacen(" operators\"", &format!(" operators: {label}\""), 1),
            ));
        }

        if self.project.path(registry::SCHEMA).symlink_metadata().is_err() {
            self.outputs.push(new_file(registry::SCHEMA, schema.to_owned()));
        }
        if marked.is_some() || proposals.len() > 1 {
            self.add_settings(&entries)?;
        }

        self.marked = marked;
        Ok(())
    }

    /// The `[[ops]]` entry of the first registry.
    fn first_entry(&self, marked: Option<&HandKept>) -> String {
        let Some(table) = marked else {
            return format!("[[ops]]\n{}", key("outputs", [DEFAULT_PAGE]));
        };

        let has_page =
            text::read(&self.project.path(DEFAULT_PAGE)).is_ok_and(|page| is_generated_page(&page));
        let page = if has_page { format!("{}, ", quoted(DEFAULT_PAGE)) } else { String::new() };
        let path = quoted(&table.path);
        format!("[[ops]]\noutputs = [{page}{{ path = {path}, marker = \"{}\" }}]\n", hand_kept::MARKER)
    }

    fn add_settings(&mut self, entries: &str) -> Result<()> {
        let file = self.project.config_file();
        let old = if files::exists(&file) { text::read(&file)? } else { String::new() };
        let settings: BTreeMap<String, serde_json::Value> = TomlFile::new(&file, old.clone()).parse()?;
        if settings.contains_key("ops") {
            let error =
                Error::new("these settings have `ops` already, and `init` overwrites nothing").in_file(file);
            return Err(error.help(format_args!("add these entries yourself:\n{entries}")));
        }

        let text =
            if old.is_empty() { entries.to_owned() } else { format!("{}\n\n{entries}", old.trim_end()) };
        let path = paths::relative(&file, &self.project.root).into();
        self.outputs.push(Output { path, part: Part::Whole(|_| true), text });
        Ok(())
    }

    /// The dataset registry for a training framework's checkout, or `None` if no framework has this name.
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

        let mut messages = Vec::new();
        for file in &planned {
            let verb = if file.old.is_some() { "added to" } else { "wrote" };
            messages.push(Diagnostic::progress(format_args!("{verb} {}", file.name)));
        }

        let page = self.project.path(DEFAULT_PAGE);
        if let Some(table) = &self.marked {
            table.mark()?;
            messages.push(Diagnostic::progress(format_args!(
                "put markers around the table in {}. `docs` replaces it whole, so first move any remarks in it to `notes` in the registry",
                table.path
            )));
        } else if !had_registry && text::read(&page).is_ok_and(|text| !is_generated_page(&text)) {
            let remedy = outputs::how_to_keep(&Project::at(self.project.root.clone())?, &page);
            messages.push(
                Diagnostic::warning("opsheet didn't write this page, so `docs` won't replace it")
                    .in_file(page)
                    .help(remedy),
            );
        }
        Ok(messages)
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
        Ok(Proposal::new(text, name.to_owned(), matrix))
    }

    /// Looks for the tables that may be a registry. One whose package has a recipe comes first.
    pub fn search(&self) -> Search {
        let root = &self.project.root;
        let survey = opsheet_survey::survey(root);
        let (candidates, warnings) = choose::candidates(&survey, root);

        let problems = survey.problems.iter();
        let mut diagnostics: Vec<_> =
            problems.map(|problem| problem.clone().at_most_warning().context("not searched")).collect();
        diagnostics.extend(warnings);

        let mut recipes: Vec<_> =
            survey.packages.iter().flat_map(|package| tuned_recipes(package, root)).collect();
        let mut places = Vec::new();
        for candidate in candidates {
            let position =
                recipes.iter().position(|(name, recipe)| reads_same_table(name, recipe, &candidate));
            let recipe = position.map(|position| recipes.remove(position));
            places.push(Place {
                description: candidate.draft.place(root),
                recipe,
                proposal: proposal(candidate, root),
            });
        }

        for (name, proposal) in recipes {
            places.push(Place {
                description: format!("the package {name}, by its recipe"),
                proposal,
                recipe: None,
            });
        }
        places.sort_by_key(|place| place.recipe.is_none());

        if places.is_empty() {
            diagnostics.extend(advice(&survey).lines().map(Diagnostic::progress));
        }
        Search { places, diagnostics }
    }
}

/// Whether a recipe reads the same code as a candidate, and finds most of its operators.
fn reads_same_table(recipe_name: &str, recipe: &Proposal, candidate: &Candidate<'_>) -> bool {
    let Candidate { draft, matrix } = candidate;
    let is_same_code = if draft.package.language == Language::Cpp {
        let mut files = recipe.matrix.operators.iter().filter_map(|operator| operator.file.as_ref());
        files.any(|file| draft.table.files.contains(file))
            && matrix.operators.len() * 2 > recipe.matrix.operators.len()
    } else {
        draft.package.name.as_deref() == Some(recipe_name)
    };
    is_same_code && has_most_of(&recipe.matrix, matrix)
}

/// An output that replaces nothing but an empty file.
fn new_file(path: impl Into<PathBuf>, text: String) -> Output {
    Output { path: path.into(), part: Part::Whole(|_| false), text }
}

/// How to list the operators by hand.
fn advice(survey: &Survey) -> String {
    let python_name = match survey.packages.first() {
        Some(first) if survey.packages.iter().all(|package| package.language == Language::Python) => {
            first.name.as_deref().map(text::printable)
        }
        _ => None,
    };

    let (package, handler) = match python_name {
        Some(name) => (format!("\n  package = \"{name}\""), format!("{name}.conv.convert")),
        None if survey.packages.iter().any(|package| package.language == Language::Cpp)
            && survey.packages.iter().all(|package| package.language != Language::Rust) =>
        {
            ("\n  files = \"src/*\"".to_owned(), "conv::run".to_owned())
        }
        None => (String::new(), "conv::run".to_owned()),
    };

    let packages = count(survey.packages.len(), "package");
    let verdict = if survey.packages.iter().all(|package| package.tables.is_empty()) {
        format!("Nothing in {packages} looks like a registry of operators")
    } else {
        format!("No table in {packages} could be read")
    };
    format!(
        "{verdict}, so no file is written.\n\
         You can list them yourself in {DEFAULT_REGISTRY}:\n\n  [source]\n  path = \"..\"{package}\n\n  \
         [[operator]]\n  name = \"Conv\"\n  handler = \"{handler}\""
    )
}

/// The recipes that read a package: the one of its name, or those whose C++ files it has.
fn tuned_recipes(package: &Package, root: &Path) -> Vec<(&'static str, Proposal)> {
    let tuned = |name: &'static str| {
        let text = registry::of_recipe(recipe_text(name).ok()?, &package.folder, root);
        let fits_package = match package.language {
            Language::Cpp => Registry::recipe(name).ok()?.has_files_in(&package.folder),
            _ => package.name.as_deref() == Some(name),
        };
        if !fits_package {
            return None;
        }

        let matrix = choose::read(&text, root).ok()?;
        Some((name, Proposal::new(text, name.to_owned(), matrix)))
    };
    recipe_names().filter_map(tuned).collect()
}

/// Whether `matrix` has at least 90% of the operators of `other`.
fn has_most_of(matrix: &Matrix, other: &Matrix) -> bool {
    let names: BTreeSet<_> = matrix.operators.iter().map(|operator| &operator.name).collect();
    let shared = other.operators.iter().filter(|operator| names.contains(&operator.name));
    shared.count() * 10 >= other.operators.len() * 9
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

fn proposal(candidate: Candidate<'_>, root: &Path) -> Proposal {
    let draft = &candidate.draft;
    let mut warnings = Vec::new();
    if let Some(warning) = special_cases::warning(&candidate, root) {
        warnings.push(warning);
    }

    if !draft.table.without_code.is_empty() {
        let operators = count(draft.table.without_code.len(), "operator");
        warnings.push(Diagnostic::warning(format_args!(
            "no code was found for {operators}, which the registry lists"
        )));
    }

    if let Some(error) = &draft.sibling_error {
        warnings.push(
            error
                .clone()
                .at_most_warning()
                .context("limitations may be missing, since no `path` dependency is read"),
        );
    }

    for error in &draft.table.unread_parts {
        warnings.push(
            error
                .clone()
                .at_most_warning()
                .context("operators may be missing, since more code fills this table"),
        );
    }

    if !candidate.has_messages() {
        warnings.push(Diagnostic::warning(format_args!(
            "check that this is a registry, since its code has hardly an assert or error: {}",
            draft.place(root)
        )));
    }

    let mut proposal = Proposal::new(draft.text(root), draft.label(), candidate.matrix);
    proposal.warnings.extend(warnings);
    proposal
}
