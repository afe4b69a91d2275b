//! Applying the registry's rules: from the places that they match to operators.

pub(super) mod captures;
mod entries;

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};

use opsheet_base::toml_file::Spanned;
use opsheet_base::{Error, Result};
use opsheet_engine::{Engine, Function, FunctionId, MAX_STEPS, Part};
use opsheet_source::rust::{Condition, ModuleId, Place, segments};
use rustc_hash::FxHashSet;

use super::frontend::{Item, Rust};
use super::lower::watches::{Search, Watched, What};
use super::{code, lower};
use crate::draft::Draft;
use crate::language::{Dispatcher, Language};
use crate::operators::{Candidate, Found};
use crate::registry::{PathPattern, Rule, RuleKind, Wildcard};
use crate::{Registry, Unread};
use entries::{Entry, Reader};

/// The longest piece of source that an error quotes.
const MAX_QUOTED_CHARS: usize = 100;

/// What has been found so far.
#[derive(Default)]
struct Finds {
    candidates: Vec<Sighted>,
    unread: BTreeSet<Unread>,
    /// The positions of the rules that are being applied.
    rules: Vec<usize>,
    reads_chains: bool,
    /// The features of the modules around every registration.
    features: Option<Vec<String>>,
    largest_match: Option<(usize, String, Place)>,
}

/// An operator at one place.
struct Sighted {
    /// The position of its rule.
    rule: usize,
    candidate: Candidate,
    identity: Identity,
}

/// What tells whether two registrations of one name are of one operator.
struct Identity {
    /// The function or constant that has it.
    item: FunctionId,
    /// The source of its code, with the module in which that is written.
    code: Option<(ModuleId, String)>,
    /// Whether another of its name may be the one in force.
    is_conditional: bool,
}

impl Identity {
    /// Other code under the same name in another function is likely to be of another table.
    fn agrees(&self, other: &Self) -> bool {
        let has_same_code = self.code.is_some() && self.code == other.code;
        self.is_conditional || other.is_conditional || self.item == other.item || has_same_code
    }
}

impl Finds {
    fn has(&self, rule: usize) -> bool {
        self.candidates.iter().any(|sighted| sighted.rule == rule)
    }
}

pub(super) fn find(rust: &mut Rust<'_, '_>, engine: &mut Engine) -> Result<Found> {
    unfold_searched(rust);
    let rules = &rust.request.registry.schema.rule;
    let mut finds = Finds { rules: (0..rules.len()).collect(), ..Finds::default() };
    search_all(rust, engine, &mut finds)?;

    // Beside a `match`, an `if` on the name only tells its operators apart.
    let lacks_match = |&position: &usize| {
        let rule = rules[position].get_ref();
        rule.r#match.is_some() && rule.tuple.is_empty() && !rule.extend && !finds.has(position)
    };
    finds.rules = (0..rules.len()).filter(lacks_match).collect();
    if !finds.rules.is_empty() {
        finds.reads_chains = true;
        search_all(rust, engine, &mut finds)?;
    }

    if let Some(position) = (0..rules.len()).find(|&rule| !rules[rule].get_ref().optional && !finds.has(rule))
    {
        return Err(matches_nothing(rust, position, finds.largest_match));
    }
    Ok(joined(finds, rust.request.registry))
}

fn search_all(rust: &mut Rust<'_, '_>, engine: &mut Engine, finds: &mut Finds) -> Result<()> {
    let mut done = [0; 3];
    while let Some(item) = next_item(rust, &mut done) {
        search(rust, engine, item, finds)?;
    }
    Ok(())
}

