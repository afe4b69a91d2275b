//! Describes the nodes that a standard allows for one operator, as a formula over some terms.

use std::cell::RefCell;
use std::collections::BTreeSet;

use opsheet_engine::{Cube, DATA_TYPES, Formula, Logic, Port, Set, Side, Term, Word};
use rustc_hash::FxHashMap;

use crate::draft::Draft;
use crate::standard::StandardOperator;
use crate::standard::signature::{Arity, Parameter, Signature};
use crate::standard::values::{self, Fact};

/// What the standard says of one operator. Without versions it says nothing.
pub(crate) struct Specification<'s> {
    name: &'s str,
    /// Whether the table of ONNX's values is about it.
    is_onnx: bool,
    /// The number of spatial axes, if the runtime has an operator for each, such as `Conv2d` for `Conv`.
    spatial_axes: Option<i64>,
    /// The versions that the runtime accepts, oldest first.
    pub(crate) versions: Vec<Signature<'s>>,
    /// What each version demands for a term.
    demands: RefCell<FxHashMap<Term, Vec<Formula>>>,
    valid: RefCell<FxHashMap<BTreeSet<Term>, Formula>>,
}

impl<'s> Specification<'s> {
    pub(crate) fn new(entry: Option<&'s StandardOperator>, draft: &Draft) -> Self {
        let mut versions = entry.map(StandardOperator::signatures).unwrap_or_default();
        if let Some(opsets) = draft.opsets {
            for version in &mut versions {
                version.opsets = version.opsets.and(opsets);
            }
            versions.retain(|version| !version.opsets.to_set().is_empty());
        }

        let is_onnx =
            entry.and_then(|entry| entry.domain.as_ref()).is_some_and(|domain| domain.starts_with("ai.onnx"));
        let name = entry.map_or("", |entry| &entry.name);

        Self {
            name,
            is_onnx,
            spatial_axes: draft.spatial_axes(name),
            versions,
            demands: RefCell::default(),
            valid: RefCell::default(),
        }
    }

