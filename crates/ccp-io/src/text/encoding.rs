//! From bytes to text: byte-order marks, UTF-16, Latin-1 and line ends.

use crate::error::{Result, refuse};

/// MS-DOS tools end a text file with this character.
const END_OF_FILE: char = '\x1a';

#[derive(Clone, Copy)]
enum Wide {
    Little,
    Big,
}

/// UTF-16 shows by its mark, or by the zero half of each ASCII character.
fn utf16(bytes: &[u8]) -> Option<Wide> {
    match bytes {
        [0xff, 0xfe, 0, 0, ..] => None,
        [0xff, 0xfe, ..] | [9..=126, 0, 9..=126, 0, ..] | [9..=126, 0] => Some(Wide::Little),
        [0xfe, 0xff, ..] | [0, 9..=126, 0, 9..=126, ..] | [0, 9..=126] => Some(Wide::Big),
        _ => None,
    }
}

pub(crate) fn looks_like_text(head: &[u8]) -> bool {
    utf16(head).is_some() || !head.iter().any(|byte| matches!(byte, 0..=8 | 14..=25))
}

/// The text of a file, with no byte-order mark, and with a line feed in every line end.
pub(crate) fn decode(bytes: Vec<u8>) -> Result<String> {
    let mut text = match utf16(&bytes) {
        Some(order) => {
            let (pairs, []) = bytes.as_chunks::<2>() else {
                refuse!("it is UTF-16 text that is cut short");
            };
            let units = pairs.iter().map(|&pair| match order {
                Wide::Little => u16::from_le_bytes(pair),
                Wide::Big => u16::from_be_bytes(pair),
            });
            char::decode_utf16(units).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
        }
        None => String::from_utf8(bytes)
            .unwrap_or_else(|latin1| latin1.as_bytes().iter().copied().map(char::from).collect()),
    };
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    text.truncate(text.trim_end_matches(END_OF_FILE).len());
    let first_end = text.find(['\r', '\n']).map_or("", |at| &text[at..]);
    if first_end.starts_with('\r') && !first_end.trim_start_matches('\r').starts_with('\n') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    Ok(text)
}
