//! Siconos' kinds of problem, and its matrix storages on matrices that are not symmetric.

use ccp_core::{Law, Model};
use ccp_io::{Loaded, ReadOptions};

use crate::support::*;

pub const DENSE: &str = include_str!("../samples/siconos/local-dense.dat");
const BLOCKS: &str = include_str!("../samples/siconos/local-blocks.dat");
const COLUMNS: &str = include_str!("../samples/siconos/local-columns.dat");

#[test]
fn local_problems_in_each_storage() {
    let expected = load(sample("frozen/local.json")).into_problem();
    for matrix in [DENSE, BLOCKS, COLUMNS] {
        for stray in ["", "1\n"] {
            let files = folder(&[("p.dat", [matrix, stray].concat())]);
            let problem = load(files.path().join("p.dat")).into_problem();
            assert_same(&problem, &expected, matrix);
            assert_eq!(problem.model(), Model::Coulomb);
        }
    }
}

#[test]
fn a_global_problem_whose_mass_has_the_size_of_w() {
    let problem = load(sample("siconos/global-triplets.dat")).into_problem();
    assert_eq!((problem.k().unwrap(), problem.r()), (&[2.0, 8.0][..], &[1.5, 2.5][..]));
}

#[test]
fn faults_name_the_line() {
    for (text, fragments) in [
        (DENSE.replace(" 0.7", ""), ["line 12", "cut short"]),
        (DENSE.replace("3.5", "3,5"), ["line 8", "decimal comma"]),
        (BLOCKS.replace("0\t1\t0\t1", "0\t1\t0\t2"), ["line 14", "out of range"]),
        (COLUMNS.replace("nnz: 10", "nnz: 11"), ["line 22", "declares 11"]),
        ("5\n1\n0\n5\n5\n".to_owned(), ["line 5", "cut short"]),
        (
            "3\n1000000000\n0\n3000000000\n3000000000\n3000000000 3000000000\n1\n".to_owned(),
            ["line 6", "more than"],
        ),
    ] {
        assert_refused(folder(&[("p.dat", text)]).path().join("p.dat"), &fragments);
    }
}

/// A dense matrix with this diagonal, as Siconos writes it.
pub fn diagonal(values: &[f64]) -> String {
    let size = values.len();
    let entry = |at: usize| format!("{:.1} ", if at / size == at % size { values[at / size] } else { 0.0 });
    format!("0\n{size}\n{size}\n{size}\t{size}\n{}\n", (0..size * size).map(entry).collect::<String>())
}

fn read(text: &str, options: &ReadOptions) -> Result<Loaded, String> {
    ccp_io::read_with(folder(&[("p.dat", text)]).path().join("p.dat"), options)
        .map_err(|error| error.to_string())
}

#[track_caller]
fn laws_in(text: &str) -> Vec<Law> {
    read(text, &ReadOptions::default()).unwrap().problem().cones().laws().collect()
}

#[test]
fn rolling_friction_local_and_global() {
    let (w, q) = (diagonal(&[1.0; 5]), "-1.0 2.0 0.0 0.0 1.0\n");
    let rolling = [Law::contact(&[&[0.5, 0.5], &[0.01, 0.01]])];
    for stray in ["", "1\n"] {
        assert_eq!(laws_in(&format!("5\n1\n{w}{q}0.5\n0.01\n{stray}")), rolling);
        assert_eq!(laws_in(&format!("5\n1\n{w}{w}{q}{q}0.5\n0.01\n{stray}")), rolling);
    }
    let (w, q) = (diagonal(&[1.0; 3]), "-1.0 2.0 0.0\n");
    let (planar, local) = ([Law::contact(&[&[0.5], &[0.01]])], format!("3\n1\n{w}{q}0.5\n0.01\n"));
    assert_eq!(laws_in(&format!("3\n1\n{w}{w}{q}{q}0.5\n0.01\n")), planar);
    let told = read(&local, &ReadOptions::default().dim(2)).unwrap();
    assert_eq!(told.problem().cones().laws().collect::<Vec<_>>(), planar);
    assert_says(
        &read(&local, &ReadOptions::default()).unwrap_err(),
        &["plasticity", "rolling friction in 2D", "--dim 2"],
    );
}

#[test]
fn second_order_cones_of_any_size() {
    let cones = load(sample("siconos/soclcp.dat")).into_problem();
    let expected = [Law::contact(&[&[0.25; 3]]), Law::contact(&[&[0.5]])];
    assert_eq!(
        (cones.cones().laws().collect::<Vec<_>>(), cones.model()),
        (expected.to_vec(), Model::Relaxed)
    );
    // With one cone of 2, 3 or 5 rows, the file begins like a frictional contact problem.
    for rows in [2, 3, 5] {
        let text =
            format!("{rows}\n1\n{}{}\n0 {rows}\n0.5\n", diagonal(&vec![1.0; rows]), "1.0 ".repeat(rows));
        assert_eq!(laws_in(&text), [Law::contact(&[&vec![0.5; rows - 1]])]);
    }
}

