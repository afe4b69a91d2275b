//! A signature's text as a tree of words and brackets, so that a snapshot needs no source to be compared.

use crate::item::{crate_of, passed_on};
use crate::{Item, Kind};

/// Ends the signature of a type that others can't see all of, and of a trait member that has a default.
pub(crate) const MORE: &str = " { .. }";
pub(crate) const NON_EXHAUSTIVE: &str = "#[non_exhaustive]";

/// Brackets that nest deeper are read as words.
const MAX_DEPTH: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Node {
    /// A path, a lifetime, a literal or an operator.
    Word(String),
    /// The contents of `()`, `[]`, `{}` or `<>`, with the opening bracket.
    Group(char, Vec<Node>),
}

/// A signature in its parts.
#[derive(Debug, Clone, Default)]
pub(crate) struct Signature {
    /// The contents of each `#[...]`.
    pub(crate) attributes: Vec<Vec<Node>>,
    /// The header of the `impl` around a member, if it is generic.
    pub(crate) context: Vec<Node>,
    /// The rest.
    pub(crate) nodes: Vec<Node>,
}

impl Node {
    pub(crate) fn word(&self) -> Option<&str> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }

    pub(crate) fn is(&self, word: &str) -> bool {
        self.word() == Some(word)
    }

    pub(crate) fn inside(&self, bracket: char) -> Option<&[Node]> {
        match self {
            Self::Group(open, nodes) if *open == bracket => Some(nodes),
            _ => None,
        }
    }
}

/// The parts between commas.
pub(crate) fn list(nodes: &[Node]) -> impl Iterator<Item = &[Node]> {
    nodes.split(|node| node.is(",")).filter(|part| !part.is_empty())
}

/// The parts with commas between them.
pub(crate) fn joined(parts: Vec<Vec<Node>>) -> Vec<Node> {
    parts.into_iter().flat_map(|part| [Node::Word(",".into())].into_iter().chain(part)).skip(1).collect()
}

/// How many words pass a test, at any depth.
pub(crate) fn count(nodes: &[Node], is_wanted: &dyn Fn(&str) -> bool) -> usize {
    let counts = nodes.iter().map(|node| match node {
        Node::Word(word) => usize::from(is_wanted(word)),
        Node::Group(_, inside) => count(inside, is_wanted),
    });
    counts.sum()
}

impl Signature {
    pub(crate) fn parse(text: &str) -> Self {
        let nodes = parse(text);
        let mut signature = Self::default();
        let mut rest = &nodes[..];
        while let [hash, Node::Group('[', attribute), after @ ..] = rest
            && hash.is("#")
        {
            signature.attributes.push(attribute.clone());
            rest = after;
        }

        if let [header @ .., Node::Group('{', member)] = rest
            && header.first().is_some_and(|first| first.is("impl"))
            && !header.iter().take_while(|node| !node.is("where")).any(|node| node.is("for"))
        {
            signature.context = header.to_vec();
            rest = member;
        }
        Self { nodes: rest.to_vec(), ..signature }
    }

    /// The position of the word that says what it declares. A field and a variant have none.
    pub(crate) fn keyword(&self) -> Option<usize> {
        const KEYWORDS: [&str; 13] = [
            "const", "derive", "enum", "fn", "impl", "macro", "mod", "static", "struct", "trait", "type",
            "union", "use",
        ];
        let end = self.nodes.iter().position(|node| node.is(":") || node.is("=")).unwrap_or(self.nodes.len());
        let head = &self.nodes[..end];

        // A field may have a keyword's name, but then nothing follows that.
        let head = &head[..head.len().saturating_sub(1)];
        let first = head.iter().position(|node| node.word().is_some_and(|word| KEYWORDS.contains(&word)))?;
        if head[first].is("const") {
            return head.iter().position(|node| node.is("fn")).or(Some(first));
        }
        Some(first)
    }

    /// The position of the parameters in `<>` that it declares.
    pub(crate) fn generics(&self) -> Option<usize> {
        let keyword = self.keyword()?;
        let at = keyword + if self.nodes[keyword].is("impl") { 1 } else { 2 };
        self.nodes.get(at)?.inside('<').map(|_| at)
    }

