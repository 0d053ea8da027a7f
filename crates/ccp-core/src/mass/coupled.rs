//! The factor of a coupled M. It can take long, so it is made when it is first needed, within a solve's limits.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::{Mass, indefinite};
use crate::cholesky::{Analysis, Breakdown, Cholesky, Graph, Sum};
use crate::{ProblemError, available_memory};

/// Bytes of a factor that are taken without asking the system.
const MODEST: usize = 16 << 20;

type Analyser<'a> = &'a dyn Fn(&Graph, usize) -> Option<Arc<Analysis>>;

/// What factoring M may take.
#[derive(Clone, Copy)]
pub struct Allowance<'a> {
    /// The most bytes; by default half of what the system has left.
    pub bytes: Option<usize>,
    /// It is told the share that is done, and says whether to give up.
    pub stop: &'a dyn Fn(f64) -> bool,
    /// [`Analysis::new`], or its result from an earlier step.
    pub analyse: Analyser<'a>,
}

impl Allowance<'_> {
    pub(crate) const UNLIMITED: Self = Self {
        bytes: None,
        stop: &|_| false,
        analyse: &|graph, most| Analysis::new(graph, most).map(Arc::new),
    };
}

/// Why M has no factor.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unfactored {
    /// The allowance said so.
    Stopped,
    /// It needs more than these bytes.
    TooLarge(usize),
    /// The problem is not well formed.
    Invalid(ProblemError),
}

impl Unfactored {
    /// The same as an error of M.
    pub fn into_error(self) -> ProblemError {
        match self {
            Self::Invalid(error) => error,
            Self::Stopped => ProblemError::new("M", "was not factored within the limits"),
            Self::TooLarge(bytes) => {
                let cause =
                    format!("its factor needs over {} MB, which is half of the memory allowed", bytes >> 20);
                ProblemError::new("M", cause)
            }
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Coupled {
    /// The factor and M's nullity, or the row that shows M to be indefinite.
    outcome: OnceLock<Result<(Cholesky, usize), usize>>,
    /// Held while factoring, so that threads do not each make a factor.
    turn: Mutex<()>,
}

impl Coupled {
    pub(super) fn factor(
        &self,
        mass: &Mass,
        allowance: &Allowance,
    ) -> Result<&(Cholesky, usize), Unfactored> {
        let _turn =
            self.outcome.get().is_none().then(|| self.turn.lock().unwrap_or_else(PoisonError::into_inner));
        let outcome = match self.outcome.get() {
            Some(outcome) => outcome,
            None => {
                let outcome = make(mass, allowance)?;
                self.outcome.get_or_init(|| outcome)
            }
        };
        outcome.as_ref().map_err(|&row| Unfactored::Invalid(indefinite(row)))
    }

    pub(super) fn is_factored(&self) -> bool {
        self.outcome.get().is_some()
    }

    pub(super) fn forced(&self, mass: &Mass) -> Option<&Cholesky> {
        self.factor(mass, &Allowance::UNLIMITED).ok().map(|(factor, _)| factor)
    }

    pub(super) fn nullity(&self, mass: &Mass) -> usize {
        self.factor(mass, &Allowance::UNLIMITED).map_or(0, |(_, nullity)| *nullity)
    }

    pub(super) fn definite(&self, mass: &Mass) -> Option<&Cholesky> {
        self.forced(mass).filter(|_| self.nullity(mass) == 0)
    }
}

fn make(mass: &Mass, allowance: &Allowance) -> Result<Result<(Cholesky, usize), usize>, Unfactored> {
    let (matrix, symmetric, go_on) = (&mass.matrix, mass.is_symmetric(), || !(allowance.stop)(0.0));
    let entry_bytes = size_of::<f64>() * if symmetric { 1 } else { 2 };
    let is_modest = matrix.rows().saturating_mul(matrix.rows()) <= MODEST / entry_bytes;
    let room = allowance.bytes.unwrap_or_else(|| if is_modest { 2 * MODEST } else { available_memory() / 2 });
    let sum = Sum { m: matrix, products: None };
    let graph = go_on().then(|| Graph::of(sum)).ok_or(Unfactored::Stopped)?;
    let analysis =
        (allowance.analyse)(&graph, room / entry_bytes).filter(|found| found.bytes(symmetric) <= room);
    let mut factor = Cholesky::new(analysis.ok_or(Unfactored::TooLarge(room))?, symmetric);
    match factor.factor(sum, allowance.stop) {
        Ok(()) => {
            let nullity = factor.pinned().count();
            Ok(Ok((factor, nullity)))
        }
        Err(Breakdown::Indefinite(row)) => Ok(Err(row)),
        Err(Breakdown::Stopped) => Err(Unfactored::Stopped),
    }
}
