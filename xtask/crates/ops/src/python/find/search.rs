//! Which of a package's modules a rule needs to look through.

use std::collections::BTreeSet;

use opsheet_base::Result;
use opsheet_source::python::Module;
use opsheet_source::python::ast::{Expr, Stmt};

use crate::python::evaluate::Evaluator;
use crate::registry::{Rule, Wildcard};

/// Those that hold the name of a rule's registrar, or an alias that one of them gives it.
pub(super) fn modules<'a>(
    evaluator: &Evaluator<'a, '_>,
    rule: &Rule,
    last: &[Wildcard],
) -> Result<Vec<&'a Module<'a>>> {
    let mut aliases = BTreeSet::new();
    loop {
        let holds = |text: &str| {
            last.iter().any(|name| !name.is_plain() || text.contains(name.text()))
                || aliases.iter().any(|alias| text.contains(alias))
        };
        let found =
            evaluator.tree.search(|file| rule.file.is_empty() || Wildcard::any(&rule.file, file), holds)?;
        let before = aliases.len();
        for statement in found.iter().flat_map(|module| module.body) {
            let pairs: Vec<_> = match statement {
                Stmt::ImportFrom(import) => import
                    .names
                    .iter()
                    .filter_map(|one| Some((one.asname.as_ref()?.as_str(), one.name.as_str())))
                    .collect(),
                Stmt::Assign(assign) => {
                    let original = match &*assign.value {
                        Expr::Name(name) => name.id.as_str(),
                        Expr::Attribute(attribute) => attribute.attr.as_str(),
                        _ => continue,
                    };
                    assign
                        .targets
                        .iter()
                        .filter_map(Expr::as_name_expr)
                        .map(|name| (name.id.as_str(), original))
                        .collect()
                }
                _ => continue,
            };
            for (alias, original) in pairs {
                aliases
                    .extend((Wildcard::any(last, original) || aliases.contains(original)).then_some(alias));
            }
        }
        if aliases.len() == before {
            return Ok(found);
        }
    }
}
