//! Leads a build, which has no gateway, to the user's proxy, mirrors and certificates.

use crate::config::Host;
use crate::gateway::Mirrors;
use crate::gateway::upstream::{self, Scheme};
use crate::sandbox::home_file::HomeFile;
use crate::sandbox::network_environment::NetworkEnvironment;
use crate::support::text;

/// Variables that engines take from their own environment, and keep out of the image.
const PROXY_ARGUMENTS: [&str; 6] =
    ["http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];

/// The user's mirrors and certificates as a folder `host`, which belongs in `/tmp`.
pub fn host_files() -> Vec<HomeFile> {
    let NetworkEnvironment { env, mut files } = NetworkEnvironment::of_user("/tmp/host");
    let mut script = String::new();
    for (name, value) in &env {
        script += &format!("export {name}={}\n", text::shell_quoted(value));
    }
    files.push(HomeFile::new("variables", script));
    files.iter_mut().for_each(|file| file.path = format!("host/{}", file.path).into());
    files
}

/// The engine's options for reaching the proxy and the mirrors. `flag` passes a variable on.
pub fn network_options(flag: &str) -> Vec<String> {
    let proxies = PROXY_ARGUMENTS.iter().filter(|name| std::env::var_os(name).is_some());
    let mut options = Vec::from_iter(proxies.map(|name| format!("{flag}={name}")));
    let proxy = upstream::company_proxy(Scheme::Https).and_then(|it| Host::parse(it.host(), 0));
    if Mirrors::of_user().hosts.iter().chain(&proxy).any(Host::is_loopback) {
        options.push("--network=host".into());
    }
    options
}
