//! Gives the operators that a rule finds as an enum's variants the names that models use.

use opsheet_base::Result;
use opsheet_base::toml_file::Spanned;
use opsheet_source::rust::{Spellings, spellings};

use super::Occurrence;
use crate::registry::{PathPattern, Rule};
use crate::rust::frontend::Rust;

/// Renames a rule's operators. One with several spellings gets a row for each, and one without any keeps its name.
pub(super) fn apply(
    rust: &mut Rust<'_, '_>,
    rule: &Spanned<Rule>,
    position: usize,
    occurrences: &mut Vec<Occurrence>,
) -> Result<()> {
    let Some(function) = &rule.get_ref().spelling else { return Ok(()) };
    let spellings = read(rust, function)?;
    if spellings.is_empty() && !rule.get_ref().optional {
        let cause = format!("the crate has no function `{function}` whose `match` turns names into variants");
        return Err(rust.request.registry.file.error(rule, cause));
    }

    for occurrence in std::mem::take(occurrences) {
        match spellings.get(&occurrence.candidate.draft.name) {
            Some(names) if occurrence.rule == position => {
                for name in names {
                    let mut spelled = occurrence.clone();
                    spelled.candidate.draft.name.clone_from(name);
                    occurrences.push(spelled);
                }
            }
            _ => occurrences.push(occurrence),
        }
    }
    Ok(())
}

fn read(rust: &mut Rust<'_, '_>, function: &PathPattern) -> Result<Spellings> {
    let mut found = Spellings::new();
    for id in rust.tree.functions(0) {
        if function.ends(&rust.tree.function_path(id)) {
            let (_, body) = rust.tree.syntax(id)?;
            found.extend(spellings(body));
        }
    }
    Ok(found)
}
