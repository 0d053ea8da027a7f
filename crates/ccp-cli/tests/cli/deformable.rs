use serde_json::json;

use crate::support::{Desk, root};

#[test]
fn check_judges_the_stored_velocities_and_needs_them_where_m_is_singular() {
    let desk = Desk::new();
    for name in ["weak", "no"] {
        std::fs::copy(root().join(format!("tests/cases/elastic/{name}-springs.mat")), desk.path("p.mat"))
            .unwrap();
        for file in ["s.npz", "s.mat", "s.json"] {
            desk.ccp(&format!("solve p.mat --out {file}")).exits(0);
            desk.ccp(&format!("check p.mat {file}")).exits(0).says("imbalance");
        }
        let mut solution: serde_json::Value = serde_json::from_str(&desk.read("s.json")).unwrap();
        desk.write("bare.json", &solution["impulses"].to_string());
        solution["velocities"][23] = json!(1.001 * solution["velocities"][23].as_f64().unwrap());
        desk.write("moved.json", &solution.to_string());
        desk.ccp("check p.mat moved.json").exits(1);
    }
    desk.ccp("check p.mat bare.json").exits(2).says("needs \"velocities\"");
    assert_eq!(desk.ccp("info p.mat --json").exits(0).json()["free_motions"], 6);
    desk.ccp("compare p.mat --solvers auto,splitting --out out").exits(0);
}

#[cfg(unix)]
#[test]
fn the_time_limit_ends_a_reading_that_never_does() {
    let desk = Desk::new();
    assert!(std::process::Command::new("mkfifo").arg(desk.path("p.json")).status().unwrap().success());
    desk.ccp("solve p.json --time-limit 0.1").exits(1).says("p.json: the time ran out");
}