    /// For an `impl`, the position after its generic parameters, where its trait starts.
    pub(crate) fn trait_start(&self) -> usize {
        self.generics().map_or(1, |at| at + 1)
    }

    /// The declarations of its generic parameters.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = &[Node]> {
        list(self.generics().and_then(|at| self.nodes[at].inside('<')).unwrap_or_default())
    }

    /// What follows an alias's `=`.
    pub(crate) fn aliased(&self) -> &[Node] {
        self.nodes.iter().position(|node| node.is("=")).map_or(&[], |at| &self.nodes[at + 1..])
    }

    /// What it declares, as a member of a type or trait or else in a module.
    pub(crate) fn kind(&self, is_member: bool) -> Option<Kind> {
        let Some(keyword) = self.keyword() else {
            if !is_member {
                return None;
            }
            let is_field = self.nodes.iter().any(|node| node.is(":"));
            return Some(if is_field { Kind::Field } else { Kind::Variant });
        };

        Some(match (self.nodes[keyword].word()?, is_member) {
            ("impl" | "derive", true) => Kind::Impl,
            ("fn", true) => Kind::Method,
            ("const", true) => Kind::AssociatedConstant,
            ("type", true) => Kind::AssociatedType,
            ("mod", _) => Kind::Module,
            ("struct", _) => Kind::Struct,
            ("enum", _) => Kind::Enum,
            ("union", _) => Kind::Union,
            ("trait", _) => Kind::Trait,
            ("type", _) => Kind::TypeAlias,
            ("fn", _) => Kind::Function,
            ("const", _) => Kind::Constant,
            ("static", _) => Kind::Static,
            ("macro", _) => Kind::Macro,
            ("use", _) if self.nodes.last()?.is("*") => Kind::Glob,
            ("use", _) if self.nodes[keyword + 1].is("variant") && keyword + 2 < self.nodes.len() => {
                Kind::VariantReexport
            }
            ("use", _) => Kind::Reexport,
            _ => return None,
        })
    }
}

/// Nodes as text, for a message.
pub(crate) fn shown(nodes: &[Node]) -> String {
    let mut text = String::new();
    for node in nodes {
        match node {
            Node::Word(word) => {
                if !text.is_empty() && ![",", ":", ";"].contains(&&**word) && !text.ends_with(['&', '?']) {
                    text.push(' ');
                }
                text += word;
            }
            Node::Group(open, inside) => {
                if *open == '[' && text.ends_with(char::is_alphanumeric) {
                    text.push(' ');
                }
                let close = match open {
                    '(' => ')',
                    '[' => ']',
                    '{' => '}',
                    _ => '>',
                };
                text.extend([open.to_string(), shown(inside), close.to_string()]);
            }
        }
    }
    text
}

/// The first name of each path in an item's signature.
pub(crate) fn crates_in(item: &Item) -> impl Iterator<Item = &str> {
    paths_in(&item.signature).map(crate_of).chain(passed_on(item))
}

/// The paths of two names or more in a text.
pub(crate) fn paths_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c));
    words.map(|word| word.trim_end_matches(':')).filter(|word| word.contains("::"))
}

/// Whether other crates can't build, match or implement all of an item. For a trait member, whether it has a default.
pub(crate) fn is_closed(item: &Item) -> bool {
    item.signature.starts_with(NON_EXHAUSTIVE) || item.signature.ends_with(MORE)
}

/// Each bound of a parameter or a `where` clause, with its subject in front, as in `T: Copy`. `?Sized` is left out,
/// since it demands nothing.
pub(crate) fn demands(mut nodes: &[Node]) -> Vec<Vec<Node>> {
    if let [first, rest @ ..] = nodes
        && first.is("where")
    {
        nodes = rest;
    }
    if let [rest @ .., Node::Group('{', _)] = nodes {
        nodes = rest;
    }

    let mut demands = Vec::new();
    for predicate in list(nodes) {
        let without_default = predicate.split(|node| node.is("=")).next().unwrap_or_default();
        let Some(colon) = without_default.iter().position(|node| node.is(":")) else { continue };
        let (subject, bounds) = without_default.split_at(colon + 1);
        for bound in bounds.split(|node| node.is("+")) {
            if bound.first().is_some_and(|first| !first.is("?")) {
                demands.push([subject, bound].concat());
            }
        }
    }
    demands
}

