//! The few things that a picture is made of, in pixels from its top left corner.

use super::{Color, Dash, Marker, Point};

pub(super) const INK: Color = Color::hex(0x222222);

#[derive(Clone, Copy, Debug)]
pub(super) struct Rect {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Rect {
    pub fn width(&self) -> f64 {
        self.right - self.left
    }

    pub fn height(&self) -> f64 {
        self.bottom - self.top
    }

    pub fn corners(&self) -> Vec<Point> {
        vec![
            (self.left, self.top),
            (self.right, self.top),
            (self.right, self.bottom),
            (self.left, self.bottom),
        ]
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.left < other.right
            && other.left < self.right
            && self.top < other.bottom
            && other.top < self.bottom
    }

    pub fn contains(&self, (x, y): Point) -> bool {
        (self.left - 0.5..=self.right + 0.5).contains(&x) && (self.top - 0.5..=self.bottom + 0.5).contains(&y)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Pen {
    pub color: Color,
    pub width: f64,
    pub dash: Dash,
}

impl Pen {
    pub fn solid(color: Color, width: f64) -> Self {
        Self { color, width, dash: Dash::Solid }
    }

    pub fn dashes(&self) -> impl Iterator<Item = f64> {
        self.dash.pattern().iter().map(|length| length * self.width.max(1.2))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Brush {
    pub fill: Option<Color>,
    pub pen: Option<Pen>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
}

pub(super) struct Text {
    /// A point on the baseline.
    pub at: Point,
    pub text: String,
    pub size: f64,
    pub anchor: Anchor,
    /// Reads from bottom to top.
    pub upright: bool,
}

pub(super) enum Mark {
    Lines(Vec<Vec<Point>>, Pen),
    Polygon(Vec<Point>, Brush),
    Circle(Point, f64, Brush),
    /// Drawn without smoothing, so that neighbours leave no seam.
    Tiles(Vec<Rect>, Color),
    Text(Text),
    Clipped(Rect, Canvas),
}

#[derive(Default)]
pub(super) struct Canvas(pub Vec<Mark>);

impl Canvas {
    pub fn line(&mut self, from: Point, to: Point, pen: Pen) {
        self.0.push(Mark::Lines(vec![vec![from, to]], pen));
    }

    pub fn frame(&mut self, rect: Rect) {
        let brush = Brush { fill: None, pen: Some(Pen::solid(INK, 0.9)) };
        self.0.push(Mark::Polygon(rect.corners(), brush));
    }

    pub fn text(&mut self, at: Point, text: &str, size: f64, anchor: Anchor) {
        self.0.push(Mark::Text(Text { at, text: text.to_owned(), size, anchor, upright: false }));
    }

    pub fn upright_text(&mut self, at: Point, text: &str, size: f64) {
        self.0.push(Mark::Text(Text {
            at,
            text: text.to_owned(),
            size,
            anchor: Anchor::Middle,
            upright: true,
        }));
    }

    pub fn marker(&mut self, marker: Marker, (x, y): Point, radius: f64, color: Color, hollow: bool) {
        let (fill, pen) =
            if hollow { (Color::WHITE, Some(Pen::solid(color, 0.35 * radius))) } else { (color, None) };
        let brush = Brush { fill: Some(fill), pen };
        // Corners around the centre, the first `turn` degrees from the top; `sizes` repeat.
        let ring = |corners: u32, turn: f64, sizes: &[f64]| -> Vec<Point> {
            let corner = |(i, size): (u32, &f64)| {
                let (sin, cos) = (turn + 360.0 * f64::from(i) / f64::from(corners)).to_radians().sin_cos();
                (x + radius * size * sin, y - radius * size * cos)
            };
            (0..corners).zip(sizes.iter().cycle()).map(corner).collect()
        };
        let strokes = |turn: f64| {
            let ends = ring(4, turn, &[1.35]);
            Mark::Lines(
                vec![vec![ends[0], ends[2]], vec![ends[1], ends[3]]],
                Pen::solid(color, 0.55 * radius),
            )
        };
        self.0.push(match marker {
            Marker::Circle => Mark::Circle((x, y), radius, brush),
            Marker::Square => Mark::Polygon(ring(4, 45.0, &[1.3]), brush),
            Marker::Diamond => Mark::Polygon(ring(4, 0.0, &[1.35]), brush),
            Marker::Triangle => Mark::Polygon(ring(3, 0.0, &[1.45]), brush),
            Marker::TriangleDown => Mark::Polygon(ring(3, 180.0, &[1.45]), brush),
            Marker::Star => Mark::Polygon(ring(10, 0.0, &[1.65, 0.7]), brush),
            Marker::Cross => strokes(45.0),
            Marker::Plus => strokes(0.0),
        });
    }
}

/// A finished drawing.
pub(super) struct Picture {
    pub width: f64,
    pub height: f64,
    /// Points on paper in a pixel.
    pub scale: f64,
    pub canvas: Canvas,
}
