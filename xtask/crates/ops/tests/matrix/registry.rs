//! Mistakes in a registry file.

use opsheet_ops::Registry;
use opsheet_ops::internal::recipe_names;

use crate::check_error;

#[test]
fn each_mistake_names_its_line() {
    let cases: &[(&str, &[&str])] = &[
        (
            "[[operator]]\nname = 'A'\nhandlr = 'a'",
            &[":3:", "unknown key `handlr`", "did you mean `handler`"],
        ),
        ("\n[[rules]]\nmatch = 'a'", &[":2:", "did you mean `rule`"]),
        ("[[message]]\ncall = 'a'\nkind = 'limitaton'", &[":3:", "did you mean `limitation`"]),
        ("[rule]\nmatch = 'a'", &[":1:", "double brackets"]),
        ("\n[[operator]]\nhandler = 'a'", &[":2:", "missing key `name`"]),
        ("[[operator]]\nname = 'A\n", &[":2:"]),
        ("[[operator]]\nname = ' '", &[":1:", "can't be empty"]),
        ("[[operator]]\nname = 'A'\nopsets = '12-7'", &[":3:", "opsets are written as"]),
        ("\nwording.hide = '('\n[[operator]]\nname = 'A'", &[":2:"]),
        ("[[rule]]\nmatch = 'a'\ncall = 'b'", &[":1:", "exactly one of"]),
        ("[[rule]]\ncall = 'a'\npattern = '$x:ident'", &[":1:", "needs `$name`"]),
        ("[[rule]]\ncall = 'a'\npattern = '$name:nothing'", &[":1:", "isn't a pattern"]),
        ("[[rule]]\nlist = 'a'\ncode = '{nam}Node'", &[":1:", "did you mean `name`"]),
        (
            "section = [{ title = 'Layout' }]\n[[operator]]\nname = 'A'\nsection = 'Layot'",
            &[":4:", "`Layout`"],
        ),
        ("version = 2\nnew_key = 1", &[":1:", "upgrade opsheet"]),
        ("title = 'Empty'", &["has no operators"]),
    ];
    for (registry, parts) in cases {
        check_error(registry, "", &[&["ops.toml"], *parts].concat());
    }
}

#[test]
fn every_recipe_is_a_valid_registry() {
    let valid: Vec<_> = recipe_names().filter(|name| Registry::recipe(name).is_ok()).collect();
    assert!(valid.is_sorted() && valid.len() == 20);
    assert!(Registry::recipe("rtem").unwrap_err().to_string().contains("did you mean `rten`"));
}
