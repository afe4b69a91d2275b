//! Works out the text of an error value from its type's format string and its fields.

use opsheet_engine::Site;
use opsheet_engine::form::{Argument, ExprId};
use opsheet_source::rust::{Def, ModuleId, TypeId, TypeKind, last_segment, source_text};
use proc_macro2::{TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::{Expr, Pat};

use super::Lowering;
use super::calls::Field;
use crate::rust::syntax::{essence, inner, last_name, member_name, placeholder, takes_all, unbraced};

/// The format strings that a type has for one struct or variant, each with the arguments after it.
pub(super) struct ErrorFormats {
    module: ModuleId,
    /// The one in its attribute.
    stated: Option<TokenStream>,
    /// The one in its arm of `impl Display`, and the field of each variable that the arm binds.
    displayed: Option<(TokenStream, Vec<(String, String)>)>,
}

impl<'a> Lowering<'_, '_, 'a> {
    pub(super) fn error_formats(&mut self, path: &syn::Path, defs: &[Def]) -> Option<ErrorFormats> {
        let (id, variant) = self.built(path, defs)?;
        let attrs = match (variant, self.rust.tree[id].kind) {
            (Some(index), _) => &self.rust.tree.variant(id, index)?.attrs,
            (None, TypeKind::Struct(item)) => &item.attrs,
            _ => return None,
        };

        let stated = attrs.iter().find_map(display_attribute);
        let displayed = match variant {
            Some(index) if stated.is_none() && self.rust.tree[id].name.contains("Err") => {
                self.displayed(id, index)
            }
            _ => None,
        };
        if stated.is_none() && displayed.is_none() {
            return None;
        }
        Some(ErrorFormats { module: self.rust.tree[id].module, stated, displayed })
    }

    /// Returns the text from an error's attribute, and the one from its `impl Display`.
    pub(super) fn error_texts(
        &mut self,
        error_formats: &ErrorFormats,
        written: &[Field<'a>],
        fields: &[Argument],
        site: Site,
    ) -> (Option<ExprId>, Option<ExprId>) {
        let named_fields = written.iter().zip(fields).enumerate().map(|(position, ((name, expr), field))| {
            let name = name.as_ref().map_or_else(|| position.to_string(), ToString::to_string);
            (name, placeholder(expr), field.value)
        });
        let fields: Vec<_> = named_fields.collect();

        let module = std::mem::replace(&mut self.module, error_formats.module);
        let variables = std::mem::take(&mut self.variables);

        let stated = error_formats.stated.clone().and_then(|format| self.sentence(format, &fields, site));
        let displayed = error_formats.displayed.clone().and_then(|(format, bound)| {
            let field = |(variable, field): (String, String)| {
                let (_, placeholder, value) = fields.iter().find(|(name, ..)| *name == field)?;
                Some((variable, placeholder.clone(), *value))
            };
            self.sentence(format, &bound.into_iter().filter_map(field).collect::<Vec<_>>(), site)
        });

        self.variables = variables;
        self.module = module;
        (stated, displayed)
    }

    /// Returns the type that is built, and the variant. snafu's selector `NameSnafu` builds the variant `Name`.
    fn built(&self, path: &syn::Path, defs: &[Def]) -> Option<(TypeId, Option<usize>)> {
        match defs.first() {
            Some(&Def::Variant(id, index)) => return Some((id, Some(index))),
            Some(&Def::Type(id)) => return Some((id, None)),
            _ => {}
        }

        let tree = &*self.rust.tree;
        let selector = last_segment(path);
        let name = selector.strip_suffix("Snafu")?;
        let is_meant = |other: &String| other == name || other.strip_suffix("Error") == Some(name);
        let all = tree.types().filter_map(|id| match tree[id].kind {
            TypeKind::Struct(item) if is_meant(&tree[id].name) => Some((id, None, &item.attrs)),
            _ => {
                let index = tree[id].variants.iter().position(is_meant)?;
                Some((id, Some(index), &tree.variant(id, index)?.attrs))
            }
        });

        // Each module may have an enum of its own, so the nearest is taken.
        let here = tree.module_path(self.module);
        let fitness = |(id, _, attrs): &(TypeId, _, &Vec<syn::Attribute>)| {
            let there = tree.module_path(tree[*id].module);
            let shared = here.iter().zip(&there).take_while(|(ours, theirs)| ours == theirs).count();
            (attrs.iter().any(|attr| attr.path().is_ident("snafu")), shared, shared == there.len())
        };
        all.max_by_key(fitness).map(|(id, index, _)| (id, index))
    }

    fn displayed(&mut self, id: TypeId, index: usize) -> Option<(TokenStream, Vec<(String, String)>)> {
        self.rust.tree.expand_impls(id, |_, postponed| postponed.members() == ["fmt"]);
        let tree = &*self.rust.tree;
        let mut blocks = tree[id].impls.iter().map(|&block| &tree[block]);
        let block = blocks.find(|block| block.of_trait.is_some_and(|of| tree[of].name == "Display"))?;
        let method = block.members.first()?.1.function()?;
        let [.., syn::Stmt::Expr(Expr::Match(cases), _)] = &self.rust.syntax(method)?.1.stmts[..] else {
            return None;
        };

        let name = &self.rust.tree[id].variants[index];
        let (arm, bound) = cases.arms.iter().find_map(|arm| Some((arm, bindings(&arm.pat, name)?)))?;
        let format = match unbraced(&arm.body) {
            // The first two tokens are the formatter and a comma.
            Expr::Macro(call) => call.mac.tokens.clone().into_iter().skip(2).collect(),
            Expr::MethodCall(call) => quote::ToTokens::to_token_stream(&call.args),
            _ => return None,
        };
        Some((format, bound))
    }

    /// Fills a format string and the arguments after it, which may name fields. Each has its placeholder and value.
    fn sentence(
        &mut self,
        format: TokenStream,
        fields: &[(String, String, ExprId)],
        site: Site,
    ) -> Option<ExprId> {
        let list = syn::parse::Parser::parse2(
            Punctuated::<Expr, syn::Token![,]>::parse_terminated,
            without_leading_dots(format),
        );
        let mut exprs = list.ok()?.into_iter();
        let Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(template), .. }) = exprs.next()? else { return None };

        let mut given = Vec::new();
        for expr in exprs {
            let (label, expr) = match self.rust.tree.keep(expr) {
                Expr::Assign(named) => (Some(last_name(&named.left)), &*named.right),
                other => (None, other),
            };
            let name = source_text(essence(expr));
            given.push(match fields.iter().find(|(field, ..)| *field == name) {
                Some((_, placeholder, value)) => (label, placeholder.clone(), *value),
                None => (label, placeholder(expr), self.expr(expr)),
            });
        }

        given.extend(
            fields.iter().map(|(name, placeholder, value)| (Some(name.clone()), placeholder.clone(), *value)),
        );
        Some(self.format(&template.value(), site, &given))
    }
}

