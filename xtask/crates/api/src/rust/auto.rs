//! When a type has `Send` and the other auto traits, by all of its fields and by the `impl` blocks that overrule those.

mod functions;
mod ingredients;
mod mentions;
mod opaque;
mod shape;
mod skeleton;
mod standard;

use std::cell::RefCell;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::Result;
use opsheet_source::rust::{Def, TypeId, last_segment, source_text};
use syn::{GenericParam, Generics, Item, ItemImpl, Type, TypeParamBound, WherePredicate};

use super::Lister;
use super::attributes::is_built;
use super::syntax::name;
use crate::Facts;
use crate::facts::{AUTO_TRAITS, INSIDE, NEVER, WITH_ARGUMENTS};
pub(super) use functions::{Function, is_opaque};
use shape::{SelfType, Shape};

// Positions among the auto traits.
const SEND: usize = 0;
const SYNC: usize = 1;
const UNPIN: usize = 2;
const SIZED: usize = 5;
/// Those that are compared for opaque results.
const OF_RESULTS: [usize; 3] = [SEND, SYNC, UNPIN];

/// What starts the condition of an `impl` for only some arguments.
const ONLY: &str = "only ";

/// One condition for a type to have an auto trait. The last number is a position in [`AUTO_TRAITS`].
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Term {
    Never,
    Parameter(usize, usize),
    Outside(String, usize),
}

/// The conditions for one trait. If there are none, the type always has it.
type Terms = BTreeSet<Term>;

struct Definition {
    /// Its type and constant parameters.
    parameters: Vec<String>,
    defaults: Vec<Option<Shape>>,
    fields: Vec<Shape>,
    /// What its own bounds make sure of.
    given: Terms,
    /// What an `impl` says, by the trait's position.
    written: BTreeMap<usize, Terms>,
}

#[derive(Default)]
struct Solver {
    definitions: BTreeMap<TypeId, Definition>,
    /// The definitions that haven't been solved yet.
    unsolved: BTreeSet<TypeId>,
    known: BTreeMap<(TypeId, usize), Terms>,
    /// The terms of the shapes in one definition. One that is being worked out has none, which ends a cycle of defaults.
    of_shapes: RefCell<BTreeMap<(*const Shape, usize), Terms>>,
}

impl Lister<'_, '_> {
    pub(super) fn add_auto_traits(&mut self) -> Result<()> {
        let mut solver = Solver::default();
        self.define(self.types.iter().map(|&(id, _)| id).collect(), &mut solver);
        solver.solve();
        for &(id, position) in &self.types {
            self.items[position].facts.extend(solver.facts(id));
        }

        self.add_result_facts(&mut solver)
    }

    /// Gives the solver these types, and those that their fields lead to.
    fn define(&mut self, mut pending: Vec<TypeId>, solver: &mut Solver) {
        while let Some(id) = pending.pop() {
            if let Entry::Vacant(entry) = solver.definitions.entry(id) {
                entry.insert(self.definition(id)).add_used(&mut pending);
                solver.unsolved.insert(id);
            }
        }
    }

    fn definition(&mut self, id: TypeId) -> Definition {
        let item = self.exports.definition(&Def::Type(id)).map(|definition| definition.item);
        let nothing = Generics::default();
        let (generics, types) = item.and_then(parts).unwrap_or((&nothing, Vec::new()));
        let declared =
            generics.params.iter().filter(|parameter| !matches!(parameter, GenericParam::Lifetime(_)));
        let parameters: Vec<_> = declared.clone().map(name).collect();

        let mut printer = self.printer(self.tree[id].module);
        printer.enter(generics);
        let mut shape = |ty| printer.shape(ty, &parameters, SelfType::Defined(id));
        let fields = types.into_iter().map(&mut shape).collect();
        let mut defaults = Vec::new();
        for parameter in declared {
            defaults.push(match parameter {
                GenericParam::Type(parameter) => parameter.default.as_ref().map(|(_, ty)| shape(ty)),
                _ => None,
            });
        }

        let written = self.explicit_impls(id, generics);
        Definition { given: given(generics, &parameters), parameters, defaults, fields, written }
    }

