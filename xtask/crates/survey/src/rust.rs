//! Finds a crate's tables, which may be a `match`, a chain of `if`, calls, macro calls or lists. Also finds the calls that
//! make its errors.

mod arguments;
mod arms;
mod attributes;
mod code;
mod parts;
mod spellers;
mod tables;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use opsheet_base::Result;
use opsheet_source::cargo;
use opsheet_source::rust::{
    self as source, Condition, Def, FunctionId, Input, Namespace, Owner, Place, Tree, last_segment, segments,
    source_text,
};
use proc_macro2::Span;
use syn::visit::{self, Visit};
use syn::{Expr, ExprArray};

use crate::{Package, SpecialCase, Table, rank};
use arguments::Shape;
use spellers::Speller;
use tables::{Flow, Lead, Variable};

/// Calls that are too common to be a registration.
const COMMON_CALLS: [&str; 23] = [
    "Err",
    "Ok",
    "Some",
    "anyhow",
    "assert",
    "assert_eq",
    "bail",
    "contains",
    "context",
    "ensure",
    "expect",
    "format",
    "from",
    "get",
    "matches",
    "panic",
    "print",
    "println",
    "quote",
    "starts_with",
    "stringify",
    "write",
    "writeln",
];

struct Finder<'t, 'a> {
    tree: &'t mut Tree<'a>,
    function: Option<FunctionId>,
    flow: Flow,
    /// How many branches on a name are around the present code.
    in_branches: usize,
    places: Vec<Lead>,
    predicates: Vec<Lead>,
    error_constructors: BTreeSet<String>,
    seen: BTreeSet<(&'static str, Place, usize)>,
}

/// Returns `None` for a manifest that has no crate of its own.
pub(crate) fn read(folder: &Path) -> Option<Result<(Package, Vec<opsheet_base::Error>)>> {
    let manifest = match cargo::Package::find(folder, None) {
        Ok(manifest) => manifest,
        Err(error) => return Some(Err(error)),
    };

    let name = manifest.name()?.to_owned();
    let root = manifest.root_file().ok()?;
    let input = Input {
        root,
        package: folder.to_owned(),
        exclude: Vec::new(),
        build: None,
        siblings: Vec::new(),
        postpones_impls: false,
    };

    let folder = folder.to_owned();
    Some(source::read(input, move |tree| {
        let package = search(tree, folder, name)?;
        Ok((package, attributes::unread(tree)))
    }))
}

fn search(tree: &mut Tree<'_>, folder: PathBuf, name: String) -> Result<Package> {
    let mut finder = Finder {
        tree,
        function: None,
        flow: Flow::default(),
        in_branches: 0,
        places: Vec::new(),
        predicates: Vec::new(),
        error_constructors: BTreeSet::new(),
        seen: BTreeSet::new(),
    };
    finder.visit_crate()?;
    let Finder { tree, flow, mut places, predicates, error_constructors, .. } = finder;

    // A file generated from a schema lists all that a format has, and not what the crate supports.
    let generated: BTreeSet<_> =
        tree.files().filter(|&id| is_generated(&tree[id].path)).map(|id| tree[id].name.clone()).collect();
    places.retain(|place| !generated.contains(&place.file));

    let special_cases = special_cases(&places);
    let index = code::Index::new(tree);
    let mut scored = Vec::new();
    let tables = tables::tables(places, &flow, &mut |lead| index.complete(tree, lead));
    for table in tables::of_predicates(predicates).into_iter().chain(tables) {
        if let Some(score) = rank::score(&table) {
            scored.push(Table { score, ..table });
        }
    }

    Ok(Package {
        folder,
        name: Some(name),
        language: crate::Language::Rust,
        tables: scored,
        error_constructors,
        refusals: Vec::new(),
        special_cases,
    })
}

fn special_cases(places: &[Lead]) -> Vec<SpecialCase> {
    let mut found = Vec::new();
    for Lead { rule, names, has_quoted_names, file, line, .. } in places {
        if rule.kind == "match" && *has_quoted_names && rank::are_special_cases(&rule.subject, names.len()) {
            found.extend(names.iter().map(|name| SpecialCase {
                name: name.clone(),
                file: file.clone(),
                line: *line,
            }));
        }
    }
    found
}

fn is_generated(file: &Path) -> bool {
    opsheet_base::text::read_source(file).is_ok_and(|text| crate::is_generated(&text))
}

impl Finder<'_, '_> {
    fn visit_crate(&mut self) -> Result<()> {
        for id in self.tree.functions(0) {
            self.function = Some(id);
            let (signature, body) = self.tree.syntax(id)?;
            self.add_predicate(id, body);
            self.add_speller(signature, body);
            self.visit_block(body);
        }

        self.function = None;
        for id in self.tree.constants(0) {
            let constant = self.tree[id];
            if let Expr::Array(array) = bare(constant.expr) {
                self.array(constant.name.to_string(), array);
            }
            self.visit_expr(constant.expr);
        }

        for call in self.tree.macro_calls().to_vec().iter().filter(|call| call.made_by.is_none()) {
            self.visit_macro(call.call);
        }
        Ok(())
    }

