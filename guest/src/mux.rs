//! Many channels over the one stream between host and guest.
//!
//! A frame is a kind, a channel and a length. A sender may have only one window of unread bytes in
//! flight, so the stream's reader never waits for a consumer, and memory stays bounded whatever
//! the other side sends.

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

/// The unread bytes that the host takes on one channel.
const WINDOW: usize = 512 << 10;
pub(crate) const MAX_FRAME: usize = 64 << 10;
/// The most channels that the guest keeps open.
pub const MAX_CHANNELS: usize = 128;

#[derive(Clone, Copy)]
enum Frame {
    Open,
    Data,
    /// The length field is the number of bytes that were read, and may be sent anew.
    Credit,
    /// No more data will come, but replies are still read.
    End,
    Close,
}

/// An end of the stream. The host numbers its channels odd and the guest even, so both can open them.
#[derive(Clone, Copy)]
pub enum Side {
    Host = 1,
    Guest = 2,
}

impl Side {
    /// The unread bytes that this side takes on a channel. Downloads need a wide window. The host
    /// keeps a narrow one, since it does not trust the sender.
    fn receive_window(self) -> usize {
        match self {
            Side::Host => WINDOW,
            Side::Guest => 4 * WINDOW,
        }
    }

    fn send_window(self) -> usize {
        match self {
            Side::Host => Side::Guest.receive_window(),
            Side::Guest => Side::Host.receive_window(),
        }
    }
}

/// The multiplexer at one end of the stream. A clone shares its channels.
#[derive(Clone)]
pub struct Mux(Arc<Shared>);

struct Shared {
    side: Side,
    wire: Mutex<Option<Box<dyn Write + Send>>>,
    table: Mutex<Table>,
}

struct Table {
    channels: HashMap<u32, Arc<SharedChannel>>,
    next_id: u32,
    broken: Option<String>,
}

/// The part of a channel that the stream's reader shares with the channel's owner.
#[derive(Default)]
struct SharedChannel {
    state: Mutex<ChannelState>,
    changed: Condvar,
}

#[derive(Default)]
struct ChannelState {
    inbox: VecDeque<u8>,
    read_since_credit: usize,
    in_flight: usize,
    ended: bool,
    closed: bool,
    broken: Option<String>,
    deadline: Option<Instant>,
}

/// A two-way stream, read and written through `&Channel` like a socket. Dropping it closes it.
pub struct Channel {
    id: u32,
    shared: Arc<SharedChannel>,
    mux: Mux,
}

impl Mux {
    pub fn new(side: Side, wire: impl Write + Send + 'static) -> Mux {
        let table = Table { channels: HashMap::new(), next_id: side as u32, broken: None };
        Mux(Arc::new(Shared { side, wire: Mutex::new(Some(Box::new(wire))), table: table.into() }))
    }

    pub fn open(&self) -> io::Result<Channel> {
        let channel = {
            let mut table = self.0.table.lock().unwrap();
            if let Some(reason) = &table.broken {
                return Err(io::Error::other(reason.clone()));
            }
            let id = table.next_id;
            table.next_id += 2;
            self.channel(&mut table, id)
        };
        self.send(Frame::Open, channel.id, 0, &[])?;
        Ok(channel)
    }

    pub fn channel_count(&self) -> usize {
        self.0.table.lock().unwrap().channels.len()
    }

    /// Closes our half of the stream, which tells the other side to exit.
    pub fn hang_up(&self) {
        self.0.wire.lock().unwrap().take();
    }

    /// Delivers frames until the stream ends. `accept` gets each channel that the other side
    /// opens, and must neither block nor drop it.
    pub fn serve(&self, wire: impl Read, mut accept: impl FnMut(Channel)) {
        let mut wire = BufReader::with_capacity(2 * MAX_FRAME, wire);
        let mut payload = vec![0; MAX_FRAME];
        let reason = loop {
            match self.deliver(&mut wire, &mut payload) {
                Ok(opened) => opened.into_iter().for_each(&mut accept),
                Err(end) if end.kind() == ErrorKind::UnexpectedEof => {
                    break "its stream ended".into();
                }
                Err(cause) => break cause.to_string(),
            }
        };
        let mut table = self.0.table.lock().unwrap();
        for shared in table.channels.values() {
            shared.update(|state| state.broken = Some(reason.clone()));
        }
        table.broken = Some(reason);
    }

