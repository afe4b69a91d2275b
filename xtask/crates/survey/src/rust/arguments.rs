//! Works out which argument of a call, or part of a list's item, is the name and which is the code, and writes the pattern
//! that reads them.

use opsheet_source::rust::{segments, source_text};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::Expr;
use syn::parse::Parser;
use syn::punctuated::Punctuated;

use super::bare;
use super::tables::Lead;
use crate::{MIN_NAMES, Rule, is_name};

/// The value of a lead's `code` or `name_method` until it is known what the crate has.
pub(super) const UNKNOWN: &str = "";

#[derive(Default)]
pub(super) struct Shape {
    pattern: String,
    name: Option<String>,
    is_quoted: bool,
    has_code: bool,
    keys: Vec<(&'static str, Vec<String>)>,
}

impl Shape {
    /// `register("Add", add)`, `register(Kind::Add, Box::new(Adder))`, `register::<Add>("Add")` or `register(Add::new())`.
    pub(super) fn of(
        generics: Option<&syn::AngleBracketedGenericArguments>,
        arguments: &Punctuated<Expr, syn::Token![,]>,
    ) -> Self {
        let all: Vec<_> = arguments.iter().collect();
        let only_type = match generics {
            Some(generics) if generics.args.len() == 1 => Some(&generics.args[0]),
            _ => None,
        };

        let mut shape = Self::keyed(&all).unwrap_or_else(|| Self::listed(&all, false));
        match (&all[..], only_type) {
            (_, Some(_)) if shape.name.is_some() => {
                shape.pattern = format!("<$code:ty> {}", shape.pattern.replace("$code", "$_"));
                shape.has_code = true;
            }
            ([], Some(ty)) => shape = Self::named_by_type("<$code:ty>", source_text(ty).rsplit("::").next()),
            ([only], _) if shape.name.is_none() => {
                shape = Self::named_by_type("$code:expr", constructed_type(only).as_deref());
            }
            _ => {}
        }
        if shape.has_code { shape } else { Self::default() }
    }

    /// `register(Key::new("Add", "", 13), add)` or `insert(("", "Add"), add)`.
    fn keyed(all: &[&Expr]) -> Option<Self> {
        let [key, code] = all else { return None };
        let (constructor, parts) = match key {
            Expr::Call(call) if text(key).is_none() => (source_text(&call.func), &call.args),
            Expr::Tuple(tuple) => (String::new(), &tuple.elems),
            _ => return None,
        };

        if !is_code(code) || parts.iter().all(|part| text(part).is_none()) {
            return None;
        }

        let inner = Self::listed(&parts.iter().collect::<Vec<_>>(), false);
        let pattern = format!("{constructor}({} $(,)?), $code:expr", inner.pattern.replace("$code", "$_"));
        Some(Self { pattern, has_code: true, ..inner })
    }

    fn named_by_type(pattern: &str, name: Option<&str>) -> Self {
        let keys = vec![("name_method", vec![UNKNOWN.into()])];
        Self {
            pattern: pattern.into(),
            name: name.map(str::to_owned),
            has_code: true,
            keys,
            is_quoted: false,
        }
    }

    /// `op!("Add", add)`, or `op!(Add)` with the name of a type. What follows the name needn't be Rust.
    pub(super) fn of_macro(tokens: &TokenStream) -> Self {
        if let Ok(all) = Punctuated::<Expr, syn::Token![,]>::parse_terminated.parse2(tokens.clone()) {
            return Self::listed(&all.iter().collect::<Vec<_>>(), true);
        }

        match tokens.clone().into_iter().next() {
            Some(TokenTree::Ident(name)) => Self {
                pattern: "$name:ident $($_:tt)*".into(),
                name: Some(name.to_string()),
                ..Self::default()
            },
            Some(other) => {
                let name = syn::parse2(other.into()).ok().as_ref().and_then(text);
                Self { pattern: "$name:literal $($_:tt)*".into(), name, is_quoted: true, ..Self::default() }
            }
            None => Self::default(),
        }
    }

