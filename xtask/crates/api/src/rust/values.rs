//! Constants in types, by their values where those are plain literals.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_source::rust::{Def, ModuleId, Namespace, segments, source_text};
use syn::{Expr, Lit, Stmt, Type};

use super::Lister;
use super::types::Printer;
use crate::facts::{CONSTANT, VALUES};
use crate::{Facts, Kind};

/// The longest chain of constants that name each other.
const MAX_STEPS: usize = 64;

impl Lister<'_, '_> {
    /// How each constant is computed that a type or a discriminant has by its name.
    pub(super) fn computed_constants(&mut self) -> Facts {
        let words = |text: &str| {
            let each = text.split(|character: char| !character.is_alphanumeric() && character != '_');
            each.filter(|word| word.starts_with(char::is_uppercase) && !word.contains(char::is_lowercase))
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let texts = self.items.iter().flat_map(|item| {
            // A constant's own name isn't a use of it.
            let signature = if item.kind == Kind::Constant {
                item.signature.split_once(": ").map_or("", |(_, ty)| ty)
            } else {
                &item.signature
            };
            item.facts
                .get(VALUES)
                .map(String::as_str)
                .into_iter()
                .chain((item.kind != Kind::Reexport).then_some(signature))
        });
        let mut open: BTreeSet<_> = texts.flat_map(words).collect();
        let mut constants = BTreeMap::<_, Vec<_>>::new();
        for definition in &self.exports.definitions {
            if let syn::Item::Const(constant) = definition.item {
                constants.entry(&*definition.name).or_default().push((definition.module, &*constant.expr));
            }
        }

        let mut facts = Facts::new();
        while let Some(name) = open.pop_first() {
            let mut values = BTreeSet::new();
            for (module, value) in constants.remove(&*name).unwrap_or_default() {
                let mut printer = self.printer(module);
                if printer.literal(module, value, MAX_STEPS).is_none() {
                    values.insert(printer.value(value));
                }
            }
            open.extend(values.iter().flat_map(|value| words(value)));
            if !values.is_empty() {
                facts.insert(format!("{CONSTANT} {name}"), Vec::from_iter(values).join(" or "));
            }
        }
        facts
    }
}

impl Printer<'_, '_> {
    /// A constant in a type, or a discriminant.
    pub(super) fn value(&mut self, value: &Expr) -> String {
        let inner = bare(value);
        if let Expr::Path(path) = inner
            && let Some(text) = self.parameter(&source_text(path))
        {
            return text.to_owned();
        }
        self.literal(self.scope.module, inner, MAX_STEPS).unwrap_or_else(|| self.computed(value))
    }

    /// The value of `N` in `A<N>`, where it reads like a type.
    pub(super) fn constant_argument(&mut self, ty: &Type) -> Option<String> {
        let path = match ty {
            Type::Group(group) => return self.constant_argument(&group.elem),
            Type::Path(path) if path.qself.is_none() && path.path.get_ident().is_some() => {
                segments(&path.path)
            }
            _ => return None,
        };
        let module = self.scope.module;
        let value = self.constant(module, &path, MAX_STEPS).filter(|_| self.parameter(&path[0]).is_none())?;
        let types = self.tree.resolve(module, &path, Namespace::Type);
        (!types.iter().any(|def| matches!(def, Def::Type(_)))).then_some(value)
    }

    /// Arithmetic isn't carried out, but its operands are values too.
    fn computed(&mut self, value: &Expr) -> String {
        match value {
            Expr::Binary(is) => {
                format!("{} {} {}", self.value(&is.left), source_text(&is.op).trim(), self.value(&is.right))
            }
            Expr::Paren(is) => format!("({})", self.value(&is.expr)),
            Expr::Cast(is) => format!("{} as {}", self.value(&is.expr), source_text(&is.ty)),
            Expr::Block(is) => match &is.block.stmts[..] {
                [Stmt::Expr(inner, None)] => format!("{{ {} }}", self.value(inner)),
                _ => source_text(value),
            },
            _ => source_text(value),
        }
    }

    fn literal(&mut self, module: ModuleId, value: &Expr, steps: usize) -> Option<String> {
        match bare(value) {
            Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => Some(number.base10_digits().to_owned()),
            Expr::Lit(syn::ExprLit { lit: Lit::Bool(truth), .. }) => Some(truth.value.to_string()),
            Expr::Lit(syn::ExprLit { lit: Lit::Char(letter), .. }) => Some(format!("{:?}", letter.value())),
            Expr::Unary(is) if matches!(is.op, syn::UnOp::Neg(_)) => {
                Some(format!("-{}", self.literal(module, &is.expr, steps)?))
            }
            Expr::Path(is) if is.qself.is_none() => self.constant(module, &segments(&is.path), steps),
            _ => None,
        }
    }

    fn constant(&mut self, module: ModuleId, path: &[String], steps: usize) -> Option<String> {
        let [Def::Constant(id)] = self.tree.resolve(module, path, Namespace::Value)[..] else { return None };
        let constant = self.tree[id];
        self.literal(constant.module, constant.expr, steps.checked_sub(1)?)
    }
}

/// An expression without the brackets around it.
fn bare(value: &Expr) -> &Expr {
    match value {
        Expr::Group(syn::ExprGroup { expr, .. }) | Expr::Paren(syn::ExprParen { expr, .. }) => bare(expr),
        Expr::Block(is) => match &is.block.stmts[..] {
            [Stmt::Expr(inner, None)] => bare(inner),
            _ => value,
        },
        _ => value,
    }
}
