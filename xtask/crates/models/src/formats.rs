//! Telling a file's format by its first bytes, and what people get instead of a model.

mod archive;
mod gguf;
mod numpy;
mod onnx;
mod pickle;
mod safetensors;
mod tflite;
mod torch;
mod torch_export;
mod torchscript;

use opsheet_base::{Error, Result, lfs, text};

use crate::input::{Input, not_a_model, truncated};
use crate::model::{Format, Model};
pub(crate) use onnx::nodes::read as read_network;
pub(crate) use torch::is_plain_global;

/// The bytes by which a format is told.
const HEAD: u64 = 4096;
/// How the answers of servers begin, in lower case.
const REFUSALS: &[&str] = &[
    "{\"error\"",
    "access to model ",
    "entry not found",
    "found. redirecting to",
    "invalid credentials",
    "invalid username or password",
    "not found",
    "404: not found",
    "repository not found",
];

/// The extension never decides the format, only what else is suspected of a file.
pub(crate) fn read(input: &mut Input<'_>, extension: &str) -> Result<Model> {
    let head = input.peek(HEAD)?;
    let known = match &head[..] {
        [] => {
            return Err(not_a_model("the file is empty")
                .help("download or export it again, and check for a full disk"));
        }
        _ if safetensors::is_header(&head) => Some(safetensors::read(input)?),
        // A text may start with the word.
        [b'G', b'G', b'U', b'F', rest @ ..]
            if rest.len() < 4 || rest[..4].iter().any(u8::is_ascii_control) && rest.contains(&0) =>
        {
            Some(gguf::read(input)?)
        }
        [_, _, _, _, b'T', b'F', b'L', b'3', ..] => Some(tflite::read(input)?),
        [b'P', b'K', 3, 4, ..] => Some(archive::read(input)?),
        _ if torch::legacy_tar::is_tar(&head)
            && let Some(model) = torch::legacy_tar::read(input)? =>
        {
            Some(model)
        }
        _ if head.starts_with(numpy::MAGIC) => Some(numpy::read(input)?),
        // ONNX starts with a byte that isn't an opcode.
        _ if let Some(model) = torch::read_pickles(input)? => Some(model),
        _ => onnx::read(input, extension == "onnx")?,
    };
    let mut model = known.map_or_else(|| other(&head, input.end, extension), Ok)?;
    // These can be valid pickles as well, which is all that `torch.load` would see in them.
    if let Some(format @ (Format::Safetensors | Format::Gguf | Format::Tflite)) = model.format
        && !format.has_extension(extension)
    {
        torch::add_imports_as_pickle(&mut model, input);
    }
    Ok(Model { size: input.end, ..model })
}

/// A file of no format. What people get instead of a model is an error.
pub(crate) fn other(head: &[u8], size: u64, extension: &str) -> Result<Model> {
    let text = text::decode_lossy(head).to_lowercase();
    let text = text.trim_start();
    let is_claimed = Format::claimed_by(extension).is_some();
    let is_markup = |tags: &[&str]| text.starts_with('<') && tags.iter().any(|tag| text.contains(tag));
    let sign_in =
        "download it again by the file's own address (`resolve`, not `blob`), with a token if it needs one";
    if lfs::is_pointer(text.as_bytes()) {
        let real = text.lines().find_map(|line| line.strip_prefix("size ")?.trim().parse::<u64>().ok());
        let real = real.map(|size| format!(" of {size} bytes")).unwrap_or_default();
        return Err(not_a_model(format_args!(
            "this is a Git LFS pointer, and not the file{real} that it stands for"
        ))
        .help("run `git lfs install` and `git lfs pull` in its repository"));
    }
    if is_markup(&["<!doctype html", "<html", "<head>", "<body"]) && !["htm", "html"].contains(&extension) {
        let title = text.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
        let title = title.map(|(title, _)| format!(", titled `{}`", title.trim())).unwrap_or_default();
        return Err(not_a_model(format_args!("this is an HTML page{title}, and not a model")).help(sign_in));
    }
    let is_refusal = is_markup(&["<error>"]) || REFUSALS.iter().any(|start| text.starts_with(start));
    if is_refusal && size <= HEAD && !["json", "txt", "xml"].contains(&extension) {
        let said: String = text.trim().chars().take(200).collect();
        return Err(
            not_a_model(format_args!("this is a server's message, and not a model: `{said}`")).help(sign_in)
        );
    }
    if is_claimed && size > 8 && head.iter().all(|&byte| byte == 0) {
        return Err(Error::new(
            "the file starts with nothing but zeros, as one does whose download hasn't ended",
        )
        .help("wait for the download, or start it again"));
    }
    let is_text = !text.contains(|c: char| c.is_control() && !c.is_whitespace())
        && text.matches('\u{fffd}').count() < 2;
    if is_claimed
        && size <= 9
        && (!is_text || [&b"GGUF"[..], b"PK", numpy::MAGIC].iter().any(|magic| magic.starts_with(head)))
    {
        return Err(truncated("even a whole header"));
    }
    let mut model = Model::unknown(match head {
        [0x1F, 0x8B, ..] => "gzip data; unpack it first",
        [0x28, 0xB5, 0x2F, 0xFD, ..] => "zstd data; unpack it first",
        [0x89, b'H', b'D', b'F', ..] => "an HDF5 file",
        _ if torch::legacy_tar::is_tar(head) => "a tar archive",
        [b'l', b'm', b'g', b'g', ..] | [b't', b'j', b'g', b'g', ..] => "GGML, which GGUF has replaced",
        _ if is_text => "text",
        _ => "",
    });
    model.is_index = text.starts_with('{') && text.contains("\"weight_map\"");
    Ok(model)
}
