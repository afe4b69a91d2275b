//! Splits tokens into declarations, by their brackets and a few keywords. Anything that isn't recognised is skipped.

mod declarators;

use opsheet_base::Result;

use super::Preprocessed;
use super::program::{Declared, Item, Parameter, Program, Scope, ScopeId, ScopeKind};
use super::tokens::{self, Segment, Token, TokenKind};
use declarators::parameters;

/// Nested namespaces and classes.
///
/// Limit on cpp: refused.
const MAX_DEPTH: usize = 200;

type Tokens<'a> = &'a [Token<'a>];

struct Outliner<'a> {
    program: Program<'a>,
    scope: ScopeId,
    /// Whether it is inside a namespace without a name.
    is_unnamed: bool,
    depth: usize,
}

/// One declaration, without the `template <..>` before it.
struct Declaration<'a> {
    /// The parameters of each `template <..>`.
    templates: Vec<Vec<Parameter<'a>>>,
    /// Its tokens up to the body or the semicolon.
    head: Tokens<'a>,
    /// Its body, with the braces.
    body: Option<Tokens<'a>>,
}

pub(super) fn of<'a>(source: &'a Preprocessed<'a>) -> Result<Program<'a>> {
    let program = Program {
        source,
        scopes: vec![Scope::default()],
        functions: Vec::new(),
        variables: Vec::new(),
        namespaces: Vec::new(),
    };

    let mut outliner = Outliner { program, scope: ScopeId::GLOBAL, is_unnamed: false, depth: 0 };
    for unit in &source.units {
        outliner.declarations(&source.tokens[unit.clone()])?;
    }
    Ok(outliner.program)
}

/// By custom, a name in capitals is a macro. One that is still there has no definition that could be found.
fn is_macro(token: &Token<'_>) -> bool {
    token.is_name() && token.text.len() > 2 && !token.text.contains(char::is_lowercase)
}

