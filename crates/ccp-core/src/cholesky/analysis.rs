//! The order of elimination and the panels, which depend on the pattern alone.

use std::ops::Range;

use super::Sum;
use crate::lists::{Lists, NONE};
use crate::ordering::Ordering;

/// Neighbouring rows count as one node if the blocks between nodes are at least this full.
const LEAST_FULLNESS: f64 = 0.55;
/// Columns of a panel. Wider ones multiply no faster, and waste the upper half of their first rows.
const MOST_WIDTH: usize = 120;
/// The zeros that a panel may store: so many, and this share of its entries.
const FREE_ZEROS: f64 = 8.0;
const ZERO_SHARE: f64 = 0.06;
/// Nanoseconds of a factorization for each multiplication and for each stored entry, and of a solve for each entry.
const MULTIPLICATION_COST: f64 = 0.07;
const ENTRY_COST: f64 = 12.0;
const SOLVE_COST: f64 = 1.2;
/// Dissection is tried if it takes at most this share of one factorization. In a solid it saves four fifths
/// of that, and half of each solve.
const DISSECTION_SHARE: f64 = 0.6;
/// The most by which dissection is expected to divide the size of a factor.
const DISSECTION_SHRINKS: usize = 3;

/// The entries of a factor beside which an item of its graph is small.
const GRAPH_SHARE: usize = 4;

/// Which nodes a matrix couples. A node is `stride` neighbouring rows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Graph {
    pub stride: usize,
    pub neighbours: Lists,
}

impl Graph {
    pub fn of(matrix: Sum) -> Self {
        let size = matrix.m.rows();
        let with_stride = |stride: usize| {
            let (nodes, mut entries) = (size / stride, 0);
            let (mut graph, mut seen_by) = (Lists::with_capacity(nodes, 0), vec![NONE; nodes]);
            let mut line_seen_by = vec![NONE; size];
            for node in 0..nodes as u32 {
                seen_by[node as usize] = node;
                graph.items.push(node);
                for line in (0..stride as u32).map(|axis| stride as u32 * node + axis) {
                    matrix.visit(line as usize, |row, _| {
                        entries += usize::from(std::mem::replace(&mut line_seen_by[row], line) != line);
                        let other = super::unrolled!(stride = stride, [1, 2, 3], row / stride);
                        if std::mem::replace(&mut seen_by[other], node) != node {
                            graph.items.push(other as u32);
                        }
                    });
                }
                graph.close();
            }
            let is_full = entries as f64 >= LEAST_FULLNESS * (stride * stride * graph.items.len()) as f64;
            (stride == 1 || is_full).then(|| Self { stride, neighbours: symmetrized(graph) })
        };
        let strides = [3, 2, 1].into_iter().filter(|&stride| size.is_multiple_of(stride));
        strides.filter_map(with_stride).next().expect("a stride of 1 always serves")
    }
}