fn joined(mut finds: Finds, registry: &Registry) -> Found {
    let features = finds.features.unwrap_or_default();
    let mut found = Found { features, unread: finds.unread, ..Found::default() };
    let mut earlier = HashMap::<_, (usize, Identity)>::new();
    finds.candidates.sort_by_key(|sighted| sighted.rule);
    for Sighted { rule, candidate, identity } in finds.candidates {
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
    rust.tree.unfold_all(|tree, postponed| {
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

/// Reading a function can bring to light the items inside it, so the items are counted as they are taken.
fn next_item(rust: &Rust<'_, '_>, [functions, constants, macro_calls]: &mut [usize; 3]) -> Option<Item> {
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

fn search(rust: &mut Rust<'_, '_>, engine: &mut Engine, item: Item, finds: &mut Finds) -> Result<()> {
    let Some(mut search) = start(rust, item, &finds.rules) else { return Ok(()) };
    search.reads_chains = finds.reads_chains;
    let body = loop {
        let subjects = search.subjects.len();
        search.watched.clear();
        let body = lower::item(rust, item, Some(&mut search));
        if search.subjects.len() == subjects {
            break body;
        }
    };
    rust.check()?;
    finds.largest_match =
        finds.largest_match.take().into_iter().chain(search.largest_match).max_by_key(|&(arms, ..)| arms);
    let Some(body) = body.filter(|_| !search.watched.is_empty()) else { return Ok(()) };

    let parameters = body.routines[0]
        .parameters
        .iter()
        .filter(|parameter| parameter.passing == opsheet_engine::form::Passing::Position);
    let positional = vec![Part::Node.into(); parameters.count()];
    let function = Function::new(rust.add_searched(item, body));
    let mut sightings = Vec::new();
    let mut seen = FxHashSet::default();
    engine.start(None);
    engine.search(rust, Function { positional, ..function.clone() }, &mut |sighting| {
        if seen.insert((sighting.watch, sighting.values.clone())) {
            sightings.push(sighting);
        }
    });
    rust.check()?;
    if engine.is_exhausted() {
        let cause = format!("finding the operators here takes more than the limit of {MAX_STEPS} steps");
        return Err(rust
            .tree
            .error(rust.item_place(item), cause)
            .help("narrow the rule with `file` or `function`"));
    }

    let has_node = search.subjects.iter().any(|(_, subject)| *subject == Part::Node.into());
    let dispatcher = Dispatcher { function, has_node };
    for sighting in sightings {
        let Some(watched) = search.watched.get(sighting.watch) else { continue };
        let rule = rust.request.registry.schema.rule[watched.rule].get_ref();
        let entries = match (Reader { rust, engine, dispatcher: &dispatcher, watched }).entries(&sighting) {
            Err(_) if rule.partial => {
                // A registry that declares operators is taken to declare those of such arms.
                let is_declared = rule.r#match.is_some() && !rust.request.registry.schema.operator.is_empty();
                if !is_declared && !rule.extend {
                    finds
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
                code: watched.code().map(|code| (watched.module, code.to_owned())),
                is_conditional: entry.is_conditional || watched.is_conditional || sighting.is_conditional,
            };
            finds.candidates.push(Sighted {
                rule: watched.rule,
                candidate: candidate(rust, watched, entry),
                identity,
            });
        }
        if !rule.extend {
            let own = rust.tree.features(watched.module);
            finds.features.get_or_insert_with(|| own.to_vec()).retain(|feature| own.contains(feature));
        }
        // An operator that calls a helper with a `match` gets its own arm there, as in any other function.
        if !rule.extend || !matches!(watched.what, What::Arm { .. }) {
            engine.dispatchers.insert(rust.number(item));
        }
    }
    Ok(())
}

/// The search of an item, if the `file` and `function` of some rule allow it.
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
    let conditions = if features.is_empty() { Vec::new() } else { vec![features.to_vec()] };
    (!rules.is_empty()).then(|| Search { rules, conditions, ..Search::default() })
}

fn candidate(rust: &mut Rust<'_, '_>, watched: &Watched<'_>, mut entry: Entry) -> Candidate {
    let registry = rust.request.registry;
    let rule = &registry.schema.rule[watched.rule];
    let mut draft =
        Draft::named(&entry.name, entry.domain.as_ref().or(rule.get_ref().domain.as_ref()), registry);
    draft.section = rule.get_ref().section.as_ref().map(|title| title.get_ref().clone());
    draft.opsets = entry.registration.opsets;
    draft.stub = entry.is_declined.then_some(true);
    draft.files = vec![rust.tree[watched.place.file].name.clone()];
    draft.place = Some((rust.shown(watched.place).file, watched.place.line));
    draft.add_features(&[rust.tree.features(watched.module), &watched.features, &entry.features].concat());
    draft.source_name.clone_from(entry.captures.entry("name".into()).or_insert(entry.name));

    let paths: Vec<_> =
        rule.get_ref().code.iter().filter_map(|template| template.fill_from(&entry.captures)).collect();
    let defs: Vec<_> = paths.iter().flat_map(|path| code::templated(rust, watched.module, path)).collect();
    let lacks_code = (defs.is_empty() && !paths.is_empty()).then(|| {
        let cause =
            format!("the code of {} wasn't found: there is no `{}`", draft.label(), paths.join("` or `"));
        rust.tree.error(watched.place, cause).help(format_args!(
            "correct `code` at {}, or give this operator an `[[override]]` with `code`",
            registry.file.place(rule)
        ))
    });
    entry.registration.code.extend(code::code_of(rust, &defs));

    let origin = Some((rust.tree[watched.place.file].path.clone(), watched.place.line));
    Candidate { draft, registrations: vec![entry.registration], origin, lacks_code }
}

/// Joins two registrations of one operator: overloads, or those of which `cfg`, a guard or the opset picks one.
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

/// The error for a rule that found no operator, with the likeliest reason.
fn matches_nothing(
    rust: &Rust<'_, '_>,
    position: usize,
    largest_match: Option<(usize, String, Place)>,
) -> Error {
    let registry = rust.request.registry;
    let entry = &registry.schema.rule[position];
    let rule = entry.get_ref();
    let error = |found: &str| {
        let error =
            registry.file.error(entry, format_args!("this rule matches nothing: the crate has {found}"));
        error.help("correct the rule, or set `optional = true` if some releases lack this")
    };

    let files: Vec<_> = rust.tree.files().map(|id| rust.tree[id].name.as_str()).collect();
    if let Some(wanted) =
        rule.file.first().filter(|_| !files.iter().any(|name| Wildcard::any(&rule.file, name)))
    {
        let error = error(&format!("no module in `{}`", wanted.text()));
        return match files.iter().find(|name| name.ends_with(wanted.text())) {
            Some(name) => error.help(format_args!("did you mean `{name}`?")),
            None => error.suggest(wanted.text(), files),
        };
    }

    let functions: Vec<_> = rust.tree.functions(0).map(|id| rust.tree.function_path(id)).collect();
    let has_function = functions.iter().any(|path| rule.function.iter().any(|pattern| pattern.ends(path)));
    if let Some(wanted) = rule.function.first().filter(|_| !has_function) {
        let names = functions.iter().filter_map(|path| path.last().map(String::as_str));
        return error(&format!("no function `{wanted}`")).suggest(&wanted.to_string(), names);
    }

    let sought = match rule.kinds().next() {
        Some(RuleKind::Match(on)) => format!("no `match` on `{on}` with named arms"),
        Some(RuleKind::Call(pattern)) => format!("no call of `{pattern}`"),
        Some(RuleKind::Macro(name)) => format!("no call of `{name}!`"),
        Some(RuleKind::List(name)) => format!("no macro call, constant or call `{name}` with a list"),
        _ => "nothing".to_owned(),
    };
    let scope = if rule.file.is_empty() && rule.function.is_empty() { "" } else { " where the rule looks" };
    let error = error(&format!("{sought}{scope}"));
    match largest_match {
        Some((arms, on, place)) if rule.r#match.is_some() => error.help(format_args!(
            "the largest `match`, of {arms} arms at {}:{}, is on `{on}`",
            rust.tree[place.file].name, place.line
        )),
        _ => error,
    }
}

fn shortened(mut code: String) -> String {
    if let Some((end, _)) = code.char_indices().nth(MAX_QUOTED_CHARS) {
        code.truncate(end);
        code.push('…');
    }
    code
}