/// A function's input without its name. A receiver stays whole.
pub(crate) fn input_type(input: &[Node]) -> Vec<Node> {
    match input {
        [name, colon, ty @ ..] if colon.is(":") && !name.is("self") => ty.to_vec(),
        _ => input.to_vec(),
    }
}

/// The name that a generic parameter's declaration gives.
pub(crate) fn declared(parameter: &[Node]) -> &str {
    parameter.iter().filter_map(Node::word).find(|word| *word != "const").unwrap_or_default()
}

/// The default in a generic parameter's declaration.
pub(crate) fn default(parameter: &[Node]) -> Option<&[Node]> {
    parameter.splitn(2, |node| node.is("=")).nth(1)
}

/// Splits a declaration before its `where`.
pub(crate) fn split_where(nodes: &[Node]) -> (&[Node], &[Node]) {
    nodes.split_at(nodes.iter().position(|node| node.is("where")).unwrap_or(nodes.len()))
}

fn parse(text: &str) -> Vec<Node> {
    // Each open bracket is kept with the nodes that precede it.
    let mut open = Vec::<(char, Vec<Node>)>::new();
    let mut nodes = Vec::new();
    let close = |open: &mut Vec<(char, Vec<Node>)>, nodes: &mut Vec<Node>| {
        if let Some((bracket, outer)) = open.pop() {
            let inside = std::mem::replace(nodes, outer);
            nodes.push(Node::Group(bracket, inside));
        }
    };

    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let (word, after) = rest.split_at(word_length(rest));
        let innermost = open.last().map(|(bracket, _)| *bracket);
        match word {
            // The operator of a constant has a space after it.
            "(" | "[" | "{" | "<"
                if open.len() < MAX_DEPTH && !(word == "<" && after.starts_with([' ', '='])) =>
            {
                open.push((first, std::mem::take(&mut nodes)));
            }
            ")" | "]" | "}" if innermost.is_some() => close(&mut open, &mut nodes),
            ">" if innermost == Some('<') => close(&mut open, &mut nodes),
            _ => nodes.push(Node::Word(word.to_owned())),
        }
        rest = after.trim_start();
    }

    while !open.is_empty() {
        close(&mut open, &mut nodes);
    }
    nodes
}

/// The length of the word or bracket at the start of a text.
pub(crate) fn word_length(text: &str) -> usize {
    if let Some(inside) = text.strip_prefix('"') {
        let mut is_escaped = false;
        let end = inside.find(|c| {
            let is_end = c == '"' && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            is_end
        });
        return end.map_or(text.len(), |end| end + 2);
    }

    if text.starts_with("->") || text.starts_with("<<") && text[2..].starts_with(' ') {
        return 2;
    }
    let mut rest = text.strip_prefix('\'').unwrap_or(text);
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        match rest.strip_prefix("::") {
            Some(after) => rest = after,
            None => return (text.len() - rest.len()).max(text.chars().next().map_or(0, char::len_utf8)),
        }
    }
}

/// Whether a trait with this member can be a `dyn` type.
pub(crate) fn allows_dyn(member: &Signature) -> bool {
    let (declaration, clause) = split_where(&member.nodes);
    let is_exempt = demands(clause)
        .iter()
        .any(|demand| matches!(&demand[..], [bounded, _, bound] if bounded.is("Self") && bound.is("Sized")));
    if is_exempt || !member.context.is_empty() {
        return true;
    }

    if member.kind(true) != Some(Kind::Method) {
        return member.kind(true) == Some(Kind::AssociatedType) && member.generics().is_none();
    }
    let inputs = declaration.iter().find_map(|node| node.inside('(')).unwrap_or_default();
    let receiver = list(inputs).next().filter(|first| first.iter().any(|node| node.is("self")));
    let is_static = |word: &str| ["Self", "async", "impl"].contains(&word);
    receiver.is_some_and(|receiver| count(declaration, &is_static) == count(receiver, &is_static))
        && member.parameters().all(|parameter| declared(parameter).starts_with('\''))
}
