//! Undoing compression and text encodings, as the bytes stream by.

use std::io::{self, BufReader, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// How much of a text its format is told from.
pub(super) const HEAD_BYTES: usize = 256 << 10;
const BUFFER_BYTES: usize = 64 << 10;

type Stream = Box<dyn Read + Send>;
pub(super) type Text = BufReader<Stream>;

pub(super) fn head(stream: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    stream.take(length as u64).read_to_end(&mut head)?;
    Ok(head)
}

/// The start of a stream, and all of it.
fn peek(mut stream: Stream, length: usize) -> io::Result<(Vec<u8>, Stream)> {
    let head = head(&mut stream, length)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(stream))))
}

/// The first bytes of what a stream holds, and all of that.
pub(super) fn decompressed(raw: Stream, progress: Arc<AtomicU64>) -> io::Result<(Vec<u8>, Stream)> {
    let (start, raw) = peek(Box::new(Counted(raw, progress)), 4)?;
    match start[..] {
        [0x1F, 0x8B, ..] => peek(Box::new(flate2::read::MultiGzDecoder::new(raw)), 4),
        // A frame, or the skippable one that pzstd starts with.
        [0x28, 0xB5, 0x2F, 0xFD] | [0x50..=0x5F, 0x2A, 0x4D, 0x18] => {
            let mut decoder = zstd::Decoder::new(raw)?;
            // Large corpora are packed with `--long=31`.
            decoder.window_log_max(if cfg!(target_pointer_width = "64") { 31 } else { 30 })?;
            peek(Box::new(decoder), 4)
        }
        _ => Ok((start, raw)),
    }
}

/// The head of a text, and all of it, as UTF-8 without a byte order mark and with LF in its line ends.
pub(super) fn text(content: Stream) -> io::Result<(Vec<u8>, Text)> {
    // Bytes that aren't UTF-8 pass through, so that the row that has them can be named.
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(content);
    let (mut head, mut content) = peek(Box::new(decoded), HEAD_BYTES)?;
    if memchr::memchr2(b'\r', b'\n', &head)
        .is_some_and(|at| head[at] == b'\r' && head.get(at + 1) != Some(&b'\n'))
    {
        (head, content) = peek(Box::new(ReturnsAsNewlines(content)), HEAD_BYTES)?;
    }
    Ok((head, BufReader::with_capacity(BUFFER_BYTES, content)))
}

struct Counted(Stream, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.fetch_add(length as u64, Ordering::Relaxed);
        Ok(length)
    }
}

/// The line ends that Excel for Mac writes.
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
