//! Every pair of shapes, at any ratio of sizes and distance from the origin, against a plane that is known to part them.

use std::f64::consts::FRAC_PI_2;
use std::sync::Arc;

use super::convex::{Clipper, Solid, nearest};
use super::narrow::sphere_normal;
use crate::geometry::{Geometry, Polytope};
use crate::math::{Pose, Random, Rotation, Vector};

const KINDS: usize = 6;
const CASES: usize = 36_000;
/// The error allowed in a gap, as a share of the smaller solid's reach.
const EXACT: f64 = 1e-4;
/// And of the larger one's, which decides beyond a ratio of 50,000.
const OF_LARGER: f64 = 2e-9;

fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[((random.signed() + 1.0) * 0.5 * choices.len() as f64) as usize]
}

fn shape(kind: usize, scale: f64, random: &mut Random) -> Geometry {
    let mut side = || scale * pick(random, &[1.0, 1.0, 0.7, 0.25, 0.02]);
    let sides = Vector::new(side(), side(), side());
    let (radius, half_length) = (sides.x, sides.z);
    match kind {
        0 => Geometry::Sphere { radius },
        1 => Geometry::Capsule { radius, half_length },
        2 => Geometry::Cylinder { radius, half_length },
        3 => Geometry::Ellipsoid { radii: sides },
        4 => Geometry::Polytope(Arc::new(Polytope::cuboid(sides))),
        _ => {
            let points: Vec<[f64; 3]> = (0..10).map(|_| (random.vector() * sides).into()).collect();
            Geometry::Polytope(Arc::new(Polytope::hull(&points).unwrap().0))
        }
    }
}

/// A solid below the plane z = 0 that touches it at the origin: at any angle, or with a face, an edge or a side
/// along it, exactly or nearly.
fn below<'a>(geometry: &'a Geometry, random: &mut Random) -> Solid<'a> {
    let mut rotation = match geometry {
        _ if random.signed() < -0.3 => random.rotation(),
        Geometry::Polytope(polytope) => {
            Rotation::from_rotation_arc(polytope.face_towards(random.vector()).normal, Vector::Z)
        }
        _ => Rotation::from_rotation_x(pick(random, &[0.0, FRAC_PI_2])),
    };
    rotation = Rotation::from_rotation_x(pick(random, &[0.0, 0.0, 0.0, 1e-12, 1e-7, 1e-3, 0.5])) * rotation;
    rotation = Rotation::from_rotation_z(pick(random, &[0.0, FRAC_PI_2, 1e-9, 0.7])) * rotation;
    let mut solid = Solid { geometry, pose: Pose::from_parts(Vector::ZERO, rotation) };
    // Any mixture of the highest points lies on the plane too.
    let top = solid.farthest(Vector::Z);
    let mut point = top;
    for _ in 0..3 {
        let other = solid.farthest(Vector::Z + random.vector() * 1e-9);
        if other.z >= top.z - 1e-15 * geometry.bound() {
            point = point.lerp(other, pick(random, &[0.0, 0.5, 0.3]));
        }
    }
    solid.pose.translation = -point - Vector::Z * geometry.rounding();
    solid
}

#[test]
fn no_pair_of_shapes_has_a_false_overlap_or_a_false_gap() {
    let (mut random, mut faults) = (Random::new(23, 0), Vec::new());
    for case in 0..CASES {
        let (scale, ratio) =
            (pick(&mut random, &[1e-3, 1.0, 1e3]), pick(&mut random, &[1.0, 1.0, 0.1, 1e-2, 1e-4, 1e-6]));
        let scales = pick(&mut random, &[[scale, scale * ratio], [scale * ratio, scale]]);
        let shapes = [
            shape(case % KINDS, scales[0], &mut random),
            shape(case / KINDS % KINDS, scales[1], &mut random),
        ];
        let size = shapes[0].bound().min(shapes[1].bound());
        let thickness = shapes[0].thickness().min(shapes[1].thickness());
        let gap = thickness * pick(&mut random, &[0.0, 0.0, 1e-12, -1e-12, 1e-7, -1e-7, 1e-2, -1e-2]);
        let turn = if random.signed() < 0.0 { random.rotation() } else { Rotation::IDENTITY };
        let place = Pose::from_parts(random.vector() * size * pick(&mut random, &[0.0, 1e2, 1e6]), turn);
        let flip = Pose::from_parts(Vector::Z * gap, Rotation::from_xyzw(1.0, 0.0, 0.0, 0.0));
        let solids = [(0, place), (1, place * flip)].map(|(side, pose)| {
            let solid = below(&shapes[side], &mut random);
            Solid { pose: pose * solid.pose, ..solid }
        });
        let mut touches = Vec::new();
        if let Some(touch) = nearest(solids, Vector::ZERO, size) {
            Clipper::default().around(solids, touch, size, &mut touches);
        }
        let found = touches.iter().map(|touch| touch.gap).fold(f64::INFINITY, f64::min);
        // Apart, they are as far as the plane says. Pushed together, some other direction may free them sooner.
        let allowed = (EXACT * size).max(OF_LARGER * shapes[0].bound().max(shapes[1].bound()));
        if !(gap - allowed..=gap.abs() + allowed).contains(&found) {
            let error = (found - gap) / size;
            faults.push(format!(
                "case {case}, kinds {} and {} at {ratio:e}: off by {error:.1e}",
                case % KINDS,
                case / KINDS % KINDS
            ));
        }
    }
    assert!(faults.is_empty(), "{} faults: {:#?}", faults.len(), &faults[..faults.len().min(60)]);
}

#[test]
fn spheres_at_rest_to_rounding_keep_their_normal() {
    let mut random = Random::new(23, 1);
    for _ in 0..CASES {
        let offset = random.vector();
        let radii = offset.length() * (1.0 - pick(&mut random, &[0.0, 1e-16, 2e-16, 1e-15]));
        let path = random.vector() * pick(&mut random, &[1e-30, 1e-18, 1e-16, 1e-14]);
        let gap = sphere_normal(offset, radii, path).dot(offset) - radii;
        assert!(gap.abs() < 1e-12, "{offset} {radii} {path}: {gap}");
    }
}
