//! Which paths a crate has.

use opsheet_api::Settings;

use crate::{lines, paths, read, read_with};

#[track_caller]
fn check(source: &str, expected: &str) {
    assert_eq!(paths(&read(source)), expected);
}

#[track_caller]
fn gaps(source: &str, expected: &str) {
    let gaps = read(source).gaps;
    let each =
        gaps.iter().map(|gap| format!("{} {}:{} x{}", gap.cause, gap.file, gap.line.unwrap_or(0), gap.count));
    assert_eq!(each.collect::<Vec<_>>().join("; "), expected);
}

#[test]
fn only_what_is_public_all_the_way() {
    check("pub fn a() {} fn b() {} pub(crate) fn c() {} mod m { pub fn d() {} }", "a");
    check("pub mod m { pub(super) struct A; pub(in crate) struct B; pub union U { a: u8 } }", "m m::U");
    check("pub static mut S: u8 = 0; pub const _: () = (); pub mod r#async {}", "S async");
    check("extern \"C\" { pub fn f(); fn g(); pub static S: u8; }", "S f");
}

#[test]
fn files_are_found_as_rustc_finds_them() {
    check(
        "pub mod a; #[path = \"x/y.rs\"] pub mod b;\n--- src/a.rs\npub mod c;\n--- src/a/c.rs\npub fn f() {}\n--- src/x/y.rs\npub fn g() {}",
        "a a::c a::c::f b b::g",
    );
    check(
        "#[cfg_attr(windows, path = \"w.rs\")] #[cfg_attr(unix, path = \"u.rs\")] pub mod os;\n--- src/w.rs\npub fn w() {}\n--- src/u.rs\npub fn u() {}",
        "os os::u",
    );
    check("include!(\"more.rs\");\n--- src/more.rs\npub fn f() {}", "f");
}

#[test]
fn reexports_and_renames() {
    check("mod m { pub struct A; pub trait T {} } pub use m::{A as B, T as _};", "B");
    check("mod m { pub mod n { pub fn f() {} } } pub use m::n::{self as o};", "o o::f");
    check("pub use serde::Serialize; pub extern crate libc as c; extern crate log;", "Serialize c");
    check("pub enum E { A } pub use E::A; pub use E::*;", "E");
    check(
        "extern crate self as me; mod m { pub fn f() {} pub mod n { pub use me::m::f as g; } } pub use m::n::g;",
        "g",
    );
}

#[test]
fn an_import_leaves_out_a_private_module_of_its_name() {
    check(
        "mod m { mod join { pub fn join() {} pub fn inner() {} } pub use join::join; } pub use m::join;",
        "join",
    );
}

#[test]
fn globs_pass_on_public_names_through_cycles() {
    check("mod a { pub fn f() {} pub(crate) fn g() {} use std::mem; } pub use a::*;", "f");
    check(
        "pub mod a { pub use crate::b::*; pub fn f() {} } pub mod b { pub use crate::a::*; pub fn g() {} }",
        "a a::f a::g b b::f b::g",
    );
    check("pub mod a { pub use crate::a as again; pub fn f() {} }", "a a::again a::f");
    check("pub mod prelude { pub use crate::*; } pub fn f() {}", "f prelude prelude::f prelude::prelude");
}

#[test]
fn a_name_shadows_a_globs_in_its_namespace() {
    check("mod a { pub struct S {} pub fn f() {} } pub use a::*; struct S {} mod f {}", "f");
    check("mod a { pub struct Result; pub fn fmt() {} } pub use a::*; use std::fmt::{self, Result};", "fmt");
    assert_eq!(lines(&read("mod a { pub fn f(a: u8) {} } pub use a::*; pub fn f() {}")), ["f: pub fn f()"]);
}

#[test]
fn macros_are_exported_at_the_root() {
    check(
        "mod m { #[macro_export] macro_rules! a { () => {} } macro_rules! b { () => {} } pub(crate) use b; }",
        "a",
    );
    check("#[macro_export] macro_rules! a { () => {} } pub mod m { pub use crate::a as b; }", "a m m::b");
}

