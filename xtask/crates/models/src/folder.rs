//! A model's folder as one model, and the search for models below a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use opsheet_base::{Error, Result, paths, text};
use walkdir::{DirEntry, WalkDir};

use crate::beside::{Numbered, size};
use crate::input::{Budget, damaged, within};
use crate::model::{Format, Model, extension, some_of};

pub(crate) const PIPELINE: &str = "model_index.json";
pub(crate) const ADAPTER: &str = "adapter_config.json";
pub(crate) const CONFIG: &str = "config.json";
/// How deep a model's folder is read, and how many of its entries.
const MAX_DEPTH: usize = 4;
const MAX_ENTRIES: usize = 100_000;
/// The keys of configurations that are shown.
const SHOWN: &[&str] = &[
    "_class_name",
    "_diffusers_version",
    "architectures",
    "base_model_name_or_path",
    "dtype",
    "lora_alpha",
    "model_type",
    "peft_type",
    "target_modules",
    "task_type",
    "torch_dtype",
    "transformers_version",
];
/// What a trainer saves beside the weights.
const NOT_WEIGHTS: &[&str] = &["optimizer", "rng_state", "scaler", "scheduler", "training_args"];

/// A path below a folder that may be a model.
#[derive(Debug)]
pub struct Found {
    /// Starting with that folder.
    pub path: PathBuf,
    /// Whether its name says that it is one. Otherwise it is of interest only if its content does.
    pub is_named_so: bool,
    /// Why it can't be searched, if it is a folder.
    pub error: Option<Error>,
}

/// Each file, and each folder with a configuration, in order. Hidden entries and links to folders are left out.
pub fn search(folder: &Path) -> impl Iterator<Item = Found> + use<> {
    walk(folder, usize::MAX).filter_map(|entry| match entry {
        Ok(entry) if entry.path().is_dir() => {
            let is_configured =
                [PIPELINE, ADAPTER, CONFIG].iter().any(|name| entry.path().join(name).exists());
            // Much besides models has a `config.json`.
            let has_weights = || walk(entry.path(), 2).flatten().any(|inner| rank(inner.path()).is_some());
            (is_configured && (entry.depth() == 0 || !entry.path_is_symlink()) && has_weights())
                .then(|| Found { is_named_so: true, path: entry.into_path(), error: None })
        }
        Ok(entry) => {
            let is_named_so = rank(entry.path()).is_some()
                || extension(entry.path()) == "pkl"
                || Format::claimed_by(&extension(entry.path())).is_some();
            Some(Found { is_named_so, path: entry.into_path(), error: None })
        }
        Err(error) => {
            let path = error.path().map(Path::to_owned).unwrap_or_default();
            Some(Found { error: Some(unlisted(&error).in_file(&path)), path, is_named_so: true })
        }
    })
}

