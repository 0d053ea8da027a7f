//! An earlier result stays whole until its replacement is, and the user's files stay for good.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use crate::endings::{HANG, interrupt, wait_until};
use crate::support::{Desk, PROGRAM, Ran, sliding};

const BALL: &str = "simulate ball-on-plane --frames 2 --set duration=0.02";

/// The files under `out`, but for those that a run only adds to.
fn contents(desk: &Desk) -> BTreeMap<PathBuf, Vec<u8>> {
    fn walk(path: &Path, files: &mut BTreeMap<PathBuf, Vec<u8>>) {
        for entry in path.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()) {
            if !["ccp-files.txt", "runs.jsonl", "cache"].iter().any(|name| entry.ends_with(name)) {
                files.insert(entry.clone(), std::fs::read(&entry).unwrap_or_default());
                walk(&entry, files);
            }
        }
    }
    let mut files = BTreeMap::new();
    walk(&desk.path("out"), &mut files);
    files
}

#[track_caller]
fn assert_kept(desk: &Desk, before: &BTreeMap<PathBuf, Vec<u8>>, line: &str) {
    let now = contents(desk);
    before.iter().for_each(|(file, content)| assert!(now.get(file) == Some(content), "{line}: {file:?}"));
}

fn two_problems() -> Desk {
    let desk = Desk::new();
    desk.write("other.json", &sliding(r#""model": "coulomb", "title": "another","#));
    desk.write("answer.txt", "1.6\n-0.8\n0\n");
    desk.write("hang.sh", HANG);
    desk
}

#[test]
fn a_full_disk_leaves_the_earlier_result_whole_and_no_temporary_file() {
    let wrong =
        format!("--external \"mine='{PROGRAM}' solve {{problem}} --out {{solution}} --model relaxed\"");
    for (first, second) in [
        ("compare sliding.json --solvers auto --both-models", "compare other.json --solvers pgs"),
        ("check sliding.json answer.txt", "check other.json answer.txt --tol 10"),
        (
            &format!("verify {wrong} --families plain --cases 2"),
            "verify --solver auto --families all --cases 22",
        ),
        ("bench sliding.json --solvers pgs", "bench other.json --solvers auto"),
        ("merge a", "merge b"),
        ("study convergence sliding.json", "study convergence other.json"),
        (&format!("{BALL} --save-step 2 --format mtx"), &format!("{BALL} --set mu=0.1")),
        (BALL, &format!("{BALL} --set duration=0.04 --resume")),
    ] {
        let desk = two_problems();
        if first == "merge a" {
            desk.ccp("bench sliding.json --solvers pgs --shard 1/1 --out a").exits(0);
            desk.ccp("bench other.json --solvers auto --shard 1/1 --out b").exits(0);
        }
        assert_ne!(desk.ccp(&format!("{first} --out out")).code, Some(2), "{first}");
        let before = contents(&desk);
        // In blocks of 512 bytes. Each limit stops the run at another file.
        for blocks in if first.starts_with("verify") { &[0, 1][..] } else { &[0, 2, 12, 24] } {
            let script = format!("ulimit -f {blocks}; exec \"$0\" {second} --out out");
            let limited =
                Command::new("sh").args(["-c", &script, PROGRAM]).current_dir(desk.path("")).output();
            Ran::from(limited.unwrap()).exits(2).says("too large");
            assert_kept(&desk, &before, second);
            let is_progress =
                |file: &PathBuf| first.starts_with("bench") && file.starts_with(desk.path("out/unfinished"));
            assert_eq!(
                contents(&desk).into_keys().find(|file| !before.contains_key(file) && !is_progress(file)),
                None
            );
        }
        desk.ccp(&format!("{second} --out out")).exits(0);
        assert!(contents(&desk) != before && !desk.path("out/unfinished").exists(), "{second}");
    }
}

fn kill(mut child: Child) {
    child.kill().and_then(|()| child.wait()).unwrap();
}

#[test]
fn a_kill_or_ctrl_c_leaves_the_earlier_result_whole() {
    let (hang, endless) =
        ("--external 'slow=sh hang.sh' --time-limit 60", "--set duration=1e4 --checkpoint-every 0");
    for (first, second, sign) in [
        (
            "compare sliding.json --solvers auto",
            &*format!("compare other.json --solvers pgs,slow {hang}"),
            "pid",
        ),
        ("verify --solver auto --families plain --cases 2", &format!("verify {hang}"), "pid"),
        (
            "bench sliding.json --solvers auto",
            &format!("bench sliding.json --solvers auto,pgs,slow {hang}"),
            "pid",
        ),
        (BALL, &format!("{BALL} {endless}"), "out/unfinished/checkpoint.json"),
        (BALL, &format!("{BALL} {endless} --resume"), "out/unfinished/checkpoint.json"),
    ] {
        for is_killed in [true, false] {
            let desk = two_problems();
            desk.ccp(&format!("{first} --out out")).exits(0);
            let (before, child) =
                (contents(&desk), desk.command(&format!("{second} --out out")).spawn().unwrap());
            wait_until(|| desk.path(sign).exists());
            if is_killed {
                kill(child);
                // A killed `compare` cannot end its external solver.
                let _ =
                    Command::new("sh").args(["-c", "kill $(cat pid)"]).current_dir(desk.path("")).output();
            } else {
                interrupt(child).exits(1);
                assert!(
                    ["summary.csv", "summary.json"]
                        .iter()
                        .any(|file| desk.path("out/unfinished").join(file).exists())
                );
            }
            assert_kept(&desk, &before, second);
        }
    }
}

#[test]
fn a_run_beside_an_earlier_one_resumes_and_then_takes_its_place() {
    let (desk, line) = (
        Desk::new(),
        "simulate shaker --set count=40 --set duration=1 --max-iter 10 --frames 3 --save-step 2",
    );
    desk.ccp(&format!("{line} --out whole")).exits(0);
    desk.ccp(&format!("{BALL} --save-step 3 --out out")).exits(0);
    let child = desk.command(&format!("{line} --checkpoint-every 0 --out out")).spawn().unwrap();
    wait_until(|| {
        std::fs::read_to_string(desk.path("out/unfinished/series.csv"))
            .is_ok_and(|text| text.lines().count() > 9)
    });
    kill(child);
    desk.ccp(&format!("{BALL} --out out")).exits(2).says("unfinished/checkpoint.json").says("--restart");
    desk.ccp(&format!("{line} --out out"))
        .exits(0)
        .says("resumed from the checkpoint")
        .says("is out/report.html");
    let names = |out: &str| {
        Vec::from_iter(
            desk.read(&format!("{out}/ccp-files.txt"))
                .lines()
                .map(|line| line.split('\t').next().map(str::to_owned)),
        )
    };
    assert_eq!(names("out"), names("whole"));
    assert!(!desk.path("out/unfinished").exists() && !desk.path("out/problems/step_000003.json").exists());
    for file in ["series.csv", "checkpoint.json", "frames.pvd", "problems/step_000002.json"] {
        assert!(desk.read(&format!("out/{file}")) == desk.read(&format!("whole/{file}")), "{file}");
    }
}

#[test]
fn a_file_of_the_users_is_refused_before_any_work() {
    let probe = "--external 'probe=touch worked'";
    for (line, files) in [
        (&*format!("compare sliding.json {probe}"), &["summary.tex", "residual-time.pdf", "history.csv"][..]),
        (
            &format!("bench sliding.json {probe}"),
            &["results.csv", "runs.jsonl", "profile-1e-8.png", "suite.json"],
        ),
        (&format!("verify {probe}"), &["summary.csv", "plain/problem.json", "joints"]),
        ("merge a", &["summary.tex"]),
        ("check sliding.json answer.txt", &["constraints.csv", "report.html/index.html"]),
        ("study scaling --quick", &["time.pdf", "exponents.tex", "results.json"]),
        ("study all --quick", &["report.html", "lcp-vs-qp/drift.csv"]),
        (
            BALL,
            &[
                "series.csv",
                "checkpoint.json",
                "plots/energy.svg",
                "frames/step_000008.vtp",
                "unfinished/series.csv",
            ],
        ),
    ] {
        for file in files {
            let desk = two_problems();
            (line == "merge a")
                .then(|| desk.ccp("bench sliding.json --solvers pgs --shard 1/1 --out a").exits(0));
            desk.write(&format!("out/{file}"), "mine");
            let before = contents(&desk);
            desk.ccp(&format!("{line} --out out"))
                .exits(2)
                .says(&format!("out/{}", file.trim_end_matches("/index.html")));
            assert!(
                contents(&desk) == before && desk.read(&format!("out/{file}")) == "mine",
                "{line}: {file}"
            );
            assert!(
                !desk.path("worked").exists() && !desk.path("out/ccp-files.txt").exists(),
                "{line}: {file}"
            );
        }
    }
    let (desk, line) = (Desk::new(), "compare sliding.json --solvers auto --out out");
    desk.ccp(line).exits(0);
    desk.write("out/summary.tex", &desk.read("out/summary.tex").replace("auto", "ours"));
    desk.ccp(line).exits(2).says("summary.tex: ccp did not write it, or it has been changed since");
}

/// The first release wrote no list, no PDF and no LaTeX. The second listed names alone, but for a suite's state.
#[test]
fn the_folders_of_earlier_releases_are_ours() {
    for (line, mine) in [
        ("compare sliding.json --solvers auto", "contacts.csv"),
        ("bench sliding.json --solvers auto", "passed-over.txt"),
        ("study convergence sliding.json", "gap-7.pdf"),
        (&format!("{BALL} --save-step 2 --format mtx"), "plots/energy.pdf"),
    ] {
        let (desk, line) = (Desk::new(), format!("{line} --out out"));
        desk.ccp(&line).exits(0);
        let list = desk.read("out/ccp-files.txt").replace("version 2", "version 1");
        let old = list.lines().filter(|line| !line.ends_with("suite.json") && !line.ends_with("runs.jsonl"));
        desk.write(
            "out/ccp-files.txt",
            &old.flat_map(|line| [line.split('\t').next().unwrap(), "\n"]).collect::<String>(),
        );
        desk.ccp(&line).exits(0);

        let came_later =
            |file: &PathBuf| file.extension().is_some_and(|ending| ending == "pdf" || ending == "tex");
        let later = contents(&desk).into_keys().filter(came_later).chain([desk.path("out/ccp-files.txt")]);
        later.for_each(|file| std::fs::remove_file(file).unwrap());
        desk.write(&format!("out/{mine}"), "mine");
        desk.ccp(&line).exits(2).says(mine);
        std::fs::remove_file(desk.path("out").join(mine)).unwrap();
        desk.ccp(&line).exits(0);
    }
}

#[test]
fn a_size_beyond_its_limit_is_refused_at_once() {
    let (desk, values) =
        (Desk::new(), |count| Vec::from_iter((1..=count).map(|n: u32| format!("{n}e-5"))).join(","));
    let (some, bench) = (values(1500), "bench sliding.json --solvers pgs");
    for (line, cause) in [
        ("simulate fill --set count=9e6", "1 to 2000000"),
        ("simulate fill --set fills.0.count=9e6", "at most 2000000 shapes"),
        ("simulate non-convex --set count=1500000", "at most 2000000 shapes"),
        ("simulate pendulum --set duration=1e9", "the most is 1e9"),
        ("simulate pendulum --set duration=1e5 --save-step all", "at most 1000000 saved steps"),
        ("simulate pendulum --set duration=1e5 --frames 9999999", "at most 1000000 frames"),
        (&format!("{bench} --sweep omega={some} --sweep mu={some}"), "the most is 1000000"),
        (&format!("{bench} --sweep omega={some} --tol {some}"), "the most is 1000000"),
        (&format!("{bench} --sweep mu={}", values(10_001)), "the most is 10000"),
    ] {
        desk.ccp(&format!("{line} --out out")).exits(2).says(cause);
        assert!(!desk.path("out").exists(), "{cause}");
    }
    let ball = serde_json::json!({"shape": {"sphere": {"radius": 1}}});
    for (shape, cause) in [
        (
            serde_json::json!({"vessel": {"profile": Vec::from_iter((0..10_002).map(|z| [1, z]))}}),
            "10000 planes",
        ),
        (serde_json::json!({"hull": {"points": vec![[0; 3]; 100_001]}}), "100000 points"),
    ] {
        let bodies = [ball.clone(), serde_json::json!({"shape": shape})];
        let scene = serde_json::json!({"format": "ccp-scene", "version": 2, "step": 1, "duration": 1, "bodies": bodies});
        desk.write("large.json", &scene.to_string());
        desk.ccp("simulate large.json --out out").exits(2).says(cause);
    }
}

#[test]
fn a_step_that_the_memory_cannot_hold_is_an_error() {
    let (desk, line) =
        (Desk::new(), "simulate fill --set count=20000 --set envelope=3 --frames 0 --threads 1 --out out");
    let script = format!("ulimit -d 400000; exec \"$0\" {line}");
    let limited = Command::new("sh").args(["-c", &script, PROGRAM]).current_dir(desk.path("")).output();
    Ran::from(limited.unwrap()).exits(2).says("MiB are free");
}
