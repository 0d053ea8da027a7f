//! The graph of which blocks act on each other, and its connected parts.

use std::sync::Arc;

use super::{Coupling, Lists, NONE, System};

impl System {
    /// For each block the *resources* that it reads, and their number: its nodes, or the blocks in
    /// its row. Two blocks are coupled when one reads what the other writes.
    pub(crate) fn resources(&self) -> (&Lists, usize) {
        match &self.coupling {
            Coupling::Matrix(matrix) => (&matrix.pattern, self.len()),
            Coupling::Bodies(bodies) => (&bodies.nodes, bodies.node_count),
        }
    }

    /// The resources that a block writes: its nodes, or itself.
    #[inline]
    pub(crate) fn written(&self, block: usize) -> &[u32] {
        match &self.coupling {
            Coupling::Matrix(matrix) => &matrix.pattern.get(block)[..1],
            Coupling::Bodies(bodies) => bodies.nodes.get(block),
        }
    }

    /// The blocks of each island, breadth first. With `from_edge`, each search starts where a
    /// first one ended, which makes its levels thin.
    pub(crate) fn breadth_first(&self, from_edge: bool) -> Lists {
        let (reads, resources) = self.resources();
        let by_node = matches!(self.coupling, Coupling::Bodies(_)).then(|| reads.transposed(resources));
        let (mut block_seen, mut resource_seen) = (vec![0u8; self.len()], vec![0u8; resources]);
        let mut order = Lists::with_capacity(1, self.len());
        for seed in 0..self.len() {
            if block_seen[seed] != 0 {
                continue;
            }
            let (first, mut root) = (order.items.len(), seed as u32);
            for pass in 1..=1 + u8::from(from_edge) {
                let queue = &mut order.items;
                queue.truncate(first);
                queue.push(root);
                block_seen[root as usize] = pass;
                let mut next = first;
                while let Some(&block) = queue.get(next) {
                    for resource in reads.get(block as usize) {
                        if std::mem::replace(&mut resource_seen[*resource as usize], pass) == pass {
                            continue;
                        }
                        let writers = by_node.as_ref().map(|lists| lists.get(*resource as usize));
                        let writers = writers.unwrap_or(std::slice::from_ref(resource)).iter();
                        queue.extend(
                            writers
                                .filter(|&&b| std::mem::replace(&mut block_seen[b as usize], pass) != pass),
                        );
                    }
                    (root, next) = (block, next + 1);
                }
            }
            order.close();
        }
        order
    }

    /// A maker of the systems of single islands, each given by its blocks.
    pub(crate) fn island_maker(&self) -> impl FnMut(&[u32]) -> System {
        let mut numbers = vec![NONE; self.resources().1];
        move |members| {
            let coupling = match &self.coupling {
                Coupling::Bodies(bodies) => {
                    Coupling::Bodies(Arc::new(bodies.restricted(members, &mut numbers)))
                }
                Coupling::Matrix(matrix) => {
                    members.iter().zip(0..).for_each(|(&block, place)| numbers[block as usize] = place);
                    Coupling::Matrix(Arc::new(matrix.restricted(members, &numbers)))
                }
            };
            let blocks = members.iter().map(|&block| self.blocks[block as usize]).collect();
            System { blocks, coupling, workspace: self.workspace.clone(), ..*self }
        }
    }
}
