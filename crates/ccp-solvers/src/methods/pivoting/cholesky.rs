//! A dense Cholesky factor that gains and loses one row at a time.

/// A row whose pivot falls below this share of its diagonal depends on the others.
const DEPENDENT: f64 = 1e-11;

/// The lower triangle, by rows.
#[derive(Debug, Default)]
pub(super) struct Cholesky(Vec<Vec<f64>>);

impl Cholesky {
    fn forward(&self, values: &mut [f64]) {
        for (at, row) in self.0.iter().enumerate() {
            let known: f64 = row[..at].iter().zip(&*values).map(|(a, b)| a * b).sum();
            values[at] = (values[at] - known) / row[at];
        }
    }

    pub(super) fn solve(&self, values: &mut [f64]) {
        self.forward(values);
        for (at, row) in self.0.iter().enumerate().rev() {
            values[at] /= row[at];
            let solved = values[at];
            values.iter_mut().zip(&row[..at]).for_each(|(value, entry)| *value -= entry * solved);
        }
    }

    /// Appends the matrix's row with these entries left of its diagonal, unless it is dependent.
    pub(super) fn push(&mut self, mut row: Vec<f64>, diagonal: f64) -> bool {
        self.forward(&mut row);
        let pivot = diagonal - row.iter().map(|entry| entry * entry).sum::<f64>();
        let independent = pivot > DEPENDENT * diagonal.max(1.0);
        if independent {
            row.push(pivot.sqrt());
            self.0.push(row);
        }
        independent
    }

    /// Removes a row and its column; rotations make the later rows triangular again.
    pub(super) fn remove(&mut self, at: usize) {
        self.0.remove(at);
        for column in at..self.0.len() {
            let (a, b) = (self.0[column][column], self.0[column][column + 1]);
            let (cos, sin) = (a / a.hypot(b), b / a.hypot(b));
            for row in &mut self.0[column..] {
                (row[column], row[column + 1]) =
                    (cos * row[column] + sin * row[column + 1], cos * row[column + 1] - sin * row[column]);
            }
            self.0[column].pop();
        }
    }
}
