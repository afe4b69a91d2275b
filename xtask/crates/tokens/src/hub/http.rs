//! Requests to one hub: redirects, retries, and a token that goes to no other host.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use opsheet_base::{Error, Result};
use serde::de::DeserializeOwned;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, RequestBuilder};
use url::Url;

use super::{Event, OnEvent, proxy, variable};

/// Redirects of one request.
///
/// Limit on hubs: refused.
const MAX_REDIRECTS: usize = 10;

/// Attempts at a request that meets a broken connection, a timeout, or status 408, 429, 500 or 502 to 504.
///
/// Limit on hubs: refused; a download that makes progress starts counting again.
pub(super) const MAX_ATTEMPTS: u32 = 5;

/// The wait that a hub asks for before the next attempt.
///
/// Hugging Face's rate limits are over windows of five minutes.
///
/// Limit on hubs: refused.
const MAX_WAIT: Duration = Duration::from_secs(330);

/// The time to connect to a hub.
///
/// Limit on hubs: the attempt fails.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// The time until a response's headers arrive, unless `HF_HUB_DOWNLOAD_TIMEOUT` is longer.
///
/// Limit on hubs: the attempt fails.
#[expect(clippy::duration_suboptimal_units, reason = "the manual's table of limits reads seconds")]
const HEADERS_TIMEOUT: Duration = Duration::from_secs(60);

/// The time for which a download may send nothing, unless `HF_HUB_DOWNLOAD_TIMEOUT` gives another.
///
/// Limit on hubs: the attempt fails.
const IDLE_TIMEOUT: Duration = Duration::from_secs(10);

/// A JSON response, such as one page of a listing.
///
/// Limit on hubs: refused.
const MAX_ANSWER_BYTES: u64 = 64 << 20;

pub(super) struct Client {
    endpoint: Url,
    token: Option<String>,
    /// The variable that holds the token, for errors to name.
    token_variable: &'static str,
    /// The cookie that carries the token too, if the hub wants one.
    pub(super) cookie: Option<&'static str>,
    /// Made on first use, since loading the system's certificates takes time.
    agent: OnceLock<Agent>,
    idle_timeout: Duration,
    pub(super) notify: OnEvent,
}

/// A response's body, which another thread receives in chunks.
struct BodyReader {
    received: Receiver<io::Result<Vec<u8>>>,
    current: io::Cursor<Vec<u8>>,
    has_ended: bool,
    idle_timeout: Duration,
}

pub(super) type Answer = Response<Body>;

impl Client {
    pub(super) fn new(
        endpoint: &str,
        token: Option<String>,
        token_variable: &'static str,
        notify: OnEvent,
    ) -> Result<Self> {
        let endpoint = match Url::parse(endpoint) {
            Ok(url) if ["http", "https"].contains(&url.scheme()) => url,
            _ => {
                let cause = format!("the hub's endpoint `{endpoint}` isn't an http or https address");
                return Err(Error::new(cause));
            }
        };
        let idle_timeout = match variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok())
        {
            Some(seconds @ 1..) => Duration::from_secs(seconds),
            _ => IDLE_TIMEOUT,
        };

