//! The constants and structs of opsheet's own source, with their doc comments.

use std::fs;
use std::path::Path;

use syn::{Attribute, Expr, Item, ItemConst, ItemStruct, Lit, Meta};

/// An item, and the crate's folder name. The command line's crate is `cli`.
pub(crate) struct InCrate<T> {
    pub(crate) crate_name: String,
    pub(crate) item: T,
}

#[derive(Default)]
pub(crate) struct Items {
    pub(crate) constants: Vec<InCrate<ItemConst>>,
    pub(crate) structs: Vec<InCrate<ItemStruct>>,
}

pub(crate) fn read(root: &Path) -> Items {
    let mut crates = vec![("cli".to_owned(), root.join("xtask"))];
    for entry in fs::read_dir(root.join("xtask/crates")).unwrap().map(Result::unwrap) {
        crates.push((entry.file_name().into_string().unwrap(), entry.path()));
    }
    crates.sort();

    let mut items = Items::default();
    for (crate_name, folder) in crates {
        for path in crate::files_in(&folder.join("src"), "rs") {
            let file = syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap();
            for item in file.items {
                let crate_name = crate_name.clone();
                match item {
                    Item::Const(item) => items.constants.push(InCrate { crate_name, item }),
                    Item::Struct(item) => items.structs.push(InCrate { crate_name, item }),
                    _ => {}
                }
            }
        }
    }
    items
}

/// The paragraphs of a doc comment, each as the text of a table's cell.
pub(crate) fn paragraphs(attributes: &[Attribute]) -> Vec<String> {
    let mut lines = Vec::new();
    for attribute in attributes {
        if let Meta::NameValue(pair) = &attribute.meta
            && pair.path.is_ident("doc")
            && let Expr::Lit(literal) = &pair.value
            && let Lit::Str(line) = &literal.lit
        {
            lines.push(line.value().trim().to_owned());
        }
    }

    let paragraphs = lines.split(String::is_empty).filter(|paragraph| !paragraph.is_empty());
    paragraphs
        .map(|lines| lines.join(" ").replace("[`", "`").replace("`]", "`").replace('|', "\\|"))
        .collect()
}
