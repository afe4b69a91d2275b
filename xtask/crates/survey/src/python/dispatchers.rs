//! Groups the comparisons of one value within one function, which may be a dispatcher.

use std::collections::BTreeMap;

use super::Lead;
use super::sites::Sites;
use crate::rank::are_special_cases;
use crate::{Rule, SpecialCase};

pub(super) struct Dispatcher<'a> {
    file: &'a str,
    function: Option<&'a str>,
    subject: String,
    /// The line of the first test for each name.
    lines: BTreeMap<String, usize>,
}

pub(super) fn find<'a>(sites: &Sites<'_, 'a>) -> Vec<Dispatcher<'a>> {
    let mut by_subject = BTreeMap::<_, BTreeMap<_, _>>::new();
    for &(site, subject, names) in &sites.tests {
        let key = (site.module.file, site.function_name(), site.module.source(subject));
        let lines = by_subject.entry(key).or_default();
        for name in site.names(names) {
            // Dotted names are an enum's variants, except torch's `aten.add`.
            if !name.contains('.') || name.contains("aten") {
                lines.entry(name).or_insert_with(|| site.module.line(subject));
            }
        }
    }

    let dispatcher = |((file, function, subject), lines)| Dispatcher { file, function, subject, lines };
    by_subject.into_iter().map(dispatcher).collect()
}

impl Dispatcher<'_> {
    pub(super) fn lead(&self) -> Lead {
        let mut rule = Rule::new("match", &self.subject);
        rule.set("file", [self.file]);
        rule.set("function", self.function);

        let written = self.lines.keys().cloned().collect();
        Lead { rule, written, function: self.function.map(str::to_owned), ..Lead::default() }
    }

    pub(super) fn special_cases(&self) -> Vec<SpecialCase> {
        if !are_special_cases(&self.subject, self.lines.len()) {
            return Vec::new();
        }
        let case = |(name, &line): (&String, &usize)| SpecialCase {
            name: name.clone(),
            file: self.file.to_owned(),
            line,
        };
        self.lines.iter().map(case).collect()
    }
}