    fn deliver(&self, wire: &mut impl Read, payload: &mut [u8]) -> io::Result<Option<Channel>> {
        let broken = |what: &str| io::Error::other(format!("it sent a broken frame ({what})"));
        let mut kind = [0];
        let mut id = [0; 4];
        let mut length = [0; 4];
        wire.read_exact(&mut kind)?;
        let kinds = [Frame::Open, Frame::Data, Frame::Credit, Frame::End, Frame::Close];
        let kind = *kinds.get(kind[0] as usize).ok_or_else(|| broken("unknown kind"))?;
        wire.read_exact(&mut id)?;
        wire.read_exact(&mut length)?;
        let id = u32::from_be_bytes(id);
        let length = u32::from_be_bytes(length) as usize;
        if let Frame::Data = kind {
            wire.read_exact(payload.get_mut(..length).ok_or_else(|| broken("too long"))?)?;
        }

        let mut table = self.0.table.lock().unwrap();
        match (kind, table.channels.get(&id)) {
            (Frame::Open, None) if id % 2 != self.0.side as u32 % 2 => {
                if table.channels.len() >= 2 * MAX_CHANNELS {
                    return Err(broken("too many channels"));
                }
                return Ok(Some(self.channel(&mut table, id)));
            }
            (Frame::Open, _) => return Err(broken("a channel that is not its own")),
            // We closed it while the frame was on its way.
            (_, None) => {}
            (Frame::Data, Some(shared)) => shared.update(|state| {
                let fits = state.inbox.len() + length <= self.0.side.receive_window();
                fits.then(|| state.inbox.extend(&payload[..length]))
                    .ok_or_else(|| broken("past its window"))
            })?,
            (Frame::Credit, Some(shared)) => {
                shared.update(|state| state.in_flight = state.in_flight.saturating_sub(length))
            }
            (Frame::End, Some(shared)) => shared.update(|state| state.ended = true),
            (Frame::Close, Some(shared)) => shared.update(|state| state.closed = true),
        }
        Ok(None)
    }

    fn channel(&self, table: &mut Table, id: u32) -> Channel {
        Channel { id, shared: table.channels.entry(id).or_default().clone(), mux: self.clone() }
    }

    fn send(&self, kind: Frame, id: u32, length: usize, payload: &[u8]) -> io::Result<()> {
        let id = id.to_be_bytes();
        let length = (length as u32).to_be_bytes();
        let frame = [&[kind as u8][..], &id, &length, payload].concat();
        let mut wire = self.0.wire.lock().unwrap();
        wire.as_mut().ok_or(ErrorKind::BrokenPipe)?.write_all(&frame)
    }
}

impl SharedChannel {
    fn update<T>(&self, change: impl FnOnce(&mut ChannelState) -> T) -> T {
        let result = change(&mut self.state.lock().unwrap());
        self.changed.notify_all();
        result
    }

    fn wait_for<T>(
        &self,
        mut attempt: impl FnMut(&mut ChannelState) -> Option<T>,
    ) -> io::Result<T> {
        let mut state = self.state.lock().unwrap();
        loop {
            let left = state.deadline.map(|at| at.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) {
                return Err(io::Error::new(ErrorKind::TimedOut, "it stopped answering"));
            }
            if let Some(result) = attempt(&mut state) {
                return Ok(result);
            }
            if let Some(reason) = &state.broken {
                return Err(io::Error::other(reason.clone()));
            }
            state = match left {
                Some(left) => self.changed.wait_timeout(state, left).unwrap().0,
                None => self.changed.wait(state).unwrap(),
            };
        }
    }
}

