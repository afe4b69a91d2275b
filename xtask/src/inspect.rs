//! `inspect`: its arguments, which the light build knows too.

#[cfg(feature = "full")]
mod run;
#[cfg(feature = "full")]
mod text;

use std::path::PathBuf;

#[cfg(feature = "full")]
pub(crate) use run::run;

use crate::flags::{FormatFlags, TextOrJson};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsheet inspect model.bin --tensors
  opsheet inspect --recursive models/ --json
  opsheet inspect model.onnx --against rten,tract-onnx,wonnx@0.5.1")]
pub(crate) struct Args {
    /// Model files, indexes of shards, or models' folders.
    #[arg(value_name = "PATH", required_unless_present = "against")]
    paths: Vec<PathBuf>,
    /// Inspect each model file and each model's folder below a folder.
    #[arg(short, long)]
    recursive: bool,
    /// List every tensor, and all metadata in full.
    #[arg(long)]
    tensors: bool,
    /// Say what these runtimes lack for the model, or with no value the project's own, and exit with 1 if an operator is missing.
    #[arg(long, value_name = "RECIPE[@VERSION]|FILE", num_args = 0..=1, default_missing_value = "")]
    pub(crate) against: Vec<String>,
    /// Also exit with 1 for an operator outside its opsets or behind a Cargo feature.
    #[arg(long, requires = "against")]
    strict: bool,
    #[command(flatten)]
    format: FormatFlags<TextOrJson>,
}
