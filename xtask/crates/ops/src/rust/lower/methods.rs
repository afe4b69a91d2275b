//! Lowers method calls. Those of `Option` and `Result` become branches, and other standard ones become operations.

use opsheet_engine::form::{CallSite, Callee, Expr, ExprId, Fail, Local, Mark, Op};
use opsheet_engine::{Cause, Kind, Site};
use opsheet_source::rust::plain;

use super::Lowering;
use crate::rust::sites::Syntax;
use crate::rust::syntax::{SAME_VALUE, bare, is_unused, names_set, some_span};
use crate::rust::types::layers;

/// An optional value or a result in a variable.
#[derive(Clone, Copy)]
struct Optional {
    local: Local,
    value: ExprId,
    site: Site,
}

impl<'a> Lowering<'_, '_, 'a> {
    pub(super) fn method_call(&mut self, call: &'a syn::ExprMethodCall) -> ExprId {
        if let Some(registration) = self.watch_method(call) {
            return registration;
        }

        let name = plain(&call.method);
        let is_named = self.rust.named.may_name(&name);
        let site = CallSite { site: self.site(call.method.span(), Syntax::Method(call)), is_named };
        let lowered = self.on_optional(call, &name, site).or_else(|| self.rewritten(call, &name, site));
        let lowered = lowered.unwrap_or_else(|| self.ordinary_method(call, name, site));
        self.marked(call.method.span(), call.paren_token.span.close(), lowered)
    }

    fn ordinary_method(&mut self, call: &'a syn::ExprMethodCall, name: String, site: CallSite) -> ExprId {
        let receiver = self.expr(&call.receiver);
        let mut arguments = self.arguments(&call.args);

        let mut standard = standard(&name, call.args.len());
        match (&standard, &call.turbofish) {
            (Some(Op::Collect), Some(target)) => standard = Some(collecting_into(target)),
            (None, Some(list)) => {
                let generics = self.types().listed_arguments(list);
                arguments.extend(self.as_generic_arguments(generics));
            }
            _ => {}
        }

        let changes = self.mutable_root(&call.receiver);
        self.add_call(Callee::Method { receiver, name: name.into(), standard, changes }, arguments, site)
    }

    /// Lowers the standard methods that are simpler to evaluate in another form.
    fn rewritten(&mut self, call: &'a syn::ExprMethodCall, name: &str, site: CallSite) -> Option<ExprId> {
        Some(match (name, bare(&call.receiver), call.args.first()) {
            ("contains", syn::Expr::Range(range), Some(item)) => {
                let item = self.expr(item);
                self.in_range(range, item)
            }
            ("map", syn::Expr::Array(array), Some(function)) => {
                let items = self.list(&array.elems);
                let operands = [self.builder.op(Op::Items, [items], site.site), self.expr(function)];
                let mapped = self.builder.op(Op::Map, operands, site.site);
                self.builder.op(Op::Collect, [mapped], site.site)
            }
            ("map", syn::Expr::Range(range), Some(function))
                if matches!(range.limits, syn::RangeLimits::HalfOpen(_)) =>
            {
                let (start, end) = range.start.as_ref().zip(range.end.as_ref())?;
                let ends = [self.expr(start), self.expr(end)];
                let numbers = self.builder.op(Op::Range, ends, site.site);
                let operands = [self.builder.op(Op::Items, [numbers], site.site), self.expr(function)];
                self.builder.op(Op::Map, operands, site.site)
            }
            ("then" | "then_some", _, Some(given)) if call.args.len() == 1 => {
                let test = self.expr(&call.receiver);
                let value = self.lazily(given, name == "then", &[]);
                let some = self.builder.op(Op::Wrap, [value], site.site);
                let none = self.builder.constant(Kind::None(0));
                self.builder.branch(test, site.site, some, none)
            }
            // The way in which snafu makes an `Err`.
            ("fail", _, None) => {
                let error = self.expr(&call.receiver);
                self.fail(Some(error), Cause::Error, site, call)
            }
            ("parse", _, None) => {
                let syn::GenericArgument::Type(written) = call.turbofish.as_ref()?.args.first()? else {
                    return None;
                };
                self.converted(written, call)?
            }
            _ => return None,
        })
    }

