//! Lowers assignments, and tracks what can be assigned: variables, and the fields of a method's object.

use opsheet_engine::Kind;
use opsheet_engine::form::{self, Builder, Expr, ExprId, Local};
use opsheet_source::cpp::{Meaning, Node, Token, Ty};

use super::exprs::last_name;
use super::{Lowering, MethodObject, Typed};

#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    Variable(Local),
    Field(Local, &'a str),
    /// Some part of a variable.
    Inside(Local),
    /// Some part of one of its fields.
    InsideField(Local, &'a str),
}

impl Place<'_> {
    fn root(self) -> Local {
        let (Self::Variable(local)
        | Self::Field(local, _)
        | Self::Inside(local)
        | Self::InsideField(local, _)) = self;
        local
    }

    /// Returns the place of some part of this one.
    fn inside(self) -> Self {
        match self {
            Self::Variable(local) | Self::Inside(local) => Self::Inside(local),
            Self::Field(local, name) | Self::InsideField(local, name) => Self::InsideField(local, name),
        }
    }
}

impl<'r, 'a> Lowering<'_, 'r, 'a> {
    pub(super) fn place(&self, node: &Node<'a>) -> Option<Place<'a>> {
        let node = node.bare();
        let inner = || node.children.first().and_then(|inner| self.place(inner));
        match node.kind {
            "identifier" => match self.variable(node) {
                Some(variable) => Some(Place::Variable(variable.local)),
                None if matches!(self.resolve(node), Meaning::Variable(_, owner) if owner.class.is_some()) => {
                    self.field_place(node.first())
                }
                None => None,
            },
            "pointer_expression" => inner(),
            "field_expression" if node.first() == "this" && node.tokens.len() == 3 => {
                self.field_place(last_name(node))
            }
            "field_expression" => match inner()? {
                Place::Variable(local) => Some(Place::Field(local, last_name(node))),
                outer => Some(outer.inside()),
            },
            "subscript_expression" => inner().map(Place::inside),
            _ => None,
        }
    }

    pub(super) fn field_place(&self, name: &'a str) -> Option<Place<'a>> {
        let object = self.current_object.as_ref()?;
        let open = object.fields.iter().find(|(known, ..)| *known == name);
        Some(open.map_or(Place::Field(object.local, name), |&(_, local, _)| Place::Variable(local)))
    }

    pub(super) fn assign(&mut self, place: Place<'a>, value: ExprId) -> ExprId {
        for (_, local, is_assigned) in self.current_object.iter_mut().flat_map(|object| &mut object.fields) {
            *is_assigned |= *local == place.root();
        }

        if let Some(variable) = self.variables.iter_mut().rfind(|variable| variable.local == place.root()) {
            variable.test = None;
            let name = variable.name;
            let referred = variable.refers_to.take();
            self.forget_tests_of(name);
            // From here on, either may change the other.
            if let Some(referred) = referred {
                self.expose(referred);
            }
        }

        match place {
            Place::Variable(local) => self.add(Expr::Set(local, value)),
            Place::Field(local, name) => self.add(Expr::SetField(local, name.into(), value)),
            Place::InsideField(local, name) => {
                let unknown = self.add(Expr::Unknown(vec![value]));
                self.add(Expr::SetField(local, name.into(), unknown))
            }
            Place::Inside(local) => {
                let statements = vec![self.add(Expr::Unknown(vec![value])), self.add(Expr::Forget(local))];
                self.builder.block(statements)
            }
        }
    }

    /// Marks a variable as unknown from here on.
    pub(super) fn expose(&mut self, place: Place<'a>) {
        if let Some(variable) = self.variables.iter_mut().rfind(|variable| variable.local == place.root()) {
            variable.is_exposed = true;
            variable.test = None;
        }
    }

    /// Notes that code which isn't read may have changed a place.
    pub(super) fn forget(&mut self, place: Place<'a>) -> ExprId {
        self.assign(place.inside(), Builder::UNKNOWN)
    }

    pub(super) fn assignment(&mut self, node: &'r Node<'a>) -> ExprId {
        let Some(target) = node.children.first() else { return Builder::UNKNOWN };
        let old = self.expr(target);
        let value = match (node.child("right"), node.operator().trim_end_matches('=')) {
            (Some(right), "") => self.initialised(&old.ty, right).id,
            (Some(right), operator) => {
                let operand = self.expr(right).id;
                self.arithmetic(operator, old.id, operand)
            }
            (None, _) => {
                let step = self.constant(Kind::Integer(1));
                let operator = if node.tokens.iter().any(|token| token.is("++")) { "+" } else { "-" };
                self.arithmetic(operator, old.id, step)
            }
        };

        let Some(place) = self.place(target) else {
            // The target may be `std::tie(a, b)`.
            let tied = if last_name(target) == "tie" { target.child("arguments") } else { None };
            let places: Vec<_> =
                tied.iter().flat_map(|list| &list.children).filter_map(|part| self.place(part)).collect();
            let mut statements: Vec<_> = places.into_iter().map(|place| self.forget(place)).collect();
            statements.push(self.add(Expr::Unknown(vec![value])));
            return self.builder.block(statements);
        };

        let is_postfix = node.kind == "update_expression" && node.first() == target.first();
        let (store, result) = self.temporary(if is_postfix { old.id } else { value });
        let statements = vec![store, self.assign(place, if is_postfix { value } else { result }), result];
        self.builder.block(statements)
    }

    /// Adds the parameter that is a method's object.
    pub(super) fn enter_object(&mut self, class: Ty<'a>, parameters: &mut Vec<form::Parameter>) {
        let local = self.parameter("this", Ty::Unknown, parameters);
        self.current_object = Some(MethodObject { local, class, fields: Vec::new() });
    }

    pub(super) fn this_value(&mut self) -> Typed<'a> {
        let Some(local) = self.current_object.as_ref().map(|object| object.local) else {
            return Builder::UNKNOWN.into();
        };
        let statements = vec![self.close_fields(), self.add(Expr::Local(local))];
        Typed {
            id: self.builder.block(statements),
            ty: Ty::Pointer(self.context.class.clone().unwrap_or_default().into()),
        }
    }

    pub(super) fn object_field(&mut self, name: &'a str) -> ExprId {
        match self.field_place(name) {
            Some(Place::Variable(local)) => self.add(Expr::Local(local)),
            Some(place) => {
                let object = self.add(Expr::Local(place.root()));
                self.add(Expr::Field(object, name.into()))
            }
            None => Builder::UNKNOWN,
        }
    }

    /// Creates a variable for each field that some tokens mention.
    pub(super) fn open_fields(&mut self, tokens: impl Iterator<Item = &'a Token<'a>>) -> Vec<ExprId> {
        let program = self.cpp.program;
        let lineage = self.context.class.iter().flat_map(|class| self.cpp.names.lineage(class));
        let scopes: Vec<_> =
            lineage.filter_map(|class| self.cpp.names.inside(&class)).map(|inside| inside.scope).collect();
        let mut unseen: Vec<_> = scopes
            .into_iter()
            .flat_map(|scope| &program[scope].fields)
            .map(|&field| program[field].name.text)
            .collect();

        let mut fields = Vec::new();
        for token in tokens.filter(|token| token.is_name()) {
            if unseen.contains(&token.text) {
                unseen.retain(|name| !token.is(name));
                fields.push((token.text, self.fresh(), false));
            }
        }
        if let Some(object) = &mut self.current_object {
            object.fields = fields;
        }
        self.reload_fields(Expr::Let)
    }

    /// Loads the object's current fields into their variables.
    pub(super) fn reload_fields(&mut self, assign: fn(Local, ExprId) -> Expr) -> Vec<ExprId> {
        let Some(object) = &self.current_object else { return Vec::new() };
        let read = self.builder.add(Expr::Local(object.local));
        let mut statements = Vec::with_capacity(object.fields.len());
        for &(name, local, _) in &object.fields {
            let value = self.builder.add(Expr::Field(read, name.into()));
            statements.push(self.builder.add(assign(local, value)));
        }
        statements
    }

    /// Stores the variables of the fields that may have changed back in the object.
    pub(super) fn close_fields(&mut self) -> ExprId {
        let Some(object) = &self.current_object else { return Builder::UNKNOWN };
        let mut statements = Vec::new();
        for &(name, local, is_assigned) in &object.fields {
            if is_assigned {
                let value = self.builder.add(Expr::Local(local));
                statements.push(self.builder.add(Expr::SetField(object.local, name.into(), value)));
            }
        }
        self.builder.block(statements)
    }
}
