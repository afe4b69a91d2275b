//! Choosing a registry, writing the new files, and saying what to run next.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::{Result, bail};
use opsheet_base::generated::{self, Output, Part};
use opsheet_base::markdown::NOTICE;
use opsheet_base::text::{self, count, printable};
use opsheet_base::{Error, paths};
use opsheet_ops::{Kind, Matrix, recipe_names, recipe_text};

use super::choose::{self, Candidate};
use super::{Args, registry, xtask};
use crate::manual::Described;
use crate::project::{DEFAULT_PAGE, DEFAULT_REGISTRY, Project};
use crate::{Outcome, console};

pub(crate) fn run(args: &Args) -> Result<Outcome> {
    let root = &args.root;
    if !root.is_dir() {
        bail!(Error::new("there is no such folder").in_file(root));
    }
    let project = Project::at(root.clone())?;
    if let Some(above) = Project::root().filter(|above| root == Path::new(".") && above != root) {
        let error = Error::new("this folder is inside a project that is set up").in_file(paths::real(&above));
        bail!(error.help("run `init` there, or name this folder from there to make it a project of its own"));
    }
    let mut outputs = if args.xtask { xtask::outputs(root, args.from.as_deref())? } else { Vec::new() };
    let program = if outputs.is_empty() { project.program() } else { "cargo xtask" };
    let is_set_up = !project.matrices.is_empty() || root.join(DEFAULT_REGISTRY).symlink_metadata().is_ok();
    if is_set_up && !args.print {
        if args.pick.is_some() || args.recipe.is_some() {
            let error =
                Error::new("the project has a registry of operators already, and `init` overwrites nothing");
            bail!(
                error.help(format_args!("remove {DEFAULT_REGISTRY} first, or see the other with `--print`"))
            );
        }
        console::tell("The project has a registry of operators already, which stays as it is.");
    } else if let Some(text) = registry_text(args)? {
        if args.print {
            return console::print(&text).map(|()| Outcome::Success);
        }
        outputs.push(Output { path: DEFAULT_REGISTRY.into(), part: Part::Whole, text });
        outputs.extend(root.join(registry::SCHEMA).symlink_metadata().is_err().then(|| Output {
            path: registry::SCHEMA.into(),
            part: Part::Whole,
            text: Described::Ops.schema().to_owned(),
        }));
    } else if project.is_empty() || args.print {
        return Ok(Outcome::Finding);
    }
    let files = generated::plan(root, outputs)?;
    generated::write(&files)?;
    for file in &files {
        console::tell(format_args!(
            "{} {}",
            if file.old.is_some() { "added to" } else { "wrote" },
            file.name
        ));
    }
    if !is_set_up && text::read(&root.join(DEFAULT_PAGE)).is_ok_and(|page| !page.starts_with(NOTICE)) {
        console::tell(format_args!(
            "warning: `docs` will replace {DEFAULT_PAGE}. To keep it, name other `outputs` in an opsheet.toml."
        ));
    }
    let place = if root == Path::new(".") { String::new() } else { format!(", in {}", root.display()) };
    let program = printable(program);
    console::tell(format_args!(
        "\nNext{}:\n  {program} docs            writes the matrix\n  {program} hook install    checks it at every commit",
        printable(&place)
    ));
    Ok(Outcome::Success)
}

