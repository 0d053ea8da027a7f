//! Which law each row of an export has: from its friction file, or from the user's flags.

use std::ops::Range;

use ccp_core::Law;

use super::{Blocks, limits};
use crate::array::Array;
use crate::error::{Result, fault, refuse};
use crate::named::round_contact;
use crate::options::ReadOptions;
use crate::text::number::Exact;

/// The codes of `fric`, beside μ on a normal row. Chrono itself writes only the first two.
const TANGENT: f64 = -1.0;
const BILATERAL: f64 = -2.0;
const UNILATERAL: f64 = -3.0;
const BOXED: f64 = -4.0;
const SPINNING: f64 = -5.0;
const ROLLING: f64 = -6.0;

/// The degrees of freedom of a rigid body: three translations, then three rotations.
const BODY: usize = 6;

const SNIPPET: &str =
    "export again with the snippet export_problem.py or write_fric.h (see docs/exporting.md)";

#[derive(Default)]
pub(super) struct Layout {
    pub(super) laws: Vec<Law>,
    /// Where each row of the laws stands in the export.
    pub(super) places: Vec<usize>,
}

/// The rows that a friction file describes: one code each, or a line of a code and two values each.
pub(super) fn rows_of(codes: &Array) -> usize {
    match codes.shape() {
        (rows @ 2.., 3) => rows,
        _ => codes.stored(),
    }
}

impl Layout {
    fn push(&mut self, law: Law, places: impl IntoIterator<Item = usize>) {
        self.laws.push(law);
        self.places.extend(places);
    }

    pub(super) fn of_codes(codes: Array, blocks: &Blocks) -> Result<Self> {
        let rows = blocks.b.len();
        let lines: Vec<[f64; 3]> = match codes {
            Array::Untyped(table) if table.columns == 3 && (table.rows() > 1 || rows == 1) => {
                table.values.as_chunks().0.to_vec()
            }
            codes => {
                let longest = crate::limits::longest_side(codes.stored());
                let codes = codes.into_vector(longest)?;
                // A code that needs values has none here.
                codes
                    .into_iter()
                    .map(|code| if code <= BOXED { [code, f64::NAN, f64::NAN] } else { [code, 0.0, 0.0] })
                    .collect()
            }
        };
        if lines.len() != rows {
            refuse!("it has {} entries, but the export has {rows} constraint rows", lines.len());
        }
        let (mut layout, mut follows_contact) = (Self::default(), false);
        while layout.places.len() < rows {
            let row = layout.places.len();
            if follows_contact && lines[row][0] == BILATERAL && is_rolling(blocks, row) {
                refuse!(
                    "rows {row} to {} (from 0) are marked like a joint's, but are a contact's rolling friction; {SNIPPET}",
                    row + 2
                );
            }
            follows_contact = lines[row][0] >= 0.0;
            match lines[row..] {
                [[mu, cohesion, _], [TANGENT, ..], [TANGENT, ..], ref rest @ ..] if mu >= 0.0 => {
                    layout.push_contact(mu, cohesion, rest);
                }
                [[BILATERAL, ..], ..] => layout.push(Law::bilateral(), [row]),
                [[UNILATERAL, ..], ..] => layout.push(Law::unilateral(), [row]),
                [[BOXED, lower, upper], ..] if !lower.is_nan() => {
                    layout.push(Law::interval(lower, upper), [row])
                }
                _ => {
                    let found = Exact(lines[row][0]);
                    let error = fault!(
                        "expected -2, -3, -4 with its bounds, or a friction coefficient and then -1, -1; found {found}"
                    );
                    return Err(error.at(format_args!("entry {}", row + 1)));
                }
            }
        }
        Ok(layout)
    }

    /// Adds a contact, with the spinning and rolling rows that `rest` begins with.
    fn push_contact(&mut self, mu: f64, cohesion: f64, rest: &[[f64; 3]]) {
        let row = self.places.len();
        let contact = |spinning, rolling| round_contact(3, mu, spinning, rolling).with_cohesion(cohesion);
        match *rest {
            [[SPINNING, spinning, _], [ROLLING, rolling, _], [ROLLING, same, _], ..] if rolling == same => {
                self.push(contact(Some(spinning), Some(rolling)), row..row + 6);
            }
            // Chrono does not bound the spinning torque if its coefficient is 0.
            [[BILATERAL, ..], [ROLLING, rolling, _], [ROLLING, same, _], ..] if rolling == same => {
                self.push(contact(None, Some(rolling)), (row..row + 3).chain(row + 4..row + 6));
                self.push(Law::bilateral(), [row + 3]);
            }
            _ => self.push(contact(None, None), row..row + 3),
        }
    }

