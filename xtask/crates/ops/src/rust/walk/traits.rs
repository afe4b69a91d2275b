//! From a constructed type to the trait methods through which the runtime calls it.

use std::rc::Rc;

use opsheet_source::rust::{Def, FunctionId, Impl, TypeId, TypeKind, segments};
use proc_macro2::Span;
use syn::Expr;

use super::value::{Known, Record, Value};
use super::{Given, Walker};
use crate::registry::lists;

/// Traits that say nothing about what an operator can do. Their methods are followed only where they are called.
const STANDARD_TRAITS: &[&str] = &[
    "AsMut",
    "AsRef",
    "Borrow",
    "Clone",
    "Debug",
    "Default",
    "Deref",
    "DerefMut",
    "Deserialize",
    "Display",
    "Drop",
    "Eq",
    "Error",
    "Extend",
    "From",
    "FromIterator",
    "FromStr",
    "Hash",
    "Index",
    "IndexMut",
    "Into",
    "IntoIterator",
    "Ord",
    "PartialEq",
    "PartialOrd",
    "Serialize",
    "TryFrom",
    "TryInto",
];

impl<'a> Walker<'_, 'a> {
    /// As [`construct`](Self::construct), unless a comment hides the place.
    pub(super) fn construct_at(&mut self, id: TypeId, known: Known<'a>, at: Span) {
        if !self.is_hidden(at, at) {
            self.construct(id, known);
        }
    }

    /// The runtime calls a constructed type through its traits, so their methods count as called.
    pub(super) fn construct(&mut self, id: TypeId, known: Known<'a>) {
        let Some(id) = self.tree.unalias(id) else { return };
        let methods = self.followed_methods.get(&id).cloned().unwrap_or_else(|| self.trait_methods(id));
        self.followed_methods.insert(id, methods.clone());
        let is_named = known == Known::Subject || self.frame.is_registration;
        let known = match known {
            Known::Variant(_) => known,
            Known::Record(record) => {
                Known::Record(Record { is_subject: true, ..Record::clone(&record) }.into())
            }
            _ => Known::Subject,
        };
        let this = Value { known, ty: Some(id), wraps: 0 };
        let generics = this.record().map_or(&[][..], |record| &record.generics);
        let methods: Vec<_> =
            methods.iter().copied().filter(|&method| self.is_for(method, generics)).collect();
        let first = self.frame.summary.calls.len();
        for &method in &methods {
            let Some((sig, _)) = self.syntax(method) else { continue };
            let mut arguments = Value::subjects(sig.inputs.len());
            let owner = match sig.receiver() {
                Some(_) => {
                    arguments[0] = this.clone();
                    Value::default()
                }
                None if is_named => this.clone(),
                // What makes a value of the type doesn't run for one that another operator's code has made.
                None => continue,
            };
            let runs = lists(self.registry.schema.code.run_methods.as_ref(), || {
                vec![self.tree[method].name.clone()]
            });
            let certain = runs || (self.frame.is_registration && methods.len() == 1);
            self.add_call(method, Given { arguments, generics: Vec::new(), owner }, certain);
        }
        self.set_loose(first..self.frame.summary.calls.len());
    }

    /// The path of a block's trait, and then a method's name. Another crate's trait has the path that is written.
    pub(super) fn trait_method_path(&self, block: &Impl<'_>, method: &str) -> Vec<String> {
        let Some((provider, (written, _))) =
            block.of_trait.map(|id| &self.tree[id]).zip(block.item.trait_.as_ref())
        else {
            return Vec::new();
        };
        let mut path = segments(written);
        path.pop();
        if !matches!(provider.kind, TypeKind::Foreign) {
            path = self.tree.module_path(provider.module);
        }
        path.extend([provider.name.clone(), method.to_owned()]);
        path
    }

    fn trait_methods(&mut self, id: TypeId) -> Rc<[FunctionId]> {
        let is_followed =
            |block: &Impl<'_>, provider: &str, method: &str| match &self.registry.schema.code.traits {
                Some(listed) => lists(Some(listed), || self.trait_method_path(block, method)),
                None => !STANDARD_TRAITS.contains(&provider),
            };
        let (mut methods, mut inherited) = (Vec::new(), Vec::new());
        for block in self.tree[id].impls.iter().map(|&block| &self.tree[block]) {
            let Some(provider) = block.of_trait.map(|id| &self.tree[id]) else { continue };
            let followed = |(name, def): &(String, Def)| {
                def.function().filter(|_| is_followed(block, &provider.name, name))
            };
            methods.extend(block.members.iter().filter_map(followed));
            let defaults =
                provider.members.iter().filter(|(name, _)| block.members.iter().all(|(own, _)| own != name));
            inherited.extend(defaults.filter_map(followed));
        }
        for method in inherited {
            methods.extend(self.syntax(method).filter(|(_, body)| !only_fails(body)).map(|_| method));
        }
        methods.into()
    }
}

/// A provided method that does nothing but fail stands for an ability that the type doesn't claim.
fn only_fails(body: &syn::Block) -> bool {
    match &body.stmts[..] {
        [
            syn::Stmt::Macro(syn::StmtMacro { mac, .. })
            | syn::Stmt::Expr(Expr::Macro(syn::ExprMacro { mac, .. }), _),
        ] => mac.path.segments.last().is_some_and(|last| {
            ["bail", "panic", "todo", "unimplemented"].iter().any(|name| last.ident == name)
        }),
        [syn::Stmt::Expr(Expr::Call(call), None)] => {
            matches!(&*call.func, Expr::Path(path) if path.path.is_ident("Err"))
        }
        _ => false,
    }
}
