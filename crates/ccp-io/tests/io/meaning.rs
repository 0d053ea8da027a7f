//! A file is read as it says it is meant, and refused where it shows that another problem would be solved.

use std::fs;

use ccp_core::{Arrays, MatrixView};
use ccp_io::ReadOptions;

use crate::support::*;

const UNIT: &str = "[[1, 0, 0], [0, 1, 0], [0, 0, 1]]";
const HALF: &str = "[[2, 1, 0], [0, 2, 0], [0, 0, 2]]";

#[test]
fn pinocchios_names_put_the_normal_last() {
    let problem = load(sample("faults/files/pinocchio-names.json")).into_problem();
    let expected = problem.to_problem_order(&[-0.5, 0.0, 1.0]);
    assert!(problem.residual(&expected, problem.model(), Default::default()) < 1e-14);
}

#[test]
fn fclibs_attribute_marks_half_a_matrix() {
    let path = sample("faults/files/packed-fclib.hdf5");
    assert_near(&solved(load(&path).problem()), &[1.0, 0.1, 0.0], 1e-9);

    let mut bytes = fs::read(path).unwrap();
    let at = bytes.windows(7).position(|word| word == b"_packed").unwrap();
    bytes[at] = b'-';
    let files = folder(&[("unmarked.hdf5", bytes)]);
    let unmarked = files.path().join("unmarked.hdf5");
    assert_refused(&unmarked, &["fclib_local/W", "--mirror true"]);
    for (mirror, entries) in [(true, 5), (false, 4)] {
        let problem =
            ccp_io::read_with(&unmarked, &ReadOptions::default().mirror(mirror)).unwrap().into_problem();
        assert_eq!(nonzeros(problem.n()).len(), entries);
        for copy in ["p.hdf5", "p.json", "p"].map(|name| files.path().join(name)) {
            ccp_io::write(&copy, &problem).unwrap();
            assert_same(load(&copy).problem(), &problem, name(&copy));
        }
    }
}

