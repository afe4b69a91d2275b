//! Resolves a path in the registry to the code that it names.

use opsheet_base::{Error, Result};
use opsheet_engine::Function;
use opsheet_source::rust::{Def, ModuleId, Namespace};

use super::frontend::{Item, Rust};
use super::types;
use crate::language::{Code, Handler};
use crate::named::UNUSED_REMEDY;

/// Finds the code at a path from the crate's root. Unless the path must be exact, a type's name alone is enough.
pub(super) fn handler(rust: &mut Rust<'_, '_>, text: &str, is_exact: bool) -> Result<Handler> {
    let path = segments(text);
    let defs =
        if is_exact { lookup(rust, ModuleId::ROOT, &path) } else { templated(rust, ModuleId::ROOT, text) };
    if defs.is_empty() {
        return Err(missing(rust, &path));
    }

    let mut features = Vec::new();
    if let [Def::Function(id)] = defs[..] {
        let function = &rust.tree[id];
        features = [rust.tree.features(function.module), &function.features].concat();
    }

    let inside = path.iter().skip_while(|name| *name == "crate").map(|name| raw_if_keyword(name));
    let path = ["crate".to_owned()].into_iter().chain(inside).collect::<Vec<_>>().join("::");
    Ok(Handler { code: code_of(rust, &defs), path: Some(path), features })
}

pub(super) fn code_of(rust: &mut Rust<'_, '_>, defs: &[Def]) -> Vec<Code> {
    let code = defs.iter().filter_map(|def| match *def {
        Def::Function(id) => Some(Code::Value(rust.function(id).into())),
        Def::Type(id) => rust.tree.unalias(id).map(|id| Code::Value(types::named(rust.tree, id, Vec::new()))),
        Def::Constant(id) => Some(Code::Computed(Function::new(rust.number(Item::Constant(id))))),
        _ => None,
    });
    code.collect()
}

/// Resolves a rule's filled `code` template. It is tried from the registration's module, then from the crate's root,
/// and last as the only type of that name that has an `impl`, which may be a type of another crate.
pub(super) fn templated(rust: &mut Rust<'_, '_>, module: ModuleId, text: &str) -> Vec<Def> {
    let path = segments(text);
    for start in [module, ModuleId::ROOT] {
        let defs = lookup(rust, start, &path);
        if !defs.is_empty() {
            return defs;
        }
    }

    if let [owner, name] = &path[..] {
        let owners = rust.tree.types_named(owner).to_vec();
        let members = owners.into_iter().flat_map(|id| rust.tree.associated(id, name));
        let functions: Vec<_> = members.filter(|def| def.function().is_some()).collect();
        if !functions.is_empty() {
            return functions;
        }
    }

    let named = rust.tree.types_named(path.last().map_or("", String::as_str)).iter();
    let implemented: Vec<_> =
        named.filter(|&&id| rust.tree.is_implemented(id)).map(|&id| Def::Type(id)).collect();
    if implemented.len() == 1 { implemented } else { Vec::new() }
}

/// Checks that every path in `[code]` exists, since a mistyped one would silently change the table.
pub(super) fn check_lists(rust: &mut Rust<'_, '_>) -> Result<()> {
    let registry = rust.request.registry;
    let code = &registry.schema.code;
    if code.optional {
        return Ok(());
    }

    rust.tree.expand_all_impls(|_, _| true);
    let tree = &*rust.tree;
    let lists = [(&code.traits, true), (&code.run_methods, true), (&code.skip, false), (&code.stubs, false)];
    for (list, is_of_traits) in lists {
        let Some(list) = list else { continue };

        let mut paths = Vec::new();
        if is_of_traits {
            for block in tree.impls() {
                let provided = block.of_trait.iter().flat_map(|&id| &tree[id].members);
                paths.extend(
                    block.members.iter().chain(provided).map(|(name, _)| rust.trait_method_path(block, name)),
                );
            }
        } else {
            paths.extend(tree.functions(0).map(|id| tree.function_path(id)));
        }

        if let Some(pattern) =
            list.get_ref().iter().find(|pattern| !paths.iter().any(|path| pattern.holds(path)))
        {
            let noun =
                if is_of_traits { "implemented trait or trait method" } else { "function, type or module" };
            let error = registry.file.error(list, format_args!("the crate has no {noun} `{pattern}`"));
            return Err(error
                .help(UNUSED_REMEDY)
                .suggest(&pattern.to_string(), paths.iter().flatten().map(String::as_str)));
        }
    }
    Ok(())
}

fn segments(text: &str) -> Vec<String> {
    text.split("::").map(|name| name.trim().trim_start_matches("r#").to_owned()).collect()
}

fn raw_if_keyword(name: &str) -> String {
    if syn::parse_str::<syn::Ident>(name).is_ok() || name == "self" {
        name.to_owned()
    } else {
        format!("r#{name}")
    }
}

/// Returns the functions and constants at a path, or else the types.
fn lookup(rust: &mut Rust<'_, '_>, module: ModuleId, path: &[String]) -> Vec<Def> {
    for namespace in [Namespace::Value, Namespace::Type] {
        let mut defs = rust.tree.resolve(module, path, namespace);
        defs.retain(|def| matches!(def, Def::Function(_) | Def::Type(_) | Def::Constant(_)));
        if !defs.is_empty() {
            return defs;
        }
    }
    Vec::new()
}

fn missing(rust: &Rust<'_, '_>, path: &[String]) -> Error {
    let known: Vec<_> = rust.tree.functions(0).map(|id| rust.tree.function_path(id)).collect();
    let error = Error::new("doesn't exist");
    let error = match known.iter().find(|other| other.last() == path.last()) {
        Some(other) => error.help(format_args!("did you mean `{}`?", other.join("::"))),
        None => {
            error.help("give the path of a function or type from the crate's root, as `module::function`")
        }
    };

    let known: Vec<_> = known.iter().map(|other| other.join("::")).collect();
    error.suggest(path.join("::").trim_start_matches("crate::"), known.iter().map(String::as_str))
}
