//! The keys of a registry file. Their comments become the JSON Schema and the tables of `docs/reference/registry.md`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use opsheet_base::toml_file::{OneOrMany, Spanned};
use serde::Deserialize;

use super::node::{Accessors, Models, Types};
use super::page::{ColumnRule, Note, Reword};
use super::patterns::{Affixes, NamePattern, OpsetRange, VersionPattern};
use super::{CallPattern, PathPattern, Regex, Template, Wildcard};
use crate::{Kind, Layout};

/// A registry of operators.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Schema {
    /// The format of this file. It is 1 unless given.
    #[serde(rename = "version")]
    _version: Option<u32>,
    /// The page's heading.
    pub(crate) title: Option<String>,
    /// A paragraph below the heading.
    pub(crate) description: Option<String>,
    /// The domain of operators that name none.
    pub(crate) domain: Option<String>,
    /// The section of operators that no other section takes. It is `Operators` unless given.
    pub(crate) default_section: Option<String>,
    /// Makes an operator that no section takes an error.
    pub(crate) require_section: bool,
    /// The list to measure coverage against: `onnx`, or a file with a name on each line.
    pub(crate) standard: Option<Spanned<String>>,
    /// Globs of the operators that are known to be outside the standard.
    pub(crate) extensions: OneOrMany<Wildcard>,
    /// How the page is laid out, unless a command or `opsheet.toml` says otherwise.
    pub(crate) layout: Layout,
    /// Makes each name in the standard a link: `"onnx"` for ONNX's specification, or an address with `{name}` in it.
    pub(crate) link: Option<Spanned<String>>,
    /// Where the code is.
    pub(crate) source: SourceKeys,
    /// Declares one operator.
    pub(crate) operator: Vec<Spanned<Declared>>,
    /// Finds operators in the source.
    pub(crate) rule: Vec<Spanned<Rule>>,
    /// Says which code is followed.
    pub(crate) code: Code,
    /// Macros of C++ that replace the source's own, as in `"LOG(level)" = "log"`.
    pub(crate) macros: BTreeMap<String, String>,
    /// One way in which a C++ runtime is set up.
    pub(crate) variant: Vec<Spanned<Variant>>,
    /// Says which calls and fields read the node.
    pub(crate) accessors: Option<Spanned<Accessors>>,
    /// Says how the runtime holds a model's types.
    pub(crate) types: Types,
    /// Says how the runtime loads a model.
    pub(crate) models: Models,
    /// Replaces the sentence of a message.
    pub(crate) reword: Vec<Spanned<Reword>>,
    /// Adds a note that holds as long as some source is there.
    pub(crate) note: Vec<Spanned<Note>>,
    /// Adds a column to the page.
    pub(crate) column: Vec<Spanned<ColumnRule>>,
    /// Names something that carries a message.
    pub(crate) message: Vec<Spanned<Carrier>>,
    /// Decides the kind of a message from its text.
    pub(crate) wording: Wording,
    /// Names a call that gives an operator's opsets.
    pub(crate) opset: Vec<Spanned<OpsetRule>>,
    /// A heading over some operators.
    pub(crate) section: Vec<Spanned<SectionRule>>,
    /// Corrects what was found.
    pub(crate) r#override: Vec<Spanned<Override>>,
    /// Adds the limits of a crate that a model must get through first.
    pub(crate) dependency: Vec<Spanned<Dependency>>,
    /// Asks for a generated dispatcher.
    pub(crate) dispatch: Option<Dispatch>,
}

