//! `datasets measure`, `merge` and `update`: the commands that need tokenizers.

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use opsheet_base::generated::Destination;
use opsheet_base::{Error, files};
use opsheet_datasets::registry::Hub;
use opsheet_project::Project;
use opsheet_project::datasets::{self, Measurement, Update, expand, row_limit};
use opsheet_tokens::{Columns, Format, Options, Sample, Shard, ShardResult, Tally};

use super::{HubName, InputFormat, MeasureArgs, MergeArgs, OBSERVER, ReportArgs, UpdateArgs, report};
use crate::flags::TextOrJson;
use crate::{Outcome, console};

pub(super) fn run(args: &MeasureArgs) -> Result<Outcome> {
    let shard = match &args.shard {
        Some(text) => Some(text.parse::<Shard>().map_err(|cause| anyhow!("`--shard`: {cause}"))?),
        None => None,
    };

    let options = Options {
        columns: Columns::new(&args.column)?,
        format: args.input_format.map(Format::from),
        encoding: args.encoding.as_deref().map(opsheet_tokens::encoding).transpose()?,
        field: args.field.clone(),
        strict: args.strict,
        max_row_bytes: row_limit(args.max_row_mib),
        sample: args.sample.map(|rows| Sample { rows, seed: args.seed }),
        shard,
        threads: args.threads.map(NonZero::from),
        ..Options::default()
    };

    let files = expand(&args.files)?;
    let destination = args.report.destination(&files)?;
    let measurement = Measurement {
        files,
        tokenizer: &args.tokenizer,
        chat_template: args.chat_template.as_deref(),
        options,
    };

    let Some(shard) = shard else {
        return show(&measurement.run(&OBSERVER)?, &args.report, destination.as_ref());
    };
    let shared_options = serde_json::json!([
        args.column,
        args.input_format.map(|format| format as u8),
        args.encoding,
        args.field
    ]);
    let partial = measurement.run_shard(shard, shared_options.to_string(), &OBSERVER)?;
    console::deliver(destination.as_ref(), &console::json(&partial)?)?;
    Ok(Outcome::Success)
}

pub(super) fn merge(args: &MergeArgs) -> Result<Outcome> {
    // A shard that is named twice must be reported, so each argument is expanded by itself.
    let mut files = Vec::new();
    for argument in &args.files {
        files.extend(expand(std::slice::from_ref(argument))?);
    }
    let destination = args.report.destination(&files)?;
    show(&ShardResult::merge(&files)?, &args.report, destination.as_ref())
}

pub(super) fn update(args: &UpdateArgs) -> Result<Outcome> {
    let hub = args.hub.map(|name| match name {
        HubName::Huggingface => Hub::HuggingFace,
        HubName::Modelscope => Hub::ModelScope,
    });
    let request = Update { names: &args.names, force: args.force, hub };
    let is_complete = datasets::update(&Project::require()?, &request, &OBSERVER)?;
    Ok(if is_complete { Outcome::Success } else { Outcome::Failure })
}

fn show(tally: &Tally, args: &ReportArgs, destination: Option<&Destination>) -> Result<Outcome> {
    let report = tally.report(args.max_length)?;
    let text = match args.format.get() {
        TextOrJson::Text => report::render(&report),
        TextOrJson::Json => console::json(&report)?,
    };
    console::deliver(destination, &text)?;
    datasets::remarks(&report).iter().for_each(console::report);
    Ok(Outcome::Success)
}

impl ReportArgs {
    /// The file to write, checked before the hours that measuring may take.
    fn destination(&self, inputs: &[PathBuf]) -> Result<Option<Destination>> {
        let Some(output) = &self.output else { return Ok(None) };
        if output.is_file() && inputs.iter().any(|input| files::real(input) == files::real(output)) {
            bail!(Error::new("the output is one of the files to measure").in_file(output));
        }
        Ok(Some(Destination::claim(output, report::is_result, self.force.overwrite())?))
    }
}

impl From<InputFormat> for Format {
    fn from(format: InputFormat) -> Self {
        match format {
            InputFormat::Jsonl => Self::Jsonl,
            InputFormat::Json => Self::Json,
            InputFormat::Csv => Self::Csv,
            InputFormat::Text => Self::Text,
        }
    }
}
