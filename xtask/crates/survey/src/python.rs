//! The shapes in Python: decorators, dictionaries, calls, and tests of one value.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use opsheet_base::{Error, Result, files, paths};
use opsheet_source::python::ast::visitor::{self, Visitor};
use opsheet_source::python::ast::{self, CmpOp, Expr, Pattern, Stmt};
use opsheet_source::python::{self as source, Input, Module};

use crate::{Lead, Package, gather, is_name};

/// Decorators and calls that are too common to be a registration.
const PLAIN: [&str; 16] = [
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
    "setter",
    "staticmethod",
    "wraps",
];
/// The keywords by which a registration may give a part, with that part's key.
const KEYWORDS: [(&str, &[&str]); 5] = [
    ("arguments.name", &["name", "names", "op", "op_name", "op_type", "operation_type", "target"]),
    ("arguments.aliases", &["alias", "aliases"]),
    ("arguments.domain", &["domain"]),
    ("arguments.version", &["version"]),
    ("arguments.since", &["opset", "since", "since_version"]),
];

/// Each class's own, but for the special ones.
type Methods = BTreeMap<String, Vec<String>>;

struct Finder<'m, 'a> {
    module: &'m Module<'a>,
    /// The function around.
    function: Option<&'a str>,
    places: &'m mut Vec<Lead>,
    methods: &'m mut Methods,
}

pub(crate) fn read_package(folder: &Path) -> Result<(Package, Vec<Error>)> {
    let name = files::real(folder).file_name().unwrap_or_default().to_string_lossy().into_owned();
    read(&paths::clean(&folder.join("..")), Some(name), |_| true)
}

/// The files that stand in a folder, or in its `src`, and in no package.
pub(crate) fn read_scripts(folder: &Path) -> Option<Result<(Package, Vec<Error>)>> {
    let is_loose = |file: &str| {
        !Path::new(file).ancestors().skip(1).any(|above| {
            let name = above.file_name().unwrap_or_default().to_string_lossy();
            crate::PASSED_OVER.contains(&&*name)
                || [folder, &folder.join("src")]
                    .iter()
                    .any(|top| top.join(above).join("__init__.py").exists())
        })
    };
    Some(read(folder, None, is_loose)).filter(
        |read| !matches!(read, Ok((package, problems)) if package.leads.is_empty() && problems.is_empty()),
    )
}

fn read(
    folder: &Path,
    name: Option<String>,
    wanted: impl Fn(&str) -> bool + Send,
) -> Result<(Package, Vec<Error>)> {
    let input = Input::find(folder, name.as_deref(), Vec::new())?;
    let (places, methods, problem) = source::read(input, move |tree| {
        let (mut places, mut methods) = (Vec::new(), Methods::new());
        for module in tree.search(wanted, |_| true)? {
            Finder { module, function: None, places: &mut places, methods: &mut methods }
                .visit_body(module.body);
        }
        // One file that doesn't parse shouldn't hide the others.
        Ok((places, methods, tree.take_error()))
    })?;
    let (mut leads, carriers) = (gather(places), BTreeSet::new());
    for lead in &mut leads {
        lead.run_method = run_method(lead, &methods);
    }
    Ok((
        Package { folder: folder.to_owned(), name, is_python: true, leads, carriers },
        Vec::from_iter(problem),
    ))
}

