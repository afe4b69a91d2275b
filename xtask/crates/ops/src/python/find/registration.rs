//! One registration's names, versions, domain and code, from the arguments that it is given.

use opsheet_engine::{Kind, Value};
use opsheet_source::python::Module;
use opsheet_source::python::ast::{self, Expr};

use super::{Entry, Finder};
use crate::python::frontend::Definition;

/// The values of a call's arguments.
#[derive(Default)]
struct Arguments<'a> {
    positional: Vec<Value>,
    named: Vec<(&'a str, Value)>,
    /// Whether `*` or `**` may give more.
    is_open: bool,
    /// The names of the parameters that positions give.
    parameters: Vec<&'a str>,
}

impl<'a> Finder<'_, '_, 'a> {
    /// `target` is what a decorator is applied to.
    pub(super) fn register(
        &mut self,
        callee: &'a Expr,
        written: Option<&'a ast::Arguments>,
        target: Option<Value>,
    ) {
        let keys = &self.rule.arguments;
        let place = self.place(callee);
        let given = self.arguments(callee, written);

        let all = given.positional.iter().chain(given.named.iter().map(|(_, value)| value));
        let mut code: Vec<_> = target.map_or_else(
            || all.filter(|value| self.is_code(value)).cloned().collect(),
            |target| vec![target],
        );
        if let Some(key) = &keys.code {
            code = Vec::from_iter(self.argument(&given, key, &code));
        }

        let name = match &keys.name {
            Some(key) => self.argument(&given, key, &code),
            None => match self.argument(&given, "0", &code) {
                Some(first) if !self.is_code(&first) => Some(first),
                _ if given.is_open => None,
                _ => self.argument(&given, ".__name__", &code),
            },
        };
        let domain = match keys.domain.as_ref().and_then(|key| self.argument(&given, key, &code)) {
            Some(domain) if domain.exact_text().is_none() => return self.fail(place, "domain"),
            domain => domain.and_then(|domain| domain.printed()),
        };
        let versions =
            match keys.version.iter().chain(&keys.since).find_map(|key| self.argument(&given, key, &code)) {
                Some(value) => value
                    .elements()
                    .unwrap_or_else(|| vec![value])
                    .iter()
                    .map(|item| version(item).map(Some))
                    .collect(),
                None => Some(vec![None]),
            };
        let Some(versions) = versions else { return self.fail(place, "version") };

        let aliases: Vec<_> =
            keys.aliases.iter().filter_map(|key| self.argument(&given, key, &code)).collect();
        for names in [name.unwrap_or_default()].into_iter().chain(aliases) {
            self.add(&names, &code, domain.as_ref(), &versions, place);
        }
    }

    fn is_code(&self, value: &Value) -> bool {
        self.python.module_of(value).is_some()
    }

    fn arguments(&mut self, callee: &'a Expr, written: Option<&'a ast::Arguments>) -> Arguments<'a> {
        let mut given = Arguments::default();
        let Some(written) = written else { return given };
        given.positional =
            written.args.iter().take_while(|own| !own.is_starred_expr()).map(|own| self.value(own)).collect();
        given.named = written
            .keywords
            .iter()
            .filter_map(|own| Some((own.arg.as_ref()?.as_str(), self.value(&own.value))))
            .collect();
        given.is_open = given.positional.len() + given.named.len() < written.len();

        if let Kind::Function(registrar) = &self.value(callee).kind
            && let Definition::Function(_, definition, _) = self.python.definition_of(registrar)
        {
            let listed = definition.parameters.posonlyargs.iter().chain(&definition.parameters.args);
            given.parameters =
                listed.map(|parameter| parameter.name().as_str()).skip(registrar.positional.len()).collect();
        }
        given
    }

    /// An argument by its position or its parameter's name, however the call gives it, or an attribute of the code.
    fn argument(&mut self, given: &Arguments<'a>, key: &str, code: &[Value]) -> Option<Value> {
        if let Some(attribute) = key.strip_prefix('.') {
            return Some(self.engine.field(self.python, code.first()?, attribute));
        }

        let (position, name) = match key.parse::<usize>() {
            Ok(position) => (Some(position), given.parameters.get(position).copied()),
            Err(_) => (given.parameters.iter().position(|name| *name == key), Some(key)),
        };
        let by_keyword = || given.named.iter().find(|(own, _)| Some(*own) == name).map(|(_, value)| value);
        let value = position.and_then(|position| given.positional.get(position)).or_else(by_keyword)?;
        (value.kind != Kind::None(0)).then(|| value.clone())
    }

    /// `names` is one or a list.
    pub(super) fn add(
        &mut self,
        names: &Value,
        code: &[Value],
        domain: Option<&String>,
        versions: &[Option<u32>],
        place: (&'a Module<'a>, usize),
    ) {
        for name in names.elements().unwrap_or_else(|| vec![names.clone()]) {
            let Some(written) = self.key(&name) else { return self.fail(place, "name") };
            for &version in versions {
                self.entries.push(Entry {
                    rule: self.rule,
                    name: self.templated(&written),
                    written: written.clone(),
                    domain: domain.or(self.rule.domain.as_ref()).cloned(),
                    version,
                    code: code.to_vec(),
                    module: place.0,
                    line: place.1,
                    runs_at: self.runs_at,
                });
            }
            self.spend(50 * versions.len());
        }
    }

    /// The operator's name that a value gives as the key of a registration.
    pub(super) fn key(&self, value: &Value) -> Option<String> {
        match &value.kind {
            Kind::Text(_) => {
                value.exact_text().filter(|name| !name.trim().is_empty()).map(ToString::to_string)
            }
            // As in `torch.ops.aten.add.Tensor`, whose key is an object of another package.
            Kind::Foreign(path) if path.contains('.') => Some(path.to_string()),
            _ => self.python.name_of(value).map(str::to_owned),
        }
    }

    /// An operator's name, by the rule's template.
    pub(super) fn templated(&self, key: &str) -> String {
        let filled =
            self.rule.name.as_ref().and_then(|template| template.fill(|_| Some(key.to_owned())).ok());
        filled.unwrap_or_else(|| key.to_owned())
    }

    pub(super) fn fail(&mut self, (module, line): (&Module<'_>, usize), what: &str) {
        if self.rule.partial {
            return;
        }
        let error = opsheet_base::Error::new(format_args!(
            "this registration's {what} can't be read without running the code"
        ));
        let remedy = "narrow the rule with `file` or `function`, say where it is with `arguments`, or skip such places with `partial = true`";
        self.python.error.get_or_insert(error.at(module.path, line).help(remedy));
    }
}

fn version(value: &Value) -> Option<u32> {
    if let Kind::Integer(number @ 1..) = value.kind { number.try_into().ok() } else { None }
}
