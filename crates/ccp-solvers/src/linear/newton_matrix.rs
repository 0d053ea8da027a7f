//! The matrix I + WA, factored in the space that a plan chose.

use std::ops::Range;
use std::sync::Arc;

use super::assembly::{DualFactor, NodeFactor, PrimalFactor, Weights};
use super::factorization::Breakdown;
use super::plan::Plan;
use crate::kernel::Product;
use crate::support::small::{Mat3, Vec3};
use crate::support::{Clock, Isa, Lease, square};
use crate::system::{BlockMatrix, Bodies, Coupling, Setup, System};

enum Space {
    Dual(DualFactor),
    /// A compliance C leaves the same system, multiplied through by the `relief` (I + WC)⁻¹. That
    /// turns W into `relieved`. Both are empty without compliance.
    Primal {
        factor: PrimalFactor,
        bodies: Arc<Bodies>,
        relief: Vec<Mat3>,
        relieved: Vec<Mat3>,
    },
}

pub(crate) struct NewtonMatrix {
    /// W, a square for each constraint, for the method to fill in before `factor`.
    pub(crate) weights: Vec<Mat3>,
    /// Multiplies by A.
    pub(crate) product: Product,
    partners: Vec<Range<u32>>,
    space: Space,
    isa: Isa,
    clock: Clock,
    _memory: Lease,
}

impl NewtonMatrix {
    /// `None` if there is no longer room, since other islands took it.
    pub(crate) fn new(setup: Setup, plan: &Plan) -> Option<Self> {
        let Setup { system, coupling, machine } = setup;
        let (memory, weights) = (machine.memory.lease(plan.bytes())?, system.zero_squares());
        let (graph, strategy) = (plan.graph.as_ref().unwrap_or(system.pattern.reads()), &plan.strategy);
        let (parallel, workspace) = (machine.parallel, machine.workspace.as_ref());
        let dual = |matrix| Space::Dual(DualFactor::new(matrix, strategy.build(graph, parallel, workspace)));
        let space = match coupling {
            Coupling::Solves(_) => return None,
            Coupling::Matrix(matrix) => dual(matrix.clone()),
            Coupling::Bodies(bodies) if !plan.is_primal => {
                dual(Arc::new(BlockMatrix::from_bodies(bodies, &system.blocks)))
            }
            Coupling::Bodies(bodies) => {
                let factor = if bodies.narrow {
                    PrimalFactor::Narrow(NodeFactor::new(bodies, strategy.build(graph, parallel, workspace)))
                } else {
                    PrimalFactor::Wide(NodeFactor::new(bodies, strategy.build(graph, parallel, workspace)))
                };
                let relief = if bodies.compliance.is_empty() { Vec::new() } else { weights.clone() };
                Space::Primal { factor, bodies: bodies.clone(), relieved: relief.clone(), relief }
            }
        };
        let mut partners = Vec::with_capacity(system.len());
        for (_, span) in system.constraints() {
            partners.extend(std::iter::repeat_n(
                span.blocks.start as u32..span.blocks.end as u32,
                span.blocks.len(),
            ));
        }
        let (product, isa, clock) = (Product::new(setup), machine.isa, machine.clock.clone());
        Some(Self { weights, product, partners, space, isa, clock, _memory: memory })
    }

    pub(crate) fn is_primal(&self) -> bool {
        matches!(self.space, Space::Primal { .. })
    }

    /// Sets W to a multiple of the identity.
    pub(crate) fn set_uniform_weight(&mut self, system: &System, weight: f64) {
        self.weights.fill(Mat3::ZERO);
        for (_, span) in system.constraints() {
            let diagonal = self.weights[span.square].iter_mut().step_by(span.blocks.len() + 1);
            diagonal.for_each(|block| *block = weight * Mat3::IDENTITY);
        }
    }