impl Channel {
    /// Makes every read and write fail once `limit` has passed.
    pub fn set_timeout(&self, limit: Duration) {
        self.shared.update(|state| state.deadline = Some(Instant::now() + limit));
    }

    pub fn end_writing(&self) {
        let _ = self.mux.send(Frame::End, self.id, 0, &[]);
    }
}

impl Read for &Channel {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (count, credit) = self.shared.wait_for(|state| {
            if state.inbox.is_empty() && !state.ended && !state.closed {
                return None;
            }
            let count = state.inbox.read(buffer).ok()?;
            state.read_since_credit += count;
            let due = state.read_since_credit >= self.mux.0.side.receive_window() / 4;
            Some((count, due.then(|| std::mem::take(&mut state.read_since_credit))))
        })?;
        if let Some(credit) = credit {
            let _ = self.mux.send(Frame::Credit, self.id, credit, &[]);
        }
        Ok(count)
    }
}

impl Write for &Channel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.shared.wait_for(|state| {
            if state.closed {
                return Some(Err(ErrorKind::BrokenPipe));
            }
            let free = self.mux.0.side.send_window() - state.in_flight;
            let count = bytes.len().min(MAX_FRAME).min(free);
            state.in_flight += count;
            (free > 0).then_some(Ok(count))
        })??;
        self.mux.send(Frame::Data, self.id, count, &bytes[..count])?;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.mux.0.table.lock().unwrap().channels.remove(&self.id);
        let _ = self.mux.send(Frame::Close, self.id, 0, &[]);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::thread;

    use proptest::prelude::*;

    use super::*;

    fn connected() -> (Mux, mpsc::Receiver<Channel>) {
        let (from_host, to_guest) = io::pipe().unwrap();
        let (from_guest, to_host) = io::pipe().unwrap();
        let host = Mux::new(Side::Host, to_guest);
        let guest = Mux::new(Side::Guest, to_host);
        let (accepted, channels) = mpsc::channel();
        thread::spawn(move || guest.serve(from_host, |channel| accepted.send(channel).unwrap()));
        let reader = host.clone();
        thread::spawn(move || reader.serve(from_guest, drop));
        (host, channels)
    }

    #[test]
    fn a_channel_that_nobody_reads_holds_up_no_other() {
        let (host, accepted) = connected();
        let stalled = host.open().unwrap();
        let _unread = accepted.recv().unwrap();
        (&stalled).write_all(&vec![0; Side::Host.send_window()]).unwrap();
        thread::spawn(move || (&stalled).write_all(&[0; WINDOW]));

        let sent: Vec<u8> = (0..9 * WINDOW).map(|i| (i % 251) as u8).collect();
        let busy = host.open().unwrap();
        let expected = sent.clone();
        thread::spawn(move || (&busy).write_all(&sent));
        let mut received = Vec::new();
        (&accepted.recv().unwrap()).read_to_end(&mut received).unwrap();
        assert!(received == expected);
    }

    #[test]
    fn a_sender_that_ignores_its_window_is_cut_off() {
        let host = Mux::new(Side::Host, io::sink());
        let _channel = host.open().unwrap();
        let frame = [&[Frame::Data as u8, 0, 0, 0, 1, 0, 1, 0, 0][..], &[0; MAX_FRAME]].concat();
        host.serve(frame.repeat(WINDOW / MAX_FRAME + 1).as_slice(), drop);
        assert_eq!(
            host.open().err().unwrap().to_string(),
            "it sent a broken frame (past its window)"
        );
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn any_bytes_end_in_a_reason(bytes in prop::collection::vec(prop_oneof![Just(0u8), 0..6u8, any::<u8>()], 0..200)) {
            let host = Mux::new(Side::Host, io::sink());
            let mut kept = Vec::new();
            host.serve(bytes.as_slice(), |channel| kept.push(channel));
            prop_assert!(host.open().is_err());
        }
    }
}
