//! Applies the registry's rules, and turns the places that they match into operators.

mod entries;
mod no_match;
mod spelling;

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};

use opsheet_base::Result;
use opsheet_base::toml_file::Spanned;
use opsheet_engine::form::{Body, Passing};
use opsheet_engine::{Engine, Function, FunctionId, MAX_STEPS, Part, Sighting};
use opsheet_source::rust::{Condition, Def, ModuleId, Place, segments};
use rustc_hash::FxHashSet;

use super::frontend::{Item, Rust};
use super::lower::watches::{Pass, Search, WatchKind, Watched, Written};
use super::{code, lower};
use crate::draft::Draft;
use crate::language::{Dispatcher, Language};
use crate::operators::{Candidate, RuleMatches};
use crate::registry::{PathPattern, Rule, Wildcard};
use crate::{Registry, Unread};
use entries::{Entry, Reader};
use no_match::matches_nothing;

/// What has been found so far.
#[derive(Default)]
struct Findings {
    candidates: Vec<Occurrence>,
    unread: BTreeSet<Unread>,
    /// The positions of the rules that are being applied.
    rules: Vec<usize>,
    pass: Pass,
    /// The features of the modules around every registration.
    features: Option<Vec<String>>,
    largest_match: Option<(usize, String, Place)>,
}

/// An operator at one place.
#[derive(Clone)]
struct Occurrence {
    /// The position of its rule.
    rule: usize,
    candidate: Candidate,
    identity: Identity,
}

/// Decides whether two registrations with the same name belong to the same operator.
#[derive(Clone)]
struct Identity {
    /// The function or constant that contains the registration.
    item: FunctionId,
    /// The source of its code, with the module in which that is written.
    code: Option<(ModuleId, String)>,
    /// Whether another registration with the same name may apply instead.
    is_conditional: bool,
    /// The position of its rule, if that reads a `match`.
    match_rule: Option<usize>,
}

impl Identity {
    /// Different code under the same name in another function probably belongs to another table, unless the registry has
    /// a rule for the `match` of each.
    fn agrees(&self, other: &Self) -> bool {
        let has_same_code = self.code.is_some() && self.code == other.code;
        let are_parts = self.match_rule.zip(other.match_rule).is_some_and(|(first, second)| first != second);
        self.is_conditional || other.is_conditional || self.item == other.item || has_same_code || are_parts
    }
}

impl Findings {
    /// The items with a `match` whose arms are the operators' code, each with the position of its rule.
    fn dispatchers(&self, rules: &[Spanned<Rule>]) -> BTreeSet<(FunctionId, usize)> {
        let is_plain = |rule: &Rule| {
            rule.r#match.is_some() && rule.tuple.is_empty() && rule.code.is_empty() && !rule.extend
        };
        let arms = self.candidates.iter().filter(|occurrence| is_plain(rules[occurrence.rule].get_ref()));
        arms.map(|occurrence| (occurrence.identity.item, occurrence.rule)).collect()
    }

    fn has(&self, rule: usize) -> bool {
        self.candidates.iter().any(|occurrence| occurrence.rule == rule)
    }
}

pub(super) fn find(rust: &mut Rust<'_, '_>, engine: &mut Engine) -> Result<RuleMatches> {
    unfold_searched(rust);
    let rules = &rust.request.registry.schema.rule;
    let mut findings = Findings { rules: (0..rules.len()).collect(), ..Findings::default() };
    search_all(rust, engine, &mut findings)?;
    let dispatchers = findings.dispatchers(rules);

    // An `if` chain counts only for a rule that found no `match`. Beside one, it merely tells some operators apart.
    let lacks_match = |&position: &usize| {
        let rule = rules[position].get_ref();
        rule.r#match.is_some() && rule.tuple.is_empty() && !rule.extend && !findings.has(position)
    };
    findings.rules = (0..rules.len()).filter(lacks_match).collect();
    if !findings.rules.is_empty() {
        findings.pass = Pass::Chains;
        search_all(rust, engine, &mut findings)?;
    }

    if let Some(position) =
        (0..rules.len()).find(|&rule| !rules[rule].get_ref().optional && !findings.has(rule))
    {
        return Err(matches_nothing(rust, position, findings.largest_match));
    }

    for (position, rule) in rules.iter().enumerate() {
        spelling::apply(rust, rule, position, &mut findings.candidates)?;
    }
    add_early_exits(rust, engine, dispatchers, &mut findings)?;
    Ok(joined(findings, rust.request.registry))
}

