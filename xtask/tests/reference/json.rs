//! The tables of JSON keys. The markers `json-CRATE-TYPE` get the fields of a struct that derives `Serialize`.

use opsheet_base::generated::Output;
use opsheet_base::markdown::table;
use quote::ToTokens;
use regex::Regex;
use syn::{Attribute, ItemStruct};

use crate::Manual;
use crate::items::{Items, paragraphs};

pub(crate) fn outputs(manual: &Manual, items: &Items) -> Vec<Output> {
    let mut outputs = Vec::new();
    for name in manual.markers_after("json-") {
        let (crate_name, type_name) = name.split_once('-').unwrap();
        let rows = rows(items, crate_name, serialized(items, crate_name, type_name));
        outputs.push(manual.block(&format!("json-{name}"), table(&["Key", "Meaning"], rows)));
    }
    outputs
}

fn rows(items: &Items, crate_name: &str, definition: &ItemStruct) -> Vec<Vec<String>> {
    let type_name = &definition.ident;
    assert!(!words_in(&definition.attrs, "serde").contains("rename_all"), "`{type_name}` renames its fields");
    let renamed = Regex::new(r#"\brename = "([^"]+)""#).unwrap();

    let mut found = Vec::new();
    for field in &definition.fields {
        let options = words_in(&field.attrs, "serde");
        let has = |option: &str| options.split([' ', '(', ')', ',']).any(|word| word == option);
        if has("skip") || has("skip_serializing") {
            continue;
        }
        if has("flatten") {
            let written = field.ty.to_token_stream().to_string();
            let inner = written.rsplit(' ').find(|word| word.starts_with(char::is_uppercase)).unwrap();
            found.extend(rows(items, crate_name, serialized(items, crate_name, inner)));
            continue;
        }

        let key = match renamed.captures(&options) {
            Some(name) => name[1].to_owned(),
            None => field.ident.as_ref().unwrap().to_string(),
        };
        let Some(meaning) = paragraphs(&field.attrs).into_iter().next() else {
            panic!("`{type_name}::{key}` has no doc comment");
        };
        let optional = if has("skip_serializing_if") { ", optional" } else { "" };
        found.push(vec![format!("`{key}`{optional}"), meaning]);
    }
    found
}

/// The struct of this name that derives `Serialize`: the crate's own, or else the only one in the workspace.
fn serialized<'i>(items: &'i Items, crate_name: &str, type_name: &str) -> &'i ItemStruct {
    let mut candidates: Vec<_> = items.structs.iter().filter(|found| found.item.ident == type_name).collect();
    candidates.retain(|found| words_in(&found.item.attrs, "derive").contains("Serialize"));
    if candidates.iter().any(|found| found.crate_name == crate_name) {
        candidates.retain(|found| found.crate_name == crate_name);
    }
    assert_eq!(candidates.len(), 1, "`{crate_name}` must have one `{type_name}` that derives `Serialize`");
    &candidates[0].item
}

/// The tokens of all attributes with this name.
fn words_in(attributes: &[Attribute], name: &str) -> String {
    let named = attributes.iter().filter(|attribute| attribute.path().is_ident(name));
    named.map(|attribute| attribute.meta.to_token_stream().to_string()).collect::<Vec<_>>().join(" ")
}
