//! Decorators and calls that may register code, and what each of them adds it to.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_source::python::ast::visitor::{self, Visitor};
use opsheet_source::python::ast::{Expr, Stmt};
use opsheet_source::python::{Item, Module};

use super::Lead;
use super::classes::{Class, naming_attribute};
use super::site::{is_receiver, last_name};
use super::sites::{Sites, Use};
use crate::Rule;

/// Decorators and calls that are too common to be a registration.
const COMMON_CALLS: [&str; 19] = [
    "__init__",
    "abstractmethod",
    "add_argument",
    "cache",
    "classmethod",
    "contextmanager",
    "dataclass",
    "get",
    "getattr",
    "lru_cache",
    "overload",
    "pop",
    "property",
    "setattr",
    "setdefault",
    "setter",
    "staticmethod",
    "update",
    "wraps",
];
/// The keywords by which a registration may give a part, with that part's key.
const KEYWORDS: [(&str, &[&str]); 4] = [
    ("arguments.name", &["name", "names", "op", "op_name", "op_type", "operation_type", "target"]),
    ("arguments.domain", &["domain"]),
    ("arguments.version", &["version"]),
    ("arguments.since", &["opset", "since", "since_version"]),
];
/// The methods by which something is put in a container, beside those named like `register`.
const ADDING_METHODS: [&str; 5] = ["add", "append", "insert", "setdefault", "update"];
/// How many calls are followed from a registrar to its table.
const MAX_DEPTH: usize = 3;

/// Finds the variables that some code adds to.
struct WriteFinder<'s, 't, 'a> {
    sites: &'s Sites<'t, 'a>,
    module: &'a Module<'a>,
    class: Option<&'a str>,
    depth: usize,
    seen: BTreeSet<String>,
    /// The variables, each as `MODULE:NAME`.
    found: BTreeSet<String>,
}

pub(super) fn leads(sites: &Sites<'_, '_>) -> Vec<Lead> {
    let mut by_registrar = BTreeMap::<_, Vec<_>>::new();
    for used in &sites.uses {
        if let Some(kind) = kind(sites, used)
            && let Some(path) = path(sites, used)
        {
            by_registrar.entry((kind, path)).or_default().push(used);
        }
    }

    let paths: Vec<_> = by_registrar.keys().map(|(_, path)| path.clone()).collect();
    by_registrar
        .iter()
        .map(|((kind, path), uses)| lead(sites, Rule::new(kind, shortest(path, &paths)), uses))
        .collect()
}

/// Returns the kind of rule that would read a use. A plain call only counts if it is given code.
fn kind<'a>(sites: &Sites<'_, 'a>, used: &Use<'a>) -> Option<&'static str> {
    let is_code = |value: &Expr| {
        let definition = value.as_call_expr().map_or(value, |call| &call.func);
        let is_method = definition
            .as_attribute_expr()
            .and_then(|method| last_name(&method.value))
            .is_some_and(is_receiver);
        value.is_lambda_expr()
            || is_method && used.site.is_setup()
            || matches!(
                sites.resolve(used.site.module, definition),
                Some(Item::Function(..) | Item::Class(..))
            )
    };

    let has_registering_name =
        last_name(used.callee).is_some_and(|name| name.to_lowercase().contains("regist"));
    match used.arguments.map(|arguments| &*arguments.args) {
        _ if used.target.is_some() || used.callee.is_call_expr() => Some("decorator"),
        Some([Expr::Dict(_) | Expr::DictComp(_)]) if used.site.is_setup() => Some("call"),
        Some([only]) if has_registering_name && (is_code(only) || used.site.is_in_loop) => Some("decorator"),
        Some([first, rest @ ..]) if !rest.is_empty() && (!is_code(first) || has_registering_name) => {
            let is_at_top = used.site.function.is_none();
            let registers =
                rest.iter().any(is_code) || has_registering_name && (used.site.is_in_loop || is_at_top);
            if registers { Some("call") } else { None }
        }
        _ => None,
    }
}

/// The registrar's dotted name: where it is defined, or else its last two names as they are written.
fn path<'a>(sites: &Sites<'_, 'a>, used: &Use<'a>) -> Option<String> {
    let callee = used.callee.as_call_expr().map_or(used.callee, |call| &call.func);
    let name = last_name(callee)?;
    if COMMON_CALLS.contains(&name) {
        return None;
    }

    match sites.definition(used.site.module, callee) {
        Some(Item::Function(module, function)) => return Some(format!("{}.{}", module.name, function.name)),
        Some(Item::Class(module, class)) => return Some(format!("{}.{}", module.name, class.name)),
        _ => {}
    }
    if let Expr::Attribute(method) = callee
        && let Some(owner) = last_name(&method.value)
    {
        return Some(format!("{owner}.{name}"));
    }
    Some(name.to_owned())
}

