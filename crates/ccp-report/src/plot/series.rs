//! What goes into a figure: curves, points and filled shapes.

use std::collections::HashSet;

use super::canvas::{Brush, Canvas, Mark, Pen};
use super::frame::Frame;
use super::{Color, Dash, Marker, Point, polyline};
use crate::style::{Look, solver_look};

/// In pixels, as are the next three.
const MARKER_RADIUS: f64 = 3.0;
const LINE_WIDTH: f64 = 1.6;
/// Between the few markers of a long line.
const MARKER_GAP: f64 = 75.0;
/// Markers in one square of this side hide each other, so one is drawn.
const MARKER_CELL: f64 = 0.75;
/// With more points than this, a line carries only a few markers.
const FULLY_MARKED: usize = 45;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Line,
    Steps,
    Scatter,
}

/// A curve or a set of points. An empty label keeps it out of the legend.
#[derive(Clone, Debug)]
pub struct Series {
    pub(super) label: String,
    pub(super) points: Vec<Point>,
    kind: Kind,
    pub(super) color: Option<Color>,
    pub(super) dash: Option<Dash>,
    pub(super) marker: Option<Marker>,
    sparse_markers: bool,
    weight: f64,
    /// That of the solver whose curve this is.
    look: Option<Look>,
}

impl Series {
    /// Points joined by straight lines. A point that cannot be drawn leaves a gap.
    pub fn line(label: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self {
            label: label.into(),
            points: points.into_iter().collect(),
            kind: Kind::Line,
            color: None,
            dash: None,
            marker: None,
            sparse_markers: false,
            weight: 1.0,
            look: None,
        }
    }

    /// Points alone.
    pub fn scatter(label: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { kind: Kind::Scatter, marker: Some(Marker::Circle), ..Self::line(label, points) }
    }

    /// A line in the fixed colour and marker of the solver whose name starts `label`.
    ///
    /// Variants of one solver in a figure, such as `pgs` and `pgs:omega=1.3`, differ in their dashes and
    /// markers, and from the fifth on in their shade. Only a user's solver has hollow markers.
    pub fn solver(label: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let series = Self::line(label, points);
        let look = solver_look(&series.label);
        let (color, marker) = (Some(look.color), Some(look.marker));
        Self { color, marker, sparse_markers: true, look: Some(look), ..series }
    }

    /// Marks each point of a solver's short curve, which otherwise has only a few markers.
    #[must_use]
    #[doc(hidden)]
    pub fn marked(self) -> Self {
        Self { sparse_markers: false, ..self }
    }

    /// Whether both are solvers' curves that would have one colour.
    pub(super) fn is_variant_of(&self, other: &Self) -> bool {
        self.look.is_some() && other.look.is_some() && self.color == other.color
    }

    /// Takes the look of a solver's variant, as far as the caller has set none.
    pub(super) fn make_variant(&mut self, number: usize) {
        let Some(look) = self.look else { return };
        let variant = look.variant(number);
        self.color = self.color.map(|own| if own == look.color { variant.color } else { own });
        self.marker = self.marker.map(|own| if own == look.marker { variant.marker } else { own });
        self.dash = self.dash.or(Some(Dash::ALL[number % Dash::ALL.len()]));
    }

    fn mark(&self, canvas: &mut Canvas, marker: Marker, at: Point, weight: f64) {
        let hollow = self.look.is_some_and(|look| look.is_guest);
        canvas.marker(marker, at, MARKER_RADIUS * weight, self.pen().color, hollow);
    }

    /// Holds each value until the next point, as a staircase.
    #[must_use]
    pub fn steps(self) -> Self {
        Self { kind: Kind::Steps, ..self }
    }

    /// Sets the colour, which is otherwise the next unused one of the palette.
    #[must_use]
    pub fn color(self, color: Color) -> Self {
        Self { color: Some(color), ..self }
    }

    /// Sets the dashes.
    #[must_use]
    pub fn dash(self, dash: Dash) -> Self {
        Self { dash: Some(dash), ..self }
    }

    /// Marks the points: all of them, or a few on a long line.
    #[must_use]
    pub fn marker(self, marker: Marker) -> Self {
        Self { marker: Some(marker), sparse_markers: false, ..self }
    }

    /// Scales the line's width and the markers' size; 1 is the default.
    #[must_use]
    pub fn weight(self, weight: f64) -> Self {
        Self { weight: if weight > 0.0 { weight.min(20.0) } else { 1.0 }, ..self }
    }

    pub(super) fn is_line(&self) -> bool {
        self.kind != Kind::Scatter
    }

