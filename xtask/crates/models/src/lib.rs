//! What a model file or folder is, told by its content. Nothing in it is run, and no weight is read.
//!
//! This crate is internal to opsheet.

mod beside;
mod checks;
mod folder;
mod formats;
mod inline;
mod input;
mod model;
pub mod network;
mod report;

use std::fs::File;
use std::path::Path;

use opsheet_base::{Error, Result, causes};
use rawzip::FileReader;

pub use checks::{Inversion, Lora};
pub use folder::{Found, search};
pub use input::is_damage;
use input::{Budget, Input};
use model::Model;
pub use model::{Format, Graph, ONNX_DOMAIN, Port, Role, Tensor, Use};
pub use report::{Report, Share};

/// Reads a file, with the shards and the data that it names, or a model's folder.
///
/// # Errors
/// When it is damaged, past a limit, or can't be read.
pub fn inspect(path: &Path) -> Result<Report> {
    let budget = &Budget::new();
    let model = if path.is_dir() {
        folder::read(path, budget)
    } else {
        read_file(path, true, budget).and_then(|model| beside::note_split(model, path))
    };
    model.and_then(|model| Report::new(model, path)).map_err(|error| error.in_file(path))
}

/// Reads what a file holds, without looking for the files that it names.
///
/// # Errors
/// When it is damaged or past a limit.
pub fn inspect_bytes(bytes: &[u8]) -> Result<Report> {
    let model = formats::read(&mut Input::new(&bytes, 0..bytes.len() as u64, &Budget::new()), "")?;
    Report::new(model, Path::new(""))
}

/// Reads the nodes of one of a [graph's files](Graph::files).
///
/// # Errors
/// When it is damaged, past a limit, or can't be read.
pub fn read_network(path: &Path) -> Result<network::Network> {
    let read = || {
        let size = beside::size(path)?;
        formats::read_network(&mut Input::new(&open(path)?, 0..size, &Budget::new()))
    };
    read().map_err(|error| error.in_file(path))
}

/// The same for the bytes of such a file.
///
/// # Errors
/// When they are damaged or past a limit.
pub fn network_of_bytes(bytes: &[u8]) -> Result<network::Network> {
    formats::read_network(&mut Input::new(&bytes, 0..bytes.len() as u64, &Budget::new()))
}

fn open(path: &Path) -> Result<FileReader> {
    File::open(path).map(FileReader::from).map_err(|error| causes::unreadable(&error))
}

/// A shard isn't read as an index, which could name itself.
fn read_file(path: &Path, may_be_index: bool, budget: &Budget) -> Result<Model> {
    budget.start_file();
    let size = beside::size(path)?;
    let file = open(path)?;
    let mut model = formats::read(&mut Input::new(&file, 0..size, budget), &model::extension(path))?;
    if model.is_index && !may_be_index {
        return Err(Error::new("it is an index of shards, where a shard should be"));
    }
    if let (Some(Format::Onnx), Some(graph)) = (model.format, &mut model.graph) {
        graph.files.push(path.to_owned());
    }
    beside::complete(&mut model, path, budget)?;
    Ok(model)
}
