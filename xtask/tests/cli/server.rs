//! A mock hub on loopback, which gives scripted answers and records its requests.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

#[derive(Default)]
struct State {
    /// For each target, the answers still to give. The last is repeated.
    answers: HashMap<String, Vec<String>>,
    /// The files of which a part may be asked for, by their targets.
    files: HashMap<String, Vec<u8>>,
    bytes_of_files: usize,
    requests: Vec<String>,
}

pub(crate) struct Server {
    pub(crate) url: String,
    state: Arc<Mutex<State>>,
}

/// A whole HTTP answer. `head` is the status, and any headers on further lines.
pub(crate) fn answer(head: &str, body: &str) -> String {
    format!(
        "HTTP/1.1 {}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
        head.replace('\n', "\r\n"),
        body.len()
    )
}

impl Server {
    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = server.state.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let head: Vec<_> = BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                let mut state = state.lock().unwrap();
                let _ = stream.write_all(&state.respond(&head));
            }
        });
        server
    }

    pub(crate) fn answer(&self, target: &str, answers: &[String]) {
        self.state.lock().unwrap().answers.insert(target.to_owned(), answers.to_vec());
    }

    pub(crate) fn serve(&self, target: &str, body: &str) {
        self.answer(target, &[answer("200 OK", body)]);
    }

    pub(crate) fn serve_file(&self, target: &str, content: &[u8]) {
        self.state.lock().unwrap().files.insert(target.to_owned(), content.to_vec());
    }

    /// How much of the files it has sent since the last call.
    pub(crate) fn bytes_of_files(&self) -> usize {
        std::mem::take(&mut self.state.lock().unwrap().bytes_of_files)
    }

    /// The requests since the last call.
    pub(crate) fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }
}

impl State {
    fn respond(&mut self, head: &[String]) -> Vec<u8> {
        self.requests.push(head.join("\n"));
        let target = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();

        if let Some(file) = self.files.get(target) {
            let range = head.iter().find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'));
            let (status, body) = match range {
                Some((first, last)) => (
                    format!("206 Partial Content\r\ncontent-range: bytes {first}-{last}/{}", file.len()),
                    &file[first.parse().unwrap()..=last.parse().unwrap()],
                ),
                None => ("200 OK".to_owned(), &file[..]),
            };
            self.bytes_of_files += body.len();
            let head =
                format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
            return [head.as_bytes(), body].concat();
        }

        match self.answers.get_mut(target) {
            Some(answers) if answers.len() > 1 => answers.remove(0),
            Some(answers) => answers[0].clone(),
            None => answer("404 Not Found", ""),
        }
        .into_bytes()
    }
}
