//! The links between the pages of the manual.

use std::fs;
use std::path::Path;

use regex::Regex;

#[test]
fn links_lead_to_files_and_headings_that_exist() {
    let root = crate::root();
    let link = Regex::new(r"\]\(([^)#\s]*)(?:#([^)\s]+))?\)").unwrap();
    let mut pages = crate::files_in(&root.join("docs"), "md");
    pages.push(root.join("README.md"));

    let mut broken = Vec::new();
    for page in &pages {
        for found in link.captures_iter(&fs::read_to_string(page).unwrap()) {
            let target = match &found[1] {
                "" => page.clone(),
                address if address.starts_with("https://") => continue,
                path => page.parent().unwrap().join(path),
            };
            let heading = found.get(2).map(|heading| heading.as_str().to_owned());
            if !target.exists() || heading.is_some_and(|heading| !anchors(&target).contains(&heading)) {
                broken.push(format!("{}: {}", page.strip_prefix(&root).unwrap().display(), &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

/// The names that GitHub gives to the headings of a page.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let outside_code = text.split("```").step_by(2).flat_map(str::lines);
    let anchor = |heading: &str| {
        let mut name = heading.trim_start_matches(['#', ' ']).to_lowercase();
        name.retain(|character| character.is_alphanumeric() || " -_".contains(character));
        name.replace(' ', "-")
    };
    outside_code.filter(|line| line.starts_with('#')).map(anchor).collect()
}
