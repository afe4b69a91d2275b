//! Follows a call of a function in the same module that registers its arguments, as `add_unary("Abs", np.abs)` does.

use opsheet_base::Result;
use opsheet_engine::Value;
use opsheet_source::python::ast::{self, Expr, Stmt};
use opsheet_source::python::{Item, Module};
use rustc_hash::FxHashMap;

use super::Finder;
use super::search::mentions;
use crate::registry::RuleKind;

/// The deepest chain of wrappers that is followed. A registration behind a longer one is unreadable.
const MAX_DEPTH: usize = 4;

#[derive(Default)]
pub(super) struct Wrappers<'a> {
    /// The functions around the current code whose parameters are unknown, since no call was followed to them.
    pub(super) unbound: Vec<&'a ast::StmtFunctionDef>,
    /// The module's functions that register their arguments, themselves or through one another.
    pub(super) names: Vec<&'a str>,
    /// What is being decorated, which the wrapper's inner function is given.
    pub(super) target: Option<Value>,
    /// Each call that has been followed, with the function that it calls.
    followed: FxHashMap<*const Expr, &'a ast::StmtFunctionDef>,
    depth: usize,
}

impl<'a> Finder<'_, '_, 'a> {
    /// Finds the wrappers of the module that is about to be walked.
    pub(super) fn find_wrappers(&mut self) {
        self.wrappers.names.clear();
        if !matches!(self.kind(), Some(RuleKind::Decorator(_) | RuleKind::Call(_))) {
            return;
        }

        let mut others: Vec<_> = self.module.body.iter().filter_map(Stmt::as_function_def_stmt).collect();
        // An operator's own function is registered, and doesn't register.
        others.retain(|function| !function.parameters.is_empty() && function.decorator_list.is_empty());
        for _ in 1..MAX_DEPTH {
            let found: Vec<_> = others.extract_if(.., |function| self.may_register(function)).collect();
            self.wrappers.names.extend(found.iter().map(|function| function.name.as_str()));
        }
    }

    /// Whether a function's registrations have been read with the arguments of all its calls.
    pub(super) fn is_always_followed(
        &self,
        module: &'a Module<'a>,
        function: &ast::StmtFunctionDef,
    ) -> Result<bool> {
        let followed =
            self.wrappers.followed.values().filter(|&&called| std::ptr::eq(called, function)).count();
        if followed == 0 || mentions(module.text, &function.name) > followed + 1 {
            return Ok(false);
        }

        let home = module.name.rsplit('.').next().unwrap_or_default();
        let may_call = |text: &str| {
            mentions(text, &function.name) > 0
                && (module.file.ends_with("__init__.py") || mentions(text, home) > 0)
        };
        Ok(self.python.tree.search(|file| file != module.file, may_call)?.is_empty())
    }

    /// Follows a call if the callee is a wrapper, and returns whether it is. `target` is what a decorator is applied
    /// to.
    pub(super) fn follow(
        &mut self,
        callee: &'a Expr,
        written: Option<&'a ast::Arguments>,
        target: Option<&Value>,
    ) -> bool {
        let Some(wrapper) = self.wrapper(callee) else { return false };
        let mut given = self.arguments(callee, written);
        let mut target = target.cloned();
        if written.is_none() {
            given.positional.extend(target.take());
        }

        let parameters = &wrapper.parameters;
        let by_position = parameters.posonlyargs.len() + parameters.args.len();
        let mut bound = Vec::new();
        for (position, parameter) in parameters.iter_non_variadic_params().enumerate() {
            let name = parameter.name().as_str();
            let by_keyword = given.named.iter().find(|(keyword, _)| *keyword == name).map(|(_, value)| value);
            let positional = if position < by_position { given.positional.get(position) } else { None };
            if let Some(value) = positional.or(by_keyword) {
                bound.push((name, value.clone()));
            } else if !given.is_open
                && let Some(default) = parameter.default()
            {
                bound.push((name, self.value(default)));
            }
        }
        if !given.is_open
            && let Some(rest) = &parameters.vararg
        {
            let values = given.positional.iter().skip(by_position).cloned();
            bound.push((rest.name.as_str(), Value::list(values.collect())));
        }

        self.wrappers.followed.insert(callee, wrapper);
        let known = std::mem::take(&mut self.known);
        let outer_target = std::mem::replace(&mut self.wrappers.target, target);

        self.wrappers.depth += 1;
        self.enter_function(wrapper, bound);
        self.wrappers.depth -= 1;
        self.wrappers.target = outer_target;
        self.known = known;
        true
    }

    pub(super) fn wrapper(&self, callee: &'a Expr) -> Option<&'a ast::StmtFunctionDef> {
        let name = callee.as_name_expr()?.id.as_str();
        let is_searched = self.rule.r#match.is_none() && self.rule.subclasses.is_none();
        if !is_searched || self.wrappers.depth == MAX_DEPTH || self.known.contains_key(name) {
            return None;
        }

        let Item::Function(module, function) = self.python.resolve(self.module, callee, usize::MAX)? else {
            return None;
        };
        let takes_names = !function.parameters.is_empty() && !self.is_registrar_name(name);
        let is_wrapper = std::ptr::eq(module, self.module) && takes_names && self.may_register(function);
        if is_wrapper { Some(function) } else { None }
    }
}
