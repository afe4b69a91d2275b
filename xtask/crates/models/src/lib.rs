//! Identifies a model file or folder by its content. Nothing in it is run, and no weight is read.
//!
//! This crate is internal to opsheet.

mod checks;
mod folder;
mod formats;
mod inline;
mod input;
mod model;
pub mod network;
mod quantized;
mod reader;
mod report;
mod search;
mod store;

use std::path::Path;

use opsheet_base::Result;
pub use rawzip::ReaderAt;

pub use checks::{Inversion, Lora};
pub use folder::is_weights;
pub use input::is_damage;
use input::{Budget, Input};
pub use model::{Format, Graph, ONNX_DOMAIN, Port, Role, Tensor, Use};
pub use quantized::Quantization;
use reader::Reader;
pub use report::{Report, Share};
pub use search::{SearchResult, search};
pub use store::{Disk, OpenFile, Store};

/// Reads a file, with the shards and the data that it names, or a model's folder.
///
/// # Errors
/// When it is damaged, past a limit, or can't be read.
pub fn inspect(path: &Path) -> Result<Report> {
    inspect_in(&Disk, path)
}

/// Like [`inspect`], for a path in any store.
///
/// # Errors
///
/// As for [`inspect`].
pub fn inspect_in(store: &dyn Store, path: &Path) -> Result<Report> {
    let reader = Reader::new(store);
    let report = if store.is_folder(path) {
        reader.folder(path).and_then(|model| Report::new(model, ""))
    } else {
        let model = reader.file(path).and_then(|model| reader.note_split(model, path));
        model.and_then(|model| Report::new(model, &model::extension(path)))
    };
    report.map_err(|error| error.in_file(path))
}

/// Reads what a file holds, without looking for the files that it names.
///
/// # Errors
/// When it is damaged or past a limit.
pub fn inspect_bytes(bytes: &[u8]) -> Result<Report> {
    let model = formats::read(&mut Input::new(&bytes, 0..bytes.len() as u64, &Budget::new()), "")?;
    Report::new(model, "")
}

/// Reads the nodes of one of a [graph's files](Graph::files).
///
/// # Errors
/// When it is damaged, past a limit, or can't be read.
pub fn read_network(path: &Path) -> Result<network::Network> {
    let read = |file: OpenFile<'_>| {
        formats::read_network(&mut Input::new(&*file.data, 0..file.size, &Budget::new()))
    };
    Disk.open(path).and_then(read).map_err(|error| error.in_file(path))
}

/// Like [`read_network`], for the bytes of an ONNX file.
///
/// # Errors
/// When they are damaged or past a limit.
pub fn network_of_bytes(bytes: &[u8]) -> Result<network::Network> {
    formats::read_network(&mut Input::new(&bytes, 0..bytes.len() as u64, &Budget::new()))
}
