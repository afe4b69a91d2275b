//! Works out which of a crate's places fill the same table.

use std::collections::{BTreeMap, BTreeSet};

use super::parts::{Callers, belong_together, falls_to, routes_to};
use super::spellers::{Speller, spelling};
use crate::table::{file_globs, overlap};
use crate::{Rule, Table};

/// A function's path, and the name of one of its variables or parameters.
pub(super) type Variable = (String, String);

/// One place, or several that one rule reads.
#[derive(Debug, Clone, Default)]
pub(super) struct Lead {
    pub(super) rule: Rule,
    pub(super) names: BTreeSet<String>,
    pub(super) has_quoted_names: bool,
    pub(super) with_code: usize,
    pub(super) without_code: Vec<String>,
    pub(super) is_generated: bool,
    /// The enum whose variants the arms of a `match` name.
    pub(super) enum_name: Option<String>,
    pub(super) file: String,
    pub(super) line: usize,
    /// The last two names of the function around.
    pub(super) function: Option<String>,
    /// What a call adds to.
    pub(super) receiver: Option<Variable>,
    /// The functions that the arms of a `match` call.
    pub(super) callees: BTreeSet<String>,
    /// The one that its last arm calls.
    pub(super) last_callee: Option<String>,
    /// The names in that arm.
    pub(super) last_names: BTreeSet<String>,
}

/// How variables are handed from function to function.
#[derive(Default)]
pub(super) struct Flow {
    /// For each variable that is handed on, one that is the same value.
    same: BTreeMap<Variable, Variable>,
    /// The variables that are initialised with a new value of a type other than a collection.
    pub(super) created: Vec<Variable>,
    pub(super) callers: Callers,
    pub(super) spellers: Vec<Speller>,
}

/// The places of one table.
struct Group {
    places: Vec<Lead>,
    names: BTreeSet<String>,
    /// Whether the code that creates the table was found.
    is_rooted: bool,
}

impl Flow {
    pub(super) fn pass(&mut self, argument: &Variable, parameter: &Variable) {
        let first = self.root(argument).clone();
        let second = self.root(parameter).clone();
        if first != second {
            self.same.insert(second, first);
        }
    }

    fn root<'v>(&'v self, mut variable: &'v Variable) -> &'v Variable {
        while let Some(next) = self.same.get(variable) {
            variable = next;
        }
        variable
    }
}

