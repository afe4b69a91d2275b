//! Arrow's stream and file formats, in which the datasets library saves and caches its rows.

use std::fs::File;
use std::io::BufReader;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, RecordBatch, downcast_integer_array};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{ArrowError, DataType};
use opsheet_base::{Error, Result};

use super::bytes::Stream;
use super::{Batch, Records, Settings};
use crate::guard::guarded;
use crate::json::Json;
use crate::{Columns, Options};

pub(super) const FILE_MAGIC: &[u8] = b"ARROW1";
pub(super) const STREAM_MAGIC: &[u8] = b"\xFF\xFF\xFF\xFF";

struct Arrow {
    batches: Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>,
    /// The batch that is being read, and its next row.
    current: Option<(RecordBatch, usize)>,
    columns: Columns,
    rows_read: u64,
    settings: Settings,
}

pub(super) fn open_file(
    file: File,
    options: &Options,
    settings: Settings,
    progress: Option<Arc<AtomicU64>>,
) -> Result<Box<dyn Records>> {
    if let (Some(progress), Ok(metadata)) = (progress, file.metadata()) {
        progress.fetch_add(metadata.len(), Ordering::Relaxed);
    }
    let reader = guarded(|| FileReader::try_new(BufReader::new(file), None));
    open(reader, options, settings)
}

pub(super) fn open_stream(
    content: Stream,
    options: &Options,
    settings: Settings,
) -> Result<Box<dyn Records>> {
    open(guarded(|| StreamReader::try_new(BufReader::new(content), None)), options, settings)
}

fn open(
    reader: Result<impl Iterator<Item = Result<RecordBatch, ArrowError>> + Send + 'static, String>,
    options: &Options,
    settings: Settings,
) -> Result<Box<dyn Records>> {
    let batches = Box::new(reader.map_err(|cause| damaged(&settings, &cause))?);
    Ok(Box::new(Arrow { batches, current: None, columns: options.columns.clone(), rows_read: 0, settings }))
}

impl Arrow {
    /// Moves to the next batch, and returns whether there is one.
    fn next_batch(&mut self) -> Result<bool> {
        let next =
            guarded(|| self.batches.next().transpose()).map_err(|cause| damaged(&self.settings, &cause))?;
        self.current = next.map(|rows| (rows, 0));
        Ok(self.current.is_some())
    }
}

impl Records for Arrow {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let (rows, position) = match &mut self.current {
            Some((rows, position)) if *position < rows.num_rows() => (rows, position),
            _ => return self.next_batch(),
        };

        let mut fields = Vec::new();
        for (field, column) in rows.schema_ref().fields().iter().zip(rows.columns()) {
            // Of other columns, only the names and any long text matter.
            let is_wanted = self.columns.position(field.name()).is_some() || !column.data_type().is_nested();
            fields.push((
                field.name().clone().into(),
                if is_wanted { value(column, *position) } else { Json::Null },
            ));
        }

        *position += 1;
        self.rows_read += 1;
        batch.add_row(self.rows_read, Json::Object(fields), &self.settings).map(|()| true)
    }
}

fn damaged(settings: &Settings, cause: &str) -> Error {
    Error::new(format_args!("the Arrow file is damaged or cut short: {cause}"))
        .in_file(&settings.name)
        .help("download or copy it again")
}

fn value(array: &dyn Array, row: usize) -> Json<'static> {
    if array.is_null(row) {
        return Json::Null;
    }
    let text = |text: &str| Json::Text(text.to_owned().into());
    let list = |items: &dyn Array| Json::List((0..items.len()).map(|index| value(items, index)).collect());

    downcast_integer_array!(
        array => Json::Integer(array.value(row).into()),
        DataType::Null => Json::Null,
        DataType::Boolean => Json::Bool(array.as_boolean().value(row)),
        DataType::Float32 => Json::Float(array.as_primitive::<Float32Type>().value(row).into()),
        DataType::Float64 => Json::Float(array.as_primitive::<Float64Type>().value(row)),
        DataType::Utf8 => text(array.as_string::<i32>().value(row)),
        DataType::LargeUtf8 => text(array.as_string::<i64>().value(row)),
        DataType::Utf8View => text(array.as_string_view().value(row)),
        DataType::List(_) => list(&array.as_list::<i32>().value(row)),
        DataType::LargeList(_) => list(&array.as_list::<i64>().value(row)),
        DataType::FixedSizeList(..) => list(&array.as_fixed_size_list().value(row)),
        DataType::Struct(fields) => {
            let columns = fields.iter().zip(array.as_struct().columns());
            Json::Object(columns.map(|(field, column)| (field.name().clone().into(), value(column, row))).collect())
        }
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let Json::Integer(key) = value(dictionary.keys(), row) else { return Json::Null };
            usize::try_from(key).map_or(Json::Null, |key| value(dictionary.values(), key))
        }
        _ => Json::opaque(),
    )
}
