//! One POST: no redirect, no retry, and the system's certificate authorities.

use std::io::Read;
use std::time::Duration;

use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};

use crate::governance::is_loopback;

pub fn post(url: &str, headers: &[(&str, &str)], json: &str, patience: Duration) -> Result<Response<Body>, String> {
    let config = Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .proxy(Proxy::try_from_env().filter(|_| !is_loopback(url)))
        .timeout_global(Some(patience))
        .max_redirects(0)
        .http_status_as_error(false)
        .user_agent("countersign")
        .build();
    let request = config.new_agent().post(url).content_type("application/json");
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    request.send(json).map_err(|error| format!("no answer: {error}"))
}

pub fn read_body(response: Response<Body>, limit: u64) -> Result<String, String> {
    let mut text = String::new();
    let read = response.into_body().into_reader().take(limit + 1).read_to_string(&mut text);
    match read.map_err(|error| format!("the answer can't be read: {error}"))? as u64 {
        size if size > limit => Err(format!("the answer is longer than {limit} bytes")),
        _ => Ok(text),
    }
}
