//! Applies the rules `macro`, `call` and `list`, whose arguments give an operator's name, its code and its versions.

use std::ops::Range;

use opsheet_base::Result;
use opsheet_engine::{Function, Kind, Value};
use opsheet_source::cpp::{Context, Meaning, Parameter, ScopeKind, Token, Ty, lists, tokens, without_prefix};

use super::switches::functions;
use super::{Entry, Search, kernels};
use crate::cpp::routines::{Routine, Span};
use crate::language::Code;
use crate::registry::{CallPattern, PathPattern, Wildcard};

/// One place that registers an operator.
struct Registration<'a> {
    place: Token<'a>,
    context: Context<'a>,
    /// Each with its parameter's name, if that is known.
    arguments: Vec<(&'a str, &'a [Token<'a>])>,
    form: Form<'a>,
}

enum Form<'a> {
    /// A macro, with the positions of the tokens that it expands to.
    Macro(Range<usize>),
    /// A call, with all of its tokens.
    Call(&'a [Token<'a>]),
    Item,
    /// Such as `.op_Add = add`.
    Member,
}

impl<'a> Registration<'a> {
    /// Returns the argument that a key names. The key is a position, or parameters' names separated by `|`.
    fn argument(&self, key: &str) -> Option<&'a [Token<'a>]> {
        let named = |name: &str| match name.parse::<usize>() {
            Ok(position) => self.arguments.get(position),
            Err(_) => self.arguments.iter().find(|(parameter, _)| *parameter == name),
        };
        key.split('|').find_map(named).map(|&(_, written)| written)
    }
}

/// Some code in which calls are looked for, with its context and the parameters of its function.
type Region<'a> = (&'a [Token<'a>], Context<'a>, &'a [Parameter<'a>]);

