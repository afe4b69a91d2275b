//! Rust as a front end of the engine.
//!
//! [`find`] applies the registry's rules, [`lower`] turns a function into the engine's form, and [`answers`] answers
//! the engine's questions about names and types. They share the state in [`frontend`].

mod answers;
mod captures;
mod code;
mod directives;
mod find;
mod frontend;
mod lengths;
mod lower;
mod members;
mod siblings;
mod sites;
mod syntax;
mod types;

use opsheet_base::Result;
use opsheet_source::rust::{self as source, Input, Tree};

use crate::Standard;
use crate::operators;
use crate::read::{Reading, Request};
use crate::shares::{self, Share};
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

    // What a dispatcher does for every operator is known only to a thread that reads them all.
    let has_dispatcher = schema.rule.iter().any(|rule| rule.get_ref().r#match.is_some());
    let shares = if has_dispatcher { &[Share::All][..] } else { &[Share::FirstHalf, Share::SecondHalf] };
    let job = |&share: &Share| {
        // The thread outlives this call, so it gets copies.
        let registry = request.registry.clone();
        let base = request.base.to_owned();
        let explain = request.explain.to_vec();
        let detail = request.detail;
        let standard = standard.cloned();
        move |tree: &mut Tree<'_>| {
            let request = Request { registry: &registry, base: &base, explain: &explain, detail };
            let mut rust = Rust::new(tree, request)?;
            let mut engine = operators::engine(&registry);
            let found = find::find(&mut rust, &mut engine)?;
            let part = operators::read(&mut rust, &mut engine, found, request, standard.as_ref(), share)?;
            code::check_lists(&mut rust)?;
            rust.finish(engine);
            Ok(part)
        }
    };

    let input = input()?;
    let mut parts = source::read_in_parallel(input.clone(), shares.iter().map(job).collect())?;
    if !shares::agree(&parts) {
        parts = vec![source::read(input, job(&Share::All))?];
    }

    shares::join(parts)
}
