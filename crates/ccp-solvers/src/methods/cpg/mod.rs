//! Projected gradient descent and the conjugate projected gradient (Preclik et al., Algorithms 1 and 2).

pub(super) mod descent;
mod published;

use descent::Descent;
use published::Published;

use crate::engine::run_on_products;
use crate::system::Scaling;
use crate::{Method, Settings, SolveError, Solver, Task};

/// Projected gradient descent with an exact line search (Preclik et al., Algorithm 1). Unlike the
/// paper's, it is preconditioned by N's diagonal and safeguarded as [`Cpg`] is.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Pgd {
    published: bool,
}

/// The conjugate projected gradient (Preclik et al., Algorithm 2). Unlike the paper's, it is
/// preconditioned by N's diagonal and extended to circular cones.
///
/// An iteration takes one product while the active set holds, and two when it changes. A step that
/// gains too little is replaced by a short gradient step, which keeps the method convergent.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Cpg {
    published: bool,
}

impl Pgd {
    pub(crate) fn from_settings(settings: &mut Settings) -> Result<Self, SolveError> {
        Ok(Self { published: is_published(settings)? })
    }
}

impl Solver for Pgd {
    fn name(&self) -> String {
        "pgd".into()
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        start(task, self.published, false)
    }
}

impl Cpg {
    pub(crate) fn from_settings(settings: &mut Settings) -> Result<Self, SolveError> {
        Ok(Self { published: is_published(settings)? })
    }
}

impl Solver for Cpg {
    fn name(&self) -> String {
        "cpg".into()
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        start(task, self.published, true)
    }
}

fn is_published(settings: &mut Settings) -> Result<bool, SolveError> {
    Ok(settings.choice("variant", &[("preconditioned", false), ("published", true)])?.unwrap_or(false))
}

fn start<'a>(task: &Task, published: bool, conjugate: bool) -> Result<Box<dyn Method + 'a>, SolveError> {
    if published {
        run_on_products(task, Scaling::Uniform, |setup| Ok(Published::new(setup, task.start(), conjugate)))
    } else {
        run_on_products(task, Scaling::Anisotropic, |setup| {
            Ok(Descent::new(setup, &setup.system.read(task.start()), conjugate))
        })
    }
}
