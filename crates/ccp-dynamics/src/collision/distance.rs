//! The direction that parts two convex solids best (Gilbert, Johnson and Keerthi).
//!
//! Parry's version takes the direction from the nearest point, whose rounding a large solid's lever turns into a false
//! overlap. This one takes it from the simplex's own edges, and returns only a direction that it has seen to part them.

use crate::math::Vector;

const MOST_ITERATIONS: usize = 100;
/// It ends after this many iterations in which neither bound on the distance has improved.
const PATIENCE: usize = 4;

/// A point of the second solid less one of the first, and that point of the second.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Corner {
    pub(super) difference: Vector,
    pub(super) second: Vector,
}

/// The point of a simplex that is nearest to the origin.
#[derive(Clone, Copy)]
struct Nearest {
    corners: [Corner; 3],
    weights: [f64; 3],
    count: usize,
    direction: Vector,
    distance: f64,
}

fn of_corner(a: Corner) -> Nearest {
    let (direction, distance) = a.difference.normalize_and_length();
    Nearest { corners: [a; 3], weights: [1.0, 0.0, 0.0], count: 1, direction, distance }
}

fn of_edge(a: Corner, b: Corner) -> Option<Nearest> {
    let along = b.difference - a.difference;
    let share = -a.difference.dot(along) / along.length_squared();
    if !(0.0..=1.0).contains(&share) {
        return None;
    }
    let near = if share < 0.5 { a.difference } else { b.difference };
    let direction = along.cross(near).cross(along).normalize_or_zero();
    let weights = [1.0 - share, share, 0.0];
    Some(Nearest { corners: [a, b, b], weights, count: 2, direction, distance: direction.dot(near) })
}

fn of_face(corners: [Corner; 3]) -> Option<Nearest> {
    let [a, b, c] = corners.map(|corner| corner.difference);
    // The two shorter edges give the truer normal.
    let edges = [c - b, a - c, b - a];
    let longest = (0..3).max_by(|&i, &j| edges[i].length_squared().total_cmp(&edges[j].length_squared()))?;
    let normal = edges[(longest + 1) % 3].cross(edges[(longest + 2) % 3]).try_normalize()?;
    let areas = [b.cross(edges[0]), c.cross(edges[1]), a.cross(edges[2])].map(|area| area.dot(normal));
    let (whole, height) = (areas.iter().sum::<f64>(), normal.dot(a));
    (whole > 0.0 && areas.iter().all(|&area| area >= 0.0)).then(|| Nearest {
        corners,
        weights: areas.map(|area| area / whole),
        count: 3,
        direction: normal * height.signum(),
        distance: height.abs(),
    })
}

fn holds_origin([a, b, c, d]: [Vector; 4]) -> bool {
    let side = |a: Vector, b: Vector, c: Vector| a.dot((b - a).cross(c - a));
    let sides = [side(a, b, c), side(a, c, d), side(a, d, b), side(b, d, c)];
    sides.iter().all(|&side| side > 0.0) || sides.iter().all(|&side| side < 0.0)
}

/// The nearest point of the simplex with a `new` corner. Within `rounding`, a face goes before its edges.
fn grown(old: &[Corner], new: Corner, rounding: f64) -> Nearest {
    let pairs = (0..old.len()).flat_map(|i| (0..i).map(move |j| [new, old[i], old[j]]));
    let others = old.iter().filter_map(|&other| of_edge(new, other)).chain(pairs.filter_map(of_face));
    others.fold(of_corner(new), |best, next| {
        let margin = if next.count > best.count { rounding } else { 0.0 };
        if next.distance < best.distance + margin { next } else { best }
    })
}

/// The direction from the first solid to the second with the widest gap, and the second's nearest point; `None` if
/// they meet. `lowest` gives the corner that lies least far along a direction, and `rounding` is its error.
pub(super) fn parting(
    lowest: impl Fn(Vector) -> Corner,
    start: Vector,
    rounding: f64,
) -> Option<(Vector, Vector)> {
    let mut nearest = of_corner(lowest(start));
    let (mut widest, mut least_distance, mut best, mut idle) = (0.0, f64::INFINITY, None, 0);
    for _ in 0..MOST_ITERATIONS {
        if nearest.distance.is_nan() || nearest.distance <= rounding {
            break;
        }
        let (new, old) = (lowest(nearest.direction), &nearest.corners[..nearest.count]);
        let gap = nearest.direction.dot(new.difference);
        idle = if gap > widest || nearest.distance < least_distance - rounding { 0 } else { idle + 1 };
        least_distance = least_distance.min(nearest.distance);
        if gap > widest {
            let point = old.iter().zip(nearest.weights).map(|(corner, weight)| corner.second * weight).sum();
            (widest, best) = (gap, Some((nearest.direction, point)));
        }
        let meets =
            || old.len() == 3 && holds_origin([new, old[0], old[1], old[2]].map(|own| own.difference));
        if nearest.distance - gap <= rounding || idle >= PATIENCE || best.is_none() && meets() {
            break;
        }
        nearest = grown(old, new, rounding);
    }
    best
}
