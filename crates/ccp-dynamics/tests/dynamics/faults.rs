//! Scenes on which steppers go wrong in silence, and others of their kinds: each is right, or warns.

use ccp_dynamics::WarningKind;

use super::*;

fn fault(name: &str, changes: &[(&str, &str)]) -> Simulation {
    let path = format!("{}/tests/dynamics/faults/{name}.json", env!("CARGO_MANIFEST_DIR"));
    finished(&Scene::open(path, changes).unwrap())
}

#[test]
fn a_box_slides_over_seams_and_down_a_step() {
    let turned = ("bodies.0.rotation", r#"{"axis": [0, 0, 1], "degrees": 30}"#);
    let puck = ("bodies.0.shape", r#"{"cylinder": {"radius": 0.2, "length": 0.2}}"#);
    let long = ("step", "0.01");
    for (name, changes) in [
        ("floor-seams", &[][..]),
        ("floor-seams", &[long]),
        ("floor-seams", &[long, turned]),
        ("floor-seams", &[long, puck]),
        ("floor-seams", &[long, ("bodies.0.position", "[0.3, 0, 0.1]")]),
        ("step-down", &[]),
        ("step-down", &[turned]),
    ] {
        // A fixed step brakes before it moves, and so stops half a step's travel short.
        for (accuracy, short) in [(FIXED, 0.5), (("accuracy", "1e-3"), 0.0)] {
            let simulation = fault(name, &[changes, &[accuracy]].concat());
            let (first, last) = (simulation.records()[0], last(&simulation));
            let travel = last.position[0] - first.position[0] + first.velocity[0] * first.time;
            let right = 3.1 * 3.1 / (2.0 * 0.2 * G) - short * 3.1 * first.time;
            let tolerance = if name == "step-down" { 0.03 } else { 1e-3 };
            assert!((travel - right).abs() < tolerance, "{name} {changes:?}: {travel}, not {right}");
            assert_eq!(simulation.warnings(), []);
        }
    }
}

#[test]
fn round_bodies_roll_over_seams_and_a_box_starts_from_one() {
    let wheel = r#"{"compound": {"parts": [{"shape": {"cylinder": {"radius": 0.1, "length": 0.2}},
        "rotation": {"axis": [1, 0, 0], "degrees": 90}}]}}"#;
    for shape in [r#"{"sphere": {"radius": 0.1}}"#, wheel] {
        let rolling =
            [("bodies.0.shape", shape), ("bodies.0.angular_velocity", "[0, 31, 0]"), ("step", "0.005")];
        let simulation = fault("floor-seams", &rolling);
        assert!(largest(simulation.records(), |record| record.velocity[2].abs()) < 1e-3, "{shape}");
        assert_near(last(&simulation).velocity[0], 3.1, 1e-3);
    }
    let at_seam = [("bodies.0.position", "[0.3, 0, 0.1]"), ("bodies.0.velocity", "[0, 0, 0]")];
    let pushed = [("gravity", "[2.1, 0, -10]"), ("duration", "0.5")];
    assert_near(last(&fault("floor-seams", &[at_seam, pushed].concat())).velocity[0], 0.05, 1e-4);
}

#[test]
fn a_body_that_passes_a_post_keeps_its_velocity() {
    let posts = [
        r#"{"sphere": {"radius": 0.01}}"#,
        r#"{"box": {"size": [0.02, 0.02, 0.5]}}"#,
        r#"{"cylinder": {"radius": 0.01, "length": 0.5}}"#,
        r#"{"capsule": {"radius": 0.01, "length": 0.5}}"#,
    ];
    for post in posts {
        for body in [r#"{"sphere": {"radius": 0.0135}}"#, r#"{"box": {"size": [0.027, 0.027, 0.027]}}"#] {
            for start in ["-0.53", "-0.545", "-0.515"] {
                let changes =
                    [("bodies.0.shape", body), ("bodies.1.shape", post), ("bodies.0.position.0", start)];
                assert_eq!(last(&fault("near-miss", &changes)).velocity, [5.0, 0.0, 0.0], "{changes:?}");
            }
        }
    }
}

#[test]
fn the_relaxed_model_neither_deflects_a_passing_ball_nor_trips_a_box() {
    for post in [("bodies.1.fixed", "true"), ("bodies.1.fixed", "false")] {
        let passed = fault("near-miss", &[("model", "relaxed"), ("mu", "0.5"), post]);
        assert_eq!(last(&passed).velocity, [5.0, 0.0, 0.0]);
    }
    let plane = (
        "bodies",
        r#"[{"shape": {"box": {"size": [0.4, 0.4, 0.2]}}, "velocity": [3.1, 0, 0],
        "position": [0, 0, 0.1]}, {"shape": {"plane": {"normal": [0, 0, 1]}}}]"#,
    );
    let [tiled, whole] =
        [&[][..], &[plane]].map(|floor| fault("floor-seams", &[floor, &[("model", "relaxed")]].concat()));
    assert_near(last(&tiled).position[0], last(&whole).position[0], 5e-3);
}

