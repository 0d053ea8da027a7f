//! Rolling, spinning, anisotropic, cohesive and static friction, and the joints' limits, against closed forms.

use super::*;

fn on_floor(material: Value, body: Value, duration: f64) -> Value {
    json!({"model": "coulomb", "duration": duration, "materials": {"default": material}, "bodies": [body, floor()]})
}

fn slab(velocity: [f64; 3]) -> Value {
    json!({"shape": {"box": {"size": [1, 1, 0.1]}}, "mass": 1, "position": [0, 0, 0.05], "velocity": velocity})
}

#[test]
fn rolling_resistance_stops_a_ball_in_space_and_in_the_plane() {
    let material = json!({"mu": 0.5, "mu_r": 0.01});
    let ball = json!({"shape": sphere(0.1), "position": [0, 0, 0.1], "velocity": [0.6, 0.8, 0], "angular_velocity": [-8, 6, 0]});
    let mut planar = on_floor(
        material.clone(),
        json!({"shape": sphere(0.1), "position": [0, 0.1, 0], "velocity": [1, 0, 0], "angular_velocity": [0, 0, -10]}),
        1.6,
    );
    (planar["planar"], planar["bodies"][1]["shape"]["plane"]["normal"]) = (json!(true), json!([0, 1, 0]));
    let braking = 5.0 / 7.0 * 0.01 * G / 0.1;
    for (fields, share) in [(on_floor(material, ball, 1.6), 0.6), (planar, 1.0)] {
        let last = last(&finished(&scene(fields)));
        assert_near(last.position[0] / share, 0.5 / braking, 1e-5);
        assert!(length(last.velocity) + length(last.angular_velocity) < 1e-6);
    }
}

#[test]
fn spinning_resistance_stops_a_ball() {
    let ball = json!({"shape": sphere(0.1), "position": [0, 0, 0.1], "angular_velocity": [0, 0, 10]});
    for record in finished(&scene(on_floor(json!({"mu": 0.5, "mu_s": 0.005}), ball, 1.0))).records() {
        assert_near(record.angular_velocity[2], (10.0 - 0.005 * G / 0.004 * record.time).max(0.0), 1e-6);
    }
}

/// v̇ᵢ = −gμᵢ²vᵢ/‖μv‖, so v_across/v_across(0) = (v_along/v_along(0))^(μ_across/μ_along)², and each distance is
/// an integral over v_along.
#[test]
fn a_block_with_anisotropic_friction_follows_its_curve() {
    let (along, across, (sin, cos)) = (0.2, 0.4, 0.5f64.sin_cos());
    let mut fields = on_floor(
        json!({"mu": across, "mu_along": along, "axis": [1, 0, 0]}),
        slab([cos - sin, sin + cos, 0.0]),
        0.8,
    );
    (fields["step"], fields["bodies"][1]["rotation"]) =
        (json!(5e-4), json!({"axis": [0, 0, 1], "degrees": 0.5f64.to_degrees()}));
    let simulation = finished(&scene(fields));
    let local = |[x, y, _]: [f64; 3]| [cos * x + sin * y, cos * y - sin * x];
    for [u, v] in simulation.records().iter().map(|record| local(record.velocity)) {
        assert_near(v, u.powi(4), 2e-3);
    }
    let distance = |power: i32| {
        let speeds = (0..1000).map(|slice| (f64::from(slice) + 0.5) / 1000.0);
        speeds
            .map(|u| u.powi(power - 1) * (along * u).hypot(across * u.powi(4)) / (G * along * along) / 1000.0)
            .sum()
    };
    let [x, y] = local(last(&simulation).position);
    assert_near(x, distance(1), 1e-3);
    assert_near(y, distance(4), 1e-3);
}

#[test]
fn between_the_kinetic_and_the_static_angle_a_block_stays_but_slides_on_once_pushed() {
    let slope = |tan: f64| {
        let mut fields = on_floor(json!({"mu": 0.3, "mu_static": 0.6}), slab([0.0; 3]), 0.5);
        fields["gravity"] = json!([10.0 * tan, 0, -10]);
        Simulation::new(&scene(fields)).unwrap()
    };
    let mut simulation = slope(0.5);
    assert!(largest(simulation.run().unwrap(), |record| length(record.velocity)) < 1e-6);
    simulation.set_velocity(0, [0.1, 0.0, 0.0], [0.0; 3]).unwrap();
    (0..250).for_each(|_| drop(simulation.step().unwrap()));
    assert_near(last(&simulation).velocity[0], 0.1 + 10.0 * (0.5 - 0.3) * 0.5, 1e-6);
    // Pushed uphill, it stops and sticks again.
    simulation.set_velocity(0, [-0.4, 0.0, 0.0], [0.0; 3]).unwrap();
    (0..250).for_each(|_| drop(simulation.step().unwrap()));
    assert!(length(last(&simulation).velocity) < 1e-6, "{:?}", last(&simulation));
    assert_near(slope(0.7).run().unwrap()[249].velocity[0], 10.0 * (0.7 - 0.3) * 0.5, 0.01);
}

