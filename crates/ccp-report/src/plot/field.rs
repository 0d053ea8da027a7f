//! A value over the plane, drawn as a heat map, as contours, or as both.

use super::axis::Span;
use super::canvas::{Anchor, Canvas, INK, Mark, Pen, Rect};
use super::frame::Frame;
use super::{Axis, Color, Point, font};

/// Colours of a heat map. Neighbouring cells of one colour merge, which keeps the SVG small.
const SHADES: usize = 48;

/// A function sampled on a grid.
#[derive(Clone, Debug)]
pub struct Field {
    pub(super) scale: Axis,
    xs: Vec<f64>,
    ys: Vec<f64>,
    /// Row by row: x varies fastest.
    values: Vec<f64>,
    filled: bool,
    contours: usize,
    /// The place on the colour ramp at which its bar starts.
    pub(super) darkest: f64,
}

impl Field {
    /// A heat map of `value(x, y)` at every pair of the increasing `xs` and `ys`.
    ///
    /// `scale` describes the colour bar. A value that it cannot show leaves its cell blank.
    pub fn new(
        scale: Axis,
        xs: impl IntoIterator<Item = f64>,
        ys: impl IntoIterator<Item = f64>,
        mut value: impl FnMut(f64, f64) -> f64,
    ) -> Self {
        let (xs, ys): (Vec<f64>, Vec<f64>) = (xs.into_iter().collect(), ys.into_iter().collect());
        let values = grid(&xs, &ys).map(|(x, y)| value(x, y)).collect();
        Self { scale, xs, ys, values, filled: true, contours: 0, darkest: 0.0 }
    }

    /// Adds this many contour lines, evenly spaced on the scale.
    #[must_use]
    pub fn contours(self, count: usize) -> Self {
        Self { contours: count, ..self }
    }

    /// Leaves out the heat map, and colours the contour lines instead.
    #[must_use]
    pub fn unfilled(self) -> Self {
        Self { filled: false, ..self }
    }

    pub(super) fn samples(&self) -> impl Iterator<Item = (Point, f64)> {
        grid(&self.xs, &self.ys).zip(self.values.iter().copied())
    }

    fn span(&self) -> Span {
        self.scale.span(self.values.iter().copied(), 0.0)
    }

    pub(super) fn draw(&self, frame: &Frame, canvas: &mut Canvas) {
        let span = self.span();
        let heights: Vec<f64> = self.values.iter().map(|&v| span.fraction(self.scale.flatten(v))).collect();
        let columns: Vec<f64> = self.xs.iter().map(|&x| frame.across(x)).collect();
        let rows: Vec<f64> = self.ys.iter().map(|&y| frame.down(y)).collect();
        if heights.is_empty() {
            return;
        }
        if self.filled {
            heat_map(&heights, &columns, &rows, canvas);
        }
        for i in 0..self.contours {
            let level = (i as f64 + 0.5) / self.contours as f64;
            let pen = match self.filled {
                true => Pen::solid(Color::ramp(level).mixed(Color::WHITE, 0.6), 0.7),
                false => Pen::solid(Color::ramp(level), 1.1),
            };
            canvas.0.push(Mark::Lines(contour(&heights, &columns, &rows, level), pen));
        }
    }

    /// Draws the colour bar from `left`, and returns its width with its labels.
    pub(super) fn draw_bar(&self, left: f64, top: f64, bottom: f64, canvas: &mut Canvas) -> f64 {
        let (bar, span) = (Rect { left: left + 12.0, top, right: left + 26.0, bottom }, self.span());
        let height = |fraction: f64| bottom - fraction * bar.height();
        for shade in 0..SHADES {
            let edge = |shade: usize| height(shade as f64 / SHADES as f64);
            canvas.0.push(Mark::Tiles(
                vec![Rect { top: edge(shade + 1), bottom: edge(shade), ..bar }],
                Color::ramp(self.darkest + (1.0 - self.darkest) * (shade as f64 + 0.5) / SHADES as f64),
            ));
        }
        canvas.frame(bar);
        let mut widest = 0.0_f64;
        for tick in self.scale.divide(span, 5.0) {
            let Some(text) = tick.text else { continue };
            let y = height(span.fraction(tick.at));
            canvas.line((bar.right, y), (bar.right + 3.0, y), Pen::solid(INK, 0.9));
            canvas.text((bar.right + 6.0, y + 4.0), &text, font::SMALL, Anchor::Start);
            widest = widest.max(font::width(&text, font::SMALL));
        }
        let label = font::fitted(&self.scale.label(), font::LABEL, bar.height());
        canvas.upright_text((bar.right + widest + 24.0, height(0.5)), &label, font::LABEL);
        bar.right + widest + 24.0 - left
    }
}

