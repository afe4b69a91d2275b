//! Reads what a kernel's definition says besides its code: which table lists it, and which element types it takes.

use std::collections::BTreeSet;

use opsheet_engine::Name;
use opsheet_source::cpp::{Context, FunctionId, Meaning, Names, Program, Token, TokenKind, Ty, tokens};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cpp::vocabulary::element_type;
use crate::operators::Constraints;
use crate::registry::{PathPattern, Wildcard};

/// The longest chain of helpers and constants that is searched for types. Types behind a longer one are left out.
const MAX_DEPTH: usize = 16;

/// The words in a helper's name that mean that its template arguments are the elements of a container.
const CONTAINERS: [(&str, &str); 3] =
    [("Optional", "optional"), ("Sequence", "sequence"), ("Sparse", "sparse")];

/// Finds the variables with a matching name and a braced initialiser, each with the tokens inside the braces.
pub(super) fn tables<'a>(
    program: &'a Program<'a>,
    pattern: &PathPattern,
) -> impl Iterator<Item = (&'a Token<'a>, &'a [Token<'a>])> {
    let all = &program.source.tokens;
    let lists = (1..all.len()).filter(|&open| all[open].is("{"));
    lists.filter_map(move |open| {
        let mut name = open - 1 - usize::from(open > 1 && all[open - 1].is("="));
        if all[name].is("]") {
            name = all[..name].iter().rposition(|token| token.is("["))?.checked_sub(1)?;
        }
        if Wildcard::any(pattern.last(), all[name].text) {
            Some((&all[name], tokens::inside(all, open)))
        } else {
            None
        }
    })
}

/// Returns the pasted names in the matching tables, each with the build flags under which it is listed.
pub(super) fn listed<'a>(program: &'a Program<'a>, pattern: &PathPattern) -> FxHashMap<&'a str, Vec<String>> {
    let names = tables(program, pattern).flat_map(|(_, list)| list).filter(|token| token.is_pasted());
    names
        .map(|name| (name.text, program.file(name).flags_at(name.line).map(str::to_owned).collect()))
        .collect()
}

/// Reads the type constraints among a registration's arguments, such as `TypeConstraint("T", types)`.
pub(super) fn constraints<'a>(
    names: &Names<'a>,
    arguments: impl Iterator<Item = &'a [Token<'a>]>,
    call: &str,
    context: &Context<'a>,
) -> Constraints {
    let mut constraints = Constraints::new();
    for written in arguments {
        for at in (0..written.len()).filter(|&at| written[at].is(call)) {
            let Some((name, types)) = tokens::inside(written, at + 1).split_first() else { continue };
            if name.kind != TokenKind::Text {
                continue;
            }

            let mut search = Mentions { names, found: BTreeSet::new(), seen: FxHashSet::default() };
            search.tokens(types, context, 0);
            constraints.insert(name.characters(), search.found);
        }
    }
    constraints
}

/// Collects the element types that an expression mentions, also through the helpers and constants that it uses.
struct Mentions<'n, 'a> {
    names: &'n Names<'a>,
    found: BTreeSet<Name>,
    seen: FxHashSet<FunctionId>,
}

impl<'a> Mentions<'_, 'a> {
    fn tokens(&mut self, mut rest: &'a [Token<'a>], context: &Context<'a>, depth: usize) {
        if depth >= MAX_DEPTH {
            return;
        }

        let mut is_member = false;
        while let Some(first) = rest.first() {
            let (path, length) = tokens::path(rest);
            if !is_member && let Some(last) = path.last() {
                match (last.arguments, CONTAINERS.iter().find(|(word, _)| last.name.contains(word))) {
                    (Some(_), Some(&(_, container))) => _ = self.found.insert(container.into()),
                    (Some(list), None) => {
                        for ty in &*self.names.arguments(list, context) {
                            self.ty(ty);
                        }
                    }
                    (None, _) => self.named(&rest[..length], context, depth),
                }
            }
            is_member = first.is(".") || first.is("->");
            rest = &rest[length.max(1)..];
        }
    }

    fn named(&mut self, path: &'a [Token<'a>], context: &Context<'a>, depth: usize) {
        let program = self.names.program;
        match self.names.resolve(path, context) {
            Meaning::Variable(id, owner) => self.tokens(program[id].value, &owner, depth + 1),
            Meaning::Functions(overloads) => {
                for id in overloads.functions {
                    if self.seen.insert(id) {
                        let body = program[id].body.unwrap_or_default();
                        self.tokens(body, &self.names.context_of(id), depth + 1);
                    }
                }
            }
            _ => {}
        }
    }

    fn ty(&mut self, ty: &Ty<'a>) {
        match (element_type(self.names, ty), self.names.name_of(ty)) {
            (Some(name), _) => _ = self.found.insert(name.into()),
            (None, "map") => _ = self.found.insert("map".into()),
            (None, "vector") => _ = self.found.insert("sequence".into()),
            (None, _) => ty.arguments().iter().for_each(|inner| self.ty(inner)),
        }
    }
}
