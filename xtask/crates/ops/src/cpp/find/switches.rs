//! Applies the rule `match`, which reads a `switch` over the operator, or a chain of comparisons with it.

use opsheet_base::Result;
use opsheet_engine::{Meaning as Accessor, Name, Operator, Value};
use opsheet_source::cpp::{
    Function, FunctionId, Meaning, ScopeId, ScopeKind, Token, TokenKind, tokens, without_prefix,
};

use super::Search;
use crate::cpp::frontend::Cpp;
use crate::language::Code;
use crate::registry::{Rule, Wildcard};

/// What a rule's subject is compared with.
struct Label<'a> {
    function: FunctionId,
    /// A string, or the last name of a constant.
    token: &'a Token<'a>,
    /// The constant's enum, if that is declared.
    scope: Option<ScopeId>,
}

/// Tells the vocabulary which enumerators name operators, before any code is lowered.
pub(super) fn learn_names(cpp: &mut Cpp<'_, '_>) -> Result<()> {
    let registry = cpp.request.registry;
    for entry in &registry.schema.rule {
        let rule = entry.get_ref();
        let Some(subject) = &rule.r#match else { continue };
        cpp.named.add_field(accessor(subject).to_owned(), Accessor::Name);

        let labels = labels(cpp, rule, subject);
        let scope = match &rule.r#enum {
            Some(name) => {
                let mut scopes = cpp.program.scopes();
                let Some((id, _)) =
                    scopes.find(|(_, scope)| scope.kind == ScopeKind::Enum && scope.name == name)
                else {
                    return Err(registry.file.error(entry, format_args!("there is no enum `{name}`")));
                };
                Some(id)
            }
            None => labels.iter().find_map(|label| label.scope),
        };
        let written: Vec<_> = match scope {
            Some(scope) => cpp.program[scope].enumerators.iter().map(|(name, _)| name.text).collect(),
            None => labels
                .iter()
                .map(|label| label.token)
                .filter(|token| token.is_name())
                .map(|token| token.text)
                .collect(),
        };

        let names: Vec<Name> = without_prefix(&written).into_iter().map(Name::from).collect();
        cpp.vocabulary
            .operators
            .extend(written.into_iter().map(|name| (scope, name)).zip(names.iter().cloned()));
        if let Some(group) = &rule.within {
            cpp.vocabulary.groups.insert(group.clone(), names);
        }
    }
    Ok(())
}

/// The field or function that a subject such as `op->type` or `kind_of(op)` reads.
fn accessor(subject: &str) -> &str {
    let callee = subject.split('(').rfind(|part| !part.contains(')')).unwrap_or(subject);
    callee
        .rsplit(|character: char| !character.is_alphanumeric() && character != '_')
        .next()
        .unwrap_or_default()
}

/// Finds everything that a rule's subject is compared with.
fn labels<'a>(cpp: &Cpp<'_, 'a>, rule: &Rule, subject: &str) -> Vec<Label<'a>> {
    let subject: String = subject.split_whitespace().collect();
    let mut labels = Vec::new();
    for (id, function) in functions(cpp, rule) {
        let context = cpp.names.context_of(id);
        for value in compared_values(function.body.unwrap_or_default(), &subject) {
            let scope = match cpp.names.resolve(value, &context) {
                Meaning::Enumerator(scope, _) => Some(scope),
                _ => None,
            };
            let Some(token) = value.last() else { continue };
            let is_variable = scope.is_none() && token.is_name() && !token.text.contains(char::is_uppercase);
            if !is_variable {
                labels.push(Label { function: id, token, scope });
            }
        }
    }
    labels
}

/// Returns the `case` labels and the operands of `==` that a function's body has for a subject.
fn compared_values<'a>(body: &'a [Token<'a>], subject: &str) -> Vec<&'a [Token<'a>]> {
    let mut values = Vec::new();
    for start in 1..body.len() {
        let Some(length) = spelled_length(&body[start..], subject) else { continue };
        let end = start + length;
        let previous = &body[start - 1];

        match &body[end..] {
            [close, open, ..]
                if start > 1 && body[start - 2].is("switch") && close.is(")") && open.is("{") =>
            {
                cases(tokens::inside(body, end + 1), &mut values);
            }
            [equals, value, ..] if equals.is("==") && !previous.is("->") && !previous.is(".") => {
                let length = if value.kind == TokenKind::Text { 1 } else { tokens::path(&body[end + 1..]).1 };
                values.push(&body[end + 1..=end + length]);
            }
            [next, ..] if start > 1 && previous.is("==") && [")", "&&", "||", ";"].contains(&next.text) => {
                let pairs = body[..start - 2].rchunks(2);
                let qualifiers = pairs.take_while(|pair| pair.len() == 2 && pair[1].is("::")).count();
                values.push(&body[start - 2 - 2 * qualifiers..start - 1]);
            }
            _ => {}
        }
    }
    values
}

/// Returns how many tokens at the start of some code spell a text, if they do.
fn spelled_length(code: &[Token<'_>], mut text: &str) -> Option<usize> {
    let mut length = 0;
    while let Some(token) = code.get(length)
        && let Some(rest) = text.strip_prefix(token.text)
    {
        text = rest;
        length += 1;
    }
    if text.is_empty() { Some(length) } else { None }
}

/// The functions with a body that a rule's `file` and `function` allow.
pub(super) fn functions<'a>(cpp: &Cpp<'_, 'a>, rule: &Rule) -> Vec<(FunctionId, &'a Function<'a>)> {
    let program = cpp.program;
    let is_allowed = |function: &Function<'_>| {
        let file = program.file(function.place);
        let is_named = || {
            rule.function.iter().any(|pattern| {
                Wildcard::any(pattern.last(), function.name)
                    && pattern.ends(&program.path(function.scope, function.name))
            })
        };
        file.is_listed
            && (rule.file.is_empty() || Wildcard::any(&rule.file, &file.name))
            && (rule.function.is_empty() || is_named())
    };
    program.functions().filter(|(_, function)| function.body.is_some() && is_allowed(function)).collect()
}

