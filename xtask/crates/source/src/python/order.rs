//! The order in which Python runs a package's statements when it is imported.

use ruff_python_ast::Stmt;
use ruff_python_ast::statement_visitor::{StatementVisitor, walk_stmt};
use rustc_hash::FxHashMap;

use super::{Module, Tree};

/// The longest chain of imports that is followed. Deeper modules are ordered as if imported later. Python's own stack
/// ends sooner.
const MAX_DEPTH: usize = 1000;

/// When each line at a module's top runs.
pub struct ImportOrder<'a, 't> {
    tree: &'t Tree<'a>,
    /// For each module that has started, the lines from which it runs on, with the time of each.
    resumptions: FxHashMap<&'a str, Vec<(usize, usize)>>,
    clock: usize,
    /// The modules that are running, outermost first.
    running: Vec<&'a Module<'a>>,
}

impl<'a, 't> ImportOrder<'a, 't> {
    /// Imports the package of each module, and then the modules that this doesn't reach, in their order.
    pub fn new(tree: &'t Tree<'a>, modules: &[&'a Module<'a>]) -> Self {
        let mut order = Self { tree, resumptions: FxHashMap::default(), clock: 0, running: Vec::new() };
        for module in modules {
            order.import(&module.name);
        }
        order
    }

    /// A key that sorts lines by when they run.
    pub fn time(&self, module: &Module<'_>, line: usize) -> (usize, usize) {
        let resumptions = self.resumptions.get(&*module.name).map_or(&[][..], Vec::as_slice);
        let passed = resumptions.partition_point(|&(from, _)| from <= line);
        (resumptions[..passed].last().map_or(usize::MAX, |&(_, time)| time), line)
    }

    /// Runs a module after the packages that hold it, unless it has started already.
    fn import(&mut self, name: &str) {
        let ends = name.match_indices('.').map(|(at, _)| at).chain([name.len()]);
        for module in ends.filter_map(|end| self.tree.module(&name[..end])) {
            if !self.resumptions.contains_key(&*module.name) && self.running.len() < MAX_DEPTH {
                self.running.push(module);
                self.resume(0);
                self.visit_body(module.body);
                self.running.pop();
            }
        }
    }

    fn resume(&mut self, line: usize) {
        if let Some(module) = self.running.last() {
            self.clock += 1;
            self.resumptions.entry(&module.name).or_default().push((line, self.clock));
        }
    }
}

impl<'a> StatementVisitor<'a> for ImportOrder<'a, '_> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let Some(&module) = self.running.last() else { return };
        match statement {
            Stmt::Import(import) => import.names.iter().for_each(|alias| self.import(&alias.name)),
            Stmt::ImportFrom(import) => {
                let origin = module.origin(import);
                self.import(&origin);
                import.names.iter().for_each(|alias| self.import(&format!("{origin}.{}", alias.name)));
            }
            Stmt::FunctionDef(_) => return,
            Stmt::If(branch) if module.source(&*branch.test).ends_with("TYPE_CHECKING") => return,
            _ => return walk_stmt(self, statement),
        }
        self.resume(module.line(statement));
    }
}
