//! A model's chat template, rendered as transformers renders it.

mod clock;
mod jinja;
mod markup;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, ErrorKind, Template, Value, context};
use opsheet_base::{Error, Result};
use regex::Regex;

use crate::layout::{Chat, Form, Turn};
use crate::tally::Skip;

/// A chat template's steps for one row.
///
/// Limit on datasets: refused.
const MAX_STEPS: u64 = 20_000_000;

/// A chat template's memory for one row, in blocks of 256 bytes or more, as a multiple of the limit on its output.
///
/// Limit on datasets: the command ends at once, with status 2.
const MEMORY_FACTOR: usize = 8;

/// The roles that are valid whether or not a template names them.
const ROLES: [&str; 7] = ["user", "assistant", "system", "tool", "developer", "function", "ipython"];

pub(crate) struct ChatTemplate {
    environment: Environment<'static>,
    sources: Vec<String>,
    /// The file that errors name.
    file: PathBuf,
}

impl ChatTemplate {
    /// `sources` are named `default` and `tool_use`. `globals` are the special tokens, such as `bos_token`.
    pub(crate) fn new(
        file: &Path,
        sources: Vec<(String, String)>,
        globals: Vec<(String, String)>,
    ) -> Result<Self> {
        let mut environment = Environment::new();
        let invalid =
            |error| Error::new(format_args!("the chat template isn't valid Jinja: {error}")).in_file(file);
        environment.set_syntax(
            SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().map_err(invalid)?,
        );
        environment.set_fuel(Some(MAX_STEPS));

        jinja::imitate(&mut environment);
        environment.add_function("strftime_now", clock::strftime_now);
        environment.add_function("raise_exception", |text: String| {
            Err::<(), _>(minijinja::Error::new(ErrorKind::InvalidOperation, text))
        });
        for (name, token) in globals {
            environment.add_global(name, token);
        }

        for (name, source) in &sources {
            let source = markup::marked(&without_generation(&source.replace("\r\n", "\n")));
            environment.add_template_owned(name.clone(), source).map_err(invalid)?;
        }

        Ok(Self {
            environment,
            sources: sources.into_iter().map(|(_, source)| source).collect(),
            file: file.to_owned(),
        })
    }

    /// Replaces `output` with the rendering of some turns. The inner error is the row's, and the outer one the template's.
    pub(crate) fn render(
        &self,
        chat: &Chat,
        turns: &[Turn],
        limit: usize,
        output: &mut Vec<u8>,
    ) -> Result<Result<(), Skip>> {
        if let Some(role) = turns.iter().filter_map(|turn| turn.role.as_str()).find(|role| !self.knows(role))
        {
            return Ok(Err(Skip::unknown_role(role)));
        }

        let mut render = |form: Form| {
            let messages = turns.iter().map(|turn| turn.to_value(form)).collect();
            self.render_messages(chat, messages, limit, output)
        };
        match render(Form::Given)? {
            Err(skip) if !turns.iter().all(Turn::is_plain) => Ok(render(Form::Plain)?.map_err(|_| skip)),
            result => Ok(result),
        }
    }

    /// Most templates print any role or drop its turn, so a mistyped one would go unnoticed.
    fn knows(&self, role: &str) -> bool {
        let is_named = |source: &String| {
            ['\'', '"'].iter().any(|quote| source.contains(&format!("{quote}{role}{quote}")))
        };
        ROLES.contains(&role) || self.sources.iter().any(is_named)
    }

    fn render_messages(
        &self,
        chat: &Chat,
        messages: Vec<Value>,
        limit: usize,
        output: &mut Vec<u8>,
    ) -> Result<Result<(), Skip>> {
        let template = self.template_for(chat)?;
        let tools = chat.tools.clone().unwrap_or_else(|| ().into());
        let mut variables = context!(messages, tools, documents => (), add_generation_prompt => false);
        if let Some(more) = &chat.variables {
            variables = minijinja::value::merge_maps([variables, more.clone()]);
        }

        output.clear();
        let _budget = opsheet_allocator::Budget::start(limit.saturating_mul(MEMORY_FACTOR), out_of_memory);
        let Err(error) = template.render_captured_to(variables, LimitedOutput { bytes: output, limit })
        else {
            return Ok(Ok(()));
        };

        if let Some(cause) = fatal_cause(&error, limit) {
            return Err(Error::new(cause).in_file(&self.file));
        }
        let detail = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
        Ok(Err(Skip::new("the chat template refuses the row").with(detail)))
    }

    /// The template named `tool_use` if there is one and the chat has tools, and otherwise the default one.
    fn template_for(&self, chat: &Chat) -> Result<Template<'_, '_>> {
        if chat.tools.is_some()
            && let Ok(template) = self.environment.get_template("tool_use")
        {
            return Ok(template);
        }
        self.environment.get_template("default").map_err(|_| {
            Error::new("none of the chat templates is named `default`")
                .in_file(&self.file)
                .help("give one with `--chat-template`")
        })
    }
}

/// Describes an error that ends the measurement. Any other error only skips its row.
fn fatal_cause(error: &minijinja::Error, limit: usize) -> Option<String> {
    // Skipping only the rows that reach what minijinja lacks would bias the figures.
    let is_unsupported = match error.kind() {
        ErrorKind::UnknownFilter | ErrorKind::UnknownTest => true,
        ErrorKind::UnknownMethod => error.detail().is_some_and(|detail| detail.starts_with("string ")),
        _ => false,
    };

    match error.kind() {
        ErrorKind::OutOfFuel => {
            Some(format!("the chat template takes more than the limit of {MAX_STEPS} steps for one row"))
        }
        ErrorKind::WriteFailure => {
            Some(format!("the chat template writes more than the limit of {} MiB for one row", limit >> 20))
        }
        _ if is_unsupported => Some(format!("the chat template can't be rendered: {error}")),
        _ => None,
    }
}

/// minijinja has no way to refuse an allocation, and an allocator can't return an error through it.
fn out_of_memory() -> ! {
    let _ =
        io::stderr().write_all(b"error: the chat template takes more than the limit of memory for one row\n");
    std::process::exit(2)
}

/// `{% generation %}` marks the assistant's tokens for transformers, and writes nothing itself.
fn without_generation(source: &str) -> String {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)(\{%[-+]?\s*(end)?)generation(\s*[-+]?%\})").expect("the pattern is valid")
    });
    if !source.contains("endgeneration") {
        return source.to_owned();
    }

    let condition = |tag: &regex::Captures<'_>| {
        format!("{}{}{}", &tag[1], if tag.get(2).is_some() { "if" } else { "if true" }, &tag[3])
    };
    TAG.replace_all(source, condition).into_owned()
}

/// A buffer that refuses to grow past a limit.
struct LimitedOutput<'o> {
    bytes: &'o mut Vec<u8>,
    limit: usize,
}

impl Write for LimitedOutput<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + bytes.len() > self.limit {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
