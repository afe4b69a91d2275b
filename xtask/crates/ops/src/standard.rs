//! Reads a standard's list of operators.

pub(crate) mod signature;
pub(crate) mod values;

use std::collections::BTreeMap;
use std::path::Path;

use opsheet_base::{Error, Result, files, text};

use crate::draft::Draft;
use crate::registry::Registry;

const ONNX: &str = include_str!("../standards/onnx.tsv");
const ONNX_NAME: &str = "ONNX 1.24.0";

/// The operators that some standard defines.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Standard {
    name: String,
    /// The operators by name. Those of one name are in the list's order.
    operators: BTreeMap<String, Vec<StandardOperator>>,
}

/// One operator of a standard.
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

#[cfg(feature = "cpp")]
impl StandardOperator {
    /// Builds an operator from the cells of each of its versions.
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

    /// The standard that a registry names.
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

    /// Reads a list that has a name on each line, or tab-separated columns under a header that has `operator`.
    fn parse(name: &str, path: &Path, text: &str) -> Result<Self> {
        let is_content = |line: &str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
        let mut rows = (1..)
            .zip(text.lines())
            .filter(|(_, line)| is_content(line))
            .map(|(number, line)| (number, line.split('\t').map(unquoted).collect::<Vec<_>>()))
            .peekable();

        let is_header = |cells: &[&str]| cells.iter().any(|cell| cell.eq_ignore_ascii_case("operator"));
        let header = match rows.next_if(|(_, cells)| is_header(cells)) {
            Some((_, cells)) => cells,
            None => vec!["operator"],
        };

        let mut operators = BTreeMap::<_, Vec<StandardOperator>>::new();
        for (number, cells) in rows {
            let Some(operator) = parse_row(&header, &cells) else {
                let help = "write a name on each line, or the columns of `opsheet ops standard` with tabs between them";
                return Err(Error::new("this line isn't an operator of the list")
                    .at(path, number)
                    .help(help));
            };

            let same_name = operators.entry(operator.name.clone()).or_default();
            if same_name.iter().any(|other| other.domain == operator.domain) {
                return Err(Error::new(format_args!("`{}` is listed twice", operator.name)).at(path, number));
            }
            same_name.push(operator);
        }

        if operators.is_empty() {
            return Err(Error::new("the list has no operator").in_file(path));
        }
        Ok(Self { name: name.to_owned(), operators })
    }

    /// Its name, such as `ONNX 1.24.0`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its operators, sorted by name.
    pub fn operators(&self) -> impl Iterator<Item = &StandardOperator> {
        self.operators.values().flatten()
    }

    /// Finds an operator by name. The domains are compared only if both the list and the caller give one.
    pub fn find(&self, name: &str, domain: Option<&str>) -> Option<&StandardOperator> {
        self.operators.get(name)?.iter().find(|operator| match (operator.domain.as_deref(), domain) {
            (Some(listed), Some(wanted)) => listed == wanted,
            _ => true,
        })
    }

    /// The names of its operators, sorted and without repeats.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.operators.keys().map(String::as_str)
    }

    pub(crate) fn entry_of(&self, draft: &Draft) -> Option<&StandardOperator> {
        self.find(draft.standard_name.as_ref().unwrap_or(&draft.name), draft.domain.as_deref())
    }
}

/// Reads one line of a list. Returns `None` if it is malformed.
fn parse_row(header: &[&str], cells: &[&str]) -> Option<StandardOperator> {
    let cell = |title: &str| {
        let column = header.iter().position(|heading| heading.eq_ignore_ascii_case(title))?;
        let text = *cells.get(column)?;
        if text.is_empty() { None } else { Some(text) }
    };
    let numbers = |title: &str| {
        let items = cell(title).into_iter().flat_map(|list| list.split(','));
        items.map(|item| item.trim().parse::<u32>().ok())
    };

    let name = cell("operator")?;
    let has_extra_cells = cells.iter().skip(header.len()).any(|cell| !cell.is_empty());
    if name.contains([',', ';', ' ']) || has_extra_cells {
        return None;
    }

    let signature_cells = match signature::COLUMNS.map(cell) {
        [Some(attributes), Some(inputs), Some(outputs), Some(types)] => {
            Some([attributes, inputs, outputs, types].map(str::to_owned))
        }
        _ => None,
    };
    Some(StandardOperator {
        name: name.to_owned(),
        domain: cell("domain").map(str::to_owned),
        versions: numbers("versions").collect::<Option<_>>()?,
        deprecated: cell("deprecated").is_some_and(|cell| ["yes", "true"].contains(&&*cell.to_lowercase())),
        functions: numbers("functions").flatten().collect(),
        cells: signature_cells,
    })
}

/// A cell without the quotes that a spreadsheet may put around it.
fn unquoted(cell: &str) -> &str {
    cell.trim().strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(cell.trim())
}
