//! Works out which parameters hold a node's attributes, from the keys that handlers look up in them.

use opsheet_engine::{Condition, Kind, Name, Term, Usage, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Tracer;
use crate::candidate::Candidate;
use crate::language::Code;

/// What handlers look up in the parameters of one name.
#[derive(Default)]
struct Lookups {
    /// How many times it is an attribute of their operator.
    attributes: usize,
    /// The keys that are no attribute of any.
    others: FxHashSet<Name>,
}

impl Tracer<'_> {
    /// Finds the parameters in which handlers mostly look up their operators' attributes, as in `params["axis"]`.
    ///
    /// A runtime passes the same things to all operators, so the name then means the same in all.
    pub(super) fn find_attribute_parameters(&mut self, candidates: &[Candidate]) {
        let mut lookups = FxHashMap::<Name, Lookups>::default();
        for candidate in candidates {
            self.add_lookups(candidate, &mut lookups);
        }

        for (name, Lookups { attributes, others }) in lookups {
            if attributes > others.len() && self.parameter_value(&name).is_none() {
                self.attribute_parameters.insert(name);
                self.other_keys.extend(others);
            }
        }
    }

    fn add_lookups(&mut self, candidate: &Candidate, lookups: &mut FxHashMap<Name, Lookups>) {
        let Some(entry) = self.standard.and_then(|standard| standard.entry_of(&candidate.draft)) else {
            return;
        };

        for code in candidate.registrations.iter().flat_map(|registration| &registration.code) {
            let Code::Value(Value { kind: Kind::Function(function), .. }) = code else { continue };
            let Some(body) = self.language.body(function.id) else { continue };

            let attributes = entry.attribute_names();
            for parameter in body.routines[function.routine].parameters.iter().skip(function.positional.len())
            {
                for key in body.keys_of(parameter.local) {
                    let found = lookups.entry(parameter.name.clone()).or_default();
                    if attributes.contains(key) {
                        found.attributes += 1;
                    } else if !self.engine.attributes.contains(key) {
                        found.others.insert(key.clone());
                    }
                }
            }
        }
    }

    /// A condition without what only seems to be about the node: the runtime's own keys, and its own cache of constants.
    pub(super) fn without_lookalikes(&mut self, condition: Condition, usage: &FxHashSet<Usage>) -> Condition {
        let has_cache = usage.contains(&Usage::AddsConstants);
        if !has_cache && self.other_keys.is_empty() {
            return condition;
        }

        let is_lookalike = |term: &Term| match term.attribute() {
            Some(name) => self.other_keys.contains(name),
            None => has_cache && matches!(term, Term::Constant(_)),
        };
        self.engine.logic.forget(condition, &is_lookalike)
    }
}
