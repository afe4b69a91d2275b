//! Verdicts that rustc confirms: a caller of the old crate compiles with the new one exactly if the change is compatible.

use std::process::Command;

use crate::diff::changes;
use crate::{folder_of, read};

pub(crate) fn compiles(library: &str, caller: &str) -> bool {
    let folder = folder_of(&format!("demo.rs\n{library}\n--- caller.rs\nuse demo::*; {caller}"));
    let rustc = |arguments: &str| {
        let common = "--edition=2021 --crate-type=lib --emit=metadata --cap-lints=allow".split(' ');
        Command::new("rustc")
            .current_dir(folder.path())
            .args(common)
            .args(arguments.split(' '))
            .output()
            .unwrap()
    };
    let built = rustc("demo.rs");
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    rustc("caller.rs --extern demo=libdemo.rmeta").status.success()
}

#[track_caller]
pub(crate) fn confirm(old: &str, new: &str, caller: &str, expected: &str) {
    assert_eq!(changes(&read(old), &read(new)), expected);
    assert!(compiles(old, caller), "the caller doesn't fit the old crate");
    assert_eq!(compiles(new, caller), !expected.contains('!'));
}

#[test]
fn a_private_field_can_take_an_auto_trait_away() {
    let caller = "fn has<T: Send>() {} fn f() { has::<S<u8>>(); has::<S<std::cell::Cell<u8>>>() }";
    let with =
        |field: &str| format!("pub struct S<T>(Inner<T>); struct Inner<T>(Option<Box<S<T>>>, {field});");
    confirm(&with("T"), &with("*const T"), caller, "~S!");
    confirm(&with("T"), &with("std::sync::Arc<T>"), caller, "~S!");
    confirm(&with("T"), &with("Vec<[T; 2]>"), caller, "");
    confirm("pub struct S(u8);", "pub struct S([u8]);", "fn f(_: Vec<S>) {}", "~S!");
}

#[test]
fn an_explicit_send_may_become_automatic() {
    let caller = "fn has<T: Send + Sync>() {} fn f() { has::<S>() }";
    let old = "pub struct S(*mut u8); unsafe impl Send for S {} unsafe impl Sync for S {}";
    confirm(old, "pub struct S(usize);", caller, "");
    confirm(old, "pub struct S(*mut u8); unsafe impl Send for S {}", caller, "~S!");
}

#[test]
fn drop_and_copy_change_what_moves() {
    let with = |old: &str, name: &str| format!("{old} impl Drop for {name} {{ fn drop(&mut self) {{}} }}");
    for (old, caller, expected) in [
        ("pub struct S { pub v: String }", "fn f(s: S) -> String { s.v }", "+S::<impl Drop>!"),
        ("pub enum S { A(String) }", "fn f(S::A(v): S) -> String { v }", "+S::<impl Drop>!"),
        ("pub struct S { pub n: u8, v: String }", "fn f(s: S) -> u8 { s.n }", "+S::<impl Drop>"),
    ] {
        confirm(old, &with(old, "S"), caller, expected);
    }
    let caller = "fn f(s: S) -> impl FnOnce() { || drop(s) }";
    confirm(
        "#[derive(Clone)] pub struct S;",
        "#[derive(Clone, Copy)] pub struct S;",
        caller,
        "+S::<impl Copy>!",
    );
}

#[test]
fn discriminants_count_where_they_can_be_read() {
    let caller = "const _: () = assert!(E::B as u8 == 1);";
    let with = |variants: &str| format!("#[non_exhaustive] pub enum E {{ {variants} }}");
    confirm(&with("A, B"), &with("B, A"), caller, "~E!");
    confirm(&with("A, B"), &with("B = 1, A = 0"), caller, "");
    confirm(&with("A, B"), &with("A, B, C"), caller, "+E::C");
    confirm(&with("A, B"), &with("A, B, C(u8)"), caller, "~E! +E::C");
    confirm(&with("A(u8), B"), &with("B, A(u8)"), "const E: E = E::B;", "");
}

