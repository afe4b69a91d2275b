//! Finds the mistakes in a registry that show without reading any source.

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

        for rule in &schema.rule {
            self.check_rule(rule)?;
        }
        for entry in &schema.r#override {
            self.check_override(entry)?;
        }
        self.check_required_keys()?;
        self.check_language()?;
        self.check_sections()
    }

    fn check_required_keys(&self) -> Result<()> {
        let schema = &self.schema;
        self.require(
            &schema.operator,
            |entry| !entry.name.trim().is_empty(),
            "an operator's `name` can't be empty",
        )?;
        self.require(
            &schema.message,
            |entry| entry.call.len() + entry.r#macro.len() > 0,
            "a `[[message]]` needs `call` or `macro`",
        )?;
        self.require(
            &schema.opset,
            |entry| entry.min.is_some() || entry.max.is_some(),
            "an `[[opset]]` needs `min` or `max`",
        )?;
        self.require(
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
        self.require(
            &schema.reword,
            |entry| !entry.text.is_empty() && !entry.sentence.trim().is_empty(),
            "`text` and `sentence` can't be empty",
        )?;
        self.require(&schema.note, |entry| !entry.source.trim().is_empty(), "`source` can't be empty")?;

        let is_address = |link: &String| {
            link == "onnx" || link.contains("{name}") && (link.starts_with("http") || !link.contains(':'))
        };
        self.require(
            schema.link.as_slice(),
            is_address,
            r#"`link` is "onnx", or a web address with `{name}` in it"#,
        )
    }

    /// A key of the other language would do nothing, and the table would lack what it was meant to add.
    fn check_language(&self) -> Result<()> {
        if self.is_cpp() {
            return self.check_cpp();
        }
        self.check_no_cpp_keys()?;
        if self.is_python() { self.check_python() } else { self.check_rust() }
    }

    fn check_no_cpp_keys(&self) -> Result<()> {
        let schema = &self.schema;
        let is_for_cpp = |rule: &Rule| {
            rule.r#enum.is_some()
                || rule.within.is_some()
                || rule.table.is_some()
                || rule.types.is_some()
                || rule.arguments.until.is_some()
        };
        let help = "for C++; name its `files` in `[source]`";
        self.require(
            &schema.rule,
            |rule| !is_for_cpp(rule),
            &format!("`enum`, `within`, `table`, `types` and `until` are {help}"),
        )?;
        self.require(&schema.variant, |_| false, &format!("`[[variant]]` is {help}"))?;
        if !schema.macros.is_empty() || !schema.source.defines.is_empty() || !schema.source.include.is_empty()
        {
            return Err(opsheet_base::Error::new(format_args!(
                "`[macros]`, `defines` and `include` are {help}"
            ))
            .in_file(self.file.path()));
        }
        Ok(())
    }

    fn check_rust(&self) -> Result<()> {
        let schema = &self.schema;
        let help = "for Python; name its `package` in `[source]`";
        self.require(
            &schema.rule,
            |rule| rule.arguments == super::schema::Arguments::default(),
            &format!("`arguments` is {help}"),
        )?;
        self.require(&schema.rule, |rule| rule.versions.is_none(), &format!("`versions` is {help}"))?;
        self.require(&schema.rule, |rule| rule.key.is_none(), &format!("`key` is {help}"))?;
        self.require(
            &schema.section,
            |section| section.base.len() + section.module.len() == 0,
            &format!("`base` and `module` are {help}"),
        )
    }

    fn check_python(&self) -> Result<()> {
        let schema = &self.schema;
        let fits_python = |rule: &Rule| {
            rule.tuple.is_empty()
                && rule.r#macro.is_none()
                && rule.list.is_none()
                && rule.name_method.is_none()
                && rule.spelling.is_none()
                && rule.pattern.len() + rule.code.len() == 0
        };
        self.require(&schema.rule, fits_python, "`macro`, `list`, `pattern`, `tuple`, `name_method`, `spelling` and `code` are for Rust; a rule for Python has `dict`, `decorator`, `match` or `call`, and `arguments`")?;
        self.require(&schema.message, |entry| entry.r#macro.is_empty(), "Python has no macros")?;
        self.require(
            &schema.opset,
            |_| false,
            "`[[opset]]` is for Rust; give a rule's `arguments` a `version`",
        )?;
        self.require(&schema.dependency, |_| false, "`[[dependency]]` is for Rust")
    }

    fn check_cpp(&self) -> Result<()> {
        let schema = &self.schema;
        let fits = |rule: &Rule| {
            let has_patterns = rule.pattern.len() + rule.code.len() + rule.tuple.len() > 0
                || rule.name.is_some()
                || rule.name_method.is_some()
                || rule.spelling.is_some();
            let has_python_keys = rule.kinds().any(super::RuleKind::is_python_only)
                || rule.versions.is_some()
                || rule.key.is_some()
                || rule.arguments.since.is_some()
                || !rule.arguments.aliases.is_empty();
            !has_patterns && !has_python_keys
        };
        self.require(&schema.rule, fits, "a rule for C++ has `match`, `call`, `macro` or `list`, and says with `arguments` where its parts are")?;
        self.require(
            &schema.rule,
            |rule| rule.r#enum.is_none() || !rule.function.is_empty(),
            "a rule with `enum` needs `function`",
        )?;
        self.require(
            &schema.rule,
            |rule| rule.table.is_none() || rule.r#macro.is_some(),
            "`table` is for `macro` rules",
        )?;
        self.require(&schema.dependency, |_| false, "`[[dependency]]` is for Rust")
    }

    /// Fails at the first entry that isn't valid.
    fn require<T>(&self, entries: &[Spanned<T>], is_valid: impl Fn(&T) -> bool, cause: &str) -> Result<()> {
        for entry in entries {
            if !is_valid(entry.get_ref()) {
                return Err(self.file.error(entry, cause));
            }
        }
        Ok(())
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
        if rule.spelling.is_some() && (rule.r#match.is_none() || rule.name.is_some()) {
            return fail("`spelling` is for `match` rules that have no `name`");
        }
        if rule.gives_domain && (!rule.extend || self.is_python()) {
            return fail("`gives_domain` is for Rust rules with `extend = true`");
        }

        let names = rule.tuple.iter().filter(|&&position| position == Position::Name).count();
        if !rule.tuple.is_empty() && (rule.r#match.is_none() || names != 1) {
            return fail(r#"`tuple` is for `match` rules, and needs "name" once"#);
        }
        self.check_patterns(entry)
    }

    /// A rule's patterns must capture the operator's name, and everything that its templates use.
    fn check_patterns(&self, entry: &Spanned<Rule>) -> Result<()> {
        let rule = entry.get_ref();
        let required = if rule.name_method.is_some() { "code" } else { "name" };

        let mut captures = vec!["name".to_owned()];
        for text in rule.patterns() {
            let pattern = Pattern::parse(text).map_err(|reason| {
                self.file.error(entry, format_args!("`{text}` isn't a pattern: {reason}"))
            })?;
            let variables = pattern.variables();
            if rule.name.is_none() && !variables.iter().any(|variable| variable == required) {
                let cause = format!("the pattern `{text}` needs `${required}`, or the rule a `name`");
                return Err(self.file.error(entry, cause));
            }
            captures.extend(variables);
        }

        for placeholder in rule.name.iter().chain(&*rule.code).flat_map(super::Template::placeholders) {
            let name = &placeholder.name;
            if !captures.contains(name) {
                let cause = format!("the rule's pattern captures nothing for `{{{name}}}`");
                return Err(self.file.error(entry, cause).suggest(name, captures.iter().map(String::as_str)));
            }
        }
        Ok(())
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
        if self.schema.section.is_empty() {
            return Ok(());
        }

        let mut titles = HashSet::new();
        for section in &self.schema.section {
            let title = section.get_ref().title.as_str();
            if !titles.insert(title) {
                return Err(self.file.error(section, format_args!("the section `{title}` is listed twice")));
            }
        }
        titles.insert(self.default_section());

        for key in self.named_sections() {
            let title = key.get_ref().as_str();
            if !titles.contains(title) {
                let error = self.file.error(key, format_args!("there is no section `{title}`"));
                return Err(error.help("list it with `[[section]]`").suggest(title, titles));
            }
        }
        Ok(())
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