#[test]
fn hidden_names_are_left_out() {
    check("#[doc(hidden)] pub mod m { pub fn f() {} pub fn g() {} } pub use m::f;", "f");
    check(
        "mod m { #[doc(hidden)] pub fn f() {} pub fn g() {} } pub use m::f; #[doc(hidden)] pub use m::g;",
        "",
    );
    check("pub mod m;\n--- src/m.rs\n#![doc(hidden)]\npub fn f() {}", "");
    check("#[cfg_attr(unix, doc(hidden))] pub fn f() {} #[doc(alias = \"hidden\")] pub fn g() {}", "g");
    check(
        "mod m { pub fn f() {} } #[doc(hidden)] pub use m::*; mod n { pub use crate::m::*; } pub use n::*;",
        "f",
    );
}

#[test]
fn show_all_adds_hidden_and_private_names() {
    let source =
        "#[doc(hidden)] pub fn h() {} mod m { pub struct S { a: u8 } } pub(crate) fn p() {} use std::mem;";
    let api = read_with(source, &Settings { show_all: true, ..Settings::default() }).unwrap();
    assert_eq!(
        lines(&api),
        [
            "h: #[doc(hidden)] pub fn h()",
            "m: #[private] mod m",
            "m::S: #[private] pub struct S",
            "m::S::a: #[private] a: u8",
            "p: #[private] pub(crate) fn p()"
        ]
    );
}

#[test]
fn cfg_is_decided_for_the_target() {
    let source = "#[cfg(windows)] pub fn w() {} #[cfg(all(unix, not(test)))] pub fn u() {} #[cfg(test)] pub fn t() {}
        #[cfg(any(target_arch = \"aarch64\", own = \"x\"))] pub fn a() {} pub mod m;\n--- src/m.rs\n#![cfg(windows)]\npub fn f() {}";
    check(source, "u");
    let windows = Settings { target: Some("aarch64-pc-windows-msvc".into()), ..Settings::default() };
    assert_eq!(paths(&read_with(source, &windows).unwrap()), "a m m::f w");
    assert_eq!(
        paths(&read_with(source, &Settings { cfg: vec!["own=x".into()], ..Settings::default() }).unwrap()),
        "a u"
    );
}

#[test]
fn the_crates_own_macros_are_expanded() {
    check("macro_rules! m { ($($name:ident),*) => {$(pub struct $name;)*} } m!(A, B);", "A B");
    check(
        "#[macro_use] mod a { macro_rules! m { () => { pub fn a() {} } } } mod b { macro_rules! m { () => { pub fn b() {} } } } m!();",
        "a",
    );
    check(
        "macro_rules! m { ($on:meta, $item:item) => { #[cfg($on)] $item } } m!(unix, pub mod u;); m!(windows, pub mod w;);\n--- src/u.rs\n",
        "u",
    );
    check(
        "macro_rules! m { (#[$doc:meta] $name:ident) => { #[$doc] pub struct $name; } } m! {\n/// Text\nA }",
        "A",
    );
    check("macro_rules! m { ($t:ty) => { pub fn f() { 1 as $t << 2; } } } m!(u8);", "f");
}

#[test]
fn common_macros_of_other_crates_are_known() {
    check(
        "cfg_if::cfg_if! { if #[cfg(windows)] { pub fn w() {} } else if #[cfg(unix)] { pub fn u() {} } else { pub fn e() {} } }",
        "u",
    );
    check(
        "cfg_select! { windows => { pub fn w() {} } all(unix, a) => { pub fn u() {} } _ => { pub fn e() {} } }",
        "e",
    );
    check(
        "paste::paste! { pub fn [<get_ MaxPool:snake _ 2>]() {} pub struct [<max_pool:camel Op>]; }",
        "MaxPoolOp get_max_pool_2",
    );
    check("lazy_static! { pub static ref A: u8 = 1; } thread_local!(pub static B: u8 = const { 1 });", "A B");
    assert_eq!(
        lines(&read("bitflags! { pub struct F: u8 { const A = 1; const B = 1 << 2; } }")),
        ["F: pub struct F { .. }", "F::A: pub const A: Self", "F::B: pub const B: Self"]
    );
}

