//! Writes a picture as SVG, with text that stays editable.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::canvas::{Anchor, Brush, Canvas, INK, Mark, Pen, Picture, Rect, Text};
use super::print::SCREEN;
use super::{Point, font};
use crate::markup::escape;

pub(super) fn render(picture: &Picture, description: &str) -> String {
    let (width, height) = (picture.width as f32, picture.height.ceil() as f32);
    let [shown_width, shown_height] =
        [picture.width, picture.height.ceil()].map(|length| (length * picture.scale / SCREEN) as f32);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{shown_width}\" height=\"{shown_height}\" \
         viewBox=\"0 0 {width} {height}\" role=\"img\" aria-label=\"{}\" font-family=\"{}\" \
         stroke-linejoin=\"round\">\n<rect width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n{}</svg>\n",
        escape(description),
        font::FAMILY,
        elements(&picture.canvas),
    )
}

fn elements(canvas: &Canvas) -> String {
    canvas.0.iter().map(|mark| element(mark) + "\n").collect()
}

fn element(mark: &Mark) -> String {
    match mark {
        Mark::Lines(lines, pen) => {
            let data: String = lines.iter().map(|line| path(line)).collect();
            format!("<path d=\"{data}\" fill=\"none\"{}/>", stroke(pen))
        }
        Mark::Polygon(corners, brush) => format!("<path d=\"{}Z\"{}/>", path(corners), paint(brush)),
        Mark::Circle((x, y), radius, brush) => {
            format!("<circle cx=\"{x:.2}\" cy=\"{y:.2}\" r=\"{radius:.2}\"{}/>", paint(brush))
        }
        Mark::Tiles(tiles, color) => {
            let data: String = tiles.iter().map(outline).collect();
            // An edge in the same colour hides the seams that PDF viewers leave between neighbours.
            let brush = Brush { fill: Some(*color), pen: Some(Pen::solid(*color, 0.3)) };
            format!("<path d=\"{data}\"{} shape-rendering=\"crispEdges\"/>", paint(&brush))
        }
        Mark::Text(text) => label(text),
        Mark::Clipped(rect, inside) => {
            // Figures share a page, so the name of a clip comes from what it holds.
            let (content, mut hasher) = (elements(inside), DefaultHasher::new());
            (&content, outline(rect)).hash(&mut hasher);
            let id = format!("clip{:x}", hasher.finish());
            format!(
                "<clipPath id=\"{id}\"><path d=\"{}\"/></clipPath>\n<g clip-path=\"url(#{id})\">\n{content}</g>",
                outline(rect)
            )
        }
    }
}

fn path(points: &[Point]) -> String {
    let command = |i| if i == 0 { 'M' } else { 'L' };
    points.iter().enumerate().map(|(i, (x, y))| format!("{}{x:.2} {y:.2}", command(i))).collect()
}

fn outline(&Rect { left, top, right, bottom }: &Rect) -> String {
    format!("M{left:.1} {top:.1}H{right:.1}V{bottom:.1}H{left:.1}Z")
}

fn stroke(pen: &Pen) -> String {
    let dashes: Vec<String> = pen.dashes().map(|length| format!("{length:.1}")).collect();
    let dashes =
        if dashes.is_empty() { String::new() } else { format!(" stroke-dasharray=\"{}\"", dashes.join(" ")) };
    format!(" stroke=\"{}\" stroke-width=\"{:.2}\"{dashes}", pen.color, pen.width)
}

fn paint(brush: &Brush) -> String {
    let fill = brush.fill.map_or(" fill=\"none\"".to_owned(), |color| format!(" fill=\"{color}\""));
    fill + &brush.pen.as_ref().map(stroke).unwrap_or_default()
}

fn label(Text { at: (x, y), text, size, anchor, upright }: &Text) -> String {
    let anchor = match anchor {
        Anchor::Start => "start",
        Anchor::Middle => "middle",
        Anchor::End => "end",
    };
    let turn = if *upright { format!(" transform=\"rotate(-90 {x:.1} {y:.1})\"") } else { String::new() };
    format!(
        "<text x=\"{x:.1}\" y=\"{y:.1}\" font-size=\"{size}\" fill=\"{INK}\" text-anchor=\"{anchor}\"{turn}>{}</text>",
        escape(text)
    )
}
