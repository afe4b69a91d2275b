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
        let each = attrs.iter().map(|attr| match &attr.meta {
            syn::Meta::List(list) if list.path.is_ident("cfg") => Self::of_predicate(list.tokens.clone()),
            meta if meta
                .path()
                .segments
                .last()
                .is_some_and(|last| last.ident == "test" || last.ident == "bench") =>
            {
                Self::Never
            }
            _ => Self::Always,
        });
        each.fold(Self::Always, Self::and)
    }

    /// The condition of what stands inside `cfg(...)`.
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
        let word = |word: &str| match word.split_once(PLATFORM) {
            Some((before, option)) => {
                let value = option.strip_prefix("target_os=").or(option.strip_prefix("target_arch="));
                format!("{before}{}", value.or(option.strip_prefix("target_family=")).unwrap_or(option))
            }
            None => word.to_owned(),
        };
        demand.contains(PLATFORM).then(|| demand.split(' ').map(word).collect::<Vec<_>>().join(" "))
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
            (Self::Sometimes(a), Self::Sometimes(b)) => Self::Sometimes([a, b].concat()),
        }
    }

    /// The condition that one of the two holds.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Always, _) | (_, Self::Always) => Self::Always,
            (Self::Never, other) | (other, Self::Never) => other,
            // One way needs no feature, so none is needed.
            (Self::Sometimes(a), Self::Sometimes(b)) if a.is_empty() || b.is_empty() => {
                Self::Sometimes(Vec::new())
            }
            (Self::Sometimes(a), Self::Sometimes(b)) => {
                let side = |all: &[String]| if let [one] = all { one.clone() } else { grouped(all) };
                Self::Sometimes(vec![format!("{} or {}", side(&a), side(&b))])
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
        [one] if !one.contains(' ') => one.clone(),
        [one] => format!("({one})"),
        _ => format!("({})", all.chunks(1).map(grouped).collect::<Vec<_>>().join(" and ")),
    }
}

/// Reads operands joined by one of `and` and `or`, up to a closing bracket.
fn predicate<'w>(words: &mut impl Iterator<Item = &'w str>) -> TokenStream {
    let (mut operands, mut negate, mut join) = (Vec::new(), false, quote!(all));
    while let Some(word) = words.next() {
        match word {
            ")" => break,
            "and" => {}
            "or" => join = quote!(any),
            "not" => negate = !negate,
            _ => {
                let operand =
                    match word.strip_prefix(PLATFORM).map(|option| option.split_once('=').ok_or(option)) {
                        Some(Ok((key, value))) => {
                            let key = quote::format_ident!("{key}");
                            quote!(#key = #value)
                        }
                        Some(Err(flag)) => flag.parse().unwrap_or_default(),
                        None if word == "(" => predicate(words),
                        None => quote!(feature = #word),
                    };
                operands.push(if std::mem::take(&mut negate) { quote!(not(#operand)) } else { operand });
            }
        }
    }
    quote!(#join(#(#operands),*))
}
