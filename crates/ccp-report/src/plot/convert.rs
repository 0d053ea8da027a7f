//! A figure's SVG as PDF and as PNG.

use std::sync::{Arc, LazyLock};

use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{Options, Tree, fontdb};

use super::print::SCREEN;

/// Image pixels per figure pixel: a figure of the default size has 300 dots per inch at 11.9 cm.
const ZOOM: f32 = 2.5;
const POINTS_PER_INCH: f64 = 72.0;
/// The newest version that pdfLaTeX includes without a warning. Nothing in a figure needs a newer one.
const PDF_HEADER: &[u8] = b"%PDF-1.5";

static OPTIONS: LazyLock<Options> = LazyLock::new(|| {
    let mut options = Options::default();
    options.fontdb_mut().load_font_source(fontdb::Source::Binary(Arc::new(dejavu::sans::regular())));
    options
});

pub(super) fn parse(svg: &str) -> Tree {
    Tree::from_str(svg, &OPTIONS).expect("a figure has under a million shapes")
}

pub(super) fn pdf(tree: &Tree) -> Vec<u8> {
    let page = svg2pdf::PageOptions { dpi: (POINTS_PER_INCH / SCREEN) as f32 };
    let mut pdf = svg2pdf::to_pdf(tree, Default::default(), page).expect("the embedded font is valid");
    pdf[..PDF_HEADER.len()].copy_from_slice(PDF_HEADER);
    pdf
}

/// `scale` is the size in print of a figure's pixel, in points.
pub(super) fn png(tree: &Tree, scale: f64) -> Vec<u8> {
    image(tree, ZOOM * (SCREEN / scale) as f32).encode_png().expect("encoding into memory cannot fail")
}

pub(super) fn image(tree: &Tree, zoom: f32) -> Pixmap {
    let [width, height] =
        [tree.size().width(), tree.size().height()].map(|length| (length * zoom).round() as u32);
    let mut image = Pixmap::new(width, height).expect("a figure has a size");
    image.fill(resvg::tiny_skia::Color::WHITE);
    resvg::render(tree, Transform::from_scale(zoom, zoom), &mut image.as_mut());
    image
}
