//! What an expression is, as far as that is known without running anything.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ptr;
use std::rc::Rc;

use opsheet_base::{Error, Result};
use opsheet_source::python::ast::{self, CmpOp, Expr, Operator};
use opsheet_source::python::{Item, Module, Ranged, Tree};
use rustc_hash::FxHashMap;

use super::classes::Class;
use super::frame::Stores;
use super::value::{Arguments, Entry, Function, Scope, Value};
use crate::Registry;
use crate::registry::{RuleKind, Wildcard};

/// The expressions that one reading may evaluate.
const FUEL: u64 = 50_000_000;
/// Of variables that are defined by variables, and of expressions within them.
const MAX_DEPTH: usize = 300;
/// A longer list or text that is computed is unknown.
const MAX_LENGTH: usize = 100_000;

pub(super) struct Evaluator<'a, 't> {
    pub(super) tree: &'t Tree<'a>,
    pub(super) registry: &'t Registry,
    /// The operator that is being traced.
    pub(super) name: RefCell<Option<Rc<str>>>,
    variables: RefCell<FxHashMap<*const Expr, Value<'a>>>,
    pub(super) ancestry: RefCell<FxHashMap<*const ast::StmtClassDef, Rc<[Value<'a>]>>>,
    stores: RefCell<FxHashMap<*const [ast::Stmt], Rc<Stores<'a>>>>,
    /// The positions of the `[[message]]` entries that some code has met.
    pub(super) carriers: RefCell<BTreeSet<usize>>,
    /// The names that a `match` rule has found. An object such as `aten.add` that gave one is equal to it.
    pub(super) dispatched: RefCell<BTreeSet<String>>,
    fuel: Cell<u64>,
    depth: Cell<usize>,
}

impl<'a, 't> Evaluator<'a, 't> {
    pub(super) fn new(tree: &'t Tree<'a>, registry: &'t Registry) -> Self {
        Self {
            tree,
            registry,
            name: RefCell::default(),
            variables: RefCell::default(),
            ancestry: RefCell::default(),
            stores: RefCell::default(),
            carriers: RefCell::default(),
            dispatched: RefCell::default(),
            fuel: Cell::new(FUEL),
            depth: Cell::new(0),
        }
    }

    /// Pays for some work, and says whether it may be done.
    pub(super) fn spend(&self, steps: usize) -> bool {
        self.fuel.set(self.fuel.get().saturating_sub(steps as u64));
        self.fuel.get() > 0
    }

    /// An error if something was left unread for lack of fuel.
    pub(super) fn finish(&self) -> Result<()> {
        if self.spend(0) {
            return Ok(());
        }
        let error = Error::new(format_args!("reading the source takes more than the limit of {FUEL} steps"));
        Err(error.in_file(self.registry.file.path()).help("leave large helpers out with `skip` in `[code]`"))
    }

    /// The function or class at a dotted path.
    pub(super) fn at_path(&self, path: &str) -> Option<Value<'a>> {
        let (first, rest) = path.split_once('.')?;
        let value = rest
            .split('.')
            .fold(Value::Module(self.tree.module(first)?), |value, name| self.attribute(&value, name));
        matches!(value, Value::Function(_) | Value::Class(_)).then_some(value)
    }

