//! Siconos' three matrix storages, on matrices that are not symmetric.

use ccp_core::Model;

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
        ("5\n1\n0\n5\n5\n".to_owned(), ["line 1", "rolling friction"]),
        (
            "3\n1000000000\n0\n3000000000\n3000000000\n3000000000 3000000000\n1\n".to_owned(),
            ["line 6", "more than"],
        ),
    ] {
        assert_refused(folder(&[("p.dat", text)]).path().join("p.dat"), &fragments);
    }
}