    /// The value of `let value: Type = other.try_into()?`, where the crate defines that conversion.
    pub(super) fn conversion_to(&mut self, written: &syn::Type, mut value: &'a syn::Expr) -> Option<ExprId> {
        const UNWRAPPING: &[&str] = &["context", "expect", "map_err", "unwrap", "with_context"];
        let whole = value;
        loop {
            value = match bare(value) {
                syn::Expr::Try(attempt) => &attempt.expr,
                syn::Expr::MethodCall(call) if UNWRAPPING.iter().any(|name| call.method == name) => {
                    &call.receiver
                }
                syn::Expr::MethodCall(call) if call.turbofish.is_none() => {
                    let converted = self.converted(written, call)?;
                    self.replaced = Some((call, converted));
                    return Some(self.expr(whole));
                }
                _ => return None,
            };
        }
    }

    fn converted(&mut self, written: &syn::Type, call: &'a syn::ExprMethodCall) -> Option<ExprId> {
        let pairs = [("parse", "from_str"), ("try_into", "try_from"), ("into", "from")];
        let (_, name) = pairs.into_iter().find(|(method, _)| call.method == method)?;

        let into = self.types().read(written).known();
        let id = self.rust.type_id(into.symbol()?);
        if matches!(self.rust.tree[id].kind, opsheet_source::rust::TypeKind::Foreign) {
            return None;
        }
        let value = self.expr(&call.receiver);
        let site = CallSite { site: self.site(call.method.span(), Syntax::Method(call)), is_named: false };
        Some(self.conversion(&into, name, value, site))
    }

    /// A method of `Option` or `Result` that chooses what happens next.
    fn on_optional(&mut self, call: &'a syn::ExprMethodCall, name: &str, site: CallSite) -> Option<ExprId> {
        if let Some((_, converted)) = self.replaced.take_if(|(replaced, _)| std::ptr::eq(*replaced, call)) {
            return Some(converted);
        }

        let catches = match (name, call.args.len()) {
            ("unwrap" | "is_some" | "is_none", 0)
            | ("expect" | "ok_or" | "ok_or_else" | "is_some_and" | "is_none_or", 1) => false,
            ("unwrap_or_default" | "ok" | "is_ok" | "is_err", 0)
            | (
                "unwrap_or" | "unwrap_or_else" | "or_else" | "map_err" | "context" | "with_context"
                | "inspect_err",
                1,
            )
            | ("map_or" | "map_or_else", 2) => true,
            // Other types have a method of this name too.
            ("or", 1) if self.rust.tree.methods_named(name).is_empty() => true,
            _ => return None,
        };

        let mut value = self.expr(&call.receiver);
        if catches {
            value = self.builder.add(Expr::Try(value, Vec::new()));
        } else if matches!(name, "unwrap" | "expect") {
            value = self.builder.add(Expr::Marked(Mark::Fatal, value));
        }

        let (store, local, value) = self.temporary(value);
        let optional = Optional { local, value, site: site.site };
        let result = self
            .refusing(call, name, optional, site)
            .unwrap_or_else(|| self.recovering(call, name, optional));
        Some(self.builder.block(vec![store, result]))
    }

