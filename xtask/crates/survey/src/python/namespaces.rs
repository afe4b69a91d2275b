//! Finds code that is looked up by a computed name: modules, members and subclasses.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_source::python::ast::{self, Expr, FStringPart, InterpolatedStringElement, Operator, Stmt};
use opsheet_source::python::{Item, Module, Ranged};

use super::Lead;
use super::classes::{Class, naming_attribute};
use super::site::{Site, is_receiver, last_name, lookup};
use super::sites::Sites;
use crate::rank::{familiar, names_a_node};
use crate::{MIN_NAMES, Rule};

/// How many variables a name is followed through.
const MAX_DEPTH: usize = 4;

pub(super) fn leads(sites: &Sites<'_, '_>) -> Vec<Lead> {
    let mut rules = BTreeSet::new();
    let mut listed = BTreeSet::new();
    let mut fallbacks = BTreeMap::new();
    for &(site, written) in &sites.lookups {
        let (name, arguments) = match written {
            Expr::Call(call) => (last_name(&call.func), &*call.arguments.args),
            Expr::Subscript(item) => (Some("get"), std::slice::from_ref(&*item.slice)),
            _ => continue,
        };
        // Only a name with exactly one computed part can become a rule.
        let pattern = |key: &Expr| {
            let text = template(sites, site, key, 0);
            if text.matches('*').count() == 1 { Some(text) } else { None }
        };
        match (name, arguments) {
            (Some("import_module" | "__import__"), [key, ..]) => {
                rules.extend(pattern(key).map(|path| ("modules", absolute(site.module, &path))));
            }
            // A package that star-imports such modules offers all of their names.
            (Some("globals"), []) if is_list_of_exports(site, written) => {
                rules.insert(("members", absolute(site.module, ".*")));
            }
            (Some("globals"), []) => _ = rules.insert(("members", format!("{}.*", site.module.name))),
            (Some("get"), [key, ..]) => {
                let Some(last) = pattern(key) else { continue };
                let path = format!("{}.{last}", site.module.name);
                // A package's globals include the modules that it has loaded.
                if site.module.file.ends_with("__init__.py") {
                    rules.insert(("modules", path.clone()));
                }
                rules.insert(("members", path));
            }
            (Some("getattr"), [object, key, default @ ..]) => {
                let Some(last) = pattern(key) else { continue };
                if last == "*" && !names_a_node(&site.module.source(key)) {
                    continue;
                }
                for owner in owners(sites, site, object, &last) {
                    let path = format!("{owner}.{last}");
                    if let Some(table) =
                        default.first().and_then(|default| table_read_by(sites, site, default))
                    {
                        fallbacks.insert(path.clone(), table);
                    }
                    rules.insert(("members", path));
                }
            }
            (Some("eval"), [code, ..]) => {
                let members = pattern(code).and_then(|text| evaluated_members(site, &text));
                rules.extend(members.map(|path| ("members", path)));
            }
            (Some("__subclasses__"), []) => listed.extend(listed_class(site, written)),
            _ => {}
        }
    }

    let mut leads: Vec<_> =
        rules.into_iter().map(|(kind, subject)| lead(sites, Rule::new(kind, subject))).collect();
    for lead in &mut leads {
        lead.fills.extend(fallbacks.remove(&lead.rule.subject));
    }

    // Of two classes with the same names, the subclass is the one in use.
    leads.sort_by_key(|lead| std::cmp::Reverse(lead.fills.len()));
    leads.extend(subclasses(sites, &listed));
    leads
}

/// The global dictionary in which an expression looks something up, as `MODULE:NAME`.
fn table_read_by<'a>(sites: &Sites<'_, 'a>, site: Site<'a>, value: &Expr) -> Option<String> {
    let (container, _) = lookup(value)?;
    let Item::Value(module, name, ..) = sites.resolve(site.module, container)? else { return None };
    Some(format!("{}:{name}", module.name))
}

/// The members that `eval` may name with a text such as `self.*_helper` or `convert_*`.
fn evaluated_members(site: Site<'_>, text: &str) -> Option<String> {
    if let Some(method) = text.strip_prefix("self.")
        && !method.contains(['.', '('])
    {
        let owner = Class { module: site.module, definition: site.class? }.path();
        return Some(format!("{owner}.{method}"));
    }

    let is_name = text.chars().all(|character| character.is_alphanumeric() || "_*".contains(character));
    if is_name && text != "*" { Some(format!("{}.{text}", site.module.name)) } else { None }
}

/// Whether a call of `globals()` only computes `__all__`.
fn is_list_of_exports(site: Site<'_>, call: &Expr) -> bool {
    let mut assignments = site.module.body.iter().filter_map(Stmt::as_assign_stmt);
    assignments.any(|assign| {
        last_name(&assign.targets[0]) == Some("__all__") && assign.range.contains_range(call.range())
    })
}

