//! A rigid-body time stepper that produces frictional contact problems.
