//! The operators that TorchScript's source calls. torch prints that source itself, a statement a line, so it is read
//! by its shapes and not parsed. What the loader's compiler would add or fold away isn't seen.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::Result;

use crate::inline::{Body, inline};
use crate::input::{Budget, ITEM};
use crate::model::{Graph, Port, Use};

/// Conversions that are operators.
const CASTS: &[(&str, &str)] = &[("bool", "Bool"), ("float", "Float"), ("int", "Int"), ("str", "str")];
/// Those that `annotate(TYPE, tensor)` stands for.
const IMPLICIT: &[(&str, &str)] =
    &[("float,", "FloatImplicit"), ("int,", "IntImplicit"), ("number,", "ScalarImplicit")];

/// All keys are qualified names, such as `__torch__.Net.forward`.
#[derive(Default)]
pub(super) struct Program<'s> {
    /// The class of each attribute that holds an object.
    attributes: BTreeMap<String, &'s str>,
    /// The parameters and buffers.
    state: BTreeSet<String>,
    positions: BTreeMap<String, usize>,
    functions: Vec<Function<'s>>,
}

#[derive(Default)]
struct Function<'s> {
    signature: Vec<&'s str>,
    lines: Vec<&'s str>,
}

impl<'s> Program<'s> {
    /// Takes each module's name and text.
    pub(super) fn parse(sources: &'s [(String, String)], budget: &Budget) -> Result<Self> {
        let mut program = Self::default();
        for (module, text) in sources {
            let (mut owner, mut is_inside) = (module.clone(), false);
            for line in text.lines() {
                budget.spend(ITEM)?;
                let statement = line.trim_start();
                let member = |owner: &str, name: &str| {
                    budget.keep(&format!("{owner}.{}", name.trim_matches([' ', '"'])))
                };
                let name = |rest: &'s str| rest.split(['(', ':']).next().unwrap_or_default();
                if let Some(rest) = line.strip_prefix("class ") {
                    (owner, is_inside) = (member(module, name(rest))?, false);
                } else if let Some(rest) = statement.strip_prefix("def ") {
                    program.positions.insert(
                        member(if line == statement { module } else { &owner }, name(rest))?,
                        program.functions.len(),
                    );
                    program.functions.push(Function { signature: vec![rest], lines: Vec::new() });
                    is_inside = true;
                } else if let Some(function) = program.functions.last_mut().filter(|_| is_inside) {
                    let is_signed = function.signature.last().is_some_and(|last| last.ends_with(':'));
                    if is_signed { &mut function.lines } else { &mut function.signature }.push(statement);
                } else if let Some(names) =
                    statement.strip_prefix("__parameters__").or(statement.strip_prefix("__buffers__"))
                {
                    for name in names.split('"').skip(1).step_by(2) {
                        program.state.insert(member(&owner, name)?);
                    }
                } else if let Some((name, class)) =
                    statement.split_once(" : ").or(statement.split_once("] = "))
                {
                    program
                        .attributes
                        .insert(member(&owner, name.trim_start_matches("__annotations__["))?, class);
                }
            }
        }
        Ok(program)
    }

    pub(super) fn is_state(&self, class: &str, attribute: &str) -> bool {
        self.state.contains(&format!("{class}.{attribute}"))
    }

    /// What a class's `forward` reaches. Without one, or if a call can't be followed, each function counts once.
    pub(super) fn graph(&self, class: &str, budget: &Budget) -> Result<Graph> {
        let read = self.functions.iter().map(|function| self.body(function, budget));
        let (mut bodies, are_followed): (Vec<_>, Vec<_>) = read.collect::<Result<_>>()?;
        let main = self.positions.get(&format!("{class}.forward")).copied();
        let inlined = main.map(|main| inline(&bodies, main, budget)).transpose()?;
        let inlined = inlined.filter(|(_, runs)| {
            runs.iter().zip(&are_followed).all(|(&runs, &is_followed)| runs == 0 || is_followed)
        });
        let mut uses = inlined.as_ref().map(|(uses, _)| uses.clone()).unwrap_or_default();
        for (used, times) in bodies.drain(..).filter(|_| inlined.is_none()).flat_map(|body| body.uses) {
            *uses.entry(used).or_default() += times;
        }
        let signature = main.map(|main| self.functions[main].signature.as_slice()).unwrap_or_default();
        let port = |name: &str, dtype: &str| Port { name: name.into(), dtype: dtype.into(), shape: None };
        let input = |line: &&str| {
            let (name, rest) = line.split_once(": ")?;
            Some(port(name, rest.split(") -> ").next()?.split('=').next()?.trim_end_matches(',')))
        };
        let output = signature.last().and_then(|line| line.rsplit_once(") -> "));
        Ok(Graph {
            uses,
            is_approximate: true,
            inputs: signature.iter().skip(1).filter_map(input).collect(),
            outputs: output.map(|(_, dtype)| port("", dtype.trim_end_matches(':'))).into_iter().collect(),
            ..Graph::default()
        })
    }

    /// Also whether every method that it calls was found.
    fn body(&self, function: &Function<'s>, budget: &Budget) -> Result<(Body, bool)> {
        let (mut body, mut is_followed, mut variables) = (Body::default(), true, BTreeMap::new());
        for (name, class) in function.signature.iter().filter_map(|line| line.split_once(": ")) {
            variables.insert(
                name.rsplit('(').next().unwrap_or(name),
                class.split([',', ')']).next().unwrap_or(class),
            );
        }
        for line in &function.lines {
            for (before, callee, after) in calls(line) {
                budget.spend(ITEM + callee.len() as u64)?;
                // A method is called as `(object).method(...)`.
                let object =
                    before.strip_suffix(')').filter(|_| callee.starts_with('.')).and_then(parenthesised);
                let target = match object {
                    Some(object) => {
                        self.class_of(object, &variables, 0).map(|class| format!("{class}{callee}"))
                    }
                    None => Some(variables.get(callee).copied().unwrap_or(callee).to_owned()),
                };
                budget.spend(target.as_ref().map_or(0, String::len) as u64)?;
                if let Some(&position) = target.as_ref().and_then(|target| self.positions.get(target)) {
                    *body.calls.entry(position).or_default() += 1;
                } else if let Some(used) = operator(callee, after) {
                    *body.uses.entry(used).or_default() += 1;
                } else {
                    is_followed &= !callee.starts_with(".forward");
                }
            }
            if let Some((name, value)) = line.split_once(" = ")
                && let Some(class) = self.class_of(value, &variables, 0)
            {
                variables.insert(name, class);
            }
        }
        Ok((body, is_followed))
    }

    /// The class of an expression such as `self.a.b` or `getattr(x, "0")`, or the function that it names.
    fn class_of(
        &self,
        expression: &'s str,
        variables: &BTreeMap<&str, &'s str>,
        depth: usize,
    ) -> Option<&'s str> {
        if expression.len() > 1000 || depth > 16 {
            return None;
        }
        if expression.starts_with("__torch__.") {
            return Some(
                expression
                    .strip_suffix(')')
                    .and_then(|call| call.split(".__new__(").next())
                    .unwrap_or(expression),
            );
        }
        let (object, attribute) =
            match expression.strip_prefix("getattr(").and_then(|rest| rest.strip_suffix("\")")) {
                Some(arguments) => arguments.rsplit_once(", \"")?,
                None if let Some(parts) = expression.rsplit_once('.') => parts,
                None => return variables.get(expression).copied(),
            };
        let class = self.class_of(object, variables, depth + 1).filter(|class| class.len() <= 1000)?;
        self.attributes.get(&format!("{class}.{attribute}")).copied()
    }
}

