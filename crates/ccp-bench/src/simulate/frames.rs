//! Frames for ParaView, as VTK's XML PolyData.

use std::collections::BTreeMap;

use ccp_dynamics::{ContactForce, ContactState, Simulation};
use ccp_report::solids::dot;

use crate::vtk::{array, poly_data, single};

/// Beyond this many, spheres are points with a radius rather than meshes.
const MESHED_SPHERES: usize = 64;

pub(super) fn frame(simulation: &Simulation) -> String {
    let surfaces = simulation.surfaces();
    let as_points = surfaces.iter().filter(|surface| surface.sphere().is_some()).count() > MESHED_SPHERES;
    // A position, a radius and a body each.
    let (mut points, mut meshed) = (Vec::new(), Vec::new());
    for surface in &surfaces {
        match surface.sphere() {
            Some((centre, radius)) if as_points || radius == 0.0 => {
                points.push((centre, radius, surface.body()))
            }
            _ => meshed.push(surface),
        }
    }
    let (spheres, mut corners) = (points.len(), Vec::new());
    for surface in meshed {
        // Its triangles share their corners.
        let mut known = BTreeMap::new();
        for corner in surface.triangles().into_flattened() {
            corners.push(*known.entry(corner.map(f64::to_bits)).or_insert_with(|| {
                points.push((corner, 0.0, surface.body()));
                points.len() - 1
            }));
        }
    }

    // Each contact that bears a force is a line from centre to centre, or to its own place on a wall.
    let mut contacts = simulation.contacts();
    contacts.retain(|contact| contact.state != ContactState::Open);
    let ends = contacts.iter().flat_map(|contact| {
        let bodies = contact.bodies.map(|body| &simulation.bodies()[body]);
        bodies.map(|body| if body.is_free() { body.position() } else { contact.point })
    });

    // The points of bodies have zeros for what belongs to contacts, and the other way round.
    let (stresses, on_lines) = (simulation.stresses(), 2 * contacts.len());
    let zeros = |count: usize| std::iter::repeat_n(0.0, count);
    let of_bodies = |name, size: usize, of: &dyn Fn(usize) -> Vec<f64>| {
        // A body's text is made once for all its points.
        let text = |values: Vec<f64>| values.into_iter().map(single).collect::<Vec<_>>().join(" ") + " ";
        let runs = points.chunk_by(|a, b| a.2 == b.2).map(|run| text(of(run[0].2)).repeat(run.len()));
        let all = runs.collect::<String>() + &"0 ".repeat(size * on_lines);
        array("Float32", name, size, [all.trim_end()].into_iter())
    };
    let of_contacts = |name, size: usize, of: fn(&ContactForce) -> Vec<f64>| {
        let values =
            contacts.iter().flat_map(|contact| of(contact).repeat(2)).map(|value| single(value) + " ");
        let all = "0 ".repeat(size * points.len()) + &values.collect::<String>();
        array("Float32", name, size, [all.trim_end()].into_iter())
    };
    let (bodies, numbers) = (simulation.bodies(), || points.iter().map(|point| point.2));
    let data = [
        array("Float32", "radius", 1, points.iter().map(|point| point.1).chain(zeros(on_lines)).map(single)),
        of_bodies("velocity", 3, &|body| bodies[body].velocity().into()),
        of_bodies("angular_velocity", 3, &|body| bodies[body].angular_velocity().into()),
        array("Int32", "body", 1, numbers().map(|body| body as i64).chain(std::iter::repeat_n(-1, on_lines))),
        array(
            "Int32",
            "free",
            1,
            numbers().map(|body| f64::from(bodies[body].is_free())).chain(zeros(on_lines)),
        ),
        of_bodies("stress", 6, &|body| stresses[body].into()),
        of_bodies("pressure", 1, &|body| vec![-stresses[body][..3].iter().sum::<f64>() / 3.0]),
        of_contacts("force", 3, |contact| contact.force.into()),
        of_contacts("normal_force", 1, |contact| vec![dot(contact.force, contact.normal)]),
    ];
    let places: Vec<[f64; 3]> = points.iter().map(|point| point.0).chain(ends).collect();
    poly_data(&places, [spheres, contacts.len()], &corners, &data)
}

/// The collection that gives each frame its time.
pub(super) fn index(frames: impl Iterator<Item = (f64, String)>) -> String {
    let entries: String =
        frames.map(|(time, file)| format!("<DataSet timestep=\"{time}\" file=\"{file}\"/>\n")).collect();
    format!(
        "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"0.1\">\n<Collection>\n{entries}</Collection>\n</VTKFile>\n"
    )
}
