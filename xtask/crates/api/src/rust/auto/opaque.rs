//! The auto traits of an `async fn`'s future and of a returned `impl Trait`, which depend on the function's body.
//!
//! Only the compiler knows which values such a result holds. So its condition lists all that it could hold: its
//! arguments, what the body names, and what the called functions return. A digest shows whether the code has changed.

use opsheet_base::Result;

use super::functions::{self, Function};
use super::ingredients::{Ingredient, Ingredients};
use super::mentions::{Bodies, Ending};
use super::{OF_RESULTS, SEND, SYNC, Solver, Term, Terms, UNPIN, condition, standard};
use crate::Facts;
use crate::facts::{AUTO_TRAITS, BODY, GENERICS, INSIDE, NEVER, digest, of_result};
use crate::rust::Lister;

impl Lister<'_, '_> {
    pub(super) fn add_result_facts(&mut self, solver: &mut Solver) -> Result<()> {
        if self.opaque.is_empty() {
            return Ok(());
        }

        let methods = functions::methods(self.tree, self.exports)?;
        let mut bodies = Bodies::default();
        for (position, function) in std::mem::take(&mut self.opaque) {
            let mut searched: Option<Ingredients> = None;
            for of_trait in OF_RESULTS.into_iter().filter(|&of_trait| !function.promises(of_trait)) {
                let ingredients = match searched.take() {
                    Some(earlier) if !earlier.depends_on_trait => earlier,
                    _ => self.ingredients(&function, of_trait, &methods, &mut bodies, solver)?,
                };
                solver.solve();
                self.items[position].facts.extend(facts(&function, &ingredients, of_trait, solver));
                searched = Some(ingredients);
            }
        }
        Ok(())
    }
}

fn facts(function: &Function, ingredients: &Ingredients, of_trait: usize, solver: &Solver) -> Facts {
    let key = of_result(AUTO_TRAITS[of_trait], &function.name());
    let is_async = function.signature.asyncness.is_some() || ingredients.ending == Ending::AsyncBlock;

    // The future of an `async fn` holds all of its arguments.
    let is_never = |argument: &Ingredient| solver.terms(&argument.shape, of_trait).contains(&Term::Never);
    if is_async && of_trait == UNPIN
        || function.signature.asyncness.is_some() && ingredients.arguments.iter().any(is_never)
    {
        return [(key, NEVER.to_owned())].into();
    }
    if of_trait == UNPIN && (ingredients.ending == Ending::PinnedBox || !function.is_polled()) {
        return Facts::new();
    }

    let mut terms = Terms::new();
    for ingredient in ingredients.arguments.iter().chain(&ingredients.values) {
        terms.extend(conditions(ingredient, of_trait, solver));
        // A result that borrows a value is `Send` only if that is `Sync`.
        if of_trait == SEND {
            terms.extend(conditions(ingredient, SYNC, solver));
        }
    }
    terms.extend(ingredients.unknown_calls.iter().map(|call| Term::Outside(call.clone(), of_trait)));
    if function.is_generic() {
        terms.insert(Term::Outside(GENERICS.to_owned(), of_trait));
    }

    let mut facts = Facts::new();
    if !terms.is_empty() {
        facts.extend(condition(&terms, of_trait, &[]).map(|condition| (key, condition)));
        if of_trait != SYNC {
            let digests: String = ingredients.digests.iter().map(String::as_str).collect();
            facts.entry(of_result(BODY, &function.name())).or_insert(digest(&digests));
        }
    }
    facts
}

/// What must hold for an ingredient to have a trait, apart from its generic parameters. If it never has the trait, the
/// result still may, so the ingredient is then named as a condition.
fn conditions(ingredient: &Ingredient, asked: usize, solver: &Solver) -> Terms {
    let lack = Term::Outside(format!("{INSIDE}{}", ingredient.name), asked);
    let conditions = solver.terms(&ingredient.shape, asked).into_iter().filter_map(|term| match &term {
        Term::Never => Some(lack.clone()),
        Term::Outside(subject, _) if subject.starts_with(INSIDE) => Some(lack.clone()),
        // The standard types that lack an auto trait have rules, so the others pass.
        Term::Outside(subject, _) if !is_generic(subject, ingredient) && !standard::is_standard(subject) => {
            Some(term)
        }
        Term::Outside(..) | Term::Parameter(..) => None,
    });
    conditions.collect()
}

/// Whether a condition is about a type that callers choose.
fn is_generic(subject: &str, ingredient: &Ingredient) -> bool {
    let first = subject.trim_start_matches('<').split([':', ' ', '<']).next().unwrap_or_default();
    first == "impl" || first == "Self" || ingredient.parameters.iter().any(|parameter| parameter == first)
}
