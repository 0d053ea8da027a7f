//! `--device gpu`, in a build with the feature and in one without.

use crate::support::Desk;

#[test]
fn what_no_gpu_takes_is_refused() {
    let desk = Desk::new();
    desk.ccp("solve sliding.json --device tpu").exits(2).says("expected cpu, gpu");
    desk.ccp("solve sliding.json --device gpu --solver ipm").exits(2).says("auto, apgd, apgs and pgs do");
    desk.ccp("simulate stack --device gpu --friction pyramid --out out")
        .exits(2)
        .says("friction set pyramid");
    assert!(desk.ccp("solve sliding.json --device cpu --json").exits(0).json()["adapter"].is_null());
}

#[cfg(not(feature = "gpu"))]
#[test]
fn a_build_without_the_feature_says_how_to_get_it() {
    let desk = Desk::new();
    desk.ccp("solve sliding.json --device gpu").exits(2).says("--features gpu");
    desk.ccp("solvers").exits(0).says("--features gpu");
}

#[cfg(feature = "gpu")]
#[test]
fn solves_suites_and_scenes_run_on_the_adapter_that_is_listed() {
    use crate::support::{Ran, assert_close, column};

    let desk = Desk::new();
    let solved =
        desk.ccp("solve sliding.json --device gpu --solver pgs --json --out solution.json").exits(0).json();
    assert_close(&solved["impulses"], &[1.6, -0.8, 0.0]);
    desk.ccp("solvers").exits(0).says(solved["adapter"].as_str().unwrap());
    desk.ccp("check sliding.json solution.json").exits(0);

    desk.ccp("bench sliding.json --device gpu --solvers pgs,ipm --out suite").exits(0);
    assert_eq!(column(&desk.csv("suite/results.csv"), "status"), ["converged", "unsupported"]);
    let scene = "simulate ball-on-plane --solver apgd --set duration=0.02 --set device=gpu --out";
    desk.ccp(&format!("{scene} ball")).exits(0);

    for line in ["solve sliding.json --device gpu", &format!("{scene} other")] {
        let ran: Ran = desk.command(line).env("CCP_GPU", "no such card").output().unwrap().into();
        ran.exits(2).says("no GPU's name contains");
    }
    let without = desk.command("solve sliding.json --device gpu").env("VK_ICD_FILENAMES", "none").output();
    Ran::from(without.unwrap()).exits(2).says("no GPU was found");
}
