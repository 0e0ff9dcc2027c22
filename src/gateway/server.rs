//! Takes each connection from a sandbox, and hands it to a model service, to the proxy, or to
//! the runner of a judge's trials.

use std::io::{self, BufReader};
use std::sync::{Arc, Mutex, OnceLock};

use asdlc_guest::mux::Channel;

use super::http::{self, Request};
use super::{Egress, ModelService, TrialRunner, Trust, proxy, trial};

/// A sandbox's way out.
pub struct Gateway {
    models: Mutex<Vec<Arc<ModelService>>>,
    pub(crate) egress: Arc<Egress>,
    trust: Mutex<Trust>,
    /// Where a judge's commands run. The gateways of other sandboxes have none.
    trials: OnceLock<Arc<dyn TrialRunner>>,
}

/// A guard. While it lives, the sandbox can reach the model.
pub struct ModelAccess(Arc<Gateway>);

impl Gateway {
    pub(crate) fn new(egress: Arc<Egress>, trust: Trust) -> Gateway {
        Gateway { models: Mutex::default(), egress, trust: trust.into(), trials: OnceLock::new() }
    }

    /// Holds each later connection to `trust`, for a sandbox whose trusted setup has ended.
    pub(crate) fn set_trust(&self, trust: Trust) {
        *self.trust.lock().unwrap() = trust;
    }

    /// Lets the sandbox have commands run by `runner`.
    pub(crate) fn open_trials(&self, runner: Arc<dyn TrialRunner>) {
        self.trials.get_or_init(|| runner);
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
            let trust = *self.trust.lock().unwrap();
            return proxy::serve(&self.egress, request, reader, connection, trust);
        }
        // Read before any refusal, or the client would see a reset in place of the reason.
        if let Err(cause) = request.read_body(&mut reader) {
            return http::refuse(connection, 400, &cause.to_string());
        }
        if let Some(runner) = self.trials.get()
            && request.target == asdlc_guest::trial::PATH
        {
            return trial::serve(&**runner, &request.body, connection);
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
