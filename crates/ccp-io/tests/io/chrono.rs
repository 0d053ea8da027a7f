//! Every layout of Chrono's exports, made from one step that Chrono 10 wrote.

use std::fs;

use ccp_core::{Law, Model, Problem, Residual};
use ccp_io::ReadOptions;

use crate::support::*;

const PARTS: [&str; 6] = ["H", "Cq", "E", "f", "b", "fric"];

fn part(name: &str) -> String {
    fs::read_to_string(repository(&format!("data/joint_limit/problem_{name}.dat"))).unwrap()
}

fn expected() -> Problem {
    load(repository("data/joint_limit")).into_problem()
}

/// The export with each part renamed and rewritten; a part with no name is left out.
fn export(change: impl Fn(&str, String) -> (String, String)) -> tempfile::TempDir {
    let files = PARTS.map(|name| change(name, part(name)));
    folder(
        &files
            .iter()
            .filter(|file| !file.0.is_empty())
            .map(|(name, text)| (name.as_str(), text))
            .collect::<Vec<_>>(),
    )
}

fn with_part(changed: &str, replacement: Option<&str>) -> tempfile::TempDir {
    export(|name, text| match replacement {
        _ if name != changed => (format!("p_{name}.dat"), text),
        Some(text) => (format!("p_{name}.dat"), text.to_owned()),
        None => Default::default(),
    })
}

#[test]
fn joint_rows_move_behind_the_contacts() {
    let problem = expected();
    assert_eq!(problem.file_rows().unwrap(), [7, 8, 9, 5, 6, 0, 1, 2, 3, 4]);
    assert_eq!((problem.cones().unilaterals(), problem.cones().bilaterals()), (2, 5));
    assert_eq!(problem.b().unwrap()[0], 4.106514155865e-01);
    let first_entry: Vec<f64> =
        part("Cq").split_whitespace().take(3).map(|word| word.parse().unwrap()).collect();
    assert_eq!(problem.d().unwrap().get(first_entry[1] as usize - 1, 5), Some(&first_entry[2]));
}

#[test]
fn versions_6_to_8_name_their_files_otherwise() {
    for prefix in ["", "dump", "dump_"] {
        let old = export(|name, text| (format!("{prefix}{}.dat", name.replace('H', "M")), text));
        assert_same(load(old.path()).problem(), &expected(), prefix);
    }
}

#[test]
fn indices_may_count_from_zero() {
    let shift = |line: &str| {
        let words: Vec<_> = line.split(' ').collect();
        let index = |at: usize| words[at].parse::<usize>().unwrap() - 1;
        format!("{} {} {}\n", index(0), index(1), words[2])
    };
    let files = export(|name, text| {
        let text = if PARTS[..3].contains(&name) { text.lines().map(shift).collect() } else { text };
        (format!("p_{name}.dat"), text)
    });
    assert_same(load(files.path()).problem(), &expected(), "zero-based");
}

#[test]
fn compliance_has_either_sign_and_follows_its_row() {
    for text in ["8 8 0.25\n", "8 8 -0.25\n"] {
        assert_eq!(
            nonzeros(load(with_part("E", Some(text)).path()).problem().compliance()),
            [((0, 0), 0.25)]
        );
    }
    assert_refused(with_part("E", Some("8 7 0.25\n")).path(), &["p_E.dat", "diagonal"]);
}

#[test]
fn without_fric_both_flags_are_needed() {
    let (files, options) = (with_part("fric", None), ReadOptions::default());
    assert_refused(files.path(), &["--mu", "--bilaterals", "export_problem.py"]);
    assert!(ccp_io::read_with(files.path(), &options.clone().mu(0.3)).is_err());
    assert!(ccp_io::read_with(files.path(), &options.clone().mu(0.3).bilaterals(5)).is_err());
    let loaded =
        ccp_io::read_with(files.path(), &options.mu(0.300000011921).bilaterals(5).unilaterals(2)).unwrap();
    assert_same(loaded.problem(), &expected(), "flags");
    assert_eq!(loaded.problem().file_rows(), expected().file_rows());
}

