//! The table and the files of a diagnosis.

use std::path::Path;

use super::{Diagnosis, Part, State, pictures};
use crate::report::{Cell, Page, Table};
use crate::terms::Terms;
use crate::vtk::{array, poly_data, single};
use crate::{Error, OutputFolder, plate};

/// The constraints that the page lists.
const LISTED: usize = 50;

impl Diagnosis {
    /// The worst constraints, each with its bodies, its state, and the lengths of its impulses and velocities.
    pub fn table(&self, count: usize) -> Table {
        self.table_of("worst (from 0)", &self.worst().take(count).collect::<Vec<_>>(), false)
    }

    fn table_of(&self, first: &str, parts: &[&Part], with_positions: bool) -> Table {
        let has_rolling = parts.iter().any(|part| part.rows.len() > part.sliding_end);
        let groups = &["normal", "tangent", "rolling"][..2 + usize::from(has_rolling)];
        let bodies: Vec<_> = parts.iter().map(|part| self.bodies(part)).collect();
        let sides = if bodies.iter().any(Option::is_some) { 2 } else { 0 };
        let axes = if with_positions { 3 } else { 0 };
        let head = [first, "file row"]
            .into_iter()
            .chain(["between", "and"].into_iter().take(sides))
            .chain(["state", "residual"]);
        let measures = ["γ", "u"]
            .into_iter()
            .flat_map(|symbol| groups.iter().map(move |group| format!("{symbol} {group}")));
        let mut table = Table::new(
            head.map(String::from)
                .chain(measures)
                .chain(["x", "y", "z"].map(String::from).into_iter().take(axes)),
        );
        for (part, bodies) in parts.iter().zip(bodies) {
            let length = |rows: &[f64]| Cell::from(rows.iter().map(|x| x.abs()).reduce(f64::hypot));
            let split = |rows: &[f64]| {
                let (sliding, rolling) = rows.split_at(part.sliding_end);
                [rows[0].into(), length(&sliding[1..]), length(rolling)].into_iter().take(groups.len())
            };
            let mut row = vec![part.constraint.to_string().into(), part.file_row.into()];
            row.extend(bodies.unwrap_or_default().map(Cell::from).into_iter().take(sides));
            row.extend([part.state.name().into(), Cell::scientific(part.residual)]);
            row.extend(<[_; 2]>::from(self.values(part)).into_iter().flat_map(split));
            row.extend(self.position(part).into_iter().flatten().map(Cell::from).take(axes));
            table.push(row);
        }
        table
    }

    /// The contacts as points for ParaView, if the problem has their positions.
    fn contacts(&self) -> Option<String> {
        let sites = self.problem.sites()?;
        let (positions, parts) =
            (sites.positions()?, || self.parts.iter().filter(|part| part.contact().is_some()));
        let code = |part: &Part| {
            [State::Open, State::Sticking].iter().position(|&state| state == part.state).unwrap_or(2)
        };
        let mut data = vec![
            array("Int32", "contact", 1, 0..positions.len()),
            array("Float32", "residual", 1, parts().map(|part| single(part.residual))),
            array("Int32", "state", 1, parts().map(code)),
            array("Float32", "normal_impulse", 1, parts().map(|part| single(self.values(part).0[0]))),
        ];
        data.extend(sites.bodies().map(|bodies| array("Int32", "bodies", 2, bodies.as_flattened().iter())));
        if let Some(frames) = sites.frames() {
            let in_world = |(part, frame): (&Part, &[[f64; 3]; 3])| {
                let local = &self.values(part).0[..part.sliding_end];
                [0, 1, 2]
                    .map(|at| single(local.iter().zip(frame).map(|(impulse, axis)| impulse * axis[at]).sum()))
            };
            data.push(array("Float32", "impulse", 3, parts().zip(frames).flat_map(in_world)));
            data.push(array("Float32", "normal", 3, frames.iter().flat_map(|frame| frame[0].map(single))));
        }
        Some(poly_data(positions, [positions.len(), 0], &[], &data))
    }

    /// Writes `report.html`, `constraints.csv` and the figures. If the problem has its contacts' positions,
    /// those show the scene, and `contacts.vtp` holds the contacts and their impulses for ParaView.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<(), Error> {
        self.save_in(OutputFolder::for_diagnosis(folder, &[] as &[&Path])?)
    }

    /// As [`save`](Self::save), into a folder that was claimed before.
    #[doc(hidden)]
    pub fn save_in(&self, mut folder: OutputFolder) -> Result<(), Error> {
        let (problem, plates, contacts) = (&self.problem, pictures::plates(self), self.contacts());
        let (model, terms) = (problem.model(), Terms::of(self.kind, problem.cones()));
        let mut page = Page::new(if problem.title().is_empty() { "Diagnosis" } else { problem.title() });
        let residual = self.evaluation.residual();
        page.paragraph(&format!("Under the {model} model the {} residual is {residual:.2e}.", self.kind));
        self.spread().iter().for_each(|spread| _ = page.paragraph(&format!("The error is {spread}.")));
        plate::show(&mut page, &plates);
        page.heading("The worst constraints").table(&terms.label(self.table(LISTED)));
        folder.write("report.html", page.to_html())?;
        let all = self.table_of("constraint", &self.parts.iter().collect::<Vec<_>>(), contacts.is_some());
        folder.write("constraints.csv", terms.label(all).common("model", model.name()).to_csv())?;
        contacts.into_iter().try_for_each(|contacts| folder.write("contacts.vtp", contacts))?;
        plates.iter().try_for_each(|plate| folder.draw(&plate.name, &plate.figure))?;
        folder.replace_earlier(|_| false).map(drop)
    }
}
