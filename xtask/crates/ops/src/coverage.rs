//! Works out how much of a standard a runtime covers.

use std::collections::BTreeSet;

use opsheet_base::{Wildcard, text};

use crate::{Coverage, DomainCoverage, Operator, Registry, Standard, Status, Unknown};

/// Operators by their domain and their name in the standard.
type Covered<'c> = BTreeSet<(Option<&'c str>, &'c str)>;

pub(crate) fn of(standard: &Standard, registry: &Registry, rows: &[Operator]) -> Coverage {
    let standard_domains: BTreeSet<_> =
        standard.operators().map(|operator| operator.domain.as_deref()).collect();
    let default_domain = registry.schema.domain.as_deref();

    let mut covered = Covered::new();
    let mut unknown_names = BTreeSet::new();
    let mut reported_domains = BTreeSet::new();
    for row in rows {
        let name = row.name_in_standard();
        let domain = row.domain.as_deref();
        if let Some(operator) = standard.find(name, domain) {
            reported_domains.insert(operator.domain.as_deref());
            if row.status != Status::Stub {
                covered.insert((operator.domain.as_deref(), name));
            }
        } else {
            // An operator in a domain of its own is an extension without being declared as one.
            let has_custom_domain = domain != default_domain && !standard_domains.contains(&domain);
            if !has_custom_domain && !Wildcard::any(&registry.schema.extensions, &row.name) {
                unknown_names.insert(name);
            }
        }
    }

    if standard_domains.contains(&default_domain) {
        reported_domains.insert(default_domain);
    } else if let Some(&first) = standard_domains.first() {
        reported_domains.insert(first);
    }

    Coverage {
        standard: standard.name().to_owned(),
        domains: reported_domains.into_iter().map(|domain| of_domain(standard, domain, &covered)).collect(),
        unknown: unknown_names.into_iter().map(|name| unknown(standard, name)).collect(),
    }
}

fn of_domain(standard: &Standard, domain: Option<&str>, covered: &Covered<'_>) -> DomainCoverage {
    let mut total = 0;
    let mut missing = Vec::new();
    for operator in standard.operators() {
        if operator.deprecated || operator.domain.as_deref() != domain {
            continue;
        }
        total += 1;
        if !covered.contains(&(domain, &operator.name)) {
            missing.push(operator.name.clone());
        }
    }
    DomainCoverage { domain: domain.map(str::to_owned), covered: total - missing.len(), total, missing }
}

fn unknown(standard: &Standard, name: &str) -> Unknown {
    let without_underscores = name.replace('_', "");
    let respelled = standard.names().find(|known| known.eq_ignore_ascii_case(&without_underscores));
    let nearest = respelled.or_else(|| text::nearest(name, standard.names()));
    Unknown { name: name.to_owned(), nearest: nearest.map(str::to_owned) }
}
