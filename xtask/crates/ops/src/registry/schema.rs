//! The keys of a registry file. `docs/registry.md` describes each.

use std::path::PathBuf;

use opsheet_base::toml_file::OneOrMany;
use serde::Deserialize;
use toml::Spanned;

use super::patterns::OpsetRange;
use super::{CallPattern, Glob, PathPattern, Regex, Template};
use crate::Kind;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Schema {
    #[serde(rename = "version")]
    _version: Option<u32>,
    pub(crate) title: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) domain: Option<String>,
    pub(crate) default_section: Option<String>,
    pub(crate) require_section: bool,
    pub(crate) standard: Option<Spanned<String>>,
    pub(crate) extensions: OneOrMany<Glob>,
    pub(crate) source: SourceKeys,
    pub(crate) operator: Vec<Spanned<Declared>>,
    pub(crate) rule: Vec<Spanned<Rule>>,
    pub(crate) code: Code,
    pub(crate) message: Vec<Spanned<Carrier>>,
    pub(crate) wording: Wording,
    pub(crate) opset: Vec<Spanned<OpsetRule>>,
    pub(crate) section: Vec<Spanned<SectionRule>>,
    pub(crate) r#override: Vec<Spanned<Override>>,
    pub(crate) dependency: Vec<Spanned<Dependency>>,
    pub(crate) dispatch: Option<Dispatch>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SourceKeys {
    pub(crate) path: Option<PathBuf>,
    #[serde(rename = "crate")]
    pub(crate) package: Option<String>,
    /// A Python package.
    #[serde(rename = "package")]
    pub(crate) module: Option<String>,
    pub(crate) distribution: Option<String>,
    pub(crate) version: Option<Spanned<String>>,
    pub(crate) root: Option<PathBuf>,
    pub(crate) exclude: OneOrMany<Glob>,
}

/// An `[[operator]]`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Declared {
    pub(crate) name: String,
    pub(crate) domain: Option<String>,
    pub(crate) standard_name: Option<String>,
    pub(crate) section: Option<Spanned<String>>,
    pub(crate) handler: Option<Spanned<String>>,
    pub(crate) opsets: Option<OpsetRange>,
    #[serde(default)]
    pub(crate) features: OneOrMany<String>,
    #[serde(default)]
    pub(crate) notes: OneOrMany<String>,
    #[serde(default)]
    pub(crate) limitations: OneOrMany<String>,
    pub(crate) stub: Option<bool>,
    #[serde(default)]
    pub(crate) optional: bool,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Rule {
    pub(crate) r#match: Option<String>,
    pub(crate) call: Option<CallPattern>,
    pub(crate) r#macro: Option<PathPattern>,
    pub(crate) list: Option<PathPattern>,
    pub(crate) dict: Option<PathPattern>,
    pub(crate) decorator: Option<PathPattern>,
    pub(crate) arguments: Arguments,
    pub(crate) file: OneOrMany<Glob>,
    pub(crate) function: OneOrMany<PathPattern>,
    pub(crate) pattern: OneOrMany<String>,
    pub(crate) tuple: Vec<Position>,
    pub(crate) name: Option<Template>,
    pub(crate) name_method: Option<String>,
    pub(crate) code: OneOrMany<Template>,
    pub(crate) domain: Option<String>,
    pub(crate) section: Option<Spanned<String>>,
    pub(crate) extend: bool,
    pub(crate) partial: bool,
    pub(crate) optional: bool,
}

/// Where a Python registration has each of its parts: a parameter's name, a position, or `.attribute` of the code.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Arguments {
    pub(crate) name: Option<String>,
    pub(crate) aliases: OneOrMany<String>,
    pub(crate) code: Option<String>,
    pub(crate) domain: Option<String>,
    pub(crate) version: Option<String>,
    pub(crate) since: Option<String>,
}

