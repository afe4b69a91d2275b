//! Which of a folder's files may hold the model's weights, going by their names and places.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result, paths};

use super::copies::Names;
use super::{ADAPTER, PIPELINE, components};
use crate::model::{Model, extension};
use crate::reader::{Reader, ShardSet};

/// The levels of a model's folder that are read. Deeper files aren't counted.
const MAX_DEPTH: usize = 4;
/// Files in a model's folder.
///
/// Limit on models: refused.
const MAX_FILES: usize = 100_000;
/// How the files of a trainer's state are named.
const TRAINER_STATE: &[&str] = &["optimizer", "rng_state", "scaler", "scheduler", "training_args"];

/// A file that is counted, unless its tensors turn out to be counted already.
pub(super) struct Candidate {
    pub(super) path: PathBuf,
    /// The subfolder of the part of the model that it belongs to. Two parts may have tensors of the same names.
    pub(super) component: PathBuf,
    /// Whether it has one device's slice of each tensor.
    pub(super) may_repeat_names: bool,
}

/// The formats that a folder may hold, the preferred one first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Safetensors,
    Torch,
    Onnx,
    Gguf,
    Tflite,
    /// Never counted, though its pickles can run code like any others.
    TrainerState,
}

/// Whether a file's name is that of weights or of their index.
pub fn is_weights(path: &Path) -> bool {
    kind(path).is_some_and(|kind| kind != Kind::TrainerState)
}

/// Whether a file is named like a format that always has a graph.
pub(super) fn is_graph(path: &Path) -> bool {
    matches!(kind(path), Some(Kind::Onnx | Kind::Tflite))
}

/// Returns the candidates and the remaining model files. An index comes before its shards, and a file before its
/// variants.
pub(super) fn split(
    reader: &Reader<'_>,
    folder: &Path,
    model: &Model,
) -> Result<(Vec<Candidate>, Vec<PathBuf>)> {
    let mut by_folder = list(reader, folder, if model.configs.is_empty() { 1 } else { MAX_DEPTH })?;
    let mut others = Vec::new();
    by_folder.retain(|_, files| {
        others.extend(files.extract_if(.., |(kind, _)| *kind == Kind::TrainerState).map(|(_, path)| path));
        !files.is_empty()
    });
    let layout = Layout::new(model, &by_folder);

    let mut candidates = Vec::new();
    let mut selections = BTreeMap::<PathBuf, Selection>::new();
    for (subfolder, files) in by_folder {
        let is_adapter =
            !subfolder.as_os_str().is_empty() && reader.store.exists(&folder.join(&subfolder).join(ADAPTER));
        let component = if is_adapter { None } else { layout.component(&subfolder) };
        let Some(component) = component else {
            others.extend(files.into_iter().map(|(_, path)| path));
            continue;
        };

        for (kind, path) in files {
            let selection = selections.entry(component.clone()).or_insert_with(|| Selection {
                kind,
                names: Names::default(),
                first: path.clone(),
            });
            if selection.add(kind, &path, folder) {
                candidates.push(Candidate {
                    may_repeat_names: is_slice(&path),
                    path,
                    component: component.clone(),
                });
            } else {
                others.push(path);
            }
        }
    }
    Ok((candidates, others))
}

/// Each subfolder's files of weights, the likeliest first.
type Listing = BTreeMap<PathBuf, Vec<(Kind, PathBuf)>>;

fn list(reader: &Reader<'_>, folder: &Path, depth: usize) -> Result<Listing> {
    let mut listing = Listing::new();
    for (number, path) in reader.store.files(folder, depth).enumerate() {
        if number == MAX_FILES {
            return Err(Error::new(format_args!("the folder is past the limit of {MAX_FILES} files"))
                .help("use `--recursive`"));
        }
        let path = path?;
        if let (Some(kind), Ok(subfolder)) = (kind(&path), paths::folder(&path).strip_prefix(folder)) {
            listing.entry(subfolder.to_owned()).or_default().push((kind, path));
        }
    }

    for files in listing.values_mut() {
        // ONNX's external data is often named `.bin` too.
        if files.iter().any(|&(kind, _)| matches!(kind, Kind::Onnx | Kind::Tflite)) {
            let is_data =
                |model: Model| model.format.is_none() && model.globals.unwrap_or_default().is_empty();
            files.retain(|(_, path)| extension(path) != "bin" || !reader.shard(path).is_ok_and(is_data));
        }
        files.sort_by_cached_key(|(kind, path)| {
            let stem = stem(path);
            let is_second_choice = stem.contains("mmproj") || stem.starts_with("consolidated");
            let length = if *kind == Kind::Gguf { 0 } else { stem.len() };
            (*kind, is_second_choice, extension(path) != "json", length, path.clone())
        });
    }
    Ok(listing)
}

