//! A's products through solves with M's factor, where L⁻¹D would fill in.

use ccp_core::Problem;

use super::{Block, BlockMatrix};
use crate::support::small::Vec3;

#[derive(Debug)]
pub(crate) struct Solves {
    problem: Problem,
    blocks: Vec<Block>,
    /// A's diagonal, which stands in for A in a layout.
    pub(crate) diagonal: std::sync::Arc<BlockMatrix>,
}

impl Solves {
    pub(super) fn new(problem: &Problem, blocks: &[Block]) -> Self {
        let rows = problem.rows();
        let diagonal = sprs::CsMat::new(
            (rows, rows),
            (0..=rows).collect(),
            (0..rows).collect(),
            problem.diagonal().to_vec(),
        );
        Self {
            problem: problem.clone(),
            blocks: blocks.to_vec(),
            diagonal: BlockMatrix::new(&diagonal, blocks).into(),
        }
    }

    pub(super) fn is_symmetric(&self) -> bool {
        self.problem.has_symmetric_m()
    }

    /// Writes Ax.
    pub(crate) fn multiply(&self, x: &[Vec3], out: &mut [Vec3]) {
        let (mut impulses, mut velocities) = (vec![0.0; self.problem.rows()], vec![0.0; self.problem.rows()]);
        self.blocks.iter().zip(x).for_each(|(block, &x)| block.write(block.scale.times(x), &mut impulses));
        self.problem.multiply(&impulses, &mut velocities);
        self.blocks
            .iter()
            .zip(out)
            .for_each(|(block, out)| *out = block.scale.times(block.read(&velocities)));
    }
}
