//! Finds the pairs of balls that may overlap: a neighbour list over one uniform grid for each size.

use std::ops::Range;

use crate::math::Vector;

/// Each ball is grown by this share of its radius, so that the list outlasts small motions.
const SKIN: f64 = 0.15;
/// The balls of one grid differ in radius by this factor at most.
const SIZE_RATIO: f64 = 2.0;
/// Beyond these, the step or the envelope is far too long for the bodies.
const MOST_PAIRS_PER_BALL: usize = 200;
const SPARE_PAIRS: usize = 1_000_000;
/// A grid with more cells wraps around.
const CELLS_PER_BALL: i64 = 8;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Ball {
    pub(super) centre: Vector,
    pub(super) radius: f64,
}

#[derive(Debug)]
pub(super) struct TooManyPairs;

#[derive(Debug, Default)]
pub(super) struct Neighbours {
    grown: Vec<Ball>,
    pairs: Vec<[u32; 2]>,
}

impl Neighbours {
    /// Every overlapping pair and some others, ascending, the lower index first.
    pub(super) fn update(&mut self, balls: &[Ball]) -> Result<&[[u32; 2]], TooManyPairs> {
        let inside = |(ball, grown): (&Ball, &Ball)| {
            let slack = grown.radius - ball.radius;
            slack >= 0.0 && ball.centre.distance_squared(grown.centre) <= slack * slack
        };
        if self.grown.len() != balls.len() || !balls.iter().zip(&self.grown).all(inside) {
            self.grown.clear();
            self.grown.extend(balls.iter().map(|ball| Ball { radius: ball.radius * (1.0 + SKIN), ..*ball }));
            self.pairs.clear();
            find_pairs(&self.grown, &mut self.pairs).inspect_err(|_| self.grown.clear())?;
            // Nearly sorted already, which the stable sort exploits.
            self.pairs.sort_by_key(|&[a, b]| u64::from(a) << 32 | u64::from(b));
        }
        Ok(&self.pairs)
    }
}

/// Each ball looks into the grid of its own size and into those of larger balls, a few cells of each.
fn find_pairs(balls: &[Ball], pairs: &mut Vec<[u32; 2]>) -> Result<(), TooManyPairs> {
    let most_pairs = SPARE_PAIRS + MOST_PAIRS_PER_BALL * balls.len();
    let radius = |member: &u32| balls[*member as usize].radius;
    let mut members: Vec<u32> = (0..balls.len() as u32).collect();
    while members.len() > 1 {
        let least = members.iter().map(radius).fold(0.0, f64::max) / SIZE_RATIO;
        let (large, small): (Vec<u32>, Vec<u32>) = members.iter().partition(|member| radius(member) >= least);
        let grid = Grid::new(balls, &large);
        for &member in &members {
            let (ball, first) = (balls[member as usize], pairs.len());
            let is_small = ball.radius < least;
            grid.visit(ball, |other, other_ball| {
                let reach = ball.radius + other_ball.radius;
                if (ball.centre.distance_squared(other_ball.centre) <= reach * reach)
                    & (is_small | (other > member))
                {
                    pairs.push([member.min(other), member.max(other)]);
                }
            });
            pairs[first..].sort_unstable();
            if pairs.len() > most_pairs {
                return Err(TooManyPairs);
            }
        }
        members = small;
    }
    Ok(())
}

/// Balls sorted by cell. The grid wraps around, so a stray body costs no memory.
struct Grid {
    origin: Vector,
    cells_per_length: f64,
    largest_radius: f64,
    size: [i64; 3],
    starts: Vec<u32>,
    entries: Vec<(u32, Ball)>,
}

