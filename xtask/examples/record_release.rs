//! Records what a release of asdlc leaves at each step of a change, for `tests/compat/`.

use camino::Utf8PathBuf;
use clap::Parser;

/// Record a release into fixtures/releases/VERSION
#[derive(Parser)]
struct Arguments {
    /// The release's binary
    asdlc: Utf8PathBuf,
    /// The release's version, which names the folder
    version: String,
}

fn main() -> anyhow::Result<()> {
    let arguments = Arguments::parse();
    xtask::tools::fetch_gh()?;
    xtask::tools::fetch_pytest()?;
    println!("{}", xtask::compat::record(&arguments.asdlc, &arguments.version)?);
    Ok(())
}