    /// The conditions of the `impl` blocks that override a type's auto traits, by the trait's position.
    fn explicit_impls(&self, id: TypeId, generics: &Generics) -> BTreeMap<usize, Terms> {
        let mut blocks_by_trait = BTreeMap::<_, Vec<_>>::new();
        for &block in &self.tree[id].impls {
            let item = self.tree[block].item;
            if let Some((path, _)) = &item.trait_
                && let Some(position) = auto_trait(path)
            {
                blocks_by_trait.entry(position).or_default().push(item);
            }
        }

        let mut written = BTreeMap::new();
        for (position, blocks) in blocks_by_trait {
            let terms = if let [only] = blocks[..] {
                demands(only, generics, position)
            } else {
                let cases: BTreeSet<_> = blocks
                    .iter()
                    .map(|block| format!("<{}>", arguments(&block.self_ty).join(", ")))
                    .collect();
                [Term::Outside(format!("{ONLY}{}", Vec::from_iter(cases).join(" or ")), position)].into()
            };
            written.insert(position, terms);
        }
        written
    }
}

/// What an `impl` of an auto trait asks for, beyond the bounds of its type.
fn demands(block: &ItemImpl, of_type: &Generics, of_trait: usize) -> Terms {
    if block.modifiers.polarity.is_some() {
        return [Term::Never].into();
    }
    let arguments = arguments(&block.self_ty);
    let mut terms = Terms::new();
    let is_parameter =
        |argument: &String| block.generics.params.iter().any(|parameter| name(parameter) == *argument);
    if !arguments.iter().all(is_parameter) {
        terms.insert(Term::Outside(format!("{ONLY}<{}>", arguments.join(", ")), of_trait));
    }

    for (bounded, bound) in bounds(&block.generics) {
        let TypeParamBound::Trait(bound) = bound else { continue };
        let auto = auto_trait(&bound.path);
        match (arguments.iter().position(|argument| *argument == bounded), auto) {
            (_, Some(SIZED)) => false,
            (Some(position), Some(auto)) => terms.insert(Term::Parameter(position, auto)),
            (None, Some(auto)) => terms.insert(Term::Outside(bounded, auto)),
            (_, None) if has_bound(of_type, &bound.path) => false,
            (_, None) => {
                terms.insert(Term::Outside(format!("{bounded} as {}", last_segment(&bound.path)), of_trait))
            }
        };
    }
    terms
}

/// The position of a trait among the auto traits, if it is one.
fn auto_trait(path: &syn::Path) -> Option<usize> {
    let name = last_segment(path);
    AUTO_TRAITS.iter().position(|known| *known == name)
}

fn has_bound(generics: &Generics, wanted: &syn::Path) -> bool {
    bounds(generics).into_iter().any(|(_, bound)| match bound {
        TypeParamBound::Trait(bound) => last_segment(&bound.path) == last_segment(wanted),
        _ => false,
    })
}

impl Definition {
    /// Adds the crate's types that it is made of.
    fn add_used(&self, found: &mut Vec<TypeId>) {
        for shape in self.fields.iter().chain(self.defaults.iter().flatten()) {
            add_defined(shape, found);
        }
    }
}

impl Term {
    /// One that depends on a type's `parameters` in an unknown way means something else for other `arguments`.
    fn with_arguments(self, parameters: &[String], arguments: &str) -> Self {
        let Self::Outside(text, asked) = &self else { return self };
        let mut words = text.split(|character: char| !character.is_alphanumeric() && character != '_');
        let depends = text.starts_with(ONLY) || words.any(|word| parameters.iter().any(|name| name == word));
        if depends && !arguments.is_empty() && !text.contains(" for <") {
            Self::Outside(format!("{text} for {}", arguments.trim()), *asked)
        } else {
            self
        }
    }
}

