//! Evaluates the types and constants that some tokens write.

use super::{Context, Meaning, Names};
use crate::cpp::constant;
use crate::cpp::program::{Parameter, ScopeId};
use crate::cpp::tokens::{self, Token, TokenKind};
use crate::cpp::types::{Ty, foreign};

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

/// A string is unknown if it is behind a longer chain of constants that name each other.
const MAX_ALIASES: usize = 16;

/// A larger type is unknown. A few aliases can double one to any size.
const MAX_SIZE: usize = 500;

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
