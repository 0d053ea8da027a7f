//! Tests of the readers and writers, through the public API.

mod chrono;
mod damaged;
mod faults;
mod folders;
mod laws;
mod limits;
mod meaning;
mod normal_last;
mod outputs;
mod round_trip;
mod samples;
mod saved;
mod shared;
mod siconos;
mod sites;
mod solutions;
mod support;
