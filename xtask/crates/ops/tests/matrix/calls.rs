//! Which code an operator reaches.

use opsheet_ops::{Options, Registry};

use crate::{MATCH, check, check_error, check_op, project};

#[test]
fn names_resolve_by_module() {
    let source = r#"
        mod gru; mod lstm;
        fn run(node: &Node) { match node.op_type { "GRU" => gru::run(), "LSTM" => lstm::run() } }
        //- src/gru.rs
        pub fn run() { activation() }
        fn activation() { assert!(a, "tanh only") }
        //- src/lstm/mod.rs
        pub fn run() { activation() }
        fn activation() { assert!(a, "sigmoid only") }"#;
    check(MATCH, source, &["GRU: tanh only", "LSTM: sigmoid only"]);
}

#[test]
fn imports_are_followed() {
    let source = r#"
        #[path = "elsewhere/file.rs"] mod moved;
        mod a { pub fn renamed() { assert!(x, "renamed") } pub use super::b::*; }
        mod b { pub use crate::a::*; pub fn globbed() { assert!(x, "globbed") } pub fn own() { panic!("shadowed") } }
        use a::{renamed as other, *};
        include!("part.rs");
        fn own() {}
        fn op() { other(); globbed(); own(); moved::f(); included(); { use moved::g; g() } }
        //- src/elsewhere/file.rs
        pub fn f() { assert!(x, "moved") }
        pub fn g() { assert!(x, "in a block") }
        //- src/part.rs
        fn included() { assert!(x, "included") }"#;
    check_op("", source, &["globbed", "in a block", "included", "moved", "renamed"]);
}

