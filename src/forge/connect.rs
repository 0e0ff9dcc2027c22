//! Finds which forge serves an address.

use anyhow::Result;

use super::{Address, Forge, github, gitlab};
use crate::config::{Layer, Layers};

/// The forge at `address`, if its host is one.
pub fn at(address: &Address) -> Result<Option<Box<dyn Forge>>> {
    let settings = Layers::of_user(Layer::default())?.settings();
    if is_gitlab(address)? {
        return Ok(Some(Box::new(gitlab::GitLab::at(address, &settings.gitlab)?)));
    }
    Ok(github::GitHub::at(address, &settings.github)?.map(|github| Box::new(github) as _))
}

pub fn is_gitlab(address: &Address) -> Result<bool> {
    // No flag and no policy can name a GitLab.
    let settings = || Layers::of_user(Layer::default()).map(|layers| layers.settings());
    Ok(!github::is_cloud(&address.host) && gitlab::is_host(address, &settings()?.gitlab))
}
