//! Mistakes in `bench.toml`, and choosing benchmarks.

use opsheet_base::Result;
use opsheet_base::toml_file::TomlFile;
use opsheet_bench::config::Config;

fn parse(text: &str) -> Result<Config> {
    Config::parse(&TomlFile::new("bench.toml", text.to_owned()))
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (rest, expected) in [
        ("", "2: `a` has neither"),
        ("command = 'x'\ncargo = 'build'", "2: `a` has both"),
        ("command = ' '", "3: the command is empty"),
        ("command = 3", "3: a command is a string, or a list"),
        ("comand = 'x'", "3: unknown key `comand`"),
        ("command = 'x'\nir = true", "2: `a` has `ir`"),
        ("command = 'x'\nrepeats = 0", "4: invalid value"),
        ("command = 'x'\nphases = true", "4: only Cargo"),
        ("command = 'x'\nphases = '(a)'", "4: `(a)` lacks a group"),
        ("command = 'x'\nreader = 'go'", "4: there is no reader for `go`"),
        ("cargo = 'build \"x'", "3: a quote isn't closed"),
        ("cargo = 'build'\nreader = 'gcc'", "2: `a` has `cargo`, which takes no"),
        ("cargo = 'build'\ncachegrind = true\nphases = true", "2: `a` has `phases`, which are times"),
        ("command = 'x'\nsymbols = true", "2: `a` has `symbols`, but no `artifacts`"),
        ("command = 'x'\ntimeout = 0", "4: a timeout is a number of seconds"),
        ("command = 'x'\ntimeout = nan", "4: a timeout is a number of seconds"),
        ("command = 'x'\n[[bench]]\nname = 'a'\ncommand = 'x'", "5: two benchmarks are named `a`"),
        ("command = 'x'\n[[bench]]\nname = 'a/b'\ncommand = 'x'", "5: a benchmark's name"),
        ("command = 'x'\n[[threshold]]\nmetric = '*'\npercent = -1", "4: a threshold is a number"),
    ] {
        let error = parse(&format!("[[bench]]\nname = 'a'\n{rest}")).unwrap_err().to_string();
        assert!(error.starts_with(&format!("bench.toml:{expected}")), "{error}");
    }
    assert!(parse("version = 2").unwrap_err().to_string().contains("upgrade opsheet"));
}

#[test]
fn a_filter_is_a_whole_name_or_else_a_part_or_a_glob() {
    let select = |filter: &str| {
        let text = ["lex", "lex-big", "parse"]
            .map(|name| format!("[[bench]]\nname = '{name}'\ncommand = 'x'\n"))
            .concat();
        let mut config = parse(&text)?;
        config.select(&[filter.to_owned()], &[]).map(|()| config.names().collect::<Vec<_>>().join(" "))
    };
    assert_eq!(["lex", "ex", "*e"].map(|filter| select(filter).unwrap()), ["lex", "lex lex-big", "parse"]);
    assert!(select("prase").unwrap_err().to_string().contains("`parse`?"));
}
