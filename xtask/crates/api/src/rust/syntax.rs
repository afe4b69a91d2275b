//! Small pieces of syntax as text, which need no name resolution.

use opsheet_source::rust::plain;
use syn::GenericParam;

/// `for<'a> `, if there is one.
pub(super) fn binder(lifetimes: Option<&syn::BoundLifetimes>) -> String {
    let Some(binder) = lifetimes else { return String::new() };
    let names: Vec<_> = binder.lifetimes.iter().map(name).collect();
    format!("for<{}> ", names.join(", "))
}

/// `extern "C" `, if there is one.
pub(super) fn abi(abi: Option<&syn::Abi>) -> String {
    let Some(abi) = abi else { return String::new() };
    let name = abi.name.as_ref().map_or_else(|| "C".to_owned(), syn::LitStr::value);
    format!("extern {name:?} ")
}

pub(super) fn name(parameter: &GenericParam) -> String {
    match parameter {
        GenericParam::Lifetime(declared) => declared.lifetime.to_string(),
        GenericParam::Type(declared) => plain(&declared.ident),
        GenericParam::Const(declared) => plain(&declared.ident),
    }
}

/// `<a, b>`, or nothing for none.
pub(super) fn angled(texts: &[String]) -> String {
    if texts.is_empty() { String::new() } else { format!("<{}>", texts.join(", ")) }
}

/// A text behind its separator, or nothing if it is empty.
pub(super) fn after(separator: &str, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{separator}{text}") }
}

/// `Add` of `std::ops::Add<f32>`.
pub(super) fn last_name(path: &str) -> &str {
    path.split(['<', '(']).next().and_then(|path| path.rsplit("::").next()).unwrap_or(path)
}
