//! Files that are made to take memory, time or the stack, or to hide what they import.

use opsheet_models::inspect_bytes;
use serde_json::json;

use crate::build::{field, gguf, number, onnx, zip};
use crate::{json, refused};

#[test]
fn every_way_to_import_is_seen() {
    for (pickle, global) in [
        (&b"cos\nsystem\n(S'x'\ntR."[..], "os.system"),
        (b"\x80\x02(S'x'\nios\nsystem\n.", "os.system"),
        (b"\x80\x04\x8c\x02os\x94\x8c\x01x0\x8c\x06system\x940h\x00h\x01\x93.", "os.system"),
        (b"\x80\x04\x8c\x05torch\x8c\x19serialization.os.xStorage\x93.", "torch.serialization.os.xStorage"),
        (b"\x80\x04)\x8c\x01x\x93.", "<computed>.x"),
        (b"\x80\x02\x82\x07.", "<extension 7>"),
        (b"\x80\x02ctorch.storage\n_load_from_bytes\n.", "torch.storage._load_from_bytes"),
    ] {
        let twice = zip(&[("a/data.pkl", b"\x80\x02}."), ("a/DATA.pkl", pickle)]);
        for report in [pickle, &twice].map(|file| json(inspect_bytes(file))) {
            assert_eq!(report["unusual_globals"], json!([global]));
            assert!(report["warnings"][0].as_str().unwrap().contains("can run code"));
        }
    }
    refused(inspect_bytes(b"\x80\x02cos\nsystem\n\xff"), "could still import os.system");
    let scripted =
        zip(&[("a/data.pkl", b"\x80\x02ctorch.jit._pickle\nwarnings.warn\n."), ("a/constants.pkl", b").")]);
    assert_eq!(json(inspect_bytes(&scripted))["unusual_globals"], json!(["torch.jit._pickle.warnings.warn"]));
}

#[test]
fn a_pickle_is_seen_however_it_starts_and_ends() {
    let call = b"cos\ngetcwd\n(tR".as_slice();
    let check = |parts: &[&[u8]]| {
        let report = json(inspect_bytes(&parts.concat()));
        assert!(report["unusual_globals"].as_array().unwrap().contains(&json!("os.getcwd")), "{report}");
    };
    check(&[b"N0", call, b"."]);
    check(&[call, b"ca b\nc\n."]);
    // torch's magic number, with more bytes than it needs.
    check(&[b"\x80\x02\x8a\x11\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19\0\0\0\0\0\0\0.", call, b"."]);
    check(&[b"I1\n.I2\n.", call]);
    refused(inspect_bytes(call), "could still import os.getcwd");
    for text in ["cat\ndog\n", "I. Introduction\n", "N.B.\n", "(c) someone\nelse\n"] {
        assert_eq!(json(inspect_bytes(text.as_bytes()))["seems"], "text", "{text}");
    }
    for (descr, end) in [("'|O'", ""), ("[('a', 'O')]", ""), ("'|O'", "# 'descr': '<f4'"), ("'i1' ',O'", "")]
    {
        let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': (1,)}}{end:20}");
        let length = u16::try_from(header.len()).unwrap().to_le_bytes();
        let array = [b"\x93NUMPY\x01\0", &length[..], header.as_bytes(), call, b"."].concat();
        check(&[&array]);
        check(&[&zip(&[("a.npy", &array)])]);
    }
    let scripted = zip(&[("a/data.pkl", b"ctorch.jit._pickle\n__builtins__\n."), ("a/constants.pkl", b").")]);
    assert_eq!(json(inspect_bytes(&scripted))["unusual_globals"], json!(["torch.jit._pickle.__builtins__"]));
}

#[test]
fn a_pickle_may_share_its_values_without_end() {
    let doubling = [b"\x80\x02]".as_slice(), &b"2\x86".repeat(200), b"."].concat();
    assert_eq!(json(inspect_bytes(&doubling))["tensors"], 0);
    assert_eq!(json(inspect_bytes(b"\x80\x02]2a."))["tensors"], 0);
    refused(
        inspect_bytes(&[b"\x80\x02]".as_slice(), &b"\x85".repeat(100_000), b"."].concat()),
        "nested past the limit",
    );
    refused(
        inspect_bytes(&[b"\x80\x02".as_slice(), &b"]".repeat(2_000_000)].concat()),
        "past the limit of 256 MiB",
    );
}

#[test]
fn a_zip_is_not_unpacked_past_the_limit() {
    let mut bomb = zip(&[("a/data.pkl", b"\x80\x02}.")]);
    let record = bomb.windows(4).position(|magic| magic == b"PK\x01\x02").unwrap();
    bomb[record + 24..record + 28].copy_from_slice(&(1_u32 << 30).to_le_bytes());
    refused(inspect_bytes(&bomb), "past the limit of 256 MiB");
    let tensor = b"\x80\x02(X\x07\0\0\0storagectorch\nFloatStorage\nX\x01\0\0\x000NK\x02tQ.";
    refused(
        inspect_bytes(&zip(&[("a/data.pkl", tensor), ("a/data/0", b"1234567")])),
        "`a/data/0` is missing or too short",
    );
}

