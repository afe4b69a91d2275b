//! What counts as a change, and what as a breaking one.

use std::path::Path;

use opsheet_api::{Api, Difference, Settings};

use crate::{read, read_with};

/// Each change is its sign and path, and `!` if it is breaking or `?` if it is undecided. Saved snapshots must give the same.
pub(crate) fn changes(old: &Api, new: &Api) -> String {
    let of = |old: &Api, new: &Api| {
        let found = Difference::new(old, new);
        let each = found.all().into_iter().map(|change| {
            let sign = match (&change.old, &change.new) {
                (Some(_), Some(_)) => '~',
                (Some(_), None) => '-',
                (None, _) => '+',
            };
            let mark = match (change.breaking, change.undecided) {
                (true, true) => "?",
                (true, false) => "!",
                (false, _) => "",
            };
            format!("{sign}{}{mark}", change.path.replace("demo::", ""))
        });
        each.collect::<Vec<_>>().join(" ")
    };
    let saved = |api: &Api| Api::parse(Path::new("api.txt"), &api.to_text(None)).unwrap();
    assert_eq!(of(&saved(old), &saved(new)), of(old, new));
    of(old, new)
}

#[track_caller]
pub(crate) fn check(old: &str, new: &str, expected: &str) {
    assert_eq!(changes(&read(old), &read(new)), expected);
}

#[track_caller]
pub(crate) fn same(old: &str, new: &str) {
    check(old, new, "");
    check(new, old, "");
}

#[test]
fn formatting_bodies_and_values_are_no_change() {
    same(
        "pub fn f(a:u8,)->Vec<u8>{1}",
        "/// Docs\n#[inline]\npub fn f(\n    a: u8\n) -> std::vec::Vec<u8> { 2 }",
    );
    same("pub const A: &str = \"a\";", "pub const A: &'static str = \"b\";");
    same("pub fn f<T: Clone + Send>(a: T) {}", "pub fn f<T>(a: T) where T: Send, T: Clone {}");
    same(
        "#[derive(Clone)] pub struct S<T>(T);",
        "pub struct S<T>(T, u8); impl<U> Clone for S<U> where U: Clone {}",
    );
    same(
        "pub struct S; impl S { pub fn f(a: S) {} }",
        "pub struct S; impl S {} impl S { pub fn f(a: Self) {} }",
    );
}

#[test]
fn a_renamed_parameter_is_no_change() {
    same("pub fn f(a: u8, b: fn(x: u8)) {}", "pub fn f(mut _c: u8, _: fn(y: u8)) {}");
    same(
        "pub fn f<A: Iterator, const N: usize>(a: [A::Item; N]) {}",
        "pub fn f<I: Iterator, const M: usize>(a: [I::Item; M]) {}",
    );
    same(
        "pub struct S<'a, T> { pub a: &'a T } impl<'a, T> S<'a, T> { pub fn f(&self) -> &'a T {} }",
        "pub struct S<'x, U> { pub a: &'x U } impl<'y, V> S<'y, V> { pub fn f(&self) -> &'y V {} }",
    );
    same(
        "pub trait T<A> { fn f(a: A); } impl<A, B> T<A> for Vec<B> {}",
        "pub trait T<X> { fn f(x: X); } impl<A, B> T<B> for Vec<A> {}",
    );
    check("pub fn f<A, B>(a: A, b: B) {}", "pub fn f<B, A>(a: A, b: B) {}", "~f!");
    check("pub struct S<A, B> { pub a: A, b: B }", "pub struct S<B, A> { pub a: A, b: B }", "~S::a!");
}

#[test]
fn a_lifetime_that_could_be_left_out_is_no_change() {
    same("pub fn f<'a>(a: &'a str) -> &'a str {}", "pub fn f(a: &str) -> &str {}");
    same(
        "pub struct S<'a>(&'a u8); impl<'a> Drop for S<'a> {} impl<'a> S<'a> { pub fn f<'b>(&'b self, a: &u8) -> S<'b> {} }",
        "pub struct S<'a>(&'a u8); impl Drop for S<'_> {} impl S<'_> { pub fn f(&self, a: &u8) -> S<'_> {} }",
    );
    check(
        "pub struct S; impl S { pub fn f<'a>(&self, a: &'a u8) -> &'a u8 {} }",
        "pub struct S; impl S { pub fn f(&self, a: &u8) -> &u8 {} }",
        "~S::f!",
    );
    check("pub fn f(a: &str) {}", "pub fn f(a: &'static str) {}", "~f!");
}

