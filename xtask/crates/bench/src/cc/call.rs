//! What a command line of gcc, clang or llc says.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

/// The extensions that gcc's manual and clang's driver give for what they compile, with headers, which are precompiled.
const SOURCES: &str = "c i ii m mi mm M mii h cc cp cxx cpp CPP c++ C CC CXX C++ hh H hp hxx hpp HPP h++ tcc \
    ccm cppm cxxm c++m iim f for ftn F FOR fpp FPP FTN f90 f95 f03 f08 F90 F95 F03 F08 go d adb ads \
    cu cui hip cl clcpp bc ll mir";
const HEADERS: &str = "h hh H hp hxx hpp HPP h++ tcc";
const OTHER_INPUTS: &str = "S a dylib lib o obj s so sx";
/// The options with which nothing is compiled.
const QUERIES: &str = "-### --help --version -E -M -MM -dumpversion";
/// The options whose value is the next word.
const WITH_VALUE: &str = "--param --sysroot -B -D -F -I -L -MF -MJ -MQ -MT -T -U -Xassembler -Xclang -Xlinker \
    -Xpreprocessor -arch -aux-info -dumpbase -dumpbase-ext -dumpdir -idirafter -imacros -include -include-pch -iprefix \
    -iquote -isysroot -isystem -ivfsoverlay -l -mllvm -target -u -z";
/// Response files may name each other in a circle. Past this many, `@file` is kept as an ordinary word.
const MAX_RESPONSE_FILES: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Compiler {
    Clang,
    /// gcc, or a name such as `cc` that may be either.
    Gcc,
    Llc,
}

#[derive(Default)]
pub(super) struct Call {
    /// The compiler and its position among the words, since a launcher may come first.
    pub(super) compiler: Option<(usize, Compiler)>,
    pub(super) sources: Vec<PathBuf>,
    pub(super) has_other_inputs: bool,
    pub(super) output: Option<PathBuf>,
    /// The command line, with each `@file` replaced by the file's words.
    words: Vec<String>,
}

impl Compiler {
    pub(super) fn named(program: &str) -> Option<Self> {
        let mut names = Path::new(program).file_name()?.to_str()?.split('-');
        names.find_map(|name| match name.trim_end_matches(".exe") {
            "llc" => Some(Self::Llc),
            "clang" | "clang++" => Some(Self::Clang),
            "c++" | "cc" | "g++" | "gcc" | "gfortran" => Some(Self::Gcc),
            _ => None,
        })
    }
}

impl Call {
    pub(super) fn parse(given: &[OsString]) -> Self {
        let programs = given.iter().take(2).map(|word| word.to_string_lossy());
        let mut programs = programs.take_while(|word| !word.starts_with(['-', '@'])).enumerate();
        let compiler = programs.find_map(|(position, word)| Some((position, Compiler::named(&word)?)));
        let words = expanded(given);

        let mut call = Self { compiler, ..Self::default() };
        let mut language = None;
        let mut has_options = true;
        let mut rest =
            words.iter().skip(1 + compiler.map_or(0, |(position, _)| position)).map(String::as_str);
        while let Some(word) = rest.next() {
            match word {
                _ if !has_options || !word.starts_with('-') => call.add_input(word, language),
                "--" => has_options = false,
                "-o" => call.output = rest.next().map(PathBuf::from),
                "-x" => language = rest.next(),
                _ if is_listed(WITH_VALUE, word) => _ = rest.next(),
                _ if word.starts_with("-x") && !call.is_llc() => language = Some(&word[2..]),
                _ => call.output = call.joined_output(word).or(call.output),
            }
        }
        Self { words, ..call }
    }

    fn add_input(&mut self, word: &str, language: Option<&str>) {
        let extension = Path::new(word).extension().and_then(OsStr::to_str).unwrap_or_default();
        let is_source = match language {
            None | Some("none") => is_listed(SOURCES, extension),
            // The word may be the value of an option that isn't known here.
            Some(language) => !language.starts_with("assembler") && Path::new(word).is_file(),
        };
        if is_source {
            self.sources.push(word.into());
        } else {
            self.has_other_inputs |= is_listed(OTHER_INPUTS, extension);
        }
    }

