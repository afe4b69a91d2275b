//! Following one operator's calls, breadth first, so that cycles end and each message gets its shortest path.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use opsheet_base::{Result, paths};
use opsheet_source::rust::{FileId, FunctionId, Place};

use super::walk::{Errors, Note, Root, Summary, UnitId, Walker};
use super::{Candidate, Origin};
use crate::draft::{Draft, Finding, Verdict};
use crate::read::Request;
use crate::{Call, Kind, Opsets};

/// How many sets of arguments one function is read with for one operator. After that they count as unknown.
const MAX_CALLS_TOLD_APART: usize = 64;

/// A message's text and place.
type NoteKey = (String, Place);

pub(super) struct Tracer<'r> {
    request: Request<'r>,
    /// The names under which results show the source's files.
    file_names: HashMap<FileId, String>,
    /// For a dispatcher that tests the name outside its `match`, what it says there for every operator.
    general: HashMap<UnitId, Option<HashSet<NoteKey>>>,
}

/// One unit that was reached.
struct Visit {
    unit: UnitId,
    summary: Rc<Summary>,
    /// The position of the visit that called it.
    caller: Option<usize>,
    /// Whether a caller carries on when it returns an error.
    recovered: bool,
    /// Whether it calls itself with another number, so that a more general visit stands for it.
    superseded: bool,
}

impl<'r> Tracer<'r> {
    pub(super) fn new(request: Request<'r>) -> Self {
        Self { request, file_names: HashMap::new(), general: HashMap::new() }
    }

    /// The operator with its messages, its opsets, and whether it is a stub.
    pub(super) fn trace(&mut self, walker: &mut Walker<'_, '_>, candidate: Candidate) -> Result<Draft> {
        let Candidate { mut draft, roots, versions, around, guards, origin, .. } = candidate;
        walker.set_operator(&draft.source_name);
        let visits = follow(walker, &roots)?;
        let by_version = by_version(walker, &versions, &mut draft)?;
        let mut reported = HashSet::new();
        for (position, note) in notes(&visits).filter(|(_, note)| reported.insert(key(note))) {
            let mut finding = self.finding(walker, &draft, &visits, position, note);
            finding.traced.message.opsets = by_version.get(&key(note)).copied();
            draft.findings.push(finding);
        }
        for root in around {
            let Some(general) = &self.general[&root.unit] else { continue };
            let visits = follow(walker, &[root])?;
            let own = notes(&visits)
                .filter(|(_, note)| !general.contains(&key(note)) && reported.insert(key(note)));
            for (position, note) in own.collect::<Vec<_>>() {
                let finding = self.finding(walker, &draft, &visits, position, note);
                draft.findings.push(finding);
            }
        }
        if let Origin::Found(place) = origin {
            let file = self.file_name(walker, place);
            if !guards.is_empty() {
                let text = format!("only when {}", guards.join(", or "));
                draft.findings.push(Finding::new(
                    text,
                    file.clone(),
                    place.line,
                    Verdict::Carrier(Kind::Limitation),
                ));
            }
            draft.place = Some((file, place.line));
        }
        let is_named_stub = note_handlers(walker, &visits, &mut draft);
        draft.stub = draft.stub.or((is_named_stub || always_fails(walker, &roots)?).then_some(true));
        if draft.opsets.is_none() && !self.request.registry.schema.opset.is_empty() {
            // A demand made only for some attribute isn't a bound on the operator.
            let unconditional =
                reached(walker, &roots, |call| !call.in_branch && call.errors != Errors::Caught)?;
            draft.opsets = unconditional.iter().filter_map(|summary| summary.opsets).reduce(Opsets::and);
        }
        Ok(draft)
    }

