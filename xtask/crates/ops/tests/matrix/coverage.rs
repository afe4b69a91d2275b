//! A registry's standard.

use crate::{matrix, project, read};

fn declared(names: &[&str]) -> String {
    names.iter().map(|name| ["[[operator]]\nname = ", name, "\n"].concat()).collect()
}

#[test]
fn onnx_is_counted_by_standard_names_without_stubs_and_deprecated_operators() {
    let operators = declared(&[
        "'Abs'",
        "'Conv2d'\nstandard_name = 'Conv'",
        "'Relu'\nstub = true",
        "'Upsample'",
        "'Matmul'",
        "'FusedX'",
        "'Y'\ndomain = 'my'",
        "'Scaler'\ndomain = 'ai.onnx.ml'",
    ]);
    let page =
        matrix(&format!("standard = 'onnx'\ndomain = 'ai.onnx'\nextensions = 'Fused*'\n{operators}"), "")
            .to_markdown("");
    for part in [
        "it has 2 of 209 in `ai.onnx` and 1 of 17 in `ai.onnx.ml`.",
        "`ai.onnx`: `Acos`, ",
        "`Relu`, ",
        "extensions: `Matmul` (perhaps `MatMul`).\n",
    ] {
        assert!(page.contains(part), "{part}: {page}");
    }
}

#[test]
fn a_registry_may_have_a_list_of_its_own() {
    let registry = format!("standard = 'ours.txt'\n{}", declared(&["'a'"]));
    let coverage = matrix(&registry, "//- ours.txt\n# Ours\na\r\n\n b \n").coverage.unwrap();
    assert_eq!(
        (&*coverage.standard, coverage.domains[0].covered, &*coverage.domains[0].missing),
        ("ours", 1, &["b".to_owned()][..])
    );
    for (source, cause) in [
        ("", "ops.toml:1: there is no standard or file"),
        ("//- ours.txt\na\na", "ours.txt:2: `a` is listed twice"),
        ("//- ours.txt\na, b", "ours.txt:1: this line"),
    ] {
        assert!(read(&project(&registry, source)).unwrap_err().to_string().contains(cause), "{cause}");
    }
}
