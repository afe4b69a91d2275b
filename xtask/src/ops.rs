//! `ops`: printing operator matrices, and the commands that explain, compare and audit them.

mod diff;
mod explain;

use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{Subcommand, ValueEnum};
use opsheet_base::markdown::code;
use opsheet_base::{files, git};
use opsheet_ops::internal::{Audit, Comparison, PageReading, Standard, recipe_names, recipe_text, to_csv};
use opsheet_project::matrices::{self, Named, Runtime, Selection, pairs};
use opsheet_project::verify::Verification;
use opsheet_project::{comparison_ends, standard};
use serde::Serialize;

use crate::flags::{self, FormatFlags};
use crate::{Outcome, console};

#[derive(clap::Args)]
#[command(mut_arg("format", |flag| flag.global(true)), mut_arg("json", |flag| flag.global(true)))]
#[command(after_help = "Examples:
  opsheet ops
  opsheet ops --recipe rten
  opsheet ops --recipe candle-onnx --source ../candle --format csv
  opsheet ops explain MaxPool --recipe wonnx")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Read this registry file instead of the project's registries.
    #[arg(long, global = true, value_name = "FILE", conflicts_with = "recipe")]
    registry: Option<PathBuf>,
    /// Read this built-in registry. `ops recipes` lists them.
    #[arg(long, global = true, value_name = "NAME")]
    recipe: Option<String>,
    /// Read this folder or published crate instead of the source that the registry names.
    #[arg(long, global = true, value_name = "DIR|CRATE@VERSION")]
    source: Option<PathBuf>,
    #[command(flatten)]
    format: FormatFlags<Format>,
    /// Also show input validation and internal invariants, not only limitations.
    #[arg(long, global = true)]
    all: bool,
    /// Use this layout instead of the registry's. `table` has a row for each operator, `compact` lists operators
    /// without details in a paragraph, `summary` is one line of totals, and `checklist` has a box for each operator
    /// of the standard.
    #[arg(long, value_enum)]
    layout: Option<Layout>,
}

#[derive(Subcommand)]
enum Command {
    /// Shows each message of an operator with its file, its line and the calls that reach it.
    #[command(after_help = "Example:\n  opsheet ops explain GRU --recipe rten")]
    Explain {
        /// The operator's name, or its name in the standard.
        name: String,
    },
    /// Compares runtimes in one table, with a row for each operator.
    #[command(after_help = "Example:\n  opsheet ops compare rten tract-onnx wonnx@0.5.1 ops/ops.toml")]
    Compare {
        /// The runtimes to compare, as recipes or registry files.
        #[arg(required = true, value_name = "RECIPE[@VERSION]|FILE")]
        runtimes: Vec<String>,
    },
    /// Lists the operators and limitations that were added, removed or changed between two versions.
    #[command(
        after_help = "Examples:\n  opsheet ops diff v1.2\n  opsheet ops diff 0.27.0 0.28.0 --recipe rten"
    )]
    Diff {
        /// The baseline: a git revision or range, a published version, or a folder.
        #[arg(value_name = "REV")]
        old: PathBuf,
        /// The revision, version or folder to compare with it [default: the work tree].
        #[arg(value_name = "REV")]
        new: Option<PathBuf>,
        /// Exit with 1 if there is a change of this kind. `removed` is a removed operator. `narrowed` is a new,
        /// narrowed or undecided limitation, or a lost type or opset. `breaking` is either, and applies if no kind is
        /// given.
        #[arg(long, value_enum, value_name = "KIND", num_args = 0..=1, default_missing_value = "breaking")]
        deny: Option<diff::Deny>,
    },
    /// Compares a hand-written table or list of operators with the source, and exits with 1 if they differ.
    #[command(after_help = "Example:\n  opsheet ops audit README.md --recipe wonnx --source .")]
    Audit {
        /// The Markdown page that has the table or list.
        file: PathBuf,
        /// The title of the column that says whether an operator is supported.
        #[arg(long, value_name = "TITLE")]
        column: Option<String>,
        /// Read only the sections whose headings contain this text.
        #[arg(long, value_name = "HEADING")]
        section: Option<String>,
        /// Treat this mark as "supported". Can be repeated.
        #[arg(long, value_name = "MARK")]
        yes: Vec<String>,
        /// Treat this mark as "not supported". Can be repeated.
        #[arg(long, value_name = "MARK")]
        no: Vec<String>,
    },
    /// Imports a Python project's operator table, and exits with 1 if its names differ from those read from the
    /// source. This runs the project's code.
    #[command(
        after_help = "Example:\n  opsheet ops verify --python .venv/bin/python --table converter.registry:OPS"
    )]
    Verify {
        /// The Python interpreter to use. It needs the project's dependencies.
        #[arg(long, value_name = "PROGRAM", default_value = "python3")]
        python: OsString,
        /// The table to import, such as `converter.registry:OPS` [default: `table` in the registry's `[source]`].
        #[arg(long, value_name = "MODULE:EXPRESSION")]
        table: Option<String>,
    },
    /// Prints the built-in list of ONNX's operators, or generates the list from an installed onnx package.
    #[command(after_help = "Example:\n  opsheet ops standard --python .venv/bin/python > onnx.tsv")]
    Standard {
        /// Generate the list from the onnx package of this Python interpreter.
        #[arg(long, value_name = "PROGRAM")]
        python: Option<OsString>,
    },
    /// Lists the built-in registries, which are called recipes, or prints one of them.
    #[command(after_help = "Example:\n  opsheet ops recipes rten > ops.toml")]
    Recipes {
        /// The recipe to print.
        name: Option<String>,
    },
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    /// Markdown, or plain text for `explain`, `audit` and `verify`.
    #[default]
    Md,
    Json,
    Csv,
}

