//! Runs the guest as a container's PID 1: `create`, one `cp`, `start`.

use std::net::SocketAddr;
use std::sync::Arc;
use std::thread;

use anyhow::Result;
use asdlc_guest::protocol::{ForwardedPort, Hello, Ready};
use asdlc_guest::{Layout, SUBCOMMAND};

use super::container::{self, Container};
use super::guest_binary::GuestBinary;
use super::image::Image;
use super::services::Services;
use super::{account, engine, seed, setup_cache};
use crate::change::sha256_hex;
use crate::config::{Network, Settings};
use crate::gateway::Mirrors;
use crate::gateway::{Gateway, Trust};
use crate::sandbox::backend::{
    Backend, CachedSetup, Instance, SetupCache, StartOptions, Started, Storage,
};
use crate::sandbox::connection::{Connection, Greeting};
use crate::sandbox::language_data;
use crate::sandbox::network_environment::{self, NetworkEnvironment};

/// Files in memory count against the container's limit, and may take one part in this many.
const SHARE_OF_MEMORY: u64 = 8;

/// Runs guests in containers of one image, or of a setup that was made on it.
pub struct Docker {
    settings: Arc<Settings>,
    image: Image,
}

/// A guest in its container.
struct DockerInstance {
    services: Option<Services>,
    connection: Connection,
    container: Container,
    settings: Arc<Settings>,
    /// An image that the engine has, and that has a shell.
    base_image: String,
}

impl Docker {
    pub fn new(settings: &Settings, image: Image) -> Docker {
        Docker { settings: Arc::new(settings.clone()), image }
    }

    /// Starts containers until one has a guest that runs, and the programs that are needed.
    /// Each of the two can call for one more try.
    fn start_greeted(
        &self,
        options: StartOptions,
        gateway: &Arc<Gateway>,
    ) -> Result<(DockerInstance, Ready)> {
        loop {
            let image = options.cached_setup.unwrap_or(self.image.name());
            let guest = GuestBinary::choose()?;
            let container = self.create_container(image, &guest, options.storage)?;
            let instance = DockerInstance {
                services: None,
                connection: Connection::new(container.start()?, gateway.clone()),
                container,
                settings: self.settings.clone(),
                base_image: self.image.name().to_owned(),
            };
            let ready = match instance.connection.greet(self.hello(gateway))? {
                Greeting::Ready(ready) => ready,
                Greeting::Lost(lost) if guest.is_misfit(&lost.stderr) => {
                    guest.reject();
                    continue;
                }
                Greeting::Lost(lost) => return Err(lost.into_error()),
            };
            guest.confirm();
            if !self.image.needs_additions(image, &ready.missing) {
                return Ok((instance, ready));
            }
            drop(instance);
            self.image.add(&ready.missing)?;
        }
    }

    fn create_container(
        &self,
        image: &str,
        guest: &GuestBinary,
        storage: Storage,
    ) -> Result<Container> {
        let layout = Layout::container();
        let mut options = container::limit_options(&self.settings.sandbox);
        options.extend(["--interactive", "--workdir=/", "--env=USER=asdlc"].map(String::from));
        options.push(container::user_option());
        // Without a network the engine leaves the container's own name out of /etc/hosts.
        options.extend(["--hostname=asdlc", "--add-host=asdlc:127.0.0.1"].map(String::from));
        options.push(format!("--env=HOME={}", layout.home()));
        options.push(format!("--entrypoint={}", layout.binary()));
        options.push(match self.settings.sandbox.network {
            Network::Gateway => "--network=none".into(),
            Network::Bridge => "--network=bridge".into(),
        });
        if let Storage::Memory = storage {
            options.push(format!("--tmpfs={}:exec,mode=1777", layout.workspace()));
        }
        let seed = seed::archive(guest.open()?, &layout, storage)?;
        let container = Container::create(&options, image, &[SUBCOMMAND, layout.root.as_str()])?;
        container.copy_in(seed)?;
        Ok(container)
    }

