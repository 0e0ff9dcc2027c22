//! Carries connections from the sandbox's loopback ports to the gateway on the host.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::thread;

use anyhow::{Context, Result};

use crate::mux::{Channel, MAX_CHANNELS, Mux};
use crate::protocol::ForwardedPort;
use crate::streams::{pump, read_head};

/// Starts to listen, and gives the gateway's port. Tools never send loopback traffic to a proxy, so
/// each of `forwarded` gets a port of its own.
pub fn listen(forwarded: Vec<ForwardedPort>, mux: &Mux) -> Result<u16> {
    // Two names may stand for one address.
    let targets = BTreeMap::from_iter(forwarded.into_iter().map(|it| (it.address, it.target)));
    for (address, target) in targets {
        let listener =
            TcpListener::bind(address).with_context(|| format!("cannot listen on {target}"))?;
        accept(listener, Some(target), mux.clone());
    }
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let port = listener.local_addr()?.port();
    accept(listener, None, mux.clone());
    Ok(port)
}

fn accept(listener: TcpListener, target: Option<String>, mux: Mux) {
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            if mux.channel_count() < MAX_CHANNELS
                && let Ok(channel) = mux.open()
            {
                let target = target.clone();
                thread::spawn(move || relay(&client, &channel, target));
            }
        }
    });
}

fn relay(client: &TcpStream, mut channel: &Channel, target: Option<String>) -> io::Result<()> {
    client.set_nodelay(true)?;
    if let Some(target) = target {
        channel.write_all(format!("CONNECT {target} HTTP/1.1\r\n\r\n").as_bytes())?;
        if !read_head(&mut BufReader::with_capacity(1, channel))?.starts_with(b"HTTP/1.1 200") {
            return Ok(());
        }
    }
    thread::scope(|scope| {
        scope.spawn(|| {
            let _ = pump(client, channel);
            channel.end_writing();
        });
        let _ = pump(channel, client);
        client.shutdown(Shutdown::Both)
    })
}
