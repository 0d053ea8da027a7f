//! The control of the error: what it gains, what it costs, and where it ends.

use ccp_dynamics::WarningKind;

use super::*;

fn total(simulation: &Simulation, count: fn(&Record) -> usize) -> usize {
    simulation.records().iter().map(count).sum()
}

/// Each tenfold accuracy must lower the largest error against the closed form about tenfold.
fn assert_falls_in_step(mut fields: Value, error: impl Fn(&Record) -> f64) {
    let errors = [1e-3, 1e-4, 1e-5, 1e-6].map(|accuracy| {
        fields["accuracy"] = json!(accuracy);
        let simulation = finished(&scene(fields.clone()));
        assert_eq!(simulation.warnings(), []);
        largest(simulation.records(), &error)
    });
    assert!(errors.windows(2).all(|pair| (5.0..20.0).contains(&(pair[0] / pair[1]))), "{errors:?}");
}

#[test]
fn a_damped_springs_error_falls_in_step_with_the_accuracy() {
    let body =
        json!({"name": "a", "shape": sphere(0.05), "mass": 1, "position": [1, 0, 0], "velocity": [1, 0, 0]});
    let spring =
        json!({"bodies": ["world", "a"], "anchors": [[0, 0, 0], [1, 0, 0]], "stiffness": 101, "damping": 2});
    let fields =
        json!({"step": 0.1, "duration": 2, "gravity": [0, 0, 0], "bodies": [body], "springs": [spring]});
    assert_falls_in_step(fields, |&Record { time, position, .. }| {
        (position[0] - 1.0 - 0.1 * (-time).exp() * (10.0 * time).sin()).abs()
    });
}

/// With just the energy to reach the top, its angle is 2 atan(sinh ωt).
#[test]
fn a_pendulums_error_falls_in_step_with_the_accuracy() {
    let rate = (G / 1.004).sqrt();
    let bob = json!({
        "name": "bob", "shape": sphere(0.1), "position": [0, 0, -1],
        "velocity": [2.0 * rate, 0, 0], "angular_velocity": [0, -2.0 * rate, 0],
    });
    let hinge =
        json!({"kind": "revolute", "bodies": ["world", "bob"], "anchor": [0, 0, 0], "axis": [0, 1, 0]});
    assert_falls_in_step(json!({"step": 0.1, "bodies": [bob], "joints": [hinge]}), |record| {
        let (sin, cos) = (2.0 * (rate * record.time).sinh().atan()).sin_cos();
        (record.position[0] - sin).hypot(record.position[2] + cos)
    });
}

/// Thrown across a slope at the angle of friction, a block keeps the sum of its speed and its velocity downhill.
#[test]
fn a_curved_slides_error_falls_in_step_with_the_accuracy() {
    let block =
        json!({"shape": {"box": {"size": [0.4, 0.4, 0.1]}}, "position": [0, 0, 0.05], "velocity": [0, 2, 0]});
    let fields = json!({"step": 0.1, "gravity": [3, 0, -10], "bodies": [block, floor()]});
    assert_falls_in_step(fields, |record| (length(record.velocity) + record.velocity[0] - 2.0).abs());
}

#[test]
fn a_ball_bounces_on_time_and_comes_to_rest_whatever_the_step() {
    let (fall, restitution) = ((2.0 / G).sqrt(), 0.8);
    let height = |mut time: f64| {
        let mut flight = 2.0 * fall;
        time += fall;
        while time > flight && flight > 1e-9 {
            (time, flight) = (time - flight, flight * restitution);
        }
        (0.5 * G * time * (flight - time)).max(0.0)
    };
    for step in [0.001, 0.05, 1.0] {
        let bodies = json!([{"shape": sphere(0.1), "position": [0, 0, 1.1]}, floor()]);
        let materials = json!({"default": {"mu": 0.2, "restitution": restitution}});
        let ball =
            finished(&scene(json!({"step": step, "duration": 5, "materials": materials, "bodies": bodies})));
        assert!(
            largest(ball.records(), |record| (record.position[2] - 0.1 - height(record.time)).abs()) < 1e-5
        );
        assert!(ball.warnings().is_empty() && length(last(&ball).velocity) < 1e-5);
    }
}

