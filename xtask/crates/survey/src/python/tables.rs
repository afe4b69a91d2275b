//! From leads to tables: trying each with the evaluator, and joining those that fill the same.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::{Error, Result};
use opsheet_ops::internal::{Registered, probe};
use opsheet_source::python::Tree;

use super::Lead;
use crate::table::overlap;
use crate::{MIN_NAMES, Rule, Table, rank};

/// A table with what its rules find.
struct Tried {
    table: Table,
    registered: Vec<Registered>,
}

/// Also returns why each lead that looks like a registry can't be read.
pub(super) fn tables(tree: &Tree<'_>, leads: &[Lead]) -> (Vec<Table>, Vec<Error>) {
    let mut tried = Vec::new();
    let mut problems = Vec::new();
    for (position, lead) in leads.iter().enumerate().filter(|(_, lead)| lead.is_open || is_promising(lead)) {
        match Tried::of(tree, vec![lead.rule.clone()], lead) {
            Ok(found) => tried.extend(found.map(|found| (position, found))),
            Err(error) if is_promising(lead) => problems.push(error),
            Err(_) => {}
        }
    }

    // A table may be small only because others fill it too.
    tried.retain(|(position, found)| {
        rank::score(&found.table).is_some()
            || !leads[*position].fills.is_empty()
                && found.table.names.len() < MIN_NAMES
                && rank::familiar(&found.table.names) > 0
    });
    tried.sort_by_key(|(_, found)| Reverse(found.table.names.len()));

    let mut taken = BTreeSet::new();
    let mut whole = Vec::<Tried>::new();
    for (position, found) in tried {
        if taken.insert(position) && !whole.iter().any(|other| found.is_part_of(other)) {
            let found =
                found.with_the_rest(tree, leads, position, &mut taken).refined(tree, &leads[position]);
            whole.push(found);
        }
    }

    let scored =
        whole.into_iter().map(|found| Some(Table { score: rank::score(&found.table)?, ..found.table }));
    (scored.flatten().collect(), problems)
}

/// Whether it would be a registry if each name that is written had code.
fn is_promising(lead: &Lead) -> bool {
    let table = || Table {
        rules: vec![lead.rule.clone()],
        names: lead.written.clone(),
        with_code: lead.written.len(),
        function: lead.function.clone(),
        ..Table::default()
    };
    lead.written.len() >= MIN_NAMES && rank::score(&table()).is_some()
}

/// A rule's text, for the files in which it was seen alone.
fn for_trying(rule: &Rule) -> String {
    let mut narrow = rule.clone();
    narrow.set("file", &rule.seen_in);
    narrow.to_toml() + "partial = true\noptional = true\n"
}

impl Tried {
    /// Nothing if the rules find no name.
    fn of(tree: &Tree<'_>, rules: Vec<Rule>, lead: &Lead) -> Result<Option<Self>> {
        let text: String = rules.iter().map(for_trying).collect();
        let registered = probe(tree, &format!("source.package = ''\n{text}"))?;
        let Some(first) = registered.iter().min_by_key(|entry| (&entry.file, entry.line)) else {
            return Ok(None);
        };
        // Such a call may be given another package's code.
        let registers =
            rules.first().is_some_and(|rule| rule.kind == "call" && rule.subject.contains("regist"));
        let with_code = registered.iter().filter(|entry| entry.has_code || registers);

        let table = Table {
            names: registered.iter().map(|entry| entry.name.clone()).collect(),
            with_code: with_code.map(|entry| &entry.name).collect::<BTreeSet<_>>().len(),
            files: registered.iter().map(|entry| entry.file.clone()).collect(),
            line: first.line,
            function: lead.function.clone(),
            location: lead.location.clone(),
            rules,
            ..Table::default()
        };
        Ok(Some(Self { table, registered }))
    }

    /// As a dictionary is of one that spreads it, and a base class of its heir.
    fn is_part_of(&self, other: &Self) -> bool {
        let theirs: BTreeSet<_> =
            other.registered.iter().filter_map(|entry| entry.code_place.as_ref()).collect();
        let with_code: Vec<_> =
            self.registered.iter().filter_map(|entry| entry.code_place.as_ref()).collect();
        let shared = with_code.iter().filter(|code| theirs.contains(*code)).count();
        let missing = self.table.names.difference(&other.table.names).count();
        // An heir may hide a few members, and a subclass may be registered under another name.
        let is_of_classes = matches!(self.table.rules[0].kind, "members" | "subclasses");
        let has_names = missing == 0 || is_of_classes && missing * 10 <= self.table.names.len();
        has_names && shared * 4 > with_code.len()
    }

