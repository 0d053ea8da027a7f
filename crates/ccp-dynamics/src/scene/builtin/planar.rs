//! Scenes in the xy plane, with y up.

use serde_json::{Value, json};

use super::{Changes, basics, merged, sphere, tolerance};
use crate::error::Result;

fn on_floor(basics: Value, mut bodies: Vec<Value>) -> Value {
    bodies.push(json!({"name": "floor", "shape": {"plane": {"normal": [0, 1, 0]}}}));
    merged(basics, json!({"planar": true, "model": "coulomb", "bodies": bodies}))
}

fn body(shape: Value, inertia: f64, position: [f64; 2], speed: f64) -> Value {
    json!({
        "shape": shape, "mass": 1, "inertia": [[inertia, 0, 0], [0, inertia, 0], [0, 0, inertia]],
        "position": [position[0], position[1], 0], "velocity": [speed, 0, 0],
    })
}

pub(super) fn ball(changes: &mut Changes) -> Result<Value> {
    let ball = body(sphere(1.0), 0.4, [0.0, 1.0], changes.number("speed", 2.0)?);
    Ok(on_floor(basics(changes, 0.2, 0.01, 1.0)?, vec![ball]))
}

pub(super) fn dropped_particle(changes: &mut Changes) -> Result<Value> {
    particle(changes, 3.0, 4.0)
}

pub(super) fn sliding_particle(changes: &mut Changes) -> Result<Value> {
    particle(changes, 0.0, 3.0)
}

/// A sphere without radius has no lever for friction, so it never turns.
fn particle(changes: &mut Changes, height: f64, speed: f64) -> Result<Value> {
    let position = [0.0, changes.non_negative("height", height)?];
    let particle = body(sphere(0.0), 1.0, position, changes.number("speed", speed)?);
    Ok(on_floor(basics(changes, 0.3, 0.1, 2.0)?, vec![particle]))
}

/// The paradox needs 1 + (ml²/4J) cos θ (cos θ − μ sin θ) < 0, which these values give at μ = 0.75.
pub(super) fn painleve(changes: &mut Changes) -> Result<Value> {
    let (speed, angle) = (changes.number("speed", 4.0)?, changes.number("angle", 72.0)?);
    let (sin, cos) = angle.to_radians().sin_cos();
    let along_x = json!({
        "shape": {"capsule": {"radius": 0, "length": 2}}, "rotation": {"axis": [0, 1, 0], "degrees": 90},
    });
    let shape = json!({"compound": {"parts": [along_x]}});
    let rod = body(shape, changes.positive("inertia", 1.0 / 16.0)?, [cos, sin.abs()], -speed);
    let rod = merged(rod, json!({"rotation": {"axis": [0, 0, 1], "degrees": angle}}));
    Ok(on_floor(basics(changes, 0.75, 0.1 / 32.0, 1.0)?, vec![rod]))
}

pub(super) fn ellipse(changes: &mut Changes) -> Result<Value> {
    let (long, short) = (4.0, 2.0);
    let shape = json!({"ellipsoid": {"radii": [long, short, short]}});
    let position = [0.0, changes.positive("height", 8.0)?];
    let ellipse = body(shape, (long * long + short * short) / 4.0, position, changes.number("speed", 0.0)?);
    let ellipse = merged(ellipse, json!({"angular_velocity": [0, 0, changes.number("spin", 3.0)?]}));
    Ok(on_floor(basics(changes, 0.3, 0.05, 20.0)?, vec![ellipse]))
}

/// Touching discs of radius 1, in rows that shorten upwards. The top one comes first, for the series.
pub(super) fn pyramid(changes: &mut Changes) -> Result<Value> {
    let count = changes.whole("count", 55, 1..=100_000)?;
    let rows = (1..=count).find(|rows| rows * (rows + 1) / 2 >= count).unwrap_or(count);
    let places = (0..rows).flat_map(|row| (0..rows - row).map(move |column| (row, column)));
    let disc = |(row, column): (usize, usize)| {
        let x = (2 * column + row + 1) as f64 - rows as f64;
        body(sphere(1.0), 0.5, [x, 1.0 + 3f64.sqrt() * row as f64], 0.0)
    };
    let mut discs: Vec<Value> = places.take(count).map(disc).collect();
    discs.reverse();
    Ok(on_floor(basics(changes, 0.2, 0.05, 2.0)?, discs))
}

/// One large disc under many small ones, in a box that is shaken on a slant. The large one comes first.
/// The small ones have two sizes, which keeps them from packing as a crystal.
pub(super) fn segregation(changes: &mut Changes) -> Result<Value> {
    let (count, large) = (changes.whole("count", 270, 2..=100_000)?, changes.positive("size_ratio", 3.0)?);
    let (amplitude, frequency) =
        (changes.non_negative("amplitude", 4.0)?, changes.positive("frequency", 0.4)?);
    let sway = changes.non_negative("sway", 3.0)?;
    let disc = |radius: f64| {
        let (mass, inertia) = (radius * radius, 0.5 * radius.powi(4));
        json!({"shape": sphere(radius), "mass": mass, "inertia": [[inertia, 0, 0], [0, inertia, 0], [0, 0, inertia]]})
    };
    let spacing = 2.2;
    let width = (3.0 * (count as f64).sqrt().round()).max(4.0 * large.max(1.0));
    let wall = |normal: [f64; 2], x: f64| json!({"shape": {"plane": {"normal": [normal[0], normal[1], 0]}}, "position": [x, 0, 0]});
    let walls = [wall([0.0, 1.0], 0.0), wall([1.0, 0.0], -0.5 * width), wall([-1.0, 0.0], 0.5 * width)];
    let mut scene = basics(changes, 0.5, 0.1, 50.0)?;
    scene["materials"]["default"]["restitution"] = changes.non_negative("restitution", 0.5)?.into();
    let bodies = json!([
        merged(disc(large), json!({"name": "large", "position": [0, large, 0]})),
        {
            "name": "box", "shape": {"compound": {"parts": walls}},
            "motion": {"amplitude": [sway, amplitude, 0], "frequency": frequency},
        },
    ]);
    let fill = json!({
        "count": count - 1, "bodies": [disc(1.0), disc(0.8)], "spacing": spacing, "jitter": 0.09, "width": [width, width],
        "base": [0, 2.0 * large, 0],
    });
    Ok(merged(scene, json!({"planar": true, "bodies": bodies, "fills": [fill], "tol": tolerance(changes)})))
}
