//! A project's tables as HTML pages that need no server and ask nothing of the network.
//!
//! This crate is internal to opsheet. It turns data into text, and reads no file.

mod benchmarks;
mod datasets;
mod filters;
mod frame;
mod messages;
mod operators;
mod runtimes;
mod sources;
pub mod verdicts;

use std::collections::BTreeMap;

use maud::{Markup, html};
use opsheet_base::text::printable;
use opsheet_datasets::fingerprint::State;
use opsheet_datasets::lock::Lock;
use opsheet_datasets::registry::Registry;
use opsheet_ops::Matrix;

use frame::Content;
pub use frame::{Tone, is_page};
pub use sources::{SOURCE_FOLDER, encode_path};

/// All that a site shows.
pub struct Site<'s> {
    /// The first page's heading.
    pub title: &'s str,
    /// The project's own matrices, and then the others.
    pub runtimes: Vec<Runtime>,
    /// Its dataset registries.
    pub datasets: Vec<Datasets<'s>>,
    /// Its recorded benchmarks.
    pub history: Option<History>,
}

/// A matrix, and where its source can be seen.
pub struct Runtime {
    /// Its name in the navigation.
    pub name: String,
    /// Whether it is one of the project's own, and not there for comparison.
    pub is_of_project: bool,
    /// Its operators.
    pub matrix: Matrix,
    /// The files that it names, by those names.
    pub files: BTreeMap<String, SourceFile>,
}

/// A file that a matrix names.
pub struct SourceFile {
    /// Its name on the page, which has no path of this machine.
    pub name: String,
    /// Where a line of it leads.
    pub link: Link,
}

/// Where a line of source leads.
pub enum Link {
    /// Nowhere: the file and the line are given as text.
    None,
    /// To an address with `{line}` in it.
    Host(String),
    /// To a page with this copy of the file.
    Copy(String),
}

/// One dataset registry.
pub struct Datasets<'d> {
    /// Its datasets.
    pub registry: &'d Registry,
    /// Their figures.
    pub lock: &'d Lock,
    /// How each figure compares with its inputs, in the registry's order.
    pub states: Vec<State>,
}

/// Recorded benchmarks.
pub struct History {
    /// How many commits were measured.
    pub commits: usize,
    /// The data that the page's script draws.
    pub json: String,
}

/// A page that the navigation leads to.
struct Page {
    file: String,
    /// Its name in the navigation.
    name: String,
    /// Its card on the first page.
    summary: Markup,
    content: Content,
}

const INDEX: &str = "index.html";
const NAVIGATION: &str = "<nav aria-label=\"Pages\">";

impl Site<'_> {
    /// Whether there is nothing to show.
    pub fn is_empty(&self) -> bool {
        self.runtimes.is_empty() && self.datasets.is_empty() && self.history.is_none()
    }

    /// Each file's name and text.
    pub fn render(&self) -> Vec<(String, String)> {
        let mut copies = sources::Copies::default();
        let mut pages = Vec::new();
        for position in 0..self.runtimes.len() {
            pages.push(operators::page(&self.runtimes, position, &mut copies));
        }
        pages.extend(runtimes::page(&self.runtimes, &mut copies));
        pages.extend(datasets::page(&self.datasets));
        pages.extend(self.history.as_ref().map(benchmarks::page));

        let index = self.index(&pages);
        let mut contents = vec![(INDEX, &index)];
        contents.extend(pages.iter().map(|page| (page.file.as_str(), &page.content)));
        contents.extend(copies.pages());

        let render = |(file, content): (&str, &Content)| {
            (file.to_owned(), frame::page(content, &self.navigation(&pages, file)))
        };
        contents.into_iter().map(render).collect()
    }

    fn index(&self, pages: &[Page]) -> Content {
        let body = html! {
            header { h1 { (printable(self.title)) } }
            main.cards {
                @for page in pages {
                    section.panel {
                        h2 { a href=(page.file) { (printable(&page.name)) } }
                        div { (page.summary) }
                    }
                }
            }
        };
        Content::new(self.title, body)
    }

    /// The links on the page `current`, which is at most one folder down.
    fn navigation(&self, pages: &[Page], current: &str) -> Markup {
        let up = if current.contains('/') { "../" } else { "" };
        let others = pages.iter().map(|page| (page.file.as_str(), page.name.as_str()));
        html! {
            nav aria-label="Pages" {
                @for (file, name) in std::iter::once((INDEX, self.title)).chain(others) {
                    @let marker = if file == current { Some("page") } else { None };
                    a href={ (up) (file) } aria-current=[marker] { (printable(name)) }
                }
            }
        }
    }
}

/// The benchmarks as a page of their own.
pub fn report(history: &History) -> String {
    frame::page(&benchmarks::page(history).content, &html! {})
}

/// Whether a text is a page of a site. A [`report`] isn't, since it has no navigation.
pub fn is_site_page(text: &str) -> bool {
    is_page(text) && text.contains(NAVIGATION)
}

/// Whether a site wrote a page under this name. A copy that someone keeps under another is theirs.
pub fn is_page_named(name: &str, text: &str) -> bool {
    if !is_site_page(text) {
        return false;
    }
    is_copy_of_source(name) || text.contains(&format!("href=\"{name}\" aria-current=\"page\""))
}

/// Whether a name looks like `source/NUMBER-FILE.html`.
fn is_copy_of_source(name: &str) -> bool {
    let Some((SOURCE_FOLDER, file)) = name.split_once('/') else { return false };
    file.split_once('-').is_some_and(|(number, _)| number.parse::<usize>().is_ok())
}
