//! A standard's list of operators, and how much of it a runtime covers.

pub(crate) mod signature;
pub(crate) mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use opsheet_base::{Error, Result, files, text};
use serde::Serialize;

use crate::draft::Draft;
use crate::registry::{Registry, Wildcard};
use crate::{Operator, Status};

const ONNX: &str = include_str!("../standards/onnx.tsv");
const ONNX_NAME: &str = "ONNX 1.24.0";

/// The operators that some standard defines.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Standard {
    name: String,
    /// By name, and then in the list's order.
    operators: BTreeMap<String, Vec<StandardOperator>>,
}

/// One of them.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct StandardOperator {
    /// Its name.
    pub name: String,
    /// Its domain, if the list has them.
    pub domain: Option<String>,
    /// The opsets in which it was introduced or changed.
    pub versions: Vec<u32>,
    /// Whether the standard has withdrawn it. It then counts neither as covered nor as missing.
    pub deprecated: bool,
    /// Those of its versions that the standard defines by other operators.
    pub functions: Vec<u32>,
    /// Its cells of attributes, inputs, outputs and types, which are parsed when they are needed.
    cells: Option<[String; 4]>,
}

/// How a matrix stands to its registry's standard.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// The standard's name.
    pub standard: String,
    /// The registry's own domain, and each other of the standard's in which it has an operator.
    pub domains: Vec<DomainCoverage>,
    /// The operators that are neither the standard's nor declared as extensions.
    pub unknown: Vec<Unknown>,
}

/// The coverage of one domain.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DomainCoverage {
    /// Nothing if the standard has no domains.
    pub domain: Option<String>,
    /// How many of its operators the runtime has, not counting stubs.
    pub covered: usize,
    /// How many there are.
    pub total: usize,
    /// The others, sorted.
    pub missing: Vec<String>,
}

/// A name that the standard lacks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unknown {
    /// The operator's standard name, or else its own.
    pub name: String,
    /// The standard's name that it most likely means.
    pub nearest: Option<String>,
}

#[cfg(feature = "cpp")]
impl StandardOperator {
    /// From the cells of each of its versions.
    pub(crate) fn of_versions(name: String, domain: String, versions: &BTreeMap<u32, [String; 4]>) -> Self {
        let column = |position: usize| {
            let cells = versions
                .values()
                .map(|cells| if cells[position].is_empty() { "-" } else { &cells[position] });
            cells.collect::<Vec<_>>().join("|")
        };
        Self {
            name,
            domain: Some(if domain.is_empty() { "ai.onnx".to_owned() } else { domain }),
            versions: versions.keys().copied().collect(),
            deprecated: false,
            functions: Vec::new(),
            cells: Some(std::array::from_fn(column)),
        }
    }
}

impl Standard {
    /// Adds the operators that it lacks.
    #[cfg(feature = "cpp")]
    pub(crate) fn extend(&mut self, operators: Vec<StandardOperator>) {
        for operator in operators {
            if self.find(&operator.name, operator.domain.as_deref()).is_none() {
                self.operators.entry(operator.name.clone()).or_default().push(operator);
            }
        }
    }

    /// The built-in list of ONNX's operators.
    #[expect(clippy::missing_panics_doc, reason = "a test reads the list")]
    pub fn onnx() -> Self {
        Self::parse(ONNX_NAME, Path::new("onnx.tsv"), ONNX).expect("the built-in list is valid")
    }

