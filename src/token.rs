//! A forge's token, which may have to be replaced before a run is over.

use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use anyhow::Result;

use crate::secret::Secret;

/// A forge's token. All its clones share each renewal.
#[derive(Clone)]
pub struct Token(Arc<Kind>);

enum Kind {
    Fixed(Secret),
    Renewed { issue: Box<dyn Fn() -> Result<Lease> + Send + Sync>, held: Mutex<Option<Lease>> },
}

/// A token that was issued for a while.
pub struct Lease {
    pub secret: Secret,
    /// When to ask for another, by the wall clock, which goes on while a laptop sleeps.
    pub renew_at: SystemTime,
}

impl Token {
    pub fn fixed(secret: Secret) -> Token {
        Token(Arc::new(Kind::Fixed(secret)))
    }

    pub fn renewed(issue: impl Fn() -> Result<Lease> + Send + Sync + 'static) -> Token {
        Token(Arc::new(Kind::Renewed { issue: Box::new(issue), held: Mutex::default() }))
    }

    /// The token to use now. Ask anew for each request.
    pub fn current(&self) -> Result<Secret> {
        match &*self.0 {
            Kind::Fixed(secret) => Ok(secret.clone()),
            Kind::Renewed { issue, held } => {
                let mut held = held.lock().unwrap();
                let lease = held.take().filter(|lease| SystemTime::now() < lease.renew_at);
                Ok(held.insert(lease.map_or_else(issue, Ok)?).secret.clone())
            }
        }
    }

    /// Drops a token that the forge has refused, and says whether there can be another.
    pub fn discard(&self) -> bool {
        let Kind::Renewed { held, .. } = &*self.0 else { return false };
        *held.lock().unwrap() = None;
        true
    }
}