    /// Works out what each dispatcher says around its `match` whatever the operator.
    pub(super) fn read_around(
        &mut self,
        walker: &mut Walker<'_, '_>,
        candidates: &[Candidate],
    ) -> Result<()> {
        for Candidate { draft, around, .. } in candidates {
            for root in around {
                let mut read = |name: &str| -> Result<_> {
                    walker.set_operator(name);
                    let visits = follow(walker, &[*root])?;
                    let tests_name = visits.iter().any(|visit| visit.summary.used_name);
                    Ok(tests_name.then(|| notes(&visits).map(|(_, note)| key(note)).collect::<HashSet<_>>()))
                };
                let general = match self.general.entry(root.unit) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(entry) => entry.insert(read("no operator")?),
                };
                if let Some(general) = general {
                    let own = read(&draft.source_name)?.unwrap_or_default();
                    general.retain(|note| own.contains(note));
                }
            }
        }
        Ok(())
    }

    fn finding(
        &mut self,
        walker: &Walker<'_, '_>,
        draft: &Draft,
        visits: &[Visit],
        position: usize,
        note: &Note,
    ) -> Finding {
        let mut finding = Finding::new(
            note.text.clone(),
            self.file_name(walker, note.place),
            note.place.line,
            note.verdict,
        );
        finding.traced.message.accepted.clone_from(&note.accepted);
        if self.request.explains(draft) {
            finding.traced.when.clone_from(&note.when);
            for position in callers(visits, position) {
                let (function, place) = walker.describe(visits[position].unit);
                finding.traced.path.push(Call {
                    function,
                    file: self.file_name(walker, place),
                    line: place.line,
                });
            }
            finding.traced.path.reverse();
        }
        finding
    }

    fn file_name(&mut self, walker: &Walker<'_, '_>, place: Place) -> String {
        let name = || paths::relative(&walker.tree[place.file].path, self.request.base);
        self.file_names.entry(place.file).or_insert_with(name).clone()
    }
}

fn follow(walker: &mut Walker<'_, '_>, roots: &[Root]) -> Result<Vec<Visit>> {
    let (mut visits, mut seen) = (Vec::<Visit>::new(), HashSet::new());
    for &Root { unit, .. } in roots.iter().filter(|root| seen.insert((root.unit, false))) {
        visits.push(Visit {
            unit,
            summary: walker.summary(unit)?,
            caller: None,
            recovered: false,
            superseded: false,
        });
    }
    let (mut times_read, mut next) = (HashMap::<FunctionId, usize>::new(), 0);
    while let Some(visit) = visits.get(next) {
        let (summary, inherited) = (visit.summary.clone(), visit.recovered);
        let catches = has_working_fallback(walker, &summary)?;
        for call in &summary.calls {
            let recovered =
                call.errors != Errors::Loose && (inherited || (catches && call.errors == Errors::Caught));
            let mut unit = call.unit;
            let Some(function) = walker.function_of(unit).filter(|_| !seen.contains(&(unit, recovered)))
            else {
                continue;
            };
            let times = times_read.entry(function).or_default();
            *times += 1;
            let is_same = |&position: &usize| walker.function_of(visits[position].unit) == Some(function);
            let outer = (*times > 1).then(|| callers(&visits, next).find(is_same));
            if *times > MAX_CALLS_TOLD_APART {
                unit = walker.with_unknown_arguments(function);
            } else if let Some(outer) = outer.flatten() {
                let (general, covers_outer) = walker.without_counters(unit, visits[outer].unit);
                unit = general;
                visits[outer].superseded |=
                    covers_outer && general != visits[outer].unit && recovered == visits[outer].recovered;
            }
            if seen.insert((unit, recovered)) {
                visits.push(Visit {
                    unit,
                    summary: walker.summary(unit)?,
                    caller: Some(next),
                    recovered,
                    superseded: false,
                });
            }
        }
        next += 1;
    }
    Ok(visits)
}