#[test]
fn a_local_shadows_a_function() {
    check_op("", r#"fn op(check: fn()) { check() } fn check() { panic!("the function") }"#, &[]);
}

#[test]
fn methods_go_by_the_type_of_their_receiver() {
    let source = r#"
        struct A; struct B; struct Holder { b: Option<Box<B>> }
        type Alias = A;
        impl A { fn new() -> Self { A } fn check(&self) { assert!(x, "a") } fn verify(&self) { assert!(x, "no") } }
        impl B { fn check(&self) { assert!(x, "no") } fn verify(&self) { assert!(x, "b") } }
        impl Holder { fn unique_name(&self) { assert!(x, "unique") } fn len(&self) { assert!(x, "no") } }
        fn op(holder: &Holder) {
            Alias::new().check();
            if let Some(b) = &holder.b { b.verify() }
            unknown().unique_name();
            unknown().len();
        }"#;
    check_op("", source, &["a", "b", "unique"]);
}

const KERNEL: &str = r#"
    trait Kernel { fn run(&self); fn shape(&self) { assert!(x, "provided") } fn in_place(&self) { todo!("never") } }
    struct Conv; struct Pool;
    impl Kernel for Conv { fn run(&self) { assert!(x, "conv") } }
    impl Kernel for Pool { fn run(&self) { assert!(x, "pool") } }
    impl Debug for Conv { fn fmt(&self) { assert!(x, "debug") } }"#;

#[test]
fn a_constructed_type_leads_to_its_traits() {
    let source = format!("{KERNEL} fn op() -> Box<dyn Kernel> {{ Box::new(Conv) }}");
    check_op("", &source, &["conv", "provided"]);
    check_op("[code]\ntraits = 'Kernel::run'", &source, &["conv"]);
}

#[test]
fn a_trait_object_is_not_every_implementation() {
    check_op("", &format!("{KERNEL} fn op(kernel: &dyn Kernel) {{ kernel.run() }}"), &[]);
}

#[test]
fn closures_function_values_and_macro_arguments_are_followed() {
    let source = r#"
        macro_rules! guarded { ($text:literal) => { if bad() { panic!($text) } }; }
        fn value(x: u8) { assert!(x > 1, "value") }
        fn argument() -> u8 { assert!(x, "argument"); 0 }
        fn op(items: &[u8]) {
            items.iter().for_each(|item| assert!(*item < 4, "closure"));
            items.iter().map(value);
            foreign!(1, argument());
            guarded!("own macro");
        }"#;
    check_op("", source, &["argument", "closure", "own macro", "value"]);
}

#[test]
fn the_dispatcher_is_never_entered_again() {
    let source = r#"
        fn run(node: &Node) {
            match node.op_type {
                "If" => branch(node),
                "Pad" => assert!(x, "only zeros"),
            }
        }
        fn branch(node: &Node) { assert!(x, "one output"); for inner in node.body() { run(inner) } }"#;
    check(MATCH, source, &["If: one output", "Pad: only zeros"]);
}

#[test]
fn tests_generated_code_and_debug_checks_are_left_out() {
    let source = r#"
        fn op() {
            debug_assert!(x, "debug");
            quote! { assert!(x, "generated") };
            #[cfg(test)] assert!(x, "test");
            if x { unreachable!("unreachable") }
            helper();
        }
        #[cfg(test)] fn helper() { panic!("test helper") }
        #[cfg(not(test))] fn helper() { assert!(x, "real") }
        #[cfg(test)] mod tests;"#;
    check_op("", source, &["real"]);
}

#[test]
fn skipped_code_and_excluded_files_are_not_followed() {
    let source = r#"
        mod generated; mod attrs { pub fn int() { panic!("module") } }
        fn get_attr_int() { panic!("getter") }
        fn op() { attrs::int(); get_attr_int(); assert!(x, "own") }"#;
    check_op("source.exclude = 'src/generated.rs'\ncode.skip = ['attrs', 'get_attr*']", source, &["own"]);
}

#[test]
fn cyclic_calls_end() {
    let source = r#"
        fn op() { ping(0) }
        fn ping(n: u32) { assert!(x, "ping"); pong(n + 1) }
        fn pong(n: u32) { assert!(x, "pong"); ping(n + 1); op() }"#;
    check_op("", source, &["ping", "pong"]);
}

#[test]
fn explain_gives_the_place_the_condition_and_the_shortest_path() {
    let source = r#"mod pool;
        fn run(node: &Node) {
            match node.op_type { "MaxPool" => { detour(); pool::window() } }
        }
        fn detour() { pool::window() }
        //- src/pool.rs

        pub fn window() {
            if rank > 4 { panic!("too deep") }
        }"#;
    let folder = project(MATCH, source);
    let registry = Registry::read(folder.path().join("ops.toml")).unwrap();
    let traced =
        registry.explain("maxpool", &Options::default()).unwrap().unwrap().remove(0).messages.remove(0);
    let path: Vec<_> = traced.path.iter().map(|call| (&*call.function, &*call.file, call.line)).collect();
    assert_eq!(path, [("run", "src/lib.rs", 3), ("pool::window", "src/pool.rs", 2)]);
    assert_eq!((&*traced.message.file, traced.message.line), ("src/pool.rs", 3));
    assert_eq!(traced.when.as_deref(), Some("rank > 4"));
    let near_names = registry.explain("MaxPol", &Options::default()).unwrap().unwrap_err();
    assert_eq!(near_names, ["MaxPool"]);
}

#[test]
fn a_counter_in_a_recursion_gives_one_message() {
    let walk = r#"fn walk(axis: u8) { assert!(x, "step on axis {axis}"); if y { walk(axis + 1) } }"#;
    check_op("", &format!("fn op() {{ walk(0) }} {walk}"), &["step on axis {axis}"]);
}

#[test]
fn conversions_are_followed_where_their_type_is_written() {
    let types = r#"
        enum Mode { A }
        impl TryFrom<i32> for Mode { fn try_from(n: i32) { assert!(x, "number") } }
        impl FromStr for Mode { fn from_str(s: &str) { assert!(x, "text") } }"#;
    let cases = [
        ("Mode::try_from(n)?;", "number"),
        ("let mode: Mode = n.try_into()?;", "number"),
        ("s.parse::<Mode>()?;", "text"),
        ("let mode: Mode = s.parse().unwrap();", "text"),
    ];
    for (body, text) in cases {
        check_op("", &format!("{types} fn op() {{ {body} }}"), &[text]);
    }
}

#[test]
fn a_method_on_a_type_of_another_crate_is_not_guessed() {
    let source = r#"
        struct Image; impl Image { fn reshape(&self) { panic!("image") } }
        fn op() { ndarray::Array::zeros(3).reshape() }"#;
    check_op("", source, &[]);
}

#[test]
fn constants_that_hold_code_are_followed() {
    let source = r#"
        const NAMED: fn() = named; const WRITTEN: fn() = || assert!(x, "written");
        fn named() { assert!(x, "named") }
        fn run(node: &Node) { match node.op_type { "A" => NAMED(), "B" => b() } }
        fn b() { WRITTEN() }"#;
    check("[[rule]]\nmatch = 'node.op_type'", source, &["A: named", "B: written"]);
}

#[test]
fn every_alternative_of_a_cfg_is_followed() {
    let source = r#"
        mod a { pub fn check() { assert!(x, "a") } } mod b { pub fn check() { assert!(x, "b") } }
        #[cfg(unix)] use a::*; #[cfg(not(unix))] use b::*;
        macro_rules! m { () => { assert!(x, "earlier") } }
        fn op() { check(); m!() }
        macro_rules! m { () => { assert!(x, "later") } }"#;
    check_op("", source, &["a", "b", "earlier"]);
}

#[test]
fn a_mistyped_name_in_the_code_table_is_an_error() {
    for (key, typed, meant) in [
        ("traits", "Kernl", "Kernel"),
        ("run_methods", "runn", "run"),
        ("skip", "Pol", "Pool"),
        ("stubs", "Cnv", "Conv"),
    ] {
        let registry = format!("code.{key} = '{typed}'\n[[operator]]\nname = 'A'\nhandler = 'Conv'");
        check_error(&registry, KERNEL, &["ops.toml:1:", &format!("did you mean `{meant}`")]);
    }
}

#[test]
fn a_trait_that_a_macro_implements_is_found_however_it_is_reached() {
    let source = |call| {
        format!(
            "trait Check {{ fn check(&self); fn twice(&self) {{ self.check() }} }}
            macro_rules! checks {{ ($op:ident, $why:expr) => {{ impl Check for $op {{ fn check(&self) {{ assert!(x(), $why) }} }} }} }}
            struct A; struct B; type Alias = B;
            checks!(A, \"only a\");
            checks!(Alias, \"only b\");
            fn op(b: &B) {{ {call} }}"
        )
    };
    for call in ["b.check()", "b.twice()", "B::check(b)", "run(B {})"] {
        check_op("", &source(call), &["only b"]);
    }
    check_op("", &source("other().check()"), &[]);
}

#[test]
fn a_registration_inside_an_impl_that_a_macro_writes_is_found() {
    let source = "
macro_rules! plugin { ($ty:ident, $name:expr) => { impl Plugin for $ty { fn add(reg: &mut Registry) { reg.insert($name, f) } } } }
struct A;
plugin!(A, \"Abs\");";
    crate::check("[[rule]]\ncall = 'reg.insert'", source, &["Abs"]);
}

#[test]
fn a_recursion_that_one_operator_cuts_short_is_whole_for_the_next() {
    let source = r#"
        const X: &str = "x";
        fn run(node: &Node) { match node.op_type { "A" => { f(X, true); h() }, "B" => h(), "C" => {} } }
        fn h() { f("y", false) }
        fn g() { f(X, false) }
        fn f(mode: &str, top: bool) {
            if mode == "x" { assert!(ext::ok(), "no x"); }
            if top { f(X, false) } else if ext::more() { g() }
        }"#;
    check(crate::MATCH, source, &["A: no x", "B: no x", "C"]);
}
