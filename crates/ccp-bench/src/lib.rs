//! Comparisons, benchmark suites and studies of frictional contact solvers.
