//! What one solve stands for.
//!
//! A fixed step is one solve. A substep of length h is one of RATTLE (Breuling et al., "A nonsmooth RATTLE algorithm
//! for mechanical systems with frictional unilateral constraints"): forces act for h/2, the bodies move for h, and
//! forces act for h/2 again. Where that last half can be foreseen, it is left to the next substep's first solve.

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    /// A whole step of the scene's own scheme.
    Fixed,
    /// Finds the mean velocities of a substep. Forces also act for the time that the last one `owed`.
    Opening { owed: f64 },
    /// Finds the velocities at the end of a substep.
    Closing,
    /// Finds the velocities after an impact, in no time.
    Impact,
}

impl Stage {
    /// How long forces act, in a step or substep of this length.
    #[inline]
    pub(crate) fn kick(self, step: f64) -> f64 {
        match self {
            Self::Fixed => step,
            Self::Opening { owed } => owed + 0.5 * step,
            Self::Closing => 0.5 * step,
            Self::Impact => 0.0,
        }
    }

    /// Whether the bodies move by the solved velocities.
    #[inline]
    pub(crate) fn moves(self) -> bool {
        matches!(self, Self::Fixed | Self::Opening { .. })
    }
}
