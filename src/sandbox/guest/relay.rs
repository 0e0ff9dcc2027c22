//! Carries connections from the sandbox's loopback ports to the gateway on the host.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::thread;

use anyhow::{Context, Result};

use crate::config::Host;
use crate::gateway::http::{pump, read_head};
use crate::sandbox::mux::{Channel, MAX_CHANNELS, Mux};

/// Gives the gateway's port. Tools never send loopback traffic to a proxy, so each of `forwarded`
/// gets a port of its own.
pub fn listen(forwarded: Vec<Host>, mux: &Mux) -> Result<u16> {
    let places = forwarded.into_iter().filter_map(|it| Some(((it.address()?, it.port), it)));
    for (place, host) in BTreeMap::from_iter(places) {
        let listener =
            TcpListener::bind(place).with_context(|| format!("cannot listen on {host}"))?;
        accept(listener, Some(host), mux.clone());
    }
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let port = listener.local_addr()?.port();
    accept(listener, None, mux.clone());
    Ok(port)
}

fn accept(listener: TcpListener, to: Option<Host>, mux: Mux) {
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            if mux.channel_count() < MAX_CHANNELS
                && let Ok(channel) = mux.open()
            {
                let to = to.clone();
                thread::spawn(move || relay(&client, &channel, to));
            }
        }
    });
}

fn relay(client: &TcpStream, mut channel: &Channel, to: Option<Host>) -> io::Result<()> {
    client.set_nodelay(true)?;
    if let Some(host) = to {
        channel.write_all(format!("CONNECT {host} HTTP/1.1\r\n\r\n").as_bytes())?;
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
