//! Where a release or a notice may be sent.

use std::net::IpAddr;

use http::Uri;

/// HTTPS, or HTTP that never leaves the machine; and no password, since the state is committed.
pub fn is_safe_endpoint(url: &str) -> bool {
    let uri = url.parse::<Uri>().ok().filter(|_| url.is_ascii());
    let is_plain = |uri: &Uri| uri.authority().is_some_and(|it| !it.as_str().contains('@') && !it.host().is_empty());
    uri.filter(is_plain)
        .is_some_and(|uri| uri.scheme_str() == Some("https") || (uri.scheme_str() == Some("http") && is_loopback(url)))
}

pub fn is_loopback(url: &str) -> bool {
    let Ok(uri) = url.parse::<Uri>() else { return false };
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
