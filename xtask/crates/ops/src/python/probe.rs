//! Tries rules on a package that is already parsed, and returns only the names that they find.

use std::path::Path;

use opsheet_base::Result;
use opsheet_engine::{Kind, Value};
use opsheet_source::python::Tree;

use super::definitions::Class;
use super::find;
use super::frontend::Python;
use crate::read::{Detail, Request};
use crate::{Registry, operators};

/// What some rules find.
pub struct Probed {
    /// The names.
    pub registered: Vec<Registered>,
    /// The number of registrations that can't be read.
    pub unread: usize,
}

/// One name that a rule finds.
pub struct Registered {
    /// The name.
    pub name: String,
    /// The file that registers it, as a rule's `file` names it.
    pub file: String,
    /// The line in that file.
    pub line: usize,
    /// Whether it is given something that could be run, and no constant.
    pub has_code: bool,
    /// The file and line of that code, if it is the package's.
    pub code_place: Option<(String, usize)>,
    /// The methods that its class defines itself.
    pub methods: Vec<String>,
    /// The dotted names of the classes that its class inherits from, the nearest first.
    pub bases: Vec<String>,
}

/// Applies the rules of a registry's text, and follows no operator's code.
///
/// # Errors
/// When the registry has a mistake, or a rule fails.
pub fn probe(tree: &Tree<'_>, registry: &str) -> Result<Probed> {
    let registry = Registry::parse(registry, "ops.toml")?;
    let request =
        Request { registry: &registry, base: Path::new(""), explain: &[], detail: Detail::Limitations };
    let mut python = Python::new(tree, request);
    let entries = find::find(&mut python, &mut operators::engine(&registry))?;

    let mut registered = Vec::new();
    for entry in entries {
        let class = entry.code.first().and_then(|code| python.class_of(code));
        let ancestors = class.map(|class| python.ancestors(class)).unwrap_or_default();
        let is_class = entry.code.first().is_some_and(|code| python.entity(code).is_some());
        let defining_class = if is_class { class } else { None };
        let methods = defining_class.into_iter().flat_map(Class::methods);

        let mut place = entry.code.first().and_then(|code| python.place_of(code));
        // The method for one opset is reported at its class.
        if let Some(class) = class
            && entry.rule.versions.is_some()
        {
            place = Some((class.module, class.module.line(&class.definition.name)));
        }

        registered.push(Registered {
            name: entry.name,
            file: entry.module.file.to_owned(),
            line: entry.line,
            has_code: entry.code.iter().any(could_be_run),
            code_place: place.map(|(module, line)| (module.file.to_owned(), line)),
            methods: methods.map(|method| method.name.to_string()).collect(),
            bases: ancestors.iter().skip(1).map(|ancestor| ancestor.path().join(".")).collect(),
        });
    }
    Ok(Probed { registered, unread: python.unread.len() })
}

fn could_be_run(value: &Value) -> bool {
    match &value.kind {
        Kind::List(items) => items.iter().any(could_be_run),
        Kind::Map(entries) => entries.iter().any(|entry| could_be_run(&entry.value)),
        Kind::Text(_) | Kind::Integer(_) | Kind::Float(_) | Kind::None(_) | Kind::Test(_) => false,
        _ => true,
    }
}
