//! The order of elimination and the factor's pattern, found together on rows of bits.

const BITS: usize = u64::BITS as usize;
/// Up to this many nodes are eliminated from the last to the first, which is from a tree's leaves to its root.
const UNORDERED: usize = 4;
/// The degree of a node that is gone.
const ELIMINATED: i16 = i16::MAX;
/// The graph takes nodes² bits: 32 MB.
pub(super) const MOST_NODES: usize = 16_384;

#[derive(Debug, Default)]
pub(super) struct Elimination {
    words: usize,
    neighbours: Vec<u64>,
    degrees: Vec<i16>,
    /// When each node is eliminated.
    pub(super) position: Vec<u32>,
    /// The factor's tiles by columns, as ascending positions from the diagonal down.
    pub(super) starts: Vec<u32>,
    pub(super) rows: Vec<u32>,
}

impl Elimination {
    pub(super) fn reset(&mut self, nodes: usize) {
        self.words = nodes.div_ceil(BITS);
        self.neighbours.clear();
        self.neighbours.resize(nodes * self.words, 0);
        self.position.resize(nodes, 0);
    }

    /// The nodes must differ.
    #[inline(always)]
    pub(super) fn connect(&mut self, a: usize, b: usize) {
        self.neighbours[a * self.words + b / BITS] |= 1 << (b % BITS);
        self.neighbours[b * self.words + a / BITS] |= 1 << (a % BITS);
    }

    /// Orders the nodes. It gives up, with `None`, once a factorization takes over so many products of
    /// tiles or over so many tiles.
    #[inline(always)]
    pub(super) fn order(&mut self, most_products: usize, most_tiles: usize) -> Option<()> {
        let Self { words, neighbours, degrees, position, starts, rows } = self;
        let (words, nodes, mut products) = (*words, position.len(), 0usize);
        degrees.clear();
        for row in neighbours.chunks_exact(words.max(1)) {
            degrees.push(row.iter().map(|word| word.count_ones() as i16).sum());
        }
        starts.clear();
        rows.clear();
        starts.push(0);
        for step in 0..nodes {
            let node = if nodes <= UNORDERED { nodes - 1 - step } else { least(degrees) };
            (position[node], degrees[node]) = (step as u32, ELIMINATED);
            rows.push(node as u32);
            let first = rows.len();
            list(&neighbours[node * words..][..words], 0, rows);
            starts.push(rows.len() as u32);
            products += (rows.len() - first) * (rows.len() - first + 1) / 2;
            if products > most_products || rows.len() > most_tiles {
                return None;
            }
            for other in rows[first..].iter().map(|&other| other as usize) {
                let spans = [other * words..(other + 1) * words, node * words..(node + 1) * words];
                let [joined, gone] = neighbours.get_disjoint_mut(spans).ok()?;
                // The union holds both nodes, which are then taken out.
                let mut count = -2;
                for (joined, gone) in joined.iter_mut().zip(&*gone) {
                    *joined |= gone;
                    count += joined.count_ones() as i16;
                }
                joined[node / BITS] &= !(1 << (node % BITS));
                joined[other / BITS] &= !(1 << (other % BITS));
                degrees[other] = count;
            }
        }
        rows.iter_mut().for_each(|row| *row = position[*row as usize]);
        starts.windows(2).for_each(|ends| rows[ends[0] as usize + 1..ends[1] as usize].sort_unstable());
        Some(())
    }

    /// Takes the graph as the pattern, in the given order and without any fill.
    pub(super) fn keep_order(&mut self) {
        self.rows.clear();
        self.starts.clear();
        self.starts.push(0);
        for (node, (position, set)) in
            (0..).zip(self.position.iter_mut().zip(self.neighbours.chunks_exact(self.words.max(1))))
        {
            *position = node;
            self.rows.push(node);
            list(set, node, &mut self.rows);
            self.starts.push(self.rows.len() as u32);
        }
    }

    /// The tile at these positions, on or below the diagonal.
    #[inline(always)]
    pub(super) fn tile(&self, row: u32, column: u32) -> u32 {
        let first = self.starts[column as usize];
        if row == column {
            return first;
        }
        first
            + self.rows[first as usize..self.starts[column as usize + 1] as usize]
                .partition_point(|&other| other < row) as u32
    }
}

/// Appends a set's members from `least` on.
#[inline(always)]
fn list(set: &[u64], least: u32, members: &mut Vec<u32>) {
    for (first, &(mut word)) in (0..).step_by(BITS).zip(set) {
        while word != 0 {
            members.extend(Some(first + word.trailing_zeros()).filter(|&member| member >= least));
            word &= word - 1;
        }
    }
}

/// The first node of the least degree. Both passes are vectorized.
#[inline(always)]
fn least(degrees: &[i16]) -> usize {
    const CHUNK: usize = 32;
    let least = degrees.iter().fold(ELIMINATED, |least, &degree| least.min(degree));
    let holds = |chunk: &[i16; CHUNK]| chunk.iter().fold(false, |found, &degree| found | (degree == least));
    let chunks = degrees.as_chunks().0;
    let first = CHUNK * chunks.iter().position(holds).unwrap_or(chunks.len());
    first + degrees[first..].iter().position(|&degree| degree == least).unwrap_or(0)
}