/// Where the code is.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SourceKeys {
    /// For `ops verify`: where Python has the table when it runs, as `MODULE:EXPRESSION`.
    pub(crate) table: Option<String>,
    /// The package's folder, from this file. By default it is this file's folder.
    pub(crate) path: Option<PathBuf>,
    /// The crate's name. If the folder is a workspace, the crate is looked for among its members, and up to three levels down.
    #[serde(rename = "crate")]
    pub(crate) package: Option<String>,
    /// The dotted name of a Python package, which is looked for in `path`, and in `src` and `python` there. With
    /// `""`, all of `path` is searched.
    #[serde(rename = "package")]
    pub(crate) module: Option<String>,
    /// The name under which a Python package is published. By default it is the package's first name.
    pub(crate) distribution: Option<String>,
    /// A published version to read instead of a `path`. It needs `crate` or `package`.
    pub(crate) version: Option<Spanned<String>>,
    /// The crate's root file, from the package. By default it is the library's, or else `src/main.rs`.
    pub(crate) root: Option<PathBuf>,
    /// Globs of files not to read, with the modules inside them. They may be missing, as generated files are.
    pub(crate) exclude: OneOrMany<Wildcard>,
    /// Globs of the dependencies into which calls are followed. By default these are the ones with a `path`.
    pub(crate) siblings: Option<Spanned<OneOrMany<Wildcard>>>,
    /// Globs of the C and C++ files whose code is followed, headers too. It makes this a registry for C++.
    pub(crate) files: OneOrMany<Wildcard>,
    /// The folders in which C++ finds its headers. Without any, a header is looked for by the end of its path.
    pub(crate) include: OneOrMany<PathBuf>,
    /// The flags of the C++ build that is described, as `NAME` or `NAME=VALUE`.
    pub(crate) defines: OneOrMany<String>,
}

/// One way in which a C++ runtime is set up. With several, a limit that not all have names those that do.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(not(feature = "cpp"), expect(dead_code))]
#[serde(deny_unknown_fields)]
pub(crate) struct Variant {
    /// What the page calls it.
    pub(crate) name: String,
    /// What the variables, fields and functions of these names give: a truth value, a number or a string.
    #[cfg_attr(feature = "schema", schemars(with = "BTreeMap<String, serde_json::Value>"))]
    pub(crate) values: BTreeMap<String, toml::Value>,
}

/// An operator that is declared here.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Declared {
    /// Its name.
    pub(crate) name: String,
    /// Its domain.
    pub(crate) domain: Option<String>,
    /// Its name in the standard, if that differs.
    pub(crate) standard_name: Option<String>,
    /// The title of its section.
    pub(crate) section: Option<Spanned<String>>,
    /// The function, method, type or constant whose code to follow, from the crate's root. It must exist.
    pub(crate) handler: Option<Spanned<String>>,
    /// Opsets, written as `"13+"`, `"7-12"`, `"9"` or `"1-5, 13+"`.
    pub(crate) opsets: Option<OpsetRange>,
    /// The Cargo features that it needs. The handler's own `cfg` is added.
    #[serde(default)]
    pub(crate) features: OneOrMany<String>,
    /// Text for the Notes column.
    #[serde(default)]
    pub(crate) notes: OneOrMany<String>,
    /// Limitations that no message states.
    #[serde(default)]
    pub(crate) limitations: OneOrMany<String>,
    /// Whether it is a stub, instead of what the code shows.
    pub(crate) stub: Option<bool>,
    /// Leaves the operator out if its handler doesn't exist.
    #[serde(default)]
    pub(crate) optional: bool,
}