#[test]
fn the_automatic_layout_brings_chronos_answer() {
    let options = ReadOptions::default().mu(0.3).bilaterals(5);
    let loaded = ccp_io::read_with(sample("chrono-automatic"), &options).unwrap();
    let (problem, answer) = (loaded.problem(), loaded.stored_impulses().unwrap());
    assert_eq!((problem.k().unwrap().len(), problem.b().unwrap()[0]), (12, -1.999862492085e-01));
    assert!(problem.residual(answer, Model::Relaxed, Residual::Scaled) < 1e-6);

    let part = |name| fs::read(sample(&format!("chrono-automatic/solve_1_0_{name}.dat"))).unwrap();
    let bare = folder(&[("Z.dat", part("Z")), ("rhs.dat", part("rhs"))]);
    assert_same(ccp_io::read_with(bare.path(), &options).unwrap().problem(), problem, "Z and rhs alone");
}

#[test]
fn several_exports_in_a_folder_are_told_apart() {
    let files = copy_of(&repository("data/joint_limit"));
    for name in PARTS {
        let text = part(name).replace("0.300000011921", "0.5");
        fs::write(files.path().join(format!("later_{name}.dat.gz")), gzip(text.as_bytes())).unwrap();
    }
    assert_refused(files.path(), &["2 Chrono exports", "later_Cq.dat.gz", "problem_Cq.dat"]);
    for (name, mu) in [("later_b.dat.gz", 0.5), ("later", 0.5), ("problem_fric.dat", 0.300000011921)] {
        assert_eq!(load(files.path().join(name)).problem().cones().mu(), [mu]);
    }
    let found = ccp_io::find_problems(files.path()).unwrap();
    assert_eq!(
        found.iter().map(|path| name(path)).collect::<Vec<_>>(),
        ["later_Cq.dat.gz", "problem_Cq.dat"]
    );
    assert_eq!(ccp_io::input_files(&found[0]).unwrap().len(), 6);
}

#[test]
fn faults_name_the_part() {
    assert_refused(with_part("Cq", Some("")).path(), &["p_Cq.dat", "is empty"]);
    assert_refused(with_part("H", None).path(), &["H (or M) file is missing"]);
    assert_refused(with_part("Cq", Some("1 1 1\n\n11 1 1\n")).path(), &["p_Cq.dat, line 3", "10 by 12"]);
    assert_refused(with_part("b", Some("0.5\n1,5e-3\n")).path(), &["p_b.dat, line 2"]);
    assert_refused(with_part("fric", Some(&"-2\n".repeat(9))).path(), &["p_fric.dat", "9 entries"]);
    assert_refused(with_part("fric", Some(&part("fric").replace("-1\n-1", "-1\n-2"))).path(), &["entry 8"]);
    assert_refused(with_part("Cq", Some("1 1 1\n")).path(), &["p_Cq.dat", "last 9 rows are empty"]);
}

fn read_fault(name: &str, options: &ReadOptions) -> Result<ccp_io::Loaded, String> {
    ccp_io::read_with(sample("faults/chrono").join(name), options).map_err(|error| error.to_string())
}

#[test]
fn limits_are_found_or_named_where_the_export_does_not_mark_them() {
    let complete = load(sample("faults/chrono/limits-complete"));
    assert_eq!(complete.notes(), [""; 0]);
    let (none, counts) = (ReadOptions::default(), ReadOptions::default().mu(0.300000011921).bilaterals(10));
    for (name, options, note) in [
        ("limits-version-8", none.clone(), "mark a joint's limit -2"),
        ("limits-version-8", none.clone().unilaterals(2), "took rows 5,6"),
        ("limits-version-8", none.clone().unilateral_rows(&[6, 5][..]), ""),
        ("limits-automatic", counts.clone().unilaterals(2), "took rows 5,6"),
        ("limits-automatic", counts.clone().unilateral_rows(&[5, 6][..]), ""),
    ] {
        let loaded = read_fault(name, &options).unwrap();
        assert_same(loaded.problem(), complete.problem(), name);
        assert_eq!(loaded.problem().file_rows(), complete.problem().file_rows());
        assert_noted(&loaded, note);
    }
    assert_eq!(
        read_fault("limits-version-8", &none.clone().unilaterals(0)).unwrap().problem().cones().bilaterals(),
        12
    );
    for (name, options, cause) in [
        ("limits-automatic", counts.clone().bilaterals(12), "rows 5,6 oppose"),
        ("limits-version-8", none.clone().unilaterals(1), "name the limits with --unilateral-rows"),
        ("limits-version-8", none.clone().unilateral_rows(&[12][..]), "row 12"),
        ("limits-version-8", none.clone().unilateral_rows(&[5, 5][..]), "twice"),
        ("limits-version-8", none.clone().unilateral_rows(&[usize::MAX][..]), "no row of a joint"),
        (
            "limits-automatic",
            counts.clone().bilaterals(9).unilaterals(3),
            "name the limits with --unilateral-rows",
        ),
        ("limits-automatic", counts.unilaterals(2).unilateral_rows(&[5][..]), "names 1 rows"),
        ("../files/normal-last.json", none.unilateral_rows(&[0][..]), "for Chrono's exports"),
    ] {
        assert_says(&read_fault(name, &options).unwrap_err(), &[cause]);
    }
}