#[test]
fn an_item_that_moved_behind_its_path_is_no_change() {
    let user = "pub fn f(a: S) {} impl S { pub fn new() -> S {} }";
    same(
        &format!("pub struct S; {user}"),
        &format!("mod m {{ pub struct Other; }} pub use m::Other as S; {user}"),
    );
    same("pub mod a { pub fn f() {} }", "mod b { pub fn g() {} } pub mod a { pub use crate::b::g as f; }");
    same(
        "use serde::de::Deserialize; pub fn f(a: impl Deserialize) {}",
        "pub fn f(a: impl serde::Deserialize) {}",
    );
    check("pub fn f() -> std::fmt::Result {}", "pub fn f() -> std::io::Result {}", "~f!");
    check("pub fn f() -> Result<u8> {}", "pub fn f() -> std::io::Result<u8> {}", "~f!");
}

#[test]
fn another_path_of_a_type_changes_no_signature() {
    let old = "pub mod m { #[derive(Clone)] pub struct S; impl S { pub fn f() {} } } pub fn g(a: m::S) {}";
    let new = &format!("{old} pub use m::S;");
    check(old, new, "+S");
    check(new, old, "-S!");
    check(new, &new.replace("pub fn f", "fn f"), "-S::f!");
}

#[test]
fn becoming_an_alias_is_no_removal() {
    let old = "pub struct Old(u8); impl Old { pub fn f(&self) {} pub fn gone() {} } pub fn g(a: Old) {}";
    check(
        old,
        "pub struct New(u8); impl New { pub fn f(&self) {} } pub type Old = New; pub fn g(a: New) {}",
        "+New ~Old -Old::gone!",
    );
    check(old, "pub use other::Old; pub fn g(a: Old) {}", "~Old?");
    check("pub struct Old;", "pub struct New; pub type Old = New;", "+New ~Old!");
    let alias = "pub type Res<T> = Result<T, u8>;";
    same(
        &format!("{alias} pub fn f() -> Res<()> {{}}"),
        &format!("{alias} pub fn f() -> Result<(), u8> {{}}"),
    );
}

#[test]
fn a_dropped_reexport_is_a_removal() {
    check("pub use half::{bf16, f16}; pub use rayon::*;", "pub use half::f16;", "-*! -bf16!");
    check("pub use a::S;", "pub use b::S;", "~S?");
    check("pub fn f() {}", "#[doc(hidden)] pub fn f() {}", "-f!");
}

#[test]
fn a_type_stands_for_its_members() {
    check("pub struct A { pub a: u8 }", "pub enum B { B }", "-A! +B");
    check("pub mod m { pub fn f() {} }", "", "-m! -m::f!");
    check("pub fn f() {} pub mod f {}", "pub mod f {}", "-f!");
}

#[test]
fn impls_are_told_apart() {
    let with = |impls: &str| format!("pub struct S<T>(T); {impls}");
    check(
        &with("impl From<u8> for S<u8> {}"),
        &with("impl From<u16> for S<u8> {}"),
        "-S::<impl From>! +S::<impl From>",
    );
    check(
        &with("impl<T> Default for S<T> {}"),
        &with("impl<T: Default> Default for S<T> {}"),
        "~S::<impl Default>!",
    );
    check(
        &with("impl<T: Default> Default for S<T> {}"),
        &with("impl<T> Default for S<T> {}"),
        "~S::<impl Default>",
    );
    check(
        &with("impl Iterator for S<u8> { type Item = u8; }"),
        &with("impl Iterator for S<u8> { type Item = u16; }"),
        "~S::<impl Iterator>!",
    );
    check(
        &with("impl S<u8> { pub fn f() {} } impl S<i8> { pub fn f() {} }"),
        &with("impl S<i8> { pub fn f() {} }"),
        "-S::f!",
    );
}

#[test]
fn additions_that_break() {
    check("pub enum E { A }", "pub enum E { A, B }", "+E::B!");
    check("#[non_exhaustive] pub enum E { A }", "#[non_exhaustive] pub enum E { A, B }", "+E::B");
    check("pub struct S { pub a: u8 }", "pub struct S { pub a: u8, pub b: u8 }", "+S::b!");
    check("pub struct S { a: u8 }", "pub struct S { a: u8, pub b: u8 }", "+S::b");
    check("pub struct S { pub a: u8 }", "pub struct S { pub a: u8, b: u8 }", "~S!");
    check("pub trait T {}", "pub trait T { fn a(); fn b(&self) {} }", "+T::a! +T::b");
    check("pub trait T {}", "pub trait T { #[doc(hidden)] fn a(&self); }", "~T!");
    check("pub trait T {}", "pub trait T {} impl dyn T { pub fn a() {} }", "+T::a");
    let open = "mod m { pub struct H; } pub trait T: AsRef<m::H>";
    check(&format!("{open} {{}}"), &format!("{open} {{ fn a(&self); }}"), "+T::a!");
    let sealed = "mod m { pub trait Sealed {} } pub trait T: m::Sealed";
    check(&format!("{sealed} {{}}"), &format!("{sealed} {{ fn a(&self); }}"), "+T::a");
}

