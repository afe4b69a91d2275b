//! Turns leads into tables: evaluates each lead's rule, and joins the leads that fill the same variable.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::{Error, Result};
use opsheet_ops::internal::{Probed, Registered, probe};
use opsheet_source::python::Tree;

use super::Lead;
use crate::table::overlap;
use crate::{MIN_NAMES, Rule, Table, rank};

/// A table with what its rules find.
struct EvaluatedTable {
    table: Table,
    registered: Vec<Registered>,
    /// The number of its registrations that can't be read.
    unread: usize,
}

/// Returns the tables, and an error for each promising lead that can't be read.
pub(super) fn tables(tree: &Tree<'_>, leads: &[Lead]) -> (Vec<Table>, Vec<Error>) {
    let mut evaluated = Vec::new();
    let mut problems = Vec::new();
    for (position, lead) in leads.iter().enumerate().filter(|(_, lead)| lead.is_open || is_promising(lead)) {
        match EvaluatedTable::of(tree, vec![lead.rule.clone()], lead) {
            Ok(found) => {
                let names = found.as_ref().map_or(0, |found| found.table.names.len());
                if lead.rule.kind == "decorator" && names < MIN_NAMES && is_promising(lead) {
                    problems.push(Error::new(format_args!(
                        "the names that `@{}` registers can't be read without running the code",
                        lead.rule.subject
                    )));
                }
                evaluated.extend(found.map(|found| (position, found)));
            }
            Err(error) if is_promising(lead) => problems.push(error),
            Err(_) => {}
        }
    }

    // A table may be small only because others fill it too.
    evaluated.retain(|(position, found)| {
        rank::score(&found.table).is_some()
            || !leads[*position].fills.is_empty()
                && found.table.names.len() < MIN_NAMES
                && rank::familiar(&found.table.names) > 0
    });
    evaluated.sort_by_key(|(_, found)| Reverse(found.table.names.len()));

    let mut taken = BTreeSet::new();
    let mut joined = Vec::<EvaluatedTable>::new();
    for (position, found) in evaluated {
        if taken.insert(position) && !joined.iter().any(|other| found.is_part_of(other)) {
            let found =
                found.with_related_leads(tree, leads, position, &mut taken).refined(tree, &leads[position]);
            joined.push(found);
        }
    }

    let mut tables = Vec::new();
    for EvaluatedTable { mut table, .. } in joined {
        let generated =
            tree.search(|file| table.files.contains(file), crate::is_generated).unwrap_or_default();
        table.is_generated = generated.len() * 2 > table.files.len();
        if let Some(score) = rank::score(&table) {
            tables.push(Table { score, ..table });
        }
    }
    (tables, problems)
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

/// Returns a rule's TOML, restricted to the files in which it was seen.
fn probe_toml(rule: &Rule) -> String {
    let mut narrow = rule.clone();
    narrow.set("file", &rule.seen_in);
    narrow.is_optional = true;
    narrow.to_toml() + "partial = true\n"
}

impl EvaluatedTable {
    /// Returns `None` if the rules find no name.
    fn of(tree: &Tree<'_>, rules: Vec<Rule>, lead: &Lead) -> Result<Option<Self>> {
        let text: String = rules.iter().map(probe_toml).collect();
        let Probed { registered, unread } = probe(tree, &format!("source.package = ''\n{text}"))?;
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
            has_quoted_names: true,
            line: first.line,
            function: lead.function.clone(),
            location: lead.location.clone(),
            rules,
            ..Table::default()
        };
        Ok(Some(Self { table, registered, unread }))
    }

    /// Whether another table includes this one, as a dictionary includes one that it spreads, and a subclass its
    /// base.
    fn is_part_of(&self, other: &Self) -> bool {
        let other_code: BTreeSet<_> =
            other.registered.iter().filter_map(|entry| entry.code_place.as_ref()).collect();
        let with_code: Vec<_> =
            self.registered.iter().filter_map(|entry| entry.code_place.as_ref()).collect();
        let shared = with_code.iter().filter(|code| other_code.contains(*code)).count();
        let missing = self.table.names.difference(&other.table.names).count();
        // A subclass may hide a few members, or be registered under another name.
        let is_of_classes = matches!(self.table.rules[0].kind, "members" | "subclasses");
        let has_names = missing == 0 || is_of_classes && missing * 10 <= self.table.names.len();
        has_names && shared * 4 > with_code.len()
    }

    /// Adds the rule of each lead that fills the same, if that gives new names, or some that can't be read.
    fn with_related_leads(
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
            let wider = match Self::of(tree, rules, &leads[first]) {
                Ok(wider) => wider,
                Err(error) => {
                    self.table.unread_parts.push(error);
                    continue;
                }
            };
            let Some(mut wider) = wider else { continue };

            let has_more_names = wider.table.names.len() > self.table.names.len();
            // The dictionary behind a decorator is written in ways that only the decorator's own rule can read.
            let is_behind_registrar = lead.rule.kind == "dict" && self.table.rules[0].kind != "dict";
            let has_more_unread = lead.is_open && !is_behind_registrar && wider.unread > self.unread;
            if has_more_names || has_more_unread {
                if !has_more_names && let Some(rule) = wider.table.rules.last_mut() {
                    rule.is_optional = true;
                }
                let is_one_variable = lead.location.is_none() || lead.location == self.table.location;
                wider.table.unread_parts = std::mem::take(&mut self.table.unread_parts);
                self = wider;
                if !is_one_variable {
                    self.table.location = None;
                }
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

        let run_method = if versions.is_none() || has_suffixes { self.run_method() } else { None };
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
        if count * 2 > self.registered.len() { Some(format!("{stem}{{opset}}")) } else { None }
    }

    /// Finds the one method that nearly all its classes define. Without it, every inherited method would count as the
    /// operator's code.
    fn run_method(&self) -> Option<String> {
        let is_plain = |name: &&String| !name.starts_with("__");
        let classes: Vec<_> =
            self.registered.iter().filter(|entry| entry.methods.iter().any(|name| is_plain(&name))).collect();
        let classes_with =
            |name: &String| classes.iter().filter(|class| class.methods.contains(name)).count();
        let names: BTreeSet<_> = classes.iter().flat_map(|class| &class.methods).filter(is_plain).collect();

        let mut common = names.into_iter().filter(|name| classes_with(name) * 4 > classes.len());
        let method = common.next()?;
        if common.next().is_some() || classes_with(method) * 10 < classes.len() * 9 {
            return None;
        }
        Some(method.clone())
    }
}

/// Strips the number from the end of a name. Returns `None` if it has none.
fn unnumbered(name: &str) -> Option<&str> {
    let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
    if stem.len() < name.len() { Some(stem) } else { None }
}
