//! One module for each format.

pub(crate) mod chrono;
pub(crate) mod fclib;
pub(crate) mod folder;
pub(crate) mod json;
pub(crate) mod matlab;
pub(crate) mod numpy;
pub(crate) mod siconos;

pub(crate) const ROLLING_FRICTION: &str = "rolling friction (5 rows to a contact) is not supported";
