//! What others can use but not name.

use opsheet_api::Settings;

use crate::diff::{changes, check, same};
use crate::{lines, paths, read, read_with};

const CHAIN: &str = "mod p { pub struct Unused; #[derive(Debug)] pub struct B; impl B { pub fn n(&self) {} }
    pub struct A; impl A { pub fn m(&self) -> B {} fn private(a: Unused) {} } }
    pub mod a { pub fn f() -> crate::p::A {} } pub mod b {}";

#[test]
fn a_type_is_listed_if_a_signature_leads_to_it() {
    let api = read(CHAIN);
    assert_eq!(paths(&api), "a a::f b");
    assert!(!lines(&api).concat().contains("Unused"));
    check(CHAIN, &CHAIN.replace("pub fn n", "fn n"), "-_::B::n!");
    check(CHAIN, &CHAIN.replace("Debug", ""), "-_::B::<impl Debug>!");
    check(CHAIN, &CHAIN.replace("pub fn m", "fn m"), "-_::A::m!");
    check(CHAIN, &(CHAIN.replace("pub fn n", "fn n") + "pub use p::B;"), "+B -_::B::n!");
    same(CHAIN, &CHAIN.replace("Unused", "Other"));
}

#[test]
fn a_module_keeps_the_types_that_it_leads_to() {
    for (module, expected) in [("a", "-_::B::n!"), ("b", "")] {
        let settings = Settings { modules: vec![module.into()], ..Settings::default() };
        let [mut old, new] =
            [CHAIN, &CHAIN.replace("pub fn n", "fn n")].map(|source| read_with(source, &settings).unwrap());
        assert_eq!(changes(&old, &new), expected);
        old.narrow();
        assert_eq!(lines(&old).concat().contains("_::B::n"), module == "a");
    }
}

#[test]
fn a_sealing_trait_has_impls() {
    let with = |inside: &str| {
        format!("mod p {{ pub trait Z {{}} {inside} }} pub struct S; pub fn f<T: p::Z>() {{}}")
    };
    check(&with("impl Z for u16 {}"), &with(""), "-_::Z::<impl Z>!");
    check(&with(""), &with("impl<T> Z for T {}"), "+_::Z::<impl Z>");
    let own = with("impl Z for crate::S {}");
    check(&own, &with(""), "-S::<impl Z>!");
    check(&own, &own.replace(": p::Z", ""), "~f");
}

#[test]
fn a_blanket_impl_unseals() {
    for (blanket, expected) in [
        ("impl<X> Z for X {}", "+T::a!"),
        ("impl<X: Copy> Z for X {}", "+T::a!"),
        ("impl<X: Z> Z for &X {}", "+T::a"),
        ("impl<X: Y> Z for X {} pub trait Y {}", "+T::a"),
        ("impl<X> Z for Vec<X> {}", "+T::a"),
    ] {
        let with =
            |member| format!("mod p {{ pub trait Z {{}} {blanket} }} pub trait T: p::Z {{ {member} }}");
        check(&with(""), &with("fn a(&self);"), expected);
    }
}

#[test]
fn a_trait_may_be_exported_without_a_name() {
    let with = |import: &str| format!("pub trait T {{}} pub mod m {{ {import} }}");
    let nameless = with("pub use crate::T as _;");
    check(&nameless, &with(""), "-m::<use T>!");
    check(&nameless, &with("pub use crate::T;"), "+m::T");
    same(&nameless, &with("mod i { pub use crate::T as _; } pub use i::*;"));
    check("pub use std::{fmt::Write as _, io::Write as _};", "pub use std::io::Write as _;", "-<use Write>!");
}
