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
    /// Model files, indexes of shards, models' folders, or `hf:OWNER/NAME[@REVISION][/FILE]` on Hugging Face.
    #[arg(value_name = "PATH", required_unless_present = "against")]
    paths: Vec<PathBuf>,
    /// Inspect each model file and each model's folder below a folder.
    #[arg(short, long)]
    recursive: bool,
    /// List every tensor, and all metadata in full.
    #[arg(long)]
    tensors: bool,
    /// List every node of an ONNX model, with the types and shapes that are inferred for it.
    #[arg(long)]
    nodes: bool,
    /// Say whether these runtimes accept the model, and exit with 1 if one refuses it. With no value, it is the project's own.
    #[arg(long, value_name = "RECIPE[@VERSION]|FILE|all", num_args = 0..=1, default_missing_value = "")]
    pub(crate) against: Vec<String>,
    /// Read the runtime from this checkout or release, instead of the one that its recipe names.
    #[arg(long, value_name = "DIR|NAME@VERSION", requires = "against")]
    source: Option<PathBuf>,
    /// Also exit with 1 when the verdict is unsure.
    #[arg(long, requires = "against")]
    strict: bool,
    #[command(flatten)]
    format: FormatFlags<TextJsonOrHtml>,
}
