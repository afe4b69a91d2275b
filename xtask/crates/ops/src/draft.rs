//! Holds what is known of an operator until the matrix is assembled, and applies the registry's overrides to it.

use std::collections::{HashMap, HashSet};

use opsheet_base::toml_file::Spanned;
use opsheet_base::{Error, Result};
use opsheet_engine::Site;
use opsheet_source::rust::Condition as Build;

use crate::catch_all::NamedError;
use crate::check::Check;
use crate::registry::{Declared, Override, Registry, Wildcard};
use crate::{Kind, Message, Opsets, Traced};

#[derive(Debug, Clone, Default)]
pub(crate) struct Draft {
    pub(crate) name: String,
    /// The name that the source compares with, which a rename leaves alone.
    pub(crate) source_name: String,
    pub(crate) is_renamed: bool,
    pub(crate) standard_name: Option<String>,
    pub(crate) domain: Option<String>,
    pub(crate) section: Option<String>,
    pub(crate) opsets: Option<Opsets>,
    pub(crate) features: Vec<String>,
    pub(crate) notes: Vec<String>,
    /// The checks from notes that name an ignored attribute.
    pub(crate) note_checks: Vec<Check>,
    pub(crate) stub: Option<bool>,
    /// The file as it is shown, and the line.
    pub(crate) place: Option<(String, usize)>,
    /// The package's files that register it or hold its handler.
    pub(crate) files: Vec<String>,
    /// The path of a declared handler, and the features that it needs.
    pub(crate) handler: Option<(String, Vec<String>)>,
    /// The positions of the overrides that name it.
    pub(crate) overrides: Vec<usize>,
    /// The line of the registry that declares it.
    pub(crate) declared_at: Option<usize>,
    pub(crate) findings: Vec<Finding>,
    /// The attributes and inputs that other code takes care of.
    pub(crate) handled: Vec<Wildcard>,
    pub(crate) types: Option<Vec<String>>,
    /// Whether some of its code wasn't read.
    pub(crate) is_incomplete: bool,
}

/// A message whose kind may not have been decided yet.
#[derive(Debug, Clone)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub(crate) struct Finding {
    pub(crate) traced: Traced,
    pub(crate) verdict: Verdict,

    /// Whether the source's author wrote its text, which is otherwise derived from the code.
    pub(crate) has_words: bool,
    /// Whether it comes from a function that returns "unsupported" without raising an error.
    pub(crate) is_declined: bool,
    /// Whether it checks only constants, or the data of a library underneath the operator.
    pub(crate) is_incidental: bool,
    /// How many calls below the operator's code it is. It is 0 if its condition, its words or the registry tie it to the node.
    pub(crate) distance: usize,
    /// Whether it only demands that the lengths of the node's lists agree.
    pub(crate) checks_lengths: bool,
    /// Whether it is a limitation only because nothing says what it is.
    pub(crate) is_limit_by_default: bool,
    /// Its error, while the name of that is all that makes it a limitation.
    pub(crate) named_error: Option<NamedError>,
    /// A fuller text: a one-word message after the name of its error, or what a test without a message requires.
    pub(crate) expanded: Option<String>,
    /// The values that get past its test, whether or not its sentence needs them.
    pub(crate) passing: Vec<String>,
    /// Whether it is what remains after several branches that work.
    pub(crate) ends_chain: bool,
    /// The innermost test around it.
    pub(crate) guard: Option<Site>,
}

/// What is known of a message's kind from how it was found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// Its wording decides. The kind given here is the fallback.
    Open(Option<Kind>),
    /// The error or call that carries it has this kind, unless the registry's patterns say otherwise.
    Carrier(Kind),
    /// A dependency's registry says so, unless an override's patterns say otherwise.
    Dependency(Kind),
    /// A comment or the registry states it.
    Stated(Kind),
}

impl Finding {
    pub(crate) fn new(text: String, file: String, line: usize, verdict: Verdict) -> Self {
        let message = Message {
            sentence: text.clone(),
            text,
            condition: None,
            ignored: None,
            platform: None,
            kind: Kind::Limitation,
            file,
            line,
            accepted: Vec::new(),
            opsets: None,
            dependency: None,
        };
        Self {
            traced: Traced { message, shared: false, when: None, path: Vec::new() },
            verdict,
            has_words: true,
            is_declined: false,
            is_incidental: false,
            distance: 0,
            checks_lengths: false,
            is_limit_by_default: false,
            named_error: None,
            expanded: None,
            passing: Vec::new(),
            ends_chain: false,
            guard: None,
        }
    }

