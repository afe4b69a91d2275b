//! Watches the arms of a `match` that a rule names, and the tests that do the same job.

use opsheet_engine::form::{Builder, Clause, Expr, ExprId, Op};
use opsheet_engine::{Kind, Meaning, Part, Site, Term};
use opsheet_source::rust::{Condition, as_match, leaves_early, predicate_as_match, source_text};
use syn::spanned::Spanned;

use super::Lowering;
use super::watches::{Pass, WatchKind, Written};
use crate::registry::{Position, Rule, RuleKind};
use crate::rust::sites::Syntax;
use crate::rust::syntax::{SAME_VALUE, essence, last_name, member_name, split_guard, takes_all, unbraced};

/// The number of a watch that only holds others.
const HOLDER: usize = usize::MAX;

impl<'a> Lowering<'_, '_, 'a> {
    pub(super) fn watch_chain(&mut self, chain: &syn::ExprIf) -> Option<ExprId> {
        let counts = match self.search.as_ref()?.pass {
            Pass::Matches => false,
            Pass::Chains => true,
            Pass::EarlyExits => leaves_early(chain),
        };
        if counts { self.watch_rewritten(as_match(chain)?) } else { None }
    }

    /// Decides which chains of a block that has been lowered come before a `match` in it.
    pub(super) fn settle_chains(&mut self, first_watch: usize) {
        let Some(search) = &mut self.search else { return };
        let mut has_later_match = false;
        for watched in search.watched[first_watch..].iter_mut().rev() {
            let WatchKind::Arm { written, .. } = &mut watched.kind else { continue };
            has_later_match |= *written == Written::AsMatch;
            if *written == Written::AsTests {
                *written = if has_later_match { Written::BeforeMatch } else { Written::Apart };
            }
        }
    }

    pub(super) fn watch_predicate(&mut self, body: &syn::Block) -> Option<ExprId> {
        if self.search.as_ref()?.pass != Pass::Chains {
            return None;
        }
        // Such a function has no code for its names, so only a rule that says where that is reads it.
        if self.rules_for(|_| true).iter().all(|(_, rule)| rule.code.is_empty()) {
            return None;
        }
        self.watch_rewritten(predicate_as_match(body)?)
    }

    /// Watches a `match` that replaces other syntax.
    fn watch_rewritten(&mut self, branch: syn::ExprMatch) -> Option<ExprId> {
        let syn::Expr::Match(branch) = self.rust.tree.keep(syn::Expr::Match(branch)) else {
            return None;
        };

        let largest = self.search.as_mut()?.largest_match.take();
        let dispatcher = self.watch_arms(branch, Written::AsTests);
        self.search.as_mut()?.largest_match = largest;
        dispatcher
    }

    pub(super) fn watch_match(&mut self, branch: &'a syn::ExprMatch) -> Option<ExprId> {
        self.watch_arms(branch, Written::AsMatch)
    }

    fn watch_arms(&mut self, branch: &'a syn::ExprMatch, written: Written) -> Option<ExprId> {
        self.search.as_ref()?;
        let subject_text = source_text(essence(&branch.expr));
        let rules = self.rules_for(
            |kind| matches!(kind, RuleKind::Match(wanted) if comparable(wanted) == comparable(&subject_text)),
        );

        let Some(&(_, first_rule)) = rules.first() else {
            let place = self.rust.tree.place(branch.match_token.span);
            let largest = &mut self.search.as_mut()?.largest_match;
            if largest.as_ref().is_none_or(|&(arms, ..)| arms < branch.arms.len()) {
                *largest = Some((branch.arms.len(), subject_text, place));
            }
            return None;
        };

        Some(self.scoped(|lowering| {
            let subject = lowering.subject(&branch.expr, &first_rule.tuple);
            let (store, _, read) = lowering.temporary(subject);
            lowering.dispatcher(branch, written, &rules, store, read)
        }))
    }

    fn dispatcher(
        &mut self,
        branch: &'a syn::ExprMatch,
        written: Written,
        rules: &[(usize, &Rule)],
        store: ExprId,
        subject: ExprId,
    ) -> ExprId {
        let declines_others =
            branch.arms.last().is_some_and(|last| takes_all(&last.pat) && is_none(&last.body));
        let mut probes = Vec::new();
        let mut clauses = Vec::new();
        let mut further = Vec::new();
        for arm in &branch.arms {
            let condition = Condition::of(&arm.attrs);
            let is_conditional = condition != Condition::Always;
            let Some(demands) = condition.features() else { continue };
            let (pattern, guard) = split_guard(&arm.pat);

            let number = self.watches();
            let place = self.rust.tree.place(pattern.span());
            let site = self.site(arm.fat_arrow_token.spans[0], Syntax::Pattern(&branch.expr, &arm.pat));
            self.scoped(|lowering| {
                let test = lowering.test_and_bind(&arm.pat, subject);
                for &(rule, _) in rules {
                    let kind = WatchKind::Arm {
                        arm,
                        number,
                        written,
                        is_declined: declines_others && is_none(&arm.body),
                    };
                    probes.push(lowering.watch(rule, place, &demands, kind, vec![test]));
                    if let Some(watched) =
                        lowering.search.as_mut().and_then(|search| search.watched.last_mut())
                    {
                        watched.is_conditional |= is_conditional || guard.is_some();
                    }
                }

                // A `match` on the name inside a named arm only tells that arm's operators apart.
                let search = if takes_all(pattern) { None } else { lowering.search.take() };
                let watches = lowering.watches();
                let body = lowering
                    .commented(arm, |lowering| Some(lowering.arm_body(&arm.body)))
                    .unwrap_or(Builder::UNKNOWN);
                if lowering.watches() > watches {
                    further.push(lowering.builder.branch(Builder::UNKNOWN, site, body, Builder::UNKNOWN));
                }
                lowering.search = lowering.search.take().or(search);
                clauses.push(Clause { test: Some(test), body, site, arm: Some(number), is_last: false });
            });
        }

        let statements = [store, self.builder.add(Expr::Watch(HOLDER, probes)), self.builder.choose(clauses)];
        self.builder
            .add(Expr::Block(statements.into_iter().chain(further).chain([Builder::UNKNOWN]).collect()))
    }

