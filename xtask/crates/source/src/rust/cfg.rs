//! What `#[cfg]` attributes say about a build that users run.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;

/// Starts a word of a demand that is about the platform. No feature's name has a colon.
const PLATFORM: &str = "cfg:";

/// When a piece of code is compiled. Tests, documentation and debug assertions count as off.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Condition {
    /// In every build.
    Always,
    /// In none that users run.
    Never,
    /// In some. Each entry is a demand on Cargo features, such as `fft`, `cuda or metal` or `not minimal`, or on the
    /// platform, such as `cfg:unix` or `cfg:target_os=macos`.
    Sometimes(Vec<String>),
}

impl Condition {
    /// The condition that a list of attributes sets.
    pub fn of(attrs: &[syn::Attribute]) -> Self {
        attrs.iter().map(Self::of_attribute).fold(Self::Always, Self::and)
    }

    fn of_attribute(attr: &syn::Attribute) -> Self {
        if let syn::Meta::List(list) = &attr.meta
            && list.path.is_ident("cfg")
        {
            return Self::of_predicate(list.tokens.clone());
        }
        match attr.path().segments.last() {
            Some(last) if last.ident == "test" || last.ident == "bench" => Self::Never,
            _ => Self::Always,
        }
    }

    /// The condition of the predicate inside `cfg(...)`.
    pub fn of_predicate(predicate: TokenStream) -> Self {
        Self::of_tokens(&predicate.into_iter().collect::<Vec<_>>())
    }

    /// The demands on Cargo features, or nothing if the code is never compiled.
    pub fn features(self) -> Option<Vec<String>> {
        match self {
            Self::Always => Some(Vec::new()),
            Self::Never => None,
            Self::Sometimes(features) => Some(features),
        }
    }

    /// The `cfg` predicate of one demand on features.
    pub fn predicate(demand: &str) -> TokenStream {
        let spaced = demand.replace('(', " ( ").replace(')', " ) ");
        predicate(&mut spaced.split_whitespace())
    }

    /// A demand in plain words, such as `macos or ios`, if it is about the platform.
    pub fn platform(demand: &str) -> Option<String> {
        if !demand.contains(PLATFORM) {
            return None;
        }

        let word = |word: &str| match word.split_once(PLATFORM) {
            Some((before, option)) => {
                let value = option.strip_prefix("target_os=").or(option.strip_prefix("target_arch="));
                format!("{before}{}", value.or(option.strip_prefix("target_family=")).unwrap_or(option))
            }
            None => word.to_owned(),
        };
        Some(demand.split(' ').map(word).collect::<Vec<_>>().join(" "))
    }

    fn of_tokens(tokens: &[TokenTree]) -> Self {
        match tokens {
            [TokenTree::Ident(key), _, value, ..] if key == "feature" => {
                let name = syn::parse2::<syn::LitStr>(value.clone().into());
                Self::Sometimes(name.iter().map(syn::LitStr::value).collect())
            }
            [TokenTree::Ident(key), _, value, ..] if key.to_string().starts_with("target_") => {
                let name = syn::parse2::<syn::LitStr>(value.clone().into());
                Self::Sometimes(name.iter().map(|name| format!("{PLATFORM}{key}={}", name.value())).collect())
            }
            [TokenTree::Ident(name), TokenTree::Group(list), ..] => {
                let list: Vec<_> = list.stream().into_iter().collect();
                let parts = list.split(|token| super::nodes::is_punct(token, ','));
                let parts = parts.filter(|part| !part.is_empty()).map(Self::of_tokens);
                match name.to_string().as_str() {
                    "all" => parts.fold(Self::Always, Self::and),
                    "any" => parts.fold(Self::Never, Self::or),
                    "not" => parts.fold(Self::Always, Self::and).not(),
                    _ => Self::Sometimes(Vec::new()),
                }
            }
            [TokenTree::Group(inner), ..] => Self::of_predicate(inner.stream()),
            [TokenTree::Ident(flag), ..] => match flag.to_string().as_str() {
                "true" => Self::Always,
                family @ ("unix" | "windows") => Self::Sometimes(vec![format!("{PLATFORM}{family}")]),
                "false" | "test" | "doc" | "doctest" | "debug_assertions" | "fuzzing" | "miri" => Self::Never,
                _ => Self::Sometimes(Vec::new()),
            },
            _ => Self::Sometimes(Vec::new()),
        }
    }

    /// The condition that both hold.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Never, _) | (_, Self::Never) => Self::Never,
            (Self::Always, other) | (other, Self::Always) => other,
            (Self::Sometimes(left), Self::Sometimes(right)) => Self::Sometimes([left, right].concat()),
        }
    }

    /// The condition that one of the two holds.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Always, _) | (_, Self::Always) => Self::Always,
            (Self::Never, other) | (other, Self::Never) => other,
            // One way needs no feature, so none is needed.
            (Self::Sometimes(left), Self::Sometimes(right)) if left.is_empty() || right.is_empty() => {
                Self::Sometimes(Vec::new())
            }
            (Self::Sometimes(left), Self::Sometimes(right)) => {
                let operand = |all: &[String]| if let [only] = all { only.clone() } else { grouped(all) };
                Self::Sometimes(vec![format!("{} or {}", operand(&left), operand(&right))])
            }
        }
    }

    fn not(self) -> Self {
        match self {
            Self::Always => Self::Never,
            Self::Never => Self::Always,
            Self::Sometimes(all) if all.is_empty() => Self::Sometimes(all),
            Self::Sometimes(all) => Self::Sometimes(vec![format!("not {}", grouped(&all))]),
        }
    }
}

fn grouped(all: &[String]) -> String {
    match all {
        [only] if !only.contains(' ') => only.clone(),
        [only] => format!("({only})"),
        _ => format!("({})", all.chunks(1).map(grouped).collect::<Vec<_>>().join(" and ")),
    }
}

/// Reads operands joined by one of `and` and `or`, up to a closing bracket.
fn predicate<'w>(words: &mut impl Iterator<Item = &'w str>) -> TokenStream {
    let mut operands = Vec::new();
    let mut negate = false;
    let mut join = quote!(all);
    while let Some(word) = words.next() {
        match word {
            ")" => break,
            "and" => {}
            "or" => join = quote!(any),
            "not" => negate = !negate,
            _ => {
                let operand = match word.strip_prefix(PLATFORM) {
                    Some(option) => platform_predicate(option),
                    None if word == "(" => predicate(words),
                    None => quote!(feature = #word),
                };
                operands.push(if std::mem::take(&mut negate) { quote!(not(#operand)) } else { operand });
            }
        }
    }
    quote!(#join(#(#operands),*))
}

/// The predicate for an option such as `unix` or `target_os=macos`.
fn platform_predicate(option: &str) -> TokenStream {
    let Some((key, value)) = option.split_once('=') else { return option.parse().unwrap_or_default() };
    let key = quote::format_ident!("{key}");
    quote!(#key = #value)
}
