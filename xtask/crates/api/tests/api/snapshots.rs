//! Saving an API, and reading it back.

use std::path::Path;

use opsheet_api::{Api, Difference, Item, Settings};

use crate::read_with;

/// An item of every kind, and names that look like keywords.
const SOURCE: &str = r#"
    pub mod m { pub use other::*; pub use crate::{E::A, S}; pub use other::variant; }
    #[derive(Clone, Own)] pub struct S<T> { pub r#type: fn(), pub union: T, hidden: u8 }
    impl<T> S<T> { pub const C: u8 = 1; pub const fn derive() {} }
    impl S<for<'a> fn(&'a u8)> { pub fn f() {} }
    pub enum E { A, B { a: u8 }, C(u8) = 1 << 2 }
    pub union U { pub a: u8 }
    pub unsafe trait T { type A; const C: u8 = 1; fn f() {} }
    #[deprecated(since = "1", note = "a: \"b\" ] \\ \u{1b}[2J")] pub type A = u8;
    #[doc(hidden)] pub static mut X: u8 = 0;
    pub const fn union() {}
    #[macro_export] macro_rules! m { () => {} }
    pub(crate) const P: u8 = 0;
"#;

fn api() -> Api {
    read_with(SOURCE, &Settings { show_all: true, cfg: vec!["a=\"b\"".into()], ..Settings::default() })
        .unwrap()
}

fn parse(text: &str) -> opsheet_base::Result<Api> {
    Api::parse(Path::new("api.txt"), text)
}

#[test]
fn both_forms_are_read_whole() {
    let api = api();
    let text = api.to_text(None);
    let json = serde_json::to_string(&api.to_json()).unwrap();
    assert!(!text.contains('\u{1b}'));
    let from_text = parse(&text).unwrap();
    let from_json = parse(&json).unwrap();
    assert_eq!([&from_text.settings, &from_json.settings], [&api.settings; 2]);
    assert_eq!(from_json.items, api.items);
    let placeless: Vec<_> =
        api.items.into_iter().map(|item| Item { file: None, line: None, ..item }).collect();
    assert_eq!(from_text.items, placeless);
}

#[test]
fn damage_is_refused_at_its_line() {
    let text = api().to_text(None);
    for (damaged, said) in [
        ("[1]".to_owned(), "api.txt:1: this isn't a snapshot"),
        (text.replace("# end\n", ""), "cut short"),
        (text.repeat(2), "more follows"),
        (text.replace("version = 2", "version = 3"), "api.txt:2: format version 3 is unknown"),
        (text.replace("#: show_all", "#: show_al"), "api.txt:4: unknown key `show_al`"),
        (text.replace("demo: pub", "<<<<<<< HEAD\ndemo: pub"), "a merge conflict starts here"),
        (text.replace("demo: pub mod demo", "demo"), "this isn't `PATH: SIGNATURE`"),
        (text.replace("demo::E: pub enum E\n", ""), "its type isn't listed"),
        (r#"{"version": 3}"#.to_owned(), "format version 3 is unknown"),
        ("{\"version\": 1,\n\"items\": [{".to_owned(), "api.txt:2: EOF"),
    ] {
        let error = parse(&damaged).unwrap_err().to_string();
        assert!(error.contains(said), "{error}");
    }
}

#[test]
fn no_cut_signature_panics() {
    let api = api();
    for (position, item) in api.items.iter().enumerate() {
        for (at, _) in item.signature.char_indices().filter(|(_, c)| !c.is_alphanumeric()) {
            let mut cut = api.clone();
            cut.items[position].signature.truncate(at);
            assert!(Difference::new(&cut, &cut).all().is_empty());
            Difference::new(&api, &cut).to_markdown();
            parse(&cut.to_text(None)).ok();
        }
    }
}