/// Returns the shortest suffix of a dotted path that no other path ends with.
fn shortest<'p>(path: &'p str, all: &[String]) -> &'p str {
    let mut ends = path.rmatch_indices('.').map(|(index, _)| &path[index..]);
    let is_unique = |end: &&str| all.iter().all(|other| other == path || !other.ends_with(end));
    ends.find(is_unique).map_or(path, |end| &end[1..])
}

fn lead<'a>(sites: &Sites<'_, 'a>, rule: Rule, uses: &[&Use<'a>]) -> Lead {
    let mut lead = Lead { rule, ..Lead::default() };
    let mut unnamed = Vec::new();
    for used in uses {
        let names = name_arguments(sites, used, &mut lead.rule);
        let written = names.first().map(|first| used.site.names(first)).unwrap_or_default();
        let may_have_more = match (lead.rule.kind, names.first()) {
            (_, None) => false,
            ("decorator", _) => written.is_empty() || names.len() > 1,
            (_, Some(first)) => written.is_empty() && (used.site.is_in_loop || first.is_name_expr()),
        };
        lead.is_open |= may_have_more && used.site.is_setup();
        lead.rule.seen_in.insert(used.site.module.file.to_owned());
        lead.written.extend(written);
        match (used.target, names.first().and_then(|first| sites.resolve(used.site.module, first))) {
            (Some(Stmt::FunctionDef(function)), _) if names.is_empty() => {
                _ = lead.written.insert(function.name.to_string());
            }
            (Some(Stmt::ClassDef(definition)), _) if names.is_empty() => {
                unnamed.push(Class { module: used.site.module, definition });
            }
            (None, Some(Item::Class(module, definition))) if names.len() == 1 => {
                unnamed.push(Class { module, definition });
            }
            _ => {}
        }
    }

    if let Some((position, names)) = naming_annotation(sites, uses) {
        lead.rule.set("arguments.name", [format!(":{position}")]);
        lead.written = names;
    } else if unnamed.len() * 2 > uses.len()
        && !uses_class_name(sites, uses[0])
        && let Some((attribute, names)) = naming_attribute(&unnamed)
    {
        lead.rule.set("arguments.name", [format!(".{attribute}")]);
        lead.written.extend(names);
    } else {
        lead.written.extend(unnamed.iter().map(|class| class.name().to_owned()));
    }

    lead.fills = fills(sites, uses[0]);
    if lead.fills.len() == 1 {
        lead.location = lead.fills.first().cloned();
    }
    lead
}

/// For a bare decorator that reads annotations, the position of the parameter whose annotations differ most, and those.
fn naming_annotation<'a>(sites: &Sites<'_, 'a>, uses: &[&Use<'a>]) -> Option<(usize, BTreeSet<String>)> {
    let Item::Function(module, registrar) = sites.definition(uses[0].site.module, uses[0].callee)? else {
        return None;
    };
    let source = module.source(registrar);
    let reads_annotations =
        [".annotation", "__annotations__", "get_type_hints"].iter().any(|word| source.contains(word));
    if !reads_annotations || source.contains("__name__]") || uses.iter().any(|used| used.arguments.is_some())
    {
        return None;
    }

    let mut by_position = BTreeMap::<_, BTreeSet<_>>::new();
    for function in uses.iter().filter_map(|used| used.target?.as_function_def_stmt()) {
        for (position, parameter) in function.parameters.iter().enumerate() {
            let name = parameter.annotation().and_then(last_name);
            by_position.entry(position).or_default().extend(name.map(str::to_owned));
        }
    }

    let (position, names) = by_position.into_iter().max_by_key(|(_, names)| names.len())?;
    if names.len() * 10 >= uses.len() * 9 { Some((position, names)) } else { None }
}

/// Whether a registrar stores each class under the class's own name, whatever attributes that has.
fn uses_class_name<'a>(sites: &Sites<'_, 'a>, used: &Use<'a>) -> bool {
    let Some(Item::Function(module, registrar)) = sites.definition(used.site.module, used.callee) else {
        return false;
    };
    registrar
        .parameters
        .iter()
        .any(|parameter| module.source(registrar).contains(&format!("[{}.__name__] =", parameter.name())))
}

