//! Types, as far as they choose a member, an overload or a specialisation. `const` and references don't count.

use std::rc::Rc;

use super::program::{Parameter, ScopeId};

/// The templates of other libraries that are used as pointers are.
const POINTERS: [&str; 5] = ["optional", "reference_wrapper", "shared_ptr", "unique_ptr", "weak_ptr"];

/// A type, or another argument of a template.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub enum Ty<'a> {
    /// Nothing is known of it.
    #[default]
    Unknown,
    /// One of the language's or of another library's, by its last name and its arguments.
    Named(&'a str, Rc<[Ty<'a>]>),
    /// One of the program's, with its arguments. A template that is itself an argument has none.
    Class(ScopeId, Rc<[Ty<'a>]>),
    /// One of the program's enums.
    Enum(ScopeId),
    /// A pointer, or what is used like one.
    Pointer(Rc<Ty<'a>>),
    /// A number or a truth value.
    Constant(i64),
    /// The arguments of a parameter pack.
    Pack(Rc<[Ty<'a>]>),
    /// A template's parameter that is yet to be deduced.
    Open(&'a str),
}

/// The values of template parameters. Of two with one name, the later counts.
pub(super) type Bindings<'a> = Vec<(&'a str, Ty<'a>)>;

impl<'a> Ty<'a> {
    /// A built-in or external type without template arguments.
    pub fn named(name: &'a str) -> Self {
        Self::Named(name, Rc::default())
    }

    /// What it points to, or else itself.
    pub fn pointee(&self) -> &Self {
        if let Self::Pointer(inner) = self { inner.pointee() } else { self }
    }

    /// The arguments of its template.
    pub fn arguments(&self) -> &[Self] {
        match self {
            Self::Named(_, arguments) | Self::Class(_, arguments) | Self::Pack(arguments) => arguments,
            _ => &[],
        }
    }

    /// What indexing it gives, or a loop over it.
    #[must_use]
    pub fn item(&self) -> Self {
        match self {
            Self::Pointer(inner) => Self::clone(inner),
            Self::Named(name, arguments) if name.ends_with("map") => {
                arguments.get(1).cloned().unwrap_or_default()
            }
            other => other.arguments().first().cloned().unwrap_or_default(),
        }
    }

    /// Whether nothing in it is unknown.
    pub fn is_known(&self) -> bool {
        !matches!(self.pointee(), Self::Unknown | Self::Open(_))
            && self.pointee().arguments().iter().all(Self::is_known)
    }

    pub(super) fn size(&self) -> usize {
        1 + self.pointee().arguments().iter().map(Self::size).sum::<usize>()
    }

    /// Whether a type fits this pattern, whose open parameters get their values from it.
    pub(super) fn unify(&self, actual: &Self, bindings: &mut Bindings<'a>) -> bool {
        match (self, actual) {
            (Self::Open(name), _) => match bindings.iter_mut().rfind(|(known, _)| known == name) {
                Some((_, value)) if !matches!(value, Self::Open(_) | Self::Unknown) => value == actual,
                Some((_, value)) => {
                    value.clone_from(actual);
                    true
                }
                None => false,
            },
            (Self::Pointer(pattern), Self::Pointer(actual)) => pattern.unify(actual, bindings),
            (Self::Named(ours, _), Self::Named(theirs, _)) if ours != theirs => false,
            (Self::Class(ours, _), Self::Class(theirs, _)) if ours != theirs => false,
            (Self::Named(_, patterns), Self::Named(_, actual))
            | (Self::Class(_, patterns), Self::Class(_, actual)) => unify_all(patterns, actual, bindings),
            _ => self == actual && *self != Self::Unknown,
        }
    }
}

/// Arguments that a pattern leaves to their defaults aren't compared.
pub(super) fn unify_all<'a>(patterns: &[Ty<'a>], actual: &[Ty<'a>], bindings: &mut Bindings<'a>) -> bool {
    patterns.len() <= actual.len()
        && patterns.iter().zip(actual).all(|(pattern, actual)| pattern.unify(actual, bindings))
}

/// The parameters of a template, each yet to be deduced.
pub(super) fn open<'a>(template: &[Parameter<'a>]) -> Bindings<'a> {
    template.iter().map(|parameter| (parameter.name, Ty::Open(parameter.name))).collect()
}

/// A type of another library. The standard's traits that only choose among their arguments are worked out.
pub(super) fn foreign<'a>(name: &'a str, mut arguments: Vec<Ty<'a>>) -> Ty<'a> {
    match (name.trim_end_matches("_t").trim_end_matches("_v"), &arguments[..]) {
        ("", _) => Ty::Unknown,
        ("true", []) => Ty::Constant(1),
        ("false", []) => Ty::Constant(0),
        (name, [_, ..]) if POINTERS.contains(&name) => Ty::Pointer(arguments.swap_remove(0).into()),
        ("decay" | "remove_const" | "remove_cv" | "remove_reference", [_]) => arguments.swap_remove(0),
        ("conditional", [Ty::Constant(test), _, _]) => arguments.swap_remove(if *test == 0 { 2 } else { 1 }),
        ("is_same", [first, second]) if first.is_known() && second.is_known() => {
            Ty::Constant((first == second).into())
        }
        ("conditional" | "is_same", [_, ..]) => Ty::Unknown,
        // The lists of Boost.Mp11.
        ("mp_apply", [template, list]) => with_arguments(template, list.arguments().iter()),
        ("mp_push_back" | "mp_push_front" | "mp_set_push_back" | "mp_unique", [list, more @ ..]) => {
            with_arguments(list, list.arguments().iter().chain(more))
        }
        ("mp_append" | "mp_set_union", [list, ..]) => {
            with_arguments(list, arguments.iter().flat_map(Ty::arguments))
        }
        ("mp_remove", [list, removed]) => {
            with_arguments(list, list.arguments().iter().filter(|ty| *ty != removed))
        }
        ("mp_set_difference", [list, removed]) => {
            with_arguments(list, list.arguments().iter().filter(|ty| !removed.arguments().contains(ty)))
        }
        _ => Ty::Named(name, arguments.into()),
    }
}

/// A template with other arguments.
fn with_arguments<'t, 'a: 't>(template: &Ty<'a>, arguments: impl Iterator<Item = &'t Ty<'a>>) -> Ty<'a> {
    match template {
        Ty::Named(name, _) => Ty::Named(name, arguments.cloned().collect()),
        Ty::Class(scope, _) => Ty::Class(*scope, arguments.cloned().collect()),
        _ => Ty::Unknown,
    }
}