#[test]
fn a_macro_must_take_what_it_did() {
    let with = |rules: &str| format!("#[macro_export] macro_rules! m {{ {rules} }}");
    let old = with("() => {}; (x $a:ident) => {}; (@inner) => {}");
    confirm(&old, &with("() => {}"), "m!(x y);", "~m!");
    confirm(&old, &with("[x $other:ident] => { const _: () = (); }; () => {}"), "m!(x y);", "");
    confirm(&old, &with("() => {}; (x $a:expr $(,)?) => {}"), "m!(x y);", "~m");
    assert_eq!(changes(&read(&with("($a:ident + 1) => {}")), &read(&with("($a:ident * 1) => {}"))), "~m?");
    confirm(&with("($($a:ident),+) => {}"), &with("($($a:ident),*) => {}"), "m!(a, b);", "~m");
    let literal = "($a:literal) => {}";
    let any = "($a:expr) => { wrong!(); }";
    assert_eq!(changes(&read(&with(literal)), &read(&with(&format!("{any}; {literal}")))), "~m?");
    confirm(&with(literal), &with(&format!("{literal}; {any}")), "m!(1);", "~m");
    assert_eq!(changes(&read(&old), &read(&with("($($all:tt)*) => {}"))), "~m?");
}

#[test]
fn a_foreign_static_may_become_unsafe() {
    let with = |safety: &str| format!("unsafe extern \"C\" {{ pub {safety} static N: i32; }}");
    confirm(&with("safe"), &with(""), "fn f() -> i32 { N }", "~N!");
    confirm(&with(""), &with("safe"), "fn f() -> i32 { unsafe { N } }", "~N");
}

#[test]
fn hidden_fields_still_allow_an_update() {
    let with = |more: &str| format!("pub struct S {{ pub a: u8, #[doc(hidden)] pub b: u8, {more} }}");
    let caller = "fn f(s: S) -> S { S { a: 1, ..s } }";
    confirm(&with(""), &with("c: u8"), caller, "~S!");
    confirm(&with(""), &with("#[doc(hidden)] pub c: u8"), caller, "");
}

#[test]
fn an_async_function_is_the_future_that_it_returns() {
    let future = |inputs: &str, more: &str| {
        format!("pub fn f({inputs}) -> impl std::future::Future<Output = u8> {more} {{ async {{ 1 }} }}")
    };
    let sugared = |inputs: &str| format!("pub async fn f({inputs}) -> u8 {{ 1 }}");
    confirm(&sugared(""), &future("", ""), "async fn g() -> u8 { f().await }", "");
    confirm(&sugared("a: &u8"), &future("a: &u8", "+ '_"), "async fn g() -> u8 { f(&1).await }", "");
    confirm(&future("a: &u8", ""), &sugared("a: &u8"), "fn g(a: u8) -> impl Sized { f(&a) }", "~f!");
}

#[test]
fn an_alias_gives_its_arguments_to_the_members() {
    let old = "#[derive(Clone)] pub struct Id(u32); impl Id { pub fn get(&self) -> u32 { 0 } }";
    let with = |header: &str, argument: &str| {
        format!(
            "#[derive(Clone)] pub struct Any<T>(T); {header} {{ pub fn get(&self) -> T {{ todo!() }} }} pub type Id = Any<{argument}>;"
        )
    };
    let caller = "fn f(id: &Id) -> u32 { id.clone().get() }";
    confirm(old, &with("impl<T: Copy> Any<T>", "u32"), caller, "+Any ~Id");
    confirm(old, &with("impl<T> Any<T>", "u64"), caller, "+Any ~Id ~Id::get!");
    confirm(old, &with("impl<T> Any<Vec<T>>", "u32"), caller, "+Any ~Id -Id::get!");
    assert_eq!(
        changes(&read(old), &read(&with("impl<T: std::fmt::Binary> Any<T>", "u32"))),
        "+Any ~Id ~Id::get?"
    );

    let map = |name: &str| {
        format!(
            "pub struct {name}<K, V>(K, V); impl<K, V> {name}<K, V> {{ pub fn key(self) -> K {{ self.0 }} }}"
        )
    };
    let caller = "fn f(map: Map<u8, bool>) -> u8 { map.key() }";
    confirm(&map("Map"), &format!("{} pub type Map<A, B> = Raw<A, B>;", map("Raw")), caller, "~Map +Raw");
    confirm(
        &map("Map"),
        &format!("{} pub type Map<V, K> = Raw<K, V>;", map("Raw")),
        caller,
        "~Map ~Map::key! +Raw",
    );
    confirm(
        "pub struct Id(u8);",
        "pub type Id = u8;",
        "trait T {} impl T for Id {} impl T for u8 {}",
        "~Id!",
    );
}

