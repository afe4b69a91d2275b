//! Finds the places in one C or C++ file where a name may be tied to code.

use heck::ToSnakeCase;
use opsheet_source::cpp::{self, Token, TokenKind, lists, tokens};

/// How many of a call's arguments may be the operator's name.
const MAX_POSITION: usize = 3;

/// The longest expression that is taken for the subject of a `switch` or a comparison, in tokens.
const MAX_SUBJECT: usize = 12;

/// The most tokens of a call that are scanned. The rest is ignored.
const MAX_CALL: usize = 500;

/// The most tokens of a list that are scanned. The rest is ignored.
const MAX_LIST: usize = 100_000;

/// The words by which a call inside a function says that it fills a table.
const REGISTERING_WORDS: [&str; 9] =
    ["add", "create", "def", "define", "emplace", "insert", "reg", "register", "registrar"];

#[derive(Default)]
pub(super) struct Scan {
    pub(super) sites: Vec<Site>,
    /// The macros that it defines.
    pub(super) macros: Vec<String>,
    /// The functions and classes that it defines.
    pub(super) functions: Vec<String>,
}

/// One name at one place.
pub(super) struct Site {
    /// The kind of the rule that would read it.
    pub(super) kind: &'static str,
    pub(super) subject: String,
    /// The position of the name among the arguments.
    pub(super) position: usize,
    pub(super) name: String,
    pub(super) is_quoted: bool,
    pub(super) line: usize,
    /// The function around it.
    pub(super) function: Option<String>,
    /// For a `switch` that makes up a whole arm of another, the label of that arm.
    pub(super) within: Option<String>,
    pub(super) has_code: bool,
    /// The last names of its other arguments.
    pub(super) code: Vec<String>,
}

pub(super) fn scan(text: &str) -> Scan {
    let (code, macros) = cpp::written_tokens(text);
    let mut scan = Scan { macros: macros.into_iter().map(str::to_owned).collect(), ..Scan::default() };

    // The function that is being read, with the position at which it ends.
    let mut function: Option<(&str, usize)> = None;
    let mut head = 0;
    for (index, token) in code.iter().enumerate() {
        function.take_if(|&mut (_, end)| index > end);
        if function.is_none() && token.is("{") {
            function = scan.definition(&code[head..index]).map(|name| (name, tokens::closing(&code, index)));
        }
        if [";", "{", "}"].contains(&token.text) {
            head = index + 1;
        }

        let function_name = function.map(|(name, _)| name);
        match token.text {
            "switch" => scan.switch(&code[..index], &code[index + 1..], function_name),
            "==" => scan.comparison(&code[..index], &code[index + 1..], function_name),
            "{" => scan.list(&code[..index], &code[index..], function_name),
            _ if token.is_name() => scan.call(&code[index..code.len().min(index + MAX_CALL)], function_name),
            _ => {}
        }
    }
    scan
}