        Ok(Self {
            endpoint,
            token,
            token_variable,
            cookie: None,
            agent: OnceLock::new(),
            idle_timeout,
            notify,
        })
    }

    /// An address at the hub. Each segment is escaped, so none can change the others.
    pub(super) fn url<'s>(&self, segments: impl IntoIterator<Item = &'s str>, query: &[(&str, &str)]) -> Url {
        let mut url = self.endpoint.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    /// The answer after any redirects, whatever its status, and the first commit that any of the answers names.
    pub(super) fn get(&self, url: &Url, attempts: u32) -> Result<(Answer, Option<String>)> {
        self.follow(url, None, attempts)
    }

    /// The answer for a file or a range of it, after retries and redirects. Any status but success is an error.
    pub(super) fn get_successful(&self, url: &Url, part: Option<&Range<u64>>) -> Result<Answer> {
        let (answer, _) = self.follow(url, part, MAX_ATTEMPTS)?;
        self.expect(url, answer)
    }

    /// Some bytes of a file, by a range request.
    pub(super) fn part(&self, url: &Url, part: &Range<u64>) -> Result<Vec<u8>> {
        let mut attempt = 1;
        loop {
            let answer = self.get_successful(url, Some(part))?;
            // A server that ignores the range sends the whole file, so the bytes before the range are skipped.
            let skipped = match range_start(&answer).and_then(|start| part.start.checked_sub(start)) {
                Some(bytes) if bytes <= MAX_ANSWER_BYTES => bytes,
                _ => {
                    let error = failed(url, "it doesn't answer range requests");
                    return Err(error.help("download the model, and inspect that"));
                }
            };

            let mut body = self.reader(answer);
            let mut bytes = Vec::new();
            let read = io::copy(&mut body.by_ref().take(skipped), &mut io::sink())
                .and_then(|_| body.take(part.end - part.start).read_to_end(&mut bytes));
            match read {
                Ok(length) if length as u64 == part.end - part.start => return Ok(bytes),
                Ok(_) => return Err(failed(url, "it is shorter than the hub lists it")),
                Err(error) if attempt == MAX_ATTEMPTS => return Err(failed(url, error)),
                Err(_) => std::thread::sleep(backoff(attempt)),
            }
            attempt += 1;
        }
    }

    fn follow(
        &self,
        url: &Url,
        part: Option<&Range<u64>>,
        attempts: u32,
    ) -> Result<(Answer, Option<String>)> {
        let mut next = url.clone();
        let mut commit = None;
        for _ in 0..=MAX_REDIRECTS {
            let answer = self.with_retries(&next, part, attempts)?;
            commit = commit.or_else(|| header(&answer, "x-repo-commit").map(str::to_owned));
            let location = match header(&answer, "location") {
                Some(location) if answer.status().is_redirection() => location,
                _ => return Ok((answer, commit)),
            };

            next = match next.join(location) {
                Ok(target) if target.scheme() == "https" || target.scheme() == next.scheme() => target,
                _ => return Err(failed(url, "it redirects to an unsafe or invalid address")),
            };
        }
        Err(failed(url, format_args!("it redirects more than {MAX_REDIRECTS} times")))
    }

    /// The answer, if it is a success.
    pub(super) fn expect(&self, url: &Url, answer: Answer) -> Result<Answer> {
        let status = answer.status();
        if status.is_success() {
            return Ok(answer);
        }

        let variable = self.token_variable;
        let reason =
            header(&answer, "x-error-message").map(|reason| format!(": {reason}")).unwrap_or_default();
        let remedy = match (status.as_u16(), header(&answer, "x-error-code")) {
            (_, Some("GatedRepo")) => {
                format!("the repository is gated: accept its terms on the hub, and set {variable}")
            }
            (_, Some("RevisionNotFound")) => "check the revision".to_owned(),
            (401 | 403 | 404, _) => {
                format!("check the id; if the repository is private or gated, set {variable}")
            }
            _ => "try again later".to_owned(),
        };
        Err(failed(url, format_args!("the hub answers {status}{reason}")).help(remedy))
    }

    /// A JSON answer, and the address of its next page.
    pub(super) fn json<T: DeserializeOwned>(&self, url: &Url) -> Result<(T, Option<Url>)> {
        let answer = self.get_successful(url, None)?;
        let next = next_page(url, &answer);

        let bytes = self.body(url, answer, MAX_ANSWER_BYTES)?;
        let value = serde_json::from_slice(&bytes)
            .map_err(|error| failed(url, format_args!("its answer isn't the expected JSON: {error}")))?;
        Ok((value, next))
    }

    /// The content of an answer from `url`, which is asked again if the connection breaks on the way.
    pub(super) fn body(&self, url: &Url, mut answer: Answer, limit: u64) -> Result<Vec<u8>> {
        let mut attempt = 1;
        loop {
            let mut bytes = Vec::new();
            match self.reader(answer).take(limit + 1).read_to_end(&mut bytes) {
                Ok(size) if size as u64 > limit => {
                    return Err(failed(
                        url,
                        format_args!("it is larger than the limit of {} MiB", limit >> 20),
                    ));
                }
                Ok(_) => return Ok(bytes),
                Err(error) if attempt == MAX_ATTEMPTS => return Err(failed(url, error)),
                Err(_) => std::thread::sleep(backoff(attempt)),
            }
            answer = self.get_successful(url, None)?;
            attempt += 1;
        }
    }

    fn with_retries(&self, url: &Url, part: Option<&Range<u64>>, attempts: u32) -> Result<Answer> {
        let mut attempt = 1;
        loop {
            let result = self.request(url, part)?.call();
            let (cause, wait) = match transient_failure(&result, attempt) {
                Some((cause, wait)) if attempt < attempts && wait <= MAX_WAIT => (cause, wait),
                _ => {
                    return result.map_err(|error| {
                        failed(url, error).help("check the network and the hub's endpoint")
                    });
                }
            };

            let host = url.host_str().unwrap_or_default();
            let line = format!("{host}: {cause}; trying again in {:.1} s", wait.as_secs_f64());
            (self.notify)(Event::Line(&line));
            std::thread::sleep(wait);
            attempt += 1;
        }
    }

    /// A request, which carries the token only if it goes to the endpoint's own scheme, host and port.
    fn request(&self, url: &Url, part: Option<&Range<u64>>) -> Result<RequestBuilder<WithoutBody>> {
        let mut request = self.agent().get(url.as_str()).config().proxy(proxy::for_url(url)?).build();
        if let Some(token) = &self.token
            && url.origin() == self.endpoint.origin()
        {
            request = request.header("authorization", format!("Bearer {token}"));
            if let Some(name) = self.cookie {
                request = request.header("cookie", format!("{name}={token}"));
            }
        }
        if let Some(part) = part {
            request = request.header("range", format!("bytes={}-{}", part.start, part.end - 1));
        }
        Ok(request)
    }

    /// An answer's body. ureq can only limit the time for all of it, so a thread reads it, and silence is an error.
    pub(super) fn reader(&self, answer: Answer) -> impl Read + use<> {
        let (sender, received) = mpsc::sync_channel(4);
        let mut body = answer.into_body().into_reader();
        // Without the thread the channel closes at once, which is an error.
        let _ = std::thread::Builder::new().spawn(move || {
            loop {
                let mut chunk = vec![0; 128 << 10];
                let read = body.read(&mut chunk).map(|length| chunk.truncate(length));
                let is_last = read.is_err() || chunk.is_empty();
                if sender.send(read.map(|()| chunk)).is_err() || is_last {
                    return;
                }
            }
        });
        BodyReader {
            received,
            current: io::Cursor::default(),
            has_ended: false,
            idle_timeout: self.idle_timeout,
        }
    }

    fn agent(&self) -> &Agent {
        self.agent.get_or_init(|| {
            #[expect(deprecated, reason = "the other provider is slow to compile")]
            let provider = Arc::new(rustls::crypto::ring::default_provider());
            let tls = TlsConfig::builder()
                .root_certs(RootCerts::PlatformVerifier)
                .unversioned_rustls_crypto_provider(provider);
            Agent::config_builder()
                .tls_config(tls.build())
                .user_agent(concat!("opsheet/", env!("CARGO_PKG_VERSION")))
                .http_status_as_error(false)
                .max_redirects(0)
                .timeout_connect(Some(CONNECT_TIMEOUT))
                .timeout_recv_response(Some(self.idle_timeout.max(HEADERS_TIMEOUT)))
                .timeout_recv_body(Some(Duration::from_hours(24)))
                .build()
                .into()
        })
    }
}

