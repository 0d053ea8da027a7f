//! Finds the rows of closed loops of joints that the other rows imply.
//!
//! Two hinges on one axis have ten rows for five freedoms. With their coordinates rounded, or after a step along the
//! tangent, the spare rows differ a little from the others, and an exact solve locks the loop or finds no solution.
//! So a pivoted Cholesky factorization of the rows' Gram matrix picks those that are independent.
//!
//! It is a frontal one with delayed pivots, which grows body by body from the ground. That keeps it small, and it
//! judges a row before much hangs on it: against all other rows, the root of a long truss looks implied.

use crate::body::Body;
use crate::link::Row;

/// A row is implied if less than this share of its length is independent: coordinates of five digits, at up to
/// a hundred times the loop's size from the origin.
const DEPENDENT: f64 = 1e-3;
/// A row stays at once if this share is independent. A weaker one would magnify the rounding, and waits for a better.
const SURELY_INDEPENDENT: f64 = 0.2;
/// It waits no longer once the bodies that hang on it have cut its share by this factor.
const FADED: f64 = 0.3;
/// At most this many rows wait. In a group that has no more, all do, which gives the best choice.
const MOST_WAITING: usize = 64;
/// The freedoms of a body.
const FREEDOMS: usize = 6;

/// A row of a joint in a loop. Rows of a higher `rank` are the last to count as implied, and those below 1 wait.
pub(crate) struct Candidate {
    pub(crate) bodies: [usize; 2],
    pub(crate) row: Row,
    pub(crate) rank: f64,
}

/// The rows on the free bodies that they join, which are numbered from 0.
struct Graph {
    bodies: Vec<usize>,
    ends: Vec<[Option<usize>; 2]>,
}

impl Graph {
    fn new(rows: &[Candidate], all: &[Body]) -> Self {
        let mut bodies: Vec<usize> =
            rows.iter().flat_map(|own| own.bodies).filter(|&end| all[end].is_free()).collect();
        bodies.sort_unstable();
        bodies.dedup();
        let ends = rows.iter().map(|own| own.bodies.map(|end| bodies.binary_search(&end).ok())).collect();
        Self { bodies, ends }
    }

    /// The turn of each row: that of its later body in a breadth-first search from the body that is held best.
    fn turns(&self) -> Vec<usize> {
        let count = self.bodies.len();
        let (mut neighbours, mut held) = (vec![Vec::new(); count], vec![0_usize; count]);
        for &ends in &self.ends {
            if let [Some(first), Some(second)] = ends {
                neighbours[first].push(second);
                neighbours[second].push(first);
            } else {
                ends.into_iter().flatten().for_each(|end| held[end] += 1);
            }
        }
        let mut roots: Vec<usize> = (0..count).collect();
        roots.sort_by_key(|&body| std::cmp::Reverse(held[body]));
        let (mut turns, mut is_found, mut found, mut turn) =
            (vec![0; count], vec![false; count], Vec::new(), 0);
        for root in roots {
            found.extend((!std::mem::replace(&mut is_found[root], true)).then_some(root));
            while let Some(&body) = found.get(turn) {
                (turns[body], turn) = (turn, turn + 1);
                let new =
                    neighbours[body].iter().filter(|&&next| !std::mem::replace(&mut is_found[next], true));
                // Listed neighbours often lie side by side, and hold a long body badly. This order spreads the first.
                let mut new: Vec<(usize, &usize)> = new.enumerate().collect();
                new.sort_unstable_by_key(|(place, _)| place.reverse_bits());
                found.extend(new.into_iter().map(|(_, next)| next));
            }
        }
        self.ends.iter().map(|ends| ends.iter().flatten().map(|&end| turns[end]).max().unwrap_or(0)).collect()
    }

    /// The length by which each body's turning counts as travel, so that masses and units play no part.
    ///
    /// It is the geometric mean of its own longest arm and the group's. By the group's alone a small link would hardly
    /// turn, and by its own it would hardly pass a turn on.
    fn levers(&self, rows: &[Candidate], all: &[Body]) -> Vec<f64> {
        let mut arms: Vec<f64> = self.bodies.iter().map(|&body| all[body].radius()).collect();
        for (own, ends) in rows.iter().zip(&self.ends).filter(|(own, _)| !own.row.is_angle()) {
            for (end, angular) in ends.iter().zip(own.row.angular) {
                end.iter().for_each(|&end| arms[end] = arms[end].max(angular.length()));
            }
        }
        let longest = arms.iter().copied().fold(f64::MIN_POSITIVE.sqrt(), f64::max);
        arms.iter().map(|arm| arm.max(DEPENDENT * longest).sqrt() * longest.sqrt()).collect()
    }

    /// The freedoms of each row with their entries, scaled to a length of 1.
    fn entries(&self, rows: &[Candidate], all: &[Body]) -> Vec<Vec<(usize, f64)>> {
        let levers = self.levers(rows, all);
        let of_row = |(own, ends): (&Candidate, &[Option<usize>; 2])| {
            let mut entries = Vec::with_capacity(2 * FREEDOMS);
            for (side, end) in (0..2).filter_map(|side| Some((side, ends[side]?))) {
                let [force, torque] = own.row.wrench(side);
                let values = force.to_array().into_iter().chain((torque / levers[end]).to_array());
                entries.extend((FREEDOMS * end..).zip(values).filter(|&(_, value)| value != 0.0));
            }
            let length = entries.iter().map(|(_, value)| value * value).sum::<f64>().sqrt();
            entries.iter_mut().for_each(|(_, value)| *value /= length);
            entries
        };
        rows.iter().zip(&self.ends).map(of_row).collect()
    }
}