    /// The output in a word such as `-oa.out`. Not every such word is one: llc has `-optimize-regalloc`, and clang has
    /// `-objcmt-atomic-property`.
    fn joined_output(&self, word: &str) -> Option<PathBuf> {
        let joined = word.strip_prefix("-o")?;
        let is_option = if self.is_llc() { !joined.starts_with('=') } else { joined.starts_with("bj") };
        if is_option && !joined.contains('.') {
            return None;
        }
        Some(joined.trim_start_matches('=').into())
    }

    pub(super) fn has(&self, test: impl Fn(&str) -> bool) -> bool {
        self.words.iter().any(|word| test(word))
    }

    pub(super) fn is_query(&self) -> bool {
        self.has(|word| is_listed(QUERIES, word))
    }

    pub(super) fn is_llc(&self) -> bool {
        matches!(self.compiler, Some((_, Compiler::Llc)))
    }

    /// The file of the time trace that the command line asks for.
    pub(super) fn trace(&self) -> Option<PathBuf> {
        let named =
            self.words.iter().rev().find_map(|word| word.strip_prefix("-ftime-trace=")).map(Path::new);
        match named {
            Some(folder) if folder.is_dir() => Some(folder.join(self.usual_trace()?.file_name()?)),
            Some(file) => Some(file.to_owned()),
            None if self.has(|word| word == "-ftime-trace") => self.usual_trace(),
            None => None,
        }
    }

    /// Where clang writes a time trace, if that is known: beside the object file of the only source.
    pub(super) fn usual_trace(&self) -> Option<PathBuf> {
        let is_one_compilation = self.sources.len() == 1 && self.has(|word| word == "-c" || word == "-S");
        if !is_one_compilation {
            return None;
        }

        let output = self.outputs().pop()?;
        let is_stream = output == Path::new("-") || output.starts_with("/dev");
        if is_stream { None } else { Some(output.with_extension("json")) }
    }

    /// The files that the command writes. A wrong guess would record a file that an earlier command left behind.
    pub(super) fn outputs(&self) -> Vec<PathBuf> {
        let extension = match &self.output {
            _ if self.has(|word| word == "-fsyntax-only") || self.has_file_type("null") => return Vec::new(),
            Some(output) => return vec![output.clone()],
            None if self.is_llc() => {
                let extension = if self.has_file_type("obj") { "o" } else { "s" };
                return self.sources.iter().map(|source| source.with_extension(extension)).collect();
            }
            None if self.sources.iter().all(|source| is_header(source)) => return Vec::new(),
            None => match ["-S", "-c", "-emit-llvm"].map(|flag| self.has(|word| word == flag)) {
                [true, _, true] => "ll",
                [true, ..] => "s",
                [_, true, true] => "bc",
                [_, true, _] => "o",
                _ => return vec!["a.out".into()],
            },
        };
        let names = self.sources.iter().filter_map(|source| source.file_name());
        names.map(|name| Path::new(name).with_extension(extension)).collect()
    }

    /// Whether llc is to write this kind of file.
    fn has_file_type(&self, kind: &str) -> bool {
        self.words.iter().enumerate().any(|(position, word)| {
            match word.trim_start_matches('-').strip_prefix("filetype") {
                Some("") => self.words.get(position + 1).is_some_and(|next| next == kind),
                joined => joined.and_then(|joined| joined.strip_prefix('=')) == Some(kind),
            }
        })
    }
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn is_header(source: &Path) -> bool {
    let extension = source.extension().and_then(OsStr::to_str);
    extension.is_some_and(|extension| is_listed(HEADERS, extension))
}

/// The words, with those of each response file in its place.
fn expanded(given: &[OsString]) -> Vec<String> {
    let mut words = Vec::new();
    let mut pending: Vec<_> = given.iter().rev().map(|word| word.to_string_lossy().into_owned()).collect();
    let mut files = 0;
    while let Some(word) = pending.pop() {
        if files < MAX_RESPONSE_FILES
            && let Some(contents) = response_file(&word)
        {
            files += 1;
            pending.extend(contents.into_iter().rev());
        } else {
            words.push(word);
        }
    }
    words
}

/// The words in the file that a word such as `@args.rsp` names.
fn response_file(word: &str) -> Option<Vec<String>> {
    let file = word.strip_prefix('@')?;
    if !Path::new(file).is_file() {
        return None;
    }
    shlex::split(&fs::read_to_string(file).ok()?)
}
