//! Tests of the readers and writers, through the public API.

mod chrono;
mod damaged;
mod folders;
mod limits;
mod outputs;
mod round_trip;
mod samples;
mod saved;
mod shared;
mod siconos;
mod solutions;
mod support;
