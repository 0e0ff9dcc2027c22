//! `asdlc image`

use anyhow::Result;
use clap::ValueEnum;

use crate::agent::harness;
use crate::config::HarnessName;
use crate::sandbox::docker;
use crate::support::error::Exit;

pub fn run(tag: &str) -> Result<Exit> {
    let harnesses = HarnessName::value_variants().iter().filter_map(|name| harness::named(*name));
    docker::build_runner(tag, &Vec::from_iter(harnesses.map(|it| it.tool()))).map(|()| Exit::Done)
}
