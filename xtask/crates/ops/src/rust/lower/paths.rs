//! Lowers a path that is used as a value.

use opsheet_engine::form::{Builder, Clause, Expr, ExprId, Op};
use opsheet_engine::{Kind, Site};
use opsheet_source::rust::{Def, FunctionId, Namespace, TypeKind, plain, segments};

use super::Lowering;
use crate::rust::frontend::Item;
use crate::rust::syntax::{is_type_name, name_span};
use crate::rust::types::{SELF_TYPE, Written};

impl<'a> Lowering<'_, '_, 'a> {
    /// What a path means, with `Self` spelled out.
    pub(super) fn resolve(&mut self, path: &syn::Path, namespace: Namespace) -> Vec<Def> {
        let names = segments(path);
        if names.first().is_some_and(|first| first == SELF_TYPE) {
            let owner = Vec::from_iter(self.owner.map(Def::Type));
            return self.rust.tree.descend(owner, &names[1..], namespace);
        }
        if self.generic_at_start(path).is_some() {
            return Vec::new();
        }
        self.rust.tree.resolve(self.module, &names, namespace)
    }

    /// The generic parameter, or the `Self`, with which a path starts.
    pub(super) fn generic_at_start(&self, path: &syn::Path) -> Option<&Written> {
        let first = &path.segments.first()?.ident;
        self.generics.iter().rfind(|(name, _)| first == name).map(|(_, value)| value)
    }

    /// The type whose member a path names.
    pub(super) fn owner_of(&mut self, path: &syn::ExprPath) -> Written {
        match &path.qself {
            Some(qself) => self.types().read(&qself.ty),
            None => self.types().read_path(&path.path, path.path.segments.len() - 1),
        }
    }

    pub(super) fn path(&mut self, path: &'a syn::ExprPath) -> ExprId {
        if let Some(variable) = path.path.get_ident().and_then(|name| self.variable(name)) {
            return self.builder.add(Expr::Local(variable.local));
        }

        let defs = if path.qself.is_some() { Vec::new() } else { self.resolve(&path.path, Namespace::Value) };
        let has_fields = match defs[..] {
            [Def::Type(id)] => {
                matches!(self.rust.tree[id].kind, TypeKind::Struct(item) if !item.fields.is_empty())
            }
            [Def::Variant(id, index)] => {
                self.rust.tree.variant(id, index).is_some_and(|variant| !variant.fields.is_empty())
            }
            _ => true,
        };

        let call = self.call_site(&path.path, &defs);
        let is_selector = path.path.segments.last().is_some_and(|last| {
            matches!(defs[..], [] | [Def::Foreign(_)]) && last.ident.to_string().ends_with("Snafu")
        });
        if !has_fields || is_selector || call.is_named && self.is_foreign_object(&path.path, &defs) {
            let object = self.object(&path.path, &defs, &[], call);
            return self.marked(name_span(&path.path), name_span(&path.path), object);
        }

        let value = self.named_value(path, &defs);
        let generics = self.generic_arguments(path.path.segments.last().map(|last| &last.arguments));
        if generics.is_empty() || !matches!(defs.first(), None | Some(Def::Function(_))) {
            return value;
        }

        let names = generics.iter().filter_map(|argument| argument.name.clone()).collect();
        let operands: Vec<_> =
            [value].into_iter().chain(generics.iter().map(|argument| argument.value)).collect();
        self.builder.op(Op::Partial(names), operands, Site(0))
    }

    /// The function, constant or type that a path names.
    pub(super) fn named_value(&mut self, path: &'a syn::ExprPath, defs: &[Def]) -> ExprId {
        let Some(last) = path.path.segments.last() else { return Builder::UNKNOWN };
        let is_member = path.qself.is_some() || path.path.segments.len() > 1;
        let is_generic = path.qself.is_some() || self.generic_at_start(&path.path).is_some();
        let has_owner = match defs.first() {
            Some(&Def::Function(id)) => self.rust.tree[id].owner.is_some(),
            Some(&Def::Constant(_)) | None => is_generic,
            _ => false,
        };

        if is_member && has_owner {
            let owner = self.owner_of(path).expr(&mut self.builder);
            return self.builder.add(Expr::Field(owner, plain(&last.ident).into()));
        }

        match defs {
            [Def::Function(_), ..] => {
                let functions: Vec<_> = defs.iter().filter_map(Def::function).collect();
                self.one_of(&functions)
            }
            [Def::Constant(id)] => {
                let constant = Expr::Global(self.rust.number(Item::Constant(*id)));
                self.builder.add(constant)
            }
            [] | [Def::Foreign(_)] if last.ident == "None" => self.builder.constant(Kind::None(0)),
            [Def::Variant(..)] => self.builder.constant(Kind::Foreign(plain(&last.ident).into())),
            [] | [Def::Foreign(_)] if is_member && self.is_foreign_object(&path.path, defs) => {
                self.builder.constant(Kind::Foreign(plain(&last.ident).into()))
            }
            _ if is_generic || matches!(self.resolve(&path.path, Namespace::Type)[..], [Def::Type(_)]) => {
                self.types().read_path(&path.path, path.path.segments.len()).expr(&mut self.builder)
            }
            _ => Builder::UNKNOWN,
        }
    }

    /// Whether a path looks like a variant or struct of another crate, unlike `usize::MAX` and `T::MAX`.
    pub(super) fn is_foreign_object(&self, path: &syn::Path, defs: &[Def]) -> bool {
        let names = segments(path);
        if !matches!(defs, [] | [Def::Foreign(_)]) || self.generic_at_start(path).is_some() {
            return false;
        }
        match &names[..] {
            [.., owner, name] if is_type_name(owner) => name.starts_with(char::is_uppercase),
            [.., name] => is_type_name(name) && !["Ok", "Some", "None", "Err"].contains(&&**name),
            [] => false,
        }
    }

    /// Several functions of one name are alternatives, between which `cfg` chooses.
    pub(super) fn one_of(&mut self, functions: &[FunctionId]) -> ExprId {
        let mut clauses = Vec::new();
        for &id in functions {
            let function = self.rust.function(id);
            let body = self.builder.constant(function);
            if functions.len() == 1 {
                return body;
            }
            let is_last = clauses.len() + 1 == functions.len();
            clauses.push(Clause { test: Some(Builder::UNKNOWN), body, site: Site(0), arm: None, is_last });
        }
        self.builder.choose(clauses)
    }
}
