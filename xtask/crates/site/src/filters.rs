//! The search and the filters above a page's items.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};
use opsheet_base::text::printable;

use crate::frame::Content;

/// The choices of a page's filters, which grow as its items are written.
#[derive(Default)]
pub(crate) struct Filters {
    items: usize,
    filters: Vec<Filter>,
}

struct Filter {
    name: &'static str,
    /// How many items have each value.
    counts: BTreeMap<String, usize>,
}

impl Filters {
    /// Adds an item that has these values for the filters of these names, and returns its attribute `data-item`.
    pub(crate) fn item(&mut self, values: Vec<(&'static str, String)>) -> String {
        self.items += 1;
        let mut pairs = BTreeSet::new();
        for (name, value) in values {
            let value = printable(&value).into_owned();
            if pairs.insert(format!("{}={value}", name.to_lowercase())) {
                *self.filter(name).counts.entry(value).or_default() += 1;
            }
        }
        serde_json::Value::from_iter(pairs).to_string()
    }

    fn filter(&mut self, name: &'static str) -> &mut Filter {
        let position = if let Some(position) = self.filters.iter().position(|filter| filter.name == name) {
            position
        } else {
            self.filters.push(Filter { name, counts: BTreeMap::new() });
            self.filters.len() - 1
        };
        &mut self.filters[position]
    }

    /// A page of such items, each of which is a `noun`.
    pub(crate) fn content(&self, title: &str, header: &Markup, noun: &str, main: &Markup) -> Content {
        // A filter that every item passes is of no use.
        let useful =
            self.filters.iter().filter(|filter| filter.counts.values().any(|&count| count < self.items));
        let body = html! {
            header { h1 { (printable(title)) } (header) }
            form.toolbar.filters role="search" autocomplete="off" hidden {
                input type="search" name="search" aria-label="Search" placeholder="Search (press /)";
                @for filter in useful {
                    select name=(filter.name.to_lowercase()) aria-label=(filter.name) {
                        option value="" { (filter.name) ": any" }
                        @for value in filter.counts.keys() {
                            option value=(value) { (value) }
                        }
                    }
                }
                output.dim aria-live="polite" data-noun=(noun) {}
            }
            main.items {
                p #nothing hidden { "Nothing on this page matches the search and the filters." }
                (main)
            }
        };
        let mut content = Content::new(title, body);
        content.script = Some(include_str!("filter.js"));
        content
    }
}
