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

/// Cells of `size` consecutive points each, from point `first` on.
fn cells(first: usize, count: usize, size: usize) -> String {
    array("Int32", "connectivity", 1, first..first + count * size)
        + &array("Int32", "offsets", 1, (1..=count).map(|cell| cell * size))
}

pub(crate) fn single(value: f64) -> String {
    // VTK's reader refuses subnormal numbers.
    if value.abs() < 1e-30 { "0".into() } else { format!("{:?}", value as f32) }
}

/// A file of lone points, then triangles of three points each, then lines of two. `data` are arrays with an entry per point.
pub(crate) fn poly_data(
    points: impl Iterator<Item = [f64; 3]>,
    [lone, triangles, lines]: [usize; 3],
    data: &[String],
) -> String {
    format!(
        "<?xml version=\"1.0\"?>\n<VTKFile type=\"PolyData\" version=\"0.1\">\n<PolyData>\n\
         <Piece NumberOfPoints=\"{}\" NumberOfVerts=\"{lone}\" NumberOfLines=\"{lines}\" NumberOfPolys=\"{triangles}\">\n\
         <PointData>\n{}</PointData>\n<Points>\n{}</Points>\n<Verts>\n{}</Verts>\n\
         <Lines>\n{}</Lines>\n<Polys>\n{}</Polys>\n\
         </Piece>\n</PolyData>\n</VTKFile>\n",
        lone + 3 * triangles + 2 * lines,
        data.concat(),
        array("Float32", "position", 3, points.flatten().map(single)),
        cells(0, lone, 1),
        cells(lone + 3 * triangles, lines, 2),
        cells(lone, triangles, 3),
    )
}
