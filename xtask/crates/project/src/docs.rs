//! Running all of a project's generators, and checking or writing their files.

use std::time::Duration;

use opsheet_base::diagnostic::{Kind, Severity};
use opsheet_base::files::{self, Inputs};
use opsheet_base::generated::{self, Output, Overwrite, Part, Planned};
use opsheet_base::markdown::is_generated_page;
use opsheet_base::text::{count, normalize};
use opsheet_base::{Diagnostic, Result, paths};
use opsheet_ops::internal::{Analysis, is_matrix_csv, to_csv};
use opsheet_source::rust::is_generated_file;
use similar::{DiffTag, TextDiff};

use crate::config::{Format, MATRIX_OUTPUTS, OutputConfig};
use crate::datasets::{Measuring, Sheet};
use crate::matrices::{Runtime, warnings};
use crate::{Project, api, outputs};

/// Writes the reference of the commands, under a comment that names the command that regenerates it.
pub type Reference = fn(&str) -> String;

/// What a project's generated files should hold.
pub struct Plan {
    /// The project.
    pub project: Project,
    /// Its files, stale or not.
    pub files: Vec<Planned>,
    /// Diagnostics about its registries and figures. An error makes the check fail.
    pub diagnostics: Vec<Diagnostic>,
    /// What the generators looked at.
    pub inputs: Inputs,
    overwrite: Overwrite,
    sheets: Vec<Sheet>,
    /// The results that don't depend on the datasets, and so aren't changed by measuring.
    from_source: SourceOutputs,
}

#[derive(Default)]
struct SourceOutputs {
    outputs: Vec<Output>,
    diagnostics: Vec<Diagnostic>,
    /// The size of each matrix and API, as in `24 operators`.
    counts: Vec<String>,
}

/// A file that differs from what it should hold.
pub struct StaleFile {
    /// Names the file, and the first line that differs.
    pub diagnostic: Diagnostic,
    /// A unified diff from what it holds to what it should.
    pub diff: String,
}

impl Plan {
    /// Runs every generator. Nothing is measured or written.
    ///
    /// # Errors
    /// When an input can't be read, or an output can't be placed.
    pub fn new(project: Project, reference: Reference, overwrite: Overwrite) -> Result<Self> {
        let (plan, inputs) = files::record(|| {
            let (sheets, from_source) = generate(&project, reference)?;
            let mut plan = Self {
                project,
                files: Vec::new(),
                diagnostics: Vec::new(),
                inputs: Inputs::default(),
                overwrite,
                sheets,
                from_source,
            };

            for sheet in &plan.sheets {
                sheet.check_nothing_is_lost(&plan.project, Measuring::Pending)?;
            }
            plan.add_datasets()?;
            Ok(plan)
        });
        plan.map(|plan| Self { inputs, ..plan })
    }

    fn add_datasets(&mut self) -> Result<()> {
        let mut outputs = self.from_source.outputs.clone();
        self.diagnostics.clone_from(&self.from_source.diagnostics);
        for sheet in &self.sheets {
            self.diagnostics.extend(sheet.check(&self.project)?);
            outputs.extend(sheet.outputs(&self.project)?);
        }
        self.files = outputs::plan(&self.project, outputs, self.overwrite)?;
        Ok(())
    }

    /// The files that differ from what they should hold.
    pub fn stale(&self) -> Vec<StaleFile> {
        self.files
            .iter()
            .filter(|file| file.is_stale())
            .map(|file| StaleFile::new(file, &self.project))
            .collect()
    }

    /// Whether every file and figure is fresh.
    pub(crate) fn is_fresh(&self) -> bool {
        let has_error = self.diagnostics.iter().any(|diagnostic| diagnostic.severity() == Severity::Error);
        !has_error && !self.files.iter().any(Planned::is_stale)
    }

    /// How much the registries have, as in `24 operators, 4 datasets`.
    pub fn summary(&self) -> String {
        let mut counts = self.from_source.counts.clone();
        counts.extend(self.sheets.iter().map(|sheet| count(sheet.registry.datasets.len(), "dataset")));
        counts.join(", ")
    }

    /// Measures the local datasets that are stale, and returns whether all could be.
    ///
    /// # Errors
    /// When the tokenizer can't be had.
    #[cfg(feature = "full")]
    pub fn measure(&mut self, observer: &crate::datasets::Observer) -> Result<bool> {
        let mut is_complete = true;
        for sheet in &mut self.sheets {
            if sheet.needs_measuring() {
                is_complete &= sheet.measure_local(observer)?;
            }
        }
        Ok(is_complete)
    }

    /// Writes the stale files, with the figures as they now are, and returns their names.
    ///
    /// # Errors
    /// When one can't be written, in which case none is changed. Also when a page would lose a figure, in which case only
    /// the lock file is written.
    pub fn write(&mut self) -> Result<Vec<String>> {
        for sheet in &mut self.sheets {
            sheet.migrate()?;
        }
        for sheet in &self.sheets {
            if let Err(error) = sheet.check_nothing_is_lost(&self.project, Measuring::Done) {
                let lock_file = vec![sheet.lock_output(&self.project)];
                generated::write(&outputs::plan(&self.project, lock_file, self.overwrite)?)?;
                return Err(error);
            }
        }

        self.add_datasets()?;
        generated::write(&self.files)?;
        Ok(self.files.iter().filter(|file| file.is_stale()).map(|file| file.name.clone()).collect())
    }
}