    fn add(&mut self, kind: &'static str, subject: String, span: Span, found: Option<Lead>) {
        let Some(mut found) = found else { return };
        let is_common = subject.rsplit(['.', ':']).next().is_some_and(|last| COMMON_CALLS.contains(&last));
        let is_collection = kind == "list" && subject.ends_with("::from");
        if is_common && !is_collection {
            return;
        }

        let place = self.tree.place(span);
        // What a macro repeats keeps the one place of its definition.
        found.is_generated |= !self.seen.insert((kind, place, span.start().column));
        found.rule.kind = kind;
        found.rule.subject = subject;
        let function = self.function_label();

        self.places.push(Lead {
            file: self.tree[place.file].name.clone(),
            line: place.line,
            function,
            ..found
        });
    }

    /// Records a trait method by which a handler says which operators it takes. The handler's other methods are their code.
    fn add_predicate(&mut self, id: FunctionId, body: &syn::Block) {
        let Some(Owner::Impl(block)) = self.tree[id].owner else { return };
        if self.tree[block].of_trait.is_none() || self.tree[block].members.len() < 2 {
            return;
        }
        let Some(branch) = source::predicate_as_match(body) else { return };
        let Some(mut lead) = arms::lead(&branch) else { return };

        let method = self.tree[id].name.clone();
        lead.with_code = lead.names.len();
        lead.rule.kind = "match";
        lead.rule.subject = source_text(bare(&branch.expr));
        lead.rule.set("function", [&method]);
        lead.rule.set("code", ["Self"]);
        let place = self.tree[id].place;
        self.predicates.push(Lead {
            file: self.tree[place.file].name.clone(),
            line: place.line,
            function: Some(method),
            ..lead
        });
    }

    fn add_speller(&mut self, signature: &syn::Signature, body: &syn::Block) {
        let spellings = source::spellings(body);
        if !spellings.is_empty()
            && let Some(function) = self.function_label()
        {
            let written = format!("{function} {}", source_text(&signature.output));
            let types =
                written.split(|character: char| !character.is_alphanumeric()).map(str::to_owned).collect();
            self.flow.spellers.push(Speller { function, types, spellings });
        }
    }

    /// The last two names of the present function.
    fn function_label(&self) -> Option<String> {
        let path = self.tree.function_path(self.function?);
        Some(path[path.len().saturating_sub(2)..].join("::"))
    }

    fn note_call(&mut self, callee: String) {
        if let Some(caller) = self.function_label() {
            self.flow.callers.entry(callee).or_default().insert(caller);
        }
    }

    /// The variable that an expression is or borrows.
    fn variable(&self, value: &Expr) -> Option<Variable> {
        let Expr::Path(value) = bare(value) else { return None };
        let name = value.path.get_ident()?.to_string();
        if name == "self" {
            return None;
        }
        Some((self.tree.function_path(self.function?).join("::"), name))
    }

    /// Records the variables that a call lends mutably to a function of the crate.
    fn pass_on(&mut self, called: &[String], call: &syn::ExprCall) {
        let Some(function) = self.function else { return };
        for def in self.tree.resolve(self.tree[function].module, called, Namespace::Value) {
            let Def::Function(callee) = def else { continue };
            let Ok((signature, _)) = self.tree.syntax(callee) else { continue };
            for (argument, parameter) in call.args.iter().zip(&signature.inputs) {
                if let syn::FnArg::Typed(parameter) = parameter
                    && let syn::Pat::Ident(name) = &*parameter.pat
                    && source_text(&parameter.ty).contains("mut ")
                    && let Some(argument) = self.variable(argument)
                {
                    let parameter = (self.tree.function_path(callee).join("::"), name.ident.to_string());
                    self.flow.pass(&argument, &parameter);
                }
            }
        }
    }

    fn array(&mut self, subject: String, array: &ExprArray) {
        self.add("list", subject, array.bracket_token.span.open(), arguments::list(&array.elems));
    }

    /// Records the call or variant that makes the value of an `Err` or an `ok_or`.
    fn add_error(&mut self, value: &Expr) {
        let path = match bare(value) {
            Expr::Closure(closure) => return self.add_error(&closure.body),
            Expr::Block(block) => {
                if let [syn::Stmt::Expr(only, None)] = &block.block.stmts[..] {
                    self.add_error(only);
                }
                return;
            }
            Expr::Lit(_) => return self.error_constructors.extend(["Err".into()]),
            Expr::Macro(call) if call.mac.path.is_ident("format") => {
                return self.error_constructors.extend(["Err".into()]);
            }
            Expr::Call(call) => {
                let Expr::Path(called) = &*call.func else { return };
                &called.path
            }
            Expr::Struct(literal) => &literal.path,
            Expr::Path(variant) => &variant.path,
            _ => return,
        };

        if let [.., owner, last] = &segments(path)[..]
            && owner.starts_with(char::is_uppercase)
            && !["Box", "From", "Into", "Self", "String"].contains(&&**owner)
        {
            self.error_constructors.insert(format!("{owner}::{last}"));
        }
    }
}

impl<'a> Visit<'a> for Finder<'_, 'a> {
    fn visit_item(&mut self, item: &'a syn::Item) {
        if Condition::of(source::attributes(item)) != Condition::Never && !matches!(item, syn::Item::Macro(_))
        {
            visit::visit_item(self, item);
        }
    }

