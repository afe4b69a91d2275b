//! Infers the outputs of the operators that have subgraphs.

use std::rc::Rc;

use opsheet_base::Result;
use opsheet_models::network::{AttributeValue, Container, Subgraph};

use super::{Context, Walk};
use crate::step::{Runs, Step};
use crate::value::{Origin, Value, of_rank};

impl<'n> Walk<'n> {
    pub(super) fn control_flow(&mut self, step: &Step<'n>, context: Context<'_, 'n>) -> Result<Vec<Value>> {
        let name = if step.operator.signature.is_some() { step.operator_name() } else { "" };
        let branches = step.graph("then_branch").zip(step.graph("else_branch"));

        let mut outputs = match (name, branches, step.graph("body")) {
            ("If", Some(branches), _) => self.branches(branches, context)?,
            ("Loop", _, Some(body)) => self.loop_outputs(step, body, context)?,
            ("Scan", _, Some(body)) if !step.is_before_opset(9) => self.scan(step, body, context)?,
            ("SequenceMap", _, Some(body)) => self.map(step, body, context)?,
            _ => {
                for (_, value) in &step.attributes {
                    if let AttributeValue::Graph(graph) = value {
                        self.body(graph, Vec::new(), context)?;
                    }
                }
                Vec::new()
            }
        };

        // A subgraph may use any value around it, so constant inputs prove nothing.
        let varies = step.inputs.iter().flatten().any(|input| input.origin == Origin::Inputs);
        for output in &mut outputs {
            output.origin = if varies { Origin::Inputs } else { Origin::Unknown };
        }
        Ok(outputs)
    }

    /// The outputs of a subgraph whose first inputs are like some values.
    fn body(
        &mut self,
        body: &'n Subgraph,
        mut inputs: Vec<Value>,
        context: Context<'_, 'n>,
    ) -> Result<Vec<Value>> {
        inputs.resize(body.inputs.len(), Value::default());
        let inputs = inputs
            .into_iter()
            .map(|input| Some(Value { integers: None, origin: Origin::Inputs, ..input }.into()));
        let outputs = self.graph(body, inputs.collect(), context)?;

        Ok(outputs.into_iter().map(|output| Rc::unwrap_or_clone(output.unwrap_or_default())).collect())
    }

    fn branches(
        &mut self,
        branches: (&'n Subgraph, &'n Subgraph),
        context: Context<'_, 'n>,
    ) -> Result<Vec<Value>> {
        let context = Context { runs: Runs::IfTaken, ..context };
        let first = self.body(branches.0, Vec::new(), context)?;
        let second = self.body(branches.1, Vec::new(), context)?;

        Ok(first.iter().zip(&second).map(|(first, second)| first.either(second)).collect())
    }

    /// The values that a loop carries may change their shapes in each round.
    fn loop_outputs(
        &mut self,
        step: &Step<'n>,
        body: &'n Subgraph,
        context: Context<'_, 'n>,
    ) -> Result<Vec<Value>> {
        let carried: Vec<_> = input_values(step).skip(2).collect();
        let counter_and_condition =
            ["int64", "bool"].map(|name| Value { element: Some(name), ..Value::default() });
        let inputs = counter_and_condition.into_iter().chain(carried.iter().map(Value::of_same_type));
        let outputs = self.body(body, inputs.collect(), context)?;

        let values = outputs.iter().skip(1).enumerate().map(|(index, output)| match carried.get(index) {
            Some(first) => output.either(first),
            None => stacked(output),
        });
        Ok(values.collect())
    }

    fn scan(&mut self, step: &Step<'n>, body: &'n Subgraph, context: Context<'_, 'n>) -> Result<Vec<Value>> {
        let scanned =
            step.number("num_scan_inputs").and_then(|number| usize::try_from(number).ok()).unwrap_or(0);
        let states = step.inputs.len().saturating_sub(scanned);
        let mut inputs: Vec<_> = input_values(step).collect();
        for input in &mut inputs[states..] {
            input.shape = input.rank().and_then(|rank| of_rank(rank.checked_sub(1)?));
        }

        let outputs = self.body(body, inputs, context)?;
        let values = outputs.iter().enumerate().map(|(index, output)| match step.input(index) {
            Some(first) if index < states => output.either(first),
            _ => stacked(output),
        });
        Ok(values.collect())
    }

    fn map(&mut self, step: &Step<'n>, body: &'n Subgraph, context: Context<'_, 'n>) -> Result<Vec<Value>> {
        let items = input_values(step).map(|input| Value { containers: Vec::new(), ..input });
        let outputs = self.body(body, items.collect(), context)?;

        let values = outputs.into_iter().map(|item| Value {
            containers: vec![Container::Sequence],
            integers: None,
            ..item
        });
        Ok(values.collect())
    }
}

fn input_values(step: &Step<'_>) -> impl Iterator<Item = Value> {
    step.inputs.iter().map(|input| input.as_deref().cloned().unwrap_or_default())
}

/// The values of all rounds along a new axis.
fn stacked(item: &Value) -> Value {
    let shape = item.rank().and_then(|rank| of_rank(rank + 1));
    Value { shape, is_rank_stated: item.is_rank_stated, ..item.of_same_type() }
}
