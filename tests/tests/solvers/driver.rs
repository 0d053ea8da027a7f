//! Each way of stopping, with a method written outside the crate.

use std::time::Duration;

use ccp_core::{Model, Residual};
use ccp_solvers::{Cancel, Method, Operator, Options, Solution, SolveError, Solver, Status, Step, Task};
use ccp_tests::{assert_close, pile, random_vector};

use crate::{converged, one_contact, solve};

const ANSWER: [f64; 3] = [1.6, -0.8, 0.0];

/// Plays back multiples of the answer, repeating the last, and always claims a residual of 0.
struct Liar(Vec<f64>, Step);

struct Playback<'a>(&'a Liar, usize);

impl Solver for Liar {
    fn name(&self) -> String {
        "liar".into()
    }

    fn start<'a>(&'a self, _: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        Ok(Box::new(Playback(self, 0)))
    }
}

impl Method for Playback<'_> {
    fn step(&mut self) -> Step {
        self.1 += 1;
        if self.1 >= self.0.0.len() { self.0.1.clone() } else { Step::Iterated }
    }

    fn impulses(&mut self, out: &mut [f64]) {
        out.copy_from_slice(&ANSWER.map(|impulse| impulse * self.0.0[self.1.min(self.0.0.len()) - 1]));
    }

    fn residual(&mut self) -> Option<f64> {
        Some(0.0)
    }

    fn patience(&self) -> usize {
        50
    }
}

fn play(shares: &[f64], last: Step, options: &Options) -> Solution {
    Liar(shares.to_vec(), last).solve(&one_contact(1.0, [-1.0, 2.0, 0.0]), options).unwrap()
}

#[test]
fn every_ending_but_convergence_returns_the_best_finite_iterate() {
    let (plain, shares) = (Options::default(), [0.5, 0.9, 0.2]);
    let endings = [
        (play(&shares, Step::Iterated, &plain), Status::Stalled),
        (play(&shares, Step::Estimated(0.0), &plain), Status::Stalled),
        (play(&shares, Step::Finished, &plain), Status::Stalled),
        (play(&shares, Step::Infeasible(ANSWER.to_vec()), &plain), Status::Stalled),
        (play(&[0.5, 0.9, f64::NAN], Step::Iterated, &plain), Status::Diverged),
        (play(&[0.5, 0.9, f64::INFINITY], Step::Iterated, &plain), Status::Diverged),
        (play(&shares, Step::Iterated, &plain.clone().max_iterations(7)), Status::IterationLimit),
        (
            play(&shares, Step::Iterated, &plain.clone().tolerance(0.0).max_iterations(500)),
            Status::IterationLimit,
        ),
    ];
    for (solution, status) in endings {
        assert_eq!(solution.status(), status);
        assert_close(solution.impulses(), &[1.44, -0.72, 0.0], 1e-14);
        assert_close(&[solution.residual()], &[0.1], 1e-12);
    }
    assert!(play(&[0.5, 1.0, 0.2], Step::Iterated, &plain).is_converged());
}

#[test]
fn limits_cancellation_and_failure_end_a_solve() {
    let endless = Options::default().tolerance(0.0);
    assert_eq!(
        play(&[0.5], Step::Iterated, &endless.clone().time_limit(Duration::from_millis(5))).status(),
        Status::TimeLimit
    );
    let cancel = Cancel::default();
    let cancelled_when_reported = endless.cancel(cancel.clone()).progress(move |_| cancel.cancel());
    let solution = play(&[0.5], Step::Iterated, &cancelled_when_reported);
    assert_eq!((solution.status(), solution.impulses()[0]), (Status::Interrupted, 0.8));

    let (problem, error) = (one_contact(1.0, [-1.0, 2.0, 0.0]), SolveError::Failed("crashed".into()));
    assert_eq!(
        Liar(vec![0.5], Step::Failed(error.clone())).solve(&problem, &Options::default()).unwrap_err(),
        error
    );
    let plain = Options::default;
    for options in [
        plain().tolerance(f64::NAN),
        plain().threads(0),
        plain().warm_start([1.0]),
        plain().warm_start([f64::NAN; 3]),
    ] {
        assert!(matches!(
            Liar(vec![1.0], Step::Finished).solve(&problem, &options),
            Err(SolveError::Invalid(_))
        ));
    }
}

#[test]
fn a_history_is_true_and_does_not_steer_the_solve() {
    let problem = pile(4, 1);
    let answer = converged("auto", &problem, &Options::default().tolerance(1e-12));
    for solver in ["auto", "apgd", "pgs", "newton", "clarabel", "hybrid"] {
        let options = Options::default().tolerance(1e-6);
        let (plain, recorded) = (
            converged(solver, &problem, &options),
            converged(solver, &problem, &options.history(true).reference(answer.impulses())),
        );
        assert_eq!((plain.iterations(), plain.impulses()), (recorded.iterations(), recorded.impulses()));
        let (first, last) = (&recorded.history()[0], recorded.history().last().unwrap());
        assert_eq!((first.iteration, first.residual, first.velocity_error), (0, 1.0, Some(1.0)));
        assert_eq!((last.iteration, last.objective), (recorded.iterations(), recorded.objective()));
        assert_eq!(last.residual, problem.residual(recorded.impulses(), Model::Relaxed, Residual::Scaled));
        assert!(
            recorded.history().len() > 3
                && last.velocity_error.unwrap() < 1e-3
                && last.seconds <= recorded.seconds()
        );
        assert!(
            recorded
                .history()
                .windows(2)
                .all(|pair| pair[0].iteration < pair[1].iteration && pair[0].seconds <= pair[1].seconds)
        );
    }
}

#[test]
fn a_history_counts_active_set_changes() {
    let solution = play(&[0.5, 0.6, 0.0, 1.0], Step::Iterated, &Options::default().history(true));
    let changes: Vec<_> = solution.history().iter().map(|record| record.active_set_changes).collect();
    assert_eq!(changes, [None, Some(1), Some(0), Some(1), Some(1)]);
}

#[test]
fn a_tolerance_of_zero_runs_to_the_limit() {
    for solver in ["auto", "apgd", "pgs", "bb", "cpg", "newton", "admm", "apgd:coulomb=fixed-point"] {
        let options = Options::default().tolerance(0.0).max_iterations(3000).model(Model::Coulomb);
        let solution = solve(solver, &one_contact(1.0, [-1.0, 2.0, 0.3]), &options);
        assert_eq!((solution.status(), solution.iterations()), (Status::IterationLimit, 3000), "{solver}");
        assert!(solution.residual() < 1e-12, "{solver}");
    }
}

#[test]
fn the_public_operator_matches_the_problem() {
    let problem = pile(5, 1);
    let (impulses, mut tuned, mut plain) =
        (random_vector(1, problem.rows()), vec![0.0; problem.rows()], vec![0.0; problem.rows()]);
    Operator::new(&problem).multiply(&impulses, &mut tuned);
    problem.multiply(&impulses, &mut plain);
    assert_close(&tuned, &plain, 1e-13);
}
