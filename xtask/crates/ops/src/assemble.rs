//! Lays out the matrix: its sections, their order, each operator's status, and the shared messages.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use opsheet_base::toml_file::Spanned;
use opsheet_engine::NAME_MARK;
use opsheet_source::rust::Condition as Build;

use crate::draft::{Draft, Finding, cargo_features};
use crate::read::Reading;
use crate::registry::Registry;
use crate::{Explanation, Kind, Matrix, Message, Operator, OperatorName, Section, Shared, Status, Traced};
use crate::{annotations, coverage};

/// A message's identity across operators: its kind, its sentence and its text.
type Key<'d> = (Kind, &'d str, &'d str);

/// A message that doesn't reach all operators is shared only if it reaches at least this many.
const MIN_SHARING_OPERATORS: usize = 10;

pub(crate) fn matrix(registry: &Registry, reading: &Reading, all: bool) -> Matrix {
    let shared = shared(&reading.drafts);
    let mut operators: Vec<_> =
        reading.drafts.iter().map(|draft| row(registry, reading, draft, &shared, all)).collect();

    let sections = sections(registry, &operators);
    let positions: BTreeMap<_, _> =
        sections.iter().enumerate().map(|(position, section)| (&section.title, position)).collect();
    operators.sort_by_cached_key(|row| {
        (
            positions[&row.section],
            row.name.to_lowercase(),
            row.name.clone(),
            row.domain != registry.schema.domain,
            row.domain.clone(),
        )
    });

    Matrix {
        title: registry.schema.title.clone().unwrap_or_else(|| "Operator matrix".into()),
        description: registry.schema.description.clone(),
        domain: registry.schema.domain.clone(),
        release: reading.release.clone(),
        types: reading.types.as_ref().map(|types| types.names.clone()),
        converted_types: registry
            .schema
            .types
            .converted
            .iter()
            .map(|(from, to)| (from.0.to_owned(), to.0.to_owned()))
            .collect(),
        layout: registry.schema.layout,
        columns: registry.schema.column.iter().map(|column| column.get_ref().title.clone()).collect(),
        features: cargo_features(&reading.features),
        sections,
        unread: reading.unread.iter().cloned().collect(),
        coverage: reading.standard.as_ref().map(|standard| coverage::of(standard, registry, &operators)),
        operators,
        shared: shared.into_values().filter(|entry| all || entry.message.kind == Kind::Limitation).collect(),
    }
}

pub(crate) fn explanations(
    registry: &Registry,
    reading: &Reading,
    wanted: impl Fn(&Draft) -> bool,
) -> Vec<Explanation> {
    let shared = shared(&reading.drafts);
    let explain = |draft: &Draft| {
        let traced = draft.findings.iter().map(|finding| Traced {
            message: with_operator_name(&finding.traced.message, &draft.source_name),
            shared: shared.contains_key(&key(&finding.traced.message)),
            ..finding.traced.clone()
        });
        let mut messages: Vec<_> = traced.collect();
        messages.sort_by(|left, right| key(&left.message).cmp(&key(&right.message)));
        Explanation { operator: row(registry, reading, draft, &shared, false), messages }
    };
    reading.drafts.iter().filter(|draft| wanted(draft)).map(explain).collect()
}

/// Tells whether a finding's message is among the shared ones.
pub(crate) fn sharing(drafts: &[Draft]) -> impl Fn(&Finding) -> bool {
    let shared = shared(drafts);
    move |finding| shared.contains_key(&key(&finding.traced.message))
}

/// The platforms for which an operator is compiled, unless it is for all.
pub(crate) fn platform(common_demands: &[String], draft: &Draft) -> Option<String> {
    let demands = common_demands.iter().chain(&draft.features);
    let platforms: Vec<_> = demands.filter_map(|demand| Build::platform(demand)).collect();

    if platforms.is_empty() { None } else { Some(platforms.join(" and ")) }
}

fn key(message: &Message) -> Key<'_> {
    (message.kind, &message.sentence, &message.text)
}

fn with_operator_name(message: &Message, name: &str) -> Message {
    let text = message.text.replace(NAME_MARK, name);
    Message { text, sentence: message.sentence.replace(NAME_MARK, name), ..message.clone() }
}

/// Merges the messages that have the same key. Each keeps the first place where it appears.
fn distinct<'m>(messages: impl IntoIterator<Item = &'m Message>) -> BTreeMap<Key<'m>, Message> {
    let mut by_key = BTreeMap::new();
    for message in messages {
        let first = by_key.entry(key(message)).or_insert_with(|| message.clone());
        if first.accepted != message.accepted {
            first.accepted.clear();
        }
        if first.platform != message.platform {
            first.platform = None;
        }
        if let Some((merged, added)) = first.condition.as_mut().zip(message.condition.as_ref()) {
            merged.add(added);
        }
        first.opsets = first.opsets.zip(message.opsets).map(|(merged, added)| merged.or(added));
    }
    by_key
}

