//! A class with its members. Those of a base that has no public name count as its own.

use std::collections::BTreeMap;

use opsheet_base::Result;
use opsheet_source::python::ast::statement_visitor::{StatementVisitor, walk_stmt};
use opsheet_source::python::ast::{Expr, Stmt, StmtAnnAssign, StmtClassDef, StmtFunctionDef};
use opsheet_source::python::{Item as Meaning, Module, Ranged, TextRange};

use super::functions::{has_decorator, last_name, parameter};
use super::{Lister, place};
use crate::python::diff::{ABSTRACT, ATTRIBUTE, DECORATORS, READ_ONLY};
use crate::{Item, Kind};

/// Private base classes of one Python class.
///
/// Limit on APIs: refused.
const MAX_BASES: usize = 256;

/// The name that replaces the bases past that limit.
const TOO_MANY: &str = "...";

type Class<'a> = (&'a Module<'a>, &'a StmtClassDef);

enum Member<'a> {
    Method(&'a StmtFunctionDef),
    Class(&'a StmtClassDef),
    /// With its signature.
    Attribute(&'static str, TextRange),
}

/// The members that a class's body and its `__init__` bind.
#[derive(Default)]
struct Body<'a> {
    members: BTreeMap<&'a str, Member<'a>>,
    /// What `__init__` calls the instance, while that is being visited.
    instance: Option<&'a str>,
}

impl<'a> Lister<'_, 'a> {
    pub(super) fn add_class(&mut self, path: &str, module: &'a Module<'a>, class: &'a StmtClassDef) {
        let (merged, mut bases) = self.ancestry((module, class), false);
        // `class Box[T]` has this base without naming it.
        if class.type_params.is_some() && !bases.iter().any(|base| base == "typing.Generic") {
            bases.push("typing.Generic".to_owned());
        }
        let text = if bases.is_empty() { "class".to_owned() } else { format!("class({})", bases.join(", ")) };
        let mut item = Item::new(path.to_owned(), Kind::Class, text);
        let decorators = super::decorators::of_class(class);
        if !decorators.is_empty() {
            item.facts.insert(DECORATORS.to_owned(), decorators);
        }
        self.push(item, module, class);

        let members = self.members_of((module, class), &merged);
        if !members.contains_key("__init__")
            && let Some(text) = self.generated_constructor((module, class))
        {
            self.push(Item::new(format!("{path}.__init__"), Kind::Method, text), module, class);
        }

        let is_frozen = has_option(class, "frozen", true);
        for (name, (module, member)) in members {
            let is_special =
                name.starts_with("__") && name.ends_with("__") && matches!(member, Member::Method(_));
            if name.starts_with('_') && !is_special && !self.show_all {
                continue;
            }
            let path = format!("{path}.{name}");
            match member {
                Member::Method(method) => {
                    self.push(Item::new(path, Kind::Method, self.signature(module, method)), module, method);
                }
                Member::Attribute(text, range) => {
                    let text = if is_frozen { READ_ONLY } else { text };
                    self.push(Item::new(path, Kind::Field, text.into()), module, &range);
                }
                // One that is inherited could contain its own subclass.
                Member::Class(inner) if class.range.contains_range(inner.range) => {
                    self.add_class(&path, module, inner);
                }
                Member::Class(inner) => {
                    self.push(Item::new(path, Kind::Field, ATTRIBUTE.into()), module, inner);
                }
            }
        }
    }

    /// The members that a class lists: its own, and those of the unlisted bases that are `merged` into it.
    fn members_of(
        &self,
        class: Class<'a>,
        merged: &[Class<'a>],
    ) -> BTreeMap<&'a str, (&'a Module<'a>, Member<'a>)> {
        let ancestors = if merged.len() > 1 { self.ancestry(class, true).0 } else { merged.to_vec() };
        let mut members = BTreeMap::new();
        for &(module, ancestor) in ancestors.iter().rev() {
            let mut body = Body::default();
            body.visit_body(&ancestor.body);
            if merged.iter().any(|&(_, unlisted)| std::ptr::eq(unlisted, ancestor)) {
                members.extend(body.members.into_iter().map(|(name, member)| (name, (module, member))));
            } else {
                // A listed base overrides the unlisted ones behind it.
                members.retain(|name, _| !body.members.contains_key(name));
            }
        }
        members
    }

    /// Refuses a class whose farthest bases wouldn't be read.
    pub(super) fn check_bases(&self, module: &'a Module<'a>, class: &'a StmtClassDef) -> Result<()> {
        if self.ancestry((module, class), false).1.iter().any(|name| name == TOO_MANY) {
            return Err(module.error(
                class,
                format_args!("the class has more private bases than the limit of {MAX_BASES}"),
            ));
        }
        Ok(())
    }

    /// Returns the class and its unlisted bases, nearest first, and the names of the other bases. With
    /// `through_listed`, listed bases are followed too.
    fn ancestry(&self, class: Class<'a>, through_listed: bool) -> (Vec<Class<'a>>, Vec<String>) {
        let mut merged = Vec::new();
        let mut names = Vec::new();
        let mut pending = vec![Ok(class)];
        for _ in 0..MAX_BASES {
            let Some(next) = pending.pop() else { break };
            let (module, class) = match next {
                Ok(class) => class,
                Err(name) => {
                    names.retain(|known| *known != name);
                    names.push(name);
                    continue;
                }
            };
            // A shared base comes after all of its subclasses.
            merged.retain(|&(_, known): &Class<'_>| !std::ptr::eq(known, class));
            merged.push((module, class));
            for base in class.bases().iter().rev() {
                let meaning = self.resolve(module, base).map(|meaning| self.behind(meaning));
                let home = meaning.as_ref().and_then(place).and_then(|place| self.homes.get(&place));
                pending.push(match (home, meaning) {
                    (Some(home), _) if !through_listed => Err(home.clone()),
                    (_, Some(Meaning::Class(module, class))) => Ok((module, class)),
                    (_, Some(Meaning::External(name))) => {
                        Err(name.replacen("typing_extensions.", "typing.", 1))
                    }
                    _ => Err(last_name(base).unwrap_or("?").to_owned()),
                });
            }
        }

        names.retain(|name| name != "object");
        if !pending.is_empty() {
            names.push(TOO_MANY.to_owned());
        }
        (merged, names)
    }

    /// The `__init__` that a dataclass or a named tuple gets from its fields.
    fn generated_constructor(&self, class: Class<'a>) -> Option<String> {
        if !has_fields(class.1) || has_option(class.1, "init", false) {
            return None;
        }

        let mut fields = Vec::<Field<'_>>::new();
        for (module, class) in self.ancestry(class, true).0.into_iter().rev() {
            if !has_fields(class) {
                continue;
            }
            let mut only_keywords = has_option(class, "kw_only", true);
            for statement in class.body.iter().filter_map(Stmt::as_ann_assign_stmt) {
                only_keywords |= last_name(&statement.annotation) == Some("KW_ONLY");
                let Some((name, text)) = field_parameter(module, statement) else { continue };
                let keyword_option = statement.value.as_ref().and_then(|value| option(value, "kw_only"));
                let field =
                    Field { name, text, is_keyword_only: keyword_option.map_or(only_keywords, is_true) };

                // A field that a subclass declares again keeps its position.
                match fields.iter_mut().find(|known| known.name == name) {
                    Some(known) => *known = field,
                    None => fields.push(field),
                }
            }
        }

        let mut parts = vec!["self"];
        parts.extend(fields.iter().filter(|field| !field.is_keyword_only).map(|field| &*field.text));
        if fields.iter().any(|field| field.is_keyword_only) {
            parts.push("*");
        }
        parts.extend(fields.iter().filter(|field| field.is_keyword_only).map(|field| &*field.text));
        Some(format!("def({})", parts.join(", ")))
    }
}

/// A parameter of a generated `__init__`.
struct Field<'a> {
    name: &'a str,
    text: String,
    is_keyword_only: bool,
}

