//! Runs the preprocessor's directives.
//!
//! A header with a guard is read once, as the first file that includes it sees it. For each later file only its
//! `#define`s and `#undef`s are repeated, so that the time is that of the source and not that of a build.

mod conditions;
mod expand;
mod macros;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use opsheet_base::{Error, Result, Wildcard, paths, text};
use rustc_hash::{FxHashMap, FxHashSet};
use typed_arena::Arena;

use super::files::{self, Headers};
use super::tokens::{self, STARTS_LINE, Token, TokenKind};
use super::{Input, lex};
use conditions::Branch;
use macros::Macro;

/// Nested `#include` directives.
///
/// Limit on cpp: refused.
const MAX_INCLUDE_DEPTH: usize = 200;

/// Tokens that are read from files or produced by macros, in total.
///
/// Limit on cpp: refused.
const MAX_TOKENS: usize = 60_000_000;

/// A longer list of numbers is data, which no check is about, and is replaced by one unknown name.
const MIN_DATA_TOKENS: usize = 2000;

/// What a compiler would know without a header, as far as it hides a declaration's form, and the checks of glog.
const BUILT_IN: [(&str, &str); 19] = [
    ("__cplusplus", "201703L"),
    ("__attribute__(x)", ""),
    ("__declspec(x)", ""),
    ("_Pragma(x)", ""),
    ("alignas(x)", ""),
    ("__restrict", ""),
    ("__restrict__", ""),
    ("__forceinline", "inline"),
    ("__forceinline__", "inline"),
    ("__device__", ""),
    ("__global__", ""),
    ("__host__", ""),
    ("CHECK(x)", "if (!(x)) LOG(FATAL) << #x"),
    ("CHECK_EQ(a, b)", "CHECK((a) == (b))"),
    ("CHECK_NE(a, b)", "CHECK((a) != (b))"),
    ("CHECK_LT(a, b)", "CHECK((a) < (b))"),
    ("CHECK_LE(a, b)", "CHECK((a) <= (b))"),
    ("CHECK_GT(a, b)", "CHECK((a) > (b))"),
    ("CHECK_GE(a, b)", "CHECK((a) >= (b))"),
];

/// All of a program's code.
#[derive(Default)]
pub struct Preprocessed<'a> {
    /// Its tokens.
    pub tokens: Vec<Token<'a>>,
    /// Those of each compiled file, with the headers that it is the first to include.
    pub units: Vec<Range<usize>>,
    /// The files that were read.
    pub files: Vec<File<'a>>,
    /// The uses of the watched macros.
    pub uses: Vec<MacroUse<'a>>,
}

/// A file that was read.
pub struct File<'a> {
    /// As errors name it.
    pub path: PathBuf,
    /// From the root, with `/`.
    pub name: String,
    /// Whether it is among the project's code, and not only included by that.
    pub is_listed: bool,
    /// Whether it is compiled.
    pub is_unit: bool,
    /// Its comments that are meant for opsheet.
    pub comments: Vec<Comment<'a>>,
    /// The lines that are read only under a flag of the build, each with a text such as `!NO_ML`.
    flagged: Vec<(Range<u32>, String)>,
}

/// A comment that starts with `opsheet:`.
pub struct Comment<'a> {
    /// What follows that.
    pub text: &'a str,
    /// Its line.
    pub line: u32,
    /// The line of the code that it is about: its own, or else the next that has any.
    pub about: u32,
}

/// One use of a macro.
pub struct MacroUse<'a> {
    /// Its name, at the place of the outermost use.
    pub name: Token<'a>,
    /// Each parameter's name, with its argument after expansion.
    pub arguments: Vec<(&'a str, Vec<Token<'a>>)>,
    /// The positions of the tokens that it expanded to.
    pub output: Range<usize>,
}

/// What a header does to the macros of a file that includes it.
enum Effect<'a> {
    Define(&'a str, Rc<Macro<'a>>),
    Undefine(&'a str),
    Include(u32),
}

struct Preprocessor<'i, 'a> {
    input: &'i Input,
    texts: &'a Arena<String>,
    headers: Headers<'i>,
    result: Preprocessed<'a>,
    numbers: FxHashMap<PathBuf, u32>,
    macros: FxHashMap<&'a str, Rc<Macro<'a>>>,
    /// The effects of each header with a guard that has been read.
    effects: FxHashMap<u32, Rc<Vec<Effect<'a>>>>,
    /// The effects so far of the headers that are being read, outermost first.
    open_effects: Vec<Vec<Effect<'a>>>,
    /// The headers with a guard that the present unit has included.
    included: FxHashSet<u32>,
    /// The macros that are being expanded.
    active: Vec<&'a str>,
    work: usize,
    counter: usize,
}

