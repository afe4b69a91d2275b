//! Recognises the calls and fields that the registry names: accessors, carriers of messages, and statements of opsets.

use std::fmt::Display;

use opsheet_base::toml_file::Spanned;
use opsheet_base::{Error, Wildcard};
use opsheet_engine::{FunctionId, Kind, Meaning, Part, Roles, Site, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Registry;
use crate::registry::{CallPattern, Carrier, PathPattern};

pub(crate) const UNUSED_REMEDY: &str = "check the spelling, or set `optional = true`";

pub(crate) struct RegistryPatterns<'r> {
    registry: &'r Registry,
    accessors: Vec<(Meaning, &'r CallPattern)>,
    /// The names in which patterns end, which rule most calls out.
    last_names: FxHashSet<&'r str>,
    last_globs: Vec<&'r Wildcard>,
    /// The meaning of each field, with the position of the accessor that names it, if one does.
    fields: FxHashMap<String, (Meaning, Option<usize>)>,
    roles: FxHashMap<(Site, Option<FunctionId>), Roles>,
    used: FxHashSet<Entry>,
}

/// A call as patterns see it.
#[derive(Default)]
pub(crate) struct CallPaths {
    /// Its path as it is written, and the paths that it resolves to.
    pub(crate) paths: Vec<Vec<String>>,
    /// The last name in a method's receiver, and the method's name.
    pub(crate) method: Option<(String, String)>,
    pub(crate) macro_path: Option<Vec<String>>,
}

/// A pattern of the registry, by its positions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Entry {
    Carrier(usize, usize),
    Opsets(usize),
    Accessor(usize),
}

impl CallPaths {
    pub(crate) fn is(&self, pattern: &CallPattern) -> bool {
        match pattern {
            CallPattern::Path(path) => self.is_path(path),
            CallPattern::Method { receiver, name } => {
                let Some((called_receiver, called_name)) = &self.method else { return false };
                name.ends(std::slice::from_ref(called_name))
                    && receiver.as_ref().is_none_or(|wanted| wanted.matches(called_receiver))
            }
        }
    }

    pub(crate) fn is_path(&self, pattern: &PathPattern) -> bool {
        self.paths.iter().any(|path| pattern.ends(path))
    }

    /// The positions of the patterns that name it, among a carrier's calls and then its macros.
    fn patterns_in(&self, carrier: &Carrier) -> impl Iterator<Item = usize> {
        let calls = carrier.call.iter().map(|pattern| self.is(pattern));
        let macros =
            carrier.r#macro.iter().map(|pattern| self.macro_path.iter().any(|path| pattern.ends(path)));
        calls.chain(macros).enumerate().filter(|&(_, matches)| matches).map(|(position, _)| position)
    }
}