/// Whether a class is a dataclass or a named tuple.
fn has_fields(class: &StmtClassDef) -> bool {
    has_decorator(&class.decorator_list, "dataclass")
        || class.bases().iter().any(|base| last_name(base) == Some("NamedTuple"))
}

/// Whether a decorator of a class sets an option to `value`. Anything but the literal `True` counts as false.
fn has_option(class: &StmtClassDef, name: &str, value: bool) -> bool {
    let mut written = class.decorator_list.iter().filter_map(|decorator| option(&decorator.expression, name));
    written.any(|written| is_true(written) == value)
}

/// The name and the text of the parameter that a field gives, if it gives one.
fn field_parameter<'a>(module: &Module<'_>, field: &'a StmtAnnAssign) -> Option<(&'a str, String)> {
    let name = field.target.as_name_expr()?.id.as_str();
    if matches!(last_name(&field.annotation), Some("ClassVar" | "KW_ONLY")) {
        return None;
    }

    let call = match field.value.as_deref() {
        Some(value) if last_name(value) == Some("field") => value,
        default => return Some((name, parameter(module, name, default))),
    };
    if option(call, "init").is_some_and(|value| !is_true(value)) {
        return None;
    }
    Some((name, parameter(module, name, option(call, "default").or(option(call, "default_factory")))))
}

