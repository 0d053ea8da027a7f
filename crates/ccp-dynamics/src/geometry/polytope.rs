//! Convex polyhedra with whole polygonal faces.

use parry3d_f64::shape::ConvexPolyhedron;
use parry3d_f64::transformation::try_convex_hull;

use crate::error::{Error, LARGEST, Result, require};
use crate::limits::{MOST_HULL_POINTS, at_most};
use crate::math::{PARALLEL, Vector, vector};

#[derive(Debug)]
pub(crate) struct Face {
    pub(crate) normal: Vector,
    pub(crate) corners: Vec<Vector>,
}

/// The origin lies inside.
#[derive(Debug)]
pub(crate) struct Polytope {
    pub(crate) vertices: Vec<Vector>,
    pub(crate) faces: Vec<Face>,
    pub(crate) bound: f64,
    pub(crate) thickness: f64,
}

impl Polytope {
    fn new(vertices: Vec<Vector>, faces: Vec<Face>) -> Self {
        let bound = vertices.iter().map(|vertex| vertex.length()).fold(0.0, f64::max);
        let thickness = faces.iter().map(|face| face.normal.dot(face.corners[0])).fold(bound, f64::min);
        Self { vertices, faces, bound, thickness }
    }

    pub(crate) fn cuboid(half_size: Vector) -> Self {
        let face = |(axis, sign): (usize, f64)| {
            let [normal, u, v] = [0, 1, 2].map(|shift| Vector::AXES[(axis + shift) % 3]);
            let corners = [u + v, v - u, -u - v, u - v].map(|offset| (normal * sign + offset) * half_size);
            Face { normal: normal * sign, corners: corners.into() }
        };
        let faces: Vec<Face> = (0..3).flat_map(|axis| [(axis, -1.0), (axis, 1.0)]).map(face).collect();
        Self::new([&faces[0].corners[..], &faces[1].corners[..]].concat(), faces)
    }

    /// The hull of the points, moved so that the returned centre is its origin.
    pub(crate) fn hull(points: &[[f64; 3]]) -> Result<(Self, Vector)> {
        at_most("", points.len(), MOST_HULL_POINTS, "points in a hull")?;
        let flat = || Error::new("", "must hold at least four points that do not lie in one plane");
        let points = points.iter().map(|&point| vector("", point)).collect::<Result<Vec<_>>>()?;
        let centre = points.iter().sum::<Vector>() / points.len() as f64;
        // Parry's tolerances assume a size near 1.
        let size = points.iter().map(|point| point.distance(centre)).fold(0.0, f64::max);
        let unit: Vec<Vector> = points.iter().map(|&point| (point - centre) / size).collect();
        if points.len() < 4 || size < 1.0 / LARGEST || !has_volume(&unit) {
            return Err(flat());
        }
        let (corners, triangles) = try_convex_hull(&unit).map_err(|_| flat())?;
        let hull = ConvexPolyhedron::from_convex_mesh(corners, &triangles).ok_or_else(flat)?;
        let vertices: Vec<Vector> = hull.points().iter().map(|&point| point * size).collect();
        let faces = hull.faces().iter().map(|face| {
            let indices = &hull.vertices_adj_to_face()[face.first_vertex_or_edge as usize..];
            let corners = indices[..face.num_vertices_or_edges as usize].iter();
            Face { normal: face.normal, corners: corners.map(|&index| vertices[index as usize]).collect() }
        });
        let faces: Vec<Face> = faces.collect();
        require(faces.len() >= 4, "", flat().cause())?;
        Ok((Self::new(vertices, faces), centre))
    }

    pub(crate) fn farthest(&self, towards: Vector) -> Vector {
        *best(&self.vertices, |vertex| vertex.dot(towards))
    }

    pub(crate) fn face_towards(&self, towards: Vector) -> &Face {
        best(&self.faces, |face| face.normal.dot(towards))
    }

    pub(crate) fn triangles(&self) -> impl Iterator<Item = [Vector; 3]> + '_ {
        self.faces
            .iter()
            .flat_map(|face| face.corners[1..].windows(2).map(|edge| [face.corners[0], edge[0], edge[1]]))
    }
}

fn best<T>(items: &[T], score: impl Fn(&T) -> f64) -> &T {
    let scored = items.iter().map(|item| (score(item), item));
    scored.fold((f64::NEG_INFINITY, &items[0]), |top, next| if next.0 > top.0 { next } else { top }).1
}

/// Whether points around the origin, of size 1, span all three directions.
fn has_volume(points: &[Vector]) -> bool {
    let first = *best(points, |point| point.length_squared());
    let normal = best(points, |point| point.cross(first).length_squared()).cross(first);
    normal.length() > PARALLEL
        && points.iter().any(|point| point.dot(normal).abs() > PARALLEL * normal.length())
}
