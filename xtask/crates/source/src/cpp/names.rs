//! Resolves a name in the scopes around it, in a class's bases, and in the specialisation for a template's arguments.

mod overloads;
mod written;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::program::{Declared, FunctionId, Item, Program, ScopeId, ScopeKind, VariableId};
use super::tokens::{self, Segment, Token};
use super::types::{self, Bindings, Ty};
pub use overloads::Overloads;

/// The longest chain of aliases, bases and arguments that is followed. Past it, a name isn't resolved.
const MAX_DEPTH: usize = 60;
/// A name isn't resolved if that takes more steps. A template may have itself among its bases, with other arguments.
const MAX_STEPS: usize = 5000;

/// Resolves the names of one program, on one thread.
pub struct Names<'a> {
    /// The program.
    pub program: &'a Program<'a>,
    classes: RefCell<FxHashMap<Ty<'a>, Rc<Class<'a>>>>,
    /// The namespaces that each one uses.
    usings: RefCell<FxHashMap<ScopeId, Rc<[ScopeId]>>>,
    depth: Cell<usize>,
    steps: Cell<usize>,
}

/// A class for some arguments.
struct Class<'a> {
    inside: Context<'a>,
    bases: Vec<Ty<'a>>,
}

/// Where a name is written.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Context<'a> {
    /// The innermost class or namespace.
    pub scope: ScopeId,
    /// The file.
    pub file: u32,
    /// The type of that class, with its arguments.
    pub class: Option<Ty<'a>>,
    pub(super) bindings: Rc<Bindings<'a>>,
}

