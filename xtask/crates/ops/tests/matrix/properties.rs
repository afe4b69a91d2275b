//! What holds for any input.

use std::collections::BTreeSet;
use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{MATCH, matrix, project, read};

const SAMPLE: &str = r#"
    macro_rules! need { ($($test:expr),*) => { $(ensure!($test, "é {}", stringify!($test));)* } }
    const MAX: usize = 1 << 4; // opsheet: limitation: größer
    fn run<'a>(node: &'a Node) { match node.op_type { "A" | "B" => f(node, '}'), _ => {} } }
    /* /* nested */ */ impl<T> X<{ 1 }> { fn g(&self) -> [u8; 2] { todo!(r"{{{MAX:#x}}}") } }
    fn f(node: &Node, c: char) { need!(c == '\'', node.g()); }
    #[cfg(test)] mod tests { fn t() {} }"#;

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Each function is in a module of its own, and all have one name.
    #[test]
    fn an_operator_gets_the_messages_of_exactly_the_functions_that_it_reaches(
        calls in prop::collection::vec(prop::collection::vec(0..8_usize, 0..3), 8),
    ) {
        let mut source = String::from(r#"fn run(node: &Node) { match node.op_type { "Op" => m0::f() } }"#);
        for (index, callees) in calls.iter().enumerate() {
            write!(source, "mod m{index} {{ pub fn f() {{ assert!(x, \"limit {index}\");").unwrap();
            for callee in callees {
                write!(source, "{{ use super::m{callee}::*; if x {{ f() }} }}").unwrap();
            }
            source.push_str("} }");
        }
        let mut reached = BTreeSet::from([0]);
        for _ in &calls {
            reached.extend(reached.clone().into_iter().flat_map(|index| &calls[index]));
        }
        let found: Vec<_> = matrix(MATCH, &source).operators[0].limitations.iter().map(ToString::to_string).collect();
        prop_assert_eq!(found, reached.iter().map(|index| format!("limit {index}")).collect::<Vec<_>>());
    }

    /// syn, given the whole file, is the judge of what parses.
    #[test]
    fn damaged_source_is_refused_at_a_line(at in 0..SAMPLE.len(), cut in 0..4_usize, put in "[{}()\"'/*#r!<;é\\\\ \n]{0,2}") {
        let start = SAMPLE.floor_char_boundary(at);
 let end = SAMPLE.floor_char_boundary(at + cut);
        let source = format!("{}{put}{}", &SAMPLE[..start], &SAMPLE[end..]);
        // The functions that no operator reaches aren't parsed.
        let is_unread = start > SAMPLE.find("mod tests").unwrap()
            || (SAMPLE.find("impl<T>").unwrap()..SAMPLE.find("fn f(node").unwrap()).contains(&start);
        let parses = syn::parse_file(&source).is_ok();
        match read(&project(MATCH, &source)) {
            Ok(_) => prop_assert!(parses || is_unread, "accepted: {source}"),
            Err(error) => {
                prop_assert!(error.line().is_some(), "{error}");
                prop_assert!(!parses || !error.to_string().contains("isn't valid Rust"), "{error}: {source}");
            }
        }
    }

    #[test]
    fn any_text_is_read_as_it_is_written(text in "x[ -z|~é\n\t]{0,30}x") {
        let source = format!("fn run(node: &Node) {{ match node.op_type {{ \"Op\" => todo!({text:?}) }} }}");
        prop_assert_eq!(&matrix(MATCH, &source).operators[0].limitations[0].text, &text);
    }
}
