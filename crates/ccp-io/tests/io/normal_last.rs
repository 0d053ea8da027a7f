//! Rows in Pinocchio's and ContactBench's order.

use std::path::Path;

use ccp_io::{Loaded, ReadOptions, WriteOptions};

use crate::support::*;

fn told(path: impl AsRef<Path>) -> Loaded {
    ccp_io::read_with(path, &ReadOptions::default().normal_last(true)).unwrap()
}

#[test]
fn the_flag_gives_the_right_impulses_in_the_files_order() {
    let path = sample("faults/files/normal-last.json");
    let loaded = told(&path);
    assert_near(&loaded.problem().to_file_order(&solved(loaded.problem())), &[-0.1 / 3.5, 0.0, 1.0], 1e-9);
    assert_eq!(loaded.notes(), [""; 0]);
    assert_refused(&path, &["give --normal-last", "--normal-first"]);
    let first = ccp_io::read_with(&path, &ReadOptions::default().normal_first(true)).unwrap();
    assert_eq!((first.problem().r(), first.notes().len()), (&[0.1, 0.0, -1.0][..], 0));
}

#[test]
fn a_clear_sign_of_the_other_order_refuses_and_a_faint_one_is_noted() {
    let (refused, noted) = (Err(true), Ok(true));
    let repeated = |r: [f64; 3], contacts: usize| {
        let (places, r) = (Vec::from_iter(0..3 * contacts), r.repeat(contacts));
        let n = format!(
            r#""shape": [{0}, {0}], "rows": {places:?}, "cols": {places:?}, "values": {places:?}"#,
            r.len()
        );
        format!(r#""N": {{{n}}}, "r": {r:?}"#)
    };
    for (keys, expected) in [
        (r#""N": [[1,0,0],[0,2,0],[0,0,3]], "r": [0, 0.5, -1]"#, noted),
        (&repeated([0.0, 0.5, -1.0], 4), refused),
        (&repeated([-1.0, 0.5, -1.0], 20), Ok(false)),
        (r#""N": [[3,0,0],[0,3,0],[0,0,1]], "r": [-2, 0, -1]"#, noted),
        (r#""M": [1,2,3], "D": [[1,0,0],[0,1,0],[0,0,1]], "k": [-1,0,-1], "b": [0,0,0.1]"#, noted),
        (r#""M": [1,2,3], "D": [[1,0,0],[0,1,0],[0,0,1]], "k": [1,0,-1], "b": [0,0,0.1]"#, refused),
        (r#""dim": 2, "N": [[3,0],[0,1]], "r": [2, -1]"#, noted),
        (r#""N": [[1,0,0],[0,3,0],[0,0,3]], "r": [-1, 0, -2]"#, Ok(false)),
        (r#""G": [[1,0,0],[0,3,0],[0,0,3]], "g": [-1, 0, 2]"#, refused),
        (r#""N": [[3,0,0],[0,3,0],[0,0,1]], "r": [0, 0.5, -1], "normal_last": false"#, Ok(false)),
    ] {
        let found = json(&format!(r#"{{"mu": 1, {keys}}}"#))
            .map(|loaded| loaded.notes().concat().contains("--normal-last"));
        assert_eq!(found.map_err(|error| error.contains("--normal-last")), expected, "{keys}");
    }
}

#[test]
fn their_names_are_understood() {
    let expected = told(sample("faults/files/normal-last.json")).into_problem();
    let text =
        r#"{"G": [[3.5,0,0],[0,3.5,0],[0,0,1]], "g": [0.1,0,-1], "mus": [0.5], "q": [1,2,3], "M": [1]}"#;
    let files = folder(&[("G.csv", "3.5,0,0\n0,3.5,0\n0,0,1\n"), ("g.txt", "0.1 0 -1"), ("mus.txt", "0.5")]);
    for loaded in [load(files.path()), told(files.path()), json(text).unwrap()] {
        assert_same(loaded.problem(), &expected, "G, g and mus");
        assert_eq!(loaded.problem().file_rows(), expected.file_rows());
    }
    let gravity = r#"{"N": [[1,0,0],[0,1,0],[0,0,1]], "r": [-1,2,0], "mu": 1, "g": 9.81, "mus": 2}"#;
    assert_eq!(json(gravity).unwrap().notes(), ["ignored \"g\", \"mus\""]);
}

#[test]
fn every_array_is_written_in_that_order_and_the_file_says_so() {
    let (problem, out) = (load(sample("frozen/global.json")).into_problem(), scratch());
    let (path, last) = (out.path().join("p.json"), WriteOptions::default().normal_last(true));
    ccp_io::write_with(&path, &problem, &last).unwrap();
    let written: serde_json::Value = serde_json::from_str(&std::fs::read_to_string(&path).unwrap()).unwrap();
    assert_eq!((&written["b"][2], &written["version"]), (&problem.b().unwrap()[0].into(), &2.into()));
    for loaded in [load(&path), told(&path)] {
        assert_same(loaded.problem(), &problem, "normal last");
        assert_eq!(loaded.problem().file_rows().unwrap(), [2, 0, 1, 5, 3, 4, 6]);
    }
    let back = load(&path).into_problem();
    assert_eq!(ccp_io::write_with(&path, &back, &last).unwrap(), [""; 0]);
    assert_says(&ccp_io::write(&path, &back).unwrap().concat(), &["normal first"]);
    assert_says(
        &ccp_io::write_with(out.path().join("p.h5"), &back, &last).unwrap().concat(),
        &["always come first"],
    );
    assert_same(load(out.path().join("p.h5")).problem(), &problem, "FCLIB");
}

#[test]
fn a_format_with_its_own_order_is_not_scrambled() {
    let path = sample("foreign/global-h5py-fclib.hdf5");
    let (plain, loaded) = (load(&path), told(&path));
    assert_same(loaded.problem(), plain.problem(), "FCLIB");
    assert_noted(&loaded, "applies only to solutions");
    assert_eq!(loaded.problem().file_rows().unwrap(), [2, 0, 1, 5, 3, 4, 6]);
    assert_eq!(loaded.stored_impulses(), plain.stored_impulses());
    assert_eq!(
        ccp_io::read_impulses(&path, loaded.problem()).unwrap().impulses(),
        plain.stored_impulses().unwrap()
    );
}
