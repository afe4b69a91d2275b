//! How items and their members are listed.

use crate::{lines, read};

#[track_caller]
fn check(source: &str, expected: &[&str]) {
    assert_eq!(lines(&read(source)), expected);
}

#[test]
fn functions() {
    check(
        "pub const unsafe extern fn f(mut a: u8, (b, c): (u8, u8,), #[cfg(windows)] w: u8) -> () {}",
        &["f: pub const unsafe extern \"C\" fn f(a: u8, _: (u8, u8))"],
    );
    check(
        "pub async fn f<'a, T: Send, const N: usize>(a: &'a mut [T; N]) -> *const (dyn Send + Fn(u8) -> u8) where T: Copy, Vec<T>: Clone {}",
        &[
            "f: pub async fn f<'a, T: Copy + Send, const N: usize>(a: &'a mut [T; N]) -> *const (dyn Fn(u8) -> u8 + Send) where Vec<T>: Clone",
        ],
    );
    check(
        "unsafe extern \"C\" { pub fn a(b: u8, ...); pub safe fn c(); }",
        &["a: pub unsafe extern \"C\" fn a(b: u8, ...)", "c: pub extern \"C\" fn c()"],
    );
}

#[test]
fn types_have_whole_paths() {
    check(
        "use core::{fmt, option::Option as Maybe}; use std::f32; pub fn f(a: Maybe<f32>) -> fmt::Result {}",
        &["f: pub fn f(a: Option<f32>) -> std::fmt::Result"],
    );
    check(
        "mod m { pub struct S; pub trait Sealed {} } pub use m::S as T; pub fn f<S: m::Sealed>(a: S, b: m::S) {}",
        &["T: pub struct T;", "_::Sealed: pub trait Sealed", "f: pub fn f<S: _::Sealed>(a: S, b: T)"],
    );
    check(
        "pub fn f<I: Iterator>(a: I::Item, b: <I as core::iter::Iterator>::Item) {}",
        &["f: pub fn f<I: Iterator>(a: I::Item, b: <I as Iterator>::Item)"],
    );
}

#[test]
fn private_aliases_and_type_macros_are_spelled_out() {
    check(
        "type Res<T = ()> = Result<T, String>; pub fn f(a: Res) -> Res<Res<u8>> {}",
        &["f: pub fn f(a: Result<(), String>) -> Result<Result<u8, String>, String>"],
    );
    check(
        "macro_rules! two { ($t:ty) => { ($t, $t) } } pub static S: &'static two!(u8) = &(1, 2);",
        &["S: pub static S: &(u8, u8)"],
    );
}

#[test]
fn fields_and_variants() {
    check(
        "#[repr(C)] pub struct S<T = u8> { pub a: T, b: u8, #[cfg(windows)] pub w: u8 }",
        &["S: #[repr(C)] #[order(a)] pub struct S<T = u8> { .. }", "S::a: pub a: T"],
    );
    check("pub struct S(#[cfg(windows)] u8, pub u16);", &["S: pub struct S(_)", "S::0: pub 0: u16"]);
    check(
        "#[non_exhaustive] pub enum E { A = 1, B(Box<E>), C { y: u8, x: u8 }, #[cfg(windows)] W, #[doc(hidden)] H }",
        &[
            "E: #[non_exhaustive] pub enum E { .. }",
            "E::A: A = 1",
            "E::B: B(Box<Self>)",
            "E::C: C { x: u8, y: u8 }",
        ],
    );
}

#[test]
fn a_traits_members() {
    check(
        "macro_rules! m { () => { fn made(&self); } } pub unsafe trait T: Sync { type A: Copy; const C: u8 = 1; fn f(self: &Self) {} m!(); }",
        &[
            "T: pub unsafe trait T: Sync",
            "T::A: type A: Copy",
            "T::C: const C: u8 { .. }",
            "T::f: fn f(&self) { .. }",
            "T::made: fn made(&self)",
        ],
    );
}

#[test]
fn methods_stand_under_one_path_of_their_type() {
    check(
        "pub mod m { pub struct S; } pub use m::S; mod other { impl crate::S { pub fn new() -> crate::S {} fn private() {} } }",
        &["S: pub struct S;", "S::new: pub fn new() -> Self", "m: pub mod m", "m::S: pub use S"],
    );
    check(
        "pub struct S<T>(T); impl S<u8> { pub const N: u8 = 1; } impl<T: Copy> S<T> { pub fn f(mut self) {} }",
        &[
            "S: pub struct S<T> { .. }",
            "S::N: impl S<u8> { pub const N: u8 }",
            "S::f: impl<T: Copy> S<T> { pub fn f(self) }",
        ],
    );
    check(
        "mod m { pub struct S; impl S { pub fn f() {} } } pub type A = m::S;",
        &["A: pub type A = _::S", "_::S: pub struct S;", "_::S::f: pub fn f()"],
    );
}

#[test]
fn trait_impls() {
    check(
        "pub struct S; impl From<S> for u8 {} impl<'a> IntoIterator for &'a S { type Item = u8; } trait Own {} impl Own for S {} struct P; impl From<P> for S {}",
        &[
            "S: pub struct S;",
            "S::<impl From>: impl From<S> for u8",
            "S::<impl IntoIterator>: impl<'a> IntoIterator for &'a S { type Item = u8; }",
        ],
    );
    check(
        "pub trait T {} impl<A: Copy> T for A {} const _: () = { impl T for Vec<u8> {} };",
        &["T: pub trait T", "T::<impl T>: impl T for Vec<u8>", "T::<impl T>: impl<A: Copy> T for A"],
    );
}

#[test]
fn derives() {
    check(
        "#[cfg_attr(unix, derive(Debug))] #[cfg_attr(windows, derive(Copy))] #[derive(bytemuck::Pod)] pub struct S<T = u8>(T);",
        &[
            "S: pub struct S<T = u8> { .. }",
            "S::<impl Debug>: impl<T: std::fmt::Debug> std::fmt::Debug for S<T>",
            "S::<impl Pod>: derive bytemuck::Pod for S",
        ],
    );
    check(
        "use thiserror::Error; #[derive(Error)] pub enum Error { #[error(\"\")] Io(#[from] std::io::Error) }",
        &[
            "Error: pub enum Error",
            "Error::<impl Display>: impl std::fmt::Display for Error",
            "Error::<impl Error>: impl std::error::Error for Error",
            "Error::<impl From>: impl From<std::io::Error> for Error",
            "Error::Io: Io(std::io::Error)",
        ],
    );
}

#[test]
fn deprecations_are_inherited() {
    check(
        "#[deprecated(since = \"1.0\", note = \"use\n   g\")] pub fn f() {} #[deprecated] pub mod m { pub fn g() {} }",
        &[
            "f: #[deprecated(since = \"1.0\", note = \"use g\")] pub fn f()",
            "m: #[deprecated] pub mod m",
            "m::g: #[deprecated] pub fn g()",
        ],
    );
}

#[test]
fn what_comes_from_other_crates() {
    check(
        "pub use core::fmt::Debug as Show; pub mod m { pub use rayon::prelude::*; }",
        &["Show: pub use std::fmt::Debug", "m: pub mod m", "m::*: pub use rayon::prelude::*"],
    );
}

#[test]
fn an_exported_variant_keeps_its_attributes() {
    check(
        "pub enum E { #[deprecated] A, #[cfg(windows)] W, #[doc(hidden)] H } pub use E::*;",
        &["A: #[deprecated] pub use variant E::A", "E: pub enum E { .. }", "E::A: #[deprecated] A"],
    );
}
