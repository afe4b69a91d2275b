//! Showing what `init` found, letting the user choose, and saying what to run next.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Result, bail};
use opsheet_base::Error;
use opsheet_project::init::{HandKept, Proposal, Setup};

use super::Args;
use crate::manual::Described;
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
            add(args, &[setup.existing()?], &mut setup)?;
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
        add(args, &proposals, &mut setup)?;
    }
    setup.write()?.iter().for_each(console::report);

    let place =
        if args.root == Path::new(".") { String::new() } else { format!(", in {}", args.root.display()) };
    let program = setup.project.program();
    console::status("");
    console::status(format_args!("Next{place}:"));
    console::status(format_args!("  {program} docs            writes the {written}"));
    console::status(format_args!("  {program} hook install    checks it at every commit"));
    Ok(Outcome::Success)
}

fn add(args: &Args, proposals: &[Proposal], setup: &mut Setup) -> Result<()> {
    let Some(first) = proposals.first() else { return Ok(()) };
    let marked = table_to_mark(args, setup.hand_kept(first))?;
    Ok(setup.add_registries(proposals, marked, Described::Ops.schema())?)
}

/// Says how a table that is kept by hand has drifted, and returns it if it is to get markers.
fn table_to_mark(args: &Args, table: Option<HandKept>) -> Result<Option<HandKept>> {
    if let Some(table) = &table {
        console::report(&table.drift());
    }
    let Some(table) = table.filter(|table| table.lines().is_some()) else {
        if args.markers {
            let error =
                Error::new("no page has one table or list with most of the operators, so no file is written");
            bail!(error.help("run `init` without `--markers`, and put them where the matrix belongs"));
        }
        return Ok(None);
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
    Ok(is_wanted.then_some(table))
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
        [] if can_ask() => ask(total)?,
        [] => {
            console::status(
                "The first is taken. For others, remove the registry and run `opsheet init --pick N,...` or `--all`.",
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
        let proposal = match place.recipe.filter(|_| args.pick.is_empty()) {
            Some((name, proposal)) => {
                let summary = &proposal.summary;
                console::status(format_args!(
                    "The recipe {name} is tuned for this package, and is used: {summary}."
                ));
                proposal
            }
            None => place.proposal,
        };
        proposal.warnings.iter().for_each(console::report);
        proposals.push(proposal);
    }
    Ok(proposals)
}

fn ask(last: usize) -> Result<Vec<usize>> {
    loop {
        let Some(answer) = console::ask("Which are registries? [1]")? else {
            bail!("no place was chosen, so no file is written");
        };
        let words = answer.split([',', ' ']).filter(|word| !word.is_empty());
        let numbers: Option<Vec<_>> =
            words.map(|word| word.parse().ok().filter(|number| (1..=last).contains(number))).collect();
        match numbers {
            Some(numbers) if numbers.is_empty() => return Ok(vec![1]),
            Some(numbers) => return Ok(numbers),
            None => console::status(format_args!("Type one or more numbers from 1 to {last}.")),
        }
    }
}
