//! `inspect`: its arguments, which the light build knows too.

#[cfg(feature = "full")]
mod run;
#[cfg(feature = "full")]
mod text;
#[cfg(feature = "full")]
mod verdicts;

use std::path::PathBuf;

#[cfg(feature = "full")]
pub(crate) use run::run;

use crate::flags::{FormatFlags, TextJsonOrHtml};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsheet inspect model.bin --tensors
  opsheet inspect --recursive models/ --json
  opsheet inspect model.onnx --against rten,tract-onnx,wonnx@0.5.1
  opsheet inspect model.onnx --against rten --format html > verdict.html
  opsheet inspect hf:Xenova/all-MiniLM-L6-v2/onnx/model.onnx --against all")]
#[expect(clippy::struct_excessive_bools, reason = "they are independent flags")]
pub(crate) struct Args {
    /// Model files, shard indexes, model folders, or `hf:OWNER/NAME[@REVISION][/FILE]` for a model on Hugging Face.
    #[arg(value_name = "PATH", required_unless_present = "against")]
    paths: Vec<PathBuf>,
    /// Search folders recursively, and inspect every model file and model folder in them.
    #[arg(short, long)]
    recursive: bool,
    /// List every tensor, and show all metadata without shortening it.
    #[arg(long)]
    tensors: bool,
    /// List every node of an ONNX model with its inferred types and shapes.
    #[arg(long)]
    nodes: bool,
    /// Check the model against these runtimes, separated by commas, and exit with 1 if one refuses it. Without a
    /// value, the project's own registries are used. `all` tries every recipe for the model's format, and only the
    /// best of them decides the exit status.
    #[arg(long, value_name = "RECIPE[@VERSION]|FILE|all", num_args = 0..=1, default_missing_value = "")]
    pub(crate) against: Vec<String>,
    /// Read the runtime from this checkout or release instead of the one that its recipe names. With several
    /// runtimes, it applies to the recipes that have no published release.
    #[arg(long, value_name = "DIR|NAME@VERSION", requires = "against")]
    source: Option<PathBuf>,
    /// Also exit with 1 when the verdict is unsure or partial.
    #[arg(long, requires = "against")]
    strict: bool,
    #[command(flatten)]
    format: FormatFlags<TextJsonOrHtml>,
}
