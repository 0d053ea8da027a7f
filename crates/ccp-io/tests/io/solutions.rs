//! Solution files, and the other places that impulses come from.

use ccp_core::{Friction, Model, Problem, Residual};
use ccp_io::{ReadOptions, SolutionFile, read_impulses, solution_json, write_solution};
use ccp_solvers::{Options, Registry, Solution};

use crate::support::*;

fn solve(problem: &Problem, options: Options) -> Solution {
    Registry::default().parse(Registry::DEFAULT).unwrap().solve(problem, &options.max_iterations(20)).unwrap()
}

#[test]
fn impulses_are_stored_in_the_files_row_order() {
    let problem = load(repository("data/joint_limit")).into_problem();
    let solution = solve(&problem, Options::default());
    let json: serde_json::Value =
        serde_json::from_str(&solution_json(&problem, &solution, &ReadOptions::default())).unwrap();
    // Chrono's first row is the problem's first bilateral one.
    assert_ne!(solution.impulses()[5], solution.impulses()[0]);
    assert_eq!(json["impulses"][0], solution.impulses()[5]);
    assert_eq!((&json["version"], &json["residual"]), (&1.into(), &solution.residual().into()));
    assert_eq!(json["velocities"].as_array().unwrap().len(), 12);
    assert!(json.get("friction").is_none());

    let out = scratch();
    for file in ["s.json", "s.json.gz", "s.mat", "s.npz", "s.mtx", "s.csv", "s"] {
        write_solution(out.path().join(file), &problem, &solution, &ReadOptions::default()).unwrap();
        assert_eq!(
            read_impulses(out.path().join(file), &problem).unwrap().impulses(),
            solution.impulses(),
            "{file}"
        );
    }
}

#[test]
fn a_solution_tells_which_problem_it_solves() {
    let problem = load(sample("frozen/global.json")).into_problem();
    let options = Options::default().friction(Friction::Prism(5)).normal_estimate([0.5, 0.25]);
    let solution = solve(&problem, options.model(Model::Relaxed).residual(Residual::Max));
    let out = scratch();
    for file in ["s.json", "s.mat", "s.npz"] {
        write_solution(out.path().join(file), &problem, &solution, &ReadOptions::default()).unwrap();
        let stored = read_impulses(out.path().join(file), &problem).unwrap();
        assert_eq!((stored.model(), stored.residual_kind()), (Some(Model::Relaxed), Some(Residual::Max)));
        assert_eq!(
            (stored.friction(), stored.normal_estimate()),
            (Some(Friction::Prism(5)), Some(&[0.5, 0.25][..]))
        );
        assert_refused(out.path().join(file), &["a solution, not a problem"]);
    }
}

#[test]
fn the_frozen_solution_still_opens() {
    let problem = load(repository("data/sliding.json")).into_problem();
    let stored = read_impulses(sample("frozen/solution.json"), &problem).unwrap();
    assert_eq!((stored.impulses(), stored.model()), (&[1.0, -0.5, 0.0][..], Some(Model::Coulomb)));
}

#[test]
fn impulses_alone_are_enough_and_are_checked() {
    let problem = load(repository("data/sliding.json")).into_problem();
    let read = |text: &str| read_impulses(folder(&[("s", text)]).path().join("s"), &problem);
    for text in
        [r#"{"impulses": [1, -0.5, 0], "residual": null}"#, "[1, -0.5, 0]", "1\n-0.5\n0\n", "1;-0,5;0"]
    {
        let stored = read(text).unwrap();
        assert_eq!((stored.impulses(), stored.model()), (&[1.0, -0.5, 0.0][..], None));
    }
    for (text, fragment) in [
        ("[1, 0]", "2 entries, but the problem has 3 rows"),
        (r#"{"impulses": [1, null, 0]}"#, "finite number"),
        (r#"{"impulses": [1, 0, 0], "version": 2}"#, "version 2"),
        (r#"{"velocities": [1, 0, 0]}"#, "\"impulses\""),
    ] {
        assert_says(&read(text).unwrap_err().to_string(), &[fragment]);
    }
    let fclib = sample("foreign/global-h5py-fclib.hdf5");
    assert_eq!(read_impulses(&fclib, load(&fclib).problem()).unwrap().impulses()[6], 6.0);
}

#[test]
fn a_solution_remembers_how_its_problem_was_read() {
    let options = ReadOptions::default().mu(0.1 + 0.2).dim(3).bilaterals(0);
    let problem = ccp_io::read_with(repository("data/sliding.json"), &options).unwrap().into_problem();
    let (solution, out) = (solve(&problem, Options::default().model(Model::Coulomb)), scratch());
    for file in ["s.json", "s.mat", "s.npz"].map(|name| out.path().join(name)) {
        assert!(write_solution(&file, &problem, &solution, &options).unwrap().is_empty());
        assert_eq!(SolutionFile::open(&file).unwrap().read_options(), &options);
    }
    let notes = write_solution(out.path().join("s.csv"), &problem, &solution, &options).unwrap();
    assert_says(&notes[0], &["--bilaterals 0 --dim 3 --mu 0.30000000000000004 --model coulomb"]);
    assert_eq!(ReadOptions::default().mu(1.0).or(&options), options.mu(1.0));

    for rows in [&[][..], &[5], &[5, 6]] {
        let options = ReadOptions::default().unilateral_rows(rows).normal_last(true);
        write_solution(out.path().join("s.json"), &problem, &solution, &options).unwrap();
        assert_eq!(SolutionFile::open(out.path().join("s.json")).unwrap().read_options(), &options);
    }
    assert_eq!(ReadOptions::default().unilateral_rows(&[5, 6][..]).flags(), "--unilateral-rows 5,6");

    let later = folder(&[("s", r#"{"impulses": [1, 0, 0], "read_flags": "--upside-down"}"#)]);
    assert_says(&SolutionFile::open(later.path().join("s")).unwrap_err().to_string(), &["--upside-down"]);
}

#[test]
fn a_solution_names_the_cone_where_it_replaced_the_problems_own_set() {
    let problem = load(repository("data/sliding.json")).into_problem();
    let problem = problem.with_friction(Friction::Pyramid, None).unwrap();
    let text = solution_json(
        &problem,
        &solve(&problem, Options::default().friction(Friction::Cone)),
        &ReadOptions::default(),
    );
    let stored = read_impulses(folder(&[("s", &text)]).path().join("s"), &problem).unwrap();
    assert_eq!(stored.friction(), Some(Friction::Cone));
}

#[test]
fn a_survey_finds_late_keys_and_lists_the_rest() {
    let late = format!(r#"{{"x": {:?}, "mu": 1, "N": [[1]], "r": [1], "impulses": [0]}}"#, [0.5; 5000]);
    let files =
        [("late.json", late.as_str()), ("s.json", r#"{"impulses": [1]}"#), (".a.json", &late), ("a.md", "")];
    let set = folder(&files);
    let found = ccp_io::survey(set.path()).unwrap();
    assert_eq!(found.problems, [set.path().join("late.json")]);
    assert_eq!(found.passed_over, [".a.json", "a.md", "s.json"].map(|name| set.path().join(name)));
}
