//! Showing what `init` found, letting the user choose, and saying what to run next.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Result, bail};
use opsheet_base::Error;
use opsheet_project::init::{HandKept, Proposal, Setup};

use super::Args;
use crate::manual::SchemaFile;
use crate::{Outcome, console};

pub(crate) fn run(args: &Args) -> Result<Outcome> {
    let mut setup = Setup::new(&args.root)?;
    if args.xtask {
        setup.add_xtask(args.from.as_deref())?.iter().for_each(console::report);
    }

    let framework = args.recipe.as_deref().and_then(|name| setup.framework(name)).transpose()?;
    let written = if framework.is_some() { "table" } else { "matrix" };
    if let Some(text) = framework {
        if args.print {
            console::print(&text)?;
            return Ok(Outcome::Success);
        }
        setup.add_datasets(text);
    } else if setup.has_registry() && !args.print {
        if !args.pick.is_empty() || args.all || args.recipe.is_some() {
            let error =
                Error::new("the project has a registry of operators already, and `init` overwrites nothing");
            bail!(error.help("remove ops/ops.toml first, or see the other with `--print`"));
        }
        console::status("The project has a registry of operators already, which stays as it is.");
        if args.markers {
            add_registries(args, &[setup.existing()?], &mut setup)?;
        }
    } else {
        let proposals = proposals(args, &setup)?;
        if proposals.is_empty() && (args.print || setup.project.is_empty()) {
            return Ok(Outcome::Finding);
        }
        if args.print {
            let texts: Vec<_> = proposals.iter().map(|proposal| proposal.text.as_str()).collect();
            console::print(&texts.join("\n"))?;
            return Ok(Outcome::Success);
        }
        add_registries(args, &proposals, &mut setup)?;
    }
    setup.write()?.iter().for_each(console::report);

    print_next_steps(&args.root, setup.project.program(), written);
    Ok(Outcome::Success)
}

fn print_next_steps(root: &Path, program: &str, written: &str) {
    let place = if root == Path::new(".") { String::new() } else { format!(", in {}", root.display()) };
    console::status("");
    console::status(format_args!("Next{place}:"));
    console::status(format_args!("  {program} docs            writes the {written}"));
    console::status(format_args!("  {program} hook install    checks it at every commit"));
}

fn add_registries(args: &Args, proposals: &[Proposal], setup: &mut Setup) -> Result<()> {
    let Some(first) = proposals.first() else { return Ok(()) };
    let marked = table_to_mark(args, setup.hand_kept(first))?;
    Ok(setup.add_registries(proposals, marked, SchemaFile::Ops.schema())?)
}

/// Reports how a hand-written table differs from the source, and returns it if it should get markers.
fn table_to_mark(args: &Args, table: Option<HandKept>) -> Result<Option<HandKept>> {
    if let Some(table) = &table {
        console::report(&table.drift());
    }
    let table = match table {
        Some(table) if table.lines().is_some() => table,
        _ if args.markers => {
            let error =
                Error::new("no page has one table or list with most of the operators, so no file is written");
            bail!(error.help("run `init` without `--markers`, and put them where the matrix belongs"));
        }
        _ => return Ok(None),
    };

    let is_wanted = if args.markers {
        true
    } else if args.pick.is_empty() && can_ask() {
        let answer =
            console::ask("Put markers around it, so that `docs` writes the matrix in its place? [y/N]")?;
        answer.is_some_and(|answer| answer.to_lowercase().starts_with('y'))
    } else {
        console::status(
            "`opsheet init --markers` puts markers around it, so that `docs` writes the matrix in its place.",
        );
        false
    };
    Ok(if is_wanted { Some(table) } else { None })
}

fn can_ask() -> bool {
    io::stdin().is_terminal() && console::is_interactive()
}

/// The registries to write. There is none if the project has no place that looks like one.
fn proposals(args: &Args, setup: &Setup) -> Result<Vec<Proposal>> {
    if let Some(name) = &args.recipe {
        let proposal = setup.recipe(name)?;
        console::status(format_args!("The recipe {name} reads {}.", proposal.summary));
        return Ok(vec![proposal]);
    }

    let search = setup.search();
    search.diagnostics.iter().for_each(console::report);
    let total = search.places.len();
    if total == 0 {
        return Ok(Vec::new());
    }

    console::status("Found, the likeliest first:");
    for (place, number) in search.places.iter().zip(1..) {
        console::status(format_args!("  {number}. {}", place.description));
        console::status(format_args!("     {}", place.proposal.summary));
    }

    let numbers = match &args.pick[..] {
        [] if args.all || total == 1 => (1..=total).collect(),
        [] if can_ask() => ask_for_numbers(total)?,
        [] => {
            console::status(
                "The first one is used. For others, remove the registry and run `opsheet init --pick N,...` or `--all`.",
            );
            vec![1]
        }
        picked => picked.iter().map(|number| number.get()).collect(),
    };

    let mut places: Vec<_> = search.places.into_iter().map(Some).collect();
    let mut proposals = Vec::new();
    for number in numbers {
        let Some(place) = places.get_mut(number - 1) else {
            bail!("there is no place {number}; the last is {total}")
        };

        let Some(place) = place.take() else { continue };
        let proposal = match place.recipe {
            Some((name, proposal)) if args.pick.is_empty() => {
                let summary = &proposal.summary;
                console::status(format_args!(
                    "The recipe {name} is tuned for this package, and is used: {summary}."
                ));
                proposal
            }
            _ => place.proposal,
        };
        proposal.warnings.iter().for_each(console::report);
        proposals.push(proposal);
    }
    Ok(proposals)
}

fn ask_for_numbers(last: usize) -> Result<Vec<usize>> {
    loop {
        let Some(answer) = console::ask("Which are registries? [1]")? else {
            bail!("no place was chosen, so no file is written");
        };
        let words = answer.split([',', ' ']).filter(|word| !word.is_empty());
        let numbers: Result<Vec<usize>, _> = words.map(str::parse).collect();
        match numbers {
            Ok(numbers) if numbers.is_empty() => return Ok(vec![1]),
            Ok(numbers) if numbers.iter().all(|number| (1..=last).contains(number)) => return Ok(numbers),
            _ => console::status(format_args!("Type one or more numbers from 1 to {last}.")),
        }
    }
}
