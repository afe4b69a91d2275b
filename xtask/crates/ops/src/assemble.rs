//! Laying operators out: sections, order, status, and the messages that many of them share.

use std::collections::{BTreeMap, HashSet};

use opsheet_base::toml_file::Spanned;
use opsheet_engine::NAME_MARK;
use opsheet_source::rust::Condition as Build;

use crate::annotations;
use crate::draft::{Draft, Finding};
use crate::limits::cargo_features;
use crate::read::Reading;
use crate::registry::{Registry, SectionRule, Wildcard};
use crate::{Explanation, Kind, Matrix, Message, Operator, OperatorName, Section, Shared, Status, Traced};

/// A message's identity across operators: its kind, its sentence and its text.
type Key<'d> = (Kind, &'d str, &'d str);

/// The fewest operators among which a message is shared, unless it reaches all.
const MIN_SHARING: usize = 10;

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
        coverage: reading.standard.as_ref().map(|standard| standard.coverage(registry, &operators)),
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
            message: named(&finding.traced.message, &draft.source_name),
            shared: shared.contains_key(&key(&finding.traced.message)),
            ..finding.traced.clone()
        });
        let mut messages: Vec<_> = traced.collect();
        messages.sort_by(|a, b| key(&a.message).cmp(&key(&b.message)));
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

fn named(message: &Message, name: &str) -> Message {
    let text = message.text.replace(NAME_MARK, name);
    Message { text, sentence: message.sentence.replace(NAME_MARK, name), ..message.clone() }
}

/// One message for each text and sentence, at the first of its places.
fn distinct<'m>(messages: impl IntoIterator<Item = &'m Message>) -> BTreeMap<Key<'m>, Message> {
    let mut found = BTreeMap::new();
    for message in messages {
        let first = found.entry(key(message)).or_insert_with(|| message.clone());
        if first.accepted != message.accepted {
            first.accepted.clear();
        }
        if first.platform != message.platform {
            first.platform = None;
        }
        if let Some((ours, theirs)) = first.condition.as_mut().zip(message.condition.as_ref()) {
            ours.add(theirs);
        }
        first.opsets = first.opsets.zip(message.opsets).map(|(a, b)| a.or(b));
    }
    found
}

/// The messages that reach all of the operators that work, or over a quarter of them and enough to be worth moving.
fn shared(drafts: &[Draft]) -> BTreeMap<Key<'_>, Shared> {
    let working: Vec<_> = drafts.iter().filter(|draft| draft.stub != Some(true)).collect();
    let mut reached = BTreeMap::<Key<'_>, Vec<(usize, &Message)>>::new();
    for (position, draft) in working.iter().enumerate() {
        for message in draft.findings.iter().map(|finding| &finding.traced.message) {
            reached.entry(key(message)).or_default().push((position, message));
        }
    }
    let spread = reached.into_iter().filter_map(|(key, places)| {
        let mut operators: Vec<_> = places.iter().map(|&(position, _)| position).collect();
        operators.dedup();
        let reaches_all = operators.len() == working.len() && operators.len() > 1;
        if !reaches_all && (operators.len() < MIN_SHARING || operators.len() * 4 <= working.len()) {
            return None;
        }
        let mut operators: Vec<_> = operators
            .into_iter()
            .map(|position| working[position])
            .map(|draft| OperatorName { name: draft.name.clone(), domain: draft.domain.clone() })
            .collect();
        operators.sort_by_cached_key(OperatorName::order);
        let message = distinct(places.into_iter().map(|(_, message)| message)).remove(&key)?;
        Some((key, Shared { message: Message { opsets: None, ..named(&message, "{operator}") }, operators }))
    });
    spread.collect()
}

fn row(
    registry: &Registry,
    reading: &Reading,
    draft: &Draft,
    shared: &BTreeMap<Key<'_>, Shared>,
    all: bool,
) -> Operator {
    let is_stub = draft.stub == Some(true);
    let messages = draft.findings.iter().map(|finding| &finding.traced.message);
    let own = messages.filter(|message| {
        (all || message.kind == Kind::Limitation) && (is_stub || !shared.contains_key(&key(message)))
    });
    let own: Vec<_> = own.map(|message| named(message, &draft.source_name)).collect();
    let (limitations, other_messages): (Vec<_>, _) =
        distinct(&own).into_values().partition(|message| message.kind == Kind::Limitation);
    let (file, line) = draft.place.clone().unzip();

    Operator {
        name: draft.name.clone(),
        standard_name: draft.standard_name.clone().filter(|standard| *standard != draft.name),
        domain: draft.domain.clone(),
        section: listed_section(registry, draft).unwrap_or(registry.default_section()).to_owned(),
        status: match limitations.len() {
            _ if is_stub => Status::Stub,
            0 => Status::Supported,
            _ => Status::Limited,
        },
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

/// Nothing if only the default one takes it.
pub(crate) fn listed_section<'r>(registry: &'r Registry, draft: &'r Draft) -> Option<&'r str> {
    let takes = |section: &&SectionRule| {
        Wildcard::any(&section.operators, &draft.name)
            || draft.domain.iter().any(|domain| Wildcard::any(&section.domain, domain))
            || draft.files.iter().any(|file| Wildcard::any(&section.file, file))
    };
    let listed = || {
        registry.schema.section.iter().map(Spanned::get_ref).find(takes).map(|section| section.title.as_str())
    };
    draft.section.as_deref().or_else(listed)
}

/// The sections that aren't empty: by `order`, then as they are listed or first named, with the default one last.
fn sections(registry: &Registry, operators: &[Operator]) -> Vec<Section> {
    let listed = registry.schema.section.iter().map(Spanned::get_ref);
    let listed = listed.map(|section| (section.order, section.title.as_str(), section.description.as_ref()));
    let mut named: Vec<_> = registry.named_sections().collect();
    named.sort_by_key(|title| title.span().start);
    let named = named.into_iter().map(|title| title.get_ref().as_str()).chain([registry.default_section()]);
    let mut unplaced: HashSet<_> = operators.iter().map(|row| row.section.as_str()).collect();
    let all = listed.chain(named.map(|title| (i64::MAX, title, None)));
    let mut used: Vec<_> = all.filter(|(_, title, _)| unplaced.remove(title)).collect();
    used.sort_by_key(|&(order, ..)| order);
    used.into_iter()
        .map(|(_, title, description)| Section { title: title.to_owned(), description: description.cloned() })
        .collect()
}