/// Returns the name that some tokens spell as a string or a constant, and whether it is quoted.
fn name_in(written: &[Token<'_>], may_be_lower_case: bool) -> Option<(String, bool)> {
    match written {
        [text] if text.kind == TokenKind::Text => Some((text.characters(), true)),
        [.., last]
            if tokens::path(written).1 == written.len()
                && (may_be_lower_case || last.text.contains(char::is_uppercase)) =>
        {
            Some((last.text.to_owned(), false))
        }
        _ => None,
    }
}

impl Scan {
    /// Records what the tokens before a brace define, and returns the name if that is a function.
    fn definition<'a>(&mut self, head: &[Token<'a>]) -> Option<&'a str> {
        let Some(open) = tokens::outermost(head).find(|&index| head[index].is("(")) else {
            let keyword = head.iter().rposition(|word| word.is("class") || word.is("struct"))?;
            self.functions.push(head.get(keyword + 1)?.text.to_owned());
            return None;
        };

        if head.iter().any(|word| word.is("namespace") || word.is("class")) {
            return None;
        }

        let name = head[..open].last()?;
        self.functions.push(name.text.to_owned());
        Some(name.text)
    }

    fn add(
        &mut self,
        kind: &'static str,
        subject: String,
        written: &[Token<'_>],
        function: Option<&str>,
    ) -> Option<&mut Site> {
        let (name, is_quoted) = name_in(written, kind == "macro" && function.is_none())?;
        let function = function.map(str::to_owned);
        let line = written[0].line as usize;

        self.sites.push(Site {
            kind,
            subject,
            position: 0,
            name,
            is_quoted,
            line,
            function,
            within: None,
            has_code: true,
            code: Vec::new(),
        });
        self.sites.last_mut()
    }

    /// Adds a site for each of some arguments that may be the name.
    fn add_each(
        &mut self,
        kind: &'static str,
        subject: &str,
        arguments: &[&[Token<'_>]],
        has_body: bool,
        function: Option<&str>,
    ) {
        for (position, written) in arguments.iter().enumerate().take(MAX_POSITION) {
            let mut code = Vec::new();
            for (index, argument) in arguments.iter().enumerate() {
                if index == position {
                    continue;
                }
                let unborrowed = if argument[0].is("&") { &argument[1..] } else { argument };
                let (path, _) = tokens::path(unborrowed);
                if let Some(last) = path.last() {
                    code.push(last.name.to_owned());
                }
            }

            if let Some(site) = self.add(kind, subject.to_owned(), written, function) {
                site.position = position;
                site.has_code = has_body || !code.is_empty();
                site.code = code;
            }
        }
    }

    /// Scans a call such as `REGISTER(Conv, run)`, `add<ConvOp>("Conv")` or `Registrar conv("Conv", run)`.
    fn call(&mut self, rest: &[Token<'_>], function: Option<&str>) {
        let name = rest[0].text;
        let after = tokens::closing_angle(rest, 1).unwrap_or(0) + 1;
        let open = after + usize::from(function.is_none() && rest.get(after).is_some_and(Token::is_name));
        if !rest.get(open).is_some_and(|token| token.is("(")) {
            return;
        }

        let is_macro = !name.contains(char::is_lowercase);
        let is_registering = name.to_snake_case().split('_').any(|word| REGISTERING_WORDS.contains(&word));
        if is_registering || is_macro && function.is_none() {
            let has_body =
                after > 1 || rest.get(tokens::closing(rest, open) + 1).is_some_and(|next| next.is("{"));
            let arguments = tokens::split(tokens::inside(rest, open));
            self.add_each(if is_macro { "macro" } else { "call" }, name, &arguments, has_body, function);
        }
    }

    /// Scans a list such as `table = {{"Conv", run}, ..}`.
    fn list(&mut self, before: &[Token<'_>], rest: &[Token<'_>], function: Option<&str>) {
        let signs = before.iter().rev().take_while(|token| ["=", "[", "]"].contains(&token.text)).count();
        let Some(name) = before[..before.len() - signs].last() else { return };
        if !name.is_name() || !rest.get(1).is_some_and(|first| ["{", "[", "."].contains(&first.text)) {
            return;
        }

        for (_, parts) in lists::items(tokens::inside(&rest[..rest.len().min(MAX_LIST)], 0)) {
            self.add_each("list", name.text, &parts, false, function);
        }
    }

    fn switch(&mut self, before: &[Token<'_>], rest: &[Token<'_>], function: Option<&str>) {
        let subject = tokens::inside(rest, 0);
        if subject.is_empty() || subject.len() > MAX_SUBJECT {
            return;
        }

        let before =
            if before.last().is_some_and(|last| last.is("{")) { &before[..before.len() - 1] } else { before };
        let within = match before {
            [.., label, colon] if colon.is(":") && !label.is("default") => Some(label.text.to_owned()),
            _ => None,
        };

        let body = tokens::inside(rest, subject.len() + 2);
        for index in tokens::outermost(body).filter(|&index| body[index].is("case")) {
            let (label, after) = body[index + 1..].split_at(tokens::path(&body[index + 1..]).1);
            // An arm that only gives a name or a number is no operator's code.
            let gives_constant = matches!(after, [_, word, value, end, ..] if word.is("return") && end.is(";") && !value.is("true"));
            if let Some(site) = self.add("match", tokens::shown(subject), label, function) {
                site.has_code = !gives_constant;
                site.within.clone_from(&within);
            }
        }
    }

    /// Scans a comparison such as `node.op_type() == "Conv"`.
    fn comparison(&mut self, before: &[Token<'_>], after: &[Token<'_>], function: Option<&str>) {
        let Some(text) = after.get(..1) else { return };
        if text[0].kind != TokenKind::Text {
            return;
        }

        let mut subject = &before[before.len().saturating_sub(MAX_SUBJECT)..];
        let starts_test = |index: &usize| {
            let is_empty_call =
                subject[*index].is("(") && subject.get(index + 1).is_some_and(|next| next.is(")"));
            ["(", "||", "&&", "return"].contains(&subject[*index].text) && !is_empty_call
        };

        if let Some(start) = (0..subject.len()).rfind(starts_test) {
            subject = &subject[start + 1..];
            self.add("match", tokens::shown(subject), text, function);
        }
    }
}
