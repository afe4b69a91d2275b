//! The Hugging Face Hub, and the cache that its own client keeps.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use opsheet_base::Result;
use opsheet_datasets::names::{TEMPLATE_FILES, TOKENIZER};
use serde::Deserialize;
use url::Url;

use super::cache::{self, inside, save};
use super::http::{ATTEMPTS, failed};
use super::{Client, Hub, Listing, Remote, Tell, check_id, is_on, user_cache, variable};
use crate::tokenizer::MAX_TOKENIZER_BYTES;

/// Stands for the commit where a mirror names none. Such files are never taken for current.
const NO_COMMIT: &str = "opsheet-no-commit";

/// The hub that `HF_ENDPOINT`, `HF_TOKEN`, `HF_HOME` and `HF_HUB_OFFLINE` describe.
pub struct HuggingFace {
    pub(super) client: Client,
    cache: PathBuf,
    pub(super) is_offline: bool,
}

impl HuggingFace {
    /// Reads the environment.
    ///
    /// # Errors
    /// When the endpoint isn't an address.
    pub fn new(tell: Tell) -> Result<Self> {
        let home = variable("HF_HOME").map_or_else(|| user_cache().join("huggingface"), PathBuf::from);
        let saved = || {
            fs::read_to_string(variable("HF_TOKEN_PATH").map_or_else(|| home.join("token"), PathBuf::from))
                .ok()
        };
        let token = variable("HF_TOKEN")
            .or_else(saved)
            .map(|token| token.trim().to_owned())
            .filter(|token| !token.is_empty());
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        Ok(Self {
            client: Client::new(&endpoint, token, "HF_TOKEN", tell)?,
            cache: variable("HF_HUB_CACHE").map_or_else(|| home.join("hub"), PathBuf::from),
            is_offline: is_on("HF_HUB_OFFLINE"),
        })
    }

    /// The folder in the cache that has a model's tokenizer and chat template. If the hub can't be reached, a cached
    /// one is used.
    ///
    /// # Errors
    /// When the model has no `tokenizer.json`, or it can't be had.
    pub fn tokenizer(&self, id: &str, revision: Option<&str>) -> Result<PathBuf> {
        check_id(id)?;
        let (repository, revision) = (self.repository("models", id), revision.unwrap_or("main"));
        let reference = inside(&repository.join("refs"), revision)?;
        let known = if is_commit(revision) {
            Some(revision.to_owned())
        } else {
            fs::read_to_string(&reference).ok().filter(|commit| is_commit(commit))
        };
        let snapshot = |commit: &str| repository.join("snapshots").join(commit);
        let unversioned = inside(&repository.join(NO_COMMIT), revision)?;
        let cached = std::iter::once(unversioned.clone())
            .chain(known.as_deref().map(snapshot))
            .find(|folder| folder.join(TOKENIZER).exists());
        if self.is_offline {
            return cached.ok_or_else(|| cache::offline(id));
        }
        let url = |revision: &str, name: &str| {
            self.client.url(id.split('/').chain(["resolve", revision]).chain(name.split('/')), &[])
        };
        let first = url(revision, TOKENIZER);
        let (answer, commit) =
            match (self.client.get(&first, if cached.is_some() { 1 } else { ATTEMPTS }), cached) {
                (Ok(reply), cached) if cached.is_none() || reply.0.status().as_u16() < 429 => reply,
                (_, Some(cached)) => {
                    (self.client.tell)(&format!("the hub can't be reached, so the cached {id} is used"));
                    return Ok(cached);
                }
                (reply, None) => reply?,
            };
        let answer = self.client.expect(&first, answer).map_err(|error| error.in_file(id))?;
        let commit = commit.filter(|commit| is_commit(commit));
        let folder = commit.as_deref().map_or_else(|| unversioned.clone(), snapshot);
        let pinned = |name: &str| url(commit.as_deref().unwrap_or(revision), name);
        let is_current = |path: &Path| commit.is_some() && path.exists();
        for name in TEMPLATE_FILES {
            let absent = repository.join(".no_exist").join(commit.as_deref().unwrap_or(NO_COMMIT)).join(name);
            if !is_current(&folder.join(name)) && !is_current(&absent) {
                self.companion(&pinned(name), &folder.join(name), &absent)?;
            }
        }
        // It comes last, since it is what shows that the folder is whole.
        if !is_current(&folder.join(TOKENIZER)) {
            save(
                &folder.join(TOKENIZER),
                self.client.body(&pinned(TOKENIZER), answer, MAX_TOKENIZER_BYTES)?,
            )?;
        }
        if let Some(commit) = commit {
            // The copy without a commit is preferred offline, so it must not outlive a newer one.
            let _ = fs::remove_file(unversioned.join(TOKENIZER));
            if known.as_ref() != Some(&commit) {
                save(&reference, commit)?;
            }
        }
        Ok(folder)
    }

