//! Zip and tar archives of data files, and WebDataset's tars, in which the files of one name make a row.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use opsheet_base::{Error, Result};
use opsheet_datasets::names::is_data;
use rawzip::{CompressionMethod, ZipArchive};

use super::bytes::{Stream, head};
use super::{Batch, Record, Records, Settings, not_utf8, open_stream};
use crate::Options;
use crate::json::Json;
use crate::tally::Skip;

/// The extensions of the files that WebDataset decodes as values. Any other file counts as media.
const VALUE_EXTENSIONS: [&str; 4] = ["cls", "json", "text", "txt"];

struct Member {
    name: String,
    bytes: Range<u64>,
    is_deflated: bool,
    /// The checksum of its content, if the archive has one.
    crc: Option<u32>,
}

struct Archive {
    file: File,
    members: std::iter::Peekable<std::vec::IntoIter<Member>>,
    is_web_dataset: bool,
    /// The member that is being read.
    open: Option<Box<dyn Records>>,
    rows: u64,
    progress: Option<Arc<AtomicU64>>,
    options: Options,
    settings: Settings,
}

pub(super) fn is_archive(start: &[u8]) -> bool {
    start.starts_with(b"PK\x03\x04") || start.get(257..262) == Some(b"ustar")
}

pub(super) fn open(
    mut file: File,
    options: &Options,
    settings: Settings,
    progress: Option<Arc<AtomicU64>>,
) -> Result<Box<dyn Records>> {
    let damaged = |error: io::Error| {
        Error::new(format_args!("the archive is damaged or cut short: {error}"))
            .in_file(&settings.name)
            .help("download or copy it again")
    };

    let is_zip = head(&mut file, 4).map_err(damaged)? == b"PK\x03\x04";
    let mut members = if is_zip { list_zip(&file) } else { list_tar(&file) }.map_err(damaged)?;
    members.retain(|member| {
        !member.relative_name().split('/').any(|part| part.starts_with("__") || part.starts_with('.'))
    });

    let is_web_dataset = !is_zip && options.format.is_none() && has_samples(&members);
    if members.iter().any(|member| member.name == "[Content_Types].xml") {
        return Err(Error::new("this is a workbook or a document")
            .in_file(&settings.name)
            .help("save its rows as CSV"));
    }
    if !is_web_dataset {
        members.retain(|member| is_data(member.relative_name()));
    }
    if members.is_empty() {
        return Err(Error::new("the archive has no data file").in_file(&settings.name));
    }

    let members = members.into_iter().peekable();
    Ok(Box::new(Archive {
        file,
        members,
        is_web_dataset,
        open: None,
        rows: 0,
        progress,
        options: options.clone(),
        settings,
    }))
}

fn list_zip(file: &File) -> io::Result<Vec<Member>> {
    let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
    let archive = ZipArchive::from_file(file.try_clone()?, &mut buffer).map_err(io::Error::other)?;
    let mut entries = archive.entries(&mut buffer);

    let mut members = Vec::new();
    while let Some(entry) = entries.next_entry().map_err(io::Error::other)? {
        let name = String::from_utf8_lossy(entry.file_path().as_ref()).into_owned();
        let method = entry.compression_method();
        if ![CompressionMethod::STORE, CompressionMethod::DEFLATE].contains(&method) && is_data(&name) {
            return Err(io::Error::other(format!(
                "`{name}` is compressed by the method {method}, which isn't read"
            )));
        }
        let (start, end) =
            archive.get_entry(entry.wayfinder()).map_err(io::Error::other)?.compressed_data_range();
        let is_deflated = method == CompressionMethod::DEFLATE;
        members.push(Member { name, bytes: start..end, is_deflated, crc: Some(entry.crc32()) });
    }

    // Entries that overlap can unpack to any size.
    members.sort_by_key(|member| member.bytes.start);
    if members.windows(2).any(|pair| pair[0].bytes.end > pair[1].bytes.start) {
        return Err(io::Error::other("its entries overlap"));
    }
    Ok(members)
}

fn list_tar(mut file: &File) -> io::Result<Vec<Member>> {
    let size = file.metadata()?.len();
    file.rewind()?;

    let mut members = Vec::new();
    let mut end = 0;
    let mut archive = tar::Archive::new(file);
    // Tars that were joined with `cat` have zeros between them.
    archive.set_ignore_zeros(true);
    for entry in archive.entries_with_seek()? {
        let entry = entry?;
        let start = entry.raw_file_position();
        end = start.saturating_add(entry.size());
        if entry.header().entry_type().is_file() {
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            members.push(Member { name, bytes: start..end, is_deflated: false, crc: None });
        }
    }

    // A block of zeros ends it.
    if end.saturating_add(512) > size { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(members) }
}