/// What one place of a matched tuple holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Position {
    Name,
    Domain,
    Opset,
    #[serde(rename = "_")]
    Other,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum RuleKind<'r> {
    Match(&'r str),
    Call(&'r CallPattern),
    Macro(&'r PathPattern),
    List(&'r PathPattern),
    #[cfg_attr(not(feature = "python"), expect(dead_code))]
    Dict(&'r PathPattern),
    #[cfg_attr(not(feature = "python"), expect(dead_code))]
    Decorator(&'r PathPattern),
}

impl Rule {
    /// A checked rule has exactly one.
    pub(crate) fn kinds(&self) -> impl Iterator<Item = RuleKind<'_>> {
        let kinds = [
            self.r#match.as_deref().map(RuleKind::Match),
            self.call.as_ref().map(RuleKind::Call),
            self.r#macro.as_ref().map(RuleKind::Macro),
            self.list.as_ref().map(RuleKind::List),
            self.dict.as_ref().map(RuleKind::Dict),
            self.decorator.as_ref().map(RuleKind::Decorator),
        ];
        kinds.into_iter().flatten()
    }

    /// The patterns that a call's arguments or a list's items are tried against.
    pub(crate) fn patterns(&self) -> Vec<&str> {
        match &*self.pattern {
            [] if self.r#match.is_some() => Vec::new(),
            [] if self.list.is_some() => {
                vec!["($name:expr $(, $code:expr)+)", "$name:tt $(=> $code:expr)?", "$name:expr"]
            }
            [] if self.name_method.is_some() => vec!["$code:expr"],
            [] => vec!["$name:expr $(, $code:expr)*"],
            given => given.iter().map(String::as_str).collect(),
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Code {
    pub(crate) traits: Option<Spanned<OneOrMany<PathPattern>>>,
    pub(crate) run_methods: Option<Spanned<OneOrMany<PathPattern>>>,
    pub(crate) name_fields: OneOrMany<String>,
    pub(crate) skip: Option<Spanned<OneOrMany<PathPattern>>>,
    pub(crate) stubs: Option<Spanned<OneOrMany<PathPattern>>>,
    pub(crate) optional: bool,
}

/// Whether a list of `[code]` names the item at `path`, or what holds it.
pub(crate) fn lists(
    list: Option<&Spanned<OneOrMany<PathPattern>>>,
    path: impl FnOnce() -> Vec<String>,
) -> bool {
    list.is_some_and(|list| {
        let path = path();
        list.get_ref().iter().any(|pattern| pattern.holds(&path))
    })
}

/// A `[[message]]`: something that carries one.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Carrier {
    pub(crate) call: OneOrMany<CallPattern>,
    pub(crate) r#macro: OneOrMany<PathPattern>,
    pub(crate) text: Option<Template>,
    pub(crate) kind: Option<Kind>,
    pub(crate) default: Option<Kind>,
    pub(crate) optional: bool,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Wording {
    pub(crate) hide: OneOrMany<Regex>,
    pub(crate) limitation: OneOrMany<Regex>,
    pub(crate) validation: OneOrMany<Regex>,
    pub(crate) invariant: OneOrMany<Regex>,
    pub(crate) default: Option<Kind>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OpsetRule {
    pub(crate) call: CallPattern,
    pub(crate) min: Option<Template>,
    pub(crate) max: Option<Template>,
    #[serde(default)]
    pub(crate) optional: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SectionRule {
    pub(crate) title: String,
    pub(crate) description: Option<String>,
    #[serde(default)]
    pub(crate) order: i64,
    #[serde(default)]
    pub(crate) operators: OneOrMany<Glob>,
    #[serde(default)]
    pub(crate) domain: OneOrMany<Glob>,
    #[serde(default)]
    pub(crate) file: OneOrMany<Glob>,
    #[serde(default)]
    pub(crate) base: OneOrMany<PathPattern>,
    #[serde(default)]
    pub(crate) module: OneOrMany<PathPattern>,
    #[serde(default)]
    pub(crate) optional: bool,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Override {
    pub(crate) name: OneOrMany<Glob>,
    pub(crate) domain: Option<String>,
    pub(crate) exclude: bool,
    pub(crate) rename: Option<String>,
    pub(crate) new_domain: Option<String>,
    pub(crate) standard_name: Option<String>,
    pub(crate) section: Option<Spanned<String>>,
    pub(crate) opsets: Option<OpsetRange>,
    pub(crate) features: Option<OneOrMany<String>>,
    pub(crate) notes: OneOrMany<String>,
    pub(crate) limitations: OneOrMany<String>,
    pub(crate) stub: Option<bool>,
    pub(crate) code: OneOrMany<String>,
    pub(crate) replace_code: bool,
    pub(crate) wording: Wording,
    pub(crate) optional: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Dependency {
    #[serde(rename = "crate")]
    pub(crate) package: String,
    pub(crate) recipe: Option<String>,
    pub(crate) registry: Option<PathBuf>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Dispatch {
    pub(crate) r#type: Spanned<String>,
}
