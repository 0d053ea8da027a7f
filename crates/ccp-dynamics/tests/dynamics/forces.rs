//! The forces that a run tells, against statics and momentum.

use ccp_dynamics::ContactState;

use super::*;

#[track_caller]
fn assert_all_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert!(found.len() == expected.len(), "{found:?}");
    found.iter().zip(expected).for_each(|(&found, &expected)| assert_near(found, expected, tolerance));
}

#[test]
fn each_prop_of_a_beam_bears_its_share() {
    let prop = |name: &str, x: f64| json!({"name": name, "shape": {"box": {"size": [0.02, 1, 1]}}, "fixed": true, "position": [x, 0, -0.5]});
    let ball = |x: f64, y: f64| json!({"shape": sphere(0.1), "position": [x, y, 0]});
    let shape = json!({"compound": {"parts": [ball(0.0, 0.2), ball(0.0, -0.2), ball(3.0, 0.0)]}});
    let bodies = json!([{"shape": shape, "mass": 3, "position": [0, 0.1, 0.1]}, prop("left", 0.0), prop("container", 3.0)]);
    for accuracy in [0.0, 1e-3] {
        let simulation = finished(&scene(json!({"accuracy": accuracy, "duration": 0.02, "bodies": bodies})));
        assert_eq!(
            [0, 5, 6].map(|at| simulation.force_columns()[at].clone()),
            ["left_fx", "left_tz", "container_body_fx"]
        );
        let upright = [2, 3, 8, 9].map(|column| simulation.forces(9)[column]);
        assert_all_near(&upright, &[-2.0 * G, -0.2 * G, -G, -0.1 * G], 1e-4);
        let contacts = simulation.contacts();
        assert_eq!(contacts.len(), 3);
        for contact in contacts {
            assert_eq!((contact.bodies[0], contact.state), (0, ContactState::Sticking));
            assert_all_near(
                &[contact.force[2], contact.normal[2], contact.point[2], contact.gap],
                &[-G, -1.0, 0.0, 0.0],
                1e-4,
            );
        }
    }
}

#[test]
fn the_floors_force_adds_up_to_a_bouncing_balls_momentum() {
    let bodies = json!([
        {"shape": sphere(0.1), "mass": 2, "position": [0, 0, 1], "velocity": [1, 0, 0]},
        {"name": "floor", "shape": floor()["shape"]},
    ]);
    let materials = json!({"default": {"mu": 0.5, "restitution": 0.5}});
    let ball =
        finished(&scene(json!({"step": 0.01, "duration": 2, "materials": materials, "bodies": bodies})));
    let impulse = |column: usize| (0..200).map(|row| 0.01 * ball.forces(row)[column]).sum::<f64>();
    assert_all_near(&[impulse(0), impulse(2)], &[2.0 * 2.0 / 7.0, -2.0 * 2.0 * G], 1e-2);
}

#[test]
fn a_sliding_box_has_coulombs_force_and_its_weights_stress() {
    let simulation = finished(&Scene::open("box-on-plane", &[("duration", "0.1")]).unwrap());
    let contacts = simulation.contacts();
    assert!(
        contacts.iter().all(|contact| contact.state == ContactState::Sliding && contact.bodies == [1, 0])
    );
    let sums = [0, 2].map(|axis| contacts.iter().map(|contact| contact.force[axis]).sum());
    assert_all_near(&sums, &[-0.3 * G, G], 1e-5);
    // The stress grows from 0 at the top, so its mean is half of that at the floor.
    assert_near(simulation.stresses()[0][2], -0.5 * G, 1e-5);
    assert_near(simulation.stresses()[0][5], 0.5 * 0.3 * G, 1e-5);
}

#[test]
fn joints_tell_their_reactions() {
    let bodies = json!([
        {"name": "arm", "shape": sphere(0.1), "mass": 2, "position": [1, 0, 0]},
        {"name": "post", "shape": sphere(0.1), "fixed": true, "position": [0, 0, -1]},
    ]);
    let motor = json!({"kind": "motor", "bodies": ["post", "arm"], "anchor": [0, 0, 0], "axis": [0, 0, 1], "speed": 3});
    let simulation = finished(&scene(json!({"duration": 0.5, "bodies": bodies, "joints": [motor]})));
    let ([reaction], (sin, cos)) = (&simulation.joint_reactions()[..], 1.5_f64.sin_cos()) else { panic!() };
    assert_all_near(&reaction.force, &[-18.0 * cos, -18.0 * sin, 2.0 * G], 0.15);
    assert_all_near(&reaction.torque, &[2.0 * G * sin, -2.0 * G * cos, 0.0], 0.15);
    assert_all_near(&simulation.forces(249)[..3], &[18.0 * cos, 18.0 * sin, -2.0 * G], 0.15);
}