#[test]
fn a_module_of_one_glob_is_a_reexport() {
    let module = "pub mod order { pub use core::cmp::*; }";
    let renamed = "pub use std::cmp as order;";
    confirm(module, renamed, "use order::Ordering;", "");
    confirm(renamed, module, "use order::Ordering;", "");
    confirm(module, "pub mod order {}", "use order::Ordering;", "-order::*!");
}

#[test]
fn what_a_returned_type_captures_counts() {
    let with = |captures: &str| format!("pub fn f(a: &u8) -> impl Sized + use<{captures}> {{}}");
    confirm(&with(""), &with("'_"), "fn g(a: u8) -> impl Sized { f(&a) }", "~f!");

    let plain = "pub fn f(a: &u8) -> impl Sized {} pub fn g(a: u8) -> impl Sized {}";
    let later = format!("{plain}\n--- Cargo.toml\n{}", crate::MANIFEST.replace("2021", "2024"));
    assert_eq!(changes(&read(plain), &read(&later)), "~f!");
}

#[test]
fn a_wider_impl_replaces_a_narrower_one() {
    let with = |header: &str| {
        format!(
            "pub struct S; impl{header} for S {{ fn eq(&self, _: &[u8; N]) -> bool {{ true }} }} const N: usize = 4;"
        )
    };
    let caller = "fn f() -> bool { S == [0; 4] }";
    confirm(
        &with(" PartialEq<[u8; N]>"),
        &with("<const N: usize> PartialEq<[u8; N]>"),
        caller,
        "+S::<impl PartialEq>",
    );
    confirm(&with("<'a> PartialEq<[u8; N]>"), &with(" PartialEq<[u8; N]>"), caller, "");
}