/// What a name means.
#[derive(Debug, Clone)]
pub enum Meaning<'a> {
    /// A type, or the value of a template's parameter.
    Type(Ty<'a>),
    /// A namespace.
    Namespace(ScopeId),
    /// Some functions.
    Functions(Overloads<'a>),
    /// A variable or a field, with where it is declared.
    Variable(VariableId, Context<'a>),
    /// One of an enum's names, by its position.
    Enumerator(ScopeId, usize),
    /// Something that the program doesn't declare, by its last name and its template's arguments.
    Foreign(&'a str, Vec<Ty<'a>>),
}

impl<'a> Context<'a> {
    /// A context outside any template.
    pub fn new(scope: ScopeId, file: u32) -> Self {
        Self { scope, file, class: None, bindings: Rc::default() }
    }

    /// Binds a template parameter's name to a type.
    pub fn bind(&mut self, name: &'a str, ty: Ty<'a>) {
        Rc::make_mut(&mut self.bindings).push((name, ty));
    }

    pub(super) fn with(&self, more: Bindings<'a>) -> Self {
        let mut context = self.clone();
        Rc::make_mut(&mut context.bindings).extend(more);
        context
    }
}

impl<'a> Names<'a> {
    /// Creates a resolver with empty caches.
    pub fn new(program: &'a Program<'a>) -> Self {
        Self {
            program,
            classes: RefCell::default(),
            usings: RefCell::default(),
            depth: Cell::new(0),
            steps: Cell::new(0),
        }
    }

    /// What the path means with which some tokens start.
    pub fn resolve(&self, tokens: &'a [Token<'a>], context: &Context<'a>) -> Meaning<'a> {
        let mut meaning = None;
        if tokens.first().is_some_and(|first| first.is("::")) {
            meaning = Some(Meaning::Namespace(ScopeId::GLOBAL));
        }

        for Segment { name, arguments } in tokens::path(tokens).0 {
            let arguments = arguments.map(|list| self.deeper(|| self.arguments(list, context)));
            let given = arguments.as_deref();
            let found = self.deeper(|| match &meaning {
                None => self.unqualified(name, given, context),
                Some(Meaning::Namespace(scope)) => self.in_namespace(*scope, name, given, context.file),
                Some(Meaning::Type(Ty::Unknown | Ty::Open(_))) => Some(Meaning::Type(Ty::Unknown)),
                Some(Meaning::Type(ty)) => self.member(ty, name, given),
                Some(Meaning::Foreign(outer, arguments))
                    if !arguments.is_empty() && (name == "type" || name == "value") =>
                {
                    let ty = types::foreign(outer, arguments.clone());
                    let is_unevaluated = matches!(&ty, Ty::Named(same, _) if same == outer);
                    Some(Meaning::Type(if is_unevaluated { Ty::Unknown } else { ty }))
                }
                Some(_) => None,
            });

            meaning = Some(found.unwrap_or_else(|| {
                match types::foreign(name, arguments.clone().unwrap_or_default()) {
                    constant @ Ty::Constant(_) if name.ends_with("_v") => Meaning::Type(constant),
                    _ => Meaning::Foreign(name, arguments.unwrap_or_default()),
                }
            }));
        }
        meaning.unwrap_or(Meaning::Type(Ty::Unknown))
    }

    /// The functions of a name in the namespaces of some arguments' classes.
    pub fn beside(&self, name: &'a str, arguments: &[Ty<'a>], file: u32) -> Option<Overloads<'a>> {
        arguments.iter().find_map(|ty| {
            let Ty::Class(class, _) = ty.pointee() else { return None };
            match self.in_namespace(self.program[*class].parent?, name, None, file)? {
                Meaning::Functions(overloads) => Some(overloads),
                _ => None,
            }
        })
    }

    /// A member of a class, of its bases, or of an enum.
    pub fn member(&self, ty: &Ty<'a>, name: &'a str, arguments: Option<&[Ty<'a>]>) -> Option<Meaning<'a>> {
        if let Ty::Enum(scope) = ty {
            return self.in_namespace(*scope, name, arguments, self.program[*scope].file);
        }

        let class = self.class(ty)?;
        if self.program[class.inside.scope].name == name {
            let Ty::Class(template, _) = ty else { return None };
            return Some(Meaning::Type(
                arguments.map_or_else(|| ty.clone(), |given| self.instance(*template, given)),
            ));
        }

        let inherited =
            || class.bases.iter().find_map(|base| self.deeper(|| self.member(base, name, arguments)));
        self.declared_member(ty, name, arguments).or_else(inherited)
    }

    /// The constructors of a class.
    pub fn constructors(&self, ty: &Ty<'a>) -> Option<Overloads<'a>> {
        match self.declared_member(ty, self.name_of(ty), None)? {
            Meaning::Functions(overloads) => Some(overloads),
            _ => None,
        }
    }

    /// The context inside a class, in the specialisation for its arguments.
    pub fn inside(&self, ty: &Ty<'a>) -> Option<Context<'a>> {
        Some(self.class(ty)?.inside.clone())
    }

    /// The direct bases of a class.
    pub fn bases(&self, ty: &Ty<'a>) -> Vec<Ty<'a>> {
        self.class(ty).map(|class| class.bases.clone()).unwrap_or_default()
    }

    /// A class and all of its bases, nearest first.
    pub fn lineage(&self, ty: &Ty<'a>) -> Vec<Ty<'a>> {
        let mut all = vec![ty.clone()];
        for position in 0..MAX_DEPTH {
            let Some(next) = all.get(position) else { break };
            for base in self.bases(next) {
                if !all.contains(&base) {
                    all.push(base);
                }
            }
        }
        all
    }

    /// The names of the methods of a class and its bases, each with one of its declarations, sorted.
    pub fn methods(&self, ty: &Ty<'a>) -> Vec<(&'a str, FunctionId)> {
        let scopes =
            self.lineage(ty).into_iter().filter_map(|class| self.inside(&class)).map(|inside| inside.scope);
        let declared = scopes.flat_map(|scope| self.program[scope].names.values()).flatten();
        let functions = declared.filter_map(|declaration| {
            if let Item::Function(id) = declaration.item { Some((self.program[id].name, id)) } else { None }
        });
        let mut methods: Vec<_> = functions.collect();
        methods.sort_by_key(|&(name, id)| (name, id.0));
        methods
    }

    /// Takes one more step, unless a limit is reached.
    pub(super) fn deeper<T: Default>(&self, step: impl FnOnce() -> T) -> T {
        let depth = self.depth.get();
        self.steps.set(if depth == 0 { 0 } else { self.steps.get() + 1 });
        if depth == MAX_DEPTH || self.steps.get() > MAX_STEPS {
            return T::default();
        }

        self.depth.set(depth + 1);
        let result = step();
        self.depth.set(depth);
        result
    }

    fn unqualified(
        &self,
        name: &'a str,
        arguments: Option<&[Ty<'a>]>,
        context: &Context<'a>,
    ) -> Option<Meaning<'a>> {
        if let Some((_, bound)) = context.bindings.iter().rfind(|(known, _)| *known == name) {
            return Some(Meaning::Type(match (bound, arguments) {
                (Ty::Class(template, _), Some(given)) => self.instance(*template, given),
                _ => bound.clone(),
            }));
        }

        let mut scopes = std::iter::successors(Some(context.scope), |&inner| self.program[inner].parent);
        scopes.find_map(|scope| match (self.program[scope].kind, &context.class) {
            (ScopeKind::Class, Some(class)) if scope == context.scope => self.member(class, name, arguments),
            (ScopeKind::Class, _) => self.member(&Ty::Class(scope, Rc::default()), name, arguments),
            _ => self.in_namespace(scope, name, arguments, context.file),
        })
    }

    fn in_namespace(
        &self,
        scope: ScopeId,
        name: &'a str,
        arguments: Option<&[Ty<'a>]>,
        file: u32,
    ) -> Option<Meaning<'a>> {
        let declared = |scope: ScopeId| {
            self.meaning(self.program[scope].names.get(name)?, arguments, &Context::new(scope, file))
        };
        declared(scope).or_else(|| self.used(scope).iter().find_map(|&used| declared(used)))
    }

    fn used(&self, scope: ScopeId) -> Rc<[ScopeId]> {
        if let Some(known) = self.usings.borrow().get(&scope) {
            return Rc::clone(known);
        }

        // Their own paths are resolved without them.
        self.usings.borrow_mut().insert(scope, Rc::default());
        let namespaces = self.program[scope].usings.iter().filter_map(|path| {
            match self.resolve(path, &Context::new(scope, path.first()?.file)) {
                Meaning::Namespace(used) => Some(used),
                _ => None,
            }
        });

        let used: Rc<[ScopeId]> = namespaces.collect();
        self.usings.borrow_mut().insert(scope, Rc::clone(&used));
        used
    }

    /// A member that a class declares itself. What is defined outside a specialisation is kept with the template.
    fn declared_member(
        &self,
        ty: &Ty<'a>,
        name: &'a str,
        arguments: Option<&[Ty<'a>]>,
    ) -> Option<Meaning<'a>> {
        let Ty::Class(template, _) = ty else { return None };
        let inside = &self.class(ty)?.inside;
        let mut meaning = self.meaning(self.program[inside.scope].names.get(name)?, arguments, inside)?;
        if let Meaning::Functions(overloads) = &mut meaning
            && inside.scope != *template
        {
            for declared in self.program[*template].names.get(name).into_iter().flatten() {
                if let Item::Function(id) = declared.item
                    && self.program[id].owner.is_some()
                {
                    overloads.functions.push(id);
                }
            }
        }
        Some(meaning)
    }

    /// Chooses among the declarations of one name, as the context's file sees them.
    fn meaning(
        &self,
        declared: &'a [Declared<'a>],
        arguments: Option<&[Ty<'a>]>,
        context: &Context<'a>,
    ) -> Option<Meaning<'a>> {
        let visible = || {
            declared.iter().filter(|declaration| !declaration.is_internal || declaration.file == context.file)
        };

        let functions: Vec<_> = visible()
            .filter_map(|declaration| if let Item::Function(id) = declaration.item { Some(id) } else { None })
            .collect();
        if !functions.is_empty() {
            return Some(Meaning::Functions(Overloads {
                functions,
                owner: context.clone(),
                arguments: arguments.unwrap_or_default().to_vec(),
            }));
        }

        // A definition goes before a mere declaration or an import, and the file's own before another's.
        let rank = |declaration: &&Declared<'_>| match declaration.item {
            Item::Import(_) => (false, false),
            Item::Variable(id) => (!self.program[id].value.is_empty(), declaration.file == context.file),
            _ => (true, declaration.file == context.file),
        };

        let chosen = visible().max_by_key(rank)?;
        let there = Context { file: chosen.file, ..context.clone() };
        Some(match &chosen.item {
            &Item::Scope(scope) => match (self.program[scope].kind, arguments) {
                (ScopeKind::Namespace, _) => Meaning::Namespace(scope),
                (ScopeKind::Enum, _) => Meaning::Type(Ty::Enum(scope)),
                (ScopeKind::Class, Some(given)) => Meaning::Type(self.instance(scope, given)),
                (ScopeKind::Class, None) => Meaning::Type(Ty::Class(scope, Rc::default())),
            },
            &Item::Variable(id) => Meaning::Variable(id, there),
            &Item::Enumerator(scope, position) => Meaning::Enumerator(scope, position),
            Item::Alias(ty, template) => {
                Meaning::Type(self.ty(ty, &self.bind(template, arguments.unwrap_or_default(), &there)))
            }
            Item::Import(path) => match (self.resolve(path, &there), arguments) {
                (Meaning::Type(Ty::Class(template, _)), Some(given)) => {
                    Meaning::Type(self.instance(template, given))
                }
                (Meaning::Foreign(..), _) => return None,
                (other, _) => other,
            },
            Item::Function(_) => return None,
        })
    }

    /// A class with all of its arguments.
    fn instance(&self, template: ScopeId, given: &[Ty<'a>]) -> Ty<'a> {
        let scope = &self.program[template];
        if given.len() >= scope.template.len() {
            return Ty::Class(template, given.into());
        }

        let bound =
            self.bind(&scope.template, given, &Context::new(scope.parent.unwrap_or(template), scope.file));
        let all = bound.bindings.iter().map(|(_, ty)| ty).filter(|ty| !matches!(ty, Ty::Pack(_)));
        Ty::Class(template, all.cloned().collect())
    }

    fn class(&self, ty: &Ty<'a>) -> Option<Rc<Class<'a>>> {
        let Ty::Class(template, arguments) = ty else { return None };
        if let Some(known) = self.classes.borrow().get(ty) {
            return Some(Rc::clone(known));
        }

        let around = |scope: ScopeId| {
            Context::new(self.program[scope].parent.unwrap_or(scope), self.program[scope].file)
        };

        let fitting = self.program[*template].specialisations.iter().filter_map(|&scope| {
            let mut bindings = types::open(&self.program[scope].template);
            let pattern = self.deeper(|| {
                self.arguments(
                    self.program[scope].pattern.unwrap_or_default(),
                    &around(scope).with(bindings.clone()),
                )
            });
            if !types::unify_all(&pattern, arguments, &mut bindings) {
                return None;
            }
            Some((scope, around(scope).with(bindings)))
        });

        let general =
            || (*template, self.bind(&self.program[*template].template, arguments, &around(*template)));
        let (scope, outside) =
            fitting.min_by_key(|(_, context)| context.bindings.len()).unwrap_or_else(general);

        let bases =
            self.program[scope].bases.iter().map(|base| self.deeper(|| self.ty(base, &outside))).collect();
        let class = Rc::new(Class { inside: Context { scope, class: Some(ty.clone()), ..outside }, bases });
        self.classes.borrow_mut().insert(ty.clone(), Rc::clone(&class));
        Some(class)
    }
}

/// Names without the words with which all of them start, such as `GGML_OP_` or `kTfLite`.
pub fn without_prefix<'n>(names: &[&'n str]) -> Vec<&'n str> {
    let [first, _, ..] = names else { return names.to_vec() };
    let is_boundary = |&end: &usize| {
        let Some(prefix) = first.get(..end) else { return false };
        let starts_word = |rest: &str| {
            !rest.is_empty()
                && (prefix.ends_with('_') || prefix.starts_with('k') && rest.starts_with(char::is_uppercase))
        };
        names.iter().all(|name| name.strip_prefix(prefix).is_some_and(starts_word))
    };
    let end = (1..first.len()).rfind(is_boundary).unwrap_or(0);
    names.iter().map(|name| &name[end..]).collect()
}