#[test]
fn one_triangle_means_the_same_in_a_file_and_in_arrays() {
    let (half, unit) = (
        MatrixView::dense_rows(3, 3, &[2.0, 1.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 2.0]),
        MatrixView::diagonal(&[1.0; 3]),
    );
    let (k, b) = ([-1.0, 0.0, 0.0], [0.0; 3]);
    for (mirror, key) in [(None, ""), (Some(true), r#""mirror": true,"#), (Some(false), r#""mirror": 0,"#)] {
        let (half, rest) = (half.with_mirror(mirror), format!(r#""D": {UNIT}, "k": {k:?}, "b": {b:?}"#));
        for (arrays, keys) in [
            (Arrays::global(half, unit, &k, &b), format!(r#""M": {HALF}, {rest}"#)),
            (
                Arrays::global(unit, unit, &k, &b).with_compliance(half),
                format!(r#""M": {UNIT}, "compliance": {HALF}, {rest}"#),
            ),
            (Arrays::local(half, &k), format!(r#""N": {HALF}, "r": {k:?}"#)),
        ] {
            match (json(&format!(r#"{{{key} "mu": 1, {keys}}}"#)), arrays.with_mu(&[1.0]).to_problem()) {
                (Ok(file), Ok(problem)) => {
                    assert_same(file.problem(), &problem, &keys);
                    let mut parts = [problem.n(), problem.m(), problem.compliance()].into_iter().flatten();
                    assert_eq!(
                        parts.any(|part| part.get(1, 0) == Some(&1.0)),
                        mirror != Some(false),
                        "{keys}"
                    );
                }
                (file, arrays) => {
                    assert!(mirror.is_none() && keys.starts_with("\"N"));
                    assert_says(
                        &(file.unwrap_err() + &arrays.unwrap_err().to_string()),
                        &["--mirror", "set mirror"],
                    );
                }
            }
        }
    }
    // Murty's matrix is half of no semidefinite one, rounding is no triangle, and ccp has always written N whole.
    for (n, keys) in [
        ("[[1, 2], [0, 1]]", ""),
        ("[[1, 1e-17], [0, 1]]", ""),
        ("[[2, 1], [0, 2]]", r#""version": 1, "title": "", "model": "relaxed","#),
    ] {
        let loaded = json(&format!(r#"{{{keys} "unilaterals": 2, "N": {n}, "r": [-1, -1]}}"#)).unwrap();
        assert_eq!(nonzeros(loaded.problem().n()).len(), 3);
    }
}

#[test]
fn siconoss_old_layout_has_no_dimension() {
    let problem = load(sample("faults/files/siconos-old-layout.dat")).into_problem();
    assert!(problem.residual(&[1.0, -0.5, 0.0], problem.model(), Default::default()) < 1e-14);
    for (dim, contacts) in [2, 3].into_iter().flat_map(|dim| (1..=6).map(move |contacts| (dim, contacts))) {
        let (w, q) = (crate::siconos::diagonal(&vec![2.0; dim * contacts]), "-1.0 ".repeat(dim * contacts));
        let old = format!("{contacts}\n{w}{q}\n{}\n", "0.5 ".repeat(contacts));
        let files = folder(&[("new", format!("{dim}\n{old}")), ("old", old)]);
        assert_same(load(files.path().join("old")).problem(), load(files.path().join("new")).problem(), &w);
    }
}

#[test]
fn what_looks_meant_for_the_problem_is_not_passed_over() {
    assert_refused(sample("faults/files/compliance-as-C"), &["C.txt", "name it \"compliance\""]);
    let with = |keys: &str| json(&format!(r#"{{"mu": 1, "W": {UNIT}, "q": [-1, 0, 0], {keys}}}"#));
    for (keys, cause) in [
        (r#""C": [1, 1, 1]"#, "could be the compliance"),
        (r#""C": 0.1"#, "could be the compliance"),
        (r#""complience": [1, 1, 1]"#, "meant as compliance"),
        (r#""bilateral": 3"#, "meant as bilaterals"),
        (r#""normalLast": true"#, "meant as normal_last"),
        (r#""modle": "coulomb""#, "meant as model"),
        (r#""V": [1, 0, 0], "R": 1, "s": 0"#, "matrices for joints"),
    ] {
        assert_says(&with(keys).unwrap_err(), &[cause]);
    }
    assert_noted(&with(r#""C": [1, 2], "c": 3, "mode": 1, "fraction": 0.6"#).unwrap(), "ignored");
    for file in ["compliance.xlsx", "mu_rolling.csv", "meta.yaml", "meta.json.txt"] {
        let files =
            folder(&[("N.txt", "1 0 0\n0 1 0\n0 0 1"), ("r.txt", "-1 0 0"), ("mu.txt", "1"), (file, "1")]);
        assert_refused(files.path(), &[file, "is not read"]);
    }
}

#[test]
fn rs_row_names_are_left_out() {
    let expected = json(r#"{"dim": 2, "mu": 0.5, "N": [[2, 0.5], [0.5, 3]], "r": [-1, 1e-4]}"#).unwrap();
    let csv = ["'','V1','V2'\n'1',2,0.5\n'2',0.5,3\n", "'','x'\n'1',-1\n'2',1e-04\n", "'','x'\n'1',0.5\n"];
    let styles: [fn(&str) -> String; 9] = [
        str::to_owned,
        |text| text.replace('\'', "").replace(',', "\t"),
        |text| text.replace('\n', ",\n"),
        |text| text.replace(',', ";").replace('.', ","),
        |text| text.replace("'',", "").replace(',', " "),
        |text| text.replace('\'', ""),
        |text| text.replace("'1'", "'n, 1'").replace("'2'", "'t'").replace('V', ""),
        |text| text.replace("'',", "").replace("'1',", "").replace("'2',", ""),
        |text| {
            text.replace(
                "'V1','V2'\n'1',2,0.5\n'2',0.5,3",
                "'i','j','x'\n'1',1,1,2\n'2',1,2,0.5\n'3',2,1,0.5\n'4',2,2,3",
            )
        },
    ];
    for style in styles {
        let [n, r, mu] = csv.map(|text| style(text).replace('\'', "\""));
        let files =
            folder(&[("N.csv", n.as_str()), ("r.csv", &r), ("mu.csv", &mu), ("meta.json", r#"{"dim": 2}"#)]);
        assert_same(load(files.path()).problem(), expected.problem(), &n);
    }
}

#[test]
fn a_heading_gives_the_order_of_a_lists_columns() {
    let n = "value,col,row\n2.0,1,1\n0.5,2,1\n0.25,1,2\n3.0,2,2\n";
    let files =
        folder(&[("N.csv", n), ("r.csv", "Step 7\n\"\"\n-1\n0\n"), ("meta.json", r#"{"bilaterals": 2}"#)]);
    assert_eq!(load(files.path()).problem().n().unwrap().get(0, 1), Some(&0.5));
}

#[test]
fn an_empty_or_short_vector_is_named() {
    for (sample, file) in [
        ("square-D", "k.csv"),
        ("square-D", "b.csv"),
        ("capital-meta", "r.txt"),
        ("../chrono/beam", "problem_f.dat"),
        ("../chrono/beam", "problem_b.dat"),
    ] {
        let copy = copy_of(&crate::support::sample("faults/files").join(sample));
        fs::write(copy.path().join(file), "").unwrap();
        assert_eq!(name(ccp_io::read(copy.path()).unwrap_err().path()), file);
    }
    let copy = copy_of(&sample("faults/files/square-D"));
    fs::write(copy.path().join("k.csv"), "1\n2\n").unwrap();
    assert_refused(copy.path(), &["M.csv", "2 from k.csv"]);
}
