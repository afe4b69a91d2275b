//! The names that each module offers to other crates.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use syn::Item;

use super::lookup::{Binding, Target};
use super::nodes::{attributes, is_hidden};
use super::{Def, ModuleId, Namespace, Tree};

/// The prefix for the path of a `pub use path as _`, to give it a name that nothing shadows.
const NAMELESS: &str = "_ ";

/// What a crate's modules export, and where each thing is defined.
pub struct Exports<'a> {
    modules: Vec<BTreeMap<(String, Namespace), Export<'a>>>,
    opaque_globs: Vec<Vec<Export<'a>>>,
    /// The crate's items in the order of its modules, public or not.
    pub definitions: Vec<Definition<'a>>,
    positions: FxHashMap<Def, usize>,
}

/// One public name of a module.
#[derive(Clone)]
pub struct Export<'a> {
    /// What it refers to. An import that leads nowhere, as into a macro's output, is foreign by its written path.
    pub def: Def,
    /// The `use` that names it, if one does.
    pub import: Option<&'a Item>,
    /// Whether that `use`, or a glob that passed it on, is `#[doc(hidden)]`.
    pub is_hidden: bool,
}

/// An item, where it is written.
#[derive(Clone)]
pub struct Definition<'a> {
    /// What it defines.
    pub def: Def,
    /// The module that binds its name. That is the root for an exported macro.
    pub module: ModuleId,
    /// Its name.
    pub name: String,
    /// Its syntax.
    pub item: &'a Item,
    /// Whether it is `pub`, without a restriction.
    pub is_public: bool,
}

impl<'a> Exports<'a> {
    /// A module's public names, sorted. A name appears once for each namespace that has it.
    /// That of a `pub use Trait as _` is `_`.
    pub fn of(&self, module: ModuleId) -> impl Iterator<Item = (&str, &Export<'a>)> {
        let all = self.modules[module.0].iter();
        all.map(|((name, _), export)| (if name.starts_with(NAMELESS) { "_" } else { name.as_str() }, export))
    }

    /// The modules and enums of other crates all of whose names a module passes on.
    pub fn opaque_globs(&self, module: ModuleId) -> &[Export<'a>] {
        &self.opaque_globs[module.0]
    }

    /// The item that defines something.
    pub fn definition(&self, def: &Def) -> Option<&Definition<'a>> {
        self.positions.get(def).map(|&position| &self.definitions[position])
    }

    fn is_public(&self, def: &Def) -> bool {
        match def {
            Def::Foreign(_) | Def::Variant(..) | Def::Module(ModuleId::ROOT) => true,
            _ => self.definition(def).is_some_and(|definition| definition.is_public),
        }
    }
}

impl<'a> Tree<'a> {
    /// What every module exports, through renames, globs and cycles. A name that a module binds shadows a glob's,
    /// even if it is private.
    pub fn exports(&mut self) -> Exports<'a> {
        let modules: Vec<_> = (0..self.modules.len()).map(ModuleId).collect();
        let definitions: Vec<_> = modules.iter().flat_map(|&module| self.definitions(module)).collect();
        let positions = definitions.iter().map(|definition| definition.def.clone()).zip(0..).collect();
        let mut exports = Exports { modules: Vec::new(), opaque_globs: Vec::new(), definitions, positions };

        let mut tables = Vec::new();
        let mut readers = vec![Vec::new(); modules.len()];
        for &module in &modules {
            let mut table = self.named(module, &exports);
            let mut opaque = Vec::new();
            for glob in self.modules[module.0].globs.clone().into_iter().filter(Binding::is_public) {
                for export in self.imported(module, &glob, Namespace::Type) {
                    match export.def {
                        Def::Module(source) => readers[source.0].push((module, export.is_hidden)),
                        Def::Type(id) => {
                            for (index, name) in self[id].variants.iter().enumerate() {
                                let variant = Export { def: Def::Variant(id, index), ..export.clone() };
                                table.entry((name.clone(), Namespace::Type)).or_insert(Some(variant));
                            }
                        }
                        _ => opaque.push(export),
                    }
                }
            }
            tables.push(table);
            exports.opaque_globs.push(opaque);
        }

