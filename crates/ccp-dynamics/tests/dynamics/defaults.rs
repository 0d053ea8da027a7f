//! Scenes that a fixed step gets wrong: each is right with no option, to 1% and its energy to 0.5%, and warns of nothing.

use std::f64::consts::PI;

use super::*;

/// A body that stays down lifts by less, in metres.
const LIFT: f64 = 1e-4;

fn by_default(name: &str, changes: &[(&str, &str)]) -> Simulation {
    let path = format!("{}/tests/dynamics/{name}.json", env!("CARGO_MANIFEST_DIR"));
    let simulation = finished(&Scene::open(path, changes).unwrap());
    assert_eq!(simulation.warnings(), [], "{name} {changes:?}");
    assert!(simulation.records().iter().all(|record| record.converged), "{name} {changes:?}");
    simulation
}

fn sample(name: &str) -> Simulation {
    by_default(&format!("defaults/{name}"), &[])
}

#[track_caller]
fn assert_right(found: f64, expected: f64) {
    assert_near(found, expected, 0.01 * expected.abs());
}

#[track_caller]
fn assert_keeps_energy(simulation: &Simulation) {
    let first = simulation.records()[0].energy;
    assert!(largest(simulation.records(), |record| (record.energy / first - 1.0).abs()) < 0.005);
}

fn strays_from(simulation: &Simulation, height: f64) -> f64 {
    largest(simulation.records(), |record| (record.position[2] - height).abs())
}

#[test]
fn a_sliding_box_and_a_spinning_ball_stay_on_the_floor() {
    let (slide, slot, wheel) = (sample("slide"), sample("slot"), sample("wheel"));
    assert_right(last(&slide).position[0], 100.0 / G);
    assert_right(last(&slot).position[0], 2.0 / (0.3 * G));
    assert_right(last(&wheel).velocity[0], 60.0 / 7.0);
    assert!(strays_from(&slide, 0.05).max(strays_from(&slot, 0.1)).max(strays_from(&wheel, 0.3)) < LIFT);
}

#[test]
fn a_spring_keeps_its_swing_and_its_phase() {
    let spring = sample("spring");
    assert!(
        largest(spring.records(), |record| (record.position[0] - 1.0 - 0.1 * (10.0 * record.time).sin())
            .abs())
            < 1e-3
    );
    assert_keeps_energy(&spring);
}

#[test]
fn a_rocking_block_loses_what_housner_says() {
    for (width, step) in [(0.25_f64, "0.01"), (0.25, "0.1"), (0.4, "0.02")] {
        let (tilt, reach) = (0.8 * width.atan(), 0.5 * width.hypot(1.0));
        let (size, degrees) = (json!([width, 0.5, 1]).to_string(), tilt.to_degrees().to_string());
        let height = (reach * (width.atan() - tilt).cos()).to_string();
        let changes = [
            ("step", step),
            ("bodies.0.shape.box.size", &size),
            ("bodies.0.rotation.degrees", &degrees),
            ("bodies.0.position.2", &height),
        ];
        let simulation = by_default("defaults/housner", &changes);
        let at_rest = simulation.bodies()[0].mass() * G * 0.5;
        let kept = (1.0 - 1.5 * width.atan().sin().powi(2)).powi(2);
        let hits: Vec<_> =
            simulation.records().windows(2).filter(|pair| pair[1].impacts == 1).take(4).collect();
        assert_eq!(hits.len(), 4);
        hits.iter().for_each(|pair| {
            assert_near((pair[1].energy - at_rest) / (pair[0].energy - at_rest), kept, 0.003)
        });
    }
}

#[test]
fn a_blow_runs_through_a_cradle_of_any_length_with_or_without_gaps() {
    assert_right(by_default("faults/cradle", &[]).velocities()[4][0], 2.0);
    for (count, pitch) in [(5, 0.1), (40, 0.101), (40, 0.1)] {
        let mut bodies =
            vec![json!({"shape": sphere(0.05), "position": [-0.2, 0, 0], "velocity": [2, 0, 0]})];
        bodies.extend(
            (1..count).map(|at| json!({"shape": sphere(0.05), "position": [pitch * f64::from(at), 0, 0]})),
        );
        let materials = json!({"default": {"mu": 0, "restitution": 1}});
        let fields = json!({"step": 0.01, "gravity": [0, 0, 0], "materials": materials, "bodies": bodies});
        let mut speeds = finished(&scene(fields)).velocities();
        assert_near(speeds.pop().unwrap()[0], 2.0, 1e-4);
        assert!(speeds.into_iter().all(|velocity| length(velocity) < 1e-4), "{count} {pitch}");
    }
}

