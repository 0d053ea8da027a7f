//! Scene files, changes, checkpoints and reproducibility.

use super::*;

const SCENE_V1: &str = include_str!("samples/scene-v1.json");
/// That scene after 20 of its 40 steps.
const CHECKPOINT_V1: &str = include_str!("samples/checkpoint-v1.json");

const SCENE_V2: &str = include_str!("samples/scene-v2.json");
/// That scene as `driven_sample` leaves it.
const CHECKPOINT_V2: &str = include_str!("samples/checkpoint-v2.json");

/// The same for version 3.
const SCENE_V3: &str = include_str!("samples/scene-v3.json");
const CHECKPOINT_V3: &str = include_str!("samples/checkpoint-v3.json");

/// The built-in `compaction` with `count=8` under the defaults of version 2, after 20 of its steps.
const UNFINISHED_V2: &str = include_str!("samples/unfinished-v2.json");

fn driven_sample(scene: &str, changes: &[(&str, &str)]) -> Simulation {
    let mut simulation = Simulation::new(&Scene::from_json(scene, changes).unwrap()).unwrap();
    simulation.set_force(0, [1.0, 2.0, 0.0]).unwrap();
    simulation.set_torque(1, [0.0, 0.0, 0.01]).unwrap();
    simulation.set_motor_speed(simulation.joint_index("drive").unwrap(), -3.0).unwrap();
    (0..20).for_each(|_| drop(simulation.step().unwrap()));
    simulation
}

#[test]
fn the_frozen_checkpoint_goes_on_as_the_frozen_scene_runs() {
    let straight = finished(&Scene::from_json(SCENE_V1, &[FIXED]).unwrap());
    let mut resumed = Simulation::from_checkpoint(CHECKPOINT_V1).unwrap();
    assert_eq!((resumed.records().len(), resumed.bodies().len()), (20, 11));
    let (saved, read): (Value, Value) =
        (serde_json::from_str(CHECKPOINT_V1).unwrap(), serde_json::from_str(&resumed.checkpoint()).unwrap());
    assert_eq!(saved["bodies"], read["bodies"]);
    assert_eq!(saved["bilateral_impulses"][0], read["more"]["link_impulses"][0][0]);
    // Its 20 steps followed joints along their tangents, which differs from today's steps at second order.
    resumed.run().unwrap();
    for (a, b) in straight.bodies().iter().zip(resumed.bodies()) {
        (0..3).for_each(|axis| assert_near(a.position()[axis], b.position()[axis], 5e-5));
        (0..4).for_each(|part| assert_near(a.orientation()[part], b.orientation()[part], 5e-5));
    }
}

#[test]
fn the_later_frozen_checkpoints_go_on_as_their_scenes_run() {
    for (scene, changes, checkpoint) in
        [(SCENE_V2, &[FIXED][..], CHECKPOINT_V2), (SCENE_V3, &[], CHECKPOINT_V3)]
    {
        let mut straight = driven_sample(scene, changes);
        let mut resumed = Simulation::from_checkpoint(checkpoint).unwrap();
        let mut copy = Simulation::from_checkpoint(&straight.checkpoint()).unwrap();
        assert_eq!(straight.run().unwrap(), copy.run().unwrap());
        assert!(straight.checkpoint() == copy.checkpoint());
        resumed.run().unwrap();
        for (a, b) in straight.positions().as_flattened().iter().zip(resumed.positions().as_flattened()) {
            assert_near(*a, *b, 1e-5);
        }
        assert_near(resumed.joint_positions()[1], straight.joint_positions()[1], 1e-5);
    }
}

#[test]
fn a_run_of_version_2_resumes_from_its_command_and_goes_on_as_it_began() {
    let command =
        |more: &[(&str, &str)]| Scene::open("compaction", &[&[("count", "8")], more].concat()).unwrap();
    let mut resumed = Simulation::from_checkpoint(UNFINISHED_V2).unwrap();
    // A second interruption stores it in the present version.
    for _ in 0..2 {
        assert!(!resumed.continue_as(&command(&[("model", "coulomb")])));
        assert!(resumed.continue_as(&command(&[])));
        let scene = resumed.scene();
        assert_eq!((scene.accuracy(), scene.step(), scene.steps()), (0.0, 0.001, 4000));
        assert_eq!(
            (resumed.solver(), resumed.options().model),
            ("apgd".into(), Some(ccp_core::Model::Relaxed))
        );
        resumed.step().unwrap();
        resumed = Simulation::from_checkpoint(&resumed.checkpoint()).unwrap();
    }
    // It did not store the forces on its bin.
    assert!(resumed.forces(19)[2].is_nan() && resumed.forces(20) == [0.0; 6]);
}