/// Adds the operators that a dispatcher handles before its `match`, unless the registry knows them in another way.
fn add_early_exits(
    rust: &mut Rust<'_, '_>,
    engine: &mut Engine,
    dispatchers: BTreeSet<(FunctionId, usize)>,
    findings: &mut Findings,
) -> Result<()> {
    let declared = rust.request.registry.schema.operator.iter().map(|entry| entry.get_ref().name.clone());
    let found = findings.candidates.iter().map(|occurrence| occurrence.candidate.draft.name.clone());
    let known: BTreeSet<_> = declared.chain(found).collect();

    for (function, rule) in dispatchers {
        let mut early = Findings { rules: vec![rule], pass: Pass::EarlyExits, ..Findings::default() };
        search(rust, engine, rust.units[function.0].item, &mut early)?;
        for mut occurrence in early.candidates {
            // Several dispatchers may start with the same test.
            occurrence.identity.is_conditional = true;
            if !known.contains(&occurrence.candidate.draft.name) {
                findings.candidates.push(occurrence);
            }
        }
    }
    Ok(())
}

fn search_all(rust: &mut Rust<'_, '_>, engine: &mut Engine, findings: &mut Findings) -> Result<()> {
    let mut progress = Progress::default();
    while let Some(item) = next_item(rust, &mut progress) {
        search(rust, engine, item, findings)?;
    }
    Ok(())
}

/// Merges the occurrences that belong to the same operator.
fn joined(mut findings: Findings, registry: &Registry) -> RuleMatches {
    let features = findings.features.unwrap_or_default();
    let mut found = RuleMatches { features, unread: findings.unread, ..RuleMatches::default() };
    let mut earlier = HashMap::<_, (usize, Identity)>::new();

    findings.candidates.sort_by_key(|occurrence| occurrence.rule);
    for Occurrence { rule, candidate, identity } in findings.candidates {
        let rule = registry.schema.rule[rule].get_ref();
        let key = (candidate.draft.name.clone(), candidate.draft.domain.clone());
        if rule.gives_domain && key.1 != registry.schema.domain {
            found.domains.push(key.clone());
        }

        match earlier.get(&key) {
            _ if rule.extend => found.extensions.push(candidate),
            Some((position, first)) if first.agrees(&identity) => {
                add_alternative(&mut found.candidates[*position], candidate);
            }
            _ => {
                earlier.insert(key, (found.candidates.len(), identity));
                found.candidates.push(candidate);
            }
        }
    }
    found
}

/// Expands the postponed macro calls in whose functions some rule may find an operator.
fn unfold_searched(rust: &mut Rust<'_, '_>) {
    let rules = &rust.request.registry.schema.rule;
    rust.tree.expand_all_impls(|tree, postponed| {
        rules.iter().map(Spanned::get_ref).any(|rule| {
            let is_named = |pattern: &PathPattern| {
                postponed.members().iter().any(|name| Wildcard::any(pattern.last(), name))
            };
            let may_call = |name: &PathPattern| {
                tree.postponed_may_call_macro(postponed, &|called| Wildcard::any(name.last(), called))
            };
            (rule.function.is_empty() || rule.function.iter().any(is_named))
                && (rule.file.is_empty()
                    || Wildcard::any(&rule.file, &tree[tree.postponed_file(postponed)].name))
                && rule.r#macro.as_ref().is_none_or(may_call)
        })
    });
}

/// How many items of each kind have been searched.
#[derive(Default)]
struct Progress {
    functions: usize,
    constants: usize,
    macro_calls: usize,
}

/// Reading a function can reveal more items inside it, so the items can't be listed in advance.
fn next_item(rust: &Rust<'_, '_>, progress: &mut Progress) -> Option<Item> {
    let Progress { functions, constants, macro_calls } = progress;
    let (item, count) = if let Some(id) = rust.tree.functions(*functions).next() {
        (Item::Function(id), functions)
    } else if let Some(id) = rust.tree.constants(*constants).next() {
        (Item::Constant(id), constants)
    } else {
        rust.tree.macro_calls().get(*macro_calls)?;
        (Item::MacroCall(*macro_calls), macro_calls)
    };
    *count += 1;
    Some(item)
}