#[test]
fn no_impact_gains_energy() {
    let shapes = [
        r#"{"box": {"size": [0.2, 0.2, 0.2]}}"#,
        r#"{"capsule": {"radius": 0.02, "length": 0.4}}"#,
        r#"{"cylinder": {"radius": 0.1, "length": 0.05}}"#,
        r#"{"ellipsoid": {"radii": [0.2, 0.1, 0.05]}}"#,
    ];
    for (shape, mu) in shapes.into_iter().flat_map(|shape| ["0.2", "0.5", "1.5"].map(|mu| (shape, mu))) {
        let simulation =
            by_default("defaults/bounce-box", &[("bodies.0.shape", shape), ("mu", mu), ("duration", "3")]);
        let run = simulation.records();
        assert!(run.iter().any(|record| record.impacts > 0));
        let gain = run.windows(2).map(|pair| pair[1].energy - pair[0].energy).fold(0.0, f64::max);
        assert!(gain < 1e-5 * run[0].energy, "{shape} {mu}: {gain}");
    }
    // A fixed step's energy is off by the half step that its velocities lag.
    let fixed = by_default("defaults/bounce-box", &[("accuracy", "0")]);
    assert!(largest(fixed.records(), |record| record.energy) < 1.005 * fixed.records()[0].energy);
}

#[test]
fn curved_bodies_roll_without_gaining_energy() {
    let slab = r#"{"shape": {"box": {"size": [20, 20, 0.2]}}, "position": [0, 0, -0.1], "fixed": true}"#;
    for changes in [&[][..], &[("bodies.1", slab), ("scheme", "trapezoidal"), ("duration", "2")]] {
        let disc = by_default("defaults/euler-disc", changes);
        assert!(strays_from(&disc, 0.021732) < 1e-5);
        assert_keeps_energy(&disc);
        let ellipsoid = by_default("defaults/rocking-ellipsoid", changes);
        assert!(largest(ellipsoid.records(), |record| record.position[2]) < 0.12393 + 1e-5);
        assert_keeps_energy(&ellipsoid);
    }
}

#[test]
fn no_false_overlap_throws_a_cylinder_or_a_hull() {
    let (cylinder, hulls) =
        (by_default("defaults/cylinder-on-box", &[("duration", "2")]), sample("touching-hulls"));
    assert_right(last(&cylinder).velocity[0], 2.0);
    assert!(strays_from(&cylinder, 0.1) < LIFT);
    assert!(largest(hulls.records(), |record| record.kinetic_energy + record.penetration) < 1e-12);
}

#[test]
fn an_arm_rests_at_its_limit_on_data_that_is_only_rounding() {
    for changes in [&[][..], &[("accuracy", "0")], &[("tol", "1e-8")]] {
        let arm = by_default("defaults/rest-at-limit", changes);
        assert_near(arm.joint_positions()[0], 0.5, 1e-6);
        assert_near(arm.joint_speeds()[0], 0.0, 1e-6);
    }
}

#[test]
fn closed_loops_turn() {
    for changes in [&[("duration", "2.5")][..], &[("duration", "2.5"), ("accuracy", "0")]] {
        let linkage = by_default("defaults/spherical-four-bar", changes);
        assert_near(linkage.joint_positions()[0], 7.5, 1e-4);
        assert!(largest(linkage.records(), |record| record.joint_error) < 1e-4);
        let door = by_default("defaults/rounded-hinge-axes", changes);
        assert_near(length(last(&door).angular_velocity), 2.0, 1e-3);
    }
}

/// A parallelogram with any number of cranks, in a tilted plane, swings as a simple pendulum.
#[test]
fn a_redundant_linkage_typed_to_five_digits_swings() {
    let (across, axis) = ([0.6_f64.cos(), 0.6_f64.sin(), 0.0], [-0.6_f64.sin(), 0.6_f64.cos(), 0.0]);
    let typed = |point: [f64; 3]| point.map(|entry| format!("{entry:.4e}").parse::<f64>().unwrap());
    let at = |along: f64, down: f64| typed([1.0 + across[0] * along, 2.0 + across[1] * along, 3.0 - down]);
    let (sin, cos) = 0.2_f64.sin_cos();
    for (cranks, pitch) in [(3, 0.7), (8, 0.7), (41, 0.1), (100, 0.1)] {
        let centre = at(0.5 * pitch * f64::from(cranks - 1) + sin, cos);
        let mut bodies = vec![json!({"name": "bar", "shape": sphere(0.1), "mass": 100, "position": centre})];
        let mut joints = Vec::new();
        for crank in 0..cranks {
            let (name, along) = (format!("crank {crank}"), pitch * f64::from(crank));
            bodies.push(json!({"name": name, "shape": sphere(0.04), "mass": 0.01, "position": at(along + 0.5 * sin, 0.5 * cos)}));
            for (other, anchor) in [("world", at(along, 0.0)), ("bar", at(along + sin, cos))] {
                joints.push(
                    json!({"kind": "revolute", "bodies": [other, name], "anchor": anchor, "axis": typed(axis)}),
                );
            }
        }
        let period = 2.0 * PI / G.sqrt() * (1.0 + 0.04 / 16.0);
        let fields =
            json!({"step": period / 200.0, "duration": 1.5 * period, "bodies": bodies, "joints": joints});
        let simulation = finished(&scene(fields));
        assert!(
            simulation.warnings().is_empty() && simulation.records().iter().all(|record| record.converged)
        );
        assert_right(simulation.joint_positions()[0].abs(), 0.4);
    }
}