#[test]
fn a_ball_in_a_crowd_keeps_the_contacts_that_it_would_only_pass() {
    let posed = |neighbours: usize| {
        let places = [[0.0, 0.201, 0.0], [0.0, -0.201, 0.0], [0.0, 0.0, 0.201]];
        let mut bodies = vec![json!({"shape": sphere(0.1), "velocity": [5, 0, 0]})];
        bodies.extend(places[..neighbours].iter().map(|at| json!({"shape": sphere(0.1), "position": at})));
        let fields = json!({"step": 0.01, "duration": 0.01, "gravity": [0, 0, 0], "bodies": bodies});
        last(&finished(&Scene::from_fields(fields, &[("model", "relaxed"), ("mu", "0.5")]).unwrap())).contacts
    };
    assert_eq!([posed(2), posed(3)], [0, 3]);
}

#[test]
fn a_ball_falls_past_a_vessels_rim() {
    let funnel = json!({"shape": {"vessel": {"profile": [[0.5, 0], [2, 0.5]]}}});
    let ball = json!({"shape": sphere(0.1), "position": [0.39, 0, 0.87], "velocity": [0, 0, -30]});
    let fields = json!({"step": 0.01, "duration": 0.1, "gravity": [0, 0, 0], "bodies": [ball, funnel]});
    assert_eq!(last(&finished(&scene(fields))).velocity, [0.0, 0.0, -30.0]);
}

#[test]
fn a_glancing_ball_leaves_along_the_normal_of_the_impact() {
    for post in [r#"{"sphere": {"radius": 0.01}}"#, r#"{"cylinder": {"radius": 0.01, "length": 0.5}}"#] {
        // The normal is 30° off the path.
        let [x, y, _] =
            last(&fault("near-miss", &[("bodies.0.position.1", "0.01175"), ("bodies.1.shape", post)]))
                .velocity;
        let change = 1.8 * 5.0 * 0.75f64.sqrt();
        assert_near(x, 5.0 - change * 0.75f64.sqrt(), 0.01);
        assert_near(y, 0.5 * change, 0.01);
    }
}

