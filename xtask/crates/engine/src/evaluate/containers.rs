//! Adds and removes a layer of container, such as a list or an option, around a value or its type.

use std::rc::Rc;

use crate::{Kind, Type, Value};

/// A value as an optional value that is present, like `Some(value)`.
pub(super) fn wrapped(value: Value) -> Value {
    let ty = container_type(&value);
    let kind = match value.kind {
        Kind::Unknown => Kind::Present(1),
        Kind::Present(layers) => Kind::Present(layers.saturating_add(1)),
        Kind::None(layers) => Kind::None(layers.saturating_add(1)),
        other => other,
    };
    Value { kind, ty }
}

/// The type of a container's items.
pub(super) fn element_type(container: &Value) -> Option<Rc<Type>> {
    let ty = container.ty.as_deref()?;
    Some(Type { wraps: ty.wraps.checked_sub(1)?, ..ty.clone() }.into())
}

/// The type of a container of such items.
pub(super) fn container_type(item: &Value) -> Option<Rc<Type>> {
    let ty = item.ty.as_deref()?;
    Some(Type { wraps: ty.wraps.saturating_add(1), ..ty.clone() }.into())
}
