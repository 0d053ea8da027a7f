//! What every layer uses, and knows nothing of contact.

mod clock;
mod isa;
mod machine;
mod memory;
mod pages;
pub(crate) mod small;
pub(crate) mod square;
mod tally;
mod workspace;

pub(crate) use ccp_core::{Lists, NONE};
pub use clock::Cancel;
pub(crate) use clock::Clock;
pub(crate) use isa::{Isa, Level};
pub(crate) use machine::Machine;
pub(crate) use memory::{Lease, Memory};
pub(crate) use pages::{large_vec, large_zeros, prefetch, prefetch_lists};
pub(crate) use tally::Tally;
#[cfg(test)]
pub(crate) use tally::calls;
pub use workspace::Workspace;
pub(crate) use workspace::{Loan, Spare, kept};
