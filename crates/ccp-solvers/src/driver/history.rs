//! The records of a history.

use std::time::Duration;

use ccp_core::{Constraint, Evaluation, Judge, Law, Problem, Work};

use super::task::Task;
use crate::Record;

/// Up to here every iteration is recorded.
const COMPLETE: usize = 1000;
/// After that, records lie a 200th of the iteration count apart.
const THINNING: usize = 200;
/// Impulses within this share of a bound count as on it.
const ON_BOUND: f64 = 1e-9;

/// A method's own body velocities, if any, and its impulses.
pub(super) type Answer<'a> = (Option<&'a [f64]>, &'a [f64]);

pub(super) struct History<'a> {
    task: &'a Task,
    pub(super) records: Vec<Record>,
    next: usize,
    /// Apart from the task's, so that recording leaves that one's last product as it was.
    judge: Judge,
    /// The reference's velocities, and their distance from those at γ = 0.
    reference: Option<(Vec<f64>, f64)>,
    active_set: Option<(usize, Vec<u8>)>,
}

impl<'a> History<'a> {
    pub(super) fn new(task: &'a Task) -> Self {
        let reference =
            task.options.reference.as_ref().filter(|_| task.problem.free_motions() == 0).map(|impulses| {
                let target = velocities(&task.problem, impulses);
                let at_rest = distance(&velocities(&task.problem, &vec![0.0; impulses.len()]), &target);
                (target, if at_rest > 0.0 { at_rest } else { 1.0 })
            });
        Self { task, records: Vec::new(), next: 0, judge: task.judge().clone(), reference, active_set: None }
    }

    /// Whether this iterate is to be recorded, or comes just before one that is.
    pub(super) fn wants(&self, iteration: usize) -> bool {
        iteration + 1 >= self.next
    }

    /// Notes an iterate; if it is due or `forced`, records it and returns its evaluation.
    pub(super) fn observe(
        &mut self,
        (iteration, time, stage): (usize, Duration, &'static str),
        (own, impulses): Answer,
        work: Option<Work>,
        forced: bool,
    ) -> Option<Evaluation> {
        let problem = &self.task.problem;
        if self.records.last().is_some_and(|last| last.iteration >= iteration) {
            return None;
        }
        let states = active_set(problem, impulses);
        let before = self.active_set.as_ref().filter(|(earlier, _)| earlier + 1 == iteration);
        let changes = before.map(|(_, old)| old.iter().zip(&states).filter(|(old, new)| old != new).count());
        if iteration < self.next && !forced {
            self.active_set = Some((iteration, states));
            return None;
        }
        self.active_set = Some((iteration, states));
        self.next = iteration + if iteration < COMPLETE { 1 } else { iteration / THINNING };
        let evaluation = self.judge.evaluate_pair(problem, own, impulses, problem.model());
        let error = |(target, unit): &(Vec<f64>, f64)| match own {
            Some(own) => distance(own, target) / unit,
            None => distance(&velocities(problem, impulses), target) / unit,
        };
        let mut record = Record::new(iteration, time.as_secs_f64(), &evaluation, stage);
        (record.velocity_error, record.active_set_changes) = (self.reference.as_ref().map(error), changes);
        record.work = work;
        self.records.push(record);
        Some(evaluation)
    }
}

fn velocities(problem: &Problem, impulses: &[f64]) -> Vec<f64> {
    problem.body_velocities(impulses).unwrap_or_else(|| problem.constraint_velocities(impulses))
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

/// The number of directions in which each constraint's impulse is free to move.
fn active_set(problem: &Problem, impulses: &[f64]) -> Vec<u8> {
    let cones = problem.cones();
    let trace = ON_BOUND * impulses.iter().fold(0.0, |most: f64, impulse| most.max(impulse.abs()));
    if !cones.is_plain() {
        let states = cones.laws().zip(cones.constraints());
        return states.map(|(law, (_, rows))| bounds_reached(&law, &impulses[rows], trace)).collect();
    }
    let state = |(constraint, rows): (Constraint, std::ops::Range<usize>)| {
        let (normal, tangents) = (impulses[rows.start], &impulses[rows.start + 1..rows.end]);
        match constraint {
            Constraint::Bilateral(_) => 1,
            _ if normal <= trace => 0,
            Constraint::Contact(contact) => {
                let pushed = |axis: usize| tangents.get(axis).map_or(0.0, |value| value * (1.0 + ON_BOUND));
                let point = [normal, pushed(0), pushed(1)];
                let (_, free) =
                    cones.effective_friction().project_with_derivative(cones.limit(contact), point);
                (free[0][0] + free[1][1] + free[2][2]).round() as u8
            }
            _ => 1,
        }
    };
    cones.constraints().map(state).collect()
}

/// A code for the bounds that one constraint's impulse lies on.
fn bounds_reached(law: &Law, impulse: &[f64], trace: f64) -> u8 {
    let (lower, upper) = law.bounds().unwrap_or((-law.cohesion(), f64::INFINITY));
    let (height, mut friction) = (impulse[0] - lower, impulse[1..].iter());
    if height <= trace || impulse[0] >= upper - trace {
        return u8::from(height > trace);
    }
    law.groups().fold(2, |code: u8, group| {
        let used =
            group.iter().zip(&mut friction).filter(|(mu, _)| **mu > 0.0).map(|(mu, x)| (x / mu).powi(2));
        code.rotate_left(1) ^ u8::from(used.sum::<f64>().sqrt() * (1.0 + ON_BOUND) > height)
    })
}
