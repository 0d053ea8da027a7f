use serde_json::{Value, json};

use crate::support::{Desk, column};

#[test]
fn each_state_is_told_under_both_models() {
    let desk = Desk::new();
    let identity: Vec<Vec<u8>> =
        (0..9).map(|row| (0..9).map(|column| u8::from(row == column)).collect()).collect();
    desk.write(
        "p.json",
        &json!({"mu": 0.5, "N": identity, "r": [3, 1, 0, -1, 0.2, 0, -1, 2, 0]}).to_string(),
    );
    // An interior point leaves no impulse exactly on a bound.
    for (model, solver) in [("relaxed", "auto"), ("coulomb", "auto"), ("relaxed", "ipm --tol 1e-3")] {
        desk.ccp(&format!("solve p.json --model {model} --solver {solver} --out s.json")).exits(0);
        desk.ccp("check p.json s.json --tol 1e-3 --out out").exits(0).says("no contact_positions");
        assert_eq!(
            column(&desk.csv("out/constraints.csv"), "state"),
            ["open", "sticking", "sliding"],
            "{model}"
        );
    }
}

#[test]
fn one_spoiled_contact_is_a_local_error_and_a_rough_solve_a_spread_one() {
    let desk = Desk::new();
    let mut solution = desk.ccp("solve DATA/poorly_settled_320 --tol 1e-6 --json").exits(0).json();
    solution["impulses"][30] = 5.0.into();
    desk.write("s.json", &solution.to_string());
    let checked = desk.ccp("check DATA/poorly_settled_320 s.json --json").exits(1).json();
    let (spread, worst) = (&checked["spread"], &checked["worst"][0]);
    assert_eq!(
        (&spread["local"], &spread["clusters"], &worst["file_row"]),
        (&true.into(), &1.into(), &30.into())
    );
    assert!(worst["bodies"][0].as_str().unwrap().starts_with("body "));

    desk.ccp("solve DATA/poorly_settled_320 --solver jacobi --max-iter 2 --out s.json").exits(1);
    desk.ccp("check DATA/poorly_settled_320 s.json")
        .exits(1)
        .says("spread: 90% of the squared residual is in");
}

#[test]
fn a_simulated_step_is_shown_as_its_scene_with_its_forces() {
    let desk = Desk::new();
    desk.ccp(
        "simulate ball-on-plane --set speed=2 --set duration=0.01 --set step=0.01 --set accuracy=0 --save-step 1 --out run",
    )
    .exits(0);
    let problems = desk.path("run/problems").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let step = problems.filter(|path| !path.to_string_lossy().contains("start")).last().unwrap();
    desk.ccp(&format!("solve {step:?} --model coulomb --tol 1e-12 --out s.json")).exits(0);
    let checked =
        desk.ccp(&format!("check {step:?} s.json --model relaxed --json --out out")).exits(1).json();
    let bodies = checked["worst"][0]["bodies"].as_array().unwrap();
    assert!(bodies.contains(&Value::from("ball")) && checked["worst"][0]["state"] == "sliding", "{checked}");
    assert!(desk.read("out/error-scene-xz.svg").contains("contact 0"));

    // The impulse acts on the second body. On the ball it is its weight over the step, and μ = 0.2 of that against its motion.
    let (file, sign) = (desk.read("out/contacts.vtp"), if bodies[1] == "ball" { 1.0 } else { -1.0 });
    let line = file.lines().skip_while(|line| !line.contains("Name=\"impulse\"")).nth(1).unwrap();
    let on_ball: Vec<f64> = line.split(' ').map(|entry| sign * entry.parse::<f64>().unwrap()).collect();
    crate::support::assert_close(&on_ball.into(), &[-0.01962, 0.0, 0.0981]);
}