impl Grid {
    fn new(balls: &[Ball], members: &[u32]) -> Self {
        let chosen = || members.iter().map(|&member| balls[member as usize]);
        let origin = chosen().fold(Vector::INFINITY, |low, ball| low.min(ball.centre));
        let extent = chosen().fold(origin, |high, ball| high.max(ball.centre)) - origin;
        let largest_radius = chosen().fold(0.0, |most: f64, ball| most.max(ball.radius));
        let cell = (2.0 * largest_radius).max(1e-12 * extent.max_element()).max(1e-100);
        let mut size = (extent / cell).to_array().map(|cells| (cells as i64).min(1 << 20) + 1);
        while size.iter().product::<i64>() > CELLS_PER_BALL * (members.len() as i64 + 8) {
            let longest = (0..3).max_by_key(|&axis| size[axis]).unwrap_or(0);
            size[longest] = (size[longest] + 1) / 2;
        }
        let mut grid = Self {
            origin,
            cells_per_length: cell.recip(),
            largest_radius,
            size,
            starts: vec![0; size.iter().product::<i64>() as usize + 1],
            entries: vec![(0, Ball::default()); members.len()],
        };
        let cell_of = |ball: Ball| {
            let [x, y, z] = grid.cell(ball.centre);
            grid.row(wrap(y, size[1]), wrap(z, size[2])) + wrap(x, size[0]) as usize
        };
        let cells: Vec<usize> = chosen().map(cell_of).collect();
        cells.iter().for_each(|&cell| grid.starts[cell] += 1);
        (1..grid.starts.len()).for_each(|cell| grid.starts[cell] += grid.starts[cell - 1]);
        for (&member, &cell) in members.iter().zip(&cells).rev() {
            grid.starts[cell] -= 1;
            grid.entries[grid.starts[cell] as usize] = (member, balls[member as usize]);
        }
        grid
    }

    /// No centre lies below the origin, so cells there count as the first.
    fn cell(&self, point: Vector) -> [i64; 3] {
        ((point - self.origin) * self.cells_per_length).to_array().map(|at| at.clamp(0.0, 1e15) as i64)
    }

    fn row(&self, y: i64, z: i64) -> usize {
        ((z * self.size[1] + y) * self.size[0]) as usize
    }

    /// Calls `visitor` once for each ball of the grid that may touch `ball`.
    fn visit(&self, ball: Ball, mut visitor: impl FnMut(u32, &Ball)) {
        let reach = ball.radius + self.largest_radius;
        let (low, high) = (self.cell(ball.centre - reach), self.cell(ball.centre + reach));
        let [xs, ys, zs]: [Range<i64>; 3] = std::array::from_fn(|axis| {
            let first = wrap(low[axis], self.size[axis]);
            first..first + (high[axis] - low[axis] + 1).min(self.size[axis])
        });
        let runs = [xs.start..xs.end.min(self.size[0]), 0..(xs.end - self.size[0]).max(0)];
        for z in zs {
            for y in ys.clone() {
                let starts = &self.starts[self.row(wrap(y, self.size[1]), wrap(z, self.size[2]))..];
                for run in runs.iter().filter(|run| !run.is_empty()) {
                    let entries = starts[run.start as usize] as usize..starts[run.end as usize] as usize;
                    self.entries[entries].iter().for_each(|(member, ball)| visitor(*member, ball));
                }
            }
        }
    }
}

#[inline]
fn wrap(cell: i64, size: i64) -> i64 {
    if cell < size { cell } else { cell % size }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Random;

    #[test]
    fn no_overlapping_pair_is_missed_or_repeated() {
        for seed in 0..12 {
            let mut random = Random::new(seed, 0);
            let ball = |index: u64| Ball {
                centre: random.vector() * if index % 97 == seed { 1e7 } else { 6.0 },
                radius: (random.signed() + 1.0) * if index.is_multiple_of(31) { 4.0 } else { 0.4 },
            };
            let mut balls: Vec<Ball> = (0..300).map(ball).collect();
            let mut neighbours = Neighbours::default();
            for _ in 0..6 {
                let pairs = neighbours.update(&balls).unwrap();
                assert!(pairs.is_sorted_by(|a, b| a < b));
                for (a, b) in (0..300).flat_map(|a| (a + 1..300).map(move |b| (a, b))) {
                    let overlap =
                        balls[a].centre.distance(balls[b].centre) <= balls[a].radius + balls[b].radius;
                    assert!(!overlap || pairs.binary_search(&[a as u32, b as u32]).is_ok());
                }
                balls.iter_mut().for_each(|ball| ball.centre += random.vector() * 0.02);
            }
        }
    }
}
