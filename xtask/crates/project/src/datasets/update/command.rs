//! Getting a dataset's rows from the output of its `command`.

use std::process::{Command, Stdio};

use opsheet_base::{Error, Result, paths};
use opsheet_datasets::local;
use opsheet_datasets::registry::{Dataset, Hub, Registry};
use opsheet_tokens::Format;
use opsheet_tokens::hub::Reading;

use super::{Group, Rows};

/// Runs the command in the registry's folder. Its words are split as a shell would split them, but no shell runs it.
pub(super) fn rows(registry: &Registry, dataset: &Dataset, line: &str) -> Result<Rows> {
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(format_args!("its command failed: {cause}")).in_file(&registry.path)
    };
    let words = shlex::split(line).unwrap_or_default();
    let (program, arguments) =
        words.split_first().ok_or_else(|| failed(&"it is empty, or a quote is left open"))?;

    let folder = std::path::absolute(paths::folder(&registry.path)).map_err(|error| failed(&error))?;
    let program = if program.contains('/') { folder.join(program) } else { program.into() };
    let (output, output_path) =
        tempfile::Builder::new().suffix(".jsonl").tempfile().map_err(|error| failed(&error))?.into_parts();

    let status = Command::new(program)
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(output)
        .status();
    let status = status.map_err(|error| failed(&error))?;
    if !status.success() {
        return Err(failed(&status));
    }

    // The rows of a framework's dataset have been through its preprocessor, and so through its column mapping.
    let columns =
        if dataset.preprocessor.is_some() { Vec::new() } else { dataset.parts().swap_remove(0).columns };
    let files = vec![output_path.to_path_buf()];
    Ok(Rows {
        source: dataset.source(Hub::default()).unwrap_or_default(),
        data: local::digest_in_order(&files)?,
        bytes: output_path.metadata().map_err(|error| failed(&error))?.len(),
        formats: None,
        groups: vec![Group {
            files,
            columns,
            reading: Reading { format: Some(Format::Jsonl), ..Reading::default() },
        }],
        _command_output: Some(output_path),
    })
}
