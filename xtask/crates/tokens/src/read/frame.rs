//! What pandas' `to_json` writes by default: an object for each column, with a value for each index.

use std::io::Read;

use opsheet_base::{Error, Result, causes};
use rustc_hash::FxHashMap;

use super::bytes::Text;
use super::{Batch, Records, Settings, not_utf8};
use crate::json::Json;

/// A JSON file that is an object of columns, as pandas writes by default.
///
/// No row is complete before the last column, so the whole file is kept in memory.
///
/// Limit on datasets: refused.
const MAX_BYTES: u64 = 1 << 30;

pub(super) struct Frame {
    rows: std::vec::IntoIter<Json<'static>>,
    rows_read: u64,
    settings: Settings,
}

impl Frame {
    pub(super) fn read(text: Text, settings: Settings) -> Result<Self> {
        let mut bytes = Vec::new();
        text.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|error| settings.unreadable(&error))?;

        let invalid = |cause: &str| {
            Error::new(cause)
                .in_file(&settings.name)
                .help("write it with `to_json(orient=\"records\", lines=True)`")
        };
        if bytes.len() as u64 > MAX_BYTES {
            return Err(invalid("JSON by columns is past the limit of 1 GiB"));
        }

        let text = str::from_utf8(&bytes).map_err(|_| not_utf8(&settings.name, 1))?;
        let Json::Object(columns) = Json::parse(text).map_err(|error| invalid(&causes::json(&error)))? else {
            return Err(invalid("this isn't an object of columns"));
        };

        let mut positions = FxHashMap::default();
        let mut rows = Vec::new();
        for (name, column) in columns {
            let Json::Object(cells) = column else {
                return Err(invalid(&format!("`{name}` isn't a column")));
            };
            for (index, cell) in cells {
                let position = *positions.entry(index).or_insert(rows.len());
                if position == rows.len() {
                    rows.push(Vec::new());
                }
                rows[position].push((name.clone(), cell));
            }
        }

        let rows: Vec<_> = rows.into_iter().map(|fields| Json::Object(fields).into_owned()).collect();
        Ok(Self { rows: rows.into_iter(), rows_read: 0, settings })
    }
}

impl Records for Frame {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let Some(row) = self.rows.next() else { return Ok(false) };
        self.rows_read += 1;
        batch.add_row(self.rows_read, row, &self.settings).map(|()| true)
    }
}