/// A class's members are one table with the dictionaries that it and its ancestors keep beside them.
fn lead(sites: &Sites<'_, '_>, mut rule: Rule) -> Lead {
    let owner = rule.subject.rsplit_once('.').map_or("", |(owner, _)| owner).to_owned();
    if rule.kind == "modules" {
        rule.set("arguments.code", entry_function(sites, &owner));
    }
    let named = sites.classes.named(owner.rsplit('.').next().unwrap_or_default());
    let class = named.iter().find(|class| class.path() == owner);
    let lineage = class.map(|class| sites.classes.lineage(class.name())).unwrap_or_default();
    Lead { rule, is_open: true, fills: lineage.into_iter().map(Class::path).collect(), ..Lead::default() }
}

/// The key with which the package reads a lead's table, if that adds a prefix or suffix that most of its names have.
pub(super) fn key_pattern(sites: &Sites<'_, '_>, lead: &Lead) -> Option<String> {
    let is_filled =
        |container: &str| lead.fills.iter().any(|table| table.rsplit([':', '.']).next() == Some(container));
    for &(site, _, key) in sites.composed_keys.iter().filter(|(_, container, _)| is_filled(container)) {
        let pattern = template(sites, site, key, 0);
        let Some((before, after)) = pattern.split_once('*') else { continue };

        let fitting = lead.written.iter().filter(|name| name.starts_with(before) && name.ends_with(after));
        if pattern != "*" && !after.contains('*') && fitting.count() * 2 > lead.written.len() {
            return Some(pattern);
        }
    }
    None
}

/// A string with `*` for each part that is computed.
fn template<'a>(sites: &Sites<'_, 'a>, site: Site<'a>, written: &Expr, depth: usize) -> String {
    let template_of = |part: &Expr| template(sites, site, part, depth);
    match written {
        Expr::StringLiteral(text) => text.value.to_str().to_owned(),
        Expr::Name(name) if name.id == "__name__" => site.module.name.clone(),
        Expr::Name(name) if name.id == "__package__" => {
            absolute(site.module, ".").trim_end_matches('.').to_owned()
        }
        Expr::Name(name) if depth < MAX_DEPTH => {
            let value = assigned(site, &name.id).or_else(|| match sites.resolve(site.module, written)? {
                Item::Value(_, _, value, true) if value.is_string_literal_expr() => Some(value),
                _ => None,
            });
            value.map_or_else(|| "*".to_owned(), |value| template(sites, site, value, depth + 1))
        }
        Expr::BinOp(operation) if operation.op == Operator::Add => {
            template_of(&operation.left) + &template_of(&operation.right)
        }
        Expr::BinOp(operation) if operation.op == Operator::Mod => {
            template_of(&operation.left).replace("%s", "*")
        }
        Expr::Call(call) => match &*call.func {
            Expr::Attribute(method) if method.attr.as_str() == "format" => {
                template_of(&method.value).replace("{}", "*").replace("{0}", "*")
            }
            _ => "*".to_owned(),
        },
        Expr::FString(text) => {
            let element = |element: &InterpolatedStringElement| match element {
                InterpolatedStringElement::Literal(literal) => literal.value.to_string(),
                InterpolatedStringElement::Interpolation(hole) => template_of(&hole.expression),
            };
            let part = |part: &FStringPart| match part {
                FStringPart::Literal(literal) => literal.value.to_string(),
                FStringPart::FString(string) => string.elements.iter().map(element).collect(),
            };
            text.value.iter().map(part).collect()
        }
        _ => "*".to_owned(),
    }
}

/// The first value that the function around gives a variable.
fn assigned<'a>(site: Site<'a>, name: &str) -> Option<&'a Expr> {
    struct FirstAssignment<'n, 'a> {
        name: &'n str,
        value: Option<&'a Expr>,
    }

    impl<'a> ast::statement_visitor::StatementVisitor<'a> for FirstAssignment<'_, 'a> {
        fn visit_stmt(&mut self, statement: &'a Stmt) {
            match statement {
                Stmt::Assign(assign)
                    if assign.targets[0].as_name_expr().is_some_and(|target| target.id == self.name) =>
                {
                    self.value.get_or_insert(&assign.value);
                }
                _ => ast::statement_visitor::walk_stmt(self, statement),
            }
        }
    }

    let mut first = FirstAssignment { name, value: None };
    ast::statement_visitor::StatementVisitor::visit_body(&mut first, &site.function?.body);
    first.value
}

/// Resolves a module's path, which is relative to the package of `module` if it starts with a dot.
fn absolute(module: &Module<'_>, path: &str) -> String {
    let package = module.file.rsplit_once('/').map_or("", |(folder, _)| folder).replace('/', ".");
    if path.starts_with('.') { package + path } else { path.to_owned() }
}

