//! A ball or boxes on a floor.

use std::f64::consts::TAU;

use serde_json::{Value, json};

use super::{Changes, basics, floor, merged, sphere};
use crate::error::Result;
use crate::world::STANDARD_GRAVITY;

pub(super) fn ball_on_plane(changes: &mut Changes) -> Result<Value> {
    let (speed, radius) = (changes.number("speed", 2.0)?, changes.positive("radius", 1.0)?);
    let ball = json!({
        "name": "ball", "shape": sphere(radius), "mass": changes.positive("mass", 1.0)?,
        "position": [0, 0, radius], "velocity": [speed, 0, 0],
    });
    Ok(merged(basics(changes, 0.2, 0.0025, 1.0)?, json!({"model": "coulomb", "bodies": [ball, floor()]})))
}

pub(super) fn box_on_plane(changes: &mut Changes) -> Result<Value> {
    sliding_box(changes, 0.0, 2.0, 0.3, 1.0)
}

pub(super) fn incline_from_rest(changes: &mut Changes) -> Result<Value> {
    sliding_box(changes, 65.0, 0.0, 0.2, 1.0)
}

pub(super) fn incline_to_rest(changes: &mut Changes) -> Result<Value> {
    sliding_box(changes, 25.0, 2.0, 0.6, 2.0)
}

/// Gravity is tilted in place of the floor, so that x runs down the slope and z is the height above it.
fn sliding_box(changes: &mut Changes, angle: f64, speed: f64, mu: f64, duration: f64) -> Result<Value> {
    let (speed, size) = (changes.number("speed", speed)?, changes.positive("size", 1.0)?);
    let (sin, cos) = changes.number("angle", angle)?.to_radians().sin_cos();
    let block = json!({
        "name": "box", "shape": {"box": {"size": [size, size, size]}}, "mass": changes.positive("mass", 1.0)?,
        "position": [0, 0, 0.5 * size], "velocity": [speed, 0, 0],
    });
    let gravity = [STANDARD_GRAVITY * sin, 0.0, -STANDARD_GRAVITY * cos];
    let scene = json!({"model": "coulomb", "gravity": gravity, "bodies": [block, floor()]});
    Ok(merged(basics(changes, mu, 0.0025, duration)?, scene))
}

/// Unit-high blocks, each turned and set off a little. The top one comes first, for the series.
pub(super) fn stack(changes: &mut Changes) -> Result<Value> {
    let (count, sides) = (changes.whole("count", 20, 1..=10_000)?, changes.whole("sides", 4, 3..=64)?);
    let (offset, twist) = (changes.number("offset", 0.05)?, changes.number("twist", 0.0)?);
    let corner = |index: usize| {
        let (sin, cos) = (TAU * (index / 2) as f64 / sides as f64).sin_cos();
        [0.75 * cos, 0.75 * sin, (index % 2) as f64 - 0.5]
    };
    let shape = match sides {
        4 => json!({"box": {"size": [1, 1, 1]}}),
        _ => json!({"hull": {"points": (0..2 * sides).map(corner).collect::<Vec<_>>()}}),
    };
    let block = |level: usize| {
        // Steps of the golden angle never line up.
        let (sin, cos) = (2.399963 * level as f64).sin_cos();
        json!({
            "shape": shape, "mass": 1, "position": [offset * cos, offset * sin, level as f64 + 0.5],
            "rotation": {"axis": [0, 0, 1], "degrees": twist * level as f64},
        })
    };
    let bodies: Vec<Value> = (0..count).rev().map(block).chain([floor()]).collect();
    Ok(merged(basics(changes, 0.8, 0.01, 5.0)?, json!({"model": "coulomb", "bodies": bodies})))
}