    /// An arm that is only `unreachable!()` has its operator's code somewhere else, if anywhere.
    fn arm_body(&mut self, body: &'a syn::Expr) -> ExprId {
        if is_bare_unreachable(body) { self.builder.add(Expr::Unread) } else { self.expr(body) }
    }

    /// What a dispatcher matches on, with the node's name, domain and opset in their places.
    fn subject(&mut self, matched: &'a syn::Expr, tuple: &[Position]) -> ExprId {
        let parts = match essence(matched) {
            _ if tuple.is_empty() => return self.name_part(Some(matched)),
            syn::Expr::Tuple(parts) => parts.elems.iter().collect(),
            _ => Vec::new(),
        };

        let parts = tuple.iter().enumerate().map(|(index, position)| match position {
            Position::Name => self.name_part(parts.get(index).copied()),
            Position::Domain => self.builder.constant(Term::Domain),
            Position::Opset => self.builder.constant(Term::Opset),
            Position::Other => parts.get(index).map_or(Builder::UNKNOWN, |part| self.expr(part)),
        });
        let items = parts.collect();
        self.builder.add(Expr::List(items))
    }

    fn name_part(&mut self, written: Option<&'a syn::Expr>) -> ExprId {
        let value = written.map_or(Builder::UNKNOWN, |expr| {
            self.note_subject(expr);
            self.expr(expr)
        });
        let value_type = self.builder.op(Op::TypeOf, [value], Site(0));
        self.builder.op(Op::Subject, [value_type], Site(0))
    }

    /// Follows a dispatcher's subject to its node, as in `let op = node.op_type.as_str()`.
    pub(super) fn note_source_of_subject(&mut self, pattern: &syn::Pat, value: &syn::Expr) {
        let Some(search) = &self.search else { return };
        if let syn::Pat::Ident(variable) = pattern
            && search.subject(&variable.ident) == Some(Kind::Name.into())
            && last_name(value).split('_').any(|word| matches!(word, "op" | "operator" | "optype"))
        {
            self.note_subject(value);
        }
    }

    /// Notes the variable that holds the name or the node, and the fields between the two.
    fn note_subject(&mut self, mut expr: &syn::Expr) {
        let mut meaning = Meaning::Name;
        let variable = loop {
            let (field, object) = match essence(expr) {
                syn::Expr::MethodCall(call) if call.method.to_string().starts_with("unwrap") => {
                    expr = &call.receiver;
                    continue;
                }
                syn::Expr::MethodCall(call) if call.args.is_empty() => {
                    (call.method.to_string(), &call.receiver)
                }
                syn::Expr::Field(field) => (member_name(&field.member).to_string(), &field.base),
                syn::Expr::Path(path) => break path.path.get_ident().and_then(|name| self.variable(name)),
                _ => return,
            };
            self.rust.named.add_field(field, meaning);
            meaning = Meaning::Node;
            expr = object;
        };

        let Some(name) = variable.map(|variable| variable.name.clone()) else { return };
        if let Some(search) = &mut self.search
            && search.subject(&name).is_none()
        {
            let value = if meaning == Meaning::Name { Kind::Name.into() } else { Part::Node.into() };
            search.subjects.push((name, value));
        }
    }
}

fn is_bare_unreachable(body: &syn::Expr) -> bool {
    let call = match unbraced(body) {
        syn::Expr::Macro(call) => &call.mac,
        syn::Expr::Block(block) => match &block.block.stmts[..] {
            [syn::Stmt::Macro(call)] => &call.mac,
            _ => return false,
        },
        _ => return false,
    };
    call.path.is_ident("unreachable") && call.tokens.is_empty()
}

fn is_none(body: &syn::Expr) -> bool {
    match unbraced(body) {
        syn::Expr::Path(value) => value.path.is_ident("None"),
        syn::Expr::Return(leaving) => leaving.expr.as_deref().is_some_and(is_none),
        _ => false,
    }
}

/// Strips spaces, borrows and conversions from the subject of a `match`, so that a rule may leave them out.
fn comparable(text: &str) -> String {
    let text: String =
        text.chars().filter(|character| !character.is_whitespace() && !"&*?".contains(*character)).collect();
    SAME_VALUE.iter().fold(text, |text, method| text.replace(&format!(".{method}()"), ""))
}