fn grid(xs: &[f64], ys: &[f64]) -> impl Iterator<Item = Point> {
    ys.iter().flat_map(move |&y| xs.iter().map(move |&x| (x, y)))
}

fn color(shade: usize) -> Color {
    Color::ramp((shade as f64 + 0.5) / SHADES as f64)
}

fn heat_map(heights: &[f64], columns: &[f64], rows: &[f64], canvas: &mut Canvas) {
    // A cell reaches halfway to its neighbours.
    let edge =
        |centers: &[f64], i: usize| 0.5 * (centers[i.saturating_sub(1)] + centers[i.min(centers.len() - 1)]);
    let shade = |height: f64| height.is_finite().then(|| ((height * SHADES as f64) as usize).min(SHADES - 1));
    let mut tiles = vec![Vec::new(); SHADES];
    for (j, row) in heights.chunks(columns.len()).enumerate() {
        let mut i = 0;
        for run in row.chunk_by(|&a, &b| shade(a) == shade(b)) {
            let (left, right) = (edge(columns, i), edge(columns, i + run.len()));
            let tile = Rect { left, right, top: edge(rows, j + 1), bottom: edge(rows, j) };
            if let Some(shade) = shade(run[0]).filter(|_| (tile.width() + tile.height()).is_finite()) {
                tiles[shade].push(tile);
            }
            i += run.len();
        }
    }
    let used = tiles.into_iter().enumerate().filter(|(_, tiles)| !tiles.is_empty());
    canvas.0.extend(used.map(|(shade, tiles)| Mark::Tiles(tiles, color(shade))));
}

/// Marching squares: the segments along which the height is `level`.
fn contour(heights: &[f64], columns: &[f64], rows: &[f64], level: f64) -> Vec<Vec<Point>> {
    let mut segments = Vec::new();
    for (i, j) in (1..rows.len()).flat_map(|j| (1..columns.len()).map(move |i| (i, j))) {
        let corners = [(i - 1, j - 1), (i, j - 1), (i, j), (i - 1, j)]
            .map(|(i, j)| (columns[i], rows[j], heights[j * columns.len() + i] - level));
        if corners.iter().any(|(x, y, height)| !(x + y + height).is_finite()) {
            continue;
        }
        let crossing = |side: usize| {
            let (a, b) = (corners[side], corners[(side + 1) % 4]);
            let t = a.2 / (a.2 - b.2);
            ((a.2 < 0.0) != (b.2 < 0.0)).then_some((a.0 + t * (b.0 - a.0), a.1 + t * (b.1 - a.1)))
        };
        let crossings: Vec<Point> = (0..4).filter_map(crossing).collect();
        segments.extend(crossings.chunks(2).map(<[Point]>::to_vec));
    }
    segments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_contour_of_a_cone_is_a_circle() {
        let ticks: Vec<f64> = (-20..=20).map(|i| f64::from(i) / 10.0).collect();
        let heights: Vec<f64> = grid(&ticks, &ticks).map(|(x, y)| x.hypot(y)).collect();
        let segments = contour(&heights, &ticks, &ticks, 1.23);
        let length: f64 = segments.iter().map(|s| (s[1].0 - s[0].0).hypot(s[1].1 - s[0].1)).sum();
        assert!((length - std::f64::consts::TAU * 1.23).abs() < 0.01);
    }
}