impl Solver {
    /// A type that holds itself has whatever its other fields allow, so the terms start empty and only grow.
    fn solve(&mut self) {
        let mut pending = std::mem::take(&mut self.unsolved);
        let mut users = BTreeMap::<_, Vec<_>>::new();
        for &id in &pending {
            let mut used = Vec::new();
            self.definitions[&id].add_used(&mut used);
            for other in used {
                users.entry(other).or_default().push(id);
            }
        }

        while let Some(id) = pending.pop_last() {
            self.of_shapes.get_mut().clear();
            for of_trait in 0..AUTO_TRAITS.len() {
                let definition = &self.definitions[&id];
                let by_fields =
                    || definition.fields.iter().flat_map(|field| self.terms(field, of_trait)).collect();
                let mut terms = definition.written.get(&of_trait).cloned().unwrap_or_else(by_fields);
                terms.retain(|term| !definition.given.contains(term));

                let known = self.known.entry((id, of_trait)).or_default();
                if !terms.is_subset(known) {
                    known.extend(terms);
                    pending.extend(users.get(&id).into_iter().flatten());
                }
            }
        }
        self.of_shapes.get_mut().clear();
    }

    fn terms(&self, shape: &Shape, of_trait: usize) -> Terms {
        let key = (std::ptr::from_ref(shape), of_trait);
        match self.of_shapes.borrow_mut().entry(key) {
            Entry::Occupied(known) => return known.get().clone(),
            Entry::Vacant(entry) => entry.insert(Terms::new()),
        };
        let terms = self.work_out(shape, of_trait);
        self.of_shapes.borrow_mut().insert(key, terms.clone());
        terms
    }

    fn work_out(&self, shape: &Shape, of_trait: usize) -> Terms {
        match shape {
            Shape::Parameter(position) => [Term::Parameter(*position, of_trait)].into(),
            Shape::Standard(rule, arguments) => {
                let mut terms = Terms::new();
                for sign in
                    rule.split(' ').nth(of_trait).unwrap_or_default().chars().filter(|&sign| sign != '+')
                {
                    if sign == '-' {
                        return [Term::Never].into();
                    }
                    let asked = sign.to_digit(10).map_or(of_trait, |digit| digit as usize);
                    terms.extend(arguments.iter().flat_map(|argument| self.terms(argument, asked)));
                }
                terms
            }
            Shape::Object { has, .. } if has.contains(&of_trait) => Terms::new(),
            Shape::Object { outside, .. } if outside.is_empty() || of_trait == SIZED => [Term::Never].into(),
            Shape::Object { outside, .. } => {
                [Term::Outside(format!("dyn {}", outside.join(" + ")), of_trait)].into()
            }
            Shape::Outside(..) if of_trait == SIZED => Terms::new(),
            Shape::Outside(path, arguments) => self.of_outside(path, arguments, of_trait),
            Shape::Defined(id, arguments, text) => self.of_defined(*id, arguments, text, of_trait),
        }
    }

    /// Another crate's type is assumed to need the same trait of its arguments. A comparison that reads that crate
    /// checks this.
    fn of_outside(&self, path: &str, arguments: &[Shape], of_trait: usize) -> Terms {
        let is_plain = |argument| (0..SIZED).all(|any| self.terms(argument, any).is_empty());
        if arguments.iter().all(is_plain) {
            return [Term::Outside(path.to_owned(), of_trait)].into();
        }
        let of_arguments = arguments.iter().flat_map(|argument| self.terms(argument, of_trait));
        let unsure = |term| {
            if term == Term::Never { Term::Outside(format!("{INSIDE}{path}"), of_trait) } else { term }
        };
        of_arguments.map(unsure).chain([Term::Outside(format!("{path}{WITH_ARGUMENTS}"), of_trait)]).collect()
    }

    fn of_defined(&self, id: TypeId, arguments: &[Shape], text: &str, of_trait: usize) -> Terms {
        let mut terms = Terms::new();
        let mut pending: Vec<_> = self.known.get(&(id, of_trait)).into_iter().flatten().cloned().collect();
        let mut seen = Terms::new();
        while let Some(term) = pending.pop() {
            let Term::Parameter(position, asked) = term else {
                terms.insert(term.with_arguments(&self.definitions[&id].parameters, text));
                continue;
            };
            if let Some(argument) = arguments.get(position) {
                terms.extend(self.terms(argument, asked));
            } else if let Some(Some(default)) = self.definitions[&id].defaults.get(position)
                && seen.insert(term)
            {
                // A default is written in the type's own parameters.
                pending.extend(self.terms(default, asked));
            }
        }
        terms
    }

