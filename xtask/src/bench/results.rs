//! `bench compare`, `report` and `export`: the commands that read measurements.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use opsheet_base::text::{count, printable};
use opsheet_base::toml_file::TomlFile;
use opsheet_base::{Error, generated, html, paths};
use opsheet_bench::compare::Threshold;
use opsheet_bench::config::Config;
use opsheet_bench::export;
use opsheet_bench::history::{History, points_at};
use opsheet_bench::samples::Samples;

use super::{CompareArgs, Drawn, ExportArgs, Format, ReportArgs, ResultsArgs, VerdictArgs};
use crate::project::Project;
use crate::{Outcome, console};

/// The project's benchmarks, if it has any, and where their runs are.
pub(super) struct Setting {
    pub(super) root: PathBuf,
    pub(super) config: Option<Config>,
    pub(super) results: PathBuf,
}

pub(super) fn compare(args: &CompareArgs) -> Result<Outcome> {
    let setting = Setting::find(&args.results)?;
    args.verdict.thresholds()?;
    let history = setting.history(&[&args.old, &args.new])?;
    let side = |word| checked(history.side(word, &setting.root)?);
    judge(&side(&args.old)?, &side(&args.new)?, setting.thresholds(), &args.verdict)
}

/// Prints a comparison. The command line's thresholds come after the project's.
pub(super) fn judge(
    old: &Samples,
    new: &Samples,
    thresholds: &[Threshold],
    args: &VerdictArgs,
) -> Result<Outcome> {
    let given = args.thresholds()?;
    let mut found = opsheet_bench::compare::compare(old, new, &[thresholds, &given].concat());
    let unused = given.iter().filter(|threshold| !threshold.matches_any(old) && !threshold.matches_any(new));
    found
        .warnings
        .extend(unused.map(|threshold| format!("no metric's whole name matches `{}`", threshold.metric)));
    if !args.only.is_empty()
        && found.judged + found.unjudged.len() + found.appeared.len() + found.vanished.len() == 0
    {
        bail!(
            Error::new("`--only` leaves no metric")
                .help("a pattern matches a whole name, as `'*//task-clock'` does")
        );
    }
    for warning in &found.warnings {
        console::tell(format_args!("warning: {}", printable(warning)));
    }
    console::print(&match (args.json, args.markdown) {
        (true, _) => console::json(&found)?,
        (_, true) => found.markdown(args.all),
        _ => found.text(args.all),
    })?;
    Ok(if found.regressions.is_empty() { Outcome::Success } else { Outcome::Finding })
}

pub(super) fn report(args: &ReportArgs) -> Result<Outcome> {
    let setting = Setting::find(&args.results)?;
    let folder = if args.paths.is_empty() { &setting.results } else { Path::new("") };
    let page = opsheet_bench::report::render(&setting.points(&args.paths)?, setting.thresholds())?;
    let output = args.output.clone().unwrap_or_else(|| folder.join("report.html"));
    write(&output, &html::page(&page, ""))?;
    console::tell(format_args!("wrote {}", printable(&output.to_string_lossy())));
    Ok(Outcome::Success)
}

/// The project's recorded runs, if it has any.
pub(crate) fn history() -> Result<Option<Drawn>> {
    let setting = Setting::find(&ResultsArgs { folder: None })?;
    if !History::exists(&setting.results) {
        return Ok(None);
    }
    let points = setting.points(&[])?;
    let summary =
        format!("The measurements of {}, and what changed between them.", count(points.len(), "commit"));
    Ok(Some(Drawn { summary, content: opsheet_bench::report::render(&points, setting.thresholds())? }))
}

pub(super) fn export(args: &ExportArgs) -> Result<Outcome> {
    let setting = Setting::find(&args.results)?;
    let side = || checked(setting.history(&[&args.side])?.side(&args.side, &setting.root)?);
    let text = match args.format {
        Format::Csv if args.all => export::csv(&setting.points(&[])?)?,
        _ if args.all => bail!("`--all` needs `--format csv`, since the other formats hold one run"),
        Format::Csv => export::csv(&[side()?])?,
        Format::Bencher => console::json(&export::bencher(&side()?)?)?,
        Format::GithubActionBenchmark => console::json(&export::github_action_benchmark(&side()?))?,
    };
    args.output.as_ref().map_or_else(|| console::print(&text), |output| write(output, &text))?;
    Ok(Outcome::Success)
}

