//! The auto traits of an `async fn`'s future and of a returned `impl Trait`, which depend on the function's body.
//!
//! Only the compiler knows which values such a result holds. So its condition lists all that it could hold: what the
//! body names, and what the called functions return. A comparison is undecided if that list grows, or if the body
//! changes while something on the list lacks `Send`.

use opsheet_base::Result;

use super::functions::{self, Function};
use super::ingredients::{Ingredient, Ingredients};
use super::mentions::Bodies;
use super::{SEND, SYNC, Solver, Term, Terms, UNPIN, condition, standard};
use crate::Facts;
use crate::facts::{AUTO_TRAITS, BODY, INSIDE, NEVER, digest, of_result};
use crate::rust::Lister;

impl Lister<'_, '_> {
    pub(super) fn add_result_facts(&mut self, solver: &mut Solver) -> Result<()> {
        if self.opaque.is_empty() {
            return Ok(());
        }

        let methods = functions::methods(self.tree, self.exports);
        let mut bodies = Bodies::default();
        for (position, function) in std::mem::take(&mut self.opaque) {
            let mut searched: Option<Ingredients> = None;
            for of_trait in [SEND, SYNC, UNPIN].into_iter().filter(|&of_trait| !function.promises(of_trait)) {
                // The search is the same for each trait, unless it met a signature that promises one.
                let ingredients = match searched.take() {
                    Some(earlier) if !earlier.met_promise => earlier,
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
    let lacks = |ingredient: &Ingredient| solver.terms(&ingredient.shape, of_trait).iter().any(is_lack);

    // A future holds all of its arguments.
    let is_never = |argument: &Ingredient| solver.terms(&argument.shape, of_trait).contains(&Term::Never);
    if ingredients.is_async && (of_trait == UNPIN || ingredients.arguments.iter().any(is_never)) {
        return [(key, NEVER.to_owned())].into();
    }

    let mut terms = Terms::new();
    for ingredient in &ingredients.inside {
        terms.extend(doubts(ingredient, of_trait, of_trait, solver));
        // A future that borrows one of its own variables is `Send` only if that is `Sync`.
        if of_trait == SEND && ingredients.is_async {
            terms.extend(doubts(ingredient, SYNC, of_trait, solver));
        }
    }
    for argument in ingredients.arguments.iter().filter(|argument| lacks(argument)) {
        terms.insert(Term::Outside(format!("{INSIDE}{}", argument.name), of_trait));
    }

    let mut facts = Facts::new();
    if !terms.is_empty() {
        facts.extend(condition(&terms, of_trait, &[]).map(|condition| (key, condition)));
    }
    if of_trait == SEND && ingredients.arguments.iter().chain(&ingredients.inside).any(lacks) {
        let bodies: String = ingredients.digests.iter().map(String::as_str).collect();
        facts.insert(of_result(BODY, &function.name()), digest(&bodies));
    }
    facts
}

/// What may take `of_trait` from a result that needs an ingredient to have the trait `asked`.
fn doubts(ingredient: &Ingredient, asked: usize, of_trait: usize, solver: &Solver) -> Terms {
    let mut doubts = Terms::new();
    for term in solver.terms(&ingredient.shape, asked) {
        match term {
            _ if is_lack(&term) => {
                doubts.insert(Term::Outside(format!("{INSIDE}{}", ingredient.name), of_trait))
            }
            // The standard types that lack an auto trait have rules, so the others pass.
            Term::Outside(subject, _)
                if is_generic(&subject, ingredient) || standard::is_standard(&subject) =>
            {
                false
            }
            // Nothing can be looked up about a call's result, so one term says all.
            Term::Outside(subject, _) if subject.ends_with("()") => {
                doubts.insert(Term::Outside(subject, of_trait))
            }
            Term::Outside(..) => doubts.insert(term),
            Term::Never | Term::Parameter(..) => false,
        };
    }
    doubts
}

/// Whether a term says that a type lacks a trait, or that one of its arguments does.
fn is_lack(term: &Term) -> bool {
    match term {
        Term::Never => true,
        Term::Outside(subject, _) => subject.starts_with(INSIDE),
        Term::Parameter(..) => false,
    }
}

/// Whether a condition is about a type that callers choose. A result is assumed to have held those all along.
fn is_generic(subject: &str, ingredient: &Ingredient) -> bool {
    let first = subject.trim_start_matches('<').split([':', ' ', '<']).next().unwrap_or_default();
    first == "impl" || first == "Self" || ingredient.parameters.iter().any(|parameter| parameter == first)
}
