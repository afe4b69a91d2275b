//! Reads operators' names, domains, features and opsets from what a watch reported.

use std::collections::{BTreeMap, HashMap};

use opsheet_base::Result;
use opsheet_base::toml_file::Spanned;
use opsheet_engine::{Engine, Formula, Function, Kind, Member, Set, Sighting, Term, Value, Word};
use opsheet_source::rust::source_text;

use crate::Opsets;
use crate::language::{Code, Dispatcher, value_of};
use crate::operators::Registration;
use crate::registry::Rule;
use crate::rust::frontend::Rust;
use crate::rust::lower::watches::{KEYS, WatchKind, Watched};
use crate::rust::syntax::{content, shortened, split_guard, takes_all};

/// One operator's name at one place in the source.
#[derive(Default)]
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) domain: Option<String>,
    pub(super) features: Vec<String>,
    /// Whether another entry with the same name may apply instead.
    pub(super) is_conditional: bool,
    pub(super) registration: Registration,
    /// Whether its arm returns the same `None` as an unknown name gets.
    pub(super) is_declined: bool,
    /// The values for the rule's templates.
    pub(super) captures: HashMap<String, String>,
}

/// Reads sightings in one searched function.
pub(super) struct Reader<'r, 't, 'a> {
    pub(super) rust: &'r mut Rust<'t, 'a>,
    pub(super) engine: &'r mut Engine,
    pub(super) dispatcher: &'r Dispatcher,
    pub(super) watched: &'r Watched<'a>,
}

impl<'t> Reader<'_, 't, '_> {
    pub(super) fn entries(&mut self, sighting: &Sighting) -> Result<Vec<Entry>> {
        match &self.watched.kind {
            WatchKind::Unfit(error) => Err(error.clone()),
            WatchKind::Arm { arm, number, is_declined, .. } => {
                let mut entries = self.of_arm(arm, *number, sighting)?;
                for entry in &mut entries {
                    entry.is_declined = *is_declined;
                }
                Ok(entries)
            }
            WatchKind::Entry { written, code, captures } => {
                self.of_call(written, code.as_deref(), captures, &sighting.values)
            }
        }
    }