#[test]
fn a_quiet_step_is_one_solve() {
    for name in ["ball-on-plane", "box-on-plane", "incline-from-rest", "pendulum", "stack"] {
        let simulation = finished(&Scene::open(name, &[("duration", "1")]).unwrap());
        let (steps, solves) = (simulation.records().len(), total(&simulation, |record| record.solves));
        assert!(solves < steps + 20, "{name}: {solves} solves in {steps} steps");
    }
}

#[test]
fn a_fast_bat_and_a_top_need_no_shorter_step() {
    let path = format!("{}/tests/dynamics/faults/fast-bat.json", env!("CARGO_MANIFEST_DIR"));
    let bat = finished(&Scene::open(path, &[]).unwrap());
    // The ball slides out along the bat from 0.8 m, and leaves its tip at 1 m.
    assert_near(length(last(&bat).velocity), 100.0 * (2.0_f64 - 0.64).sqrt(), 3.0);
    let top = json!({
        "name": "top", "shape": {"cylinder": {"radius": 0.2, "length": 0.05}}, "position": [0, -0.1, 0.1732],
        "rotation": {"axis": [1, 0, 0], "degrees": 30}, "angular_velocity": [0, -50, 86.6],
    });
    let pivot = json!({"kind": "spherical", "bodies": ["world", "top"], "anchor": [0, 0, 0]});
    let top = finished(&scene(json!({"step": 0.01, "bodies": [top], "joints": [pivot]})));
    assert!(top.records().iter().all(|record| record.position[2] > 0.16));
    assert_near(last(&top).energy / top.records()[0].energy, 1.0, 1e-4);
    assert!(bat.warnings().is_empty() && top.warnings().is_empty());
}

#[test]
fn an_accuracy_that_cannot_be_met_is_told_of() {
    let body = json!({"name": "a", "shape": sphere(0.1), "mass": 1, "position": [1.1, 0, 0]});
    let spring = json!({"bodies": ["world", "a"], "anchors": [[0, 0, 0], [1.1, 0, 0]], "rest_length": 1, "stiffness": 1e10});
    let fields =
        json!({"step": 0.1, "duration": 0.5, "gravity": [0, 0, 0], "bodies": [body], "springs": [spring]});
    let simulation = finished(&scene(fields));
    let [warning] = simulation.warnings() else { panic!("{:?}", simulation.warnings()) };
    assert_eq!((warning.kind(), warning.step()), (WarningKind::Accuracy, 1));
    assert!(total(&simulation, |record| record.substeps) < 12_000);
    assert!(largest(simulation.records(), |record| (record.position[0] - 1.0).abs()) < 0.5);
}

#[test]
fn a_stiff_spring_that_is_not_set_ringing_costs_no_more_than_a_rod() {
    let bob = json!({"name": "a", "shape": sphere(0.1), "mass": 1, "position": [1, 0, 0]});
    let ends = json!({"bodies": ["world", "a"], "anchors": [[0, 0, 0], [1, 0, 0]]});
    let swing = |list: &str, key: &str, value: Value| {
        let mut link = ends.clone();
        link[key] = value;
        finished(&scene(json!({"step": 0.01, "duration": 2, "bodies": [bob], list: [link]})))
    };
    let rod = swing("joints", "kind", json!("distance"));
    for stiffness in [1e7, 1e10, 1e14] {
        let spring = swing("springs", "stiffness", json!(stiffness));
        assert_near(last(&spring).position[2], last(&rod).position[2], 1e-3);
        assert!(
            total(&spring, |record| record.solves) < 2 * total(&rod, |record| record.solves),
            "{stiffness}"
        );
    }
}

