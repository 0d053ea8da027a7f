use ccp_report::plot::{Axis, Color, Field, Figure, Print, Series, Shape};
use ccp_report::report::Page;

fn pixel(figure: &Figure, x: f64, y: f64) -> Color {
    let image = resvg::tiny_skia::Pixmap::decode_png(&figure.to_png()).unwrap();
    let at = |share: f64, length: u32| (share * f64::from(length)) as u32;
    let pixel = image.pixel(at(x, image.width()), at(y, image.height())).unwrap();
    Color::hex(u32::from_be_bytes([0, pixel.red(), pixel.green(), pixel.blue()]))
}

#[test]
fn a_circle_stays_round_and_hides_what_is_behind_it() {
    let square = Shape::polygon([(-3.0, -1.0), (3.0, -1.0), (3.0, 1.0), (-3.0, 1.0)], Color::nth(1));
    let figure = Figure::new(Axis::linear("x"), Axis::linear("y"))
        .equal_axes()
        .shapes([square, Shape::circle((0.0, 0.0), 1.0, Color::nth(0))]);
    assert_eq!(pixel(&figure, 0.54, 0.4), Color::nth(0));
    assert_eq!(pixel(&figure, 0.54, 0.09), Color::nth(0));
    assert_eq!(pixel(&figure, 0.85, 0.4), Color::nth(1));
}

#[test]
fn a_heat_map_has_high_values_in_yellow_at_their_place() {
    let steps = || (0..=20).map(f64::from);
    let field = Field::new(Axis::linear("z"), steps(), steps(), |x, y| f64::from(x > 10.0 && y > 10.0));
    let figure = Figure::new(Axis::linear("x"), Axis::linear("y")).field(field);
    assert_eq!(pixel(&figure, 0.7, 0.2), Color::ramp(47.5 / 48.0));
    assert_eq!(pixel(&figure, 0.7, 0.7), Color::ramp(0.5 / 48.0));
    assert_eq!(figure.data().to_csv().lines().count(), 1 + 21 * 21);
}

/// The legend's line and marker of each solver, without their places.
fn legend_keys(names: &[String]) -> Vec<(String, String)> {
    let curves = names.iter().map(|name| Series::solver(name, []));
    let svg = Figure::new(Axis::log("x"), Axis::log("y")).all_series(curves).to_svg();
    let lines: Vec<&str> = svg.lines().collect();
    let style =
        |line: &str| format!("{} {}", line.matches('L').count(), &line[line.find(" fill").unwrap()..]);
    let key = |name: &String| {
        let label = lines.iter().position(|line| line.ends_with(&format!(">{name}</text>"))).unwrap();
        (style(lines[label - 2]), style(lines[label - 1]))
    };
    names.iter().map(key).collect()
}

#[test]
fn ten_variants_of_a_solver_differ_in_their_lines_and_in_their_markers() {
    for solver in ["auto", "pgs", "mine"] {
        let keys = legend_keys(&Vec::from_iter((0..10).map(|value| format!("{solver}:a={value}"))));
        let lines: std::collections::BTreeSet<_> = keys.iter().map(|key| &key.0).collect();
        assert_eq!(lines.len(), 10, "{keys:#?}");
        assert!(keys[..4].iter().all(|key| key.0.contains(&Color::of_solver(solver).to_string())));
        assert!(keys.iter().all(|key| key.1.contains("fill=\"#ffffff\"") == (solver == "mine")), "{keys:#?}");
    }
}

#[test]
fn a_users_solver_is_far_from_the_colours_of_ours() {
    let registry = ccp_solvers::Registry::default();
    for name in ["siconos", "chrono", "mine", "a", "b", "c", "d", "pgs-mine"] {
        for ours in registry.entries().iter().map(|entry| entry.name()) {
            let [a, b] = [name, ours].map(|name| Color::of_solver(name).rgb().map(f64::from));
            let distance = (a[0] - b[0]).hypot(a[1] - b[1]).hypot(a[2] - b[2]);
            assert!(distance > 75.0, "{name} and {ours} are {distance} apart");
        }
    }
}

