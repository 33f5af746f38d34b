//! Draws lines and bars on labelled axes as a small inline SVG.

use std::ops::Range;

use plotters::coord::combinators::{BindKeyPoints, WithKeyPoints};
use plotters::coord::types::RangedCoordi32;
use plotters::prelude::*;
use serde::Serialize;

use super::ink::{Ink, Key};
use crate::error::{Error, Result};

/// The style sheet finds it by value.
const GRID: RGBColor = RGBColor(0xdd, 0xdd, 0xdd);

const SIZE: (u32, u32) = (400, 250);
/// Pixels for a character of a label: a digit of DejaVu Sans, the widest of the usual fonts.
const CHARACTER_WIDTH: u32 = 8;
/// A label gets room for at most so many characters.
const LONGEST_LABEL: usize = 16;
/// Pixels beside the labels of the vertical axis, for its title and its ticks.
const TITLE_WIDTH: u32 = 32;
/// The number of places on an axis.
const RESOLUTION: i32 = 100_000;

/// A finished chart.
#[derive(Serialize)]
pub struct Figure {
    pub caption: String,
    /// Without its opening `<svg`, so that the page can give it a name.
    pub svg: String,
    pub legend: Vec<Key>,
}

/// A linear axis. A logarithmic one is given logarithms, and ticks that say what they stand for.
pub struct Axis {
    pub title: String,
    pub range: Range<f64>,
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// Ticks at about five multiples of a round step that is at least `least_step`.
    pub fn new(title: impl Into<String>, range: Range<f64>, least_step: f64, label: impl Fn(f64) -> String) -> Self {
        let rough = ((range.end - range.start) / 6.0).max(least_step);
        let decade = 10_f64.powf(rough.log10().floor());
        let step =
            [1.0, 2.0, 5.0].map(|unit| unit * decade).into_iter().find(|&step| step >= rough).unwrap_or(10.0 * decade);
        let multiples = (0..8).map(|index| ((range.start / step).ceil() + f64::from(index)) * step);
        let ticks = multiples.filter(|&tick| tick <= range.end).map(|tick| (tick, label(tick))).collect();
        Self { title: title.into(), range, ticks }
    }

    /// Whatever a file holds, even an infinity or an empty range, plotters sees only a fixed range of integers.
    fn place(&self, value: f64) -> i32 {
        let share = (value - self.range.start) / (self.range.end - self.range.start);
        (share.clamp(0.0, 1.0) * f64::from(RESOLUTION)) as i32
    }

    /// With every `stride`-th tick.
    fn coordinates(&self, stride: usize) -> WithKeyPoints<RangedCoordi32> {
        let places = self.ticks.iter().step_by(stride).map(|(value, _)| self.place(*value));
        (0..RESOLUTION).with_key_points(places.collect())
    }

    /// That of the widest label, in pixels.
    fn label_width(&self) -> u32 {
        let longest = self.ticks.iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0);
        longest.min(LONGEST_LABEL) as u32 * CHARACTER_WIDTH
    }

    /// The least stride that keeps the labels apart on a horizontal axis of so many pixels.
    fn stride(&self, length: u32) -> usize {
        let pixel =
            |(value, _): &(f64, String)| f64::from(self.place(*value)) / f64::from(RESOLUTION) * f64::from(length);
        let fits = |&stride: &usize| {
            let pixels: Vec<f64> = self.ticks.iter().step_by(stride).map(pixel).collect();
            pixels.windows(2).all(|pair| pair[1] - pair[0] >= f64::from(self.label_width() + CHARACTER_WIDTH))
        };
        (1..self.ticks.len()).find(fits).unwrap_or(self.ticks.len().max(1))
    }

    fn label(&self, place: i32) -> String {
        self.ticks
            .iter()
            .find(|(value, _)| self.place(*value) == place)
            .map_or(String::new(), |(_, label)| label.clone())
    }
}

pub enum Mark {
    Line(Vec<(f64, f64)>),
    Dot(f64, f64),
    /// From the bottom up to a height.
    Bar(Range<f64>, f64),
    Patch(Range<f64>, Range<f64>),
}

pub fn draw(x: &Axis, y: &Axis, marks: &[(Mark, Ink)]) -> Result<String> {
    let mut svg = String::new();
    plot(&mut svg, x, y, marks).map_err(|error| Error::Render(error.to_string()))?;
    // The style sheet sets these once, which halves the page.
    for repeated in [r#" opacity="1""#, r#" font-family="sans-serif""#, r#" xmlns="http://www.w3.org/2000/svg""#, "\n"]
    {
        svg = svg.replace(repeated, "");
    }
    Ok(svg.replacen("<svg", "", 1))
}

fn plot(
    svg: &mut String,
    x: &Axis,
    y: &Axis,
    marks: &[(Mark, Ink)],
) -> std::result::Result<(), Box<dyn std::error::Error>> {
    let area = SVGBackend::with_string(svg, SIZE).into_drawing_area();
    // A label at either end of the horizontal axis juts out by half its width.
    let right = x.label_width() / 2 + 2;
    let left = right.max(y.label_width().max(3 * CHARACTER_WIDTH) + TITLE_WIDTH);
    let mut chart = ChartBuilder::on(&area)
        .margin_top(10)
        .margin_right(right)
        .x_label_area_size(42)
        .y_label_area_size(left)
        .build_cartesian_2d(x.coordinates(x.stride(SIZE.0 - left - right)), y.coordinates(1))?;
    chart
        .configure_mesh()
        .disable_x_mesh()
        .bold_line_style(GRID)
        .label_style(("sans-serif", 15.5))
        .x_desc(&x.title)
        .y_desc(&y.title)
        .x_label_formatter(&|place| x.label(*place))
        .y_label_formatter(&|place| y.label(*place))
        .draw()?;
    let place = |across, up| (x.place(across), y.place(up));
    for (mark, ink) in marks {
        let (red, green, blue) = ink.colour();
        let colour = RGBColor(red, green, blue);
        match mark {
            Mark::Line(points) => {
                let points: Vec<_> = points.iter().map(|&(across, up)| place(across, up)).collect();
                chart.plotting_area().draw(&PathElement::new(points, colour.stroke_width(2)))?;
            }
            Mark::Dot(across, up) => {
                let shape = Polygon::new(ink.shape(), colour.filled());
                chart.plotting_area().draw(&(EmptyElement::at(place(*across, *up)) + shape))?;
            }
            Mark::Patch(across, up) => {
                let (left, top) = chart.backend_coord(&place(across.start, up.start));
                let (right, bottom) = chart.backend_coord(&place(across.end, up.end));
                area.draw(&Rectangle::new([(left, top), (right.max(left + 1), bottom.max(top + 1))], colour.filled()))?;
            }
            Mark::Bar(span, height) => {
                let (start, top) = chart.backend_coord(&place(span.start, *height));
                let (end, bottom) = chart.backend_coord(&(x.place(span.end), 0));
                // A gap parts it from the last, but the thinnest bar still shows.
                area.draw(&Rectangle::new([(start + 1, top), (end.max(start + 2), bottom)], colour.filled()))?;
            }
        }
    }
    Ok(area.present()?)
}
