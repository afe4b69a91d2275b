//! Tokenizers and datasets from hubs on loopback.

use serde_json::json;

use super::{CONFIG, rows, tokenizer, with_model};
use crate::server::{Server, answer};
use crate::{Project, Run, files, has_all};

const FILE: &str = "datasets/datasets.toml";

struct Setup {
    project: Project,
    hub: Server,
}

fn commit(digit: char) -> String {
    digit.to_string().repeat(40)
}

impl Setup {
    fn new(datasets: &str) -> Self {
        let project = with_model();
        project.write(FILE, format!("tokenizer = '../model'\n{datasets}"));
        Self { project, hub: Server::start() }
    }

    fn run_with(&self, arguments: &str, variables: &[(&str, &str)]) -> Run {
        let endpoints =
            [("HF_ENDPOINT", &*self.hub.url), ("MODELSCOPE_ENDPOINT", &self.hub.url), ("HF_TOKEN", "secret")];
        Run::of(self.project.command(arguments).envs(endpoints).envs(variables.iter().copied()))
    }

    fn run(&self, arguments: &str) -> Run {
        self.run_with(arguments, &[])
    }

    /// Puts a dataset on Hugging Face, with its listing in two pages.
    fn publish(&self, id: &str, revision: &str, digit: char, files: &[(&str, &str)]) {
        let commit = commit(digit);
        let api = format!("/api/datasets/{id}");
        self.hub.serve(&format!("{api}/revision/{revision}"), &json!({"sha": commit}).to_string());
        let entries: Vec<_> = files
            .iter()
            .map(|(path, text)| json!({"type": "file", "path": path, "size": text.len()}))
            .collect();
        let first = format!("{api}/tree/{commit}?recursive=true");
        let head = format!("200 OK\nlink: <{}{first}&cursor=2>; rel=\"next\"", self.hub.url);
        self.hub.answer(
            &first,
            &[answer(&head, &json!([entries[0], {"type": "directory", "path": "data"}]).to_string())],
        );
        self.hub.serve(&format!("{first}&cursor=2"), &json!(entries[1..]).to_string());
        for (path, text) in files {
            self.hub.serve(&format!("/datasets/{id}/resolve/{commit}/{path}"), text);
        }
    }

    #[track_caller]
    fn shows(&self, parts: &[&str]) {
        has_all(&self.project.read("docs/datasets.md"), parts);
    }

    fn downloads(&self) -> usize {
        self.hub.requests().iter().filter(|request| request.contains("/resolve/")).count()
    }
}

#[test]
fn subsets_and_splits_are_found_by_the_card_or_by_name() {
    let card = "---\nconfigs:\n- config_name: main\n  data_files:\n  - split: dev\n    path: x/*\n- config_name: more\n  data_files: y.jsonl\n---\n";
    let setup = Setup::new(
        "dataset = [
            { hf = 'o/card', subsets = [{ name = 'main', splits = 'dev' }, { name = 'more', columns.text = 'body' }] },
            { hf = 'o/named', revision = 'refs/pr/1' },
            { hf = 'o/script' },
            { name = 'chosen', hf = 'o/named', revision = 'refs/pr/1', files = '**/test-*' },
        ]",
    );
    let short_row = rows(&["a"]);
    let long_row = rows(&["bbb"]);
    setup.publish(
        "o/card",
        "main",
        '1',
        &[
            ("README.md", card),
            ("x/1.jsonl", &short_row),
            ("y.jsonl", "{\"body\": \"ccccc\"}"),
            ("z.jsonl", &long_row),
        ],
    );
    setup.publish(
        "o/named",
        "refs%2Fpr%2F1",
        '2',
        &[
            ("data/test-0.jsonl", &short_row),
            ("data/train-0.jsonl", &long_row),
            ("data/train-1.jsonl", &long_row),
        ],
    );
    setup.publish("o/script", "main", '3', &[("script.py", "")]);
    setup.publish(
        "o/script",
        "refs%2Fconvert%2Fparquet",
        '4',
        &[("default/train/0.parquet", &rows(&["a", "a", "a"]))],
    );
    setup.run("datasets update").exits(0).says(&["4 datasets"]);
    setup.shows(&["| 2 | 3.0±2.0", "| 2 | 3.0±0.0", "| 3 | 1.0±0.0", "chosen | default | 1 | 1.0"]);
    setup.publish("o/script", "refs%2Fconvert%2Fparquet", '5', &[("default/train/0.parquet", &long_row)]);
    setup.run("datasets update").exits(0).says(&["measured o/script: 1 counted"]);
    setup.project.write(FILE, setup.project.read(FILE).replace("'more'", "'mor'"));
    setup.run("datasets update").exits(2).says(&["did you mean `more`"]);
}

