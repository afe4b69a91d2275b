//! Choosing among the functions of one name, and giving a template's parameters their values.

use std::rc::Rc;

use super::{Context, Names};
use crate::cpp::program::{FunctionId, ScopeKind};
use crate::cpp::types::{self, Ty};

/// The functions that a name may mean.
#[derive(Debug, Clone)]
pub struct Overloads<'a> {
    /// Their declarations and definitions.
    pub functions: Vec<FunctionId>,
    /// Their class or namespace, with the file that asks.
    pub owner: Context<'a>,
    /// The arguments that are written in angle brackets.
    pub arguments: Vec<Ty<'a>>,
}

/// How well a function fits a call. The fields are in the order of their weight.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    /// A score that rises for each argument of the parameter's type, and falls for each of an unrelated type.
    arguments: i32,
    has_body: bool,
    /// The template's arguments that it names itself.
    specialised: usize,
    is_in_same_file: bool,
}

impl<'a> Names<'a> {
    /// The function that fits some arguments best, with the context inside it. Without arguments, any number fits.
    pub fn choose(
        &self,
        overloads: &Overloads<'a>,
        arguments: Option<&[Ty<'a>]>,
    ) -> Option<(FunctionId, Context<'a>)> {
        let fitting =
            overloads.functions.iter().filter_map(|&id| Some((id, self.fit(id, overloads, arguments)?)));
        fitting
            .max_by(|(_, (first, _)), (_, (second, _))| first.cmp(second))
            .map(|(id, (_, context))| (id, context))
    }

    /// The context inside a function of which nothing else is known.
    pub fn context_of(&self, id: FunctionId) -> Context<'a> {
        let function = &self.program[id];
        let mut context = Context::new(function.scope, function.place.file);
        if self.program[function.scope].kind == ScopeKind::Class {
            context.class = Some(Ty::Class(function.scope, Rc::default()));
        }
        context
    }

    fn fit(
        &self,
        id: FunctionId,
        overloads: &Overloads<'a>,
        arguments: Option<&[Ty<'a>]>,
    ) -> Option<(Fit, Context<'a>)> {
        let function = &self.program[id];
        let count = arguments.map_or(function.parameters.len(), <[Ty<'_>]>::len);
        let is_enough = count >= function.parameters.len() || self.program.default(id, count).is_some();
        if !is_enough || count > function.parameters.len() && !function.is_variadic {
            return None;
        }

        let mut context = Context { file: function.place.file, ..overloads.owner.clone() };
        let mut specialised = 0;
        if let Some((template, pattern)) = &function.owner {
            let mut bindings = types::open(template);
            let pattern = self.arguments(pattern, &context.with(bindings.clone()));
            let actual = context.class.as_ref().map_or(&[][..], Ty::arguments);
            let is_general = pattern.iter().all(|ty| matches!(ty, Ty::Open(_)));
            if !types::unify_all(&pattern, actual, &mut bindings) && !is_general {
                return None;
            }
            specialised += pattern.iter().filter(|ty| !matches!(ty, Ty::Open(_))).count();
            context = context.with(bindings);
        }

        if let Some(pattern) = function.pattern {
            let pattern = self.arguments(pattern, &context);
            if !types::unify_all(&overloads.arguments, &pattern, &mut Vec::new())
                || overloads.arguments.is_empty()
            {
                return None;
            }
            specialised += pattern.len();
        } else if !overloads.arguments.is_empty() && function.template.is_empty() {
            return None;
        }

        let (score, context) = self.deduce(id, &overloads.arguments, arguments.unwrap_or_default(), &context);
        let is_in_same_file = function.place.file == overloads.owner.file;
        let fit = Fit { arguments: score, has_body: function.body.is_some(), specialised, is_in_same_file };
        Some((fit, context))
    }

    /// Gives a function's template the `written` arguments and those that follow from the call's, and rates the latter.
    fn deduce(
        &self,
        id: FunctionId,
        written: &[Ty<'a>],
        arguments: &[Ty<'a>],
        outer: &Context<'a>,
    ) -> (i32, Context<'a>) {
        let function = &self.program[id];
        let (given, others) = function.template.split_at(written.len().min(function.template.len()));
        let context = self.bind(given, written, outer);
        let mut bindings = types::open(others);
        let open = context.with(bindings.clone());

        let mut score = 0;
        for (parameter, actual) in
            function.parameters.iter().zip(arguments).filter(|(_, actual)| **actual != Ty::Unknown)
        {
            let wanted = self.ty(parameter.ty, &open);
            if wanted.unify(actual, &mut bindings) {
                score += 1;
            } else if self.are_unrelated(wanted.pointee(), actual.pointee()) {
                score -= 2;
            }
        }

        let mut context = context;
        for ((name, value), parameter) in bindings.into_iter().zip(others) {
            let value = match value {
                Ty::Open(_) => self.arguments(parameter.default, &context).pop().unwrap_or_default(),
                deduced => deduced,
            };
            context.bind(name, value);
        }
        (score, context)
    }

    /// Whether one is a class, and the other neither that nor derived from it.
    fn are_unrelated(&self, wanted: &Ty<'a>, actual: &Ty<'a>) -> bool {
        let has_class = matches!(wanted, Ty::Class(..)) || matches!(actual, Ty::Class(..));
        let name = self.name_of(wanted);
        has_class && !name.is_empty() && !self.lineage(actual).iter().any(|class| self.name_of(class) == name)
    }
}