fn write(output: &Path, text: &str) -> Result<()> {
    if output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jsonl")) {
        bail!(
            Error::new("this name is for measurements")
                .in_file(output)
                .help("`--output` names the file to write")
        );
    }
    Ok(generated::replace(output, text)?)
}

/// Tells the lines that were skipped, and refuses a side without measurements.
pub(super) fn checked(samples: Samples) -> Result<Samples> {
    warn(&samples.problems);
    if samples.is_empty() {
        bail!(
            Error::new("there is no measurement here")
                .in_file(&samples.label)
                .help(r#"a file has lines like {"metric": "a//wall-clock", "value": 1.5}, and a folder has .jsonl files"#)
        );
    }
    Ok(samples)
}

fn warn(problems: &[Error]) {
    for problem in problems {
        console::tell(format_args!("warning: {problem}"));
    }
}

impl Setting {
    pub(super) fn find(args: &ResultsArgs) -> Result<Self> {
        let (root, file) = Project::find_bench()?.unzip();
        let config = file.map(|file| Config::parse(&TomlFile::read(&file)?)).transpose()?;
        let own = config.as_ref().map_or_else(|| "bench/results".into(), |config| config.results.clone());
        Ok(Self {
            root: root.unwrap_or_else(|| ".".into()),
            config,
            results: args.folder.clone().unwrap_or(own),
        })
    }

    fn thresholds(&self) -> &[Threshold] {
        self.config.as_ref().map_or(&[], |config| &config.thresholds)
    }

    /// The index's faults matter only if some side is no path.
    fn history(&self, sides: &[&Path]) -> Result<History> {
        let history = History::open(&self.results)?;
        if !sides.iter().all(|side| side.exists()) {
            warn(&history.problems);
        }
        Ok(history)
    }

    /// Those at some paths, or else the recorded ones.
    fn points(&self, sources: &[PathBuf]) -> Result<Vec<Samples>> {
        let mut points = Vec::new();
        if sources.is_empty() {
            let history = History::open(&self.results)?;
            warn(&history.problems);
            points = history.points()?;
        }
        for source in sources {
            points.extend(points_at(&paths::clean(source))?);
        }
        points.into_iter().map(checked).collect()
    }
}

impl VerdictArgs {
    pub(super) fn thresholds(&self) -> Result<Vec<Threshold>> {
        let of = |pattern: &str| Threshold { metric: pattern.to_owned(), ..Threshold::default() };
        let mut thresholds = Vec::new();
        for text in &self.threshold {
            let (pattern, percent) = text.rsplit_once('=').unwrap_or(("*", text));
            let threshold =
                Threshold { percent: percent.trim().trim_end_matches('%').parse().ok(), ..of(pattern) };
            if threshold.percent.is_none() || threshold.check().is_err() {
                bail!(
                    Error::new(format_args!("`{text}` is no threshold"))
                        .help("write it as `5%` or `'*//maxrss=5%'`")
                );
            }
            thresholds.push(threshold);
        }
        thresholds.extend(self.exact.iter().map(|pattern| Threshold { exact: Some(true), ..of(pattern) }));
        let higher = self.higher_is_better.iter();
        thresholds.extend(higher.map(|pattern| Threshold { higher_is_better: Some(true), ..of(pattern) }));
        thresholds.extend(self.only.first().map(|_| Threshold { ignore: Some(true), ..of("*") }));
        thresholds.extend(self.only.iter().map(|pattern| Threshold { ignore: Some(false), ..of(pattern) }));
        thresholds.extend(self.ignore.iter().map(|pattern| Threshold { ignore: Some(true), ..of(pattern) }));
        Ok(thresholds)
    }
}
