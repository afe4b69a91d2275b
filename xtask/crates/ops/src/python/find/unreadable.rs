//! Reports the registrations that can't be read. Each is an error, or with `partial` a place that the matrix lists.

use opsheet_base::{Error, Result};
use opsheet_source::python::{Module, ast};

use super::Finder;
use super::search::mentions;
use crate::Unread;
use crate::registry::RuleKind;

/// A registration of which some part isn't known before the program runs.
pub(super) struct Unreadable<'a> {
    module: &'a Module<'a>,
    line: usize,
    part: &'static str,
    /// The outermost function around it, whose callers may give that part.
    function: Option<&'a ast::StmtFunctionDef>,
}

impl<'a> Finder<'_, '_, 'a> {
    /// Notes an unreadable registration. Inside a registrar it is ignored, since a rule reads what the callers pass.
    pub(super) fn fail(&mut self, (module, line): (&'a Module<'a>, usize), part: &'static str) {
        let function = self.wrappers.unbound.first().copied();
        let is_registrars = function.is_some_and(|function| {
            !function.parameters.is_empty()
                && (self.within.iter().any(|name| self.is_registrar_name(name))
                    || self.serves_registrar(function))
        });

        if !is_registrars {
            self.unreadable.push(Unreadable { module, line, part, function });
        }
    }

    /// Whether only registrars use a private function.
    fn serves_registrar(&self, function: &ast::StmtFunctionDef) -> bool {
        let functions = self.module.body.iter().filter_map(ast::Stmt::as_function_def_stmt);
        let registrars = functions.filter(|other| self.is_registrar_name(&other.name));
        let uses: usize =
            registrars.map(|registrar| mentions(&self.module.source(registrar), &function.name)).sum();
        function.name.starts_with('_') && uses > 0 && mentions(self.module.text, &function.name) == uses + 1
    }

    /// Whether some rule of the registry reads the calls of this name.
    pub(super) fn is_registrar_name(&self, name: &str) -> bool {
        let rules = &self.python.request.registry.schema.rule;
        let registrars = rules.iter().flat_map(|rule| rule.get_ref().kinds()).flat_map(|kind| match kind {
            RuleKind::Decorator(pattern) => pattern.last(),
            RuleKind::Call(pattern) => pattern.path().last(),
            _ => &[],
        });
        registrars.into_iter().any(|registrar| registrar.text() == name)
    }

    pub(super) fn report_unreadable(&mut self) -> Result<()> {
        for Unreadable { module, line, part, function } in std::mem::take(&mut self.unreadable) {
            if let Some(function) = function
                && self.is_always_followed(module, function)?
            {
                continue;
            }

            if !self.rule.partial {
                let cause = format!("this registration's {part} can't be read without running the code");
                let remedy = "narrow the rule with `file` or `function`, say where it is with `arguments`, or skip such \
                              places with `partial = true`";
                return Err(Error::new(cause).at(module.path, line).help(remedy));
            }
            self.note_unread(module, line);
        }
        Ok(())
    }

    pub(super) fn note_unread(&mut self, module: &'a Module<'a>, line: usize) {
        if !self.rule.extend {
            let file = self.python.file_name(module);
            self.python.unread.insert(Unread { file, line });
        }
    }
}
