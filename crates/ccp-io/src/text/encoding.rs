//! From bytes to text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// MS-DOS tools end a text file with this character.
const END_OF_FILE: char = '\x1a';

pub(crate) fn looks_like_text(head: &[u8]) -> bool {
    Encoding::for_bom(head).is_some() || !head.iter().any(|byte| matches!(byte, 0..=8 | 14..=25))
}

/// The text of a file, with a line feed in every line end. It is UTF-8 unless a byte-order mark says otherwise.
pub(crate) fn decode(bytes: Vec<u8>) -> String {
    let mut text = match UTF_8.decode(&bytes).0 {
        // The bytes are the text, and may be gigabytes of it.
        Cow::Borrowed(text) if text.len() == bytes.len() => String::from_utf8(bytes).unwrap_or_default(),
        text => text.into_owned(),
    };
    text.truncate(text.trim_end_matches(END_OF_FILE).len());
    let first_end = text.find(['\r', '\n']).map_or("", |at| &text[at..]);
    if first_end.starts_with('\r') && !first_end.trim_start_matches('\r').starts_with('\n') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    text
}
