//! `ccp simulate` and `ccp study`.

use crate::support::{Desk, column};

const PILE: &str = "simulate fill --set count=27 --set duration=2";

#[test]
fn a_run_writes_its_series_plots_picture_and_frames() {
    let desk = Desk::new();
    let summary = desk
        .ccp("simulate ball-on-plane --set speed=7 --set mu=0.8 --frames 4 --json --out a/b")
        .exits(0)
        .json();
    assert_eq!((&summary["steps"], &summary["missed"]), (&400.into(), &0.into()));
    assert!(
        desk.read("a/b/series.csv")
            .starts_with("t,x,y,z,vx,vy,vz,wx,wy,wz,contacts,iterations,residual,energy,")
    );
    let rows = desk.csv("a/b/series.csv");
    assert!(rows.len() == 400 && (rows[399]["vx"].parse::<f64>().unwrap() - 5.0).abs() < 1e-6);
    assert_eq!(column(&rows, "contacts"), ["1"; 400]);
    for picture in ["scene.png", "plots/velocity.png"] {
        assert!(std::fs::read(desk.path("a/b").join(picture)).unwrap().starts_with(b"\x89PNG"));
    }
    assert_eq!(desk.read("a/b/frames.pvd").matches("<DataSet").count(), 5);
    assert!(desk.read("a/b/frames/step_000400.vtp").contains("<Polys>"));

    desk.write("a/b/frames/mine.vtp", "mine");
    desk.ccp("simulate ball-on-plane --set duration=0.1 --frames 1 --out a/b").exits(0);
    assert_eq!(desk.read("a/b/frames.pvd").matches("<DataSet").count(), 2);
    assert_eq!(desk.read("a/b/frames/mine.vtp"), "mine");
}

#[test]
fn the_series_and_the_frames_have_the_forces() {
    let desk = Desk::new();
    desk.ccp(
        "simulate stack --set count=3 --set duration=0.05 --set 'bodies.3.name==a,b' --frames 1 --out o",
    )
    .exits(0);
    let series = desk.read("o/series.csv");
    let (header, last) = (series.lines().next().unwrap(), series.lines().last().unwrap());
    assert!(
        header.contains(",solves,scaled_residual,mu_min,mu_max,substeps,rejected,impacts,\"'=a,b_fx\","),
        "{header}"
    );
    assert!((last.rsplit(',').nth(3).unwrap().parse::<f64>().unwrap() + 3.0 * 9.81).abs() < 1e-4, "{last}");
    let frame = desk.read("o/frames/step_000005.vtp");
    let values = |name: &str| -> Vec<f64> {
        let line = frame.split(&format!("Name=\"{name}\"")).nth(1).unwrap().lines().nth(1).unwrap();
        line.split(' ').map(|value| value.parse().unwrap()).collect()
    };
    // Each line has two ends, and the three joints bear one, two and three boxes.
    assert!((values("normal_force").iter().sum::<f64>() - 2.0 * 6.0 * 9.81).abs() < 1e-2);
    assert!(values("stress").chunks(6).any(|stress| (stress[2] + 2.5 * 9.81).abs() < 1e-3));
    assert_eq!(values("position").len(), 3 * values("normal_force").len());
}

#[test]
fn a_pile_that_meets_its_accuracy_gets_no_advice_on_limits() {
    let summary = Desk::new()
        .ccp("simulate compaction --set count=216 --set duration=2 --frames 0 --json --out o")
        .exits(0)
        .json();
    assert!(summary["max_residual"].as_f64().unwrap() > 1e-3, "{summary}");
    assert_eq!(summary["notes"], serde_json::json!([]));
}

#[test]
fn a_saved_step_is_a_problem_in_any_format() {
    let desk = Desk::new();
    for (format, file) in
        [("json", ".json"), ("hdf5", ".hdf5"), ("mat", ".mat"), ("npz", ".npz"), ("mtx", "")]
    {
        desk.ccp(&format!(
            "simulate box-on-plane --set duration=0.01 --set accuracy=0 --save-step 2,last --format {format} --out o"
        ))
        .exits(0);
        let solution =
            desk.ccp(&format!("solve o/problems/step_000004{file} --model coulomb --json")).exits(0).json();
        let speed: f64 = desk.csv("o/series.csv")[3]["vx"].parse().unwrap();
        assert!((solution["velocities"][0].as_f64().unwrap() - speed).abs() < 1e-7, "{format}");
    }
    desk.ccp("simulate box-on-plane --save-step 401 --out p").exits(2).says("steps 1 to 400");
}

#[test]
fn ranges_of_steps_are_saved() {
    let desk = Desk::new();
    let run = |steps: &str| {
        desk.ccp(&format!("simulate ball-on-plane --set duration=0.025 --save-step {steps} --out o"))
    };
    for (steps, saved) in [("all", &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10][..]), ("2-3,4-last/3", &[2, 3, 4, 7, 10])]
    {
        run(steps).exits(0);
        let is_saved = |step: &usize| desk.path(&format!("o/problems/step_{step:06}.json")).exists();
        assert_eq!((1..=10).filter(is_saved).collect::<Vec<_>>(), saved);
    }
    for (steps, cause) in [("5-2", "backwards"), ("1-99999999999", "steps 1 to 10"), ("1:5", "10-20")] {
        run(steps).exits(2).says(cause);
    }
}

#[test]
fn a_doubtful_run_warns_and_gives_its_joint_error() {
    let desk = Desk::new();
    let ran = desk
        .ccp("simulate pendulum --set level=velocity --set step=0.05 --set angle=90 --json --out o")
        .exits(0);
    let summary = ran.json();
    assert!(summary["max_joint_error"].as_f64().unwrap() > 0.02);
    assert_eq!(summary["warnings"][0]["kind"], "joint");
    ran.says("warning: at step").says("(\"bob\") and the world opens").says("try a step of");
    assert!(desk.read("o/report.html").contains("Warning: at step"));
}

