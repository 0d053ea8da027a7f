//! Frames for ParaView, as VTK's XML PolyData.

use std::fmt::Display;

use ccp_dynamics::{Body, Simulation};

/// Beyond this many, spheres are points with a radius rather than meshes.
const MESHED_SPHERES: usize = 64;

fn array(kind: &str, name: &str, components: usize, values: impl Iterator<Item = impl Display>) -> String {
    let values: Vec<String> = values.map(|value| value.to_string()).collect();
    format!(
        "<DataArray type=\"{kind}\" Name=\"{name}\" NumberOfComponents=\"{components}\" format=\"ascii\">\n{}\n</DataArray>\n",
        values.join(" ")
    )
}

/// Cells of `size` consecutive points each, from point `first` on.
fn cells(first: usize, count: usize, size: usize) -> String {
    array("Int32", "connectivity", 1, first..first + count * size)
        + &array("Int32", "offsets", 1, (1..=count).map(|cell| cell * size))
}

pub(super) fn frame(simulation: &Simulation) -> String {
    let surfaces = simulation.surfaces();
    let as_points = surfaces.iter().filter(|surface| surface.sphere().is_some()).count() > MESHED_SPHERES;
    // A position, a radius and a body each.
    let (mut points, mut corners) = (Vec::new(), Vec::new());
    for surface in &surfaces {
        match surface.sphere() {
            Some((centre, radius)) if as_points || radius == 0.0 => {
                points.push((centre, radius, surface.body()))
            }
            _ => corners.extend(
                surface.triangles().into_iter().flatten().map(|corner| (corner, 0.0, surface.body())),
            ),
        }
    }
    let (spheres, triangles) = (points.len(), corners.len() / 3);
    points.append(&mut corners);

    let bodies = || points.iter().map(|point| &simulation.bodies()[point.2]);
    let vectors =
        |name, of: fn(&Body) -> [f64; 3]| array("Float32", name, 3, bodies().flat_map(of).map(single));
    let data = [
        array("Float32", "radius", 1, points.iter().map(|point| single(point.1))),
        vectors("velocity", Body::velocity),
        vectors("angular_velocity", Body::angular_velocity),
        array("Int32", "body", 1, points.iter().map(|point| point.2)),
        array("Int32", "free", 1, bodies().map(|body| u8::from(body.is_free()))),
    ];
    format!(
        "<?xml version=\"1.0\"?>\n<VTKFile type=\"PolyData\" version=\"0.1\">\n<PolyData>\n\
         <Piece NumberOfPoints=\"{}\" NumberOfVerts=\"{spheres}\" NumberOfPolys=\"{triangles}\">\n\
         <PointData>\n{}</PointData>\n<Points>\n{}</Points>\n<Verts>\n{}</Verts>\n<Polys>\n{}</Polys>\n\
         </Piece>\n</PolyData>\n</VTKFile>\n",
        points.len(),
        data.concat(),
        array("Float32", "position", 3, points.iter().flat_map(|point| point.0).map(single)),
        cells(0, spheres, 1),
        cells(spheres, triangles, 3),
    )
}

fn single(value: f64) -> String {
    // VTK's reader refuses subnormal numbers.
    format!("{:?}", if value.abs() < 1e-30 { 0.0 } else { value as f32 })
}

/// The collection that gives each frame its time.
pub(super) fn index(frames: impl Iterator<Item = (f64, String)>) -> String {
    let entries: String =
        frames.map(|(time, file)| format!("<DataSet timestep=\"{time}\" file=\"{file}\"/>\n")).collect();
    format!(
        "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"0.1\">\n<Collection>\n{entries}</Collection>\n</VTKFile>\n"
    )
}
