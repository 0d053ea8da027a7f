//! Orders of elimination, and how much each fills in.

use std::ops::AddAssign;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::SymbolicSparseColMatRef;
use faer::sparse::linalg::amd;
use feral_metis::{CscPattern, MetisOptions, metis_order_full};

use crate::lists::{Lists, NONE};

/// Graphs this small, or this close to complete, are eliminated as they stand.
const TINY: usize = 6;
const NEARLY_COMPLETE: f64 = 0.8;
/// Tries at cutting each coarsest graph. More take longer and fill piles in no less.
const BISECTION_TRIALS: u32 = 2;
/// Vertices. The partitioner would order a part this small by minimum degree too.
const LARGEST_FRINGE: u32 = 200;
/// Nanoseconds of nested dissection, for each item of the graph and each halving of it.
const DISSECTION_COST: f64 = 60.0;

/// An elimination order with its price, found without storing the factor's pattern.
#[derive(Debug, Clone)]
pub struct Ordering {
    /// When each vertex is eliminated.
    pub position: Vec<u32>,
    /// The vertex at each position.
    pub order: Vec<u32>,
    /// The elimination tree: each column's first row below the diagonal, or `NONE`.
    pub parents: Vec<u32>,
    /// The blocks below the diagonal in each column.
    pub below: Vec<u32>,
    /// Blocks in one triangle of the factor, with the diagonal.
    pub blocks: usize,
    /// Block products to compute that triangle.
    pub updates: f64,
}

fn is_trivial(graph: &Lists) -> bool {
    let size = graph.len();
    size <= TINY || graph.items.len() as f64 >= NEARLY_COMPLETE * (size * size) as f64
}

/// The block products that a column with this many blocks below its diagonal takes part in.
fn column_updates(below: u32) -> f64 {
    0.5 * (f64::from(below) + 1.0) * (f64::from(below) + 2.0)
}

fn inverse(permutation: &[u32]) -> Vec<u32> {
    let mut inverse = vec![0; permutation.len()];
    permutation.iter().zip(0..).for_each(|(&image, at)| inverse[image as usize] = at);
    inverse
}

impl Ordering {
    /// Approximate minimum degree. `graph` is symmetric. Gives up, with `None`, past `most_blocks`.
    pub fn minimum_degree(graph: &Lists, most_blocks: usize) -> Option<Self> {
        let size = graph.len();
        let mut order: Vec<u32> = (0..size as u32).collect();
        let mut position = order.clone();
        if !is_trivial(graph) {
            let starts =
                graph.starts().iter().map(|&start| u32::try_from(start).ok()).collect::<Option<Vec<_>>>()?;
            let pattern =
                SymbolicSparseColMatRef::new_unsorted_checked(size, size, &starts, None, &graph.items);
            let mut buffer =
                MemBuffer::try_new(amd::order_maybe_unsorted_scratch::<u32>(size, graph.items.len())).ok()?;
            let stack = MemStack::new(&mut buffer);
            amd::order_maybe_unsorted(&mut order, &mut position, pattern, amd::Control::default(), stack)
                .ok()?;
        }
        Self::counted(graph, order, position, most_blocks)
    }

    /// The rough nanoseconds of [`dissected`](Self::dissected).
    pub fn dissection_cost(graph: &Lists) -> f64 {
        DISSECTION_COST * graph.items.len() as f64 * (graph.len() as f64).log2()
    }