impl<'a> Visitor<'a> for Finder<'_, 'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let outer = self.function;
        match statement {
            Stmt::FunctionDef(definition) => {
                self.decorated(&definition.decorator_list, &definition.name);
                self.function = Some(&definition.name);
            }
            Stmt::ClassDef(definition) => {
                self.decorated(&definition.decorator_list, &definition.name);
                let own = definition
                    .body
                    .iter()
                    .filter_map(Stmt::as_function_def_stmt)
                    .map(|method| method.name.to_string());
                self.methods
                    .entry(definition.name.to_string())
                    .or_default()
                    .extend(own.filter(|name| !name.starts_with("__")));
            }
            Stmt::Assign(assign) => {
                assign.targets.iter().for_each(|target| self.assigned(target, &assign.value));
            }
            Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. }) => {
                self.assigned(target, value);
            }
            Stmt::Return(ast::StmtReturn { value: Some(value), .. }) => self.entries(outer, value),
            Stmt::If(branch) => {
                let others = branch.elif_else_clauses.iter().filter_map(|clause| clause.test.as_ref());
                std::iter::once(&*branch.test).chain(others).for_each(|test| self.tested(test));
            }
            Stmt::Match(choice) => {
                choice.cases.iter().for_each(|case| self.case(&choice.subject, &case.pattern));
            }
            Stmt::Expr(only) if let Expr::Call(call) = &*only.value => self.called(call),
            _ => {}
        }
        visitor::walk_stmt(self, statement);
        self.function = outer;
    }

    fn visit_expr(&mut self, _: &'a Expr) {}
}

impl Finder<'_, '_> {
    fn add(&mut self, kind: &'static str, subject: Option<&str>, at: &Expr, found: Lead) {
        let is_plain = |subject: &&str| subject.rsplit('.').next().is_some_and(|last| PLAIN.contains(&last));
        if let Some(subject) = subject.filter(|subject| !is_plain(subject) && !found.names.is_empty()) {
            let (files, line) = ([self.module.file.to_owned()].into(), self.module.line(at));
            self.places.push(Lead { kind, subject: subject.to_owned(), files, line, ..found });
        }
    }

    fn tested(&mut self, test: &Expr) {
        match test {
            Expr::BoolOp(all) => all.values.iter().for_each(|part| self.tested(part)),
            Expr::Compare(test)
                if let ([CmpOp::Eq | CmpOp::In], [right]) = (&*test.ops, &*test.comparators) =>
            {
                let is_reversed = test.left.is_string_literal_expr() && test.ops[0] == CmpOp::Eq;
                let (subject, names) = if is_reversed { (right, &*test.left) } else { (&*test.left, right) };
                self.branch(subject, names);
            }
            _ => {}
        }
    }

    fn case(&mut self, subject: &Expr, pattern: &Pattern) {
        match pattern {
            Pattern::MatchValue(one) => self.branch(subject, &one.value),
            Pattern::MatchOr(either) => either.patterns.iter().for_each(|one| self.case(subject, one)),
            _ => {}
        }
    }

    /// Tests of one value are a dispatcher only within one function, and seldom if they are for an enum.
    fn branch(&mut self, subject: &Expr, names: &Expr) {
        let mut found =
            Lead { function: self.function.map(str::to_owned), names: self.names(names), ..Lead::default() };
        found.names.retain(|name| !name.contains('.') || name.contains("aten"));
        found.with_code = found.names.len();
        self.add("match", Some(&self.module.source(subject)), subject, found);
    }

    fn decorated(&mut self, decorators: &[ast::Decorator], own: &str) {
        for ast::Decorator { expression, .. } in decorators {
            let call = expression.as_call_expr();
            let mut found = call.map(|call| self.arguments(&call.arguments)).unwrap_or_default();
            let has_positional = call.is_some_and(|call| !call.arguments.args.is_empty());
            if found.names.is_empty() && !has_positional {
                found.names.insert(own.to_owned());
            }
            found.with_code = found.names.len();
            found.handlers.insert(own.to_owned());
            self.add("decorator", last(call.map_or(expression, |call| &call.func)), expression, found);
        }
    }

    fn called(&mut self, call: &ast::ExprCall) {
        let method = call.func.as_attribute_expr();
        if let (Some(method), [given]) =
            (method.filter(|method| &method.attr == "update"), &*call.arguments.args)
        {
            return self.entries(last(&method.value), given);
        }
        let mut found = self.arguments(&call.arguments);
        if call.arguments.args.iter().skip(1).any(is_code) {
            found.with_code = found.names.len();
            let receiver = method.and_then(|method| last(&method.value)).map(|name| format!("{name}."));
            let subject = last(&call.func).map(|name| receiver.unwrap_or_default() + name);
            self.add("call", subject.as_deref(), &call.func, found);
        }
    }