    fn visit_expr_match(&mut self, branch: &'a syn::ExprMatch) {
        self.add("match", source_text(bare(&branch.expr)), branch.match_token.span, arms::lead(branch));
        self.in_branches += 1;
        visit::visit_expr_match(self, branch);
        self.in_branches -= 1;
    }

    fn visit_expr_if(&mut self, chain: &'a syn::ExprIf) {
        if self.in_branches == 0
            && let Some(branch) = source::as_match(chain)
        {
            self.add("match", source_text(bare(&branch.expr)), chain.if_token.span, arms::lead(&branch));
            self.in_branches += 1;
            visit::visit_expr_if(self, chain);
            self.in_branches -= 1;
        } else {
            visit::visit_expr_if(self, chain);
        }
    }

    fn visit_local(&mut self, local: &'a syn::Local) {
        if let (syn::Pat::Ident(name), Some(init), Some(function)) = (&local.pat, &local.init, self.function)
            && name.mutability.is_some()
            && !["Map", "Vec", "vec"].iter().any(|collection| source_text(&init.expr).contains(collection))
        {
            self.flow.created.push((self.tree.function_path(function).join("::"), name.ident.to_string()));
        }
        visit::visit_local(self, local);
    }

    fn visit_expr_call(&mut self, call: &'a syn::ExprCall) {
        if let Expr::Path(called) = &*call.func {
            self.note_call(last_segment(&called.path));
            let path = segments(&called.path);
            let span = call.paren_token.span.open();
            let subject = path[path.len().saturating_sub(2)..].join("::");
            match call.args.first().map(bare) {
                Some(value) if subject == "Err" => self.add_error(value),
                Some(Expr::Array(array)) => self.array(subject, array),
                _ => {
                    let generics = called.path.segments.last().and_then(|last| match &last.arguments {
                        syn::PathArguments::AngleBracketed(generics) => Some(generics),
                        _ => None,
                    });
                    let receiver = call.args.first().and_then(|first| self.variable(first));
                    let found = Shape::of(generics, &call.args).lead();
                    self.add("call", subject, span, found.map(|lead| Lead { receiver, ..lead }));
                    self.pass_on(&path, call);
                }
            }
        }
        visit::visit_expr_call(self, call);
    }

    fn visit_expr_method_call(&mut self, call: &'a syn::ExprMethodCall) {
        let method = call.method.to_string();
        self.note_call(method.clone());
        match (&*method, call.args.first()) {
            ("ok_or" | "ok_or_else" | "map_err", Some(value)) => self.add_error(value),
            ("context" | "with_context", _) => self.error_constructors.extend([format!(".{method}")]),
            _ => {
                // In a chain such as `Registry::new().with("Add", add)`, only the method identifies the call.
                let receiver = match bare(&call.receiver) {
                    Expr::Path(variable) => last_segment(&variable.path),
                    Expr::Field(field) => source_text(&field.member),
                    _ => String::new(),
                };
                let found = Shape::of(call.turbofish.as_ref(), &call.args).lead();
                let found = found.map(|lead| Lead { receiver: self.variable(&call.receiver), ..lead });
                // A registry may go by several names, and no other value has a method such as `register`.
                let receiver = if method.contains("regist") { "" } else { &receiver };
                self.add("call", format!("{receiver}.{method}"), call.method.span(), found);
            }
        }
        visit::visit_expr_method_call(self, call);
    }

    fn visit_expr_struct(&mut self, literal: &'a syn::ExprStruct) {
        if let Some(subject) = segments(&literal.path).pop()
            && subject != "Self"
        {
            self.add("call", subject, literal.brace_token.span.open(), arguments::fields(literal));
        }
        visit::visit_expr_struct(self, literal);
    }

    fn visit_macro(&mut self, call: &'a syn::Macro) {
        let subject = last_segment(&call.path);
        let span = call.bang_token.span;
        if subject.starts_with("quote") {
            return;
        }
        self.add("list", subject.clone(), span, arguments::list(&call.tokens));
        self.add("macro", subject, span, Shape::of_macro(&call.tokens).lead());
        for argument in self.tree.arguments(call) {
            self.visit_expr(argument);
        }
    }
}

/// An expression without the borrows and conversions that keep its value.
fn bare(expr: &Expr) -> &Expr {
    const CONVERSIONS: [&str; 8] =
        ["as_deref", "as_ref", "as_slice", "as_str", "clone", "into", "to_owned", "to_string"];
    match expr {
        Expr::Reference(syn::ExprReference { expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Group(syn::ExprGroup { expr, .. })
        | Expr::Cast(syn::ExprCast { expr, .. })
        | Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => bare(expr),
        Expr::MethodCall(call)
            if call.args.is_empty() && CONVERSIONS.iter().any(|name| call.method == name) =>
        {
            bare(&call.receiver)
        }
        _ => expr,
    }
}