impl<'r, 'a> Search<'_, 'r, 'a> {
    pub(super) fn macros(&mut self, pattern: &PathPattern) -> Result<()> {
        let program = self.cpp.program;
        let all = &program.source.tokens;
        let context =
            |position: usize, place: &Token<'a>| Context::new(program.namespace_at(position), place.file);

        let mut found = Vec::new();
        for usage in &program.source.uses {
            if !Wildcard::any(pattern.last(), usage.name.text) || !self.is_in_files(&usage.name) {
                continue;
            }
            let arguments =
                usage.arguments.iter().map(|(parameter, written)| (*parameter, &written[..])).collect();
            found.push(Registration {
                place: usage.name,
                context: context(usage.output.start, &usage.name),
                arguments,
                form: Form::Macro(usage.output.clone()),
            });
        }

        // A macro that is defined in a missing header is still in the tokens, unexpanded.
        for (start, pair) in all.windows(2).enumerate() {
            if pair[1].is("(") && Wildcard::any(pattern.last(), pair[0].text) && self.is_in_files(&pair[0]) {
                let arguments = by_position(tokens::inside(all, start + 1));
                found.push(Registration {
                    place: pair[0],
                    context: context(start, &pair[0]),
                    arguments,
                    form: Form::Macro(start..start + 1),
                });
            }
        }

        let Some(table) = &self.rule.get_ref().table else {
            self.add(&found, |_| Some(Vec::new()));
            return Ok(());
        };
        let mut listed = kernels::listed(program, table);
        if listed.is_empty() {
            let file = &self.cpp.request.registry.file;
            return Err(file.error(self.rule, format_args!("there is no table `{table}`")));
        }
        self.add(&found, |registration| {
            let Form::Macro(output) = &registration.form else { return None };
            all[output.clone()]
                .iter()
                .filter(|token| token.is_pasted())
                .find_map(|name| listed.get_mut(name.text).cloned())
        });
        Ok(())
    }

    pub(super) fn calls(&mut self, pattern: &CallPattern) {
        let mut found = Vec::new();
        for region in self.regions(pattern) {
            for (at, token) in region.0.iter().enumerate() {
                if token.is_name()
                    && Wildcard::any(pattern.path().last(), token.text)
                    && let Some(call) = call_at(&region, at)
                {
                    found.push(call);
                }
            }
        }
        self.add(&found, |_| Some(Vec::new()));
    }

    /// Returns the function bodies and the declarations in which a `call` rule looks.
    fn regions(&self, pattern: &CallPattern) -> Vec<Region<'a>> {
        let program = self.cpp.program;
        let all = &program.source.tokens;
        let rule = self.rule.get_ref();

        let mut regions: Vec<Region<'a>> = Vec::new();
        for (id, function) in functions(self.cpp, rule) {
            for code in [function.initialisers, function.body.unwrap_or_default()] {
                regions.push((code, self.cpp.names.context_of(id), &function.parameters));
            }
        }
        if !rule.function.is_empty() {
            return regions;
        }

        for (_, variable) in program.variables() {
            if self.is_in_files(variable.name) {
                // The type is included, since it may be the registrar.
                let start = program.position(&variable.ty[0]);
                let end = variable.value.last().map_or(start, |last| program.position(last) + 1);
                regions.push((&all[start..end], Context::new(variable.scope, variable.name.file), &[]));
            }
        }

        // `Registrar conv(kConv);` looks like the declaration of a function.
        for (_, declared) in program.functions() {
            let is_registrar = declared.body.is_none()
                && declared.result.iter().any(|word| Wildcard::any(pattern.path().last(), word.text));
            if is_registrar
                && self.is_in_files(declared.place)
                && program[declared.scope].kind == ScopeKind::Namespace
            {
                let start = program.position(&declared.result[0]);
                let end = tokens::closing(all, program.position(declared.place) + 1);
                regions.push((&all[start..=end], Context::new(declared.scope, declared.place.file), &[]));
            }
        }
        regions
    }

    pub(super) fn lists(&mut self, pattern: &PathPattern) {
        let program = self.cpp.program;
        let mut found = Vec::new();
        for (name, list) in kernels::tables(program, pattern).filter(|(name, _)| self.is_in_files(name)) {
            let context = Context::new(program.namespace_at(program.position(name)), name.file);
            for (place, arguments) in lists::items(list) {
                let arguments = arguments.into_iter().map(|written| ("", written)).collect();
                let form = if place.is(".") { Form::Member } else { Form::Item };
                found.push(Registration { place: *place, context: context.clone(), arguments, form });
            }
        }
        self.add(&found, |_| Some(Vec::new()));
    }

    /// Adds an entry for each registration. `flags` returns its extra build flags, or `None` if it doesn't count.
    fn add(
        &mut self,
        found: &[Registration<'a>],
        mut flags: impl FnMut(&Registration<'a>) -> Option<Vec<String>>,
    ) {
        let keys = &self.rule.get_ref().arguments;
        let key = keys.name.as_deref().unwrap_or("0");
        let constants = self.constant_names(found, key);

        for registration in found {
            let Some(more_flags) = flags(registration) else { continue };
            let written = registration.argument(key).unwrap_or_default();
            let constant = || {
                let last = written.last()?;
                let (_, short) = constants.iter().find(|(name, _)| last.is(name))?;
                Some((*short).to_owned())
            };
            let Some(name) = self.cpp.names.text(written, &registration.context).or_else(constant) else {
                self.unread.push(registration.place);
                continue;
            };

            let mut entry = self.entry(name, &registration.place);
            entry.flags.extend(more_flags);
            self.fill(&mut entry, registration, written);
            self.entries.push(entry);
        }
    }

    fn fill(&mut self, entry: &mut Entry<'r, 'a>, registration: &Registration<'a>, name: &'a [Token<'a>]) {
        let keys = &self.rule.get_ref().arguments;
        let context = &registration.context;
        let argument = |key: &Option<String>| registration.argument(key.as_deref()?);
        let number = |key: &Option<String>| {
            self.cpp.names.integer(argument(key)?, context).and_then(|number| u32::try_from(number).ok())
        };

        entry.versions = number(&keys.version).map(|first| (first, number(&keys.until)));
        if let Some(domain) = argument(&keys.domain) {
            entry.domain =
                Some(self.cpp.names.text(domain, context).unwrap_or_else(|| tokens::shown(domain)));
        }
        if let Some(call) = &self.rule.get_ref().types {
            let arguments = registration.arguments.iter().map(|&(_, written)| written);
            entry.types = kernels::constraints(&self.cpp.names, arguments, call, context);
        }

        let others = registration
            .arguments
            .iter()
            .map(|&(_, written)| written)
            .filter(|written| !std::ptr::eq(*written, name));
        let candidates = argument(&keys.code).map_or_else(|| others.collect(), |only| vec![only]);
        entry.code = self.for_variants(|search| search.code(registration, &candidates, keys.code.is_some()));
    }

    /// Returns the names that are constants and not strings, each also without the prefix that its whole enum shares.
    fn constant_names(&self, found: &[Registration<'a>], key: &str) -> Vec<(&'a str, &'a str)> {
        let mut written = Vec::new();
        for registration in found {
            let Some(path) = registration.argument(key) else { continue };
            let Some(last) = path.last() else { continue };
            if tokens::path(path).1 != path.len() || written.contains(&last.text) {
                continue;
            }

            match (self.cpp.names.resolve(path, &registration.context), &registration.form) {
                (Meaning::Enumerator(scope, _), _) => {
                    written.extend(self.cpp.program[scope].enumerators.iter().map(|(name, _)| name.text));
                }
                // A macro may quote or paste any word. Elsewhere, a word in lower case is a variable.
                (_, Form::Macro(_) | Form::Member) => written.push(last.text),
                (Meaning::Foreign(..), _) if last.text.contains(char::is_uppercase) => {
                    written.push(last.text);
                }
                _ => {}
            }
        }
        written.iter().copied().zip(without_prefix(&written)).collect()
    }

    /// Returns the classes and functions among the arguments, the functions that a macro heads, or else what a call
    /// builds.
    fn code(
        &mut self,
        registration: &Registration<'a>,
        candidates: &[&'a [Token<'a>]],
        is_stated: bool,
    ) -> Vec<Code> {
        let mut code = Vec::new();
        if !is_stated && let Form::Macro(output) = &registration.form {
            for id in self.cpp.program.functions_in(output) {
                let is_headed = self.cpp.program[id]
                    .body
                    .is_some_and(|body| self.cpp.program.position(&body[0]) >= output.end);
                if is_headed {
                    let function = self.cpp.entry(id, self.cpp.names.context_of(id), None, &|_| false);
                    code.push(Code::Value(function.into()));
                }
            }
        }

        for &written in candidates.iter().filter(|written| !written.is_empty()) {
            let path = &written[usize::from(written[0].is("&"))..];
            let meaning = self.cpp.names.resolve(path, &registration.context);
            let is_path = tokens::path(path).1 == path.len();
            match meaning {
                _ if !is_path && written.len() > 1 => {
                    code.extend(self.evaluated(written, &registration.context));
                }
                _ if !is_path => {}
                Meaning::Type(class @ Ty::Class(..)) => {
                    let construction = self.cpp.routine(Routine::Construction(class, self.cpp.variant));
                    code.push(Code::Computed(Function::new(construction)));
                }
                Meaning::Functions(overloads) => {
                    if let Some((id, context)) = self.cpp.names.choose(&overloads, None)
                        && self.cpp.is_followed(id)
                    {
                        let function = self.cpp.entry_without_object(id, context, &|_| false);
                        code.push(Code::Value(function.into()));
                    }
                }
                _ => {}
            }
        }

        if code.is_empty()
            && let Form::Call(call) = &registration.form
        {
            code = self.evaluated(call, &registration.context);
        }
        code
    }

    /// Returns the objects that an expression builds, or else the functions in its value. The conditions under which
    /// the registrar builds them are dropped, since they aren't about a node.
    fn evaluated(&mut self, written: &'a [Token<'a>], context: &Context<'a>) -> Vec<Code> {
        let mut context = context.clone();
        // Each variant has its own routine.
        context.bind("", Ty::Constant(self.cpp.variant.try_into().unwrap_or_default()));
        let routine = self.cpp.routine(Routine::Expressions(Span(written), context));
        self.engine.start(None);
        let summary = self.engine.run(self.cpp, Function::new(routine));

        let mut code: Vec<_> = summary.built.into_iter().map(|(_, object)| Code::Value(object)).collect();
        if code.is_empty() {
            add_functions(&summary.value, &mut code);
        }
        code
    }
}

/// Collects the functions in a value, such as a struct of function pointers.
fn add_functions(value: &Value, code: &mut Vec<Code>) {
    match &value.kind {
        Kind::Function(_) => code.push(Code::Value(value.clone())),
        Kind::List(items) => items.iter().for_each(|item| add_functions(item, code)),
        Kind::Record(record) => record.fields.iter().for_each(|(_, field)| add_functions(field, code)),
        Kind::Choice(cases) => cases.iter().for_each(|(_, case)| add_functions(case, code)),
        _ => {}
    }
}

/// Reads the call of a registrar whose name is at the position `at`, if there is a call.
fn call_at<'a>((code, context, parameters): &Region<'a>, at: usize) -> Option<Registration<'a>> {
    let after = tokens::closing_angle(code, at + 1).unwrap_or(at) + 1;
    // In `Registrar conv("Conv", run)`, a variable's name comes before the arguments.
    let open = after + usize::from(code.get(after).is_some_and(Token::is_name));
    if !code.get(open).is_some_and(|token| token.is("(") || token.is("{")) {
        return None;
    }

    let mut arguments = by_position(tokens::inside(code, open));
    arguments.extend(by_position(code.get(at + 2..after - 1).unwrap_or_default()));
    for (_, written) in &mut arguments {
        // A parameter that is passed on is assumed to have its default value.
        if let [only] = written
            && let Some(parameter) = parameters.iter().find(|parameter| only.is(parameter.name))
            && !parameter.default.is_empty()
        {
            *written = parameter.default;
        }
    }

    let is_qualifier = |pair: &&[Token<'_>]| pair.len() == 2 && pair[1].is("::") && pair[0].is_name();
    let qualifiers = code[..at].rchunks(2).take_while(is_qualifier).count();
    let is_method = at > 0 && [".", "->"].contains(&code[at - 1].text);
    let form = if open == after && !is_method {
        Form::Call(&code[at - 2 * qualifiers..=tokens::closing(code, open)])
    } else {
        Form::Item
    };
    Some(Registration { place: code[at], context: context.clone(), arguments, form })
}

fn by_position<'a>(list: &'a [Token<'a>]) -> Vec<(&'a str, &'a [Token<'a>])> {
    tokens::split(list).into_iter().map(|written| ("", written)).collect()
}
