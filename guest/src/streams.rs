//! Bounded reading and copying, which host and guest both need.

use std::io::{self, BufRead, BufReader, Read, Write};

/// The longest head of an HTTP message.
pub const MAX_HEAD: u64 = 64 << 10;

/// Reads to the end, and keeps the last `limit` bytes.
pub fn read_tail(mut reader: impl Read, limit: usize) -> Vec<u8> {
    let mut kept = Vec::new();
    while matches!((&mut reader).take(limit as u64).read_to_end(&mut kept), Ok(1..)) {
        kept.drain(..kept.len().saturating_sub(limit));
    }
    kept
}

/// Reads the head of an HTTP message, with the empty line that ends it.
pub fn read_head(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    let mut limited = reader.take(MAX_HEAD);
    while !head.ends_with(b"\r\n\r\n") {
        if limited.read_until(b'\n', &mut head)? == 0 {
            return Err(io::Error::other("the message's head is cut short or too long"));
        }
    }
    Ok(head)
}

/// Copies to the end, in pieces as large as a frame of the multiplexer.
pub fn pump(from: impl Read, mut to: impl Write) -> io::Result<()> {
    io::copy(&mut BufReader::with_capacity(crate::mux::MAX_FRAME, from), &mut to).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_tail_is_kept() {
        assert_eq!(read_tail(&b"0123456789"[..], 4), b"6789");
    }
}