fn option<'e>(call: &'e Expr, name: &str) -> Option<&'e Expr> {
    Some(&call.as_call_expr()?.arguments.find_keyword(name)?.value)
}

fn is_true(value: &Expr) -> bool {
    value.as_boolean_literal_expr().is_some_and(|literal| literal.value)
}

impl<'a> Body<'a> {
    fn bind(&mut self, target: &'a Expr) {
        let name = match (target, self.instance) {
            (Expr::Tuple(tuple), _) => return tuple.elts.iter().for_each(|part| self.bind(part)),
            (Expr::Name(name), None) => name.id.as_str(),
            (Expr::Attribute(access), Some(instance))
                if access.value.as_name_expr().is_some_and(|name| name.id == instance) =>
            {
                &access.attr
            }
            _ => return,
        };
        self.members.entry(name).or_insert(Member::Attribute(ATTRIBUTE, target.range()));
    }

    fn add_method(&mut self, method: &'a StmtFunctionDef) {
        let has = |name| has_decorator(&method.decorator_list, name);
        let member = if has("property") && has("abstractmethod") {
            Member::Attribute(ABSTRACT, method.range)
        } else if has("setter") || has("cached_property") {
            Member::Attribute(ATTRIBUTE, method.range)
        } else if has("property") {
            Member::Attribute(READ_ONLY, method.range)
        } else if has("deleter") {
            return;
        } else {
            Member::Method(method)
        };
        self.members.insert(&method.name, member);

        if ["__init__", "__post_init__"].contains(&method.name.as_str()) {
            self.instance = method.parameters.iter().next().map(|first| first.name().as_str());
            if self.instance.is_some() {
                self.visit_body(&method.body);
            }
            self.instance = None;
        }
    }
}

impl<'a> StatementVisitor<'a> for Body<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) if self.instance.is_some() => {}
            Stmt::FunctionDef(method) => self.add_method(method),
            Stmt::ClassDef(class) => _ = self.members.insert(&class.name, Member::Class(class)),
            Stmt::Assign(assign) => {
                let named = assign.value.as_name_expr().and_then(|name| self.members.get(name.id.as_str()));
                match (&assign.targets[..], named) {
                    ([Expr::Name(name)], Some(&Member::Method(method))) if self.instance.is_none() => {
                        self.members.insert(&name.id, Member::Method(method));
                    }
                    (targets, _) => targets.iter().for_each(|target| self.bind(target)),
                }
            }
            Stmt::AnnAssign(assign) => self.bind(&assign.target),
            other => walk_stmt(self, other),
        }
    }
}
