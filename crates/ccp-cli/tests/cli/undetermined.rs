//! What `check`, `compare` and `solve` say of impulses and velocities that are not determined.

use crate::support::{Desk, column};

/// A body of unit mass on two contacts, which lie on belts that move at these speeds.
fn on_belts(speeds: [f64; 2]) -> String {
    let [first, second] = speeds;
    format!(
        r#"{{"M": [[1, 0], [0, 1]], "D": [[1, 0, 1, 0], [0, 1, 0, 1]], "k": [-1, 0], "b": [0, {first}, 0, {second}], "mu": [0.5, 0.5], "dim": 2, "model": "coulomb"}}"#
    )
}

fn numbers(desk: &Desk, file: &str, name: &str) -> Vec<f64> {
    column(&desk.csv(file), name).iter().map(|cell| cell.parse().unwrap()).collect()
}

#[test]
fn check_says_whether_the_impulses_are_unique_and_writes_their_ranges() {
    let desk = Desk::new();
    desk.ccp("solve sliding.json --out one.json").exits(0);
    desk.ccp("check sliding.json one.json").exits(0).says("unique for these velocities");

    desk.write("belts.json", &on_belts([2.0, 3.0]));
    desk.write("uneven.txt", "0.9 -0.45 0.1 -0.05");
    let checked = desk.ccp("check belts.json uneven.txt --json --ranges ranges.csv").exits(0).json();
    assert_eq!(checked["unique"], false);
    assert_eq!(numbers(&desk, "ranges.csv", "impulse"), [0.9, 0.1]);
    assert_eq!(numbers(&desk, "ranges.csv", "least"), [0.0; 2]);
    assert!(numbers(&desk, "ranges.csv", "greatest").iter().all(|most| (most - 1.0).abs() < 1e-6));

    desk.write("wrong.txt", "0 0 0 0");
    desk.ccp("check belts.json wrong.txt --ranges other.csv").exits(1).says("only a solution has ranges");
    desk.ccp("check belts.json uneven.txt --ranges uneven.txt").exits(2);
    assert!(!desk.path("other.csv").exists() && desk.read("uneven.txt").starts_with("0.9"));
}

#[test]
fn compare_counts_no_self_stress_as_an_error() {
    let desk = Desk::new();
    desk.write("belts.json", &on_belts([2.0, 3.0]));
    let lasts = [("0.9 -0.45 0.1 -0.05", "a"), ("0.2 -0.1 0.8 -0.4", "b")].map(|(start, out)| {
        desk.write("start.txt", start);
        desk.ccp(&format!("compare belts.json --solvers pgs --warm-start start.txt --out {out}")).exits(0);
        let history = format!("{out}/history.csv");
        ["objective", "objective_gap", "velocity_error"]
            .map(|name| *numbers(&desk, &history, name).last().unwrap())
    });
    assert!((lasts[0][0] - lasts[1][0]).abs() > 0.3, "{lasts:?}");
    assert!(lasts.iter().all(|[_, gap, error]| *gap < 1e-6 && *error < 1e-6), "{lasts:?}");
}

#[test]
fn a_solve_that_levels_off_says_how_far_its_velocities_wander() {
    let desk = Desk::new();
    let line = "solve DATA/settled_320 --model coulomb --solver apgs";
    desk.ccp(&format!("{line} --mu 0.9 --max-iter 2000")).exits(1).says("the velocities still wander by");
    let early = desk.ccp(&format!("{line} --max-iter 20 --json")).exits(1).json();
    assert!(!early["notes"].to_string().contains("wander"));
}