    /// Adds the rule of each lead that fills the same, if that gives new names.
    fn with_the_rest(
        mut self,
        tree: &Tree<'_>,
        leads: &[Lead],
        first: usize,
        taken: &mut BTreeSet<usize>,
    ) -> Self {
        let mut fills = leads[first].fills.clone();
        let mut seen = BTreeSet::from([first]);
        let fills_same = |lead: &Lead, fills: &BTreeSet<String>| !lead.fills.is_disjoint(fills);
        while let Some(position) =
            (0..leads.len()).find(|at| !seen.contains(at) && fills_same(&leads[*at], &fills))
        {
            seen.insert(position);
            let lead = &leads[position];
            let is_second_namespace =
                lead.rule.kind == "members" && self.table.rules.iter().any(|rule| rule.kind == "members");
            if is_second_namespace || taken.contains(&position) || overlap(&lead.written, &self.table.names) {
                continue;
            }

            let rules = [&self.table.rules[..], std::slice::from_ref(&lead.rule)].concat();
            let wider = Self::of(tree, rules, &leads[first]).unwrap_or_else(|error| {
                self.table.unread_parts.push(error);
                None
            });
            if let Some(mut wider) = wider.filter(|wider| wider.table.names.len() > self.table.names.len()) {
                let is_one_variable = lead.location.is_none() || lead.location == self.table.location;
                wider.table.unread_parts = std::mem::take(&mut self.table.unread_parts);
                self = wider;
                self.table.location.take_if(|_| !is_one_variable);
                taken.insert(position);
                fills.extend(lead.fills.iter().cloned());
            }
        }
        self
    }

    /// Adds what only the registered code shows: its versions, its base, its helpers, and the method that runs it.
    fn refined(mut self, tree: &Tree<'_>, lead: &Lead) -> Self {
        let mut rules = self.table.rules.clone();
        let is_members = rules[0].kind == "members";
        let base = if is_members { self.common_base() } else { None };
        rules[0].set("subclasses", base.clone());
        let has_suffixes =
            matches!(rules[0].kind, "members" | "subclasses" | "modules") && self.has_numbered_names();
        let versions = if has_suffixes { Some("{name}_{opset}".to_owned()) } else { self.numbered_methods() };
        for rule in rules.iter_mut().filter(|rule| rule.kind != "match") {
            rule.set("versions", versions.clone());
        }

        let run_method = self.run_method().filter(|_| versions.is_none() || has_suffixes);
        if (base.is_some() || versions.is_some())
            && let Ok(Some(mut narrower)) = Self::of(tree, rules, lead)
        {
            narrower.table.location = self.table.location;
            narrower.table.unread_parts = self.table.unread_parts;
            self = narrower;
        }
        self.table.run_method = run_method;

        // Where operators are spelled with a capital, a member without one is a helper.
        let (helpers, operators): (Vec<_>, Vec<_>) =
            self.table.names.iter().cloned().partition(|name| name.starts_with(char::is_lowercase));
        if is_members && operators.len() > helpers.len() * 2 {
            self.table.helpers = helpers;
            self.table.names = operators.into_iter().collect();
        }
        self
    }

    /// The nearest class of the package from which nine in ten inherit.
    fn common_base(&self) -> Option<String> {
        let mut counts = BTreeMap::<_, (usize, Reverse<usize>)>::new();
        for entry in &self.registered {
            for (distance, base) in entry.bases.iter().enumerate() {
                let (count, Reverse(total)) = counts.entry(base).or_default();
                *count += 1;
                *total += distance;
            }
        }
        counts.retain(|_, (count, _)| *count * 10 >= self.registered.len() * 9);
        let nearest =
            counts.into_iter().max_by_key(|(_, (count, Reverse(total)))| Reverse(total * 100 / count));
        nearest.and_then(|(base, _)| base.rsplit('.').next()).map(str::to_owned)
    }

    /// Whether some names are one operator's with two numbers, as `Pad_2` and `Pad_11` are.
    fn has_numbered_names(&self) -> bool {
        let stems: Vec<_> =
            self.table.names.iter().filter_map(|name| unnumbered(name)?.strip_suffix('_')).collect();
        stems.windows(2).any(|pair| pair[0] == pair[1])
    }

    /// The pattern of the numbered methods that most of its classes have.
    fn numbered_methods(&self) -> Option<String> {
        let mut counts = BTreeMap::<_, usize>::new();
        for entry in &self.registered {
            let stems: BTreeSet<_> = entry.methods.iter().filter_map(|name| unnumbered(name)).collect();
            for stem in stems {
                *counts.entry(stem).or_default() += 1;
            }
        }
        let (stem, count) = counts.into_iter().max_by_key(|&(_, count)| count)?;
        (count * 2 > self.registered.len()).then(|| format!("{stem}{{opset}}"))
    }

    /// Without it, every method that a class inherits would count as its operator's code.
    fn run_method(&self) -> Option<String> {
        let is_plain = |name: &&String| !name.starts_with("__");
        let classes: Vec<_> =
            self.registered.iter().filter(|entry| entry.methods.iter().any(|name| is_plain(&name))).collect();
        let having = |name: &String| classes.iter().filter(|class| class.methods.contains(name)).count();
        let names: BTreeSet<_> = classes.iter().flat_map(|class| &class.methods).filter(is_plain).collect();
        let mut common = names.into_iter().filter(|name| having(name) * 4 > classes.len());
        let only = common.next().filter(|_| common.next().is_none())?;
        (having(only) * 10 >= classes.len() * 9).then(|| only.clone())
    }
}

/// A name that ends in a number, without that.
fn unnumbered(name: &str) -> Option<&str> {
    Some(name.trim_end_matches(|character: char| character.is_ascii_digit()))
        .filter(|stem| stem.len() < name.len())
}