fn search(rust: &mut Rust<'_, '_>, engine: &mut Engine, item: Item, findings: &mut Findings) -> Result<()> {
    let Some(mut search) = start(rust, item, &findings.rules) else { return Ok(()) };
    search.pass = findings.pass;
    let body = loop {
        let subjects = search.subjects.len();
        search.watched.clear();
        let body = lower::item(rust, item, Some(&mut search));
        if search.subjects.len() == subjects {
            break body;
        }
    };

    rust.check()?;
    findings.largest_match =
        findings.largest_match.take().into_iter().chain(search.largest_match).max_by_key(|&(arms, ..)| arms);
    let Some(body) = body else { return Ok(()) };
    let counts =
        |watched: &Watched<'_>| search.pass != Pass::EarlyExits || watched.is_arm(Written::BeforeMatch);
    if !search.watched.iter().any(counts) {
        return Ok(());
    }

    let call = add_lowered(rust, item, body);
    let function = Function::new(call.id);
    let sightings = run_search(rust, engine, item, call)?;

    let has_node = search.subjects.iter().any(|(_, subject)| *subject == Part::Node.into());
    let dispatcher = Dispatcher { function, has_node };
    for sighting in sightings {
        let Some(watched) = search.watched.get(sighting.watch) else { continue };
        if !counts(watched) {
            continue;
        }

        let rule = rust.request.registry.schema.rule[watched.rule].get_ref();
        let entries = match (Reader { rust, engine, dispatcher: &dispatcher, watched }).entries(&sighting) {
            Err(_) if search.pass == Pass::EarlyExits => Vec::new(),
            Err(_) if rule.partial => {
                // If the registry declares operators, they are assumed to cover such arms.
                let is_declared = rule.r#match.is_some() && !rust.request.registry.schema.operator.is_empty();
                if !is_declared && !rule.extend {
                    findings
                        .unread
                        .insert(Unread { file: rust.shown(watched.place).file, line: watched.place.line });
                }
                Vec::new()
            }
            entries => entries?,
        };

        for entry in entries {
            let identity = Identity {
                item: rust.number(item),
                match_rule: rule.r#match.as_ref().map(|_| watched.rule),
                code: watched.code().map(|code| (watched.module, code.to_owned())),
                is_conditional: entry.is_conditional || watched.is_conditional || sighting.is_conditional,
            };
            findings.candidates.push(Occurrence {
                rule: watched.rule,
                candidate: candidate(rust, item, watched, entry),
                identity,
            });
        }

        if !rule.extend {
            let features = rust.tree.features(watched.module);
            findings
                .features
                .get_or_insert_with(|| features.to_vec())
                .retain(|feature| features.contains(feature));
        }

        // An operator that calls a helper with a `match` gets its own arm there, as in any other function.
        if !rule.extend || !matches!(watched.kind, WatchKind::Arm { .. }) {
            engine.dispatchers.insert(rust.number(item));
        }
    }
    Ok(())
}

/// Registers an item that was lowered with watches, as a call that passes the node for every parameter.
fn add_lowered(rust: &mut Rust<'_, '_>, item: Item, body: Body) -> Function {
    let parameters = body.routines[0].parameters.iter();
    let count = parameters.filter(|parameter| parameter.passing == Passing::Position).count();
    let positional = vec![Part::Node.into(); count];
    Function { positional, ..Function::new(rust.add_searched(item, body)) }
}

/// Evaluates a searched item, and returns what its watches report, without repeats.
fn run_search(
    rust: &mut Rust<'_, '_>,
    engine: &mut Engine,
    item: Item,
    function: Function,
) -> Result<Vec<Sighting>> {
    let mut sightings = Vec::new();
    let mut seen = FxHashSet::default();
    engine.start(None);
    engine.search(rust, function, &mut |sighting| {
        if seen.insert((sighting.watch, sighting.values.clone())) {
            sightings.push(sighting);
        }
    });

    rust.check()?;
    if engine.is_exhausted() {
        let cause = format!("finding the operators here takes more than the limit of {MAX_STEPS} steps");
        let error = rust.tree.error(rust.item_place(item), cause);
        return Err(error.help("narrow the rule with `file` or `function`"));
    }
    Ok(sightings)
}

