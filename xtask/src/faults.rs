//! Things that a stand-in was asked and should not have been.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
};

/// Faults are kept until teardown, because the product may well swallow the error that it got.
#[derive(Default)]
pub struct Faults(Mutex<Vec<String>>);

impl Faults {
    /// Keeps each fault once, however often a client tries again.
    pub fn record(&self, fault: impl Into<String>) {
        let mut faults = lock(&self.0);
        let fault = fault.into();
        if !faults.contains(&fault) {
            faults.push(fault);
        }
    }

    /// Removes the faults so far, for a test that expects them.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.0))
    }

    /// Fails the test if `stand_in` has faults. In a test that is failing already, prints them.
    pub fn check(&self, stand_in: &str) {
        let faults = self.take();
        if faults.is_empty() {
            return;
        }
        let report = format!("{stand_in} recorded faults:\n- {}", faults.join("\n- "));
        assert!(thread::panicking(), "{report}");
        eprintln!("{report}");
    }
}

/// Locks through poison, so that a failing test still gets its teardown and its first message.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How methods meant for tests give up.
pub(crate) trait OrFail<T> {
    fn or_fail(self) -> T;
}

impl<T, E: Into<anyhow::Error>> OrFail<T> for Result<T, E> {
    #[track_caller]
    fn or_fail(self) -> T {
        match self {
            Ok(value) => value,
            Err(error) => panic!("{:#}", error.into()),
        }
    }
}