/// The graph with each edge both ways, and its lists ascending.
fn symmetrized(graph: Lists) -> Lists {
    let transposed = graph.transposed(graph.len());
    drop(graph);
    let (graph, mut seen_by) = (transposed.transposed(transposed.len()), vec![NONE; transposed.len()]);
    if graph == transposed {
        return graph;
    }
    let mut both = Lists::with_capacity(graph.len(), graph.items.len());
    for ((own, mirrored), node) in graph.iter().zip(transposed.iter()).zip(0..) {
        let all = mirrored.iter().chain(own).copied();
        both.items.extend(all.filter(|&other| std::mem::replace(&mut seen_by[other as usize], node) != node));
        both.close();
    }
    both.transposed(graph.len())
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Panel {
    pub(super) first: u32,
    pub(super) width: u32,
    /// Where its values start.
    pub(super) start: usize,
}

/// All that factoring needs to know of a pattern.
#[derive(Debug)]
pub struct Analysis {
    /// Kept where it is small beside the factor, and so worth not analysing twice.
    graph: Option<Graph>,
    pub(super) position: Vec<u32>,
    pub(super) order: Vec<u32>,
    pub(super) panels: Vec<Panel>,
    /// The positions of each panel's rows below its own columns, ascending.
    pub(super) below: Lists,
    pub(super) panel_of: Vec<u32>,
    pub(super) stored: usize,
    multiplications: f64,
}

impl Analysis {
    /// `None` if a triangle would have over `most_entries`.
    pub fn new(graph @ Graph { stride, neighbours }: &Graph, most_entries: usize) -> Option<Self> {
        let (most_blocks, block) = (most_entries / (stride * stride), *stride as f64);
        let cost = |ordering: &Ordering| {
            block
                * block
                * (MULTIPLICATION_COST * block * ordering.updates + ENTRY_COST * ordering.blocks as f64)
        };
        let mut best = Ordering::minimum_degree(neighbours, most_blocks.saturating_mul(DISSECTION_SHRINKS))?;
        if Ordering::dissection_cost(neighbours) <= DISSECTION_SHARE * cost(&best)
            && let Some(dissected) = best.dissected(neighbours, best.blocks)
            && cost(&dissected) < cost(&best)
        {
            best = dissected;
        }
        (best.blocks <= most_blocks).then(|| Self::ordered(graph, &best.postordered()))
    }

    fn ordered(graph: &Graph, ordering: &Ordering) -> Self {
        let (stride, runs) = (graph.stride, runs(ordering, graph.stride));
        let run_of: Vec<u32> =
            runs.iter().zip(0..).flat_map(|(run, at)| run.clone().map(move |_| at)).collect();
        // A row lies in the panels on the paths from its neighbours up the elimination tree.
        let found = Vec::with_capacity(runs.iter().map(|run| ordering.below[run.end - 1] as usize).sum());
        let (mut found, mut seen_in) = (found, vec![NONE; runs.len()]);
        for (&node, row) in ordering.order.iter().zip(0..) {
            for &other in graph.neighbours.get(node as usize) {
                let mut run = run_of[ordering.position[other as usize] as usize];
                while run < run_of[row as usize] && std::mem::replace(&mut seen_in[run as usize], row) != row
                {
                    found.push((run, row));
                    run = run_of[ordering.parents[runs[run as usize].end - 1] as usize];
                }
            }
        }
        let rows_of = |node: &u32| stride as u32 * node..stride as u32 * (node + 1);
        let below = Lists::group(
            runs.len(),
            found.iter().flat_map(|(run, node)| rows_of(node).map(|row| (*run, row))),
        );
        let (mut panels, mut stored) = (Vec::with_capacity(runs.len()), 0);
        for (run, rows) in runs.iter().zip(below.iter()) {
            let width = stride * run.len();
            panels.push(Panel { first: (stride * run.start) as u32, width: width as u32, start: stored });
            stored += width * (width + rows.len());
        }
        Self {
            graph: (stored > GRAPH_SHARE * graph.neighbours.items.len()).then(|| graph.clone()),
            position: ordering.position.iter().flat_map(rows_of).collect(),
            order: ordering.order.iter().flat_map(rows_of).collect(),
            panel_of: run_of.iter().flat_map(|&run| std::iter::repeat_n(run, stride)).collect(),
            panels,
            below,
            stored,
            multiplications: (stride as f64).powi(3) * ordering.updates,
        }
    }

    /// Whether this is known to be the analysis of that graph.
    pub fn serves(&self, graph: &Graph) -> bool {
        self.graph.as_ref() == Some(graph)
    }

    /// The entries that one triangle stores.
    pub fn entries(&self) -> usize {
        self.stored
    }

    pub fn bytes(&self, symmetric: bool) -> usize {
        size_of::<f64>() * self.stored * if symmetric { 1 } else { 2 }
            + size_of::<u32>() * self.below.items.len()
    }

    /// About how many solves take as long as one factorization.
    pub fn solves_per_factorization(&self) -> f64 {
        (MULTIPLICATION_COST * self.multiplications / self.stored.max(1) as f64 + ENTRY_COST) / SOLVE_COST
    }

    /// When each row is eliminated.
    pub fn positions(&self) -> &[u32] {
        &self.position
    }

    #[inline(always)]
    pub(super) fn columns(&self, panel: usize) -> Range<usize> {
        let Panel { first, width, .. } = self.panels[panel];
        first as usize..(first + width) as usize
    }

    #[inline(always)]
    pub(super) fn values(&self, panel: usize) -> Range<usize> {
        let (start, width) = (self.panels[panel].start, self.panels[panel].width as usize);
        start..start + width * (width + self.below.range(panel).len())
    }

    pub(super) fn parent(&self, panel: usize) -> Option<usize> {
        self.below.get(panel).first().map(|&row| self.panel_of[row as usize] as usize)
    }
}

/// The nodes of each panel. A node joins its last child's panel unless that would store too many zeros.
fn runs(ordering: &Ordering, stride: usize) -> Vec<Range<usize>> {
    let (mut runs, mut zeros, block) = (Vec::<Range<usize>>::new(), 0.0, (stride * stride) as f64);
    for (node, &below) in ordering.below.iter().enumerate() {
        if let Some(run) = runs.last_mut()
            && ordering.parents[node - 1] as usize == node
            && stride * (run.len() + 1) <= MOST_WIDTH
        {
            let width = run.len() as f64;
            zeros += block * width * f64::from(below + 1 - ordering.below[node - 1]);
            if zeros <= FREE_ZEROS + ZERO_SHARE * block * (width + 1.0) * (0.5 * width + f64::from(below + 1))
            {
                run.end += 1;
                continue;
            }
        }
        zeros = 0.0;
        runs.push(node..node + 1);
    }
    runs
}
