//! The tuned kernels beside the scalar ones, and whole solves: `cargo bench -p ccp-benches --bench kernels`.

use ccp_core::{Model, Problem};
use ccp_solvers::{Operator, Options, Registry};
use ccp_tests::{in_repository, localized, pile, random_vector};
use criterion::{BenchmarkId, Criterion, Throughput};

/// Iterations in one timed solve, over which its set-up is spread.
const ITERATIONS: usize = 200;

fn problems() -> Vec<(&'static str, Problem)> {
    let settled = ccp_io::read(in_repository("data/settled_320")).expect("the repository's data is readable");
    vec![("settled_320 as N", localized(&settled)), ("settled_320", settled), ("pile of 24,000", pile(20, 1))]
}

fn products(criterion: &mut Criterion, problems: &[(&str, Problem)]) {
    let mut group = criterion.benchmark_group("product");
    for (name, problem) in problems {
        let (impulses, mut out) = (random_vector(1, problem.rows()), vec![0.0; problem.rows()]);
        let mut operator = Operator::new(problem);
        group.throughput(Throughput::Elements(problem.cones().contacts() as u64));
        group.bench_function(BenchmarkId::new("scalar", name), |run| {
            run.iter(|| problem.multiply(&impulses, &mut out))
        });
        group.bench_function(BenchmarkId::new("tuned", name), |run| {
            run.iter(|| operator.multiply(&impulses, &mut out))
        });
    }
}

fn iterations(criterion: &mut Criterion, problems: &[(&str, Problem)]) {
    let mut group = criterion.benchmark_group("iteration");
    let options = Options::default().tolerance(0.0).max_iterations(ITERATIONS).threads(1);
    for (name, problem) in problems {
        group
            .sample_size(10)
            .throughput(Throughput::Elements((ITERATIONS * problem.cones().contacts()) as u64));
        for solver in
            ["apgd", "pgs", "nsgs"].map(|name| Registry::default().parse(name).expect("a built-in solver"))
        {
            group.bench_function(BenchmarkId::new(solver.name(), name), |run| {
                run.iter(|| solver.solve(problem, &options))
            });
        }
    }
}

fn solves(criterion: &mut Criterion, problems: &[(&str, Problem)]) {
    let mut group = criterion.benchmark_group("auto");
    let auto = Registry::default().parse("auto").expect("a built-in solver");
    for (name, problem) in problems.iter().filter(|(_, problem)| problem.rows() < 10_000) {
        for &model in Model::ALL {
            let options = Options::default().model(model).threads(1);
            group.sample_size(10).bench_function(BenchmarkId::new(model.name(), name), |run| {
                run.iter(|| auto.solve(problem, &options))
            });
        }
    }
}

fn main() {
    let (mut criterion, problems) = (Criterion::default().configure_from_args(), problems());
    products(&mut criterion, &problems);
    iterations(&mut criterion, &problems);
    solves(&mut criterion, &problems);
    criterion.final_summary();
}