/// A way to find operators. It has one of `match`, `call`, `macro`, `list`, `dict` and `decorator`.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "each is a key of the file")]
pub(crate) struct Rule {
    /// The value whose `match` has an arm for each operator. In Python, the value that is tested.
    pub(crate) r#match: Option<String>,
    /// The call that registers an operator.
    pub(crate) call: Option<CallPattern>,
    /// The path of a macro that is called once for each operator.
    pub(crate) r#macro: Option<PathPattern>,
    /// The path of a macro call, constant or call that lists the operators.
    pub(crate) list: Option<PathPattern>,
    /// The Python dictionary whose keys are the operators.
    pub(crate) dict: Option<PathPattern>,
    /// The Python decorator that registers an operator.
    pub(crate) decorator: Option<PathPattern>,
    /// Python modules that are loaded by the operator's name, which is the `*` in `package.ops.*`.
    pub(crate) modules: Option<NamePattern>,
    /// The same for the functions and classes of a module, or the methods of a class, as in `package.Parser.convert_*`.
    pub(crate) members: Option<NamePattern>,
    /// The Python class whose subclasses are the operators. With `members`, it keeps only those.
    pub(crate) subclasses: Option<PathPattern>,
    /// How the Python code for each opset is named: methods as `version_{opset}`, or operators as `{name}_{opset}`.
    pub(crate) versions: Option<VersionPattern>,
    /// For `match` in C++: the enum of all operators. Those that no `case` names count too, unless the function refuses them.
    pub(crate) r#enum: Option<String>,
    /// For `match` in C++: the name in another rule's enum that represents all operators of this rule.
    pub(crate) within: Option<String>,
    /// For `macro` in C++: the arrays that list the kernels. One counts only if a name that its macro pastes is in there.
    pub(crate) table: Option<PathPattern>,
    /// In C++: the call among a registration's arguments that takes the name of a type constraint and its types.
    pub(crate) types: Option<String>,
    /// Where a registration in Python or C++ has each of its parts.
    pub(crate) arguments: Arguments,
    /// Globs of the only files to look in.
    pub(crate) file: OneOrMany<Wildcard>,
    /// Paths of the only functions to look in.
    pub(crate) function: OneOrMany<PathPattern>,
    /// How to read a call or a list's item. With several, the first that fits is used.
    pub(crate) pattern: OneOrMany<String>,
    /// What each place of a matched tuple holds.
    pub(crate) tuple: Vec<Position>,
    /// A template for the name, if that isn't `$name`.
    pub(crate) name: Option<Template>,
    /// The key under which Python looks an operator up, if that adds to its name, as in `*Node`.
    pub(crate) key: Option<Affixes>,
    /// The Rust function whose `match` turns a model's names into the variants that the rule finds.
    pub(crate) spelling: Option<PathPattern>,
    /// A method of the registered value that returns its name as a constant, as `op_type` may for
    /// `reg.add(Box::new(MatMulOp))`. The default pattern is then `$code:expr`.
    pub(crate) name_method: Option<String>,
    /// Templates for the paths of functions or types that are the operator's code. One must exist. `Self` is the type of
    /// the method that the rule matches in.
    pub(crate) code: OneOrMany<Template>,
    /// The domain of every operator that the rule finds.
    pub(crate) domain: Option<String>,
    /// The section of every operator that the rule finds.
    pub(crate) section: Option<Spanned<String>>,
    /// Adds the code to the operators of the same names, and finds no new ones.
    pub(crate) extend: bool,
    /// With `extend`, moves an operator into the domain that is captured here, unless that domain has one of its name.
    pub(crate) gives_domain: bool,
    /// Goes on past the places whose names can't be read, such as `name if name.starts_with("Reduce")`, and says where
    /// they are. Without it they are errors.
    pub(crate) partial: bool,
    /// Allows the rule to match nothing.
    pub(crate) optional: bool,
}

/// Where a registration has each of its parts: a parameter's name, a position, or in Python `.attribute` of the code. In
/// C++ there may be several names with `|` between them.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Arguments {
    /// A name, or a list of them. `".__name__"` is the function's own, and `"*"` every position. By default it is the
    /// first argument, or all that the registrar takes as `*names`, or else the function's name.
    pub(crate) name: Option<String>,
    /// More names for the operator.
    pub(crate) aliases: OneOrMany<String>,
    /// The function or class. By default it is what is decorated, or else each argument that is one.
    pub(crate) code: Option<String>,
    /// The domain. By default it is the rule's.
    pub(crate) domain: Option<String>,
    /// The opset from which it holds, until the registry's standard changes the operator.
    pub(crate) version: Option<String>,
    /// The opset from which it holds, until the next registration.
    pub(crate) since: Option<String>,
    /// In C++, the last version of the operator for which it holds.
    pub(crate) until: Option<String>,
}