/// The Gram matrix of the freedoms and the rows at hand, less their parts along the rows that stay. Each has a slot.
#[derive(Default)]
struct Front {
    products: Vec<Vec<f64>>,
    vacant: Vec<usize>,
}

impl Front {
    fn vacant_slot(&mut self) -> usize {
        self.vacant.pop().unwrap_or_else(|| {
            let slot = self.products.len();
            self.products.iter_mut().for_each(|line| line.push(0.0));
            self.products.push(vec![0.0; slot + 1]);
            slot
        })
    }

    fn add_freedom(&mut self) -> usize {
        let slot = self.vacant_slot();
        self.products[slot][slot] = 1.0;
        slot
    }

    /// Adds the sum of these multiples of other slots.
    fn add_row(&mut self, entries: &[(usize, f64)]) -> usize {
        let slot = self.vacant_slot();
        let mut line = std::mem::take(&mut self.products[slot]);
        for &(other, value) in entries {
            line.iter_mut().zip(&self.products[other]).for_each(|(sum, product)| *sum += value * product);
        }
        line[slot] = entries.iter().map(|&(other, value)| value * line[other]).sum();
        self.products[slot] = line;
        for other in 0..self.products.len() {
            self.products[other][slot] = self.products[slot][other];
        }
        slot
    }

    /// The square of the share of its length that is independent.
    fn pivot(&self, slot: usize) -> f64 {
        self.products[slot][slot]
    }

    fn remove(&mut self, slot: usize) {
        self.products[slot].fill(0.0);
        self.products.iter_mut().for_each(|line| line[slot] = 0.0);
        self.vacant.push(slot);
    }

    fn eliminate(&mut self, slot: usize) {
        let scale = self.pivot(slot).sqrt().recip();
        let column: Vec<f64> = self.products[slot].iter().map(|product| scale * product).collect();
        for (line, &own) in self.products.iter_mut().zip(&column).filter(|(_, own)| **own != 0.0) {
            line.iter_mut().zip(&column).for_each(|(product, other)| *product -= own * other);
        }
        self.remove(slot);
    }
}

/// A row in the front that is not yet decided.
struct Waiting {
    row: usize,
    slot: usize,
    rank: f64,
    /// Its pivot at the end of its own turn, and 0 until then.
    first_pivot: f64,
}

impl Waiting {
    fn merit(&self, front: &Front) -> f64 {
        front.pivot(self.slot) * self.rank
    }

    fn is_due(&self, front: &Front) -> bool {
        self.rank >= 1.0 && self.merit(front) >= SURELY_INDEPENDENT.powi(2)
            || front.pivot(self.slot) < FADED.powi(2) * self.first_pivot
    }
}

/// Whether each row of one group is implied by the others.
pub(crate) fn implied(rows: &[Candidate], bodies: &[Body]) -> Vec<bool> {
    let graph = Graph::new(rows, bodies);
    let turns = if rows.len() > MOST_WAITING { graph.turns() } else { vec![0; rows.len()] };
    let mut entries = graph.entries(rows, bodies);
    let mut order: Vec<usize> = (0..rows.len()).collect();
    order.sort_by_key(|&row| turns[row]);
    let mut uses = vec![0_usize; FREEDOMS * graph.bodies.len()];
    entries.iter().flatten().for_each(|&(freedom, _)| uses[freedom] += 1);
    let (mut front, mut slots) = (Front::default(), vec![None; uses.len()]);
    let (mut waiting, mut is_implied, mut left) = (Vec::new(), vec![true; rows.len()], rows.len());
    for turn in order.chunk_by(|&a, &b| turns[a] == turns[b]) {
        for &row in turn {
            let (own, mut spent) = (&mut entries[row], Vec::new());
            for (place, _) in own.iter_mut() {
                uses[*place] -= 1;
                let slot = *slots[*place].get_or_insert_with(|| front.add_freedom());
                spent.extend((uses[*place] == 0).then_some(slot));
                *place = slot;
            }
            waiting.push(Waiting { row, slot: front.add_row(own), rank: rows[row].rank, first_pivot: 0.0 });
            spent.into_iter().for_each(|slot| front.remove(slot));
        }
        left -= turn.len();
        loop {
            let dependent = waiting.extract_if(.., |own| front.pivot(own.slot) <= DEPENDENT.powi(2));
            dependent.collect::<Vec<_>>().into_iter().for_each(|own| front.remove(own.slot));
            let is_forced = left == 0 || waiting.len() > MOST_WAITING;
            let due = waiting.iter().enumerate().rev().filter(|(_, own)| is_forced || own.is_due(&front));
            let Some((best, _)) = due.max_by(|a, b| a.1.merit(&front).total_cmp(&b.1.merit(&front))) else {
                break;
            };
            let Waiting { row, slot, .. } = waiting.remove(best);
            is_implied[row] = false;
            front.eliminate(slot);
        }
        waiting.iter_mut().for_each(|own| own.first_pivot = own.first_pivot.max(front.pivot(own.slot)));
    }
    is_implied
}
