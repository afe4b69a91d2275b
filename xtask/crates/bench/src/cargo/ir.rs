//! Sharing a crate's LLVM IR among the Rust modules whose functions it is.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use crate::Line;

/// The bytes of the functions in the `.ll` files, by module. Generic code counts for the module that defines it.
pub(super) fn by_module(files: &[PathBuf], topic: &str) -> Vec<Line> {
    let mut sizes = BTreeMap::new();
    let texts = files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "ll"));
    for text in texts.filter_map(|file| File::open(file).ok()) {
        add(BufReader::new(text), &mut sizes);
    }
    sizes
        .iter()
        .map(|(module, &size)| Line::bytes(&format!("{topic}/module/{module}"), "bytes .ll", size))
        .collect()
}

/// rustc writes each function's path in a comment above it, unless its name isn't mangled.
fn add(text: impl BufRead, sizes: &mut BTreeMap<String, u64>) {
    let (mut module, mut size) = (None, None);
    for line in text.split(b'\n').map_while(Result::ok) {
        let length = line.len() as u64 + 1;
        match (&mut size, line.trim_ascii_end()) {
            (Some(so_far), b"}") => {
                *sizes.entry(module.take().unwrap_or_else(|| "-".into())).or_default() += *so_far + length;
                size = None;
            }
            (Some(so_far), _) => *so_far += length,
            (None, line) if line.starts_with(b"define ") => size = Some(length),
            (None, line) if line.starts_with(b"; Function Attrs:") => {}
            (None, line) => {
                module = line.strip_prefix(b"; ").and_then(|path| module_of(str::from_utf8(path).ok()?));
            }
        }
    }
}

/// The crate and its top module: `demo::conv` for `<demo::conv::Window as core::fmt::Debug>::fmt`.
fn module_of(function: &str) -> Option<String> {
    let mut paths = function.split("::{").next()?.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c));
    let path = paths.find(|path| path.trim_matches(':').contains("::"))?;
    let is_in_module = path.matches("::").count() > 1;
    let mut names = path.split("::");
    let (first, second) = (names.next()?, names.next()?);
    Some(if is_in_module && second.starts_with(char::is_lowercase) {
        format!("{first}::{second}")
    } else {
        first.into()
    })
}

#[cfg(test)]
mod tests {
    use super::module_of;

    #[test]
    fn a_function_belongs_to_the_top_module_of_its_path_or_its_type() {
        for (function, module) in [
            ("demo::conv::window::size", "demo::conv"),
            ("demo::run", "demo"),
            ("demo::run::{{closure}}", "demo"),
            ("demo::conv::run::{{closure}}", "demo::conv"),
            ("demo::Node::new", "demo"),
            ("<&demo::conv::Window as core::fmt::Debug>::fmt", "demo::conv"),
            ("<T as alloc::string::ToString>::to_string", "alloc::string"),
            ("core::slice::<impl [T]>::iter", "core::slice"),
        ] {
            assert_eq!(module_of(function).as_deref(), Some(module), "{function}");
        }
    }
}
