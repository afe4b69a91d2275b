//! Sharing a crate's LLVM IR among its functions and statics, and among the Rust modules that define them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;

use opsheet_base::paths;
use rustc_hash::FxHashMap;

use super::{Tally, names};
use crate::Line;
use crate::metric::{Detail, IR_BYTES};

/// The prefixes of the constants that rustc generates. Each constant counts for the first item that uses it.
const ANONYMOUS: [&str; 5] = ["anon.", "vtable.", "str.", "switch.table.", "__rustc_debug"];

/// A function or a global variable.
struct Item {
    symbol: String,
    bytes: u64,
    /// The anonymous constants that it refers to.
    uses: Vec<String>,
}

/// The lines for the `.ll` files among some, with at most `limit` functions. Generic code counts for the module that
/// defines it.
pub(crate) fn lines(files: &[PathBuf], topic: &str, limit: usize) -> io::Result<Vec<Line>> {
    let mut functions = Tally::default();
    let mut modules = BTreeMap::<String, u64>::new();
    // rustc also names the temporary files that it has removed since.
    for file in files.iter().filter(|file| paths::has_extension(file, "ll") && file.exists()) {
        for (symbol, bytes) in sizes(items(BufReader::new(File::open(file)?))?) {
            let name = names::of_symbol(&symbol);
            *modules.entry(module_of(&name).unwrap_or_else(|| "-".into())).or_default() += bytes;
            functions.add(&name, bytes);
        }
    }

    let of_module = |(module, &bytes)| Line::bytes(&format!("{topic}/module/{module}"), IR_BYTES, bytes);
    let mut lines: Vec<_> = modules.iter().map(of_module).collect();
    lines.extend(functions.lines(topic, Detail::Function, limit));
    Ok(lines)
}

fn items(text: impl BufRead) -> io::Result<Vec<Item>> {
    let mut items = Vec::<Item>::new();
    let mut is_in_function = false;
    for line in text.split(b'\n') {
        let bytes = line?;
        let line = String::from_utf8_lossy(&bytes);
        let mut symbols = symbols(&line);

        if !is_in_function {
            is_in_function = line.starts_with("define ");
            let is_variable =
                line.starts_with('@') && !line.contains(" = external ") && !line.starts_with("@llvm.");
            if !is_in_function && !is_variable {
                continue;
            }
            let Some(symbol) = symbols.next() else { continue };
            items.push(Item { symbol: symbol.to_owned(), bytes: 0, uses: Vec::new() });
        }
        if let Some(item) = items.last_mut() {
            item.bytes += bytes.len() as u64 + 1;
            item.uses.extend(symbols.filter(|symbol| is_anonymous(symbol)).map(str::to_owned));
        }
        is_in_function &= line.trim_end() != "}";
    }
    Ok(items)
}

/// The names after each `@` in a line.
fn symbols(line: &str) -> impl Iterator<Item = &str> {
    let is_end = |character: char| !character.is_ascii_alphanumeric() && !"$-._".contains(character);
    line.split('@').skip(1).filter_map(move |rest| match rest.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => rest.split(is_end).next(),
    })
}

fn is_anonymous(symbol: &str) -> bool {
    let is_hash = |rest: &str| rest.bytes().take_while(u8::is_ascii_hexdigit).count() == 32;
    symbol.strip_prefix("alloc_").is_some_and(is_hash)
        || ANONYMOUS.iter().any(|start| symbol.starts_with(start))
        || symbol.parse::<u64>().is_ok()
}

/// The bytes of each named item, with its constants.
fn sizes(items: Vec<Item>) -> Vec<(String, u64)> {
    let (anonymous, named): (Vec<_>, Vec<_>) = items.into_iter().partition(|item| is_anonymous(&item.symbol));
    let mut constants: FxHashMap<_, _> =
        anonymous.into_iter().map(|item| (item.symbol.clone(), item)).collect();

    let mut sizes = Vec::new();
    for Item { symbol, mut bytes, mut uses } in named {
        while let Some(used) = uses.pop() {
            if let Some(constant) = constants.remove(&used) {
                bytes += constant.bytes;
                uses.extend(constant.uses);
            }
        }
        sizes.push((symbol, bytes));
    }
    sizes
}

/// The crate and its top module: `demo::conv` for `<demo::conv::Window as core::fmt::Debug>::fmt`.
fn module_of(function: &str) -> Option<String> {
    let mut paths = function
        .split("::{")
        .next()?
        .split(|character: char| !character.is_alphanumeric() && !"_:".contains(character));
    let path = paths.find(|path| path.contains("::") && !path.starts_with(':'))?;

    let is_in_module = path.matches("::").count() > 1;
    let mut names = path.split("::");
    let krate = names.next()?;
    match names.next() {
        Some(module) if is_in_module && module.starts_with(char::is_lowercase) => {
            Some(format!("{krate}::{module}"))
        }
        _ => Some(krate.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::{is_anonymous, items, module_of, sizes};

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
        assert_eq!(module_of("<[u8]>::to_vec_in"), None);
    }

    #[test]
    fn only_a_hash_makes_an_allocation_anonymous() {
        assert!(is_anonymous("alloc_5f55955de67e57c79064b537689facea") && !is_anonymous("alloc_tensor"));
    }

    #[test]
    fn a_constant_counts_once_for_the_item_that_uses_it() {
        let constant = "@anon.1 = constant c\"0123456789\"\n";
        let table = "@TABLE = constant ptr @anon.1\n";
        let function = "define void @\"a$b\"() {\n  call void @f(ptr @anon.1)\n}\n";
        let text = format!(
            "{constant}{table}@ELSEWHERE = external global i8\n; a\n{function}declare void @f(ptr)\n"
        );

        let expected =
            [("TABLE".to_owned(), constant.len() + table.len()), ("a$b".to_owned(), function.len())];
        assert_eq!(
            sizes(items(text.as_bytes()).unwrap()),
            expected.map(|(name, bytes)| (name, bytes as u64))
        );
    }
}