#[test]
fn a_tiny_block_that_slides_slowly_has_its_kinetic_friction() {
    let (side, speed) = (1e-5, 9e-4);
    let block = json!({"shape": {"box": {"size": [side, side, 0.1 * side]}}, "position": [0, 0, 0.05 * side], "velocity": [speed, 0, 0]});
    let mut fields = on_floor(json!({"mu": 0.2, "mu_static": 0.5}), block, 6e-4);
    fields["step"] = json!(1e-5);
    let travel = last(&finished(&scene(fields))).position[0];
    assert_near(travel / (speed * speed / (2.0 * 0.2 * G)), 1.0, 0.01);
}

#[test]
fn cohesion_holds_a_body_under_a_ceiling_up_to_its_force() {
    for body in [json!({"shape": sphere(0.1), "mass": 1, "position": [0, 0, 0.1]}), slab([0.0; 3])] {
        for (cohesion, holds) in [(1.02 * G, true), (0.98 * G, false)] {
            let mut fields = on_floor(json!({"mu": 0.5, "cohesion": cohesion}), body.clone(), 0.5);
            fields["gravity"] = json!([0, 0, G]);
            let speed = length(last(&finished(&scene(fields))).velocity);
            assert!(if holds { speed < 1e-6 } else { speed > 3.0 }, "{body} {cohesion}: {speed}");
        }
    }
}

#[test]
fn rolling_resistance_makes_a_pile_steeper() {
    let slope = |mu_r: f64| {
        let fill = json!({"count": 150, "bodies": [{"shape": sphere(0.05)}], "spacing": 0.105, "jitter": 0.002, "width": [0.53, 0.53]});
        let mut fields = json!({
            "step": 0.004, "duration": 2, "model": "coulomb", "solver": "pgs", "tol": 0, "max_iter": 30,
            "materials": {"default": {"mu": 0.6, "mu_r": mu_r}}, "bodies": [floor()], "fills": [fill],
        });
        fields["fills"][0]["lattice"] = json!("bcc");
        let places = finished(&scene(fields)).positions().split_off(1);
        // In a cone, the mean height is a quarter of the top's, and the mean radius half of the base's.
        2.0 * places.iter().map(|at| at[2]).sum::<f64>()
            / places.iter().map(|at| at[0].hypot(at[1])).sum::<f64>()
    };
    let (with, without) = (slope(0.015), slope(0.0));
    assert!(with > 0.3 && with > 2.0 * without, "{with} and {without}");
}

#[test]
fn a_pendulum_stops_at_its_limit() {
    // It starts at 60°, and a positive turn about y brings it down.
    let changes = [("angle", "60"), ("joints.0.upper", "0.5"), ("duration", "1")];
    let mut simulation = Simulation::new(&Scene::open("pendulum", &changes).unwrap()).unwrap();
    while !simulation.is_finished() {
        simulation.step().unwrap();
        assert!(simulation.joint_positions()[0] < 0.5 + 1e-8);
    }
    assert_near(simulation.positions()[0][0], (60f64.to_radians() - 0.5).sin(), 1e-7);
    assert_near(simulation.joint_speeds()[0], 0.0, 1e-6);
}

/// A ball with a moment of inertia of 1.
fn rotor(mut joint: Value, spin: f64) -> Simulation {
    (joint["bodies"], joint["anchor"], joint["axis"]) =
        (json!(["world", "a"]), json!([0, 0, 0]), json!([0, 0, 1]));
    let body = json!({"name": "a", "shape": sphere(1.0), "mass": 2.5, "angular_velocity": [0, 0, spin]});
    finished(&scene(json!({"bodies": [body], "joints": [joint]})))
}

#[test]
fn joints_brake_by_their_friction_and_motors_pull_with_their_torque() {
    for record in rotor(json!({"kind": "revolute", "friction": 4}), 3.0).records() {
        assert_near(record.angular_velocity[2], (3.0 - 4.0 * record.time).max(0.0), 1e-6);
    }
    let motor = rotor(json!({"kind": "motor", "speed": 2, "max_torque": 5, "friction": 1}), 0.0);
    for record in motor.records() {
        assert_near(record.angular_velocity[2], (4.0 * record.time).min(2.0), 1e-6);
    }
    assert_eq!(motor.warnings(), []);
    assert_near(rotor(json!({"kind": "revolute", "lower": -15}), -20.0).joint_positions()[0], -15.0, 1e-7);
    let stalled = rotor(json!({"kind": "motor", "speed": 2, "max_torque": 50, "upper": 1}), 0.0);
    assert_near(stalled.joint_positions()[0], 1.0, 1e-7);
}

#[test]
fn a_slider_and_a_rope_stop_at_their_limits() {
    let slider =
        json!({"kind": "prismatic", "bodies": ["world", "a"], "axis": [0, 0, 1], "lower": -1, "friction": 3});
    let rope =
        json!({"kind": "distance", "bodies": ["world", "a"], "anchors": [[0, 0, 1], [0, 0, 0]], "upper": 2});
    for (joint, braking) in [(slider, 3.0), (rope, 0.0)] {
        let body = json!({"name": "a", "shape": sphere(0.1), "mass": 1});
        let simulation = finished(&scene(json!({"bodies": [body], "joints": [joint]})));
        assert_near(simulation.records()[99].velocity[2], -0.2 * (G - braking), 1e-6);
        assert_near(last(&simulation).position[2], -1.0, 1e-7);
    }
}