    /// An order by multilevel nested dissection, which takes far longer to find and fills a pile in
    /// less. The fringe goes first, in this order: the partitioner's time grows with the number of
    /// loose parts times the size of the graph.
    pub fn dissected(&self, graph: &Lists, most_blocks: usize) -> Option<Self> {
        let is_fringe = self.fringe();
        let is_fringe = |vertex: &u32| is_fringe[self.position[*vertex as usize] as usize];
        let core: Vec<u32> = (0..graph.len() as u32).filter(|vertex| !is_fringe(vertex)).collect();
        if core.is_empty() || is_trivial(graph) {
            return None;
        }
        let mut numbers = vec![0; graph.len()];
        core.iter().zip(0..).for_each(|(&vertex, number)| numbers[vertex as usize] = number);
        let (mut starts, mut rows) = (vec![0], Vec::<i32>::with_capacity(graph.items.len()));
        for &vertex in &core {
            let (first, neighbours) = (rows.len(), graph.get(vertex as usize).iter());
            rows.extend(neighbours.filter(|other| !is_fringe(other)).map(|&other| numbers[other as usize]));
            rows[first..].sort_unstable();
            starts.push(rows.len().try_into().ok()?);
        }
        let options = MetisOptions { niparts: BISECTION_TRIALS, ..MetisOptions::default() };
        let (dissected, ..) =
            metis_order_full(&CscPattern::new(core.len(), &starts, &rows)?, &options).ok()?;
        let fringe = self.order.iter().copied().filter(is_fringe);
        let order: Vec<u32> = fringe.chain(dissected.into_iter().map(|at| core[at as usize])).collect();
        let position = inverse(&order);
        Self::counted(graph, order, position, most_blocks)
    }

    /// Whether each column is in a small part that hangs on one vertex at most, and so fills in
    /// nothing outside itself.
    fn fringe(&self) -> Vec<bool> {
        let (sizes, mut is_fringe) = (self.subtree_sums(|_| 1), vec![false; self.order.len()]);
        for column in (0..is_fringe.len()).rev() {
            is_fringe[column] = (self.below[column] <= 1 && sizes[column] <= LARGEST_FRINGE)
                || is_fringe.get(self.parents[column] as usize) == Some(&true);
        }
        is_fringe
    }

    /// The sum of a value over the columns of each subtree.
    fn subtree_sums<T: Copy + AddAssign>(&self, value: impl Fn(usize) -> T) -> Vec<T> {
        let mut sums: Vec<T> = (0..self.order.len()).map(value).collect();
        for (column, &parent) in self.parents.iter().enumerate().filter(|(_, parent)| **parent != NONE) {
            let own = sums[column];
            sums[parent as usize] += own;
        }
        sums
    }

    fn counted(graph: &Lists, order: Vec<u32>, position: Vec<u32>, most_blocks: usize) -> Option<Self> {
        let size = graph.len();
        let (parents, below) = (vec![NONE; size], vec![0; size]);
        let mut ordering = Self { position, order, parents, below, blocks: size, updates: 0.0 };
        let mut seen_in = vec![NONE; size];
        for row in 0..size {
            for &vertex in graph.get(ordering.order[row] as usize) {
                let mut column = ordering.position[vertex as usize] as usize;
                while column < row && std::mem::replace(&mut seen_in[column], row as u32) != row as u32 {
                    ordering.below[column] += 1;
                    ordering.blocks += 1;
                    ordering.parents[column] = ordering.parents[column].min(row as u32);
                    column = ordering.parents[column] as usize;
                }
            }
            if ordering.blocks > most_blocks {
                return None;
            }
        }
        ordering.updates = ordering.below.iter().copied().map(column_updates).sum();
        Some(ordering)
    }

    /// The same elimination, with each subtree's columns together and the child of most work last.
    pub fn postordered(&self) -> Self {
        let size = self.order.len();
        // A root's parent is one past the end.
        let parent = |column: usize| (self.parents[column] as usize).min(size);
        let work = self.subtree_sums(|column| column_updates(self.below[column]));
        let columns = self.subtree_sums(|_| 1);
        // A parent has more work than its child, so it is placed first.
        let mut by_work: Vec<usize> = (0..size).rev().collect();
        by_work.sort_by(|&a, &b| work[b].total_cmp(&work[a]));
        let (mut new, mut free_end) = (vec![0; size], vec![size as u32; size + 1]);
        for column in by_work {
            new[column] = free_end[parent(column)] - 1;
            free_end[parent(column)] -= columns[column];
            free_end[column] = new[column];
        }
        let old = inverse(&new);
        let moved = |values: &[u32]| old.iter().map(|&column| values[column as usize]).collect::<Vec<_>>();
        let renamed = |columns: &[u32]| {
            columns.iter().map(|&at| new.get(at as usize).copied().unwrap_or(NONE)).collect()
        };
        Self {
            position: renamed(&self.position),
            order: moved(&self.order),
            parents: renamed(&moved(&self.parents)),
            below: moved(&self.below),
            ..*self
        }
    }
}