#[test]
fn a_run_that_misses_its_accuracy_falls_short() {
    let desk = Desk::new();
    let scene = r#"{"format": "ccp-scene", "version": 3, "step": 1, "duration": 1, "gravity": [0, 0, 0],
        "bodies": [{"name": "a", "shape": {"sphere": {"radius": 0.1}}, "mass": 1, "position": [1, 0, 0], "velocity": [1, 0, 0]}],
        "springs": [{"bodies": ["world", "a"], "anchors": [[0, 0, 0], [1, 0, 0]], "stiffness": 1e6}]}"#;
    std::fs::write(desk.path("ringing.json"), scene).unwrap();
    let ran = desk.ccp("simulate ringing.json --out long").exits(1);
    assert!(ran.err.contains("the accuracy of 1e-3 is not met"), "{}", ran.err);
    desk.ccp("simulate ringing.json --set step=0.1 --out short").exits(0);
    let energy: f64 = desk.csv("short/series.csv")[9]["energy"].parse().unwrap();
    assert!((energy - 0.5).abs() < 2.5e-3, "{energy}");
}

#[test]
fn missed_steps_are_counted_and_replay_but_a_budget_misses_none() {
    let desk = Desk::new();
    let ran =
        desk.ccp(&format!("{PILE} --solver pgs --tol 1e-9 --max-iter 2 --json --out 'my run'")).exits(1);
    let rows = desk.csv("my run/series.csv");
    let missed: Vec<_> = rows.iter().filter(|row| row["converged"] == "0").collect();
    assert_eq!(ran.json()["missed"], missed.len());
    assert_eq!(desk.path("my run/missed").read_dir().unwrap().count(), 6);
    let replay = ran.err.lines().find_map(|line| line.trim().strip_prefix("ccp ")).unwrap();
    let residual = desk.ccp(&format!("{replay} --json")).exits(1).json()["residual"].as_f64().unwrap();
    assert_eq!(residual, missed[0]["residual"].parse::<f64>().unwrap());

    desk.ccp(&format!("{PILE} --solver pgs --tol 0 --max-iter 2 --out budget")).exits(0).says("fixed budget");
    assert!(!desk.path("budget/missed").exists());
}

#[test]
fn a_killed_run_resumes_to_the_same_series() {
    let desk = Desk::new();
    let line = "simulate shaker --set count=40 --set duration=2 --max-iter 10 --frames 3";
    desk.ccp(&format!("{line} --out whole")).exits(0);
    let mut child = desk.command(&format!("{line} --checkpoint-every 0 --out cut")).spawn().unwrap();
    while std::fs::read_to_string(desk.path("cut/series.csv")).map_or(0, |series| series.lines().count()) < 50
    {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    desk.ccp(&format!("{line} --set mu=0.1 --out cut")).exits(2).says("--restart");
    desk.ccp(&format!("{line} --out cut")).exits(0).says("resumed from the checkpoint");
    for file in ["series.csv", "checkpoint.json", "frames.pvd"] {
        assert!(desk.read(&format!("cut/{file}")) == desk.read(&format!("whole/{file}")), "{file}");
    }
    desk.ccp(&format!("{line} --set duration=2.1 --resume --out cut")).exits(0).says("at step 1000");
}

#[test]
fn a_printed_scene_runs_as_a_file_and_a_bad_one_is_refused() {
    let desk = Desk::new();
    let scene = desk.ccp(&format!("{PILE} --print-scene")).exits(0).out;
    desk.write("file/scene.json", &scene);
    desk.ccp("simulate file/scene.json --out file").exits(0);
    desk.ccp(&format!("{PILE} --out built-in")).exits(0);
    assert!(desk.read("file/series.csv") == desk.read("built-in/series.csv"));
    desk.ccp("simulate file/scene-as-run.json --set mu=0 --out file").exits(2);

    desk.write("bad.json", &scene.replace("\"mass\": 1.0", "\"mass\": -1"));
    desk.ccp("simulate bad.json --out bad")
        .exits(2)
        .says("bad.json: fills[0].bodies[0].mass: must be positive");
    desk.ccp("simulate fill --set cuont=3 --out bad").exits(2).says("cuont").says("count");
    desk.ccp("simulate fil --out bad").exits(2).says("pebble-bed");
    assert!(!desk.path("bad").exists());
}

#[test]
fn the_manuals_scene_runs() {
    let (desk, manual) =
        (Desk::new(), std::fs::read_to_string(crate::support::root().join("docs/simulation.md")).unwrap());
    desk.write("door.json", manual.split("```json").nth(1).unwrap().split("```").next().unwrap());
    desk.ccp("simulate door.json --out o").exits(0);
    let is_open = |y: &&str| y.parse::<f64>().unwrap() > 0.4;
    assert!(column(&desk.csv("o/series.csv"), "y").iter().any(is_open), "the ball opens the door");
}

#[test]
fn a_study_takes_the_users_files() {
    let desk = Desk::new();
    desk.ccp("study list").exits(0).says("lcp-vs-qp");
    desk.ccp(&format!("{PILE} --save-step 150,200 --out pile")).exits(0);
    let files = "pile/problems/step_000150.json pile/problems/step_000200.json";
    for study in ["convergence", "scaling", "friction-models"] {
        desk.ccp(&format!("study {study} {files} sliding.json --quick --out {study}")).exits(0);
        assert!(desk.read(&format!("{study}/report.html")).contains("step_000150.json"), "{study}");
    }
    desk.ccp("study filling sliding.json --out o").exits(2).says("convergence");
    desk.ccp("study filing --out o").exits(2).says("filling");
}