    /// Lowers the methods that fail if the value is missing.
    fn refusing(
        &mut self,
        call: &'a syn::ExprMethodCall,
        name: &str,
        optional: Optional,
        site: CallSite,
    ) -> Option<ExprId> {
        let Optional { value, .. } = optional;
        let unwrapped = self.builder.op(Op::Unwrap, [value], optional.site);
        let (is_missing, refusal) = match (name, call.args.first()) {
            ("unwrap", _) => return Some(unwrapped),
            ("inspect_err", _) => {
                let content = self.builder.op(Op::Propagate, [value], optional.site);
                return Some(self.builder.op(Op::Wrap, [content], optional.site));
            }
            ("expect", Some(text)) => {
                let is_none = self.builder.op(Op::IsNone, [value], optional.site);
                let text = self.expr(text);
                let refusal = self.fail(Some(text), Cause::Implicit, site, call);
                return Some(self.builder.branch(is_none, optional.site, refusal, unwrapped));
            }
            ("ok_or" | "ok_or_else", Some(error)) => {
                let error = self.lazily(error, name == "ok_or_else", &[]);
                let is_none = self.builder.op(Op::IsNone, [value], optional.site);
                (is_none, self.fail(Some(error), Cause::Error, site, call))
            }
            ("context" | "with_context" | "map_err", Some(given)) => {
                let is_mapped = name == "map_err";
                let passed = if is_mapped { std::slice::from_ref(&value) } else { &[] };
                let error = self.lazily(given, name != "context", passed);

                let mut statements = Vec::new();
                if !is_mapped || uses_error(given) {
                    statements.push(self.builder.op(Op::Report, [value], optional.site));
                }
                statements.push(self.fail(Some(error), Cause::Error, site, call));

                let is_missing = if is_mapped {
                    self.builder.op(Op::IsFailed, [value], optional.site)
                } else {
                    self.is_missing(optional)
                };
                (is_missing, self.builder.block(statements))
            }
            _ => return None,
        };

        let present = self.present(optional);
        Some(self.builder.branch(is_missing, optional.site, refusal, present))
    }

    /// Lowers the methods that continue with another value if this one is missing.
    fn recovering(&mut self, call: &'a syn::ExprMethodCall, name: &str, optional: Optional) -> ExprId {
        let Optional { value, site, .. } = optional;
        let content = self.builder.op(Op::Content, [value], site);
        let is_missing = match name {
            "is_some" | "is_none" | "is_some_and" | "is_none_or" => {
                self.builder.op(Op::IsNone, [value], site)
            }
            "is_ok" | "is_err" | "ok" => self.builder.op(Op::IsFailed, [value], site),
            _ => self.is_missing(optional),
        };

        let (instead, otherwise) = match (name, call.args.first()) {
            ("is_none" | "is_err", _) => return is_missing,
            ("is_some" | "is_ok", _) => return self.not(is_missing),
            ("ok", _) => (self.builder.constant(Kind::None(0)), self.present(optional)),
            ("is_some_and" | "is_none_or", Some(test)) => {
                (self.builder.constant(name == "is_none_or"), self.lazily(test, true, &[content]))
            }
            (_, Some(fallback)) => {
                let is_called = name.ends_with("_else");
                let mut statements = Vec::new();
                if is_called && matches!(fallback, syn::Expr::Closure(_)) && uses_error(fallback) {
                    statements.push(self.builder.op(Op::Report, [value], site));
                }
                statements.push(self.lazily(fallback, is_called, &[]));
                let instead = self.builder.block(statements);

                let otherwise = match call.args.get(1) {
                    Some(function) => self.lazily(function, true, &[content]),
                    None if name.starts_with("or") => self.present(optional),
                    None => content,
                };
                (self.builder.add(Expr::Marked(Mark::Fallback(optional.local), instead)), otherwise)
            }
            (_, None) => {
                // A protobuf leaves out the number of an attribute where it is zero. That doesn't make the attribute
                // absent.
                let is_number = is_number_field(&call.receiver);
                // Inside the branch, nothing is left of the content that shows its type.
                let default =
                    self.builder.op(if is_number { Op::OnlyFact } else { Op::DefaultOf }, [value], site);
                let (store, _, default) = self.temporary(default);
                let selected = self.builder.branch(is_missing, site, default, content);
                return self.builder.block(vec![store, selected]);
            }
        };
        self.builder.branch(is_missing, site, instead, otherwise)
    }