#[derive(Clone, Copy, ValueEnum)]
enum Layout {
    Table,
    Compact,
    Summary,
    Checklist,
}

impl From<Layout> for opsheet_ops::Layout {
    fn from(layout: Layout) -> Self {
        match layout {
            Layout::Table => Self::Table,
            Layout::Compact => Self::Compact,
            Layout::Summary => Self::Summary,
            Layout::Checklist => Self::Checklist,
        }
    }
}

impl flags::Format for Format {
    const JSON: Self = Self::Json;
}

impl Args {
    pub(crate) fn needs_whole_tool(&self) -> bool {
        let selection = self.selection();
        match &self.command {
            Some(Command::Standard { .. } | Command::Recipes { .. }) => false,
            Some(Command::Compare { runtimes }) => runtimes
                .iter()
                .flat_map(|word| Runtime::named(word, Path::new(".")))
                .any(|runtime| runtime.needs_more_than_rust()),
            Some(Command::Diff { old, new, .. }) => {
                let Ok((old, new)) = comparison_ends(old, new.as_deref()) else { return false };
                selection.needs_more_than_rust(Some(&old)) || selection.needs_more_than_rust(new.as_deref())
            }
            Some(Command::Explain { .. } | Command::Audit { .. } | Command::Verify { .. }) | None => {
                selection.needs_more_than_rust(None)
            }
        }
    }

    /// A recipe's own release, or a folder outside every repository, has nothing to do with the work tree.
    pub(crate) fn may_read_work_tree(&self) -> bool {
        let is_in_repository = |source: &Path| git::top_above(&files::real(source)).is_some();
        match self.command {
            Some(Command::Standard { .. } | Command::Recipes { .. }) => false,
            None if self.recipe.is_some() => self.source.as_deref().is_some_and(is_in_repository),
            _ => true,
        }
    }

    fn selection(&self) -> Selection {
        Selection {
            registry: self.registry.clone(),
            recipe: self.recipe.clone(),
            source: self.source.clone(),
            all: self.all,
        }
    }
}

