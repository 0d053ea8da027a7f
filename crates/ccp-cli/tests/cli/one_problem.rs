use crate::support::{Desk, assert_close, sliding};

#[test]
fn solve_writes_the_documented_fields() {
    let desk = Desk::new();
    let printed =
        desk.ccp("solve sliding.json --model coulomb --out s.json --json --repeat 3").exits(0).json();
    assert_eq!(printed, serde_json::from_str::<serde_json::Value>(&desk.read("s.json")).unwrap());
    assert_close(&printed["impulses"], &[1.0, -0.5, 0.0]);
    let words = ["status", "solver", "model", "residual_kind"].map(|key| printed[key].as_str().unwrap());
    assert_eq!(words, ["converged", "auto", "coulomb", "scaled"]);
    assert!((printed["objective"].as_f64().unwrap() + 1.375).abs() < 1e-6);
    assert!(printed["seconds"].as_f64().unwrap() > 0.0 && printed["residual"].as_f64().unwrap() <= 1e-8);
}

#[test]
fn falling_short_exits_with_1_and_still_writes() {
    let desk = Desk::new();
    desk.ccp("solve DATA/settled_320 --solver apgd --max-iter 3 --out s.json --history h.csv")
        .exits(1)
        .says("iteration_limit");
    assert!(desk.read("s.json").contains("\"velocities\""));
    assert!(desk.read("h.csv").starts_with("solver,iteration,seconds,residual,objective,"));
    assert_eq!(crate::support::column(&desk.csv("h.csv"), "iteration"), ["0", "1", "2", "3"]);
    desk.ccp("check DATA/settled_320 s.json").exits(1).says("not a solution");
    desk.ccp("solve DATA/settled_320 --time-limit 0").exits(1).says("time_limit");
}

#[test]
fn solutions_keep_the_row_order_of_a_file_with_joints_first() {
    let desk = Desk::new();
    desk.ccp("solve DATA/joint_limit --out s.txt").exits(0);
    desk.ccp("check DATA/joint_limit s.txt").exits(0);
    assert_eq!(desk.ccp("solve DATA/joint_limit --warm-start s.txt --json").exits(0).json()["iterations"], 0);

    let mut rows: Vec<String> = desk.read("s.txt").lines().map(str::to_owned).collect();
    rows[7] = "1000".into();
    desk.write("wrong.txt", &rows.join("\n"));
    let worst =
        desk.ccp("check DATA/joint_limit wrong.txt --json --worst 10").exits(1).json()["worst"].clone();
    let contact = worst.as_array().unwrap().iter().find(|entry| entry["constraint"] == "contact 0").unwrap();
    assert_eq!((&contact["file_row"], &contact["impulses"][0]), (&7.into(), &1000.0.into()));
}

#[test]
fn check_recomputes_whatever_the_solution_claims() {
    let desk = Desk::new();
    desk.write(
        "s.json",
        r#"{"status": "converged", "residual": 0, "model": "coulomb", "impulses": [1, -0.5, 0]}"#,
    );
    desk.ccp("check sliding.json s.json").exits(0).says("coulomb");
    desk.ccp("check sliding.json s.json --model relaxed").exits(1).says("contact 0");
    desk.write("short.json", r#"{"impulses": [1, 2]}"#);
    desk.ccp("check sliding.json short.json").exits(2).says("short.json");
}

#[test]
fn a_normal_estimate_is_a_number_a_list_or_a_solution() {
    let desk = Desk::new();
    desk.write("list.txt", "3\n");
    desk.write("solution.json", r#"{"impulses": [3, 0.1, 0.2]}"#);
    for estimate in ["3", "list.txt", "solution.json"] {
        let line =
            format!("solve sliding.json --friction box --normal-estimate {estimate} --json --out s.json");
        assert_close(&desk.ccp(&line).exits(0).json()["impulses"], &[1.0, -1.5, 0.0]);
    }
    desk.ccp("check sliding.json s.json").exits(0).says("box");
    desk.ccp("check sliding.json s.json --normal-estimate 1").exits(1);
    assert_close(
        &desk.ccp("solve sliding.json --friction box --json").exits(0).json()["impulses"],
        &[1.0, -0.5, 0.0],
    );
    desk.ccp("solve sliding.json --normal-estimate 3").exits(2).says("cylinder, box and prism");
}

#[test]
fn an_infeasible_problem_names_its_conflict() {
    let desk = Desk::new();
    let joints = r#"{"mu": [], "bilaterals": 3, "N": [[1, 0, 0], [0, 1, 1], [0, 1, 1]], "r": [1, 1, -1]}"#;
    desk.write("joints.json", joints);
    let ran = desk
        .ccp("solve joints.json")
        .exits(1)
        .says("infeasible")
        .says("bilateral row 1")
        .says("bilateral row 2");
    assert!(!ran.out.contains("bilateral row 0"));
}

#[test]
fn info_describes_and_convert_keeps_the_problem() {
    let desk = Desk::new();
    desk.ccp("info DATA/joint_limit").exits(0).says("Chrono").says("bilateral rows");
    desk.ccp("convert DATA/joint_limit copy.mat --model coulomb").exits(0).says("reordered");
    let info = desk.ccp("info copy.mat --json").exits(0).json();
    assert_eq!(
        ["contacts", "unilaterals", "bilaterals", "rows"].map(|key| info[key].as_u64().unwrap()),
        [1, 2, 5, 10]
    );
    assert_eq!(info["model"], "coulomb");
    assert_close(
        &desk.ccp("info sliding.json --mu 0.25 --json").exits(0).json()["friction_range"],
        &[0.25, 0.25],
    );
}

#[test]
fn a_title_cannot_steer_the_terminal() {
    let desk = Desk::new();
    desk.write("loud.json", &sliding(r#""title": "a\u001b[2Jb","#));
    assert!(!desk.ccp("info loud.json").exits(0).says("[2Jb").out.contains('\u{1b}'));
}

#[test]
fn bad_input_and_usage_exit_with_2_and_write_nothing() {
    let desk = Desk::new();
    desk.write("cut.json", &sliding("")[..30]);
    for (arguments, cause) in [
        ("cut.json", "cut.json"),
        ("absent.json", "absent.json"),
        ("sliding.json --solver apdg", "did you mean apgd"),
        ("sliding.json --solver pgs:omgea=1", "did you mean omega"),
        ("sliding.json --modle coulomb", "--model"),
        ("sliding.json --model colomb", "relaxed, coulomb"),
        ("sliding.json --tol -1e-3", "not negative"),
        ("sliding.json --tol nan", "finite"),
        ("sliding.json --mu 0,3", "decimal point"),
        ("sliding.json --time-limit -1", "not negative"),
        ("sliding.json --threads 0", "from 1 up"),
        ("sliding.json --repeat 0", "from 1 up"),
        ("sliding.json --solver clarabel --form primal", "local"),
        ("sliding.json --history ./s.json", "the same file"),
    ] {
        desk.ccp(&format!("solve {arguments} --out s.json")).exits(2).says(cause);
        assert!(!desk.path("s.json").exists(), "{arguments}");
    }
}