    fn is_missing(&mut self, optional: Optional) -> ExprId {
        let tests = [Op::IsNone, Op::IsFailed].map(|op| self.builder.op(op, [optional.value], optional.site));
        self.builder.add(Expr::Any(tests.into()))
    }

    /// The value, where it is known to be there.
    fn present(&mut self, optional: Optional) -> ExprId {
        let content = self.builder.op(Op::Content, [optional.value], optional.site);
        self.builder.op(Op::Wrap, [content], optional.site)
    }

    /// Lowers an argument, and if `is_called`, its call with these values.
    fn lazily(&mut self, argument: &'a syn::Expr, is_called: bool, values: &[ExprId]) -> ExprId {
        let value = self.expr(argument);
        if is_called { self.apply(value, values, some_span(argument)) } else { value }
    }

    fn fail(
        &mut self,
        error: Option<ExprId>,
        cause: Cause,
        call: CallSite,
        written: &'a syn::ExprMethodCall,
    ) -> ExprId {
        let arguments = written.args.first().zip(error).map(|(expr, value)| self.argument(None, expr, value));
        let arguments = arguments.into_iter().collect();
        let is_catchable = cause == Cause::Error;
        self.builder.add(Expr::Fail(Fail { error, cause, is_catchable, class: None, arguments, call }.into()))
    }
}

/// Whether an expression is the field `i` or `f`, in which ONNX's attributes hold a number.
fn is_number_field(expr: &syn::Expr) -> bool {
    let syn::Expr::Field(field) = bare(expr) else { return false };
    matches!(&field.member, syn::Member::Named(name) if name == "i" || name == "f")
}

/// Whether a function that is given an error may pass it on.
fn uses_error(function: &syn::Expr) -> bool {
    !matches!(function, syn::Expr::Closure(closure) if closure.inputs.iter().all(is_unused))
}

/// Returns the operation for `collect::<Target>()`.
fn collecting_into(target: &syn::AngleBracketedGenericArguments) -> Op {
    match target.args.first() {
        _ if names_set(target) => Op::Reorder,
        Some(syn::GenericArgument::Type(written))
            if layers(written).next().is_some_and(|name| name.ends_with("Result")) =>
        {
            Op::CollectContents
        }
        _ => Op::Collect,
    }
}

/// What a method means if the crate doesn't define it.
fn standard(name: &str, arguments: usize) -> Option<Op> {
    Some(match (name, arguments) {
        ("iter" | "into_iter" | "iter_mut", 0) => Op::Items,
        ("into", 0) => Op::Convert,
        ("try_into", 0) => Op::TryConvert,
        (_, 0) if SAME_VALUE.contains(&name) => Op::Same,
        ("collect" | "collect_vec", 0) => Op::Collect,
        ("transpose", 0) => Op::Transpose,
        ("next", 0) => Op::Next,
        ("first", 0) => Op::First,
        ("len", 0) => Op::Length,
        ("is_empty", 0) => Op::IsEmpty,
        ("to_lowercase" | "to_ascii_lowercase", 0) => Op::Lower,
        ("to_uppercase" | "to_ascii_uppercase", 0) => Op::Upper,
        ("eq", 1) => Op::Equal,
        ("saturating_sub", 1) => Op::Subtract,
        ("contains" | "contains_key", 1) => Op::Contains,
        ("get", 1) => Op::Get,
        ("skip", 1) => Op::Skip,
        ("map", 1) => Op::Map,
        ("and_then", 1) => Op::FlatMap,
        ("filter", 1) => Op::Filter,
        ("find", 1) => Op::Find,
        ("any", 1) => Op::AnyItem,
        ("all", 1) => Op::EachItem,
        ("starts_with", 1) => Op::StartsWith,
        ("ends_with", 1) => Op::EndsWith,
        ("join", 1) => Op::Join,
        _ => return None,
    })
}
