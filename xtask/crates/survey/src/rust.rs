//! The shapes in a crate: a `match`, calls, macro calls and lists. And what its errors are made by.

mod arguments;
mod arms;
mod code;

use std::collections::BTreeSet;
use std::path::Path;

use opsheet_base::Result;
use opsheet_source::cargo;
use opsheet_source::rust::{
    self as source, Condition, Input, Place, Tree, last_segment, segments, source_text,
};
use proc_macro2::Span;
use syn::visit::{self, Visit};
use syn::{Expr, ExprArray};

use crate::{Lead, Package, gather};
use arguments::Shape;

/// Calls that are too common to be a registration.
const PLAIN: [&str; 23] = [
    "Err",
    "Ok",
    "Some",
    "anyhow",
    "assert",
    "assert_eq",
    "bail",
    "contains",
    "context",
    "ensure",
    "expect",
    "format",
    "from",
    "get",
    "matches",
    "panic",
    "print",
    "println",
    "quote",
    "starts_with",
    "stringify",
    "write",
    "writeln",
];

struct Finder<'t, 'a> {
    tree: &'t mut Tree<'a>,
    function: Option<String>,
    places: Vec<Lead>,
    carriers: BTreeSet<String>,
    seen: BTreeSet<(&'static str, Place, usize)>,
}

/// Nothing for a manifest that has no crate of its own.
pub(crate) fn read(folder: &Path) -> Option<Result<(Package, Vec<opsheet_base::Error>)>> {
    let manifest = match cargo::Package::find(folder, None) {
        Ok(manifest) => manifest,
        Err(error) => return Some(Err(error)),
    };
    let (name, root) = (manifest.name()?.to_owned(), manifest.root_file().ok()?);
    let input = Input {
        root,
        package: folder.to_owned(),
        exclude: Vec::new(),
        build: None,
        siblings: Vec::new(),
        postpones_impls: false,
    };
    let found = source::read(input, |tree| {
        let mut finder = Finder {
            tree,
            function: None,
            places: Vec::new(),
            carriers: BTreeSet::new(),
            seen: BTreeSet::new(),
        };
        finder.look()?;
        let mut leads = gather(finder.places);
        let index = code::Index::new(finder.tree);
        for lead in &mut leads {
            index.complete(finder.tree, lead);
        }
        Ok((leads, finder.carriers))
    });
    Some(found.map(|(leads, carriers)| {
        (
            Package { folder: folder.to_owned(), name: Some(name), is_python: false, leads, carriers },
            Vec::new(),
        )
    }))
}

impl Finder<'_, '_> {
    fn look(&mut self) -> Result<()> {
        for id in self.tree.functions(0) {
            let path = self.tree.function_path(id);
            self.function = Some(path[path.len().saturating_sub(2)..].join("::"));
            let (_, body) = self.tree.syntax(id)?;
            self.visit_block(body);
        }
        self.function = None;
        for id in self.tree.constants(0) {
            let constant = self.tree[id];
            if let Expr::Array(array) = bare(constant.expr) {
                self.array(constant.name.to_string(), array);
            }
            self.visit_expr(constant.expr);
        }
        for call in self.tree.macro_calls().to_vec().iter().filter(|call| call.made_by.is_none()) {
            self.visit_macro(call.call);
        }
        Ok(())
    }

    fn add(&mut self, kind: &'static str, subject: String, at: Span, found: Option<Lead>) {
        let is_plain = subject.rsplit(['.', ':']).next().is_some_and(|last| PLAIN.contains(&last));
        let Some(mut found) = found.filter(|_| !is_plain || kind == "list" && subject.ends_with("::from"))
        else {
            return;
        };
        let place = self.tree.place(at);
        // What a macro repeats keeps the one place of its definition.
        found.is_generated |= !self.seen.insert((kind, place, at.start().column));
        let files = [self.tree[place.file].name.clone()].into();
        self.places.push(Lead {
            kind,
            subject,
            files,
            function: self.function.clone(),
            line: place.line,
            ..found
        });
    }

    fn array(&mut self, subject: String, array: &ExprArray) {
        self.add("list", subject, array.bracket_token.span.open(), arguments::list(&array.elems));
    }

