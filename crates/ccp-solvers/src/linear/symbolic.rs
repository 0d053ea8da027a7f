//! The pattern of a factor, block by block.

use ccp_core::Ordering;

use crate::support::{Lists, NONE};

/// The pattern of a factor's lower triangle, in elimination order.
#[derive(Debug)]
pub(super) struct Symbolic {
    pub(super) position: Vec<u32>,
    /// The rows of each column, ascending from the diagonal. An item's index is its block's *slot*.
    pub(super) columns: Lists,
    /// For each row, the columns left of the diagonal that have it, ascending.
    pub(super) rows: Lists,
    /// The slot of each item of `rows`.
    pub(super) row_slots: Vec<u32>,
}

impl Symbolic {
    pub(super) fn new(graph: &Lists, ordering: &Ordering) -> Self {
        let size = graph.len();
        let (mut unsorted, mut seen_in) = (Lists::with_capacity(size, ordering.blocks), vec![NONE; size]);
        for row in 0..size {
            // A row's columns are the paths from its neighbours up the elimination tree.
            for &vertex in graph.get(ordering.order[row] as usize) {
                let mut column = ordering.position[vertex as usize] as usize;
                while column < row && std::mem::replace(&mut seen_in[column], row as u32) != row as u32 {
                    unsorted.items.push(column as u32);
                    column = ordering.parents[column] as usize;
                }
            }
            unsorted.items.push(row as u32);
            unsorted.close();
        }
        let columns = unsorted.transposed(size);
        let below = |column: usize| columns.range(column).skip(1).map(move |slot| (slot, column as u32));
        let entries = (0..size).flat_map(below);
        let rows = Lists::group(size, entries.clone().map(|(slot, column)| (columns.items[slot], column)));
        let row_slots = Lists::group(size, entries.map(|(slot, _)| (columns.items[slot], slot as u32))).items;
        Self { position: ordering.position.clone(), columns, rows, row_slots }
    }

    /// The slot of each item of the graph.
    pub(super) fn slots(&self, graph: &Lists) -> Vec<u32> {
        let (mut slots, mut slot_of) = (Vec::with_capacity(graph.items.len()), vec![0; graph.len()]);
        for (neighbours, &row) in graph.iter().zip(&self.position) {
            let at = row as usize;
            let left = self.rows.get(at).iter().zip(self.row_slots[self.rows.range(at)].iter().copied());
            let right = self.columns.get(at).iter().zip(self.columns.range(at).map(|slot| slot as u32));
            left.chain(right).for_each(|(&column, slot)| slot_of[column as usize] = slot);
            slots.extend(neighbours.iter().map(|&other| slot_of[self.position[other as usize] as usize]));
        }
        slots
    }
}