/// Nothing if the project has no place that looks like a registry.
fn registry_text(args: &Args) -> Result<Option<String>> {
    let root = &args.root;
    if let Some(name) = &args.recipe {
        let text = registry::of_recipe(recipe_text(name)?, root, root);
        let matrix = choose::read(&text, root)
            .map_err(|error| error.help("without `--recipe`, the source is searched"))?;
        console::tell(format_args!("The recipe {name} reads {}.", summary(&matrix)));
        return Ok(Some(text));
    }
    let survey = opsheet_survey::survey(root);
    for problem in &survey.problems {
        console::tell(format_args!("warning: not searched: {problem}"));
    }
    let (found, failed) = choose::candidates(&survey, root);
    for (place, error) in failed.iter().take(2) {
        console::tell(format_args!("warning: a rule can't read {place}: {error}"));
    }
    if found.is_empty() {
        let python = survey
            .packages
            .iter()
            .all(|package| package.is_python)
            .then(|| survey.packages.first())
            .flatten();
        let (package, handler) = match python.and_then(|package| package.name.as_deref()).map(printable) {
            Some(name) => (format!("\n  package = \"{name}\""), format!("{name}.conv.convert")),
            None => (String::new(), "conv::run".to_owned()),
        };
        console::tell(format_args!(
            "Nothing in {} looks like a registry of operators, so no file is written.\n\
             You can list them yourself in {DEFAULT_REGISTRY}:\n\n  [source]\n  path = \"..\"{package}\n\n  \
             [[operator]]\n  name = \"Conv\"\n  handler = \"{handler}\"",
            count(survey.packages.len(), "package")
        ));
        return Ok(None);
    }
    console::tell("Found, the likeliest first:");
    for (candidate, number) in found.iter().zip(1..) {
        console::tell(format_args!(
            "  {number}. {}\n     {}",
            candidate.draft.place(root),
            summary(&candidate.matrix)
        ));
    }
    let number = match args.pick {
        Some(number) => number.get(),
        None if found.len() > 1 && io::stdin().is_terminal() && io::stderr().is_terminal() => {
            ask(found.len())?
        }
        None if found.len() > 1 => {
            console::tell(
                "The first is taken. For another, remove the registry and run `opsheet init --pick N`.",
            );
            1
        }
        None => 1,
    };
    let Some(chosen) = found.get(number - 1) else {
        bail!("there is no place {number}; the last is {}", found.len())
    };
    if let Some((name, text, matrix)) = tuned(chosen, root).filter(|_| args.pick.is_none()) {
        console::tell(format_args!(
            "The recipe {name} is tuned for this package, and is used: {}.",
            summary(&matrix)
        ));
        return Ok(Some(text));
    }
    remark_on(chosen);
    Ok(Some(chosen.draft.text(root)))
}

/// The recipe of the package's name, if it reads this source and has much the same operators.
fn tuned(chosen: &Candidate<'_>, root: &Path) -> Option<(&'static str, String, Matrix)> {
    let package = chosen.draft.package;
    let name = recipe_names().find(|&name| Some(name) == package.name.as_deref())?;
    let text = registry::of_recipe(recipe_text(name).ok()?, &package.folder, root);
    let (matrix, found) = (choose::read(&text, root).ok()?, &chosen.matrix.operators);
    let shared =
        found.iter().filter(|one| matrix.operators.iter().any(|other| other.name == one.name)).count();
    (shared * 10 >= found.len() * 9).then_some((name, text, matrix))
}

fn ask(last: usize) -> Result<usize> {
    loop {
        let mut answer = String::new();
        write!(io::stderr(), "Which is the registry? [1] ")?;
        if io::stdin().read_line(&mut answer)? == 0 {
            bail!("no place was chosen, so no file is written");
        }
        match answer.trim().parse() {
            _ if answer.trim().is_empty() => return Ok(1),
            Ok(number) if (1..=last).contains(&number) => return Ok(number),
            _ => console::tell(format_args!("Type a number from 1 to {last}.")),
        }
    }
}

fn summary(matrix: &Matrix) -> String {
    let names: Vec<_> = matrix.operators.iter().take(4).map(|operator| &*operator.name).collect();
    let more = if matrix.operators.len() > names.len() { ", ..." } else { "" };
    let limited = matrix.operators.iter().filter(|operator| !operator.limitations.is_empty()).count();
    let operators = count(matrix.operators.len(), "operator");
    let shared = matrix.shared.iter().filter(|shared| shared.message.kind == Kind::Limitation).count();
    let shared =
        if shared > 0 { format!(", and {}", count(shared, "shared limitation")) } else { String::new() };
    format!("{operators} ({}{more}), {limited} with limitations{shared}", printable(&names.join(", ")))
}

/// Says where the registry is known to fall short.
fn remark_on(chosen: &Candidate<'_>) {
    let draft = &chosen.draft;
    if draft.partial {
        console::tell(
            "warning: some names there aren't known before the program runs, and are left out; see `partial`",
        );
    }
    if !draft.lead.without_code.is_empty() {
        console::tell(format_args!(
            "warning: no code was found for {}, which the registry lists",
            count(draft.lead.without_code.len(), "operator")
        ));
    }
    if !chosen.has_messages() {
        console::tell(
            "warning: its code has hardly an assert or error, so check that this table is the registry",
        );
    }
}
