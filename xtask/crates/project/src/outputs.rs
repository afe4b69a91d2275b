//! Planning the writes of a project's generated files, with advice for a file that opsheet didn't write.

use std::path::Path;

use opsheet_base::diagnostic::Kind;
use opsheet_base::generated::{self, Output, Overwrite, Planned};
use opsheet_base::{Result, files, paths};

use crate::Project;
use crate::config::{Format, OutputConfig};

/// Compares each output with its file. If one would replace a page that a person wrote, the error says how to keep
/// that page.
pub(crate) fn plan(project: &Project, outputs: Vec<Output>, overwrite: Overwrite) -> Result<Vec<Planned>> {
    generated::plan(&project.root, outputs, overwrite).map_err(|error| match error.file() {
        Some(file) if error.kind() == Kind::Foreign => {
            let remedy = how_to_keep(project, file);
            error.help(remedy)
        }
        _ => error,
    })
}

/// The remedy for an output that opsheet didn't write.
pub(crate) fn how_to_keep(project: &Project, file: &Path) -> String {
    let is_page = |output: &OutputConfig| {
        output.format() == Some(Format::Markdown)
            && files::real(&project.path(&output.path)) == files::real(file)
    };

    let table = if project.config.datasets.iter().any(|entry| entry.outputs().iter().any(is_page)) {
        Some("datasets")
    } else if project.config.ops.iter().any(|entry| entry.outputs().iter().any(is_page)) {
        Some("ops")
    } else {
        None
    };

    let settings = project.config_file();
    let force = format!("`{} docs --force` replaces it", project.program());
    match table {
        Some(table) => format!(
            "to keep your text, put the lines `<!-- opsheet:begin {table} -->` and `<!-- opsheet:end {table} -->` \
             where the table belongs, and write `outputs = [{{ path = \"{}\", marker = \"{table}\" }}]` under \
             `[[{table}]]` in {}. Or {force}",
            paths::relative(file, &project.root),
            settings.display(),
        ),
        None if paths::has_extension(file, "lock") => format!("move the file away. Or {force}"),
        None => format!("name another output in {}. Or {force}", settings.display()),
    }
}
