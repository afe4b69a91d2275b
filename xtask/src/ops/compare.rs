//! `ops compare`: runtimes side by side, a row an operator.

use std::collections::BTreeMap;

use anyhow::Result;
use opsheet_base::markdown::{code, table, text};
use opsheet_base::text::{inert, printable};
use opsheet_ops::{Matrix, Standard, Status};
use serde::Serialize;

#[derive(Serialize)]
pub(crate) struct Comparison<'c> {
    /// Whose operators all have a row, if a runtime names ONNX as its standard.
    pub(crate) standard: Option<String>,
    pub(crate) runtimes: Vec<Totals<'c>>,
    operators: Vec<Row>,
}

/// Over the standard's rows, or all if there is none.
#[derive(Serialize)]
pub(crate) struct Totals<'t> {
    name: &'t str,
    pub(crate) supported: usize,
    pub(crate) limited: usize,
    pub(crate) missing: usize,
    /// The other rows that it has.
    extensions: usize,
}

#[derive(Serialize)]
pub(crate) struct Row {
    pub(crate) name: String,
    pub(crate) domain: Option<String>,
    /// Whether the standard has it, and hasn't withdrawn it.
    standard: bool,
    /// In the order of the runtimes.
    pub(crate) support: Vec<Support>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Support {
    Supported,
    Limited,
    /// Or only a stub.
    Missing,
}

impl<'c> Comparison<'c> {
    pub(crate) fn new(runtimes: &'c [(&'c str, Matrix)]) -> Self {
        let onnx = Standard::onnx();
        let is_onnx = |(_, matrix): &(&str, Matrix)| {
            matrix.coverage.as_ref().is_some_and(|coverage| coverage.standard == onnx.name())
        };
        let standard = runtimes.iter().any(is_onnx).then_some(&onnx);
        let key = |name: &str, domain: Option<&str>| {
            let known = standard.and_then(|standard| standard.find(name, domain));
            let domain = known.map_or(domain, |known| known.domain.as_deref()).map(str::to_owned);
            (known.is_none_or(|known| known.deprecated), domain, name.to_lowercase(), name.to_owned())
        };
        let current = standard.iter().flat_map(|standard| standard.operators()).filter(|own| !own.deprecated);
        let mut found: BTreeMap<_, Vec<_>> =
            current.map(|own| (key(&own.name, own.domain.as_deref()), Vec::new())).collect();
        // Another standard's operators show where a runtime lacks them.
        let others = runtimes
            .iter()
            .filter(|runtime| !is_onnx(runtime))
            .filter_map(|(_, matrix)| matrix.coverage.as_ref());
        for domain in others.flat_map(|coverage| &coverage.domains) {
            found.extend(domain.missing.iter().map(|name| (key(name, domain.domain.as_deref()), Vec::new())));
        }
        let mut all: Vec<_> = runtimes
            .iter()
            .enumerate()
            .flat_map(|(at, (_, matrix))| matrix.operators.iter().map(move |own| (at, own)))
            .collect();
        // An extension whose registry names no domain joins the row of one that does.
        all.sort_by_key(|(_, own)| own.domain.is_none());
        let mut named = BTreeMap::new();
        for (at, own) in all {
            let name = own.name_in_standard();
            let mut place = key(name, own.domain.as_deref());
            if place.0 {
                let first = named.entry(name).or_insert_with(|| place.clone());
                place = if own.domain.is_none() { first.clone() } else { place };
            }
            found.entry(place).or_default().push((at, own.status));
        }
        let row = |((is_other, domain, _, name), statuses): ((bool, _, String, _), Vec<(usize, Status)>)| {
            // One operator of the standard may be several of a runtime's.
            let support = |runtime| {
                let own = || statuses.iter().filter(|(at, _)| *at == runtime).map(|(_, status)| *status);
                match () {
                    () if own().all(|status| status == Status::Stub) => Support::Missing,
                    () if own().all(|status| status == Status::Supported) => Support::Supported,
                    () => Support::Limited,
                }
            };
            Row { name, domain, standard: !is_other, support: (0..runtimes.len()).map(support).collect() }
        };
        let operators: Vec<_> = found.into_iter().map(row).collect();
        let totals = |(at, (name, _)): (usize, &(&'c str, Matrix))| {
            let (counted, others): (Vec<_>, Vec<_>) =
                operators.iter().partition(|row| row.standard || standard.is_none());
            let with = |support| counted.iter().filter(|row| row.support[at] == support).count();
            let extensions = others.iter().filter(|row| row.support[at] != Support::Missing).count();
            Totals {
                name,
                supported: with(Support::Supported),
                limited: with(Support::Limited),
                missing: with(Support::Missing),
                extensions,
            }
        };
        Self {
            standard: standard.map(|standard| standard.name().to_owned()),
            runtimes: runtimes.iter().enumerate().map(totals).collect(),
            operators,
        }
    }

    /// The rows that the totals count, and the others.
    pub(crate) fn groups(&self) -> (Vec<&Row>, Vec<&Row>) {
        self.operators.iter().partition(|row| row.standard || self.standard.is_none())
    }

    pub(super) fn markdown(&self) -> String {
        let names: Vec<_> = self.runtimes.iter().map(|runtime| text(runtime.name)).collect();
        let header =
            |first| std::iter::once(first).chain(names.iter().map(String::as_str)).collect::<Vec<_>>();
        let total = |title: &str, count: fn(&Totals<'_>) -> usize| {
            std::iter::once(title.to_owned())
                .chain(self.runtimes.iter().map(|runtime| count(runtime).to_string()))
                .collect()
        };
        let (standard, others) = self.groups();
        let mut totals = vec![
            total("Supported", |all| all.supported),
            total("Limited", |all| all.limited),
            total("Missing", |all| all.missing),
        ];
        totals.extend((!others.is_empty()).then(|| total("Outside the standard", |all| all.extensions)));
        let of = self.standard.as_ref().map(|name| format!(" of {}", text(name))).unwrap_or_default();
        let mut page = format!(
            "# Runtimes side by side\n\n{} operators{of}. Limited means that the source states a limitation of the operator's own, and missing includes stubs.\n\n{}",
            standard.len(),
            table(&header("Total"), totals)
        );
        for (title, rows) in [("Operators", standard), ("Extensions and deprecated operators", others)]
            .into_iter()
            .filter(|(_, rows)| !rows.is_empty())
        {
            let cells = |row: &Row| {
                let domain = row.other_domain().map(|domain| format!(" ({})", code(domain)));
                let support = row.support.iter().map(|support| {
                    if *support == Support::Missing { "**missing**" } else { support.word() }.to_owned()
                });
                std::iter::once(code(&row.name) + &domain.unwrap_or_default()).chain(support).collect()
            };
            page =
                format!("{page}\n## {title}\n\n{}", table(&header("Operator"), rows.into_iter().map(cells)));
        }
        page
    }

    /// The totals are the last rows, with an empty `standard`.
    pub(super) fn csv(&self) -> Result<String> {
        let (mut writer, cell) =
            (csv::Writer::from_writer(Vec::new()), |text: &str| inert(printable(text).into()));
        writer.write_record(
            ["operator", "domain", "standard"]
                .into_iter()
                .chain(self.runtimes.iter().map(|runtime| runtime.name))
                .map(cell),
        )?;
        for row in &self.operators {
            let about = [
                row.name.as_str(),
                row.domain.as_deref().unwrap_or_default(),
                if row.standard { "yes" } else { "no" },
            ];
            writer.write_record(
                about.into_iter().chain(row.support.iter().map(|support| support.word())).map(cell),
            )?;
        }
        for (at, support) in [Support::Supported, Support::Limited, Support::Missing].into_iter().enumerate()
        {
            let counts =
                self.runtimes.iter().map(|all| [all.supported, all.limited, all.missing][at].to_string());
            writer.write_record(
                [format!("total {}", support.word()), String::new(), String::new()].into_iter().chain(counts),
            )?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }
}

impl Row {
    /// Its domain, unless that goes without saying.
    pub(crate) fn other_domain(&self) -> Option<&str> {
        self.domain.as_deref().filter(|&domain| domain != "ai.onnx")
    }
}

impl Support {
    pub(crate) fn word(self) -> &'static str {
        ["supported", "limited", "missing"][self as usize]
    }
}
