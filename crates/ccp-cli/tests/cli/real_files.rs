//! Other programs' files, from the command line.

use crate::support::*;

fn fault(name: &str) -> String {
    let path = root().join("crates/ccp-io/tests/samples/faults").join(name);
    shlex::try_quote(path.to_str().unwrap()).unwrap().into_owned()
}

#[test]
fn normal_last_is_read_written_and_remembered() {
    let (desk, file) = (Desk::new(), fault("files/normal-last.json"));
    let impulses = |line: &str| desk.ccp(&format!("solve {line} --json")).exits(0).json()["impulses"].take();
    assert_close(&impulses(&format!("{file} --normal-last --out s.json")), &[-0.1 / 3.5, 0.0, 1.0]);
    desk.ccp(&format!("check {file} s.json")).exits(0).says("--normal-last");
    desk.ccp(&format!("solve {file}")).exits(2).says("give --normal-last");
    assert_close(
        &impulses(&format!("{file} --normal-first --mirror false --out s.json --model coulomb")),
        &[0.0; 3],
    );
    desk.ccp(&format!("check {file} s.json")).exits(0).says("--mirror false --normal-first");

    desk.ccp(&format!("convert {file} last.npz --normal-last")).exits(0);
    desk.ccp(&format!("convert {file} first.json --normal-last --write-normal first")).exits(0);
    desk.ccp("convert sliding.json theirs.mat --write-normal last").exits(0);
    assert_close(&impulses("last.npz"), &[-0.1 / 3.5, 0.0, 1.0]);
    assert_close(&impulses("first.json"), &[1.0, -0.1 / 3.5, 0.0]);
    assert_close(&impulses("theirs.mat"), &[-0.8, 0.0, 1.6]);
}

#[test]
fn chronos_limits_are_solved_as_limits_on_every_route() {
    let desk = Desk::new();
    let solve = |name: &str, flags: &str| {
        desk.ccp(&format!("solve {} {flags} --json", fault(&format!("chrono/{name}")))).exits(0).json()
    };
    let expected: Vec<f64> = serde_json::from_value(solve("limits-complete", "")["impulses"].take()).unwrap();
    for (name, flags) in [
        ("limits-version-8", ""),
        ("limits-version-8", "--unilateral-rows 5,6"),
        ("limits-automatic", "--mu 0.3 --bilaterals 10 --unilaterals 2"),
    ] {
        assert_close(&solve(name, flags)["impulses"], &expected);
    }
    desk.ccp(&format!("solve {} --unilateral-rows none", fault("chrono/limits-version-8"))).exits(1);
}

#[test]
fn stiffness_blocks_are_solved_with_m_as_given() {
    for name in ["chrono/beam", "chrono/stiff-spring"] {
        let solution = Desk::new().ccp(&format!("solve {} --json", fault(name))).exits(0).json();
        let [v, impulses]: [Vec<f64>; 2] =
            ["velocities", "impulses"].map(|key| serde_json::from_value(solution[key].clone()).unwrap());
        let problem = ccp_io::read(root().join("crates/ccp-io/tests/samples/faults").join(name)).unwrap();
        // Mv = k + Dγ, row by row against the size of its terms.
        let mut rows: Vec<_> = problem.k().unwrap().iter().map(|&k| (k, k.abs())).collect();
        let inertia = problem.m().unwrap().iter().map(|(m, (row, dof))| (row, -m * v[dof]));
        for (row, term) in
            inertia.chain(problem.d().unwrap().iter().map(|(d, (row, at))| (row, d * impulses[at])))
        {
            rows[row] = (rows[row].0 + term, rows[row].1 + term.abs());
        }
        assert!(rows.iter().all(|(sum, size)| sum.abs() <= 1e-9 * size + 1e-14), "{name}: {rows:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_n_that_does_not_fit_under_a_memory_cap_is_refused() {
    // Its N has 9e8 entries: few enough for FCLIB's integers, and too many for the cap.
    let (desk, row) = (Desk::new(), vec![1; 30_000]);
    desk.write("p.json", &format!(r#"{{"mu": 0.5, "M": [1], "D": [{row:?}], "r": {row:?}}}"#));
    let mut shell = std::process::Command::new("sh");
    shell
        .args(["-c", "ulimit -v 3000000; exec \"$0\" convert p.json p.hdf5", PROGRAM])
        .current_dir(desk.path(""));
    Ran::from(shell.output().unwrap()).exits(2).says("GiB are available");
}