/// Whether a unit catches errors, and calls no helper that only fails, which might be all its fallback does.
fn has_working_fallback(walker: &mut Walker<'_, '_>, summary: &Summary) -> Result<bool> {
    if summary.calls.iter().all(|call| call.errors != Errors::Caught) {
        return Ok(false);
    }
    for call in summary.calls.iter().filter(|call| call.errors == Errors::Passed) {
        if walker.summary(call.unit)?.fails {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The position of a visit, and then those of its callers.
fn callers(visits: &[Visit], position: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(position), |&position| visits[position].caller)
}

/// The messages that a user can meet, each with the position of its visit.
fn notes(visits: &[Visit]) -> impl Iterator<Item = (usize, &Note)> {
    visits.iter().enumerate().filter(|(_, visit)| !visit.superseded).flat_map(|(position, visit)| {
        let seen = visit.summary.notes.iter().filter(|note| !(visit.recovered && note.is_returned));
        seen.map(move |note| (position, note))
    })
}

fn key(note: &Note) -> NoteKey {
    (note.text.clone(), note.place)
}

/// The opsets of the messages that only some registrations reach. The opsets of one that always fails are taken
/// from the operator's.
fn by_version(
    walker: &mut Walker<'_, '_>,
    versions: &[(Option<Opsets>, Vec<Root>)],
    draft: &mut Draft,
) -> Result<HashMap<NoteKey, Opsets>> {
    let mut found = HashMap::<_, Opsets>::new();
    if versions.len() < 2 || versions.iter().all(|(opsets, _)| opsets.is_none()) {
        return Ok(found);
    }
    let (mut all, mut working) = (None, None);
    for (opsets, roots) in versions {
        let opsets = opsets.unwrap_or_default();
        let with = |others: Option<Opsets>| Some(others.map_or(opsets, |others| others.or(opsets)));
        all = with(all);
        if !always_fails(walker, roots)? {
            working = with(working);
        }
        for (_, note) in notes(&follow(walker, roots)?) {
            found.entry(key(note)).and_modify(|others| *others = others.or(opsets)).or_insert(opsets);
        }
    }
    found.retain(|_, opsets| Some(*opsets) != all && Some(*opsets) != working);
    // Anything else is what an override says.
    if draft.opsets.unwrap_or_default() == all.unwrap_or_default() {
        draft.opsets = working.or(all).filter(|opsets| *opsets != Opsets::default());
    }
    Ok(found)
}

/// Notes the files of the functions that the registration leads to, and returns whether the registry names one of
/// those as a stub.
fn note_handlers(walker: &Walker<'_, '_>, visits: &[Visit], draft: &mut Draft) -> bool {
    let is_first =
        |visit: &&Visit| visit.caller.is_none_or(|caller| walker.function_of(visits[caller].unit).is_none());
    let mut is_stub = false;
    for function in visits.iter().filter(is_first).filter_map(|visit| walker.function_of(visit.unit)) {
        is_stub |= walker.is_named_stub(function);
        let file = &walker.tree[walker.tree.place(walker.tree[function].span).file].name;
        if !draft.files.contains(file) {
            draft.files.push(file.clone());
        }
    }
    is_stub
}

/// Whether each root that always runs fails on every path, itself or in a call that it always makes.
fn always_fails(walker: &mut Walker<'_, '_>, roots: &[Root]) -> Result<bool> {
    for root in roots.iter().filter(|root| root.certain) {
        if !reached(walker, &[*root], |call| call.certain)?.iter().any(|summary| summary.fails) {
            return Ok(false);
        }
    }
    Ok(roots.iter().any(|root| root.certain))
}

/// The summaries of some code, and of all that it reaches by one sort of call.
fn reached(
    walker: &mut Walker<'_, '_>,
    roots: &[Root],
    follows: fn(&Root) -> bool,
) -> Result<Vec<Rc<Summary>>> {
    // A recursion whose arguments never repeat would go on for ever.
    const MAX_CALLS: usize = 10_000;
    let mut stack: Vec<_> = roots.iter().map(|root| root.unit).collect();
    let (mut seen, mut summaries): (HashSet<_>, _) = (stack.iter().copied().collect(), Vec::new());
    while let Some(unit) = stack.pop().filter(|_| summaries.len() < MAX_CALLS) {
        let summary = walker.summary(unit)?;
        stack.extend(
            summary.calls.iter().filter(|call| follows(call) && seen.insert(call.unit)).map(|call| call.unit),
        );
        summaries.push(summary);
    }
    Ok(summaries)
}
