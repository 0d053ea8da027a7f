use crate::support::{Desk, column, sliding};

#[test]
fn compare_writes_curves_that_end_at_the_known_objective() {
    let desk = Desk::new();
    desk.ccp("compare DATA/settled_320 --solvers apgd,pgs:omega=1.3,lambda=0.9 --tol 1e-3 --out out")
        .exits(0)
        .says("objective");
    let summary = desk.csv("out/summary.csv");
    assert_eq!(column(&summary, "solver"), ["apgd", "pgs:omega=1.3:lambda=0.9"]);
    let history = desk.csv("out/history.csv");
    let last = history.iter().rfind(|row| row["solver"] == "apgd").unwrap();
    let number = |name: &str| last[name].parse::<f64>().unwrap();
    assert_eq!((&last["iteration"], &last["residual"]), (&summary[0]["iterations"], &summary[0]["residual"]));
    let gap = (number("objective") / -0.026_321_26 - 1.0).abs();
    assert!(gap < 1e-2 && (gap - number("objective_gap")).abs() < 1e-6);
    assert!(number("velocity_error") < 0.1 && history[1]["active_set_changes"] != "0");

    let page = desk.read("out/report.html");
    for measure in ["residual", "objective", "objective-gap", "velocity-error"] {
        for name in ["iterations", "time"].map(|along| format!("out/{measure}-{along}")) {
            let svg = desk.read(&format!("{name}.svg"));
            assert!(page.contains(&svg) && svg.contains(">apgd<"), "{name}");
            assert!(std::fs::read(desk.path(&format!("{name}.png"))).unwrap().starts_with(b"\x89PNG"));
        }
    }
    assert!(page.contains(&desk.read("out/active-set-changes.svg")) && !page.contains("src="));
}

#[test]
fn both_models_show_the_lift_off_of_the_relaxation() {
    let desk = Desk::new();
    desk.write("p.json", &sliding(r#""title": "<script>alert(1)</script>","#));
    desk.ccp("compare p.json --solvers auto --both-models --out out").exits(0).says("lifting off");
    let contacts = desk.csv("out/contacts.csv");
    assert_eq!(column(&contacts, "model"), ["relaxed", "coulomb"]);
    let lift_off: Vec<f64> =
        column(&contacts, "lift_off_speed").iter().map(|text| text.parse().unwrap()).collect();
    assert!((lift_off[0] - 0.6).abs() < 1e-6 && lift_off[1] < 1e-6, "{lift_off:?}");
    let page = desk.read("out/report.html");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
    assert!(
        ["lift-off", "coulomb-residual-time"]
            .iter()
            .all(|name| desk.path(&format!("out/{name}.svg")).exists())
    );
}

#[test]
fn a_solver_that_does_not_apply_costs_only_its_row() {
    let desk = Desk::new();
    desk.ccp("compare sliding.json --solvers clarabel:form=primal,auto --out out")
        .exits(0)
        .says("this problem is local");
    assert_eq!(column(&desk.csv("out/summary.csv"), "status"), ["unsupported", "converged"]);
    desk.ccp("compare sliding.json --solvers auto --max-iter 0 --out out").exits(1);
}
