//! Reads a zip's directory and its entries.

use std::io::Read;

use flate2::read::DeflateDecoder;
use opsheet_base::diagnostic::Kind;
use opsheet_base::{Error, Result};
use rawzip::{CompressionMethod, ReaderAt, ZipArchive, ZipArchiveEntryWayfinder, ZipLocator};

use crate::input::{Budget, ITEM_COST, Input, damaged, truncated, within};

/// The directory's last record is before a comment of at most 64 KiB.
const SEARCH_BYTES: u64 = 128 << 10;
/// A record has three fields of at most 64 KiB.
const RECORD_BYTES: usize = 200 << 10;

pub(super) struct Archive<'a> {
    zip: ZipArchive<&'a dyn ReaderAt>,
    pub(super) budget: &'a Budget,
    /// The entries that aren't folders. A name may occur twice.
    pub(super) entries: Vec<Entry>,
}

pub(super) struct Entry {
    pub(super) name: String,
    /// The size after decompression.
    pub(super) size: u64,
    method: CompressionMethod,
    place: ZipArchiveEntryWayfinder,
}

impl<'a> Archive<'a> {
    pub(super) fn open(input: &Input<'a>) -> Result<Self> {
        let mut buffer = vec![0; RECORD_BYTES];
        let located = ZipLocator::new().max_search_space(SEARCH_BYTES).locate_in_reader(
            input.data,
            &mut buffer,
            input.end,
        );

        // Without its directory, nothing says that the zip held a model.
        let no_directory = || {
            truncated("the directory that ends a zip, so how much is gone is unknown")
                .with_kind(Kind::WrongFormat)
        };

        let zip = located.map_err(|_| no_directory())?;
        // In a file that is cut, the end that was found may be that of a zip among its entries.
        zip.entries(&mut buffer).next_entry().map_err(|_| no_directory())?;

        let mut entries = Vec::new();
        let mut records = zip.entries(&mut buffer);
        while let Some(record) = records.next_entry().map_err(broken)? {
            let name = input.budget.keep(&String::from_utf8_lossy(record.file_path().as_ref()))?;
            input.budget.spend(ITEM_COST)?;
            let size = record.uncompressed_size_hint();
            let stored = record.compressed_size_hint();
            let method = record.compression_method();
            if record.local_header_offset().saturating_add(stored) > input.end
                || method == CompressionMethod::STORE && size > stored
            {
                return Err(damaged(format_args!("the entry `{name}` claims more bytes than there are")));
            }
            if !record.is_dir() {
                entries.push(Entry { name, size, method, place: record.wayfinder() });
            }
        }
        Ok(Self { zip, budget: input.budget, entries })
    }

    /// Reads an entry that is a file of its own, which may be large unless it is compressed.
    pub(super) fn with_file<T>(
        &self,
        entry: &Entry,
        read: impl FnOnce(&mut Input<'_>) -> Result<T>,
    ) -> Result<T> {
        if entry.method != CompressionMethod::STORE {
            return self.with(entry, u64::MAX, read);
        }
        self.budget.spend(RECORD_BYTES as u64)?;
        let (start, _) = self.zip.get_entry(entry.place).map_err(broken)?.compressed_data_range();
        let part = Part { whole: *self.zip.get_ref(), start };

        read(&mut Input::new(&part, 0..entry.size, self.budget)).map_err(within(&entry.name))
    }

    /// Reads the first bytes of an entry. All are charged to the budget, since entries can overlap and decompress to
    /// any size.
    pub(super) fn with<T>(
        &self,
        entry: &Entry,
        max_bytes: u64,
        read: impl FnOnce(&mut Input<'_>) -> Result<T>,
    ) -> Result<T> {
        let stored = self.zip.get_entry(entry.place).map_err(broken)?;
        let length = entry.size.min(max_bytes);
        self.budget.spend(length)?;
        let mut bytes = Vec::new();
        let decompressed = match entry.method {
            CompressionMethod::STORE => stored.reader().take(length).read_to_end(&mut bytes),
            // Empty blocks give nothing however long they go on.
            CompressionMethod::DEFLATE => {
                let compressed = entry.place.compressed_size_hint().min(length * 2 + 1024);
                self.budget.spend(compressed)?;
                DeflateDecoder::new(stored.reader().take(compressed)).take(length).read_to_end(&mut bytes)
            }
            method => {
                return Err(Error::new(format_args!(
                    "`{}` is compressed by the method {method}, which isn't read",
                    entry.name
                )));
            }
        };

        let result = decompressed
            .map_err(Error::new)
            .and_then(|_| read(&mut Input::new(&bytes, 0..bytes.len() as u64, self.budget)));
        result.map_err(within(&entry.name))
    }
}

/// A file from some offset on.
struct Part<'p> {
    whole: &'p dyn ReaderAt,
    start: u64,
}

impl ReaderAt for Part<'_> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> std::io::Result<usize> {
        self.whole.read_at(buffer, self.start.saturating_add(offset))
    }
}

#[expect(clippy::needless_pass_by_value, reason = "it maps errors")]
fn broken(error: rawzip::Error) -> Error {
    damaged(format_args!("its zip directory is invalid: {error}"))
}
