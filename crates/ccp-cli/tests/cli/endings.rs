//! A full disk, an unwritable folder, a closed pipe and Ctrl-C.

use std::process::{Child, Command};
use std::time::{Duration, Instant};

use crate::support::{Desk, Ran, column};

#[track_caller]
pub fn wait_until(happened: impl Fn() -> bool) {
    let began = Instant::now();
    while !happened() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Whether the process whose id a script wrote into `file` has ended.
pub fn has_ended(desk: &Desk, file: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", desk.read(file).trim()))
        .map_or(true, |stat| stat.contains(") Z "))
}

pub fn interrupt(child: Child) -> Ran {
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    child.wait_with_output().unwrap().into()
}

/// Starts a grandchild, and says so once its id is in `pid`.
pub const HANG: &str = "sleep 600 & echo $! > id; mv id pid; wait";

#[test]
fn ctrl_c_writes_the_best_iterate() {
    let desk = Desk::new();
    let child = desk
        .command("solve DATA/settled_320 --solver pgs --tol 0 --time-limit 60 --out s.json")
        .spawn()
        .unwrap();
    wait_until(|| {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
        u64::from_str_radix(caught.trim(), 16).unwrap() & 2 != 0
    });
    interrupt(child).exits(1).says("interrupted");
    assert!(desk.read("s.json").contains("\"interrupted\""));
    desk.ccp("solve DATA/settled_320 --warm-start s.json --tol 10").exits(0);
}

#[test]
fn ctrl_c_keeps_the_solvers_that_ran_and_stops_the_one_that_runs() {
    let desk = Desk::new();
    desk.write("hang.sh", HANG);
    let line =
        "compare sliding.json --solvers auto,slow,pgs --external 'slow=sh hang.sh' --time-limit 60 --out out";
    let child = desk.command(line).spawn().unwrap();
    wait_until(|| desk.path("pid").exists());
    interrupt(child).exits(1);
    assert_eq!(column(&desk.csv("out/summary.csv"), "status"), ["converged", "interrupted"]);
    assert!(desk.path("out/report.html").exists());
    wait_until(|| has_ended(&desk, "pid"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let desk = Desk::new();
    for line in ["solve sliding.json --json --out s.json", "info sliding.json --mu 1", "solvers"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = desk.command(line).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(0), "{line}");
    }
    assert!(desk.path("s.json").exists());
}

#[test]
fn a_full_disk_is_an_error_that_costs_no_other_output() {
    let desk = Desk::new();
    desk.ccp("solve sliding.json --out /dev/full --history h.csv")
        .exits(2)
        .says("No space left")
        .says("converged");
    assert!(desk.path("h.csv").exists());
    let full = std::fs::File::create("/dev/full").unwrap();
    Ran::from(desk.command("info sliding.json").stdout(full).output().unwrap())
        .exits(2)
        .says("standard output");
}

#[test]
fn an_unwritable_output_is_noticed_before_the_solve() {
    let desk = Desk::new();
    desk.write("file", "");
    for line in [
        "solve --out file/s.json",
        "solve --history absent/h.csv",
        "compare --out file/out",
        "bench --out file",
    ] {
        desk.ccp(&format!("{line} sliding.json --external 'probe=touch solved'"))
            .exits(2)
            .says("cannot write");
        assert!(!desk.path("solved").exists(), "{line}");
    }
}

#[test]
fn no_input_is_overwritten() {
    let desk = Desk::new();
    desk.write("out/summary.csv", "1\n0\n0\n");
    std::os::unix::fs::symlink("sliding.json", desk.path("link.json")).unwrap();
    let before = desk.read("sliding.json");
    for line in [
        "solve sliding.json --out ./sliding.json",
        "solve sliding.json --history link.json",
        "solve sliding.json --warm-start out/summary.csv --out out/summary.csv",
        "compare sliding.json --warm-start out/summary.csv --out out",
        "convert link.json sliding.json",
    ] {
        desk.ccp(line).exits(2).says("never overwritten");
    }
    desk.write("out/suite.json", &before);
    desk.ccp("bench sliding.json --solvers auto --out out").exits(2).says("suite.json");
    assert_eq!([desk.read("sliding.json"), desk.read("out/suite.json")], [before.clone(), before]);
    assert_eq!(desk.read("out/summary.csv"), "1\n0\n0\n");
}