/// The modules and classes in which `getattr` may look on some object.
fn owners<'a>(sites: &Sites<'_, 'a>, site: Site<'a>, object: &Expr, last: &str) -> Vec<String> {
    let (before, after) = last.split_once('*').unwrap_or_default();
    // A class of tensors has methods that are named like operators too, but in lower case.
    let fits = |name: &&str| {
        name.starts_with(before)
            && name.ends_with(after)
            && (last != "*" || name.starts_with(char::is_uppercase))
    };

    let has_operators = |class: &Class<'a>| class.methods().filter(fits).count() >= MIN_NAMES;
    let is_of_self = object.as_name_expr().is_some_and(|name| is_receiver(&name.id));
    let classes = match (sites.resolve(site.module, object), site.class) {
        (Some(Item::Module(module)), _) => return vec![module.name.clone()],
        (Some(Item::External(_)), _) => return Vec::new(),
        (Some(Item::Class(module, definition)), _) => {
            let class = Class { module, definition };
            if has_operators(&class) { vec![class] } else { Vec::new() }
        }
        _ if site.module.is_written(object, "sys.modules[__name__]") => {
            return vec![site.module.name.clone()];
        }
        (_, Some(definition))
            if is_of_self && !site.function_name().is_some_and(|name| name.starts_with("__get")) =>
        {
            let mut family = sites.classes.descendants(definition.name.as_str());
            family.push(Class { module: site.module, definition });
            family
        }
        _ => {
            // Nothing says what the object is, so without a prefix the methods' names must.
            let is_likely = |class: &Class<'a>| {
                let names = || class.methods().filter(fits).map(str::to_owned).collect();
                has_operators(class) && (last != "*" || familiar(&names()) >= MIN_NAMES)
            };
            let classes = sites.classes.all.iter().copied().filter(is_likely);
            classes
                .flat_map(|class| [vec![class], sites.classes.descendants(class.name())].concat())
                .collect()
        }
    };
    classes.into_iter().map(Class::path).collect()
}

/// The one function that nearly all modules of a package have, as `arguments.code` names it.
fn entry_function(sites: &Sites<'_, '_>, package: &str) -> Option<String> {
    let folder = format!("{}/", package.replace('.', "/"));
    let modules = sites.tree.search(|file| file.starts_with(&folder), |_| true).ok()?;
    let mut counts = BTreeMap::<_, usize>::new();
    for function in modules.iter().flat_map(|module| module.body).filter_map(Stmt::as_function_def_stmt) {
        *counts.entry(function.name.as_str()).or_default() += 1;
    }

    counts.retain(|_, count| *count * 10 >= modules.len() * 9);
    if counts.len() != 1 {
        return None;
    }
    counts.keys().next().map(|name| format!(".{name}"))
}

/// The class whose `__subclasses__` is called.
fn listed_class<'a>(site: Site<'a>, call: &'a Expr) -> Option<&'a str> {
    let name = last_name(&call.as_call_expr()?.func.as_attribute_expr()?.value)?;
    if is_receiver(name) { site.class.map(|class| class.name.as_str()) } else { Some(name) }
}

/// Subclasses are named by an attribute, or by their class names if the program lists them.
fn subclasses(sites: &Sites<'_, '_>, listed: &BTreeSet<&str>) -> Vec<Lead> {
    let mut leads = Vec::new();
    for &base in &sites.classes.all {
        let descendants = sites.classes.descendants(base.name());
        if descendants.len() < MIN_NAMES {
            continue;
        }
        let is_unique = sites.classes.named(base.name()).len() == 1;
        let mut rule = Rule::new("subclasses", if is_unique { base.name().to_owned() } else { base.path() });
        let is_listed = listed.contains(base.name()) || sees_its_subclasses(sites, base);

        let written = match naming_attribute(&descendants) {
            Some((attribute, names)) => {
                rule.set("arguments.name", [format!(".{attribute}")]);
                names
            }
            None if is_listed => descendants.iter().map(|class| class.name().to_owned()).collect(),
            None => continue,
        };
        leads.push(Lead { rule, written, ..Lead::default() });
    }
    leads
}

/// Whether the package's code runs for each subclass that is defined.
fn sees_its_subclasses<'a>(sites: &Sites<'_, 'a>, base: Class<'a>) -> bool {
    let metaclass =
        base.definition.keywords().iter().find(|keyword| keyword.arg.as_deref() == Some("metaclass"));
    let metaclass = metaclass.and_then(|keyword| sites.resolve(base.module, &keyword.value));
    matches!(metaclass, Some(Item::Class(..))) || base.methods().any(|name| name == "__init_subclass__")
}
