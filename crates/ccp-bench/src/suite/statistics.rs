//! How the solvers compare over a suite at one tolerance.

use super::plan::Plan;
use super::sweep::Values;
use super::{Cost, Row};
use crate::terms::tells_of_a_cap;

/// A run beside the other runs on its problem.
#[derive(Clone, Copy)]
pub(super) struct Score<'a> {
    pub row: &'a Row,
    /// Its cost, or under a fixed budget its residual. Infinite if it has none to show.
    pub value: f64,
    /// The least value on the problem.
    pub best: f64,
    /// Its cost in a mean; NaN if the solver does not count it.
    pub charged: f64,
}

impl Score<'_> {
    pub fn wins(&self) -> bool {
        self.value.is_finite() && self.value == self.best
    }
}

pub(super) fn median(scores: &[Score]) -> f64 {
    crate::range::median(scores.iter().map(|score| score.value))
}

/// A solver with one kind of start, and its run on each problem that counts.
#[derive(Clone)]
pub(super) struct Contender<'a> {
    pub label: String,
    pub scores: Vec<Score<'a>>,
}

impl Contender<'_> {
    /// The number of runs in which the solver capped a setting.
    pub fn capped(&self) -> usize {
        self.scores.iter().filter(|score| tells_of_a_cap(&score.row.outcome.message)).count()
    }

    pub fn is_counted(&self) -> bool {
        self.scores.iter().all(|score| !score.charged.is_nan())
    }

    pub fn legend(&self) -> String {
        match self.capped() {
            _ if !self.is_counted() => format!("{} (not counted)", self.label),
            0 => self.label.clone(),
            count => format!("{} (capped on {count})", self.label),
        }
    }

    pub fn solved(&self) -> usize {
        self.scores.iter().filter(|score| score.row.outcome.is_converged()).count()
    }

    pub fn mean(&self, cost: Cost) -> f64 {
        cost.mean(self.scores.iter().map(|score| score.charged))
    }
}

/// The problems that count are those that could be read and that every contender has finished. A problem
/// counts once for each swept value that changes it.
pub(super) struct Standings<'a> {
    pub plan: &'a Plan,
    pub tolerance: f64,
    pub contenders: Vec<Contender<'a>>,
}

/// The swept values that made a run's problem.
fn of_problem(plan: &Plan, row: &Row) -> Values {
    let keys = plan.sweeps.iter().filter(|sweep| sweep.of_problems).map(|sweep| &sweep.key);
    keys.filter_map(|key| Some((key.clone(), row.swept.get(key)?.clone()))).collect()
}

fn scores<'a>(plan: &Plan, runs: &[&'a Row]) -> Vec<Score<'a>> {
    let cost = |row: &Row| plan.cost.of(&row.outcome);
    let value = |row: &Row| match row.tolerance {
        0.0 => row.outcome.residual.filter(|residual| residual.is_finite()),
        _ => cost(row).filter(|_| row.outcome.is_converged()),
    };
    let best = runs.iter().filter_map(|row| value(row)).fold(f64::INFINITY, f64::min);
    // Counts have no limit, so a failure costs the most that any run spent on the problem.
    let failure = match plan.cost {
        Cost::Seconds => plan.conditions.time_limit,
        _ => runs.iter().filter_map(|row| cost(row)).fold(1.0, f64::max),
    };
    let score = |&row: &&'a Row| Score {
        row,
        value: value(row).unwrap_or(f64::INFINITY),
        best,
        charged: match cost(row) {
            None if row.outcome.residual.is_some() => f64::NAN,
            spent => spent.filter(|_| value(row).is_some()).unwrap_or(failure),
        },
    };
    runs.iter().map(score).collect()
}

impl<'a> Standings<'a> {
    pub fn new(plan: &'a Plan, rows: &'a [Row], tolerance: f64) -> Self {
        let starts: &[&str] = if plan.sequence { &[" cold", " warm"] } else { &[""] };
        let labels =
            plan.solvers.iter().flat_map(|solver| starts.iter().map(move |start| format!("{solver}{start}")));
        let mut contenders: Vec<Contender> =
            labels.map(|label| Contender { label, scores: Vec::new() }).collect();
        let rows: Vec<&Row> = rows.iter().filter(|row| row.tolerance == tolerance).collect();
        // The plan lists a problem's runs in the order of the contenders.
        for runs in rows.chunk_by(|a, b| a.problem == b.problem && of_problem(plan, a) == of_problem(plan, b))
        {
            if runs.len() == contenders.len() && runs.iter().any(|row| row.outcome.status != "unreadable") {
                contenders
                    .iter_mut()
                    .zip(scores(plan, runs))
                    .for_each(|(contender, score)| contender.scores.push(score));
            }
        }
        Self { plan, tolerance, contenders }
    }

    pub fn problems(&self) -> usize {
        self.contenders.first().map_or(0, |first| first.scores.len())
    }

    /// Whether the solvers run to their limits, and are judged by the residual that they reach.
    pub fn has_budget(&self) -> bool {
        self.tolerance == 0.0
    }

    /// The standings on the problems of each combination of swept values; one, if the problems are not varied.
    pub fn by_values(&self) -> Vec<(Values, Self)> {
        let scores = self.contenders.iter().take(1).flat_map(|first| &first.scores);
        let mut all: Vec<Values> = scores.map(|score| of_problem(self.plan, score.row)).collect();
        let places = |values: &Values| -> Vec<_> {
            let sweeps = self.plan.sweeps.iter();
            sweeps
                .map(|sweep| sweep.values.iter().position(|value| values.get(&sweep.key) == Some(value)))
                .collect()
        };
        all.sort_by_cached_key(|values| (places(values), values.clone()));
        all.dedup();
        all.resize(all.len().max(1), Values::new());
        let part = |values: Values| {
            let mut contenders = self.contenders.clone();
            for contender in &mut contenders {
                contender.scores.retain(|score| of_problem(self.plan, score.row) == values);
            }
            (values, Self { contenders, ..*self })
        };
        all.into_iter().map(part).collect()
    }
}
