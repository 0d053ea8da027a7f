//! Cone complementarity problems of frictional contact: data, formulations and residuals.
