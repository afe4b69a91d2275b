//! `datasets measure` and `datasets merge`.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use opsheet_base::Error;
use opsheet_base::text::is_hub_id;
use opsheet_datasets::{fingerprint, local};
use opsheet_tokens::hub::HuggingFace;
use opsheet_tokens::{Columns, Format, Input, Options, Partial, Sample, Shard, Tally, Tokenizer};

use super::{InputFormat, MeasureArgs, MergeArgs, ReportArgs, deliver, progress, report};
use crate::{Outcome, console};

pub(super) fn run(args: &MeasureArgs) -> Result<Outcome> {
    let shard = args
        .shard
        .as_deref()
        .map(str::parse::<Shard>)
        .transpose()
        .map_err(|cause| anyhow!("`--shard`: {cause}"))?;
    let options = Options {
        columns: Columns::new(&args.column)?,
        format: args.input_format.map(Format::from),
        strict: args.strict,
        sample: args.sample.map(|rows| Sample { rows, seed: args.seed }),
        shard,
        threads: args.threads.map(NonZero::from),
        ..limited(args.max_row_mib)
    };
    let files = expand(&args.files)?;
    ensure!(
        shard.is_none() || files.iter().all(|file| file.is_file()),
        "`--shard` needs files that every shard can read, not a pipe"
    );
    if let Some(output) =
        args.report.output.as_ref().filter(|output| files.iter().any(|file| is_same(file, output)))
    {
        return Err(Error::new("the output is one of the files to measure").in_file(output).into());
    }
    let inputs: Vec<_> = files
        .iter()
        .map(|file| if file == Path::new("-") { Input::Stdin } else { Input::File(file.clone()) })
        .collect();
    let path = match args.tokenizer.split_once('@') {
        _ if Path::new(&args.tokenizer).exists() => PathBuf::from(&args.tokenizer),
        Some((id, revision)) => hub_tokenizer(id, Some(revision))?,
        None => hub_tokenizer(&args.tokenizer, None)?,
    };
    let tally =
        progress::measure(&inputs, &Tokenizer::load(&path, args.chat_template.as_deref())?, &options)?;
    let Some(shard) = shard else { return show(&tally, &args.report) };
    let key = fingerprint::tokenizer_key(String::new(), &path)?;
    let settings = [
        ("chat template", fingerprint::with_template(&key, args.chat_template.as_deref())?),
        ("tokenizer", key.vocabulary),
        (
            "options",
            serde_json::json!([args.column, args.input_format.map(|format| format as u8)]).to_string(),
        ),
    ];
    deliver(args.report.output.as_deref(), &console::json(&Partial::new(shard, &files, &settings, tally)?)?)?;
    Ok(Outcome::Success)
}

pub(super) fn merge(args: &MergeArgs) -> Result<Outcome> {
    // A shard that is named twice must be reported, so each argument is expanded by itself.
    let files = args
        .files
        .iter()
        .map(|file| expand(std::slice::from_ref(file)))
        .collect::<Result<Vec<_>>>()?
        .concat();
    show(&Partial::merge(&files)?, &args.report)
}

/// The default options, with a limit on the size of a row.
pub(super) fn limited(mebibytes: Option<NonZero<u16>>) -> Options {
    let options = Options::default();
    Options {
        max_row_bytes: mebibytes
            .map_or(options.max_row_bytes, |limit| usize::from(limit.get()).saturating_mul(1 << 20)),
        ..options
    }
}

/// The cached folder of a tokenizer that isn't local.
pub(super) fn hub_tokenizer(id: &str, revision: Option<&str>) -> Result<PathBuf, Error> {
    if !is_hub_id(id) {
        return Err(
            Error::new("there is no tokenizer here, and this is no hub id such as `owner/name`").in_file(id)
        );
    }
    HuggingFace::new(progress::tell)?.tokenizer(id, revision)
}

/// The files that the arguments name, each once.
fn expand(arguments: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let (mut files, mut seen) = (Vec::new(), std::collections::HashSet::new());
    for argument in arguments {
        let found = if argument == Path::new("-") {
            vec![argument.clone()]
        } else {
            local::expand(Path::new(""), argument)?
        };
        if found.is_empty() {
            let cause = if argument.is_dir() {
                "this folder has no JSON, JSONL, CSV, TSV, Parquet or .txt file"
            } else {
                "there is no such file"
            };
            return Err(Error::new(cause).in_file(argument).into());
        }
        files.extend(found.into_iter().filter(|file| seen.insert(file.clone())));
    }
    Ok(files)
}

fn is_same(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

fn show(tally: &Tally, args: &ReportArgs) -> Result<Outcome> {
    let report = tally.report(args.max_length)?;
    deliver(
        args.output.as_deref(),
        &if args.json { console::json(&report)? } else { report::render(&report) },
    )?;
    report::tell_remarks(&report);
    Ok(Outcome::Success)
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