    pub(super) fn value(&self, scope: &Scope<'a>, expression: &'a Expr) -> Value<'a> {
        if self.depth.get() == MAX_DEPTH || !self.spend(1) {
            return Value::Unknown;
        }
        self.depth.set(self.depth.get() + 1);
        let value = self.known(scope, expression).unwrap_or_default();
        self.depth.set(self.depth.get() - 1);
        value
    }

    fn known(&self, scope: &Scope<'a>, expression: &'a Expr) -> Option<Value<'a>> {
        let value = |expression| self.value(scope, expression);
        if self.is_subject(scope, expression) {
            return self.name.borrow().clone().map(Value::Text);
        }
        Some(match expression {
            Expr::NoneLiteral(_) => Value::None,
            Expr::BooleanLiteral(truth) => Value::Bool(truth.value),
            Expr::NumberLiteral(number) => Value::Int(number.value.as_int()?.as_i64()?),
            Expr::StringLiteral(text) => Value::Text(text.value.to_str().into()),
            Expr::FString(text) => self.interpolated(scope, text),
            Expr::Name(name) => scope.locals.get(name.id.as_str()).cloned().unwrap_or_else(|| {
                // A function runs when its module is complete.
                let before = if scope.parent.is_some() { usize::MAX } else { name.start().into() };
                self.tree
                    .lookup(scope.module, &name.id, before)
                    .map_or_else(|| Value::External(name.id.as_str().into()), |item| self.item(item))
            }),
            Expr::Attribute(attribute) => self.attribute(&value(&attribute.value), &attribute.attr),
            Expr::Lambda(lambda) => Value::Lambda(scope.module, lambda),
            Expr::List(ast::ExprList { elts, .. })
            | Expr::Tuple(ast::ExprTuple { elts, .. })
            | Expr::Set(ast::ExprSet { elts, .. }) => {
                let spread = |item: &'a Expr| {
                    item.as_starred_expr()
                        .map_or_else(|| Some(vec![value(item)]), |rest| value(&rest.value).items())
                };
                self.list(elts.iter().map(spread).collect::<Option<Vec<_>>>()?.concat())
            }
            Expr::Dict(dict) => {
                self.dict(dict.items.iter().flat_map(|item| match (&item.key, value(&item.value)) {
                    (None, Value::Dict(entries)) => entries.to_vec(),
                    (key, own) => vec![Entry {
                        key: key.as_ref().map(value).unwrap_or_default(),
                        value: own,
                        module: scope.module,
                        at: key.as_ref().unwrap_or(&item.value),
                    }],
                }))
            }
            Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | Expr::Generator(ast::ExprGenerator { elt, generators, .. }) => self
                .list(self.rounds(scope, generators)?.iter().map(|scope| self.value(scope, elt)).collect()),
            Expr::DictComp(dict) => {
                let at = dict.key.as_deref()?;
                let entry = |scope: &Scope<'a>| Entry {
                    key: self.value(scope, at),
                    value: self.value(scope, &dict.value),
                    module: scope.module,
                    at,
                };
                self.dict(self.rounds(scope, &dict.generators)?.iter().map(entry))
            }
            Expr::BinOp(both) => match (value(&both.left), both.op, value(&both.right)) {
                (Value::List(a), Operator::Add | Operator::BitOr, Value::List(b)) => {
                    self.list([&*a, &*b].concat())
                }
                (Value::Dict(a), Operator::BitOr, Value::Dict(b)) => self.dict(a.iter().chain(&*b).cloned()),
                (left, _, right) => self.joined(scope, both, &left, &right)?,
            },
            Expr::UnaryOp(unary) => match (unary.op, value(&unary.operand)) {
                (ast::UnaryOp::USub, Value::Int(number)) => Value::Int(number.checked_neg()?),
                (ast::UnaryOp::Not, operand) => Value::Bool(!operand.truth()?),
                _ => return None,
            },
            Expr::BoolOp(all) => {
                // Of `a or b` only the truth is known, and only if it is that of real truth values.
                let (decides, truths): (_, Vec<_>) = (all.op.is_or(), all.values.iter().map(value).collect());
                let is =
                    |wanted| move |one: &Value<'_>| matches!(one, Value::Bool(truth) if *truth == wanted);
                Value::Bool(if truths.iter().any(is(decides)) {
                    decides
                } else {
                    truths.iter().all(is(!decides)).then_some(!decides)?
                })
            }
            Expr::Compare(test) => {
                Value::Bool(self.compare(&value(&test.left), &test.ops, &value(test.comparators.first()?))?)
            }
            Expr::If(choice) => {
                value(if value(&choice.test).truth()? { &choice.body } else { &choice.orelse })
            }
            Expr::Subscript(indexed) => match (value(&indexed.value), value(&indexed.slice)) {
                (Value::Dict(entries), key) => self.entry(&entries, &key)?,
                // As in `Generic[T]`.
                (class @ (Value::Class(_) | Value::External(_)), _) => class,
                _ => return None,
            },
            Expr::Call(call) => self.call(scope, call)?,
            _ => return None,
        })
    }

    /// Whether a `match` rule says that this is the name of the operator that is being traced.
    fn is_subject(&self, scope: &Scope<'a>, expression: &Expr) -> bool {
        let mut subjects =
            self.registry.schema.rule.iter().filter_map(|rule| rule.get_ref().r#match.as_ref());
        // A helper's parameter may be spelled alike, and be given another name.
        let local = || scope.locals.get(expression.as_name_expr()?.id.as_str());
        self.name.borrow().is_some()
            && subjects.any(|on| scope.module.is_written(expression, on))
            && !matches!(local(), Some(Value::Text(_)))
    }

    pub(super) fn item(&self, item: Item<'a>) -> Value<'a> {
        match item {
            Item::Module(module) => Value::Module(module),
            Item::External(name) => Value::External(name),
            Item::Function(module, definition) => {
                Value::Function(Function::new(module, definition, None).into())
            }
            Item::Class(module, definition) => Value::Class(Class { module, definition }),
            Item::Value(module, name, expression, is_only) => match self.variable(module, expression) {
                // A flag is set elsewhere, and an empty container is filled.
                Value::None | Value::Bool(_) => Value::Unknown,
                Value::Int(_) | Value::Text(_) | Value::List(_) if !is_only => Value::Unknown,
                value if value.items().is_some_and(|items| items.is_empty()) => Value::Unknown,
                // Its rule reads each change to it.
                Value::Dict(entries) if self.name.borrow().is_none() && self.has_rule(&name) => {
                    Value::Dict(entries)
                }
                value if self.stores(module.body).changed.contains(&*name) => {
                    value.changed(module, expression)
                }
                value => value,
            },
        }
    }

    fn has_rule(&self, dict: &str) -> bool {
        let mut kinds = self.registry.schema.rule.iter().flat_map(|rule| rule.get_ref().kinds());
        kinds.any(|kind| matches!(kind, RuleKind::Dict(pattern) if Wildcard::any(pattern.last(), dict)))
    }

    /// What a block assigns and changes.
    pub(super) fn stores(&self, body: &'a [ast::Stmt]) -> Rc<Stores<'a>> {
        Rc::clone(self.stores.borrow_mut().entry(body).or_insert_with(|| Stores::of(body).into()))
    }

    /// The value of an expression at a module's or a class's top.
    pub(super) fn variable(&self, module: &'a Module<'a>, expression: &'a Expr) -> Value<'a> {
        if let Some(known) = self.variables.borrow().get(&ptr::from_ref(expression)) {
            return known.clone();
        }
        self.variables.borrow_mut().insert(expression, Value::Unknown);
        let name = self.name.take();
        let value = self.value(&Scope::of(module), expression);
        self.name.replace(name);
        self.variables.borrow_mut().insert(expression, value.clone());
        value
    }

    pub(super) fn attribute(&self, object: &Value<'a>, name: &str) -> Value<'a> {
        let is_name_field =
            name == "op_type" || self.registry.schema.code.name_fields.iter().any(|field| field == name);
        match object {
            Value::Module(module) => {
                self.tree.member(module, name).map(|item| self.item(item)).unwrap_or_default()
            }
            Value::External(path) => Value::External(format!("{path}.{name}").into()),
            Value::Function(_) | Value::Class(_) if name == "__name__" => {
                Value::Text(object.path().pop().unwrap_or_default().into())
            }
            Value::Class(_) | Value::Instance(_) | Value::Super(..)
                if let Some(member) = self.member(object, name) =>
            {
                member
            }
            // Any other object may be another node, such as the one that gives an input.
            Value::Given | Value::Instance(_) | Value::Class(_)
                if is_name_field && self.name.borrow().is_some() =>
            {
                Value::Name
            }
            Value::Given | Value::Instance(_) if name == "node" => Value::Given,
            _ => Value::Unknown,
        }
    }

    pub(super) fn arguments(&self, scope: &Scope<'a>, written: &'a ast::Arguments) -> Arguments<'a> {
        let positional: Vec<_> = written
            .args
            .iter()
            .take_while(|one| !one.is_starred_expr())
            .map(|one| self.value(scope, one))
            .collect();
        let named: Vec<_> = written
            .keywords
            .iter()
            .filter_map(|one| Some((one.arg.as_ref()?.as_str(), self.value(scope, &one.value))))
            .collect();
        Arguments { is_open: positional.len() + named.len() < written.len(), positional, named }
    }

    fn call(&self, scope: &Scope<'a>, call: &'a ast::ExprCall) -> Option<Value<'a>> {
        let mut given = self.arguments(scope, &call.arguments);
        let callee = match &*call.func {
            Expr::Attribute(method) => match (self.value(scope, &method.value), method.attr.as_str()) {
                (Value::Dict(entries), "items") => {
                    return Some(
                        self.list(
                            entries
                                .iter()
                                .map(|entry| Value::List([entry.key.clone(), entry.value.clone()].into()))
                                .collect(),
                        ),
                    );
                }
                (Value::Dict(entries), "get") => return self.entry(&entries, given.positional.first()?),
                (keys @ Value::Dict(_), "keys" | "copy") => return Some(keys),
                (text @ (Value::Text(_) | Value::Vague(_) | Value::Name), _) => {
                    return self.text_method(scope, &text, &method.attr, call, &given);
                }
                (object, name) => self.attribute(&object, name),
            },
            other => self.value(scope, other),
        };
        Some(match (callee, &given.positional[..]) {
            (Value::Class(class), _) => Value::Instance(class),
            (Value::Function(function), _) => Value::Result(function.given(given).into()),
            (Value::External(name), first) => match (name.rsplit('.').next()?, first) {
                ("super", []) => scope.parent.clone()?,
                ("super", [Value::Class(owner), object]) => Value::Super(object.class()?, *owner),
                ("partial", [Value::Function(function), ..]) => {
                    let function = Rc::clone(function);
                    given.positional.remove(0);
                    Value::Function(function.given(given).into())
                }
                ("partial" | "staticmethod" | "MappingProxyType", [only, ..]) => only.clone(),
                ("frozenset" | "list" | "set" | "sorted" | "tuple", [items]) => self.list(items.items()?),
                ("range", &[Value::Int(from), Value::Int(to)]) if to.checked_sub(from)? < 1000 => {
                    self.list((from..to).map(Value::Int).collect())
                }
                ("type", [Value::Instance(class)]) => Value::Class(*class),
                ("getattr", [object, Value::Text(name), ..]) => self.attribute(object, name),
                ("dict" | "OrderedDict" | "fromkeys", _) => self.dict_call(scope, call, &name, &given)?,
                _ => return None,
            },
            _ => return None,
        })
    }

    /// `dict(...)` and `dict.fromkeys(...)`, whose arguments `update` takes too.
    pub(super) fn dict_call(
        &self,
        scope: &Scope<'a>,
        call: &'a ast::ExprCall,
        name: &str,
        given: &Arguments<'a>,
    ) -> Option<Value<'a>> {
        let entry = |key, value, at| Entry { key, value, module: scope.module, at };
        let pair = |pair: Value<'a>| match (&pair.items().unwrap_or_default()[..], given.positional.get(1)) {
            (_, Some(value)) if name.ends_with("fromkeys") => entry(pair, value.clone(), &call.func),
            ([key, value], _) => entry(key.clone(), value.clone(), &call.func),
            _ => entry(Value::Unknown, Value::Unknown, &call.func),
        };
        let mut entries = match given.positional.first() {
            Some(Value::Dict(entries)) if given.positional.len() == 1 => entries.to_vec(),
            Some(pairs) => pairs.items()?.into_iter().map(pair).collect(),
            None => call.arguments.args.is_empty().then(Vec::new)?,
        };
        for keyword in &call.arguments.keywords {
            match (&keyword.arg, self.value(scope, &keyword.value)) {
                (None, Value::Dict(more)) => entries.extend(more.iter().cloned()),
                (key, value) => entries.push(entry(
                    key.as_ref().map(|key| Value::Text(key.as_str().into())).unwrap_or_default(),
                    value,
                    &keyword.value,
                )),
            }
        }
        Some(self.dict(entries.into_iter()))
    }

    /// The scope of each round of a comprehension.
    fn rounds(&self, scope: &Scope<'a>, generators: &'a [ast::Comprehension]) -> Option<Vec<Scope<'a>>> {
        generators.iter().try_fold(vec![scope.clone()], |outer, generator| {
            let mut rounds = Vec::new();
            for scope in outer {
                for item in self.value(&scope, &generator.iter).items()? {
                    let mut inner = scope.clone();
                    inner.assign(&generator.target, item);
                    (rounds.len() < MAX_LENGTH && self.spend(1 + inner.locals.len())).then_some(())?;
                    let tests = generator.ifs.iter().map(|test| self.value(&inner, test).truth());
                    rounds.extend(
                        tests.collect::<Option<Vec<_>>>()?.into_iter().all(|holds| holds).then_some(inner),
                    );
                }
            }
            Some(rounds)
        })
    }

    pub(super) fn list(&self, items: Vec<Value<'a>>) -> Value<'a> {
        if items.len() <= MAX_LENGTH && self.spend(items.len()) {
            Value::List(items.into())
        } else {
            Value::Unknown
        }
    }

    fn dict(&self, entries: impl Iterator<Item = Entry<'a>>) -> Value<'a> {
        let entries: Rc<[_]> = entries.take(MAX_LENGTH + 1).collect();
        if entries.len() <= MAX_LENGTH && self.spend(entries.len()) {
            Value::Dict(entries)
        } else {
            Value::Unknown
        }
    }

    fn entry(&self, entries: &[Entry<'a>], key: &Value<'a>) -> Option<Value<'a>> {
        self.spend(entries.len());
        entries
            .iter()
            .rfind(|entry| self.equal(&entry.key, key) == Some(true))
            .map(|entry| entry.value.clone())
    }

    fn compare(&self, left: &Value<'a>, operators: &[CmpOp], right: &Value<'a>) -> Option<bool> {
        let within = || {
            if let (Some(part), Some(whole)) = (self.exact(left), self.exact(right)) {
                return Some(whole.contains(&*part));
            }
            let found: Vec<_> = right.items()?.iter().map(|item| self.equal(left, item)).collect();
            if found.contains(&Some(true)) { Some(true) } else { (!found.contains(&None)).then_some(false) }
        };
        match operators {
            [CmpOp::Eq | CmpOp::Is] => self.equal(left, right),
            [CmpOp::NotEq | CmpOp::IsNot] => self.equal(left, right).map(|holds| !holds),
            [CmpOp::In] => within(),
            [CmpOp::NotIn] => within().map(|holds| !holds),
            _ => None,
        }
    }

    pub(super) fn equal(&self, a: &Value<'a>, b: &Value<'a>) -> Option<bool> {
        match (a, b) {
            (Value::Int(a), Value::Int(b)) => Some(a == b),
            (Value::Bool(a), Value::Bool(b)) => Some(a == b),
            (Value::None, Value::None) => Some(true),
            (Value::None, other) | (other, Value::None) => other.truth().map(|_| false),
            _ => {
                let known = |name: &String| self.dispatched.borrow().contains(name);
                let text = |value| self.exact(value).or_else(|| value.key().filter(known).map(Rc::from));
                Some(text(a)? == text(b)?)
            }
        }
    }

    /// A text that is fully known.
    pub(super) fn exact(&self, value: &Value<'a>) -> Option<Rc<str>> {
        match value {
            Value::Text(text) => Some(Rc::clone(text)),
            Value::Name => self.name.borrow().clone(),
            _ => None,
        }
    }

    /// Whether a call is of what a pattern names, as it is written or as it resolves.
    pub(super) fn is_named(
        &self,
        scope: &Scope<'a>,
        callee: &'a Expr,
        last: &[Wildcard],
        ends: impl Fn(&[String]) -> bool,
    ) -> bool {
        let (mut written, mut rest) = (Vec::new(), callee);
        while let Expr::Attribute(attribute) = rest {
            written.insert(0, attribute.attr.to_string());
            rest = &attribute.value;
        }
        let first = rest.as_name_expr().map(|name| name.id.as_str());
        let imported = first.and_then(|name| scope.module.imported(name));
        if imported.is_some_and(|path| {
            ends(&path.split('.').map(str::to_owned).chain(written.iter().cloned()).collect::<Vec<_>>())
        }) {
            return true;
        }
        written.splice(..0, first.map(str::to_owned));
        // Only a plain name can be an alias.
        let may_resolve =
            callee.is_name_expr() || written.last().is_some_and(|name| Wildcard::any(last, name));
        ends(&written) || may_resolve && ends(&self.value(scope, callee).path())
    }
}
