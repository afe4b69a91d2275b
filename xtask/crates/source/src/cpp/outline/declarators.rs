//! Functions, variables and parameters: which name a declaration gives, and which tokens are its type.

use super::{Declaration, Outliner, Tokens, is_macro};
use crate::cpp::program::{Function, FunctionId, Item, Parameter, ScopeKind, Variable, VariableId};
use crate::cpp::tokens::{self, Segment, Token, TokenKind};

/// The words that brackets may follow, though they name no function.
const NO_FUNCTIONS: [&str; 6] = ["decltype", "explicit", "noexcept", "requires", "throw", "void"];

/// The words with which a type may end.
const TYPE_WORDS: [&str; 12] = [
    "auto", "bool", "char", "class", "const", "double", "float", "int", "long", "short", "typename",
    "unsigned",
];

/// The parameters of a function or of a template.
pub(super) fn parameters(list: Tokens<'_>, of_template: bool) -> Vec<Parameter<'_>> {
    let parts = tokens::split(list).into_iter().filter(|part| !matches!(part, [only] if only.is("void")));
    parts.map(|part| parameter(part, of_template)).collect()
}

fn parameter(written: Tokens<'_>, of_template: bool) -> Parameter<'_> {
    let (mut declared, default) = split_value(written);

    // Attributes such as `[[maybe_unused]]` come first.
    while declared.first().is_some_and(|first| first.is("[")) {
        declared = &declared[tokens::closing(declared, 0) + 1..];
    }

    let end = tokens::find(declared, "[").unwrap_or(declared.len());
    let is_type = |word: &Token<'_>| of_template || !["::", "const", "enum", "struct"].contains(&word.text);
    match &declared[..end] {
        [ty @ .., before, name]
            if name.is_name()
                && !TYPE_WORDS.contains(&name.text)
                && (is_type(before) || !ty.is_empty() && before.is("const")) =>
        {
            Parameter { name: name.text, ty: &declared[..end - 1], default }
        }
        _ => Parameter { name: "", ty: declared, default },
    }
}

/// What is before the first `=`, and what is after it.
fn split_value(tokens: Tokens<'_>) -> (Tokens<'_>, Tokens<'_>) {
    tokens::find(tokens, "=").map_or((tokens, &[]), |at| (&tokens[..at], &tokens[at + 1..]))
}

/// Where a function's name starts, with its qualifier, and where its parameters do.
fn name_and_parameters(head: Tokens<'_>) -> Option<(usize, usize)> {
    let mut found = None;
    let mut start = 0;
    let mut positions = tokens::outermost(head);
    while let Some(at) = positions.next() {
        let continues = at > 0 && (head[at - 1].is("::") || head[at - 1].is("~"));
        match head[at].text {
            "operator" => {
                let open = positions.find(|&open| open > at + 1 && head[open].is("("))?;
                return Some((if continues { start } else { at }, open));
            }
            "=" | ":" | "->" | "{" => break,
            "(" if at > 0
                && (head[at - 1].is_name() || head[at - 1].is(">"))
                && !NO_FUNCTIONS.contains(&head[at - 1].text)
                && (found.is_none() || !is_macro(&head[at - 1])) =>
            {
                found = Some((start, at));
            }
            _ if head[at].is_name() && !continues => start = at,
            _ => {}
        }
    }
    found
}

impl<'a> Outliner<'a> {
    pub(super) fn function_or_variables(&mut self, declaration: Declaration<'a>) {
        let head = declaration.head;
        // In `Registrar conv("Conv", run);` the brackets hold values.
        let has_values = |open: usize| {
            let is_literal = |part: &Tokens<'_>| {
                matches!(part[0].kind, TokenKind::Text | TokenKind::Number)
                    || ["*", "&"].contains(&part[0].text)
            };
            declaration.body.is_none() && tokens::split(tokens::inside(head, open)).iter().any(is_literal)
        };

        // A pointer to a function, as in `void (*run)(Node*)`.
        if let Some(open) = tokens::find(head, "(")
            && let [_, star, name, close, ..] = &head[open..]
            && star.is("*")
            && close.is(")")
        {
            let value = tokens::find(head, "=").map_or(&[][..], |equals| &head[equals + 1..]);
            return self.variable(Variable {
                name,
                scope: self.scope,
                ty: &head[..=open],
                is_array: false,
                value,
            });
        }

        match name_and_parameters(head) {
            Some((start, open)) if !has_values(open) => self.function(declaration, start, open),
            _ => self.variables(head),
        }
    }

    fn function(
        &mut self,
        Declaration { mut templates, head, body }: Declaration<'a>,
        start: usize,
        open: usize,
    ) {
        let (mut path, length) = tokens::path(&head[start..open]);
        let Some(Segment { mut name, arguments: pattern }) = path.pop() else { return };
        if head[..open].iter().any(|token| token.is("~")) {
            return;
        }

        if name == "operator" {
            name = if head[start + length].is("(") { "operator()" } else { return };
        }
        // A method of a class from a missing header can't be called, but may register operators.
        let known = self.scope_at(&path, head[start].file);
        let scope = known.unwrap_or(self.scope);

        let close = tokens::closing(head, open);
        let after = &head[close + 1..];
        let (qualifiers, initialisers) = match tokens::find(after, ":") {
            Some(colon) => (&after[..colon], &after[colon + 1..]),
            None => (after, &[][..]),
        };

        let mut parameters = parameters(tokens::inside(head, open), false);
        let is_variadic = parameters
            .pop_if(|last| {
                last.ty.iter().any(|token| token.is("...")) && tokens::find(last.ty, "...").is_some()
            })
            .is_some();
        let owner_arguments = path.last().and_then(|owner| owner.arguments);
        let owner = owner_arguments.map(|arguments| {
            (if templates.is_empty() { Vec::new() } else { templates.remove(0) }, arguments)
        });

        let result = tokens::find(qualifiers, "->").map_or(&head[..start], |arrow| &qualifiers[arrow + 1..]);
        let id = FunctionId(self.program.functions.len());
        let place = &head[start];
        let template = templates.pop().unwrap_or_default();
        self.program.functions.push(Function {
            name,
            place,
            scope,
            result,
            parameters,
            is_variadic,
            qualifiers,
            initialisers,
            body,
            template,
            pattern,
            owner,
        });

        if known.is_some() {
            let is_static = head[..start].iter().any(|word| word.is("static"));
            self.declare_in(scope, place, name, Item::Function(id), !is_static);
        }
    }

    fn variables(&mut self, head: Tokens<'a>) {
        let mut shared = None;
        for part in tokens::split(head) {
            let end = tokens::outermost(part)
                .find(|&at| ["=", "{", "(", "[", ":"].contains(&part[at].text))
                .unwrap_or(part.len());
            let Some((name, before)) = part[..end].split_last() else { continue };
            if !name.is_name() {
                continue;
            }

            // In `int a, b;` the type is written only once.
            let ty = *shared.get_or_insert(before);
            let value = match tokens::outermost(part).find(|&at| ["=", "{", "("].contains(&part[at].text)) {
                Some(at) => &part[at + usize::from(part[at].is("="))..],
                None => &[],
            };
            if ty.is_empty() {
                continue;
            }

            let is_array = part.get(end).is_some_and(|next| next.is("["));
            self.variable(Variable { name, scope: self.scope, ty, is_array, value });
        }
    }

    fn variable(&mut self, variable: Variable<'a>) {
        let id = VariableId(self.program.variables.len());
        let is_static = variable.ty.iter().any(|word| word.is("static"));
        // In `int S::n = 1;` the class has declared the name.
        if !variable.ty.last().is_some_and(|last| last.is("::")) {
            self.declare_in(self.scope, variable.name, variable.name.text, Item::Variable(id), !is_static);
        }
        self.program.variables.push(variable);

        let scope = &mut self.program.scopes[self.scope.0];
        if scope.kind == ScopeKind::Class && !is_static {
            scope.fields.push(id);
        }
    }
}
