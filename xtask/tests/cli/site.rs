//! `site`'s files. The Python tests open its pages in a browser.

use crate::{Project, files};

fn pages(project: &Project) -> Vec<String> {
    files(&project.root.join("target/site")).into_keys().map(|name| name.display().to_string()).collect()
}

#[test]
fn only_the_pages_of_an_earlier_run_are_replaced_or_removed() {
    let project = Project::runtime();
    project
        .write("target/site/mine.html", "<p>")
        .run("site ops/ops.toml")
        .exits(0)
        .says(&["open target/site/index.html"]);
    let all = [
        "index.html",
        "mine.html",
        "operators-2.html",
        "operators.html",
        "runtimes.html",
        "source/1-lib.rs.html",
    ];
    assert_eq!(pages(&project), all);
    project.run("site").exits(0);
    assert_eq!(pages(&project), [all[0], all[1], all[3], all[5]]);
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