    /// The text of that list, as a registry's own may be written.
    pub fn onnx_text() -> &'static str {
        ONNX
    }

    /// The one that a registry names.
    pub(crate) fn of(registry: &Registry) -> Result<Option<Self>> {
        let Some(named) = &registry.schema.standard else { return Ok(None) };
        if named.get_ref().eq_ignore_ascii_case("onnx") {
            return Ok(Some(Self::onnx()));
        }
        let path = registry.file.resolve(named.get_ref());
        if !files::exists(&path) {
            let error = registry
                .file
                .error(named, format_args!("there is no standard or file `{}`", named.get_ref()));
            return Err(error.help("write `onnx`, or the path of a list with a name on each line"));
        }
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Self::parse(&name, &path, &text::read(&path)?.replace('\r', "\n")).map(Some)
    }

    /// A name on each line, or columns under a header that has `operator`.
    fn parse(name: &str, path: &Path, text: &str) -> Result<Self> {
        let lines = (1..)
            .zip(text.lines())
            .filter(|(_, line)| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
        let mut rows = lines
            .map(|(number, line)| (number, line.split('\t').map(unquoted).collect::<Vec<_>>()))
            .peekable();
        let header = rows
            .next_if(|(_, cells)| cells.iter().any(|cell| cell.eq_ignore_ascii_case("operator")))
            .map_or_else(|| vec!["operator"], |(_, cells)| cells);
        let mut operators = BTreeMap::<_, Vec<StandardOperator>>::new();
        for (number, cells) in rows {
            let cell = |title: &str| {
                cells
                    .get(header.iter().position(|own| own.eq_ignore_ascii_case(title))?)
                    .copied()
                    .filter(|cell| !cell.is_empty())
            };
            let versions = cell("versions")
                .into_iter()
                .flat_map(|all| all.split(','))
                .map(|version| version.trim().parse().ok());
            let name = cell("operator").filter(|name| {
                !name.contains([',', ';', ' ']) && cells.iter().skip(header.len()).all(|cell| cell.is_empty())
            });
            let (Some(name), Some(versions)) = (name, versions.collect()) else {
                return Err(Error::new("this line isn't an operator of the list").at(path, number).help("write a name on each line, or the columns of `opsheet ops standard` with tabs between them"));
            };
            let deprecated =
                cell("deprecated").is_some_and(|cell| ["yes", "true"].contains(&&*cell.to_lowercase()));
            let described = signature::COLUMNS.map(cell);
            let operator = StandardOperator {
                name: name.into(),
                domain: cell("domain").map(str::to_owned),
                versions,
                deprecated,
                functions: cell("functions")
                    .iter()
                    .flat_map(|all| all.split(','))
                    .filter_map(|version| version.trim().parse().ok())
                    .collect(),
                cells: described
                    .iter()
                    .all(Option::is_some)
                    .then(|| described.map(|cell| cell.unwrap_or_default().to_owned())),
            };
            let alike = operators.entry(name.to_owned()).or_default();
            if alike.iter().any(|other| other.domain == operator.domain) {
                return Err(Error::new(format_args!("`{name}` is listed twice")).at(path, number));
            }
            alike.push(operator);
        }
        if operators.is_empty() {
            return Err(Error::new("the list has no operator").in_file(path));
        }
        Ok(Self { name: name.to_owned(), operators })
    }

    /// Such as `ONNX 1.24.0`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// By name.
    pub fn operators(&self) -> impl Iterator<Item = &StandardOperator> {
        self.operators.values().flatten()
    }

    /// The operator of a name, in a domain if both sides have one.
    pub fn find(&self, name: &str, domain: Option<&str>) -> Option<&StandardOperator> {
        self.operators
            .get(name)?
            .iter()
            .find(|own| own.domain.as_deref().zip(domain).is_none_or(|(a, b)| a == b))
    }

    pub(crate) fn entry_of(&self, draft: &Draft) -> Option<&StandardOperator> {
        self.find(draft.standard_name.as_ref().unwrap_or(&draft.name), draft.domain.as_deref())
    }

    pub(crate) fn coverage(&self, registry: &Registry, rows: &[Operator]) -> Coverage {
        let domains: BTreeSet<_> = self.operators().map(|own| own.domain.as_deref()).collect();
        let (mut covered, mut unknown, mut used) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for row in rows {
            let (name, domain) = (row.name_in_standard(), row.domain.as_deref());
            let is_extension = || {
                Wildcard::any(&registry.schema.extensions, &row.name)
                    || domain != registry.schema.domain.as_deref() && !domains.contains(&domain)
            };
            match self.find(name, domain) {
                Some(own) => {
                    used.insert(own.domain.as_deref());
                    covered.extend((row.status != Status::Stub).then_some((own.domain.as_deref(), name)));
                }
                None => unknown.extend((!is_extension()).then_some(name)),
            }
        }
        used.extend(
            Some(registry.schema.domain.as_deref())
                .filter(|domain| domains.contains(domain))
                .or(domains.first().copied()),
        );
        let domain = |domain: Option<&str>| {
            let current = self.operators().filter(|own| own.domain.as_deref() == domain && !own.deprecated);
            let (has, lacks): (Vec<_>, Vec<_>) =
                current.map(|own| own.name.clone()).partition(|name| covered.contains(&(domain, name)));
            DomainCoverage {
                domain: domain.map(str::to_owned),
                covered: has.len(),
                total: has.len() + lacks.len(),
                missing: lacks,
            }
        };
        let nearest = |name: &str| {
            let names = || self.operators.keys().map(String::as_str);
            names()
                .find(|own| own.eq_ignore_ascii_case(&name.replace('_', "")))
                .or_else(|| text::nearest(name, names()))
                .map(str::to_owned)
        };
        Coverage {
            standard: self.name.clone(),
            domains: used.into_iter().map(domain).collect(),
            unknown: unknown
                .into_iter()
                .map(|name| Unknown { name: name.to_owned(), nearest: nearest(name) })
                .collect(),
        }
    }
}

/// A sentence for a warning.
impl std::fmt::Display for Unknown {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}` is neither in the standard nor among the registry's `extensions`", self.name)?;
        self.nearest.as_ref().map_or(Ok(()), |nearest| write!(f, "; did you mean `{nearest}`?"))
    }
}

/// A cell without the quotes that a spreadsheet may put around it.
fn unquoted(cell: &str) -> &str {
    cell.trim().strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(cell.trim())
}