/// Collects the labels of a `switch`, without those of a nested one.
fn cases<'a>(body: &'a [Token<'a>], labels: &mut Vec<&'a [Token<'a>]>) {
    let mut position = 0;
    while let Some(token) = body.get(position) {
        position += 1;
        if token.is("switch") {
            position = tokens::closing(body, tokens::closing(body, position) + 1) + 1;
        } else if token.is("case") {
            let mut label = &body[position..];
            label = &label[..tokens::find(label, ":").unwrap_or(0)];
            // Brackets and casts around the label are dropped.
            while let Some(open) = tokens::find(label, "(") {
                let after = &label[tokens::closing(label, open) + 1..];
                label = if after.is_empty() { tokens::inside(label, open) } else { after };
            }
            labels.push(label);
        }
    }
}

impl<'a> Search<'_, '_, 'a> {
    pub(super) fn switches(&mut self, subject: &str) {
        let rule = self.rule.get_ref();
        let mut labels = labels(self.cpp, rule, subject);
        let written = labels.len();

        // If the registry names the enum, the default branch counts for its other names.
        let program = self.cpp.program;
        if let Some((scope, _)) =
            program.scopes().find(|(_, scope)| Some(scope.name) == rule.r#enum.as_deref())
        {
            let all = match &program[scope].enumerators[..] {
                [others @ .., (last, _)] if self.is_count(scope, last.text) => others,
                all => all,
            };
            for (function, _) in functions(self.cpp, rule) {
                labels.extend(all.iter().map(|&(token, _)| Label { function, token, scope: Some(scope) }));
            }
        }

        // A `case` is a better place for an operator than a comparison is.
        labels[..written].sort_by_key(|label| {
            !program.source.tokens[..program.position(label.token)]
                .iter()
                .rev()
                .take(8)
                .any(|token| token.is("case") && token.line == label.token.line)
        });

        let mut seen = rustc_hash::FxHashSet::default();
        for (position, Label { function, token, scope }) in labels.into_iter().enumerate() {
            let vocabulary = &self.cpp.vocabulary;
            let name = match token.kind {
                TokenKind::Text => Some(token.characters().into()),
                TokenKind::Name => vocabulary.operators.get(&(scope, token.text)).cloned(),
                _ => {
                    self.unread.push(*token);
                    None
                }
            };
            let Some(name) = name else { continue };
            if vocabulary.groups.contains_key(token.text) || !seen.insert((name.clone(), function)) {
                continue;
            }

            let code = self.for_variants(|search| vec![search.dispatcher(function, subject)]);
            if position < written || !self.always_fails(&name, &code) {
                let place = if position < written { token } else { program[function].place };
                self.entries.push(super::Entry { code, ..self.entry(name.to_string(), place) });
            }
        }
    }

    /// Whether an enumerator only counts the others, as `OP_COUNT` does.
    fn is_count(&self, scope: ScopeId, enumerator: &'a str) -> bool {
        let Some(name) = self.cpp.vocabulary.operators.get(&(Some(scope), enumerator)) else { return false };
        let name = name.to_lowercase();
        ["count", "end", "last", "max", "num"].contains(&&*name) || name.ends_with("_count")
    }

    /// Returns a dispatcher as code. A parameter that the subject reads from is the node.
    fn dispatcher(&mut self, id: FunctionId, subject: &str) -> Code {
        let is_node = |name: &str| {
            let words = subject.split(|character: char| !character.is_alphanumeric() && character != '_');
            name != subject && !name.is_empty() && words.take(2).any(|word| word == name)
        };
        Code::Value(self.cpp.entry_without_object(id, self.cpp.names.context_of(id), &is_node).into())
    }

    fn always_fails(&mut self, name: &Name, code: &[Vec<Code>]) -> bool {
        code.iter().flatten().all(|code| {
            let Code::Value(Value { kind: opsheet_engine::Kind::Function(function), .. }) = code else {
                return false;
            };
            self.engine.start(Some(Operator::named(name.clone())));
            self.engine.run(self.cpp, opsheet_engine::Function::clone(function)).always_fails
        })
    }
}