    /// Notes what makes the value of an `Err`, or of an `ok_or`.
    fn error(&mut self, value: &Expr) {
        let path = match bare(value) {
            Expr::Closure(closure) => return self.error(&closure.body),
            Expr::Block(block) if let [syn::Stmt::Expr(only, None)] = &block.block.stmts[..] => {
                return self.error(only);
            }
            Expr::Lit(_) => return self.carriers.extend(["Err".into()]),
            Expr::Macro(call) if call.mac.path.is_ident("format") => {
                return self.carriers.extend(["Err".into()]);
            }
            Expr::Call(call) if let Expr::Path(called) = &*call.func => &called.path,
            Expr::Struct(literal) => &literal.path,
            Expr::Path(variant) => &variant.path,
            _ => return,
        };
        if let [.., owner, last] = &segments(path)[..]
            && owner.starts_with(char::is_uppercase)
            && !["Box", "From", "Into", "Self", "String"].contains(&&**owner)
        {
            self.carriers.insert(format!("{owner}::{last}"));
        }
    }
}

impl<'a> Visit<'a> for Finder<'_, 'a> {
    fn visit_item(&mut self, item: &'a syn::Item) {
        if Condition::of(source::attributes(item)) != Condition::Never && !matches!(item, syn::Item::Macro(_))
        {
            visit::visit_item(self, item);
        }
    }

    fn visit_expr_match(&mut self, branch: &'a syn::ExprMatch) {
        self.add("match", source_text(bare(&branch.expr)), branch.match_token.span, arms::lead(branch));
        visit::visit_expr_match(self, branch);
    }

    fn visit_expr_call(&mut self, call: &'a syn::ExprCall) {
        if let Expr::Path(called) = &*call.func {
            let (path, at) = (segments(&called.path), call.paren_token.span.open());
            let subject = path[path.len().saturating_sub(2)..].join("::");
            match call.args.first().map(bare) {
                Some(value) if subject == "Err" => self.error(value),
                Some(Expr::Array(array)) => self.array(subject, array),
                _ => {
                    let generics = called.path.segments.last().and_then(|last| match &last.arguments {
                        syn::PathArguments::AngleBracketed(generics) => Some(generics),
                        _ => None,
                    });
                    self.add("call", subject, at, Shape::of(generics, &call.args).lead());
                }
            }
        }
        visit::visit_expr_call(self, call);
    }

    fn visit_expr_method_call(&mut self, call: &'a syn::ExprMethodCall) {
        let method = call.method.to_string();
        match (&*method, call.args.first()) {
            ("ok_or" | "ok_or_else" | "map_err", Some(value)) => self.error(value),
            ("context" | "with_context", _) => self.carriers.extend([format!(".{method}")]),
            _ => {
                // In a chain such as `Registry::new().with("Add", add)`, the method alone tells.
                let receiver = match bare(&call.receiver) {
                    Expr::Path(variable) => last_segment(&variable.path),
                    Expr::Field(field) => source_text(&field.member),
                    _ => String::new(),
                };
                let found = Shape::of(call.turbofish.as_ref(), &call.args).lead();
                // A registry may go by several names, and no other value has a method such as `register`.
                let receiver = if method.contains("regist") { "" } else { &receiver };
                self.add("call", format!("{receiver}.{method}"), call.method.span(), found);
            }
        }
        visit::visit_expr_method_call(self, call);
    }

    fn visit_expr_struct(&mut self, literal: &'a syn::ExprStruct) {
        let subject = segments(&literal.path).pop().filter(|name| name != "Self");
        if let Some(subject) = subject {
            self.add("call", subject, literal.brace_token.span.open(), arguments::fields(literal));
        }
        visit::visit_expr_struct(self, literal);
    }

    fn visit_macro(&mut self, call: &'a syn::Macro) {
        let (subject, at) = (last_segment(&call.path), call.bang_token.span);
        if subject.starts_with("quote") {
            return;
        }
        self.add("list", subject.clone(), at, arguments::list(&call.tokens));
        self.add("macro", subject, at, Shape::of_macro(&call.tokens).lead());
        for argument in self.tree.arguments(call) {
            self.visit_expr(argument);
        }
    }
}

/// An expression without the borrows and conversions that keep its value.
fn bare(expr: &Expr) -> &Expr {
    const SAME: [&str; 8] =
        ["as_deref", "as_ref", "as_slice", "as_str", "clone", "into", "to_owned", "to_string"];
    match expr {
        Expr::Reference(syn::ExprReference { expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Group(syn::ExprGroup { expr, .. })
        | Expr::Cast(syn::ExprCast { expr, .. })
        | Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => bare(expr),
        Expr::MethodCall(call) if call.args.is_empty() && SAME.iter().any(|name| call.method == name) => {
            bare(&call.receiver)
        }
        _ => expr,
    }
}
