//! A step of fixed length: Eq. 2 of Mazhar et al., or its trapezoidal form.

use crate::error::Result;
use crate::monitor;
use crate::simulation::{Simulation, Step};
use crate::sites::Placement;
use crate::tally::Tally;

impl Simulation {
    pub(crate) fn fixed_step(&mut self) -> Result<Step> {
        let expected = if self.world.joints.is_empty() { Vec::new() } else { self.world.twists() };
        let mut tally = Tally::new(&self.world);
        let mut solved = self.solve_stage(None, expected, &mut tally.record)?;
        solved.contacts.take().into_iter().for_each(|contacts| self.contacts = contacts);
        let (world, number, step) = (&mut self.world, self.records.len() + 1, self.scene.step());
        solved.store(world, &mut self.contacts, &mut self.link_impulses);
        solved.measure(&mut tally.record);
        (tally.record.contacts, tally.record.substeps) = (self.contacts.len(), 1);
        tally.add(world, &self.contacts, &self.link_impulses);
        let (contacts, twists) = (&self.contacts, &solved.twists);
        self.monitor.check_step(world, number, contacts, &solved.unposed, twists);
        self.monitor.check_violation(world, number, contacts, twists, tally.record.velocity_violation);

        self.earlier_placement = Some(Placement::new(world, contacts));
        let energy = monitor::energy(world);
        let supplied = solved.posed.driven_work(solved.solution.impulses())
            + monitor::applied_work(world, contacts, twists);
        let time = number as f64 * step;
        world.advance(twists, time + world.lead(), step);
        self.monitor.check_energy(world, number, energy, supplied);
        tally.record.refilled = self.refill();
        self.detect().map_err(|error| self.failure(error))?;
        Ok(self.finish_step(tally, solved.solution, solved.start))
    }
}