    fn companion(&self, url: &Url, path: &Path, absent: &Path) -> Result<()> {
        let (answer, _) = self.client.get(url, ATTEMPTS)?;
        if answer.status() == 404 {
            let _ = fs::remove_file(path);
            return save(absent, "");
        }
        save(path, self.client.body(url, self.client.expect(url, answer)?, MAX_TOKENIZER_BYTES)?)
    }

    fn repository(&self, kind: &str, id: &str) -> PathBuf {
        self.cache.join(format!("{kind}--{}", id.replace('/', "--")))
    }

    fn api<'s>(&self, kind: &'s str, id: &'s str, rest: [&'s str; 2], query: &[(&str, &str)]) -> Url {
        self.client.url(["api", kind].into_iter().chain(id.split('/')).chain(rest), query)
    }

    /// `kind` is `models` or `datasets`.
    pub(super) fn list_repository(&self, kind: &str, id: &str, revision: Option<&str>) -> Result<Listing> {
        check_id(id)?;
        let revision = revision.unwrap_or("main");
        let saved = inside(&self.repository(kind, id).join("opsheet-listings"), &format!("{revision}.json"))?;

        cache::listing(&saved, id, self.is_offline, || {
            let url = self.api(kind, id, ["revision", revision], &[]);
            let (Revision { sha: commit }, _) = self.client.json(&url)?;
            if !is_commit(&commit) {
                return Err(failed(&url, format_args!("`{commit}` isn't a commit")));
            }
            let files = self.list_files(self.api(kind, id, ["tree", &commit], &[("recursive", "true")]))?;
            Ok(Listing { commit, files })
        })
    }

    fn list_files(&self, first_page: Url) -> Result<Vec<Remote>> {
        let mut files = Vec::new();
        let mut seen = HashSet::new();
        let mut next = Some(first_page);
        while let Some(url) = next {
            let entries: Vec<Entry>;
            (entries, next) = self.client.json(&url)?;
            if !seen.insert(url.clone()) {
                return Err(failed(&url, "its pages go round in a circle"));
            }

            let entries = entries.into_iter().filter(|entry| entry.r#type == "file");
            files.extend(entries.map(|Entry { path, size, oid, .. }| Remote { path, size, hash: oid }));
        }
        Ok(files)
    }

    /// A listed file's address, and its place in the cache.
    pub(super) fn locate(
        &self,
        kind: &str,
        id: &str,
        listing: &Listing,
        file: &Remote,
    ) -> Result<(Url, PathBuf)> {
        let snapshot = inside(&self.repository(kind, id).join("snapshots"), &listing.commit)?;
        let start = if kind == "models" { None } else { Some(kind) };
        let segments = start
            .into_iter()
            .chain(id.split('/'))
            .chain(["resolve", &listing.commit])
            .chain(file.path.split('/'));

        Ok((self.client.url(segments, &[]), inside(&snapshot, &file.path)?))
    }
}

#[derive(Deserialize)]
struct Revision {
    sha: String,
}

#[derive(Deserialize)]
struct Entry {
    r#type: String,
    path: String,
    #[serde(default)]
    size: u64,
    #[serde(default)]
    oid: String,
}

impl Hub for HuggingFace {
    fn list(&self, id: &str, revision: Option<&str>) -> Result<Listing> {
        self.list_repository("datasets", id, revision)
    }

    fn download(&self, id: &str, _: Option<&str>, listing: &Listing, file: &Remote) -> Result<PathBuf> {
        let (url, path) = self.locate("datasets", id, listing, file)?;
        self.client.fetch(&url, file, path, self.is_offline)
    }

    fn parquet_revision(&self) -> Option<&'static str> {
        Some("refs/convert/parquet")
    }
}

fn is_commit(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
