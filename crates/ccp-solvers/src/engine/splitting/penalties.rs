//! The penalties ρ: where they start, and how they follow the constraints' states.

use ccp_core::{Friction, Problem};

use super::pieces::{Member, Pieces};

/// ρ over the stiffness that a row meets in M's diagonal.
const WHOLE_PENALTY: f64 = 0.3;
/// Between bodies an impulse travels one body an iteration, and slow motions matter more. So ρ goes this far,
/// on a logarithmic scale, from that stiffness to the one that the row meets in N; without N it takes this share.
const TOWARDS_N: f64 = 0.6;
const SHARE_WITHOUT_N: f64 = 0.05;
/// The most by which one revision changes a penalty.
const RAMP: f64 = 5.0;
/// How far a penalty may fall where a constraint moves, and rise where it holds in the whole matrix.
const LOOSEST: f64 = 1e-2;
const STIFFEST: f64 = 8.0;
/// After so many revisions each widens those bounds by this factor, up to this in all.
const REVISIONS_BEFORE_WIDENING: i32 = 5;
const WIDENING: f64 = 3.0;
const WIDEST: f64 = 1e4;
/// A row that is this many times stiffer than its group, as along a fibre, may get a penalty to match.
const STIFF_ROW: std::ops::Range<f64> = 4.0..1e6;

#[derive(Debug)]
pub(super) struct Penalties {
    /// ρ of each piece's row at the start, and their harmonic sum in each row of the problem.
    of_pieces: Vec<f64>,
    of_rows: Vec<f64>,
    /// The factor on each row's now, and its upper bound.
    factors: Vec<f64>,
    ceilings: Vec<f64>,
    is_whole: bool,
    revisions: i32,
}

impl Penalties {
    pub(super) fn new(problem: &Problem, members: &[Member], pieces: &Pieces, is_whole: bool) -> Self {
        let rows = problem.rows();
        let softness = pieces.summed(pieces.own_softness.iter().copied(), rows);
        let (mut shares, mut ceilings) =
            (vec![WHOLE_PENALTY; rows], vec![if is_whole { STIFFEST } else { 1.0 }; rows]);
        let (is_definite, is_round) =
            (problem.free_motions() == 0, problem.cones().friction() == Friction::Cone);
        for group in members.iter().flat_map(Member::groups) {
            let [lumped, mobility] =
                [&softness, problem.diagonal()].map(|values| values[group.clone()].iter().sum::<f64>());
            if !is_whole {
                let share = Some((lumped / mobility).powf(TOWARDS_N))
                    .filter(|share| is_definite && share.is_normal());
                shares[group.clone()].fill(share.map_or(SHARE_WITHOUT_N, |share| share.min(WHOLE_PENALTY)));
            }
            for row in group.clone().filter(|&row| is_round && softness[row] > 0.0) {
                let stiffer = lumped / (group.len() as f64 * softness[row]);
                ceilings[row] *= if stiffer > STIFF_ROW.start { stiffer.min(STIFF_ROW.end) } else { 1.0 };
            }
        }
        let of_pieces: Vec<f64> = pieces
            .rows
            .iter()
            .zip(&pieces.softness)
            .map(|(&row, softness)| shares[row as usize] / softness)
            .collect();
        let of_rows = pieces
            .summed(of_pieces.iter().map(|rho| rho.recip()), rows)
            .into_iter()
            .map(f64::recip)
            .collect();
        Self { of_pieces, of_rows, factors: vec![1.0; rows], ceilings, is_whole, revisions: 0 }
    }

    /// √ρ of each piece's row.
    pub(super) fn roots(&self, pieces: &Pieces) -> Vec<f64> {
        self.of_pieces
            .iter()
            .zip(&pieces.rows)
            .map(|(rho, &row)| (rho * self.factors[row as usize]).sqrt())
            .collect()
    }

    /// Moves each group's penalty towards ‖γ‖/‖u‖, which is high where it holds and low where it moves.
    pub(super) fn revise(&mut self, members: &[Member], impulses: &[f64], velocities: &[f64]) {
        self.revisions += 1;
        let widened = WIDENING.powi((self.revisions - REVISIONS_BEFORE_WIDENING).max(0)).min(WIDEST);
        let raised = if self.is_whole { widened } else { 1.0 };
        for group in members.iter().flat_map(Member::groups) {
            let [impulse, velocity] = [impulses, velocities]
                .map(|values| values[group.clone()].iter().fold(0.0, |sum: f64, x| sum.hypot(*x)));
            for row in group.filter(|_| impulse > 0.0 || velocity > 0.0) {
                let wanted = (impulse / (velocity * self.of_rows[row]))
                    .clamp(LOOSEST / widened, raised * self.ceilings[row]);
                self.factors[row] = wanted.max(self.factors[row] / RAMP).min(self.factors[row] * RAMP);
            }
        }
    }
}
