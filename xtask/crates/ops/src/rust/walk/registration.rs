//! The code that stands at a registration: a dispatcher's arm, or the arguments of a call.

use opsheet_base::Result;
use opsheet_source::rust::{Def, Namespace};
use proc_macro2::TokenStream;
use syn::Expr;

use super::expr::bare;
use super::format::essence;
use super::value::{Known, Value};
use super::{Context, Frame, Given, Lines, Root, Unit, Walker};

#[derive(Clone)]
pub(super) struct Registration<'a> {
    pub(super) context: Context,
    pub(super) lines: Lines,
    code: Code<'a>,
}

#[derive(Clone)]
enum Code<'a> {
    /// What is matched on, and the arm.
    Arm(&'a Expr, &'a syn::Arm),
    Handlers(Vec<&'a Expr>),
}

impl<'a> Walker<'_, 'a> {
    pub(in crate::rust) fn arm_root(
        &mut self,
        context: Context,
        dispatcher: &'a syn::ExprMatch,
        arm: &'a syn::Arm,
    ) -> Root {
        let registration =
            Registration { context, lines: self.lines_of(arm), code: Code::Arm(&dispatcher.expr, arm) };
        Root::always(self.add_unit(Unit::Registration(registration)))
    }

    /// The root for what a pattern captured as `$code`. Without any, it still carries the comments on its lines.
    pub(in crate::rust) fn call_root(
        &mut self,
        context: Context,
        code: Vec<TokenStream>,
        lines: Lines,
    ) -> Root {
        let handlers: Vec<_> =
            code.into_iter().filter_map(as_expr).map(|expr| self.tree.keep(expr)).collect();
        let certain = !handlers.is_empty();
        let registration = Registration { context, lines, code: Code::Handlers(handlers) };
        Root { certain, ..Root::always(self.add_unit(Unit::Registration(registration))) }
    }

    /// A name, domain, feature or version at a registration: a constant's value, or else a path's last name.
    pub(in crate::rust) fn constant_text(
        &mut self,
        context: Context,
        tokens: &TokenStream,
    ) -> Result<Option<String>> {
        let Some(expr) = as_expr(tokens.clone()).map(|expr| self.tree.keep(expr)) else { return Ok(None) };
        self.frame = Frame::new(context);
        let value = self.expr(expr);
        let text = match (&value.known, essence(expr)) {
            (Known::Text(_), _) => value.exact_text().map(ToString::to_string),
            (Known::Integer(_) | Known::Variant(_), _) => value.printed(),
            (_, Expr::Path(path)) if self.local_at(&path.path).is_none() => {
                Some(super::messages::last_name(expr))
            }
            _ => None,
        };
        self.finish(text)
    }

    /// The constant string that a method returns for the value that `code` builds.
    pub(in crate::rust) fn method_text(
        &mut self,
        context: Context,
        code: &TokenStream,
        method: &str,
    ) -> Result<Option<String>> {
        let Some(expr) = as_expr(code.clone()).map(|expr| self.tree.keep(expr)) else { return Ok(None) };
        self.frame = Frame::new(context);
        let this = self.handler(expr);
        let methods = this.ty.map(|id| self.tree.associated(id, method)).unwrap_or_default();
        let given = Given { owner: this.clone(), ..vec![this].into() };
        let result = methods.first().and_then(Def::function).map(|id| self.function(id, given));
        self.finish(result.and_then(|value| value.exact_text().map(ToString::to_string)))
    }

    /// Starts a new frame, and reads a registration in it.
    pub(super) fn registration(&mut self, registration: &Registration<'a>) -> Value<'a> {
        self.frame = Frame::new(registration.context);
        self.frame.read.push(registration.lines.clone());
        match &registration.code {
            Code::Arm(on, arm) => {
                let value = self.expr(on);
                // What the dispatcher does before it chooses an arm isn't the operator's own.
                self.frame.summary = super::Summary::default();
                self.bind(&arm.pat, &value);
                self.frame.is_registration = true;
                self.handler(&arm.body)
            }
            Code::Handlers(handlers) => {
                self.frame.is_registration = true;
                let mut values = Vec::new();
                for handler in handlers {
                    let calls = self.frame.summary.calls.len();
                    let value = self.handler(handler);
                    // A value that was built earlier, and kept in a variable.
                    if let (Some(id), true) = (value.ty, calls == self.frame.summary.calls.len()) {
                        self.construct(id, value.known.clone());
                    }
                    values.push(value);
                }
                values.into_iter().find(|value| value.known == Known::Failure).unwrap_or_default()
            }
        }
    }

    /// Reads code that is the operator's own. If it is a function or closure, the runtime will call it.
    pub(super) fn handler(&mut self, mut expr: &'a Expr) -> Value<'a> {
        if let Expr::Call(call) = essence(expr)
            && let (Some(only @ Expr::Closure(_)), 1, Expr::Path(_)) =
                (call.args.first(), call.args.len(), &*call.func)
            && ["new", "Some", "Ok"].contains(&&*super::messages::last_name(&call.func))
        {
            expr = only;
        }
        if let Expr::Closure(closure) = essence(expr) {
            return self.closure(closure, &Value::subjects(closure.inputs.len()), true);
        }
        let mut value = self.expr(expr);
        if let Known::Function(id) = value.known {
            self.call_as_root(id);
        } else if let (Expr::Path(path), Known::Nothing, None) = (bare(expr), &value.known, value.ty)
            && self.local_at(&path.path).is_none()
            && let [Def::Type(id)] = self.resolve_path(path.qself.as_ref(), &path.path, Namespace::Type).1[..]
        {
            // A type that is named, not built.
            value = self.instance(id, &path.path, Vec::new());
        }
        value
    }
}

/// A captured expression, or a captured type as the expression that names it.
fn as_expr(tokens: TokenStream) -> Option<Expr> {
    syn::parse2(tokens.clone()).ok().or_else(|| {
        let mut written: syn::Type = syn::parse2(tokens).ok()?;
        while let syn::Type::Group(group) = written {
            written = *group.elem;
        }
        let syn::Type::Path(path) = written else { return None };
        Some(Expr::Path(syn::ExprPath { attrs: Vec::new(), qself: path.qself, path: path.path }))
    })
}
