//! Changes whose verdict takes more than the two signatures' words.

use crate::diff::{check, same};

#[test]
fn a_constant_in_a_type_is_its_value() {
    let with = |constant: &str, n: &str| {
        format!(
            "{constant} pub struct A<const N: usize>; pub fn f(a: [u8; {n}]) {{}} pub fn g(a: A<{n}>) {{}}"
        )
    };
    let four = with("const N: usize = 4;", "N");
    same(&four, &with("", "4usize"));
    same(&four, &with("const L: usize = 0x4; const M: usize = L;", "{ M }"));
    check(&four, &with("const N: usize = 8;", "N"), "~f! ~g!");
    check(&with("const N: usize = 4;", "{ N * 2 }"), &with("const N: usize = 8;", "{ N * 2 }"), "~f! ~g!");
    check(&with("const N: usize = N;", "N"), &with("const N: usize = 2 + 2;", "N"), "~<constant N>?");
    let shadowed = "const N: usize = 4; pub fn f<const N: usize>(a: [u8; N], b: A<N>) {}";
    same(shadowed, &shadowed.replace('4', "8"));
}

#[test]
fn a_blanket_impl_may_overlap_with_others() {
    let old = "pub trait T {} pub struct S;";
    for (block, expected) in [
        ("impl<X: Clone> T for X {}", "+T::<impl T>!"),
        ("impl<X: T> T for &mut X {}", "+T::<impl T>!"),
        ("impl<X: T> From<X> for S {}", "+S::<impl From>!"),
        ("impl<X> T for Vec<X> {}", "+T::<impl T>"),
        ("pub trait U<X> {} impl<X> U<X> for S {}", "+S::<impl U> +U"),
    ] {
        check(old, &format!("{old} {block}"), expected);
    }
}

#[test]
fn two_paths_of_a_type_must_stay_one_type() {
    check("pub mod a { pub struct S; } pub use a::S;", "pub mod a { pub struct S; } pub struct S;", "~a::S!");
}

#[test]
fn the_fields_of_a_c_struct_have_an_order() {
    let with = |fields: &str| format!("#[repr(C)] pub struct S {{ {fields}, z: u8 }}");
    let old = with("pub a: u8, pub b: u8");
    check(&old, &with("pub b: u8, pub a: u8"), "~S!");
    check(&old, &with("pub a: u8, y: u8, pub b: u8"), "~S!");
    check(&old, &with("pub a: u8, pub b: u8, pub align: u8"), "~S +S::align");
    same("pub struct S { pub a: u8, pub b: u8 }", "pub struct S { pub b: u8, pub a: u8 }");
}

#[test]
fn changes_that_break_one_way() {
    for (strict, loose, path) in [
        ("#[target_feature(enable = \"avx2,fma\")] pub fn f() {}", "pub fn f() {}", "f"),
        (
            "pub struct S<T>(T); impl<T> S<T> { #[target_feature(enable = \"avx2\")] pub fn f() {} }",
            "pub struct S<T>(T); impl<T> S<T> { pub fn f() {} }",
            "S::f",
        ),
        (
            "pub enum E { #[non_exhaustive] A { y: u8 } }",
            "pub enum E { #[non_exhaustive] A { x: u8, y: u8 } }",
            "E::A",
        ),
        ("pub enum E { #[non_exhaustive] A }", "pub enum E { #[non_exhaustive] A(u8) }", "E::A"),
        ("pub fn f(a: &(impl Clone + Send), b: u8) {}", "pub fn f(a: &impl Clone, b: u8) {}", "f"),
        ("pub fn f(a: &impl Send) {}", "pub fn f(a: &(impl Send + ?Sized)) {}", "f"),
        ("pub fn f() -> Option<impl Clone> {}", "pub fn f() -> Option<impl Clone + Send> {}", "f"),
    ] {
        check(strict, loose, &format!("~{path}"));
        check(loose, strict, &format!("~{path}!"));
    }
    check("pub fn f(a: &u8) -> impl Send {}", "pub fn f(a: &u8) -> impl Send + '_ {}", "~f!");
    check("pub trait T { fn f() -> impl Send; }", "pub trait T { fn f() -> impl Clone + Send; }", "~T::f!");
}

#[test]
fn from_gives_into() {
    let into = "pub struct S<T>(T); impl<T> Into<Vec<T>> for S<T> {}";
    let from = "pub struct S<T>(T); impl<U> From<S<U>> for Vec<U> {}";
    check(into, from, "+S::<impl From>");
    check(from, into, "-S::<impl From>! +S::<impl Into>");
}

#[test]
fn a_default_argument_may_be_left_out() {
    let old =
        "#[derive(Clone)] pub struct S { pub a: u8 } impl S { pub fn f(&self, a: u8) {} pub fn new() {} }";
    let new = "#[derive(Clone)] pub struct S<T = u8> { pub a: T } impl<T> S<T> { pub fn f(&self, a: T) {} pub fn new() {} }";
    check(old, new, "~S ~S::new!");
    let with = |ty: &str| format!("pub struct S<A = u8, B = A>(A, B); pub fn f(a: {ty}) {{}}");
    same(&with("S"), &with("S<u8, u8>"));
    check(&with("S"), &with("S<u8, i8>"), "~f!");
    check("pub struct S<T>(T); pub fn f(a: S<u8>) {}", "pub struct S<T = u8>(T); pub fn f(a: S) {}", "~S");
}

#[test]
fn other_spellings_are_no_change() {
    same("pub fn f<T: Default + ?Sized>() {}", "pub fn f<T: Default>() {}");
    same("pub trait T: Clone + Send {}", "pub trait T: Send where Self: Clone {}");
    same("pub fn f() -> std::io::Result<u8> {}", "pub fn f() -> Result<u8, std::io::Error> {}");
    same("pub fn f(a: std::os::raw::c_char) {}", "pub fn f(a: core::ffi::c_char) {}");
}
