//! Which hosts are GitHub's, and where their APIs are.

/// The host that gh takes when nothing names one.
pub fn default_host() -> String {
    std::env::var("GH_HOST").ok().filter(|host| !host.is_empty()).unwrap_or("github.com".into())
}

/// Whether GitHub itself runs `host`, unlike an Enterprise Server.
pub fn is_cloud(host: &str) -> bool {
    matches!(host, "github.com" | "github.localhost") || host.ends_with(".ghe.com")
}

/// The root of the REST API for `host`.
pub fn api_url(host: &str) -> String {
    if is_cloud(host) { format!("https://api.{host}") } else { format!("https://{host}/api/v3") }
}