    pub(crate) fn newest(&self) -> Option<&Signature<'s>> {
        self.versions.last()
    }

    pub(crate) fn parameter(&self, port: Port) -> Option<&Parameter<'s>> {
        self.versions.iter().rev().find_map(|version| version.parameter(port))
    }

    pub(crate) fn table(&self, fact: Fact, name: &str) -> Option<&'static Set> {
        if self.is_onnx { values::ONNX.values(fact, self.name, &[name]) } else { None }
    }

    pub(crate) fn opsets(&self) -> Set {
        let sets = self.versions.iter().map(|version| version.opsets.to_set());
        sets.reduce(|earlier, later| earlier.or(&later)).unwrap_or_else(|| Set::range(Some(1), None))
    }

    /// Whether a term is the type of the [`typed_port`](Self::typed_port), or of one that must have the same.
    pub(crate) fn is_listed_type(&self, term: &Term) -> bool {
        let Term::DataType(port) = term else { return false };
        self.have_same_type(self.typed_port(), *port)
    }

    /// The input whose types are shown as the operator's.
    pub(crate) fn typed_port(&self) -> Port {
        let inputs = self.newest().map_or(&[][..], |signature| &signature.inputs);
        Port::input(inputs.iter().position(|input| input.types().count() > 1).unwrap_or(0))
    }

    fn have_same_type(&self, first: Port, second: Port) -> bool {
        let type_name = |port| self.parameter(port).map(|parameter| parameter.type_name);
        first == second || type_name(first).is_some_and(|name| Some(name) == type_name(second))
    }

    /// The valid nodes, as far as these terms and the opset tell.
    pub(crate) fn valid(&self, logic: &mut Logic, terms: &BTreeSet<Term>) -> Formula {
        if let Some(&known) = self.valid.borrow().get(terms) {
            return known;
        }
        let valid = self.build_valid(logic, terms);
        self.valid.borrow_mut().insert(terms.clone(), valid);
        valid
    }

    fn build_valid(&self, logic: &mut Logic, terms: &BTreeSet<Term>) -> Formula {
        let possible = possible(logic, terms);
        if self.versions.is_empty() {
            return possible;
        }

        let mut demands = self.demands.borrow_mut();
        for term in terms.iter().chain([&Term::Opset]) {
            if !demands.contains_key(term) {
                let by_version = self.versions.iter().map(|version| {
                    self.allowed(version, term).map_or(Formula::TRUE, |set| logic.atom(term, set))
                });
                demands.insert(term.clone(), by_version.collect());
            }
        }

        let mut valid = Formula::FALSE;
        for (position, version) in self.versions.iter().enumerate() {
            // Where the presence of a port is among the terms, that rules out a version's lack of it.
            let is_covered = |term: &Term| {
                term.port().is_some_and(|port| {
                    let presence = Term::Present(port);
                    version.parameter(port).is_none() && *term != presence && terms.contains(&presence)
                })
            };

            let related = same_types(logic, version, terms);
            let version_nodes = terms
                .iter()
                .filter(|term| !is_covered(term))
                .chain([&Term::Opset])
                .fold(related, |others, term| logic.and(others, demands[term][position]));
            valid = logic.or(valid, version_nodes);
        }

        for combination in values::ONNX.forbidden(self.name) {
            if self.is_onnx && combination.iter().all(|(term, _)| terms.contains(term)) {
                let forbidden = logic.all(combination);
                valid = logic.without(valid, forbidden);
            }
        }
        logic.and(valid, possible)
    }

    /// The values of a term that one version allows, where it says.
    fn allowed(&self, version: &Signature<'_>, term: &Term) -> Option<Set> {
        let absent = Set::of([Word::Absent]);
        let is_true = |truth: bool| if truth { Set::truth() } else { Set::truth().complement() };
        Some(match term {
            Term::Opset => version.opsets.to_set(),
            Term::Attribute(name) => {
                let Some(attribute) = version.attribute(name) else { return Some(absent) };
                let values = self.attribute_values(version, name).unwrap_or_else(Set::all);
                let is_required = attribute.is_required || self.table(Fact::Required, name).is_some();
                if is_required { values.without(&absent) } else { values.or(&absent) }
            }
            Term::Any(name, _) if version.attribute(name).is_none() => is_true(false),
            Term::Any(name, items) => {
                let valid_items = self.table(Fact::Item, name)?;
                if !valid_items.and(items).is_empty() {
                    return None;
                }
                is_true(false)
            }
            Term::Item(name, _) => self.table(Fact::Item, name)?.clone(),
            Term::Count(side) => count(version.side(*side)),
            Term::Present(port @ Port { index: Some(index), .. }) => {
                match version.parameter(*port).map(|parameter| parameter.arity) {
                    None => is_true(false),
                    Some(Arity::Single) => is_true(true),
                    Some(Arity::Variadic) if *index == 0 => is_true(true),
                    Some(_) => return None,
                }
            }
            // A port that this version lacks has no valid type, rank or shape.
            _ if term
                .port()
                .is_some_and(|port| port.index.is_some() && version.parameter(port).is_none()) =>
            {
                Set::default()
            }
            Term::DataType(port) => types(version.parameter(*port)?),
            Term::Rank(port) => {
                let ranks = self.ranks(version, *port)?;
                // The batch and the channels come before the spatial axes.
                match self.spatial_axes.map(|axes| Word::Integer(axes + 2)) {
                    Some(rank) if ranks.contains(&rank) => Set::of([rank]),
                    _ => ranks.clone(),
                }
            }
            _ => return None,
        })
    }

    /// An attribute's default in one version, unless that is a slip such as the `foward` of the first GRU.
    pub(crate) fn default(&self, version: &Signature<'_>, name: &str) -> Option<Word> {
        let default = version.attribute(name)?.default.clone()?;
        let is_valid = self.attribute_values(version, name).is_none_or(|values| values.contains(&default));
        if is_valid { Some(default) } else { None }
    }

    fn attribute_values(&self, version: &Signature<'_>, name: &str) -> Option<Set> {
        if self.table(Fact::Type, name).is_none() {
            return self.in_version(version, Fact::Value, &[name]).cloned();
        }

        let allowed = types(version.outputs.first()?);
        let is_allowed = |name: &str| {
            allowed.contains(&Word::Text(name.into())) || allowed.contains(&Word::Text("sequence".into()))
        };
        let numbers =
            DATA_TYPES.iter().filter(|(name, ..)| is_allowed(name)).filter_map(|&(_, number, _)| number);
        Some(Set::of(numbers.map(Word::Integer)))
    }

    pub(crate) fn ranks(&self, version: &Signature<'_>, port: Port) -> Option<&'static Set> {
        if port.side != Side::Input {
            return None;
        }
        let position = port.index?.to_string();
        self.in_version(version, Fact::Rank, &[&position, version.parameter(port)?.name])
    }

    fn in_version(&self, version: &Signature<'_>, fact: Fact, names: &[&str]) -> Option<&'static Set> {
        let opset = version.opsets.min.unwrap_or(1);
        if self.is_onnx { values::ONNX.values_in(opset, fact, self.name, names) } else { None }
    }

    /// Whether a valid node is in a case that [`valid`](Self::valid) allows. That leaves out what only prose forbids, such as
    /// an axis past the rank, or two inputs of which one must be given.
    pub(crate) fn surely_allows(&self, case: &Cube) -> bool {
        let Some(newest) = self.newest() else { return false };
        let absent = Set::of([Word::Absent]);
        let is_about_presence = |(term, set): &&(Term, Set)| match term {
            Term::Attribute(_) => *set == absent || *set == absent.complement(),
            other => matches!(other, Term::Present(_) | Term::Count(_)),
        };
        let is_known = |atom @ (term, set): &(Term, Set)| match term {
            _ if is_about_presence(&atom) => true,
            Term::Attribute(name) => self.attribute_values(newest, name).is_some() || is_most(set),
            Term::Any(name, items) => {
                set.contains(&Word::Integer(1)) && (self.table(Fact::Item, name).is_some() || is_most(items))
            }
            Term::Rank(port) => self.ranks(newest, *port).is_some(),
            Term::DataType(port) => port.side == Side::Input,
            other => matches!(other, Term::Opset | Term::Constant(_) | Term::Static(_)),
        };

        let count = |is_counted: fn(&Term) -> bool| case.iter().filter(|(term, _)| is_counted(term)).count();
        let relates_ranks = count(|term| matches!(term, Term::Rank(_))) > 1;
        let relates_presence = case.iter().filter(is_about_presence).count() > 1;
        !case.is_empty() && case.iter().all(is_known) && !relates_ranks && !relates_presence
    }
}

/// The constraints that hold for any node, valid or not.
pub(crate) fn possible(logic: &mut Logic, terms: &BTreeSet<Term>) -> Formula {
    let mut possible = Formula::TRUE;
    for term in terms {
        let mut constraint = match term {
            _ if term.is_count() => logic.atom(term, Set::range(Some(0), None)),
            Term::Opset => logic.atom(term, Set::range(Some(1), None)),
            _ => Formula::TRUE,
        };
        if let Term::Present(Port { side, index: Some(index) }) = *term
            && terms.contains(&Term::Count(side))
        {
            let too_few = Set::range(None, index.try_into().ok());
            let impossible = logic.all(&[(term.clone(), Set::truth()), (Term::Count(side), too_few)]);
            constraint = impossible.opposite();
        }
        possible = logic.and(possible, constraint);
    }
    possible
}

/// The constraint that ports with the same type parameter have the same type.
fn same_types(logic: &mut Logic, version: &Signature<'_>, terms: &BTreeSet<Term>) -> Formula {
    let typed = terms.iter().filter_map(|term| match term {
        Term::DataType(port) => Some((term, version.parameter(*port)?)),
        _ => None,
    });
    let mut typed: Vec<_> = typed.collect();
    typed.sort_by_key(|(_, parameter)| parameter.type_name);

    let mut all = Formula::TRUE;
    for group in typed
        .chunk_by(|first, second| first.1.type_name == second.1.type_name)
        .filter(|group| group.len() > 1)
    {
        let mut alike = Formula::FALSE;
        for name in group[0].1.types() {
            let cube: Cube =
                group.iter().map(|&(term, _)| (term.clone(), Set::of([Word::Text(name.into())]))).collect();
            let of_this_type = logic.all(&cube);
            alike = logic.or(alike, of_this_type);
        }
        all = logic.and(all, alike);
    }
    all
}

fn types(parameter: &Parameter<'_>) -> Set {
    Set::of(parameter.types().map(|name| Word::Text(name.into())))
}

fn count(parameters: &[Parameter<'_>]) -> Set {
    let fewest = parameters
        .iter()
        .rposition(|parameter| parameter.arity != Arity::Optional)
        .map_or(0, |last| last + 1);
    let is_open = parameters.last().is_some_and(|last| last.arity == Arity::Variadic);
    let most = if is_open { None } else { parameters.len().try_into().ok() };
    Set::range(fewest.try_into().ok(), most)
}

/// Whether a set has all numbers but a few, so that some valid one is in it.
fn is_most(set: &Set) -> bool {
    let is_number = |word: &Word| !matches!(word, Word::Text(_));
    set.has_unlisted()
        && set.listed().iter().all(is_number)
        && set.complement().ranges().iter().all(|(first, last)| first.is_some() && last.is_some())
}
