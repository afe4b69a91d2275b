//! Showing what `init` found, letting the user choose, and saying what to run next.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Result, bail};
use opsheet_base::Error;
use opsheet_project::init::Setup;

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
        if args.pick.is_some() || args.recipe.is_some() {
            let error =
                Error::new("the project has a registry of operators already, and `init` overwrites nothing");
            bail!(error.help("remove ops/ops.toml first, or see the other with `--print`"));
        }
        console::status("The project has a registry of operators already, which stays as it is.");
    } else if let Some(text) = registry_text(args, &setup)? {
        if args.print {
            console::print(&text)?;
            return Ok(Outcome::Success);
        }
        setup.add_registry(text, Described::Ops.schema());
    } else if setup.project.is_empty() || args.print {
        return Ok(Outcome::Finding);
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

/// Nothing if the project has no place that looks like a registry.
fn registry_text(args: &Args, setup: &Setup) -> Result<Option<String>> {
    if let Some(name) = &args.recipe {
        let proposal = setup.recipe(name)?;
        console::status(format_args!("The recipe {name} reads {}.", proposal.summary));
        return Ok(Some(proposal.text));
    }

    let search = setup.search();
    search.diagnostics.iter().for_each(console::report);
    let total = search.places.len();
    if total == 0 {
        return Ok(None);
    }
    console::status("Found, the likeliest first:");
    for (place, number) in search.places.iter().zip(1..) {
        console::status(format_args!("  {number}. {}", place.description));
        console::status(format_args!("     {}", place.proposal.summary));
    }

    let number = match args.pick {
        Some(number) => number.get(),
        None if total == 1 => 1,
        None if io::stdin().is_terminal() && console::is_interactive() => ask(total)?,
        None => {
            console::status(
                "The first is taken. For another, remove the registry and run `opsheet init --pick N`.",
            );
            1
        }
    };
    let Some(place) = search.places.into_iter().nth(number - 1) else {
        bail!("there is no place {number}; the last is {total}")
    };

    if let Some((name, proposal)) = place.recipe
        && args.pick.is_none()
    {
        console::status(format_args!(
            "The recipe {name} is tuned for this package, and is used: {}.",
            proposal.summary
        ));
        return Ok(Some(proposal.text));
    }
    place.proposal.warnings.iter().for_each(console::report);
    Ok(Some(place.proposal.text))
}

fn ask(last: usize) -> Result<usize> {
    loop {
        let Some(answer) = console::ask("Which is the registry? [1]")? else {
            bail!("no place was chosen, so no file is written");
        };
        match answer.parse() {
            _ if answer.is_empty() => return Ok(1),
            Ok(number) if (1..=last).contains(&number) => return Ok(number),
            _ => console::status(format_args!("Type a number from 1 to {last}.")),
        }
    }
}
