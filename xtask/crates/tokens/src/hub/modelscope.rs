//! ModelScope's datasets, by the requests that its own client makes.

use std::collections::HashSet;
use std::path::PathBuf;

use opsheet_base::Result;
use serde::Deserialize;
use url::Url;
use xxhash_rust::xxh3::xxh3_128;

use super::cache::{self, inside};
use super::http::{MAX_ATTEMPTS, backoff, failed};
use super::{
    Client, Hub, Listing, OnEvent, Remote, check_id, is_offline, path_variable, user_cache, variable,
};

const PAGE_SIZE: usize = 200;

/// The hub that `MODELSCOPE_ENDPOINT`, `MODELSCOPE_API_TOKEN` and `MODELSCOPE_CACHE` describe.
pub struct ModelScope {
    client: Client,
    cache: PathBuf,
    is_offline: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    code: Option<u64>,
    message: Option<String>,
    data: Option<Data>,
    total_count: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Data {
    files: Option<Vec<Entry>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    r#type: String,
    path: String,
    size: Option<u64>,
    sha256: Option<String>,
    /// The last commit that changed it.
    revision: Option<String>,
}

impl ModelScope {
    /// Reads the environment.
    ///
    /// # Errors
    /// When the endpoint isn't an address.
    pub fn new(notify: OnEvent) -> Result<Self> {
        const TOKEN: &str = "MODELSCOPE_API_TOKEN";
        let domain = || {
            variable("MODELSCOPE_DOMAIN")
                .map(|name| if name.contains("://") { name } else { format!("https://{name}") })
        };
        let endpoint =
            variable("MODELSCOPE_ENDPOINT").or_else(domain).unwrap_or_else(|| "https://modelscope.cn".into());
        let home = path_variable(&["MODELSCOPE_CACHE"]).unwrap_or_else(|| user_cache().join("modelscope"));

        let mut client = Client::new(&endpoint, variable(TOKEN), TOKEN, notify)?;
        client.cookie = Some("m_session_id");
        Ok(Self { client, cache: home.join("opsheet"), is_offline: is_offline() })
    }

    fn api(&self, id: &str, rest: &str, revision: Option<&str>, query: &[(&str, &str)]) -> Url {
        let query = [&[("Revision", revision.unwrap_or("master"))], query].concat();
        self.client
            .url(["api", "v1", "datasets"].into_iter().chain(id.split('/')).chain(rest.split('/')), &query)
    }

    fn repository(&self, id: &str) -> PathBuf {
        self.cache.join(id.replace('/', "--"))
    }

    /// The hub now and then refuses a later page of a listing that it has begun to give.
    fn page(&self, url: &Url, attempts: u32) -> Result<Page> {
        let mut attempt = 1;
        loop {
            let page = self.client.json(url).and_then(|(page, _): (Page, _)| match page.code {
                None | Some(200) => Ok(page),
                _ => Err(failed(url, page.message.unwrap_or_else(|| "the hub reports a failure".into()))),
            });
            if page.is_ok() || attempt == attempts {
                return page;
            }
            std::thread::sleep(backoff(attempt));
            attempt += 1;
        }
    }

    fn files(&self, id: &str, revision: Option<&str>) -> Result<Vec<Remote>> {
        let mut files = Vec::new();
        let mut first_paths = HashSet::new();
        let mut listed = 0;

        for number in 1_u64.. {
            let query = [
                ("Recursive", "True"),
                ("PageNumber", &number.to_string()),
                ("PageSize", &PAGE_SIZE.to_string()),
            ];
            let url = self.api(id, "repo/tree", revision, &query);
            let page = self.page(&url, if number == 1 { 1 } else { MAX_ATTEMPTS })?;
            let entries = page.data.and_then(|data| data.files).unwrap_or_default();

            if entries.first().is_some_and(|first| !first_paths.insert(first.path.clone())) {
                return Err(failed(&url, "the listing repeats a page"));
            }
            if let Some(total) = page.total_count
                && entries.is_empty()
                && listed < total
            {
                return Err(failed(&url, format_args!("its pages end after {listed} of {total} entries")));
            }

            listed += entries.len();
            let is_last = entries.is_empty()
                || (entries.len() < PAGE_SIZE && page.total_count.is_none_or(|total| listed >= total));
            files.extend(entries.into_iter().filter(|entry| entry.r#type != "tree").map(Entry::into_remote));
            if is_last {
                break;
            }
        }
        Ok(files)
    }
}

impl Entry {
    fn into_remote(self) -> Remote {
        let is_hash_of_content = self.sha256.as_ref().is_some_and(|hash| hash.len() == 64);
        let hash = match self.sha256 {
            Some(hash) if !hash.is_empty() => hash,
            _ => self.revision.unwrap_or_default(),
        };
        Remote { path: self.path, size: self.size.unwrap_or(0), hash, is_hash_of_content }
    }
}

impl Hub for ModelScope {
    fn list(&self, id: &str, revision: Option<&str>) -> Result<Listing> {
        check_id(id)?;
        let saved =
            inside(&self.repository(id).join("listings"), &format!("{}.json", revision.unwrap_or("master")))?;
        cache::listing(&saved, id, self.is_offline, || {
            let mut files = self.files(id, revision)?;
            files.sort();
            Ok(Listing { commit: digest(&files), files })
        })
    }

    fn download(&self, id: &str, revision: Option<&str>, _: &Listing, file: &Remote) -> Result<PathBuf> {
        let path = inside(&self.repository(id).join(digest(std::slice::from_ref(file))), &file.path)?;
        let url = self.api(id, "repo", revision, &[("FilePath", &file.path)]);
        self.client.fetch(&url, file, &path, self.is_offline).map(|()| path)
    }
}

/// ModelScope's listing names no commit, so this digest of the files takes its place.
fn digest(files: &[Remote]) -> String {
    let lines: Vec<_> =
        files.iter().map(|Remote { path, size, hash, .. }| format!("{path}\0{size}\0{hash}")).collect();
    format!("{:032x}", xxh3_128(lines.join("\0").as_bytes()))
}