    /// Factors I + WA.
    pub(crate) fn factor(&mut self, system: &System) -> Result<(), Breakdown> {
        self.product.tally.factorization();
        let (stop, partners) = (|| self.clock.is_over(), &self.partners);
        match &mut self.space {
            Space::Dual(factor) => {
                factor.factor(self.isa, Weights { partners, entries: &self.weights }, &stop)
            }
            Space::Primal { factor, bodies, relief, relieved } => {
                for (_, span) in system.constraints().take_while(|_| !bodies.compliance.is_empty()) {
                    let (size, compliance) = (span.blocks.len(), &bodies.compliance[span.blocks]);
                    let (weights, relief) =
                        (&self.weights[span.square.clone()], &mut relief[span.square.clone()]);
                    for (at, (relief, weight)) in relief.iter_mut().zip(weights).enumerate() {
                        *relief = Mat3(weight.map(|row| row.times(compliance[at % size])));
                    }
                    relief.iter_mut().step_by(size + 1).for_each(|block| *block += Mat3::IDENTITY);
                    let relieved = &mut relieved[span.square];
                    if size == 1 {
                        relief[0] = relief[0].inverse();
                        relieved[0] = relief[0] * weights[0];
                        continue;
                    }
                    let mut matrix = smallvec::SmallVec::<[Mat3; 4]>::from_slice(relief);
                    relief.fill(Mat3::ZERO);
                    relief.iter_mut().step_by(size + 1).for_each(|block| *block = Mat3::IDENTITY);
                    relieved.copy_from_slice(weights);
                    square::solve(&mut matrix, size, [relief, relieved]);
                }
                let entries = if relieved.is_empty() { &self.weights } else { &*relieved };
                factor.factor(self.isa, bodies, Weights { partners, entries }, &stop)
            }
        }
    }

    /// Replaces h by d, and writes Ad.
    pub(crate) fn solve(&mut self, system: &System, d: &mut [Vec3], response: &mut [Vec3]) {
        match &mut self.space {
            Space::Dual(factor) => {
                factor.solve(self.isa, d);
                self.product.multiply(d, response);
            }
            Space::Primal { factor, bodies, relief, relieved } => {
                for (_, span) in system.constraints().take_while(|_| !relief.is_empty()) {
                    square::apply(&relief[span.square], &mut d[span.blocks]);
                }
                // The nodes' solution is Bd, so FᵀBd comes for free, and d = h − WFᵀBd.
                factor.solve(self.isa, bodies, d, response);
                self.product.tally.product();
                let mut weights = if relieved.is_empty() { &self.weights[..] } else { &relieved[..] };
                for (d, partners) in d.iter_mut().zip(&self.partners) {
                    let row;
                    (row, weights) = weights.split_at(partners.len());
                    *d -= square::row_product(row, &response[partners.start as usize..]);
                }
                for ((response, compliance), &d) in response.iter_mut().zip(&bodies.compliance).zip(&*d) {
                    *response += compliance.times(d);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ccp_core::Form;

    use super::*;
    use crate::system::cases::{oracle, plus, same, small_cases};

    #[test]
    fn factorizations_solve_their_system_in_both_spaces() {
        for (case, form) in small_cases().zip([Form::Dual, Form::Primal].into_iter().cycle()) {
            let (system, plan) = (&case.system, Plan::of(case.setup(), Some(form)).unwrap());
            let mut matrix = NewtonMatrix::new(case.setup(), &plan).unwrap();
            system.map_with_derivative(&mut case.x.clone(), &mut matrix.weights);
            matrix.weights.iter_mut().for_each(|weight| *weight = 30.0 * *weight);
            let (mut d, mut response) = (case.x.clone(), system.zeros());
            matrix.factor(system).unwrap();
            matrix.solve(system, &mut d, &mut response);
            let mut u = response.clone();
            system.add_load(&mut u);
            same(&u, &oracle(&case.problem, system, &d), 1e-8);
            for (_, span) in system.constraints() {
                square::apply(&matrix.weights[span.square], &mut response[span.blocks]);
            }
            same(&plus(&d, 1.0, &response), &case.x, 1e-8);
        }
    }
}
