//! Constants in types, by their values where those are plain literals.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_source::rust::{Def, ModuleId, Namespace, segments, source_text};
use syn::{Expr, Lit, Stmt, Type};

use super::Lister;
use super::types::Printer;
use crate::facts::{CONSTANT, VALUES};
use crate::{Facts, Kind};

/// The longest chain of constants that name each other. Past it, a constant is printed by name.
const MAX_STEPS: usize = 64;

impl<'a> Lister<'_, 'a> {
    /// How each constant is computed that a type or a discriminant has by its name.
    pub(super) fn computed_constants(&mut self) -> Facts {
        let mut pending = BTreeSet::new();
        for item in &self.items {
            if let Some(values) = item.facts.get(VALUES) {
                pending.extend(constant_names(values));
            }
            let text = match item.kind {
                Kind::Reexport => continue,
                // A constant's own name isn't a use of it.
                Kind::Constant | Kind::AssociatedConstant => {
                    item.signature.split_once(": ").map_or("", |(_, ty)| ty)
                }
                _ => &item.signature,
            };
            pending.extend(constant_names(text));
        }

        let mut constants = BTreeMap::<_, Vec<_>>::new();
        for definition in &self.exports.definitions {
            if let syn::Item::Const(constant) = definition.item
                && !self.tree.is_block(definition.module)
            {
                constants.entry(&*definition.name).or_default().push((definition.module, &*constant.expr));
            }
        }
        let mut associated = self.associated_constants();

        let mut facts = Facts::new();
        while let Some(name) = pending.pop_first() {
            let mut values = BTreeSet::new();
            for (module, value) in constants.remove(&*name).unwrap_or_default() {
                let mut printer = self.printer(module);
                if printer.literal(module, value, MAX_STEPS).is_none() {
                    values.insert(printer.value(value));
                }
            }
            // These are printed by name even if they are literals.
            for (module, value) in associated.remove(&name).unwrap_or_default() {
                values.insert(self.printer(module).value(value));
            }
            pending.extend(values.iter().flat_map(|value| constant_names(value)));
            if !values.is_empty() {
                facts.insert(format!("{CONSTANT} {name}"), Vec::from_iter(values).join(" or "));
            }
        }
        facts
    }

    /// The values of the constants in inherent `impl` blocks, by name.
    fn associated_constants(&self) -> BTreeMap<String, Vec<(ModuleId, &'a Expr)>> {
        let mut constants = BTreeMap::<_, Vec<_>>::new();
        for block in self.tree.impls().iter().filter(|block| block.item.trait_.is_none()) {
            for member in &block.item.items {
                if let syn::ImplItem::Const(constant) = member {
                    constants
                        .entry(constant.ident.to_string())
                        .or_default()
                        .push((block.module, &constant.expr));
                }
            }
        }
        constants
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
        let value = self.constant(module, &path, MAX_STEPS)?;
        if self.parameter(&path[0]).is_some() {
            return None;
        }

        let types = self.tree.resolve(module, &path, Namespace::Type);
        if types.iter().any(|def| matches!(def, Def::Type(_))) { None } else { Some(value) }
    }

    /// Arithmetic isn't carried out, but its operands are values too.
    fn computed(&mut self, value: &Expr) -> String {
        match value {
            Expr::Binary(binary) => {
                format!(
                    "{} {} {}",
                    self.value(&binary.left),
                    source_text(&binary.op).trim(),
                    self.value(&binary.right)
                )
            }
            Expr::Paren(paren) => format!("({})", self.value(&paren.expr)),
            Expr::Cast(cast) => format!("{} as {}", self.value(&cast.expr), source_text(&cast.ty)),
            Expr::Block(block) => match &block.block.stmts[..] {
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
            Expr::Unary(unary) if matches!(unary.op, syn::UnOp::Neg(_)) => {
                Some(format!("-{}", self.literal(module, &unary.expr, steps)?))
            }
            Expr::Path(path) if path.qself.is_none() => self.constant(module, &segments(&path.path), steps),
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
        Expr::Block(block) => match &block.block.stmts[..] {
            [Stmt::Expr(inner, None)] => bare(inner),
            _ => value,
        },
        _ => value,
    }
}

/// The words of a text that are written in capitals, as constants are by convention.
fn constant_names(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|character: char| !character.is_alphanumeric() && character != '_');
    words
        .filter(|word| word.starts_with(char::is_uppercase) && !word.contains(char::is_lowercase))
        .map(str::to_owned)
}
