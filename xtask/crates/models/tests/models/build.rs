//! Files made byte by byte, which no library would write.

use std::io::Write;

use flate2::write::DeflateEncoder;
use rawzip::{CompressionMethod, ZipArchiveWriter};
use serde_json::json;

/// Tensors of one byte an element.
pub(crate) fn safetensors(tensors: &[(&str, &[u64])]) -> Vec<u8> {
    let typed: Vec<_> = tensors.iter().map(|&(name, shape)| (name, "F8_E5M2", shape)).collect();
    typed_safetensors(&typed)
}

pub(crate) fn typed_safetensors(tensors: &[(&str, &str, &[u64])]) -> Vec<u8> {
    let mut header = serde_json::Map::new();
    let mut end = 0;
    for (name, dtype, shape) in tensors {
        let bits: u64 =
            dtype.trim_start_matches(char::is_alphabetic).split('_').next().unwrap().parse().unwrap();
        let start = end;
        end += shape.iter().product::<u64>() * bits / 8;
        header
            .insert((*name).into(), json!({ "dtype": dtype, "shape": shape, "data_offsets": [start, end] }));
    }

    let header = serde_json::to_vec(&header).unwrap();
    let data = vec![0; usize::try_from(end).unwrap()];
    [&(header.len() as u64).to_le_bytes()[..], &header, &data].concat()
}

pub(crate) fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipArchiveWriter::new(Vec::new());
    for (name, content) in entries {
        let (mut entry, config) =
            archive.new_file(*name).compression_method(CompressionMethod::DEFLATE).start().unwrap();
        let mut writer = config.wrap(DeflateEncoder::new(&mut entry, flate2::Compression::fast()));
        writer.write_all(content).unwrap();
        let (encoder, descriptor) = writer.finish().unwrap();
        encoder.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap()
}

fn varint(number: u64) -> Vec<u8> {
    let low = number.to_le_bytes()[0];
    if number < 0x80 { vec![low] } else { [vec![low | 0x80], varint(number >> 7)].concat() }
}

/// A field of a protobuf.
pub(crate) fn number(field: u64, value: u64) -> Vec<u8> {
    [varint(field << 3), varint(value)].concat()
}

pub(crate) fn field(field: u64, content: impl AsRef<[u8]>) -> Vec<u8> {
    [varint(field << 3 | 2), varint(content.as_ref().len() as u64), content.as_ref().to_vec()].concat()
}

pub(crate) fn onnx(graph: &[u8], rest: &[u8]) -> Vec<u8> {
    [number(1, 8), field(7, graph), field(8, number(2, 17)), rest.to_vec()].concat()
}

/// A model with one tensor of eight bytes, which are in another file.
pub(crate) fn external(location: &str) -> Vec<u8> {
    let place = field(13, [field(1, "location"), field(2, location)].concat());
    onnx(&field(5, [number(1, 2), number(2, 1), place, number(14, 1)].concat()), &[])
}

pub(crate) fn gguf(tensors: u64, pairs: u64, rest: &[&[u8]]) -> Vec<u8> {
    [b"GGUF\x03\0\0\0", &tensors.to_le_bytes()[..], &pairs.to_le_bytes(), &rest.concat()].concat()
}
