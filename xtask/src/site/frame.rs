//! What the pages share: the navigation, the first page, and the search with its filters.

use std::collections::BTreeSet;
use std::fmt::Write;

use opsheet_base::html::{self, Content, text};

const NAVIGATION: &str = "<nav aria-label=\"Pages\">";

pub(super) struct Site<'s> {
    pub(super) title: &'s str,
    pub(super) pages: &'s [Page],
}

pub(super) struct Page {
    pub(super) file: String,
    /// In the navigation.
    pub(super) name: String,
    /// HTML for its card on the first page.
    pub(super) summary: String,
    pub(super) content: Content,
}

/// The choices of a page's filters, which grow as its items are written.
#[derive(Default)]
pub(super) struct Filters(Vec<(&'static str, BTreeSet<String>)>);

impl Site<'_> {
    /// Each file's name and text.
    pub(super) fn files(&self) -> Vec<(String, String)> {
        let cards = self.pages.iter().fold(String::new(), |cards, Page { file, name, summary, .. }| {
            format!("{cards}<section class=\"panel\"><h2><a href=\"{file}\">{}</a></h2><div>{summary}</div></section>\n", text(name))
        });
        let body = format!(
            "<header><h1>{}</h1></header>\n<main class=\"cards\">\n{cards}</main>\n",
            text(self.title)
        );
        let first = Content { title: self.title.to_owned(), body, ..Content::default() };
        let others = self.pages.iter().map(|page| (&*page.file, &page.content));
        let all = std::iter::once(("index.html", &first)).chain(others);
        all.map(|(file, content)| (file.to_owned(), self.frame(file, content))).collect()
    }

    /// A whole page, for a file that is at most one folder down.
    pub(super) fn frame(&self, file: &str, content: &Content) -> String {
        let up = if file.contains('/') { "../" } else { "" };
        let others = self.pages.iter().map(|page| (&*page.file, &*page.name));
        let links = std::iter::once(("index.html", self.title)).chain(others).fold(
            String::new(),
            |links, (to, name)| {
                let current = if to == file { " aria-current=\"page\"" } else { "" };
                format!("{links}<a href=\"{up}{to}\"{current}>{}</a>", text(name))
            },
        );
        html::page(content, &format!("{NAVIGATION}{links}</nav>\n"))
    }
}

/// Whether `site` wrote a page. That of `bench report` has no navigation.
pub(super) fn is_own(page: &str) -> bool {
    opsheet_base::text::normalize(page).starts_with(html::START) && page.contains(NAVIGATION)
}

impl Filters {
    /// The attribute of an item that the search looks through, and that has these values for the filters of these names.
    pub(super) fn item(&mut self, values: impl IntoIterator<Item = (&'static str, String)>) -> String {
        let mut own = Vec::new();
        for (name, value) in values {
            let at = self.0.iter().position(|(known, _)| *known == name).unwrap_or_else(|| {
                self.0.push((name, BTreeSet::new()));
                self.0.len() - 1
            });
            let value = opsheet_base::text::printable(&value).into_owned();
            own.push(format!("{}={value}", name.to_lowercase()));
            self.0[at].1.insert(value);
        }
        format!(" data-item=\"{}\"", text(&serde_json::Value::from(own).to_string()))
    }

    /// A page of such items. `header` and `main` are HTML.
    pub(super) fn content(&self, title: &str, header: &str, noun: &str, main: &str) -> Content {
        let mut body = format!(
            "<header><h1>{}</h1>\n{header}</header>\n<form class=\"toolbar filters\" role=\"search\" hidden>\n\
             <input type=\"search\" name=\"search\" aria-label=\"Search\" placeholder=\"Search (press /)\">\n",
            text(title)
        );
        let items = main.matches(" data-item=\"").count();
        for (name, values) in &self.0 {
            let key = name.to_lowercase();
            // A filter that every item passes is of no use.
            let is_idle = |value: &String| {
                main.matches(&text(&serde_json::Value::from(format!("{key}={value}")).to_string())).count()
                    == items
            };
            if !values.iter().all(is_idle) {
                let _ = write!(
                    body,
                    "<select name=\"{key}\" aria-label=\"{name}\"><option value=\"\">{name}: any</option>"
                );
                for value in values {
                    let _ = write!(body, "<option value=\"{0}\">{0}</option>", text(value));
                }
                body += "</select>\n";
            }
        }
        let _ = write!(
            body,
            "<output class=\"dim\" aria-live=\"polite\" data-noun=\"{noun}\"></output>\n</form>\n<main>\n{main}</main>\n"
        );
        Content { title: title.to_owned(), body, script: include_str!("filter.js"), ..Content::default() }
    }
}

/// A paragraph of a project's text, if there is any.
pub(super) fn paragraph(words: Option<&str>) -> String {
    words.map(|words| format!("<p>{}</p>\n", text(words))).unwrap_or_default()
}

/// A bar of shares and its legend. Each is a class, a word and a number.
pub(super) fn shares(parts: &[(&str, &str, usize)]) -> String {
    let (mut bar, mut legend) = (String::new(), Vec::new());
    for (class, word, number) in parts.iter().filter(|(.., number)| *number > 0) {
        let _ = write!(bar, "<span class=\"{class}\" style=\"flex: {number}\"></span>");
        legend.push(format!("<span class=\"{class}\">{number} {word}</span>"));
    }
    format!("<div class=\"shares\" aria-hidden=\"true\">{bar}</div><p>{}</p>\n", legend.join(" · "))
}
