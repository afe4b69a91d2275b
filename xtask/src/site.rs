//! `site`: the project's tables as HTML pages that need no server and no network.

use std::path::PathBuf;

use opsheet_project::Project;
use opsheet_project::matrices::Runtime;

use crate::flags::Force;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  opsheet site\n  opsheet site rten tract-onnx wonnx@0.5.1 --output public"
)]
pub(crate) struct Args {
    /// Other runtimes to compare with the project's own, as recipes or registry files. They replace the `compare`
    /// list in opsheet.toml.
    #[arg(value_name = "RECIPE[@VERSION]|FILE")]
    runtimes: Vec<String>,
    /// Write the pages to this folder [default: `site.output` in opsheet.toml, or else target/site].
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    force: Force,
}

impl Args {
    pub(crate) fn needs_whole_tool(&self) -> bool {
        let Ok(project) = Project::find() else { return false };
        let (words, base) = project.compared_runtimes(&self.runtimes);
        let mut runtimes = words.iter().flat_map(|word| Runtime::named(word, base));
        project.needs_more_than_rust() || runtimes.any(|runtime| runtime.needs_more_than_rust())
    }
}

#[cfg(feature = "site")]
pub(crate) fn run(args: &Args) -> anyhow::Result<crate::Outcome> {
    use opsheet_base::text::count;
    use opsheet_project::site;

    use crate::console;

    let request = site::Request {
        runtimes: &args.runtimes,
        output: args.output.as_deref(),
        overwrite: args.force.overwrite(),
    };

    let written = site::write(&Project::find()?, &request, console::report)?;
    console::status(format_args!("wrote {}; open {}", count(written.pages, "page"), written.index.display()));
    Ok(crate::Outcome::Success)
}