/// A long bar on two light cranks, which turn while it does not.
#[test]
fn light_links_that_turn_unlike_each_other_damp_no_swing() {
    let (sin, cos) = 0.2_f64.sin_cos();
    let mut bodies =
        vec![json!({"name": "bar", "shape": sphere(0.1), "mass": 100, "position": [10.0 + sin, -cos, 0]})];
    let mut joints = Vec::new();
    for (name, x) in [("left", 0.0), ("right", 20.0)] {
        bodies.push(json!({"name": name, "shape": sphere(0.01), "mass": 0.001, "position": [x + 0.5 * sin, -0.5 * cos, 0]}));
        joints.push(json!({"kind": "revolute", "bodies": ["world", name], "anchor": [x, 0, 0]}));
        joints.push(json!({"kind": "revolute", "bodies": ["bar", name], "anchor": [x + sin, -cos, 0]}));
    }
    let period = 2.0 * PI / G.sqrt() * (1.0 + 0.04 / 16.0);
    let swing = finished(&scene(
        json!({"planar": true, "step": period / 40.0, "duration": period, "bodies": bodies, "joints": joints}),
    ));
    assert_right(last(&swing).position[0] - 10.0, sin);
}

/// The kinks snap straight and then quiver. That must neither grow nor brake the weight, which is back after a period.
#[test]
fn a_heavy_weight_swings_on_a_light_chain_or_string_with_kinks() {
    let knot = |at: i32| {
        [0.05 * f64::from(at) + 0.003 * f64::from(at % 2), 0.003 * f64::from(at % 3), -0.085 * f64::from(at)]
    };
    let name = |at: i32| if at == 0 { "world".to_owned() } else { at.to_string() };
    let body = |at: i32, mass: f64, position: [f64; 3]| json!({"name": name(at), "shape": sphere(0.005), "mass": mass, "position": position});
    let middle = |at: i32| std::array::from_fn(|axis| 0.5 * (knot(at - 1)[axis] + knot(at)[axis]));
    let pin = |at: i32| json!({"kind": "spherical", "bodies": [name(at), name(at + 1)], "anchor": knot(at)});
    let rod = |at: i32| json!({"kind": "distance", "bodies": [name(at), name(at + 1)], "anchors": [knot(at), knot(at + 1)]});
    let chain: [Vec<Value>; 2] = [
        [body(11, 100.0, knot(10))]
            .into_iter()
            .chain((1..=10).map(|at| body(at, 1e-4, middle(at))))
            .collect(),
        (0..=10).map(pin).collect(),
    ];
    let string: [Vec<Value>; 2] = [
        [body(10, 100.0, knot(10))].into_iter().chain((1..10).map(|at| body(at, 1e-4, knot(at)))).collect(),
        (0..10).map(rod).collect(),
    ];
    for [bodies, joints] in [chain, string] {
        let swing =
            finished(&scene(json!({"step": 0.02, "duration": 2.1, "bodies": bodies, "joints": joints})));
        assert_eq!(swing.warnings(), []);
        assert_right(largest(&swing.records()[50..], |record| record.position[0]), 0.5);
    }
}

/// A cantilever of rods has no spare one, however long and flat. Its top chord bears the weight's moment over its height.
#[test]
fn a_slender_truss_keeps_every_rod() {
    for (bays, height) in [(99, 1.0), (60, 0.1), (200, 0.5)] {
        let place = |(bay, level): (i32, i32)| [f64::from(bay), height * f64::from(level), 0.0];
        let name = |node: (i32, i32)| if node.0 == 0 { "world".to_owned() } else { format!("{node:?}") };
        let nodes = (1..=bays).flat_map(|bay| [(bay, 0), (bay, 1)]);
        let body =
            |node| json!({"name": name(node), "shape": sphere(0.01), "mass": 1, "position": place(node)});
        let rods = (1..=bays).flat_map(|bay| {
            [
                [(bay - 1, 1), (bay, 1)],
                [(bay - 1, 0), (bay, 0)],
                [(bay - 1, 0), (bay, 1)],
                [(bay, 0), (bay, 1)],
            ]
        });
        let rod =
            |ends: [_; 2]| json!({"kind": "distance", "bodies": ends.map(name), "anchors": ends.map(place)});
        let (bodies, joints): (Vec<_>, Vec<_>) = (nodes.map(body).collect(), rods.map(rod).collect());
        let truss = finished(&scene(
            json!({"planar": true, "step": 0.02, "duration": 0.1, "bodies": bodies, "joints": joints}),
        ));
        assert_near(truss.positions()[2 * bays as usize - 1][1], height, 1e-6);
        assert_right(-truss.joint_reactions()[0].force[0], G * f64::from(bays * (bays + 1)) / height);
    }
}

