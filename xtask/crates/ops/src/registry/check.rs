//! The mistakes in a registry that show without reading any source.

use std::collections::HashSet;

use opsheet_base::Result;
use opsheet_base::toml_file::Spanned;
use opsheet_source::rust::Pattern;

use super::{Override, Position, Registry, Rule};

impl Registry {
    pub(super) fn check(&self) -> Result<()> {
        let schema = &self.schema;
        if schema.operator.is_empty() && schema.rule.iter().all(|rule| rule.get_ref().extend) {
            let error = opsheet_base::Error::new("the registry has no operators").in_file(self.file.path());
            return Err(error.help("declare one with `[[operator]]`, or find them with `[[rule]]`"));
        }
        schema.rule.iter().try_for_each(|rule| self.check_rule(rule))?;
        schema.r#override.iter().try_for_each(|entry| self.check_override(entry))?;
        self.demand(
            &schema.operator,
            |entry| !entry.name.trim().is_empty(),
            "an operator's `name` can't be empty",
        )?;
        self.demand(
            &schema.message,
            |entry| entry.call.len() + entry.r#macro.len() > 0,
            "a `[[message]]` needs `call` or `macro`",
        )?;
        self.demand(
            &schema.opset,
            |entry| entry.min.is_some() || entry.max.is_some(),
            "an `[[opset]]` needs `min` or `max`",
        )?;
        self.demand(
            &schema.dependency,
            |entry| entry.recipe.is_some() != entry.registry.is_some(),
            "a `[[dependency]]` needs either `recipe` or `registry`",
        )?;
        if let Some(version) = &schema.source.version
            && (schema.source.package.is_none() && schema.source.module.is_none()
                || schema.source.path.is_some())
        {
            return Err(self
                .file
                .error(version, "`version` names a published crate, so it needs `crate`, or `package` for Python, and no `path`"));
        }
        self.demand(
            &schema.reword,
            |entry| !entry.text.is_empty() && !entry.sentence.trim().is_empty(),
            "`text` and `sentence` can't be empty",
        )?;
        self.demand(&schema.note, |entry| !entry.source.trim().is_empty(), "`source` can't be empty")?;
        let is_address = |link: &String| {
            link == "onnx" || link.contains("{name}") && (link.starts_with("http") || !link.contains(':'))
        };
        self.demand(
            schema.link.as_slice(),
            is_address,
            r#"`link` is "onnx", or a web address with `{name}` in it"#,
        )?;
        self.check_language()?;
        self.check_sections()
    }

