//! The trapezoidal scheme, and steps at velocity level.

use super::*;

#[test]
fn the_trapezoidal_scheme_throws_and_brakes_exactly() {
    let ball = json!({"shape": sphere(0.1), "velocity": [1, 0, 5]});
    for record in
        finished(&fixed_scene(json!({"scheme": "trapezoidal", "step": 0.1, "bodies": [ball]}))).records()
    {
        assert_near(record.position[2], 5.0 * record.time - 0.5 * G * record.time.powi(2), 1e-12);
    }
    for record in built_in("incline-from-rest", &[("scheme", "trapezoidal"), ("step", "0.05"), FIXED]) {
        assert_near(record.position[0], 0.5 * record.velocity[0] * record.time, 1e-7);
    }
}

#[test]
fn the_trapezoidal_scheme_is_of_second_order_and_eulers_of_first() {
    let spring = r#"[{"bodies": ["world", "bob"], "anchors": [[2, 0, 0], [0.8, 0, -0.5]], "stiffness": 5, "damping": 0.5}]"#;
    for (scheme, order) in [("euler", 1.0), ("trapezoidal", 2.0)] {
        let [coarse, middle, fine] = ["0.002", "0.001", "0.0005"].map(|step| {
            let changes = [
                ("scheme", scheme),
                FIXED,
                ("step", step),
                ("angle", "60"),
                ("duration", "0.8"),
                ("springs", spring),
                ("tol", "1e-12"),
            ];
            built_in("pendulum", &changes).last().unwrap().position[0]
        });
        assert_near(((coarse - middle) / (middle - fine)).log2(), order, 0.15);
    }
}

#[test]
fn the_trapezoidal_scheme_keeps_a_stiff_springs_energy_and_lands_without_a_bounce() {
    let spring = json!({"bodies": ["world", "a"], "anchors": [[-1, 0, 0], [0.01, 0, 0]], "rest_length": 1, "stiffness": 1e5});
    let body = json!({"name": "a", "shape": sphere(0.1), "mass": 1, "position": [0.01, 0, 0]});
    let fields = json!({"scheme": "trapezoidal", "step": 0.02, "gravity": [0, 0, 0], "bodies": [body], "springs": [spring]});
    let simulation = finished(&fixed_scene(fields));
    simulation.records().iter().for_each(|record| assert_near(record.energy, 5.0, 1e-4));
    assert_eq!(simulation.warnings(), []);

    let bodies = json!([{"shape": sphere(0.1), "position": [0, 0, 1]}, floor()]);
    let dropped = finished(&fixed_scene(json!({"scheme": "trapezoidal", "step": 0.01, "bodies": bodies})));
    assert!(
        dropped.records().iter().all(|record| record.velocity[2] < 1e-6 && record.position[2] > 0.1 - 1e-8)
    );
    assert_near(last(&dropped).position[2], 0.1, 1e-8);
}

#[test]
fn at_velocity_level_only_closed_contacts_are_posed_and_b_is_zero() {
    let bodies = json!([{"shape": sphere(0.1), "position": [0, 0, 0.2], "velocity": [2, 0, 0]}, floor()]);
    let mut simulation =
        Simulation::new(&scene(json!({"level": "velocity", "model": "coulomb", "bodies": bodies}))).unwrap();
    while !simulation.is_finished() {
        let (problem, gap) = (simulation.problem().unwrap(), simulation.positions()[0][2] - 0.1);
        assert!(problem.b().unwrap().iter().all(|&offset| offset == 0.0));
        assert!(gap < 0.002 || problem.rows() == 0);
        simulation.step().unwrap();
    }
    assert_near(last(&simulation).velocity[0], 10.0 / 7.0, 1e-6);
    assert_near(last(&simulation).position[2], 0.1, 0.002);
}

#[test]
fn at_velocity_level_a_ball_that_skips_a_plate_is_told_of() {
    let bodies = json!([
        {"shape": sphere(0.01), "position": [0, 0, 1], "velocity": [0, 0, -300]},
        {"shape": {"box": {"size": [1, 1, 0.002]}}, "fixed": true},
    ]);
    let simulation = finished(&scene(json!({"level": "velocity", "duration": 0.02, "bodies": bodies})));
    assert!(simulation.warnings()[0].to_string().contains("misses that of body 0 and body 1"));
}

#[test]
fn a_solver_of_the_users_takes_the_place_of_the_scenes() {
    let scene = ccp_dynamics::Scene::open("ball-on-plane", &[("duration", "0.5")]).unwrap();
    let mut simulation = Simulation::new(&scene).unwrap();
    simulation.set_solver(Box::new(ccp_solvers::Apgd::default()));
    assert_eq!(simulation.step().unwrap().solution().solver(), "apgd");
    // The ball rolls, which it does under the scene's model and tolerance.
    assert_near(simulation.run().unwrap().last().unwrap().velocity[0], 10.0 / 7.0, 1e-6);
    assert!(largest(simulation.records(), |record| record.velocity[2].abs()) < 1e-6);
}
