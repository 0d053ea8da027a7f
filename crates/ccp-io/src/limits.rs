//! Bounds on what a file may make us allocate. `docs/formats.md` states them.

use std::io::{self, Read};

use crate::error::{Error, Result, fault, refuse};

/// The largest file that is read into memory whole. A million contacts take about 1 GiB as text.
pub(crate) const FILE_BYTES: u64 = 32 << 30;

/// The rows of one contact or cone. Its work grows with their cube, and takes seconds here.
pub(crate) const CONTACT_ROWS: usize = 4096;

/// From this size on, an array is held against the free memory: the system would grant more than it has.
const LARGE_BYTES: usize = 256 << 20;

/// How deep structs and folders may nest.
pub(crate) const NESTING: usize = 16;

/// A compressed file may always expand this far, since a dense matrix of zeros shrinks a thousandfold.
const EXPANDED_FLOOR: u64 = 1 << 30;

/// Beyond the floor, a compressed file may expand this many times.
const EXPANSION_RATIO: u64 = 200;

/// Real exports expand 3 to 30 times.
const USUAL_RATIO: u64 = 30;
const TRUSTED_FLOOR: u64 = 16 << 20;

/// The longest side that a matrix or vector may declare, in a file that stores `numbers` numbers.
///
/// Zero vectors and empty rows take no room in sparse storage, hence the slack.
pub(crate) fn longest_side(numbers: usize) -> usize {
    const PER_NUMBER: usize = 16;
    const SLACK: usize = 1024;
    numbers.saturating_mul(PER_NUMBER).saturating_add(SLACK)
}

pub(crate) fn reserve<T>(values: &mut Vec<T>, more: usize) -> Result<()> {
    if values.capacity() - values.len() >= more {
        return Ok(());
    }
    let bytes = more.max(values.len()).saturating_mul(size_of::<T>());
    if bytes >= LARGE_BYTES && bytes > ccp_core::available_memory() || values.try_reserve(more).is_err() {
        refuse!("there is not enough memory to read it: it needs {} MiB more", bytes >> 20);
    }
    Ok(())
}

/// What is left of one file's right to expand.
pub(crate) struct Expansion {
    left: u64,
    /// This much is kept without first measuring the whole stream.
    trusted: u64,
}

impl Expansion {
    pub(crate) fn of_file(compressed_bytes: u64) -> Self {
        let left = compressed_bytes.saturating_mul(EXPANSION_RATIO).clamp(EXPANDED_FLOOR, FILE_BYTES);
        Self { left, trusted: compressed_bytes.saturating_mul(USUAL_RATIO).max(TRUSTED_FLOOR).min(left) }
    }

    /// Accounts for `bytes` of expanded data.
    pub(crate) fn spend(&mut self, bytes: u64) -> Result<()> {
        let Some(left) = self.left.checked_sub(bytes) else {
            refuse!(
                "it expands past the limit of 1 GiB or {EXPANSION_RATIO} times its size; store it uncompressed"
            );
        };
        self.left = left;
        Ok(())
    }

    /// Reads the whole stream that `open` gives. One that expands unusually far is measured first and
    /// opened again, so that refusing it takes little memory.
    pub(crate) fn inflate<R: Read>(&mut self, open: impl Fn() -> R) -> Result<Vec<u8>> {
        let mut stream = open();
        let mut bytes = Vec::new();
        stream.by_ref().take(self.trusted).read_to_end(&mut bytes).map_err(damaged)?;
        let rest = io::copy(&mut stream.take(self.left), &mut io::sink()).map_err(damaged)?;
        self.spend(bytes.len() as u64 + rest)?;
        if rest > 0 {
            let length = bytes.len().saturating_add(usize::try_from(rest).unwrap_or(usize::MAX));
            bytes = Vec::new();
            reserve(&mut bytes, length)?;
            open().read_to_end(&mut bytes).map_err(damaged)?;
        }
        Ok(bytes)
    }
}

pub(crate) fn damaged(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::OutOfMemory => fault!("there is not enough memory to expand it"),
        _ => fault!("the compressed data is damaged or cut short ({error})"),
    }
}
