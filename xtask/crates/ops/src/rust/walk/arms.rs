//! A dispatcher's `match`: what it is on, and the operators that its arms name.

use opsheet_base::Result;
use opsheet_source::rust::{FunctionId, source_text};
use proc_macro2::Span;
use syn::{BinOp, Expr, Pat};

use super::expr::bare;
use super::format::essence;
use super::patterns::{all, catch_all, content, has_refutable_fields, inner, split_guard};
use super::value::{Known, Value};
use super::{Context, Frame, LocalName, Root, Site, SiteSyntax, Unit, Walker, shortened};
use crate::Opsets;
use crate::registry::{Position, Rule};

/// An operator that an arm names.
pub(in crate::rust) struct Named {
    pub(in crate::rust) name: String,
    pub(in crate::rust) domain: Option<String>,
    pub(in crate::rust) opsets: Option<Opsets>,
    pub(in crate::rust) span: Span,
    /// Whether the arm takes only some nodes of that name.
    pub(in crate::rust) partial: bool,
    /// What its guard asks of a node.
    pub(in crate::rust) guard: Option<String>,
}

impl<'a> Walker<'_, 'a> {
    /// The context of a dispatcher's arms, in which what it matches on is the operator's name.
    pub(in crate::rust) fn enter_dispatcher(
        &mut self,
        context: Context,
        on: &'a Expr,
        tuple: &[Position],
    ) -> Context {
        if let Some((name, known)) = self.subject_of(context, on, tuple) {
            let value = self.local(name).map(|local| local.value.clone()).unwrap_or_default();
            self.declare(
                if name == "self" { LocalName::Receiver } else { LocalName::Named(name) },
                Value { known, ..value },
            );
        }
        self.frame.context
    }

    /// The variable that a dispatcher is on, which holds the name or the node. Notes the fields between the two.
    fn subject_of(
        &mut self,
        context: Context,
        on: &'a Expr,
        tuple: &[Position],
    ) -> Option<(&'a syn::Ident, Known<'a>)> {
        self.frame = Frame::new(context);
        let (mut expr, mut known) = (name_part(on, tuple), Known::Name);
        loop {
            let (name, base) = match expr {
                Expr::Field(field) => (source_text(&field.member), &field.base),
                Expr::MethodCall(call) if call.method.to_string().starts_with("unwrap") => {
                    expr = essence(&call.receiver);
                    continue;
                }
                Expr::MethodCall(call) if call.args.is_empty() => (call.method.to_string(), &call.receiver),
                Expr::Path(path) => return Some((path.path.get_ident()?, known)),
                _ => return None,
            };
            if known == Known::Name {
                // A field that is known beforehand gives the name on any type, and so does one that two types have.
                let node = self.expr(base).ty;
                self.name_fields
                    .entry(name)
                    .and_modify(|earlier| *earlier = earlier.filter(|_| *earlier == node))
                    .or_insert(node);
            } else {
                self.node_fields.insert(name);
            }
            (expr, known) = (essence(base), Known::Subject);
        }
    }

    /// The root for the function around a dispatcher.
    pub(in crate::rust) fn around(&mut self, site: &Site<'a>, rule: &Rule) -> Option<Root> {
        let (SiteSyntax::Match(dispatch), Some(function), false) =
            (&site.syntax, site.context.function, rule.extend)
        else {
            return None;
        };
        let subject = self.subject_of(site.context, &dispatch.expr, &rule.tuple);
        Some(Root::always(self.add_unit(Unit::Around(function, subject))))
    }

    pub(super) fn around_dispatch(
        &mut self,
        function: FunctionId,
        subject: Option<(&'a syn::Ident, Known<'a>)>,
    ) -> Value<'a> {
        let parameters = self.syntax(function).map_or(0, |(sig, _)| sig.inputs.len());
        self.subject = subject;
        let value = self.function(function, Value::subjects(parameters).into());
        self.subject = None;
        value
    }

    /// The operators that a dispatcher's arm names: none for a catch-all, and nothing if they can't be told.
    pub(in crate::rust) fn arm_names(
        &mut self,
        context: Context,
        on: &'a Expr,
        arm: &'a syn::Arm,
        tuple: &[Position],
    ) -> Result<Option<Vec<Named>>> {
        self.frame = Frame::new(context);
        let (pattern, guard) = split_guard(&arm.pat);
        let mut found = self.alternatives(pattern, guard, tuple);
        if let Some(guard) = guard.filter(|_| found.as_ref().is_some_and(Vec::is_empty)) {
            let mut name = Value::from(Known::Name);
            if !tuple.is_empty() {
                let part = |&position: &Position| {
                    if position == Position::Name { name.clone() } else { Value::default() }
                };
                name = Value::list(tuple.iter().map(part).collect());
            }
            self.bind(pattern, &name);
            let span = syn::spanned::Spanned::span(pattern);
            let entry = |name| Named { name, domain: None, opsets: None, span, partial: true, guard: None };
            let names: Vec<_> = self.guard_names(guard).into_iter().map(entry).collect();
            found = (!names.is_empty() || !self.picks_by_name(guard, name_part(on, tuple))).then_some(names);
        }
        self.finish(found)
    }

    /// Whether a guard such as `name.starts_with("Reduce")` calls a method of the name.
    fn picks_by_name(&mut self, guard: &'a Expr, on: &Expr) -> bool {
        match bare(guard) {
            Expr::Binary(both) => self.picks_by_name(&both.left, on) || self.picks_by_name(&both.right, on),
            Expr::MethodCall(call) if !call.args.is_empty() => {
                source_text(essence(&call.receiver)) == source_text(on)
                    || self.expr(&call.receiver).known == Known::Name
            }
            _ => false,
        }
    }

    fn alternatives(
        &mut self,
        pattern: &'a Pat,
        guard: Option<&'a Expr>,
        tuple: &[Position],
    ) -> Option<Vec<Named>> {
        let parts = match inner(pattern) {
            Pat::Or(cases) => {
                let each = cases.cases.iter().map(|case| self.alternatives(case, guard, tuple));
                return Some(each.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect());
            }
            Pat::Tuple(parts) if !tuple.is_empty() => tuple.iter().copied().zip(&parts.elems).collect(),
            whole => vec![(Position::Name, whole)],
        };
        let (mut names, mut domains, mut opsets, mut partial) = (Vec::new(), Vec::new(), None, false);
        let mut condition = guard;
        for (position, part) in parts {
            match position {
                Position::Name => {
                    (names, partial) = (self.pattern_names(part).0, partial || has_refutable_fields(part));
                    if names.is_empty()
                        && matches!(
                            content(part).unwrap_or(inner(part)),
                            Pat::Range(_) | Pat::Tuple(_) | Pat::Slice(_) | Pat::Macro(_)
                        )
                    {
                        return None;
                    }
                    self.names_are_symbols |= self.pattern_value(inner(part)).is_symbol();
                    names.retain(|(name, _)| !name.is_empty());
                }
                Position::Domain => {
                    let listed = self.pattern_names(part).0.into_iter();
                    domains =
                        listed.map(|(domain, _)| self.registry.domain_or_default(Some(&domain))).collect();
                    domains.dedup();
                }
                Position::Opset => {
                    let is_decided;
                    (opsets, is_decided) = self.opsets(part, guard);
                    (condition, partial) = (condition.filter(|_| !is_decided), true);
                }
                Position::Other => partial = true,
            }
        }
        domains.extend(domains.is_empty().then_some(None));
        let guard = condition.map(|condition| shortened(source_text(condition)));
        let each = names.iter().flat_map(|(name, span)| {
            domains.iter().map(|domain| Named {
                name: name.clone(),
                domain: domain.clone(),
                opsets,
                span: *span,
                partial,
                guard: guard.clone(),
            })
        });
        Some(each.collect())
    }

    /// The versions that get past a pattern and its arm's guard, and whether the guard asks nothing else.
    fn opsets(&mut self, pattern: &'a Pat, guard: Option<&'a Expr>) -> (Option<Opsets>, bool) {
        let version = |bound: Option<i128>| bound.and_then(|number| number.try_into().ok());
        match (inner(pattern), guard) {
            (Pat::Range(range), None) => {
                return (
                    self.bounds(range).map(|(min, max)| Opsets::range(version(min), version(max))),
                    true,
                );
            }
            (other, None) => {
                if let Known::Integer(only) = self.pattern_value(other).known {
                    return (Some(Opsets::range(version(Some(only)), version(Some(only)))), true);
                }
                if catch_all(other).is_some() {
                    return (None, true);
                }
            }
            _ => {}
        }
        let (outer, mut is_decided) = (self.frame.context, true);
        let passing = Opsets::passing(|&version| {
            let value = Known::Integer(version.into()).into();
            let matches = self.test(pattern, &value);
            self.bind(pattern, &value);
            let truth = all([matches, guard.map_or(Some(true), |guard| self.expr(guard).truth())]);
            self.frame.context = outer;
            is_decided &= truth.is_some();
            truth != Some(false)
        });
        (passing.filter(|opsets| *opsets != Opsets::range(Some(1), None)), is_decided)
    }

    /// The names in a guard such as `name == "A" || LIST.contains(&name)`.
    fn guard_names(&mut self, guard: &'a Expr) -> Vec<String> {
        let (a, b) = match bare(guard) {
            Expr::Binary(both) if matches!(both.op, BinOp::Or(_) | BinOp::And(_)) => {
                return [self.guard_names(&both.left), self.guard_names(&both.right)].concat();
            }
            Expr::Macro(call) if call.mac.path.is_ident("matches") => {
                let Some(test) = self.matches_as_match(&call.mac) else { return Vec::new() };
                let arms = test.arms.first().filter(|_| self.expr(&test.expr).known == Known::Name);
                return arms
                    .map(|arm| self.pattern_names(&arm.pat).0)
                    .unwrap_or_default()
                    .into_iter()
                    .map(|(name, _)| name)
                    .collect();
            }
            Expr::Binary(test) if matches!(test.op, BinOp::Eq(_)) => {
                (self.expr(&test.left), self.expr(&test.right))
            }
            Expr::MethodCall(call) if call.method == "contains" && call.args.len() == 1 => {
                match self.expr(&call.receiver) {
                    list @ Value { known: Known::List(_), .. } => (list, self.expr(&call.args[0])),
                    _ => return Vec::new(),
                }
            }
            _ => return Vec::new(),
        };
        match (&a.known, &b.known) {
            (Known::List(items), Known::Name) => items.iter().filter_map(Value::printed).collect(),
            (Known::Name, Known::Text(_) | Known::Variant(_)) => b.printed().into_iter().collect(),
            (Known::Text(_) | Known::Variant(_), Known::Name) => a.printed().into_iter().collect(),
            _ => Vec::new(),
        }
    }
}

/// The part of what a dispatcher matches on that is the name.
fn name_part<'e>(on: &'e Expr, tuple: &[Position]) -> &'e Expr {
    match (essence(on), tuple.iter().position(|&position| position == Position::Name)) {
        (Expr::Tuple(parts), Some(position)) => parts.elems.get(position).map_or(on, essence),
        (other, _) => other,
    }
}