    fn rule(&self) -> &'t Spanned<Rule> {
        &self.rust.request.registry.schema.rule[self.watched.rule]
    }

    fn of_arm(&mut self, arm: &syn::Arm, number: usize, sighting: &Sighting) -> Result<Vec<Entry>> {
        let rule = self.rule().get_ref();
        let Some(Kind::Test(taken)) = sighting.values.first().map(|value| &value.kind) else {
            return self.unlisted(arm);
        };

        let names = self.engine.logic.values(taken.may, &Term::Name);
        if names.has_unlisted() {
            let (pattern, _) = split_guard(&arm.pat);
            let takes_any_name =
                takes_all(pattern) || !rule.tuple.is_empty() || taken.is_exact() || is_some_of_all(pattern);
            let is_catch_all = names.listed().is_empty() && !sighting.reads_name && takes_any_name;
            return if is_catch_all { Ok(Vec::new()) } else { self.unlisted(arm) };
        }

        let mut entries = Vec::new();
        for name in texts(&names).filter(|name| !name.is_empty()) {
            let logic = &mut self.engine.logic;
            let is_selected = logic.atom(&Term::Name, Set::of([Word::Text(name.into())]));
            let may = logic.and(taken.may, is_selected);
            let must = logic.and(taken.must, is_selected);
            let terms = logic.terms(may);
            let has_other_condition = must != may
                || terms.iter().any(|term| !matches!(term, Term::Name | Term::Domain | Term::Opset));
            let guard = match split_guard(&arm.pat) {
                (_, Some(guard)) if has_other_condition => Some(shortened(source_text(guard))),
                _ => None,
            };

            let captures = HashMap::from([("name".to_owned(), name.to_owned())]);
            let templated = rule.name.as_ref().and_then(|template| template.fill_from(&captures));
            for (domain, opsets) in self.domains(may) {
                let code = vec![Code::Arm(self.dispatcher.clone(), number)];
                entries.push(Entry {
                    name: templated.clone().unwrap_or_else(|| name.to_owned()),
                    domain,
                    is_conditional: has_other_condition || opsets.is_some() || !rule.tuple.is_empty(),
                    registration: Registration {
                        code,
                        opsets,
                        guard: guard.clone(),
                        ..Registration::default()
                    },
                    captures: captures.clone(),
                    ..Entry::default()
                });
            }
        }
        Ok(entries)
    }

    /// Each domain for which an arm is taken, with its opsets.
    fn domains(&mut self, taken: Formula) -> BTreeMap<Option<String>, Option<Opsets>> {
        let logic = &mut self.engine.logic;
        let listed = logic.values(taken, &Term::Domain);
        if listed.has_unlisted() {
            return [(None, Opsets::of_set(&logic.values(taken, &Term::Opset)))].into();
        }

        let mut domains = BTreeMap::new();
        for domain in texts(&listed) {
            let is_selected = logic.atom(&Term::Domain, Set::of([Word::Text(domain.into())]));
            let taken_in_domain = logic.and(taken, is_selected);
            let domain = self.rust.request.registry.domain_or_default(Some(&domain.to_owned()));
            domains.insert(domain, Opsets::of_set(&logic.values(taken_in_domain, &Term::Opset)));
        }
        domains
    }

    fn unlisted(&self, arm: &syn::Arm) -> Result<Vec<Entry>> {
        let rule = self.rule();
        if rule.get_ref().extend {
            return Ok(Vec::new());
        }

        let cause = format!(
            "the operators of the arm `{}` aren't known before the program runs",
            shortened(source_text(&arm.pat))
        );
        Err(self.rust.tree.error(self.watched.place, cause).help(format_args!(
            "declare them with `[[operator]]`, and set `partial = true` in the rule at {}",
            self.rust.request.registry.file.place(rule)
        )))
    }

    /// The entries of one call or item: several if `$name` repeats.
    fn of_call(
        &mut self,
        written: &[Vec<(String, Option<String>)>],
        code_source: Option<&str>,
        captures: &HashMap<String, String>,
        values: &[Value],
    ) -> Result<Vec<Entry>> {
        let rule = self.rule().get_ref();
        let items = |position: usize| values.get(position).and_then(Value::elements).unwrap_or_default();
        let constants = |position: usize| -> Result<Vec<String>> {
            let pairs = items(position).into_iter().zip(&written[position]);
            pairs.map(|(value, written)| self.constant(KEYS[position], &value, written)).collect()
        };

        let mut names = constants(0)?;
        let domain = constants(1)?.pop();
        let features = constants(2)?;

        let version = |position| {
            Ok::<_, opsheet_base::Error>(constants(position)?.pop().and_then(|text| text.parse().ok()))
        };
        let range = Opsets::range(version(3)?, version(4)?);
        let opsets = if range == Opsets::default() { None } else { Some(range) };

        let function = |value: Value| {
            if let Kind::Function(function) = &value.kind { Some(Function::clone(function)) } else { None }
        };
        let thunks: Vec<_> = items(KEYS.len()).into_iter().filter_map(function).collect();
        if let (Some(method), Some(thunk)) = (&rule.name_method, thunks.first()) {
            names = vec![self.name_by_method(thunk, method, code_source.unwrap_or_default())?];
        }
        let registration =
            Registration { opsets, ..Registration::of(thunks.into_iter().map(Code::Computed).collect()) };

        let names = if names.is_empty() { vec![None] } else { names.into_iter().map(Some).collect() };
        let mut entries = Vec::with_capacity(names.len());
        for mut name in names {
            let mut captures = captures.clone();
            if let Some(name) = &name {
                captures.insert("name".to_owned(), name.clone());
            }
            if let Some(template) = &rule.name {
                name = template.fill_from(&captures);
            }
            let name = name.unwrap_or_default();
            if name.is_empty() {
                return Err(self
                    .rust
                    .tree
                    .error(self.watched.place, "the rule's pattern gives this operator no name"));
            }

            entries.push(Entry {
                name,
                domain: domain.clone(),
                features: features.clone(),
                // Registrations for different opsets are one operator.
                is_conditional: opsets.is_some(),
                registration: registration.clone(),
                is_declined: false,
                captures,
            });
        }
        Ok(entries)
    }

    /// Reads a name, domain, feature or version. It is a constant's value, or else the last segment of a path.
    fn constant(
        &self,
        key: &str,
        value: &Value,
        (source, last_name): &(String, Option<String>),
    ) -> Result<String> {
        let text = match &value.kind {
            Kind::Text(_) => value.exact_text().map(ToString::to_string),
            Kind::Integer(number) => Some(number.to_string()),
            _ => value.variant().map(ToString::to_string).or_else(|| last_name.clone()),
        };
        text.ok_or_else(|| {
            let cause = format!("the {key} `{source}` isn't known before the program runs");
            self.rust.tree.error(self.watched.place, cause).help(format_args!(
                "leave this place out of the rule at {} with `file`, `function` or `pattern`, and declare its operators",
                self.rust.request.registry.file.place(self.rule())
            ))
        })
    }

    /// The constant string that a method returns for the value that some code builds.
    fn name_by_method(&mut self, code: &Function, method: &str, source: &str) -> Result<String> {
        let object = value_of(self.engine, self.rust, code.clone());
        let found = match self.rust.method(&object, method, 0) {
            Member::Missing => self.rust.associated(&object, method),
            found => found,
        };
        let function =
            if let Member::Functions(functions) = found { functions.into_iter().next() } else { None };
        let name = function.map(|function| value_of(self.engine, self.rust, function)).unwrap_or_default();

        name.exact_text().map(ToString::to_string).ok_or_else(|| {
            let cause = format!(
                "`{}` has no method `{method}` that returns a constant string",
                shortened(source.to_owned())
            );
            let error = self.rust.tree.error(self.watched.place, cause);
            error.help("correct the rule's `name_method`, or narrow the rule and declare this operator")
        })
    }
}

fn texts(set: &Set) -> impl Iterator<Item = &str> {
    set.listed().iter().filter_map(|word| if let Word::Text(text) = word { Some(&**text) } else { None })
}

/// Whether a pattern is one such as `Some(other)`.
fn is_some_of_all(pattern: &syn::Pat) -> bool {
    ["Some", "Ok", "Err"].iter().filter_map(|variant| content(pattern, variant)).any(takes_all)
}