#[test]
fn a_default_member_breaks_where_it_rules_out_dyn() {
    let with = |bound: &str, member: &str| format!("pub trait T{bound} {{ fn f(&self); {member} }}");
    for member in [
        "fn a() {}",
        "const a: u8 = 0;",
        "fn a<A>(&self) {}",
        "fn a(&self) -> Self {}",
        "fn a(&self, b: impl Copy) {}",
        "async fn a(&self) {}",
    ] {
        check(&with("", ""), &with("", member), "+T::a!");
        check(&with(": Clone", ""), &with(": Clone", member), "+T::a");
        check(&with("", "fn g();"), &with("", &format!("fn g(); {member}")), "+T::a");
    }
    for member in ["fn a() where Self: Sized {}", "fn a<'a>(self: Box<Self>, b: &'a u8) {}"] {
        check(&with("", ""), &with("", member), "+T::a");
    }
}

#[test]
fn an_impl_under_its_trait_is_judged_as_any_other() {
    let with = |block: &str| format!("pub trait T {{ type A; }} {block}");
    let narrow = "impl T for u8 { type A = u8; }";
    let wide = "impl T for u8 { type A = u16; }";
    check(&with(narrow), &with(wide), "~T::<impl T>!");
    check(&with("impl<B: Copy> T for Vec<B> {}"), &with("impl<B> T for Vec<B> {}"), "~T::<impl T>");
}

#[test]
fn an_alias_must_be_usable_as_the_type_was() {
    for (new, expected) in [
        ("pub struct N { pub a: u8 } pub type S = N;", "+N ~S"),
        ("#[non_exhaustive] pub struct N { pub a: u8 } pub type S = N;", "+N ~S!"),
        ("pub union N { pub a: u8 } pub type S = N;", "+N ~S!"),
        ("pub struct N<T> { pub a: u8 } pub type S<T> = N<T>;", "+N ~S!"),
    ] {
        check("pub struct S { pub a: u8 }", new, expected);
    }
    let with = |ty: &str| format!("pub struct S; pub type A = S; impl {ty} {{ pub fn f(a: {ty}) {{}} }}");
    same(&with("A"), &with("S"));
}

#[test]
fn the_order_and_place_of_bounds_are_no_change() {
    same("pub fn f<A, B, T: From<A> + From<B>>() {}", "pub fn f<Z, B, T: From<Z> + From<B>>() {}");
    same(
        "pub struct S<T>(T); impl<T> S<T> { pub fn f() where T: Copy {} }",
        "pub struct S<T>(T); impl<T: Copy> S<T> { pub fn f() {} }",
    );
}

#[test]
fn lifetimes_in_callbacks_and_objects() {
    check("pub fn f<'a>(a: impl Fn(&'a u8)) {}", "pub fn f(a: impl Fn(&u8)) {}", "~f!");
    check("pub fn f<'a, F: Fn(&'a u8)>(a: F) {}", "pub fn f<F: Fn(&u8)>(a: F) {}", "~f!");
    same("pub fn f<F: for<'a> Fn(&'a u8) -> &'a u8>(a: F) {}", "pub fn f<F: Fn(&u8) -> &u8>(a: F) {}");
    check("pub fn f(a: for<'a> fn(&'a u8, &'a u8)) {}", "pub fn f(a: fn(&u8, &u8)) {}", "~f!");
    same("pub fn f(a: Box<dyn Send + 'static>) {}", "pub fn f(a: Box<dyn Send>) {}");
    check("pub fn f(a: &(dyn Send + 'static)) {}", "pub fn f(a: &dyn Send) {}", "~f!");
}