    /// The names that a registration is given, and the keys that say where its parts are.
    fn arguments(&self, given: &ast::Arguments) -> Lead {
        let mut found = Lead::default();
        found.names.extend(given.args.first().map(|first| self.names(first)).unwrap_or_default());
        for keyword in &given.keywords {
            let Some(word) = keyword.arg.as_deref() else { continue };
            let is_alias = |key: &str| key.ends_with("aliases") && word.contains("alias");
            let Some(&(key, _)) = KEYWORDS.iter().find(|(key, words)| words.contains(&word) || is_alias(key))
            else {
                continue;
            };
            if key.ends_with("name") {
                if !given.args.is_empty() {
                    continue;
                }
                found.names.extend(self.names(&keyword.value));
            }
            found.keys.push((key, vec![word.to_owned()]));
        }
        found
    }

    fn assigned(&mut self, target: &Expr, value: &Expr) {
        match target {
            Expr::Subscript(item) if is_code(value) => {
                let names = self.names(&item.slice);
                self.add(
                    "dict",
                    last(&item.value),
                    target,
                    Lead { with_code: names.len(), names, ..Lead::default() },
                );
            }
            _ => self.entries(last(target), value),
        }
    }

    fn entries(&mut self, subject: Option<&str>, value: &Expr) {
        let pairs: Vec<_> = match value {
            Expr::Dict(dict) => dict
                .items
                .iter()
                .filter_map(|item| Some((self.names(item.key.as_ref()?), &item.value)))
                .collect(),
            Expr::Call(call) if last(&call.func) == Some("dict") => {
                let keywords = call.arguments.keywords.iter();
                keywords
                    .filter_map(|item| Some(([item.arg.as_ref()?.to_string()].into(), &item.value)))
                    .collect()
            }
            _ => return,
        };
        let mut found = Lead::default();
        for (names, code) in pairs {
            found.with_code += if is_code(code) { names.len() } else { 0 };
            found.names.extend(names);
            found.handlers.extend(last(code).map(str::to_owned));
        }
        self.add("dict", subject, value, found);
    }

    /// A string, an object such as `aten.add.Tensor`, or a list of them.
    fn names(&self, value: &Expr) -> BTreeSet<String> {
        let name = match value {
            Expr::StringLiteral(text) => text.value.to_str().to_owned(),
            Expr::Attribute(_) => self.module.source(value),
            Expr::List(ast::ExprList { elts, .. })
            | Expr::Tuple(ast::ExprTuple { elts, .. })
            | Expr::Set(ast::ExprSet { elts, .. }) => {
                return elts.iter().flat_map(|item| self.names(item)).collect();
            }
            _ => return BTreeSet::new(),
        };
        Some(name).filter(|name| is_name(name)).into_iter().collect()
    }
}

/// Without it, every method that a class inherits would count as its operator's code.
fn run_method(lead: &Lead, methods: &Methods) -> Option<String> {
    let classes: Vec<_> = lead.handlers.iter().filter_map(|name| methods.get(name)).collect();
    let having = |name: &String| classes.iter().filter(|own| own.contains(name)).count();
    let names: BTreeSet<_> = classes.iter().copied().flatten().collect();
    let mut common = names.into_iter().filter(|name| having(name) * 4 > classes.len());
    let only = common.next().filter(|_| common.next().is_none())?;
    (having(only) * 10 >= classes.len() * 9).then(|| only.clone())
}

/// The last name of `a` or `a.b`.
fn last(value: &Expr) -> Option<&str> {
    match value {
        Expr::Name(name) => Some(&name.id),
        Expr::Attribute(attribute) => Some(&attribute.attr),
        _ => None,
    }
}

fn is_code(value: &Expr) -> bool {
    matches!(value, Expr::Name(_) | Expr::Attribute(_) | Expr::Lambda(_) | Expr::Call(_))
}