impl Lead {
    /// Takes in another place that the same rule reads.
    pub(super) fn join(&mut self, other: Self) {
        if !other.names.is_subset(&self.names) {
            self.with_code += other.with_code;
        }

        self.is_generated |= other.is_generated;
        self.has_quoted_names |= other.has_quoted_names;
        self.names.extend(other.names);
        self.without_code.extend(other.without_code);
        for (key, values) in other.rule.keys {
            match self.rule.keys.iter_mut().find(|(known, _)| *known == key) {
                Some((_, patterns)) if key == "pattern" => patterns.extend(values),
                _ => self.rule.set(key, values),
            }
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        self.rule.kind == other.rule.kind && self.rule.subject == other.rule.subject
    }

    /// Leaves each pattern once, the commonest first. A function takes one shape of arguments, whatever they look like.
    fn rank_patterns(&mut self) {
        let max_patterns = if self.rule.kind == "call" { 1 } else { usize::MAX };
        for (_, patterns) in self.rule.keys.iter_mut().filter(|(key, _)| *key == "pattern") {
            patterns.sort();
            let mut alike: Vec<_> = patterns.chunk_by(String::eq).collect();
            alike.sort_by_key(|same| std::cmp::Reverse(same.len()));
            *patterns = alike.into_iter().take(max_patterns).map(|same| same[0].clone()).collect();
        }
    }
}

/// `complete` fills in what a rule has left open.
pub(super) fn tables(places: Vec<Lead>, flow: &Flow, complete: &mut dyn FnMut(&mut Lead)) -> Vec<Table> {
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for place in &places {
        alike.entry((place.rule.kind, place.rule.subject.clone())).or_default().push(place.clone());
    }

    let groups = with_parts_joined(groups(places, flow), &flow.callers)
        .into_iter()
        .filter(|group| group.names.len() >= crate::MIN_NAMES && !only_uses_names(group));
    let mut complete = |lead: &mut Lead| {
        complete(lead);
        let function = lead.enum_name.as_ref().and_then(|name| spelling(&flow.spellers, name, &lead.names));
        lead.rule.set("spelling", function);
    };
    groups.map(|group| table(group, &alike, &mut complete)).collect()
}

/// Whether calls build a graph from operators, and don't register them. Many functions then make the same call.
fn only_uses_names(group: &Group) -> bool {
    let mut users = BTreeMap::<_, BTreeSet<_>>::new();
    let adds_to_table = |place: &Lead| place.receiver.is_some() || place.rule.subject.contains("regist");
    for place in group.places.iter().filter(|place| place.rule.kind == "call" && !adds_to_table(place)) {
        for name in &place.names {
            users.entry(name).or_default().insert((&place.file, &place.function));
        }
    }
    users.values().any(|functions| functions.len() > 2)
}

/// One table for each trait method by which several handlers say what they take.
pub(super) fn of_predicates(predicates: Vec<Lead>) -> Vec<Table> {
    let mut by_method = BTreeMap::<_, Vec<_>>::new();
    for lead in predicates {
        by_method.entry((lead.function.clone(), lead.rule.subject.clone())).or_default().push(lead);
    }

    let mut tables = Vec::new();
    for mut handlers in by_method.into_values().filter(|handlers| handlers.len() > 1) {
        handlers.sort_by(|first, second| first.file.cmp(&second.file));
        let names: BTreeSet<_> = handlers.iter().flat_map(|lead| lead.names.iter().cloned()).collect();
        tables.push(Table {
            rules: vec![handlers[0].rule.clone()],
            with_code: names.len(),
            names,
            has_quoted_names: handlers[0].has_quoted_names,
            files: handlers.iter().map(|lead| lead.file.clone()).collect(),
            line: handlers[0].line,
            function: handlers[0].function.clone(),
            ..Table::default()
        });
    }
    tables
}

/// Calls on one value fill one table. So do places that are written alike, unless they repeat each other's names or their
/// tables are made apart.
fn groups(places: Vec<Lead>, flow: &Flow) -> Vec<Group> {
    let roots: BTreeSet<_> = flow.created.iter().map(|variable| flow.root(variable)).collect();
    let mut together = BTreeMap::<_, Vec<_>>::new();
    for place in places {
        let key = match &place.receiver {
            Some(receiver) => Ok(flow.root(receiver).clone()),
            None => {
                Err((place.rule.kind, place.rule.subject.clone(), place.file.clone(), place.function.clone()))
            }
        };
        together.entry(key).or_default().push(place);
    }

    let mut groups = Vec::<Group>::new();
    let mut by_subject = BTreeMap::<_, Vec<usize>>::new();
    for (key, places) in together {
        let names = places.iter().flat_map(|place| place.names.iter().cloned()).collect();
        let group = Group { is_rooted: key.is_ok_and(|root| roots.contains(&root)), names, places };
        let Rule { kind, subject, .. } = &group.places[0].rule;
        let similar = by_subject.entry((*kind, subject.clone())).or_default();

        // Far apart, tests of the same value are seldom one dispatcher.
        let is_same = |&position: &usize| {
            let other = &groups[position];
            *kind != "match" && !(group.is_rooted && other.is_rooted) && !overlap(&group.names, &other.names)
        };
        if let Some(position) = similar.iter().copied().find(is_same) {
            groups[position].is_rooted |= group.is_rooted;
            groups[position].names.extend(group.names);
            groups[position].places.extend(group.places);
        } else {
            similar.push(groups.len());
            groups.push(group);
        }
    }
    groups
}

/// Joins the parts of each dispatcher. Two that have many names in common are alternatives instead.
fn with_parts_joined(groups: Vec<Group>, callers: &Callers) -> Vec<Group> {
    let (matches, mut joined): (Vec<_>, Vec<_>) =
        groups.into_iter().partition(|group| group.places[0].rule.kind == "match");
    let first_match = joined.len();
    for mut group in matches {
        let is_linked = |other: &mut Group| {
            let pairs =
                || group.places.iter().flat_map(|place| other.places.iter().map(move |part| (place, part)));
            let shared = other.names.intersection(&group.names).count();
            pairs().any(|(place, part)| routes_to(place, part) || routes_to(part, place))
                || shared * 4 <= other.names.len().min(group.names.len())
                    && pairs().any(|(place, part)| belong_together(place, part, callers))
        };

        let parts: Vec<_> = joined.extract_if(first_match.., is_linked).collect();
        for part in parts {
            group.names.extend(part.names);
            group.places.extend(part.places);
        }
        joined.push(group);
    }
    joined
}

fn table(
    Group { mut places, names, .. }: Group,
    alike: &BTreeMap<(&'static str, String), Vec<Lead>>,
    complete: &mut dyn FnMut(&mut Lead),
) -> Table {
    places.sort_by(|left, right| {
        (left.rule.kind, &left.rule.subject).cmp(&(right.rule.kind, &right.rule.subject))
    });

    // One rule refuses a name in two functions, so a dispatcher's parts that share one get a rule each.
    let has_repeats = places.iter().map(|place| place.names.len()).sum::<usize>() > names.len();
    let share_rule = |first: &Lead, second: &Lead| {
        first.is_like(second)
            && !(has_repeats && first.rule.kind == "match" && first.function != second.function)
    };

    let mut leads = Vec::new();
    for same in places.chunk_by(share_rule) {
        let mut lead = same[0].clone();
        for place in &same[1..] {
            lead.join(place.clone());
        }
        lead.rank_patterns();
        complete(&mut lead);
        let everywhere = &alike[&(lead.rule.kind, lead.rule.subject.clone())];
        narrow(&mut lead.rule, same, everywhere);
        leads.push(lead);
    }
    leads.retain(|lead| !lead.names.is_empty());
    leads.sort_by_key(|lead| std::cmp::Reverse(lead.names.len()));

    let first = places.iter().min_by_key(|place| (&place.file, place.line)).unwrap_or(&places[0]);
    let is_in_one_function = places.iter().all(|place| place.function == first.function);
    let mut table = Table {
        files: places.iter().map(|place| place.file.clone()).collect(),
        line: first.line,
        function: if is_in_one_function { first.function.clone() } else { None },
        ..Table::default()
    };

    for lead in leads {
        table.names.extend(lead.names);
        table.with_code += lead.with_code;
        table.without_code.extend(lead.without_code);
        table.is_generated |= lead.is_generated;
        table.has_quoted_names |= lead.has_quoted_names;
        table.rules.push(lead.rule);
    }

    // An arm such as `Kind::Other => rest(node)` only leads to the next part.
    for place in places
        .iter()
        .filter(|place| places.iter().any(|other| other.function != place.function && falls_to(place, other)))
    {
        table.helpers.extend(place.last_names.iter().cloned());
        table.names.retain(|name| !place.last_names.contains(name));
    }
    table
}

/// Gives a rule the widest scope that excludes other tables' places, so that it also finds operators that are added
/// later.
fn narrow(rule: &mut Rule, places: &[Lead], everywhere: &[Lead]) {
    let inside: BTreeSet<_> = places.iter().map(|place| (&place.file, &place.function)).collect();
    let others = everywhere.iter().filter(|place| !inside.contains(&(&place.file, &place.function)));
    let other_files: BTreeSet<_> = others.map(|place| place.file.as_str()).collect();

    // A `match` on the same value is common elsewhere.
    if other_files.is_empty() && rule.kind != "match" {
        return;
    }

    let files: BTreeSet<_> = places.iter().map(|place| place.file.as_str()).collect();
    let mut scope = vec![("file", file_globs(&files, &other_files))];
    let functions: Option<BTreeSet<_>> = places.iter().map(|place| place.function.clone()).collect();
    if let Some(functions) = functions
        && !files.is_disjoint(&other_files)
    {
        scope.push(("function", functions.into_iter().collect()));
    }
    rule.keys.splice(..0, scope);
}