pub(crate) fn read(folder: &Path, budget: &Budget) -> Result<Model> {
    let mut model = Model::unknown("a folder");
    for name in [PIPELINE, ADAPTER, CONFIG].into_iter().filter(|name| folder.join(name).exists()) {
        let config = config(&folder.join(name), budget).map_err(within(name))?;
        for (key, value) in
            SHOWN.iter().filter_map(|&key| Some((key, config.get(key).filter(|value| !value.is_null())?)))
        {
            model
                .metadata
                .entry(key.into())
                .or_insert_with(|| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        }
        model.configs.insert(name, config);
    }
    let (mut counted, mut checked) = (BTreeSet::new(), BTreeSet::new());
    let (files, others) = weights(folder, if model.configs.is_empty() { 1 } else { MAX_DEPTH }, budget)?;
    for file in &files {
        let name = paths::relative(file, folder);
        if counted.contains(file) {
            continue;
        }
        if let Some(set) = Numbered::of(file).filter(|&set| checked.insert(set)) {
            set.check().map_err(within(&name))?;
        }
        let mut part = crate::read_file(file, true, budget).map_err(within(&name))?;
        counted.extend(part.files.iter().map(|shard| paths::folder(file).join(shard)));
        if let Some((within, _)) = name.rsplit_once('/') {
            budget.spend_on_model(within.len() as u64 * part.tensors.len() as u64)?;
            part.tensors.iter_mut().for_each(|tensor| tensor.name = format!("{within}/{}", tensor.name));
        }
        if part.format.is_some() || part.globals.is_some() {
            model.absorb(&name, part);
        } else if let Some(format) = Format::claimed_by(&extension(file)) {
            return Err(within(&name)(damaged(format_args!("it isn't in the {format} format"))));
        } else {
            model.warnings.push(format!("`{name}` is of no known format, and isn't counted"));
        }
    }
    let others: Vec<_> = others.into_iter().filter(|file| !counted.contains(file)).collect();
    look_at_others(&mut model, folder, &others);
    if let Some(kind) = model.metadata.get("peft_type") {
        model.evidence = format!("a PEFT adapter of the type {kind}");
    }
    model.warnings.extend(doubts(folder, &model));
    Ok(model)
}

/// A loader may take a file that isn't counted, so its imports and its damage are told, and its graph if the others have none.
fn look_at_others(model: &mut Model, folder: &Path, others: &[PathBuf]) {
    let names: Vec<_> = others.iter().map(|file| paths::relative(file, folder)).collect();
    let budget = Budget::new();
    for (file, name) in others.iter().zip(&names) {
        match crate::read_file(file, true, &budget) {
            Ok(other) => {
                model.globals = model.globals.take().into_iter().chain(other.globals).reduce(|a, b| &a | &b);
                if model.graph.is_none() && other.graph.is_some() {
                    model.graph = other.graph;
                    model.warnings.push(format!("the graph is that of `{name}`"));
                }
            }
            Err(error) => model.warnings.push(format!("`{name}`: {}", error.cause())),
        }
    }
    if !names.is_empty() {
        model.warnings.push(format!("the totals leave out other forms of the model: {}", some_of(&names)));
    }
}

/// Python writes `NaN` and `Infinity`, which JSON lacks.
fn without_infinities(json: &str) -> String {
    let (mut is_quoted, mut text) = (false, String::new());
    for piece in json.split_inclusive('"') {
        text += &if is_quoted {
            piece.to_owned()
        } else {
            piece.replace("-Infinity", "null").replace("Infinity", "null").replace("NaN", "null")
        };
        is_quoted ^= piece.bytes().rev().skip(1).take_while(|&byte| byte == b'\\').count() % 2 == 0;
    }
    text
}

fn config(path: &Path, budget: &Budget) -> Result<serde_json::Value> {
    size(path)?;
    let json = text::read(path)?;
    budget.spend_on_json(json.as_bytes())?;
    serde_json::from_str(&without_infinities(&json)).map_err(|error| {
        // It may be a pointer or a page, which have remedies of their own.
        crate::read_file(path, false, budget)
            .err()
            .unwrap_or_else(|| damaged(format_args!("it isn't valid JSON: {error}")))
    })
}

/// The files that hold the weights, with indexes before their shards, and the others: further formats, quantised copies, and
/// a trainer's checkpoints and adapters.
fn weights(folder: &Path, depth: usize, budget: &Budget) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for (number, entry) in walk(folder, depth).enumerate() {
        if number == MAX_ENTRIES {
            return Err(Error::new(format_args!("the folder is past the limit of {MAX_ENTRIES} entries"))
                .help("use `--recursive`"));
        }
        let path = entry.map_err(|error| unlisted(&error))?.into_path();
        if let Some(rank) = rank(&path).filter(|_| !path.is_dir()) {
            folders.entry(paths::folder(&path).to_owned()).or_default().push((
                rank,
                extension(&path) != "json",
                path,
            ));
        }
    }
    let (mut files, mut others, mut best) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (inner, mut found) in folders {
        // ONNX's external data is often named `.bin` too.
        if found.iter().any(|file| extension(&file.2) == "onnx") {
            let is_data =
                |path: &Path| crate::read_file(path, false, budget).is_ok_and(|model| model.format.is_none());
            found.retain(|file| extension(&file.2) != "bin" || !is_data(&file.2));
        }
        found.sort();
        let above = inner.ancestors().find_map(|above| best.get(above).copied());
        let is_own_model = above.is_some()
            && (inner.join(ADAPTER).exists()
                || inner.iter().any(|name| {
                    name.to_string_lossy().starts_with("checkpoint-") && !folder.iter().any(|own| own == name)
                }));
        let rank = *best.entry(inner).or_insert(above.map_or(found[0].0, |above: u8| above.min(found[0].0)));
        let alike: Vec<_> =
            found.iter().filter(|file| file.0 == rank).map(|file| file.2.clone()).take(1000).collect();
        for (own, _, file) in found {
            if own == rank && !is_own_model && !is_copy(&file, &alike) { &mut files } else { &mut others }
                .push(file);
        }
    }
    Ok((files, others))
}