    /// What the test requires, if this is a refusal without a message.
    pub(crate) fn declined_demand(&self) -> Option<&str> {
        if self.is_declined { self.expanded.as_deref() } else { None }
    }

    /// The words from which its kind and its sentence are worked out.
    pub(crate) fn words(&self) -> &str {
        self.expanded.as_ref().unwrap_or(&self.traced.message.text)
    }
}

impl Draft {
    pub(crate) fn named(name: &str, domain: Option<&String>, registry: &Registry) -> Self {
        Self {
            name: name.to_owned(),
            source_name: name.to_owned(),
            domain: registry.domain_or_default(domain),
            ..Self::default()
        }
    }

    /// `registry_name` is the registry's file as results name it.
    pub(crate) fn declared(entry: &Spanned<Declared>, registry: &Registry, registry_name: &str) -> Self {
        let declared = entry.get_ref();
        let line = registry.file.line(entry);
        Self {
            standard_name: declared.standard_name.clone(),
            section: declared.section.as_ref().map(|title| title.get_ref().clone()),
            opsets: declared.opsets.map(|range| range.0),
            features: declared.features.to_vec(),
            notes: declared.notes.to_vec(),
            stub: declared.stub,
            place: if registry.is_recipe { None } else { Some((registry_name.to_owned(), line)) },
            findings: stated(&declared.limitations, registry_name, line).collect(),
            ..Self::named(&declared.name, declared.domain.as_ref(), registry)
        }
    }

    /// Applies an override, except for its code and wording. `registry_name` is the registry's file as results name it.
    fn apply(&mut self, entry: &Spanned<Override>, registry: &Registry, registry_name: &str) {
        let changes = entry.get_ref();
        if let Some(name) = &changes.rename {
            self.name.clone_from(name);
            self.is_renamed = true;
        }
        if let Some(features) = &changes.features {
            self.features = features.to_vec();
        }

        self.domain = changes.new_domain.clone().or(self.domain.take());
        self.standard_name = changes.standard_name.clone().or(self.standard_name.take());
        self.section = changes.section.as_ref().map(|title| title.get_ref().clone()).or(self.section.take());
        self.opsets = changes.opsets.map(|range| range.0).or(self.opsets);
        self.stub = changes.stub.or(self.stub);

        self.handled.extend(changes.handled.iter().cloned());
        self.notes.extend(changes.notes.iter().cloned());
        self.findings.extend(stated(&changes.limitations, registry_name, registry.file.line(entry)));
    }

    pub(crate) fn add_features(&mut self, features: &[String]) {
        for feature in features {
            if !self.features.contains(feature) {
                self.features.push(feature.clone());
            }
        }
    }

    /// The number of spatial axes, if the runtime has an operator for each, such as `Conv2d` for `Conv`.
    pub(crate) fn spatial_axes(&self, standard_name: &str) -> Option<i64> {
        let digits = self.name.strip_prefix(standard_name)?.strip_suffix(['d', 'D'])?;
        digits.parse::<u8>().ok().map(i64::from)
    }

    /// Its explicit section, or else the first `[[section]]` that matches it. `None` means the default section.
    pub(crate) fn listed_section<'s>(&'s self, registry: &'s Registry) -> Option<&'s str> {
        if let Some(title) = &self.section {
            return Some(title);
        }

        for section in registry.schema.section.iter().map(Spanned::get_ref) {
            if Wildcard::any(&section.operators, &self.name)
                || self.domain.iter().any(|domain| Wildcard::any(&section.domain, domain))
                || self.files.iter().any(|file| Wildcard::any(&section.file, file))
            {
                return Some(&section.title);
            }
        }
        None
    }

    /// The operator as an error names it.
    pub(crate) fn label(&self) -> String {
        match &self.domain {
            Some(domain) => format!("`{}` in the domain `{domain}`", self.name),
            None => format!("`{}`", self.name),
        }
    }
}

/// Keeps the Cargo features among the demands on a build, and drops the platforms.
pub(crate) fn cargo_features(demands: &[String]) -> Vec<String> {
    demands.iter().filter(|demand| Build::platform(demand).is_none()).cloned().collect()
}

fn stated(texts: &[String], file: &str, line: usize) -> impl Iterator<Item = Finding> {
    texts
        .iter()
        .map(move |text| Finding::new(text.clone(), file.to_owned(), line, Verdict::Stated(Kind::Limitation)))
}

