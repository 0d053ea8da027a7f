//! Which stage follows which, and for how long each runs.

use crate::small::knob;

/// Rounds of the fall-backs before an island is given up.
const ROUNDS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Sweeps,
    Apgd,
    WarmIpm,
    ColdIpm,
    /// Proximal Newton after an interior point.
    Polish {
        after_cold: bool,
    },
    Smoothed { round: usize },
    /// An interior point with the patience for Coulomb's folds.
    LateIpm { round: usize },
    LateSweeps {
        round: usize,
    },
    LateApgd {
        round: usize,
    },
    LateNewton {
        round: usize,
    },
}

/// When a stage ends.
#[derive(Debug, Clone, Copy)]
pub(super) struct Budget {
    pub(super) steps: usize,
    /// Steps without halving the residual.
    pub(super) patience: usize,
}

/// What an island can run.
#[derive(Debug, Clone, Copy)]
pub(super) struct Options {
    pub(super) coulomb: bool,
    pub(super) circular: bool,
    pub(super) can_factor: bool,
}

impl Stage {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Sweeps | Self::LateSweeps { .. } => "pgs",
            Self::Apgd | Self::LateApgd { .. } => "apgd",
            Self::WarmIpm | Self::ColdIpm | Self::LateIpm { .. } => "ipm",
            Self::Polish { .. } | Self::LateNewton { .. } => "newton",
            Self::Smoothed { .. } => "smoothed-newton",
        }
    }

    pub(super) fn factorizes(self) -> bool {
        !matches!(self, Self::Sweeps | Self::Apgd | Self::LateSweeps { .. } | Self::LateApgd { .. })
    }

    pub(super) fn budget(self, options: Options) -> Budget {
        let (steps, patience) = match self {
            Self::Sweeps => (knob!("SW", 10.0) as usize, usize::MAX),
            Self::Apgd => (usize::MAX, usize::MAX),
            Self::WarmIpm | Self::ColdIpm => (1000, if options.coulomb { knob!("IP", 50.0) as usize } else { 12 }),
 Self::LateIpm { .. } => (1000, 200),
            Self::Polish { .. } => (30, knob!("PP", 15.0) as usize),
            Self::Smoothed { .. } => (400, 100),
            Self::LateSweeps { .. } => (200, usize::MAX),
            Self::LateApgd { round } => (usize::MAX, 2000 << round.min(4)),
            Self::LateNewton { .. } => (60, if options.coulomb { 20 } else { 60 }),
        };
        Budget { steps, patience }
    }

    /// The next stage that the island can run.
    pub(super) fn next(self, options: Options) -> Option<Self> {
        let mut stages = std::iter::successors(self.successor(), |stage| stage.successor());
        stages.find(|stage| match stage {
            _ if stage.factorizes() && !options.can_factor => false,
            Self::ColdIpm | Self::Polish { after_cold: true } => options.circular && !options.coulomb,
Self::WarmIpm | Self::Polish { .. } => options.circular,
            Self::Smoothed { .. } | Self::LateIpm { .. } => options.coulomb && options.circular,
            Self::LateSweeps { .. } => options.coulomb,
            _ => true,
        })
    }

    fn successor(self) -> Option<Self> {
        Some(match self {
            Self::Sweeps => Self::Apgd,
            Self::Apgd => Self::WarmIpm,
            Self::WarmIpm => Self::Polish { after_cold: false },
            Self::Polish { after_cold: false } => Self::ColdIpm,
            Self::ColdIpm => Self::Polish { after_cold: true },
            Self::Polish { after_cold: true } => Self::Smoothed { round: 0 },
            Self::Smoothed { round } => Self::LateIpm { round },
Self::LateIpm { round } => Self::LateSweeps { round },
            Self::LateSweeps { round } => Self::LateNewton { round },
            Self::LateNewton { round } => Self::LateApgd { round },
            Self::LateApgd { round } if round + 1 < ROUNDS => Self::Smoothed { round: round + 1 },
            Self::LateApgd { .. } => return None,
        })
    }
}
