//! `asdlc manual`, which writes a release's man pages.

use anyhow::{Context, Result};
use camino::Utf8Path;
use clap::Command;

use crate::support::error::Exit;

pub fn run(folder: &Utf8Path, all: Command) -> Result<Exit> {
    let written =
        std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(all, folder));
    written.with_context(|| format!("cannot write in {folder}")).map(|()| Exit::Done)
}
