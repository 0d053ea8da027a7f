//! Spheres and triangles, drawn with a depth buffer.

use resvg::tiny_skia::{self, Pixmap, PixmapPaint, Transform};

use crate::plot::{Axis, colour_bar};
use crate::style::Color;

/// The longer side in pixels, and the samples per pixel along each side.
const SIZE: usize = 900;
const SAMPLES: usize = 2;
const MARGIN: f64 = 0.04;
/// The place on the colour ramp of the least value. Below it, shading would not show.
const DARKEST: f64 = 0.3;
/// Towards the light, in the camera's frame.
const LIGHT: Point = [-0.28, 0.75, 0.6];

/// Right, up and towards the viewer.
pub type Point = [f64; 3];

/// aᵀb.
pub fn dot(a: Point, b: Point) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// A linear combination.
pub fn mix(a: Point, of_a: f64, b: Point, of_b: f64) -> Point {
    [0, 1, 2].map(|axis| a[axis] * of_a + b[axis] * of_b)
}

/// A shape in the camera's frame.
pub enum Item {
    /// Its centre and its radius. It is shaded as it is drawn.
    Sphere(Point, f64),
    /// Its corners.
    Triangle([Point; 3]),
}

/// The colour of this share of the colour bar's range.
pub fn colour(share: f64) -> Color {
    Color::ramp(DARKEST + (1.0 - DARKEST) * share)
}

/// The colour of a face with this normal.
pub fn shaded(color: Color, normal: Point) -> Color {
    color.mixed(Color::BLACK, 0.55 * (1.0 - dot(normal, LIGHT).max(0.0)))
}

struct Canvas {
    width: usize,
    height: usize,
    samples: Vec<(f32, Color)>,
}

impl Canvas {
    /// Offers each sample between `low` and `high` to `shade`, and keeps the nearest colour.
    fn cover(&mut self, (low, high): (Point, Point), shade: impl Fn(f64, f64) -> Option<(f64, Color)>) {
        for y in low[1] as usize..(high[1] as usize + 1).min(self.height) {
            for x in low[0] as usize..(high[0] as usize + 1).min(self.width) {
                let sample = &mut self.samples[y * self.width + x];
                if let Some((depth, color)) = shade(x as f64 + 0.5, y as f64 + 0.5)
                    && depth as f32 > sample.0
                {
                    *sample = (depth as f32, color);
                }
            }
        }
    }

    fn sphere(&mut self, centre: Point, radius: f64, color: Color) {
        self.cover((centre.map(|at| at - radius), centre.map(|at| at + radius)), |x, y| {
            let (dx, dy) = ((x - centre[0]) / radius, (y - centre[1]) / radius);
            let dz = (1.0 - dx * dx - dy * dy).sqrt();
            (dz >= 0.0).then(|| (centre[2] + dz * radius, shaded(color, [dx, dy, dz])))
        });
    }

    fn triangle(&mut self, [a, b, c]: [Point; 3], color: Color) {
        let side =
            |p: Point, q: Point, x: f64, y: f64| (q[0] - p[0]) * (y - p[1]) - (q[1] - p[1]) * (x - p[0]);
        let area = side(a, b, c[0], c[1]);
        self.cover(bounds([a, b, c].into_iter()), |x, y| {
            let weights = [side(b, c, x, y) / area, side(c, a, x, y) / area, side(a, b, x, y) / area];
            (weights[0].min(weights[1]).min(weights[2]) >= -1e-9)
                .then(|| (dot(weights, [a[2], b[2], c[2]]), color))
        });
    }

    /// The picture, with the bar to its right.
    fn png(&self, bar: &Pixmap) -> Vec<u8> {
        let (width, height) = (self.width / SAMPLES, self.height / SAMPLES);
        let (whole_width, whole_height) = (width + bar.width() as usize, height.max(bar.height() as usize));
        let mut image = Pixmap::new(whole_width as u32, whole_height as u32).expect("the size is bounded");
        image.fill(tiny_skia::Color::WHITE);
        let lines = image.data_mut().chunks_exact_mut(4 * whole_width).skip((whole_height - height) / 2);
        for (line, rows) in lines.zip(self.samples.chunks_exact(SAMPLES * self.width).rev()) {
            for x in 0..width {
                let mut sums = [0; 3];
                for sample in 0..SAMPLES * SAMPLES {
                    let rgb = rows[sample / SAMPLES * self.width + x * SAMPLES + sample % SAMPLES].1.rgb();
                    (0..3).for_each(|part| sums[part] += usize::from(rgb[part]));
                }
                (0..3).for_each(|part| line[4 * x + part] = (sums[part] / (SAMPLES * SAMPLES)) as u8);
            }
        }
        let top = (whole_height as i32 - bar.height() as i32) / 2;
        image.draw_pixmap(
            width as i32,
            top,
            bar.as_ref(),
            &PixmapPaint::default(),
            Transform::identity(),
            None,
        );
        image.encode_png().expect("writing to memory cannot fail")
    }
}

fn bounds(points: impl Iterator<Item = Point>) -> (Point, Point) {
    points.fold(([f64::MAX; 3], [f64::MIN; 3]), |(low, high), point| {
        ([0, 1, 2].map(|axis| low[axis].min(point[axis])), [0, 1, 2].map(|axis| high[axis].max(point[axis])))
    })
}

/// The picture of the items, scaled to fit, with a bar that reads their [`colour`] on this axis.
pub fn png(items: Vec<(Item, Color)>, colours: Axis) -> Vec<u8> {
    let (low, high) = bounds(items.iter().flat_map(|(item, _)| match *item {
        Item::Sphere(centre, radius) => [centre, centre.map(|at| at - radius), centre.map(|at| at + radius)],
        Item::Triangle(corners) => corners,
    }));
    let (full, extent) = ((SIZE * SAMPLES) as f64, mix(high, 1.0, low, -1.0));
    let scale = full * (1.0 - 2.0 * MARGIN) / extent[0].max(extent[1]).max(1e-100);
    let [width, height] =
        [0, 1].map(|axis| (extent[axis] * scale + 2.0 * MARGIN * full).clamp(0.1 * full, full) as usize);
    let place = |point: Point| mix(point, scale, low, -scale).map(|at| at + MARGIN * full);
    let mut canvas = Canvas { width, height, samples: vec![(f32::MIN, Color::WHITE); width * height] };
    for (item, color) in items {
        match item {
            Item::Sphere(centre, radius) if radius > 0.0 => {
                canvas.sphere(place(centre), radius * scale, color)
            }
            Item::Sphere(centre, _) => canvas.sphere(place(centre), 0.01 * full, color),
            Item::Triangle(corners) => canvas.triangle(corners.map(place), color),
        }
    }
    canvas.png(&colour_bar(colours, DARKEST))
}
