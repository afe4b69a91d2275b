//! The Hugging Face Hub, and the cache that its own client keeps.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use opsheet_base::{Result, paths};
use opsheet_datasets::names::{TEMPLATE_FILES, TOKENIZER};
use serde::Deserialize;
use url::Url;

use super::cache::{self, inside, save};
use super::http::{ATTEMPTS, Answer, failed, header};
use super::{
    Client, Event, Hub, Listing, Remote, Tell, check_id, is_offline, is_on, path_variable, user_cache,
    variable,
};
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
        let home = path_variable(&["HF_HOME"]).unwrap_or_else(|| user_cache().join("huggingface"));
        let saved = || {
            fs::read_to_string(path_variable(&["HF_TOKEN_PATH"]).unwrap_or_else(|| home.join("token"))).ok()
        };
        let token = variable("HF_TOKEN").or_else(|| variable("HUGGING_FACE_HUB_TOKEN")).or_else(saved);
        let token = token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());

        Ok(Self {
            client: Client::new(
                &endpoint,
                token.filter(|_| !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
                "HF_TOKEN",
                tell,
            )?,
            cache: path_variable(&["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"])
                .unwrap_or_else(|| home.join("hub")),
            is_offline: is_offline(),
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
        let no_exist = |commit: &str| repository.join(".no_exist").join(commit);
        let is_settled = |name: &&str| {
            [snapshot(revision), no_exist(revision)].iter().any(|folder| folder.join(name).exists())
        };
        if is_commit(revision)
            && snapshot(revision).join(TOKENIZER).exists()
            && TEMPLATE_FILES.iter().all(is_settled)
        {
            return Ok(snapshot(revision));
        }
        let url = |revision: &str, name: &str| {
            self.client.url(id.split('/').chain(["resolve", revision]).chain(name.split('/')), &[])
        };
        let first = url(revision, TOKENIZER);
        let (answer, commit) =
            match (self.client.get(&first, if cached.is_some() { 1 } else { ATTEMPTS }), cached) {
                (Ok(reply), cached) if cached.is_none() || is_final(&reply.0) => reply,
                (_, Some(cached)) => {
                    (self.client.tell)(Event::Line(&format!(
                        "the hub can't be reached or refuses, so the cached {id} is used"
                    )));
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
            let absent = no_exist(commit.as_deref().unwrap_or(NO_COMMIT)).join(name);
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
                let _ = save(&reference, commit);
            }
        }
        Ok(folder)
    }

    fn companion(&self, url: &Url, path: &Path, absent: &Path) -> Result<()> {
        let (answer, commit) = self.client.get(url, ATTEMPTS)?;
        if answer.status() == 404 {
            let _ = fs::remove_file(path);
            // Other programs share the record, so only the hub's own word goes into it, and no mirror's passing fault.
            if header(&answer, "x-error-code") == Some("EntryNotFound") && commit.is_some() {
                let _ = save(absent, "");
            }
            return Ok(());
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
            // Without this folder, the hub's own client calls the cache corrupted.
            let _ = fs::create_dir_all(self.repository(kind, id).join("snapshots"));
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
            files.extend(entries.map(|Entry { path, size, oid, lfs, .. }| Remote {
                path,
                size,
                hash: lfs.map_or(oid, |lfs| lfs.oid),
                is_hash_of_content: true,
            }));
        }
        Ok(files)
    }

    /// Puts a listed file in the cache. As the hub's own client does, it keeps the content once, under its hash.
    pub(super) fn fetch(&self, kind: &str, id: &str, listing: &Listing, file: &Remote) -> Result<PathBuf> {
        let (url, path) = self.locate(kind, id, listing, file)?;
        let is_there = fs::metadata(&path).is_ok_and(|metadata| metadata.len() == file.size);
        let Some(hash) = file.content_hash().filter(|_| !is_there) else {
            return self.client.fetch(&url, file, &path, self.is_offline).map(|()| path);
        };

        let blob = self.repository(kind, id).join("blobs").join(hash);
        self.client.fetch(&url, file, &blob, self.is_offline)?;
        let target = format!("{}../blobs/{hash}", "../".repeat(file.path.split('/').count()));
        link(&blob, Path::new(&target), &path).map_err(|error| cache::unwritable(&path, &error))?;
        Ok(path)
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
    lfs: Option<Lfs>,
}

#[derive(Deserialize)]
struct Lfs {
    #[serde(default)]
    oid: String,
}

impl Hub for HuggingFace {
    fn list(&self, id: &str, revision: Option<&str>) -> Result<Listing> {
        self.list_repository("datasets", id, revision)
    }

    fn download(&self, id: &str, _: Option<&str>, listing: &Listing, file: &Remote) -> Result<PathBuf> {
        self.fetch("datasets", id, listing, file)
    }

    fn parquet_revision(&self) -> Option<&'static str> {
        Some("refs/convert/parquet")
    }
}

/// Whether an answer settles the matter, even if there is a cached copy.
fn is_final(answer: &Answer) -> bool {
    answer.status().is_success()
        || matches!(header(answer, "x-error-code"), Some("RevisionNotFound" | "EntryNotFound"))
}

/// Makes `path` lead to a blob, by a relative link or else by a copy.
fn link(blob: &Path, relative: &Path, path: &Path) -> std::io::Result<()> {
    fs::create_dir_all(paths::folder(path))?;
    let _ = fs::remove_file(path);
    #[cfg(unix)]
    let linked = std::os::unix::fs::symlink(relative, path);
    #[cfg(windows)]
    let linked = std::os::windows::fs::symlink_file(relative, path);

    // Another process may have made it meanwhile.
    if linked.is_ok() || path.exists() { Ok(()) } else { fs::copy(blob, path).map(drop) }
}

fn is_commit(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