impl Read for BodyReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 && !self.has_ended {
            let chunk = match self.received.recv_timeout(self.idle_timeout) {
                Ok(chunk) => chunk?,
                Err(RecvTimeoutError::Timeout) => {
                    return Err(io::Error::other(format!(
                        "it was silent for {} s",
                        self.idle_timeout.as_secs()
                    )));
                }
                Err(RecvTimeoutError::Disconnected) => return Err(io::ErrorKind::BrokenPipe.into()),
            };
            self.has_ended = chunk.is_empty();
            self.current = io::Cursor::new(chunk);
        }
        self.current.read(buffer)
    }
}

/// If a request failed in a way that may pass, returns the cause and how long to wait before the next attempt.
fn transient_failure(result: &Result<Answer, ureq::Error>, attempt: u32) -> Option<(String, Duration)> {
    match result {
        Ok(answer) if matches!(answer.status().as_u16(), 408 | 429 | 500 | 502..=504) => {
            Some((answer.status().to_string(), asked_wait(answer).unwrap_or(backoff(attempt))))
        }
        Err(error @ (ureq::Error::Io(_) | ureq::Error::Timeout(_) | ureq::Error::Protocol(_))) => {
            Some((error.to_string(), backoff(attempt)))
        }
        _ => None,
    }
}

/// The address that the `Link` header gives for the next page.
fn next_page(url: &Url, answer: &Answer) -> Option<Url> {
    let links = header(answer, "link")?.split('<').filter_map(|link| link.split_once('>'));
    let next = links
        .filter(|(_, relation)| relation.contains("rel=\"next\"") || relation.contains("rel=next"))
        .find_map(|(target, _)| url.join(target).ok())?;
    if next.origin() == url.origin() {
        return Some(next);
    }

    // A mirror passes on the hub's own links, which should be followed at the mirror.
    let mut at_mirror = url.clone();
    at_mirror.set_query(next.query());
    Some(at_mirror)
}

/// Where an answer's bytes start in the file. A server that ignores a range sends all of it.
pub(super) fn range_start(answer: &Answer) -> Option<u64> {
    match header(answer, "content-range") {
        Some(range) if answer.status() == 206 => {
            range.strip_prefix("bytes ")?.split('-').next()?.parse().ok()
        }
        _ => Some(0),
    }
}

pub(super) fn backoff(attempt: u32) -> Duration {
    Duration::from_millis(125 << attempt)
}

/// What `Retry-After: 30` or `RateLimit: "api";r=0;t=30` asks for. Both are rounded down, so a second is added.
fn asked_wait(answer: &Answer) -> Option<Duration> {
    let written = match header(answer, "retry-after") {
        Some(seconds) => seconds,
        None if answer.status() == 429 => {
            header(answer, "ratelimit")?.split(';').find_map(|part| part.trim().strip_prefix("t="))?
        }
        None => return None,
    };
    let seconds: u64 = written.trim().parse().ok()?;
    Some(Duration::from_secs(seconds.saturating_add(1)))
}

pub(super) fn header<'a>(answer: &'a Answer, name: &str) -> Option<&'a str> {
    answer.headers().get(name)?.to_str().ok()
}

/// The address is shown without its query and password, which may be secrets.
pub(super) fn failed(url: &Url, cause: impl std::fmt::Display) -> Error {
    Error::new(format_args!("can't get {}{}: {cause}", url.origin().ascii_serialization(), url.path()))
}