pub(super) fn all<'a>(input: &Input, texts: &'a Arena<String>) -> Result<Preprocessed<'a>> {
    let mut preprocessor = Preprocessor::new(input, texts);
    let predefined = preprocessor.macros.clone();
    for path in files::units(input)? {
        preprocessor.macros.clone_from(&predefined);
        if paths::has_extension(&path, "c") {
            preprocessor.macros.remove("__cplusplus");
        }
        preprocessor.included.clear();

        let start = preprocessor.result.tokens.len();
        let file = preprocessor.number(&path);
        preprocessor.result.files[file as usize].is_unit = files::is_unit(&path);
        preprocessor.include(file, 0)?;
        preprocessor.result.units.push(start..preprocessor.result.tokens.len());
    }
    Ok(preprocessor.result)
}

/// Preprocesses a text by itself, without including any file.
///
/// # Errors
/// When it passes a limit, or its directives don't fit together.
pub fn preprocess_text(text: &str) -> Result<Vec<String>> {
    let input =
        Input { exclude: vec![Wildcard::new("*")], include: vec![PathBuf::new()], ..Input::default() };
    let texts = Arena::new();
    let mut preprocessor = Preprocessor::new(&input, &texts);
    let file = preprocessor.number(Path::new("text"));
    let tokens = preprocessor.tokens_of(text.to_owned(), file);
    preprocessor.lines(&tokens, 0)?;
    Ok(preprocessor.result.tokens.iter().map(|token| token.text.to_owned()).collect())
}

/// Some tokens, with an unknown name in place of each long list of numbers.
fn without_data(tokens: Vec<Token<'_>>) -> Vec<Token<'_>> {
    let is_data = |token: &Token<'_>| token.kind == TokenKind::Number || token.is(",") || token.is("-");
    if !tokens.chunks_exact(MIN_DATA_TOKENS / 2).any(|run| run.iter().all(is_data)) {
        return tokens;
    }

    let mut kept = Vec::new();
    for run in tokens.chunk_by(|token, next| is_data(token) && is_data(next)) {
        if run.len() < MIN_DATA_TOKENS {
            kept.extend_from_slice(run);
        } else {
            kept.push(Token { text: "numbers", kind: TokenKind::Name, ..run[0] });
        }
    }
    kept
}

impl File<'_> {
    /// The flags of the build under which a line is read, outermost first.
    pub fn flags_at(&self, line: u32) -> impl Iterator<Item = &str> {
        self.flagged
            .iter()
            .rev()
            .filter(move |(lines, _)| lines.contains(&line))
            .map(|(_, flag)| flag.as_str())
    }
}

impl Preprocessed<'_> {
    /// An error at a token.
    pub fn error(&self, token: &Token<'_>, cause: impl std::fmt::Display) -> Error {
        Error::new(cause).at(&self.files[token.file as usize].path, token.line as usize)
    }
}

impl<'i, 'a> Preprocessor<'i, 'a> {
    fn new(input: &'i Input, texts: &'a Arena<String>) -> Self {
        let mut preprocessor = Self {
            input,
            texts,
            headers: Headers::new(input),
            result: Preprocessed::default(),
            numbers: FxHashMap::default(),
            macros: FxHashMap::default(),
            effects: FxHashMap::default(),
            open_effects: Vec::new(),
            included: FxHashSet::default(),
            active: Vec::new(),
            work: 0,
            counter: 0,
        };

        for (head, body) in BUILT_IN {
            preprocessor.predefine(head, body, macros::Origin::Source);
        }

        for define in &input.defines {
            let (head, body) = define.split_once('=').unwrap_or((define, "1"));
            preprocessor.predefine(head, body, macros::Origin::Flag);
        }
        for (head, body) in &input.replaced {
            preprocessor.predefine(head, body, macros::Origin::Replacement);
        }
        preprocessor
    }

    fn predefine(&mut self, head: &str, body: &str, origin: macros::Origin) {
        let tokens = lex::lex(self.texts.alloc(format!("{head} {body}")), 0, |_, _, _| {});
        if let Some((name, definition)) = Macro::parse(&tokens, origin, self.input) {
            self.macros.insert(name, definition.into());
        }
    }

    fn number(&mut self, path: &Path) -> u32 {
        if let Some(&known) = self.numbers.get(path) {
            return known;
        }

        let number = u32::try_from(self.result.files.len()).unwrap_or(u32::MAX);
        let name = paths::relative(path, &self.input.root);
        let is_listed = Wildcard::any(&self.input.files, &name);
        self.result.files.push(File {
            path: path.to_owned(),
            name,
            is_listed,
            is_unit: false,
            comments: Vec::new(),
            flagged: Vec::new(),
        });
        self.numbers.insert(path.to_owned(), number);
        number
    }

    fn tokens_of(&mut self, text: String, file: u32) -> Vec<Token<'a>> {
        let mut comments = Vec::new();
        let tokens = lex::lex(self.texts.alloc(lex::joined(text)), file, |comment, line, follows_code| {
            if let Some(text) = comment.trim_start_matches('/').trim().strip_prefix("opsheet:") {
                comments.push(Comment { text: text.trim(), line, about: line + u32::from(!follows_code) });
            }
        });