#[test]
fn other_splits_and_notes_are_not_counted() {
    let setup = Setup::new("dataset = [{ hf = 'o/pushed' }, { hf = 'o/noted' }]");
    let short_row = rows(&["a"]);
    let long_row = rows(&["bbb"]);
    let pushed = [
        ("data/train-00000-of-00001.jsonl", &*short_row),
        ("data/train_sft-00000-of-00001.jsonl", &long_row),
    ];
    setup.publish("o/pushed", "main", '1', &pushed);
    setup.publish("o/noted", "main", '2', &[("data.jsonl", &long_row), ("LICENSE-DATA.txt", "MIT")]);
    setup.run("datasets update").exits(0);
    setup.shows(&["| 1 | 1.0±0.0", "| 1 | 3.0±0.0"]);
}

#[test]
fn update_follows_the_branch_and_the_check_asks_no_hub() {
    let setup = Setup::new(
        "dataset = [{ hf = 'o/a' }, { hf = 'o/gated' }, { hf = 'o/z' }, { hf = 'o/huge', huge = true }]",
    );
    setup.publish("o/a", "main", '1', &[("a.jsonl", &rows(&["a"]))]);
    setup.publish("o/z", "main", '1', &[("z.jsonl", &rows(&["zz"]))]);
    setup.hub.answer(
        "/api/datasets/o/gated/revision/main",
        &[answer("403 Forbidden\nx-error-code: GatedRepo", "")],
    );
    setup.run("datasets update").exits(2).says(&["`o/gated`", "accept its terms", "measured o/z"]);
    assert_eq!(setup.downloads(), 2);
    setup.publish("o/a", "main", '2', &[("a.jsonl", &rows(&["aaaa"]))]);
    setup.run("docs --check").exits(0);
    setup
        .run_with("datasets update o/z --force", &[("HF_HUB_OFFLINE", "1")])
        .exits(0)
        .says(&["measured o/z"]);
    assert_eq!(setup.hub.requests(), [""; 0]);
    setup.run("datasets update o/a o/z").exits(0);
    assert_eq!(setup.downloads(), 1);
    setup.shows(&["4.0±0.0", "2.0±0.0"]);
    setup.project.write(FILE, setup.project.read(FILE).replace("'o/a'", "'o/a', revision = 'v2'"));
    setup.run("docs --check").exits(1).says(&["whose source changed; run `opsheet datasets update`"]);
}

#[test]
fn an_interrupted_update_has_saved_what_it_finished() {
    let setup = Setup::new("dataset = [{ hf = 'o/a' }, { hf = 'o/slow' }]");
    setup.publish("o/a", "main", '1', &[("a.jsonl", &rows(&["a"]))]);
    setup.hub.answer(
        "/api/datasets/o/slow/revision/main",
        &[answer("429 Too Many Requests\nratelimit: \"api\";r=0;t=200", "")],
    );
    let mut command = setup.project.command("datasets update");
    let mut child =
        command.env("HF_ENDPOINT", &setup.hub.url).stderr(std::process::Stdio::piped()).spawn().unwrap();
    let mut lines = std::io::BufRead::lines(std::io::BufReader::new(child.stderr.take().unwrap()));
    assert!(lines.any(|line| line.unwrap().contains("trying again in 201.0 s")));
    child.kill().and_then(|()| child.wait()).unwrap();
    setup.publish("o/slow", "main", '1', &[("a.jsonl", &rows(&["a"]))]);
    assert!(
        !setup.run("datasets update").exits(0).says(&["measured o/slow"]).stderr.contains("measured o/a")
    );
}