#[test]
fn a_pdf_has_the_journals_width_and_font_size_and_embeds_its_glyphs() {
    let figure = Figure::new(Axis::linear("μ"), Axis::log("y"))
        .series(Series::solver("pgs", [(0.0, 1.0), (1.0, 9.0)]));
    let figure = figure.print(Print::new(Some("3.5in"), Some(6.0)).unwrap());
    let pdf = String::from_utf8_lossy(&figure.to_pdf()).into_owned();
    for part in ["%PDF-1.5", "/MediaBox [0 0 252 ", "/FontFile2", "> <03BC>"] {
        assert!(pdf.contains(part), "{part}");
    }
    assert!(!pdf.contains("/Subtype /Image") && pdf.len() < 30_000);
    // 12 units of 504 in 252 points are 6 points.
    assert!(
        ["width=\"336\"", "viewBox=\"0 0 504 ", "font-size=\"12\""]
            .iter()
            .all(|part| figure.to_svg().contains(part))
    );
    for (width, size) in [("8.4", 8.0), ("2cm", 8.0), ("nancm", 8.0), ("9cm", 0.0), ("9cm", f64::NAN)] {
        assert!(Print::new(Some(width), Some(size)).is_err(), "{width} at {size}");
    }
}

#[test]
fn any_data_gives_a_finite_picture() {
    let odd = [0.0, -1.0, 1.0, 1.0 + 1e-15, 5e-324, 1e-300, 1e299, f64::MAX, f64::INFINITY, f64::NAN];
    for (a, b) in odd.iter().flat_map(|&a| odd.map(|b| (a, b))) {
        for axis in [Axis::linear("v"), Axis::log("v"), Axis::log("v").range(1.0, 2.0)] {
            let figure = Figure::new(axis.clone(), axis.clone())
                .series(Series::solver("apgd", [(a, b), (b, a)]))
                .field(Field::new(axis, [a, b], [a, b], |x, y| x + y).contours(2))
                .level(a, "guide");
            let svg = figure.to_svg();
            assert!(!svg.contains("NaN") && !svg.contains("inf"), "{a} {b}: {svg}");
            assert!(figure.to_pdf().ends_with(b"%%EOF"));
        }
    }
}

#[test]
fn a_dense_cloud_has_only_the_markers_that_show() {
    let points = (0..200_000).map(|i| (f64::from(i), f64::from(i % 2)));
    let svg = Figure::new(Axis::linear("x"), Axis::linear("y")).series(Series::scatter("", points)).to_svg();
    assert!((1000..2000).contains(&svg.matches("<circle").count()));
}

#[test]
fn markup_in_any_text_stays_text() {
    let text = "<script>\"&\u{1}";
    let figure = Figure::new(Axis::linear(text).unit(text), Axis::linear(text))
        .title(text)
        .series(Series::line(text, [(0.0, 0.0), (1.0, 1.0)]))
        .level(0.5, text)
        .note((0.5, 0.5), text);
    let mut page = Page::new(text);
    page.heading(text).paragraph(text).code(text).list([text]).facts([(text, text)]).link(text, text);
    let html = page.figure(&figure, text).table(&figure.data()).to_html();
    assert!(figure.to_pdf().ends_with(b"%%EOF"));
    assert!(!html.contains("<script") && !html.contains('\u{1}'));
    assert!(html.contains("<h1>&lt;script&gt;&quot;&amp; </h1>"));
}

#[test]
fn saving_writes_each_picture_and_the_data() {
    let folder = tempfile::tempdir().unwrap();
    let figure =
        Figure::new(Axis::linear("t").unit("s"), Axis::log("y")).series(Series::line("a", [(0.5, 1e-9)]));
    figure.save(folder.path().join("new"), "f").unwrap();
    let read = |name: &str| std::fs::read(folder.path().join("new").join(name)).unwrap();
    assert!(read("f.svg").starts_with(b"<svg") && read("f.png").starts_with(b"\x89PNG"));
    assert!(read("f.pdf").starts_with(b"%PDF"));
    assert_eq!(read("f.csv"), b"series,t (s),y\na,0.5,1e-9\n");
}

#[test]
fn notes_on_one_spot_get_a_line_each() {
    let figure =
        Figure::new(Axis::linear("x"), Axis::linear("y")).series(Series::line("", [(0.0, 0.0), (1.0, 1.0)]));
    for spot in [(0.5, 0.5), (1.0, 1.0), (0.0, 0.0)] {
        let svg = (0..3)
            .fold(figure.clone(), |figure, index| figure.note(spot, format!("contact {index}")))
            .to_svg();
        let height =
            |line: &str| line.split("y=\"").nth(1).unwrap().split('"').next().unwrap().parse().unwrap();
        let mut heights: Vec<f64> =
            svg.lines().filter(|line| line.contains(">contact ")).map(height).collect();
        heights.sort_by(f64::total_cmp);
        assert!(heights.len() == 3 && heights.windows(2).all(|pair| pair[1] - pair[0] > 12.0), "{heights:?}");
    }
}
