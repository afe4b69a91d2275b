//! The hook's answer is that of `docs --check` in a fresh clone of the commit, over generated histories.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::{Project, REGISTRY, SOURCE};

const COMMITS: usize = 12;

/// Ways to lay out the source. Each leaves its real file in `$code`.
const SOURCES: [&str; 6] = [
    "code=src/lib.rs; mv ops.txt $code",
    "code=src/ops/mod.rs; mkdir src/ops; mv ops.txt $code; echo 'mod ops;' >src/lib.rs",
    r#"code=gen/ops.inc; mkdir gen; mv ops.txt $code; echo 'include!("../gen/ops.inc");' >src/lib.rs"#,
    "code=shared/code; mkdir shared; mv ops.txt $code; ln -s ../shared/code src/lib.rs",
    "code=vendor/v1/lib.rs; mkdir -p vendor/v1; mv ops.txt $code; rmdir src; ln -s vendor/v1 src",
    r#"code=other/code.rs; mkdir other; mv ops.txt $code; ln -s "$PWD/$code" src/lib.rs"#,
];

/// Ways to name the data, whose real files are in `$data`.
const DATA: [&str; 5] = [
    "data=datasets/data; path='\"data\"'",
    "data=datasets/data; path='\"data/**/*.txt\"'",
    "data=datasets/data; path='[\"data/a.txt\", \"data/b.txt\"]'",
    "data=raw; path='\"data\"'; ln -s ../raw datasets/data",
    "data=raw; path='\"data\"'; mkdir datasets/data; ln -s ../../raw/a.txt ../../raw/b.txt datasets/data",
];

const ATTRIBUTES: [&str; 3] = ["", "* text=auto", "* text eol=crlf"];

/// Changes to the work tree. `$n` is new each time.
const EDITS: [&str; 17] = [
    "sed -i \"s/only [a-z0-9]*/only n$n/\" $code",
    "echo \"// $n\" >>$code",
    "echo \"row $n\" >>$data/a.txt",
    "printf 'one\\r\\ntwo %s\\n' $n >>$data/b.txt",
    "yes \"a long row that ends as on Windows $n\" | head -n 30000 | sed 's/$/\\r/' >$data/b.txt",
    "echo \"row $n\" >$data/new$n.txt",
    "mkdir $data/in$n; echo row >$data/in$n/rows.txt",
    "rm -f $data/b.txt",
    "mv $data/a.txt moved$n.txt",
    "echo \"$data/*\" >>.gitignore; git rm -rq --cached $data",
    "echo 'fn run(node: &Node) { match node.op_type { \"Abs\" => {} } }' >src/ops.rs",
    "echo \"title = 'T$n'\" | cat - ops/ops.toml | awk '!/^title/ || NR == 1' >next; mv next ops/ops.toml",
    "printf '[[ops]]\\noutputs = \"ops%s.csv\"\\n' $n >opsheet.toml",
    "echo \"{{ messages }} $n\" >datasets/tokenizer/chat_template.jinja",
    "echo $n >>docs/op_matrix.md",
    "echo $n >>README.md",
    "git checkout -q start -- .",
];

/// What is done between an edit and the commit.
const HABITS: [&str; 5] = [
    "git add --all",
    "git add --update",
    "opsheet docs || true; git add --all",
    "opsheet docs || true; git add --all",
    "git add --all; opsheet docs || true",
];

#[test]
fn the_hook_answers_as_a_fresh_clone_does() {
    let mut answers = Vec::new();
    for seed in 0..SOURCES.len() {
        answers.extend(run_history(seed));
    }
    let passed = answers.iter().filter(|&&has_passed| has_passed).count();
    assert!(passed >= 15 && answers.len() - passed >= 15, "{passed} of {} commits passed", answers.len());
}

/// Returns whether each commit passed.
fn run_history(seed: usize) -> Vec<bool> {
    let mut random = StdRng::seed_from_u64(seed as u64);
    let project = Project::empty();
    project.write("ops/ops.toml", REGISTRY).write("ops.txt", SOURCE).with_tokenizer("datasets/tokenizer");
    project.write(".gitattributes", ATTRIBUTES[seed % ATTRIBUTES.len()]);

    let layout = format!("mkdir src; {}; {}", SOURCES[seed], DATA[seed % DATA.len()]);
    let start = "mkdir -p $data; echo a >$data/a.txt; printf 'b\\r\\n' >$data/b.txt
        printf 'tokenizer = \"tokenizer\"\\n[[dataset]]\\nname = \"d\"\\npath = %s\\n' \"$path\" >datasets/datasets.toml
        git init -q; opsheet docs; git add --all; opsheet hook install; commit; git tag start
        echo \"code=$code data=$data\"";
    let variables = project.sh(&format!("{layout}; {start}")).exits(0).stdout;

    let mut steps = Vec::new();
    let mut answers = Vec::new();
    for number in 0..COMMITS {
        let step = format!(
            "n={number}; ({}) || true; {}",
            EDITS.choose(&mut random).unwrap(),
            HABITS.choose(&mut random).unwrap()
        );
        project.sh(&format!("{variables}{step}")).exits(0);
        steps.push(step);

        let hook = project.sh("commit --allow-empty");
        if hook.status != 0 {
            project.sh("commit --allow-empty --no-verify").exits(0);
        }
        // The clone takes the work tree's place, since a link may be absolute.
        let clone = project.sh(
            "cd ..; mv project kept; git clone -q kept project; status=0; (cd project; opsheet docs --check) || status=$?
             rm -rf project; mv kept project; exit $status",
        );
        assert_eq!(
            hook.status == 0,
            clone.status == 0,
            "{layout}\n{}\n{hook:#?}\n{clone:#?}",
            steps.join("\n")
        );
        answers.push(hook.status == 0);

        // Mostly, a refused commit is given up, so that later ones can pass.
        if hook.status != 0 && random.random_bool(0.8) {
            project.sh("git reset -q --hard HEAD~; git clean -qfdx").exits(0);
            steps.push("undone".to_owned());
        }
    }
    answers
}
