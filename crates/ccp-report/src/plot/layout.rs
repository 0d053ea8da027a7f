//! Places a figure's parts: the frame, the ticks, the labels and the data.

use super::axis::Tick;
use super::canvas::{Anchor, Canvas, INK, Mark, Pen, Picture, Rect};
use super::frame::{Frame, widest};
use super::{Axis, Color, Dash, Figure, font, legend};

/// The room around the frame, in pixels: above it with and without a title, beneath it, and to its right.
const TITLED_TOP: f64 = 32.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 46.0;
const RIGHT: f64 = 18.0;
/// The room around the data, as a share of their span.
const DATA_MARGIN: f64 = 0.035;
/// The golden section, which spreads the markers of any number of lines evenly.
const STAGGER: f64 = 0.382;

fn fitted_frame(figure: &Figure, rect: Rect) -> Frame<'_> {
    let points = figure.extent();
    let margin = if figure.field.is_some() { 0.0 } else { DATA_MARGIN };
    let mut x = figure.x.span(points.iter().map(|p| p.0), margin);
    let mut y =
        figure.y.span(points.iter().map(|p| p.1).chain(figure.levels.iter().map(|level| level.0)), margin);
    let mut rect = rect;
    if figure.equal_axes {
        // The frame shrinks to the data's shape, down to a third; past that the range grows.
        let too_wide = (rect.width() / x.length()) / (rect.height() / y.length());
        let shrink = too_wide.max(1.0 / too_wide).min(3.0);
        if too_wide > 1.0 {
            let spare = 0.5 * rect.width() * (1.0 - 1.0 / shrink);
            (rect.left, rect.right, x) =
                (rect.left + spare, rect.right - spare, x.stretched(too_wide / shrink));
        } else {
            (rect.bottom, y) = (rect.top + rect.height() / shrink, y.stretched(1.0 / too_wide / shrink));
        }
    }
    Frame { rect, x: (&figure.x, x), y: (&figure.y, y) }
}

pub(super) fn draw(figure: &Figure) -> Picture {
    let (width, height) = figure.print.size(figure.size);
    let mut canvas = Canvas::default();
    let (top, bottom) = (if figure.title.is_empty() { TOP } else { TITLED_TOP }, height - BOTTOM);
    let bar =
        figure.field.as_ref().map_or(0.0, |field| field.draw_bar(0.0, top, bottom, &mut Canvas::default()));
    let trial = fitted_frame(figure, Rect { left: 60.0, top, right: width - RIGHT - bar, bottom });
    let left = (widest(&trial.y_ticks()) + 34.0).clamp(62.0, 0.4 * width);
    let frame =
        fitted_frame(figure, Rect { left, top, right: (width - RIGHT - bar).max(left + 40.0), bottom });
    let rect = frame.rect;
    let center = 0.5 * (rect.left + rect.right);

    if !figure.title.is_empty() {
        let title = font::fitted(&figure.title, font::TITLE, width - 16.0);
        let half = 0.5 * font::width(&title, font::TITLE);
        canvas.text(
            (center.min(width - 8.0 - half).max(8.0 + half), 20.0),
            &title,
            font::TITLE,
            Anchor::Middle,
        );
    }
    draw_axes(&frame, figure.field.is_none() && !figure.equal_axes, &mut canvas);
    let series = figure.styled_series();
    let (mut inside, mut above) = (Canvas::default(), Canvas::default());
    if let Some(field) = &figure.field {
        field.draw(&frame, &mut inside);
        field.draw_bar(rect.right, rect.top, rect.bottom, &mut canvas);
    }
    for shape in &figure.shapes {
        shape.draw(&frame, &mut inside);
    }
    draw_guides(figure, &frame, &mut inside, &mut above);
    for (i, series) in series.iter().enumerate() {
        series.draw(&frame, (0.3 + STAGGER * i as f64).fract(), &mut inside, &mut above);
    }
    // A clip triples the time to draw the PNG.
    if figure.extent().into_iter().all(|point| rect.contains(frame.place(point))) {
        canvas.0.append(&mut inside.0);
    } else {
        canvas.0.push(Mark::Clipped(rect, inside));
    }
    canvas.frame(rect);
    canvas.0.append(&mut above.0);

    let below = rect.bottom + BOTTOM;
    let height = below + legend::draw(&series, center, width, below, &mut canvas);
    Picture { width, height, scale: figure.print.scale(), canvas }
}