/// Whether a tar holds WebDataset's samples, and not files of many rows.
fn has_samples(members: &[Member]) -> bool {
    let is_value = |member: &Member| VALUE_EXTENSIONS.contains(&member.extension());
    let is_table = |member: &Member| !is_value(member) && is_data(member.relative_name());
    let has_several_names = members.windows(2).any(|pair| pair[0].key() != pair[1].key());
    let is_numbered = |member: &Member| {
        member.key().bytes().rev().take_while(|&byte| byte != b'/').all(|byte| byte.is_ascii_digit())
    };
    let has_shared_name = members.windows(2).any(|pair| pair[0].key() == pair[1].key());

    !members.iter().any(is_table) && (has_shared_name || has_several_names && members.iter().all(is_numbered))
}

impl Member {
    /// Its path after any `.` and `..`, which don't count as hidden folders.
    fn relative_name(&self) -> &str {
        self.name.rsplit_once("./").map_or(&self.name, |(_, rest)| rest)
    }

    /// Its path up to the first dot of its name, and the rest.
    fn split(&self) -> (&str, &str) {
        let name_start = self.name.rfind('/').map_or(0, |slash| slash + 1);
        match self.name[name_start..].find('.') {
            Some(dot) => (&self.name[..name_start + dot], &self.name[name_start + dot + 1..]),
            None => (&self.name, ""),
        }
    }

    fn key(&self) -> &str {
        self.split().0
    }

    fn extension(&self) -> &str {
        self.split().1.rsplit('.').next().unwrap_or_default()
    }
}

impl Archive {
    /// A member's content. Only one can be read at a time, since they share the file's position.
    fn content(&self, member: &Member) -> Result<Stream> {
        let length = member.bytes.end - member.bytes.start;
        if let Some(progress) = &self.progress {
            progress.fetch_add(length, Ordering::Relaxed);
        }

        let unreadable = |error| self.settings.unreadable(&error);
        let mut file = self.file.try_clone().map_err(unreadable)?;
        file.seek(SeekFrom::Start(member.bytes.start)).map_err(unreadable)?;
        let mut content: Stream = Box::new(file.take(length));

        if member.is_deflated {
            content = Box::new(flate2::read::DeflateDecoder::new(content));
        }
        Ok(match member.crc {
            Some(expected) => Box::new(ChecksumReader { content: flate2::CrcReader::new(content), expected }),
            None => content,
        })
    }

    /// A sample's JSON gives its columns. Each text is one more, and `txt` is called `text`.
    fn read_sample(&mut self, first: Member, batch: &mut Batch) -> Result<()> {
        self.rows += 1;
        let key = first.key().to_owned();
        let mut fields = Vec::new();
        let mut size = 0;

        let mut next = Some(first);
        while let Some(member) = next {
            next = self.members.next_if(|other| other.key() == key);
            if !VALUE_EXTENSIONS.contains(&member.extension()) {
                fields.push(("images".into(), Json::opaque()));
                continue;
            }

            size += member.bytes.end - member.bytes.start;
            if size > self.settings.max_row_bytes as u64 {
                return Err(self.settings.too_large(self.rows));
            }
            let bytes = head(&mut self.content(&member)?, usize::MAX)
                .map_err(|error| self.settings.unreadable(&error))?;
            let text =
                String::from_utf8(bytes).map_err(|_| not_utf8(&self.settings.name.join(&member.name), 1))?;
            let field = member.split().1;
            let name = if field == "txt" { "text" } else { field.split('.').next().unwrap_or(field) };

            match (member.extension(), Json::parse(&text).map(Json::into_owned)) {
                ("json", Ok(Json::Object(columns))) => fields.extend(columns),
                ("json", Ok(other)) => fields.push((name.to_owned().into(), other)),
                ("json", Err(_)) => {
                    while next.is_some() {
                        next = self.members.next_if(|other| other.key() == key);
                    }
                    batch
                        .records
                        .push((self.rows, Record::Bad(Skip::new(Skip::NOT_JSON).with(&member.name))));
                    return Ok(());
                }
                _ => fields.push((name.to_owned().into(), Json::Text(text.into()))),
            }
        }
        batch.add_row(self.rows, Json::Object(fields), &self.settings)
    }
}

impl Records for Archive {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        if let Some(open) = &mut self.open {
            if !open.read(batch)? {
                self.open = None;
            }
            return Ok(true);
        }

        let Some(member) = self.members.next() else { return Ok(false) };
        if self.is_web_dataset {
            self.read_sample(member, batch)?;
        } else {
            let settings = Settings {
                name: self.settings.name.join(member.name.trim_start_matches('/')),
                ..self.settings.clone()
            };
            self.open = Some(open_stream(self.content(&member)?, &self.options, settings, false)?);
        }
        Ok(true)
    }
}

/// A zip's entry, which fails at its end if its checksum is wrong.
struct ChecksumReader {
    content: flate2::CrcReader<Stream>,
    expected: u32,
}

impl Read for ChecksumReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.content.read(buffer)?;
        if length == 0 && !buffer.is_empty() && self.content.crc().sum() != self.expected {
            return Err(io::Error::other("its checksum is wrong"));
        }
        Ok(length)
    }
}