#[test]
fn onnx_bounds_its_depth_and_its_functions() {
    let deep =
        (0..150).fold(Vec::new(), |graph, _| field(1, [field(4, "If"), field(5, field(6, graph))].concat()));
    refused(inspect_bytes(&onnx(&deep, &[])), "graphs are nested past the limit");
    let function = |at: u32, called: u32| {
        field(25, [field(1, format!("F{at}")), field(7, field(4, format!("F{called}"))).repeat(2)].concat())
    };
    let chain = |length: u32| {
        onnx(&field(1, field(4, "F0")), &(0..length).flat_map(|at| function(at, at + 1)).collect::<Vec<_>>())
    };
    assert_eq!(json(inspect_bytes(&chain(40)))["operators"], json!({ "F40": 1_u64 << 40 }));
    refused(inspect_bytes(&chain(80)), "expand past the limit");
    refused(inspect_bytes(&onnx(&field(1, field(4, "F0")), &function(0, 0))), "calls itself");
    let tensor = |fields: &[Vec<u8>]| inspect_bytes(&onnx(&field(5, fields.concat()), &[]));
    refused(tensor(&[number(1, 1 << 40), number(1, 1 << 40)]), "is absurd");
    refused(tensor(&[number(1, u64::MAX)]), "negative extent");
    refused(tensor(&[field(1, [1; 65])]), "limit of 64 dimensions");
    refused(tensor(&[number(1, 3), number(2, 1), field(9, "1234")]), "its shape needs 12");
    refused(tensor(&[b"\x4a\x05a".to_vec()]), "longer than its message");
}

#[test]
fn counts_and_lengths_are_held_to_the_files_size() {
    refused(inspect_bytes(&gguf(1 << 40, 0, &[])), "truncated");
    refused(inspect_bytes(&gguf(0, 1, &[&[0xFF; 16]])), "a length is absurd");
    let nested = [&[0; 8][..], b"\x09\0\0\0", &b"\x09\0\0\0\x01\0\0\0\0\0\0\0".repeat(200)];
    refused(inspect_bytes(&gguf(0, 1, &nested)), "arrays are nested past the limit");
    refused(
        inspect_bytes(&gguf(0, 1, &[&17_u64.to_le_bytes(), b"general.alignment\x04\0\0\0\0\0\0\0"])),
        "isn't a positive number",
    );
    refused(inspect_bytes(b"\xff\xff\xff\xff\xff\xff\xff\x7f{\"a\""), "past the format's limit");
    let header = br#"{"a":{"dtype":"U8","shape":[2],"data_offsets":[1,3]}}"#;
    refused(
        inspect_bytes(&[&(header.len() as u64).to_le_bytes()[..], header, b"123"].concat()),
        "invalid offset for tensor `a`",
    );
}

#[test]
fn what_grows_when_it_is_read_is_paid_for() {
    let memo = [b"\x80\x04N".as_slice(), &vec![0x94; 3_400_000], b"."].concat();
    refused(inspect_bytes(&memo), "past the limit of 256 MiB");
    let source =
        zip(&[("a/data.pkl", b"N."), ("a/constants.pkl", b"N."), ("a/code/a.py", &vec![0xFF; 52 << 20])]);
    refused(inspect_bytes(&source), "past the limit of 256 MiB");
}

#[test]
fn a_file_of_another_format_may_be_a_pickle_too() {
    // To Python, the length starts a text of 0x10 bytes, which ends within the tensor's name.
    let header = br#"{"aaaaaaaaVaaaaa":{"dtype":"U8","shape":[32],"data_offsets":[0,32]}}"#;
    let mut file = [b"U\x10\0\0\0\0\0\0", &header[..]].concat();
    file.resize(8 + 0x1055, b' ');
    file.extend(format!("{:32}", "\ncos\ngetcwd\n(tR.").bytes());
    let report = json(inspect_bytes(&file));
    assert_eq!(report["tags"], json!(["format:safetensor"]));
    assert_eq!(report["unusual_globals"], json!(["os.getcwd"]));
}

#[test]
fn padding_does_not_hide_a_later_pickle() {
    let file = [b"\x80\x02N.".as_slice(), &b"]".repeat(2_000_000), b"cos\ngetcwd\n(tR."].concat();
    refused(inspect_bytes(&file), "past the limit of 256 MiB");
}

#[test]
fn no_length_of_a_header_makes_safetensors_look_like_a_pickle() {
    for length in 1..=256 {
        let file = crate::build::safetensors(&[(&"w".repeat(length), &[100_000])]);
        // Writers pad the header to a multiple of eight.
        assert!(!file[0].is_multiple_of(8) || inspect_bytes(&file).unwrap().warnings.is_empty(), "{length}");
    }
}