    fn facts(&self, id: TypeId) -> Facts {
        let mut facts = Facts::new();
        for (position, name) in AUTO_TRAITS.into_iter().enumerate() {
            let terms = &self.known[&(id, position)];
            if !terms.is_empty() {
                let condition = condition(terms, position, &self.definitions[&id].parameters);
                facts.insert(name.to_owned(), condition.unwrap_or_else(|| NEVER.to_owned()));
            }
        }
        facts
    }
}

/// The condition under which a type has a trait, as in `if T and U: Sync`, unless it never has it.
fn condition(terms: &Terms, of_trait: usize, parameters: &[String]) -> Option<String> {
    let mut parts = Vec::new();
    for term in terms {
        let (subject, asked) = match term {
            Term::Never => return None,
            Term::Parameter(position, asked) => (parameters.get(*position)?, *asked),
            Term::Outside(text, asked) => (text, *asked),
        };
        parts.push(if asked == of_trait {
            subject.clone()
        } else {
            format!("{subject}: {}", AUTO_TRAITS[asked])
        });
    }
    Some(format!("if {}", parts.join(" and ")))
}

fn add_defined(shape: &Shape, found: &mut Vec<TypeId>) {
    if let Shape::Defined(id, ..) = shape {
        found.push(*id);
    }
    if let Shape::Defined(_, arguments, _) | Shape::Standard(_, arguments) | Shape::Outside(_, arguments) =
        shape
    {
        for argument in arguments {
            add_defined(argument, found);
        }
    }
}

/// A type's generics and the types of its fields, or the definition of an alias.
pub(super) fn parts(item: &Item) -> Option<(&Generics, Vec<&Type>)> {
    Some(match item {
        Item::Struct(item) => (&item.generics, built(&item.fields).collect()),
        Item::Union(item) => (&item.generics, built(&item.fields.named).collect()),
        Item::Type(item) => (&item.generics, vec![&*item.ty]),
        Item::Enum(item) => {
            let variants = item.variants.iter().filter(|variant| is_built(&variant.attrs));
            (&item.generics, variants.flat_map(|variant| built(&variant.fields)).collect())
        }
        _ => return None,
    })
}

fn built<'f>(fields: impl IntoIterator<Item = &'f syn::Field>) -> impl Iterator<Item = &'f Type> {
    fields.into_iter().filter(|field| is_built(&field.attrs)).map(|field| &field.ty)
}

/// The auto traits that parameters are bound to have. A constant has all.
fn given(generics: &Generics, parameters: &[String]) -> Terms {
    let mut terms: Terms = (0..parameters.len()).map(|position| Term::Parameter(position, SIZED)).collect();
    let position = |wanted: &str| parameters.iter().position(|name| name == wanted);
    for constant in generics.const_params().filter_map(|constant| position(&constant.ident.to_string())) {
        terms.extend((0..SIZED).map(|auto| Term::Parameter(constant, auto)));
    }

    for (bounded, bound) in bounds(generics) {
        let TypeParamBound::Trait(bound) = bound else { continue };
        let auto = auto_trait(&bound.path);
        let Some((position, auto)) = position(&bounded).zip(auto) else { continue };
        if bound.maybe.is_some() {
            terms.remove(&Term::Parameter(position, auto));
        } else {
            terms.insert(Term::Parameter(position, auto));
        }
    }
    terms
}

/// Each bound, with the text of what it bounds.
fn bounds(generics: &Generics) -> Vec<(String, &TypeParamBound)> {
    let mut all = Vec::new();
    for parameter in generics.type_params() {
        all.extend(parameter.bounds.iter().map(|bound| (parameter.ident.to_string(), bound)));
    }

    for predicate in generics.where_clause.iter().flat_map(|clause| &clause.predicates) {
        if let WherePredicate::Type(predicate) = predicate {
            all.extend(predicate.bounds.iter().map(|bound| (source_text(&predicate.bounded_ty), bound)));
        }
    }
    all
}

/// The text of a type's arguments, without the lifetimes.
fn arguments(ty: &Type) -> Vec<String> {
    let Type::Path(path) = ty else { return Vec::new() };
    let Some(syn::PathArguments::AngleBracketed(list)) =
        path.path.segments.last().map(|last| &last.arguments)
    else {
        return Vec::new();
    };

    list.args
        .iter()
        .filter(|argument| !matches!(argument, syn::GenericArgument::Lifetime(_)))
        .map(source_text)
        .collect()
}
