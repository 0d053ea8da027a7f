//! Jointed and non-convex bodies.

use serde_json::{Value, json};

use super::{Changes, basics, bin, merged, sphere, tolerance};
use crate::error::Result;

pub(super) fn pendulum(changes: &mut Changes) -> Result<Value> {
    let length = changes.positive("length", 1.0)?;
    let (sin, cos) = changes.number("angle", 10.0)?.to_radians().sin_cos();
    let scene = json!({
        "bodies": [{"name": "bob", "shape": sphere(0.1 * length), "mass": 1, "position": [length * sin, 0, -length * cos]}],
        "joints": [{"kind": "revolute", "bodies": ["world", "bob"], "anchor": [0, 0, 0], "axis": [0, 1, 0]}],
    });
    Ok(merged(basics(changes, 0.0, 0.002, 5.0)?, scene))
}

/// Chains of capsules, with hinges and ball joints in turn, fall crosswise on a paddle that a motor turns.
pub(super) fn articulated(changes: &mut Changes) -> Result<Value> {
    let (count, links) = (changes.whole("count", 6, 1..=1000)?, changes.whole("links", 5, 1..=100)?);
    let (pitch, radius) = (0.4, 0.06);
    let span = pitch * links as f64;
    let (mut bodies, mut joints) = (Vec::new(), Vec::new());
    for chain in 0..count {
        let (sin, cos) = (1.1 * chain as f64 + 0.7).sin_cos();
        let at = |links_along: f64| {
            let along = pitch * links_along - 0.5 * span;
            [along * cos - 0.1 * span * sin, along * sin + 0.1 * span * cos, 0.6 + 0.25 * chain as f64]
        };
        let (name, across) = (|link: usize| format!("link {chain}.{link}"), [-sin, cos, 0.0]);
        for link in 0..links {
            bodies.push(json!({
                "name": name(link), "shape": {"capsule": {"radius": radius, "length": pitch - 2.0 * radius}},
                "position": at(link as f64 + 0.5), "rotation": {"axis": across, "degrees": 90},
            }));
        }
        joints.extend((1..links).map(|link| {
            let kind = match link % 2 {
                0 => json!({"kind": "spherical"}),
                _ => json!({"kind": "revolute", "axis": across}),
            };
            merged(kind, json!({"bodies": [name(link - 1), name(link)], "anchor": at(link as f64)}))
        }));
    }
    bodies.push(json!({"name": "paddle", "shape": {"box": {"size": [0.6 * span, 0.1, 0.3]}}, "position": [0, 0, 0.16]}));
    bodies.push(bin(1.6 * span));
    joints.push(json!({
        "kind": "motor", "bodies": ["bin", "paddle"], "anchor": [0, 0, 0], "axis": [0, 0, 1],
        "speed": changes.number("speed", 1.0)?,
    }));
    let scene = json!({"bodies": bodies, "joints": joints, "tol": tolerance(changes)});
    Ok(merged(basics(changes, 0.4, 0.005, 3.0)?, scene))
}

/// Jacks of three capsules, U-shaped brackets of three boxes, and dumb-bells.
pub(super) fn non_convex(changes: &mut Changes) -> Result<Value> {
    let count = changes.count(24)?;
    let arm = |axis: [f64; 3]| json!({"shape": {"capsule": {"radius": 0.08, "length": 0.8}}, "rotation": {"axis": axis, "degrees": 90}});
    let plate =
        |size: [f64; 3], position: [f64; 3]| json!({"shape": {"box": {"size": size}}, "position": position});
    let weight =
        |z: f64| json!({"shape": {"cylinder": {"radius": 0.2, "length": 0.12}}, "position": [0, 0, z]});
    let side = |x| plate([0.1, 0.3, 0.5], [x, 0.0, 0.05]);
    let bodies = [
        json!([arm([1.0, 0.0, 0.0]), arm([0.0, 1.0, 0.0]), arm([0.0, 0.0, 1.0])]),
        json!([plate([0.7, 0.3, 0.1], [0.0, 0.0, -0.25]), side(-0.3), side(0.3)]),
        json!([{"shape": {"capsule": {"radius": 0.05, "length": 0.6}}}, weight(-0.36), weight(0.36)]),
    ]
    .map(|parts| json!({"shape": {"compound": {"parts": parts}}}));
    let width = 1.05 * (count as f64 / 3.0).cbrt().round().max(1.0);
    let fill =
        json!({"count": count, "bodies": bodies, "spacing": 1.05, "width": [width, width], "tumble": true});
    let scene = json!({"bodies": [bin(width)], "fills": [fill], "tol": tolerance(changes)});
    Ok(merged(basics(changes, 0.4, 0.005, 2.0)?, scene))
}
