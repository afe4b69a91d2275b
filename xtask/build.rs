//! Links the program at a fixed address on Linux with glibc, as Debian does with GCC and Python.
//!
//! Without LTO, the loader otherwise rewrites 60,000 pointers at every start. That is a quarter of the time of
//! `bench wrap`, which starts for each file of a build. The stack, the heap and the libraries stay at random addresses.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");

    let is = |name: &str, value: &str| env::var(name).is_ok_and(|found| found == value);
    let is_static =
        env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    let has_loader = is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && !is_static;
    if has_loader && is("CARGO_FEATURE_FIXED_ADDRESS", "1") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
