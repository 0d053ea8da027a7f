//! Sessions, borrowed arrays and batches.

use ccp_core::{Arrays, Indices, Law, MatrixView, Model, Problem, Residual};
use ccp_solvers::{Options, Registry, Session, Status, solve_batch, solve_batch_of_arrays};
use ccp_tests::{
    assert_close, pile, planted_laws, random_global, random_problem, random_vector, with_skew_mass,
};
use sprs::CsMat;

use crate::{read, solve};

fn session(solver: &str, options: Options) -> Session {
    Session::new(Registry::default().parse(solver).unwrap(), options)
}

fn view(matrix: &CsMat<f64>) -> MatrixView<'_> {
    let make = if matrix.is_csc() { MatrixView::compressed_columns } else { MatrixView::compressed_rows };
    let starts = Indices::Usize(matrix.indptr().into_raw_storage());
    make(matrix.rows(), matrix.cols(), starts, Indices::Usize(matrix.indices()), matrix.data())
}

fn arrays<'a>(problem: &'a Problem, laws: &'a [Law]) -> Arrays<'a> {
    let arrays = match problem.n() {
        Some(n) => Arrays::local(view(n), problem.r()),
        None => Arrays::global(
            view(problem.m().unwrap()),
            view(problem.d().unwrap()),
            problem.k().unwrap(),
            problem.b().unwrap(),
        ),
    };
    problem.compliance().map_or(arrays, |compliance| arrays.with_compliance(view(compliance))).with_laws(laws)
}

/// Unit masses that are pressed on the ground with these weights, a contact each.
fn pressed(session: &mut Session, weights: &[f64], ids: Option<&[u64]>) -> Result<usize, String> {
    let k: Vec<f64> = weights.iter().flat_map(|weight| [-weight, 0.1, 0.0]).collect();
    let (ones, b) = (vec![1.0; k.len()], vec![0.0; k.len()]);
    let unit = MatrixView::diagonal(&ones);
    let solution = session
        .solve_arrays(&Arrays::global(unit, unit, &k, &b).with_mu(&[0.5]), ids)
        .map_err(|error| error.to_string())?;
    assert_close(solution.impulses(), &k.iter().map(|k| -k).collect::<Vec<_>>(), 1e-7);
    Ok(solution.iterations())
}

#[test]
fn the_warm_start_follows_the_ids_under_any_solver() {
    for solver in ["auto", "velocity-newton", "pgs", "apgd", "newton"] {
        let session = &mut session(solver, Options::default().tolerance(1e-10));
        assert!(pressed(session, &[1.0, 2.0, 3.0], Some(&[10, 20, 30])).unwrap() > 0);
        session.options_mut().tolerance = 1e-8;
        assert_eq!(pressed(session, &[3.0, 1.0], Some(&[30, 10])), Ok(0), "{solver}");
        assert!(
            pressed(session, &[3.0, 1.0], Some(&[30, 30]))
                .unwrap_err()
                .contains("rows 0 and 3 have the same id")
        );
        assert!(pressed(session, &[3.0, 1.0], Some(&[30])).unwrap_err().contains("has 2 constraints"));
        assert_eq!(pressed(session, &[1.0, 3.0], Some(&[10, 30])), Ok(0), "an error must not lose the start");
        assert_eq!(pressed(session, &[1.0, 3.0], None), Ok(0));
        assert!(pressed(session, &[1.0, 3.0, 2.0], Some(&[10, 30, 20])).unwrap() > 0);
        session.reset();
        assert!(pressed(session, &[1.0, 3.0, 2.0], Some(&[10, 30, 20])).unwrap() > 0);
        session.options_mut().warm_start = Some(vec![5.0, -0.1, 0.0]);
        assert_eq!(pressed(session, &[5.0], None), Ok(0));
        assert_eq!(pressed(session, &[], Some(&[])), Ok(0));
    }
}

#[test]
fn the_dense_path_takes_the_drivers_steps_and_has_its_verdict() {
    for (&model, &kind) in
        Model::ALL.iter().flat_map(|model| Residual::ALL.iter().map(move |kind| (model, kind)))
    {
        let options = Options::default().model(model).residual(kind).tolerance(1e-7);
        // A history takes the driver.
        let (mut session, with_driver) = (session("auto", options.clone()), options.history(true));
        for problem in (0..20).flat_map(|seed| [random_problem(seed), planted_laws(seed, model).0]) {
            session.reset();
            let (ours, theirs) =
                (session.solve(&problem, None).unwrap(), solve("auto", &problem, &with_driver));
            assert_eq!(
                (ours.status(), ours.iterations(), ours.impulses()),
                (theirs.status(), theirs.iterations(), theirs.impulses())
            );
            assert_eq!(ours.residual(), problem.residual(ours.impulses(), model, kind));
            assert_eq!(ours.velocities(), problem.body_velocities(ours.impulses()).as_deref());
        }
    }
}