#[test]
fn a_run_with_divided_steps_resumes_bit_for_bit() {
    let sample = |name: &str| format!("{}/tests/dynamics/defaults/{name}.json", env!("CARGO_MANIFEST_DIR"));
    let unlimited =
        [("count", "150"), ("tol", "null"), ("max_iter", "null"), ("solver", "auto"), ("step", "0.01")];
    for (source, changes) in [
        (sample("housner"), &[][..]),
        (sample("bounce-box"), &[("step", "0.05"), ("restitution", "0.6")]),
        (sample("euler-disc"), &[]),
        (sample("spherical-four-bar"), &[]),
        (sample("silo"), &[("fills.0.count", "200"), ("step", "0.01")]),
        ("pebble-bed".into(), &unlimited),
        ("articulated".into(), &[("step", "0.02")]),
        ("non-convex".into(), &[("count", "4"), ("step", "0.02")]),
    ] {
        let mut straight = Simulation::new(&Scene::open(&source, changes).unwrap()).unwrap();
        let mut resumed = Simulation::new(straight.scene()).unwrap();
        for _ in 0..50 {
            assert_eq!(straight.step().unwrap().record(), resumed.step().unwrap().record(), "{source}");
            resumed = Simulation::from_checkpoint(&resumed.checkpoint()).unwrap();
        }
        assert!(straight.checkpoint() == resumed.checkpoint(), "{source}");
        assert_eq!(straight.contacts().len(), resumed.contacts().len(), "{source}");
    }
}

#[test]
fn a_resumed_run_is_the_same_bit_for_bit() {
    for (name, count) in [("pebble-bed", "200"), ("shaker", "40"), ("non-convex", "4"), ("articulated", "2")]
    {
        let changes = [
            ("count", count),
            ("step", "0.01"),
            ("duration", "0.8"),
            ("solver", "pgs"),
            ("tol", "0"),
            ("max_iter", "20"),
        ];
        let mut straight = Simulation::new(&Scene::open(name, &changes).unwrap()).unwrap();
        (0..50).for_each(|_| drop(straight.step().unwrap()));
        let mut resumed = Simulation::from_checkpoint(&straight.checkpoint()).unwrap();
        assert_eq!(straight.run().unwrap(), resumed.run().unwrap(), "{name}");
        assert!(straight.checkpoint() == resumed.checkpoint(), "{name}");
    }
}

#[test]
fn the_seed_decides_the_run() {
    let run = |seed| built_in("fill", &[("count", "27"), ("duration", "1"), ("seed", seed)]);
    assert_eq!(run("1"), run("1"));
    assert_ne!(run("1"), run("2"));
}

#[test]
fn changes_reach_any_field() {
    let changes =
        [("bodies.crate.mass", "5"), ("bodies[2].position", "[6, 1, 2]"), ("mu", "0.7"), ("max-iter", "1e3")];
    let scene: Value =
        serde_json::from_str(&Scene::from_json(SCENE_V1, &changes).unwrap().to_json()).unwrap();
    assert_eq!((&scene["bodies"][0]["mass"], &scene["bodies"][2]["position"][1]), (&json!(5.0), &json!(1.0)));
    assert_eq!((&scene["material_pairs"][0]["mu"], &scene["max_iter"]), (&json!(0.7), &json!(1000)));
}

#[test]
fn a_tolerance_replaces_a_scenes_budget() {
    let options =
        |changes| Simulation::new(&Scene::open("fill", changes).unwrap()).unwrap().options().clone();
    assert_eq!(options(&[("tol", "1e-3")]).max_iterations, None);
    assert_eq!(options(&[("max_iter", "7"), ("tol", "1e-3")]).max_iterations, Some(7));
    assert_eq!(options(&[("max_iter", "7")]).tolerance, 0.0);
}

