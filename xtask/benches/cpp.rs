//! Times the recipes for C++ beside tree-sitter, which only parses the same files on one thread.
//!
//! It takes the folders of checkouts of ONNX Runtime and llama.cpp.

mod timing;

use std::env;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, anyhow, bail};
use opsheet_base::{files, text};

fn main() -> Result<()> {
    let folders: Vec<PathBuf> =
        env::args().skip(1).filter(|word| word != "--bench").map(PathBuf::from).collect();
    let [onnxruntime, llama] = &folders[..] else {
        bail!("give the folders of ONNX Runtime and of llama.cpp");
    };

    timing::print_header("tree-sitter")?;
    let provider = ["onnxruntime/core/providers/cpu", "onnxruntime/contrib_ops/cpu"];
    compare("onnxruntime-cpu", onnxruntime, &provider)?;
    for backend in ["ggml-cuda", "ggml-vulkan"] {
        compare(backend, llama, &[&format!("ggml/src/{backend}")])?;
    }
    Ok(())
}

fn compare(recipe: &str, checkout: &Path, folders: &[&str]) -> Result<()> {
    let mut texts = Vec::new();
    for folder in folders {
        for file in files::walk(&checkout.join(folder), |_| true)? {
            if opsheet_source::cpp::is_code(&file) {
                texts.push(text::read_source(&file)?);
            }
        }
    }

    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_cpp::LANGUAGE.into()).map_err(|error| anyhow!("{error}"))?;
    let arguments =
        ["ops".as_ref(), "--recipe".as_ref(), recipe.as_ref(), "--source".as_ref(), checkout.as_os_str()];

    timing::compare(recipe, &arguments, || {
        let start = Instant::now();
        for text in &texts {
            std::hint::black_box(parser.parse(text, None));
        }
        Ok(start.elapsed().as_secs_f64())
    })
}
