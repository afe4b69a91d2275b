//! What belongs to a whole crate, and what no caller in Rust can show.

use crate::MANIFEST;
use crate::diff::{check, same};

fn with_manifest(source: &str, tables: &str) -> String {
    format!("{source}\n--- Cargo.toml\n{MANIFEST}{tables}")
}

#[test]
fn a_feature_must_stay_and_turn_on_what_it_did() {
    let with = |features: &str| with_manifest("", &format!("[features]\n{features}"));
    let old = with("default = ['std']\nstd = []\ncuda = ['std']\nunstable = []");
    check(&old, &with("default = ['std']\nstd = []\nmetal = []"), "-<feature cuda>! +<feature metal>");
    check(&old, &with("std = []\ncuda = []"), "~<feature cuda>! ~<feature default>!");
    check(&old, &with("default = ['cuda']\nstd = []\ncuda = ['std']"), "");
}

#[test]
fn a_dependency_counts_if_the_api_mentions_it() {
    let with = |source: &str, version: &str| {
        with_manifest(source, &format!("[dependencies]\nsome-day = '{version}'"))
    };
    let public = "pub fn f(day: some_day::Day) {}";
    for (old, new, expected) in [
        ("0.2", "0.3", "~<dependency some_day>!"),
        ("1.2", "1.9.1", ""),
        ("0.2.1", "~0.2.7", ""),
        ("1", ">=1, <3", "~<dependency some_day>?"),
    ] {
        check(&with(public, old), &with(public, new), expected);
    }
    same(&with("fn f(day: some_day::Day) {}", "1"), &with("", "2"));
}

#[test]
fn a_symbol_keeps_its_name_and_its_type() {
    let old = "#[no_mangle] extern \"C\" fn run(a: u8) {}";
    same(old, "type N = u8; #[unsafe(export_name = \"run\")] extern \"C\" fn start(b: N) {}");
    check(old, "#[export_name = \"start\"] extern \"C\" fn run(a: u8) {}", "-<symbol run>! +<symbol start>");
    check(old, "#[no_mangle] extern \"C\" fn run(a: u16) {}", "~<symbol run>!");
}

#[test]
fn an_order_counts_in_memory_and_in_a_derived_comparison() {
    let swapped = |start: &str| {
        [format!("{start} {{ A {{ a: u8, b: u32 }} }}"), format!("{start} {{ A {{ b: u32, a: u8 }} }}")]
    };
    for (start, expected) in
        [("#[repr(C)] pub enum E", "~E!"), ("#[repr(u8)] pub enum E", "~E!"), ("pub enum E", "")]
    {
        let [old, new] = swapped(start);
        check(&old, &new, expected);
    }
    let ranked = |fields: &str| format!("#[derive(PartialOrd)] pub struct S {{ {fields} }}");
    check(&ranked("pub a: u8, pub b: u8"), &ranked("pub b: u8, pub a: u8"), "~S!");
}

#[test]
fn what_cannot_be_read_is_undecided() {
    check("other::make!(A, B);", "other::make!(A);", "~<calls make!>?");
    check("other::make!(A, B);", "other::make!(C); other::make! { A,B }", "");
    check("pub struct S(u8);", "pub struct S(other::X);", "~S?");
    check("pub fn f() {}", "pub use other::*;", "+* -f?");
    check("pub enum E { A = size_of::<u8>() as isize }", "pub enum E { A = 1 }", "~E?");
}

#[test]
fn a_crate_must_stay_without_std() {
    check("#![cfg_attr(not(feature = \"std\"), no_std)]", "", "~demo!");
    check("", "#![no_std]", "");
}
