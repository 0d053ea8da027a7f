//! Whether a contact is open, sticks or slides.

use std::fmt;

use ccp_core::{Law, Problem, Residual};

/// Impulses below this share of the largest, taken as velocities, are rounding.
const ROUNDING_SHARE: f64 = 1e-9;

/// What an answer has a constraint do. An inexact answer leaves a trace of load on open contacts and of slip
/// on sticking ones, so impulses and velocities are weighed against each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum State {
    /// A contact or a unilateral row without load.
    Open,
    /// A loaded contact whose friction could stop its slip.
    Sticking,
    /// A loaded contact whose friction cannot.
    Sliding,
    /// A single row whose impulse is within its bounds.
    Holding,
    /// A bounded row at an end of its interval.
    AtBound,
}

impl State {
    /// Its name in tables, such as `sticking`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Sticking => "sticking",
            Self::Sliding => "sliding",
            Self::Holding => "holding",
            Self::AtBound => "at bound",
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

pub(super) fn states(problem: &Problem, impulses: &[f64], velocities: &[f64]) -> Vec<State> {
    let (cones, weights) = (problem.cones(), problem.residual_scales(Residual::Scaled).0);
    let trace = ROUNDING_SHARE
        * impulses.iter().zip(&weights).fold(0.0, |most: f64, (impulse, w)| most.max(w * impulse.abs()));
    // The friction that would stop each contact's slip by itself, at the load that it has.
    let mut stopping = vec![0.0; impulses.len()];
    for (law, (_, rows)) in cones.laws().zip(cones.constraints()) {
        stopping[rows.start] = impulses[rows.start];
        for row in rows.skip(1).take(law.groups().next().map_or(0, <[f64]>::len)) {
            stopping[row] = impulses[row] - velocities[row] / weights[row];
        }
    }
    let (mut allowed, mut shifted) = (stopping.clone(), velocities.to_vec());
    cones.project(&mut allowed);
    cones.add_coulomb_term(&mut shifted);
    let state = |(law, (_, rows)): (Law, (_, std::ops::Range<usize>))| {
        let (first, (lower, upper)) = (rows.start, law.bounds().unwrap_or((-law.cohesion(), f64::INFINITY)));
        // The relaxed model lifts a loaded contact by its Coulomb term, which is no sign of an open one.
        let lift = if problem.model() == ccp_core::Model::Relaxed {
            shifted[first] - velocities[first]
        } else {
            0.0
        };
        let (w, speed) = (weights[first], velocities[first] - lift);
        let is_at_lower = w * (impulses[first] - lower) <= speed.max(trace);
        let is_at_upper = w * (upper - impulses[first]) <= (-speed).max(trace);
        match law.bounds() {
            None | Some((0.0, f64::INFINITY)) if is_at_lower => State::Open,
            None if rows.skip(1).any(|row| w * (stopping[row] - allowed[row]).abs() > trace) => {
                State::Sliding
            }
            None => State::Sticking,
            Some(_) if is_at_lower || is_at_upper => State::AtBound,
            Some(_) => State::Holding,
        }
    };
    cones.laws().zip(cones.constraints()).map(state).collect()
}
