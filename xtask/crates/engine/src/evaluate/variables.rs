//! Evaluates changes to variables, and their capture by closures.

use super::{Evaluator, OpenCall};
use crate::form::{Body, Local};
use crate::{Function, Kind, Name, Part, Record, Value};

impl Evaluator<'_> {
    pub(super) fn closure(&mut self, body: &Body, routine: usize) -> Value {
        let Some(&OpenCall { routine: (id, _), .. }) = self.stack.last() else { return Value::default() };
        let captures = body.routines[routine].captures.iter();
        let captured = captures.map(|local| self.frame.locals[local.0].clone()).collect();
        Function { routine, captured, ..Function::new(id) }.into()
    }

    pub(super) fn set_field(&mut self, local: Local, name: &Name, value: &Value) {
        // The object may be a caller's, which sees the change.
        self.note_use(value);

        let object = self.frame.locals[local.0].clone();
        let changed = self.for_each_case(&object, &mut |evaluator, object| {
            let Kind::Record(record) = &object.kind else {
                evaluator.escape(value);
                return object.clone();
            };
            let mut record = Record::clone(record);
            record.fields.retain(|(field, _)| field != name);
            record.fields.push((name.clone(), value.clone()));
            Value { ty: object.ty.clone(), ..record.into() }
        });
        self.frame.set(local, changed);
    }

    /// Keeps only what stays true of a variable when other code may have changed it.
    pub(super) fn forget(&mut self, local: Local) {
        self.frame.assumptions.forget(local);
        let value = self.frame.locals[local.0].clone();
        let kept = match &value.kind {
            Kind::Unknown | Kind::Type | Kind::Function(_) => return,
            Kind::Part(part) if !matches!(part, Part::Port(_) | Part::Shape(..)) => return,
            Kind::Record(record) if record.is_node => {
                Value { ty: value.ty.clone(), ..Record { is_node: true, ..Record::default() }.into() }
            }
            _ => value.only_type(),
        };
        self.escape(&value);
        self.frame.set(local, kept);
    }

    pub(super) fn recapture(&mut self, body: &Body, local: Local) {
        let current_function = self.stack.last().map(|open| open.routine.0);
        let variable = self.frame.locals[local.0].clone();
        let fresh = self.for_each_case(&variable, &mut |evaluator, case| match &case.kind {
            Kind::Function(closure)
                if Some(closure.id) == current_function
                    && closure.routine > 0
                    && closure.positional.is_empty()
                    && closure.named.is_empty() =>
            {
                evaluator.closure(body, closure.routine)
            }
            _ => case.clone(),
        });
        self.frame.set(local, fresh);
    }

    /// Forgets the variables that may hold a list or dictionary that is changed in place, here and in the callers.
    pub(super) fn touch(&mut self, container: &Value, except: Option<Local>) {
        if let Kind::Choice(cases) = &container.kind {
            for (_, case) in cases.iter() {
                self.touch(case, except);
            }
            return;
        }

        if !matches!(container.kind, Kind::List(_) | Kind::Map(_))
            || !self.spend(self.frame.locals.len() / 16)
        {
            return;
        }

        self.frame.summary.touched.push(container.clone());
        for local in (0..self.frame.locals.len()).map(Local).filter(|&local| Some(local) != except) {
            if may_be(&self.frame.locals[local.0], container) {
                self.forget(local);
            }
        }
    }
}

pub(super) fn may_be(value: &Value, container: &Value) -> bool {
    match &value.kind {
        Kind::Choice(cases) => cases.iter().any(|(_, case)| case.kind == container.kind),
        kind => *kind == container.kind,
    }
}
