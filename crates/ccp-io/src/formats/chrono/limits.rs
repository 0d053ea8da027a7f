//! Finding the limits among the joints' rows, where the export does not mark them.

use super::Blocks;
use crate::error::{Result, refuse};

const NAME_THEM: &str = "name the limits with --unilateral-rows (counted from 0)";

/// The rows among `joints` that come as a limit's two stops: neighbours with opposite directions and room
/// between them. As rows of a joint they would contradict each other.
fn stops(blocks: &Blocks, joints: &[usize]) -> Vec<usize> {
    let entries = |row: usize, sign: f64| -> Vec<(usize, f64)> {
        let line = blocks.jacobian.outer_view(row);
        let all = line.iter().flat_map(|line| line.iter());
        all.filter(|(_, value)| **value != 0.0).map(|(dof, value)| (dof, sign * value)).collect()
    };
    let is_rigid = |row: usize| blocks.compliance.get(row, row).is_none_or(|&value| value == 0.0);
    let mut found = Vec::new();
    for pair in joints.windows(2) {
        let (first, second) = (pair[0], pair[1]);
        let has_room = blocks.b[first] + blocks.b[second] > 0.0 && is_rigid(first) && is_rigid(second);
        if has_room && second == first + 1 && found.last() != Some(&first) {
            let direction = entries(first, 1.0);
            if !direction.is_empty() && direction == entries(second, -1.0) {
                found.extend([first, second]);
            }
        }
    }
    found
}

fn spelled(rows: &[usize]) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<_> = rows.iter().take(SHOWN).map(usize::to_string).collect();
    shown.join(",") + if rows.len() > SHOWN { ",..." } else { "" }
}

fn taken(stops: &[usize]) -> String {
    format!("took rows {}, which oppose each other in pairs, as joint limits", spelled(stops))
}

/// The limits among the rows that Chrono 6 to 8 mark as bilateral. `count` is the user's number of them.
pub(super) fn among_unmarked(
    blocks: &Blocks,
    joints: &[usize],
    count: Option<usize>,
    notes: &mut Vec<String>,
) -> Result<Vec<usize>> {
    const UNMARKED: &str = "Chrono 6 to 8 mark a joint's limit -2, like its other rows";
    if joints.is_empty() || count == Some(0) {
        return Ok(Vec::new());
    }
    let stops = stops(blocks, joints);
    match count {
        Some(count) if count != stops.len() => {
            refuse!("{UNMARKED}, and {} rows show as limits, not {count}; {NAME_THEM}", stops.len())
        }
        _ if stops.is_empty() => notes.push(format!("{UNMARKED}; if the joints have any, {NAME_THEM}")),
        _ => notes.push(format!("{UNMARKED}: {}. If there are others, {NAME_THEM}", taken(&stops))),
    }
    Ok(stops)
}

/// The `count` limits among the first `joints` rows of an export without a friction file.
pub(super) fn among_counted(
    blocks: &Blocks,
    joints: usize,
    count: usize,
    named: Option<&Vec<usize>>,
    notes: &mut Vec<String>,
) -> Result<Vec<usize>> {
    match named {
        Some(named) if named.len() == count => return Ok(named.clone()),
        Some(named) => refuse!("--unilateral-rows names {} rows, but --unilaterals is {count}", named.len()),
        None => {}
    }
    let stops = stops(blocks, &(0..joints).collect::<Vec<_>>());
    if stops.len() == count {
        notes.extend((count > 0).then(|| taken(&stops)));
        return Ok(stops);
    }
    if count == 0 {
        refuse!(
            "rows {} oppose each other in pairs, as a joint's limits do; count them in --unilaterals and not in \
             --bilaterals, or give --unilateral-rows none",
            spelled(&stops)
        );
    }
    if count < joints {
        refuse!(
            "Chrono puts each link's limits after its joint rows, and {} rows show as limits, not {count}; {NAME_THEM}",
            stops.len()
        );
    }
    Ok((0..joints).collect())
}
