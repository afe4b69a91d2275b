//! Inspecting each path, several at once, and printing them in order. One that fails doesn't stop the rest.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail};
use opsheet_base::Error;
use opsheet_base::text::{count, printable};
use opsheet_models::{Report, SearchResult, Tensor};
use opsheet_project::models;
use opsheet_project::verdict::Judges;
use opsheet_site::verdicts::Model;
use opsheet_verdict::{ListedNode, Step, Verdict};
use rayon::prelude::*;
use serde::Serialize;

use super::{Args, text, verdicts};
use crate::flags::TextJsonOrHtml;
use crate::{Outcome, console};

/// This many files are inspected in parallel, which bounds the reports that are in memory at once.
const BATCH_SIZE: usize = 16;

/// The line of JSON for a model.
#[derive(Serialize)]
struct ModelLine<'s> {
    path: &'s str,
    #[serde(flatten)]
    report: &'s Report,
    #[serde(skip_serializing_if = "Option::is_none")]
    tensor_list: Option<&'s [Tensor]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nodes: Option<&'s [ListedNode<'s>]>,
    /// The operators that at least one of the runtimes lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    missing: Option<BTreeSet<&'s String>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    against: &'s [Verdict],
}

/// The line of JSON for a damaged file.
#[derive(Serialize)]
struct DamagedLine<'d> {
    path: &'d str,
    error: &'d str,
    help: Option<&'d str>,
}

struct Printer<'p> {
    args: &'p Args,
    judges: Judges,
    wants_nodes: bool,
    outcome: Outcome,
    counts: Counts,
    /// With `--format html`, the models for the single page that is printed at the end.
    models: Vec<Model>,
}

#[derive(Default)]
struct Counts {
    sound: usize,
    damaged: usize,
    /// The files that a search found, but that aren't models.
    others: usize,
    graphs: usize,
}

pub(crate) fn run(args: &Args) -> Result<Outcome> {
    let (words, mut paths) = Judges::split_words(&args.against);
    paths.extend(args.paths.iter().cloned());
    if paths.is_empty() {
        bail!(Error::new("there is no model to inspect").help("give its path before `--against`"));
    }
    let judges = Judges::read(&words, args.source.as_deref())?;

    let wants_nodes = args.nodes || !judges.is_empty();
    let mut printer = Printer {
        args,
        judges,
        wants_nodes,
        outcome: Outcome::Success,
        counts: Counts::default(),
        models: Vec::new(),
    };

    let mut files = paths.into_iter().flat_map(|path| find(path, args.recursive));
    loop {
        let batch: Vec<_> = files.by_ref().take(BATCH_SIZE).collect();
        let reports = match &batch[..] {
            [] => break,
            [only] => vec![inspect(only, wants_nodes)],
            _ => batch.par_iter().map(|found| inspect(found, wants_nodes)).collect(),
        };
        for (found, report) in batch.iter().zip(reports) {
            printer.print(found, report)?;
        }
    }

    if !printer.models.is_empty() {
        console::print(&opsheet_site::verdicts::page(&printer.models))?;
    }

    let Counts { sound, damaged, others, graphs } = printer.counts;
    if args.recursive {
        console::status(format_args!(
            "{sound} sound, {damaged} damaged; {} of other kinds left out",
            count(others, "file")
        ));
    }

    if !words.is_empty() && graphs + damaged == 0 {
        bail!(
            Error::new("there is no graph to compare with a runtime")
                .help("files of ONNX, TFLite, TorchScript and torch.export have one")
        );
    }
    Ok(printer.outcome)
}

fn find(path: PathBuf, is_recursive: bool) -> Box<dyn Iterator<Item = SearchResult>> {
    if is_recursive && path.is_dir() {
        Box::new(opsheet_models::search(&path))
    } else {
        Box::new(std::iter::once(SearchResult { path, has_model_name: true, error: None }))
    }
}