    fn listed(all: &[&Expr], takes_types: bool) -> Self {
        let texts: Vec<_> = all.iter().map(|argument| text(argument)).collect();
        let is_domain = |text: &str| {
            text.is_empty() || text.starts_with("ai.") || text.starts_with("com.") || text.starts_with("org.")
        };

        let is_constant =
            |index: usize| capitalised_name(all[index], true).is_some_and(|name| name.contains("DOMAIN"));
        let domain = (0..all.len())
            .find(|&index| texts[index].as_deref().is_some_and(is_domain) || is_constant(index));
        let written = (0..all.len())
            .find(|&index| Some(index) != domain && texts[index].as_deref().is_some_and(is_name));
        let typed = || all.iter().position(|argument| capitalised_name(argument, takes_types).is_some());
        let Some(name @ 0..=2) = written.or_else(typed) else { return Self::default() };

        let mut shape = Self {
            name: texts[name].clone().or_else(|| capitalised_name(all[name], true)),
            is_quoted: written.is_some(),
            ..Self::default()
        };

        // After a name in quotes, a macro's bare name is that of a type, which needn't be imported there.
        let has_type =
            takes_types && written.is_some() && all.get(name + 1).is_some_and(|next| is_bare_type(next));
        let (ty, code) = if has_type {
            (Some(name + 1), None)
        } else {
            (None, (name + 1..all.len()).rfind(|&index| is_code(all[index])))
        };

        // Beside a domain, a number is the version from which the registration holds.
        let is_number =
            |argument: &&Expr| matches!(argument, Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(_), .. }));
        let opset = if domain.is_some() { all.iter().position(is_number) } else { None };

        let parts = all.iter().enumerate().map(|(index, argument)| match argument {
            _ if Some(index) == domain && takes_types && texts[index].is_some() => {
                "$domain:literal".to_owned()
            }
            _ if Some(index) == domain => "$domain:expr".to_owned(),
            _ if Some(index) == opset => "$min_opset:expr".to_owned(),
            _ if index == name && written.is_some() && takes_types => "$name:literal".to_owned(),
            _ if index == name && takes_types && is_bare_type(argument) => "$name:ident".to_owned(),
            _ if index == name => "$name:expr".to_owned(),
            _ if Some(index) == ty => "$type:ident".to_owned(),
            _ if Some(index) == code => "$code:expr".to_owned(),
            Expr::Assign(given) if source_text(&given.left) == "feature" => {
                "feature = $feature:literal".to_owned()
            }
            _ => format!("$_{index}:expr"),
        });

        shape.pattern = parts.collect::<Vec<_>>().join(", ");
        shape.has_code = code.is_some() || ty.is_some();
        shape
    }

    pub(super) fn lead(mut self) -> Option<Lead> {
        let name = self.name?;
        if !is_name(&name) {
            return None;
        }

        if !self.pattern.contains("$code") {
            self.keys.push(("code", vec![UNKNOWN.into()]));
        }

        self.keys.insert(0, ("pattern", vec![self.pattern]));
        let without_code = if self.has_code { Vec::new() } else { vec![name.clone()] };
        Some(Lead {
            names: [name].into(),
            has_quoted_names: self.is_quoted,
            with_code: self.has_code.into(),
            without_code,
            rule: Rule { keys: self.keys, ..Rule::default() },
            ..Lead::default()
        })
    }
}

/// Reads a struct literal such as `Op { name: "Add", run: add }`.
pub(super) fn fields(literal: &syn::ExprStruct) -> Option<Lead> {
    let mut texts = literal.fields.iter().filter_map(|field| Some((field, text(&field.expr)?)));
    let (name_field, name) = texts.find(|(_, text)| is_name(text))?;
    let code_field = literal.fields.iter().rfind(|field| is_code(&field.expr))?;

    let pattern = format!(
        "{}: $name:expr, {}: $code:expr",
        source_text(&name_field.member),
        source_text(&code_field.member)
    );
    Shape { pattern, name: Some(name), is_quoted: true, has_code: true, keys: Vec::new() }.lead()
}