        for comment in &mut comments {
            let next = tokens.get(tokens.partition_point(|token| token.line < comment.about));
            comment.about = next.map_or(comment.about, |token| token.line);
        }
        self.result.files[file as usize].comments = comments;
        without_data(tokens)
    }

    fn include(&mut self, file: u32, depth: usize) -> Result<()> {
        if self.included.contains(&file) || self.effects.contains_key(&file) {
            self.apply(Effect::Include(file));
            return Ok(());
        }

        let text = text::read_source(&self.result.files[file as usize].path)?;
        // A file costs something even if it has no tokens.
        self.work += text.len() / 16 + 1000;
        let tokens = self.tokens_of(text, file);
        if !conditions::has_guard(&tokens) {
            return self.lines(&tokens, depth);
        }

        self.included.insert(file);
        self.apply(Effect::Include(file));
        self.open_effects.push(Vec::new());
        self.lines(&tokens, depth)?;
        let effects = self.open_effects.pop().unwrap_or_default();
        self.effects.insert(file, effects.into());
        Ok(())
    }

    /// Does something to the macros, and records it for the header that is being read.
    fn apply(&mut self, effect: Effect<'a>) {
        self.repeat(&effect);
        if let Some(effects) = self.open_effects.last_mut() {
            effects.push(effect);
        }
    }

    fn repeat(&mut self, effect: &Effect<'a>) {
        let is_replaced =
            |name| self.macros.get(name).is_some_and(|known| known.origin == macros::Origin::Replacement);
        match effect {
            Effect::Define(name, _) | Effect::Undefine(name) if is_replaced(name) => {}
            Effect::Define(name, definition) => _ = self.macros.insert(name, Rc::clone(definition)),
            Effect::Undefine(name) => _ = self.macros.remove(name),
            Effect::Include(file) => {
                if self.included.insert(*file)
                    && let Some(effects) = self.effects.get(file).cloned()
                {
                    for effect in effects.iter() {
                        self.repeat(effect);
                    }
                }
            }
        }
    }

    /// Code waits until a directive could change its meaning, since a macro's arguments may have an `#if` among them.
    fn lines(&mut self, tokens: &[Token<'a>], depth: usize) -> Result<()> {
        let mut branches = Vec::<Branch>::new();
        let mut waiting = Vec::new();
        for line in tokens.chunk_by(|_, next| !next.has(STARTS_LINE)) {
            let is_read = branches.last().is_none_or(Branch::is_read);
            match line {
                [hash, name, rest @ ..] if hash.is("#") => match name.text {
                    "if" | "ifdef" | "ifndef" | "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                        self.conditional(name, rest, &mut branches)?;
                    }
                    "define" | "undef" | "include" | "import" if is_read => {
                        self.emit(&std::mem::take(&mut waiting))?;
                        self.directive(name, rest, depth)?;
                    }
                    _ => {}
                },
                [hash] if hash.is("#") => {}
                _ if is_read => waiting.extend_from_slice(line),
                _ => {}
            }
        }

        match (branches.last(), tokens.first()) {
            (Some(open), Some(first)) => {
                Err(self.result.error(&Token { line: open.line, ..*first }, "this `#if` has no `#endif`"))
            }
            _ => self.emit(&waiting),
        }
    }

    fn directive(&mut self, name: &Token<'a>, rest: &[Token<'a>], depth: usize) -> Result<()> {
        match (name.text, rest) {
            ("define", _) => {
                if let Some((name, definition)) = Macro::parse(rest, macros::Origin::Source, self.input) {
                    self.apply(Effect::Define(name, definition.into()));
                }
            }
            ("undef", [name, ..]) => self.apply(Effect::Undefine(name.text)),
            _ if depth == MAX_INCLUDE_DEPTH => {
                return Err(self.result.error(
                    name,
                    format_args!("includes nest deeper than the limit of {MAX_INCLUDE_DEPTH}"),
                ));
            }
            _ => {
                self.spend(0, name)?;
                if let Some(path) = self.header(rest, name)? {
                    let file = self.number(&path);
                    self.include(file, depth + 1)?;
                }
            }
        }
        Ok(())
    }

    /// The file that `"name"`, `<name>` or a macro for either means.
    fn header(&mut self, written: &[Token<'a>], at: &Token<'a>) -> Result<Option<PathBuf>> {
        let is_macro = written.first().is_some_and(Token::is_name);
        let written = if is_macro { &self.expanded(written, 0)? } else { written };
        let (name, is_quoted) = match written {
            [name, ..] if name.kind == TokenKind::Text => {
                (name.text.trim_matches('"').replace('\\', "/"), true)
            }
            [open, name @ .., _] if open.is("<") => (tokens::shown(name), false),
            _ => return Ok(None),
        };
        self.headers.find(&name, is_quoted, &self.result.files[at.file as usize].path)
    }

    fn spend(&mut self, tokens: usize, at: &Token<'a>) -> Result<()> {
        self.work += tokens;
        if self.work > MAX_TOKENS {
            let cause = format_args!("the preprocessed code exceeds the limit of {MAX_TOKENS} tokens");
            let error = self.result.error(at, cause);
            return Err(error.help("name fewer `files`, or `exclude` the generated ones"));
        }
        Ok(())
    }
}
