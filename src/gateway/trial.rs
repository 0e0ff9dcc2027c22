//! Takes a judge's commands, and hands them to the sandbox that may run the branch's code.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use asdlc_guest::mux::Channel;
use asdlc_guest::trial::{Outcome, Trial};

use super::http;

/// Runs trials somewhere else than in the sandbox that asks for them.
pub trait TrialRunner: Send + Sync {
    /// Runs `trial` to its end, or until `is_abandoned` says that nobody waits for it.
    fn run(&self, trial: Trial, is_abandoned: &Arc<AtomicBool>) -> Outcome;
}

/// Serves one request, whose body has been read.
pub fn serve(runner: &dyn TrialRunner, body: &[u8], mut client: &Channel) -> io::Result<()> {
    let trial = match Trial::decode(body) {
        Ok(trial) => trial,
        Err(cause) => return http::refuse(client, 400, &format!("that is no command: {cause}")),
    };
    let is_abandoned = &Arc::new(AtomicBool::new(false));
    thread::scope(|scope| {
        // The client sends nothing more, so this read ends when the client does.
        scope.spawn(move || {
            let _ = client.read(&mut [0]);
            is_abandoned.store(true, Ordering::Relaxed);
        });
        let outcome = runner.run(trial, is_abandoned);
        let sent =
            http::send_head(client, 200, []).and_then(|()| client.write_all(&outcome.encode()));
        client.end_writing();
        sent
    })
}
