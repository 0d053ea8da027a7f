//! A colour bar on its own, for pictures that are not figures.

use resvg::tiny_skia::Pixmap;

use super::canvas::{Canvas, Picture};
use super::print::SCREEN;
use super::{Axis, Field, convert, svg};

/// Image pixels per figure pixel.
const ZOOM: f64 = 1.4;
/// The bar's length and the room around it, in figure pixels.
const LENGTH: f64 = 240.0;
const MARGIN: f64 = 14.0;

/// The bar of a `scale` whose colours run from `darkest` on the ramp to its end.
pub(crate) fn colour_bar(scale: Axis, darkest: f64) -> Pixmap {
    let (label, mut canvas) = (scale.label(), Canvas::default());
    let mut field = Field::new(scale, [], [], |_, _| f64::NAN);
    field.darkest = darkest;
    let width = field.draw_bar(0.0, MARGIN, MARGIN + LENGTH, &mut canvas) + MARGIN;
    let picture = Picture { width, height: LENGTH + 2.0 * MARGIN, scale: SCREEN, canvas };
    convert::image(&convert::parse(&svg::render(&picture, &label)), ZOOM as f32)
}
