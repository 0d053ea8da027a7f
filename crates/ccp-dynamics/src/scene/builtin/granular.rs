//! Many spheres. Most are solved on a fixed budget, as granular simulations are.

use std::f64::consts::PI;

use serde_json::{Value, json};

use super::{Changes, basics, bin, merged, sphere};
use crate::error::{Result, fraction, require};

/// kg/m³.
const STEEL: f64 = 7800.0;
const GRAPHITE: f64 = 1750.0;

/// The papers' `apgd` leaves the forces swinging on a budget, so by default `apgs` takes its place.
fn budget(changes: &Changes, published: &str, iterations: usize) -> Value {
    json!({"solver": if changes.is_published { published } else { "apgs" }, "tol": 0, "max_iter": iterations})
}

/// Equal spheres on a loose lattice, `side` by `side` in plan. Returns the scene and the bin's width.
fn pile(changes: &mut Changes, count: usize, side: f64, radius: f64) -> Result<(Value, f64)> {
    let radius = changes.positive("radius", radius)?;
    let (spacing, mass) = (2.5 * radius, changes.positive("mass", 1.0)?);
    let width = spacing * side;
    let fill = json!({
        "count": count, "bodies": [{"shape": sphere(radius), "mass": mass}],
        "spacing": spacing, "jitter": 0.24 * radius, "width": [width, width],
    });
    Ok((json!({"bodies": [bin(width)], "fills": [fill]}), width))
}

fn cube_side(count: usize) -> f64 {
    ((count as f64).cbrt() - 1e-9).ceil()
}

/// The paper's piles grow in layers of 64.
pub(super) fn settle(changes: &mut Changes) -> Result<Value> {
    let count = changes.count(320)?;
    let (scene, _) = pile(changes, count, 8.0, 0.1)?;
    Ok(merged(merged(basics(changes, 0.25, 0.0005, 4.0)?, budget(changes, "apgd", 50)), scene))
}

pub(super) fn fill(changes: &mut Changes) -> Result<Value> {
    let count = changes.count(1000)?;
    let (scene, _) = pile(changes, count, cube_side(count), 1.0)?;
    Ok(merged(merged(basics(changes, 0.25, 0.01, 5.0)?, budget(changes, "apgs", 12)), scene))
}

pub(super) fn compaction(changes: &mut Changes) -> Result<Value> {
    let count = changes.count(1000)?;
    let side = cube_side(count);
    let (mut scene, width) = pile(changes, count, side, 1.0)?;
    let spacing = width / side;
    let top = spacing * (count as f64 / (side * side)).ceil();
    // Its gap to the walls lets no sphere through.
    let breadth = width - 0.4 * spacing;
    let slab = json!({
        "name": "slab", "shape": {"box": {"size": [breadth, breadth, 0.8 * spacing]}},
        "mass": changes.positive("slab_mass", 4.0 * count as f64)?, "position": [0, 0, top + 0.4 * spacing],
    });
    scene["bodies"] = json!([slab, bin(width)]);
    // Under Coulomb's model it takes longer to settle, and no fixed budget keeps the heavy slab from swinging.
    let (step, duration) = if changes.is_published { (0.001, 4.0) } else { (0.005, 8.0) };
    let solving =
        if changes.is_published || changes.has_limit() { budget(changes, "apgd", 100) } else { json!({}) };
    Ok(merged(merged(basics(changes, 0.25, step, duration)?, solving), scene))
}

pub(super) fn shaker(changes: &mut Changes) -> Result<Value> {
    let (count, radius) = (changes.count(300)?, changes.positive("radius", 0.01)?);
    let large = radius * changes.positive("size_ratio", 2.0)?;
    let share = fraction("large_share", changes.number("large_share", 0.05)?)?;
    let (amplitude, frequency) =
        (changes.non_negative("amplitude", 0.01)?, changes.positive("frequency", 8.0)?);
    let motion = json!({"amplitude": [0, 0, amplitude], "frequency": frequency});
    let basics = basics(changes, 0.4, 0.002, 3.0)?;
    // The floor's blow crosses the bed within a step, so any sphere may take on its speed.
    let envelope = 0.05 * radius + 2.0 * PI * frequency * amplitude * basics["step"].as_f64().unwrap_or(0.0);
    let spacing = 2.1 * radius.max(large);
    let width = spacing * (0.5 * cube_side(count)).ceil().max(2.0);
    let fill = json!({
        "count": count, "bodies": ([radius, large].map(|radius| json!({"shape": sphere(radius), "density": STEEL}))),
        "shares": [1.0 - share, share], "spacing": spacing, "jitter": 0.02 * spacing, "width": [width, width],
    });
    let scene = json!({"bodies": [merged(bin(width), json!({"motion": motion}))], "fills": [fill], "envelope": envelope});
    Ok(merged(merged(basics, budget(changes, "apgd", 150)), scene))
}

/// A silo about three radii tall, over a funnel of 45°. Pebbles that leave it return on top.
pub(super) fn pebble_bed(changes: &mut Changes) -> Result<Value> {
    let (count, radius) = (changes.count(30_000)?, changes.positive("radius", 0.03)?);
    let ratio = changes.positive("size_ratio", 1.0)?;
    require(ratio <= 1.0, "size_ratio", "is the small pebbles' radius over the large ones', so at most 1")?;
    let looseness = changes.non_negative("looseness", 0.15)?;
    let silo = radius * (0.75 * count as f64).cbrt().max(7.0);
    let outlet = changes.positive("outlet", (0.2 * silo / radius).max(5.0).round())? * radius;
    require(outlet < silo, "outlet", "must be narrower than the silo")?;

    let (spacing, funnel) = (2.0 * radius * (1.0 + looseness), silo - outlet);
    // A body-centred site takes 4/(3√3) of a cubed spacing; a funnel holds over a third of its cylinder.
    let lattice_volume = count as f64 * 0.77 * spacing.powi(3);
    let top = lattice_volume / (PI * (silo - 0.5 * spacing).max(spacing).powi(2)) + 0.67 * funnel + spacing;
    let profile = json!([[outlet, 0], [silo, funnel], [silo, top.max(funnel) + silo]]);
    let pebbles =
        [radius, ratio * radius].map(|radius| json!({"shape": sphere(radius), "density": GRAPHITE}));
    let scene = json!({
        "bodies": [{"name": "reactor", "shape": {"vessel": {"profile": profile}}}],
        "fills": [{
            "count": count, "bodies": pebbles, "lattice": "bcc", "spacing": spacing, "profile": profile,
            "jitter": looseness * radius / 3f64.sqrt(),
        }],
        "refill": {"below": -4.0 * radius, "centre": [0, 0, top], "radius": silo - 2.0 * radius},
    });
    Ok(merged(merged(basics(changes, 0.3, 0.005, 2.0)?, budget(changes, "apgd", 50)), scene))
}
