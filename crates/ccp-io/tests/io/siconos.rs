//! Siconos' three matrix storages, on matrices that are not symmetric.

use ccp_core::Model;

use crate::support::*;

pub const DENSE: &str = "2\n2\n0\n4\n4\n4\t4\n2 0.101 -0.5 0\n0.1 3.5 0 0.25\n-0.5 0 1 0\n0 0.25 0 1.5\n";
const BLOCKS: &str = "2\n2\n1\n4\n4\n4\n2\n2\n2\t4\n2\t4\n3\n4\n0\t2\t4\n0\t1\t0\t1\n\
    0\n2 0.101 0.1 3.5\n1\n-0.5 0 0 0.25\n2\n-0.5 0 0 0.25\n3\n1 0 0 1.5\n";
const COLUMNS: &str = "2\n2\n2\n4\n4\n2\nCSparse Version 3.1.9\n4-by-4, nzmax: 12 nnz: 10, 1-norm: 3.85\n\
    col 0 : locations 0 to 2\n 2 : -0.5\n 0 : 2\n 1 : 0.101\n col 1 : locations 3 to 5\n 0 : 0.1\n 1 : 3.5\n 3 : 0.25\n\
    col 2 : locations 6 to 7\n 0 : -0.5\n 2 : 1\n col 3 : locations 8 to 9\n 1 : 0.25\n 3 : 1.5\n";
pub const VECTORS: &str = "-1 2 -0.25 0.001\n0.2 0.7\n";

#[test]
fn local_problems_in_each_storage() {
    let expected = load(sample("frozen/local.json")).into_problem();
    for matrix in [DENSE, BLOCKS, COLUMNS] {
        for stray in ["", "1\n"] {
            let files = folder(&[("p.dat", [matrix, VECTORS, stray].concat())]);
            let problem = load(files.path().join("p.dat")).into_problem();
            assert_same(&problem, &expected, matrix);
            assert_eq!(problem.model(), Model::Coulomb);
        }
    }
}

#[test]
fn a_global_problem_whose_mass_has_the_size_of_w() {
    let text = "2\n1\n2\n2\n2\n1\nCSparse Version 3.1.9\ntriplet: 2-by-2, nzmax: 2 nnz: 2\n 1 1 : 4\n 0 0 : 2\n\
        0\n2\n2\n2 2\n1 0 0.5 1\n2 8\n0.5 0\n0.3\n0\n";
    let problem = load(folder(&[("p.dat", text)]).path().join("p.dat")).into_problem();
    assert_eq!((problem.k().unwrap(), problem.r()), (&[2.0, 8.0][..], &[1.5, 2.5][..]));
}

#[test]
fn faults_name_the_line() {
    for (text, fragments) in [
        ([DENSE, "-1 2 -0.25 0.001\n0.2\n"].concat(), ["line 12", "cut short"]),
        ([DENSE, VECTORS].concat().replace("3.5", "3,5"), ["line 8", "decimal comma"]),
        ([BLOCKS, VECTORS].concat().replace("0\t1\t0\t1", "0\t1\t0\t2"), ["line 14", "out of range"]),
        ([COLUMNS, VECTORS].concat().replace("nnz: 10", "nnz: 11"), ["line 22", "declares 11"]),
        ("5\n1\n0\n5\n5\n".to_owned(), ["line 1", "rolling friction"]),
        (
            "3\n1000000000\n0\n3000000000\n3000000000\n3000000000 3000000000\n1\n".to_owned(),
            ["line 6", "more than"],
        ),
    ] {
        assert_refused(folder(&[("p.dat", text)]).path().join("p.dat"), &fragments);
    }
}
