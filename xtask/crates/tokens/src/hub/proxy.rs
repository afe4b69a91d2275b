//! The proxy for an address, chosen as curl and the hubs' clients choose it. ureq takes one for every scheme.

use opsheet_base::{Error, Result};
use ureq::Proxy;
use url::Url;

use super::variable;

pub(super) fn for_url(url: &Url) -> Result<Option<Proxy>> {
    let either_case = |name: &str| variable(name).or_else(|| variable(&name.to_uppercase()));
    if either_case("no_proxy").is_some_and(|list| list.split(',').any(|entry| covers(entry.trim(), url))) {
        return Ok(None);
    }

    let names = [format!("{}_proxy", url.scheme()), "all_proxy".to_owned()];
    let Some((name, address)) = names.iter().find_map(|name| Some((name, either_case(name)?))) else {
        return Ok(None);
    };
    // The error leaves out the address, which may hold a password.
    Proxy::new(&address)
        .map(Some)
        .map_err(|_| Error::new(format_args!("`{name}` isn't the address of a proxy")))
}

/// Whether an entry of `no_proxy` is `*`, or the address's host or a domain above it, with or without the port.
fn covers(entry: &str, url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or(0));
    let domain = entry.trim_start_matches(['*', '.']).to_lowercase();
    let is_within =
        |name: &str| name.strip_suffix(&domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));

    entry == "*"
        || !domain.is_empty() && [host, host.trim_matches(['[', ']']), &with_port].into_iter().any(is_within)
}
