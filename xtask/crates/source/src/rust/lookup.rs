//! What one name means in a module, by its bindings and its globs. Answers are kept, and cycles of imports end.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::nodes::visibility;
use super::{Def, ModuleId, Namespace, Tree, TypeId, TypeKind};

/// The longest chain of imports or aliases that is followed. Past it, a name isn't resolved.
pub(super) const MAX_STEPS: usize = 256;

#[derive(Clone)]
pub(super) struct Binding<'a> {
    pub(super) target: Target,
    /// The item that makes it.
    pub(super) item: &'a syn::Item,
    /// Visible only in its module and below. Restricted visibility counts as public.
    private: bool,
}

#[derive(Clone)]
pub(super) enum Target {
    Def(Def),
    Import(Vec<String>),
}

impl<'a> Binding<'a> {
    pub(super) fn new(target: Target, item: &'a syn::Item) -> Self {
        Self { target, item, private: matches!(visibility(item), Some(syn::Visibility::Inherited)) }
    }

    /// Whether other crates may see it.
    pub(super) fn is_public(&self) -> bool {
        matches!(visibility(self.item), None | Some(syn::Visibility::Public(_)))
    }
}

/// Indexes and answers that make resolution cheap.
#[derive(Default)]
pub(super) struct Lookups {
    /// A number for each name that a module binds or a variant has.
    numbers: FxHashMap<String, usize>,
    /// The modules that bind each name, by its number.
    binders: Vec<Vec<ModuleId>>,
    variants: FxHashMap<TypeId, FxHashMap<String, usize>>,
    answers: FxHashMap<Query, Vec<Def>>,
    globs: FxHashMap<(ModuleId, bool), Rc<Globs>>,
    /// The questions asked on the way to the current answer. Imports may form cycles.
    asked: FxHashSet<Query>,
    cycles_cut: usize,
    unfinished_globs: usize,
    depth: usize,
    /// The aliases being followed.
    pub(super) aliases: Vec<TypeId>,
}

