//! File formats of frictional contact problems and their solutions.
