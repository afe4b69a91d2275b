//! `site`'s files. The Python tests open its pages in a browser.

use crate::{Project, files};

fn pages(project: &Project) -> Vec<String> {
    files(&project.root.join("target/site"))
        .into_keys()
        .filter(|name| !name.ends_with(".gitignore"))
        .map(|name| name.display().to_string())
        .collect()
}

#[test]
fn only_the_pages_of_an_earlier_run_are_replaced_or_removed() {
    let project = Project::runtime();
    project
        .write("target/site/mine.html", "<p>")
        .run("site ops/ops.toml")
        .exits(0)
        .says(&["open target/site/index.html"]);
    let all =
        ["index.html", "mine.html", "operators-operator-matrix.html", "operators.html", "runtimes.html"];
    assert_eq!(pages(&project), all);
    project.run("site").exits(0);
    assert_eq!(pages(&project), [all[0], all[1], all[3]]);
    project
        .write("public/index.html", "<p>")
        .refuses("site --output public", &["public/index.html: opsheet didn't write"]);
    Project::empty().refuses("site", &["nothing to show"]);
}

#[test]
fn lines_link_to_a_code_host_if_one_is_named() {
    let project = Project::runtime();
    project
        .write("opsheet.toml", "site.source_url = 'https://example.com/{commit}/{file}#L{line}'")
        .release("v1");
    project.run("site").exits(0);
    let link =
        format!("\"https://example.com/{}/src/lib.rs#L8\"", project.git("rev-parse HEAD").stdout.trim());
    assert!(project.read("target/site/operators.html").contains(&link));
    assert_eq!(pages(&project), ["index.html", "operators.html"]);
    project
        .write("opsheet.toml", "site.source_url = 'javascript:{file}'")
        .refuses("site", &["must start with"]);
}

#[test]
fn a_copy_of_a_page_under_another_name_stays() {
    let project = Project::runtime();
    project.run("site").exits(0);
    project.write("target/site/operators-v1.html", project.read("target/site/operators.html"));
    project.run("site").exits(0);
    assert!(pages(&project).contains(&"operators-v1.html".to_owned()));
}

#[test]
fn a_file_of_a_submodule_is_not_looked_for_on_the_code_host() {
    let project = Project::runtime();
    project.write("opsheet.toml", "site.source_url = 'https://example.com/{file}'").release("v1");
    project.write("src/.git", "gitdir: ../.git/modules/src").run("site").exits(0);
    assert!(!project.read("target/site/operators.html").contains("example.com"));
}

#[test]
fn a_cell_leads_to_the_operator_that_limits_it() {
    let project = Project::runtime();
    let alike = "[[override]]\nname = ['Relu', 'ZeroPad']\nstandard_name = 'Pad'\n";
    let source = crate::SOURCE.replace("\"Pad\"", "\"ZeroPad\"");
    let registry = format!("standard = 'onnx'\n{}{alike}", crate::REGISTRY);
    project.write("src/lib.rs", source).write("ops/ops.toml", registry).run("site").exits(0);
    crate::has_all(&project.read("target/site/runtimes.html"), &["operators.html#ZeroPad\"", "only zeros"]);
}

#[test]
fn the_old_figure_of_a_huge_dataset_is_not_counted() {
    let project = Project::empty();
    let registry =
        include_str!("../../../datasets/datasets.toml").replace("\npath = ", "\nhuge = true\npath = ");
    project.write("datasets/datasets.lock", include_str!("../../../datasets/datasets.lock"));
    project.write("datasets/datasets.toml", registry).run("site").exits(0);
    assert!(project.read("target/site/index.html").contains("with 0 measured rows"));
}

#[test]
fn a_report_under_the_name_of_a_page_stays() {
    let project = Project::runtime();
    let report = opsheet_site::report(&opsheet_site::History { commits: 0, json: "{}".into() });
    project
        .write("public/index.html", &report)
        .refuses("site --output public", &["public/index.html: opsheet didn't write"]);
    assert_eq!(project.read("public/index.html"), report);
}

#[test]
fn pages_that_git_checked_out_with_crlf_are_still_its_own() {
    let project = Project::runtime();
    project.run("site ops/ops.toml").exits(0);
    for page in pages(&project).iter().map(|name| format!("target/site/{name}")) {
        project.write(&page, project.read(&page).replace('\n', "\r\n"));
    }
    project.run("site").exits(0);
    assert_eq!(pages(&project), ["index.html", "operators.html"]);
}

#[test]
fn source_is_copied_only_on_request() {
    let project = Project::runtime();
    project.write("src/lib.rs", format!("// a secret{}", crate::SOURCE));
    let has_secret = || {
        files(&project.root.join("target/site"))
            .values()
            .any(|page| String::from_utf8_lossy(page).contains("a secret"))
    };

    project.write("opsheet.toml", "site.copy_source = true").run("site").exits(0);
    assert!(
        has_secret() && project.read("target/site/operators.html").contains("\"source/1-lib.rs.html#L8\"")
    );

    project.write("opsheet.toml", "").run("site").exits(0);
    assert!(!has_secret() && project.read("target/site/operators.html").contains(">src/lib.rs:8</span>"));
}

#[test]
fn committed_lines_link_to_a_known_remote_without_its_credentials() {
    let project = Project::runtime();
    project.release("v1").git("remote add origin https://me:token@github.com/me/rt.git");
    let page = || project.read("target/site/operators.html");

    project.run("site").exits(0);
    let commit = project.git("rev-parse HEAD").stdout;
    assert!(page().contains(&format!("\"https://github.com/me/rt/blob/{}/src/lib.rs#L8\"", commit.trim())));
    assert!(!page().contains("token"));

    project
        .write("src/lib.rs", format!("\n{}", crate::SOURCE))
        .run("site")
        .exits(0)
        .says(&["uncommitted changes"]);
    assert!(!page().contains("github.com"));
}
