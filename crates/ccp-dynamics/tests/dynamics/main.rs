//! The time stepper against closed forms and conservation laws, and its files.

mod accuracy;
mod collisions;
mod defaults;
mod faults;
mod files;
mod forces;
mod joints;
mod laws;
mod papers;
mod schemes;

use ccp_dynamics::{Record, Scene, Simulation};
use serde_json::{Value, json};

const G: f64 = 9.81;

fn finished(scene: &Scene) -> Simulation {
    let mut simulation = Simulation::new(scene).unwrap();
    simulation.run().unwrap();
    simulation
}

fn built_in(name: &str, changes: &[(&str, &str)]) -> Vec<Record> {
    finished(&Scene::open(name, changes).unwrap()).records().to_vec()
}

fn scene_text(mut fields: Value) -> String {
    for (key, value) in [
        ("format", json!("ccp-scene")),
        ("version", json!(1)),
        ("step", json!(0.002)),
        ("duration", json!(1)),
    ] {
        fields.as_object_mut().unwrap().entry(key).or_insert(value);
    }
    fields.to_string()
}

fn scene(fields: Value) -> Scene {
    Scene::from_json(&scene_text(fields), &[]).unwrap()
}

/// The change that gives fixed steps.
const FIXED: (&str, &str) = ("accuracy", "0");

fn fixed_scene(fields: Value) -> Scene {
    Scene::from_json(&scene_text(fields), &[FIXED]).unwrap()
}

fn floor() -> Value {
    json!({"shape": {"plane": {"normal": [0, 0, 1]}}})
}

fn sphere(radius: f64) -> Value {
    json!({"sphere": {"radius": radius}})
}

fn last(simulation: &Simulation) -> Record {
    *simulation.records().last().unwrap()
}

fn length(vector: [f64; 3]) -> f64 {
    vector.iter().map(|entry| entry * entry).sum::<f64>().sqrt()
}

fn largest(records: &[Record], value: impl Fn(&Record) -> f64) -> f64 {
    records.iter().map(value).max_by(f64::total_cmp).unwrap()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}
