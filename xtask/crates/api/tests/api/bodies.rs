//! What the bodies of functions add to an API: items, and the auto traits of opaque results.

use crate::callers::{compiles, confirm};
use crate::diff::{changes, check, same};
use crate::{lines, paths, read};

/// Checks that rustc rejects a caller that needs `result` to have a trait, and that the change is undecided.
#[track_caller]
fn loses(name: &str, result: &str, old: &str, new: &str, expected: &str) {
    let caller = format!("fn has(_: impl {name}) {{}} fn call() {{ has({result}) }}");
    assert!(compiles(old, &caller), "the caller doesn't fit the old crate");
    assert!(!compiles(new, &caller), "the caller fits the new crate");
    assert_eq!(changes(&read(old), &read(new)), expected);
}

#[test]
fn an_impl_counts_wherever_it_is() {
    let block = "impl Clone for S { fn clone(&self) -> S { S } }";
    for place in [
        "fn f() { BLOCK }",
        "fn f() { let _ = || { if true { BLOCK } }; }",
        "struct P; impl P { fn f() { BLOCK } }",
        "trait P { fn f() { fn g() { BLOCK } } }",
        "const NAMED: () = { BLOCK };",
        "static NAMED: u8 = { BLOCK 1 };",
        "const _: () = { fn g() { BLOCK } };",
        "static F: fn() = || { fn g() { BLOCK } };",
        "macro_rules! inner { () => { BLOCK } } macro_rules! outer { () => { inner!(); } } fn f() { outer!(); }",
        "fn f() { macro_rules! local { () => { BLOCK } } { local!(); } }",
        "macro_rules! function { () => { fn f() { BLOCK } } } function!();",
    ] {
        let old = format!("pub struct S; {}", place.replace("BLOCK", block));
        let new = format!("pub struct S; {}", place.replace("BLOCK", ""));
        confirm(&old, &new, "fn f() -> S { S.clone() }", "-S::<impl Clone>!");
        same(&old, &format!("pub struct S; {block}"));
    }
}

#[test]
fn a_body_has_its_own_names() {
    let source = "pub mod a { pub struct S; } pub struct S;
        fn f() { use a::S; impl S { pub fn m() {} } pub struct Local; impl Local { pub fn n() {} } }";
    assert_eq!(paths(&read(source)), "S a a::S");
    assert!(lines(&read(source)).contains(&"a::S::m: pub fn m()".to_owned()));
}

#[test]
fn code_that_isnt_built_has_no_items() {
    for body in [
        "#[cfg(any())] impl Copy for S {}",
        "#[cfg(any())] { impl Copy for S {} }",
        "#[cfg(any())] if true { impl Copy for S {} }",
        "quote! { impl Copy for S {} }",
        "let _ = \"impl Copy for S {}\";",
    ] {
        same("pub struct S;", &format!("pub struct S; fn f() {{ {body} }}"));
    }
}

#[test]
fn a_body_can_export_a_macro_or_a_symbol() {
    confirm("fn f() { #[macro_export] macro_rules! m { () => {} } }", "", "m!();", "-m!");
    assert_eq!(
        paths(&read(
            "const _: () = { #[macro_export] macro_rules! m { () => { pub struct S; } } }; crate::m!();"
        )),
        "S m"
    );
    check("fn f() { #[no_mangle] extern \"C\" fn g() {} }", "", "-<symbol g>!");
}

#[test]
fn a_future_may_lose_send_through_anything_that_its_body_gets() {
    let items = "use std::{cell::*, rc::Rc, sync::*};
        static LOCK: Mutex<u8> = Mutex::new(0);
        struct Local(Rc<u8>);
        impl Local { const NULL: *const u8 = 0 as _; fn new() -> Self { Self(Rc::new(0)) } }
        struct Any<T>(T);
        impl<T> Any<T> { fn make() -> Local { Local::new() } }
        enum Either { Empty, Full(Local) }
        use Either::*;
        async fn take(_: Rc<str>) {}
        struct Maker;
        impl Maker { fn make(&self) -> Local { Local::new() } }
        fn make() -> Local { Local::new() }
        macro_rules! shared { () => { Rc::new(0) } }
        async fn pause() {}
        async fn inner() { let _held = Rc::new(0); pause().await }";
    let with = |value: &str| {
        format!("{items} pub async fn f() {{ let _held = {value}; pause().await; drop(_held) }}")
    };

    for value in [
        "Rc::new(0)",
        "Local::new()",
        "make()",
        "Maker.make()",
        "Any::<u8>::make()",
        "Local::NULL",
        "Empty",
        "take(\"\".into())",
        "shared!()",
        "inner()",
        "LOCK.lock().unwrap()",
        "&Cell::new(0)",
        "&0_u8 as *const u8",
        "Box::new(0) as Box<dyn std::fmt::Debug>",
    ] {
        loses("Send", "f()", &with("0"), &with(value), "~f?");
    }
}

