//! Colours, dashes and markers, and the fixed look of each solver.

use std::fmt;

/// An sRGB colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Color(pub(crate) [u8; 3]);

/// Okabe and Ito's colours less their yellow, then Paul Tol's muted ones: both are colour-blind safe.
pub(crate) const PALETTE: [u32; 14] = [
    0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7, 0xE69F00, 0x56B4E9, 0x332288, 0x882255, 0x999933, 0x117733,
    0xAA4499, 0x44AA99, 0x8C510A, 0x777777,
];

/// Evenly spaced samples of the viridis colour map.
const RAMP: [u32; 9] =
    [0x440154, 0x472D7B, 0x3B528B, 0x2C728E, 0x21918C, 0x28AE80, 0x5EC962, 0xADDC30, 0xFDE725];

/// For solvers that are not ours: more vivid than any colour of the palette.
const GUESTS: [u32; 4] = [0xE6007E, 0x7F00FF, 0xE00000, 0x2DB300];

/// Solvers that share a colour differ in their marker.
const SOLVERS: &[(&str, Color, Marker)] = &[
    ("auto", Color::BLACK, Marker::Circle),
    ("apgd", Color::nth(0), Marker::Square),
    ("pgs", Color::nth(1), Marker::Triangle),
    ("clarabel", Color::nth(2), Marker::Diamond),
    ("newton", Color::nth(3), Marker::TriangleDown),
    ("jacobi", Color::nth(4), Marker::Cross),
    ("apgd-classic", Color::nth(5), Marker::Plus),
    ("ipm", Color::nth(6), Marker::Circle),
    ("cpg", Color::nth(7), Marker::Square),
    ("admm", Color::nth(8), Marker::Diamond),
    ("nsgs", Color::nth(9), Marker::Cross),
    ("newton-classic", Color::nth(10), Marker::Plus),
    ("bb", Color::nth(11), Marker::TriangleDown),
    ("lemke", Color::nth(12), Marker::Square),
    ("pgd", Color::nth(13), Marker::Triangle),
    ("amg", Color::nth(6), Marker::Cross),
    ("active-set", Color::nth(7), Marker::Plus),
    ("hybrid", Color::nth(12), Marker::Circle),
    ("apgs", Color::nth(9), Marker::Square),
    ("velocity-newton", Color::nth(10), Marker::Triangle),
    ("splitting", Color::nth(11), Marker::Circle),
    ("eom", Color::nth(4), Marker::Diamond),
];

impl Color {
    /// Black.
    pub const BLACK: Self = Self::hex(0x000000);
    /// A middle grey, for guides and closed forms.
    pub const GREY: Self = Self::hex(0x777777);
    /// White.
    pub const WHITE: Self = Self::hex(0xFFFFFF);

    /// The colour `0xRRGGBB`.
    pub const fn hex(value: u32) -> Self {
        Self([(value >> 16) as u8, (value >> 8) as u8, value as u8])
    }

    /// Its red, green and blue.
    pub const fn rgb(self) -> [u8; 3] {
        self.0
    }

    /// A colour of the colour-blind safe palette, which repeats after 14.
    pub const fn nth(index: usize) -> Self {
        Self::hex(PALETTE[index % PALETTE.len()])
    }

    /// The colour for a magnitude from 0 (dark violet) to 1 (yellow).
    #[doc(hidden)]
    pub fn ramp(fraction: f64) -> Self {
        let place = if fraction > 0.0 { fraction.min(1.0) * (RAMP.len() - 1) as f64 } else { 0.0 };
        let below = (place as usize).min(RAMP.len() - 2);
        Self::hex(RAMP[below]).mixed(Self::hex(RAMP[below + 1]), place - below as f64)
    }

    /// The colour that a solver has in every figure. Settings after its name make no difference.
    pub fn of_solver(name: &str) -> Self {
        solver_look(name).color
    }

    /// This colour moved `fraction` of the way to `other`.
    #[must_use]
    #[doc(hidden)]
    pub fn mixed(self, other: Self, fraction: f64) -> Self {
        let blend = |a: u8, b: u8| (f64::from(a) + fraction * (f64::from(b) - f64::from(a)) + 0.5) as u8;
        Self(std::array::from_fn(|i| blend(self.0[i], other.0[i])))
    }
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{:02x}{:02x}{:02x}", self.0[0], self.0[1], self.0[2])
    }
}

/// How a solver's curves are drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Look {
    pub color: Color,
    pub marker: Marker,
    /// Whether the solver is a user's.
    pub is_guest: bool,
}

impl Look {
    /// The look of a further curve of this solver in one figure; the first is number 0.
    pub fn variant(self, number: usize) -> Self {
        use Marker::*;
        // A guest's markers must have an inside to leave empty.
        let markers: &[Marker] = match self.is_guest {
            true => &[Star, Circle, Square, Triangle, Diamond, TriangleDown],
            false => &[Circle, Square, Triangle, Cross, Diamond, TriangleDown, Plus],
        };
        let own = markers.iter().position(|&marker| marker == self.marker).unwrap_or(0);
        let darker = if self.color == Color::BLACK { Color::hex(0xBBBBBB) } else { Color::BLACK };
        let shades = [self.color, self.color.mixed(darker, 0.5), self.color.mixed(Color::WHITE, 0.55)];
        let color = shades[number / Dash::ALL.len() % shades.len()];
        Self { color, marker: markers[(own + number) % markers.len()], ..self }
    }
}

/// A user's solver gets a star, and from its name one of the colours that ours leave free.
pub(crate) fn solver_look(name: &str) -> Look {
    let base = name.split([':', ' ']).next().unwrap_or(name);
    match SOLVERS.iter().find(|(known, ..)| *known == base) {
        Some(&(_, color, marker)) => Look { color, marker, is_guest: false },
        None => {
            let hash = base.bytes().fold(0_usize, |hash, byte| (hash * 31 + usize::from(byte)) % 65_521);
            Look { color: Color::hex(GUESTS[hash % GUESTS.len()]), marker: Marker::Star, is_guest: true }
        }
    }
}

/// How a line is broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dash {
    /// Unbroken.
    Solid,
    /// Long dashes.
    Dashed,
    /// Dots.
    Dotted,
    /// A dash and a dot in turn.
    DashDot,
}

impl Dash {
    pub(crate) const ALL: [Self; 4] = [Self::Solid, Self::Dashed, Self::Dotted, Self::DashDot];

    /// Lengths of ink and gap in turn, in line widths.
    pub(crate) fn pattern(self) -> &'static [f64] {
        match self {
            Self::Solid => &[],
            Self::Dashed => &[4.0, 2.2],
            Self::Dotted => &[1.0, 1.6],
            Self::DashDot => &[5.0, 1.6, 1.0, 1.6],
        }
    }
}

/// The symbol drawn at a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Marker {
    /// ●
    Circle,
    /// ■
    Square,
    /// ▲
    Triangle,
    /// ▼
    TriangleDown,
    /// ◆
    Diamond,
    /// ✕
    Cross,
    /// ＋
    Plus,
    /// ★
    Star,
}
