//! VTK's XML PolyData, which ParaView reads.

use std::fmt::{Display, Write};

pub(crate) fn array(
    kind: &str,
    name: &str,
    components: usize,
    values: impl Iterator<Item = impl Display>,
) -> String {
    let mut text = format!(
        "<DataArray type=\"{kind}\" Name=\"{name}\" NumberOfComponents=\"{components}\" format=\"ascii\">\n"
    );
    for (index, value) in values.enumerate() {
        write!(text, "{}{value}", if index == 0 { "" } else { " " }).expect("a string has room");
    }
    text + "\n</DataArray>\n"
}

/// Cells of `size` points each.
fn cells(points: impl ExactSizeIterator<Item = usize>, size: usize) -> String {
    let ends = (1..=points.len() / size).map(|cell| cell * size);
    array("Int32", "connectivity", 1, points) + &array("Int32", "offsets", 1, ends)
}

pub(crate) fn single(value: f64) -> String {
    // VTK's reader refuses subnormal numbers.
    if value.abs() < 1e-30 { "0".into() } else { format!("{:?}", value as f32) }
}

/// A file whose first points are `lone`, and whose last are the ends of `lines`. The triangles have three `corners`
/// each, by their numbers. `data` are arrays with an entry per point.
pub(crate) fn poly_data(
    points: &[[f64; 3]],
    [lone, lines]: [usize; 2],
    corners: &[usize],
    data: &[String],
) -> String {
    format!(
        "<?xml version=\"1.0\"?>\n<VTKFile type=\"PolyData\" version=\"0.1\">\n<PolyData>\n\
         <Piece NumberOfPoints=\"{}\" NumberOfVerts=\"{lone}\" NumberOfLines=\"{lines}\" NumberOfPolys=\"{}\">\n\
         <PointData>\n{}</PointData>\n<Points>\n{}</Points>\n<Verts>\n{}</Verts>\n\
         <Lines>\n{}</Lines>\n<Polys>\n{}</Polys>\n</Piece>\n</PolyData>\n</VTKFile>\n",
        points.len(),
        corners.len() / 3,
        data.concat(),
        array("Float32", "position", 3, points.as_flattened().iter().copied().map(single)),
        cells(0..lone, 1),
        cells(points.len() - 2 * lines..points.len(), 2),
        cells(corners.iter().copied(), 3),
    )
}
