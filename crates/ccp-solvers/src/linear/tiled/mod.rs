//! The matrix H = M + DWDᵀ, on nodes of six or eight consecutive degrees of freedom.

mod conjugate;
mod minimum_degree;
mod panels;
mod terms;
mod tiles;

use ccp_core::Work;
use ccp_core::sprs::CsMat;

use conjugate::ConjugateGradients;
use minimum_degree::{Elimination, MOST_NODES};
use panels::{FEW_NODES, Panels, columns};
use terms::Term;
use tiles::{Factor, Tile};

use crate::kernel::simd::{LANES, Lanes, Wide, dispatch};
use crate::kernel::slots::{Place, reset};
use crate::support::Isa;

/// The degrees of freedom of a rigid body.
const RIGID_BODY: usize = 6;

/// What a factorization may cost.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Budget {
    pub(crate) products: usize,
    pub(crate) bytes: usize,
    /// Whether conjugate gradients take the place of a dearer one.
    pub(crate) may_iterate: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Hessian {
    width: usize,
    has_symmetric_mass: bool,
    jacobian: Panels,
    mass: Panels,
    pattern: Elimination,
    /// The tile of each pair of a constraint's panels, and of each panel of M.
    pair_tiles: Vec<u32>,
    mass_tiles: Vec<u32>,
    factor: Factor,
    /// Whether the pattern is H's own, for conjugate gradients.
    pub(crate) is_iterative: bool,
    conjugate: ConjugateGradients,
    /// A momentum, then a velocity, for each position.
    nodes: Vec<Lanes>,
}

/// Whether M couples nothing but the six degrees of freedom of each body.
fn has_rigid_bodies(m: &CsMat<f64>) -> bool {
    let (starts, rows, _) = columns(m);
    let stays_in_body = |(column, ends): (usize, &[usize])| {
        let first = column / RIGID_BODY * RIGID_BODY;
        rows[ends[0] - starts[0]] >= first && rows[ends[1] - starts[0] - 1] < first + RIGID_BODY
    };
    m.rows().is_multiple_of(RIGID_BODY / 2) && starts.windows(2).enumerate().all(stays_in_body)
}

/// Sets the graph of the nodes that H couples.
#[inline(always)]
fn connect(pattern: &mut Elimination, jacobian: &Panels, mass: &Panels) {
    pattern.reset(mass.latest.len());
    for panels in jacobian.groups() {
        match panels {
            [a, b] => pattern.connect(a.node as usize, b.node as usize),
            _ => {
                for (index, a) in panels.iter().enumerate() {
                    panels[..index].iter().for_each(|b| pattern.connect(a.node as usize, b.node as usize));
                }
            }
        }
    }
    for (column, panels) in mass.groups().enumerate() {
        let rows = panels.iter().map(|panel| panel.node as usize).filter(|&row| row != column);
        rows.for_each(|row| pattern.connect(row, column));
    }
}

