//! What can steer `go test`.

use crate::ecosystems::interface::{HookFunctions, Hooks};

pub static HOOKS: Hooks = Hooks {
    steers_tests: |_| false,
    launchers: &[],
    functions: Some(HookFunctions { marker: "TestMain", steers_tests: |name| name == "TestMain" }),
    restore: |_, _| None,
    command_variables: &[],
};
