//! Selects the modules of a package that a rule needs to search.

use std::collections::BTreeSet;

use opsheet_base::Result;
use opsheet_source::python::ast::{Expr, Stmt};
use opsheet_source::python::{Module, Tree};

use crate::python::syntax::last_name;
use crate::registry::{Rule, Wildcard};

/// The names by which code can use a rule's registrar.
pub(super) struct Words<'a> {
    last: Vec<Wildcard>,
    aliases: BTreeSet<&'a str>,
}

impl Words<'_> {
    pub(super) fn holds(&self, text: &str) -> bool {
        self.last.iter().any(|name| !name.is_plain() || has_word(text, name.text()))
            || self.aliases.iter().any(|alias| has_word(text, alias))
    }
}

fn has_word(text: &str, word: &str) -> bool {
    text.contains(word) && mentions(text, word) > 0
}

/// How often a text has a name as a whole word.
pub(super) fn mentions(text: &str, name: &str) -> usize {
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
    let is_whole =
        |at: usize| !text[..at].ends_with(is_in_name) && !text[at + name.len()..].starts_with(is_in_name);
    text.match_indices(name).filter(|&(at, _)| is_whole(at)).count()
}

/// Returns the modules that mention a rule's registrar, or an alias that one of those modules gives it.
pub(super) fn modules<'a>(
    tree: &Tree<'a>,
    rule: &Rule,
    last: &[Wildcard],
) -> Result<(Vec<&'a Module<'a>>, Words<'a>)> {
    let mut words = Words { last: last.to_vec(), aliases: BTreeSet::new() };
    if last.is_empty() {
        return Ok((Vec::new(), words));
    }
    loop {
        let found = tree.search(
            |file| rule.file.is_empty() || Wildcard::any(&rule.file, file),
            |text| words.holds(text),
        )?;

        let before = words.aliases.len();
        for (alias, original) in found.iter().flat_map(|module| module.body).flat_map(aliases) {
            if Wildcard::any(last, original) || words.aliases.contains(original) {
                words.aliases.insert(alias);
            }
        }
        if words.aliases.len() == before {
            return Ok((found, words));
        }
    }
}

/// Returns the aliases that a statement defines, each with the original name.
fn aliases(statement: &Stmt) -> Vec<(&str, &str)> {
    match statement {
        Stmt::ImportFrom(import) => import
            .names
            .iter()
            .filter_map(|alias| Some((alias.asname.as_ref()?.as_str(), alias.name.as_str())))
            .collect(),
        Stmt::Assign(assign) => {
            let names = assign.targets.iter().filter_map(Expr::as_name_expr);
            names.filter_map(|name| Some((name.id.as_str(), last_name(&assign.value)?))).collect()
        }
        _ => Vec::new(),
    }
}