#[test]
fn a_long_cradle_passes_on_as_many_balls_as_hit_it() {
    for (count, running, pitch) in [(30, 5, 0.1), (30, 5, 0.101), (50, 20, 0.1)] {
        let ball = |at: usize| {
            let speed = f64::from(at < running);
            json!({"shape": sphere(0.05), "position": [pitch * at as f64 - 0.05 * speed, 0, 0], "velocity": [speed, 0, 0]})
        };
        let bodies: Vec<Value> = (0..count).map(ball).collect();
        let materials = json!({"default": {"mu": 0, "restitution": 1}});
        let fields = json!({"step": 0.01, "duration": 0.2, "gravity": [0, 0, 0], "materials": materials, "bodies": bodies});
        for (at, velocity) in finished(&scene(fields)).velocities().into_iter().take(count).enumerate() {
            assert_near(velocity[0], f64::from(at >= count - running), 1e-3);
        }
    }
}

#[test]
fn a_rope_falls_alike_beside_any_number_of_other_bodies() {
    let along = |at: f64| [0.1 * at, 0.0, 0.1 + 0.01 * at];
    let link = |at: i32| json!({"name": at.to_string(), "shape": sphere(0.03), "position": along(at.into())});
    let joint = |at: i32| json!({"kind": "spherical", "bodies": [at.to_string(), (at + 1).to_string()], "anchor": along(f64::from(at) + 0.5)});
    let [alone, among_others] = [0, 60].map(|others| {
        let other = |at: i32| json!({"shape": sphere(0.03), "position": [at, 5, 5]});
        let bodies: Vec<Value> = (0..12).map(link).chain((0..others).map(other)).chain([floor()]).collect();
        let joints: Vec<Value> = (0..11).map(joint).collect();
        last(&finished(&scene(json!({"step": 0.01, "duration": 0.4, "bodies": bodies, "joints": joints}))))
            .position[0]
    });
    assert_right(among_others, alone);
}

/// Each block swings about where its spring balances the friction, and so stops 2μg/ω² short in each half period.
#[test]
fn many_blocks_on_springs_swing_as_one_does() {
    let (stiffness, mu, stretch) = (1000.0_f64, 0.1, 0.02);
    let place = |at: i32, x: f64| [x, f64::from(at), 0.01];
    let block = |at: i32| json!({"name": at.to_string(), "shape": {"box": {"size": [0.2, 0.2, 0.02]}}, "mass": 1, "position": place(at, 1.0 + stretch)});
    let spring = |at: i32| json!({"bodies": ["world", at.to_string()], "anchors": [place(at, 0.0), place(at, 1.0 + stretch)], "stiffness": stiffness, "rest_length": 1});
    let (bodies, springs): (Vec<_>, Vec<_>) =
        ((0..70).map(block).chain([floor()]).collect(), (0..70).map(spring).collect());
    let half = PI / stiffness.sqrt();
    let blocks = finished(&scene(
        json!({"step": 0.5 * half, "duration": 2.5 * half, "materials": {"default": {"mu": mu}}, "bodies": bodies, "springs": springs}),
    ));
    let offset = mu * G / stiffness;
    assert_right(blocks.records()[3].position[0] - 1.0, stretch - 4.0 * offset);
    assert_near(last(&blocks).position[0] - 1.0, offset, 0.01 * stretch);
}

#[test]
fn a_silo_settles_and_its_floor_and_wall_carry_its_weight() {
    let silo = sample("silo");
    let weight = G * silo.bodies().iter().map(|body| body.mass()).sum::<f64>();
    assert_eq!([2, 8].map(|column| silo.force_columns()[column].clone()), ["floor_fz", "wall_fz"]);
    for row in 550..600 {
        assert_right(-silo.forces(row)[2] - silo.forces(row)[8], weight);
        assert!(silo.records()[row].kinetic_energy < 1e-4);
    }
    // It is not divided for every grain's impact.
    assert!(silo.records().iter().map(|record| record.solves).sum::<usize>() < 2 * 600);
}

#[test]
fn the_container_comes_to_carry_a_heavy_slab() {
    let run = built_in("compaction", &[]);
    run[run.len() - 100..].iter().for_each(|record| assert_right(-record.container_force[2], 5000.0 * G));
}