/// The messages that reach all working operators, or over a quarter of them and enough to be worth listing once.
fn shared(drafts: &[Draft]) -> BTreeMap<Key<'_>, Shared> {
    let working: Vec<_> = drafts.iter().filter(|draft| draft.stub != Some(true)).collect();
    let mut occurrences = BTreeMap::<Key<'_>, Vec<(usize, &Message)>>::new();
    let mut by_check = BTreeMap::<_, BTreeSet<usize>>::new();
    for (position, draft) in working.iter().enumerate() {
        for message in draft.findings.iter().map(|finding| &finding.traced.message) {
            occurrences.entry(key(message)).or_default().push((position, message));
            if let Some(check) = opaque_check(message) {
                by_check.entry(check).or_default().insert(position);
            }
        }
    }

    let mut shared = BTreeMap::new();
    for (key, places) in occurrences {
        let mut positions: Vec<_> = places.iter().map(|&(position, _)| position).collect();
        positions.dedup();
        let reaches_all = positions.len() == working.len() && positions.len() > 1;
        // One check gives several texts if its callers' constants are filled in.
        let by_same_check = opaque_check(places[0].1).map_or(0, |check| by_check[&check].len());
        let reached = positions.len().max(by_same_check);
        let reaches_many = reached >= MIN_SHARING_OPERATORS && reached * 4 > working.len();
        if !reaches_all && !reaches_many {
            continue;
        }

        let mut operators = Vec::with_capacity(positions.len());
        for position in positions {
            let draft = working[position];
            operators.push(OperatorName { name: draft.name.clone(), domain: draft.domain.clone() });
        }
        operators.sort_by_cached_key(OperatorName::order);

        if let Some(message) = distinct(places.into_iter().map(|(_, message)| message)).remove(&key) {
            let message = Message { opsets: None, ..with_operator_name(&message, "{operator}") };
            shared.insert(key, Shared { message, operators });
        }
    }
    shared
}

/// The place of a limitation whose condition says nothing for sure of the node.
fn opaque_check(message: &Message) -> Option<(&str, usize)> {
    let cases = &message.condition.as_ref()?.any_of;
    let is_opaque = cases.iter().all(|case| case.opaque && case.all_of.is_empty());
    if is_opaque && message.kind == Kind::Limitation { Some((&message.file, message.line)) } else { None }
}

fn row(
    registry: &Registry,
    reading: &Reading,
    draft: &Draft,
    shared: &BTreeMap<Key<'_>, Shared>,
    all: bool,
) -> Operator {
    let is_stub = draft.stub == Some(true);
    let mut messages = Vec::new();
    for message in draft.findings.iter().map(|finding| &finding.traced.message) {
        let is_wanted = all || message.kind == Kind::Limitation;
        if is_wanted && (is_stub || !shared.contains_key(&key(message))) {
            messages.push(with_operator_name(message, &draft.source_name));
        }
    }
    let (limitations, other_messages): (Vec<_>, _) =
        distinct(&messages).into_values().partition(|message| message.kind == Kind::Limitation);

    let status = if is_stub {
        Status::Stub
    } else if limitations.is_empty() {
        Status::Supported
    } else {
        Status::Limited
    };
    let standard_name = match &draft.standard_name {
        Some(name) if *name != draft.name => Some(name.clone()),
        _ => None,
    };
    let (file, line) = draft.place.clone().unzip();

    Operator {
        name: draft.name.clone(),
        standard_name,
        domain: draft.domain.clone(),
        section: draft.listed_section(registry).unwrap_or(registry.default_section()).to_owned(),
        status,
        opsets: draft.opsets,
        incomplete: draft.is_incomplete,
        types: draft.types.clone(),
        platform: platform(&reading.features, draft),
        link: annotations::link(registry, reading.standard.as_ref(), draft),
        columns: annotations::cells(registry, draft),
        features: cargo_features(&draft.features),
        notes: draft.notes.clone(),
        file,
        line,
        limitations,
        other_messages,
    }
}

/// The sections that aren't empty: by `order`, then as they are listed or first named, with the default one last.
fn sections(registry: &Registry, operators: &[Operator]) -> Vec<Section> {
    let mut candidates = Vec::new();
    for section in registry.schema.section.iter().map(Spanned::get_ref) {
        candidates.push((section.order, section.title.as_str(), section.description.as_ref()));
    }

    let mut named: Vec<_> = registry.named_sections().collect();
    named.sort_by_key(|title| title.span().start);
    for title in named {
        candidates.push((i64::MAX, title.get_ref().as_str(), None));
    }
    candidates.push((i64::MAX, registry.default_section(), None));

    // Removing a title from the set also drops its later mentions.
    let mut used_titles: HashSet<_> = operators.iter().map(|row| row.section.as_str()).collect();
    candidates.retain(|(_, title, _)| used_titles.remove(title));
    candidates.sort_by_key(|&(order, ..)| order);

    candidates
        .into_iter()
        .map(|(_, title, description)| Section { title: title.to_owned(), description: description.cloned() })
        .collect()
}
