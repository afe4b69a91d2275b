//! What is known of a value in a graph before the model runs.

use opsheet_models::network::{Constant, Container, MAX_RANK, ValueType, element_name};

/// Numbers of which some may be unknown: a shape, or the elements of a small tensor.
pub(crate) type Numbers = Vec<Option<i64>>;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Value {
    /// What is around the tensor, outermost first.
    pub(crate) containers: Vec<Container>,
    pub(crate) element: Option<&'static str>,
    /// The shape of the tensor, or of each tensor in a container.
    pub(crate) shape: Option<Numbers>,
    /// Its elements, if it is a scalar or a short list of integers, as shapes and axes are.
    pub(crate) integers: Option<Numbers>,
    pub(crate) origin: Origin,
    /// Whether it is one of the model's own inputs.
    pub(crate) is_model_input: bool,
    /// Whether its rank may rest on what the file states of a value inside the graph. Exporters leave wrong ones there,
    /// and runtimes don't check them.
    pub(crate) is_rank_stated: bool,
    /// Whether it is computed from one of the model's inputs that has a symbolic size.
    pub(crate) is_dynamic: bool,
    /// The position of the node that computes it.
    pub(crate) producer: Option<usize>,
}

/// What a value is computed from. One with several inputs has the greatest of their origins.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    /// It is an initializer, or the output of a `Constant`.
    Stored,
    Constants,
    Shapes,
    #[default]
    Unknown,
    /// It changes from run to run.
    Inputs,
}

impl Value {
    pub(crate) fn declared(value_type: &ValueType, origin: Origin) -> Self {
        let shape =
            value_type.shape.as_ref().map(|shape| shape.iter().map(serde_json::Value::as_i64).collect());
        let element = value_type.element.and_then(element_name);

        Self { containers: value_type.containers.clone(), element, shape, origin, ..Self::default() }
    }

    pub(crate) fn stored(constant: &Constant) -> Self {
        let mut value = Self::declared(&constant.value_type, Origin::Stored);
        if let (Some(integers), Some(0 | 1)) = (&constant.integers, value.rank()) {
            value.integers = Some(integers.iter().copied().map(Some).collect());
        }
        value
    }

    pub(crate) fn is_static(&self) -> bool {
        self.tensor_shape().is_some_and(|shape| shape.iter().all(Option::is_some))
    }

    /// How many numbers it holds.
    pub(crate) fn numbers(&self) -> usize {
        self.shape.iter().chain(&self.integers).map(Vec::len).sum()
    }

    /// Returns `None` for a container, whose tensors may differ.
    pub(crate) fn rank(&self) -> Option<usize> {
        self.tensor_shape().map(<[_]>::len)
    }

    pub(crate) fn tensor_shape(&self) -> Option<&[Option<i64>]> {
        if self.containers.is_empty() { self.shape.as_deref() } else { None }
    }

    /// Returns the type's name as conditions spell it.
    pub(crate) fn type_name(&self) -> Option<&'static str> {
        match self.containers.first() {
            Some(Container::Sequence) => Some("sequence"),
            Some(Container::Optional) => Some("optional"),
            Some(Container::Map(_)) => Some("map"),
            Some(Container::Sparse) | None => self.element,
        }
    }

    /// An empty tensor follows from its shape, wherever it comes from.
    pub(crate) fn known_origin(&self) -> Origin {
        let is_empty = self.tensor_shape().and_then(product) == Some(0);
        if is_empty { self.origin.min(Origin::Shapes) } else { self.origin }
    }

    /// Another value of the same type.
    pub(crate) fn of_same_type(&self) -> Self {
        Self { containers: self.containers.clone(), element: self.element, ..Self::default() }
    }

    /// Takes from another description what this one lacks. Stored shapes can be out of date, so they never win.
    pub(crate) fn complete_from(&mut self, other: Self) {
        if self.type_name().is_none() {
            self.containers = other.containers;
        }
        self.element = self.element.or(other.element);

        match (&mut self.shape, other.shape) {
            (Some(shape), Some(other)) if shape.len() == other.len() => {
                for (extent, other) in shape.iter_mut().zip(other) {
                    *extent = extent.or(other);
                }
            }
            (Some(_), _) => {}
            (None, other) => self.shape = other,
        }
    }

    /// Returns what is known of a value that may be either of two values of the same type.
    pub(crate) fn either(&self, other: &Self) -> Self {
        let mut value = self.of_same_type();
        value.complete_from(other.of_same_type());
        value.is_rank_stated = self.is_rank_stated || other.is_rank_stated;

        if let (Some(first), Some(second)) = (&self.shape, &other.shape)
            && first.len() == second.len()
        {
            let common =
                first.iter().zip(second).map(|(first, second)| if first == second { *first } else { None });
            value.shape = Some(common.collect());
        }
        value
    }
}

/// A shape of which only the rank is known.
pub(crate) fn of_rank(rank: usize) -> Option<Numbers> {
    if rank <= MAX_RANK { Some(vec![None; rank]) } else { None }
}

/// The place that an axis or index names, which counts from the end if it is negative.
pub(crate) fn position(index: i64, length: usize) -> Option<usize> {
    let from_start = if index < 0 { index.checked_add(length.try_into().ok()?)? } else { index };
    let position = usize::try_from(from_start).ok()?;
    if position < length { Some(position) } else { None }
}

/// The number of elements in a shape.
pub(crate) fn product(extents: &[Option<i64>]) -> Option<i64> {
    extents.iter().try_fold(1, |product: i64, &extent| product.checked_mul(extent?))
}

/// Returns the shape that two shapes broadcast to.
pub(crate) fn broadcast(first: &[Option<i64>], second: &[Option<i64>]) -> Numbers {
    let rank = first.len().max(second.len());
    // Shapes are aligned at their last axes, and the shorter one is padded with ones.
    let extent = |shape: &[Option<i64>], axis: usize| match (axis + shape.len()).checked_sub(rank) {
        Some(index) => shape[index],
        None => Some(1),
    };

    let extents = (0..rank).map(|axis| match (extent(first, axis), extent(second, axis)) {
        (Some(1), other) | (other, Some(1)) => other,
        (first, second) => first.or(second),
    });
    extents.collect()
}
