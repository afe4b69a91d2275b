//! What manifests say: features, editions, kinds of library and workspaces.

use opsheet_api::{Api, Settings};

use crate::{MANIFEST, lines, paths, read, read_with};

fn names(list: &str) -> Vec<String> {
    list.split_whitespace().map(str::to_owned).collect()
}

#[test]
fn features_follow_cargos_rules() {
    let items = ["a", "b", "c", "named", "weak", "implicit"]
        .map(|name| format!("#[cfg(feature = \"{name}\")] pub fn {name}() {{}}"));
    let source = format!(
        "{}\n--- Cargo.toml\n{MANIFEST}[features]\ndefault = ['a']\na = ['b', 'a']\nb = []\nc = ['dep:named', 'weak?/x', 'implicit/x']
        [dependencies]\nnamed.optional = true\nweak.optional = true\n[target.'cfg(unix)'.dependencies]\nimplicit.optional = true",
        items.concat()
    );
    let check =
        |settings: Settings, expected| assert_eq!(paths(&read_with(&source, &settings).unwrap()), expected);
    check(Settings::default(), "a b");
    check(
        Settings { no_default_features: true, features: names("demo/c"), ..Settings::default() },
        "c implicit",
    );
    check(Settings { all_features: true, ..Settings::default() }, "a b c implicit weak");
    let mistaken = Settings { features: names("implicid"), ..Settings::default() };
    let error = Api::check_names(&mistaken, &[&read(&source)]).unwrap_err();
    assert_eq!(error.to_string(), "there is no feature `implicid`\n  help: did you mean `implicit`?");
}

#[test]
fn the_edition_of_2015_imports_from_the_root() {
    let source = "mod a { pub struct S; } pub mod b { pub use a::S; pub use self::S as T; pub fn f(a: ::a::S) {} }\n--- Cargo.toml\n[package]\nname = 'demo'";
    assert_eq!(
        lines(&read(source)),
        ["b: pub mod b", "b::S: pub struct S;", "b::T: pub use b::S", "b::f: pub fn f(a: b::S)"]
    );
}

#[test]
fn a_library_may_have_another_name_and_file() {
    let api = read(&format!(
        "\n--- x.rs\npub use short::S;\n--- Cargo.toml\n{MANIFEST}[lib]\nname = 'other'\npath = 'x.rs'\n[dependencies]\nshort.package = 'long-name'"
    ));
    assert_eq!((&*api.items[1].path, &*api.items[1].signature), ("other::S", "pub use long_name::S"));
}

#[test]
fn procedural_macros() {
    let source = format!(
        "#[proc_macro] pub fn a() {{}} #[proc_macro_derive(B, attributes(b))] pub fn derive() {{}}\n--- Cargo.toml\n{MANIFEST}[lib]\nproc-macro = true"
    );
    assert_eq!(
        lines(&read(&source)),
        ["B: #[proc_macro_derive(B, attributes(b))] pub macro B", "a: #[proc_macro] pub macro a"]
    );
}

#[test]
fn a_workspaces_members() {
    let member = |folder: &str, more: &str| {
        let name = folder.rsplit('/').next().unwrap();
        format!(
            "--- {folder}/Cargo.toml\n[package]\nname = '{name}'\n{more}\n--- {folder}/src/lib.rs\npub fn f() {{}}\n"
        )
    };
    let source = [
        "\n--- Cargo.toml\n[workspace]\nmembers = ['crates/*']\nexclude = ['crates/out']\npackage.publish = false\n".into(),
        member("crates/a-b", "[dependencies]\nused.path = '../../used'"),
        member("crates/out", ""),
        member("crates/tool", "publish.workspace = true"),
        member("used", ""),
    ]
    .concat();
    let api = read(&source);
    assert_eq!((paths(&api), api.unpublished), ("a_b::f used::f".into(), names("tool")));
    assert_eq!(
        paths(&read_with(&source, &Settings { packages: names("tool"), ..Settings::default() }).unwrap()),
        "tool::f"
    );
}

#[test]
fn a_missing_member_or_target_is_an_error() {
    let error =
        read_with("\n--- Cargo.toml\n[workspace]\nmembers = ['gone']", &Settings::default()).unwrap_err();
    assert_eq!(error.cause(), "the member `gone` has no Cargo.toml");
    let error =
        read_with("", &Settings { target: Some("nowhere".into()), ..Settings::default() }).unwrap_err();
    assert!(error.cause().contains("nowhere"), "{error}");
}