/// What one place of a matched tuple holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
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
    #[cfg_attr(not(feature = "python"), expect(dead_code))]
    Modules(&'r NamePattern),
    #[cfg_attr(not(feature = "python"), expect(dead_code))]
    Members(&'r NamePattern),
    #[cfg_attr(not(feature = "python"), expect(dead_code))]
    Subclasses(&'r PathPattern),
}

impl RuleKind<'_> {
    /// Whether only Python has it.
    pub(crate) fn is_python_only(self) -> bool {
        !matches!(self, Self::Match(_) | Self::Call(_) | Self::Macro(_) | Self::List(_))
    }
}

impl Rule {
    /// The kinds that its keys ask for. A valid rule has exactly one.
    pub(crate) fn kinds(&self) -> impl Iterator<Item = RuleKind<'_>> {
        let kinds = [
            self.r#match.as_deref().map(RuleKind::Match),
            self.call.as_ref().map(RuleKind::Call),
            self.r#macro.as_ref().map(RuleKind::Macro),
            self.list.as_ref().map(RuleKind::List),
            self.dict.as_ref().map(RuleKind::Dict),
            self.decorator.as_ref().map(RuleKind::Decorator),
            self.modules.as_ref().map(RuleKind::Modules),
            self.members.as_ref().map(RuleKind::Members),
            self.subclasses.as_ref().filter(|_| self.members.is_none()).map(RuleKind::Subclasses),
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

/// Which code is followed.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Code {
    /// Paths of the traits, or `Trait::method`, to follow from a type to its `impl` blocks. By default these are those
    /// that the runtime may call, apart from the standard library's.
    pub(crate) traits: Option<Spanned<OneOrMany<PathPattern>>>,
    /// Names of the trait methods that run an operator. If one always fails, the operator is a stub.
    pub(crate) run_methods: Option<Spanned<OneOrMany<PathPattern>>>,
    /// The name of a followed trait method that returns the most inputs that the runtime lets a node have.
    pub(crate) max_inputs: Option<String>,
    /// Fields or methods of a node that give its operator's name. `op_type`, and what a `match` rule is on, always
    /// do.
    pub(crate) name_fields: OneOrMany<String>,
    /// Paths of functions, types or modules that calls aren't followed into, such as generic attribute getters.
    pub(crate) skip: Option<Spanned<OneOrMany<PathPattern>>>,
    /// Paths of handlers that make an operator a stub.
    pub(crate) stubs: Option<Spanned<OneOrMany<PathPattern>>>,
    /// Says that the runtime refuses a node with an attribute that its operator doesn't read.
    pub(crate) refuses_unread_attributes: bool,
    /// Says that the runtime gives a node the standard's default for each attribute that it leaves out.
    pub(crate) fills_defaults: bool,
    /// Globs of the C++ types through which code is given the node. By default their names end in `Node`, `NodeProto`,
    /// `Context` or `KernelInfo`.
    pub(crate) node_types: OneOrMany<Wildcard>,
    /// Globs of the C++ classes that are made from an element type, and whose methods call a template for that type.
    pub(crate) dispatchers: OneOrMany<Wildcard>,
    /// What a C++ function or flag says of its arguments, or else of the device, as it follows "must": `{ is_dense = "have no
    /// gaps" }`. A whole sentence with "must" is used as it is.
    pub(crate) properties: BTreeMap<String, String>,
    /// Allows these paths, and `siblings`, to match nothing.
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

/// Something that carries a message.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Carrier {
    /// The calls that carry one.
    pub(crate) call: OneOrMany<CallPattern>,
    /// Paths of the macros that carry one. Naming a built-in macro such as `panic` sets its text or kind.
    pub(crate) r#macro: OneOrMany<PathPattern>,
    /// A template. Without one, the text is a macro's format string, or the text of the error.
    pub(crate) text: Option<Template>,
    /// The message's kind.
    pub(crate) kind: Option<Kind>,
    /// The kind when the wording doesn't tell, instead of `kind`.
    pub(crate) default: Option<Kind>,
    /// Allows no operator to use it.
    pub(crate) optional: bool,
}

/// Regular expressions that decide a message's kind.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Wording {
    /// Drops the messages that match.
    pub(crate) hide: OneOrMany<Regex>,
    /// Makes them limitations.
    pub(crate) limitation: OneOrMany<Regex>,
    /// Makes them validation.
    pub(crate) validation: OneOrMany<Regex>,
    /// Makes them invariants.
    pub(crate) invariant: OneOrMany<Regex>,
    /// The kind when nothing else tells. It is `limitation` unless given.
    pub(crate) default: Option<Kind>,
}

/// A call that gives an operator's opsets.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct OpsetRule {
    /// The call.
    pub(crate) call: CallPattern,
    /// A template that names the argument or field with the first opset.
    pub(crate) min: Option<Template>,
    /// A template that names the argument or field with the last opset.
    pub(crate) max: Option<Template>,
    /// Allows no operator to use it.
    #[serde(default)]
    pub(crate) optional: bool,
}

