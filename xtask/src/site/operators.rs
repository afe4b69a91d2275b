//! One runtime's operator matrix.

use std::fmt::Write;

use opsheet_base::html::text;
use opsheet_base::text::count;
use opsheet_ops::{Coverage, Matrix, Message, Operator, Status};

use super::Runtime;
use super::frame::{Filters, Page, paragraph, shares};
use super::sources::{Sources, encoded};

/// `runtimes` is how many the site has.
pub(super) fn page(runtime: &Runtime, runtimes: usize, sources: &mut Sources) -> Page {
    let (matrix, mut filters, mut main) = (&runtime.matrix, Filters::default(), String::new());
    let has_opsets = matrix.operators.iter().any(|operator| operator.opsets.is_some());
    let opsets = if has_opsets { "<th scope=\"col\" class=\"short\">Opsets</th>" } else { "" };
    for section in &matrix.sections {
        let _ = write!(
            main,
            "<section data-group><h2>{}</h2>\n{}<table class=\"stacks\"><thead><tr><th scope=\"col\" class=\"first\">Operator</th>\
             <th scope=\"col\" class=\"short\">Status</th>{opsets}<th scope=\"col\">Limitations</th></tr></thead><tbody>\n",
            text(&section.title),
            paragraph(section.description.as_deref())
        );
        for operator in matrix.operators.iter().filter(|operator| operator.section == section.title) {
            main += &row(operator, has_opsets, runtime, &mut filters, sources);
        }
        main += "</tbody></table></section>\n";
    }
    main += &shared(runtime, sources);
    main.extend(matrix.coverage.as_ref().map(missing));
    let summary = summary(matrix);
    let features = (!matrix.features.is_empty())
        .then(|| format!("All need the feature {}.", matrix.features.join(" and ")));
    let header = format!(
        "{}{}{summary}<p class=\"dim\">Limitations are read from the source's asserts and errors. An empty cell is no promise \
         that every model runs.</p>\n",
        paragraph(matrix.description.as_deref()),
        paragraph(features.as_deref())
    );
    let name = if runtimes == 1 { "Operators" } else { &runtime.name }.to_owned();
    Page {
        file: runtime.page.clone(),
        name,
        summary,
        content: filters.content(&matrix.title, &header, "operator", &main),
    }
}

/// The name of an operator's row in an address.
pub(super) fn anchor(operator: &Operator) -> String {
    encoded(
        &operator
            .domain
            .as_ref()
            .map_or_else(|| operator.name.clone(), |domain| format!("{domain}/{}", operator.name)),
    )
}

fn row(
    operator: &Operator,
    has_opsets: bool,
    runtime: &Runtime,
    filters: &mut Filters,
    sources: &mut Sources,
) -> String {
    let (matrix, status) = (&runtime.matrix, operator.status);
    let values = [("Status", status.to_string()), ("Section", operator.section.clone())].into_iter();
    let values = values.chain(operator.domain.clone().map(|domain| ("Domain", domain)));
    let item =
        filters.item(values.chain(operator.features.iter().map(|feature| ("Feature", feature.clone()))));
    let link = operator
        .file
        .as_ref()
        .zip(operator.line)
        .and_then(|(file, line)| sources.link(&runtime.base, file, line));
    let name = text(&operator.name);
    let name = link.map_or_else(|| name.clone(), |link| format!("<a href=\"{link}\">{name}</a>"));
    let mut row =
        format!("<tr id=\"{}\"{item}><th scope=\"row\"><span class=\"name\">{name}</span>", anchor(operator));
    let domain = operator.domain.iter().filter(|&domain| Some(domain) != matrix.domain.as_ref()).cloned();
    let standard = operator.standard_name.iter().map(|name| format!("for {name}"));
    for remark in
        standard.chain(domain).chain(operator.features.iter().map(|feature| format!("feature {feature}")))
    {
        let _ = write!(row, " <small>{}</small>", text(&remark));
    }
    let _ =
        write!(row, "</th><td class=\"short\"><span class=\"badge {}\">{status}</span></td>", class(status));
    if has_opsets {
        let opsets = operator.opsets.map(|opsets| opsets.to_string()).unwrap_or_default();
        let _ = write!(row, "<td class=\"short\" data-label=\"Opsets\">{opsets}</td>");
    }
    let messages = operator.limitations.iter().chain(&operator.other_messages);
    let mut items: Vec<_> = messages.map(|message| said(message, runtime, sources)).collect();
    items
        .extend(operator.notes.iter().map(|note| format!("<span class=\"dim\">Note: {}</span>", text(note))));
    let shared = matrix.shared_by(operator).count();
    items.extend((shared > 0).then(|| {
        format!("<a class=\"place\" href=\"#shared-messages\">{}</a>", count(shared, "shared message"))
    }));
    let list = if items.is_empty() {
        String::new()
    } else {
        format!("<ul><li>{}</li></ul>", items.join("</li><li>"))
    };
    format!("{row}<td class=\"long\">{list}</td></tr>\n")
}