#[test]
fn a_generic_mechanical_problem_is_sorted() {
    let path = sample("siconos/generic-mechanical.dat");
    let problem = load(&path).into_problem();
    assert!(problem.cones().is_plain());
    assert_eq!(problem.file_rows().unwrap(), [2, 3, 4, 5, 0, 1]);
    assert_eq!((problem.r(), problem.cones().mu()), (&[-3.0, 4.0, 5.0, -6.0, 1.0, 2.0][..], &[0.25][..]));
    assert_eq!(
        (problem.diagonal(), problem.n().unwrap().get(4, 3)),
        (&[3.0, 4.0, 5.0, 6.0, 1.0, 2.0][..], Some(&0.5))
    );
    let text = std::fs::read_to_string(path).unwrap();
    for (kind, cause) in [("9", "relay"), ("3", "2D contact"), ("4\n0.5", "has 2 rows"), ("7", "type 7")] {
        let error = read(&text.replace("\n\n2\n4\n", &format!("\n\n{kind}\n4\n")), &ReadOptions::default())
            .unwrap_err();
        assert_says(&error, &["block 0", cause, "GenericMechanical"]);
    }
}

#[test]
fn lcps_mlcps_and_relays_are_read() {
    for rows in 1..=6 {
        let lcp = format!("{rows}\n{}{}\n", diagonal(&vec![2.0; rows]), "-1.0 ".repeat(rows));
        assert_eq!(laws_in(&lcp), vec![Law::unilateral(); rows]);
        let relay = format!("{lcp}{}\n{}\n", "-inf ".repeat(rows), "0.25 ".repeat(rows));
        assert_eq!(laws_in(&relay), vec![Law::interval(f64::NEG_INFINITY, 0.25); rows]);
        assert_says(&read(&format!("{lcp}1.5"), &ReadOptions::default()).unwrap_err(), &["LCP or relay"]);
    }
    let sparse = "2\n2\n2\n2\n1\ntriplet: 2-by-2, nzmax: 2 nnz: 2\n0 0 : 1\n1 1 : 1\n-1.0 1.0\n";
    assert_eq!(laws_in(sparse), vec![Law::unilateral(); 2]);

    let mixed = load(sample("siconos/mlcp.dat"));
    assert_noted(&mixed, "Siconos MLCP");
    assert_eq!((mixed.problem().cones().unilaterals(), mixed.problem().r()), (1, &[-3.0, 1.0, 2.0][..]));
}

#[test]
fn other_problems_are_refused_by_name() {
    let (w, q) = (diagonal(&[1.0; 6]), "1.0 ".repeat(6));
    for (text, name) in [
        (format!("3\n2\n{w}{q}\n0.1 0.1\n0.2 0.2\n"), "plasticity"),
        (format!("3\n2\n1\n{w}{q}\n0.1 0.1\n0.2 0.2\n"), "plasticity"),
        (format!("3\n2\n2\n{w}{q}\n0.1 0.1\n"), "plasticity"),
        (format!("3\n1\n1\n{w}{q}\n0.1\n"), "cohesive"),
        ("0\n1\n1\n1\n1.0\n1.0\n0.0\n0.0\n1.0\n1.0\n".to_owned(), "MLCP"),
        // A column of ones is a vector, not the header of a problem.
        ("1\n".repeat(20), "expected JSON or a Siconos problem"),
        ("0\n1\n2\n3\n4\n5\n".to_owned(), "expected JSON or a Siconos problem"),
    ] {
        assert_says(&read(&text, &ReadOptions::default()).unwrap_err(), &[name]);
    }
}

#[test]
fn half_of_a_symmetric_matrix_is_mirrored_and_no_other() {
    let half = std::fs::read_to_string(sample("faults/files/half-triplets.dat")).unwrap();
    let n = |text: &str| nonzeros(read(text, &ReadOptions::default()).unwrap().problem().n());
    assert_eq!((n(&half).len(), n(&half)[1]), (16, ((0, 1), 0.5)));
    assert_eq!(n(&half.replacen("\n4\n", "\n1\n", 1)).len(), 11);
    assert_says(
        &read(&half.replace("3 1 :", "1 3 :"), &ReadOptions::default()).unwrap_err(),
        &["not one triangle"],
    );

    let global = |storage| {
        let m =
            format!("2\n2\n2\n{storage}\ntriplet: 2-by-2, nzmax: 3 nnz: 3\n0 0 : 2\n0 1 : 0.5\n1 1 : 2\n");
        let text = format!("2\n1\n{m}{}1.0 1.0\n0.0 0.0\n0.5\n", diagonal(&[1.0; 2]));
        nonzeros(read(&text, &ReadOptions::default()).unwrap().problem().m()).len()
    };
    assert_eq!((global(4), global(1)), (4, 3));
}
