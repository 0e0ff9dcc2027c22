//! Hides known values in a stream of any length.

use std::io::{self, Read};

use base64::prelude::{BASE64_STANDARD, Engine};
use memchr::memmem;

use super::Secret;
use crate::support::url;

/// A shorter value would also be found, and spoiled, in packages that never echo it.
const MIN_LENGTH: usize = 8;
const PIECE: usize = 60 << 10;

/// Writes `*` over each value, so that lengths stay as they are.
pub struct Mask(Vec<String>);

pub struct Masked<'a, R> {
    mask: &'a Mask,
    source: R,
    pending: Vec<u8>,
    is_at_end: bool,
}

impl Mask {
    /// Each secret as it stands, and as a URL, JSON and an `.npmrc` may spell it.
    pub fn of<'a>(secrets: impl IntoIterator<Item = &'a Secret>) -> Mask {
        let mut forms = Vec::new();
        for value in secrets.into_iter().map(Secret::expose).filter(|it| it.len() >= MIN_LENGTH) {
            forms.extend([value.into(), url::encode(value)]);
            forms.extend([value.replace('/', "\\/"), BASE64_STANDARD.encode(value)]);
        }
        forms.sort();
        forms.dedup();
        Mask(forms)
    }

    pub fn text(&self, text: &str) -> String {
        let mut bytes = text.as_bytes().to_vec();
        self.cover(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn stream<R: Read>(&self, source: R) -> Masked<'_, R> {
        Masked { mask: self, source, pending: Vec::new(), is_at_end: false }
    }

    fn cover(&self, bytes: &mut [u8]) {
        for form in &self.0 {
            for at in Vec::from_iter(memmem::find_iter(bytes, form)) {
                bytes[at..at + form.len()].fill(b'*');
            }
        }
    }
}

impl<R: Read> Read for Masked<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // The end of what has arrived may be the start of a value.
        let held_back = self.mask.0.iter().map(String::len).max().unwrap_or(0);
        while !self.is_at_end && self.pending.len() <= held_back {
            let mut piece = vec![0; PIECE];
            let count = self.source.read(&mut piece)?;
            self.is_at_end = count == 0;
            self.pending.extend(&piece[..count]);
            self.mask.cover(&mut self.pending);
        }
        let ready = self.pending.len() - if self.is_at_end { 0 } else { held_back };
        let count = (&self.pending[..ready]).read(buffer)?;
        self.pending.drain(..count);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn no_cut_lets_a_value_through(text in r"(one/two3|one%2Ftwo3|one\\/two3|one|/two|é){0,9}", cut in 0..90usize) {
            let mask = Mask::of([&Secret::untracked("one/two3"), &Secret::untracked("one")]);
            let (start, end) = text.as_bytes().split_at(cut.min(text.len()));
            let expected = ["one/two3", "one%2Ftwo3", r"one\/two3"]
                .iter()
                .fold(text.clone(), |text, form| text.replace(form, &"*".repeat(form.len())));
            prop_assert_eq!(io::read_to_string(mask.stream(start.chain(end))).unwrap(), expected);
        }
    }
}
