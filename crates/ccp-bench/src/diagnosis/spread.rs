//! Whether an error is local or spread.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::Diagnosis;

/// The share of the squared residual that is looked for.
pub(super) const MAIN_SHARE: f64 = 0.9;
/// An error is local if its bulk lies in at most this share of the constraints, or in one.
const LOCAL_SHARE: f64 = 0.05;

/// How few constraints hold nine tenths of the squared residual. It displays as a sentence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spread {
    /// Their number.
    pub holding: usize,
    /// The number of all constraints.
    pub constraints: usize,
    /// The groups that they form, where two that move one body are in one group.
    pub clusters: usize,
}

/// The share of the squared residual that the worst constraint holds, then the worst two, and so on.
pub(super) fn cumulative(diagnosis: &Diagnosis) -> Vec<f64> {
    let largest = diagnosis.worst().next().map_or(1.0, |part| part.residual);
    let sums = diagnosis.worst().scan(0.0, |sum, part| {
        *sum += (part.residual / largest).powi(2);
        Some(*sum)
    });
    let sums: Vec<f64> = sums.collect();
    sums.iter().map(|sum| sum / sums[sums.len() - 1]).collect()
}

impl Spread {
    pub(super) fn of(diagnosis: &Diagnosis) -> Option<Self> {
        let holding = 1 + cumulative(diagnosis).iter().position(|&share| share >= MAIN_SHARE)?;
        let (problem, mut owners) = (&diagnosis.problem, BTreeMap::new());
        let mut parents: Vec<usize> = (0..holding).collect();
        // Without D, two constraints are neighbours if N couples their rows.
        for (at, part) in diagnosis.worst().take(holding).enumerate().filter(|_| problem.d().is_none()) {
            owners.extend(part.rows.clone().map(|row| (row, at)));
        }
        for (at, part) in diagnosis.worst().take(holding).enumerate() {
            for link in diagnosis.bodies.links(problem, part) {
                let owner = if problem.d().is_some() {
                    Some(*owners.entry(link).or_insert(at))
                } else {
                    owners.get(&link).copied()
                };
                let [own, other] = [at, owner.unwrap_or(at)].map(|member| root(&mut parents, member));
                parents[own] = other;
            }
        }
        let clusters = (0..holding).map(|member| root(&mut parents, member)).collect::<BTreeSet<_>>().len();
        Some(Self { holding, constraints: diagnosis.parts.len(), clusters })
    }

    /// Whether they are one, or at most a twentieth of all.
    pub fn is_local(&self) -> bool {
        self.holding == 1 || self.holding as f64 <= LOCAL_SHARE * self.constraints as f64
    }
}

fn root(parents: &mut [usize], mut member: usize) -> usize {
    while parents[member] != member {
        parents[member] = parents[parents[member]];
        member = parents[member];
    }
    member
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { holding, constraints, clusters } = *self;
        let kind = if self.is_local() { "local" } else { "spread" };
        write!(
            f,
            "{kind}: {:.0}% of the squared residual is in {holding} of {constraints} constraints",
            100.0 * MAIN_SHARE
        )?;
        match clusters {
            _ if holding == 1 => Ok(()),
            1 => write!(f, ", which form one cluster"),
            _ => write!(f, ", which form {clusters} clusters"),
        }
    }
}
