//! The convergence curves of one round.

use ccp_core::Model;
use ccp_solvers::{Options, Record, Solution};

use super::Round;
use crate::plate::Plate;
use crate::plot::{Axis, Color, Figure, Series};

const AGAINST_TIME: &str = "The same against time, set-up included.";

#[derive(Clone, Copy, PartialEq)]
enum Along {
    Iterations,
    Time,
    Products,
}

impl Along {
    const BOTH: [Self; 2] = [Self::Iterations, Self::Time];

    fn of(self, record: &Record) -> Option<f64> {
        match self {
            Self::Iterations => Some(record.iteration as f64),
            Self::Time => Some(record.seconds),
            Self::Products => record.work.map(|work| work.products as f64),
        }
    }

    fn plate(self, round: &Round, name: &str, y: Axis, value: &dyn Fn(&Record) -> Option<f64>) -> Plate {
        let (suffix, x) = match self {
            Self::Iterations => ("iterations", Axis::log("iteration")),
            Self::Time => ("time", Axis::log("time").unit("s")),
            Self::Products => ("products", Axis::log("products with N")),
        };
        let curve = |solution: &Solution| {
            let points = iterates(solution).filter_map(|record| Some((self.of(record)?, value(record)?)));
            Series::solver(
                if self == Self::Products { legend_with_work(solution) } else { legend(solution) },
                points,
            )
        };
        let figure = Figure::new(x, y).all_series(round.solutions().map(curve));
        Plate { name: format!("{name}-{suffix}"), figure, caption: String::new() }
    }
}

fn legend(solution: &Solution) -> String {
    crate::terms::legend(solution.solver(), solution.status().name(), solution.notes())
}

/// Factorizations are not on the axis of products, so the legend owns up to them.
fn legend_with_work(solution: &Solution) -> String {
    match solution.factorizations() {
        None => format!("{} (not counted)", solution.solver()),
        Some(0) => legend(solution),
        Some(count) => format!("{} + {count} fact.", legend(solution)),
    }
}

/// The start has no place on a logarithmic axis.
fn iterates(solution: &Solution) -> impl Iterator<Item = &Record> {
    solution.history().iter().filter(|record| record.iteration > 0)
}

pub(super) fn plates(round: &Round, options: &Options) -> Vec<Plate> {
    let residual = || Axis::log(format!("{} residual", options.residual));
    let residuals = [
        (Along::Iterations, "The residual of each iterate, recomputed from the problem."),
        (Along::Time, AGAINST_TIME),
        (
            Along::Products,
            "The same against products with N, which depend on neither the machine nor the language. \
                           The legend adds the factorizations, each of which costs many products.",
        ),
    ];
    let mut plates = Vec::from(residuals.map(|(along, caption)| {
        let Plate { name, figure, .. } =
            along.plate(round, "residual", residual(), &|record| Some(record.residual));
        Plate { name, figure: figure.level(options.tolerance, "tolerance"), caption: caption.to_owned() }
    }));
    let Some((best, best_residual)) = round.best() else { return plates };
    let mut add = |caption: &str, make: &dyn Fn(Along) -> Plate| {
        let [first, second] = Along::BOTH.map(make);
        plates.push(Plate { caption: caption.to_owned(), ..first });
        plates.push(Plate { caption: AGAINST_TIME.to_owned(), ..second });
    };
    let range = objective_range(round, best.objective());
    add(
        "The objective ½γᵀNγ + rᵀγ. The axis leaves out iterates far from the best known value.",
        &|along| {
            let axis = Axis::linear("objective").range(range.0, range.1);
            along.plate(round, "objective", axis, &|record| Some(record.objective))
        },
    );
    let caveat = match round.problem.model() {
        Model::Relaxed => "",
        _ => " Coulomb's model can have several solutions, so a curve may level off at another one.",
    };
    let caption = format!(
        "|f − f*| / |f*|, where f* = {:.9e} belongs to the most accurate answer (scaled residual {best_residual:.1e}).{caveat}",
        best.objective()
    );
    add(&caption, &|along| {
        let gap = |record: &Record| {
            Some(round.spread.objective_gap(record.objective, best.objective()).max(f64::EPSILON))
        };
        along.plate(round, "objective-gap", Axis::log("relative objective gap"), &gap)
    });
    let kind = if round.problem.is_global() { "body" } else { "constraint" };
    let caption = match &round.reference {
        Some(reference) => format!(
            "Distance of the {kind} velocities from the reference's (scaled residual {:.1e}), over that at zero impulse.{caveat}",
            reference.residual()
        ),
        None => "There is no velocity error: no accurate reference solution was found in the time limit."
            .to_owned(),
    };
    add(&caption, &|along| {
        let error = |record: &Record| Some(record.velocity_error?.max(f64::EPSILON));
        along.plate(round, "velocity-error", Axis::log("relative velocity error"), &error)
    });
    plates.push(active_set_changes(round));
    plates.extend(stages(round, options, residual()));
    plates
}