/// Whether a file holds again what some others of its format do.
fn is_copy(file: &Path, alike: &[PathBuf]) -> bool {
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let own = stem(file);
    match &*extension(file) {
        // As `model_quantized` is beside `model`.
        "onnx" | "tflite" => alike.iter().any(|other| {
            own.strip_prefix(&stem(other)).is_some_and(|rest| rest.starts_with(['_', '-', '.']))
        }),
        "gguf" => alike.first().is_some_and(|first| {
            first != file && Numbered::of(file).is_none_or(|set| Numbered::of(first) != Some(set))
        }),
        _ => own.starts_with("consolidated") && alike.iter().any(|other| stem(other).starts_with("model")),
    }
}

/// The place of a file's format among those that a folder may hold, if its name is that of weights or their index.
fn rank(path: &Path) -> Option<u8> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    let name =
        name.split_once(".index.").filter(|_| extension(path) == "json").map_or(&*name, |(name, _)| name);
    let rank = match name.rsplit_once('.')?.1 {
        "safetensors" | "sft" => 0,
        "bin" | "ckpt" | "pt" | "pth" => 1,
        "onnx" => 2,
        "gguf" => 3,
        "tflite" => 4,
        _ => return None,
    };
    (rank == 0 || !NOT_WEIGHTS.iter().any(|start| name.starts_with(start))).then_some(rank)
}

fn doubts(folder: &Path, model: &Model) -> Vec<String> {
    let mut doubts = Vec::new();
    if model.configs.is_empty() {
        doubts.push("it has no model's configuration; `--recursive` tells what each file is".into());
    } else if model.files.is_empty() {
        doubts.push("it has no weights".into());
    }
    let components = model.configs.get(PIPELINE).and_then(serde_json::Value::as_object).into_iter().flatten();
    for (name, _) in
        components.filter(|(name, class)| class[1].is_string() && !name.contains(['/', '\\', '.']))
    {
        let has_weights = || {
            model.files.iter().any(|file| file.strip_prefix(name).is_some_and(|rest| rest.starts_with('/')))
        };
        if !folder.join(name).is_dir() {
            doubts.push(format!("the pipeline's `{name}` has no folder"));
        } else if folder.join(name).join(CONFIG).exists() && !has_weights() {
            doubts.push(format!("the pipeline's `{name}` has no weights"));
        }
    }
    let files: BTreeSet<_> = model.files.iter().collect();
    let is_variant = |file: &&String| {
        ["fp16", "bf16", "non_ema", "ema"].iter().any(|variant| {
            file.split_once(&format!(".{variant}."))
                .is_some_and(|(stem, end)| files.contains(&format!("{stem}.{end}")))
        })
    };
    doubts.extend(
        model
            .files
            .iter()
            .find(is_variant)
            .map(|file| format!("the totals also count variants such as `{file}`")),
    );
    doubts
}

fn walk(folder: &Path, depth: usize) -> impl Iterator<Item = walkdir::Result<DirEntry>> + use<> {
    // In Hugging Face's cache, a snapshot has a link with the real name for each blob.
    let is_blobs =
        |entry: &DirEntry| entry.file_name() == "blobs" && entry.path().with_file_name("snapshots").is_dir();
    let is_shown = move |entry: &DirEntry| {
        entry.depth() == 0 || !(entry.file_name().as_encoded_bytes().starts_with(b".") || is_blobs(entry))
    };
    WalkDir::new(folder).max_depth(depth).sort_by_file_name().into_iter().filter_entry(is_shown)
}

fn unlisted(error: &walkdir::Error) -> Error {
    Error::new(format_args!("can't list a folder: {error}"))
}
