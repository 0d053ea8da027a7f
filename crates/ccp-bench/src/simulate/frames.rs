//! Frames for ParaView, as VTK's XML PolyData.

use ccp_dynamics::{ContactForce, ContactState, Simulation};
use ccp_report::solids::dot;

use crate::vtk::{array, poly_data, single};

/// Beyond this many, spheres are points with a radius rather than meshes.
const MESHED_SPHERES: usize = 64;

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
        let values = points.iter().flat_map(|point| of(point.2)).chain(zeros(size * on_lines));
        array("Float32", name, size, values.map(single))
    };
    let of_contacts = |name, size: usize, of: fn(&ContactForce) -> Vec<f64>| {
        let values =
            zeros(size * points.len()).chain(contacts.iter().flat_map(|contact| of(contact).repeat(2)));
        array("Float32", name, size, values.map(single))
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
    poly_data(points.iter().map(|point| point.0).chain(ends), [spheres, triangles, contacts.len()], &data)
}

/// The collection that gives each frame its time.
pub(super) fn index(frames: impl Iterator<Item = (f64, String)>) -> String {
    let entries: String =
        frames.map(|(time, file)| format!("<DataSet timestep=\"{time}\" file=\"{file}\"/>\n")).collect();
    format!(
        "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"0.1\">\n<Collection>\n{entries}</Collection>\n</VTKFile>\n"
    )
}
