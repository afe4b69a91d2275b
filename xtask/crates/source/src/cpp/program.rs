//! A program's declarations as plain data. Types and code stay tokens.

use std::ops::Index;

use rustc_hash::FxHashMap;

use super::{File, Preprocessed, Token};

/// A namespace, class or enum.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ScopeId(pub(super) usize);

/// A function's declaration or definition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FunctionId(pub(super) usize);

/// A variable or a field.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct VariableId(pub(super) usize);

/// All that a program declares.
pub struct Program<'a> {
    /// Its tokens and files.
    pub source: &'a Preprocessed<'a>,
    pub(super) scopes: Vec<Scope<'a>>,
    pub(super) functions: Vec<Function<'a>>,
    pub(super) variables: Vec<Variable<'a>>,
    /// The positions of the tokens from which each namespace holds.
    pub(super) namespaces: Vec<(usize, ScopeId)>,
}

/// A namespace, class or enum.
#[derive(Default)]
pub struct Scope<'a> {
    /// It is empty if there is none.
    pub name: &'a str,
    /// Only the global namespace has none.
    pub parent: Option<ScopeId>,
    /// What it is.
    pub kind: ScopeKind,
    /// The token of its keyword.
    pub place: Option<&'a Token<'a>>,
    /// The file that defines it.
    pub file: u32,
    /// The fields of a class, in their order.
    pub fields: Vec<VariableId>,
    /// The names of an enum, each with the expression of its value.
    pub enumerators: Vec<(&'a Token<'a>, &'a [Token<'a>])>,
    pub(super) is_defined: bool,
    pub(super) names: FxHashMap<&'a str, Vec<Declared<'a>>>,
    /// The namespaces that it uses.
    pub(super) usings: Vec<&'a [Token<'a>]>,
    pub(super) bases: Vec<&'a [Token<'a>]>,
    pub(super) template: Vec<Parameter<'a>>,
    /// The arguments for which it specialises a template.
    pub(super) pattern: Option<&'a [Token<'a>]>,
    pub(super) specialisations: Vec<ScopeId>,
}

/// What a scope is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are the language's")]
pub enum ScopeKind {
    #[default]
    Namespace,
    Class,
    Enum,
}

/// What a name is declared as, and where.
pub(super) struct Declared<'a> {
    pub(super) item: Item<'a>,
    pub(super) file: u32,
    /// Whether no other compiled file sees it.
    pub(super) is_internal: bool,
}

/// What a name is declared as.
pub enum Item<'a> {
    /// A namespace, class or enum.
    Scope(ScopeId),
    /// A function.
    Function(FunctionId),
    /// A variable.
    Variable(VariableId),
    /// One of an enum's names, by its position.
    Enumerator(ScopeId, usize),
    /// Another name of a type, with the parameters of its template.
    Alias(&'a [Token<'a>], Vec<Parameter<'a>>),
    /// What a path means, as `using a::b` and `namespace a = b` say.
    Import(&'a [Token<'a>]),
}

/// A function's declaration or definition.
pub struct Function<'a> {
    /// A constructor has its class's. An operator's is like `operator()`.
    pub name: &'a str,
    /// The token of its name.
    pub place: &'a Token<'a>,
    /// Its class or namespace.
    pub scope: ScopeId,
    /// Its result's type, with any words such as `static`.
    pub result: &'a [Token<'a>],
    /// Its parameters.
    pub parameters: Vec<Parameter<'a>>,
    /// Whether it takes more arguments than those.
    pub is_variadic: bool,
    /// What follows the parameters, such as `const override`.
    pub qualifiers: &'a [Token<'a>],
    /// What a constructor has after its colon.
    pub initialisers: &'a [Token<'a>],
    /// Its body with the braces.
    pub body: Option<&'a [Token<'a>]>,
    pub(super) template: Vec<Parameter<'a>>,
    /// The arguments for which it specialises a template.
    pub(super) pattern: Option<&'a [Token<'a>]>,
    /// Outside its class's template: the parameters that it gives that, and the class's arguments.
    pub(super) owner: Option<(Vec<Parameter<'a>>, &'a [Token<'a>])>,
}

/// A parameter of a function or a template.
#[derive(Clone)]
pub struct Parameter<'a> {
    /// It is empty if there is none.
    pub name: &'a str,
    /// Its type, or `typename` for a template's.
    pub ty: &'a [Token<'a>],
    /// It is empty if there is none.
    pub default: &'a [Token<'a>],
}