#[test]
fn a_bad_scene_names_its_field() {
    for (key, value, field, cause) in [
        ("version", "4", "version", "reads up to 3"),
        ("accuracy", "-1", "accuracy", "negative"),
        ("format", "other", "format", "ccp-scene"),
        ("step", "0", "step", "positive"),
        ("step", "0,01", "step", "0,01"),
        ("duration", "1e20", "duration", "steps"),
        ("gravty", "[0, 0, 1]", "gravty", "gravity"),
        ("model", "exact", "model", "coulomb"),
        ("solver", "apdg", "solver", "apgd"),
        ("form", "eom", "solver", "no eom form"),
        ("seed", "1.5", "seed", "whole"),
        ("fills.1.profile", "[[0.3, 0], [0, 0.1]]", "fills[1].profile", "room for only 0"),
        ("planar", "true", "bodies[0].position", "z = 0"),
        ("materials.glass.mu", "-1", "materials.glass.mu", "negative"),
        ("bodies.0.mass", "heavy", "bodies[0].mass", "heavy"),
        ("bodies.0.density", "1", "bodies[0].density", "not both"),
        ("bodies.0.material", "wood", "bodies[0].material", "glass"),
        ("bodies.0.shape", r#"{"cube": {}}"#, "bodies[0].shape", "cube"),
        ("bodies.0.shape.box.size", "[1, 1]", "bodies[0].shape.box.size", "length"),
        ("bodies.0.shape.box.size", "[1, 0, 1]", "bodies[0].shape.box.size", "positive"),
        ("bodies.1.name", "crate", "bodies[1].name", "taken"),
        ("bodies.1.rotation.axis", "[0, 0, 0]", "bodies[1].rotation.axis", "zero"),
        ("bodies.2.inertia.2.2", "-1", "bodies[2].inertia", "definite"),
        (
            "bodies.3.shape.compound.parts.1.shape.hull.points.3",
            "[1, 1, 0]",
            "bodies[3].shape.compound.parts[1].shape.hull.points",
            "plane",
        ),
        ("bodies.4.shape", r#"{"vessel": {"profile": [[1, 0], [1, 1]]}}"#, "bodies[4].shape", "only spheres"),
        ("bodies.9.mass", "1", "bodies.9.mass", "no \"9\""),
        ("fills.0.count", "1e12", "fills[0].count", "at most"),
        ("fills.0.spacing", "1", "fills[0].width", "narrower"),
        ("joints.0.bodies.1", "road", "joints[0].bodies", "road"),
        ("joints.0.speed", "1", "joints[0].speed", "does not apply"),
        ("joints.2.speed", "null", "joints[2].speed", "missing"),
        ("joints.0.max_torque", "1", "joints[0].max_torque", "does not apply"),
        ("joints.0.lower", "0.1", "joints[0].lower", "starts at 0"),
        ("joints.0.friction", "-1", "joints[0].friction", "negative"),
        ("joints.2.upper", "1", "joints[2].max_torque", "missing"),
        ("materials.glass.mu_static", "0.1", "materials.glass.mu_static", "at least mu"),
        ("materials.glass.mu_along", "0.1", "materials.glass.axis", "missing"),
        ("level", "velocity", "stabilization", "velocity level"),
        ("scheme", "rk4", "scheme", "trapezoidal"),
        ("springs.0.stiffness", "-5", "springs[0].stiffness", "negative"),
        ("refill.below", "9", "refill.centre", "higher"),
    ] {
        let error = Scene::from_json(SCENE_V1, &[(key, value)]).unwrap_err();
        assert!(error.field() == field && error.cause().contains(cause), "{key}={value}: {error}");
    }
}

#[test]
fn a_bad_file_is_named_with_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("scene.json");
    std::fs::write(&path, SCENE_V1.replace("\"density\"", "\"densty\"")).unwrap();
    let message = Scene::open(&path, &[]).unwrap_err().to_string();
    assert!(
        ["scene.json", "bodies[1].densty", "line 26"].iter().all(|part| message.contains(part)),
        "{message}"
    );
    std::fs::write(&path, format!("\u{feff}{}", SCENE_V1.replace('\n', "\r\n").replace(": 3,", ": 3.0,")))
        .unwrap();
    assert_eq!(Scene::open(&path, &[]).unwrap(), Scene::from_json(SCENE_V1, &[]).unwrap());
}

/// Each number of the scene in turn takes extreme values: that gives an error or a run, never a panic.
#[test]
fn extreme_numbers_do_not_panic() {
    fn paths(value: &Value, path: String, found: &mut Vec<String>) {
        match value {
            Value::Number(_) => found.push(path),
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(i, item)| paths(item, format!("{path}.{i}"), found))
            }
            Value::Object(fields) => {
                fields.iter().for_each(|(key, item)| paths(item, format!("{path}.{key}"), found))
            }
            _ => {}
        }
    }
    let (mut refused, mut ran) = (0, 0);
    for (sample, accuracy) in [(SCENE_V1, "0"), (SCENE_V2, "0"), (SCENE_V3, "0.1")] {
        let mut numbers = Vec::new();
        paths(&serde_json::from_str(sample).unwrap(), String::new(), &mut numbers);
        for path in &numbers {
            for value in ["0", "-1", "1e-29", "1e29", "1e308"] {
                let scene =
                    Scene::from_json(sample, &[("accuracy", accuracy), (path, value), ("max_iter", "3")]);
                let stepped = scene
                    .and_then(|scene| Simulation::new(&scene))
                    .and_then(|mut run| run.step().and_then(|_| run.step()));
                *if stepped.is_ok() { &mut ran } else { &mut refused } += 1;
            }
        }
    }
    assert!(refused > 200 && ran > 200, "{refused} refused, {ran} ran");
}

