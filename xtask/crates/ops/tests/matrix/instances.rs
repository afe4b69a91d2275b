//! One type or function that serves several operators.

use crate::{MATCH, check};

const CALL: &str = "[[rule]]\ncall = 'reg.add'";
/// The manifests of a crate and its dependency `kernels`, whose source is to follow.
const LIBRARY: &str = "//- Cargo.toml
package.name = 'runtime'
dependencies.kernels.path = 'kernels'
//- kernels/Cargo.toml
package.name = 'kernels'
//- kernels/src/lib.rs
";
const KINDS: &str = r#"
    struct Max; struct Mean;
    trait Kind { const RANK: u8 = 1; fn check() {} fn both() { Self::check() } }
    impl Kind for Max { const RANK: u8 = 2; fn check() { assert!(x, "max") } }
    impl Kind for Mean { fn check() { assert!(x, "mean") } }"#;

#[test]
fn a_function_is_read_with_its_generic_arguments() {
    let cases = [
        (
            "pool::<Max>()",
            "pool::<Mean>()",
            "fn pool<K: Kind>() { inner::<K>() } fn inner<K: Kind>() { K::check() }",
        ),
        ("pool(&Max)", "pool(&Mean)", "fn pool<K: Kind>(kind: &K) { <K as Kind>::check() }"),
        ("each(pool::<Max>)", "pool::<Mean>", "fn pool<K: Kind>() { K::check() }"),
        ("Max::both()", "Mean::both()", ""),
        (
            "pool::<true>()",
            "pool::<false>()",
            "fn pool<const M: bool>() { if M { Max::check() } else { Mean::check() } }",
        ),
        (
            "pool(Config { max: true })",
            "pool(Config { max: false })",
            "struct Config { max: bool } fn pool(c: Config) { if c.max { Max::check() } else { Mean::check() } }",
        ),
    ];
    for (max, mean, rest) in cases {
        let source = format!(
            r#"{KINDS} {rest} fn run(node: &Node) {{ match node.op_type {{ "A" => {max}, "B" => {mean} }} }}"#
        );
        check(&format!("code.traits = []\n{MATCH}"), &source, &["A: max", "B: mean"]);
    }
}

#[test]
fn a_type_is_read_with_its_generic_arguments_and_constant_fields() {
    let generic = "struct Pool<K>(K); impl<K: Kind> Op for Pool<K> { fn run(&self) { K::check() } }
        type MaxPool = Pool<Max>; impl<K> Pool<K> { fn new() -> Self { Self(Default::default()) } }";
    let fields = "struct Pool { max: bool } impl Pool { fn new(max: bool) -> Self { Self { max } } }
        impl Op for Pool { fn run(&self) { if self.max { Max::check() } else { Mean::check() } } }";
    let special = "struct Pool<T>(T);
        impl Op for Pool<f32> { fn run(&self) { Max::check() } } impl Op for Pool<i32> { fn run(&self) { Mean::check() } }";
    let cases = [
        ("Pool::<Max>::default()", "Pool::<Mean>::new()", generic),
        ("MaxPool::new()", "Pool::<Mean>::new()", generic),
        ("Pool { max: true }", "Pool::new(false)", fields),
        ("Pool::<f32>(0.0)", "Pool::<i32>(0)", special),
    ];
    for (max, mean, rest) in cases {
        let source =
            format!(r#"{KINDS} {rest} fn all() {{ reg.add("A", Box::new({max})); reg.add("B", {mean}); }}"#);
        check(CALL, &source, &["A: max", "B: mean"]);
    }
}

#[test]
fn a_field_that_is_changed_somewhere_is_not_constant() {
    for change in [
        "self.ceil = true",
        "self.ceil |= on",
        "toggle(&mut self.ceil)",
        "(self.ceil, x) = y",
        "let Self { ceil } = self; *ceil = on",
        "m! { $it.$field = on }",
    ] {
        let source = format!(
            r#"struct Pool {{ ceil: bool }}
            impl Op for Pool {{ fn set(&mut self) {{ {change}; }} fn run(&self) {{ assert!(!self.ceil, "no ceil") }} }}
            fn all() {{ reg.add("A", Pool {{ ceil: false }}); }}"#
        );
        check(CALL, &source, &["A: no ceil"]);
    }
}

#[test]
fn a_librarys_object_is_run_later_only_through_a_trait_object() {
    let run = r#"fn run(node: &Node) {
        match node.op_type { "Abs" => drop(kernels::Tensor { rank: 1 }), "Conv" => drop(kernels::Conv { group: 1 }) } }"#;
    let objects = r#"
        pub trait Eval { fn eval(&self); }
        pub trait Op: Eval {}
        pub struct Graph(Vec<Box<dyn crate::Op>>);
        pub struct Conv { pub group: usize }
        impl Eval for Conv { fn eval(&self) { assert!(x, "conv") } }
        pub trait Methods { fn matmul(&self); }
        pub struct Tensor { pub rank: usize }
        impl Methods for Tensor { fn matmul(&self) { assert!(x, "matmul") } }"#;
    check(MATCH, &format!("{run}\n{LIBRARY}{objects}"), &["Abs", "Conv: conv"]);

    let erased = objects.replace("pub trait Op: Eval {}", "pub trait Op {} impl<T: Eval> Op for T {}");
    check(MATCH, &format!("{run}\n{LIBRARY}{erased}"), &["Abs", "Conv: conv"]);
}

#[test]
fn what_a_librarys_operators_build_is_followed_only_with_listed_traits() {
    let objects = r#"
        pub trait Op { fn run(&self); } pub struct Graph(Vec<Box<dyn Op>>);
        pub struct Expansion { pub n: u8 } struct Pow { n: u8 } struct Square { n: u8 }
        impl Op for Expansion { fn run(&self) { add(Pow { n: 1 }) } }
        impl Op for Pow { fn run(&self) { assert!(x, "pow"); add(Square { n: 1 }) } }
        impl Op for Square { fn run(&self) { assert!(x, "square") } }"#;
    let run = r#"fn run(node: &Node) { match node.op_type { "Pow" => drop(kernels::Expansion { n: 1 }), "Neg" => {} } }"#;

    let with_library = format!("{run}\n{LIBRARY}{objects}");
    check(MATCH, &with_library, &["Neg", "Pow: pow"]);
    check(&format!("code.traits = ['Op']\n{MATCH}"), &with_library, &["Neg", "Pow: pow | square"]);
    check(MATCH, &format!("{run} mod kernels {{ {objects} }}"), &["Neg", "Pow: pow | square"]);
}

#[test]
fn a_check_that_is_given_each_operators_name_is_shared_once() {
    let source = r#"
        fn run(node: &Node) { match node.op_type { "Abs" => typed("Abs"), "Neg" => typed("Neg") } }
        fn typed(name: &str) { assert!(x, "`{name}` only supports floats") }"#;
    check(MATCH, source, &["Abs", "Neg", "shared: `{operator}` only supports floats"]);
}