#[test]
fn a_result_may_change_while_its_own_body_stays() {
    let with = |field: &str| {
        format!("#[derive(Default)] struct Inner({field}); pub fn f() -> impl Sized {{ Inner::default() }}")
    };
    loses("Send", "f()", &with("u8"), &with("std::rc::Rc<u8>"), "~f?");
    loses("Sync", "f()", &with("u8"), &with("std::cell::Cell<u8>"), "~f?");

    let with = |value: &str| {
        format!("fn g() -> impl Sized {{ {value} }} pub fn f() -> Option<impl Sized> {{ Some(g()) }}")
    };
    loses("Send", "f()", &with("0"), &with("std::rc::Rc::new(0)"), "~f?");
}

#[test]
fn a_value_without_send_may_be_held_longer() {
    let with = |body: &str| format!("async fn pause() {{}} pub async fn f() {{ {body} }}");
    let old = with("{ let _held = std::rc::Rc::new(0); } pause().await");
    loses("Send", "f()", &old, &with("let _held = std::rc::Rc::new(0); pause().await"), "~f?");

    let with = |value: &str| format!("pub fn f(shared: std::rc::Rc<u8>) -> impl Sized {{ {value} }}");
    loses("Send", "f(0.into())", &with("*shared"), &with("shared"), "~f?");
}

#[test]
fn a_new_borrow_needs_sync() {
    let with = |body: &str| {
        format!(
            "#[derive(Default)] pub struct S(std::cell::Cell<u8>); impl S {{ async fn step(&self) {{}} pub async fn f(self) {{ {body} }} }}"
        )
    };
    loses("Send", "S::default().f()", &with(""), &with("self.step().await"), "~S::f?");
}

#[test]
fn changed_generic_code_may_hold_other_types() {
    let with = |value: &str| format!("pub fn f(all: impl Iterator) -> impl Sized {{ {value} }}");
    loses("Send", "f((0..1).map(std::rc::Rc::new))", &with("all.fuse()"), &with("all.peekable()"), "~f?");
}

#[test]
fn the_results_of_methods_are_compared() {
    for (items, expected) in [
        ("impl S { pub fn f(&self) -> impl Sized { VALUE } }", "~S::f?"),
        ("pub trait T { fn f(&self) -> impl Sized { VALUE } } impl T for S {}", "~S::<impl T>? ~T::f?"),
        (
            "pub trait T { fn f(&self) -> impl Sized; } impl T for S { fn f(&self) -> impl Sized { VALUE } }",
            "~S::<impl T>?",
        ),
    ] {
        let with = |value: &str| format!("pub struct S; {}", items.replace("VALUE", value));
        loses("Send", "S.f()", &with("0"), &with("std::rc::Rc::new(0)"), expected);
    }
}

#[test]
fn an_async_block_isnt_unpin() {
    let with = |value: &str| format!("pub fn f() -> impl std::future::Future<Output = u8> {{ {value} }}");
    loses("Unpin", "f()", &with("std::future::ready(0)"), &with("async { 0 }"), "~f?");
    loses("Unpin", "f()", &with("Box::pin(async { 0 })"), &with("return async { 0 };"), "~f?");
    loses("Unpin", "f()", &with("std::future::ready(0)"), "pub async fn f() -> u8 { 0 }", "~f?");
}

#[test]
fn other_changes_of_a_body_are_none() {
    let with =
        |body: &str| format!("struct P(Vec<u8>); async fn pause() {{}} pub async fn f(a: &str) {{ {body} }}");
    same(&with("pause().await"), &with("std::future::ready(()).await"));
    same(
        &with("pause().await"),
        &with("let b = P(vec![a.len() as u8]); pause().await; println!(\"{:?}\", b.0)"),
    );

    let with = |body: &str| format!("pub fn f(all: &[u8]) -> impl Iterator<Item = &u8> {{ {body} }}");
    same(&with("all.iter()"), &with("std::iter::once(all).flatten().skip(usize::from(true))"));

    let with = |body: &str| format!("pub async fn f(all: &std::sync::Mutex<Vec<u8>>) {{ {body} }}");
    same(
        &with("let mut a = all.lock().unwrap(); a.push(1)"),
        &with("let mut b = all.lock().unwrap(); b.push(2)"),
    );

    // The compiler checks what a signature promises.
    let with = |body: &str| format!("pub fn f() -> impl Send + Sync {{ {body} }}");
    same(&with("0"), &with("*std::rc::Rc::new(0)"));

    let with = |body: &str| {
        format!(
            "pub trait T {{ fn f() -> impl Future + Send + Sync; }} impl T for u8 {{ async fn f() {{ {body} }} }}"
        )
    };
    same(&with(""), &with("other::pause().await"));

    let with = |body: &str| {
        format!("pub struct S; #[async_trait] impl other::T for S {{ async fn f() {{ {body} }} }}")
    };
    same(&with(""), &with("other::pause().await"));

    // This future never was `Send`.
    let with = |body: &str| format!("pub async fn f(a: std::rc::Rc<u8>) {{ {body} }}");
    same(&with(""), &with("let _held = std::rc::Rc::new(0);"));
}

#[test]
fn a_call_into_another_crate_is_undecided() {
    let with =
        |body: &str| format!("use other::prelude::*; pub async fn f(client: other::Client) {{ {body} }}");
    check(&with(""), &with("let random = random();"), "~f?");
    check(&with(""), &with("let random = other::random();"), "~f?");
    check(&with("client.get().await"), &with("client.put().await"), "~f?");
    same(&with("client.get(1).await"), &with("client.get(2).await"));
}