impl<'r> RegistryPatterns<'r> {
    pub(crate) fn new(registry: &'r Registry) -> Self {
        let schema = &registry.schema;
        let accessors = schema.accessors.iter().flat_map(|table| table.get_ref().all()).collect::<Vec<_>>();

        let carriers = || schema.message.iter().map(Spanned::get_ref);
        let calls = carriers()
            .flat_map(|carrier| &*carrier.call)
            .chain(schema.opset.iter().map(|rule| &rule.get_ref().call))
            .chain(accessors.iter().map(|&(_, pattern)| pattern));
        let paths = calls.map(CallPattern::path).chain(carriers().flat_map(|carrier| &*carrier.r#macro));
        let (plain, last_globs): (Vec<_>, _) =
            paths.flat_map(PathPattern::last).partition(|last| last.is_plain());

        let mut fields = FxHashMap::default();
        for name in schema.code.name_fields.iter().map(String::as_str).chain(["op_type"]) {
            fields.insert(name.to_owned(), (Meaning::Name, None));
        }
        for (position, &(meaning, pattern)) in accessors.iter().enumerate() {
            if let CallPattern::Method { receiver: None, name } = pattern {
                fields.extend(
                    name.last().iter().map(|name| (name.text().to_owned(), (meaning, Some(position)))),
                );
            }
        }

        let last_names = plain.into_iter().map(Wildcard::text).collect();
        Self {
            registry,
            accessors,
            last_names,
            last_globs,
            fields,
            roles: FxHashMap::default(),
            used: FxHashSet::default(),
        }
    }

    #[cfg(feature = "python")]
    pub(crate) fn has_patterns(&self) -> bool {
        !self.last_names.is_empty() || !self.last_globs.is_empty()
    }

    /// Whether a pattern may end in this name.
    pub(crate) fn may_name(&self, name: &str) -> bool {
        self.last_names.contains(name) || self.last_globs.iter().any(|glob| glob.matches(name))
    }

    pub(crate) fn is_carrier(&self, called: &CallPaths) -> bool {
        self.registry
            .schema
            .message
            .iter()
            .any(|carrier| called.patterns_in(carrier.get_ref()).next().is_some())
    }

    /// Notes a field that a dispatcher reads on its way to the name.
    pub(crate) fn add_field(&mut self, name: String, meaning: Meaning) {
        self.fields.entry(name).or_insert((meaning, None));
    }

    /// What the registry says that a parameter of this name is.
    pub(crate) fn parameter_meaning(&self, name: &str) -> Option<Meaning> {
        self.fields.get(name).map(|&(meaning, _)| meaning)
    }

    pub(crate) fn field_meaning(&mut self, object: &Value, name: &str) -> Option<Meaning> {
        let &(meaning, accessor) = self.fields.get(name)?;
        let is_node = match &object.kind {
            // The opset is the same whatever holds it.
            Kind::Unknown if meaning == Meaning::Opset => true,
            Kind::Record(record) if record.is_node => true,
            Kind::Part(part) => matches!(part, Part::Node | Part::Attributes),
            Kind::Term(..) => false,
            _ => return None,
        };
        // A tensor's field means nothing on a node, and a node's field means nothing on a tensor.
        if is_node == is_about_tensor(meaning) {
            return None;
        }

        if let Some(position) = accessor {
            self.used.insert(Entry::Accessor(position));
        }
        Some(meaning)
    }

    pub(crate) fn roles(
        &mut self,
        call: Site,
        function: Option<FunctionId>,
        called: impl FnOnce() -> CallPaths,
    ) -> Roles {
        if let Some(&known) = self.roles.get(&(call, function)) {
            return known;
        }

        let called = called();
        let schema = &self.registry.schema;
        let mut roles = Roles::default();
        for (position, carrier) in schema.message.iter().enumerate() {
            for pattern in called.patterns_in(carrier.get_ref()) {
                self.used.insert(Entry::Carrier(position, pattern));
                roles.carrier.get_or_insert(position);
            }
        }
        if let Some(position) = schema.opset.iter().position(|rule| called.is(&rule.get_ref().call)) {
            self.used.insert(Entry::Opsets(position));
            roles.opsets = Some(position);
        }
        if let Some(position) = self.accessors.iter().position(|(_, pattern)| called.is(pattern)) {
            self.used.insert(Entry::Accessor(position));
            roles.meaning = Some(self.accessors[position].0);
        }

        self.roles.insert((call, function), roles);
        roles
    }

    /// For each pattern that must be used, the error if it wasn't. A mistyped one would give a quietly emptier table.
    pub(crate) fn unused(&self) -> Vec<Option<Error>> {
        let Registry { schema, file, .. } = self.registry;
        let cause = |name: &dyn Display| format!("no operator's code uses `{name}`");

        let mut demanded = Vec::new();
        for (position, entry) in
            schema.message.iter().enumerate().filter(|(_, entry)| !entry.get_ref().optional)
        {
            let calls = entry.get_ref().call.iter().map(ToString::to_string);
            let names = calls.chain(entry.get_ref().r#macro.iter().map(|name| format!("{name}!")));
            for (pattern, name) in names.enumerate() {
                demanded.push((Entry::Carrier(position, pattern), file.error(entry, cause(&name))));
            }
        }
        for (position, entry) in
            schema.opset.iter().enumerate().filter(|(_, entry)| !entry.get_ref().optional)
        {
            demanded.push((Entry::Opsets(position), file.error(entry, cause(&entry.get_ref().call))));
        }
        if let Some(table) = &schema.accessors
            && !table.get_ref().optional
        {
            for (position, (_, pattern)) in self.accessors.iter().enumerate() {
                demanded.push((Entry::Accessor(position), file.error(table, cause(pattern))));
            }
        }

        let check = |(entry, error): (Entry, Error)| {
            if self.used.contains(&entry) { None } else { Some(error.help(UNUSED_REMEDY)) }
        };
        demanded.into_iter().map(check).collect()
    }
}

fn is_about_tensor(meaning: Meaning) -> bool {
    use Meaning::{Constant, IsAbsent, IsConstant, IsPresent, Rank, Same, Shape, Size, StaticShape, Type};

    matches!(
        meaning,
        Rank | Shape | Size | StaticShape | Type | Constant | IsConstant | IsAbsent | IsPresent | Same
    )
}
