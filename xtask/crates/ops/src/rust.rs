//! Rust as a front end of the engine.
//!
//! [`lower`] turns a function into the engine's form, [`frontend`] answers its questions about names and types, and
//! [`find`] applies the registry's rules.

mod code;
mod directives;
mod find;
mod frontend;
mod lower;
mod members;
mod siblings;
mod sites;
mod types;

use opsheet_base::Result;

use opsheet_source::rust::{self as source, Input};

use crate::Standard;
use crate::operators;
use crate::read::{Reading, Request};
use frontend::Rust;
pub(crate) use siblings::siblings;

pub(crate) fn read(
    request: Request<'_>,
    standard: Option<&Standard>,
    input: impl FnOnce() -> Result<Input>,
) -> Result<Reading> {
    let schema = &request.registry.schema;
    let needs_source = !schema.rule.is_empty()
        || schema.operator.iter().any(|entry| entry.get_ref().handler.is_some())
        || schema.r#override.iter().any(|entry| !entry.get_ref().code.is_empty());
    if !needs_source {
        return operators::read_declared(request);
    }

    // The crate is read on a thread of its own, which outlives this call.
    let registry = request.registry.clone();
    let base = request.base.to_owned();
    let explain = request.explain.to_vec();
    let describes_all = request.describes_all;
    let standard = standard.cloned();
    source::read(input()?, move |tree| {
        let request = Request { registry: &registry, base: &base, explain: &explain, describes_all };
        let mut rust = Rust::new(tree, request)?;
        let mut engine = operators::engine(&registry);
        let found = find::find(&mut rust, &mut engine)?;
        let reading = operators::read(&mut rust, engine, found, request, standard.as_ref())?;
        code::check_lists(&rust)?;
        Ok(reading)
    })
}
