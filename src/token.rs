//! A forge's token, which may have to be replaced before a run is over.

use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use anyhow::Result;

use crate::secret::Secret;

#[derive(Clone)]
pub struct Token(Arc<Source>);

enum Source {
    Fixed(Secret),
    Renewed { issue: Box<dyn Fn() -> Result<Lease> + Send + Sync>, held: Mutex<Option<Lease>> },
}

pub struct Lease {
    pub secret: Secret,
    /// By the wall clock, which goes on while a laptop sleeps.
    pub renew_at: SystemTime,
}

impl Token {
    pub fn fixed(secret: Secret) -> Token {
        Token(Arc::new(Source::Fixed(secret)))
    }

    pub fn renewed(issue: impl Fn() -> Result<Lease> + Send + Sync + 'static) -> Token {
        Token(Arc::new(Source::Renewed { issue: Box::new(issue), held: Mutex::default() }))
    }

    /// Ask anew for each request.
    pub fn current(&self) -> Result<Secret> {
        let (issue, mut held) = match &*self.0 {
            Source::Fixed(secret) => return Ok(secret.clone()),
            Source::Renewed { issue, held } => (issue, held.lock().unwrap()),
        };
        let lease = held.take().filter(|lease| SystemTime::now() < lease.renew_at);
        Ok(held.insert(lease.map_or_else(issue, Ok)?).secret.clone())
    }

    /// Drops a token that the forge has refused, and says whether there can be another.
    pub fn discard(&self) -> bool {
        let Source::Renewed { held, .. } = &*self.0 else { return false };
        *held.lock().unwrap() = None;
        true
    }
}