fn draw_axes(frame: &Frame, grid: bool, canvas: &mut Canvas) {
    let rect = frame.rect;
    let (tick_pen, grid_pen) = (Pen::solid(INK, 0.8), Pen::solid(Color::hex(0xE6E6E6), 0.7));
    let length = |tick: &Tick| if tick.text.is_some() { 4.5 } else { 2.5 };
    for tick in frame.x_ticks() {
        let x = frame.across_flat(tick.at);
        canvas.line((x, rect.bottom), (x, rect.bottom + length(&tick)), tick_pen);
        let Some(text) = tick.text else { continue };
        canvas.text((x, rect.bottom + 18.0), &text, font::SMALL, Anchor::Middle);
        if grid {
            canvas.line((x, rect.top), (x, rect.bottom), grid_pen);
        }
    }
    let y_ticks = frame.y_ticks();
    for tick in &y_ticks {
        let y = frame.down_flat(tick.at);
        canvas.line((rect.left - length(tick), y), (rect.left, y), tick_pen);
        let Some(text) = &tick.text else { continue };
        canvas.text((rect.left - 7.5, y + 4.2), text, font::SMALL, Anchor::End);
        if grid {
            canvas.line((rect.left, y), (rect.right, y), grid_pen);
        }
    }
    let label = |axis: &Axis, length: f64| font::fitted(&axis.label(), font::LABEL, length + 24.0);
    let (middle_x, middle_y) = (0.5 * (rect.left + rect.right), 0.5 * (rect.top + rect.bottom));
    canvas.text((middle_x, rect.bottom + 37.0), &label(frame.x.0, rect.width()), font::LABEL, Anchor::Middle);
    let x = (rect.left - widest(&y_ticks) - 17.0).max(14.0);
    canvas.upright_text((x, middle_y), &label(frame.y.0, rect.height()), font::LABEL);
}

fn draw_guides(figure: &Figure, frame: &Frame, inside: &mut Canvas, above: &mut Canvas) {
    let (rect, size) = (frame.rect, font::SMALL - 1.0);
    let pen = Pen { color: Color::GREY, width: 0.9, dash: Dash::Dashed };
    for (level, label) in &figure.levels {
        let y = frame.down(*level);
        if rect.contains((rect.left, y)) {
            inside.line((rect.left, y), (rect.right, y), pen);
            let baseline = if y < rect.top + 18.0 { y + 13.0 } else { y - 4.0 };
            above.text((rect.left + 6.0, baseline), label, size, Anchor::Start);
        }
    }
    let mut taken: Vec<Rect> = Vec::new();
    for (at, text) in figure.notes.iter().filter(|(at, _)| rect.contains(frame.place(*at))) {
        let (point, width) = (frame.place(*at), font::width(text, size));
        let left = if point.0 + 6.0 + width < rect.right { point.0 + 6.0 } else { point.0 - 6.0 - width };
        let first = (point.1 - 5.0).max(rect.top + 13.0);
        let line =
            |baseline: f64| Rect { left, right: left + width, top: baseline - size, bottom: baseline + 2.0 };
        // A label that would cover another goes to the nearest free line, and points back.
        let baselines = (0..=2 * taken.len())
            .flat_map(|lines| [-1.0, 1.0].map(|way| first + way * lines as f64 * (size + 3.0)));
        let is_free = |own: Rect| {
            own.top >= rect.top && own.bottom <= rect.bottom && !taken.iter().any(|other| other.meets(&own))
        };
        let baseline = baselines.into_iter().find(|&baseline| is_free(line(baseline))).unwrap_or(first);
        if baseline != first {
            let end = (if left > point.0 { left - 1.0 } else { left + width + 1.0 }, baseline - 0.35 * size);
            above.line(point, end, Pen::solid(INK, 0.5));
        }
        above.0.push(Mark::Tiles(vec![line(baseline)], Color::WHITE));
        above.text((left, baseline), text, size, Anchor::Start);
        taken.push(line(baseline));
    }
}
