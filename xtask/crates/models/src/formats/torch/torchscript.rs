//! TorchScript: torch's zip, with the source text of each class under `code/`.

mod code;

use opsheet_base::Result;

use super::tensors;
use crate::formats::archive::Archive;
use crate::formats::pickle::{Id, Kind, Pickle};
use crate::input::{Budget, check_depth};
use crate::model::{Format, Model, Tensor};
use code::Program;

pub(super) fn read(archive: &Archive<'_>, folder: &str, data: &Pickle, constants: &Pickle) -> Result<Model> {
    let budget = archive.budget;
    let sources = read_sources(archive, folder)?;
    let program = Program::parse(&sources, budget)?;

    let evidence = format!("a zip with `{folder}/constants.pkl` and source under `code/`");
    let mut model = Model::of(Format::TorchScript, evidence);
    state(data, data.root, &program, &mut Vec::new(), &mut model.tensors, budget)?;

    let class = module(data, data.root).map(|(class, _)| class).unwrap_or_default();
    model.graph = Some(program.graph(class, budget)?);
    model.metadata.insert("class".into(), class.into());

    // Freezing turns weights into constants, which aren't in the state dict.
    let constants = tensors::collect(constants, Model::default(), budget)?.tensors;
    if !constants.is_empty() {
        let parameters: u128 = constants.iter().map(|tensor| u128::from(tensor.parameters)).sum();
        let summary = format!("{} tensors of {parameters} parameters, outside the state", constants.len());
        model.metadata.insert("constants".into(), summary);
    }
    Ok(model)
}

/// Returns each module's dotted name and its text.
fn read_sources(archive: &Archive<'_>, folder: &str) -> Result<Vec<(String, String)>> {
    let prefix = format!("{folder}/code/");
    let mut sources = Vec::new();
    for entry in &archive.entries {
        let Some(path) = entry.name.strip_prefix(&prefix) else { continue };
        let Some(module) = path.strip_suffix(".py") else { continue };

        let text = archive.with(entry, u64::MAX, |input| {
            // The text is copied, and an invalid byte becomes three.
            archive.budget.spend(4 * input.left())?;
            Ok(String::from_utf8_lossy(input.take(input.left())?).into_owned())
        })?;
        sources.push((module.replace('/', "."), text));
    }
    Ok(sources)
}

/// An object's class and its attributes.
fn module(pickle: &Pickle, id: Id) -> Option<(&str, &[(Id, Id)])> {
    let Kind::Object { callee, state, .. } = *pickle.kind(id) else { return None };
    Some((pickle.name(callee)?, &pickle.nodes[state?].pairs))
}

/// Adds what `state_dict` has: the parameters and buffers of a module and of those in it.
fn state<'p>(
    pickle: &'p Pickle,
    id: Id,
    program: &Program<'_>,
    path: &mut Vec<&'p str>,
    found: &mut Vec<Tensor>,
    budget: &Budget,
) -> Result<()> {
    let Some((class, attributes)) = module(pickle, id) else { return Ok(()) };
    check_depth(path.len(), "modules")?;
    for &(key, value) in attributes {
        let name = pickle.name(key).unwrap_or_default();
        budget.spend((16 + name.len() + class.len()) as u64)?;
        path.push(name);
        match tensors::describe(pickle, value) {
            Some((dtype, shape)) if program.is_state(class, name) => {
                found.push(Tensor::new(budget.keep(&path.join("."))?, dtype, shape, budget)?);
            }
            _ => state(pickle, value, program, path, found, budget)?,
        }
        path.pop();
    }
    Ok(())
}
