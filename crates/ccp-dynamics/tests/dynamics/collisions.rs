//! Shapes, materials, impacts and what they conserve.

use super::*;

/// Each shape, and the height of its origin when it lies as given.
fn shapes() -> Vec<(Value, f64)> {
    let on_side = |shape: Value| json!({"shape": shape, "rotation": {"axis": [1, 0, 0], "degrees": 90}});
    let ball_at = |x: f64, y: f64| json!({"shape": {"sphere": {"radius": 0.2}}, "position": [x, y, 0]});
    let wedge = [[0.5, 0.0, -0.2], [-0.25, 0.4, -0.2], [-0.25, -0.4, -0.2], [0.0, 0.0, 0.4]];
    vec![
        (json!({"sphere": {"radius": 0.4}}), 0.4),
        (json!({"box": {"size": [0.8, 0.6, 0.5]}}), 0.25),
        (json!({"cylinder": {"radius": 0.4, "length": 0.6}}), 0.3),
        (json!({"ellipsoid": {"radii": [0.5, 0.4, 0.3]}}), 0.3),
        (json!({"hull": {"points": wedge}}), 0.2),
        (json!({"compound": {"parts": [on_side(json!({"capsule": {"radius": 0.2, "length": 0.6}}))]}}), 0.2),
        (json!({"compound": {"parts": [on_side(json!({"cylinder": {"radius": 0.3, "length": 0.8}}))]}}), 0.3),
        (json!({"compound": {"parts": [ball_at(0.4, 0.0), ball_at(-0.2, 0.35), ball_at(-0.2, -0.35)]}}), 0.2),
    ]
}

#[test]
fn every_shape_comes_to_rest_on_a_plane_a_box_and_a_cylinder() {
    let table = |shape: Value| json!({"shape": shape, "fixed": true, "position": [0.1, 0.2, -0.5]});
    let tables =
        [table(json!({"box": {"size": [4, 4, 1]}})), table(json!({"cylinder": {"radius": 2, "length": 1}}))];
    for ground in tables.into_iter().chain([floor()]) {
        for (shape, height) in shapes() {
            let body = json!({"shape": shape, "mass": 2, "position": [0, 0, height + 0.1]});
            let mut simulation =
                Simulation::new(&scene(json!({"step": 0.01, "duration": 0.4, "bodies": [body, ground]})))
                    .unwrap();
            let start = simulation.bodies()[0].position()[2];
            let last = *simulation.run().unwrap().last().unwrap();
            let rests = (start - last.position[2] - 0.1).abs() < 1e-5 && length(last.velocity) < 1e-3;
            assert!(
                rests && (last.container_force[2] + 2.0 * G).abs() < 1e-3,
                "{shape} on {ground}: {last:?}"
            );
        }
    }
}

fn momenta(simulation: &Simulation) -> [f64; 6] {
    let mut total = [0.0; 6];
    for body in simulation.bodies() {
        let (x, p) = (body.position(), body.velocity().map(|v| v * body.mass()));
        for (i, j, k) in [(0, 1, 2), (1, 2, 0), (2, 0, 1)] {
            total[i] += p[i];
            total[3 + i] += x[j] * p[k] - x[k] * p[j] + body.angular_momentum()[i];
        }
    }
    total
}

#[test]
fn any_two_shapes_collide_and_keep_their_momenta() {
    for (index, (first, _)) in shapes().iter().enumerate() {
        // The velocities at the end of a divided step may be foreseen, to a share of its accuracy.
        let runs =
            |(second, _): &(Value, f64)| [("0", 1e-10), ("1e-3", 1e-4)].map(|run| (second.clone(), run));
        for (second, (accuracy, tolerance)) in shapes()[index..].iter().flat_map(runs) {
            let bodies = json!([
                {"shape": first, "mass": 1, "velocity": [2, 0, 0], "angular_velocity": [1, 2, 3]},
                {"shape": second, "mass": 3, "position": [1.3, 0.1, 0.05], "angular_velocity": [-2, 0, 1]},
            ]);
            let fields = json!({"gravity": [0, 0, 0], "step": 0.005, "duration": 0.6, "model": "coulomb", "bodies": bodies});
            let mut simulation =
                Simulation::new(&Scene::from_fields(fields, &[("accuracy", accuracy)]).unwrap()).unwrap();
            let before = momenta(&simulation);
            let run = simulation.run().unwrap().to_vec();
            before
                .into_iter()
                .zip(momenta(&simulation))
                .for_each(|(before, after)| assert_near(after, before, tolerance));
            assert!(run.last().unwrap().energy < 0.95 * run[0].energy, "{first} missed {second}");
            let deepest = largest(&run, |record| record.penetration);
            assert!(deepest < 3e-3, "{first} went {deepest} into {second}");
        }
    }
}