/// The residual against time of each solver that has stages, with each stage in its own colour.
fn stages(round: &Round, options: &Options, axis: Axis) -> Option<Plate> {
    let mut series = Vec::new();
    for solution in round.solutions() {
        let mut names: Vec<&str> = Vec::new();
        for record in iterates(solution).filter(|record| !record.stage.is_empty()) {
            if !names.contains(&record.stage) {
                names.push(record.stage);
            }
        }
        // A step belongs to the stage of the iterate that it leads to.
        let (history, gap) = (solution.history(), (f64::NAN, f64::NAN));
        let points = |stage: &str| -> Vec<(f64, f64)> {
            let is_part = |i: usize| history[i..].iter().take(2).any(|record| record.stage == stage);
            (1..history.len())
                .map(|i| if is_part(i) { (history[i].seconds, history[i].residual) } else { gap })
                .collect()
        };
        let curve = |stage: &str| {
            Series::line(format!("{}, {stage}", solution.solver()), points(stage))
                .color(Color::of_solver(stage))
        };
        series.extend(names.into_iter().map(curve));
    }
    (!series.is_empty()).then(|| Plate {
        name: "stages".to_owned(),
        figure: Figure::new(Axis::log("time").unit("s"), axis)
            .level(options.tolerance, "tolerance")
            .all_series(series),
        caption: "The stages of the solvers that have any.".to_owned(),
    })
}

/// From the start to the best known value, with room for moderate overshoot on either side.
fn objective_range(round: &Round, best: f64) -> (f64, f64) {
    let start =
        round.solutions().find_map(|solution| solution.history().first()).map_or(0.0, |r| r.objective);
    let reach = 1.5 * (start - best).abs();
    let near =
        round.solutions().flat_map(iterates).map(|r| r.objective).filter(|f| (f - best).abs() <= reach);
    let (low, high) = near.fold((best, best), |(low, high), f| (low.min(f), high.max(f)));
    (low - 0.04 * (high - low), high + 0.04 * (high - low))
}

/// Late iterations change a contact now and then, so single counts would be a comb of zeros and ones.
fn active_set_changes(round: &Round) -> Plate {
    const WINDOWS_PER_DECADE: f64 = 8.0;
    let curve = |solution: &Solution| {
        let known: Vec<(f64, f64)> = iterates(solution)
            .filter_map(|record| Some((record.iteration as f64, record.active_set_changes? as f64)))
            .collect();
        let window = |point: &(f64, f64)| (WINDOWS_PER_DECADE * point.0.log10()).floor();
        let mean = |points: &[(f64, f64)]| {
            let count = points.len() as f64;
            points.iter().fold((0.0, 0.0), |sum, point| (sum.0 + point.0 / count, sum.1 + point.1 / count))
        };
        Series::solver(legend(solution), known.chunk_by(|a, b| window(a) == window(b)).map(mean))
    };
    let figure = Figure::new(Axis::log("iteration"), Axis::log("active-set changes per iteration"));
    Plate {
        name: "active-set-changes".to_owned(),
        figure: figure.all_series(round.solutions().map(curve)),
        caption: "Constraints that opened, closed, stuck or slid, averaged over an eighth of a decade. \
                  A gap means that none did."
            .to_owned(),
    }
}