impl Hessian {
    /// Reads M and D, and finds the factor's pattern. `None` if there is no way within the budget.
    #[inline(always)]
    pub(crate) fn load(
        &mut self,
        (m, is_symmetric): (&CsMat<f64>, bool),
        d: &CsMat<f64>,
        places: &[Place],
        budget: Budget,
    ) -> Option<()> {
        (self.width, self.has_symmetric_mass) =
            (if has_rigid_bodies(m) { RIGID_BODY } else { LANES }, is_symmetric);
        let nodes = Some(m.rows().div_ceil(self.width)).filter(|&nodes| nodes <= MOST_NODES)?;
        self.jacobian.clear(nodes, places.len(), d.cols());
        self.mass.clear(nodes, nodes, nodes * self.width);
        if self.width == RIGID_BODY {
            self.read::<RIGID_BODY>(m, d, places)
        } else {
            self.read::<LANES>(m, d, places)
        }

        let Self { jacobian, mass, pattern, pair_tiles, mass_tiles, factor, .. } = self;
        // Each pair of a constraint's panels costs a product in every step.
        let pairs: usize = jacobian.groups().map(|panels| panels.len() * (panels.len() + 1) / 2).sum();
        (pairs <= budget.products && pairs <= budget.bytes / size_of::<u32>()).then_some(())?;
        connect(pattern, jacobian, mass);
        pair_tiles.clear();
        if nodes <= FEW_NODES {
            let densest = nodes * (nodes + 1) / 2;
            pair_tiles.reserve(densest * places.len());
            pattern.rows.reserve(densest.saturating_sub(pattern.rows.len()));
            factor.inverse_pivots.resize(nodes, Lanes::default());
            reset(&mut self.nodes, nodes, 0.0);
            for half in [&mut factor.lower, &mut factor.upper] {
                half.clear();
                half.reserve(densest * self.width);
            }
        }
        let most_tiles = budget.bytes / (2 * self.width * size_of::<Lanes>());
        self.is_iterative = pattern.order(budget.products, most_tiles).is_none();
        if self.is_iterative {
            (budget.may_iterate && is_symmetric).then_some(())?;
            connect(pattern, jacobian, mass);
            pattern.keep_order();
            (pattern.rows.len() <= most_tiles).then_some(())?;
            self.conjugate.reset(nodes);
            for (dof, mass) in m.diag_iter().enumerate() {
                self.conjugate.mobility[dof / self.width].0[dof % self.width] = mass?.recip();
            }
        }

        for ends in jacobian.starts.windows(2) {
            let panels = &mut jacobian.panels[ends[0] as usize..ends[1] as usize];
            if let [a, b] = panels {
                (a.node, b.node) = (pattern.position[a.node as usize], pattern.position[b.node as usize]);
                (*a, *b) = if a.node < b.node { (*a, *b) } else { (*b, *a) };
                pair_tiles.extend(
                    [(*a, *a), (*b, *a), (*b, *b)].map(|(row, column)| pattern.tile(row.node, column.node)),
                );
                continue;
            }
            for index in 0..panels.len() {
                panels[index].node = pattern.position[panels[index].node as usize];
                let mut at = index;
                while at > 0 && panels[at - 1].node > panels[at].node {
                    panels.swap(at - 1, at);
                    at -= 1;
                }
            }
            for (index, row) in panels.iter().enumerate() {
                for column in &panels[..=index] {
                    pair_tiles.push(pattern.tile(row.node, column.node));
                }
            }
        }
        mass_tiles.clear();
        for (panels, &column) in mass.groups().zip(&pattern.position) {
            for row in panels.iter().map(|panel| pattern.position[panel.node as usize]) {
                mass_tiles.push(pattern.tile(row.max(column), row.min(column)));
            }
        }
        Some(())
    }

    #[inline(always)]
    fn read<const W: usize>(&mut self, m: &CsMat<f64>, d: &CsMat<f64>, places: &[Place]) {
        let (dofs, m, d) = (m.rows(), columns(m), columns(d));
        for place in places {
            match (place.row as usize, place.rows as usize) {
                (first, 3) if W == RIGID_BODY && self.jacobian.push_whole::<W>(d, first) => {}
                (first, 3) => self.jacobian.push::<W>(d, first, 3),
                (first, rows) => self.jacobian.push::<W>(d, first, rows),
            }
        }
        for first in (0..dofs).step_by(W) {
            self.mass.push::<W>(m, first, W);
        }
        // The last node is filled up with unit masses.
        for dof in dofs..dofs.next_multiple_of(W) {
            self.mass.values[self.mass.latest[dof / W] as usize - W + dof % W].0[dof % W] = 1.0;
        }
    }

    /// Forgets the momentum that inexact solves have left unbalanced.
    pub(crate) fn clear_defect(&mut self) {
        self.conjugate.defect.fill(Lanes::default());
    }

    pub(crate) fn has_symmetric_mass(&self) -> bool {
        self.has_symmetric_mass
    }

    pub(crate) fn bytes(&self) -> usize {
        let vectors = [&self.jacobian.values, &self.mass.values, &self.factor.lower, &self.factor.upper];
        vectors.iter().map(|vector| vector.capacity()).sum::<usize>() * size_of::<Lanes>()
    }

