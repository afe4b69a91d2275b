//! An operator between reading and assembling, and the steps on it that no language changes.

use std::collections::{HashMap, HashSet};

use opsheet_base::toml_file::Spanned;
use opsheet_base::{Error, Result};

use crate::limits::Check;
use crate::registry::{Declared, Override, Registry, Wildcard};
use crate::{Kind, Message, Opsets, Traced};

#[derive(Debug, Default)]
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
    /// The notes that say for which nodes they matter.
    pub(crate) noted: Vec<Check>,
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

/// A message whose kind may still be open.
#[derive(Debug, Clone)]
pub(crate) struct Finding {
    pub(crate) traced: Traced,
    pub(crate) verdict: Verdict,

    /// Whether its text is the author's.
    pub(crate) has_words: bool,
    /// Whether it is a function's answer that it doesn't support the node.
    pub(crate) is_declined: bool,
    /// Its text after the name of its error, where the text is a single word, or the demand of a test that has no words.
    pub(crate) expanded: Option<String>,
}

/// What is known of a message's kind from how it was found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// Its wording decides, or else this if it is given.
    Open(Option<Kind>),
    /// What carries it says so, unless the registry's patterns say otherwise.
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
            expanded: None,
        }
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

    /// `shown` is the registry's file as results name it.
    pub(crate) fn declared(entry: &Spanned<Declared>, registry: &Registry, shown: &str) -> Self {
        let declared = entry.get_ref();
        let line = registry.file.line(entry);
        Self {
            standard_name: declared.standard_name.clone(),
            section: declared.section.as_ref().map(|title| title.get_ref().clone()),
            opsets: declared.opsets.map(|range| range.0),
            features: declared.features.to_vec(),
            notes: declared.notes.to_vec(),
            stub: declared.stub,
            place: (!registry.is_recipe).then(|| (shown.to_owned(), line)),
            findings: stated(&declared.limitations, shown, line).collect(),
            ..Self::named(&declared.name, declared.domain.as_ref(), registry)
        }
    }

    /// Takes what an override says, but for its code and wording. `shown` is the registry's file as results name it.
    fn apply(&mut self, entry: &Spanned<Override>, registry: &Registry, shown: &str) {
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
        self.findings.extend(stated(&changes.limitations, shown, registry.file.line(entry)));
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

    /// The operator as an error names it.
    pub(crate) fn label(&self) -> String {
        match &self.domain {
            Some(domain) => format!("`{}` in the domain `{domain}`", self.name),
            None => format!("`{}`", self.name),
        }
    }
}

fn stated(texts: &[String], file: &str, line: usize) -> impl Iterator<Item = Finding> {
    texts
        .iter()
        .map(move |text| Finding::new(text.clone(), file.to_owned(), line, Verdict::Stated(Kind::Limitation)))
}

impl Registry {
    /// As in ONNX, an empty domain is the default one.
    pub(crate) fn domain_or_default(&self, domain: Option<&String>) -> Option<String> {
        domain.filter(|domain| !domain.is_empty()).or(self.schema.domain.as_ref()).cloned()
    }

    /// Applies what the overrides say about each operator, and drops the excluded ones. `shown` is the registry's file as
    /// results name it.
    pub(crate) fn apply_overrides<T>(
        &self,
        shown: &str,
        mut candidates: Vec<T>,
        draft: fn(&mut T) -> &mut Draft,
    ) -> Result<Vec<T>> {
        let overrides = &self.schema.r#override;
        let mut kept = Vec::new();
        let matched = self.match_overrides(
            &candidates.iter_mut().map(|candidate| &*draft(candidate)).collect::<Vec<_>>(),
        )?;
        for (mut candidate, own) in candidates.into_iter().zip(matched) {
            if own.iter().all(|&index| !overrides[index].get_ref().exclude) {
                for &index in &own {
                    draft(&mut candidate).apply(&overrides[index], self, shown);
                }
                draft(&mut candidate).overrides = own;
                kept.push(candidate);
            }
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
                named.retain(|&position| {
                    domain.as_ref().is_none_or(|domain| *domain == drafts[position].domain)
                });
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
        let is_placed = |draft: &&Draft| {
            !self.schema.require_section || crate::assemble::listed_section(self, draft).is_some()
        };
        if let Some(draft) = drafts.iter().find(|draft| !is_placed(draft)) {
            let error = Error::new(format_args!("the operator {} fits no section", draft.label()))
                .help("add a `[[section]]` that takes it");
            return Err(draft
                .place
                .iter()
                .fold(error.in_file(self.file.path()), |error, (file, line)| error.at(file, *line)));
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
        let domain = entry
            .get_ref()
            .domain
            .as_ref()
            .map(|domain| format!(" in the domain `{domain}`"))
            .unwrap_or_default();
        self.file
            .error(
                entry,
                format_args!("this override is for `{name}`{domain}, but there is no such operator"),
            )
            .help("remove it, declare the operator with `[[operator]]`, or set `optional = true`")
            .suggest(name, known.filter(|&other| other != name))
    }
}
