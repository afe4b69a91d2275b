//! The names that a crate gives to the linker, and the statics that it takes from there.

use opsheet_source::rust::{ModuleId, attributes, plain, source_text};
use syn::{Attribute, Expr, FnArg, ImplItem, Item, Lit, Meta, Signature};

use super::Lister;
use super::attributes::{is_built, named, target_features};
use super::syntax::abi;
use crate::Facts;
use crate::facts::{SYMBOL, UNSAFE};

impl Lister<'_, '_> {
    /// The crate's symbols, each with its type. Private items count too, since the linker ignores visibility.
    pub(super) fn symbols(&mut self) -> Facts {
        let mut symbols = Facts::new();
        for definition in &self.exports.definitions {
            let Some(key) = key(attributes(definition.item), &definition.name) else { continue };
            match definition.item {
                Item::Fn(function) => {
                    symbols.insert(key, self.linked(definition.module, &function.attrs, &function.sig))
                }
                Item::Static(value) => symbols.insert(key, self.printer(definition.module).ty(&value.ty)),
                _ => None,
            };
        }

        let blocks: Vec<_> = self.tree.impls().iter().map(|block| (block.module, block.item)).collect();
        for (module, block) in blocks {
            for member in &block.items {
                if let ImplItem::Fn(method) = member
                    && is_built(&method.attrs)
                    && let Some(key) = key(&method.attrs, &plain(&method.sig.ident))
                {
                    symbols.insert(key, self.linked(module, &method.attrs, &method.sig));
                }
            }
        }
        symbols
    }

    /// A function as a caller in another language knows it.
    fn linked(&mut self, module: ModuleId, attrs: &[Attribute], function: &Signature) -> String {
        let mut printer = self.printer(module);
        let types = function
            .inputs
            .iter()
            .map(|input| if let FnArg::Typed(typed) = input { printer.ty(&typed.ty) } else { "self".into() });
        let inputs = types.collect::<Vec<_>>().join(", ");
        format!(
            "{}{}fn({inputs}){}",
            target_features(attrs),
            abi(function.abi.as_ref()),
            printer.output(&function.output)
        )
    }
}

/// The fact that a static of an `extern` block isn't `safe`.
pub(super) fn safety(item: &Item) -> Facts {
    let is_foreign = metas(attributes(item)).any(|meta| meta.path().is_ident("foreign"));
    if is_foreign { [(UNSAFE.to_owned(), String::new())].into() } else { Facts::new() }
}

/// The key of the fact for an item's symbol, if it exports one.
fn key(attrs: &[Attribute], name: &str) -> Option<String> {
    let exported = metas(attrs).find_map(|meta| match meta {
        Meta::NameValue(pair) if pair.path.is_ident("export_name") => match pair.value {
            Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
            computed => Some(source_text(&computed)),
        },
        _ => None,
    });

    if let Some(exported) = exported {
        return Some(format!("{SYMBOL} {exported}"));
    }

    let is_unmangled = metas(attrs).any(|meta| meta.path().is_ident("no_mangle"));
    if is_unmangled { Some(format!("{SYMBOL} {name}")) } else { None }
}

/// The attributes that may be about linking, with or without `unsafe(..)` around them.
fn metas(attrs: &[Attribute]) -> impl Iterator<Item = Meta> {
    let bare = named(attrs, "export_name").chain(named(attrs, "no_mangle")).map(|attr| attr.meta.clone());
    bare.chain(named(attrs, "unsafe").filter_map(|attr| attr.parse_args().ok()))
}
