//! Joints, the motor and springs.

use std::f64::consts::TAU;

use super::*;

fn block(name: &str, position: [f64; 3]) -> Value {
    json!({"name": name, "shape": {"box": {"size": [0.2, 0.3, 0.4]}}, "mass": 2, "position": position})
}

/// From the first and last times at which x falls through zero.
fn period(run: &[Record]) -> f64 {
    let falls = run.windows(2).filter(|pair| pair[0].position[0] > 0.0 && pair[1].position[0] <= 0.0);
    let times: Vec<f64> =
        falls.map(|pair| pair[1].time - pair[1].position[0] / pair[1].velocity[0]).collect();
    (times[times.len() - 1] - times[0]) / (times.len() - 1) as f64
}

#[test]
fn a_pendulum_has_its_period_and_its_joint_does_not_drift() {
    let run = built_in("pendulum", &[("duration", "20")]);
    let amplitude_factor = 1.0 + 10f64.to_radians().powi(2) / 16.0;
    assert_near(period(&run), TAU * (1.004 / G).sqrt() * amplitude_factor, 2e-4);
    assert!(largest(&run, |record| record.joint_error) < 1e-6);
    assert!(largest(&run, |record| (length(record.position) - 1.0).abs()) < 1e-6);
    let unstabilized = built_in("pendulum", &[("stabilization", "0"), FIXED]);
    assert!(unstabilized.last().unwrap().joint_error > 1e-4);
}

#[test]
fn spherical_and_distance_pendulums_swing_in_3d_and_in_the_plane() {
    for (planar, down) in [(false, [0.01, 0.0, -1.0]), (true, [0.01, -1.0, 0.0])] {
        let joints = [
            (json!({"kind": "spherical", "bodies": ["bob", "world"], "anchor": [0, 0, 0]}), 1.1),
            (json!({"kind": "distance", "bodies": ["world", "bob"], "anchors": [[0, 0, 0], down]}), 1.0),
        ];
        for (joint, effective_length) in joints {
            let bob = json!({"name": "bob", "shape": {"sphere": {"radius": 0.5}}, "position": down});
            let simulation = finished(&scene(
                json!({"planar": planar, "duration": 3, "bodies": [bob], "joints": [joint]}),
            ));
            assert_near(period(simulation.records()), TAU * (effective_length / G).sqrt(), 1e-3);
        }
    }
}

#[test]
fn a_slider_runs_down_its_axis_without_turning() {
    for (planar, axis) in [(false, [3.0, 0.0, -4.0]), (true, [3.0, -4.0, 0.0])] {
        let joint = json!({"kind": "prismatic", "bodies": ["world", "a"], "axis": axis, "anchor": [1, 0, 0]});
        let simulation =
            finished(&scene(json!({"planar": planar, "bodies": [block("a", [0.0; 3])], "joints": [joint]})));
        let last = simulation.records().last().unwrap();
        (0..3).for_each(|i| assert_near(last.velocity[i], 0.8 * G * axis[i] / 5.0, 1e-5));
        assert!(length(last.angular_velocity) < 1e-5);
    }
}

#[test]
fn a_motor_turns_a_welded_arm_against_gravity() {
    for (planar, axis, up) in [(false, [0, -1, 0], 2), (true, [0, 0, 1], 1)] {
        let fields = json!({
            "planar": planar, "duration": 3,
            "bodies": [block("tip", [1.0, 0.0, 0.0]), block("hub", [0.1, 0.0, 0.0])],
            "joints": [
                {"kind": "motor", "bodies": ["world", "hub"], "anchor": [0, 0, 0], "axis": axis, "speed": 2.5},
                {"kind": "fixed", "bodies": ["hub", "tip"]},
            ],
        });
        for record in finished(&scene(fields)).records() {
            assert_near(record.position[0], (2.5 * record.time).cos(), 1e-4);
            assert_near(record.position[up], (2.5 * record.time).sin(), 1e-4);
        }
    }
}

#[test]
fn tumbling_hinged_and_sliding_pairs_hold_together() {
    for kind in ["revolute", "prismatic"] {
        let mut bodies = [block("a", [0.0; 3]), block("b", [0.5, 0.1, 0.0])];
        bodies[0]["angular_velocity"] = json!([3, -4, 5]);
        let joint = json!({"kind": kind, "bodies": ["a", "b"], "anchor": [0.25, 0, 0], "axis": [1, 2, 3]});
        let simulation = finished(&scene(
            json!({"gravity": [0, 0, 0], "duration": 2, "bodies": bodies, "joints": [joint]}),
        ));
        let run = simulation.records();
        assert!(largest(run, |record| record.joint_error) < 1e-4, "{kind}");
        assert_near(run.last().unwrap().energy / run[5].energy, 1.0, 0.03);
    }
}

fn on_spring(stiffness: f64, damping: f64, step: f64, accuracy: f64) -> Vec<Record> {
    let spring = json!({
        "bodies": ["world", "a"], "anchors": [[-1, 0, 0], [0.1, 0, 0]], "rest_length": 1,
        "stiffness": stiffness, "damping": damping,
    });
    let fields = json!({"gravity": [0, 0, 0], "step": step, "accuracy": accuracy, "bodies": [block("a", [0.1, 0.0, 0.0])], "springs": [spring]});
    finished(&scene(fields)).records().to_vec()
}

#[test]
fn a_damped_spring_follows_its_closed_form() {
    let (decay, rate) = (1.0, 199f64.sqrt());
    for record in [on_spring(400.0, 4.0, 2e-4, 0.0), on_spring(400.0, 4.0, 0.05, 1e-3)].concat() {
        let (sin, cos) = (rate * record.time).sin_cos();
        assert_near(
            record.position[0],
            0.1 * (-decay * record.time).exp() * (cos + decay / rate * sin),
            1e-3,
        );
    }
}

#[test]
fn a_stiff_spring_takes_the_linearly_implicit_step() {
    let (stiffness, damping, step) = (1e9, 50.0, 0.05);
    let run = on_spring(stiffness, damping, step, 0.0);
    let effective_mass = 2.0 + step * step * stiffness + step * damping;
    assert_near(run[0].velocity[0], -step * stiffness * 0.1 / effective_mass, 1e-7);
    assert!(run.last().unwrap().position[0].abs() < 1e-9);
}
