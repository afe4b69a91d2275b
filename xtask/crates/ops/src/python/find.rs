//! Applies a registry's rules for dictionaries, decorators, calls, dispatchers and namespaces. Loops over known lists
//! are unrolled.

mod dict_aliases;
mod dispatch;
mod namespaces;
mod registration;
mod search;
mod unreadable;
mod walk;
mod wrappers;

use opsheet_base::{Error, Result};
use opsheet_engine::{Engine, Function, Kind, Site, Value};
use opsheet_source::python::ast::visitor::Visitor;
use opsheet_source::python::ast::{self, Expr, Stmt};
use opsheet_source::python::{ImportOrder, Module, Ranged};

use super::definitions::{Class, Definition, Variable};
use super::frontend::Python;
use super::lower::{self, Known};
use super::syntax::last_name;
use crate::language::{Language, value_of};
use crate::registry::{Rule, RuleKind, Wildcard};

type PathTest<'p> = &'p dyn Fn(&[String]) -> bool;

/// Steps to find the operators of one Python rule.
///
/// Limit on operators: refused.
const MAX_STEPS: usize = 20_000_000;

/// The steps that lowering one expression costs.
const LOWERING_STEPS: usize = 40;

/// The steps that adding one entry costs.
const ENTRY_STEPS: usize = 50;

/// One name that some code is registered under.
pub(super) struct Entry<'t, 'a> {
    pub(super) rule: &'t Rule,
    pub(super) name: String,
    /// The name before the rule's template.
    pub(super) written: String,
    pub(super) domain: Option<String>,
    pub(super) version: Option<u32>,
    /// Whether its version ends when the standard changes the operator, and not only at the next registration.
    pub(super) follows_standard: bool,
    /// The other keywords of its registration, by which overloads differ.
    pub(super) options: Vec<String>,
    pub(super) code: Vec<Value>,
    pub(super) module: &'a Module<'a>,
    pub(super) line: usize,
    /// The top-level statement that registers it.
    runs_at: (&'a Module<'a>, usize),
    /// Whether it only counts if its name isn't registered yet.
    fills_gap: bool,
}

struct Finder<'f, 't, 'a> {
    python: &'f mut Python<'t, 'a>,
    engine: &'f mut Engine,
    rule: &'t Rule,
    words: search::Words<'a>,
    module: &'a Module<'a>,
    known: Known<'a>,
    /// The names of the enclosing functions and classes.
    within: Vec<String>,
    owner: Option<Class<'a>>,
    /// The outermost enclosing function within the innermost class.
    function: Option<Value>,
    /// The body of the innermost function or class, or else of the module.
    body: &'a [Stmt],
    runs_at: (&'a Module<'a>, usize),
    /// Whether the registration that is being read only counts if its name is new.
    fills_gap: bool,
    /// The number of enclosing branches that list their operators.
    named_branches: usize,
    /// The number of enclosing branches that may or may not be taken.
    uncertain_branches: usize,
    /// The variables in scope that are aliases of the rule's dictionary.
    dict_aliases: Vec<&'a str>,
    /// The options of the registration that is being read.
    options: Vec<String>,
    wrappers: wrappers::Wrappers<'a>,
    entries: Vec<Entry<'t, 'a>>,
    unreadable: Vec<unreadable::Unreadable<'a>>,
    unlisted: Vec<dispatch::Unlisted<'a>>,
    steps: usize,
}

