//! Counts the operators that TorchScript's source calls.
//!
//! torch prints that source itself, with one statement on each line, so matching patterns is enough. The counts are
//! approximate: they include branches that the loader's compiler removes, and lack the indexing that it adds.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::Result;

use crate::inline::{Body, inline};
use crate::input::{Budget, ITEM_COST};
use crate::model::{Graph, Port, Use};

/// A method call isn't followed if its object is a longer expression, or is behind more attributes.
const MAX_EXPRESSION_BYTES: usize = 1000;
const MAX_ATTRIBUTE_DEPTH: usize = 16;

/// Conversions that are operators.
const CASTS: &[(&str, &str)] = &[("bool", "Bool"), ("float", "Float"), ("int", "Int"), ("str", "str")];
/// The conversions that are written as `annotate(TYPE, tensor)`.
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
            program.add_module(module, text, budget)?;
        }
        Ok(program)
    }

    fn add_module(&mut self, module: &str, text: &'s str, budget: &Budget) -> Result<()> {
        let qualified =
            |owner: &str, name: &str| budget.keep(&format!("{owner}.{}", name.trim_matches([' ', '"'])));
        let defined_name = |rest: &'s str| rest.split(['(', ':']).next().unwrap_or_default();

        let mut class = module.to_owned();
        let mut is_in_function = false;
        for line in text.lines() {
            budget.spend(ITEM_COST)?;
            let statement = line.trim_start();

            if let Some(rest) = line.strip_prefix("class ") {
                class = qualified(module, defined_name(rest))?;
                is_in_function = false;
            } else if let Some(rest) = statement.strip_prefix("def ") {
                let owner = if line == statement { module } else { &class };
                self.positions.insert(qualified(owner, defined_name(rest))?, self.functions.len());
                self.functions.push(Function { signature: vec![rest], lines: Vec::new() });
                is_in_function = true;
            } else if is_in_function && let Some(function) = self.functions.last_mut() {
                if function.signature.last().is_some_and(|last| last.ends_with(':')) {
                    function.lines.push(statement);
                } else {
                    function.signature.push(statement);
                }
            } else if let Some(names) =
                statement.strip_prefix("__parameters__").or(statement.strip_prefix("__buffers__"))
            {
                for name in names.split('"').skip(1).step_by(2) {
                    self.state.insert(qualified(&class, name)?);
                }
            } else if let Some((name, annotation)) =
                statement.split_once(" : ").or(statement.split_once("] = "))
            {
                let name = name.trim_start_matches("__annotations__[");
                self.attributes.insert(qualified(&class, name)?, annotation);
            }
        }
        Ok(())
    }

    pub(super) fn is_state(&self, class: &str, attribute: &str) -> bool {
        self.state.contains(&format!("{class}.{attribute}"))
    }

    /// What a class's `forward` reaches. Without one, or if a call can't be followed, each function counts once.
    pub(super) fn graph(&self, class: &str, budget: &Budget) -> Result<Graph> {
        let main = self.positions.get(&format!("{class}.forward")).copied();
        let uses = self.count_operators(main, budget)?;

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

    fn count_operators(&self, main: Option<usize>, budget: &Budget) -> Result<BTreeMap<Use, u64>> {
        let results = self.functions.iter().map(|function| self.body(function, budget));
        let (bodies, are_followed): (Vec<_>, Vec<_>) = results.collect::<Result<_>>()?;

        if let Some(main) = main {
            let (uses, runs) = inline(&bodies, main, budget)?;
            if runs.iter().zip(&are_followed).all(|(&runs, &is_followed)| runs == 0 || is_followed) {
                return Ok(uses);
            }
        }

        let mut uses = BTreeMap::new();
        for (used, times) in bodies.into_iter().flat_map(|body| body.uses) {
            *uses.entry(used).or_default() += times;
        }
        Ok(uses)
    }

    /// Counts a function's operators and calls. Also returns whether every method that it calls was found.
    fn body(&self, function: &Function<'s>, budget: &Budget) -> Result<(Body, bool)> {
        let mut body = Body::default();
        let mut is_followed = true;
        let mut variables = BTreeMap::new();
        for (name, class) in function.signature.iter().filter_map(|line| line.split_once(": ")) {
            let name = name.rsplit('(').next().unwrap_or(name);
            let class = class.split([',', ')']).next().unwrap_or(class);
            variables.insert(name, class);
        }

        for line in &function.lines {
            for (before, callee, after) in calls(line) {
                budget.spend(ITEM_COST + callee.len() as u64)?;
                // A method is called as `(object).method(...)`.
                let object = match before.strip_suffix(')') {
                    Some(before) if callee.starts_with('.') => parenthesised(before),
                    _ => None,
                };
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
        if expression.len() > MAX_EXPRESSION_BYTES || depth > MAX_ATTRIBUTE_DEPTH {
            return None;
        }
        if expression.starts_with("__torch__.") {
            return match expression.strip_suffix(')') {
                Some(call) => call.split(".__new__(").next(),
                None => Some(expression),
            };
        }

        let getattr_arguments = expression.strip_prefix("getattr(").and_then(|rest| rest.strip_suffix("\")"));
        let (object, attribute) = if let Some(arguments) = getattr_arguments {
            arguments.rsplit_once(", \"")?
        } else if let Some(parts) = expression.rsplit_once('.') {
            parts
        } else {
            return variables.get(expression).copied();
        };

        let class = self.class_of(object, variables, depth + 1)?;
        if class.len() > MAX_EXPRESSION_BYTES {
            return None;
        }
        self.attributes.get(&format!("{class}.{attribute}")).copied()
    }
}

/// Each dotted name before a parenthesis and outside strings, with the text before and after.
fn calls(line: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    let mut is_quoted = false;
    let mut is_escaped = false;
    let mut start = 0;
    line.char_indices().filter_map(move |(index, character)| {
        is_quoted ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        if character.is_alphanumeric() || "._".contains(character) {
            return None;
        }
        let from = std::mem::replace(&mut start, index + character.len_utf8());
        if character != '(' || is_quoted || from >= index {
            return None;
        }
        Some((&line[..from], &line[from..index], &line[index + 1..]))
    })
}

/// Returns the text after the last open parenthesis, if that is within 500 characters.
fn parenthesised(text: &str) -> Option<&str> {
    let mut open = 1;
    let (index, _) = text.char_indices().rev().take(500).find(|&(_, character)| {
        open += i32::from(character == ')') - i32::from(character == '(');
        open == 0
    })?;
    Some(&text[index + 1..])
}

fn operator(callee: &str, arguments: &str) -> Option<Use> {
    let (domain, name) = match callee.split_once('.') {
        Some(("torch", name)) if name != "device" => ("aten", name),
        Some(("ops", name)) if !name.starts_with("prim.") => name.split_once('.')?,
        None if callee == "annotate" => {
            ("aten", IMPLICIT.iter().find(|(start, _)| arguments.starts_with(start))?.1)
        }
        None => ("aten", CASTS.iter().find(|(cast, _)| *cast == callee)?.1),
        _ => return None,
    };
    Some(Use { domain: domain.into(), name: name.into(), opset: None })
}