    /// Whether only dashes can tell the two apart. The few markers on solvers' curves are not enough.
    pub(super) fn resembles(&self, other: &Self) -> bool {
        self.color == other.color
            && (self.marker == other.marker || (self.sparse_markers && other.sparse_markers))
    }

    fn pen(&self) -> Pen {
        let (color, dash) = (self.color.unwrap_or(Color::BLACK), self.dash.unwrap_or(Dash::Solid));
        Pen { color, width: LINE_WIDTH * self.weight, dash }
    }

    /// `phase`, from 0 to 1, staggers the markers of different lines.
    pub(super) fn draw(&self, frame: &Frame, phase: f64, inside: &mut Canvas, above: &mut Canvas) {
        let pixels: Vec<Point> = self.points.iter().map(|&point| frame.place(point)).collect();
        let path = match self.kind {
            Kind::Line => pixels.clone(),
            Kind::Steps => pixels.windows(2).flat_map(|p| [p[0], (p[1].0, p[0].1), p[1]]).collect(),
            Kind::Scatter => Vec::new(),
        };
        let pieces = polyline::visible(&path, frame.rect);
        // A lone point would otherwise be invisible.
        let marker = self.marker.or(pieces.is_empty().then_some(Marker::Circle));
        if !pieces.is_empty() {
            inside.0.push(Mark::Lines(pieces, self.pen()));
        }
        let Some(marker) = marker else { return };
        let marked = if self.is_line() && (self.sparse_markers || pixels.len() > FULLY_MARKED) {
            polyline::spaced(&pixels, frame.rect, MARKER_GAP, phase)
        } else {
            let mut cells = HashSet::new();
            let is_first = |&(x, y): &Point| cells.insert([x, y].map(|at| (at / MARKER_CELL) as u32));
            pixels.into_iter().filter(|&point| frame.rect.contains(point)).filter(is_first).collect()
        };
        for point in marked {
            self.mark(above, marker, point, self.weight);
        }
    }

    /// The sample in the legend, `length` pixels long.
    pub(super) fn draw_key(&self, canvas: &mut Canvas, (x, y): Point, length: f64) {
        if self.is_line() {
            canvas.line((x, y), (x + length, y), self.pen());
        }
        if let Some(marker) = self.marker {
            self.mark(canvas, marker, (x + 0.5 * length, y), self.weight.max(1.0));
        }
    }
}

#[derive(Clone, Debug)]
enum Outline {
    Polygon(Vec<Point>),
    Circle(Point, f64),
}

/// A filled shape in data units. Shapes are drawn in the order given, beneath the series.
#[derive(Clone, Debug)]
pub struct Shape {
    outline: Outline,
    brush: Brush,
}

impl Shape {
    /// A polygon with these corners.
    pub fn polygon(corners: impl IntoIterator<Item = (f64, f64)>, fill: Color) -> Self {
        Self::new(Outline::Polygon(corners.into_iter().collect()), fill)
    }

    /// A circle, for figures with [equal axes](super::Figure::equal_axes).
    pub fn circle(center: (f64, f64), radius: f64, fill: Color) -> Self {
        Self::new(Outline::Circle(center, radius), fill)
    }

    fn new(outline: Outline, fill: Color) -> Self {
        let edge = Pen::solid(fill.mixed(Color::BLACK, 0.45), 0.6);
        Self { outline, brush: Brush { fill: Some(fill), pen: Some(edge) } }
    }

    /// Sets the colour of the edge, which is otherwise a darker fill, or removes it.
    #[must_use]
    pub fn edge(mut self, color: Option<Color>) -> Self {
        self.brush.pen = color.map(|color| Pen::solid(color, 0.8));
        self
    }

    /// Points whose bounding box holds the shape.
    pub(super) fn extent(&self) -> Vec<Point> {
        match self.outline {
            Outline::Polygon(ref corners) => corners.clone(),
            Outline::Circle((x, y), radius) => vec![(x - radius, y - radius), (x + radius, y + radius)],
        }
    }

    pub(super) fn draw(&self, frame: &Frame, canvas: &mut Canvas) {
        let extent: Vec<Point> = self.extent().into_iter().map(|point| frame.place(point)).collect();
        if extent.is_empty() || extent.iter().any(|(x, y)| !(x + y).is_finite()) {
            return;
        }
        canvas.0.push(match self.outline {
            Outline::Polygon(_) => Mark::Polygon(extent, self.brush),
            Outline::Circle(center, _) => {
                Mark::Circle(frame.place(center), 0.5 * (extent[1].0 - extent[0].0).abs(), self.brush)
            }
        });
    }
}
