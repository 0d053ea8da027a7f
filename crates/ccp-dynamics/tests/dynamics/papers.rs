//! The built-in scenes against the papers' closed forms.

use super::*;

/// Those scenes' time step, which bounds the error of an event's time.
const STEP: f64 = 0.0025;

fn first_time(records: &[Record], holds: impl Fn(&Record) -> bool) -> f64 {
    records.iter().find(|record| holds(record)).unwrap().time
}

#[test]
fn the_ball_rolls_from_0_291_s_and_stays_on_the_floor() {
    let run = built_in("ball-on-plane", &[]);
    assert!(run.iter().all(|record| record.converged));
    assert_near(first_time(&run, |r| (r.velocity[0] - r.angular_velocity[1]).abs() < 1e-6), 0.291, STEP);
    assert_near(run.last().unwrap().velocity[0], 10.0 / 7.0, 1e-6);
    assert!(largest(&run, |record| (record.position[2] - 1.0).abs()) < 1e-8);
}

#[test]
fn the_relaxed_ball_lifts_off_and_reaches_the_same_speed() {
    let run = built_in("ball-on-plane", &[("model", "relaxed")]);
    assert!(run[0].velocity[2] > 0.3 && largest(&run, |record| record.position[2]) > 1.005);
    assert_near(run.last().unwrap().velocity[0], 10.0 / 7.0, 1e-6);
    assert_near(run.last().unwrap().position[2], 1.0, 1e-8);
}

#[test]
fn the_planar_ball_poses_the_problem_of_melanz_et_al() {
    let mut simulation = Simulation::new(&Scene::open("planar-ball", &[FIXED]).unwrap()).unwrap();
    let problem = simulation.problem().unwrap();
    let impulses = simulation.step().unwrap().solution().impulses().to_vec();
    let found = [problem.diagonal(), problem.r(), &impulses].concat();
    for (found, expected) in found.into_iter().zip([1.0, 3.5, -0.0981, 2.0, 0.0981, -0.01962]) {
        assert_near(found, expected, 1e-7);
    }
}

#[test]
fn boxes_stop_when_coulomb_says() {
    for (name, stop) in [("box-on-plane", 0.680), ("incline-to-rest", 1.683)] {
        let run = built_in(name, &[]);
        assert!(run.iter().all(|record| record.converged && record.contacts == 4));
        assert_near(first_time(&run, |record| length(record.velocity) < 1e-6), stop, STEP);
        assert!(length(run.last().unwrap().velocity) < 1e-6);
    }
}

#[test]
fn the_box_on_65_degrees_accelerates_at_8_062() {
    for record in built_in("incline-from-rest", &[]) {
        assert_near(record.velocity[0] / record.time, 8.062, 1e-3);
    }
}

#[test]
fn every_solver_form_and_friction_set_steps_the_box() {
    let choices =
        [("solver", "pgs"), ("solver", "apgd"), ("solver", "clarabel"), ("solver", "clarabel:form=primal")];
    let sets = ["pyramid", "polygon:8", "cylinder", "box"].map(|set| ("friction", set));
    for choice in choices.into_iter().chain(sets) {
        let last = *built_in("box-on-plane", &[choice, ("duration", "0.1"), ("tol", "1e-6")]).last().unwrap();
        assert!((last.velocity[0] - (2.0 - 0.3 * G * 0.1)).abs() < 1e-3, "{choice:?}: {last:?}");
    }
    assert_near(built_in("box-on-plane", &[("friction", "none")]).last().unwrap().velocity[0], 2.0, 1e-9);
}

#[test]
fn a_settled_pile_presses_with_its_weight() {
    let pile = built_in("fill", &[("count", "64"), ("duration", "12")]);
    assert_near(-pile.last().unwrap().container_force[2] / (64.0 * G), 1.0, 1e-3);
    let pressed = built_in("compaction", &[("count", "27"), ("step", "0.01"), ("duration", "8")]);
    assert_near(-pressed.last().unwrap().container_force[2] / (5.0 * 27.0 * G), 1.0, 1e-3);
}

