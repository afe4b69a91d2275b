//! Recognises a file's format by its first bytes, and the failed downloads that people get instead of a model.

mod archive;
mod gguf;
mod numpy;
mod onnx;
mod pickle;
mod safetensors;
mod tflite;
mod torch;
mod torch_export;

use opsheet_base::{Error, Result, lfs, text};

use crate::input::{Input, not_a_model, truncated};
use crate::model::{Format, Model};
use archive::Archive;
pub(crate) use onnx::nodes::read as read_network;
pub(crate) use torch::is_plain_global;

/// How many bytes are read to recognise a format.
const HEAD_BYTES: u64 = 4096;
/// How servers' error messages begin, in lower case.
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

/// Reads a file of any format. The extension never decides the format, only which other checks are made.
pub(crate) fn read(input: &mut Input<'_>, extension: &str) -> Result<Model> {
    let head = input.peek(HEAD_BYTES)?;
    if head.is_empty() {
        return Err(
            not_a_model("the file is empty").help("download or export it again, and check for a full disk")
        );
    }

    let mut model = match read_known(input, &head, extension)? {
        Some(model) => model,
        None => other(&head, input.end, extension)?,
    };

    // These can be valid pickles as well, which is all that `torch.load` would see in them.
    if let Some(format @ (Format::Safetensors | Format::Gguf | Format::Tflite)) = model.format
        && !format.has_extension(extension)
    {
        torch::add_imports_as_pickle(&mut model, input);
    }
    Ok(Model { size: input.end, ..model })
}

/// Returns `None` if the file is in no known format.
fn read_known(input: &mut Input<'_>, head: &[u8], extension: &str) -> Result<Option<Model>> {
    if safetensors::is_header(head) {
        return safetensors::read(input).map(Some);
    }
    if gguf::is_header(head) {
        return gguf::read(input).map(Some);
    }

    if head.get(4..8) == Some(b"TFL3") {
        return tflite::read(input).map(Some);
    }
    if head.starts_with(b"PK\x03\x04") {
        return read_zip(input).map(Some);
    }

    if torch::legacy_tar::is_tar(head)
        && let Some(model) = torch::legacy_tar::read(input)?
    {
        return Ok(Some(model));
    }
    if head.starts_with(numpy::MAGIC) {
        return numpy::read(input).map(Some);
    }

    // Neither of the last two has a magic number, but ONNX starts with a byte that isn't a pickle opcode.
    if let Some(model) = torch::read_pickles(input)? {
        return Ok(Some(model));
    }
    onnx::read(input, extension == "onnx")
}

fn read_zip(input: &Input<'_>) -> Result<Model> {
    let archive = Archive::open(input)?;
    let arrays = archive.entries.iter().filter(|entry| numpy::array_name(&entry.name).is_some()).count();

    match (torch::read_archive(&archive)?, torch_export::read(&archive)?) {
        // Which of the two it is depends on the function that loads it.
        (Some(mut saved), Some(exported)) => {
            saved.add_globals(exported.globals);
            Ok(saved)
        }
        (Some(model), None) | (None, Some(model)) => Ok(model),
        (None, None) if arrays > 0 && arrays * 2 >= archive.entries.len() => numpy::read_archive(&archive),
        (None, None) => Ok(Model::unknown("a zip archive")),
    }
}

/// Describes a file of no known format. It is an error if it looks like a failed download.
pub(crate) fn other(head: &[u8], size: u64, extension: &str) -> Result<Model> {
    let text = text::decode_lossy(head).to_lowercase();
    let text = text.trim_start();
    check_not_placeholder(text, size, extension)?;

    let is_claimed = Format::claimed_by(extension).is_some();
    if is_claimed && size > 8 && head.iter().all(|&byte| byte == 0) {
        return Err(Error::new(
            "the file starts with nothing but zeros, as one does whose download hasn't ended",
        )
        .help("wait for the download, or start it again"));
    }

    let is_text = !text.contains(|character: char| character.is_control() && !character.is_whitespace())
        && text.matches('\u{fffd}').count() < 2;
    let could_be_magic = [&b"GGUF"[..], b"PK", numpy::MAGIC].iter().any(|magic| magic.starts_with(head));
    if is_claimed && size <= 9 && (!is_text || could_be_magic) {
        return Err(truncated("even a whole header"));
    }

    let mut model = Model::unknown(match head {
        [0x1F, 0x8B, ..] => "gzip data; decompress it first",
        [0x28, 0xB5, 0x2F, 0xFD, ..] => "zstd data; decompress it first",
        [0x89, b'H', b'D', b'F', ..] => "an HDF5 file",
        _ if torch::legacy_tar::is_tar(head) => "a tar archive",
        [b'l', b'm', b'g', b'g', ..] | [b't', b'j', b'g', b'g', ..] => "GGML, which GGUF has replaced",
        _ if is_text => "text",
        _ => "",
    });
    model.is_index = text.starts_with('{') && text.contains("\"weight_map\"");
    Ok(model)
}

/// Refuses what a server or git leaves in a model's place. `text` is the file's start, in lower case.
fn check_not_placeholder(text: &str, size: u64, extension: &str) -> Result<()> {
    const REMEDY: &str =
        "download it again by the file's own address (`resolve`, not `blob`), with a token if it needs one";

    if lfs::is_pointer(text.as_bytes()) {
        let real_size = text.lines().find_map(|line| line.strip_prefix("size ")?.trim().parse::<u64>().ok());
        let of_size = real_size.map(|size| format!(" of {size} bytes")).unwrap_or_default();
        let cause = format!("this is a Git LFS pointer, and not the file{of_size} that it points to");
        return Err(not_a_model(cause).help("run `git lfs install` and `git lfs pull` in its repository"));
    }

    let is_markup = |tags: &[&str]| text.starts_with('<') && tags.iter().any(|tag| text.contains(tag));
    if is_markup(&["<!doctype html", "<html", "<head>", "<body"]) && !["htm", "html"].contains(&extension) {
        let title = text.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
        let title = title.map(|(title, _)| format!(", titled `{}`", title.trim())).unwrap_or_default();
        return Err(not_a_model(format_args!("this is an HTML page{title}, and not a model")).help(REMEDY));
    }

    let is_refusal = is_markup(&["<error>"]) || REFUSALS.iter().any(|start| text.starts_with(start));
    if is_refusal && size <= HEAD_BYTES && !["json", "txt", "xml"].contains(&extension) {
        let message: String = text.trim().chars().take(200).collect();
        let cause = format!("this is a server's message, and not a model: `{message}`");
        return Err(not_a_model(cause).help(REMEDY));
    }
    Ok(())
}
