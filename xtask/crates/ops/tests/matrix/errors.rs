//! Error values: their texts, and the callers that catch them.

use crate::{MATCH, check, check_op};

#[test]
fn a_variant_is_read_with_its_error_attribute() {
    let source = r#"
        enum Error {
            #[error("'{variant}' is not implemented for {op}")] Variant { variant: String, op: String },
            #[error("type {0} is unsupported")] Type(u8),
        }
        fn op(node: &Node) {
            if a { return Err(Error::Variant { op: node.op_type.clone(), variant: "broadcast".into() }); }
            if b { return Err(Error::Type(dtype)); }
        }"#;
    let expected = ["'broadcast' is not implemented for Op", "type {dtype} is unsupported"];
    check_op("[[message]]\ncall = 'Error::*'", source, &expected);
}

#[test]
fn an_error_gets_its_text_from_wherever_its_type_keeps_it() {
    let types = r#"
        const MAX: u8 = 4;
        enum Error {
            #[error("rank {rank} is over {} for {}", MAX, .op)] Rank { op: &'static str, rank: u8 },
            #[snafu(visibility(pub), display("dilation {d} is over {max}", max = MAX))] Dilation { d: u8 },
            Groups(u8), Bias, Nameless,
        }
        impl fmt::Display for Error {
            fn fmt(&self, f: &mut Formatter) -> fmt::Result {
                match self {
                    Self::Groups(0) => write!(f, "none"),
                    Self::Groups(n) => write!(f, "{n} groups, of {}", MAX),
                    Self::Other | Self::Bias => { f.write_str("no bias") }
                    _ => Ok(()),
                }
            }
        }"#;
    let cases = [
        (r#"Error::Rank { op: "Conv", rank }"#, "rank {rank} is over 4 for Conv"),
        ("Error::Dilation { d: node.dilation }", "dilation {node.dilation} is over 4"),
        ("DilationSnafu { d }", "dilation {d} is over 4"),
        ("Error::Groups(2)", "2 groups, of 4"),
        ("Error::Bias", "no bias"),
        ("Error::Nameless", "Nameless when odd"),
    ];
    for (error, text) in cases {
        let returned = format!("{types} fn op() {{ if odd {{ return Err({error}); }} }}");
        check_op(
            "[[message]]\ncall = 'Error::*'\noptional = true\n[[message]]\ncall = '*Snafu'\noptional = true",
            &returned,
            &[text],
        );
        check_op("", &format!("{types} fn op() {{ if odd {{ bail!({error}); }} }}"), &[text]);
    }
    check_op(
        "",
        &format!("{types} fn op() {{ ensure!(d == 1, DilationSnafu {{ d }}); }}"),
        &["dilation {d} is over 4 (accepted: 1)"],
    );
}

#[track_caller]
fn check_caller(body: &str, expected: &str) {
    let source = format!(
        r#"fn run(node: &Node) {{ match node.op_type {{ "A" => {{ {body} }} }} }}
        fn refuse() -> Result<()> {{ Err(Other) }}
        fn fast() -> Result<()> {{ assert!(x, "a panic"); bail!("no GPU") }}"#
    );
    let row = crate::matrix(MATCH, &source).operators.remove(0);
    let texts: Vec<_> = row.limitations.iter().map(|message| &*message.text).collect();
    assert_eq!(texts.join(" | "), expected, "{body}");
}

#[test]
fn an_error_with_a_fallback_is_no_limitation() {
    let bodies = [
        "fast().or_else(|_| slow())",
        "fast().map(drop).unwrap_or_default()",
        "match fast() { Ok(v) => Ok(v), Err(_) => slow() }",
        "if let Ok(v) = fast() { return Ok(v); } slow()",
        "if fast().is_err() { slow()?; } Ok(())",
        "let _ = fast(); slow()",
        "fast().inspect_err(|error| log(error)).or_else(|_| slow())",
    ];
    for body in bodies {
        check_caller(body, "a panic");
    }
}

#[test]
fn an_error_that_is_passed_on_is_a_limitation() {
    for body in ["fast()", "fast().context(c)?; slow()", "slow(fast()?).or_else(|_| slow())"] {
        check_caller(body, "a panic | no GPU");
    }

    let bodies = [
        "fast().or_else(|error| handle(error))",
        "fast().or_else(|_| Err(Other))",
        "match fast() { Ok(v) => Ok(v), Err(_) => Err(Other) }",
        "if fast().is_ok() { return Ok(()); } Err(Other)",
        "fast().or_else(|_| refuse())",
        "match fast() { Ok(v) => Ok(v), Err(_) => OtherSnafu.fail() }",
        "let result = fast(); handle(result)",
        "slow().or(fast())",
        "let Ok(v) = fast() else { return Err(Other) }; Ok(v)",
    ];
    for body in bodies {
        check_caller(body, "a panic | no GPU");
    }
}

#[test]
fn a_fallback_catches_only_what_is_returned_to_it() {
    let source = r#"
        struct Fast; impl Op for Fast { fn run(&self) { ensure!(x, "later") } }
        fn parse() -> Result<u8> { ensure!(x, "unwrapped"); Ok(0) }
        fn fast() -> Result<Fast> { parse().unwrap(); axis.expect("expected"); ensure!(x, "caught"); Ok(Fast) }
        fn pads() -> Option<Result<u8>> { Some(Err(anyhow!("inside an option"))) }
        fn op() { fast().unwrap_or_default(); pads().unwrap_or(Ok(0))?; }"#;
    check_op(
        "message = [{ call = '.expect', kind = 'limitation' }]",
        source,
        &["expected", "inside an option", "later", "unwrapped"],
    );
}

#[test]
fn a_snafu_selector_means_the_nearest_error() {
    let source = r#"
        fn run(node: &Node) { match node.op_type { "Conv" => conv::run(), "Pool" => pool::run() } }
        mod conv { enum Error { #[snafu(display("groups"))] No } pub fn run() { ensure!(x, NoSnafu) } }
        mod pool { #[snafu(display("ceil"))] struct NoError; pub fn run() { ensure!(x, NoSnafu) } }"#;
    check(MATCH, source, &["Conv: groups", "Pool: ceil"]);
}
