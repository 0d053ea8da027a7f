//! The `ccp` program.

fn main() {}
