//! The text of an error value: what its type displays, filled from its fields.

use opsheet_source::rust::{Def, ModuleId, TypeId, TypeKind};
use proc_macro2::{TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::{Expr, Pat};

use super::expr::bare;
use super::messages::{Argument, Use, has_words, last_name, longest_origin};
use super::value::Text;
use super::{Context, Walker};

impl<'a> Walker<'_, 'a> {
    /// The sentence in an attribute of what is built, or else the texts among the arguments, or else the sentence in
    /// its `Display`, or else its name.
    pub(super) fn error_text(&mut self, called: &Use<'_>, arguments: &[Argument<'a>]) -> Text<'a> {
        let built = self.built(called);
        let attrs = match built {
            Some((id, Some(index))) => self.tree.variant(id, index).map_or(&[][..], |variant| &variant.attrs),
            Some((id, None)) => match self.tree[id].kind {
                TypeKind::Struct(item) => &item.attrs[..],
                _ => &[],
            },
            None => &[],
        };
        let stated = built.zip(attrs.iter().find_map(display_attribute));
        let mut text =
            stated.and_then(|((id, _), format)| self.sentence(self.tree[id].module, format, arguments, &[]));
        text = text.or_else(|| Some(joined(arguments)).filter(|text| has_words(text)));
        if let (None, Some((id, Some(index)))) = (&text, built) {
            text = self.displayed(id, index, arguments).filter(|text| has_words(text)).or_else(|| {
                // An unnamed field is most often another error, which has its own text.
                let variant = self.tree.variant(id, index)?;
                (!matches!(variant.fields, syn::Fields::Unnamed(_)))
                    .then(|| format!("{}{}", variant.ident, self.when()))
            });
        }
        Text::new(text.unwrap_or_default(), false, longest_origin(arguments))
    }

    /// The type that is built, and the variant. snafu's selector `NameSnafu` stands for the variant `Name`.
    fn built(&self, called: &Use<'_>) -> Option<(TypeId, Option<usize>)> {
        match called.defs.first() {
            Some(&Def::Variant(id, index)) => Some((id, Some(index))),
            Some(&Def::Type(id)) => Some((id, None)),
            _ => {
                let name = called.name().strip_suffix("Snafu")?;
                let is_meant = |other: &String| other == name || other.strip_suffix("Error") == Some(name);
                let all = self.tree.types().filter_map(|id| match self.tree[id].kind {
                    TypeKind::Struct(item) if is_meant(&self.tree[id].name) => Some((id, None, &item.attrs)),
                    _ => {
                        let index = self.tree[id].variants.iter().position(is_meant)?;
                        Some((id, Some(index), &self.tree.variant(id, index)?.attrs))
                    }
                });
                // Each module may have an enum of its own, so the nearest is taken.
                let here = self.tree.module_path(self.frame.context.module);
                let fitness = |(id, _, attrs): &(TypeId, _, &Vec<syn::Attribute>)| {
                    let there = self.tree.module_path(self.tree[*id].module);
                    let shared = here.iter().zip(&there).take_while(|(a, b)| a == b).count();
                    (attrs.iter().any(|attr| attr.path().is_ident("snafu")), shared, shared == there.len())
                };
                all.max_by_key(fitness).map(|(id, index, _)| (id, index))
            }
        }
    }

    /// The sentence in the variant's arm of `impl Display`.
    fn displayed(&mut self, id: TypeId, index: usize, arguments: &[Argument<'a>]) -> Option<String> {
        let mut blocks = self.tree[id].impls.iter().map(|&block| &self.tree[block]);
        let block = blocks.find(|block| block.of_trait.is_some_and(|of| self.tree[of].name == "Display"))?;
        let (module, method) = (block.module, block.members.first()?.1.function()?);
        let [.., syn::Stmt::Expr(Expr::Match(cases), _)] = &self.syntax(method)?.1.stmts[..] else {
            return None;
        };
        let name = &self.tree[id].variants[index];
        let (arm, bound) = cases.arms.iter().find_map(|arm| Some((arm, bindings(&arm.pat, name)?)))?;
        let body = match bare(&arm.body) {
            whole @ Expr::Block(block) => match &block.block.stmts[..] {
                [syn::Stmt::Expr(only, _)] => only,
                _ => whole,
            },
            other => other,
        };
        let format = match body {
            // The first two tokens are the formatter and a comma.
            Expr::Macro(call) => call.mac.tokens.clone().into_iter().skip(2).collect(),
            Expr::MethodCall(call) => quote::ToTokens::to_token_stream(&call.args),
            _ => return None,
        };
        self.sentence(module, format, arguments, &bound)
    }

    /// Fills a format string and the arguments after it, which are written in `module`. They may name the error's
    /// `fields`, or the variables that are `bound` to those.
    fn sentence(
        &mut self,
        module: ModuleId,
        format: TokenStream,
        fields: &[Argument<'a>],
        bound: &[(String, String)],
    ) -> Option<String> {
        let list = syn::parse::Parser::parse2(
            Punctuated::<Expr, syn::Token![,]>::parse_terminated,
            without_leading_dots(format),
        )
        .ok()?;
        let mut exprs = list.into_iter().map(|expr| self.tree.keep(expr)).collect::<Vec<_>>().into_iter();
        let Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(template), .. }) = exprs.next()? else { return None };
        let field = |name: &str, label: Option<String>| {
            let key = bound.iter().find(|(variable, _)| variable == name).map_or(name, |(_, field)| field);
            Argument::find(fields, key).map(|field| Argument {
                label,
                expr: field.expr,
                value: field.value.clone(),
            })
        };
        let mut arguments = Vec::new();
        let outer = std::mem::replace(&mut self.frame.context, Context::of(module));
        for expr in exprs {
            let (label, expr) = if let Expr::Assign(named) = expr {
                (Some(last_name(&named.left)), &*named.right)
            } else {
                (None, expr)
            };
            let name = opsheet_source::rust::source_text(super::format::essence(expr));
            arguments.push(field(&name, label.clone()).unwrap_or_else(|| Argument {
                label,
                expr,
                value: self.expr(expr),
            }));
        }
        let positions = (0..fields.len()).map(|position| position.to_string());
        let own =
            fields.iter().zip(positions).map(|(field, position)| field.label.clone().unwrap_or(position));
        let names: Vec<_> = bound
            .iter()
            .map(|(variable, _)| variable.clone())
            .chain(own.filter(|_| bound.is_empty()))
            .collect();
        arguments.extend(names.into_iter().filter_map(|name| field(&name, Some(name.clone()))));
        let text = self.format(&Text::new(template.value(), true, None), &arguments);
        self.frame.context = outer;
        Some(text.text.to_string())
    }
}

