//! Lets the gateway answer in a registry's name, so that tools and lock files keep its real
//! address. Only this run's sandboxes trust the authority, whose key signs once and is dropped.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::crypto::aws_lc_rs;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// Before and after now, since the engine may have a clock of its own.
const VALIDITY: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub struct Authority {
    /// As DER.
    pub certificate: Vec<u8>,
    server: Arc<ServerConfig>,
}

impl Authority {
    pub fn for_hosts(names: Vec<String>) -> Result<Authority> {
        let mut root = described("asdlc gateway authority", Vec::new())?;
        root.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        root.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let root = CertifiedIssuer::self_signed(root, KeyPair::generate()?)?;

        let mut leaf = described("asdlc gateway", names)?;
        let key = KeyPair::generate()?;
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        leaf.use_authority_key_identifier_extension = true;
        let chain = vec![leaf.signed_by(&key, &root)?.into()];
        let server = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key.into())?;
        Ok(Authority { certificate: root.der().to_vec(), server: server.into() })
    }

    /// Gives `serve` the inside of a client's TLS connection.
    pub fn accept<Wire: Read + Write>(
        &self,
        wire: Wire,
        serve: impl FnOnce(&mut StreamOwned<ServerConnection, Wire>) -> io::Result<()>,
    ) -> io::Result<()> {
        let connection = ServerConnection::new(self.server.clone()).map_err(io::Error::other)?;
        let mut stream = StreamOwned::new(connection, wire);
        serve(&mut stream)?;
        stream.conn.send_close_notify();
        stream.flush()
    }
}

fn described(subject: &str, names: Vec<String>) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name.push(DnType::CommonName, subject);
    let now = SystemTime::now();
    params.not_before = (now - VALIDITY).into();
    params.not_after = (now + VALIDITY).into();
    Ok(params)
}
