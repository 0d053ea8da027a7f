//! Figures for papers: one description, drawn as SVG, PDF and PNG, with its data as CSV.
//!
//! ```
//! use ccp_report::plot::{Axis, Figure, Series};
//!
//! let figure = Figure::new(Axis::linear("time").unit("s"), Axis::log("residual"))
//!     .series(Series::solver("apgd", [(0.0, 1.0), (0.1, 1e-4), (0.2, 1e-8)]))
//!     .level(1e-8, "tolerance");
//! assert!(figure.to_svg().contains("time (s)"));
//! ```

mod axis;
mod bar;
mod canvas;
mod convert;
mod field;
mod figure;
mod font;
mod frame;
mod layout;
mod legend;
mod output;
mod polyline;
mod print;
mod series;
mod svg;

pub use axis::Axis;
pub(crate) use bar::colour_bar;
pub use figure::Figure;
pub use print::Print;
pub use series::Series;
// For the studies and the diagnoses.
#[doc(hidden)]
pub use {field::Field, series::Shape};

pub use crate::style::{Color, Dash, Marker};

/// A position `(x, y)`, in data units or in pixels.
type Point = (f64, f64);
