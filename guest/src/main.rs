//! The guest as a small program of its own, for containers that do not get asdlc itself.

use anyhow::{Result, bail};
use asdlc_guest::{SUBCOMMAND, trial};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.as_slice() {
        [subcommand, root] if subcommand == SUBCOMMAND => asdlc_guest::serve(root.into()),
        [subcommand, port, _dashes, words @ ..] if subcommand == trial::SUBCOMMAND => {
            trial::run_client(port.parse()?, words.to_vec())
        }
        _ => bail!("only asdlc starts this program, as `asdlc-guest {SUBCOMMAND} ROOT`"),
    }
}