#[test]
fn a_damaged_or_newer_checkpoint_is_refused() {
    let damaged = |edit: fn(&mut Value)| {
        let mut checkpoint = serde_json::from_str(CHECKPOINT_V1).unwrap();
        edit(&mut checkpoint);
        Simulation::from_checkpoint(&checkpoint.to_string()).unwrap_err().field().to_owned()
    };
    assert_eq!(damaged(|file| (file["version"], file["new"]) = (json!(4), json!(1))), "version");
    assert_eq!(damaged(|file| file["bodies"] = json!([])), "bodies");
    assert_eq!(damaged(|file| file["bodies"][1][1] = json!([0, 0, 0, 0])), "bodies[1]");
    assert_eq!(damaged(|file| file["bodies"][1][0][0] = json!(1e300)), "bodies");
    assert_eq!(damaged(|file| file["series"][3] = json!([1])), "series[3]");
    for (field, value) in [("now", json!([])), ("horizon", json!(0)), ("owed", json!(-1))] {
        let mut checkpoint: Value = serde_json::from_str(CHECKPOINT_V3).unwrap();
        checkpoint["pace"][field] = value;
        assert_eq!(Simulation::from_checkpoint(&checkpoint.to_string()).unwrap_err().field(), "pace");
    }
    assert!(Simulation::from_checkpoint(&CHECKPOINT_V1[..CHECKPOINT_V1.len() / 2]).is_err());
}

#[test]
fn an_exported_problem_says_where_its_contacts_are() {
    let mut simulation = Simulation::new(&Scene::open("ball-on-plane", &[("speed", "2")]).unwrap()).unwrap();
    let first = simulation.step().unwrap();
    let before = simulation.problem().unwrap();
    let step = simulation.step().unwrap();
    let sites = before.sites().unwrap();
    assert_eq!(simulation.problem_of(&step).unwrap().sites(), Some(sites));
    assert!(simulation.problem_of(&first).is_err());
    let [x, _, z] = sites.positions().unwrap()[0];
    assert!((x / (2.0 * simulation.scene().step()) - 1.0).abs() < 0.05 && z.abs() < 1e-2, "{x}, {z}");
    assert_eq!(sites.frames().unwrap()[0][0][2].abs(), 1.0);
    assert!(sites.bodies().unwrap()[0].iter().any(|&body| sites.names().unwrap()[body] == "ball"));
}
