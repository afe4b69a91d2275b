//! Reading the files of one model from a store, within one budget.

mod beside;

use std::path::Path;

use opsheet_base::{Error, Result, text};

use crate::formats;
use crate::input::{Budget, Input};
use crate::model::{Format, Model, extension};
use crate::store::Store;
pub(crate) use beside::ShardSet;

pub(crate) struct Reader<'r> {
    pub(crate) store: &'r dyn Store,
    pub(crate) budget: Budget,
}

impl<'r> Reader<'r> {
    pub(crate) fn new(store: &'r dyn Store) -> Self {
        Self { store, budget: Budget::new() }
    }

    /// Reads a file with its external data, or an index with its shards.
    pub(crate) fn file(&self, path: &Path) -> Result<Model> {
        let mut model = self.with_external_data(path)?;
        if model.is_index {
            self.add_shards(&mut model, path)?;
        }
        Ok(model)
    }

    /// Reads a shard. An index is refused here, because it could name itself.
    pub(crate) fn shard(&self, path: &Path) -> Result<Model> {
        let model = self.with_external_data(path)?;
        if model.is_index {
            return Err(Error::new("it is an index of shards, where a shard should be"));
        }
        Ok(model)
    }

    /// Reads a JSON file as text, and charges the budget for parsing all of it.
    pub(crate) fn json_text(&self, path: &Path) -> Result<String> {
        let file = self.store.open(path)?;
        self.budget.spend(file.size)?;
        let mut input = Input::new(&*file.data, 0..file.size, &self.budget);

        let json = text::decode(path, input.take(file.size)?)?.into_owned();
        self.budget.spend_on_json(json.as_bytes())?;
        Ok(json)
    }

    fn with_external_data(&self, path: &Path) -> Result<Model> {
        self.budget.start_file();
        let file = self.store.open(path)?;
        let mut model =
            formats::read(&mut Input::new(&*file.data, 0..file.size, &self.budget), &extension(path))?;

        if let (Some(Format::Onnx), Some(graph)) = (model.format, &mut model.graph) {
            graph.files.extend(file.on_disk);
        }
        self.check_external_data(&mut model, path)?;
        Ok(model)
    }
}
