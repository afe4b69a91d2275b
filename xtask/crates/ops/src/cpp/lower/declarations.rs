//! Lowers the declarations of local variables and aliases.

use opsheet_engine::form::{Builder, Expr, ExprId};
use opsheet_source::cpp::{Node, Token, Ty, Variable, tokens};

use super::{Lowering, Typed};

/// A variable whose test has more tokens than this appears by its name in a sentence, instead of by its test.
const MAX_NAMED_TEST_TOKENS: usize = 400;

impl<'r, 'a> Lowering<'_, 'r, 'a> {
    pub(super) fn declaration(&mut self, node: &'r Node<'a>) -> ExprId {
        let mut statements = Vec::new();
        for declarator in node.children.iter().filter(|child| child.field == "declarator") {
            let ty = self.declared_type(node, declarator);
            // In a condition the value is the declaration's own.
            let written = declarator.child("value").or(node.child("value"));
            let value = if let Some(value) = written {
                self.initialised(&ty, value)
            } else {
                // The grammar can't tell `T x(a)` from a function.
                let open = tokens::find(declarator.tokens, "(").unwrap_or(declarator.tokens.len());
                self.initial_value(&ty, &declarator.tokens[open..])
            };

            statements.push(self.bind(declarator, ty, value));
            self.describe_variable(node, declarator, written);
        }
        self.builder.block(statements)
    }

    /// Notes what a declaration says of the latest variable, besides its value.
    pub(super) fn describe_variable(
        &mut self,
        declaration: &Node<'a>,
        declarator: &Node<'a>,
        value: Option<&'r Node<'a>>,
    ) {
        let has_specifier = |word: &str| {
            let mut head =
                declaration.tokens.iter().take(4).take_while(|token| token.is_name() || token.is("("));
            head.any(|token| token.is(word))
        };
        let is_constant = has_specifier("const") || has_specifier("constexpr");

        let mut place = None;
        let mut test = None;
        let mut is_literal = true;
        if let Some(value) = value {
            if !is_constant {
                place = self.place(value);
            }
            if let Some(place) = place
                && value.first() == "&"
            {
                self.expose(place);
            }
            if value.tokens.len() > 1
                && !value.kind.ends_with("_list")
                && self.size_with_tests(value) <= MAX_NAMED_TEST_TOKENS
            {
                test = Some(value);
            }
            is_literal =
                value.tokens.iter().all(|token| !token.is_name() || token.is("false") || token.is("nullptr"));
        }

        let Some(variable) = self.variables.last_mut() else { return };
        variable.is_constant = is_constant;
        variable.is_blank = !is_constant && is_literal;
        variable.is_exposed = has_specifier("static") && variable.is_blank;
        variable.refers_to = if declarator.first() == "&" { place } else { None };
        variable.test = match test {
            Some(test)
                if variable.ty == Ty::named("bool")
                    && !test.tokens.iter().any(|token| token.is(variable.name)) =>
            {
                Some(test)
            }
            _ => None,
        };
    }

    /// Counts an expression's tokens, with each variable that holds a test replaced by that test.
    fn size_with_tests(&self, node: &Node<'a>) -> usize {
        let mut size = 0;
        for token in node.tokens {
            let variable = self.variables.iter().rfind(|variable| token.is(variable.name));
            size += match variable.and_then(|variable| variable.test) {
                Some(test) if !std::ptr::eq(test.tokens, node.tokens) => self.size_with_tests(test),
                _ => 1,
            };
        }
        size
    }

    pub(super) fn declared_type(&self, declaration: &Node<'a>, declarator: &Node<'a>) -> Ty<'a> {
        let mut ty = declaration
            .child("type")
            .map(|written| self.cpp.names.ty(written.tokens, &self.context))
            .unwrap_or_default();
        let parts = std::iter::successors(Some(declarator), |outer| outer.child("declarator"));
        for part in parts {
            match part.kind {
                "pointer_declarator" if ty != Ty::Unknown => ty = Ty::Pointer(ty.into()),
                "array_declarator" => ty = array(ty),
                _ => {}
            }
        }
        ty
    }

    pub(super) fn variable_type(&self, variable: &Variable<'a>) -> Ty<'a> {
        let ty = self.cpp.names.ty(variable.ty, &self.context);
        if variable.is_array { array(ty) } else { ty }
    }

    /// Gives the names of a declarator their value.
    pub(super) fn bind(&mut self, declarator: &Node<'a>, ty: Ty<'a>, value: Typed<'a>) -> ExprId {
        let name = innermost(declarator);
        if name.kind != "structured_binding_declarator" {
            let ty = match ty {
                Ty::Unknown if declarator.first() == "*" => Ty::Pointer(value.ty.pointee().clone().into()),
                Ty::Unknown => value.ty,
                written => written,
            };
            let local = self.declare(name.first(), ty);
            return self.add(Expr::Let(local, value.id));
        }

        let (store, whole) = self.temporary(value.id);
        let mut statements = vec![store];
        for (position, part) in name.children.iter().enumerate() {
            let item = self.add(Expr::Field(whole, position.to_string().into()));
            let local = self.declare(part.first(), Ty::Unknown);
            statements.push(self.add(Expr::Let(local, item)));
        }
        self.builder.block(statements)
    }

    /// Lowers an initialiser that is still tokens. It is empty, an expression, or arguments in brackets.
    pub(super) fn initial_value(&mut self, ty: &Ty<'a>, written: &'a [Token<'a>]) -> Typed<'a> {
        let has_arguments = written.first().is_some_and(|first| first.is("("))
            && tokens::closing(written, 0) + 1 == written.len();
        if has_arguments || written.is_empty() {
            let arguments =
                self.cpp.parse_expressions(if has_arguments { tokens::inside(written, 0) } else { written });
            return self.construct(ty, arguments, written, false);
        }
        match self.cpp.parse_expressions(written) {
            [value] => self.initialised(ty, value),
            _ => Builder::UNKNOWN.into(),
        }
    }

    /// The value of something of a type, from what follows its name or its `=`.
    pub(super) fn initialised(&mut self, ty: &Ty<'a>, value: &'r Node<'a>) -> Typed<'a> {
        match value.kind {
            "argument_list" | "initializer_list" => {
                self.construct(ty, &value.children, value.tokens, value.kind == "initializer_list")
            }
            _ if *ty == Ty::named("bool") => Typed { id: self.test(value), ty: ty.clone() },
            _ => self.expr(value),
        }
    }

    pub(super) fn alias(&mut self, node: &Node<'a>) -> ExprId {
        if let Some((name, written)) = node.child("name").or(node.child("declarator")).zip(node.child("type"))
        {
            let ty = self.cpp.names.ty(written.tokens, &self.context);
            self.context.bind(name.first(), ty);
        }
        Builder::UNKNOWN
    }
}

/// The innermost part of a declarator, which has the name.
fn innermost<'n, 'a>(declarator: &'n Node<'a>) -> &'n Node<'a> {
    let mut inner = declarator.child("declarator");
    if inner.is_none() && declarator.kind == "reference_declarator" {
        inner = declarator.children.first();
    }
    inner.map_or(declarator, innermost)
}

/// The type of an array.
fn array(item: Ty<'_>) -> Ty<'_> {
    Ty::Named("array", [item].into())
}
