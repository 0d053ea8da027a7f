//! Breadth-first searches of the graph of blocks.

use super::pattern::Pattern;
use crate::support::Lists;

/// Blocks of a search's queue that are expanded together.
const BATCH: usize = 256;
/// No pass enters a block or a node that has this mark.
const CLOSED: u8 = 2;

/// Appends the items of some lists that this pass has not seen, without a branch on each.
fn add_unseen(lists: &Lists, chosen: &[u32], (seen, pass): (&mut [u8], u8), out: &mut Vec<u32>) {
    crate::support::prefetch_lists(lists, chosen);
    let mut end = out.len();
    out.resize(end + chosen.iter().map(|&list| lists.range(list as usize).len()).sum::<usize>(), 0);
    for &list in chosen {
        for &item in lists.get(list as usize) {
            let last_pass = &mut seen[item as usize];
            out[end] = item;
            end += usize::from(*last_pass < pass);
            *last_pass = pass.max(*last_pass);
        }
    }
    out.truncate(end);
}

pub(crate) struct Search<'a> {
    reads: &'a Lists,
    /// The blocks on each node; `None` for a matrix.
    by_node: Option<Lists>,
    /// The last pass that saw each block and each node.
    block_seen: Vec<u8>,
    node_seen: Vec<u8>,
}

impl<'a> Search<'a> {
    pub(crate) fn new(pattern: &'a Pattern) -> Self {
        let by_node = pattern.has_nodes().then(|| pattern.reads().transposed(pattern.resources()));
        let node_seen = vec![0; by_node.as_ref().map_or(0, Lists::len)];
        Self { reads: pattern.reads(), by_node, block_seen: vec![CLOSED; pattern.len()], node_seen }
    }

    /// The blocks of each island, breadth first. With `from_edge`, each search starts where a
    /// first one ended, which makes its levels thin.
    pub(crate) fn islands(&mut self, from_edge: bool) -> Lists {
        self.block_seen.fill(0);
        self.node_seen.fill(0);
        self.run(0..self.reads.len() as u32, if from_edge { 1 } else { CLOSED })
    }

    /// These blocks in the order of a search from their edge that never leaves them.
    pub(crate) fn within(&mut self, blocks: &[u32]) -> Vec<u32> {
        crate::support::prefetch_lists(self.reads, blocks);
        for &block in blocks {
            self.block_seen[block as usize] = 0;
            if self.by_node.is_some() {
                self.reads.get(block as usize).iter().for_each(|&node| self.node_seen[node as usize] = 0);
            }
        }
        self.run(blocks.iter().copied(), 1).items
    }

    /// Searches from each seed that is still open, and closes what it finds.
    fn run(&mut self, seeds: impl ExactSizeIterator<Item = u32>, first_pass: u8) -> Lists {
        let Self { reads, by_node, block_seen, node_seen } = self;
        let (mut order, mut reached) = (Lists::with_capacity(1, seeds.len()), Vec::new());
        for seed in seeds {
            if block_seen[seed as usize] == CLOSED {
                continue;
            }
            let (first, mut root) = (order.items.len(), seed);
            for pass in first_pass..=CLOSED {
                let queue = &mut order.items;
                queue.truncate(first);
                queue.push(root);
                block_seen[root as usize] = pass;
                let mut next = first;
                while next < queue.len() {
                    let batch = next..queue.len().min(next + BATCH);
                    (root, next) = (queue[batch.end - 1], batch.end);
                    reached.clear();
                    if let Some(writers) = by_node {
                        add_unseen(reads, &queue[batch], (node_seen, pass), &mut reached);
                        add_unseen(writers, &reached, (block_seen, pass), queue);
                    } else {
                        // A matrix's resources are the blocks themselves.
                        add_unseen(reads, &queue[batch], (block_seen, pass), &mut reached);
                        queue.extend(&reached);
                    }
                }
            }
            order.close();
        }
        order
    }
}
