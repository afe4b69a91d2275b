//! Finding the code of registrations that only name an operator, by the names of the crate's types and functions.

use std::collections::{BTreeMap, BTreeSet};

use heck::{ToSnakeCase, ToUpperCamelCase};
use opsheet_source::rust::{Def, ModuleId, Namespace, Tree};

use super::arguments::UNKNOWN;
use super::tables::Lead;

/// Methods that may return an operator's name.
const NAME_METHODS: [&str; 6] = ["op_type", "op_name", "name", "type_name", "kind", "id"];

/// The types that have an `impl`, and the functions outside one, as a `code` template would name them.
pub(super) struct Index(BTreeSet<String>);

impl Index {
    pub(super) fn new(tree: &mut Tree<'_>) -> Self {
        let functions = tree.functions(0).filter(|&id| tree[id].owner.is_none());
        let mut paths: BTreeSet<_> = functions.map(|id| tree.function_path(id).join("::")).collect();
        for id in tree.types().filter(|&id| !tree[id].impls.is_empty()).collect::<Vec<_>>() {
            let name = tree[id].name.clone();
            let module = tree.module_path(tree[id].module);
            if tree.types_named(&name).iter().all(|&other| other == id || tree[other].impls.is_empty()) {
                paths.insert(name.clone());
            }
            // A module above may export it, as `ops` does for all of its files.
            for length in 0..=module.len() {
                let path = [&module[..length], std::slice::from_ref(&name)].concat();
                if tree.resolve(ModuleId::ROOT, &path, Namespace::Type).contains(&Def::Type(id)) {
                    paths.insert(path.join("::"));
                }
            }
        }
        Self(paths)
    }

    /// Fills in the keys that a lead has left unknown. A lead whose types have no method for their name loses its
    /// names.
    pub(super) fn complete(&self, tree: &Tree<'_>, lead: &mut Lead) {
        let needs_method = take_unknown(lead, "name_method");
        let needs_code = take_unknown(lead, "code");

        if needs_method {
            let has = |name: &String, method: &str| {
                tree.types_named(name).iter().any(|&id| !tree.known_associated(id, method).is_empty())
            };
            match NAME_METHODS.iter().find(|method| lead.names.iter().all(|name| has(name, method))) {
                Some(&method) => lead.rule.keys.push(("name_method", vec![method.to_owned()])),
                None => lead.names.clear(),
            }
        }

        let has_types =
            lead.rule.keys.iter().flat_map(|(_, values)| values).any(|value| value.contains("$type"));
        let without_code = BTreeSet::from_iter(std::mem::take(&mut lead.without_code));
        let found = if needs_code { self.template(&lead.names) } else { None };

        // Where a template finds nothing, an operator would lose the code that its registration gives.
        let fits = |names: &BTreeSet<String>| {
            has_types || lead.names.difference(names).all(|name| without_code.contains(name))
        };

        if let Some((template, names)) = found
            && fits(&names)
        {
            lead.without_code = without_code.difference(&names).cloned().collect();
            lead.with_code = lead.names.len() - lead.without_code.len();
            let templates = match template.strip_suffix("::{name}") {
                Some(module) if has_types => vec![format!("{module}::{{type|name}}")],
                _ if has_types => vec!["{type}".into(), template],
                _ => vec![template],
            };
            lead.rule.keys.push(("code", templates));
        } else if has_types {
            lead.rule.keys.push(("code", vec!["{type}".into()]));
        }
    }

    /// The template that finds the code of most names, as `{name}Node` or `ops::{name:snake}` may.
    fn template(&self, names: &BTreeSet<String>) -> Option<(String, BTreeSet<String>)> {
        let mut found = BTreeMap::<String, BTreeSet<String>>::new();
        for name in names {
            let forms = [
                ("{name}", name.clone()),
                ("{name:snake}", name.to_snake_case()),
                ("{name:camel}", name.to_upper_camel_case()),
                ("{name:lower}", name.to_lowercase()),
            ];
            for (placeholder, form) in forms.iter().filter(|(_, form)| !form.is_empty()) {
                for item in self.0.iter().filter(|item| item.contains(form)) {
                    found.entry(item.replace(form, placeholder)).or_default().insert(name.clone());
                }
            }
        }

        let (template, matched) = found
            .into_iter()
            .max_by_key(|(template, names)| (names.len(), std::cmp::Reverse(template.len())))?;
        if matched.len() * 2 > names.len() { Some((template, matched)) } else { None }
    }
}

/// Removes a key whose value is still [`UNKNOWN`], and returns whether there was one.
fn take_unknown(lead: &mut Lead, key: &str) -> bool {
    let keys = &mut lead.rule.keys;
    let Some(index) = keys.iter().position(|(name, values)| *name == key && values == &[UNKNOWN]) else {
        return false;
    };
    keys.remove(index);
    true
}