#[test]
fn flags_that_the_export_contradicts_are_refused() {
    let options = ReadOptions::default().mu(0.3).bilaterals(0);
    assert_says(
        &read_fault("cohesion-automatic", &options).unwrap_err(),
        &["contradicts the flags", "snippet"],
    );
    assert_says(&read_fault("rolling-automatic", &options).unwrap_err(), &["rolling friction", "snippet"]);
    let as_version_8 = copy_of(&sample("chrono-laws/rolling"));
    fs::write(as_version_8.path().join("problem_fric.dat"), "0.3\n-1\n-1\n-2\n-2\n-2\n").unwrap();
    assert_refused(as_version_8.path(), &["rolling friction", "snippet"]);

    // A sliding contact with mu = 0.3, and a clutch at its bound, each beside answers that stopped early.
    let read = |rhs: &str, answer: &str, options: &ReadOptions| {
        let rows = answer.split(' ').count();
        let z: String = (1..=rows).map(|i| format!("{i} {i} 1\n{i} {0} 1\n{0} {i} 1\n", i + rows)).collect();
        let files = folder(&[("Z.dat", z.as_str()), ("rhs.dat", rhs), ("Dl.dat", answer)]);
        ccp_io::read_with(files.path(), options)
            .map_err(|error| assert_says(&error.to_string(), &["contradicts"]))
            .is_ok()
    };
    for (mu, answer, fits) in [
        (0.3, "1 -0.3 0", true),
        (0.2, "1 -0.3 0", false),
        (0.8, "1 -0.3 0", false),
        (0.3, "0.5 -0.1 0", true),
    ] {
        assert_eq!(read("-0.49 2 0 0 0 0", answer, &options.clone().mu(mu)), fits, "{mu}, {answer}");
    }
    for (answer, fits) in [("1 1 1", true), ("1 1 0.6", false), ("0.9 0.8 0.6", true)] {
        assert_eq!(read("-1 -1 -1 0 0 0", answer, &options.clone().bilaterals(3)), fits, "{answer}");
    }
}

#[test]
fn a_correction_of_positions_is_pointed_out() {
    assert_noted(&load(with_part("f", Some(&"0\n".repeat(12))).path()), "EULER_IMPLICIT_PROJECTED");
}

#[test]
fn the_snippets_laws_give_chronos_velocities() {
    let (mu, mu_s, mu_r) = ([0.300000011921; 2], [0.019999999553], [0.0500000007451; 2]);
    for (name, laws) in [
        ("rolling", vec![Law::contact(&[&mu, &mu_s, &mu_r])]),
        ("spinning", vec![Law::contact(&[&mu, &mu_s, &mu_r])]),
        ("rolling-free-spin", vec![Law::contact(&[&mu, &mu_r]), Law::bilateral()]),
        ("cohesion-holds", vec![Law::contact(&[&mu]).with_cohesion(5.0)]),
        ("cohesion-slides", vec![Law::contact(&[&mu]).with_cohesion(0.5)]),
        ("clutch", vec![Law::interval(-0.4, 0.6)]),
    ] {
        let export = sample("chrono-laws").join(name);
        let loaded = load(&export);
        let problem = loaded.problem();
        assert_eq!((problem.cones().laws().collect::<Vec<_>>(), loaded.notes().len()), (laws, 0), "{name}");
        let text = fs::read_to_string(export.join("velocities.txt")).unwrap();
        let chronos: Vec<f64> = text.lines().map(|line| line.parse().unwrap()).collect();
        assert_near(&problem.body_velocities(&solved(problem)).unwrap(), &chronos, 3e-5);
    }
}

#[test]
fn a_code_without_its_values_is_refused() {
    for (codes, entry) in [("0.3\n-1\n-1\n-5\n-6\n-6\n", "entry 4"), ("-4\n-2\n-2\n-2\n-2\n-2\n", "entry 1")]
    {
        let copy = copy_of(&sample("chrono-laws/rolling"));
        fs::write(copy.path().join("problem_fric.dat"), codes).unwrap();
        assert_refused(copy.path(), &["problem_fric.dat", entry]);
    }
}
