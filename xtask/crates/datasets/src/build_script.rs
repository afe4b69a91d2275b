//! The entry point for `build.rs`.

use std::path::{Path, PathBuf};

use opsheet_base::Result;
use opsheet_base::build_script::{run, write};
use proc_macro2::TokenStream;
use quote::quote;

use crate::lock::{Entry, Lock};
use crate::registry::{Dataset, Hub, Registry};
use crate::statistics::Statistics;

/// Reads a dataset registry in a build script, and writes `datasets.rs` to `OUT_DIR`, for `include!`.
///
/// The file has the constants `TOKENIZER` and `DATASETS`, their types, and the function `dataset`. The figures are
/// those of the lock file; no data is read.
///
/// The path is relative to the package. Cargo is told to run the script again when a file that was read changes,
/// and a mistake in the registry fails the build with its place.
///
/// ```no_run
/// opsheet_datasets::build("datasets.toml");
/// ```
pub fn build(registry: impl AsRef<Path>) {
    run(|| generate(registry.as_ref()));
}

/// Returns the lock file, which may not exist yet.
fn generate(path: &Path) -> Result<Vec<PathBuf>> {
    let registry = Registry::read(path)?;
    let lock = Lock::read(&registry.lock_path())?;
    write("datasets.rs", &code(&registry, &lock).to_string())?;
    Ok(vec![registry.lock_path()])
}

pub(crate) fn code(registry: &Registry, lock: &Lock) -> TokenStream {
    let tokenizer = &registry.settings.tokenizer;
    let types = types();
    let rows = registry.datasets.iter().map(|dataset| row(dataset, lock.figures(dataset)));
    quote! {
        #types

        /// The hub id or the folder of the tokenizer.
        #[allow(dead_code, unreachable_pub)]
        pub const TOKENIZER: &str = #tokenizer;

        /// Every dataset, in the order of the table.
        #[allow(dead_code, unreachable_pub, clippy::unreadable_literal, clippy::invisible_characters, clippy::approx_constant)]
        pub const DATASETS: &[Dataset] = &[#(#rows),*];

        /// The dataset of this name, or else the first with this id on either hub.
        #[allow(dead_code, unreachable_pub)]
        #[must_use]
        pub fn dataset(name: &str) -> ::core::option::Option<&'static Dataset> {
            let has_id = |dataset: &&Dataset| dataset.hf.into_iter().chain(dataset.modelscope).any(|id| id == name);
            DATASETS.iter().find(|dataset| dataset.name == name).or_else(|| DATASETS.iter().find(has_id))
        }
    }
}

fn types() -> TokenStream {
    let common = quote! {
        #[derive(Debug, Clone, Copy, PartialEq)]
        #[non_exhaustive]
        #[allow(dead_code, unreachable_pub)]
    };
    let (text, texts) = (quote!(::core::option::Option<&'static str>), quote!(&'static [&'static str]));
    quote! {
        /// A dataset of the registry.
        #common
        pub struct Dataset {
            /// Its name, or else an id or its first path.
            pub name: &'static str,
            /// Its id on Hugging Face.
            pub hf: #text,
            /// The revision there.
            pub hf_revision: #text,
            /// Its id on the other hub.
            pub modelscope: #text,
            /// The revision there.
            pub modelscope_revision: #text,
            /// Its local paths and globs, from the registry's folder.
            pub paths: #texts,
            /// The globs that choose its files on a hub.
            pub files: #texts,
            /// Its subsets; the default one if the registry names none.
            pub subsets: &'static [Subset],
            /// Its tags.
            pub tags: #texts,
            /// Whether it is too large to be measured.
            pub huge: bool,
            /// Its figures, if it has been measured.
            pub figures: ::core::option::Option<Figures>,
        }

        /// A part of a dataset.
        #common
        pub struct Subset {
            /// Its name in the table.
            pub name: &'static str,
            /// Its name on the hub.
            pub subset: &'static str,
            /// Its splits.
            pub splits: #texts,
            /// Its column mapping, as pairs of role and column.
            pub columns: &'static [(&'static str, &'static str)],
        }

        /// A dataset's size, and its rows' lengths in tokens.
        #common
        pub struct Figures {
            /// The rows that were counted.
            pub rows: u64,
            /// The rows that weren't.
            pub skipped: u64,
            /// The sum of the lengths.
            pub total: u64,
            /// Their mean.
            pub mean: f64,
            /// Their standard deviation.
            pub std: f64,
            /// The shortest.
            pub min: u64,
            /// The longest.
            pub max: u64,
            /// The median.
            pub p50: u64,
            /// The 90th percentile.
            pub p90: u64,
            /// The 99th percentile.
            pub p99: u64,
        }
    }
}

fn row(dataset: &Dataset, entry: Option<&Entry>) -> TokenStream {
    let (name, paths, files, tags, huge) =
        (dataset.name(), &*dataset.path, &*dataset.files, &*dataset.tags, dataset.huge);
    let text = |text: Option<&str>| optional(text.map(|text| quote!(#text)));
    let [(hf, hf_revision), (modelscope, modelscope_revision)] = [Hub::HuggingFace, Hub::ModelScope]
        .map(|hub| dataset.on(hub).unzip())
        .map(|(id, revision)| (text(id), text(revision.flatten())));
    let names = dataset.subsets.iter().map(|subset| subset.0.name.as_str()).chain(["default"]);
    let subsets = dataset.parts().into_iter().zip(names).map(|(part, name)| {
        let (subset, splits) = (part.subset.unwrap_or(name), part.splits);
        let columns = part.columns.iter().map(|(role, column)| quote!((#role, #column)));
        quote!(Subset { name: #name, subset: #subset, splits: &[#(#splits),*], columns: &[#(#columns),*] })
    });
    let is_finite = |entry: &&Entry| entry.tokens.mean.is_finite() && entry.tokens.std.is_finite();
    let figures = optional(entry.filter(is_finite).map(|Entry { rows, skipped, tokens: Statistics { total, mean, std, min, max, p50, p90, p99 }, .. }| {
        quote!(Figures { rows: #rows, skipped: #skipped, total: #total, mean: #mean, std: #std, min: #min, max: #max, p50: #p50, p90: #p90, p99: #p99 })
    }));
    quote! {
        Dataset {
            name: #name, hf: #hf, hf_revision: #hf_revision, modelscope: #modelscope, modelscope_revision: #modelscope_revision,
            paths: &[#(#paths),*], files: &[#(#files),*], subsets: &[#(#subsets),*], tags: &[#(#tags),*], huge: #huge,
            figures: #figures,
        }
    }
}

fn optional(value: Option<TokenStream>) -> TokenStream {
    value.map_or_else(
        || quote!(::core::option::Option::None),
        |value| quote!(::core::option::Option::Some(#value)),
    )
}
