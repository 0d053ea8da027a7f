//! The papers' scenes. Each is an ordinary scene file, made from a few parameters.

mod blocks;
mod granular;
mod masonry;
mod mechanisms;
mod planar;

use serde_json::{Value, json};

use super::changes::Changes;
use crate::error::Result;
use crate::spec::{FORMAT, SceneSpec, VERSION};

pub(super) struct BuiltIn {
    pub(super) name: &'static str,
    pub(super) about: &'static str,
    build: Build,
}

type Build = fn(&mut Changes) -> Result<Value>;

const fn scene(name: &'static str, build: Build, about: &'static str) -> BuiltIn {
    BuiltIn { name, about, build }
}

pub(super) const BUILT_IN: &[BuiltIn] = &[
    scene("ball-on-plane", blocks::ball_on_plane, "A sliding ball starts to roll (Mazhar et al.)"),
    scene("box-on-plane", blocks::box_on_plane, "A sliding box stops (Mazhar et al.)"),
    scene("incline-from-rest", blocks::incline_from_rest, "A box starts down a slope (Mazhar et al.)"),
    scene("incline-to-rest", blocks::incline_to_rest, "A box stops on a slope (Mazhar et al.)"),
    scene("settle", granular::settle, "Spheres settle in a narrow bin (Mazhar et al.)"),
    scene("planar-ball", planar::ball, "The sliding ball in 2D (Melanz et al.)"),
    scene("fill", granular::fill, "Spheres fall into a bin (Melanz et al.)"),
    scene("compaction", granular::compaction, "A heavy slab falls on spheres (Melanz et al.)"),
    scene("shaker", granular::shaker, "Steel spheres of two sizes, shaken (Anitescu and Tasora)"),
    scene("stack", blocks::stack, "A tower of boxes or prisms (Anitescu and Tasora)"),
    scene("articulated", mechanisms::articulated, "Chains fall on a driven paddle (Anitescu and Tasora)"),
    scene("non-convex", mechanisms::non_convex, "Jacks and brackets fall into a bin (Anitescu and Tasora)"),
    scene("pebble-bed", granular::pebble_bed, "A reactor drains and refills (Anitescu and Tasora)"),
    scene("dropped-particle", planar::dropped_particle, "A thrown particle lands and slides (Anitescu)"),
    scene("sliding-particle", planar::sliding_particle, "A particle slides to rest (Anitescu)"),
    scene("painleve", planar::painleve, "Painlevé's rod jams and jumps (Anitescu)"),
    scene("ellipse", planar::ellipse, "A spinning ellipse falls and tumbles (Anitescu)"),
    scene("pyramid", planar::pyramid, "A planar pyramid of discs (Anitescu)"),
    scene("segregation", planar::segregation, "A large disc rises among shaken small ones (Anitescu)"),
    scene("chute", masonry::chute, "Polyhedra slide down a chute (after FCLIB)"),
    scene("masonry-tower", masonry::tower, "A tower of dry bricks on shaking ground (after FCLIB)"),
    scene("pendulum", mechanisms::pendulum, "A ball on a hinge"),
];

impl BuiltIn {
    pub(super) fn spec(&self, changes: &mut Changes) -> Result<SceneSpec> {
        let header = json!({"format": FORMAT, "version": VERSION, "name": self.name});
        crate::json::decode(&merged(header, (self.build)(changes)?))
    }
}

/// The fields of both objects.
fn merged(mut object: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (object.as_object_mut(), more) {
        fields.extend(more);
    }
    object
}

/// The fields that every scene has.
fn basics(changes: &mut Changes, mu: f64, step: f64, duration: f64) -> Result<Value> {
    Ok(json!({
        "materials": {"default": {"mu": changes.non_negative("mu", mu)?}},
        "step": changes.positive("step", step)?,
        "duration": changes.positive("duration", duration)?,
    }))
}

/// The tolerance of the scenes whose papers have one. By default the accuracy decides.
fn tolerance(changes: &Changes) -> Value {
    if changes.is_published || changes.has_limit() { json!(1e-6) } else { Value::Null }
}

fn floor() -> Value {
    json!({"name": "floor", "shape": {"plane": {"normal": [0, 0, 1]}}})
}

/// A square floor with four endless walls.
fn bin(width: f64) -> Value {
    let wall = |[x, y]: [f64; 2]| json!({"shape": {"plane": {"normal": [-x, -y, 0]}}, "position": [0.5 * width * x, 0.5 * width * y, 0]});
    let mut parts = vec![json!({"shape": floor()["shape"]})];
    parts.extend([[1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0]].map(wall));
    json!({"name": "bin", "shape": {"compound": {"parts": parts}}})
}

fn sphere(radius: f64) -> Value {
    json!({"sphere": {"radius": radius}})
}
