//! Lowers literals, names, operators and lambdas.

use opsheet_engine::form::{self, Builder, Expr, ExprId, Local, Op};
use opsheet_engine::{Function, Kind, Name, Part, Value};
use opsheet_source::cpp::{Context, Meaning, Node, ScopeId, ScopeKind, Token, Ty, VariableId, tokens};

use super::{Frame, Lowering, Returns, Typed};
use crate::cpp::routines::{Instance, Routine};
use crate::cpp::vocabulary::{is_status, means_success, type_of_constant};

impl<'r, 'a> Lowering<'_, 'r, 'a> {
    pub(super) fn expr(&mut self, node: &'r Node<'a>) -> Typed<'a> {
        if let Some(value) = self.stated_value(node) {
            return value;
        }

        match node.kind {
            _ if is_name(node) => self.name(node),
            "number_literal" | "char_literal" => self.number(node.tokens),
            "string_literal" | "raw_string_literal" | "concatenated_string" => {
                let text: String = node.tokens.iter().map(Token::characters).collect();
                let site = self.site(node);
                self.typed(Value::text(text, Some(site)), "string")
            }
            "true" | "false" => self.typed(node.kind == "true", "bool"),
            "null" => self.constant(Kind::None(0)).into(),
            "this" => self.this_value(),
            "parenthesized_expression" | "condition_clause" => self.first_child(node),
            "pointer_expression" => {
                let Typed { id, ty } = self.first_child(node);
                Typed { id, ty: if node.first() == "&" { Ty::Pointer(ty.into()) } else { ty.item() } }
            }
            "unary_expression" => self.unary(node),
            "binary_expression" => self.binary(node).unwrap_or(Builder::UNKNOWN.into()),
            "assignment_expression" | "update_expression" => self.assignment(node).into(),
            "conditional_expression" => self.conditional(node).unwrap_or(Builder::UNKNOWN.into()),
            "comma_expression" => {
                let parts = node.children.iter().map(|part| self.expr(part).id).collect();
                self.builder.block(parts).into()
            }
            "cast_expression" | "compound_literal_expression" | "new_expression" => self.conversion(node),
            "field_expression" => self.field(node),
            "subscript_expression" => self.subscript(node).unwrap_or(Builder::UNKNOWN.into()),
            "call_expression" => self.call(node),
            "initializer_list" => self.construct(&Ty::Unknown, &node.children, node.tokens, true),
            "initializer_pair" => {
                node.child("value").map_or(Builder::UNKNOWN.into(), |value| self.expr(value))
            }
            "lambda_expression" => self.scoped(|lowering| lowering.lambda(node)).into(),
            _ => Builder::UNKNOWN.into(),
        }
    }

    /// Whether an expression counts as true.
    pub(super) fn test(&mut self, node: &'r Node<'a>) -> ExprId {
        let node = node.bare();
        let value = match node.kind {
            "declaration" => {
                let declared = self.declaration(node);
                let Some(variable) = self.variables.last() else { return declared };
                let ty = variable.ty.clone();
                let read = self.add(Expr::Local(variable.local));
                Typed { id: self.builder.block(vec![declared, read]), ty }
            }
            _ => self.expr(node),
        };

        if let Ty::Pointer(_) = value.ty {
            let is_null = self.op(Op::IsNone, [value.id]);
            return self.op(Op::Not, [is_null]);
        }
        value.id
    }

    fn first_child(&mut self, node: &'r Node<'a>) -> Typed<'a> {
        node.children.first().map_or(Builder::UNKNOWN.into(), |inner| self.expr(inner))
    }

    pub(super) fn typed(&mut self, value: impl Into<Value>, ty: &'static str) -> Typed<'a> {
        Typed { id: self.constant(value), ty: Ty::named(ty) }
    }

    /// Returns the value that the current `[[variant]]` gives a variable, field or call.
    fn stated_value(&mut self, node: &Node<'a>) -> Option<Typed<'a>> {
        let values = &self.cpp.request.registry.schema.variant.get(self.variant)?.get_ref().values;
        let has_name = is_name(node) || matches!(node.kind, "call_expression" | "field_expression");
        let value = match values.get(if has_name { last_name(node) } else { "" })? {
            toml::Value::Boolean(truth) => Value::from(*truth),
            toml::Value::Integer(number) => Kind::Integer(*number).into(),
            other => other.as_str().map(|text| Value::text(text, None))?,
        };
        Some(self.constant(value).into())
    }

    fn number(&mut self, written: &[Token<'a>]) -> Typed<'a> {
        let Some(digits) = written.last() else { return Builder::UNKNOWN.into() };
        let sign = if written[0].is("-") { -1 } else { 1 };
        if let Some(number) = digits.integer() {
            return self.typed(Kind::Integer(number * i64::from(sign)), "int");
        }
        let number = digits.text.trim_end_matches(['f', 'F', 'l', 'L']).parse::<f64>();
        self.constant(number.map(|number| Value::number(number * f64::from(sign))).unwrap_or_default()).into()
    }

    fn name(&mut self, node: &'r Node<'a>) -> Typed<'a> {
        if let Some(variable) = self.variable(node) {
            let ty = variable.ty.clone();
            let id =
                if variable.is_exposed { Builder::UNKNOWN } else { self.add(Expr::Local(variable.local)) };
            return Typed { id, ty };
        }

        match self.resolve(node) {
            Meaning::Variable(id, owner) => self.declared_variable(id, &owner),
            Meaning::Enumerator(scope, position) => self.enumerator(scope, position, node),
            Meaning::Type(Ty::Constant(number)) => self.constant(Kind::Integer(number)).into(),
            Meaning::Functions(overloads) => match self.cpp.names.choose(&overloads, None) {
                Some((function, context)) if self.cpp.is_followed(function) => {
                    let instance = Instance {
                        function,
                        context,
                        object_type: None,
                        is_check: false,
                        returns_changes: false,
                        variant: self.variant,
                    };
                    let id = self.cpp.routine(Routine::Function(instance));
                    self.constant(Function::new(id)).into()
                }
                _ => Builder::UNKNOWN.into(),
            },
            Meaning::Foreign(name, _) => {
                let qualifier = node.tokens.iter().rev().nth(2).map_or("", |token| token.text);
                let operator = self.cpp.vocabulary.operators.get(&(None, name));
                let value = match (operator, type_of_constant(qualifier, name)) {
                    _ if name == "nullopt" => Kind::None(0).into(),
                    (Some(operator), _) => Value::text(operator.clone(), None),
                    (None, Some(element)) => Kind::Foreign(element.into()).into(),
                    // Such as `Operation::kSum`, whose enum is in another library's header.
                    _ if qualifier.starts_with(char::is_uppercase) && name.starts_with('k') => {
                        Kind::Foreign(name.into()).into()
                    }
                    _ => Value::default(),
                };
                self.constant(value).into()
            }
            _ => Builder::UNKNOWN.into(),
        }
    }

    /// A constant, or a field of the method's own object.
    pub(super) fn declared_variable(&mut self, id: VariableId, owner: &Context<'a>) -> Typed<'a> {
        let variable = &self.cpp.program[id];
        let outer = std::mem::replace(&mut self.context, owner.clone());
        let ty = self.variable_type(variable);
        self.context = outer;

        let has = |word: &str| variable.ty.iter().any(|token| token.is(word));
        let is_field = self.cpp.program[variable.scope].kind == ScopeKind::Class && !has("static");
        let id = match &self.current_object {
            Some(_) if is_field && self.cpp.is_node_type(&ty) => self.constant(Part::Node),
            Some(_) if is_field => self.object_field(variable.name.text),
            // Any other variable may have been changed by now.
            _ if !is_field && !variable.value.is_empty() && (has("const") || has("constexpr")) => {
                let constant = self.cpp.routine(Routine::Constant(id, owner.clone()));
                self.add(Expr::Global(constant))
            }
            _ => Builder::UNKNOWN,
        };
        Typed { id, ty }
    }

    fn enumerator(&mut self, scope: ScopeId, position: usize, node: &'r Node<'a>) -> Typed<'a> {
        let ty = Ty::Enum(scope);
        let name = self.cpp.program[scope].enumerators[position].0.text;
        if is_status(&self.cpp.names, &ty) {
            return if means_success(name) {
                self.success(ty)
            } else {
                self.failed_status(ty, node.tokens, std::slice::from_ref(node))
            };
        }

        let vocabulary = &self.cpp.vocabulary;
        let value = if let Some(operator) = vocabulary.operators.get(&(Some(scope), name)) {
            Value::text(operator.clone(), None)
        } else if let Some(element) = vocabulary.types.get(&(scope, position)) {
            Kind::Foreign(element.clone()).into()
        } else if let Some(number) = self.cpp.names.enumerator(scope, position) {
            Kind::Integer(number).into()
        } else {
            Value::default()
        };
        Typed { id: self.constant(value), ty }
    }

    /// Whether a test or a label names an operator.
    pub(super) fn is_about_operator(&self, node: &Node<'a>) -> bool {
        let vocabulary = &self.cpp.vocabulary;
        let names_operator = |token: &Token<'a>| {
            vocabulary.groups.contains_key(token.text)
                || vocabulary.operators.keys().any(|(_, name)| token.is(name))
        };
        !node.tokens.iter().any(|token| token.is("&&"))
            && node.tokens.iter().filter(|token| token.is_name()).any(names_operator)
    }

    fn unary(&mut self, node: &'r Node<'a>) -> Typed<'a> {
        let Some(operand) = node.children.first() else { return Builder::UNKNOWN.into() };
        match node.operator() {
            "!" | "not" => {
                let test = self.test(operand);
                Typed { id: self.op(Op::Not, [test]), ty: Ty::named("bool") }
            }
            "-" => {
                let zero = self.constant(Kind::Integer(0));
                let Typed { id, ty } = self.expr(operand);
                Typed { id: self.op(Op::Subtract, [zero, id]), ty }
            }
            _ => {
                let value = self.expr(operand).id;
                self.add(Expr::Unknown(vec![value])).into()
            }
        }
    }

    fn binary(&mut self, node: &'r Node<'a>) -> Option<Typed<'a>> {
        let left = node.child("left")?;
        let right = node.child("right")?;
        let operator = node.operator();
        let test = match operator {
            "&&" | "and" | "||" | "or" => {
                let tests = vec![self.test(left), self.test(right)];
                self.add(if matches!(operator, "&&" | "and") { Expr::All(tests) } else { Expr::Any(tests) })
            }
            "==" | "!=" => {
                let first = self.expr(left).id;
                let equal = self.equals(first, right);
                if operator == "==" { equal } else { self.op(Op::Not, [equal]) }
            }
            "<" | "<=" | ">" | ">=" => {
                let mut operands = [self.ordered(left), self.ordered(right)];
                if operator.starts_with('>') {
                    operands.reverse();
                }
                self.op(if operator.ends_with('=') { Op::AtMost } else { Op::Less }, operands)
            }
            ">>" if self.variable(right).is_some_and(|variable| variable.is_blank) => {
                // It may be read from a stream.
                let statements = vec![self.expr(left).id, self.forget(self.place(right)?), Builder::UNKNOWN];
                return Some(self.builder.block(statements).into());
            }
            "<<" if self.is_carried(node) => return Some(self.carried(node)),
            _ => {
                let first = self.expr(left);
                let second = self.expr(right).id;
                return Some(Typed { id: self.arithmetic(operator, first.id, second), ty: first.ty });
            }
        };
        Some(Typed { id: test, ty: Ty::named("bool") })
    }

    /// Lowers an operand of `<`. A negative number that is cast to an unsigned type becomes a huge one.
    fn ordered(&mut self, node: &'r Node<'a>) -> ExprId {
        let Typed { id, ty } = self.expr(node);
        let name = self.cpp.names.name_of(&ty);
        let is_cast = node.bare().kind == "cast_expression" || last_name(node.bare()) == "static_cast";
        if !is_cast || name != "size_t" && name != "unsigned" && !name.starts_with("uint") {
            return id;
        }

        let (store, number) = self.temporary(id);
        let zero = self.constant(Kind::Integer(0));
        let is_negative = self.op(Op::Less, [number, zero]);
        let huge = self.constant(Kind::Integer(i64::MAX));
        let site = self.site(node);
        let statements = vec![store, self.builder.branch(is_negative, site, huge, number)];
        self.builder.block(statements)
    }

    pub(super) fn arithmetic(&mut self, operator: &str, first: ExprId, second: ExprId) -> ExprId {
        let op = match operator {
            "+" => Op::Fill(form::Template::Sum, Vec::new()),
            "-" => Op::Subtract,
            "*" => Op::Multiply,
            "/" => Op::Divide,
            "%" => Op::Remainder,
            "<<" => Op::Shift,
            _ => return self.add(Expr::Unknown(vec![first, second])),
        };
        self.op(op, [first, second])
    }

    /// Lowers a comparison with an expression, which may mean a group of operators, or success.
    pub(super) fn equals(&mut self, value: ExprId, other: &'r Node<'a>) -> ExprId {
        if let Some(group) = self.cpp.vocabulary.groups.get(last_name(other)).cloned() {
            let names = group.into_iter().map(|name: Name| self.constant(Value::text(name, None))).collect();
            let names = self.add(Expr::List(names));
            return self.op(Op::In, [value, names]);
        }

        let expected = self.expr(other);
        if !is_status(&self.cpp.names, &expected.ty) {
            return self.op(Op::Equal, [value, expected.id]);
        }
        if means_success(last_name(other)) { self.succeeded(value) } else { Builder::UNKNOWN }
    }

    fn conditional(&mut self, node: &'r Node<'a>) -> Option<Typed<'a>> {
        let condition = node.child("condition")?;
        let test = self.test(condition);
        let then = self.expr(node.child("consequence")?);
        let otherwise = self.expr(node.child("alternative")?);

        let site = self.site(condition);
        let id = self.builder.branch(test, site, then.id, otherwise.id);
        Some(Typed { id, ty: if then.ty == Ty::Unknown { otherwise.ty } else { then.ty } })
    }

    /// A cast, `T{..}` or `new T(..)`.
    fn conversion(&mut self, node: &'r Node<'a>) -> Typed<'a> {
        let Some(written) = node.child("type") else { return Builder::UNKNOWN.into() };
        // The grammar takes `(a) - b` for a cast.
        if self.variable(written).is_some() {
            return Builder::UNKNOWN.into();
        }

        let ty = self.cpp.names.ty(written.tokens, &self.context);
        let id = match node.child("value").or(node.child("arguments")) {
            Some(list) if node.kind == "new_expression" => {
                self.construct(&ty, &list.children, node.tokens, list.first() == "{").id
            }
            Some(value) => self.initialised(&ty, value).id,
            None => self.construct(&ty, &[], node.tokens, false).id,
        };
        Typed { id, ty: if node.kind == "new_expression" { Ty::Pointer(ty.into()) } else { ty } }
    }

    fn field(&mut self, node: &'r Node<'a>) -> Typed<'a> {
        let Some(object) = node.child("argument") else { return Builder::UNKNOWN.into() };
        let name = last_name(node);
        let value = self.expr(object);
        let declared = self.cpp.names.member(value.ty.pointee(), name, None);

        let ty = match declared {
            Some(Meaning::Variable(id, owner)) if object.kind == "this" => {
                return self.declared_variable(id, &owner);
            }
            Some(Meaning::Variable(id, owner)) => {
                let outer = std::mem::replace(&mut self.context, owner);
                let ty = self.variable_type(&self.cpp.program[id]);
                self.context = outer;
                ty
            }
            _ => Ty::Unknown,
        };

        // A pair is a list.
        let name = match name {
            "first" if ty == Ty::Unknown => "0",
            "second" if ty == Ty::Unknown => "1",
            other => other,
        };
        Typed { id: self.add(Expr::Field(value.id, name.into())), ty }
    }

    fn subscript(&mut self, node: &'r Node<'a>) -> Option<Typed<'a>> {
        let collection = self.expr(node.child("argument")?);
        let index = node.child("indices")?.children.first()?;
        if let Some((items, item)) = self.variable(index).and_then(|counter| counter.item)
            && tokens::shown(items) == tokens::shown(node.child("argument")?.tokens)
        {
            return Some(Typed { id: self.add(Expr::Local(item)), ty: collection.ty.item() });
        }

        let key = self.expr(index).id;
        let site = self.site(node);
        Some(Typed { id: self.builder.op(Op::Index, [collection.id, key], site), ty: collection.ty.item() })
    }

    /// Lowers a lambda. What it changes through its captures is unknown from here on.
    fn lambda(&mut self, node: &'r Node<'a>) -> ExprId {
        let Some(body) = node.child("body") else { return Builder::UNKNOWN };
        let has_status = node.tokens.iter().any(|token| token.is_name() && token.text.ends_with("Status"));
        let refuses = body.tokens.windows(2).any(|pair| pair[0].is("return") && pair[1].is("false"))
            && body.tokens.iter().any(Token::is_written_text);
        let returns = match self.frame.returns {
            Returns::Support if refuses => Returns::Support,
            _ if has_status => Returns::Status,
            _ => Returns::Value,
        };

        let first_inner = Local(self.locals);
        let start = self.builder.start();
        let outer = std::mem::replace(&mut self.frame, Frame { returns, ..Frame::default() });
        let mut parameters = Vec::new();
        let declared = node.child("declarator").and_then(|declarator| declarator.child("parameters"));
        for parameter in declared.iter().flat_map(|list| &list.children) {
            let declarator = parameter.child("declarator");
            let ty =
                declarator.map(|declarator| self.declared_type(parameter, declarator)).unwrap_or_default();
            let name =
                declarator.and_then(|declarator| declarator.tokens.iter().rfind(|token| token.is_name()));
            self.parameter(name.map_or("", |name| name.text), ty, &mut parameters);
        }

        let statements = vec![self.statement(body), Builder::UNKNOWN];
        let root = self.builder.block(statements);
        self.frame = outer;

        let mut captures = self.builder.read_since(start);
        captures.retain(|&local| local < first_inner);
        let object = self.current_object.as_ref().map(|object| object.local);
        let mut statements = Vec::new();
        for local in self.builder.changed_since(start) {
            if local < first_inner && Some(local) != object {
                statements.push(self.add(Expr::Forget(local)));
            }
        }
        statements.push(self.builder.closure(form::Routine { parameters, captures, root }));
        self.builder.block(statements)
    }
}

pub(super) fn is_name(node: &Node<'_>) -> bool {
    matches!(
        node.kind,
        "identifier"
            | "qualified_identifier"
            | "template_function"
            | "primitive_type"
            | "type_identifier"
            | "template_type"
    )
}

/// The last name of a path, or of the method that is called.
pub(super) fn last_name<'a>(node: &Node<'a>) -> &'a str {
    match node.kind {
        "call_expression" => node.child("function").map_or("", last_name),
        "field_expression" => node.child("field").map_or("", last_name),
        _ => tokens::path(node.tokens).0.last().map_or("", |last| last.name),
    }
}
