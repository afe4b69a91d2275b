//! What carries a message, its text, and its kind.

use crate::{MATCH, check, check_error, check_op};

#[test]
fn every_built_in_macro_carries_a_message() {
    let source = r#"
        fn op() {
            assert!(x, "a"); assert_eq!(x, 4, "b"); assert_ne!(x, 5, "c"); anyhow::ensure!(x, "d");
            match x { 0 => bail!("e"), 1 => std::panic!("f"), 2 => todo!("g"), 3 => unimplemented!("h"), _ => {} }
            y.ok_or_else(|| anyhow!("i"))
        }"#;
    check_op("", source, &["a", "b", "c", "d", "e", "f", "g", "h", "i"]);
}

#[test]
fn constants_are_filled_in_and_the_rest_stays_readable() {
    let cases = [
        (r#""up to {MAX} axes, not {rank}""#, "up to 8 axes, not {rank}"),
        (r#""up to {} axes, not {:?}", limits::RANK, &shape.len()"#, "up to 4 axes, not {shape.len()}"),
        (r#""{1} before {0}", "b", "a""#, "a before b"),
        (r#""mode {mode:>8} of {n}", mode = node.mode, n = Conv::GROUPS"#, "mode {node.mode} of 1"),
        (r#""{{braces}} and {MODES:?}""#, r#"{braces} and ["a", "b"]"#),
        ("\"one \\\n      line\"", "one line"),
        (r#"concat!("joined ", 2, " parts")"#, "joined 2 parts"),
        (r#""over {}", 1f32 / 2f32"#, "over {1f32 / 2f32}"),
        (r#""{}", TEXT"#, "a constant text"),
    ];
    for (arguments, expected) in cases {
        let source = format!(
            r#"mod limits {{ pub const RANK: usize = 4; }}
            const MAX: usize = 2 * limits::RANK;
            const MODES: [&str; 2] = ["a", "b"];
            static TEXT: &str = "a constant text";
            struct Conv; impl Conv {{ const GROUPS: u8 = 1; }}
            fn op() {{ assert!(x, {arguments}) }}"#
        );
        check_op("wording.limitation = '.'", &source, &[expected]);
    }
}

#[test]
fn a_check_without_a_message_shows_its_condition() {
    let source = "fn op() { assert_eq!(a.len(), 2); if mode == 3 { todo!() } }";
    check_op("", source, &["not implemented when mode == 3", "(invariant) requires a.len() == 2"]);
}

#[test]
fn a_message_without_a_placeholder_lists_the_strings_that_it_leaves_out() {
    let source = r#"
        fn op() {
            if mode != "linear" { bail!("this mode is not supported") }
            if kind != "edge" { bail!("only edge is supported") }
            if count != 2 { bail!("this layout is not supported") }
        }"#;
    let expected = [
        "only edge is supported",
        "this layout is not supported",
        "this mode is not supported (accepted: linear)",
    ];
    check_op("", source, &expected);
}

#[test]
fn a_demand_for_a_constant_follows_a_default_of_invariant() {
    let source = r#"fn op() { assert!(x, "steps must be static"); assert!(y, "dilation is not supported") }"#;
    check_op(
        "wording.default = 'validation'",
        source,
        &["dilation is not supported", "steps must be static"],
    );
    check_op(
        "wording.default = 'invariant'",
        source,
        &["dilation is not supported", "(invariant) steps must be static"],
    );
}

#[test]
fn a_refusal_lists_the_values_that_pass() {
    let source = r#"
        fn op() {
            match mode { "edge" | "wrap" => {} other => bail!("unsupported mode {other}") }
            if kind != "linear" { bail!("unsupported kind {kind}") }
        }"#;
    let expected =
        ["unsupported kind {kind} (accepted: linear)", "unsupported mode {other} (accepted: edge, wrap)"];
    check_op("", source, &expected);
}

#[test]
fn the_registry_names_constructors_methods_and_macros() {
    let registry = "
        [[message]]
        call = ['Error::unsupported', '.context']
        kind = 'limitation'
        [[message]]
        call = 'Error::Invalid'
        kind = 'validation'
        [[message]]
        macro = 'refuse'";
    let source = r#"
        use errors::Error::Invalid as Bad;
        fn op() {
            if a { return Err(Error::unsupported(format!("invalid-looking {rank}"))); }
            if b { return Err(Bad("unsupported-looking".into())); }
            value.context("a method")?;
            refuse!("a macro, {}", 1);
        }"#;
    let expected = ["a macro, 1", "a method", "invalid-looking {rank}", "(validation) unsupported-looking"];
    check_op(registry, source, &expected);
}

#[test]
fn a_template_gives_a_text_to_a_check_that_has_none() {
    let registry = "
        wording.limitation = '.'
        message = [
            { call = '.check_eq', text = '{0} must be {1}' },
            { call = '.check', text = '{0} must satisfy {1:code}' },
            { call = '.one_of', text = '{key} must be one of {0:strings}' },
            { call = 'BadShape', text = 'refused when {when}' },
        ]";
    let source = r#"
        fn op() {
            attrs.check_eq("layout", 0)?;
            attrs.check("clip", |clip| { clip < 1.0 })?;
            attrs.get("mode")?.one_of(["a", "b"]);
            if rank != 4 { return Err(BadShape); }
        }"#;
    let expected = [
        "clip must satisfy clip < 1.0",
        "layout must be 0",
        "mode must be one of a, b",
        "refused when rank != 4",
    ];
    check_op(registry, source, &expected);
}

#[test]
fn a_carrier_that_no_operator_uses_is_an_error() {
    let registry = "[[message]]\ncall = 'Eror::new'\n[[operator]]\nname = 'A'\nhandler = 'a'";
    check_error(registry, "fn a() {}", &["ops.toml:1:", "no operator's code uses `Eror::new`"]);
    let two = registry.replace("'Eror::new'", "['Error::old|new', 'Error::othr']");
    check_error(&two, "fn a() { Error::new(); }", &["no operator's code uses `Error::othr`"]);
}

#[test]
fn wording_tells_the_kinds_apart() {
    let cases = [
        ("", "only 2-D input is supported"),
        ("", "axes must be a constant"),
        ("", "dilation must be 1"),
        ("", "a pool called with dilation is not supported"),
        ("(validation) ", "axis {axis} is out of range"),
        ("(validation) ", "shapes don't match, got {unsupported}"),
        ("(validation) ", "ceil_mode requires opset 10"),
        ("(invariant) ", "internal error: unsupported state"),
        ("(invariant) ", "this should never happen"),
    ];
    for (kind, text) in cases {
        check_op("", &format!("fn op() {{ assert!(x, {text:?}) }}"), &[&format!("{kind}{text}")]);
    }
}

#[test]
fn an_override_beats_the_registry_and_that_the_built_in_phrases() {
    let registry = format!(
        "wording = {{ hide = '^noise', limitation = 'EXPECTED RANK', default = 'invariant' }}
         {MATCH}[[override]]\nname = 'B'\nwording.validation = 'rank'"
    );
    let source = r#"
        fn run(node: &Node) {
            match node.op_type {
                "A" => { rank(); assert!(x, "noise, unsupported"); assert!(x, "hmm") }
                "B" => rank(),
            }
        }
        fn rank() { assert!(x, "expected rank 4") }"#;
    check(&registry, source, &["A: expected rank 4 | (invariant) hmm", "B: (validation) expected rank 4"]);
}

#[test]
fn the_name_of_the_operator_is_no_wording() {
    let source = r#"fn run(node: &Node) { match node.op_type { "NonZero" => assert!(x, "{}: 2-D only", node.op_type) } }"#;
    check(MATCH, source, &["NonZero: NonZero: 2-D only"]);
}

#[test]
fn a_helper_that_describes_the_node_is_not_the_place_of_the_check() {
    let source = r#"fn describe(node: &Node) -> String { format!("the node with the name {}", node.name) }
        fn op(node: &Node) { if odd() { panic!("{}: no axis", describe(node)) } }"#;
    let row = crate::matrix("[[operator]]\nname = 'Op'\nhandler = 'op'", source).operators.remove(0);
    assert_eq!(row.limitations[0].line, 2);
}

#[test]
fn a_check_of_how_an_attribute_is_encoded_is_validation() {
    let source =
        r#"fn op() { if odd() { panic!("unsupported type {:?} for this attribute", attr.r#type) } }"#;
    check_op("", source, &["(validation) unsupported type {attr.r#type} for this attribute"]);
    check_op(
        "",
        &source.replace("for this attribute", "of a constant"),
        &["unsupported type {attr.r#type} of a constant"],
    );
}

#[test]
fn a_value_that_must_be_known_ahead_is_a_limitation() {
    for text in [
        "Failed to evaluate value for {name}",
        "Encountered dynamic stride",
        "Tile: only a constant is claimed",
    ] {
        check_op("wording.default = 'validation'", &format!("fn op() {{ assert!(x, {text:?}) }}"), &[text]);
    }
}

#[test]
fn neutral_words_on_a_check_of_lengths_are_validation() {
    let checks = [
        "assert!(perm.len() == rank, TEXT)",
        "assert_eq!(pads.len(), 2 * rank, TEXT)",
        "if starts.len() != ends.len() || axes.len() as i64 != rank { panic!(TEXT) }",
    ];
    let limits = [
        "assert!(shape.len() <= MAX_RANK, TEXT)",
        "assert!(shape.len() <= self.limits.rank, TEXT)",
        "assert!(axes.len() == rank - 1, TEXT)",
        "assert!(pads.len() == 4, TEXT)",
        "assert!(step > 0, TEXT)",
        "assert!(starts.len() < rank, TEXT)",
        "assert!(a.shape.len() == b.shape.len(), TEXT)",
        "assert_eq!(group, channels, TEXT)",
        "assert!(perm.len() == rank && is_sorted, TEXT)",
    ];

    for (tests, expected) in [(&checks[..], "(validation) odd"), (&limits[..], "odd")] {
        for test in tests {
            let row = crate::matrix(
                "[[operator]]\nname = 'Op'\nhandler = 'op'",
                &format!("fn op() {{ {} }}", test.replace("TEXT", "\"odd\"")),
            );
            assert_eq!(crate::messages(&row.operators[0]), [expected], "{test}");
        }
    }
}

#[test]
fn a_numbers_method_is_not_the_crates() {
    let source = r#"struct Tensor; impl Tensor { fn round(&self) { panic!("only on the CPU") } }
        fn op() { values().map(|value| (value / scale).round() as i64); }"#;
    check_op("", source, &[]);
}

#[test]
fn a_check_of_lengths_stays_a_limitation_if_its_words_or_the_registry_say_so() {
    for (registry, text) in [("", "no broadcasting"), ("", "2-D"), ("wording.default = 'limitation'", "odd")]
    {
        check_op(registry, &format!("fn op() {{ assert_eq!(a.len(), b.len(), {text:?}) }}"), &[text]);
    }
}

#[test]
fn an_error_for_invalid_or_unsupported_nodes_goes_by_its_words() {
    let registry = "[[message]]\ncall = 'Error::Unsupported'\nkind = 'limitation'";
    let source = r#"
        enum Error { #[error("invalid or unsupported: {0}")] Unsupported(String) }
        fn op() -> Result<()> {
            if odd() { return Err(Error::Unsupported("expected two inputs".into())); }
            if odd() { return Err(Error::Unsupported("no dilation".into())); }
        }"#;
    let expected =
        ["invalid or unsupported: no dilation", "(validation) invalid or unsupported: expected two inputs"];
    check_op(registry, source, &expected);
}

#[test]
fn the_fallback_for_a_nodes_name_is_no_part_of_the_message() {
    let source = r#"fn op() -> Result<()> {
        let name = if odd() { other::name() } else { "unnamed".to_string() };
        if odd() { return Err(Error::unsupported("no dilation", name)); }
    }"#;
    check_op("[[message]]\ncall = 'Error::unsupported'", source, &["no dilation"]);
}