/// `Add, Sub`, `"Add" => add, ...` or `("Add", add), ...`.
pub(super) fn list(items: &impl ToTokens) -> Option<Lead> {
    let tokens: Vec<_> = items.to_token_stream().into_iter().collect();
    let is_separator =
        |token: &TokenTree| matches!(token, TokenTree::Punct(mark) if ",;".contains(mark.as_char()));
    let mut lead: Option<Lead> = None;
    for mut item in tokens.split(is_separator).filter(|item| !item.is_empty()) {
        while let [TokenTree::Punct(_), TokenTree::Group(attribute), rest @ ..] = item
            && attribute.delimiter() == Delimiter::Bracket
        {
            item = rest;
        }
        let is_arrow = |pair: &[TokenTree]| pair.iter().map(ToString::to_string).eq(["=", ">"]);
        let arrow = item.windows(2).position(is_arrow);
        let first: Expr = syn::parse2(item[..arrow.unwrap_or(item.len())].iter().cloned().collect()).ok()?;
        let shape = if let Expr::Tuple(tuple) = &first {
            let inner = Shape::listed(&tuple.elems.iter().collect::<Vec<_>>(), false);
            Shape { pattern: format!("({} $(,)?)", inner.pattern), ..inner }
        } else {
            let pattern = if arrow.is_some() { "$name:expr => $code:expr" } else { "$name:expr" };
            let name = text(&first).or_else(|| capitalised_name(&first, true));
            let is_quoted = text(&first).is_some();
            Shape { pattern: pattern.into(), name, is_quoted, has_code: arrow.is_some(), keys: Vec::new() }
        };
        let item_lead = shape.lead()?;
        match &mut lead {
            Some(lead) => lead.join(item_lead),
            None => lead = Some(item_lead),
        }
    }
    let lead = lead?;
    if lead.names.len() >= MIN_NAMES { Some(lead) } else { None }
}

fn text(expr: &Expr) -> Option<String> {
    match bare(expr) {
        Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => Some(text.value()),
        Expr::Call(call) if source_text(&call.func) == "String::from" => text(call.args.first()?),
        _ => None,
    }
}

/// Returns the capitalised last name of `Kind::Add`, or of a plain `Add` if `may_be_alone`.
fn capitalised_name(expr: &Expr, may_be_alone: bool) -> Option<String> {
    let Expr::Path(value) = bare(expr) else { return None };
    let mut path = segments(&value.path);
    let last = path.pop()?;
    if last.starts_with(char::is_uppercase) && (may_be_alone || !path.is_empty()) { Some(last) } else { None }
}

fn is_bare_type(expr: &Expr) -> bool {
    matches!(expr, Expr::Path(value) if value.path.get_ident().is_some())
        && capitalised_name(expr, true).is_some()
}

/// The type of which an expression makes a value: `Add`, `Add::new()` or `Box::new(Add { .. })`.
fn constructed_type(expr: &Expr) -> Option<String> {
    let path = match bare(expr) {
        Expr::Call(call) => {
            let Expr::Path(called) = &*call.func else { return None };
            match &segments(&called.path)[..] {
                [.., holder, _] if ["Arc", "Box", "Rc"].contains(&&**holder) => {
                    return constructed_type(call.args.first()?);
                }
                _ => &called.path,
            }
        }
        Expr::Struct(literal) => &literal.path,
        Expr::Path(value) => &value.path,
        _ => return None,
    };
    segments(path).into_iter().find(|name| name.starts_with(char::is_uppercase))
}

fn is_code(expr: &Expr) -> bool {
    matches!(bare(expr), Expr::Path(_) | Expr::Closure(_) | Expr::Call(_) | Expr::Struct(_))
        && text(expr).is_none()
}
