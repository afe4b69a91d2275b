//! Runtimes side by side. A cell leads to the operator's row on its runtime's page.

use std::collections::BTreeMap;
use std::fmt::Write;

use opsheet_base::html::text;
use opsheet_base::text::count;
use opsheet_ops::{Operator, Status};

use super::Runtime;
use super::frame::{Filters, Page, shares};
use super::operators::anchor;
use crate::ops::compare::{Comparison, Row, Support};

/// The operators by their runtime's position and their name in the standard.
type Named<'r> = BTreeMap<(usize, &'r str), Vec<&'r Operator>>;

/// One runtime alone has such a page if it is held against a standard.
pub(super) fn page(runtimes: &[Runtime]) -> Option<Page> {
    if runtimes.len() < 2 && runtimes.iter().all(|runtime| runtime.matrix.coverage.is_none()) {
        return None;
    }
    let named: Vec<_> = runtimes.iter().map(|runtime| (&*runtime.name, runtime.matrix.clone())).collect();
    let (comparison, mut filters) = (Comparison::new(&named), Filters::default());
    let (standard, others) = comparison.groups();
    let of =
        comparison.standard.as_ref().map(|name| format!(", in all domains of {name}")).unwrap_or_default();
    let summary =
        text(&format!("{} and {}{of}.", count(runtimes.len(), "runtime"), count(standard.len(), "operator")));
    let mut header = format!("<p>{summary} Missing includes stubs.</p>\n<div class=\"cards\">\n");
    let mut columns = String::new();
    for (runtime, totals) in runtimes.iter().zip(&comparison.runtimes) {
        let bar = shares(&[
            ("good", "supported", totals.supported),
            ("warn", "limited", totals.limited),
            ("bad", "missing", totals.missing),
        ]);
        let name = text(&runtime.name);
        let _ = writeln!(
            header,
            "<div class=\"panel\"><h2><a href=\"{}\">{name}</a></h2>{bar}</div>",
            runtime.page
        );
        let _ = write!(columns, "<th scope=\"col\">{name}</th>");
    }
    let (mut main, mut operators) = (String::new(), Named::new());
    for (at, runtime) in runtimes.iter().enumerate() {
        for own in &runtime.matrix.operators {
            operators.entry((at, own.name_in_standard())).or_default().push(own);
        }
    }
    for (title, rows) in [("Operators", standard), ("Extensions and deprecated operators", others)] {
        if !rows.is_empty() {
            let rows: String =
                rows.into_iter().map(|own| row(own, runtimes, &operators, &mut filters)).collect();
            let _ = writeln!(
                main,
                "<section data-group><h2>{title}</h2>\n<table class=\"stacks\"><thead><tr><th scope=\"col\" class=\"first\">Operator</th>\
                 {columns}</tr></thead><tbody>\n{rows}</tbody></table></section>"
            );
        }
    }
    let content = filters.content("Runtimes side by side", &(header + "</div>\n"), "row", &main);
    Some(Page { file: "runtimes.html".into(), name: "Side by side".into(), summary, content })
}

fn row(row: &Row, runtimes: &[Runtime], operators: &Named<'_>, filters: &mut Filters) -> String {
    let (mut cells, mut values) = (String::new(), Vec::new());
    for (at, (runtime, &support)) in runtimes.iter().zip(&row.support).enumerate() {
        let (class, word) = (["good", "warn", "bad"][support as usize], support.word());
        let alike = operators.get(&(at, &*row.name)).filter(|_| support != Support::Missing);
        // One without a domain may stand in any row. Of several, one that isn't whole says why the cell is limited.
        let found = alike.into_iter().flatten().min_by_key(|own| {
            (own.domain != row.domain, own.domain.is_some(), own.status == Status::Supported)
        });
        let badge = match found {
            Some(found) => {
                format!("<a class=\"badge {class}\" href=\"{}#{}\">{word}</a>", runtime.page, anchor(found))
            }
            None => format!("<span class=\"badge {class}\">{word}</span>"),
        };
        let _ = write!(cells, "<td data-label=\"{}\">{badge}</td>", text(&runtime.name));
        values.push(("Support", format!("{word} in {}", runtime.name)));
    }
    let lacking = row.support.iter().filter(|&&support| support == Support::Missing).count();
    let spread = if lacking == 0 {
        "in all"
    } else if lacking == runtimes.len() {
        "in none"
    } else {
        "in some"
    };
    values.extend((runtimes.len() > 1).then(|| ("Runtimes", spread.to_owned())));
    values.extend(row.domain.clone().map(|domain| ("Domain", domain)));
    let domain =
        row.other_domain().map(|domain| format!(" <small>{}</small>", text(domain))).unwrap_or_default();
    format!(
        "<tr{}><th scope=\"row\"><span class=\"name\">{}</span>{domain}</th>{cells}</tr>\n",
        filters.item(values),
        text(&row.name)
    )
}
