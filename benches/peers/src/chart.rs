//! The chart: a panel for each series, and in it a bar from 1× to our ratio for each shape.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::sections::Series;

const AHEAD: RGBColor = RGBColor(0x1f, 0x77, 0xb4);
const BEHIND: RGBColor = RGBColor(0xe6, 0x7e, 0x22);
const FONT: (&str, u32) = ("sans-serif", 15);

/// All of `panels` have the same shapes, and are drawn to the same scale.
pub fn svg(panels: &[&Series]) -> Result<String> {
    let shapes = Vec::from_iter(panels[0].races.iter().map(|race| race.shape.to_string()));
    let ratios = panels.iter().flat_map(|series| &series.races).filter_map(|race| race.ratio());
    let (low, high) = ratios.fold((0.9, 1.2), |(low, high), it| (it.min(low), it.max(high)));
    // The margin on the right is for the figures.
    let scale = low - 0.05..high + 0.25 * (high - low);
    let rows = shapes.len() as f64;

    let mut svg = String::new();
    let root = SVGBackend::with_string(&mut svg, (1300, 440)).into_drawing_area();
    root.fill(&WHITE)?;
    let titled = root.titled("tilewright's rate over the best peer's", (FONT.0, 22))?;
    let (names, plots) = titled.split_horizontally(120);
    for (index, (series, area)) in
        panels.iter().zip(plots.split_evenly((1, panels.len()))).enumerate()
    {
        let mut chart = ChartBuilder::on(&area)
            .caption(&series.title, (FONT.0, 18))
            .margin(8)
            .x_label_area_size(24)
            .build_cartesian_2d(scale.clone(), rows..0.0)?;
        let times = |ratio: &f64| format!("{ratio:.1}×");
        let mut axis = chart.configure_mesh();
        axis.disable_mesh().x_labels(6).x_label_formatter(&times).label_style(FONT).draw()?;
        let plot = chart.plotting_area();
        for (row, race) in series.races.iter().enumerate() {
            let (middle, style) = (row as f64 + 0.5, TextStyle::from(FONT));
            if index == 0 {
                let y = plot.map_coordinate(&(1.0, middle)).1 - names.get_base_pixel().1;
                let style = style.pos(Pos::new(HPos::Right, VPos::Center));
                names.draw_text(&shapes[row], &style, (116, y))?;
            }
            let Some(ratio) = race.ratio() else { continue };
            let colour = if ratio >= 1.0 { AHEAD } else { BEHIND };
            let corners = [(1.0, middle - 0.35), (ratio, middle + 0.35)];
            plot.draw(&Rectangle::new(corners, colour.filled()))?;
            let style = style.pos(Pos::new(HPos::Left, VPos::Center));
            let figure = Text::new(crate::report::ratio(Some(ratio)), (4, 0), style);
            plot.draw(&(EmptyElement::at((ratio.max(1.0), middle)) + figure))?;
        }
        plot.draw(&PathElement::new([(1.0, 0.0), (1.0, rows)], BLACK))?;
    }
    root.present()?;
    drop((root, titled, names, plots));
    Ok(svg)
}