        spread(&mut tables, &mut exports.opaque_globs, &readers);
        let public =
            |table: Table<'a>| table.into_iter().filter_map(|(key, export)| Some((key, export?))).collect();
        Exports { modules: tables.into_iter().map(public).collect(), ..exports }
    }

    fn bindings(&self, module: ModuleId) -> Vec<(String, Binding<'a>)> {
        let names = self.modules[module.0].names.iter().filter(|(name, _)| *name != "_");
        let mut all: Vec<_> =
            names.flat_map(|(name, all)| all.iter().map(|binding| (name.clone(), binding.clone()))).collect();
        all.sort_by(|left, right| left.0.cmp(&right.0));
        all
    }

    fn definitions(&self, module: ModuleId) -> Vec<Definition<'a>> {
        let definitions =
            self.bindings(module).into_iter().filter_map(|(name, binding)| match &binding.target {
                Target::Def(def) if !matches!(binding.item, Item::ExternCrate(_)) => Some(Definition {
                    def: def.clone(),
                    module,
                    name,
                    item: binding.item,
                    is_public: binding.is_public(),
                }),
                _ => None,
            });
        definitions.collect()
    }

    /// What a module binds by name.
    fn named(&mut self, module: ModuleId, exports: &Exports<'a>) -> Table<'a> {
        let mut table = Table::new();
        for (name, binding) in self.bindings(module) {
            let all = [Namespace::Type, Namespace::Value, Namespace::Macro];
            let mut found = Vec::new();
            for namespace in all {
                found.extend(
                    self.imported(module, &binding, namespace).into_iter().map(|export| (namespace, export)),
                );
            }

            let is_foreign = |export: &Export<'_>| matches!(export.def, Def::Foreign(_));
            let has_local =
                found.iter().any(|(_, export)| !is_foreign(export) && exports.is_public(&export.def));
            let has_foreign = found.iter().any(|(_, export)| is_foreign(export));
            for (namespace, export) in found {
                // What another crate has under a name isn't known. Its case tells a constant.
                let is_constant = name.len() > 1 && !name.contains(char::is_lowercase);
                let namespace = match &export.def {
                    Def::Foreign(_) if has_local => continue,
                    Def::Foreign(_) if is_constant => Namespace::Value,
                    Def::Foreign(_) => Namespace::Type,
                    // A constructor goes with its type.
                    Def::Type(_) | Def::Variant(..) if namespace == Namespace::Value => continue,
                    // An import takes only those meanings of a name that are visible to it.
                    def if binding.is_public() && !exports.is_public(def) && (has_local || has_foreign) => {
                        continue;
                    }
                    _ => namespace,
                };

                let entry = table.entry((name.clone(), namespace)).or_default();
                if entry.is_none() && binding.is_public() && exports.is_public(&export.def) {
                    *entry = Some(export);
                }
            }
        }

        self.add_nameless(module, exports, &mut table);
        table
    }

    /// Adds the traits that a module exports with `pub use Trait as _`.
    fn add_nameless(&mut self, module: ModuleId, exports: &Exports<'a>, table: &mut Table<'a>) {
        let nameless = self.modules[module.0].names.get("_").cloned().unwrap_or_default();
        for binding in nameless.iter().filter(|binding| binding.is_public()) {
            let Target::Import(path) = &binding.target else { continue };
            for export in self.imported(module, binding, Namespace::Type) {
                if matches!(export.def, Def::Type(_) | Def::Foreign(_))
                    && matches!(binding.item, Item::Use(_))
                    && exports.is_public(&export.def)
                {
                    table.insert((format!("{NAMELESS}{}", path.join("::")), Namespace::Type), Some(export));
                }
            }
        }
    }

    /// What a binding refers to in one namespace.
    fn imported(&mut self, module: ModuleId, binding: &Binding<'a>, namespace: Namespace) -> Vec<Export<'a>> {
        let defs = match &binding.target {
            Target::Def(def) => vec![def.clone()],
            Target::Import(path) => {
                let found = self.resolve(module, path, namespace);
                let mut others = [Namespace::Value, Namespace::Macro].into_iter();
                let is_lost = namespace == Namespace::Type
                    && found.is_empty()
                    && others.all(|other| self.resolve(module, path, other).is_empty());
                if is_lost { vec![Def::Foreign(path.clone())] } else { found }
            }
        };

        let is_import = matches!(binding.item, Item::Use(_) | Item::ExternCrate(_));
        let import = if is_import { Some(binding.item) } else { None };
        let is_hidden = import.is_some_and(|item| is_hidden(attributes(item)));
        let defs = defs.into_iter().filter(|def| self.lives_in(def, namespace));
        defs.map(|def| Export { def, import, is_hidden }).collect()
    }
}

/// A module's names. A private one has no export, and only shadows.
type Table<'a> = BTreeMap<(String, Namespace), Option<Export<'a>>>;

/// Passes each module's exports on to the `readers` that have a glob over it, and from them further. A route that
/// isn't hidden goes first, so that it wins.
fn spread<'a>(tables: &mut [Table<'a>], opaque: &mut [Vec<Export<'a>>], readers: &[Vec<(ModuleId, bool)>]) {
    for is_hidden in [false, true] {
        let through = |source: usize| readers[source].iter().filter(move |(_, hides)| is_hidden || !hides);

        let mut names: Vec<_> = Vec::new();
        for (source, table) in tables.iter().enumerate().filter(|(source, _)| !readers[*source].is_empty()) {
            names.extend(
                table.iter().filter_map(|(key, export)| Some((source, key.clone(), export.clone()?))),
            );
        }

        while let Some((source, key, export)) = names.pop() {
            if export.is_hidden && !is_hidden {
                continue;
            }

            for (reader, hides) in through(source) {
                if !tables[reader.0].contains_key(&key) {
                    let passed = Export { is_hidden: export.is_hidden || *hides, ..export.clone() };
                    tables[reader.0].insert(key.clone(), Some(passed.clone()));
                    names.push((reader.0, key.clone(), passed));
                }
            }
        }

        let mut globs: Vec<_> = (0..)
            .zip(&*opaque)
            .flat_map(|(source, all)| all.iter().map(move |glob| (source, glob.clone())))
            .collect();
        while let Some((source, glob)) = globs.pop() {
            for (reader, hides) in through(source) {
                if opaque[reader.0].iter().all(|known| known.def != glob.def) {
                    let passed = Export { is_hidden: glob.is_hidden || *hides, ..glob.clone() };
                    opaque[reader.0].push(passed.clone());
                    globs.push((reader.0, passed));
                }
            }
        }
    }
}
