//! How Go finds its module proxies.

use crate::ecosystems::interface::{MirrorCollector, Registries, UserSettings, ini_entries};

pub static REGISTRIES: Registries =
    Registries { read_mirrors, manager: None, certificate_variables: &[], configure: |_, _| {} };

const VARIABLES: [&str; 6] =
    ["GOPROXY", "GOSUMDB", "GONOSUMDB", "GONOPROXY", "GOPRIVATE", "GOINSECURE"];

fn read_mirrors(user: &UserSettings, mirrors: &mut dyn MirrorCollector) {
    let files = [
        user.macos_folder().join("go/env"),
        user.windows_folder().join("go/env"),
        user.path_in("GOENV", user.xdg_folder().join("go/env")),
    ];
    for (name, value) in files.iter().flat_map(|file| ini_entries(&(user.read)(file))) {
        if VARIABLES.contains(&name.as_str()) {
            mirrors.set_variable(&name, &value);
        }
    }
    mirrors.copy_variables(user, |name| VARIABLES.contains(&name));
}
