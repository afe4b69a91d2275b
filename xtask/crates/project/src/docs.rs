//! Every generated file of a project: what it should hold, what that was read from, and whether it is stale.

use std::path::Path;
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
use crate::{Project, api};

/// Writes the reference of the commands, under a comment that names the command that regenerates it.
pub type Reference = fn(&str) -> String;

/// What a project's generated files should hold.
pub struct Plan {
    /// The project.
    pub project: Project,
    /// Its files, stale or not.
    pub files: Vec<Planned>,
    /// What there is to say of its registries and figures. An error makes the check fail.
    pub diagnostics: Vec<Diagnostic>,
    /// What the generators looked at.
    pub inputs: Inputs,
    overwrite: Overwrite,
    sheets: Vec<Sheet>,
    /// What doesn't depend on the datasets, which measuring changes.
    settled: Settled,
}

#[derive(Default)]
struct Settled {
    outputs: Vec<Output>,
    diagnostics: Vec<Diagnostic>,
    /// How much each registry has, in words.
    counts: Vec<String>,
}

/// A file that differs from what it should hold.
pub struct Stale {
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
            let (sheets, settled) = generate(&project, reference)?;
            let mut plan = Self {
                project,
                files: Vec::new(),
                diagnostics: Vec::new(),
                inputs: Inputs::default(),
                overwrite,
                sheets,
                settled,
            };
            for sheet in &plan.sheets {
                sheet.check_nothing_is_lost(&plan.project, Measuring::ToCome)?;
            }
            plan.add_datasets()?;
            Ok(plan)
        });
        plan.map(|plan| Self { inputs, ..plan })
    }

    fn add_datasets(&mut self) -> Result<()> {
        let mut outputs = self.settled.outputs.clone();
        self.diagnostics.clone_from(&self.settled.diagnostics);
        for sheet in &self.sheets {
            self.diagnostics.extend(sheet.check(&self.project)?);
            outputs.extend(sheet.outputs(&self.project)?);
        }
        self.files = plan(&self.project, outputs, self.overwrite)?;
        Ok(())
    }

    /// The files that differ from what they should hold.
    pub fn stale(&self) -> Vec<Stale> {
        self.files.iter().filter(|file| file.is_stale()).map(|file| Stale::new(file, &self.project)).collect()
    }

    /// Whether every file and figure is fresh.
    pub fn is_fresh(&self) -> bool {
        let has_error = self.diagnostics.iter().any(|diagnostic| diagnostic.severity() == Severity::Error);
        !has_error && !self.files.iter().any(Planned::is_stale)
    }

    /// How much the registries have, as in `24 operators, 4 datasets`.
    pub fn summary(&self) -> String {
        let mut counts = self.settled.counts.clone();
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
                generated::write(&plan(
                    &self.project,
                    vec![sheet.lock_output(&self.project)],
                    self.overwrite,
                )?)?;
                return Err(error);
            }
        }
        self.add_datasets()?;
        generated::write(&self.files)?;
        Ok(self.files.iter().filter(|file| file.is_stale()).map(|file| file.name.clone()).collect())
    }
}

/// A generated table may be a module of the crate that it is read from. The registries are read without it, so that a
/// missing or damaged one can be written again, and the APIs with its new text.
fn generate(project: &Project, reference: Reference) -> Result<(Vec<Sheet>, Settled)> {
    let mut settled = Settled::default();
    let empty_tables: Vec<_> = project.config.rust_outputs().map(|path| (project.path(path), "")).collect();
    let sheets = files::substitute(&empty_tables, || {
        let sheets = Sheet::all(project)?;
        settled.add_matrices(project)?;
        Ok(sheets)
    })?;

    let mut outputs = Vec::new();
    if !empty_tables.is_empty() {
        outputs.clone_from(&settled.outputs);
        for sheet in &sheets {
            outputs.extend(sheet.outputs(project)?);
        }
    }
    let tables = outputs.iter().filter(|output| paths::has_extension(&output.path, "rs"));
    let new_tables: Vec<_> = tables.map(|table| (project.path(&table.path), &*table.text)).collect();
    files::substitute(&new_tables, || settled.add_apis(project))?;

    if let Some(path) = project.config.reference.clone() {
        let text = reference(&project.command);
        settled.outputs.push(Output { path, part: Part::Whole(is_generated_page), text });
    }
    Ok((sheets, settled))
}

impl Settled {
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

/// Places a project's outputs. If one would replace a page that a person wrote, the error says how to keep it.
pub(crate) fn plan(project: &Project, outputs: Vec<Output>, overwrite: Overwrite) -> Result<Vec<Planned>> {
    generated::plan(&project.root, outputs, overwrite).map_err(|error| match error.file() {
        Some(file) if error.kind() == Kind::Foreign => {
            let remedy = how_to_keep(project, file);
            error.help(remedy)
        }
        _ => error,
    })
}

/// The remedy for an output that opsheet didn't write.
pub(crate) fn how_to_keep(project: &Project, file: &Path) -> String {
    let is_page = |output: &OutputConfig| {
        output.format() == Some(Format::Markdown)
            && files::real(&project.path(&output.path)) == files::real(file)
    };
    let table = if project.config.datasets.iter().any(|entry| entry.outputs().iter().any(is_page)) {
        Some("datasets")
    } else if project.config.ops.iter().any(|entry| entry.outputs().iter().any(is_page)) {
        Some("ops")
    } else {
        None
    };

    let settings = project.config_file();
    let force = format!("`{} docs --force` replaces it", project.program());
    match table {
        Some(table) => format!(
            "to keep your text, put the lines `<!-- opsheet:begin {table} -->` and `<!-- opsheet:end {table} -->` \
             where the table belongs, and write `outputs = [{{ path = \"{}\", marker = \"{table}\" }}]` under \
             `[[{table}]]` in {}. Or {force}",
            paths::relative(file, &project.root),
            settings.display(),
        ),
        None if paths::has_extension(file, "lock") => format!("move the file away. Or {force}"),
        None => format!("name another output in {}. Or {force}", settings.display()),
    }
}

impl Stale {
    fn new(file: &Planned, project: &Project) -> Self {
        let old = normalize(file.old.as_deref().unwrap_or_default());
        let new = normalize(&file.new);
        // Past the time limit the diff is still right, only longer.
        let lines = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&*old, &*new);
        let before = if file.old.is_some() { format!("a/{}", file.name) } else { "/dev/null".into() };
        let diff =
            lines.unified_diff().context_radius(2).header(&before, &format!("b/{}", file.name)).to_string();

        let path = project.path(&file.name);
        let first = lines.ops().iter().find(|step| step.tag() != DiffTag::Equal);
        let diagnostic = match first {
            Some(step) if file.old.is_some() => {
                let line = (step.old_range().start + 1).min(old.lines().count().max(1));
                Diagnostic::new("this differs from what the source gives").at(path, line)
            }
            _ => Diagnostic::new("this generated file is missing").in_file(path),
        };
        Self { diagnostic: diagnostic.with_kind(Kind::Stale), diff }
    }
}