#[test]
fn stacks_stand() {
    let boxes = [("duration", "2")];
    let prisms = [("duration", "0.5"), ("sides", "6"), ("twist", "17"), ("count", "8")];
    for (changes, count) in [(&boxes[..], 20.0), (&prisms[..], 8.0)] {
        let run = built_in("stack", changes);
        let (first, last) = (run[0], *run.last().unwrap());
        assert!(length([0, 1, 2].map(|axis| last.position[axis] - first.position[axis])) < 1e-5, "{last:?}");
        assert_near(last.position[2], count - 0.5, 1e-5);
        assert_near(last.container_force[2], -count * G, 1e-3);
    }
}

#[test]
fn the_shaker_stays_within_0_2_percent_of_a_diameter() {
    let run = built_in("shaker", &[]);
    assert!(largest(&run, |record| record.contacts as f64) > 600.0);
    let deepest = largest(&run, |record| record.penetration);
    assert!(deepest <= 0.002 * 0.02, "{deepest}");
}

#[test]
fn pebbles_drain_return_and_stay_in_the_reactor() {
    let simulation = finished(&Scene::open("pebble-bed", &[("count", "400"), ("duration", "1")]).unwrap());
    assert!(simulation.records().iter().map(|record| record.refilled).sum::<usize>() > 100);
    assert!(largest(simulation.records(), |record| record.penetration) < 0.003);
    for [x, y, z] in simulation.bodies()[1..].iter().map(|pebble| pebble.position()) {
        assert!(z >= -0.12 && (z < 0.0 || x.hypot(y) < 0.181), "{x} {y} {z}");
    }
}

#[test]
fn a_particle_slides_its_braking_distance() {
    let last = *built_in("sliding-particle", &[("step", "0.001")]).last().unwrap();
    assert_near(last.position[0], 9.0 / (2.0 * 0.3 * G), 2e-3);
    assert_eq!(last.angular_velocity, [0.0; 3]);
}

#[test]
fn painleves_rod_gets_an_impulse_without_a_collision() {
    let force =
        |changes: &[(&str, &str)]| built_in("painleve", &[changes, &[FIXED]].concat())[0].container_force[1];
    // The first step's impulse is finite however short the step, so its force grows as 1/h.
    assert_near(
        force(&[("step", "1e-4"), ("duration", "1e-4")]) / force(&[("step", "1e-3"), ("duration", "1e-3")]),
        10.0,
        0.1,
    );
    assert!(force(&[("step", "1e-4"), ("duration", "1e-4"), ("mu", "0.1")]).abs() < G);
}

#[test]
fn every_scene_runs_and_is_a_scene_file() {
    for (name, _) in Scene::built_in() {
        let has_many = Scene::parameters(name).iter().any(|&(key, value)| key == "count" && value > 50.0);
        let scene = Scene::open(name, if has_many { &[("count", "50")] } else { &[] }).unwrap();
        assert_eq!(Scene::from_json(&scene.to_json(), &[]).unwrap(), scene, "{name}");
        let mut simulation = Simulation::new(&scene).unwrap();
        let size = simulation.bodies().iter().map(|body| body.radius()).fold(1e-3, f64::max);
        for _ in 0..10 {
            let record = *simulation.step().unwrap().record();
            assert!(
                record.penetration < 0.01 * size && (record.converged || scene.has_budget()),
                "{name}: {record:?}"
            );
        }
    }
}

#[test]
fn shaking_lifts_the_large_disc() {
    let run = finished(
        &Scene::open("segregation", &[("solver", "apgs"), ("tol", "0"), ("max_iter", "60")]).unwrap(),
    );
    let heights: Vec<f64> =
        run.bodies().iter().filter(|body| body.is_free()).map(|body| body.position()[1]).collect();
    let below = heights.iter().filter(|&&height| height < heights[0]).count();
    assert!(heights.len() == 270 && below > 135, "{below} discs are below it");
}

#[test]
fn a_masonry_tower_on_still_ground_stands() {
    let changes = [("count", "48"), ("amplitude", "0"), ("duration", "0.1")];
    let run = finished(&Scene::open("masonry-tower", &changes).unwrap());
    assert_near(last(&run).position[2], 3.5 * 0.15, 1e-5);
    assert_near(-last(&run).container_force[2] / (48.0 * run.bodies()[0].mass() * G), 1.0, 1e-3);
}