#[test]
fn changes_that_break_one_way() {
    for (strict, loose, path) in [
        ("pub fn f() {}", "pub const fn f() {}", "f"),
        ("pub unsafe fn f() {}", "pub fn f() {}", "f"),
        ("pub fn f<T: Copy + Send>(a: T) {}", "pub fn f<T: Copy>(a: T) {}", "f"),
        ("pub fn f<T>(a: &T) {}", "pub fn f<T: ?Sized>(a: &T) {}", "f"),
        ("pub fn f<T>(a: T) where Vec<T>: Copy {}", "pub fn f<T>(a: T) {}", "f"),
        ("#[non_exhaustive] pub struct S;", "pub struct S;", "S"),
        ("pub struct S(u8);", "#[repr(C)] pub struct S(u8);", "S"),
        ("pub struct S(u8);", "pub struct S<T = u8>(T);", "S"),
        ("pub trait T { fn f(); }", "pub trait T { fn f() {} }", "T::f"),
    ] {
        check(strict, loose, &format!("~{path}"));
        check(loose, strict, &format!("~{path}!"));
    }
}

#[test]
fn changes_that_break_both_ways() {
    for (a, b, path) in [
        ("pub fn f(a: u8) {}", "pub fn f(a: u16) {}", "f"),
        ("pub fn f() {}", "pub async fn f() {}", "f"),
        ("pub fn f<const N: u8>() {}", "pub fn f<const N: u16>() {}", "f"),
        ("pub const A: [u8; 1 << 2] = 0;", "pub const A: [u8; 1 << 3] = 0;", "A"),
        ("pub enum E { A(u8) }", "pub enum E { A(u8, u8) }", "E::A"),
        ("pub struct S {}", "pub enum S {}", "S"),
        ("pub struct S(u8);", "#[repr(packed)] pub struct S(u8);", "S"),
        ("pub trait T { fn f<A>(); }", "pub trait T { fn f<A: ?Sized>(); }", "T::f"),
        ("pub trait T: Send {}", "pub trait T {}", "T"),
        ("pub trait T { fn f<A: Copy>(); }", "pub trait T { fn f<A>(); }", "T::f"),
        (
            "pub struct S; impl S { pub fn f(&self) {} }",
            "pub struct S; impl S { pub fn f(&mut self) {} }",
            "S::f",
        ),
    ] {
        check(a, b, &format!("~{path}!"));
        check(b, a, &format!("~{path}!"));
    }
}

#[test]
fn a_deprecation_is_a_change_and_its_wording_is_none() {
    let old = "pub fn f() {}";
    let new = "#[deprecated = \"a\"] pub fn f() {}";
    check(old, new, "~f");
    assert!(Difference::new(&read(old), &read(new)).changed[0].deprecated);
    same(new, "#[deprecated = \"b\"] pub fn f() {}");
}

#[test]
fn an_item_may_move_to_another_crate_of_the_workspace() {
    let workspace = |own: &str, other: &str| {
        let source = format!(
            "{own}\n--- Cargo.toml\nworkspace.members = ['base']\n{}\n--- base/Cargo.toml\n[package]\nname = 'base'\n--- base/src/lib.rs\n{other}",
            crate::MANIFEST
        );
        read_with(&source, &Settings { workspace: true, ..Settings::default() }).unwrap()
    };
    let moved = "pub struct S; impl S { pub fn f() {} } pub fn g() {}";
    let user = "pub fn h(a: S) {}";
    let old = workspace(&format!("{moved} {user}"), "");
    assert_eq!(
        changes(&old, &workspace(&format!("pub use base::{{S, g}}; {user}"), moved)),
        "+base::S +base::g"
    );
    assert_eq!(
        changes(&old, &workspace("pub use base::*; pub fn h(a: base::S) {}", moved)),
        "+base::S +base::g"
    );
    assert_eq!(
        changes(
            &old,
            &workspace(&format!("pub use base::{{S, g}}; {user}"), "pub struct S; pub fn g(a: u8) {}")
        ),
        "+base::S +base::g -S::f! ~g!"
    );
}

#[test]
fn a_changed_associated_constant_in_a_type_is_undecided() {
    let source = |size: u8| {
        format!("pub struct S; impl S {{ pub const N: usize = {size}; pub fn f() -> [u8; Self::N] {{}} }}")
    };
    check(&source(1), &source(2), "~<constant N>?");
    same("pub struct S; impl S { pub const N: u8 = 1; }", "pub struct S; impl S { pub const N: u8 = 2; }");
}

#[test]
fn changed_arguments_of_an_attribute_macro_are_undecided() {
    check("#[other::make(a)] pub struct S;", "#[other::make(b)] pub struct S;", "~<calls #[other::make]>?");
}
