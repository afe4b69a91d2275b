//! Infers the shape of an output.
//!
//! Limits mostly ask for ranks, so extents are inferred only for the common layers and where later ranks depend on them.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use opsheet_models::network::AttributeValue;

use super::{integers, layers};
use crate::step::{List, Step};
use crate::value::{Numbers, Origin, Value, broadcast, of_rank, position, product};

type Shape = [Option<i64>];

#[derive(Clone, Copy)]
enum Rule {
    Same,
    Broadcast,
    SameRank,
    Rank(usize),
}

/// What `families.txt` says.
#[derive(Default)]
struct Families {
    /// By an operator's name, and the position of its output unless the rule is for all.
    rules: HashMap<(&'static str, Option<usize>), Rule>,
    extensions: BTreeSet<&'static str>,
}

static FAMILIES: LazyLock<Families> = LazyLock::new(|| Families::parse(include_str!("families.txt")));

pub(super) fn shape(step: &Step<'_>, index: usize) -> Option<Numbers> {
    if let Some(shape) = layers::shape(step) {
        return Some(shape);
    }

    let name = step.operator_name();
    let rule =
        [Some(index), None].into_iter().find_map(|output| FAMILIES.rules.get(&(name, output)).copied());

    match rule {
        // Before opset 7, the second input was stretched to the first.
        Some(Rule::Broadcast) if !step.is_before_opset(7) => broadcast_inputs(step),
        Some(Rule::Same | Rule::Broadcast) => step.shape(0).map(<[_]>::to_vec),
        Some(Rule::SameRank) => of_rank(step.rank(0)?),
        Some(Rule::Rank(rank)) => of_rank(rank),
        None if name.starts_with("Reduce") => reduced(step, step.list("axes", 1)),
        None => rearranged(step).or_else(|| generated(step)).or_else(|| of_rank(computed_rank(step)?)),
    }
}

/// An output of an operator that ONNX doesn't define.
pub(super) fn of_extension(step: &Step<'_>, index: usize) -> Value {
    let is_known_domain = step.operator.used.is_standard() || step.operator.used.domain == "com.microsoft";
    if index > 0 || !is_known_domain || !FAMILIES.extensions.contains(step.operator_name()) {
        return Value::default();
    }
    Value { element: step.element(0), shape: step.rank(0).and_then(of_rank), ..Value::default() }
}

impl Families {
    fn parse(table: &'static str) -> Self {
        let mut families = Self::default();
        for (rule, names) in table.lines().filter_map(|line| line.split_once(' ')) {
            let rule = match (rule, rule.parse()) {
                ("same", _) => Rule::Same,
                ("broadcast", _) => Rule::Broadcast,
                ("rank", _) => Rule::SameRank,
                (_, Ok(rank)) => Rule::Rank(rank),
                ("extension", _) => {
                    families.extensions.extend(names.split(' '));
                    continue;
                }
                _ => continue,
            };
            for word in names.split(' ') {
                let (name, output) = word.split_once(':').unwrap_or((word, ""));
                families.rules.insert((name, output.parse().ok()), rule);
            }
        }
        families
    }
}

fn broadcast_inputs(step: &Step<'_>) -> Option<Numbers> {
    let mut shape = Vec::new();
    for index in 0..step.inputs.len() {
        shape = broadcast(&shape, step.shape(index)?);
    }
    Some(shape)
}

/// The operators that move or pick their input's elements.
fn rearranged(step: &Step<'_>) -> Option<Numbers> {
    let axis = || position(step.number("axis")?, step.rank(0)?);
    match step.operator_name() {
        "ArgMax" | "ArgMin" => reduced(step, List::Given(vec![step.number("axis")])),
        "Concat" => concatenated(step),
        "Expand" => Some(broadcast(step.shape(0)?, &shape_from_input(step, 1)?)),
        "Flatten" => {
            let (Some(shape), Some(axis)) = (step.shape(0), axis()) else { return of_rank(2) };
            let (before, after) = shape.split_at(axis);
            Some(vec![product(before), product(after)])
        }
        "Gather" => {
            let (before, rest) = step.shape(0)?.split_at(axis()?);
            Some([before, step.shape(1)?, &rest[1..]].concat())
        }
        "GatherElements" => step.shape(1).map(<[_]>::to_vec),
        "Reshape" => reshaped(step),
        "Slice" => sliced(step),
        "Split" => {
            let mut shape = step.shape(0)?.to_vec();
            *shape.get_mut(axis().unwrap_or(0))? = None;
            Some(shape)
        }
        "Squeeze" => squeezed(step),
        "Transpose" => {
            let shape = step.shape(0)?;
            match step.numbers("perm") {
                Some(order) => {
                    Some(order.into_iter().map(|axis| shape[position(axis?, shape.len())?]).collect())
                }
                None => Some(shape.iter().rev().copied().collect()),
            }
        }
        "Unsqueeze" => unsqueezed(step),
        _ => None,
    }
}

/// The operators that make a tensor from numbers.
fn generated(step: &Step<'_>) -> Option<Numbers> {
    match step.operator_name() {
        "Constant" => match step.attributes.first()?.1 {
            AttributeValue::Tensor(tensor) => Value::declared(&tensor.value_type, Origin::Stored).shape,
            AttributeValue::List { length, .. } => Some(vec![i64::try_from(*length).ok()]),
            _ => Some(Vec::new()),
        },
        "ConstantOfShape" => shape_from_input(step, 0),
        "RandomNormal" | "RandomUniform" => step.numbers("shape"),
        "Range" => Some(vec![integers::range_length(step)]),
        "Shape" => Some(vec![integers::of_shape(step).and_then(|shape| shape.len().try_into().ok())]),
        _ => None,
    }
}

fn computed_rank(step: &Step<'_>) -> Option<usize> {
    let rank = || step.rank(0);
    let product_rank = |second: usize| match (rank()?, step.rank(second)?) {
        (1, other) | (other, 1) => other.checked_sub(1),
        (first, second) => Some(first.max(second)),
    };

    match step.operator_name() {
        "AffineGrid" => Some(step.integers(1)?.len()),
        "Col2Im" => Some(step.integers(1)?.len() + 2),
        "Compress" | "Unique" if step.attribute("axis").is_none() => Some(1),
        "Compress" | "Unique" => rank(),
        "Det" => rank()?.checked_sub(2),
        "Einsum" => einsum_rank(step),
        "GatherND" => {
            let (last, others) = step.shape(1)?.split_last()?;
            let taken =
                usize::try_from((*last)?.checked_add(step.number("batch_dims").unwrap_or(0))?).ok()?;
            (rank()? + others.len()).checked_sub(taken)
        }
        "MatMul" | "MatMulInteger" => product_rank(1),
        "QLinearMatMul" => product_rank(3),
        "NegativeLogLikelihoodLoss" | "SoftmaxCrossEntropyLoss" if step.text("reduction") == Some("none") => {
            step.rank(1)
        }
        "NegativeLogLikelihoodLoss" | "SoftmaxCrossEntropyLoss" => Some(0),
        "OneHot" | "OneHotEncoder" | "StringSplit" => Some(rank()? + 1),
        "Transpose" => Some(step.numbers("perm")?.len()),
        _ => None,
    }
}

/// The shape that an input's elements state.
fn shape_from_input(step: &Step<'_>, index: usize) -> Option<Numbers> {
    let mut shape = step.integers(index)?;
    for extent in &mut shape {
        if matches!(extent, Some(..0)) {
            *extent = None;
        }
    }
    Some(shape)
}

/// The places that some axes name, unless one isn't known.
fn positions(axes: &Shape, rank: usize) -> Option<BTreeSet<usize>> {
    axes.iter().map(|&axis| position(axis?, rank)).collect()
}

/// A shape without some axes.
fn without(shape: &Shape, axes: &Shape) -> Option<Numbers> {
    match positions(axes, shape.len()) {
        Some(dropped) => {
            Some((0..shape.len()).filter(|axis| !dropped.contains(axis)).map(|axis| shape[axis]).collect())
        }
        None => of_rank(shape.len().checked_sub(axes.len())?),
    }
}

fn reduced(step: &Step<'_>, axes: List) -> Option<Numbers> {
    let keeps_axes = step.number("keepdims") != Some(0);
    let axes = match axes {
        List::Given(axes) if !axes.is_empty() => axes,
        List::Unknown if keeps_axes => return of_rank(step.rank(0)?),
        List::Unknown => return None,
        _ if step.number("noop_with_empty_axes") == Some(1) => return step.shape(0).map(<[_]>::to_vec),
        _ if keeps_axes => return Some(vec![Some(1); step.rank(0)?]),
        _ => return Some(Vec::new()),
    };

    let shape = step.shape(0)?;
    match positions(&axes, shape.len()) {
        _ if !keeps_axes => without(shape, &axes),
        Some(reduced) => Some(
            (0..shape.len())
                .map(|axis| if reduced.contains(&axis) { Some(1) } else { shape[axis] })
                .collect(),
        ),
        None => of_rank(shape.len()),
    }
}

fn concatenated(step: &Step<'_>) -> Option<Numbers> {
    let inputs = 0..step.inputs.len();
    let mut shape = inputs.clone().find_map(|index| step.shape(index))?.to_vec();
    let axis = position(step.number("axis").unwrap_or(1), shape.len())?;

    let mut extents = inputs.map(|index| *step.shape(index)?.get(axis)?);
    shape[axis] = extents.try_fold(0, |sum: i64, extent| sum.checked_add(extent?));
    Some(shape)
}

fn reshaped(step: &Step<'_>) -> Option<Numbers> {
    let List::Given(wanted) = step.list("shape", 1) else { return None };
    let extents = wanted.iter().enumerate().map(|(axis, &extent)| match extent? {
        0 if step.number("allowzero") != Some(1) => *step.shape(0)?.get(axis)?,
        ..0 => None,
        extent => Some(extent),
    });
    let mut shape: Numbers = extents.collect();

    if let Some(open) = wanted.iter().position(|&extent| extent == Some(-1)) {
        shape[open] = Some(1);
        let elements = step.shape(0).and_then(product);
        shape[open] =
            elements.zip(product(&shape)).and_then(|(elements, others)| elements.checked_div(others));
    }
    Some(shape)
}

fn sliced(step: &Step<'_>) -> Option<Numbers> {
    let mut shape = step.shape(0)?.to_vec();
    let rank = shape.len();
    let axes: Option<Vec<_>> = match (step.list("axes", 3), step.list("starts", 1)) {
        (List::Given(axes), _) => axes.into_iter().map(|axis| position(axis?, rank)).collect(),
        (List::Absent, List::Given(starts)) => Some((0..starts.len().min(rank)).collect()),
        _ => None,
    };
    let Some(axes) = axes else { return of_rank(rank) };

    for (entry, axis) in axes.into_iter().enumerate() {
        shape[axis] =
            shape[axis].and_then(|length| integers::sliced(step, entry, length)).map(|(.., count)| count);
    }
    Some(shape)
}

fn squeezed(step: &Step<'_>) -> Option<Numbers> {
    let shape = step.shape(0)?;
    match step.list("axes", 1) {
        List::Given(axes) if !axes.is_empty() => without(shape, &axes),
        List::Absent if !shape.contains(&None) => {
            Some(shape.iter().copied().filter(|&extent| extent != Some(1)).collect())
        }
        // Runtimes disagree on an empty list.
        _ => None,
    }
}

fn unsqueezed(step: &Step<'_>) -> Option<Numbers> {
    let List::Given(axes) = step.list("axes", 1) else { return None };
    let shape = step.shape(0)?;
    let rank = shape.len() + axes.len();
    let Some(added) = positions(&axes, rank) else { return of_rank(rank) };

    let mut extents = shape.iter().copied();
    Some(
        (0..rank)
            .map(|axis| if added.contains(&axis) { Some(1) } else { extents.next().flatten() })
            .collect(),
    )
}

fn einsum_rank(step: &Step<'_>) -> Option<usize> {
    let equation = step.text("equation")?;
    let letters = |term: &str| term.chars().filter(char::is_ascii_alphabetic).count();
    let (inputs, output) = match equation.split_once("->") {
        Some((inputs, output)) => (inputs, Some(output)),
        None => (equation, None),
    };

    let mut elided = 0;
    for (index, term) in inputs.split(',').enumerate().filter(|(_, term)| term.contains("...")) {
        elided = elided.max(step.rank(index)?.checked_sub(letters(term))?);
    }

    Some(match output {
        Some(output) if output.contains("...") => letters(output) + elided,
        Some(output) => letters(output),
        // The output has the letters that occur once.
        None => {
            ('A'..='Z').chain('a'..='z').filter(|&letter| inputs.matches(letter).count() == 1).count()
                + elided
        }
    })
}
