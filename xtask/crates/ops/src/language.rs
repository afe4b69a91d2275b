//! Defines what each language must provide for reading operators, beyond the engine's `Frontend`.

use opsheet_base::Result;
use opsheet_engine::{Engine, Frontend, Function, FunctionId, Site, Value};

use crate::Kind;
use crate::named::RegistryPatterns;

pub(crate) trait Language: Frontend {
    /// The calls that the registry names, and which of them have been met.
    fn named(&self) -> &RegistryPatterns<'_>;

    /// The code at a path. Unless the path must be exact, a type may go by its name alone.
    fn handler(&mut self, path: &str, is_exact: bool) -> Result<Handler>;

    /// Says which operator is read next.
    fn start(&mut self, operator: &str);

    /// The methods through which the runtime uses a type or an object. A registered one may be used in more ways than one
    /// that an operator builds.
    fn run_methods(&mut self, object: &Value, is_registered: bool) -> Vec<RunMethod>;

    fn place(&mut self, site: Site) -> Place;

    /// The source of a test, or of its opposite.
    fn source(&mut self, site: Site, holds: bool) -> String;

    /// Whether a test is of what a downcast gives.
    fn tests_downcast(&self, _: Site) -> bool {
        false
    }

    /// Whether a test only compares the lengths of lists with other quantities of the node.
    fn compares_lengths(&self, _: Site) -> bool {
        false
    }

    /// Whether the language calls a method for a sign such as `+`.
    fn is_arithmetic(&self, _method: &str) -> bool {
        false
    }

    /// The string by which the receiver of a method call was looked up.
    fn key(&mut self, site: Site) -> Option<String>;

    /// What a comment says of the message at a site: `Some(None)` to hide it, or else its kind.
    #[expect(clippy::option_option, reason = "a comment may be missing, or hide")]
    fn comment(&mut self, site: Site) -> Option<Option<Kind>>;

    /// A function's name, after those of its modules and type.
    fn path(&mut self, function: FunctionId) -> Vec<String>;

    /// What is written between the parts of a path.
    fn separator(&self) -> &'static str;

    /// Where a function is, and its file's name in the package.
    fn definition(&mut self, function: FunctionId) -> (Place, String);

    /// The first error that was met while code was lowered.
    fn check(&mut self) -> Result<()>;
}

/// A line, as results name it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub(crate) file: String,
    pub(crate) line: usize,
    /// The crate that has it, unless that is the one being read.
    pub(crate) dependency: Option<String>,
}

/// Code that belongs to an operator.
#[derive(Clone)]
pub(crate) enum Code {
    /// A function that the runtime calls, or a type or object whose methods it calls.
    Value(Value),
    /// An expression that gives such a value.
    Computed(Function),
    /// One arm of a dispatcher.
    Arm(Dispatcher, usize),
}

/// A function that has an arm for each operator.
#[derive(Clone)]
pub(crate) struct Dispatcher {
    pub(crate) function: Function,
    /// Whether it is known which of its variables is the node, so that its parameters are other things.
    pub(crate) has_node: bool,
}

/// The code that a path in the registry names.
pub(crate) struct Handler {
    pub(crate) code: Vec<Code>,
    /// The path by which generated code can name it.
    pub(crate) path: Option<String>,
    /// What it demands of a build.
    pub(crate) features: Vec<String>,
}

/// A method that the runtime calls.
pub(crate) struct RunMethod {
    pub(crate) function: Function,
    pub(crate) name: String,
    /// A method without a receiver may be the object's constructor.
    pub(crate) has_receiver: bool,
}

/// The value of a function's call, outside any operator.
pub(crate) fn value_of(engine: &mut Engine, frontend: &mut dyn Frontend, function: Function) -> Value {
    engine.start(None);
    engine.run(frontend, function).value
}