impl Registry {
    /// As in ONNX, an empty domain is the default one.
    pub(crate) fn domain_or_default(&self, domain: Option<&String>) -> Option<String> {
        match domain {
            Some(domain) if !domain.is_empty() => Some(domain.clone()),
            _ => self.schema.domain.clone(),
        }
    }

    /// Applies what the overrides say about each operator, and drops the excluded ones. `registry_name` is the registry's file as
    /// results name it.
    pub(crate) fn apply_overrides<T>(
        &self,
        registry_name: &str,
        mut candidates: Vec<T>,
        draft: fn(&mut T) -> &mut Draft,
    ) -> Result<Vec<T>> {
        let overrides = &self.schema.r#override;
        let drafts: Vec<_> = candidates.iter_mut().map(|candidate| &*draft(candidate)).collect();
        let matched = self.match_overrides(&drafts)?;

        let mut kept = Vec::new();
        for (mut candidate, indices) in candidates.into_iter().zip(matched) {
            if indices.iter().any(|&index| overrides[index].get_ref().exclude) {
                continue;
            }
            for &index in &indices {
                draft(&mut candidate).apply(&overrides[index], self, registry_name);
            }
            draft(&mut candidate).overrides = indices;
            kept.push(candidate);
        }

        if kept.is_empty() {
            let error = Error::new("no operator was found").in_file(self.file.path());
            return Err(
                error.help("every rule is optional and matches nothing here, or every operator is excluded")
            );
        }
        Ok(kept)
    }

    /// For each operator, the positions of the overrides that name it.
    ///
    /// # Errors
    /// When an override that isn't optional names an operator that doesn't exist.
    fn match_overrides(&self, drafts: &[&Draft]) -> Result<Vec<Vec<usize>>> {
        let mut by_name = HashMap::<&str, Vec<usize>>::new();
        for (position, draft) in drafts.iter().enumerate() {
            by_name.entry(&draft.name).or_default().push(position);
        }

        let mut matched = vec![Vec::new(); drafts.len()];
        for (index, entry) in self.schema.r#override.iter().enumerate() {
            let changes = entry.get_ref();
            let domain = changes.domain.as_ref().map(|domain| self.domain_or_default(Some(domain)));
            for glob in &*changes.name {
                let mut named: Vec<_> = if glob.is_plain() {
                    by_name.get(glob.text()).cloned().unwrap_or_default()
                } else {
                    (0..drafts.len()).filter(|&position| glob.matches(&drafts[position].name)).collect()
                };
                if let Some(domain) = &domain {
                    named.retain(|&position| *domain == drafts[position].domain);
                }

                if named.is_empty() && !changes.optional {
                    return Err(self.unknown_operator(entry, glob.text(), by_name.keys().copied()));
                }
                for position in named {
                    if matched[position].last() != Some(&index) {
                        matched[position].push(index);
                    }
                }
            }
        }
        Ok(matched)
    }

    /// A mistyped name would quietly leave its operator in another section.
    pub(crate) fn check_sections_against(&self, drafts: &[Draft]) -> Result<()> {
        if self.schema.require_section
            && let Some(draft) = drafts.iter().find(|draft| draft.listed_section(self).is_none())
        {
            let error = Error::new(format_args!("the operator {} fits no section", draft.label()))
                .help("add a `[[section]]` that takes it")
                .in_file(self.file.path());
            return Err(match &draft.place {
                Some((file, line)) => error.at(file, *line),
                None => error,
            });
        }

        let names: HashSet<_> = drafts.iter().map(|draft| draft.name.as_str()).collect();
        for entry in self.schema.section.iter().filter(|entry| !entry.get_ref().optional) {
            let mut listed = entry.get_ref().operators.iter();
            if let Some(glob) = listed.find(|glob| glob.is_plain() && !names.contains(glob.text())) {
                let cause = format!("this section takes `{}`, but there is no such operator", glob.text());
                let error = self.file.error(entry, cause).help("remove it, or set `optional = true`");
                return Err(error.suggest(glob.text(), names));
            }
        }
        Ok(())
    }

    fn unknown_operator<'n>(
        &self,
        entry: &Spanned<Override>,
        name: &str,
        known: impl Iterator<Item = &'n str>,
    ) -> Error {
        let in_domain = match &entry.get_ref().domain {
            Some(domain) => format!(" in the domain `{domain}`"),
            None => String::new(),
        };
        let cause = format!("this override is for `{name}`{in_domain}, but there is no such operator");
        self.file
            .error(entry, cause)
            .help("remove it, declare the operator with `[[operator]]`, or set `optional = true`")
            .suggest(name, known.filter(|&other| other != name))
    }
}