#[test]
fn a_private_field_decides_variance_and_what_must_outlive_a_type() {
    let with = |field: &str| {
        format!("pub struct S<'a>({field}); struct Held<T>(Vec<T>); struct Guard<T>(T); impl<T> Drop for Guard<T> {{ fn drop(&mut self) {{}} }}
        pub fn make(_: &u8) -> S<'_> {{ todo!() }}")
    };
    let caller = "fn f<'a>(s: S<'static>) -> S<'a> { s } fn g() { let _s; let n = 1; _s = make(&n); }";
    for (field, expected) in [
        ("Held<&'a u8>", ""),
        ("fn() -> &'a u8", ""),
        ("std::mem::ManuallyDrop<Guard<&'a u8>>", ""),
        ("Held<std::sync::Mutex<&'a u8>>", "~S!"),
        ("fn(&'a u8)", "~S!"),
        ("&'a u8, *mut Self", "~S!"),
        ("std::borrow::Cow<'a, [&'a u8]>", "~S!"),
        ("Held<Guard<&'a u8>>", "~S!"),
    ] {
        confirm(&with("&'a u8"), &with(field), caller, expected);
    }
}

#[test]
fn the_same_words_may_mean_something_else() {
    let projected = |ty: &str| {
        format!(
            "pub trait P {{ type X; }} struct Y; impl P for Y {{ type X = {ty}; }} pub struct S(<Y as P>::X);"
        )
    };
    assert_eq!(changes(&read(&projected("u8")), &read(&projected("*mut u8"))), "~S?");
    let computed =
        |first: &str| format!("const X: isize = {first}; const B: isize = X + 1; pub enum E {{ A = B }}");
    assert_eq!(changes(&read(&computed("0")), &read(&computed("2"))), "~<constant B>?");

    let by_hand = "pub struct S(u8); impl PartialEq for S { fn eq(&self, _: &S) -> bool { true } } pub const A: S = S(0);";
    let derived = "#[derive(PartialEq)] pub struct S(u8); pub const A: S = S(0);";
    confirm(derived, by_hand, "fn f(s: S) -> bool { matches!(s, A) }", "~S!");
    let with_other =
        format!("{derived} impl PartialEq<u8> for S {{ fn eq(&self, _: &u8) -> bool {{ true }} }}");
    confirm(derived, &with_other, "fn f(s: S) -> bool { matches!(s, A) }", "+S::<impl PartialEq>");
}

#[test]
fn a_bound_with_from_may_become_one_with_into() {
    let old = "pub fn f<T>(a: T) where u8: TryFrom<T>, <u8 as TryFrom<T>>::Error: Send {}";
    let new = "pub fn f<T: TryInto<u8>>(a: T) where <T as TryInto<u8>>::Error: Send {}";
    confirm(old, new, "fn g() { f(1_u32) }", "~f");
}

#[test]
fn a_function_may_become_more_general() {
    let with = |signature: &str| format!("pub fn f{signature} {{ todo!() }}");
    let caller = r#"fn g() { f("a"); }"#;
    confirm(&with("(a: &str)"), &with("(a: impl AsRef<str>)"), caller, "~f");
    confirm(&with("(a: &str)"), &with("<T: Into<String>>(a: T)"), caller, "~f");
    confirm(&with("(a: &str)"), &with("<T>(a: &str)"), caller, "~f!");
    confirm(&with("(a: &str)"), &with("<T: AsRef<str>>(a: &T)"), caller, "~f!");
    confirm(&with("(a: Vec<u8>)"), &with("(a: Vec<impl Into<u64>>)"), "fn g() { f(vec![1_u8]) }", "~f");
    assert_eq!(changes(&read(&with("(a: &str)")), &read(&with("<T: Into<u8>>(a: T)"))), "~f?");

    confirm(&with("(a: u8) -> u8"), &with("<T: std::ops::Add>(a: T) -> T"), "fn g() -> u8 { f(1) }", "~f");
    confirm(&with("(a: u8) -> u8"), &with("<T>(a: T) -> Vec<T>"), "fn g() -> u8 { f(1) }", "~f!");
    confirm(&with("<T: Iterator>(a: T)"), &with("<T: IntoIterator>(a: T)"), "fn g() { f(0..1) }", "~f");
    confirm(&with("<T: IntoIterator>(a: T)"), &with("<T: Iterator>(a: T)"), "fn g() { f([1]) }", "~f!");
}

#[test]
fn a_returned_lifetime_may_get_longer_where_the_type_is_covariant() {
    let with = |field: &str, lifetime: &str| {
        format!(
            "pub struct V<'v>({field}); pub struct S<'a>(*mut &'a u8);
             impl<'a> S<'a> {{ pub fn get(&self) -> Option<V<{lifetime}>> {{ None }} }}"
        )
    };
    let caller = "fn f<'s>(s: &'s S<'static>) -> Option<V<'s>> { s.get() }";
    confirm(&with("&'v u8", "'_"), &with("&'v u8", "'a"), caller, "~S::get");
    confirm(&with("*mut &'v u8", "'_"), &with("*mut &'v u8", "'a"), caller, "~S::get!");

    let caller = "fn f<'a>(s: S<'a>) -> Option<V<'a>> { s.get() }";
    confirm(&with("&'v u8", "'a"), &with("&'v u8", "'_"), caller, "~S::get!");
}

#[test]
fn a_reference_that_outlives_another_is_that_other() {
    let with = |signature: &str| {
        format!("pub struct S<'a>(&'a u8); impl<'a> S<'a> {{ pub fn new{signature} {{ S(n) }} }}")
    };
    let old = with("<'b>(n: &'b u8) -> Self where 'b: 'a");
    confirm(&old, &with("(n: &'a u8) -> Self"), "fn f(n: &u8) -> S<'_> { S::new(n) }", "");
}

#[test]
fn an_impl_may_take_other_arguments_than_the_defaults() {
    let compared = |header: &str, other: &str| {
        format!("pub struct S<T>(T); impl{header} {{ fn eq(&self, _: &{other}) -> bool {{ true }} }}")
    };
    let old = compared("<T: PartialEq> PartialEq for S<T>", "Self");
    let caller = "fn f(a: S<f32>) -> bool { a == a }";
    confirm(
        &old,
        &compared("<T: PartialEq<U>, U> PartialEq<S<U>> for S<T>", "S<U>"),
        caller,
        "+S::<impl PartialEq>",
    );
    confirm(
        &old,
        &compared("<T: PartialEq<U>, U: Ord> PartialEq<S<U>> for S<T>", "S<U>"),
        caller,
        "-S::<impl PartialEq>! +S::<impl PartialEq>",
    );

    let converted = |hasher: &str| {
        let set = format!("std::collections::HashSet<K{hasher}>");
        format!("pub struct S; impl<K{hasher}> From<{set}> for S {{ fn from(_: {set}) -> S {{ S }} }}")
    };
    let caller = "fn f(set: std::collections::HashSet<u8>) -> S { set.into() }";
    confirm(&converted(""), &converted(", H"), caller, "+S::<impl From>");
}

#[test]
fn an_inherent_method_hides_that_of_a_trait() {
    let old = "pub struct S; pub trait T { fn n(&self) -> u8 { 0 } } impl T for S {}";
    let with = |output: &str| format!("{old} impl S {{ pub fn n(&self) -> {output} {{ 0 }} }}");
    confirm(old, &with("u8"), "fn f() -> u8 { S.n() }", "+S::n");
    confirm(old, &with("u16"), "fn f() -> u8 { S.n() }", "+S::n!");
}

#[test]
fn a_method_with_a_type_that_has_no_name_seals_its_trait() {
    let with = |more: &str| {
        format!("mod m {{ pub struct Seal; }} pub trait T {{ fn seal(&self) -> m::Seal; {more} }}")
    };
    confirm(&with(""), &with("fn more(&self);"), "fn f(_: &dyn T) {}", "+T::more");
}

#[test]
fn a_generic_function_may_lose_what_the_old_one_gave() {
    let with = |signature: &str| format!("pub struct U([u8]); pub fn f{signature} {{}}");
    for (old, new, caller) in [
        ("(a: &U)", "<T>(a: &T)", "fn g(u: &U) { f(u) }"),
        ("(a: &mut u8)", "<T>(a: T)", "fn g(n: &mut u8) { f(n); f(n) }"),
        ("(a: &str, b: &str)", "<T: AsRef<str>>(a: T, b: T)", r#"fn g(s: String) { f(&s, "") }"#),
        (
            "(a: &str) -> impl Copy",
            "(a: impl AsRef<str>) -> impl Copy",
            "fn g(s: String) -> impl Copy { f(&s) }",
        ),
    ] {
        confirm(&with(old), &with(new), caller, "~f!");
    }
    confirm(&with("(a: &[u8])"), &with("(a: impl AsRef<[u8]>)"), "fn g(b: &[u8]) { f(b) }", "~f");
}

#[test]
fn a_blanket_impl_must_not_grow_and_a_hidden_method_can_end_dyn() {
    let with = |bound: &str| format!("pub trait T {{}} impl<X: {bound}> T for X {{}}");
    confirm(&with("Copy"), &with("Clone"), "#[derive(Clone)] struct M; impl T for M {}", "~T::<impl T>!");
    confirm(
        "pub trait T {}",
        "pub trait T { #[doc(hidden)] fn f<X>(&self) {} }",
        "fn g(_: &dyn T) {}",
        "~T!",
    );
}