#[test]
fn a_hit_knocks_no_body_through_a_wall() {
    let cube = ("bodies.0.shape", r#"{"box": {"size": [0.04, 0.04, 0.04]}}"#);
    let plane = ("bodies.2.shape", r#"{"plane": {"normal": [-1, 0, 0]}}"#);
    let budget = [("solver", "pgs"), ("tol", "0"), ("max_iter", "300")];
    let heavy = [("bodies.1.mass", "10"), ("bodies.1.velocity.0", "40")];
    for (changes, wall) in
        [(&[][..], -0.025), (&[cube], -0.025), (&budget, -0.025), (&heavy, -0.025), (&[plane], -0.02)]
    {
        let farthest = largest(fault("knocked-through-wall", changes).records(), |record| record.position[0]);
        assert!(farthest <= wall + 1e-6, "{changes:?}: {farthest}");
    }
}

#[test]
fn every_shape_turns_by_its_spin_and_a_motor_holds_its_speed() {
    let shapes = [
        r#"{"cylinder": {"radius": 0.2, "length": 0.05}}"#,
        r#"{"box": {"size": [0.1, 0.4, 0.2]}}"#,
        r#"{"sphere": {"radius": 0.2}}"#,
    ];
    let unhinged = [("joints", "[]"), ("bodies.0.angular_velocity", "[0, 0, 100]")];
    let (off_centre, tilted) = (
        ("bodies.0.position", "[0.5, 0, 0]"),
        ("bodies.0.rotation", r#"{"axis": [1, 2, 0], "degrees": 40}"#),
    );
    for (shape, (accuracy, drift)) in
        shapes.into_iter().flat_map(|shape| [(shape, ("0", 1e-6)), (shape, ("1e-3", 1e-4))])
    {
        for changes in [&[][..], &unhinged, &[off_centre], &[tilted], &[tilted, ("step", "0.002")]] {
            let simulation = fault(
                "motor-speed",
                &[changes, &[("bodies.0.shape", shape), ("accuracy", accuracy)]].concat(),
            );
            let (run, case) = (simulation.records(), format!("{shape} {changes:?}"));
            assert!(largest(run, |record| (record.angular_velocity[2] - 100.0).abs()) < 1e-4, "{case}");
            assert!(largest(&run[10..], |record| record.joint_error) < drift, "{case}");
            if !changes.contains(&tilted) {
                let [w, _, _, z] = simulation.bodies()[0].orientation();
                assert_near(z.atan2(w), 100f64.sin().atan2(100f64.cos()), 1e-6);
                assert_eq!(simulation.warnings(), [], "{case}");
            }
        }
    }
}

#[test]
fn a_free_body_keeps_its_energy_and_its_momentum_at_any_spin() {
    for spin in ["[75, 250, 50]", "[7500, 25000, 5000]", "[3e7, 1e7, -2e7]"] {
        let [first, later] = ["0.01", "2"].map(|end| {
            fault("gyroscopic-energy", &[("bodies.0.angular_velocity", spin), ("duration", end), FIXED])
        });
        assert_near(last(&later).energy / last(&first).energy, 1.0, 1e-8);
        let [before, after] = [&first, &later].map(|run| run.bodies()[0].angular_momentum());
        (0..3).for_each(|axis| assert_near(after[axis], before[axis], 1e-10 * length(before)));
        assert_eq!(later.warnings(), []);
    }
}

#[test]
fn a_light_chain_holds_a_heavy_load() {
    let swung = ("bodies.0.velocity.0", "1");
    for changes in [&[][..], &[("step", "0.01"), swung], &[("bodies.0.mass", "10000"), ("duration", "1")]] {
        let simulation = fault("hanging-chain", changes);
        let (run, late) = (simulation.records(), &simulation.records()[simulation.records().len() / 3..]);
        assert!(largest(run, |record| length(record.position)) < 1.01, "{changes:?}");
        assert!(largest(late, |record| record.velocity[0].abs()) > 0.85 * run[0].velocity[0], "{changes:?}");
        assert_eq!(simulation.warnings(), [], "{changes:?}");
    }
}

#[test]
fn a_string_of_light_beads_holds_a_heavy_load() {
    let place = |bead: usize| [0.0, 0.0, -0.1 * bead as f64];
    let name = |bead: usize| if bead == 0 { "world".into() } else { format!("bead {bead}") };
    let mut bodies: Vec<Value> = (1..=10)
        .rev()
        .map(|bead| json!({"name": name(bead), "shape": sphere(0.01), "mass": 0.01, "position": place(bead)}))
        .collect();
    (bodies[0]["mass"], bodies[0]["velocity"]) = (json!(100), json!([0.5, 0, 0]));
    let joints: Vec<Value> = (0..10)
        .map(|at| json!({"kind": "distance", "bodies": [name(at), name(at + 1)], "anchors": [place(at), place(at + 1)]}))
        .collect();
    let simulation =
        finished(&scene(json!({"step": 0.005, "duration": 2.1, "bodies": bodies, "joints": joints})));
    assert!(largest(simulation.records(), |record| length(record.position)) < 1.001);
    assert!(largest(&simulation.records()[300..], |record| record.velocity[0]) > 0.45);
}

/// The warning of this kind under fixed steps, and the same scene at the step that it suggests.
fn at_suggested_step(name: &str, kind: WarningKind, bodies: &[usize]) -> Simulation {
    let coarse = fault(name, &[FIXED]);
    let warning = coarse.warnings().iter().find(|warning| warning.kind() == kind).unwrap();
    assert_eq!(warning.bodies(), bodies, "{warning}");
    let fine = fault(name, &[("step", &warning.suggested_step().unwrap().to_string()), FIXED]);
    assert!(fine.warnings().iter().all(|warning| warning.kind() != kind));
    fine
}

#[test]
fn the_cradle_and_the_bat_warn_and_are_right_at_the_suggested_step() {
    assert_near(at_suggested_step("cradle", WarningKind::Impact, &[1, 2]).velocities()[4][0], 2.0, 1e-6);
    assert!(length(last(&at_suggested_step("fast-bat", WarningKind::Spin, &[0, 1])).velocity) >= 80.0);
}

#[test]
fn a_block_stays_where_it_is_on_a_turntable() {
    let driven = [
        (
            "bodies.1",
            r#"{"name": "table", "shape": {"cylinder": {"radius": 2, "length": 0.1}}, "position": [0, 0, -0.05], "angular_velocity": [0, 0, 1.5]}"#,
        ),
        (
            "joints",
            r#"[{"kind": "motor", "bodies": ["world", "table"], "anchor": [0, 0, 0], "axis": [0, 0, 1], "speed": 1.5}]"#,
        ),
        ("duration", "5"),
    ];
    for changes in [&[][..], &driven] {
        let simulation = fault("turntable", changes);
        assert!(
            largest(simulation.records(), |record| (record.position[0].hypot(record.position[1]) - 1.0)
                .abs())
                < 1e-3
        );
        assert_eq!(simulation.warnings(), []);
    }
}

#[test]
fn the_broad_phase_takes_any_mix_of_sizes() {
    let fill = |count: usize, radius: f64, height: f64| {
        let width = 3.0 * radius * 25.0;
        json!({"count": count, "bodies": [{"shape": sphere(radius)}], "spacing": 3.0 * radius, "width": [width, width], "base": [0, 0, height]})
    };
    for counts in [[20_000, 10_000], [5_000, 10_000]] {
        let fills = [fill(counts[0], 1.0, 10.0), fill(counts[1], 1e-3, 0.0), fill(3_000, 1e-6, -1.0)];
        assert_eq!(
            last(&finished(&scene(json!({"duration": 0.002, "gravity": [0, 0, 0], "fills": fills}))))
                .contacts,
            0
        );
    }
}

#[test]
fn an_overlap_warns_of_itself_and_of_the_energy_that_undoing_it_gives() {
    let bodies = json!([{"name": "ball", "shape": sphere(0.1), "position": [0, 0, 0.05]}, floor()]);
    let simulation = finished(&fixed_scene(json!({"duration": 0.1, "bodies": bodies})));
    let told: Vec<_> = simulation.warnings().iter().map(|warning| (warning.kind(), warning.step())).collect();
    assert_eq!(told, [(WarningKind::Overlap, 0), (WarningKind::Energy, 1)]);
    assert_eq!(
        simulation.warnings()[0].to_string(),
        r#"at the start, body 0 ("ball") and body 1 overlap by 5.0e-2 m"#
    );

    let starved = [
        ("count", "10"),
        ("duration", "1"),
        ("solver", "pgs"),
        ("tol", "0"),
        ("max_iter", "1"),
        ("warm_start", "false"),
    ];
    let sunk = finished(&Scene::open("stack", &starved).unwrap());
    assert!(
        sunk.warnings().iter().any(|warning| warning.kind() == WarningKind::Overlap && warning.step() > 0)
    );
}

#[test]
fn a_ball_with_no_room_to_bounce_stays_between_its_walls_or_is_told_of() {
    let wall =
        |x: f64| json!({"shape": {"box": {"size": [0.002, 1, 1]}}, "fixed": true, "position": [x, 0, 0]});
    let mut fields = json!({
        "step": 0.01, "duration": 0.1, "gravity": [0, 0, 0], "model": "coulomb",
        "materials": {"default": {"mu": 0.3, "restitution": 0.9}},
        "bodies": [{"shape": sphere(0.02), "velocity": [20, 0, 0]}, wall(-0.031), wall(0.031)],
    });
    let divided = finished(&scene(fields.clone()));
    assert!(largest(divided.records(), |record| record.position[0].abs()) < 0.01 + 1e-6);
    let bounces = divided.records().iter().map(|record| record.impacts as i32).sum();
    assert_near(last(&divided).velocity[0].abs(), 20.0 * 0.9f64.powi(bounces), 1e-5);
    assert!(divided.warnings().is_empty() && bounces > 10);
    let solved = finished(&fixed_scene(fields.clone()));
    assert!(largest(solved.records(), |record| record.position[0].abs()) < 0.01 + 1e-6);
    assert!(solved.warnings()[0].to_string().contains("no room to bounce"));
    (fields["solver"], fields["tol"], fields["max_iter"]) = (json!("pgs"), json!(0), json!(20));
    assert!(finished(&scene(fields)).warnings().iter().any(|warning| warning.kind() == WarningKind::Overlap));
}

#[test]
fn a_top_on_a_pivot_stays_up_or_warns() {
    let top = json!({
        "name": "top", "shape": {"cylinder": {"radius": 0.2, "length": 0.05}}, "position": [0, -0.1, 0.1732],
        "rotation": {"axis": [1, 0, 0], "degrees": 30}, "angular_velocity": [0, -50, 86.6],
    });
    let pivot = json!({"kind": "spherical", "bodies": ["world", "top"], "anchor": [0, 0, 0]});
    let run = |step: f64| finished(&fixed_scene(json!({"step": step, "bodies": [top], "joints": [pivot]})));
    let fine = run(run(0.01).warnings()[0].suggested_step().unwrap());
    assert!(fine.warnings().is_empty() && fine.records().iter().all(|record| record.position[2] > 0.16));
}

#[test]
fn a_light_chain_that_swings_from_the_horizontal_keeps_its_energy() {
    for (step, most_lost) in [("0.002", 0.01), ("0.01", 0.05)] {
        let simulation = fault("hanging-chain", &[("gravity", "[9.81, 0, 0]"), ("step", step)]);
        let change = largest(simulation.records(), |record| record.energy.abs()) / (100.0 * G);
        assert!(change < most_lost && simulation.warnings().is_empty(), "{step}: {change}");
    }
}