/// A heading over some operators.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct SectionRule {
    /// The heading.
    pub(crate) title: String,
    /// A paragraph below it.
    pub(crate) description: Option<String>,
    /// Sections are sorted by this number, 0 by default, and then appear as listed.
    #[serde(default)]
    pub(crate) order: i64,
    /// Globs of the names that it takes.
    #[serde(default)]
    pub(crate) operators: OneOrMany<Wildcard>,
    /// Globs of the domains that it takes.
    #[serde(default)]
    pub(crate) domain: OneOrMany<Wildcard>,
    /// Globs of files. It takes the operators whose registration or handler is there.
    #[serde(default)]
    pub(crate) file: OneOrMany<Wildcard>,
    /// Names of Python classes. It takes the operators whose class inherits from one.
    #[serde(default)]
    pub(crate) base: OneOrMany<PathPattern>,
    /// Ends of dotted Python names. It takes the operators whose code is in such a module.
    #[serde(default)]
    pub(crate) module: OneOrMany<PathPattern>,
    /// Allows a name in `operators` to be missing.
    #[serde(default)]
    pub(crate) optional: bool,
}

/// A correction of what was found.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Override {
    /// Globs of names as the source spells them. It is required.
    pub(crate) name: OneOrMany<Wildcard>,
    /// Applies it only to the operators of this domain.
    pub(crate) domain: Option<String>,
    /// Leaves the operators out. To add one, use `[[operator]]`.
    pub(crate) exclude: bool,
    /// Replaces the name.
    pub(crate) rename: Option<String>,
    /// Replaces the domain.
    pub(crate) new_domain: Option<String>,
    /// Replaces the name in the standard.
    pub(crate) standard_name: Option<String>,
    /// Replaces the section.
    pub(crate) section: Option<Spanned<String>>,
    /// Replaces the opsets.
    pub(crate) opsets: Option<OpsetRange>,
    /// Replaces the Cargo features.
    pub(crate) features: Option<OneOrMany<String>>,
    /// Adds notes.
    pub(crate) notes: OneOrMany<String>,
    /// Adds limitations.
    pub(crate) limitations: OneOrMany<String>,
    /// Globs of the attributes and inputs that other code takes care of, so that they don't appear as ignored.
    pub(crate) handled: OneOrMany<Wildcard>,
    /// Says whether the operators are stubs.
    pub(crate) stub: Option<bool>,
    /// Paths of more code to follow.
    pub(crate) code: OneOrMany<String>,
    /// Follows `code` instead of the operator's own.
    pub(crate) replace_code: bool,
    /// The keys of `[wording]`, for these operators.
    pub(crate) wording: Wording,
    /// Allows the operators, or their `code`, to be missing.
    pub(crate) optional: bool,
}

/// A crate that a model must get through first.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Dependency {
    /// The dependency's key in `Cargo.toml`, or else its package's name.
    #[serde(rename = "crate")]
    pub(crate) package: String,
    /// The built-in registry that reads it.
    pub(crate) recipe: Option<String>,
    /// The registry file that reads it, from this file, instead of a `recipe`.
    pub(crate) registry: Option<PathBuf>,
}

/// The generated dispatcher.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Dispatch {
    /// The Rust type of a handler.
    pub(crate) r#type: Spanned<String>,
}