#[test]
fn a_named_first_order_scheme_or_a_budget_keeps_the_fixed_step() {
    let accuracy = |changes: &[(&str, &str)]| Scene::open("pendulum", changes).map(|scene| scene.accuracy());
    assert_eq!((accuracy(&[]), accuracy(&[("tol", "1e-6")])), (Ok(1e-3), Ok(1e-3)));
    for changes in [&[("scheme", "euler")][..], &[("level", "velocity")], &[("tol", "0"), ("max_iter", "5")]]
    {
        assert_eq!(accuracy(changes), Ok(0.0));
    }
    assert_eq!(accuracy(&[("scheme", "euler"), ("accuracy", "0.01")]).unwrap_err().field(), "accuracy");
    assert_eq!(accuracy(&[("accuracy", "1")]).unwrap_err().field(), "accuracy");
}

#[test]
fn a_users_pile_of_stones_settles_with_no_tuning() {
    let stones = [json!({"shape": {"box": {"size": [0.2, 0.15, 0.1]}}}), json!({"shape": sphere(0.08)})];
    let fill = json!({"count": 100, "bodies": stones, "spacing": 0.28, "width": [1.4, 1.4], "tumble": true});
    let wall = |[x, y]: [f64; 2]| json!({"shape": {"plane": {"normal": [-x, -y, 0]}}, "position": [0.7 * x, 0.7 * y, 0]});
    let mut bodies = [[1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0]].map(wall).to_vec();
    bodies.push(floor());
    let materials = json!({"default": {"mu": 0.6, "restitution": 0.3}});
    let pile = finished(&scene(
        json!({"step": 0.005, "duration": 2.5, "materials": materials, "bodies": bodies, "fills": [fill]}),
    ));
    assert!(
        pile.warnings().is_empty() && pile.records().iter().all(|record| record.converged),
        "{:?}",
        pile.warnings()
    );
    let weight = G * pile.bodies().iter().map(|body| body.mass()).sum::<f64>();
    let mean = pile.records()[450..].iter().map(|record| record.container_force[2]).sum::<f64>() / 50.0;
    assert_near(-mean / weight, 1.0, 0.01);
    assert!(total(&pile, |record| record.substeps) < 3 * 500);
}

#[test]
fn a_gas_of_elastic_grains_keeps_its_energy() {
    let wall = |side: usize| {
        let (mut normal, mut position, sign) = ([0.0; 3], [0.0; 3], [1.0, -1.0][side % 2]);
        (normal[side / 2], position[side / 2]) = (sign, 0.5 - 0.5 * sign);
        json!({"shape": {"plane": {"normal": normal}}, "position": position})
    };
    let grain = |index: usize| {
        let position = [1, 5, 25].map(|stride| 0.1 + 0.2 * (index / stride % 5) as f64);
        let velocity = [1.0, 2.3, 3.7].map(|rate| 1.5 * (rate * index as f64).sin());
        json!({"shape": sphere(0.04), "position": position, "velocity": velocity})
    };
    let materials = json!({"default": {"mu": 0, "restitution": 1}});
    // Of the few, some are grains and some are followed.
    for (count, gravity) in [(125, 0.0), (125, -G), (30, -G)] {
        let bodies: Vec<Value> = (0..count).map(grain).chain((0..6).map(wall)).collect();
        let gas = finished(&scene(
            json!({"step": 0.01, "duration": 2, "gravity": [0, 0, gravity], "materials": materials, "bodies": bodies}),
        ));
        assert_near(last(&gas).energy / gas.records()[0].energy, 1.0, 0.005);
    }
}

/// These problems go to an interior point, whose impulses are never quite 0.
#[test]
fn a_row_of_dominoes_falls_without_a_warning() {
    let domino = |at: i32| json!({"shape": {"box": {"size": [0.02, 0.1, 0.2]}}, "position": [0.1 * f64::from(at), 0, 0.1]});
    let mut bodies: Vec<Value> = (0..12).map(domino).chain([floor()]).collect();
    (bodies[0]["velocity"], bodies[0]["angular_velocity"]) = (json!([0.6, 0, 0]), json!([0, 6, 0]));
    let row = finished(&scene(
        json!({"step": 0.01, "duration": 0.6, "materials": {"default": {"mu": 0.4}}, "bodies": bodies}),
    ));
    assert!(row.warnings().is_empty() && row.positions()[3][2] < 0.08);
    assert!(total(&row, |record| record.rejected) < total(&row, |record| record.substeps));
}