/// What follows the first semicolon.
fn after_statement(tokens: Tokens<'_>) -> Tokens<'_> {
    tokens::find(tokens, ";").map_or(&[], |end| &tokens[end + 1..])
}

/// What follows something that declares nothing, if the tokens start with that.
fn after_noise(tokens: Tokens<'_>) -> Option<Tokens<'_>> {
    let after_group = |open: usize| &tokens[tokens::closing(tokens, open) + 1..];
    let starts_declaration = |token: &Token<'_>| {
        ["class", "namespace", "private", "protected", "public", "template", "typedef", "using"]
            .contains(&token.text)
    };

    Some(match tokens {
        [first, rest @ ..] if [";", "}", ")", "]"].contains(&first.text) => rest,
        [_, colon, rest @ ..] if colon.is(":") => rest,
        [first, second, ..] if first.is("[") && second.is("[") => after_group(0),
        [first, second, ..]
            if first.is("template") && !second.is("<") || second.is("template") && first.is("extern") =>
        {
            after_statement(tokens)
        }
        [first, ..] if first.is("static_assert") => after_statement(tokens),
        [first, second, ..]
            if first.is("inline") && second.is("namespace")
                || is_macro(first) && starts_declaration(second) =>
        {
            &tokens[1..]
        }
        [first, open, ..]
            if is_macro(first)
                && open.is("(")
                && after_group(1).first().is_some_and(|next| {
                    next.is_name() && !["const", "final", "noexcept", "override", "try"].contains(&next.text)
                }) =>
        {
            after_group(1)
        }
        // Objective-C's classes.
        [at, word, ..] if at.is("@") && (word.is("interface") || word.is("implementation")) => tokens
            .windows(2)
            .position(|pair| pair[0].is("@") && pair[1].is("end"))
            .map_or(&[], |end| &tokens[end + 2..]),
        _ => return None,
    })
}

/// Takes the first declaration, and returns what follows it too.
fn cut(mut tokens: Tokens<'_>) -> (Declaration<'_>, Tokens<'_>) {
    let mut templates = Vec::new();
    while tokens.first().is_some_and(|first| first.is("template"))
        && let Some(close) = tokens::closing_angle(tokens, 1)
    {
        templates.push(parameters(&tokens[2..close], true));
        tokens = &tokens[close + 1..];
    }

    let mut has_parameters = false;
    let mut has_value = false;
    let mut has_initialisers = false;
    for at in tokens::outermost(tokens) {
        let before = at.checked_sub(1).map(|before| &tokens[before]);
        match tokens[at].text {
            ";" => return (Declaration { templates, head: &tokens[..at], body: None }, &tokens[at + 1..]),
            "(" => has_parameters = true,
            "=" => has_value |= before.is_none_or(|before| !before.is("operator")),
            ":" => has_initialisers = has_parameters,
            "{" if has_value
                || has_initialisers && before.is_some_and(|before| before.is_name() || before.is(">")) => {}
            "{" if has_parameters || opens_scope(&tokens[..at]) => {
                let end = tokens::closing(tokens, at) + 1;
                return (
                    Declaration { templates, head: &tokens[..at], body: Some(&tokens[at..end]) },
                    &tokens[end..],
                );
            }
            _ => {}
        }
    }
    (Declaration { templates, head: &[], body: None }, &[])
}

fn opens_scope(head: Tokens<'_>) -> bool {
    head.last().is_none_or(|last| last.kind == TokenKind::Text) || keyword(head).is_some()
}

/// The position of the word that says which kind of scope a head opens.
fn keyword(head: Tokens<'_>) -> Option<usize> {
    let position = head
        .iter()
        .take(3)
        .position(|token| ["class", "enum", "namespace", "struct", "union"].contains(&token.text))?;
    let name = &head[..tokens::find(head, ":").unwrap_or(head.len())];
    if tokens::find(name, "(").is_some() { None } else { Some(position) }
}

/// The last path among some tokens, without `final`.
fn last_path(mut tokens: Tokens<'_>) -> Vec<Segment<'_>> {
    let mut last = Vec::new();
    while !tokens.is_empty() {
        let (path, length) = tokens::path(tokens);
        if path.first().is_some_and(|first| !["class", "final", "struct"].contains(&first.name)) {
            last = path;
        }
        tokens = &tokens[length.max(1)..];
    }
    last
}

impl<'a> Outliner<'a> {
    fn declarations(&mut self, mut tokens: Tokens<'a>) -> Result<()> {
        while !tokens.is_empty() {
            if let Some(rest) = after_noise(tokens) {
                tokens = rest;
                continue;
            }

            let (declaration, rest) = cut(tokens);
            tokens = rest;
            let head = declaration.head;
            match (head.first().map(|first| first.text), keyword(head), declaration.body) {
                (Some("friend"), _, None) => {}
                (Some("friend"), ..) => {
                    let class = self.scope;
                    self.scope = self.program[class].parent.unwrap_or(class);
                    self.function_or_variables(declaration);
                    self.scope = class;
                }
                (Some("using"), ..) => self.using(declaration),
                (_, Some(at), Some(body)) if head[at].is("namespace") => {
                    self.namespace(&head[at + 1..], body)?;
                }
                (Some("namespace"), _, None) if head.len() > 3 => {
                    self.declare(&head[1], head[1].text, Item::Import(&head[3..]));
                }
                (first, Some(at), Some(body)) => {
                    let scope = self.class(declaration, at, body)?;

                    // In `typedef struct { .. } name;` the name follows the body.
                    if first == Some("typedef")
                        && let Some(name) = rest.first()
                        && name.is_name()
                    {
                        self.declare(name, name.text, Item::Scope(scope));
                        let scope = &mut self.program.scopes[scope.0];
                        if scope.name.is_empty() {
                            scope.name = name.text;
                        }
                    }
                }
                (Some("typedef"), ..) => self.typedef(&head[1..]),
                (_, Some(at), None) if head.len() == at + 2 => {
                    if !declaration.templates.is_empty() {
                        self.class(declaration, at, &[])?;
                    }
                }
                (Some("extern") | None, _, Some(body)) if head.len() <= 2 => self.inside(self.scope, body)?,
                _ => self.function_or_variables(declaration),
            }
        }
        Ok(())
    }

    /// Reads what is between some braces.
    fn inside(&mut self, scope: ScopeId, body: Tokens<'a>) -> Result<()> {
        let [open, inside @ .., close] = body else { return Ok(()) };
        if self.depth == MAX_DEPTH {
            let cause = format_args!("scopes nest deeper than the limit of {MAX_DEPTH}");
            return Err(self.program.source.error(open, cause));
        }

        let outer = std::mem::replace(&mut self.scope, scope);
        self.program.namespaces.push((self.program.position(open), scope));
        self.depth += 1;
        self.declarations(inside)?;
        self.depth -= 1;
        self.program.namespaces.push((self.program.position(close), outer));
        self.scope = outer;
        Ok(())
    }

    fn namespace(&mut self, names: Tokens<'a>, body: Tokens<'a>) -> Result<()> {
        let mut scope = self.scope;
        for name in names.iter().filter(|name| name.is_name()) {
            scope = self.scope_in(scope, name.text, None).unwrap_or_else(|| {
                let added =
                    self.add_scope(Scope { name: name.text, parent: Some(scope), ..Scope::default() });
                let declared = Declared { item: Item::Scope(added), file: name.file, is_internal: false };
                self.program.scopes[scope.0].names.entry(name.text).or_default().push(declared);
                added
            });
        }

        let was_unnamed = self.is_unnamed;
        self.is_unnamed |= names.is_empty();
        self.inside(scope, body)?;
        self.is_unnamed = was_unnamed;
        Ok(())
    }

    fn using(&mut self, Declaration { mut templates, head, .. }: Declaration<'a>) {
        match head {
            [_, word, path @ ..] if word.is("namespace") => {
                let usings = &mut self.program.scopes[self.scope.0].usings;
                let is_same_path = |known: &Tokens<'_>| {
                    known.iter().map(|token| token.text).eq(path.iter().map(|token| token.text))
                };
                if !usings.iter().any(is_same_path) {
                    usings.push(path);
                }
            }
            [_, name, equals, ty @ ..] if equals.is("=") => {
                self.declare(name, name.text, Item::Alias(ty, templates.pop().unwrap_or_default()));
            }
            // A class has its bases' members anyway.
            [_, .., name] if self.program[self.scope].kind == ScopeKind::Namespace => {
                self.declare(name, name.text, Item::Import(&head[1..]));
            }
            _ => {}
        }
    }

    fn typedef(&mut self, tokens: Tokens<'a>) {
        if let [ty @ .., last, name] = tokens
            && name.is_name()
            && !last.is(name.text)
        {
            self.declare(name, name.text, Item::Alias(&tokens[..=ty.len()], Vec::new()));
        }
    }

    /// A class or an enum, whose keyword is at a position of its head. A template's may be without a body.
    fn class(
        &mut self,
        Declaration { mut templates, head, .. }: Declaration<'a>,
        at: usize,
        body: Tokens<'a>,
    ) -> Result<ScopeId> {
        let colon = tokens::find(head, ":").filter(|&colon| colon > at).unwrap_or(head.len());
        let mut path = last_path(&head[at + 1..colon]);
        let Segment { name, arguments } = path.pop().unwrap_or(Segment { name: "", arguments: None });
        let parent = self.scope_at(&path, head[at].file).unwrap_or(self.scope);
        let known = self.scope_in(parent, name, Some(head[at].file));
        if body.is_empty()
            && let Some(known) = known
        {
            return Ok(known);
        }

        let kind = if head[at].is("enum") { ScopeKind::Enum } else { ScopeKind::Class };
        let bases = match head.get(colon + 1..) {
            Some(list) if kind == ScopeKind::Class => tokens::split(list),
            _ => Vec::new(),
        };

        let scope = Scope {
            name,
            parent: Some(parent),
            kind,
            place: Some(&head[at]),
            file: head[at].file,
            is_defined: !body.is_empty(),
            bases,
            template: templates.pop().unwrap_or_default(),
            pattern: arguments,
            ..Scope::default()
        };
        let id = self.place_class(scope, known, &head[at]);

        if kind == ScopeKind::Enum {
            let is_scoped = head.get(at + 1).is_some_and(|word| word.is("class") || word.is("struct"));
            self.enumerators(id, body, is_scoped);
        } else {
            // The members of an unnamed union are its parent's.
            self.inside(if name.is_empty() && head[at].is("union") { self.scope } else { id }, body)?;
        }
        Ok(id)
    }

    /// `known` is an earlier scope of its name, which it may complete or specialise.
    fn place_class(&mut self, mut scope: Scope<'a>, known: Option<ScopeId>, at: &'a Token<'a>) -> ScopeId {
        match known {
            Some(template) if scope.pattern.is_some() => {
                let id = self.add_scope(scope);
                self.program.scopes[template.0].specialisations.push(id);
                id
            }
            Some(id) if !self.program[id].is_defined && self.program[id].kind == scope.kind => {
                let earlier = &mut self.program.scopes[id.0];
                scope.specialisations = std::mem::take(&mut earlier.specialisations);
                for (parameter, declared) in scope.template.iter_mut().zip(&earlier.template) {
                    if !declared.default.is_empty() {
                        parameter.default = declared.default;
                    }
                }
                *earlier = scope;
                id
            }
            _ => {
                let name = scope.name;
                let parent = scope.parent.unwrap_or(self.scope);
                let id = self.add_scope(scope);
                self.declare_in(parent, at, name, Item::Scope(id), false);
                id
            }
        }
    }

    fn enumerators(&mut self, id: ScopeId, body: Tokens<'a>, is_scoped: bool) {
        for (position, part) in tokens::split(tokens::inside(body, 0)).into_iter().enumerate() {
            let value = tokens::find(part, "=").map_or(&[][..], |equals| &part[equals + 1..]);
            self.program.scopes[id.0].enumerators.push((&part[0], value));
            self.declare_in(id, &part[0], part[0].text, Item::Enumerator(id, position), false);
            if !is_scoped {
                self.declare(&part[0], part[0].text, Item::Enumerator(id, position));
            }
        }
    }

    fn add_scope(&mut self, scope: Scope<'a>) -> ScopeId {
        self.program.scopes.push(scope);
        ScopeId(self.program.scopes.len() - 1)
    }

    fn declare(&mut self, at: &Token<'a>, name: &'a str, item: Item<'a>) {
        self.declare_in(self.scope, at, name, item, false);
    }

    /// Of what a compiled file declares, other files can use only functions and variables that aren't `static`.
    fn declare_in(&mut self, scope: ScopeId, at: &Token<'a>, name: &'a str, item: Item<'a>, is_linked: bool) {
        let is_in_class = self.program[scope].kind != ScopeKind::Namespace;
        let is_internal = self.program.file(at).is_unit && !is_in_class && (self.is_unnamed || !is_linked);
        self.program.scopes[scope.0].names.entry(name).or_default().push(Declared {
            item,
            file: at.file,
            is_internal,
        });
    }

    /// The latest scope of a name right inside another, as a file sees it.
    fn scope_in(&self, outer: ScopeId, name: &str, file: Option<u32>) -> Option<ScopeId> {
        if name.is_empty() {
            return None;
        }

        for declared in self.program[outer].names.get(name)?.iter().rev() {
            let is_visible = !declared.is_internal || Some(declared.file) == file;
            if is_visible && let Item::Scope(id) = declared.item {
                return Some(id);
            }
        }
        None
    }

    /// The scope that the qualifier of a definition's name means.
    fn scope_at(&self, path: &[Segment<'a>], file: u32) -> Option<ScopeId> {
        let around = std::iter::successors(Some(self.scope), |&inner| self.program[inner].parent);
        let descend = |start: ScopeId, path: &[Segment<'a>]| {
            path.iter().try_fold(start, |outer, segment| self.scope_in(outer, segment.name, Some(file)))
        };
        let used = around.clone().flat_map(|scope| &self.program[scope].usings);
        let used =
            used.filter_map(|using| around.clone().find_map(|start| descend(start, &tokens::path(using).0)));
        around.clone().chain(used).find_map(|start| descend(start, path))
    }
}
