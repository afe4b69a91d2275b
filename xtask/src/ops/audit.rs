//! `ops audit`: a table or list that is kept by hand, held against the source.

mod claims;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use anyhow::{Result, bail};
use opsheet_base::Error;
use opsheet_base::text::{self, count, printable};
use opsheet_ops::{Matrix, Standard, Status};
use serde::Serialize;

use super::loose;

#[derive(Default, Serialize)]
pub(super) struct Audit {
    /// How many operators the page says there are.
    documented: usize,
    /// Documented, but not in the source or only a stub.
    absent: Vec<Entry>,
    /// In the source, but not documented.
    undocumented: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    name: String,
    /// Where the page names it.
    line: Option<usize>,
    stub: bool,
}

impl Audit {
    pub(super) fn new(
        file: &Path,
        column: Option<&str>,
        section: Option<&str>,
        matrix: &Matrix,
    ) -> Result<Self> {
        // A page may use the runtime's names or the standard's, and leave out `aten::`.
        let mut rows = BTreeMap::<_, Vec<usize>>::new();
        for (at, row) in matrix.operators.iter().enumerate() {
            let short = row.name.rsplit_once("::").map(|(_, name)| name);
            for name in [row.name.as_str()].into_iter().chain(row.standard_name.as_deref()).chain(short) {
                rows.entry(loose(name)).or_default().push(at);
            }
        }
        let standard: BTreeSet<_> = Standard::onnx().operators().map(|own| loose(&own.name)).collect();
        let is_known = |name: &str| rows.contains_key(&loose(name)) || standard.contains(&loose(name));
        let claims = claims::read(&text::read(file)?, column, section, &is_known)
            .map_err(|error| error.in_file(file))?;
        if claims.is_empty() {
            bail!(
                Error::new("no table or list here names the runtime's operators")
                    .in_file(file)
                    .help("check the page and the registry; `--column` names a table's column of ticks")
            );
        }
        let (mut audit, mut lines, mut covered, mut seen) =
            (Self::default(), BTreeMap::new(), BTreeSet::new(), BTreeSet::new());
        for claim in claims {
            let all = rows.get(&loose(&claim.name)).map_or(&[][..], Vec::as_slice);
            // `add` and `add_` are alike but for an underscore.
            let spelled = |&at: &usize| {
                matrix.operators[at].name.rsplit("::").next() == claim.name.rsplit("::").next()
                    || matrix.operators[at].standard_name.as_ref() == Some(&claim.name)
            };
            let meant: Vec<_> =
                all.iter().copied().filter(|at| spelled(at) || !all.iter().any(spelled)).collect();
            lines.extend(meant.iter().map(|&at| (at, claim.line)));
            if claim.is_supported && seen.insert(claim.name.clone()) {
                audit.documented += 1;
                if meant.iter().all(|&at| matrix.operators[at].status == Status::Stub) {
                    audit.absent.push(Entry {
                        name: claim.name,
                        line: Some(claim.line),
                        stub: !meant.is_empty(),
                    });
                }
                covered.extend(meant);
            }
        }
        let left = matrix
            .operators
            .iter()
            .enumerate()
            .filter(|(at, row)| row.status != Status::Stub && !covered.contains(at));
        let names: BTreeMap<_, _> =
            left.map(|(at, row)| (row.name_in_standard(), lines.get(&at).copied())).collect();
        audit.undocumented = names
            .into_iter()
            .map(|(name, line)| Entry { name: name.to_owned(), line, stub: false })
            .collect();
        audit.absent.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(audit)
    }

    pub(super) fn is_finding(&self) -> bool {
        self.absent.len() + self.undocumented.len() > 0
    }

    pub(super) fn text(&self, file: &Path) -> String {
        let (mut page, file) = (String::new(), file.to_string_lossy());
        for (title, entries) in
            [("Documented, but absent", &self.absent), ("Implemented, but undocumented", &self.undocumented)]
        {
            if !entries.is_empty() {
                let _ = writeln!(page, "{title} ({})", entries.len());
            }
            for Entry { name, line, stub } in entries {
                let place = line.map(|line| format!("  {file}:{line}")).unwrap_or_default();
                let _ = writeln!(
                    page,
                    "  {}",
                    printable(
                        format!("{name:<28}{place}{}", if *stub { "  (only a stub)" } else { "" }).trim_end()
                    )
                );
            }
        }
        let verdict = if self.is_finding() { "" } else { ", just those that the source has" };
        format!("{page}{} documents {}{verdict}.\n", printable(&file), count(self.documented, "operator"))
    }
}