/// The format string and its arguments in thiserror's `#[error(...)]`, snafu's `#[snafu(display(...))]` or the
/// `#[display(...)]` of other derives.
fn display_attribute(attr: &syn::Attribute) -> Option<TokenStream> {
    let tokens = &attr.meta.require_list().ok()?.tokens;
    if attr.path().is_ident("snafu") {
        let is_display = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if word == "display");
        let mut rest = tokens.clone().into_iter().skip_while(|token| !is_display(token));
        return if let TokenTree::Group(inner) = rest.nth(1)? { Some(inner.stream()) } else { None };
    }
    if attr.path().is_ident("error") || attr.path().is_ident("display") { Some(tokens.clone()) } else { None }
}

/// Removes the dot with which thiserror refers to a field, as in `.name`.
fn without_leading_dots(tokens: TokenStream) -> TokenStream {
    let mut starts_value = false;
    let kept = tokens.into_iter().filter(|token| {
        let character = if let TokenTree::Punct(punct) = token { punct.as_char() } else { ' ' };
        let is_leading_dot = starts_value && character == '.';
        starts_value = matches!(character, ',' | '=');
        !is_leading_dot
    });
    kept.collect()
}

/// If a pattern matches every value of this variant, returns the variables that it binds, each with its field.
fn bindings(pattern: &Pat, variant: &str) -> Option<Vec<(String, String)>> {
    let (path, fields): (_, Vec<_>) = match inner(pattern) {
        Pat::Or(cases) => return cases.cases.iter().find_map(|case| bindings(case, variant)),
        Pat::Path(unit) => (&unit.path, Vec::new()),
        Pat::TupleStruct(tuple) => (
            &tuple.path,
            tuple.elems.iter().enumerate().map(|(position, field)| (field, position.to_string())).collect(),
        ),
        Pat::Struct(named) => (
            &named.path,
            named.fields.iter().map(|field| (&*field.pat, member_name(&field.member).to_string())).collect(),
        ),
        _ => return None,
    };
    if path.segments.last()?.ident != variant || !fields.iter().all(|(pattern, _)| takes_all(pattern)) {
        return None;
    }

    let variable = |(pattern, field): (&Pat, String)| {
        if let Pat::Ident(name) = pattern { Some((name.ident.to_string(), field)) } else { None }
    };
    Some(fields.into_iter().filter_map(variable).collect())
}
