//! Parquet, of which only text and the columns that a layout can use are decoded.

use std::borrow::Cow;
use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use opsheet_base::{Error, Result};
use parquet::basic::ConvertedType;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::reader::RowIter;
use parquet::record::{Field, Row};
use parquet::schema::types::Type;

use super::{Batch, Records, Settings};
use crate::Options;
use crate::guard::guarded;
use crate::json::Json;

pub(super) const MAGIC: &[u8] = b"PAR1";

struct Parquet {
    rows: RowIter<'static>,
    rows_read: u64,
    /// The number of rows that the file's index states.
    stated_rows: u64,
    /// What grows by the file's size as it is read, and that size.
    progress: Option<(Arc<AtomicU64>, u64)>,
    settings: Settings,
}

pub(super) fn open(
    file: File,
    options: &Options,
    settings: Settings,
    progress: Option<Arc<AtomicU64>>,
) -> Result<Box<dyn Records>> {
    let size = file.metadata().map_err(|error| settings.unreadable(&error))?.len();
    let (rows, stated_rows) =
        guarded(|| open_rows(file, options)).map_err(|cause| damaged(&settings, &cause))?;
    Ok(Box::new(Parquet {
        rows,
        rows_read: 0,
        stated_rows,
        progress: progress.map(|counter| (counter, size)),
        settings,
    }))
}

/// The rows with only the columns that matter, and the number of rows that the file states.
fn open_rows(file: File, options: &Options) -> Result<(RowIter<'static>, u64), ParquetError> {
    let reader = SerializedFileReader::new(file)?;
    let metadata = reader.metadata().file_metadata();
    let stated_rows = metadata.num_rows().unsigned_abs();
    let schema = metadata.schema();

    let is_known = |field: &Type| options.columns.position(field.name()).is_some();
    let is_text = |field: &Type| field.get_basic_info().converted_type() == ConvertedType::UTF8;
    let mut fields = schema.get_fields().to_vec();
    // Without a known column, all are kept for the error to name.
    if fields.iter().any(|field| is_known(field)) {
        fields.retain(|field| is_known(field) || is_text(field));
    }

    let projection = Type::group_type_builder(schema.name()).with_fields(fields).build()?;
    let rows = RowIter::from_file_into(Box::new(reader)).project(Some(projection))?;
    Ok((rows.with_batch_size(64), stated_rows))
}

impl Records for Parquet {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let next =
            guarded(|| self.rows.next().transpose()).map_err(|cause| damaged(&self.settings, &cause))?;
        let Some(row) = next else {
            if self.rows_read == self.stated_rows {
                return Ok(false);
            }
            let cause = format!("it has {} rows, but its index says {}", self.rows_read, self.stated_rows);
            return Err(damaged(&self.settings, &cause));
        };

        self.rows_read += 1;
        batch.add_row(self.rows_read, object(row), &self.settings)?;
        self.report_progress();
        Ok(true)
    }
}

impl Parquet {
    /// Advances the progress by the last row's share of the file's size.
    fn report_progress(&self) {
        let Some((counter, size)) = &self.progress else { return };
        let all_rows = u128::from(self.stated_rows.max(self.rows_read));
        let bytes_after = |rows: u64| u128::from(*size) * u128::from(rows) / all_rows;

        let share = bytes_after(self.rows_read) - bytes_after(self.rows_read - 1);
        counter.fetch_add(share.try_into().unwrap_or(0), Ordering::Relaxed);
    }
}

fn damaged(settings: &Settings, cause: &str) -> Error {
    Error::new(format_args!("the Parquet file is damaged or cut short: {cause}"))
        .in_file(&settings.name)
        .help("download or copy it again")
}

fn object(row: Row) -> Json<'static> {
    Json::Object(row.into_columns().into_iter().map(|(name, field)| (name.into(), value(field))).collect())
}

fn value(field: Field) -> Json<'static> {
    match field {
        Field::Null => Json::Null,
        Field::Bool(flag) => Json::Bool(flag),
        Field::Str(text) => Json::Text(text.into()),
        Field::Float(number) => Json::Float(number.into()),
        Field::Double(number) => Json::Float(number),
        Field::Group(row) => object(row),
        Field::ListInternal(list) => {
            Json::List(list.elements().iter().map(|item| value(item.clone())).collect())
        }
        Field::MapInternal(map) => {
            let name = |key: &Field| {
                Cow::Owned(if let Field::Str(text) = key { text.clone() } else { key.to_string() })
            };
            Json::Object(map.entries().iter().map(|(key, item)| (name(key), value(item.clone()))).collect())
        }
        Field::Bytes(_) => Json::opaque(),
        other => other.to_string().parse().map_or(Json::opaque(), Json::Integer),
    }
}
