//! The result of `--deny`, which `ops diff` and the `api` commands share.

use opsheet_base::Diagnostic;
use opsheet_base::diagnostic::Kind;
use opsheet_base::text::count;

use crate::{Outcome, console};

/// Reports the changes of the denied kinds, if there are any. Each of `counts` is a kind, a number and a noun.
pub(crate) fn check<K: Copy>(counts: &[(K, usize, &str)], is_denied: impl Fn(K) -> bool) -> Outcome {
    let mut denied = Vec::new();
    for &(kind, number, noun) in counts {
        if number > 0 && is_denied(kind) {
            denied.push(count(number, noun));
        }
    }

    if denied.is_empty() {
        return Outcome::Success;
    }

    console::report(&Diagnostic::new(denied.join(", ")).with_kind(Kind::Denied));
    Outcome::Finding
}
