//! Reads one registration's names, versions, domain and code from its arguments.

use opsheet_engine::{Frontend, Function, Kind, Value};
use opsheet_source::python::Module;
use opsheet_source::python::ast::visitor::{self, Visitor};
use opsheet_source::python::ast::{self, Expr, Stmt};

use super::{ENTRY_STEPS, Entry, Finder};
use crate::python::definitions::{Definition, Entity};
use crate::python::syntax::only_fills_gaps;
use crate::registry::VersionPattern;

/// Keywords that only describe a registration or allow it to replace another, so they don't make it an overload.
const INCIDENTAL: [&str; 11] = [
    "allow_override",
    "description",
    "doc",
    "exist_ok",
    "help",
    "name",
    "priority",
    "force",
    "override",
    "overwrite",
    "replace",
];

/// The values of a call's arguments.
#[derive(Default)]
pub(super) struct Arguments<'a> {
    pub(super) positional: Vec<Value>,
    pub(super) named: Vec<(&'a str, Value)>,
    /// Whether `*` or `**` may give more.
    pub(super) is_open: bool,
    /// Whether `*` may give more positional arguments.
    has_more_positions: bool,
    /// The names of the positional parameters.
    parameters: Vec<&'a str>,
    /// Whether the callee takes all positions as one list.
    is_variadic: bool,
    /// The callee's definition, if it is the package's.
    registrar: Option<(&'a Module<'a>, &'a ast::StmtFunctionDef)>,
}

impl<'a> Finder<'_, '_, 'a> {
    /// Reads a call of the registrar. `target` is what a decorator is applied to.
    pub(super) fn register(
        &mut self,
        callee: &'a Expr,
        written: Option<&'a ast::Arguments>,
        target: Option<Value>,
    ) {
        let given = self.arguments(callee, written);
        if let ([table], None) = (&given.positional[..], &target)
            && matches!(table.kind, Kind::Map(_))
        {
            return self.add_all(table, callee);
        }

        // Code for `None` is the fallback for all other operators, unless the registrar then takes the code's own name.
        let is_for_none = given.positional.first().is_some_and(|name| name.kind == Kind::None(0));
        if is_for_none
            && self.rule.arguments.name.is_none()
            && given
                .registrar
                .is_some_and(|(module, registrar)| !module.text[registrar.range].contains("__name__"))
        {
            return;
        }

        let keywords = written.iter().flat_map(|written| &*written.keywords);
        let keywords = keywords.filter(|keyword| keyword.arg.as_deref() != given.parameters.first().copied());
        self.options = keywords
            .filter(|keyword| self.is_option(keyword))
            .map(|keyword| self.module.source(keyword))
            .collect();
        self.fills_gap = given.registrar.is_some_and(|(_, registrar)| only_fills_gaps(&registrar.body));
        self.register_given(&given, target, self.place(callee));
        self.fills_gap = false;
        self.options.clear();
    }

    /// Registers code whose name and version are among its attributes.
    pub(super) fn register_code(&mut self, code: Value, place: (&'a Module<'a>, usize)) {
        self.register_given(&Arguments::default(), Some(code), place);
    }

    /// Whether a keyword is none of those that the rule reads.
    fn is_option(&self, keyword: &ast::Keyword) -> bool {
        let keys = &self.rule.arguments;
        let parts = [&keys.name, &keys.code, &keys.domain, &keys.version, &keys.since];
        let mut read =
            parts.into_iter().flatten().chain(&*keys.aliases).map(String::as_str).chain(INCIDENTAL);
        keyword.arg.as_deref().is_some_and(|name| read.all(|key| key != name))
    }

    fn register_given(
        &mut self,
        given: &Arguments<'a>,
        target: Option<Value>,
        place: (&'a Module<'a>, usize),
    ) {
        let keys = &self.rule.arguments;
        let all = given.positional.iter().chain(given.named.iter().map(|(_, value)| value));
        let mut code = match target {
            Some(target) => vec![target],
            None => all.filter(|value| self.is_code(value)).cloned().collect(),
        };
        if let Some(key) = &keys.code {
            code = Vec::from_iter(self.argument(given, key, &code));
        }

        let mut listed: Vec<_> =
            given.positional.iter().filter(|value| !code.contains(value)).cloned().collect();
        if given.has_more_positions {
            listed.push(Value::default());
        }
        let name = match keys.name.as_deref() {
            Some("*") => Some(Value::list(listed)),
            None if given.is_variadic && !listed.is_empty() && !self.reads_positions() => {
                Some(Value::list(listed))
            }
            Some(key) => self.argument(given, key, &code),
            None => match self.argument(given, "0", &code) {
                Some(first) if !code.contains(&first) => Some(first),
                _ if given.is_open => None,
                _ => self.argument(given, ".__name__", &code),
            },
        };

        let domain = match keys.domain.as_ref().and_then(|key| self.argument(given, key, &code)) {
            Some(domain) if domain.exact_text().is_none() => return self.fail(place, "domain"),
            domain => domain.and_then(|domain| domain.printed()),
        };

        let mut version_keys = keys.version.iter().chain(&keys.since);
        let versions = match version_keys.find_map(|key| self.argument(given, key, &code)) {
            Some(value) => {
                let items = value.elements().unwrap_or_else(|| vec![value]);
                items.iter().map(|item| version(item).map(Some)).collect()
            }
            None => Some(vec![None]),
        };
        let Some(versions) = versions else { return self.fail(place, "version") };

        let aliases: Vec<_> =
            keys.aliases.iter().filter_map(|key| self.argument(given, key, &code)).collect();
        for names in [name.unwrap_or_default()].into_iter().chain(aliases) {
            self.add(&names, &code, domain.as_ref(), &versions, place);
        }
    }

    fn is_code(&self, value: &Value) -> bool {
        self.python.module_of(value).is_some()
    }

    /// Whether the rule gives some position a meaning.
    fn reads_positions(&self) -> bool {
        let keys = &self.rule.arguments;
        let parts = [&keys.code, &keys.domain, &keys.version, &keys.since];
        parts.into_iter().flatten().chain(&*keys.aliases).any(|key| key.parse::<usize>().is_ok())
    }

    pub(super) fn arguments(
        &mut self,
        callee: &'a Expr,
        written: Option<&'a ast::Arguments>,
    ) -> Arguments<'a> {
        let mut given = Arguments::default();
        let Some(written) = written else { return given };
        for argument in &*written.args {
            let values = match argument {
                Expr::Starred(spread) => self.value(&spread.value).elements(),
                _ => Some(vec![self.value(argument)]),
            };
            given.has_more_positions = values.is_none();
            let Some(values) = values else { break };
            given.positional.extend(values);
        }

        for keyword in &*written.keywords {
            if let Some(name) = &keyword.arg {
                given.named.push((name.as_str(), self.value(&keyword.value)));
            }
        }
        given.is_open = given.has_more_positions || given.named.len() < written.keywords.len();

        let callee = self.value(callee);
        let registrar = match &callee.kind {
            Kind::Function(function) => Some(Function::clone(function)),
            _ => self.python.callee(&callee),
        };

        if let Some(registrar) = registrar
            && let Definition::Function(module, definition, _) = self.python.definition_of(&registrar)
        {
            let listed = definition.parameters.posonlyargs.iter().chain(&definition.parameters.args);
            given.parameters =
                listed.map(|parameter| parameter.name().as_str()).skip(registrar.positional.len()).collect();

            given.registrar = Some((module, definition));
            given.is_variadic = given.parameters.is_empty()
                && definition
                    .parameters
                    .vararg
                    .as_ref()
                    .is_some_and(|rest| is_one_list(&rest.name, &definition.body))
                && given.positional.iter().all(|value| version(value).is_none());
        }
        given
    }

    /// An argument by its position or its parameter's name, however the call gives it, or an attribute of the code.
    fn argument(&mut self, given: &Arguments<'a>, key: &str, code: &[Value]) -> Option<Value> {
        if let Some(attribute) = key.strip_prefix('.') {
            return Some(self.attribute(code.first()?, attribute));
        }

        if let Some(position) = key.strip_prefix(':') {
            return Some(self.annotation(code.first()?, position).unwrap_or_default());
        }

        let (position, name) = match key.parse::<usize>() {
            Ok(position) => (Some(position), given.parameters.get(position).copied()),
            Err(_) => (given.parameters.iter().position(|name| *name == key), Some(key)),
        };
        let by_keyword =
            || given.named.iter().find(|(keyword, _)| Some(*keyword) == name).map(|(_, value)| value);
        let value = position.and_then(|position| given.positional.get(position)).or_else(by_keyword)?;
        if value.kind == Kind::None(0) { None } else { Some(value.clone()) }
    }

    /// The annotation of a registered function's parameter, which is given by its position or its name.
    fn annotation(&mut self, code: &Value, wanted: &str) -> Option<Value> {
        let Kind::Function(function) = &code.kind else { return None };
        let Definition::Function(module, definition, _) = self.python.definition_of(function) else {
            return None;
        };
        if !std::ptr::eq(module, self.module) {
            return None;
        }

        let mut parameters = definition.parameters.iter().enumerate();
        let (_, parameter) = parameters.find(|(position, parameter)| {
            wanted == position.to_string() || wanted == parameter.name().as_str()
        })?;
        Some(self.value(parameter.annotation()?))
    }

    /// Adds an entry for each name and version. `names` is one name or a list.
    pub(super) fn add(
        &mut self,
        names: &Value,
        code: &[Value],
        domain: Option<&String>,
        versions: &[Option<u32>],
        place: (&'a Module<'a>, usize),
    ) {
        let class = code.first().and_then(|code| self.python.class_of(code));
        let follows_standard = self.rule.arguments.version.is_some()
            || self.rule.versions.is_some()
                && class.is_some_and(|class| self.python.follows_schema_versions(class));

        for name in names.elements().unwrap_or_else(|| listed_or_alone(names)) {
            if matches!(name.kind, Kind::List(_)) {
                self.add(&name, code, domain, versions, place);
                continue;
            }

            let Some(written) = self.key(&name) else {
                self.fail(place, "name");
                continue;
            };
            for (written, version, code) in self.versioned(&written, versions, code) {
                self.entries.push(Entry {
                    rule: self.rule,
                    name: self.templated(&written),
                    written,
                    domain: domain.or(self.rule.domain.as_ref()).cloned(),
                    version,
                    follows_standard,
                    options: self.options.clone(),
                    code,
                    module: place.0,
                    line: place.1,
                    runs_at: self.runs_at,
                    fills_gap: self.fills_gap,
                });
                self.spend(ENTRY_STEPS);
            }
        }
    }

    /// The name, the opset and the code of each version of a registration.
    fn versioned(
        &mut self,
        name: &str,
        versions: &[Option<u32>],
        code: &[Value],
    ) -> Vec<(String, Option<u32>, Vec<Value>)> {
        let mut found = Vec::new();
        match (&self.rule.versions, code.first().and_then(|code| self.python.entity(code))) {
            (Some(VersionPattern::Suffix(between)), _) => {
                if let Some((stem, number)) = name.rsplit_once(between.as_str())
                    && let Ok(opset) = number.parse()
                {
                    found.push((stem.to_owned(), Some(opset), code.to_vec()));
                }
            }
            (Some(VersionPattern::Methods(around)), Some(Entity::Class(class))) => {
                let object = self.python.instance(class);
                let opset_of = |method: &str| around.inside(method)?.parse::<u32>().ok();
                // These methods belong to every version, such as one that checks the node first.
                let mut for_all = self.python.entry_names(class, true);
                for_all.extend(self.python.overridden_hooks(class));
                for_all.retain(|&method| {
                    opset_of(method).is_none() && class.names().any(|defined| defined == method)
                });

                for method in self.python.method_names(class) {
                    let Some(opset) = opset_of(method) else { continue };
                    let bound = for_all
                        .iter()
                        .chain([&method])
                        .filter_map(|name| self.python.method(&object, class, name));
                    found.push((name.to_owned(), Some(opset), bound.map(Value::from).collect()));
                }
            }
            _ => {}
        }

        if found.is_empty() {
            found.extend(versions.iter().map(|&version| (name.to_owned(), version, code.to_vec())));
        }
        found
    }

    /// The operator's name that a value gives as the key of a registration.
    pub(super) fn key(&self, value: &Value) -> Option<String> {
        let key = self.key_text(value)?;
        let name = self.rule.key.as_ref().and_then(|around| around.inside(&key));
        Some(name.unwrap_or(&key).to_owned())
    }

    fn key_text(&self, value: &Value) -> Option<String> {
        match &value.kind {
            Kind::Text(_) => {
                value.exact_text().filter(|name| !name.trim().is_empty()).map(ToString::to_string)
            }
            // As in `torch.ops.aten.add.Tensor`, whose key is an object of another package.
            // What such an object calls itself isn't known, so `lax.add_p.name` goes by the object's path.
            Kind::Foreign(path) if path.contains('.') => {
                Some(path.strip_suffix(".name").unwrap_or(path).to_owned())
            }
            _ => self.python.name_of(value).map(str::to_owned),
        }
    }

    /// An operator's name, by the rule's template.
    pub(super) fn templated(&self, key: &str) -> String {
        let filled =
            self.rule.name.as_ref().and_then(|template| template.fill(|_| Some(key.to_owned())).ok());
        filled.unwrap_or_else(|| key.to_owned())
    }
}

