//! Takes each connection from a sandbox, and hands it to a model service or to the proxy.

use std::io::{self, BufReader};
use std::sync::{Arc, Mutex};

use asdlc_guest::mux::Channel;

use super::http::{self, Request};
use super::{Egress, ModelService, Trust, proxy};

/// A sandbox's way out.
pub struct Gateway {
    models: Mutex<Vec<Arc<ModelService>>>,
    pub(crate) egress: Arc<Egress>,
    trust: Trust,
}

/// A guard. While it lives, the sandbox can reach the model.
pub struct ModelAccess(Arc<Gateway>);

impl Gateway {
    pub(crate) fn new(egress: Arc<Egress>, trust: Trust) -> Gateway {
        Gateway { models: Mutex::default(), egress, trust }
    }

    /// Models are open only while an agent runs, so that tests and setup cannot spend the key.
    pub fn open_models(self: &Arc<Self>, services: &[Arc<ModelService>]) -> ModelAccess {
        *self.models.lock().unwrap() = services.to_vec();
        ModelAccess(self.clone())
    }

    pub(crate) fn serve(&self, connection: &Channel) -> io::Result<()> {
        let mut reader = BufReader::new(connection);
        let mut request = match Request::read(&mut reader) {
            Ok(request) => request,
            Err(cause) => return http::refuse(connection, 400, &cause.to_string()),
        };
        if !request.target.starts_with('/') {
            return proxy::serve(&self.egress, request, reader, connection, self.trust);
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
