//! The figures of a diagnosis.

use super::spread::{MAIN_SHARE, cumulative};
use super::{Diagnosis, Part, State};
use crate::plate::Plate;
use crate::plot::{Axis, Color, Field, Figure, Series, Shape};
use crate::range::range;

/// The most contacts in a picture, which keeps its files at a few megabytes.
const MOST_DRAWN: usize = 8000;
/// The colours span this many decades below the largest part of the residual.
const DECADES: f64 = 3.0;
/// The worst contacts that a picture of the scene numbers.
const NUMBERED: usize = 3;

fn part_axis() -> Axis {
    Axis::log("part of the residual")
}

fn concentration(diagnosis: &Diagnosis) -> Plate {
    let shares = (1..).map(f64::from).zip(cumulative(diagnosis).into_iter().map(|share| 100.0 * share));
    let y = Axis::linear("share of the squared residual").unit("%").range(0.0, 102.0);
    let figure = Figure::new(Axis::log("constraints, the worst first"), y)
        .series(Series::line("", shares).color(Color::BLACK));
    let caption = "A curve that rises at once shows a local error, and a late one an error that is spread.";
    Plate {
        name: "error-share".into(),
        figure: figure.level(100.0 * MAIN_SHARE, ""),
        caption: caption.into(),
    }
}

fn by_row(diagnosis: &Diagnosis) -> Plate {
    let states = [State::Open, State::Sticking, State::Sliding, State::Holding, State::AtBound];
    let series = states.into_iter().enumerate().filter_map(|(number, state)| {
        let own = diagnosis.worst().take(MOST_DRAWN).filter(|part| part.state == state);
        let points: Vec<_> = own.map(|part| (part.file_row as f64, part.residual)).collect();
        (!points.is_empty())
            .then(|| Series::scatter(state.name(), points).color(Color::nth(number)).weight(0.6))
    });
    let caption =
        format!("Each constraint's part of the residual and its state, for at most the {MOST_DRAWN} worst.");
    let figure = Figure::new(Axis::linear("row in the file"), part_axis()).all_series(series);
    Plate { name: "error-rows".into(), figure, caption }
}

/// The contacts, seen along the axis that is left out of these two.
fn view(diagnosis: &Diagnosis, drawn: &[(&Part, [f64; 3])], axes: [usize; 2], size: f64) -> Plate {
    let (names, flat) =
        (axes.map(|axis| ["x", "y", "z"][axis]), |point: [f64; 3]| (point[axes[0]], point[axes[1]]));
    let largest =
        drawn.first().map(|(part, _)| part.residual).filter(|&largest| largest > 0.0).unwrap_or(1.0);
    let heaviest =
        drawn.iter().map(|(part, _)| diagnosis.values(part).0[0].abs()).fold(f64::MIN_POSITIVE, f64::max);
    let radius = size * (0.25 / (drawn.len() as f64).sqrt()).clamp(0.004, 0.02);
    let frames = diagnosis.problem.sites().and_then(|sites| sites.frames());
    let bar = |&(part, point): &(&Part, [f64; 3])| {
        let (normal, load) =
            (flat(frames?[part.contact()?][0]), diagnosis.values(part).0[0].abs() / heaviest);
        let (centre, [along, across]) = (flat(point), [6.0 * radius, 0.8 * radius * load]);
        let corner = |(a, b): (f64, f64)| {
            (
                centre.0 + a * along * normal.0 - b * across * normal.1,
                centre.1 + a * along * normal.1 + b * across * normal.0,
            )
        };
        Some(
            Shape::polygon(
                [(1.0, 1.0), (1.0, -1.0), (-1.0, -1.0), (-1.0, 1.0)].map(corner),
                Color::hex(0xBBBBBB),
            )
            .edge(None),
        )
    };
    let dot = |&(part, point): &(&Part, [f64; 3])| {
        let height = (1.0 + (part.residual / largest).log10() / DECADES).max(0.0);
        Shape::circle(flat(point), radius * (0.4 + 1.2 * height * height), Color::ramp(height))
    };
    let scale = part_axis().range(largest / 10_f64.powf(DECADES), largest);
    let figure = Figure::new(Axis::linear(names[0]), Axis::linear(names[1])).size(560, 460).equal_axes();
    let figure =
        figure.field(Field::new(scale, [], [], |_, _| f64::NAN)).shapes(drawn.iter().filter_map(bar));
    let numbered = drawn.iter().take(NUMBERED).filter(|(part, _)| part.residual > 0.0);
    let figure = numbered.fold(figure.shapes(drawn.iter().rev().map(dot)), |figure, (part, point)| {
        figure.note(flat(*point), part.constraint.to_string())
    });
    let caption = format!(
        "The contacts where they are, or the {MOST_DRAWN} worst, with the worst in front. Grey bars lie along the \
         normals, as wide as the load."
    );
    Plate { name: format!("error-scene-{}", names.concat()), figure, caption }
}

fn scene(diagnosis: &Diagnosis) -> Vec<Plate> {
    let exact = diagnosis.parts.iter().filter(|part| part.residual == 0.0);
    let placed = diagnosis.worst().chain(exact).filter_map(|part| Some((part, diagnosis.position(part)?)));
    let drawn: Vec<_> = placed.take(MOST_DRAWN).collect();
    let Some(size) = (0..3)
        .filter_map(|axis| range(drawn.iter().map(|(_, point)| point[axis])))
        .map(|(low, high)| high - low)
        .reduce(f64::max)
    else {
        return Vec::new();
    };
    let views: &[[usize; 2]] =
        if diagnosis.problem.cones().dim() == 2 { &[[0, 1]] } else { &[[0, 2], [1, 2], [0, 1]] };
    views.iter().map(|&axes| view(diagnosis, &drawn, axes, if size > 0.0 { size } else { 1.0 })).collect()
}

pub(super) fn plates(diagnosis: &Diagnosis) -> Vec<Plate> {
    scene(diagnosis).into_iter().chain([by_row(diagnosis), concentration(diagnosis)]).collect()
}
