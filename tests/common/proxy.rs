//! A company's proxy, which answers for HTTPS hosts under its own certificate authority.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use camino::Utf8PathBuf;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::crypto::aws_lc_rs;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use xtask::fixtures::write_file;
use xtask::world::World;

/// Sends the world's HTTPS to the plain server at `url`, with a certificate for `hosts`. Gives the
/// file of the authority, which the caller has to make trusted.
pub fn intercept_https(world: &mut World, hosts: &[&str], url: &str) -> Utf8PathBuf {
    let mut root = CertificateParams::default();
    root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    root.distinguished_name.push(DnType::CommonName, "Company");
    let root = CertifiedIssuer::self_signed(root, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let hosts = Vec::from_iter(hosts.iter().map(|host| host.to_string()));
    let leaf = CertificateParams::new(hosts).unwrap();
    let tls = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![leaf.signed_by(&key, &root).unwrap().into()], key.into());
    let tls = Arc::new(tls.unwrap());
    let server = url.replace("http://", "");

    let proxy = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    world.set_var("HTTPS_PROXY", format!("http://{}", proxy.local_addr().unwrap()));
    thread::spawn(move || {
        for client in proxy.incoming().flatten() {
            let tls = tls.clone();
            let server = server.clone();
            thread::spawn(move || tunnel(client, tls, &server));
        }
    });

    let bundle = world.root().join("company.pem");
    let body = BASE64_STANDARD.encode(root.der());
    let pem = format!("-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n");
    write_file(&bundle, pem).unwrap();
    bundle
}

/// Whatever host is asked for, the tunnel ends at `server`.
fn tunnel(mut client: TcpStream, tls: Arc<ServerConfig>, server: &str) -> io::Result<()> {
    fn head_of(stream: impl Read) -> String {
        let lines = BufReader::new(stream).lines().map_while(Result::ok);
        lines.take_while(|line| !line.is_empty()).map(|line| line + "\r\n").collect()
    }
    head_of(&client);
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let mut inside = StreamOwned::new(ServerConnection::new(tls).unwrap(), client);
    let mut server = TcpStream::connect(server)?;
    server.write_all((head_of(&mut inside) + "\r\n").as_bytes())?;
    io::copy(&mut server, &mut inside)?;
    inside.flush()
}
