//! Undoing compression and text encodings, as the bytes stream by.

use std::fmt;
use std::io::{self, BufReader, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs::Encoding;
use encoding_rs_rw::{DecodingReader, MalformedError};

/// The window of a zstd file; half as much on a 32-bit machine.
///
/// Large corpora are compressed with `--long=31`.
///
/// Limit on datasets: refused.
const MAX_ZSTD_WINDOW_BYTES: u64 = 1 << 31;

/// The format of a text is detected from this many bytes at its start. A later header isn't found.
pub(super) const HEAD_BYTES: usize = 256 << 10;
/// How much of a file shows what holds its rows. A tar needs most.
pub(super) const MAGIC_BYTES: usize = 512;
const BUFFER_BYTES: usize = 64 << 10;

pub(super) type Stream = Box<dyn Read + Send>;
pub(super) type Text = BufReader<Stream>;

pub(super) fn head(stream: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    stream.take(length as u64).read_to_end(&mut head)?;
    Ok(head)
}

pub(super) fn newlines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

/// The start of a stream, and all of it.
fn peek(mut stream: Stream, length: usize) -> io::Result<(Vec<u8>, Stream)> {
    let head = head(&mut stream, length)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(stream))))
}

/// The first bytes of what a stream holds, and all of that.
pub(super) fn decompressed(raw: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let (start, raw) = peek(raw, MAGIC_BYTES)?;
    let content: Stream = match start[..] {
        [0x1F, 0x8B, ..] => Box::new(flate2::read::MultiGzDecoder::new(raw)),
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => Box::new(bzip2::read::MultiBzDecoder::new(raw)),
        [0xFD, b'7', b'z', b'X', b'Z', ..] => Box::new(lzma_rust2::XzReader::new(BufReader::new(raw), true)),
        // A frame, or the skippable one that pzstd starts with.
        [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => {
            let mut decoder = zstd::Decoder::new(raw)?;
            let is_narrow = !cfg!(target_pointer_width = "64");
            decoder.window_log_max(MAX_ZSTD_WINDOW_BYTES.ilog2() - u32::from(is_narrow))?;
            Box::new(decoder)
        }
        _ => return Ok((start, raw)),
    };
    peek(content, MAGIC_BYTES)
}

/// The head of a text, and all of it, as UTF-8 without a byte order mark and with LF in its line ends.
pub(super) fn text(
    start: &[u8],
    mut content: Stream,
    named: Option<&'static Encoding>,
) -> io::Result<(Vec<u8>, Text)> {
    // Any other text is UTF-8 already, which the threads check row by row.
    if let Some(encoding) = Encoding::for_bom(start).map(|(encoding, _)| encoding).or(named) {
        let reader = DecodingReader::new(BufReader::new(content), encoding.new_decoder());
        content = Box::new(Decoded { reader, line: 1 });
    }

    let (mut head, mut content) = peek(content, HEAD_BYTES)?;
    let ends_lines_with_cr = memchr::memchr2(b'\r', b'\n', &head)
        .is_some_and(|offset| head[offset] == b'\r' && head.get(offset + 1) != Some(&b'\n'));
    if ends_lines_with_cr {
        (head, content) = peek(Box::new(ReturnsAsNewlines(content)), HEAD_BYTES)?;
    }
    Ok((head, BufReader::with_capacity(BUFFER_BYTES, content)))
}

/// A text in the encoding that its byte order mark or the user names.
struct Decoded {
    reader: DecodingReader<BufReader<Stream>>,
    line: u64,
}

/// Bytes that the encoding doesn't have.
#[derive(Debug)]
pub(super) struct Malformed {
    pub(super) line: u64,
}

impl fmt::Display for Malformed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("this line isn't in the encoding that the byte order mark or the option names")
    }
}

impl std::error::Error for Malformed {}

impl Read for Decoded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.reader.read(buffer) {
            Ok(length) => {
                self.line += newlines(&buffer[..length]);
                Ok(length)
            }
            Err(error) if MalformedError::wrapped_in(&error).is_some() => {
                Err(io::Error::other(Malformed { line: self.line }))
            }
            Err(error) => Err(error),
        }
    }
}

/// A stream whose counter grows by the bytes that are read.
pub(super) struct Counted(pub(super) Stream, pub(super) Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.fetch_add(length as u64, Ordering::Relaxed);
        Ok(length)
    }
}

/// Reads each CR as LF, for the line ends that Excel for Mac writes.
struct ReturnsAsNewlines(Stream);

impl Read for ReturnsAsNewlines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        for byte in buffer[..length].iter_mut().filter(|byte| **byte == b'\r') {
            *byte = b'\n';
        }
        Ok(length)
    }
}
