//! An xtask that has opsheet's commands beside its own.

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Packs a release.
    Dist,
    // With `#[command(subcommand)]` instead of `flatten`, the commands would appear under `cargo xtask opsheet`.
    #[command(flatten)]
    Opsheet(opsheet::Command),
}

fn main() -> ExitCode {
    match Task::parse() {
        Task::Dist => dist(),
        Task::Opsheet(command) => command.run(),
    }
}

#[expect(clippy::print_stdout)]
fn dist() -> ExitCode {
    println!("packed");
    ExitCode::SUCCESS
}
