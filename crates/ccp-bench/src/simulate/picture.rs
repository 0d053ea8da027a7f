//! A picture of a scene. Free bodies are coloured by their speed.

use ccp_dynamics::{Body, Simulation};
use ccp_report::solids::{self, Item, Point, dot, mix, shaded};

use crate::plot::{Axis, Color};

const STILL: Color = Color::hex(0xD8DADF);

fn cross(a: Point, b: Point) -> Point {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

fn unit(a: Point) -> Option<Point> {
    let length = dot(a, a).sqrt();
    (length > 0.0).then(|| a.map(|entry| entry / length))
}

/// Right, up and towards the viewer. Gravity points down the picture.
fn camera(simulation: &Simulation) -> [Point; 3] {
    if simulation.scene().is_planar() {
        return [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    }
    let up = unit(simulation.gravity().map(|entry| -entry)).unwrap_or([0.0, 0.0, 1.0]);
    let right = unit(cross([-0.5, 0.85, 0.15], up)).unwrap_or([1.0, 0.0, 0.0]);
    let (ahead, (sin, cos)) = (cross(up, right), 0.35f64.sin_cos());
    [right, mix(up, cos, ahead, sin), mix(up, sin, ahead, -cos)]
}

fn speed(body: &Body) -> f64 {
    dot(body.velocity(), body.velocity()).sqrt()
}

/// What faces the camera, in its frame. That leaves out the near walls of a container.
fn items(simulation: &Simulation, fastest: f64) -> Vec<(Item, Color)> {
    let axes = camera(simulation);
    let view = |point: Point| axes.map(|axis| dot(axis, point));
    let mut items = Vec::new();
    for surface in simulation.surfaces() {
        let body = &simulation.bodies()[surface.body()];
        let color = if body.is_free() { solids::colour(speed(body) / fastest) } else { STILL };
        if let Some((centre, radius)) = surface.sphere() {
            items.push((Item::Sphere(view(centre), radius), color));
            continue;
        }
        for corners in surface.triangles().into_iter().map(|corners| corners.map(view)) {
            let Some(normal) =
                unit(cross(mix(corners[1], 1.0, corners[0], -1.0), mix(corners[2], 1.0, corners[0], -1.0)))
            else {
                continue;
            };
            if normal[2] > 1e-6 {
                items.push((Item::Triangle(corners), shaded(color, normal)));
            } else if surface.is_wall() && simulation.scene().is_planar() {
                // Seen edge on, a wall needs some thickness.
                let [a, b, c] = corners;
                let depth = 0.02 * (a[0] - c[0]).hypot(a[1] - c[1]);
                for (from, to) in [(a, b), (b, c), (c, a)] {
                    let [low_from, low_to] = [from, to].map(|end| mix(end, 1.0, normal, -depth));
                    items.extend(
                        [[from, to, low_to], [from, low_to, low_from]]
                            .map(|half| (Item::Triangle(half), Color::GREY)),
                    );
                }
            }
        }
    }
    items
}

pub(super) fn png(simulation: &Simulation) -> Vec<u8> {
    // Below one step of free fall, a speed is noise.
    let noise = dot(simulation.gravity(), simulation.gravity()).sqrt() * simulation.scene().step();
    let free = simulation.bodies().iter().filter(|body| body.is_free());
    let fastest = free.map(speed).fold(noise.max(1e-12), f64::max);
    solids::png(items(simulation, fastest), Axis::linear("speed").unit("m/s").range(0.0, fastest))
}
