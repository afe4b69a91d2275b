//! Holds what is known of a C++ program while it is read, and numbers its routines and sites for the engine.

use std::rc::Rc;

use opsheet_base::{Result, paths};
use opsheet_engine::form::Body;
use opsheet_engine::{FunctionId, Site, Symbol};
use opsheet_source::cpp::{self, Names, Node, Parser, Program, Token, Ty};
use rustc_hash::{FxHashMap, FxHashSet};
use typed_arena::Arena;

use super::routines::{Instance, Routine, Span, Variant};
use super::vocabulary::Vocabulary;
use crate::comments;
use crate::language::Place;
use crate::named::RegistryPatterns;
use crate::read::Request;

pub(super) struct Cpp<'r, 'a> {
    pub(super) program: &'a Program<'a>,
    pub(super) names: Names<'a>,
    pub(super) request: Request<'r>,
    pub(super) named: RegistryPatterns<'r>,
    pub(super) vocabulary: Vocabulary<'a>,
    /// Each routine with its body, once that has been lowered.
    pub(super) routines: Vec<(Routine<'a>, Option<Rc<Body>>)>,
    pub(super) numbers: FxHashMap<Routine<'a>, FunctionId>,
    /// How often each function has been lowered.
    pub(super) instances: FxHashMap<cpp::FunctionId, usize>,
    /// The types of objects, by their symbols.
    pub(super) classes: Vec<(Ty<'a>, Variant)>,
    pub(super) symbols: FxHashMap<(Ty<'a>, Variant), Symbol>,
    /// The variant for which registrations are being read.
    pub(super) variant: Variant,
    /// Whether registrations are still being read, and no operator's code yet.
    pub(super) is_searching: bool,
    parser: Parser,
    nodes: &'r Arena<Vec<Node<'a>>>,
    parsed: FxHashMap<(Span<'a>, bool), &'r [Node<'a>]>,
    /// The tokens of each site, and whether the site means their negation.
    pub(super) sites: Vec<(Span<'a>, bool)>,
    /// The sites that are what a `switch` chooses by, and not a test.
    pub(super) switches: FxHashSet<Site>,
    site_numbers: FxHashMap<(Span<'a>, bool), Site>,
    /// Each file as results name it, once it has been asked for.
    shown_files: FxHashMap<u32, String>,
}

impl<'r, 'a> Cpp<'r, 'a> {
    pub(super) fn new(
        program: &'a Program<'a>,
        request: Request<'r>,
        nodes: &'r Arena<Vec<Node<'a>>>,
    ) -> Result<Self> {
        for file in program.source.files.iter().filter(|file| file.is_listed) {
            for comment in &file.comments {
                comments::parse(comment.text).map_err(|error| error.at(&file.path, comment.line as usize))?;
            }
        }

        Ok(Self {
            program,
            names: Names::new(program),
            request,
            named: RegistryPatterns::new(request.registry),
            vocabulary: Vocabulary::new(program),
            routines: Vec::new(),
            numbers: FxHashMap::default(),
            instances: FxHashMap::default(),
            classes: Vec::new(),
            symbols: FxHashMap::default(),
            variant: 0,
            is_searching: true,
            parser: Parser::default(),
            nodes,
            parsed: FxHashMap::default(),
            sites: vec![(Span(&[]), false)],
            switches: FxHashSet::default(),
            site_numbers: FxHashMap::default(),
            shown_files: FxHashMap::default(),
        })
    }

    pub(super) fn parse_body(&mut self, tokens: &'a [Token<'a>]) -> &'r Node<'a> {
        let parse = || &self.nodes.alloc(vec![self.parser.body(tokens)])[..];
        &self.parsed.entry((Span(tokens), true)).or_insert_with(parse)[0]
    }

    pub(super) fn parse_expressions(&mut self, tokens: &'a [Token<'a>]) -> &'r [Node<'a>] {
        if tokens.is_empty() {
            return &[];
        }
        self.parsed
            .entry((Span(tokens), false))
            .or_insert_with(|| self.nodes.alloc(self.parser.expressions(tokens)))
    }

    pub(super) fn site(&mut self, tokens: &'a [Token<'a>], is_negated: bool) -> Site {
        *self.site_numbers.entry((Span(tokens), is_negated)).or_insert_with_key(|&key| {
            self.sites.push(key);
            Site(self.sites.len() - 1)
        })
    }

    pub(super) fn place_of(&mut self, token: &Token<'a>) -> Place {
        let shown = self
            .shown_files
            .entry(token.file)
            .or_insert_with(|| paths::relative(&self.program.file(token).path, self.request.base));
        Place { file: shown.clone(), line: token.line as usize, dependency: None }
    }

    pub(super) fn instance(&self, function: FunctionId) -> Option<&Instance<'a>> {
        if let Routine::Function(instance) = &self.routines[function.0].0 { Some(instance) } else { None }
    }

    /// The token that names a routine, and the path of that name.
    pub(super) fn name_of(&self, function: FunctionId) -> (Option<&'a Token<'a>>, Vec<String>) {
        match &self.routines[function.0].0 {
            Routine::Function(Instance { function, .. }) => {
                let function = &self.program[*function];
                (Some(function.place), self.program.path(function.scope, function.name))
            }
            Routine::Implicit(Ty::Class(scope, _), _) | Routine::Construction(Ty::Class(scope, _), _) => {
                (self.program[*scope].place, self.program.path(*scope, ""))
            }
            Routine::Constant(id, _) => (
                Some(self.program[*id].name),
                self.program.path(self.program[*id].scope, self.program[*id].name.text),
            ),
            Routine::Expressions(span, _) => (span.0.first(), vec!["registration".to_owned()]),
            _ => (None, Vec::new()),
        }
    }
}