/// How a model is spread over subfolders.
enum Layout {
    /// A pipeline has a part in each of these.
    Pipeline(BTreeSet<PathBuf>),
    /// The weights are at the top. The subfolders hold other forms, but for the modules of sentence-transformers.
    Top,
    /// All weights are in subfolders, such as one for each precision.
    Below,
}

impl Layout {
    fn new(model: &Model, listing: &Listing) -> Self {
        let mut parts: BTreeSet<PathBuf> =
            listing.keys().filter_map(|subfolder| subfolder.iter().next()).map(Into::into).collect();
        let named: BTreeSet<PathBuf> = components(model).map(Into::into).collect();
        if !named.is_empty() {
            parts.retain(|part| named.contains(part));
        }

        if model.configs.contains_key(PIPELINE) && !parts.is_empty() {
            Self::Pipeline(parts)
        } else if listing.contains_key(Path::new("")) {
            Self::Top
        } else {
            Self::Below
        }
    }

    /// Returns the part of the model that a subfolder holds, or `None` for a copy or a trainer's checkpoint.
    fn component(&self, subfolder: &Path) -> Option<PathBuf> {
        let first = subfolder.iter().next().unwrap_or_default();
        let name = first.to_string_lossy();
        let is_module = name.split_once('_').is_some_and(|(number, _)| number.parse::<u32>().is_ok());

        match self {
            Self::Pipeline(parts) => parts.get(Path::new(first)).cloned(),
            _ if is_module => Some(first.into()),
            Self::Top if !name.is_empty() => None,
            Self::Top | Self::Below => Some(PathBuf::new()),
        }
    }
}

/// The candidates of one part of the model.
struct Selection {
    kind: Kind,
    first: PathBuf,
    names: Names,
}

impl Selection {
    /// Returns whether a file is a candidate too.
    fn add(&mut self, kind: Kind, path: &Path, folder: &Path) -> bool {
        match kind {
            _ if kind != self.kind => false,
            Kind::Gguf => {
                path == self.first
                    || ShardSet::of(path).is_some_and(|set| ShardSet::of(&self.first) == Some(set))
            }
            // Mistral's own format has other names for the same tensors.
            _ if stem(path).starts_with("consolidated") && !stem(&self.first).starts_with("consolidated") => {
                false
            }
            _ => self.names.add(path.strip_prefix(folder).unwrap_or(path)),
        }
    }
}

fn kind(path: &Path) -> Option<Kind> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    let name = match name.split_once(".index.") {
        Some((indexed, _)) if extension(path) == "json" => indexed,
        _ => &name,
    };

    let kind = match name.rsplit_once('.')?.1 {
        "onnx" => return Some(Kind::Onnx),
        "safetensors" | "sft" => Kind::Safetensors,
        "bin" | "ckpt" | "pt" | "pt2" | "pth" => Kind::Torch,
        "gguf" => Kind::Gguf,
        "tflite" => Kind::Tflite,
        _ => return None,
    };
    let is_trainer_state = TRAINER_STATE.iter().any(|start| name.starts_with(start));
    Some(if is_trainer_state { Kind::TrainerState } else { kind })
}

/// Whether a file holds one device's slice, as `consolidated.01.pth`, `rank1.safetensors` and
/// `mp_rank_01_model_states.pt` do.
fn is_slice(path: &Path) -> bool {
    let stem = stem(path);
    let before_number = stem.split(|character: char| character.is_ascii_digit()).next().unwrap_or_default();
    let word = before_number.trim_end_matches(['.', '_', '-']);

    before_number.len() < stem.len() && (word == "consolidated" || word.ends_with("rank"))
}

/// Returns a file's stem in lower case.
fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
}
