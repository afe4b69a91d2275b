//! Entries of the registry that match nothing. A mistyped one would give a quietly emptier table.

use opsheet_base::Result;
use opsheet_base::toml_file::Spanned;
use rustc_hash::FxHashSet;

use super::Walker;
use crate::registry::{CallPattern, PathPattern, Schema};

const REMEDY: &str = "check the spelling, or set `optional = true`";

/// The registry's `[[message]]` and `[[opset]]` entries.
pub(super) struct Used {
    /// The names in which their patterns end, unless one ends in a wildcard.
    pub(super) last_names: Option<FxHashSet<String>>,
    /// The positions of the entries that have matched something, and of the pattern in each.
    pub(super) carriers: FxHashSet<(usize, usize)>,
    pub(super) opset_rules: FxHashSet<usize>,
}

impl Used {
    pub(super) fn new(schema: &Schema) -> Self {
        let carriers = || schema.message.iter().map(Spanned::get_ref);
        let calls = carriers()
            .flat_map(|carrier| &*carrier.call)
            .chain(schema.opset.iter().map(|rule| &rule.get_ref().call));
        let paths = calls.map(CallPattern::path).chain(carriers().flat_map(|carrier| &*carrier.r#macro));
        let last_names = paths
            .flat_map(PathPattern::last)
            .map(|last| last.is_plain().then(|| last.text().to_owned()))
            .collect();
        Self { last_names, carriers: FxHashSet::default(), opset_rules: FxHashSet::default() }
    }
}

impl Walker<'_, '_> {
    pub(in crate::rust) fn check_all_used(&self) -> Result<()> {
        self.check_code_lists()?;
        let (schema, file) = (&self.registry.schema, &self.registry.file);
        for (index, entry) in schema.message.iter().enumerate().filter(|(_, entry)| !entry.get_ref().optional)
        {
            let calls = entry.get_ref().call.iter().map(ToString::to_string);
            let mut names =
                calls.chain(entry.get_ref().r#macro.iter().map(|name| format!("{name}!"))).enumerate();
            if let Some((_, name)) =
                names.find(|(position, _)| !self.used.carriers.contains(&(index, *position)))
            {
                return Err(file.error(entry, format_args!("no operator's code uses `{name}`")).help(REMEDY));
            }
        }
        for (index, entry) in schema.opset.iter().enumerate() {
            if !entry.get_ref().optional && !self.used.opset_rules.contains(&index) {
                return Err(file
                    .error(entry, format_args!("no operator's code uses `{}`", entry.get_ref().call))
                    .help(REMEDY));
            }
        }
        Ok(())
    }

    fn check_code_lists(&self) -> Result<()> {
        let (code, tree) = (&self.registry.schema.code, &*self.tree);
        let functions = || tree.functions(0).map(|id| tree.function_path(id));
        let trait_methods = || {
            tree.impls().iter().filter_map(|block| Some((block, &tree[block.of_trait?]))).flat_map(
                |(block, provider)| {
                    block
                        .members
                        .iter()
                        .chain(&provider.members)
                        .map(|(name, _)| self.trait_method_path(block, name))
                },
            )
        };
        let lists =
            [(&code.traits, true), (&code.run_methods, true), (&code.skip, false), (&code.stubs, false)];
        for (list, of_traits) in lists.into_iter().filter(|_| !code.optional) {
            let Some(list) = list else { continue };
            let paths = || -> Box<dyn Iterator<Item = Vec<String>>> {
                if of_traits { Box::new(trait_methods()) } else { Box::new(functions()) }
            };
            if let Some(pattern) =
                list.get_ref().iter().find(|pattern| !paths().any(|path| pattern.holds(&path)))
            {
                let noun =
                    if of_traits { "implemented trait or trait method" } else { "function, type or module" };
                let names: Vec<_> = paths().flatten().collect();
                let error =
                    self.registry.file.error(list, format_args!("the crate has no {noun} `{pattern}`"));
                return Err(error
                    .help(REMEDY)
                    .suggest(&pattern.to_string(), names.iter().map(String::as_str)));
            }
        }
        Ok(())
    }
}