/// A message with the link to its line.
fn said(message: &Message, runtime: &Runtime, sources: &mut Sources) -> String {
    let Message { file, line, kind, .. } = message;
    let place = text(&format!("{}:{line}", file.rsplit('/').next().unwrap_or(file)));
    let link = sources.link(&runtime.base, file, *line);
    let link =
        link.map(|link| format!(" <a class=\"place\" href=\"{link}\" title=\"{}\">{place}</a>", text(file)));
    let kind = if *kind == opsheet_ops::Kind::Limitation {
        String::new()
    } else {
        format!("<span class=\"dim\">{kind}:</span> ")
    };
    format!("{kind}<bdi>{}</bdi>{}", text(&message.to_string()), link.unwrap_or_default())
}

fn shared(runtime: &Runtime, sources: &mut Sources) -> String {
    let mut items = String::new();
    for entry in &runtime.matrix.shared {
        let names: Vec<_> = entry.operators.iter().map(|operator| &*operator.name).collect();
        let _ = writeln!(
            items,
            "<li>{}<details><summary class=\"dim\">{}</summary><p class=\"name\">{}</p></details></li>",
            said(&entry.message, runtime, sources),
            count(names.len(), "operator"),
            text(&names.join(", "))
        );
    }
    if items.is_empty() {
        items
    } else {
        format!("<section id=\"shared-messages\"><h2>Shared messages</h2>\n<ul>\n{items}</ul></section>\n")
    }
}

fn missing(coverage: &Coverage) -> String {
    let lacking = coverage.domains.iter().filter(|domain| !domain.missing.is_empty());
    lacking.fold(String::new(), |sections, domain| {
        let name = domain.domain.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
        let (title, names) =
            (text(&format!("Missing from {}{name}", coverage.standard)), text(&domain.missing.join(", ")));
        format!("{sections}<section data-aside><h2>{title}</h2>\n<p class=\"name\">{names}</p></section>\n")
    })
}

fn summary(matrix: &Matrix) -> String {
    let with = |status| matrix.operators.iter().filter(|operator| operator.status == status).count();
    let words =
        [(Status::Supported, "supported"), (Status::Limited, "limited"), (Status::Stub, "only a stub")];
    let covered =
        matrix.coverage.as_ref().and_then(|coverage| Some((&coverage.standard, coverage.domains.first()?)));
    let covered = covered.map(|(standard, own)| {
        let domain = own.domain.as_ref().map(|domain| format!(" in {domain}")).unwrap_or_default();
        format!("It has {} of the {} operators of {standard}{domain}.", own.covered, own.total)
    });
    shares(&words.map(|(status, word)| (class(status), word, with(status)))) + &paragraph(covered.as_deref())
}

fn class(status: Status) -> &'static str {
    match status {
        Status::Supported => "good",
        Status::Limited => "warn",
        _ => "bad",
    }
}