#[test]
fn a_download_is_retried_and_redirected_without_the_token() {
    let setup = Setup::new("dataset = [{ hf = 'o/a' }]");
    let storage = Server::start();
    let text = rows(&["a", "b"]);
    setup.publish("o/a", "main", '1', &[("a.jsonl", &text)]);
    let answers =
        ["429 Slow\nretry-after: 0", "503 Busy", "307 Moved\nlocation: /moved"].map(|head| answer(head, ""));
    setup.hub.answer(&format!("/datasets/o/a/resolve/{}/a.jsonl", commit('1')), &answers);
    setup.hub.answer("/moved", &[answer(&format!("302 Found\nlocation: {}/blob", storage.url), "")]);
    storage.answer("/blob", &[answer("200 OK", &rows(&["a"])), answer("200 OK", &text)]);
    setup.run("datasets update").exits(0).says(&["2 counted"]);
    assert!(setup.hub.requests().iter().all(|request| request.contains("Bearer secret")));
    assert_eq!(
        storage.requests().iter().map(|request| request.contains("secret")).collect::<Vec<_>>(),
        [false, false]
    );
}

#[test]
fn a_name_from_the_hub_stays_in_the_cache() {
    let setup = Setup::new("dataset = [{ hf = 'o/a' }]");
    let outside = setup.project.around.path().join("out.jsonl").display().to_string();
    for name in ["../../../../../../out.jsonl", &outside, "a\\..\\..\\out.jsonl"] {
        setup.publish("o/a", "main", '1', &[(name, "text")]);
        setup.run("datasets update").exits(2);
        assert_eq!(setup.downloads(), 0);
    }
    setup.hub.serve("/api/datasets/o/a/revision/main", r#"{"sha": "../up"}"#);
    setup.run("datasets update").exits(2).says(&["`../up` isn't a commit"]);
    assert!(files(setup.project.around.path()).keys().all(|path| !path.ends_with("out.jsonl")));
}

#[test]
fn a_setting_picks_modelscope() {
    let setup = Setup::new("hub = 'modelscope'\ndataset = [{ hf = 'o/a', modelscope = 'm/a' }]");
    let text = rows(&["aaaaa"]);
    let page = |number: u8, files: &[serde_json::Value]| {
        let target = format!(
            "/api/v1/datasets/m/a/repo/tree?Revision=master&Recursive=True&PageNumber={number}&PageSize=200"
        );
        setup.hub.serve(&target, &json!({"Code": 200, "Data": {"Files": files}}).to_string());
    };
    page(1, &(0..200).map(|index| json!({"Type": "tree", "Path": index.to_string()})).collect::<Vec<_>>());
    page(2, &[json!({"Type": "blob", "Path": "a b.jsonl", "Size": text.len(), "Sha256": "1"})]);
    setup.hub.serve("/api/v1/datasets/m/a/repo?Revision=master&FilePath=a+b.jsonl", &text);
    setup.run("datasets update").exits(0);
    setup.shows(&["5.0±0.0"]);
    assert!(setup.hub.requests().iter().all(|request| !request.contains("secret")));
    setup.publish("o/a", "main", '1', &[("a.jsonl", &rows(&["a"]))]);
    setup.run("datasets update --hub huggingface").exits(0);
    setup.shows(&["1.0±0.0"]);
}

#[test]
fn a_tokenizer_is_kept_in_the_standard_cache() {
    let setup = Setup::new("");
    let commit = commit('a');
    setup.project.write("d", r#"{"query": "abc"}"#);
    let versioned = answer(&format!("200 OK\nx-repo-commit: {commit}"), &tokenizer());
    setup.hub.answer("/o/m/resolve/main/tokenizer.json", std::slice::from_ref(&versioned));
    let absent = answer(&format!("404 Not Found\nx-repo-commit: {commit}\nx-error-code: EntryNotFound"), "");
    for name in opsheet_datasets::names::TEMPLATE_FILES {
        setup.hub.answer(&format!("/o/m/resolve/{commit}/{name}"), std::slice::from_ref(&absent));
    }
    setup.hub.serve(&format!("/o/m/resolve/{commit}/tokenizer_config.json"), CONFIG);
    let command = "datasets measure d --tokenizer o/m";
    let offline = [("HF_HUB_OFFLINE", "1")];
    setup.run_with(command, &offline).exits(2).says(&["HF_HUB_OFFLINE"]);
    setup.run(command).exits(0).prints(&["tokens   3"]);
    has_all(&setup.project.read("../cache/huggingface/hub/models--o--m/refs/main"), &[&commit]);
    setup.hub.requests();
    setup.run(command).exits(0);
    setup.run_with(command, &offline).exits(0);
    assert_eq!(setup.downloads(), 1);
    setup.hub.answer("/o/m/resolve/main/tokenizer.json", &[answer("503 Busy", "")]);
    setup.run(command).exits(0).says(&["the cached o/m is used"]);
    // A mirror that names no commit is asked each time.
    setup.hub.serve("/o/m/resolve/main/tokenizer.json", &tokenizer());
    setup.hub.serve("/o/m/resolve/main/chat_template.jinja", "seven!!");
    setup.run(command).exits(0).prints(&["tokens   7"]);
    setup.run_with(command, &offline).exits(0).prints(&["tokens   7"]);
    // Hugging Face's own libraries need the reference to work offline.
    assert_eq!(setup.project.read("../cache/huggingface/hub/models--o--m/refs/main"), commit);
    setup.hub.answer("/o/m/resolve/main/tokenizer.json", &[versioned]);
    setup.run(command).exits(0).prints(&["tokens   3"]);
    setup.run_with(command, &offline).exits(0).prints(&["tokens   3"]);
    setup.run("datasets measure d --tokenizer o/none").exits(2).says(&["404", "HF_TOKEN"]);
}

#[test]
fn a_listing_or_tokenizer_that_breaks_off_is_asked_for_again() {
    let setup = Setup::new("");
    setup.project.write(FILE, "tokenizer = 'o/m'\ndataset = [{ hf = 'o/a' }]");
    setup.publish("o/a", "main", '1', &[("a.jsonl", &rows(&["aa"]))]);
    for (target, body) in [
        ("/api/datasets/o/a/revision/main", json!({"sha": commit('1')}).to_string()),
        ("/o/m/resolve/main/tokenizer.json", tokenizer()),
    ] {
        let whole = answer("200 OK", &body);
        setup.hub.answer(target, &[whole[..whole.len() - 5].to_owned(), whole]);
    }
    setup.run("datasets update").exits(0);
    setup.shows(&["| 1 | 2.0±0.0"]);
}

#[test]
fn files_that_would_give_too_few_rows_are_refused() {
    let setup =
        Setup::new("dataset = [{ hf = 'o/packed', files = ['a/*', 'b/*'] }, { modelscope = 'm/short' }]");
    setup.publish("o/packed", "main", '1', &[("a/1.jsonl", &rows(&["a"])), ("b/2.rar", "")]);
    for (number, files) in [(1, json!([{"Type": "blob", "Path": "a.jsonl"}])), (2, json!([]))] {
        let query = format!("Revision=master&Recursive=True&PageNumber={number}&PageSize=200");
        let page = json!({"Data": {"Files": files}, "TotalCount": 2});
        setup.hub.serve(&format!("/api/v1/datasets/m/short/repo/tree?{query}"), &page.to_string());
    }
    setup
        .run("datasets update")
        .exits(2)
        .says(&["no data file of the repository matches `b/*`", "its pages end after 1 of 2 entries"]);
}

#[test]
fn a_split_has_the_files_that_the_datasets_library_takes() {
    let one_row = rows(&["a"]);
    let two_rows = rows(&["a", "b"]);
    let card = |keys: &str| {
        format!("---\nlicense: a\nlicense: b\nconfigs:\n- config_name: default\n  {keys}\n---\n")
    };
    let cases: [(&str, &[(&str, &str)]); 6] = [
        ("", &[("data/train-00000-of-00001.jsonl", &one_row), ("raw/train-00000-of-00001.jsonl", &two_rows)]),
        ("", &[("train.csv", "text\na\nb"), ("train.jsonl", &one_row)]),
        ("", &[("README.md", &card("data_dir: ./x")), ("x/state.jsonl", &one_row), ("y.jsonl", &two_rows)]),
        ("", &[("README.md", &card("data_files: x/*")), ("x/a.jsonl", &one_row), ("x/build.py", "a\nb")]),
        ("", &[("README.md", &card("sample_by: document")), ("a.txt", "a\nb\n")]),
        (
            ", folder = 'x'",
            &[("x/train.jsonl", &one_row), ("x/test.jsonl", &two_rows), ("train.jsonl", &two_rows)],
        ),
    ];
    for (keys, files) in cases {
        let setup = Setup::new(&format!("dataset = [{{ hf = 'o/a'{keys} }}]"));
        setup.publish("o/a", "main", '1', files);
        setup.run("datasets update").exits(0).says(&["o/a: 1 counted"]);
    }
}

#[test]
fn the_options_of_a_card_are_followed_or_refused() {
    let published = |keys: &str, file: (&str, &str)| {
        let card = format!("---\nconfigs:\n- config_name: default\n  {}\n---\n", keys.replace("; ", "\n  "));
        let setup = Setup::new("dataset = [{ hf = 'o/a' }]");
        setup.publish("o/a", "main", '1', &[("README.md", &card), file]);
        setup
    };

    let cases = [
        ("field: b", ("a.json", r#"{"data": [{"text": "x"}], "b": [{"text": "ab"}, {"text": "cdef"}]}"#)),
        ("column_names: [y, text]", ("a.csv", "1,ab\n2,cdef")),
        ("names: [text]; header: 1", ("a.csv", "title\n\nbody\nab\ncdef")),
        ("encoding: utf_8_sig; features: [{name: a, names: {0: b}}]", ("a.csv", "text\nab\ncdef")),
        ("sep: ':'; skiprows: 1", ("a.csv", "id:text\ntext:id\nab:1\nc,ef:2")),
        ("quoting: 3", ("a.tsv", "text\tid\nab\t1\n\"cd\"\t2")),
    ];
    for (keys, file) in cases {
        let setup = published(keys, file);
        setup.run("datasets update").exits(0);
        setup.shows(&["| 2 | 3.0±1.0"]);
    }
    for (keys, key) in [("nrows: 1", "`nrows`"), ("skiprows: [1]", "`skiprows`"), ("sep: '::'", "`sep`")] {
        published(keys, ("a.csv", "text\na\nb")).run("datasets update").exits(2).says(&[key, "can't follow"]);
    }
}

/// The hub lists `a.jsonl` with the row `{"text":"a"}`, by git's name for that content.
fn with_hashed_file(setup: &Setup, digit: char) -> String {
    let commit = commit(digit);
    let listing = json!([{"type": "file", "path": "a.jsonl", "size": 13, "oid": "8a1b2a04c18cc085dbff41689bbdb160c5cdb44d"}]);
    setup.hub.serve("/api/datasets/o/a/revision/main", &json!({"sha": commit}).to_string());
    setup.hub.serve(&format!("/api/datasets/o/a/tree/{commit}?recursive=true"), &listing.to_string());
    format!("/datasets/o/a/resolve/{commit}/a.jsonl")
}

#[test]
fn a_download_resumes_is_checked_and_is_kept_once() {
    let setup = Setup::new("dataset = [{ hf = 'o/a' }]");
    let text = rows(&["a"]);
    let whole = answer("200 OK", &text);
    let rest = answer("206 Partial\ncontent-range: bytes 8-12/13", &text[8..]);
    let answers = [answer("200 OK", &rows(&["b"])), whole[..whole.len() - 5].to_owned(), rest];
    setup.hub.answer(&with_hashed_file(&setup, '1'), &answers);

    setup.run("datasets update").exits(0).says(&["1 counted"]);
    has_all(setup.hub.requests().last().unwrap(), &["range: bytes=8-12"]);

    with_hashed_file(&setup, '2');
    setup.run("datasets update").exits(0).says(&["1 counted"]);
    assert_eq!(setup.downloads(), 0);
}

#[test]
fn the_variables_of_the_hubs_clients_are_followed() {
    let setup = Setup::new("dataset = [{ hf = 'o/a' }]");
    setup.publish("o/a", "main", '1', &[("a.jsonl", &rows(&["a"]))]);
    let home = setup.project.around.path().to_str().unwrap();
    let proxy = Server::start();
    let requests = |variables: &[(&str, &str)]| {
        setup.run_with(
            "datasets update --force",
            &[&[("no_proxy", ""), ("NO_PROXY", "")], variables].concat(),
        );
        setup.hub.requests().join("\n")
    };

    assert!(!requests(&[("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")]).contains("secret"));
    setup.project.write("../hf/token", "saved");
    has_all(&requests(&[("HF_TOKEN", ""), ("HOME", home), ("HF_HOME", "~/hf")]), &["Bearer saved"]);

    assert_ne!(requests(&[("https_proxy", &proxy.url)]), "");
    assert_ne!(requests(&[("http_proxy", &proxy.url), ("no_proxy", "127.0.0.1")]), "");
    assert_eq!(proxy.requests(), [""; 0]);
    assert_eq!(requests(&[("http_proxy", &proxy.url), ("all_proxy", "socks5://127.0.0.1:1")]), "");
    assert_ne!(proxy.requests(), [""; 0]);
}