/// Prepares the search of an item, if the `file` and `function` of any rule allow it.
fn start<'a>(rust: &Rust<'_, 'a>, item: Item, rules: &[usize]) -> Option<Search<'a>> {
    let (function, features) = match item {
        Item::Function(id) => (Some(id), &rust.tree[id].features[..]),
        Item::Constant(_) => (None, &[][..]),
        Item::MacroCall(position) => {
            let call = &rust.tree.macro_calls()[position];
            if call
                .made_by
                .is_some_and(|outer| segments(&outer.path).last() == segments(&call.call.path).last())
            {
                return None;
            }
            (None, &call.features[..])
        }
    };

    let file = LazyCell::new(|| &rust.tree[rust.item_place(item).file]);
    let allows = |rule: &Rule| {
        let is_named = |id| rule.function.iter().any(|pattern| pattern.ends(&rust.tree.function_path(id)));
        let may_call = |(id, name): (_, &PathPattern)| {
            rust.tree.may_call_macro(id, &|called| Wildcard::any(name.last(), called))
        };
        (rule.function.is_empty() || function.is_some_and(is_named))
            && file.sibling.is_none()
            && (rule.file.is_empty() || Wildcard::any(&rule.file, &file.name))
            && function.zip(rule.r#macro.as_ref()).is_none_or(may_call)
    };

    let all = &rust.request.registry.schema.rule;
    let rules: Vec<_> = rules.iter().copied().filter(|&position| allows(all[position].get_ref())).collect();
    if rules.is_empty() {
        return None;
    }

    let conditions = if features.is_empty() { Vec::new() } else { vec![features.to_vec()] };
    Some(Search { rules, conditions, ..Search::default() })
}

fn candidate(rust: &mut Rust<'_, '_>, item: Item, watched: &Watched<'_>, mut entry: Entry) -> Candidate {
    let registry = rust.request.registry;
    let rule = &registry.schema.rule[watched.rule];
    let mut draft =
        Draft::named(&entry.name, entry.domain.as_ref().or(rule.get_ref().domain.as_ref()), registry);
    draft.section = rule.get_ref().section.as_ref().map(|title| title.get_ref().clone());
    draft.opsets = entry.registration.opsets;
    draft.stub = if entry.is_declined { Some(true) } else { None };
    draft.files = vec![rust.tree[watched.place.file].name.clone()];
    draft.place = Some((rust.shown(watched.place).file, watched.place.line));
    draft.add_features(&[rust.tree.features(watched.module), &watched.features, &entry.features].concat());
    draft.source_name.clone_from(entry.captures.entry("name".into()).or_insert(entry.name));

    let paths: Vec<_> =
        rule.get_ref().code.iter().filter_map(|template| template.fill_from(&entry.captures)).collect();
    let mut defs = Vec::new();
    for path in &paths {
        match item {
            Item::Function(id) if path == "Self" => {
                defs.extend(rust.tree.self_type(rust.tree[id].owner).map(Def::Type));
            }
            _ => defs.extend(code::templated(rust, watched.module, path)),
        }
    }

    let mut lacks_code = None;
    if defs.is_empty() && !paths.is_empty() {
        let cause =
            format!("the code of {} wasn't found: there is no `{}`", draft.label(), paths.join("` or `"));
        lacks_code = Some(rust.tree.error(watched.place, cause).help(format_args!(
            "correct `code` at {}, or give this operator an `[[override]]` with `code`",
            registry.file.place(rule)
        )));
    }
    entry.registration.code.extend(code::code_of(rust, &defs));

    let origin = Some((rust.tree[watched.place.file].path.clone(), watched.place.line));
    Candidate { draft, registrations: vec![entry.registration], origin, lacks_code }
}

/// Joins two registrations of one operator. They are overloads, or a `cfg`, a guard or the opset selects one of them.
fn add_alternative(first: &mut Candidate, second: Candidate) {
    let ours = &mut first.draft;
    let theirs = second.draft;

    let is_fallback = |features: &[String]| features.iter().any(|feature| feature.starts_with("not "));
    match (is_fallback(&ours.features), is_fallback(&theirs.features)) {
        (true, false) => ours.features = theirs.features,
        (false, true) => {}
        _ if ours.features == theirs.features => {}
        _ => {
            let either = Condition::Sometimes(std::mem::take(&mut ours.features))
                .or(Condition::Sometimes(theirs.features));
            ours.features = either.features().unwrap_or_default();
        }
    }

    ours.stub = ours.stub.and(theirs.stub);
    ours.opsets = ours.opsets.zip(theirs.opsets).map(|(ours, theirs)| ours.or(theirs));
    first.registrations.extend(second.registrations);
}