pub(super) fn find<'t, 'a>(python: &mut Python<'t, 'a>, engine: &mut Engine) -> Result<Vec<Entry<'t, 'a>>> {
    let registry = python.request.registry;
    let mut all = Vec::new();
    for entry in &registry.schema.rule {
        let rule = entry.get_ref();
        let words = rule.r#match.iter().flat_map(|subject| {
            subject.split(|character: char| !character.is_alphanumeric() && character != '_')
        });
        let longest = Vec::from_iter(words.max_by_key(|word| word.len()).map(|word| word.to_owned().into()));
        let class = [Wildcard::new("class")];

        let (key, last) = match rule.kinds().next() {
            Some(RuleKind::Match(_)) => ("match", &longest[..]),
            Some(RuleKind::Dict(pattern)) => ("dict", pattern.last()),
            Some(RuleKind::Decorator(pattern)) => ("decorator", pattern.last()),
            Some(RuleKind::Call(pattern)) => ("call", pattern.path().last()),
            Some(RuleKind::Subclasses(_)) => ("subclasses", &class[..]),
            Some(RuleKind::Modules(_)) => ("modules", &[][..]),
            Some(RuleKind::Members(_)) => ("members", &[][..]),
            _ => continue,
        };

        let found = apply(python, engine, rule, last)?;
        if found.is_empty() && !rule.optional {
            let error = registry.file.error(entry, format_args!("this `{key}` rule finds no operator"));
            return Err(error.help("check its name and `file`, or set `optional = true`"));
        }
        all.extend(found);
    }
    put_in_running_order(python, &mut all);
    Ok(all)
}

fn apply<'t, 'a>(
    python: &mut Python<'t, 'a>,
    engine: &mut Engine,
    rule: &'t Rule,
    last: &[Wildcard],
) -> Result<Vec<Entry<'t, 'a>>> {
    let (mut modules, words) = search::modules(python.tree, rule, last)?;
    modules.extend(namespaces::modules(python, rule)?);
    let Some(&first) = modules.first() else { return Ok(Vec::new()) };

    let mut finder = Finder {
        python,
        engine,
        rule,
        words,
        module: first,
        known: Known::default(),
        within: Vec::new(),
        owner: None,
        function: None,
        body: first.body,
        runs_at: (first, 1),
        fills_gap: false,
        named_branches: 0,
        uncertain_branches: 0,
        dict_aliases: Vec::new(),
        options: Vec::new(),
        wrappers: wrappers::Wrappers::default(),
        entries: Vec::new(),
        unreadable: Vec::new(),
        unlisted: Vec::new(),
        steps: 0,
    };

    for module in modules {
        finder.module = module;
        finder.body = module.body;
        finder.known.clear();
        finder.search_module();
        if !finder.spend(0) {
            let error = Error::new(format_args!(
                "finding the operators takes more than the limit of {MAX_STEPS} steps"
            ));
            return Err(error.in_file(module.path).help("narrow the rule with `file` or `function`"));
        }
        finder.python.check()?;
    }

    finder.report_unreadable()?;
    finder.report_unlisted()?;
    Ok(if rule.r#match.is_some() { dispatch::joined(finder.entries) } else { finder.entries })
}

/// Sorts the entries so that the registration that Python runs last wins. The import order requires parsing all that
/// the package imports, so it is worked out only if two modules register the same name.
fn put_in_running_order<'a>(python: &Python<'_, 'a>, entries: &mut [Entry<'_, 'a>]) {
    let mut first_modules = std::collections::HashMap::new();
    let is_contested = entries.iter().any(|entry| {
        let (module, _) = entry.runs_at;
        *first_modules.entry((&entry.name, &entry.domain, entry.version)).or_insert(module.file)
            != module.file
    });

    if is_contested {
        let modules: Vec<_> = entries.iter().map(|entry| entry.runs_at.0).collect();
        let order = ImportOrder::new(python.tree, &modules);
        entries.sort_by_key(|entry| order.time(entry.runs_at.0, entry.runs_at.1));
    }

    // Those that only fill gaps lose to all others, and among them the first wins.
    entries.sort_by_key(|entry| !entry.fills_gap);
    let gap_fillers = entries.partition_point(|entry| entry.fills_gap);
    entries[..gap_fillers].reverse();
}