#[test]
fn a_problem_read_over_the_last_one_is_the_problem_as_given() {
    let mut session = session("auto", Options::default().max_iterations(3));
    let some = |seed| {
        [
            random_problem(seed),
            planted_laws(seed, Model::Relaxed).0,
            with_skew_mass(&random_global(seed), 0.05),
        ]
    };
    for first in (0..40).flat_map(some).chain([pile(3, 1)]) {
        // The same sizes with other numbers, so that the memory is reused.
        let mut second = first.replace().mu(&[0.3]);
        if let Some((m, d)) = first.m().zip(first.d()) {
            second = second.m(m.map(|x| 2.0 * x)).d(d.map(|x| x + 0.1)).k(&random_vector(1, m.rows()));
        }
        for problem in [&first, &second.build().unwrap(), &first] {
            let laws: Vec<Law> = problem.cones().laws().collect();
            let solution = session.solve_arrays(&arrays(problem, &laws), None).unwrap();
            let seen = solution.problem();
            assert_eq!(
                (seen.cones(), seen.d(), seen.compliance()),
                (problem.cones(), problem.d(), problem.compliance())
            );
            assert_close(seen.diagonal(), problem.diagonal(), 1e-12);
            let x = random_vector(2, problem.rows());
            assert_close(&seen.constraint_velocities(&x), &problem.constraint_velocities(&x), 1e-12);
        }
    }
}

/// M couples each degree of freedom with its ancestors, and with `loops` also with the one before.
fn robot(dofs: usize, step: u64, skew: f64, loops: bool) -> Problem {
    let (mut m, noise) = (sprs::TriMat::new((dofs, dofs)), random_vector(step, dofs));
    for dof in 0..dofs {
        m.add_triplet(dof, dof, 30.0 + noise[dof]);
        let ancestors = std::iter::successors(Some(dof), |&at| {
            (at > 0).then(|| if at % 7 == 0 { at / 3 } else { at - 1 })
        });
        for other in ancestors.skip(1).chain((loops && dof > 20).then(|| dof * dof % (dof - 1) + dof % 17)) {
            m.add_triplet(dof, other, 0.3 * noise[other] + skew);
            m.add_triplet(other, dof, 0.3 * noise[other] - skew);
        }
    }
    let (rows, mut d) = (3 * (4 + step as usize % 3), sprs::TriMat::new((dofs, 3 * (4 + step as usize % 3))));
    (0..5 * rows).for_each(|at| d.add_triplet((at * at + step as usize) % dofs, at % rows, noise[at % dofs]));
    let cones = ccp_core::Cones::new(3, vec![0.5; rows / 3]).unwrap();
    Problem::global(m.to_csc(), d.to_csc(), noise, vec![0.0; rows], cones).unwrap()
}

#[test]
fn a_robot_whose_masses_and_contacts_change_is_read_as_given() {
    for (dofs, loops) in [(9, false), (64, true), (65, false), (200, false), (200, true)] {
        let mut session = session("auto", Options::default().model(Model::Coulomb));
        for step in 0..8 {
            let problem = robot(dofs, step, if step % 3 == 2 { 0.05 } else { 0.0 }, loops);
            let laws: Vec<Law> = problem.cones().laws().collect();
            let solution = session.solve_arrays(&arrays(&problem, &laws), None).unwrap();
            assert_close(solution.problem().diagonal(), problem.diagonal(), 1e-12);
            assert_close(
                solution.velocities().unwrap(),
                &problem.body_velocities(solution.impulses()).unwrap(),
                1e-12,
            );
            assert!(problem.residual(solution.impulses(), Model::Coulomb, Residual::Scaled) < 1.01e-8);
        }
    }
}

#[test]
fn every_layout_of_a_matrix_reads_alike() {
    let (by_rows, by_columns) = ([1.0, 0.0, 2.0, 0.0, 3.0, 4.0], [1.0, 0.0, 0.0, 3.0, 2.0, 4.0]);
    let views = [
        MatrixView::dense_rows(2, 3, &by_rows),
        MatrixView::dense_columns(2, 3, &by_columns),
        MatrixView::dense_rows(3, 2, &by_columns).transposed(),
        MatrixView::compressed_rows(
            2,
            3,
            Indices::I32(&[0, 2, 4]),
            Indices::I32(&[2, 0, 1, 2]),
            &[2.0, 1.0, 3.0, 4.0],
        ),
        MatrixView::compressed_columns(
            2,
            3,
            Indices::I64(&[0, 1, 2, 5]),
            Indices::I64(&[0, 1, 1, 0, 1]),
            &[1.0, 3.0, 1.5, 2.0, 2.5],
        ),
    ];
    for d in views {
        let problem = Arrays::global(MatrixView::diagonal(&[1.0, 1.0]), d, &[1.0, 10.0], &[0.0; 3])
            .with_mu(&[0.5])
            .to_problem();
        assert_eq!(problem.unwrap().r(), [1.0, 30.0, 42.0]);
    }
}

