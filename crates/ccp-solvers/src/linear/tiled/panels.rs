//! The columns of D and of M, cut into dense panels on nodes of W consecutive degrees of freedom.

use ccp_core::sprs::CsMat;

use crate::kernel::simd::Lanes;

/// Up to this many nodes, there is always memory for the densest problem of the same size.
pub(super) const FEW_NODES: usize = 11;

/// Some columns of D or of M on one node, a vector for each.
#[derive(Debug, Clone, Copy)]
pub(super) struct Panel {
    /// After ordering, a constraint's panels hold the node's position, and ascend.
    pub(super) node: u32,
    pub(super) first: u32,
}

/// Groups of columns, cut into panels.
#[derive(Debug, Default)]
pub(super) struct Panels {
    /// Where each group's panels start.
    pub(super) starts: Vec<u32>,
    pub(super) panels: Vec<Panel>,
    pub(super) values: Vec<Lanes>,
    /// The last panel on each node, as the end of its values.
    pub(super) latest: Vec<u32>,
}

impl Panels {
    #[inline(always)]
    pub(super) fn clear(&mut self, nodes: usize, groups: usize, columns: usize) {
        self.starts.clear();
        self.starts.push(0);
        self.panels.clear();
        self.values.clear();
        self.latest.clear();
        self.latest.resize(nodes, 0);
        if nodes <= FEW_NODES {
            self.panels.reserve(nodes * groups);
            self.values.reserve(nodes * columns);
        }
    }

    /// Adds a group of `count` columns, those beyond the matrix being zero.
    #[inline(always)]
    pub(super) fn push<const W: usize>(
        &mut self,
        (starts, dofs, entries): Columns,
        first: usize,
        count: usize,
    ) {
        let earlier = self.values.len() as u32;
        for (column, ends) in starts[first..].windows(2).take(count).enumerate() {
            let range = ends[0] - starts[0]..ends[1] - starts[0];
            let (mut dofs, mut entries) = (&dofs[range.clone()], &entries[range]);
            while let Some(&dof) = dofs.first() {
                let (node, base) = (dof / W, dof / W * W);
                if self.latest[node] <= earlier {
                    self.panels.push(Panel { node: node as u32, first: self.values.len() as u32 });
                    self.values.extend(std::iter::repeat_n(Lanes::default(), count));
                    self.latest[node] = self.values.len() as u32;
                }
                let lanes = &mut self.values[self.latest[node] as usize - count + column].0;
                let mut taken = 0;
                if dof == base && dofs.get(W - 1) == Some(&(base + W - 1)) {
                    lanes[..W].copy_from_slice(&entries[..W]);
                    taken = W;
                } else {
                    for (dof, &entry) in dofs.iter().zip(entries).take_while(|(dof, _)| **dof < base + W) {
                        lanes[(dof - base) % lanes.len()] = entry;
                        taken += 1;
                    }
                }
                (dofs, entries) = (&dofs[taken..], &entries[taken..]);
            }
        }
        self.starts.push(self.panels.len() as u32);
    }

    /// Adds three columns faster, if they have every entry on the same whole nodes, as between rigid bodies.
    #[inline(always)]
    pub(super) fn push_whole<const W: usize>(
        &mut self,
        (starts, dofs, entries): Columns,
        first: usize,
    ) -> bool {
        let Some(&[a, b, c, end]) = starts[first..].first_chunk() else { return false };
        let (length, range) = (b - a, a - starts[0]..end - starts[0]);
        (c - b == length && end - c == length)
            && match length {
                _ if length == 2 * W => self.push_nodes::<W, 2>(&dofs[range.clone()], &entries[range]),
                _ if length == W => self.push_nodes::<W, 1>(&dofs[range.clone()], &entries[range]),
                _ => false,
            }
    }

    #[inline(always)]
    fn push_nodes<const W: usize, const NODES: usize>(&mut self, dofs: &[usize], entries: &[f64]) -> bool {
        let (dofs, entries) = (
            dofs.as_chunks::<W>().0.as_chunks::<NODES>().0,
            entries.as_chunks::<W>().0.as_chunks::<NODES>().0,
        );
        let (Some(dofs), Some(entries)) = (dofs.first_chunk::<3>(), entries.first_chunk::<3>()) else {
            return false;
        };
        let (nodes, mut stray) = (dofs[0].map(|dofs| dofs[0] / W), 0);
        for column in dofs {
            for (dofs, node) in column.iter().zip(nodes) {
                stray |= (dofs[0] ^ (node * W)) | (dofs[W - 1] ^ (node * W + W - 1));
            }
        }
        if stray != 0 {
            return false;
        }
        for index in 0..NODES {
            let lanes = |column: usize| {
                Lanes(std::array::from_fn(|lane| if lane < W { entries[column][index][lane] } else { 0.0 }))
            };
            self.panels.push(Panel { node: nodes[index] as u32, first: self.values.len() as u32 });
            self.values.extend([lanes(0), lanes(1), lanes(2)]);
        }
        self.starts.push(self.panels.len() as u32);
        true
    }

    #[inline(always)]
    pub(super) fn groups(&self) -> impl Iterator<Item = &[Panel]> {
        self.starts.windows(2).map(|ends| &self.panels[ends[0] as usize..ends[1] as usize])
    }
}

pub(super) type Columns<'a> = (&'a [usize], &'a [usize], &'a [f64]);

pub(super) fn columns(matrix: &CsMat<f64>) -> Columns<'_> {
    (matrix.indptr().into_raw_storage(), matrix.indices(), matrix.data())
}
