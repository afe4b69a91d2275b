//! The history of the benchmarks. The page's script fills it in.

use maud::html;
use opsheet_base::text::count;

use crate::frame::Content;
use crate::{History, Page};

pub(crate) fn page(history: &History) -> Page {
    let body = html! {
        header {
            h1 { "Benchmarks" }
            p.dim #about {}
            noscript { p.warn { "This page draws its tables with JavaScript." } }
        }
        div.toolbar {
            input type="search" id="filter" aria-label="Filter by name" autocomplete="off" placeholder="Filter by words in a name (press /)";
        }
        main {
            section #overall {
                h2 { "Over the whole history" }
                p.dim { "From each metric's first level to its last, on the main line." }
                div {}
            }
            section { h2 { "Latest changes" } div #changes {} }
            section { h2 { "History" } div.panel #chart tabindex="-1" {} div #metrics {} }
            div #costs {}
            section { h2 { "Commits" } div #points {} }
        }
    };
    let mut content = Content::new("Benchmarks", body);
    content.json = Some(history.json.clone());
    content.script = Some(include_str!("benchmarks.js"));

    let summary = html! { "The measurements of " (count(history.commits, "commit")) ", and what changed between them." };
    Page { file: "benchmarks.html".into(), name: "Benchmarks".into(), summary, content }
}
