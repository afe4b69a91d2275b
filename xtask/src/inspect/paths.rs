//! Inspecting each path, several at once, and printing them in order. One that fails doesn't stop the rest.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use opsheet_base::Error;
use opsheet_base::text::{count, printable};
use opsheet_models::{Found, Report, Tensor};
use opsheet_ops::recipe_names;
use rayon::prelude::*;
use serde::Serialize;

use super::against::{Runtime, Verdict};
use super::{Args, text};
use crate::{Outcome, console};

/// How many reports are held at once.
const BATCH: usize = 16;

#[derive(Serialize)]
struct Sound<'s> {
    path: &'s str,
    #[serde(flatten)]
    report: &'s Report,
    #[serde(skip_serializing_if = "Option::is_none")]
    tensor_list: Option<&'s [Tensor]>,
    /// What any of the runtimes lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    missing: Option<BTreeSet<&'s String>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    against: &'s [Verdict<'s>],
}

#[derive(Serialize)]
struct Damaged<'d> {
    path: &'d str,
    error: &'d str,
    help: Option<&'d str>,
}

pub(crate) fn run(args: &Args) -> Result<Outcome> {
    let (paths, specs) = sorted_words(args)?;
    let runtimes = specs.iter().map(|spec| Runtime::read(spec)).collect::<Result<Vec<_>>>()?;
    let mut found = paths.into_iter().flat_map(|path| -> Box<dyn Iterator<Item = Found>> {
        if args.recursive && path.is_dir() {
            Box::new(opsheet_models::search(&path))
        } else {
            Box::new(std::iter::once(Found { path, is_named_so: true, error: None }))
        }
    });
    let mut printer = Printer {
        args,
        runtimes: &runtimes,
        outcome: Outcome::Success,
        sound: 0,
        damaged: 0,
        others: 0,
        graphs: 0,
    };
    loop {
        let batch: Vec<_> = found.by_ref().take(BATCH).collect();
        let inspect =
            |found: &Found| found.error.clone().map_or_else(|| opsheet_models::inspect(&found.path), Err);
        let reports = match &batch[..] {
            [] => break,
            [only] => vec![inspect(only)],
            _ => batch.par_iter().map(inspect).collect(),
        };
        batch.iter().zip(reports).try_for_each(|(found, report)| printer.print(found, report))?;
    }
    let Printer { outcome, sound, damaged, others, graphs, .. } = printer;
    if args.recursive {
        console::tell(format_args!(
            "{sound} sound, {damaged} damaged; {} of other kinds left out",
            count(others, "file")
        ));
    }
    if !runtimes.is_empty() && graphs + damaged == 0 {
        bail!(
            Error::new("there is no graph to hold against a runtime")
                .help("ONNX, TFLite and TorchScript files have one")
        );
    }
    Ok(outcome)
}

/// The paths and the runtimes. In `--against model.onnx` the option has no value, and took a path for one.
fn sorted_words(args: &Args) -> Result<(Vec<PathBuf>, Vec<&str>)> {
    let (mut paths, mut specs) = (Vec::new(), Vec::new());
    for word in &args.against {
        let path = Path::new(word);
        let is_toml = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
        if !path.exists() {
            specs.extend(word.split(',').map(str::trim));
        } else if is_toml || recipe_names().any(|name| name == word) {
            specs.push(word);
        } else {
            paths.push(path.to_owned());
            specs.push("");
        }
    }
    paths.extend(args.paths.iter().cloned());
    if paths.is_empty() {
        bail!(Error::new("there is no model to inspect").help("give its path before `--against`"));
    }
    let mut seen = BTreeSet::new();
    specs.retain(|spec| seen.insert(*spec));
    Ok((paths, specs))
}

struct Printer<'p> {
    args: &'p Args,
    runtimes: &'p [Runtime],
    outcome: Outcome,
    sound: usize,
    damaged: usize,
    /// The files that a search found, and that are no models.
    others: usize,
    graphs: usize,
}

impl Printer<'_> {
    fn print(&mut self, found: &Found, report: Result<Report, Error>) -> Result<()> {
        let path = &found.path.to_string_lossy();
        let is_model = |report: &Report| !report.tags.is_empty() || report.globals.is_some();
        match report {
            // A `.bin` of no format is mostly some model's external data.
            Ok(report)
                if is_model(&report)
                    || found.is_named_so
                        && !(self.args.recursive && report.extension.as_deref() == Some("bin")) =>
            {
                self.print_sound(path, report)
            }
            Err(error) if found.is_named_so || opsheet_models::is_damage(&error) => {
                (self.damaged, self.outcome) = (self.damaged + 1, Outcome::Failure);
                console::tell(format_args!("error: {error}"));
                let line = Damaged { path, error: error.cause(), help: error.remedy() };
                if self.args.json { console::print(&console::json_line(&line)?) } else { Ok(()) }
            }
            _ => {
                self.others += 1;
                Ok(())
            }
        }
    }

    fn print_sound(&mut self, path: &str, mut report: Report) -> Result<()> {
        let graph = report.graph.iter();
        let verdicts: Vec<_> =
            graph.flat_map(|graph| self.runtimes.iter().map(|runtime| runtime.judge(graph))).collect();
        if verdicts.is_empty() && !self.runtimes.is_empty() {
            report
                .warnings
                .push("it has no graph, so there are no operators to hold against a runtime".into());
        }
        if verdicts.iter().any(|verdict| verdict.is_finding(self.args.strict)) {
            self.outcome = self.outcome.max(Outcome::Finding);
        }
        let gap = if self.sound > 0 { "\n" } else { "" };
        (self.sound, self.graphs) = (self.sound + 1, self.graphs + usize::from(report.graph.is_some()));
        console::print(&if self.args.json {
            console::json_line(&Sound {
                path,
                report: &report,
                tensor_list: self.args.tensors.then_some(&report.tensor_list),
                missing: (!verdicts.is_empty())
                    .then(|| verdicts.iter().flat_map(|verdict| &verdict.missing).collect()),
                against: &verdicts,
            })?
        } else {
            format!("{gap}{}\n{}", printable(path), text::render(&report, &verdicts, self.args.tensors))
        })
    }
}
