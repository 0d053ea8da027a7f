//! Data that is not a problem.

use ccp_core::{Cones, Friction, Problem, ProblemError};
use sprs::CsMat;

use crate::{dense, one_contact};

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, ProblemError>, field: &str, cause: &str) {
    let error = result.unwrap_err();
    assert!(error.field() == field && error.cause().contains(cause), "{error}");
}

#[test]
fn each_fault_names_its_field_and_place() {
    let cones = || Cones::new(2, vec![0.5]).unwrap();
    let local = |n: &[&[f64]], r: &[f64]| Problem::local(dense(n), r.to_vec(), cones());
    let global =
        |m: &[&[f64]]| Problem::global(dense(m), CsMat::eye(2), vec![1e10; 2], vec![0.0; 2], cones());
    assert_refused(Cones::new(5, vec![0.5]), "dim", "is 5");
    assert_refused(Cones::new(3, vec![0.5, -0.1]), "mu", "contact 1 is negative");
    assert_refused(local(&[&[1.0, 0.0], &[f64::NAN, 1.0]], &[0.0; 2]), "N", "(1, 0) is NaN");
    assert_refused(local(&[&[1.0, 0.0], &[0.0, -1.0]], &[0.0; 2]), "N", "entry 1 is negative");
    assert_refused(local(&[&[1.0]], &[0.0]), "N", "make 2");
    assert_refused(local(&[&[1.0, 0.0], &[0.0, 1.0]], &[0.0]), "r", "has 1 entries");
    let massless = || dense(&[&[1.0, 0.0], &[0.0, 0.0]]);
    assert_refused(
        Problem::global(massless(), massless(), vec![0.0; 2], vec![0.0; 2], cones()),
        "M",
        "at row 1",
    );
    assert_refused(Problem::factored(massless(), CsMat::eye(2), vec![0.0; 2], cones()), "M", "needs k and b");
    assert_refused(global(&[&[1.0, 2.0], &[2.0, 1.0]]), "M", "at row 1");
    assert_eq!(global(&[&[0.3, 0.3], &[0.3, 0.3]]).unwrap().free_motions(), 1);
    assert_refused(global(&[&[1.0, 3.0], &[1.0, 1.0]]), "M", "not positive definite at row 1");
    assert_refused(global(&[&[1e-300, 0.0], &[0.0, 1.0]]), "k", "overflows in row 0");

    let problem = || one_contact(1.0, [0.0; 3]);
    assert_refused(problem().with_diagonal_compliance(vec![0.0, -1.0, 0.0]), "compliance", "entry 1");
    assert_refused(problem().with_friction(Friction::Box, None), "normal estimate", "needs one");
    assert_refused(problem().with_friction(Friction::Polygon(2), None), "friction", "from 3");
    assert_refused(problem().with_file_rows(vec![0, 1, 1]), "row order", "row 1");
}

#[test]
fn a_slightly_asymmetric_mass_is_inverted_as_given() {
    let (m, cones) = (dense(&[&[2.0, 1.0 + 1e-6], &[1.0, 2.0]]), Cones::new(2, vec![0.5]).unwrap());
    let problem = Problem::global(m, CsMat::eye(2), vec![3.0 + 1e-6, 3.0], vec![0.0; 2], cones).unwrap();
    ccp_tests::assert_close(problem.r(), &[1.0, 1.0], 1e-14);
}
