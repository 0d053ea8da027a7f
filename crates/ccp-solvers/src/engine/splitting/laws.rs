//! The constraints' half of an iteration: each law's map T, in the variables x = γ/√ρ.

use std::ops::Range;

use ccp_core::Cones;
use smallvec::SmallVec;

use super::pieces::Member;
use crate::law::Law;
use crate::support::small::Vec3;

#[derive(Debug)]
enum Rule {
    /// A plain constraint whose tangents share a penalty.
    Round(Law),
    /// Any other law, with 1/√ρ of its first row and each row's √ρ over that one's.
    Stretched(Box<(ccp_core::Law, f64, SmallVec<[f64; 6]>)>),
}

#[derive(Debug, Default)]
pub(super) struct ScaledLaws(Vec<(Range<usize>, Rule)>);

impl ScaledLaws {
    /// `roots` has √ρ of each row.
    pub(super) fn new(cones: &Cones, members: &[Member], roots: &[f64]) -> Self {
        let rule = |Member { contact, law, rows }: &Member| {
            let own = &roots[rows.clone()];
            let rule = match contact {
                Some(contact) if own[1] == own[own.len() - 1] => {
                    let law = Law::of_set(cones.effective_friction(), cones.limit(*contact));
                    Rule::Round(law.rescaled(|row| own[row].recip()))
                }
                _ => Rule::Stretched(Box::new((
                    law.clone(),
                    own[0].recip(),
                    own.iter().map(|root| root / own[0]).collect(),
                ))),
            };
            (rows.clone(), rule)
        };
        Self(members.iter().map(rule).collect())
    }

    /// x ← T(x).
    pub(super) fn map(&self, coulomb: bool, x: &mut [f64]) {
        for (rows, rule) in &self.0 {
            match (rule, &mut x[rows.clone()]) {
                (Rule::Round(law), [normal, a, b]) => {
                    [*normal, *a, *b] = law.map(coulomb, Vec3([*normal, *a, *b])).0
                }
                (Rule::Round(law), own) => {
                    [own[0], own[1], _] = law.map(coulomb, Vec3([own[0], own[1], 0.0])).0
                }
                (Rule::Stretched(parts), own) => parts.0.map(coulomb, &parts.2, parts.1, own),
            }
        }
    }
}
