//! An output folder belongs to one run at a time, and holds that run's results alone.

use std::collections::BTreeSet;
use std::path::Path;

use crate::support::{Desk, sliding};

/// Every file and folder under `folder`, but for a study's cache.
fn listing(desk: &Desk, folder: &str) -> BTreeSet<String> {
    fn walk(path: &Path, root: &Path, names: &mut BTreeSet<String>) {
        for entry in path.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()) {
            if !entry.ends_with("cache") {
                names.insert(entry.strip_prefix(root).unwrap().display().to_string());
                walk(&entry, root, names);
            }
        }
    }
    let mut names = BTreeSet::new();
    walk(&desk.path(folder), &desk.path(folder), &mut names);
    names
}

#[test]
fn a_rerun_leaves_what_a_first_run_would_and_the_users_files() {
    let ball = "simulate ball-on-plane --set duration=0.02";
    for (first, second) in [
        ("compare sliding.json --solvers auto --both-models", "compare sliding.json --solvers pgs"),
        ("bench sliding.json --solvers pgs --tol 1e-3,1e-6 --sequence", "bench sliding.json --solvers pgs"),
        (&format!("{ball} --save-step 2,3 --format mtx"), &format!("{ball} --save-step 3 --frames 0")),
        (&format!("{ball} --save-step 2 --format mat"), ball),
        ("study convergence sliding.json DATA/ball_2d.json", "study friction-models sliding.json --quick"),
    ] {
        let desk = Desk::new();
        desk.write("fresh/mine.svg", "mine");
        desk.write("used/mine.svg", "mine");
        desk.ccp(&format!("{first} --out used")).exits(0);
        let before = listing(&desk, "used");
        for out in ["used", "fresh"] {
            desk.ccp(&format!("{second} --out {out}")).exits(0);
        }
        assert!(!before.is_subset(&listing(&desk, "fresh")), "{first}");
        assert_eq!(listing(&desk, "used"), listing(&desk, "fresh"), "{second}");
    }
}

#[test]
fn a_resumed_run_keeps_its_saved_steps_and_another_command_removes_none() {
    let desk = Desk::new();
    desk.ccp("simulate ball-on-plane --set duration=0.02 --save-step 2 --out out").exits(0);
    desk.ccp("simulate ball-on-plane --set duration=0.04 --resume --out out").exits(0);
    desk.ccp("compare out/problems/step_000002.json --solvers auto --out out")
        .exits(0)
        .says("also holds results of `ccp simulate`");
    assert!(desk.path("out/problems/step_000002.json").exists() && desk.path("out/series.csv").exists());
}

#[test]
fn a_folder_that_a_run_holds_is_refused_to_every_command() {
    let desk = Desk::new();
    let line = "simulate ball-on-plane --set duration=1e5 --frames 0 --out out";
    let mut child = desk.command(line).spawn().unwrap();
    while !desk.path("out/scene-as-run.json").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    let others = [
        "simulate pendulum --restart",
        "compare sliding.json",
        "bench sliding.json",
        "study anti-relaxation",
        "study all --quick",
    ];
    let refusals = others.map(|other| desk.ccp(&format!("{other} --out out")));
    child.kill().and_then(|()| child.wait()).unwrap();
    refusals.into_iter().for_each(|ran| drop(ran.exits(2).says("is writing here")));
    assert!(desk.read("out/scene-as-run.json").contains("ball-on-plane"));
    desk.ccp("compare sliding.json --solvers auto --out out").exits(0);
}

#[test]
fn no_command_replaces_or_removes_its_input() {
    for (input, line) in [
        ("out/results.json", "study convergence out/results.json"),
        ("out/results.json", "study scaling out"),
        ("out/results.json", "study all out/results.json --quick"),
        ("out/filling/results.json", "study all out/filling/results.json --quick"),
        ("out/suite.json", "bench out"),
        ("out/runs.jsonl", "bench out/runs.jsonl"),
        ("out/summary.csv", "bench out/summary.csv"),
        ("out/report.html", "compare out/report.html"),
    ] {
        let desk = Desk::new();
        desk.write(input, &sliding(""));
        let before = listing(&desk, "out");
        desk.ccp(&format!("{line} --out out")).exits(2).says("never overwritten");
        assert_eq!((desk.read(input), listing(&desk, "out")), (sliding(""), before), "{line}");
    }

    let desk = Desk::new();
    desk.ccp("bench sliding.json --solvers auto --shard 1/2 --out out").exits(0);
    desk.ccp("merge out --out out/shard-1-of-2").exits(2).says("never overwritten");
    desk.write("mine.py", "");
    desk.ccp(&format!(
        "solve sliding.json --external 'mine={} mine.py' --out mine.py",
        crate::support::PROGRAM
    ))
    .exits(2)
    .says("never overwritten");
}

#[test]
fn the_frozen_lists_remove_only_what_they_may() {
    let desk = Desk::new();
    let header = "# ccp-files, version 1: what each command wrote here. Its next run removes those files.";
    let entries = "compare old.svg\nbench other.svg\ncompare ../sliding.json\ncompare mine";
    desk.write("out/ccp-files.txt", &format!("{header}\n{entries}"));
    let names = ["out/old.svg", "out/other.svg", "out/mine"];
    names.iter().for_each(|name| desk.write(name, ""));
    desk.ccp("compare DATA/sliding.json --solvers auto --out out").exits(0);
    assert_eq!(names.map(|name| desk.path(name).exists()), [false, true, true]);
    assert!(desk.path("sliding.json").exists());

    // From version 2 a file is ours only while its SHA-256 starts as listed.
    let entries = "compare old.svg\te3b0c44298fc1c14\ncompare mine\t0123456789abcdef\n";
    desk.write("new/ccp-files.txt", &format!("{}\n{entries}", header.replace("version 1", "version 2")));
    let names = ["new/old.svg", "new/mine"];
    names.iter().for_each(|name| desk.write(name, ""));
    desk.ccp("compare DATA/sliding.json --solvers auto --out new").exits(0);
    assert_eq!(names.map(|name| desk.path(name).exists()), [false, true]);

    desk.write("out/ccp-files.txt", "my own list\n");
    desk.ccp("compare sliding.json --solvers auto --out out").exits(2).says("ccp-files.txt");
    assert_eq!(desk.read("out/ccp-files.txt"), "my own list\n");
}
