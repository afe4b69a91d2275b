//! Every path by which a crate's items are reached, and the one that each type is listed under.

use opsheet_base::{Error, Result};
use opsheet_source::rust::{Def, Export, Exports, ModuleId, Tree, TypeId, attributes, plain};
use rustc_hash::{FxHashMap, FxHashSet};

use super::attributes::{deprecation, hiding, is_built, procedural};
use super::{Exposure, Request};
use crate::item::split;
use crate::unnamed::is_nameless;
use crate::{Access, Deprecation};

/// Paths in one crate's API, counting each re-export.
///
/// Modules that re-export each other multiply them.
///
/// Limit on APIs: refused.
const MAX_PATHS: usize = 500_000;

/// One path of one thing.
pub(super) struct Route<'a> {
    pub(super) exposure: Exposure,
    pub(super) def: Def,
    /// The `use` that gives it this name.
    pub(super) import: Option<&'a syn::Item>,
}

/// Where each type that has a path is listed.
pub(super) type Homes = FxHashMap<TypeId, Exposure>;

pub(super) fn all<'a>(tree: &Tree<'a>, exports: &Exports<'a>, request: &Request) -> Result<Vec<Route<'a>>> {
    let name = &request.library.name;
    let root = Exposure {
        path: name.clone(),
        access: Access::Public,
        deprecated: deprecation(tree.file_attributes(ModuleId::ROOT)),
    };

    let mut routes = vec![Route { exposure: root.clone(), def: Def::Module(ModuleId::ROOT), import: None }];
    let mut pending = vec![(root, vec![ModuleId::ROOT])];
    while let Some((outer, modules)) = pending.pop() {
        let Some(&module) = modules.last() else { continue };
        for (name, export) in
            exports.of(module).chain(exports.opaque_globs(module).iter().map(|glob| ("*", glob)))
        {
            let Some(exposure) = exposure_of(tree, exports, &outer, name, export) else { continue };
            if !request.wants(&exposure) {
                continue;
            }

            if let Def::Module(inner) = export.def
                && !modules.contains(&inner)
            {
                pending.push((exposure.clone(), [&modules[..], &[inner]].concat()));
            }
            routes.push(Route { exposure, def: export.def.clone(), import: export.import });
        }
        if routes.len() > MAX_PATHS {
            let cause = format!("the crate's re-exports make more than the limit of {MAX_PATHS} paths");
            return Err(Error::new(cause).in_file(&request.library.root));
        }
    }

    if request.show_all {
        let reached: FxHashSet<_> = routes.iter().map(|route| route.def.clone()).collect();
        for definition in exports
            .definitions
            .iter()
            .filter(|definition| !reached.contains(&definition.def) && !tree.is_block(definition.module))
        {
            let path =
                [vec![name.clone()], tree.module_path(definition.module), vec![definition.name.clone()]]
                    .concat();
            let exposure = Exposure {
                path: path.join("::"),
                access: Access::Private,
                deprecated: deprecation(attributes(definition.item)),
            };
            routes.push(Route { exposure, def: definition.def.clone(), import: None });
        }
    }
    Ok(routes)
}

/// The exposure of an export, unless it is a variant that the build lacks.
fn exposure_of<'a>(
    tree: &Tree<'a>,
    exports: &Exports<'a>,
    outer: &Exposure,
    name: &str,
    export: &Export<'a>,
) -> Option<Exposure> {
    let owner = match export.def {
        Def::Variant(id, _) => exports.definition(&Def::Type(id)).map(|definition| definition.item),
        _ => None,
    };

    let attrs = match (&export.def, owner) {
        (&Def::Variant(id, index), Some(syn::Item::Enum(item))) => {
            let mut built = item.variants.iter().filter(|variant| is_built(&variant.attrs));
            &built.find(|variant| plain(&variant.ident) == tree[id].variants[index])?.attrs
        }
        _ => exports.definition(&export.def).map_or(&[][..], |definition| attributes(definition.item)),
    };

    let in_file = match export.def {
        Def::Module(module) if module != ModuleId::ROOT => tree.file_attributes(module),
        _ => &[],
    };
    let through = if export.is_hidden { Access::Hidden } else { Access::Public };
    let on_import = export.import.and_then(|item| deprecation(attributes(item)));
    let special = match &export.def {
        Def::Type(id) if name == "_" => Some(format!("<use {}>", tree[*id].name)),
        Def::Foreign(path) if name == "_" => Some(format!("<use {}>", path.last()?)),
        _ => procedural(attrs).and_then(|(_, derived)| derived),
    };

    Some(Exposure {
        path: format!("{}::{}", outer.path, special.as_deref().unwrap_or(name)),
        access: outer.access.max(through).max(hiding(attrs)).max(hiding(in_file)),
        deprecated: on_import
            .or_else(|| deprecation(attrs))
            .or_else(|| deprecation(in_file))
            .or_else(|| inherited(tree, exports, &export.def)),
    })
}

/// The deprecation of the nearest module around a definition that has one.
fn inherited(tree: &Tree<'_>, exports: &Exports<'_>, def: &Def) -> Option<Deprecation> {
    let start = exports.definition(def)?.module;
    let mut modules =
        std::iter::successors(Some(start), |&module| Some(exports.definition(&Def::Module(module))?.module));
    modules.find_map(|module| {
        let outer = exports
            .definition(&Def::Module(module))
            .and_then(|definition| deprecation(attributes(definition.item)));
        outer.or_else(|| deprecation(tree.file_attributes(module)))
    })
}

/// Chooses the path that each type is listed under. The choice doesn't depend on where a type is defined, so that
/// moving it changes no snapshot.
pub(super) fn homes(tree: &Tree<'_>, routes: &[Route<'_>]) -> Homes {
    let mut homes = Homes::default();
    for Route { exposure, def, .. } in routes {
        let Def::Type(id) = *def else { continue };
        if is_nameless(&exposure.path) {
            continue;
        }
        let rank = |Exposure { path, access, deprecated }: &Exposure| {
            let is_renamed = split(path).1 != tree[id].name;
            let is_in_prelude = path.contains("::prelude::");
            let depth = path.matches("::").count();
            (*access, deprecated.is_some(), is_renamed, is_in_prelude, depth, path.clone())
        };
        let home = homes.entry(id).or_insert_with(|| exposure.clone());
        if rank(exposure) < rank(home) {
            *home = exposure.clone();
        }
    }
    homes
}
