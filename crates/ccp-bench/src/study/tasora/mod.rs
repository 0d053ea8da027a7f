//! The studies of Anitescu and Tasora's slides, with their projected Gauss–Seidel iteration.

mod pebble_bed;
mod shaker;

pub(super) use self::pebble_bed::run as pebble_bed;
pub(super) use self::shaker::run as shaker;
use super::Draft;
use super::lab::Cost;
use super::statistics::{exponent, short};
use crate::plot::{Axis, Color, Figure, Marker, Series};
use crate::report::{Cell, Table};

const SOLVER: &str = "pgs";

/// The figure, the table and the claim on how a step's time grows.
fn linear_cost(draft: &mut Draft, counts: &[usize], costs: &[Cost]) {
    let points: Vec<_> = costs.iter().map(|cost| (cost.contacts, cost.seconds)).collect();
    let power = exponent(&points);
    draft
        .claim(
            "A step's time is linear in the contacts: its exponent is within 0.3 of 1",
            "O(n)",
            format!("exponent {}", short(power)),
            (power - 1.0).abs() <= 0.3,
        )
        .or_because("Small problems carry a fixed cost, and large ones leave the processor's cache.")
        .timed();
    let mut table =
        Table::new(["spheres", "contacts", "iterations", "time a step", "ns a contact and iteration"]);
    for (&count, cost) in counts.iter().zip(costs) {
        let each = 1e9 * cost.seconds / (cost.contacts * cost.iterations);
        table.push([
            count.into(),
            (cost.contacts as usize).into(),
            cost.iterations.into(),
            Cell::seconds(cost.seconds),
            Cell::digits(each, 3),
        ]);
    }
    let figure = Figure::new(Axis::linear("contacts"), Axis::linear("time a step").unit("s"))
        .series(Series::line("", points).color(Color::of_solver(SOLVER)).marker(Marker::Circle));
    draft
        .figure("cost", figure, "A whole step: collision detection, assembly and the solve.")
        .table("steps", table);
}