impl<'t, 'a> Finder<'_, 't, 'a> {
    fn search_module(&mut self) {
        let module = self.module;
        self.runs_at = (module, 1);
        match self.rule.kinds().next() {
            Some(RuleKind::Modules(pattern)) => return self.add_module(pattern),
            Some(RuleKind::Members(pattern)) => return self.add_members(pattern),
            _ => {}
        }

        self.dict_aliases = self.aliases_in(module.body);
        self.find_wrappers();
        for statement in module.body {
            self.runs_at = (module, module.line(statement));
            self.visit_stmt(statement);
        }
    }

    /// Returns the rule's kind, if the rule applies to the current function.
    fn kind(&self) -> Option<RuleKind<'t>> {
        let is_looked_at = self.rule.function.is_empty()
            || self.rule.function.iter().any(|pattern| pattern.holds(&self.within));
        if is_looked_at { self.rule.kinds().next() } else { None }
    }

    /// Counts some steps, and returns whether the search is still within its limit.
    fn spend(&mut self, steps: usize) -> bool {
        self.steps += steps;
        self.steps < MAX_STEPS
    }

    fn place(&self, syntax: &impl Ranged) -> (&'a Module<'a>, usize) {
        (self.module, self.module.line(syntax))
    }

    fn place_of_site(&self, site: Site) -> Option<(&'a Module<'a>, usize)> {
        let source = self.python.source_at(site)?;
        Some((source.module, source.module.line(&source)))
    }

    fn value(&mut self, written: &'a Expr) -> Value {
        let definition =
            Definition::Variable(Variable { module: self.module, value: written, is_changed: false });
        let function = self.lowered(definition);
        self.evaluate(function)
    }

    fn lowered(&mut self, definition: Definition<'a>) -> Function {
        let body = lower::definition(self.python, definition, Some(&self.known));
        self.python.add_lowered(definition, body)
    }

    fn evaluate(&mut self, function: Function) -> Value {
        if !self.spend(LOWERING_STEPS) {
            return Value::default();
        }
        let value = value_of(self.engine, self.python, function);
        self.spend(if self.engine.is_exhausted() { MAX_STEPS } else { self.engine.steps() });
        value
    }

    fn is_registrar(&mut self, callee: &'a Expr) -> bool {
        let (ends, last): (PathTest<'_>, _) = match self.kind() {
            Some(RuleKind::Decorator(pattern)) => (&|path| pattern.ends(path), pattern.last()),
            Some(RuleKind::Call(pattern)) => (&|path| pattern.ends(path), pattern.path().last()),
            _ => return false,
        };
        if self.python.paths(self.module, callee).iter().any(|path| ends(path)) {
            return true;
        }

        let Some(name) = last_name(callee) else { return false };
        if !Wildcard::any(last, name) && !self.words.holds(name) && !self.known.contains_key(name) {
            return false;
        }
        matches!(&self.value(callee).kind, Kind::Function(function) if ends(&self.python.path(function.id)))
    }

    fn set(&mut self, key: &'a Expr, code: &'a Expr) {
        let names = self.value(key);
        let value = self.value(code);
        self.visit_expr(code);

        // A loop or a helper may fill the dictionary far from where each name is written.
        let origin = if let Kind::Text(text) = &names.kind { text.origin } else { None };
        let place = origin.and_then(|site| self.place_of_site(site)).unwrap_or_else(|| self.place(key));
        self.add(&names, &[value], None, &[None], place);
    }

    /// Takes a key out of this rule's dictionary.
    fn remove(&mut self, key: &'a Expr) {
        let key = self.value(key);
        if let Some(name) = self.key(&key).map(|key| self.templated(&key)) {
            self.entries.retain(|entry| entry.name != name);
        }
    }

    /// Reads a call, and returns whether it was a registration.
    fn called(&mut self, call: &'a ast::ExprCall) -> bool {
        match &*call.func {
            Expr::Attribute(method) if method.attr.as_str() == "update" && self.is_dict(&method.value) => {
                let body = lower::dictionary_call(self.python, self.module, call, &self.known);
                let definition = Definition::Variable(Variable {
                    module: self.module,
                    value: &call.func,
                    is_changed: false,
                });
                let function = self.python.add_lowered(definition, body);
                let added = self.evaluate(function);
                self.add_all(&added, call);
            }
            Expr::Attribute(method)
                if method.attr.as_str() == "setdefault" && self.is_dict(&method.value) =>
            {
                let [key, code] = &*call.arguments.args else { return false };
                self.fills_gap = true;
                self.set(key, code);
                self.fills_gap = false;
            }
            Expr::Attribute(method) if method.attr.as_str() == "pop" && self.is_dict(&method.value) => {
                if !self.is_sure_to_run() {
                    return false;
                }
                let Some(key) = call.arguments.args.first() else { return false };
                self.remove(key);
            }
            // A decorator, applied by hand.
            Expr::Call(inner) if self.is_registrar(&inner.func) => {
                let target = call.arguments.args.first().map(|target| self.value(target));
                self.register(&inner.func, Some(&inner.arguments), target);
            }
            Expr::Call(inner) if self.wrapper(&inner.func).is_some() => {
                let target = call.arguments.args.first().map(|target| self.value(target));
                return self.follow(&inner.func, Some(&inner.arguments), target.as_ref());
            }
            // This is given nothing to register, so it only shares the name, as `text.lower()` does with `@lower`.
            _ if call.arguments.is_empty() && self.rule.decorator.is_some() => return false,
            callee if self.is_registrar(callee) => self.register(callee, Some(&call.arguments), None),
            callee => return self.follow(callee, Some(&call.arguments), None),
        }
        true
    }

    /// Whether the current statement runs on every import. A function may never be called, unless it is the one that
    /// makes the dictionary.
    fn is_sure_to_run(&self) -> bool {
        let is_called = self.wrappers.unbound.is_empty()
            || self.is_named_for_dict()
            || self.within.ends_with(&["__init__".into()]);
        is_called && self.uncertain_branches == 0
    }

    fn decorated(&mut self, decorators: &'a [ast::Decorator], target: &Value) {
        for ast::Decorator { expression, .. } in decorators {
            let call = expression.as_call_expr();
            let callee = call.map_or(expression, |call| &call.func);
            let arguments = call.map(|call| &call.arguments);
            if self.is_registrar(callee) {
                self.register(callee, arguments, Some(target.clone()));
            } else {
                self.follow(callee, arguments, Some(target));
            }
        }
    }

    /// Registers the items of the dictionary that an expression gives.
    fn add_items(&mut self, written: &'a Expr) {
        let is_empty = written
            .as_call_expr()
            .is_some_and(|call| last_name(&call.func) == Some("defaultdict") && call.arguments.len() < 2);
        if is_empty || self.is_dict(written) {
            return;
        }

        let merged = dict_aliases::merged_parts(written);
        let merges_itself = merged.iter().any(|part| self.is_dict(part));
        let dictionary = self.value(written);
        match written {
            // One part that can't be read shouldn't hide the others.
            Expr::Dict(parts) if merges_itself || dictionary.elements().is_none() => {
                for item in &parts.items {
                    match &item.key {
                        Some(key) => self.set(key, &item.value),
                        None => self.add_items(&item.value),
                    }
                }
            }
            _ if merges_itself => {
                for part in merged {
                    self.add_items(part);
                }
            }
            // The function's result is unknown, but it probably has the keys of the dictionary that it is given.
            Expr::Call(call)
                if dictionary.elements().is_none() && matches!(&*call.arguments.args, [Expr::Dict(_)]) =>
            {
                self.fail(self.place(written), "dictionary");
                self.add_items(&call.arguments.args[0]);
            }
            _ => self.add_all(&dictionary, written),
        }
    }

    fn add_all(&mut self, dictionary: &Value, written: &impl Ranged) {
        match &dictionary.kind {
            Kind::Map(entries) => {
                for entry in entries.iter() {
                    let place = self.place_of_site(entry.site).unwrap_or_else(|| self.place(written));
                    self.add(&entry.key, std::slice::from_ref(&entry.value), None, &[None], place);
                }
            }
            Kind::None(0) => {}
            Kind::List(items) if items.is_empty() => {}
            _ => self.fail(self.place(written), "dictionary"),
        }
    }
}