#[test]
fn what_may_hide_names_is_reported() {
    gaps(
        "other::make!(A);\nmake!(B);\ninclude!(concat!(env!(\"OUT_DIR\"), \"/x.rs\"));",
        "include! src/lib.rs:3 x1; make! src/lib.rs:1 x2",
    );
    gaps(
        "pub struct S; impl S { methods!(); } pub trait T { more!(); }",
        "methods! src/lib.rs:1 x1; more! src/lib.rs:1 x1",
    );
    gaps(
        "#[derive(Clone, Builder)] #[builder(x)] pub struct S;\n#[pyfunction] #[inline] pub fn f() {}",
        "#[derive(Builder)] src/lib.rs:1 x1; #[pyfunction] src/lib.rs:2 x1",
    );
    gaps("macro_rules! m { (a) => {} } m!(a); #[cfg(windows)] make!(); fn f() { println!(); }", "");
    gaps(
        "#[cfg(has_cuda)] pub fn f() {} #[cfg(other)] pub fn g() {}\n--- build.rs\nfn main() { println!(\"cargo:rustc-cfg=has_cuda\"); }",
        "#[cfg(has_cuda)] build.rs:0 x1",
    );
    check("mod m { make!(A); } pub use m::A;", "A");
}

#[test]
fn a_module_narrows_the_list_and_keeps_its_types_members() {
    let source = "pub mod m { pub struct S; impl S { pub fn f() {} } } pub mod mm {} pub use m::S;";
    let mut api = read_with(source, &Settings { modules: vec!["m".into()], ..Settings::default() }).unwrap();
    api.narrow();
    assert_eq!(lines(&api), ["m: pub mod m", "m::S: pub struct S;", "m::S::f: pub fn f()"]);
}

#[test]
fn bad_source_is_refused_at_its_line() {
    for (source, said) in [
        ("pub fn f() {}\npub struct {", "src/lib.rs:2: this isn't valid Rust"),
        ("const T: [u8; 1] = [\n1];\nfn f() {\n    let = ;\n}", "src/lib.rs:4: this isn't valid Rust"),
        ("\npub mod gone;", "src/lib.rs:2: the file of module `gone` is missing"),
        ("macro_rules! m { () => { m!(); } } pub struct S; impl S { m!(); }", "nest deeper than the limit"),
    ] {
        let error = read_with(source, &Settings::default()).unwrap_err().to_string();
        assert!(error.contains(said), "{error}");
    }
}

#[test]
fn what_multiplies_is_refused() {
    let aliases = (0..40).map(|n| format!("type A{n} = (A{0}, A{0});", n + 1));
    let modules =
        (0..30).map(|n| format!("pub mod m{n} {{ pub use crate::{{m{0} as a, m{0} as b}}; }}", n + 1));
    for (source, said) in [
        (aliases.collect::<Vec<_>>().concat() + "pub fn f(a: A0) {}", "longer than the limit"),
        (modules.collect::<Vec<_>>().concat(), "more than the limit of 500000 paths"),
    ] {
        let error = read_with(&source, &Settings::default()).unwrap_err().to_string();
        assert!(error.contains(said), "{error}");
    }
}

#[test]
fn a_large_table_keeps_the_lines_after_it() {
    let api = read(&format!(
        "pub const T: &[u8] = &[\n{}];\npub fn f(\n) {{\n}}\npub fn g() {{}}",
        "1000,\n".repeat(1000)
    ));
    assert_eq!(api.items.iter().filter_map(|item| item.line).collect::<Vec<_>>(), [1, 1003, 1006]);
}
