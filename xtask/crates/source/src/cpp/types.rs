//! Types, as far as they choose a member, an overload or a specialisation. `const` and references don't count.

use std::rc::Rc;

use super::constant;
use super::names::{Context, Meaning, Names};
use super::program::{Parameter, ScopeId};
use super::tokens::{self, Token, TokenKind};

/// The words of a declaration that name no type.
const SPECIFIERS: [&str; 21] = [
    "class",
    "const",
    "constexpr",
    "enum",
    "explicit",
    "extern",
    "final",
    "friend",
    "inline",
    "mutable",
    "override",
    "private",
    "protected",
    "public",
    "register",
    "static",
    "struct",
    "thread_local",
    "typename",
    "virtual",
    "volatile",
];

/// The templates of other libraries that are used as pointers are.
const POINTERS: [&str; 5] = ["optional", "reference_wrapper", "shared_ptr", "unique_ptr", "weak_ptr"];

/// The longest chain of constants that name each other.
const MAX_ALIASES: usize = 16;

/// A larger type is unknown. A few aliases can double one to any size.
const MAX_SIZE: usize = 500;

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

/// What the parameters of templates stand for. Of two with one name, the later counts.
pub(super) type Bindings<'a> = Vec<(&'a str, Ty<'a>)>;

impl<'a> Ty<'a> {
    /// One without arguments.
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

    fn size(&self) -> usize {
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

impl<'a> Names<'a> {
    /// The type that some tokens write. Of several names the last counts, since an earlier one is a macro.
    pub fn ty(&self, mut tokens: &'a [Token<'a>], context: &Context<'a>) -> Ty<'a> {
        let mut written = &tokens[..0];
        let mut pointers = 0;
        let mut is_unsigned = false;
        while let Some(first) = tokens.first() {
            let mut length = 1;
            match first.text {
                "*" => pointers += 1,
                "[" => length = tokens::closing(tokens, 0) + 1,
                "(" | "decltype" => return Ty::Unknown,
                word if SPECIFIERS.contains(&word) => {}
                _ if first.is_name() || first.is("::") => {
                    is_unsigned |= first.is("unsigned");
                    length = tokens::path(tokens).1.max(1);
                    written = &tokens[..length];
                }
                _ => {}
            }
            tokens = &tokens[length..];
        }

        let ty = match self.resolve(written, context) {
            _ if is_unsigned => Ty::named("unsigned"),
            Meaning::Type(ty) => ty,
            Meaning::Foreign(name, arguments) if name != "auto" => foreign(name, arguments),
            _ => Ty::Unknown,
        };
        let ty = if ty.size() > MAX_SIZE { Ty::Unknown } else { ty };
        (0..pointers.min(3)).fold(ty, |inner, _| Ty::Pointer(inner.into()))
    }

    /// What is between a template's angle brackets, with packs spread.
    pub fn arguments(&self, list: &'a [Token<'a>], context: &Context<'a>) -> Vec<Ty<'a>> {
        let mut arguments = Vec::new();
        for part in tokens::split(list) {
            match self.ty(part, context) {
                Ty::Pack(items) => arguments.extend_from_slice(&items),
                Ty::Unknown | Ty::Constant(_) => {
                    arguments.push(self.integer(part, context).map_or(Ty::Unknown, Ty::Constant));
                }
                ty => arguments.push(ty),
            }
        }
        arguments
    }

    /// The value of a constant expression.
    pub fn integer(&self, tokens: &'a [Token<'a>], context: &Context<'a>) -> Option<i64> {
        let lookup = |tokens: &'a [Token<'a>]| {
            let length = tokens::path(tokens).1;
            let value = self.deeper(|| match self.resolve(&tokens[..length], context) {
                Meaning::Type(Ty::Constant(value)) => Some(value),
                Meaning::Enumerator(scope, position) => self.enumerator(scope, position),
                Meaning::Variable(id, owner) => self.integer(self.program[id].value, &owner),
                _ => None,
            });
            Some((value?, length))
        };
        constant::value(tokens, &lookup)
    }

    /// The string that a literal or a constant is.
    pub fn text(&self, mut written: &'a [Token<'a>], context: &Context<'a>) -> Option<String> {
        let mut context = context.clone();
        for _ in 0..MAX_ALIASES {
            if ["(", "{"].contains(&written.first()?.text) {
                written = tokens::inside(written, 0);
            }
            if written.iter().all(|token| token.kind == TokenKind::Text) {
                return Some(written.iter().map(Token::characters).collect());
            }
            let Meaning::Variable(id, owner) = self.resolve(written, &context) else { return None };
            written = self.program[id].value;
            context = owner;
        }
        None
    }

    /// The value of one of an enum's names.
    pub fn enumerator(&self, scope: ScopeId, position: usize) -> Option<i64> {
        let earlier = &self.program[scope].enumerators[..=position];
        let Some(stated) = earlier.iter().rposition(|(_, value)| !value.is_empty()) else {
            return position.try_into().ok();
        };
        let value = self.integer(earlier[stated].1, &Context::new(scope, self.program[scope].file))?;
        value.checked_add((position - stated).try_into().ok()?)
    }

    /// Gives a template's parameters some arguments, and the rest their defaults.
    pub(super) fn bind(
        &self,
        template: &[Parameter<'a>],
        arguments: &[Ty<'a>],
        context: &Context<'a>,
    ) -> Context<'a> {
        let mut context = context.clone();
        for (position, parameter) in template.iter().enumerate() {
            let value = match arguments.get(position) {
                _ if parameter.ty.iter().any(|token| token.is("...")) => {
                    Ty::Pack(arguments.get(position..).unwrap_or_default().into())
                }
                Some(given) => given.clone(),
                None => self.arguments(parameter.default, &context).pop().unwrap_or_default(),
            };
            context.bind(parameter.name, value);
        }
        context
    }

    /// The last name of a type, or of what it points to.
    pub fn name_of(&self, ty: &Ty<'a>) -> &'a str {
        match ty.pointee() {
            Ty::Named(name, _) => name,
            Ty::Class(scope, _) | Ty::Enum(scope) => self.program[*scope].name,
            _ => "",
        }
    }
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
