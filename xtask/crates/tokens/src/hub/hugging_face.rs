//! The Hugging Face Hub, and the cache that its own client keeps.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use opsheet_base::{Result, paths};
use opsheet_datasets::names::{TEMPLATE_FILES, TOKENIZER};
use serde::Deserialize;
use url::Url;

use super::cache::{self, inside, save};
use super::http::{Answer, MAX_ATTEMPTS, failed, header};
use super::{
    Client, Event, Hub, Listing, OnEvent, Remote, check_id, is_offline, is_on, path_variable, trimmed,
    user_cache, variable,
};
use crate::tokenizer::MAX_TOKENIZER_BYTES;

/// Takes the place of the commit where a mirror names none. Such files are downloaded again each time.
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
    pub fn new(notify: OnEvent) -> Result<Self> {
        let home = path_variable(&["HF_HOME"]).unwrap_or_else(|| user_cache().join("huggingface"));
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let mut token = find_token(&home);
        if is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
            token = None;
        }

        let client = Client::new(&endpoint, token, "HF_TOKEN", notify)?;
        let cache =
            path_variable(&["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"]).unwrap_or_else(|| home.join("hub"));
        Ok(Self { client, cache, is_offline: is_offline() })
    }

    /// The folder in the cache that has a model's tokenizer and chat template. If the hub can't be reached, a cached
    /// one is used.
    ///
    /// # Errors
    /// When the model has no `tokenizer.json`, or it can't be had.
    pub fn tokenizer(&self, id: &str, revision: Option<&str>) -> Result<PathBuf> {
        check_id(id)?;
        let revision = revision.unwrap_or("main");
        let model = CachedModel::new(self.repository("models", id), revision)?;
        let cached = model.folder_with_tokenizer();
        if self.is_offline {
            return cached.ok_or_else(|| cache::offline(id));
        }
        if is_commit(revision) && model.is_complete(revision) {
            return Ok(model.snapshot(revision));
        }

        let url = self.model_file_url(id, revision, TOKENIZER);
        let (answer, commit) = match cached {
            None => self.client.get(&url, MAX_ATTEMPTS)?,
            // With a copy to fall back on, the hub gets only one attempt.
            Some(folder) => match self.client.get(&url, 1) {
                Ok((answer, commit)) if is_final(&answer) => (answer, commit),
                _ => {
                    let line = format!("the hub can't be reached or refuses, so the cached {id} is used");
                    (self.client.notify)(Event::Line(&line));
                    return Ok(folder);
                }
            },
        };
        let answer = self.client.expect(&url, answer).map_err(|error| error.in_file(id))?;
        let commit = match commit.as_deref() {
            Some(commit) if is_commit(commit) => Some(commit),
            _ => None,
        };

        let folder = commit.map_or_else(|| model.unversioned.clone(), |commit| model.snapshot(commit));
        let pinned_url = |name: &str| self.model_file_url(id, commit.unwrap_or(revision), name);
        let is_current = |path: &Path| commit.is_some() && path.exists();
        for name in TEMPLATE_FILES {
            let absence_marker = model.absences(commit.unwrap_or(NO_COMMIT)).join(name);
            if !is_current(&folder.join(name)) && !is_current(&absence_marker) {
                self.fetch_optional(&pinned_url(name), &folder.join(name), &absence_marker)?;
            }
        }

        // The tokenizer is saved last, since its presence shows that the folder is complete.
        if !is_current(&folder.join(TOKENIZER)) {
            let content = self.client.body(&pinned_url(TOKENIZER), answer, MAX_TOKENIZER_BYTES)?;
            save(&folder.join(TOKENIZER), content)?;
        }
        if let Some(commit) = commit {
            model.record_commit(commit);
        }
        Ok(folder)
    }

    fn model_file_url(&self, id: &str, revision: &str, name: &str) -> Url {
        self.client.url(id.split('/').chain(["resolve", revision]).chain(name.split('/')), &[])
    }

    /// Downloads a file that a model may lack. If it does, that is recorded as the file `absence_marker`.
    fn fetch_optional(&self, url: &Url, path: &Path, absence_marker: &Path) -> Result<()> {
        let (answer, commit) = self.client.get(url, MAX_ATTEMPTS)?;
        if answer.status() == 404 {
            let _ = fs::remove_file(path);
            // Other programs trust the marker, so it is written only on the hub's own answer, not on a mirror's 404.
            if header(&answer, "x-error-code") == Some("EntryNotFound") && commit.is_some() {
                let _ = save(absence_marker, "");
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
            let (entries, next_page): (Vec<Entry>, _) = self.client.json(&url)?;
            next = next_page;
            if !seen.insert(url.clone()) {
                return Err(failed(&url, "the listing repeats a page"));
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
        let is_cached = fs::metadata(&path).is_ok_and(|metadata| metadata.len() == file.size);
        let hash = match file.content_hash() {
            Some(hash) if !is_cached => hash,
            _ => return self.client.fetch(&url, file, &path, self.is_offline).map(|()| path),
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

/// What the cache has of one revision of a model, in the layout of the hub's own client.
struct CachedModel {
    repository: PathBuf,
    /// The file that holds the revision's commit.
    reference: PathBuf,
    /// That commit, if it is known.
    commit: Option<String>,
    /// The folder for the files of a mirror that names no commit.
    unversioned: PathBuf,
}

impl CachedModel {
    fn new(repository: PathBuf, revision: &str) -> Result<Self> {
        let reference = inside(&repository.join("refs"), revision)?;
        let commit = if is_commit(revision) {
            Some(revision.to_owned())
        } else {
            match fs::read_to_string(&reference) {
                Ok(commit) if is_commit(&commit) => Some(commit),
                _ => None,
            }
        };
        let unversioned = inside(&repository.join(NO_COMMIT), revision)?;
        Ok(Self { repository, reference, commit, unversioned })
    }

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.repository.join("snapshots").join(commit)
    }

    /// The folder with an empty file for each file that the commit is known to lack.
    fn absences(&self, commit: &str) -> PathBuf {
        self.repository.join(".no_exist").join(commit)
    }

    fn folder_with_tokenizer(&self) -> Option<PathBuf> {
        let snapshot = self.commit.as_deref().map(|commit| self.snapshot(commit));
        std::iter::once(self.unversioned.clone())
            .chain(snapshot)
            .find(|folder| folder.join(TOKENIZER).exists())
    }

    /// Whether a commit's tokenizer is here, and each of its template files is either here or known not to exist.
    fn is_complete(&self, commit: &str) -> bool {
        let folders = [self.snapshot(commit), self.absences(commit)];
        let is_settled = |name: &&str| folders.iter().any(|folder| folder.join(name).exists());
        self.snapshot(commit).join(TOKENIZER).exists() && TEMPLATE_FILES.iter().all(is_settled)
    }

    /// Notes the commit that the revision now names. Failures are ignored, since the cache may be read-only.
    fn record_commit(&self, commit: &str) {
        // The copy without a commit is preferred offline, so it must not outlive a newer one.
        let _ = fs::remove_file(self.unversioned.join(TOKENIZER));
        if self.commit.as_deref() != Some(commit) {
            let _ = save(&self.reference, commit);
        }
    }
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

/// The token in the environment, or else the one that `hf auth login` saved.
fn find_token(home: &Path) -> Option<String> {
    if let Some(token) = variable("HF_TOKEN").or_else(|| variable("HUGGING_FACE_HUB_TOKEN")) {
        return Some(token);
    }
    let file = path_variable(&["HF_TOKEN_PATH"]).unwrap_or_else(|| home.join("token"));
    trimmed(&fs::read_to_string(file).ok()?)
}

/// Whether an answer is used even if there is a cached copy.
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