/// The items of a list of which some may be unknown, or else the value itself.
fn listed_or_alone(value: &Value) -> Vec<Value> {
    if let Kind::List(items) = &value.kind { items.to_vec() } else { vec![value.clone()] }
}

fn version(value: &Value) -> Option<u32> {
    if let Kind::Integer(number @ 1..) = value.kind { number.try_into().ok() } else { None }
}

/// Whether a registrar treats its `*args` as a list of like things. One that forwards or indexes it gives the positions
/// different meanings.
fn is_one_list(name: &str, body: &[Stmt]) -> bool {
    struct Uses<'n> {
        name: &'n str,
        is_taken_apart: bool,
    }

    impl Visitor<'_> for Uses<'_> {
        fn visit_stmt(&mut self, statement: &Stmt) {
            // A wrapper inside it usually has `*args` of its own.
            let function = statement.as_function_def_stmt();
            if function.is_none_or(|function| !function.parameters.includes(self.name)) {
                visitor::walk_stmt(self, statement);
            }
        }

        fn visit_expr(&mut self, expression: &Expr) {
            if let Expr::Starred(ast::ExprStarred { value, .. })
            | Expr::Subscript(ast::ExprSubscript { value, .. }) = expression
            {
                self.is_taken_apart |= value.as_name_expr().is_some_and(|variable| variable.id == self.name);
            }
            visitor::walk_expr(self, expression);
        }
    }

    let mut uses = Uses { name, is_taken_apart: false };
    uses.visit_body(body);
    !uses.is_taken_apart
}
