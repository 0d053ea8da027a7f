//! A figure's description.

use super::print::WIDTHS;
use super::{Axis, Color, Dash, Field, Point, Print, Series, Shape};
use crate::style::PALETTE;

/// A pair of axes and what is drawn between them.
#[derive(Clone, Debug)]
pub struct Figure {
    pub(super) x: Axis,
    pub(super) y: Axis,
    pub(super) title: String,
    pub(super) size: (f64, f64),
    pub(super) print: Print,
    pub(super) equal_axes: bool,
    pub(super) series: Vec<Series>,
    pub(super) shapes: Vec<Shape>,
    pub(super) field: Option<Field>,
    pub(super) levels: Vec<(f64, String)>,
    pub(super) notes: Vec<(Point, String)>,
}

impl Figure {
    /// An empty figure of 560 by 380 pixels.
    pub fn new(x: Axis, y: Axis) -> Self {
        Self {
            x,
            y,
            title: String::new(),
            size: (560.0, 380.0),
            print: Print::default(),
            equal_axes: false,
            series: Vec::new(),
            shapes: Vec::new(),
            field: None,
            levels: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Sets the text above the axes.
    #[must_use]
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Sets the size in pixels, each from 200 to 4000. The legend adds to the height.
    #[must_use]
    pub fn size(self, width: u32, height: u32) -> Self {
        let bounded = |length: u32| f64::from(length).clamp(WIDTHS.0, WIDTHS.1);
        Self { size: (bounded(width), bounded(height)), ..self }
    }

    /// Lays the figure out for a width and a font size on paper. It keeps its shape.
    #[must_use]
    pub fn print(self, print: Print) -> Self {
        Self { print, ..self }
    }

    /// Gives a unit the same length on both axes, so that shapes keep their form.
    #[must_use]
    pub fn equal_axes(self) -> Self {
        Self { equal_axes: true, ..self }
    }

    /// Adds a curve or a set of points.
    #[must_use]
    pub fn series(self, series: Series) -> Self {
        self.all_series([series])
    }

    /// Adds several curves or sets of points.
    #[must_use]
    pub fn all_series(mut self, series: impl IntoIterator<Item = Series>) -> Self {
        self.series.extend(series);
        self
    }

    /// Adds filled shapes, each in front of those before it.
    #[must_use]
    #[doc(hidden)]
    pub fn shapes(mut self, shapes: impl IntoIterator<Item = Shape>) -> Self {
        self.shapes.extend(shapes);
        self
    }

    /// Sets the background to a heat map or to contours, with a colour bar.
    #[must_use]
    #[doc(hidden)]
    pub fn field(self, field: Field) -> Self {
        Self { field: Some(field), ..self }
    }

    /// Adds a horizontal guide line at `y`.
    #[must_use]
    pub fn level(mut self, y: f64, label: impl Into<String>) -> Self {
        self.levels.push((y, label.into()));
        self
    }

    /// Writes `text` beside a point.
    #[must_use]
    pub fn note(mut self, at: (f64, f64), text: impl Into<String>) -> Self {
        self.notes.push((at, text.into()));
        self
    }

    /// The drawable points that the axes have to show.
    pub(super) fn extent(&self) -> Vec<Point> {
        let series = self.series.iter().flat_map(|series| series.points.iter().copied());
        let field = self.field.iter().flat_map(|field| field.samples().map(|(point, _)| point));
        let drawable = |&(x, y): &Point| !(self.x.flatten(x) + self.y.flatten(y)).is_nan();
        series.chain(field).chain(self.shapes.iter().flat_map(Shape::extent)).filter(drawable).collect()
    }

    /// The series, with the colours and dashes left open chosen so that no two look alike.
    pub(super) fn styled_series(&self) -> Vec<Series> {
        let mut styled = self.series.clone();
        for (i, series) in styled.iter_mut().enumerate() {
            series.make_variant(
                self.series[..i].iter().filter(|other| other.is_variant_of(&self.series[i])).count(),
            );
        }
        let taken = |color: &Color| self.series.iter().any(|series| series.color == Some(*color));
        let mut free = (0..PALETTE.len()).map(Color::nth).filter(|color| !taken(color)).cycle();
        for i in 0..styled.len() {
            let (before, [series, ..]) = styled.split_at_mut(i) else { break };
            series.color = series.color.or_else(|| free.next());
            let listed = |series: &Series| series.is_line() && !series.label.is_empty();
            let alike = |other: &&Series| listed(other) && other.resembles(series);
            let twins = if listed(series) { before.iter().filter(alike).count() } else { 0 };
            series.dash = series.dash.or(Some(Dash::ALL[twins % Dash::ALL.len()]));
        }
        styled
    }
}
