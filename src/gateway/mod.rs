//! The sandbox's only way out. It runs on the host, and serves one request a connection.

mod allowlist;
mod authority;
mod budget;
pub(super) mod http;
mod meter;
mod model;
mod provider;
mod proxy;
mod registry;
pub(super) mod upstream;

use std::io::{self, BufReader};
use std::sync::{Arc, Mutex};

pub(super) use allowlist::{Learned, Trust};
pub use budget::{Budget, Halt};
pub use meter::Usage;
pub use model::{Login, ModelService};
pub use provider::Provider;
pub(super) use proxy::Egress;
pub(super) use registry::Registries;
pub use registry::check_registries;
pub use upstream::certificate_pem;

use crate::sandbox::mux::Channel;
use http::Request;

pub struct Gateway {
    models: Mutex<Vec<Arc<ModelService>>>,
    pub(super) egress: Arc<Egress>,
    trust: Trust,
}

/// While it lives, the sandbox can reach the model.
pub struct ModelAccess(Arc<Gateway>);

impl Gateway {
    pub(super) fn new(egress: Arc<Egress>, trust: Trust) -> Gateway {
        Gateway { models: Mutex::default(), egress, trust }
    }

    /// Models are open only while an agent runs, so that tests and setup cannot spend the key.
    pub fn open_models(self: &Arc<Self>, services: &[Arc<ModelService>]) -> ModelAccess {
        *self.models.lock().unwrap() = services.to_vec();
        ModelAccess(self.clone())
    }

    pub(super) fn serve(&self, connection: &Channel) -> io::Result<()> {
        let mut reader = BufReader::new(connection);
        let mut request = match Request::read(&mut reader) {
            Ok(request) => request,
            Err(cause) => return http::refuse(connection, 400, &cause.to_string()),
        };
        if !request.target.starts_with('/') {
            return self.egress.serve(request, reader, connection, self.trust);
        }
        // Read before any refusal, or the client would see a reset in place of the reason.
        if let Err(cause) = request.read_body(&mut reader) {
            return http::refuse(connection, 400, &cause.to_string());
        }
        let models = self.models.lock().unwrap().clone();
        match models.iter().find_map(|model| Some((model, model.url_for(&request)?))) {
            Some((model, url)) => model.forward(&url, request, connection),
            None if models.is_empty() => {
                http::refuse(connection, 403, "only the agent may call the model")
            }
            None => http::refuse(connection, 403, "only inference requests may pass"),
        }
    }
}

impl Drop for ModelAccess {
    fn drop(&mut self) {
        self.0.models.lock().unwrap().clear();
    }
}
