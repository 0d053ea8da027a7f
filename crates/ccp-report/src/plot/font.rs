//! The embedded font, so that figures look the same on a machine without any.

use std::sync::LazyLock;

use ttf_parser::Face;

pub(super) const TITLE: f64 = 14.5;
pub(super) const LABEL: f64 = 13.5;
pub(super) const SMALL: f64 = 12.0;

/// The fall-backs are about as wide as the font that the layout is measured with.
pub(super) const FAMILY: &str = "DejaVu Sans, Verdana, Helvetica, Arial, sans-serif";

static FACE: LazyLock<Face<'static>> =
    LazyLock::new(|| Face::parse(dejavu::sans::regular(), 0).expect("the embedded font is valid"));

fn advance(letter: char, size: f64) -> f64 {
    let glyph = FACE.glyph_index(if letter.is_control() { ' ' } else { letter }).unwrap_or_default();
    f64::from(FACE.glyph_hor_advance(glyph).unwrap_or(0)) * size / f64::from(FACE.units_per_em())
}

pub(super) fn width(text: &str, size: f64) -> f64 {
    text.chars().map(|letter| advance(letter, size)).sum()
}

/// `text`, cut short with an ellipsis if it is wider than `room`.
pub(super) fn fitted(text: &str, size: f64, room: f64) -> String {
    if width(text, size) <= room {
        return text.to_owned();
    }
    let mut used = advance('…', size);
    let fits = |&letter: &char| {
        used += advance(letter, size);
        used <= room
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