#[test]
fn a_free_top_precesses_at_eulers_rate_and_keeps_its_energy() {
    let inertia = [[1, 0, 0], [0, 1, 0], [0, 0, 2]];
    let top = json!({"shape": {"sphere": {"radius": 1}}, "mass": 1, "inertia": inertia, "angular_velocity": [3, 0, 2]});
    let run = finished(&scene(json!({"gravity": [0, 0, 0], "bodies": [top]}))).records().to_vec();
    for record in run {
        // ω circles L = (3, 0, 4) at |L|/I₁ = 5, at a distance of 1.2.
        assert_near(record.angular_velocity[1], 1.2 * (5.0 * record.time).sin(), 1e-3);
        assert_near(record.energy, 8.5, 1e-10);
    }
}

#[test]
fn a_ball_bounces_by_its_restitution_and_comes_to_rest() {
    let ball = json!({"shape": {"sphere": {"radius": 0.1}}, "position": [0, 0, 1.1]});
    let materials = json!({"default": {"mu": 0.2, "restitution": 0.6}});
    let simulation = finished(&scene(
        json!({"step": 0.0005, "duration": 2.5, "materials": materials, "bodies": [ball, floor()]}),
    ));
    let run = simulation.records();
    assert_near(largest(&run[1000..], |record| record.position[2]) - 0.1, 0.36, 0.005);
    assert!(length(run.last().unwrap().velocity) < 1e-6);
}

#[test]
fn friction_is_the_smaller_of_two_materials_or_their_pairs() {
    for (pairs, mu) in [(json!([]), 0.1), (json!([{"materials": ["ice", "rubber"], "mu": 0.15}]), 0.15)] {
        let fields = json!({
            "model": "coulomb", "duration": 0.1, "material_pairs": pairs,
            "materials": {"ice": {"mu": 0.1}, "rubber": {"mu": 0.9}},
            "bodies": [
                {"shape": {"sphere": {"radius": 1}}, "position": [0, 0, 1], "velocity": [2, 0, 0], "material": "rubber"},
                {"shape": floor()["shape"], "material": "ice"},
            ],
        });
        assert_near(finished(&scene(fields)).records()[49].velocity[0], 2.0 - mu * G * 0.1, 1e-6);
    }
}

#[test]
fn a_prescribed_floor_carries_a_box() {
    let motion = json!({"velocity": [0.5, 0, 0], "amplitude": [0, 0, 0.01], "frequency": 2});
    let bodies = json!([
        {"shape": {"box": {"size": [1, 1, 1]}}, "position": [0, 0, 0.5]},
        {"shape": floor()["shape"], "motion": motion},
    ]);
    let simulation = finished(&scene(json!({"model": "coulomb", "bodies": bodies})));
    for record in &simulation.records()[200..] {
        assert_near(record.velocity[0], 0.5, 1e-6);
        assert_near(record.position[2], 0.5 + 0.01 * (4.0 * std::f64::consts::PI * record.time).sin(), 1e-7);
    }
}

#[test]
fn penetration_is_undone_by_the_factor_up_to_the_cap() {
    for (factor, cap, speed) in [(1.0, 100.0, 5.0), (0.2, 100.0, 1.0), (1.0, 0.3, 0.3), (0.0, 100.0, 0.0)] {
        let bodies = json!([{"shape": {"sphere": {"radius": 1}}, "position": [0, 0, 0.99]}, floor()]);
        let fields =
            json!({"duration": 0.002, "stabilization": factor, "max_recovery_speed": cap, "bodies": bodies});
        assert_near(finished(&fixed_scene(fields)).records()[0].velocity[2], speed, 1e-6);
    }
}

#[test]
fn a_fast_ball_does_not_pass_through_a_thin_plate() {
    let bodies = json!([
        {"shape": {"sphere": {"radius": 0.01}}, "position": [0, 0, 1], "velocity": [0, 0, -300]},
        {"shape": {"box": {"size": [1, 1, 0.002]}}, "fixed": true},
    ]);
    assert_near(
        finished(&scene(json!({"duration": 0.02, "bodies": bodies}))).records()[9].position[2],
        0.011,
        1e-6,
    );
}

#[test]
fn persistent_contacts_make_steps_cheap() {
    let iterations = |warm| {
        let changes =
            [("count", "5"), ("duration", "0.3"), ("solver", "pgs"), ("tol", "1e-6"), ("warm_start", warm)];
        built_in("stack", &changes)[10..].iter().map(|record| record.iterations).sum::<usize>()
    };
    assert!(3 * iterations("true") < iterations("false"));
}
