//! Tells the images that agents can read by their first bytes.

/// The endings that the name of such an image may have, the usual one first.
pub fn image_endings(content: &[u8]) -> Option<&'static [&'static str]> {
    match content {
        [0x89, b'P', b'N', b'G', ..] => Some(&["png"]),
        [0xff, 0xd8, 0xff, ..] => Some(&["jpg", "jpeg"]),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some(&["gif"]),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some(&["webp"]),
        _ => None,
    }
}