/// Reads the dataset registries, and generates all that doesn't depend on their figures.
///
/// A generated Rust table may be a module of the crate that it is read from. Registries are read with the table
/// empty, so that a missing or damaged one can be written again. APIs are read with its new text.
fn generate(project: &Project, reference: Reference) -> Result<(Vec<Sheet>, SourceOutputs)> {
    let mut from_source = SourceOutputs::default();
    let empty_tables: Vec<_> = project.config.rust_outputs().map(|path| (project.path(path), "")).collect();
    let sheets = files::substitute(&empty_tables, || {
        let sheets = Sheet::all(project)?;
        from_source.add_matrices(project)?;
        Ok(sheets)
    })?;

    let mut outputs = Vec::new();
    if !empty_tables.is_empty() {
        outputs.clone_from(&from_source.outputs);
        for sheet in &sheets {
            outputs.extend(sheet.outputs(project)?);
        }
    }

    let tables = outputs.iter().filter(|output| paths::has_extension(&output.path, "rs"));
    let new_tables: Vec<_> = tables.map(|table| (project.path(&table.path), &*table.text)).collect();
    files::substitute(&new_tables, || from_source.add_apis(project))?;

    if let Some(path) = project.config.reference.clone() {
        let text = reference(&project.command);
        from_source.outputs.push(Output { path, part: Part::Whole(is_generated_page), text });
    }
    Ok((sheets, from_source))
}

impl SourceOutputs {
    fn add_matrices(&mut self, project: &Project) -> Result<()> {
        for config in &*project.config.ops {
            let runtime = project.runtime(config)?;
            let analysis = runtime.registry.analyse(&runtime.options)?;
            self.diagnostics.extend(warnings(&analysis.matrix));

            let name =
                if project.config.ops.len() > 1 { format!(" in {}", runtime.name) } else { String::new() };
            self.counts.push(count(analysis.matrix.operators.len(), "operator") + &name);
            for output in config.outputs() {
                self.outputs.push(matrix_output(&runtime, &analysis, output, &project.command)?);
            }
        }
        Ok(())
    }

    fn add_apis(&mut self, project: &Project) -> Result<()> {
        for config in &*project.config.api {
            let mut api = api::configured(project, config)?;
            api.narrow();
            self.counts.push(count(api.items.len(), "public item"));
            let text = api.to_text(Some(&project.command));
            let part = Part::Whole(opsheet_api::is_snapshot);
            self.outputs.push(Output { path: config.output().to_owned(), part, text });
        }
        Ok(())
    }
}

fn matrix_output(
    runtime: &Runtime,
    analysis: &Analysis,
    config: OutputConfig,
    command: &str,
) -> Result<Output> {
    let mut matrix = analysis.matrix.clone();
    matrix.layout = config.layout.unwrap_or(matrix.layout);
    let (part, text) = match (config.format(), config.marker.clone()) {
        (Some(Format::Markdown), Some(marker)) => {
            (Part::Marked(marker), matrix.to_markdown_part(command, config.heading_level.unwrap_or(3).into()))
        }
        (Some(Format::Markdown), None) => (Part::Whole(is_generated_page), matrix.to_markdown(command)),
        (Some(Format::Csv), _) => (Part::Whole(is_matrix_csv), to_csv(&[(&runtime.name, &matrix)])?),
        (Some(Format::Rust), _) => {
            (Part::Whole(is_generated_file), analysis.to_rust(&runtime.registry, command)?)
        }
        (None, _) => return Err(config.refused(MATRIX_OUTPUTS)),
    };
    Ok(Output { path: config.path, part, text })
}

impl StaleFile {
    fn new(file: &Planned, project: &Project) -> Self {
        let old = normalize(file.old.as_deref().unwrap_or_default());
        let new = normalize(&file.new);
        // Past the time limit the diff is still correct, only longer.
        let lines = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&*old, &*new);
        let before = if file.old.is_some() { format!("a/{}", file.name) } else { "/dev/null".into() };
        let diff =
            lines.unified_diff().context_radius(2).header(&before, &format!("b/{}", file.name)).to_string();

        let path = project.path(&file.name);
        let first_difference = lines.ops().iter().find(|step| step.tag() != DiffTag::Equal);
        let diagnostic = match first_difference {
            Some(step) if file.old.is_some() => {
                let line = (step.old_range().start + 1).min(old.lines().count().max(1));
                Diagnostic::new("this differs from what the source gives").at(path, line)
            }
            _ => Diagnostic::new("this generated file is missing").in_file(path),
        };
        Self { diagnostic: diagnostic.with_kind(Kind::Stale), diff }
    }
}