fn inspect(found: &SearchResult, wants_nodes: bool) -> Result<Report, Error> {
    match (&found.error, found.path.to_str()) {
        (Some(error), _) => Err(error.clone()),
        (None, Some(name)) if name.starts_with(models::HUB_PREFIX) && !found.path.exists() => {
            models::inspect(name, wants_nodes, crate::datasets::show_download)
        }
        _ => opsheet_models::inspect(&found.path),
    }
}

impl Printer<'_> {
    fn print(&mut self, found: &SearchResult, report: Result<Report, Error>) -> Result<()> {
        let path = found.path.to_string_lossy();
        match report {
            Ok(report) if self.is_shown(found, &report) => match self.describe(&path, report) {
                Ok(text) => console::print(&text),
                Err(error) => self.print_damaged(&path, &error.in_file(&found.path)),
            },
            Err(error) if found.has_model_name || opsheet_models::is_damage(&error) => {
                self.print_damaged(&path, &error)
            }
            _ => {
                self.counts.others += 1;
                Ok(())
            }
        }
    }

    fn is_shown(&self, found: &SearchResult, report: &Report) -> bool {
        // A `.bin` file in no known format is usually some model's external data.
        let is_external_data = self.args.recursive && report.extension.as_deref() == Some("bin");
        !report.tags.is_empty() || report.globals.is_some() || found.has_model_name && !is_external_data
    }

    fn print_damaged(&mut self, path: &str, error: &Error) -> Result<()> {
        self.counts.damaged += 1;
        self.outcome = Outcome::Failure;
        console::report(error);
        if self.args.format.get() == TextJsonOrHtml::Json {
            let line = DamagedLine { path, error: error.cause(), help: error.remedy() };
            console::print(&console::json_line(&line)?)?;
        }
        Ok(())
    }

    /// Judges an undamaged model, and returns the text to print for it.
    fn describe(&mut self, path: &str, mut report: Report) -> Result<String, Error> {
        let networks = match &report.graph {
            Some(graph) if self.wants_nodes => opsheet_verdict::networks(graph)?,
            _ => Vec::new(),
        };

        let mut steps = Vec::new();
        for network in &networks {
            steps.extend(opsheet_verdict::infer(network)?);
        }

        let nodes: Vec<_> =
            if self.args.nodes { steps.iter().map(Step::listed).collect() } else { Vec::new() };

        let verdicts = self.judges.judge(&mut report, &steps)?;
        let failing = if self.args.strict {
            opsheet_verdict::Outcome::Unsure
        } else {
            opsheet_verdict::Outcome::Refused
        };

        if verdicts.outcome() >= Some(failing) {
            self.outcome = self.outcome.max(Outcome::Finding);
        }

        let gap = if self.counts.sound > 0 { "\n" } else { "" };
        self.counts.sound += 1;
        self.counts.graphs += usize::from(report.graph.is_some());
        if self.args.format.get() == TextJsonOrHtml::Html {
            let facts = text::render(&report, &nodes, self.args.tensors);
            self.models.push(Model {
                path: path.to_owned(),
                facts,
                answers: verdicts.all.iter().map(verdicts::answer).collect(),
            });
            return Ok(String::new());
        }

        if self.args.format.get() == TextJsonOrHtml::Text {
            let facts = text::render(&report, &nodes, self.args.tensors);
            let verdicts =
                report.graph.as_ref().map(|graph| verdicts::render(graph, &verdicts.all)).unwrap_or_default();
            return Ok(format!("{gap}{}\n{facts}{verdicts}", printable(path)));
        }

        let missing = verdicts.all.iter().flat_map(|verdict| &verdict.missing).collect();
        let line = ModelLine {
            path,
            report: &report,
            tensor_list: if self.args.tensors { Some(&report.tensor_list) } else { None },
            nodes: if self.args.nodes { Some(&nodes) } else { None },
            missing: if verdicts.all.is_empty() { None } else { Some(missing) },
            against: &verdicts.all,
        };
        console::json_line(&line).map_err(Error::new)
    }
}