    /// Joints and their limits, then contacts.
    pub(super) fn of_options(
        blocks: &Blocks,
        options: &ReadOptions,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let (rows, named) = (blocks.b.len(), options.unilateral_rows.as_ref());
        let unilaterals = options.unilaterals.or(named.map(Vec::len)).unwrap_or(0);
        let joints = options.bilaterals.unwrap_or(0).saturating_add(unilaterals);
        let mu = options.mu.or((joints == rows).then_some(0.0));
        let Some((mu, bilaterals)) = mu.zip(options.bilaterals.or((rows == 0).then_some(0))) else {
            refuse!(
                "this Chrono export has no friction file (fric), which Chrono 9 and 10 omit. Give both --mu and \
                 --bilaterals (the number of joint rows, 0 for none), or {SNIPPET}"
            );
        };
        let Some(contacts) = rows.checked_sub(joints).filter(|rest| rest % 3 == 0).map(|rest| rest / 3)
        else {
            refuse!(
                "its {rows} rows are not {bilaterals} bilateral and {unilaterals} unilateral rows plus contacts of 3"
            );
        };
        notes.push(format!(
            "no friction file: took {bilaterals} bilateral and {unilaterals} unilateral rows, then {contacts} \
             contacts with mu = {mu} and no cohesion or rolling friction"
        ));
        if let Some(row) = (joints + 3..rows).step_by(3).find(|&row| is_rolling(blocks, row)) {
            refuse!(
                "rows {row} to {} (from 0) are no contact, but a contact's rolling friction; {SNIPPET}",
                row + 2
            );
        }
        let mut layout = Self { laws: vec![Law::bilateral(); joints], places: (0..rows).collect() };
        layout.laws.resize(joints + contacts, round_contact(3, mu, None, None));
        let limits = limits::among_counted(blocks, joints, unilaterals, named, notes)?;
        layout.make_unilateral(&limits)?;
        Ok(layout)
    }

    /// Makes the joints' limits unilateral: those that the user names or, if `unmarked`, those that show.
    pub(super) fn mark_limits(
        &mut self,
        blocks: &Blocks,
        unmarked: bool,
        options: &ReadOptions,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let limits = match &options.unilateral_rows {
            Some(named) => named.clone(),
            None if unmarked && !self.laws.contains(&Law::unilateral()) => {
                let joints: Vec<usize> = self
                    .first_rows()
                    .filter(|(_, law)| **law == Law::bilateral())
                    .map(|(row, _)| row)
                    .collect();
                limits::among_unmarked(blocks, &joints, options.unilaterals, notes)?
            }
            None => Vec::new(),
        };
        self.make_unilateral(&limits)
    }

    /// Each law with its first row in the export.
    fn first_rows(&self) -> impl Iterator<Item = (usize, &Law)> {
        let starts = self.laws.iter().scan(0, |next, law| Some(std::mem::replace(next, *next + law.rows())));
        starts.map(|start| self.places[start]).zip(&self.laws)
    }

    fn make_unilateral(&mut self, rows: &[usize]) -> Result<()> {
        let mut joint_at = vec![None; if rows.is_empty() { 0 } else { self.places.len() }];
        for (index, (row, law)) in self.first_rows().enumerate().filter(|_| !rows.is_empty()) {
            joint_at[row] = [Law::bilateral(), Law::unilateral()].contains(law).then_some(index);
        }
        for &row in rows {
            let Some(index) = joint_at.get_mut(row).and_then(Option::take) else {
                refuse!(
                    "--unilateral-rows names row {row} twice, or it is no row of a joint (rows count from 0)"
                );
            };
            self.laws[index] = Law::unilateral();
        }
        Ok(())
    }
}

/// Whether the three rows from `first` on only turn rigid bodies that the three rows before them push.
fn is_rolling(blocks: &Blocks, first: usize) -> bool {
    let moved = |rows: Range<usize>| -> Vec<usize> {
        let lines = rows.filter_map(|row| blocks.jacobian.outer_view(row));
        lines
            .flat_map(|line| {
                Vec::from_iter(line.iter().filter(|(_, value)| **value != 0.0).map(|(dof, _)| dof))
            })
            .collect()
    };
    let (turned, touched) = (moved(first..first + 3), moved(first - 3..first));
    let is_rotation = |&dof: &usize| {
        let body = dof - dof % BODY;
        let mass = |axis: usize| blocks.mass.get(body + axis, body + axis);
        let touches = |part: Range<usize>| touched.iter().any(|dof| part.contains(dof));
        dof >= body + 3
            && mass(0) == mass(1)
            && mass(1) == mass(2)
            && touches(body..body + 3)
            && touches(body + 3..body + BODY)
    };
    first + 3 <= blocks.b.len() && !turned.is_empty() && turned.iter().all(is_rotation)
}