/// The format string and its arguments in thiserror's `#[error(...)]`, snafu's `#[snafu(display(...))]` or the
/// `#[display(...)]` of other derives.
fn display_attribute(attr: &syn::Attribute) -> Option<TokenStream> {
    let tokens = attr.meta.require_list().ok()?.tokens.clone();
    if attr.path().is_ident("snafu") {
        let mut rest = tokens
            .into_iter()
            .skip_while(|token| !matches!(token, TokenTree::Ident(word) if word == "display"));
        return if let TokenTree::Group(inner) = rest.nth(1)? { Some(inner.stream()) } else { None };
    }
    (attr.path().is_ident("error") || attr.path().is_ident("display")).then_some(tokens)
}

/// thiserror writes a field as `.name`.
fn without_leading_dots(tokens: TokenStream) -> TokenStream {
    let mut starts_value = false;
    let kept = tokens.into_iter().filter(|token| {
        let character = if let TokenTree::Punct(punct) = token { punct.as_char() } else { ' ' };
        !(std::mem::replace(&mut starts_value, matches!(character, ',' | '=')) && character == '.')
    });
    kept.collect()
}

/// The variables that a pattern for this variant binds, each with its field.
fn bindings(pattern: &Pat, variant: &str) -> Option<Vec<(String, String)>> {
    let (path, fields): (_, Vec<_>) = match super::patterns::inner(pattern) {
        Pat::Or(cases) => return cases.cases.iter().find_map(|case| bindings(case, variant)),
        special if super::patterns::has_refutable_fields(special) => return None,
        Pat::Path(unit) => (&unit.path, Vec::new()),
        Pat::TupleStruct(tuple) => (
            &tuple.path,
            tuple.elems.iter().enumerate().map(|(position, field)| (field, position.to_string())).collect(),
        ),
        Pat::Struct(named) => (
            &named.path,
            named
                .fields
                .iter()
                .map(|field| (&*field.pat, opsheet_source::rust::source_text(&field.member)))
                .collect(),
        ),
        _ => return None,
    };
    let variable = |(pattern, field): (&Pat, String)| {
        if let Pat::Ident(name) = pattern { Some((name.ident.to_string(), field)) } else { None }
    };
    (path.segments.last()?.ident == variant).then(|| fields.into_iter().filter_map(variable).collect())
}

fn joined(arguments: &[Argument<'_>]) -> String {
    let mut texts: Vec<_> =
        arguments.iter().filter_map(|argument| Some(&*argument.value.text()?.text)).collect();
    // A reason often repeats the name that is passed beside it.
    if matches!(texts[..], [name, reason] if reason.contains(name)) {
        texts.remove(0);
    }
    texts.join(": ")
}