impl Lookups {
    fn number(&mut self, name: &str) -> usize {
        if let Some(&known) = self.numbers.get(name) {
            return known;
        }
        self.numbers.insert(name.to_owned(), self.binders.len());
        self.binders.push(Vec::new());
        self.binders.len() - 1
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Query {
    module: ModuleId,
    /// The name's number.
    name: usize,
    namespace: Namespace,
    /// Whether the module's private names are visible.
    inside: bool,
}

/// What a module's glob imports lead to.
#[derive(Clone, Default)]
struct Globs {
    /// Modules that offer only names that they bind themselves. There may be thousands, one for each operator.
    leaves: FxHashSet<ModuleId>,
    others: Vec<Def>,
    /// Whether any of them is under a `cfg`.
    conditional: bool,
}

impl<'a> Tree<'a> {
    /// What a name means in a module. Private names are visible only from `inside`.
    pub(super) fn lookup(
        &mut self,
        module: ModuleId,
        name: &str,
        namespace: Namespace,
        inside: bool,
    ) -> Vec<Def> {
        if namespace == Namespace::Macro
            && inside
            && !self.modules[module.0].names.contains_key(name)
            && let Some(id) = self.macro_in_text(module, name)
        {
            return vec![Def::Macro(id)];
        }

        let Some(&number) = self.lookups.numbers.get(name) else { return Vec::new() };
        let query = Query { module, name: number, namespace, inside };
        if let Some(known) = self.lookups.answers.get(&query) {
            return known.clone();
        }

        if self.lookups.depth >= MAX_STEPS || !self.lookups.asked.insert(query) {
            self.lookups.cycles_cut += 1;
            return Vec::new();
        }

        let cycles_before = self.lookups.cycles_cut;
        self.lookups.depth += 1;
        let mut found = self.bound(query, name);
        if found.is_empty() {
            found = self.through_globs(query, name);
        }

        self.lookups.depth -= 1;
        let outermost = self.lookups.depth == 0;
        if outermost {
            self.lookups.asked.clear();
        }

        // Part of the way round a cycle or through a module's globs, finding nothing isn't yet the answer.
        let complete = self.lookups.cycles_cut == cycles_before && self.lookups.unfinished_globs == 0;
        if outermost || complete || !found.is_empty() {
            self.lookups.answers.insert(query, found.clone());
        }
        found
    }

    pub(super) fn bind(&mut self, module: ModuleId, name: String, binding: Binding<'a>) {
        if let Target::Def(Def::Type(id)) = binding.target {
            for variant in &self.types[id.0].variants {
                self.lookups.number(variant);
            }
        }
        let number = self.lookups.number(&name);
        self.lookups.binders[number].push(module);
        // Most names have one binding, and a list would start with room for four.
        self.modules[module.0].names.entry(name).or_insert_with(|| Vec::with_capacity(1)).push(binding);
    }

    /// Forgets what may have changed. A block's items are invisible outside it, so once the crate is read, the
    /// answers about older modules stay true.
    pub(super) fn forget_lookups(&mut self) {
        if self.blocks.is_empty() {
            self.lookups.answers.clear();
            self.lookups.globs.clear();
        }
    }

    pub(super) fn variant_named(&mut self, id: TypeId, name: &str) -> Option<Def> {
        let positions = || self.types[id.0].variants.iter().cloned().zip(0..).collect();
        self.lookups
            .variants
            .entry(id)
            .or_insert_with(positions)
            .get(name)
            .map(|&index| Def::Variant(id, index))
    }

    /// What the module itself defines or imports by name.
    fn bound(&mut self, query: Query, name: &str) -> Vec<Def> {
        let bindings = self.modules[query.module.0].names.get(name).cloned().unwrap_or_default();
        let mut found = Vec::new();
        for binding in bindings.into_iter().filter(|binding| query.inside || !binding.private) {
            let defs = match binding.target {
                Target::Def(def) => vec![def],
                // `pub(crate) use name;` gives a `macro_rules!` a path.
                Target::Import(path) => {
                    let in_text = match &path[..] {
                        [name] => self.macro_in_text(query.module, name),
                        _ => None,
                    };
                    match in_text {
                        Some(id) => vec![Def::Macro(id)],
                        None => self.resolve(query.module, &path, query.namespace),
                    }
                }
            };
            extend_unique(&mut found, defs.into_iter().filter(|def| self.lives_in(def, query.namespace)));
        }

        // An import from another crate may be in any namespace, so it yields to what is known to be in this one.
        if found.iter().any(|def| !matches!(def, Def::Foreign(_))) {
            found.retain(|def| !matches!(def, Def::Foreign(_)));
        }
        found
    }

    pub(super) fn lives_in(&self, def: &Def, namespace: Namespace) -> bool {
        match (def, namespace) {
            (Def::Type(id), Namespace::Value) => {
                matches!(self[*id].kind, TypeKind::Struct(item) if !matches!(item.fields, syn::Fields::Named(_)))
            }
            (Def::Module(_) | Def::Type(_) | Def::Variant(..), Namespace::Type)
            | (Def::Function(_) | Def::Constant(_) | Def::Variant(..), Namespace::Value)
            | (Def::Macro(_), Namespace::Macro)
            | (Def::Foreign(_), _) => true,
            _ => false,
        }
    }

    fn through_globs(&mut self, query: Query, name: &str) -> Vec<Def> {
        let globs = self.globs(query.module, query.inside);
        let binders = &self.lookups.binders[query.name];
        let mut leaves: Vec<_> = if binders.len() < globs.leaves.len() {
            binders.iter().copied().filter(|module| globs.leaves.contains(module)).collect()
        } else {
            globs.leaves.iter().copied().collect()
        };
        leaves.sort_unstable();

        let mut local = Vec::new();
        let mut foreign = Vec::new();
        for source in leaves.into_iter().map(Def::Module).chain(globs.others.iter().cloned()) {
            let found = match source {
                Def::Module(source) => {
                    self.lookup(source, name, query.namespace, self.is_inside(query.module, source))
                }
                Def::Type(id) => {
                    self.unalias(id).and_then(|id| self.variant_named(id, name)).into_iter().collect()
                }
                _ => Vec::new(),
            };

            match found.first() {
                Some(Def::Foreign(_)) => foreign = found,
                // Two globs may offer one name only if `cfg` chooses between them.
                Some(_) if globs.conditional => extend_unique(&mut local, found),
                Some(_) => return found,
                None => {}
            }
        }
        if local.is_empty() { foreign } else { local }
    }

    fn globs(&mut self, module: ModuleId, inside: bool) -> Rc<Globs> {
        if let Some(known) = self.lookups.globs.get(&(module, inside)) {
            return known.clone();
        }

        // One glob's path may start with a name that an earlier one brought, so each sees those before it.
        let conditional = self.modules[module.0].has_conditional_use;
        self.lookups.globs.insert((module, inside), Rc::new(Globs { conditional, ..Globs::default() }));
        self.lookups.unfinished_globs += 1;
        // Their paths may need the very answers that are being sought, such as the module's own `use`s.
        let asked = std::mem::take(&mut self.lookups.asked);
        for glob in self.modules[module.0].globs.clone() {
            if glob.private && !inside {
                continue;
            }

            let Target::Import(path) = glob.target else { continue };
            let sources = self.resolve(module, &path, Namespace::Type);
            for source in sources {
                let is_leaf = |id: ModuleId| {
                    !self.is_inside(module, id) && self.modules[id.0].globs.iter().all(|glob| glob.private)
                };
                let leaf = match source {
                    Def::Module(id) if is_leaf(id) => Some(id),
                    _ => None,
                };

                let globs = Rc::make_mut(self.lookups.globs.entry((module, inside)).or_default());
                if let Some(id) = leaf {
                    globs.leaves.insert(id);
                } else {
                    globs.others.push(source);
                }
            }
        }

        self.lookups.asked = asked;
        self.lookups.unfinished_globs -= 1;
        self.lookups.globs[&(module, inside)].clone()
    }

    /// The modules of other crates whose names a module sees through globs, its own or those of the modules that it globs.
    pub fn foreign_globs(&mut self, module: ModuleId) -> Vec<Vec<String>> {
        let mut found = Vec::new();
        let mut seen = FxHashSet::from_iter([module]);
        let mut open = vec![module];
        while let Some(next) = open.pop() {
            for source in &self.globs(next, self.is_inside(module, next)).others {
                match source {
                    Def::Module(inner) if seen.insert(*inner) => open.push(*inner),
                    Def::Foreign(path) if !found.contains(path) => found.push(path.clone()),
                    _ => {}
                }
            }
        }
        found
    }

    fn is_inside(&self, module: ModuleId, outer: ModuleId) -> bool {
        self.ancestors(module).any(|id| id == outer)
    }
}

pub(super) fn extend_unique(all: &mut Vec<Def>, more: impl IntoIterator<Item = Def>) {
    for def in more {
        if !all.contains(&def) {
            all.push(def);
        }
    }
}