    fn hello(&self, gateway: &Gateway) -> Hello {
        let forwarded = gateway.egress.loopback_hosts().into_iter().filter_map(|host| {
            let address = SocketAddr::new(host.address()?, host.port);
            Some(ForwardedPort { address, target: host.to_string() })
        });
        Hello {
            forwarded: forwarded.collect(),
            programs: self.image.programs(),
            languages: language_data::for_guest(&Layout::container()),
        }
    }
}

impl Backend for Docker {
    fn start(&self, options: StartOptions, gateway: &Arc<Gateway>) -> Result<Started> {
        let (instance, ready) = thread::scope(|scope| {
            // This machine's certificates are slow to read, and are needed next.
            scope.spawn(network_environment::pem);
            self.start_greeted(options, gateway)
        })?;
        let layout = Layout::container();
        let gateway_port = ready.gateway_port;
        let network = self.settings.sandbox.network;
        let surroundings = NetworkEnvironment::of_container(
            &layout,
            network,
            gateway_port,
            &gateway.egress.registries,
        );
        Ok(Started { instance: Box::new(instance), layout, gateway_port, surroundings })
    }

    fn trust(&self) -> Trust {
        match self.settings.sandbox.network {
            Network::Gateway => Trust::Listed,
            Network::Bridge => Trust::Open,
        }
    }

    fn enforces_spec_lock(&self) -> bool {
        true
    }

    fn memory_for_files(&self) -> Option<u64> {
        Some(self.settings.sandbox.memory_bytes().unwrap_or(0) / SHARE_OF_MEMORY)
    }

    fn setup_cache(&self) -> Option<&dyn SetupCache> {
        Some(self)
    }

    fn setup_advice(&self) -> String {
        Mirrors::of_user().advice(&self.settings.registries)
    }
}

impl SetupCache for Docker {
    fn base_identity(&self) -> Result<String> {
        self.image.identity()
    }

    fn key(&self, inputs: &str) -> String {
        setup_cache::tag_for(inputs)
    }

    fn find(&self, key: &str) -> Result<Option<CachedSetup>> {
        setup_cache::find(key)
    }

    fn store(&self, key: &str, instance: &dyn Instance, setup: &CachedSetup) -> Result<()> {
        setup_cache::store(key, instance.id(), setup)
    }

    fn environment_digest(&self, key: &str) -> Result<String> {
        // A setup that is made again may bring newer dependencies under the same tag.
        let mut images = vec![engine::image_id(key)?.unwrap_or_else(|| key.to_owned())];
        let Settings { services, sandbox, test, .. } = &*self.settings;
        for service in services {
            images.push(engine::pulled_id(&service.image)?);
        }
        let limits = container::limit_options(sandbox);
        let all = format!("{:?}", (images, services, &test.env, limits, &sandbox.allow_hosts));
        Ok(sha256_hex(all.as_bytes()))
    }
}

impl Instance for DockerInstance {
    fn connection(&self) -> &Connection {
        &self.connection
    }

    fn id(&self) -> &str {
        self.container.id()
    }

    fn ensure_account(&self) -> Result<()> {
        account::add_if_missing(&self.container, &self.connection)
    }

    fn start_services(&mut self) -> Result<()> {
        if !self.settings.services.is_empty() {
            let started = Services::start(
                &self.settings,
                &self.base_image,
                &self.container,
                &self.connection,
            );
            self.services = Some(started?);
        }
        Ok(())
    }

    fn mark_services_used(&mut self) {
        if let Some(services) = &mut self.services {
            services.are_used = true;
        }
    }

    fn renew_services(&mut self) -> Result<()> {
        match &mut self.services {
            Some(services) => services.renew(&self.container, &self.connection),
            None => Ok(()),
        }
    }
}

impl Drop for DockerInstance {
    fn drop(&mut self) {
        // The services go before the network that they use.
        self.services = None;
        if self.connection.close() {
            self.container.mark_removed();
        }
    }
}