#[test]
fn bad_arrays_are_refused_on_any_step() {
    let (unit, k, b) = (MatrixView::diagonal(&[1.0; 3]), [-1.0, 0.0, 0.0], [0.0; 3]);
    let with = |m, d| Arrays::global(m, d, &k, &b).with_mu(&[0.5]);
    let compressed = |starts, rows| {
        MatrixView::compressed_columns(3, 3, Indices::I32(starts), Indices::I32(rows), &[1.0; 3])
    };
    let faults = [
        (with(MatrixView::diagonal(&[1.0, -1.0, 1.0]), unit), "M: is not positive definite at row 1"),
        (
            with(MatrixView::diagonal(&[1.0, 0.0, 1.0]), MatrixView::diagonal(&[1.0, 0.0, 1.0])),
            "neither mass nor",
        ),
        (
            with(MatrixView::dense_rows(3, 3, &[1.0, 2.0, 0.0, 2.0, 1.0, 0.0, 0.0, 0.0, 1.0]), unit),
            "M: is not positive",
        ),
        (with(unit, MatrixView::diagonal(&[1.0, f64::NAN, 1.0])), "D: entry (1, 1) is NaN"),
        (with(unit, MatrixView::dense_rows(3, 3, &[1.0; 8])), "has 8 values"),
        (with(unit, compressed(&[0, 1, 2, 3], &[0, -1, 2])), "column 1 has the index -1"),
        (with(unit, compressed(&[0, 2, 1, 3], &[0, 1, 2])), "column 1 runs from entry 2 to 1"),
        (with(unit, compressed(&[0, 1, 2], &[0, 1, 2])), "needs 4 starts"),
        (with(unit, unit).with_mu(&[-0.5]), "negative"),
        (with(unit, unit).with_unilaterals(1), "D: is 3×3"),
        (
            with(unit, unit).with_compliance(MatrixView::diagonal(&[1.0, -1.0, 1.0])),
            "compliance: diagonal entry 1",
        ),
        (Arrays::global(unit, unit, &[f64::INFINITY; 3], &b).with_mu(&[0.5]), "k: entry 0 is inf"),
    ];
    let mut session = session("auto", Options::default());
    for (arrays, cause) in faults {
        session.solve_arrays(&with(unit, unit).with_compliance(unit), None).unwrap();
        for _ in 0..2 {
            let error = session.solve_arrays(&arrays, None).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}

#[test]
fn each_problem_of_a_batch_has_the_outcome_of_its_own_solve() {
    let mut problems: Vec<Problem> = (0..30).map(random_problem).collect();
    problems.push(read("tests/cases/unsolvable/crushed.json"));
    let (auto, options) = (Registry::default().parse("auto").unwrap(), Options::default().threads(3));
    let outcomes = solve_batch(&*auto, &problems, &options);
    for (problem, outcome) in problems.iter().zip(&outcomes) {
        assert_eq!(outcome.as_ref().unwrap().impulses(), solve("auto", problem, &options).impulses());
    }
    assert_eq!(outcomes[30].as_ref().unwrap().status(), Status::Infeasible);

    let unit = MatrixView::diagonal(&[1.0; 3]);
    let pair = [&[0.5], &[-0.5]].map(|mu| Arrays::local(unit, &[-1.0, 2.0, 0.0]).with_mu(mu));
    let outcomes = solve_batch_of_arrays(&*auto, &pair, &options);
    assert_close(outcomes[0].as_ref().unwrap().impulses(), &[1.6, -0.8, 0.0], 1e-7);
    assert!(outcomes[1].is_err());
}

/// Each step leaves the tolerance's share of the last one's speed, so a few dozen would reach the subnormal numbers.
#[test]
fn a_body_that_joints_have_stopped_converges_in_every_step() {
    let (d, b) = (random_vector(3, 9), [0.0; 3]);
    // The second M is so nearly singular that the velocities are judged too.
    for m in
        [[0.3, 0.0, 0.0, 0.0, 0.7, 0.0, 0.0, 0.0, 1.1], [1.0, 0.9999, 0.0, 0.9999, 1.0, 0.0, 0.0, 0.0, 1.1]]
    {
        let (mut session, mut v) = (session("auto", Options::default()), vec![1.0, -2.0, 3.0]);
        for step in 0..100 {
            let k: Vec<f64> = m.chunks(3).map(|row| row.iter().zip(&v).map(|(m, v)| m * v).sum()).collect();
            let [m, d] = [&m[..], &d[..]].map(|values| MatrixView::dense_columns(3, 3, values));
            let solution =
                session.solve_arrays(&Arrays::global(m, d, &k, &b).with_bilaterals(3), None).unwrap();
            assert_eq!(solution.status(), Status::Converged, "step {step}");
            v = solution.velocities().unwrap().to_vec();
        }
        assert!(v.iter().all(|speed| speed.abs() < 1e-200), "{v:?}");
    }
}
