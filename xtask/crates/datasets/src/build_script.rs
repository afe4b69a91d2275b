//! The entry point for `build.rs`.

use std::path::{Path, PathBuf};

use opsheet_base::Result;
use opsheet_base::build_script::{run, write};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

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

/// Writes the code, and returns the path of the lock file for Cargo to watch, since that file may not exist yet.
fn generate(path: &Path) -> Result<Vec<PathBuf>> {
    let registry = Registry::read(path)?;
    let lock = Lock::read(&registry.lock_path())?;
    write("datasets.rs", &code(&registry, &lock).to_string())?;
    Ok(vec![registry.lock_path()])
}

/// The Rust code that describes a registry: its types, its constants and a lookup function.
pub(crate) fn code(registry: &Registry, lock: &Lock) -> TokenStream {
    let tokenizer = &registry.settings.tokenizer;
    let types = types();
    let rows = registry.datasets.iter().map(|dataset| dataset_literal(dataset, lock.figures(dataset)));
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
    let optional_text = quote!(::core::option::Option<&'static str>);
    let texts = quote!(&'static [&'static str]);

    quote! {
        /// A dataset of the registry.
        #common
        pub struct Dataset {
            /// Its name, or else an id or its first path.
            pub name: &'static str,
            /// Its id on Hugging Face.
            pub hf: #optional_text,
            /// The revision there.
            pub hf_revision: #optional_text,
            /// Its id on the other hub.
            pub modelscope: #optional_text,
            /// The revision there.
            pub modelscope_revision: #optional_text,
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

fn dataset_literal(dataset: &Dataset, entry: Option<&Entry>) -> TokenStream {
    let name = dataset.name();
    let paths = &*dataset.path;
    let files = &*dataset.files;
    let tags = &*dataset.tags;
    let huge = dataset.huge;
    let (hf, hf_revision) = id_and_revision(dataset, Hub::HuggingFace);
    let (modelscope, modelscope_revision) = id_and_revision(dataset, Hub::ModelScope);
    let subsets = subset_literals(dataset);
    let figures = optional(entry.and_then(figures_literal));

    quote! {
        Dataset {
            name: #name, hf: #hf, hf_revision: #hf_revision, modelscope: #modelscope, modelscope_revision: #modelscope_revision,
            paths: &[#(#paths),*], files: &[#(#files),*], subsets: &[#(#subsets),*], tags: &[#(#tags),*], huge: #huge,
            figures: #figures,
        }
    }
}

fn id_and_revision(dataset: &Dataset, hub: Hub) -> (TokenStream, TokenStream) {
    let (id, revision) = dataset.on(hub).unzip();
    (optional(id), optional(revision.flatten()))
}

fn subset_literals(dataset: &Dataset) -> Vec<TokenStream> {
    let names = dataset.subsets.iter().map(|subset| subset.0.name.as_str()).chain(["default"]);

    let mut literals = Vec::new();
    for (part, name) in dataset.parts().into_iter().zip(names) {
        let subset = part.subset.unwrap_or(name);
        let splits = part.splits;
        let columns = part.columns.iter().map(|(role, column)| quote!((#role, #column)));
        literals.push(quote! {
            Subset { name: #name, subset: #subset, splits: &[#(#splits),*], columns: &[#(#columns),*] }
        });
    }
    literals
}

/// Returns `None` if an edited lock file has `nan` or `inf`, for which Rust has no literal.
fn figures_literal(entry: &Entry) -> Option<TokenStream> {
    let Entry { rows, skipped, tokens, .. } = entry;
    let Statistics { total, mean, std, min, max, p50, p90, p99 } = tokens;
    if !mean.is_finite() || !std.is_finite() {
        return None;
    }

    Some(quote! {
        Figures {
            rows: #rows, skipped: #skipped, total: #total, mean: #mean, std: #std, min: #min, max: #max,
            p50: #p50, p90: #p90, p99: #p99
        }
    })
}

fn optional(value: Option<impl ToTokens>) -> TokenStream {
    if let Some(value) = value {
        quote!(::core::option::Option::Some(#value))
    } else {
        quote!(::core::option::Option::None)
    }
}
