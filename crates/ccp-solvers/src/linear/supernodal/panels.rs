//! Grouping a factor's columns into panels, and what that costs.

use std::ops::Range;

use ccp_core::Ordering;

use super::tile::STRIP_ROWS;

/// The most blocks across a panel, which keeps a strip in the nearest cache.
pub(super) const MOST_WIDTH: usize = 16;

/// In products of a tile with a block: adding a tile to its target, finishing one, and all that a
/// panel needs besides.
const SCATTER_COST: f64 = 0.7;
const FINISH_COST: f64 = 2.0;
const PANEL_COST: f64 = 4.0;

/// The products of a tile with a block to factor one triangle of a panel and to subtract it from
/// later ones. Its sizes are in blocks.
fn panel_work(width: usize, below: u32, block: usize) -> f64 {
    let (width, below, per_strip) = (width as f64, f64::from(below), (STRIP_ROWS / block) as f64);
    // A run of rows wastes half a strip at each end that is not a strip's.
    let own = (0.5 * width + below + 0.5 * per_strip) / per_strip * width * (0.5 * width + FINISH_COST);
    let later = (0.5 * below + per_strip) / per_strip * below * (width + SCATTER_COST);
    PANEL_COST + own + later
}

/// A division of the columns into runs that each go up the elimination tree.
#[derive(Debug)]
pub(in crate::linear) struct Panels {
    /// In postorder.
    pub(super) ordering: Ordering,
    /// Each panel's first column, and the end.
    starts: Vec<usize>,
    /// Products of a tile with a block, for one triangle.
    pub(in crate::linear) work: f64,
    /// Tiles in one triangle.
    pub(in crate::linear) tiles: usize,
    /// A bound on the indices that the structure will hold.
    pub(in crate::linear) indices: usize,
}

impl Panels {
    /// A column joins the panel of its last child unless the zeros that this stores cost more
    /// than a panel of its own.
    pub(in crate::linear) fn new(ordering: &Ordering, block: usize) -> Self {
        let ordering = ordering.postordered();
        let (below, mut starts) = (&ordering.below, Vec::new());
        for column in 0..below.len() {
            let joins = starts.last().is_some_and(|&first: &usize| {
                let width = column - first;
                let apart = panel_work(width, below[column - 1], block) + panel_work(1, below[column], block);
                ordering.parents[column - 1] as usize == column
                    && width < MOST_WIDTH
                    && (below[column - 1] > below[column]
                        || panel_work(width + 1, below[column], block) < apart)
            });
            if !joins {
                starts.push(column);
            }
        }
        starts.push(below.len());
        let mut panels = Self { ordering, starts, work: 0.0, tiles: 0, indices: 0 };
        // A panel updates only its ancestors, and each with fewer rows than the one before.
        let (panel_of, mut ancestors) = (panels.panel_of_columns(), vec![0; panels.len()]);
        for panel in (0..panels.len()).rev() {
            let columns = panels.columns(panel);
            let (below, parent) =
                (panels.ordering.below[columns.end - 1], panels.ordering.parents[columns.end - 1]);
            ancestors[panel] = panel_of.get(parent as usize).map_or(0, |&at| ancestors[at as usize] + 1);
            let (rows, updates) = (columns.len() + below as usize, ancestors[panel].min(below as usize));
            panels.work += panel_work(columns.len(), below, block);
            panels.tiles += columns.len() * rows.div_ceil(STRIP_ROWS / block);
            panels.indices += rows + updates * (rows - updates / 2);
        }
        panels
    }

    pub(super) fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub(super) fn starts(&self) -> &[usize] {
        &self.starts
    }

    pub(super) fn columns(&self, panel: usize) -> Range<usize> {
        self.starts[panel]..self.starts[panel + 1]
    }

    pub(super) fn panel_of_columns(&self) -> Vec<u32> {
        (0..self.len()).flat_map(|panel| self.columns(panel).map(move |_| panel as u32)).collect()
    }
}