/// Each dotted name before a parenthesis and outside strings, with the text before and after.
fn calls(line: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    let (mut is_quoted, mut is_escaped, mut start) = (false, false, 0);
    line.char_indices().filter_map(move |(at, character)| {
        is_quoted ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        if character.is_alphanumeric() || "._".contains(character) {
            return None;
        }
        let from = std::mem::replace(&mut start, at + character.len_utf8());
        (character == '(' && !is_quoted && from < at)
            .then(|| (&line[..from], &line[from..at], &line[at + 1..]))
    })
}

/// What stands after the last parenthesis that is still open, if that is near.
fn parenthesised(text: &str) -> Option<&str> {
    let mut open = 1;
    let (at, _) = text.char_indices().rev().take(500).find(|&(_, character)| {
        open += i32::from(character == ')') - i32::from(character == '(');
        open == 0
    })?;
    Some(&text[at + 1..])
}

fn operator(callee: &str, arguments: &str) -> Option<Use> {
    let (domain, name) = match callee.split_once('.') {
        Some(("torch", name)) if name != "device" => ("aten", name),
        Some(("ops", name)) => name.split_once('.').filter(|(domain, _)| *domain != "prim")?,
        None if callee == "annotate" => {
            ("aten", IMPLICIT.iter().find(|(start, _)| arguments.starts_with(start))?.1)
        }
        None => ("aten", CASTS.iter().find(|(cast, _)| *cast == callee)?.1),
        _ => return None,
    };
    Some(Use { domain: domain.into(), name: name.into(), opset: None })
}
