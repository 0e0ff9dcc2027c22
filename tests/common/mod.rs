//! What the targets `e2e` and `conversations` share. It is no target itself.

pub mod jobs;
pub mod lifecycle;
pub mod proxy;

use xtask::world::World;

/// A shell function for agents: `post URL` prints the reply's status. It brings keys of its own.
pub const POST: &str = r#"post() { python3 -c 'import sys, urllib.request as u
own = dict.fromkeys(["x-api-key", "authorization", "x-goog-api-key", "openai-project"], "theirs")
try: reply = u.urlopen(u.Request(sys.argv[1], b"{}", own)); reply.read(); print(reply.status)
except u.HTTPError as error: print(error.code)' "$1"; }"#;

/// Makes `name` run `script`, in which `$real` is the program of that name.
pub fn wrap(world: &World, name: &str, script: &str) {
    let real = xtask::tools::on_path(name).unwrap_or_default();
    let path = world.root().join(name);
    // Written by another process: a file that this one has open for writing cannot be run.
    let content = format!("#!/bin/sh\nreal={real}\n{script}\n");
    let write = ["-c", "printf %s \"$1\" > \"$0\" && chmod +x \"$0\"", path.as_str(), &content];
    world.run_command(world.program("sh").args(write)).success();
    world.put_on_path(name, &path);
}
