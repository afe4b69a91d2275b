//! A git that stays running and answers one question after another, since starting one for each file is slow.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

pub(super) struct Coprocess {
    child: Child,
    pub(super) answers: BufReader<ChildStdout>,
}

impl Coprocess {
    pub(super) fn start(command: xshell::Cmd<'_>) -> io::Result<Self> {
        let mut command = Command::from(command);
        command.env("GIT_FLUSH", "1").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        let answers = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, answers: BufReader::new(answers) })
    }

    pub(super) fn ask(&mut self, question: &[u8], end: u8) -> io::Result<()> {
        let questions = self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        questions.write_all(&[question, &[end]].concat())
    }

    /// The next part of an answer, without the byte that ends it.
    pub(super) fn field(&mut self, end: u8) -> io::Result<String> {
        let mut field = Vec::new();
        self.answers.read_until(end, &mut field)?;
        if field.pop() != Some(end) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(String::from_utf8_lossy(&field).into_owned())
    }
}

impl Drop for Coprocess {
    fn drop(&mut self) {
        // It only reads, so it can be stopped anywhere.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