/// A variable or a field.
pub struct Variable<'a> {
    /// The token of its name.
    pub name: &'a Token<'a>,
    /// Its class or namespace.
    pub scope: ScopeId,
    /// Its type, with any words such as `static`.
    pub ty: &'a [Token<'a>],
    /// Whether brackets follow its name.
    pub is_array: bool,
    /// Its initialiser without `=`. It is empty if there is none.
    pub value: &'a [Token<'a>],
}

impl ScopeId {
    /// The global namespace.
    pub const GLOBAL: Self = Self(0);
}

impl<'a> Program<'a> {
    /// The file of a token.
    pub fn file(&self, token: &Token<'_>) -> &'a File<'a> {
        &self.source.files[token.file as usize]
    }

    /// Every function, in the order of the source.
    pub fn functions(&self) -> impl Iterator<Item = (FunctionId, &Function<'a>)> {
        (0..).map(FunctionId).zip(&self.functions)
    }

    /// Every variable outside functions, in the order of the source.
    pub fn variables(&self) -> impl Iterator<Item = (VariableId, &Variable<'a>)> {
        (0..).map(VariableId).zip(&self.variables)
    }

    /// Every namespace, class and enum.
    pub fn scopes(&self) -> impl Iterator<Item = (ScopeId, &Scope<'a>)> {
        (0..).map(ScopeId).zip(&self.scopes)
    }

    /// The position of one of the program's tokens.
    pub fn position(&self, token: &Token<'_>) -> usize {
        std::ptr::from_ref(token).addr().wrapping_sub(self.source.tokens.as_ptr().addr())
            / size_of::<Token<'_>>()
    }

    /// The namespace around a position.
    pub fn namespace_at(&self, position: usize) -> ScopeId {
        let passed = self.namespaces.partition_point(|&(start, _)| start <= position);
        self.namespaces[..passed].last().map_or(ScopeId::GLOBAL, |&(_, scope)| scope)
    }

    /// The functions whose names are among some positions.
    pub fn functions_in(
        &self,
        positions: &std::ops::Range<usize>,
    ) -> impl Iterator<Item = FunctionId> + use<> {
        let count_before =
            |bound| self.functions.partition_point(|function| self.position(function.place) < bound);
        (count_before(positions.start)..count_before(positions.end)).map(FunctionId)
    }

    /// A name's qualified path, outermost scope first.
    pub fn path(&self, scope: ScopeId, name: &str) -> Vec<String> {
        let scopes = std::iter::successors(Some(scope), |&inner| self[inner].parent);
        let mut path: Vec<_> = [name]
            .into_iter()
            .chain(scopes.map(|id| self[id].name))
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect();
        path.reverse();
        path
    }

    /// The declarations of a function's name in its scope, itself included.
    pub fn siblings(&self, id: FunctionId) -> impl Iterator<Item = &Function<'a>> {
        let named = self[self[id].scope].names.get(self[id].name).into_iter().flatten();
        let functions = named.filter_map(|declared| {
            if let Item::Function(other) = declared.item { Some(&self[other]) } else { None }
        });
        functions.filter(move |other| other.parameters.len() == self[id].parameters.len())
    }

    /// Whether a function, or its declaration, has a word such as `static` or `override`.
    pub fn is_marked(&self, id: FunctionId, word: &str) -> bool {
        self.siblings(id)
            .any(|function| function.result.iter().chain(function.qualifiers).any(|token| token.is(word)))
    }

    /// A parameter's default, which only the declaration may have.
    pub fn default(&self, id: FunctionId, position: usize) -> Option<&'a [Token<'a>]> {
        self.siblings(id)
            .map(|function| function.parameters[position].default)
            .find(|default| !default.is_empty())
    }
}

impl<'a> Index<ScopeId> for Program<'a> {
    type Output = Scope<'a>;

    fn index(&self, id: ScopeId) -> &Scope<'a> {
        &self.scopes[id.0]
    }
}

impl<'a> Index<FunctionId> for Program<'a> {
    type Output = Function<'a>;

    fn index(&self, id: FunctionId) -> &Function<'a> {
        &self.functions[id.0]
    }
}

impl<'a> Index<VariableId> for Program<'a> {
    type Output = Variable<'a>;

    fn index(&self, id: VariableId) -> &Variable<'a> {
        &self.variables[id.0]
    }
}
