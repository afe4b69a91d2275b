//! Inspecting a model on Hugging Face without downloading its weights.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result, paths};
use opsheet_models::{Disk, OpenFile, ReaderAt, Report, Store};
use opsheet_tokens::hub::{HubModel, HuggingFace, OnEvent, Remote};

use crate::word::split_version;

/// How the name of such a model starts.
pub const HUB_PREFIX: &str = "hf:";

/// The size of the first range request, which is enough for most headers.
const FIRST_BLOCK_BYTES: u64 = 64 << 10;
const MAX_BLOCK_BYTES: u64 = 8 << 20;
/// These formats interleave the graph with the weights, so the whole file is downloaded.
const DOWNLOADED_FORMATS: [&str; 2] = ["onnx", "tflite"];

/// Inspects `hf:OWNER/NAME[@REVISION][/FILE]`. If the weights are also there in another format, a file with a graph
/// is downloaded only with `wants_graph`.
///
/// # Errors
/// When the hub has no such model or file, or the model is damaged.
pub fn inspect(name: &str, wants_graph: bool, on_event: OnEvent) -> Result<Report> {
    read_model(name, wants_graph, on_event).map_err(|error| error.in_file(name))
}

fn read_model(name: &str, wants_graph: bool, on_event: OnEvent) -> Result<Report> {
    let mut parts = name.trim_start_matches(HUB_PREFIX).trim_end_matches('/').splitn(3, '/');
    let (Some(owner), Some(repository)) = (parts.next(), parts.next()) else {
        return Err(Error::new("this doesn't name a model on the hub")
            .help("write hf:OWNER/NAME, or hf:OWNER/NAME/FILE"));
    };

    let (model, revision) = split_version(repository);
    let model = HubModel::new(HuggingFace::new(on_event)?, &format!("{owner}/{model}"), revision)?;

    let root = PathBuf::from(format!("{HUB_PREFIX}{owner}/{repository}"));
    let files = model.files().iter().map(|file| (root.join(&file.path), file)).collect();
    let store = HubStore { model: &model, files, wants_graph };
    let path = paths::clean(&root.join(parts.next().unwrap_or_default()));
    let report = opsheet_models::inspect_in(&store, &path)?;

    // A repository may be a collection, whose models are too many to fetch.
    match store.below(&path).find(|file| opsheet_models::is_weights(file)) {
        Some(file) if report.files.is_empty() => Err(Error::new("its models are all in subfolders")
            .help(format_args!("name one, such as `{}`", file.display()))),
        _ => Ok(report),
    }
}

struct HubStore<'h> {
    model: &'h HubModel,
    files: BTreeMap<PathBuf, &'h Remote>,
    wants_graph: bool,
}

/// A file that is read by range requests. While reading is sequential, each request is twice as large as the last.
struct RangeReader<'r> {
    model: &'r HubModel,
    file: &'r Remote,
    /// The last answer, and its offset.
    block: RefCell<(u64, Vec<u8>)>,
}

impl HubStore<'_> {
    fn below(&self, folder: &Path) -> impl Iterator<Item = &PathBuf> + use<'_> {
        let folder = paths::clean(folder);
        let later = self.files.range((Bound::Excluded(folder.clone()), Bound::Unbounded));
        later.map(|(path, _)| path).take_while(move |path| path.starts_with(&folder))
    }
}

impl Store for HubStore<'_> {
    fn is_folder(&self, path: &Path) -> bool {
        self.below(path).next().is_some()
    }

    fn exists(&self, path: &Path) -> bool {
        self.files.contains_key(&paths::clean(path)) || self.is_folder(path)
    }

    fn files<'s>(&'s self, folder: &Path, depth: usize) -> Box<dyn Iterator<Item = Result<PathBuf>> + 's> {
        let folder_depth = folder.iter().count();
        let is_shown = move |path: &&PathBuf| {
            let mut names = path.iter().skip(folder_depth);
            names.clone().count() <= depth && !names.any(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        Box::new(self.below(folder).filter(is_shown).cloned().map(Ok))
    }

    fn open<'s>(&'s self, path: &Path) -> Result<OpenFile<'s>> {
        let Some(&file) = self.files.get(&paths::clean(path)) else {
            let typed: PathBuf = path.iter().skip(2).collect();
            let names = self.model.files().iter().map(|file| file.path.as_str());
            return Err(
                Error::new("the repository has no such file").suggest(&typed.to_string_lossy(), names)
            );
        };

        match self.model.cached(file) {
            Some(cached) => Disk.open(&cached),
            None if is_downloaded(path) => Disk.open(&self.model.download(file)?),
            None => {
                let ranges = RangeReader { model: self.model, file, block: RefCell::default() };
                Ok(OpenFile { data: Box::new(ranges), size: file.size, on_disk: None })
            }
        }
    }

    /// A copy in safetensors or GGUF has neither imports nor a graph.
    fn should_read_uncounted(&self, file: &Path, lacks_graph: bool) -> bool {
        if is_downloaded(file) {
            return lacks_graph && self.wants_graph;
        }
        !["safetensors", "gguf", "json"].iter().any(|extension| paths::has_extension(file, extension))
    }
}

impl ReaderAt for RangeReader<'_> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        if offset >= self.file.size {
            return Ok(0);
        }

        let (start, bytes) = &mut *self.block.borrow_mut();
        let length = bytes.len() as u64;
        if !(*start..*start + length).contains(&offset) {
            let is_sequential = (*start..*start + length + FIRST_BLOCK_BYTES).contains(&offset);
            let wanted = (buffer.len() as u64)
                .max(if is_sequential { 2 * length } else { 0 })
                .clamp(FIRST_BLOCK_BYTES, MAX_BLOCK_BYTES);
            let part = offset..self.file.size.min(offset.saturating_add(wanted));
            *bytes = self.model.read(self.file, part).map_err(|error| io::Error::other(error.headline()))?;
            *start = offset;
        }

        let skipped = usize::try_from(offset - *start).map_err(io::Error::other)?;
        io::Read::read(&mut &bytes[skipped..], buffer)
    }
}

fn is_downloaded(file: &Path) -> bool {
    DOWNLOADED_FORMATS.iter().any(|extension| paths::has_extension(file, extension))
}
