//! Finds the element types that a runtime can load at all.

use opsheet_base::Result;
use opsheet_engine::{DATA_TYPES, Function, Kind, Operator, Part, Port, Term, Value, Word};

use super::Tracer;
use crate::check::{LoadedTypes, SourcePlace};
use crate::language::{Code, Place};

impl Tracer<'_> {
    /// The types that get through the registry's `[types] reader`.
    pub(crate) fn runtime_types(&mut self) -> Result<Option<LoadedTypes>> {
        let registry = self.request.registry;
        let keys = &registry.schema.types;
        let Some(path) = &keys.reader else { return Ok(None) };
        let fail =
            |cause: &str| registry.file.error(path, format_args!("the reader `{}` {cause}", path.get_ref()));

        let code =
            self.language.handler(path.get_ref(), false).map(|handler| handler.code).unwrap_or_default();
        let Some(Code::Value(Value { kind: Kind::Function(reader), .. })) = code.first() else {
            return if keys.optional {
                Ok(None)
            } else {
                Err(fail("isn't a function").help(crate::named::UNUSED_REMEDY))
            };
        };

        self.engine.start(Some(Operator::named("".into())));
        let tensor = Value::from(Part::Port(Port::input(0)));
        let count = self.language.body(reader.id).map_or(0, |body| body.routines[0].parameters.len());
        let summary = self.engine.run(
            self.language,
            Function { positional: vec![tensor; count], is_open: true, ..Function::clone(reader) },
        );
        self.language.check()?;

        // A failure that doesn't depend on the type, such as a wrong length, is ignored.
        let term = Term::DataType(Port::input(0));
        let mut refusals: Vec<_> = summary.failures.iter().map(|failure| failure.condition).collect();
        if let Kind::Choice(cases) = &summary.value.kind {
            refusals.extend(
                cases.iter().filter(|(_, case)| matches!(case.kind, Kind::None(_))).map(|(when, _)| *when),
            );
        }
        let sets = refusals.into_iter().map(|refusal| self.engine.logic.values(refusal.may, &term));
        let Some(refused) = sets
            .filter(|set| set.has_unlisted() && !set.listed().is_empty())
            .reduce(|left, right| left.and(&right))
        else {
            return if keys.optional {
                Ok(None)
            } else {
                Err(fail("doesn't choose by the type of its argument"))
            };
        };

        let names = DATA_TYPES.iter().map(|&(name, ..)| name);
        let names =
            names.filter(|&name| !refused.contains(&Word::Text(name.into()))).map(str::to_owned).collect();
        let (Place { file, line, .. }, _) = self.language.definition(reader.id);
        let constants = keys.constants.iter().map(|name| name.0.to_owned()).collect();

        Ok(Some(LoadedTypes { names, constants, place: SourcePlace { file, line } }))
    }
}
