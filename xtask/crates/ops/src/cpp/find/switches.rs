//! The rule `match`: a `switch` over the operator, or a chain of comparisons with it.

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
                let mut enums = cpp
                    .program
                    .scopes()
                    .filter(|(_, scope)| scope.kind == ScopeKind::Enum && scope.name == name);
                Some(
                    enums
                        .next()
                        .ok_or_else(|| registry.file.error(entry, format_args!("there is no enum `{name}`")))?
                        .0,
                )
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
        cpp.vocabulary.groups.extend(rule.within.clone().map(|group| (group, names)));
    }
    Ok(())
}

/// The field or function that a subject such as `op->type` or `kind_of(op)` reads.
fn accessor(subject: &str) -> &str {
    let callee = subject.split('(').rfind(|part| !part.contains(')')).unwrap_or(subject);
    callee.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

fn labels<'a>(cpp: &Cpp<'_, 'a>, rule: &Rule, subject: &str) -> Vec<Label<'a>> {
    let subject: String = subject.split_whitespace().collect();
    let length_at = |tokens: &[Token<'_>]| {
        let mut rest = &*subject;
        let length = tokens
            .iter()
            .take_while(|token| rest.strip_prefix(token.text).map(|after| rest = after).is_some())
            .count();
        rest.is_empty().then_some(length)
    };

    let mut labels = Vec::new();
    for (id, function) in functions(cpp, rule) {
        let body = function.body.unwrap_or_default();
        let mut written = Vec::new();
        for start in 1..body.len() {
            let Some(end) = length_at(&body[start..]).map(|length| start + length) else { continue };
            match &body[end..] {
                [close, open, ..]
                    if start > 1 && body[start - 2].is("switch") && close.is(")") && open.is("{") =>
                {
                    cases(tokens::inside(body, end + 1), &mut written);
                }
                [equals, value, ..]
                    if equals.is("==") && !body[start - 1].is("->") && !body[start - 1].is(".") =>
                {
                    let length =
                        if value.kind == TokenKind::Text { 1 } else { tokens::path(&body[end + 1..]).1 };
                    written.push(&body[end + 1..=end + length]);
                }
                _ if start > 1
                    && body[start - 1].is("==")
                    && body.get(end).is_some_and(|next| [")", "&&", "||", ";"].contains(&next.text)) =>
                {
                    let qualifiers = body[..start - 2]
                        .rchunks(2)
                        .take_while(|pair| pair.len() == 2 && pair[1].is("::"))
                        .count();
                    written.push(&body[start - 2 - 2 * qualifiers..start - 1]);
                }
                _ => {}
            }
        }

        let context = cpp.names.context_of(id);
        for value in written {
            let scope = if let Meaning::Enumerator(scope, _) = cpp.names.resolve(value, &context) {
                Some(scope)
            } else {
                None
            };
            let is_variable = |token: &&Token<'_>| {
                scope.is_none() && token.is_name() && !token.text.contains(char::is_uppercase)
            };
            labels.extend(value.last().filter(|token| !is_variable(token)).map(|token| Label {
                function: id,
                token,
                scope,
            }));
        }
    }
    labels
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

/// The labels of a `switch`, without those of one inside it.
fn cases<'a>(body: &'a [Token<'a>], labels: &mut Vec<&'a [Token<'a>]>) {
    let mut position = 0;
    while let Some(token) = body.get(position) {
        position += 1;
        if token.is("switch") {
            position = tokens::closing(body, tokens::closing(body, position) + 1) + 1;
        } else if token.is("case") {
            let mut label = &body[position..];
            label = &label[..tokens::find(label, ":").unwrap_or(0)];
            // Brackets and casts.
            while let Some(open) = tokens::find(label, "(") {
                let after = &label[tokens::closing(label, open) + 1..];
                label = if after.is_empty() { tokens::inside(label, open) } else { after };
            }
            labels.push(label);
        }
    }
}

impl Search<'_, '_, '_> {
    pub(super) fn switches(&mut self, subject: &str) {
        let rule = self.rule.get_ref();
        let mut labels = labels(self.cpp, rule, subject);
        let written = labels.len();
        // Where the registry names the enum, the default branch counts for its other names.
        let program = self.cpp.program;
        if let Some((scope, _)) =
            program.scopes().find(|(_, scope)| Some(scope.name) == rule.r#enum.as_deref())
        {
            let is_count = |name: &str| {
                let short =
                    self.cpp.vocabulary.operators.get(&(Some(scope), name)).map(|short| short.to_lowercase());
                short.is_some_and(|short| {
                    ["count", "end", "last", "max", "num"].contains(&&*short) || short.ends_with("_count")
                })
            };
            let all = program[scope].enumerators.split_last().map_or(&[][..], |(last, others)| {
                if is_count(last.0.text) { others } else { &program[scope].enumerators }
            });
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
            let Some(name) = name.filter(|name| {
                !vocabulary.groups.contains_key(token.text) && seen.insert((name.clone(), function))
            }) else {
                continue;
            };

            let code = self.for_variants(|search| vec![search.dispatcher(function, subject)]);
            if position < written || !self.always_fails(&name, &code) {
                let place = if position < written { token } else { program[function].place };
                self.entries.push(super::Entry { code, ..self.entry(name.to_string(), place) });
            }
        }
    }

    /// A function whose parameter is the node if the subject reads from it, or the name if it is the subject.
    fn dispatcher(&mut self, id: FunctionId, subject: &str) -> Code {
        let is_node = |name: &str| {
            name != subject
                && subject
                    .split(|c: char| !c.is_alphanumeric() && c != '_')
                    .take(2)
                    .any(|word| word == name && !word.is_empty())
        };
        let object = self.cpp.is_method(id).then(Value::default);
        Code::Value(self.cpp.entry(id, self.cpp.names.context_of(id), object.as_ref(), &is_node).into())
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