    /// A key of the other language would do nothing, and the table would lack what it was meant to add.
    fn check_language(&self) -> Result<()> {
        let schema = &self.schema;
        if self.is_cpp() {
            return self.check_cpp();
        }
        let is_for_cpp = |rule: &Rule| {
            rule.r#enum.is_some()
                || rule.within.is_some()
                || rule.table.is_some()
                || rule.types.is_some()
                || rule.arguments.until.is_some()
        };
        let help = "for C++; name its `files` in `[source]`";
        self.demand(
            &schema.rule,
            |rule| !is_for_cpp(rule),
            &format!("`enum`, `within`, `table`, `types` and `until` are {help}"),
        )?;
        self.demand(&schema.variant, |_| false, &format!("`[[variant]]` is {help}"))?;
        if !schema.macros.is_empty() || !schema.source.defines.is_empty() || !schema.source.include.is_empty()
        {
            return Err(opsheet_base::Error::new(format_args!(
                "`[macros]`, `defines` and `include` are {help}"
            ))
            .in_file(self.file.path()));
        }

        if !self.is_python() {
            let help = "for Python; name its `package` in `[source]`";
            self.demand(
                &schema.rule,
                |rule| rule.arguments == super::schema::Arguments::default(),
                &format!("`arguments` is {help}"),
            )?;
            self.demand(&schema.rule, |rule| rule.versions.is_none(), &format!("`versions` is {help}"))?;
            return self.demand(
                &schema.section,
                |section| section.base.len() + section.module.len() == 0,
                &format!("`base` and `module` are {help}"),
            );
        }
        let is_pythons = |rule: &Rule| {
            rule.tuple.is_empty()
                && rule.r#macro.is_none()
                && rule.list.is_none()
                && rule.name_method.is_none()
                && rule.pattern.len() + rule.code.len() == 0
        };
        self.demand(&schema.rule, is_pythons, "`macro`, `list`, `pattern`, `tuple`, `name_method` and `code` are for Rust; a rule for Python has `dict`, `decorator`, `match` or `call`, and `arguments`")?;
        self.demand(&schema.message, |entry| entry.r#macro.is_empty(), "Python has no macros")?;
        self.demand(
            &schema.opset,
            |_| false,
            "`[[opset]]` is for Rust; give a rule's `arguments` a `version`",
        )?;
        self.demand(&schema.dependency, |_| false, "`[[dependency]]` is for Rust")
    }

    fn check_cpp(&self) -> Result<()> {
        let schema = &self.schema;
        let fits = |rule: &Rule| {
            let has_patterns = rule.pattern.len() + rule.code.len() + rule.tuple.len() > 0
                || rule.name.is_some()
                || rule.name_method.is_some();
            let is_pythons = rule.kinds().any(super::RuleKind::is_pythons)
                || rule.versions.is_some()
                || rule.arguments.since.is_some()
                || !rule.arguments.aliases.is_empty();
            !has_patterns && !is_pythons
        };
        self.demand(&schema.rule, fits, "a rule for C++ has `match`, `call`, `macro` or `list`, and says with `arguments` where its parts are")?;
        self.demand(
            &schema.rule,
            |rule| rule.r#enum.is_none() || !rule.function.is_empty(),
            "a rule with `enum` needs `function`",
        )?;
        self.demand(
            &schema.rule,
            |rule| rule.table.is_none() || rule.r#macro.is_some(),
            "`table` is for `macro` rules",
        )?;
        self.demand(&schema.dependency, |_| false, "`[[dependency]]` is for Rust")
    }

    fn demand<T>(&self, entries: &[Spanned<T>], holds: impl Fn(&T) -> bool, cause: &str) -> Result<()> {
        entries
            .iter()
            .find(|entry| !holds(entry.get_ref()))
            .map_or(Ok(()), |entry| Err(self.file.error(entry, cause)))
    }

    fn check_rule(&self, entry: &Spanned<Rule>) -> Result<()> {
        let rule = entry.get_ref();
        let fail = |cause: &str| Err(self.file.error(entry, cause));
        if rule.kinds().count() != 1 {
            return fail(
                "a rule needs exactly one of `match`, `call`, `macro` and `list`, or for Python `dict`, `decorator`, `modules`, `members` and `subclasses`",
            );
        }
        if rule.r#match.is_some() && !rule.pattern.is_empty() {
            return fail("`pattern` is for `call`, `macro` and `list` rules");
        }
        if rule.name_method.is_some() && (rule.r#match.is_some() || rule.name.is_some()) {
            return fail("`name_method` is for `call`, `macro` and `list` rules that have no `name`");
        }
        if rule.gives_domain && (!rule.extend || self.is_python()) {
            return fail("`gives_domain` is for Rust rules with `extend = true`");
        }
        let names = rule.tuple.iter().filter(|&&position| position == Position::Name).count();
        if !rule.tuple.is_empty() && (rule.r#match.is_none() || names != 1) {
            return fail(r#"`tuple` is for `match` rules, and needs "name" once"#);
        }
        let mut captures = vec!["name".to_owned()];
        for text in rule.patterns() {
            let pattern = Pattern::parse(text);
            let variables = pattern
                .map_err(|reason| self.file.error(entry, format_args!("`{text}` isn't a pattern: {reason}")))?
                .variables();
            let needed = if rule.name_method.is_some() { "code" } else { "name" };
            if rule.name.is_none() && !variables.iter().any(|variable| variable == needed) {
                return fail(&format!("the pattern `{text}` needs `${needed}`, or the rule a `name`"));
            }
            captures.extend(variables);
        }
        let mut placeholders = rule.name.iter().chain(&*rule.code).flat_map(super::Template::placeholders);
        match placeholders.find(|hole| !captures.contains(&hole.name)) {
            Some(hole) => Err(self
                .file
                .error(entry, format_args!("the rule's pattern captures nothing for `{{{}}}`", hole.name))
                .suggest(&hole.name, captures.iter().map(String::as_str))),
            None => Ok(()),
        }
    }

    fn check_override(&self, entry: &Spanned<Override>) -> Result<()> {
        match (&*entry.get_ref().name, &entry.get_ref().rename) {
            ([], _) => Err(self.file.error(entry, "an override needs the `name` of an operator")),
            (_, Some(name)) if name.trim().is_empty() => {
                Err(self.file.error(entry, "`rename` can't be empty"))
            }
            _ => Ok(()),
        }
    }

    /// Once any section is listed, naming another is taken for a typing mistake.
    fn check_sections(&self) -> Result<()> {
        let schema = &self.schema;
        let mut titles = HashSet::new();
        if let Some(again) =
            schema.section.iter().find(|section| !titles.insert(section.get_ref().title.as_str()))
        {
            return Err(self
                .file
                .error(again, format_args!("the section `{}` is listed twice", again.get_ref().title)));
        }
        titles.insert(self.default_section());
        match self
            .named_sections()
            .find(|name| !schema.section.is_empty() && !titles.contains(name.get_ref().as_str()))
        {
            Some(name) => Err(self
                .file
                .error(name, format_args!("there is no section `{}`", name.get_ref()))
                .help("list it with `[[section]]`")
                .suggest(name.get_ref(), titles)),
            None => Ok(()),
        }
    }

    /// The `section` keys of operators, rules and overrides.
    pub(crate) fn named_sections(&self) -> impl Iterator<Item = &Spanned<String>> {
        let declared = self.schema.operator.iter().map(|entry| &entry.get_ref().section);
        let found = self.schema.rule.iter().map(|entry| &entry.get_ref().section);
        let moved = self.schema.r#override.iter().map(|entry| &entry.get_ref().section);
        declared.chain(found).chain(moved).flatten()
    }

    pub(crate) fn default_section(&self) -> &str {
        self.schema.default_section.as_deref().unwrap_or("Operators")
    }
}