pub(crate) fn run(args: &Args) -> Result<Outcome> {
    let selection = args.selection();
    let format = args.format.get();
    let mut outcome = Outcome::Success;

    let text = match &args.command {
        None => render_matrices(&selection, format, args.layout)?,
        Some(Command::Compare { runtimes }) => compare(runtimes, args)?,
        Some(Command::Standard { .. } | Command::Recipes { .. }) if format != Format::Md => {
            bail!(
                "`ops standard` and `ops recipes` print a file as it is, so they take no `--format` or `--json`"
            )
        }
        Some(Command::Standard { python: Some(python) }) => standard::from_python(python)?,
        Some(Command::Standard { python: None }) => Standard::onnx_text().to_owned(),
        Some(Command::Recipes { name }) => match name.as_ref().or(args.recipe.as_ref()) {
            Some(name) => recipe_text(name)?.to_owned(),
            None => console::lines_of(recipe_names()),
        },
        Some(_) if format == Format::Csv => bail!("this has no CSV form; use `--format json`"),
        Some(Command::Explain { name }) if format == Format::Json => {
            explain::json(&selection.explain(name)?)?
        }
        Some(Command::Explain { name }) => explain::text(&selection.explain(name)?),
        Some(Command::Diff { old, new, deny }) => {
            return diff::run(&selection, old, new.as_deref(), *deny, format);
        }
        Some(Command::Verify { python, table }) => {
            let results = verify(&selection, python, table.as_deref())?;
            if results.iter().any(|result| result.value.is_finding()) {
                outcome = Outcome::Finding;
            }

            if format == Format::Json {
                json(&results)?
            } else {
                markdown(&results, Verification::to_text, |name| format!("{name}:"))
            }
        }
        Some(Command::Audit { file, column, section, yes, no }) => {
            let reading = PageReading {
                column: column.clone(),
                section: section.clone(),
                yes: yes.clone(),
                no: no.clone(),
            };
            let audit = Audit::new(file, &reading, &pairs(&selection.read()?))?;
            if audit.is_finding() {
                outcome = Outcome::Finding;
            }
            if format == Format::Json { console::json(&audit)? } else { audit.to_text(file) }
        }
    };

    console::print(&text)?;
    Ok(outcome)
}

fn render_matrices(selection: &Selection, format: Format, layout: Option<Layout>) -> Result<String> {
    let mut results = selection.read()?;
    let mut command = selection.command_line();
    if let Some(layout) = layout
        && let Some(name) = layout.to_possible_value()
    {
        for matrix in &mut results {
            matrix.value.layout = layout.into();
        }
        command = format!("{command} --layout {}", name.get_name());
    }

    for matrix in &results {
        matrices::warnings(&matrix.value).iter().for_each(console::report);
    }

    match format {
        Format::Md => Ok(markdown(
            &results,
            |matrix| matrix.to_markdown(&command),
            |name| format!("The matrix of {}:", code(name)),
        )),
        Format::Json => json(&results),
        Format::Csv => Ok(to_csv(&pairs(&results))?),
    }
}

fn verify(selection: &Selection, python: &OsStr, table: Option<&str>) -> Result<Vec<Named<Verification>>> {
    let mut results = Vec::new();
    for runtime in &selection.runtimes()? {
        results.push(Verification::new(runtime, python, table)?);
    }
    Ok(results)
}

fn compare(words: &[String], args: &Args) -> Result<String> {
    if args.registry.is_some() || args.recipe.is_some() {
        bail!(
            "`ops compare` takes each runtime as RECIPE, RECIPE@VERSION or FILE, and no `--registry` or `--recipe`"
        );
    }

    let runtimes = Runtime::several(words, args.source.as_deref())?;
    let matrices = runtimes.iter().map(Runtime::read).collect::<Result<Vec<_>, _>>()?;
    let comparison = Comparison::new(&pairs(&matrices));

    match args.format.get() {
        Format::Md => Ok(comparison.to_markdown()),
        Format::Json => console::json(&comparison),
        Format::Csv => Ok(comparison.to_csv()?),
    }
}

/// Renders a single result alone, or several results under headings that name their matrices.
fn markdown<T>(
    results: &[Named<T>],
    render: impl Fn(&T) -> String,
    heading: impl Fn(&str) -> String,
) -> String {
    if let [only] = results {
        return render(&only.value);
    }
    let mut page = String::new();
    for Named { name, value } in results {
        let gap = if page.is_empty() { "" } else { "\n" };
        let _ = write!(page, "{gap}{}\n\n{}", heading(name), render(value));
    }
    page
}

fn json<T: Serialize>(results: &[Named<T>]) -> Result<String> {
    match results {
        [only] => console::json(&only.value),
        _ => console::json(&matrices::joined_json(results)?),
    }
}