/// Returns the arguments of a registration that may be names, and tells the rule where its other parts are.
fn name_arguments<'a>(sites: &Sites<'_, 'a>, used: &Use<'a>, rule: &mut Rule) -> Vec<&'a Expr> {
    let Some(arguments) = used.callee.as_call_expr().map(|call| &call.arguments).or(used.arguments) else {
        return Vec::new();
    };

    let mut names: Vec<_> = arguments.args.iter().collect();
    for keyword in &*arguments.keywords {
        let Some(word) = keyword.arg.as_deref() else { continue };
        let key = match KEYWORDS.iter().find(|(_, words)| words.contains(&word)) {
            Some(&(key, _)) => key,
            None if word.split('_').any(|part| matches!(part, "alias" | "aliases")) => "arguments.aliases",
            None => continue,
        };

        // A text there is a release of the package itself, and not an opset.
        if matches!(key, "arguments.version" | "arguments.since") && keyword.value.is_string_literal_expr() {
            continue;
        }

        if key != "arguments.name" {
            rule.set(key, [word]);
        } else if names.is_empty() {
            rule.set(key, [word]);
            names.push(&keyword.value);
        }
    }

    // A registrar that takes only keywords has the name first, whatever it calls that.
    if names.is_empty()
        && rule.subject.contains("regist")
        && let Some(first) = arguments.keywords.first()
        && let Some(word) = first.arg.as_deref()
        && matches!(used.target, Some(Stmt::ClassDef(_)))
        && matches!(first.value, Expr::StringLiteral(_) | Expr::Attribute(_))
        && KEYWORDS.iter().all(|(_, words)| !words.contains(&word))
    {
        rule.set("arguments.name", [word]);
        names.push(&first.value);
    }

    // In `register(Conv, "conv")` the code comes before the name.
    if rule.kind == "call"
        && let [first, Expr::StringLiteral(_), ..] = names[..]
        && matches!(sites.resolve(used.site.module, first), Some(Item::Class(..) | Item::Function(..)))
    {
        rule.set("arguments.name", ["1"]);
        names.remove(0);
    }
    names
}

fn fills<'a>(sites: &Sites<'_, 'a>, used: &Use<'a>) -> BTreeSet<String> {
    let module = used.site.module;
    let mut writes =
        WriteFinder { sites, module, class: None, depth: 0, seen: BTreeSet::new(), found: BTreeSet::new() };
    let callee = used.callee.as_call_expr().map_or(used.callee, |call| &call.func);
    writes.call(callee);
    writes.found
}

impl<'a> WriteFinder<'_, '_, 'a> {
    fn call(&mut self, callee: &'a Expr) {
        let (module, name, body, class) = match (self.sites.definition(self.module, callee), callee) {
            (Some(Item::Function(module, function)), _) => (module, &function.name, &function.body, None),
            (Some(Item::Class(module, class)), _) => {
                (module, &class.name, &class.body, Some(class.name.as_str()))
            }
            (_, Expr::Attribute(method)) => {
                let name = method.attr.as_str();
                if matches!(self.sites.resolve(self.module, &method.value), Some(Item::Class(..))) {
                    self.call(&method.value);
                } else if ADDING_METHODS.contains(&name) || name.contains("regist") {
                    self.add_to(&method.value);
                }
                return;
            }
            _ => return,
        };

        if self.depth < MAX_DEPTH && self.seen.insert(format!("{}.{name}", module.name)) {
            let outer_module = std::mem::replace(&mut self.module, module);
            let outer_class = std::mem::replace(&mut self.class, class);
            self.depth += 1;
            self.visit_body(body);

            self.depth -= 1;
            self.module = outer_module;
            self.class = outer_class;
        }
    }

    fn add_to(&mut self, container: &'a Expr) {
        let name = match (self.sites.resolve(self.module, container), container) {
            (Some(Item::Value(module, name, ..)), _) => format!("{}:{name}", module.name),
            (_, Expr::Subscript(item)) if !item.slice.is_string_literal_expr() => {
                return self.add_to(&item.value);
            }
            (_, Expr::Attribute(attribute)) => {
                match (self.sites.resolve(self.module, &attribute.value), self.class) {
                    (Some(Item::Class(module, class)), _) => {
                        format!("{}:{}.{}", module.name, class.name, attribute.attr)
                    }
                    (_, Some(class)) if last_name(&attribute.value) == Some("cls") => {
                        format!("{}:{class}.{}", self.module.name, attribute.attr)
                    }
                    _ => return,
                }
            }
            _ => return,
        };

        if !name.to_lowercase().contains("cache") {
            self.found.insert(name);
        }
    }
}

impl<'a> Visitor<'a> for WriteFinder<'_, '_, 'a> {
    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Call(call) => match (last_name(&call.func), call.arguments.args.first()) {
                (Some("partial"), Some(function)) => self.call(function),
                _ => self.call(&call.func),
            },
            Expr::Subscript(item) if item.ctx.is_store() => self.add_to(&item.value),
            _ => {}
        }
        visitor::walk_expr(self, expression);
    }
}