    /// Writes DᵀH⁻¹Df. Returns the size of the momentum that an inexact solve has left unbalanced, and the work.
    pub(crate) fn respond(
        &mut self,
        isa: Isa,
        system: Linearization,
        f: &[Lanes],
        out: &mut [Lanes],
    ) -> (f64, Work) {
        match self.width {
            RIGID_BODY => respond::<Lanes, RIGID_BODY>(isa, self, system, f, out),
            _ => respond::<Lanes, LANES>(isa, self, system, f, out),
        }
    }

    /// Starts the lower half of H, or of Hᵀ, as that of M.
    #[inline(always)]
    fn copy_mass<const W: usize>(&self, transposed: bool, tiles: &mut [Tile<W>]) {
        let (position, mut targets) = (&self.pattern.position, self.mass_tiles.iter());
        for (panels, &column) in self.mass.groups().zip(position) {
            for (panel, &target) in panels.iter().zip(&mut targets) {
                let (row, values) =
                    (position[panel.node as usize], &self.mass.values[panel.first as usize..][..W]);
                let tile = &mut tiles[target as usize];
                if !transposed || self.has_symmetric_mass {
                    if row >= column {
                        tile.copy_from_slice(values);
                    }
                } else if row <= column {
                    (0..W * W)
                        .for_each(|entry| tile[entry / W].0[entry % W] = values[entry % W].0[entry / W]);
                }
            }
        }
    }

    #[inline(always)]
    fn assemble<V: Wide, const W: usize>(
        &self,
        system: Linearization,
        transposed: bool,
        half: &mut Vec<Lanes>,
    ) {
        reset(half, W * self.pattern.rows.len(), 0.0);
        let (tiles, mut targets) = (half.as_chunks_mut::<W>().0, &self.pair_tiles[..]);
        self.copy_mass(transposed, tiles);
        for (panels, place) in self.jacobian.groups().zip(system.places) {
            let own;
            (own, targets) = targets.split_at(panels.len() * (panels.len() + 1) / 2);
            Term { panels, values: &self.jacobian.values, place }.add_square::<V, W>(
                system.weights,
                transposed,
                own,
                tiles,
            );
        }
    }
}

/// The constraints' squares W.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Linearization<'a> {
    pub(crate) places: &'a [Place],
    pub(crate) weights: &'a [Lanes],
    pub(crate) is_symmetric: bool,
    /// The unbalanced momentum p that conjugate gradients may leave, as √(pᵀM⁻¹p).
    pub(crate) accuracy: f64,
}

#[inline(always)]
#[allow(clippy::extra_unused_type_parameters, reason = "dispatch! passes a column type")]
fn respond_with<V: Wide, C, const W: usize>(
    hessian: &mut Hessian,
    system: Linearization,
    f: &[Lanes],
    out: &mut [Lanes],
) -> (f64, Work) {
    let mut factor = std::mem::take(&mut hessian.factor);
    factor.upper.clear();
    hessian.assemble::<V, W>(system, false, &mut factor.lower);
    if !system.is_symmetric {
        hessian.assemble::<V, W>(system, true, &mut factor.upper);
    }
    let Hessian { jacobian, pattern, nodes, conjugate, .. } = hessian;
    reset(nodes, pattern.position.len(), 0.0);
    for (panels, place) in jacobian.groups().zip(system.places) {
        Term { panels, values: &jacobian.values, place }.add_momenta::<V>(f, nodes);
    }
    let (defect, work) = if hessian.is_iterative {
        let (defect, iterations) =
            conjugate.solve::<V, W>(pattern, factor.lower.as_chunks().0, system.accuracy, nodes);
        (defect, Work::new(iterations + 1, 0))
    } else {
        factor.factor::<V, W>(pattern);
        factor.solve::<V, W>(pattern, nodes);
        (0.0, Work::new(1, 1))
    };
    for (panels, place) in jacobian.groups().zip(system.places) {
        Term { panels, values: &jacobian.values, place }.measure::<V>(nodes, out);
    }
    hessian.factor = factor;
    (defect, work)
}

dispatch!(fn respond<C, W> = respond_with(hessian: &mut Hessian, system: Linearization, f: &[Lanes], out: &mut [Lanes]) -> (f64, Work));
