//! One registration's names, versions, domain and code, from the arguments that it is given.

use std::rc::Rc;

use opsheet_source::python::Module;
use opsheet_source::python::ast::Expr;

use super::{Finder, Registration};
use crate::python::value::{Arguments, Value};

impl<'a> Finder<'a, '_> {
    pub(super) fn register(&mut self, callee: &'a Expr, given: &Arguments<'a>, target: Option<&Value<'a>>) {
        let (keys, module, registrar) = (self.rule.arguments.clone(), self.scope.module, self.value(callee));
        let is_code = |value: &&Value<'a>| {
            matches!(
                value,
                Value::Function(_)
                    | Value::Result(_)
                    | Value::Lambda(..)
                    | Value::Class(_)
                    | Value::Instance(_)
            )
        };
        let all = || given.positional.iter().chain(given.named.iter().map(|(_, value)| value));
        let mut code: Vec<_> =
            target.map_or_else(|| all().filter(is_code).cloned().collect(), |target| vec![target.clone()]);
        let evaluator = self.evaluator;
        let argument = |key: &str, code: &[Value<'a>]| match key.strip_prefix('.') {
            Some(attribute) => code.first().map(|code| evaluator.attribute(code, attribute)),
            None => argument(&registrar, given, key),
        };
        if let Some(key) = &keys.code {
            code = Vec::from_iter(argument(key, &code));
        }
        let name = match &keys.name {
            Some(key) => argument(key, &code),
            None => argument("0", &code)
                .filter(|first| !is_code(&first) && !matches!(first, Value::None))
                .or_else(|| argument(".__name__", &code).filter(|_| !given.is_open)),
        };
        let versions = match keys.version.iter().chain(&keys.since).find_map(|key| argument(key, &code)) {
            None | Some(Value::None) => Some(vec![None]),
            Some(value) => {
                let number = |item: &Value<'_>| {
                    if let Value::Int(number @ 1..) = item {
                        u32::try_from(*number).ok().map(Some)
                    } else {
                        None
                    }
                };
                value.items().unwrap_or_else(|| vec![value]).iter().map(number).collect()
            }
        };
        let domain = keys.domain.as_ref().and_then(|key| argument(key, &code));
        let domain = match domain {
            Some(Value::Text(domain)) => Some(domain.to_string()),
            None | Some(Value::None) => None,
            Some(_) => return self.fail(module, callee, "domain"),
        };
        let Some(versions) = versions else { return self.fail(module, callee, "version") };
        let aliases = keys
            .aliases
            .iter()
            .filter_map(|key| argument(key, &code))
            .filter(|aliases| !matches!(aliases, Value::None));
        for names in std::iter::once(name.unwrap_or_default()).chain(aliases) {
            self.add(&names, &code, domain.as_ref(), &versions, module, callee);
        }
    }

    /// `names` is one or a list.
    pub(super) fn add(
        &mut self,
        names: &Value<'a>,
        code: &[Value<'a>],
        domain: Option<&String>,
        versions: &[Option<u32>],
        module: &'a Module<'a>,
        at: &'a Expr,
    ) {
        for name in names.items().unwrap_or_else(|| vec![names.clone()]) {
            let Some(name) = name.key() else { return self.fail(module, at, "name") };
            let (written, name) = (name.clone(), self.named(name));
            let (domain, line) = (domain.or(self.rule.domain.as_ref()), module.line(at));
            for &version in versions {
                self.found.push(Registration {
                    rule: Rc::clone(&self.rule),
                    name: name.clone(),
                    written: written.clone(),
                    domain: domain.cloned(),
                    version,
                    code: code.to_vec(),
                    module,
                    line,
                });
            }
            self.evaluator.spend(50 * versions.len());
        }
    }

    pub(super) fn fail(&mut self, module: &Module<'_>, at: &Expr, what: &str) {
        if !self.rule.partial {
            let help = "narrow the rule with `file` or `function`, say where it is with `arguments`, or skip such places with `partial = true`";
            self.error.get_or_insert_with(|| {
                module
                    .error(
                        at,
                        format_args!("this registration's {what} can't be read without running the code"),
                    )
                    .help(help)
            });
        }
    }
}

/// An argument by its position or its parameter's name, however the call gives it.
fn argument<'a>(callee: &Value<'a>, given: &Arguments<'a>, key: &str) -> Option<Value<'a>> {
    let mut names = Vec::new();
    if let Value::Function(function) = callee {
        let parameters = &function.definition.parameters;
        let listed =
            parameters.posonlyargs.iter().chain(&parameters.args).map(|parameter| parameter.name().as_str());
        names.extend(listed.skip(function.arguments.positional.len()));
    }
    let (position, name) = match key.parse::<usize>() {
        Ok(position) => (Some(position), names.get(position).copied()),
        Err(_) => (names.iter().position(|name| *name == key), Some(key)),
    };
    let by_keyword = || given.named.iter().find(|(own, _)| Some(*own) == name).map(|(_, value)| value);
    position.and_then(|position| given.positional.get(position)).or_else(by_keyword).cloned()
}
