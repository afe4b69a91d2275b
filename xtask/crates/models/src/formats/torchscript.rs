//! TorchScript: torch's zip, with the source text of each class under `code/`.

mod code;

use opsheet_base::Result;

use super::archive::Archive;
use super::pickle::{Id, Kind, Pickle};
use super::torch::tensors;
use crate::input::{Budget, check_depth};
use crate::model::{Format, Model, Tensor};
use code::Program;

pub(super) fn read(archive: &Archive<'_>, folder: &str, data: &Pickle, constants: &Pickle) -> Result<Model> {
    let (prefix, budget, mut sources) = (format!("{folder}/code/"), archive.budget, Vec::new());
    for entry in &archive.entries {
        if let Some(module) = entry.name.strip_prefix(&prefix).and_then(|name| name.strip_suffix(".py")) {
            let text = archive.with(entry, u64::MAX, |input| {
                // It is copied, and an invalid byte becomes three.
                budget.spend(4 * input.left())?;
                Ok(String::from_utf8_lossy(input.take(input.left())?).into_owned())
            })?;
            sources.push((module.replace('/', "."), text));
        }
    }
    let program = Program::parse(&sources, budget)?;
    let mut model = Model::of(
        Format::TorchScript,
        format!("a zip with `{folder}/constants.pkl` and source under `code/`"),
    );
    state(data, data.root, &program, &mut Vec::new(), &mut model.tensors, budget)?;
    let class = module(data, data.root).map(|(class, _)| class).unwrap_or_default();
    model.graph = Some(program.graph(class, budget)?);
    model.metadata.insert("class".into(), class.into());
    let constants = tensors::collect(constants, Model::default(), budget)?.tensors;
    if !constants.is_empty() {
        let parameters: u128 = constants.iter().map(|tensor| u128::from(tensor.parameters)).sum();
        model.metadata.insert(
            "constants".into(),
            format!("{} tensors of {parameters} parameters, outside the state", constants.len()),
        );
    }
    Ok(model)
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
