//! The colours and shapes that tell a chart's series apart, and their keys in a legend.

use serde::Serialize;

/// Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
const COLOURS: [(u8, u8, u8); 6] =
    [(0, 114, 178), (230, 159, 0), (0, 158, 115), (204, 121, 167), (86, 180, 233), (213, 94, 0)];

/// Blues for what rounding explains, and ever darker reds for what it does not.
const HEAT: [(u8, u8, u8); 5] = [(176, 216, 240), (86, 160, 215), (240, 170, 40), (213, 94, 0), (170, 20, 60)];

/// Corners in pixels from the centre.
type Outline = &'static [(i32, i32)];

/// A disc, a square, a triangle, a diamond, a triangle on its tip and an hourglass.
const SHAPES: [Outline; 6] = [
    &[(-2, -4), (2, -4), (4, -2), (4, 2), (2, 4), (-2, 4), (-4, 2), (-4, -2)],
    &[(-4, -4), (4, -4), (4, 4), (-4, 4)],
    &[(0, -5), (5, 4), (-5, 4)],
    &[(0, -5), (5, 0), (0, 5), (-5, 0)],
    &[(0, 5), (5, -4), (-5, -4)],
    &[(-5, -5), (5, -5), (-5, 5), (5, 5)],
];
const STROKE: Outline = &[(-6, -2), (6, -2), (6, 2), (-6, 2)];

#[derive(Clone, Copy)]
pub enum Ink {
    Series(usize),
    /// For limits. The style sheet finds it by its colour.
    Guide,
    /// A level of an error map, from 1 up.
    Heat(usize),
}

#[derive(Serialize)]
pub struct Key {
    label: String,
    colour: String,
    /// The points of an SVG polygon.
    points: String,
}

impl Ink {
    pub const BLUE: Self = Self::Series(0);
    pub const ORANGE: Self = Self::Series(1);
    pub const GREEN: Self = Self::Series(2);
    pub const RED: Self = Self::Series(5);

    pub fn colour(self) -> (u8, u8, u8) {
        match self {
            Self::Series(index) => COLOURS[index % COLOURS.len()],
            Self::Guide => (0x80, 0x80, 0x80),
            Self::Heat(level) => HEAT[level.clamp(1, HEAT.len()) - 1],
        }
    }

    /// A colour that comes round again has another shape.
    pub fn shape(self) -> Outline {
        match self {
            Self::Series(index) => SHAPES[(index + index / COLOURS.len()) % SHAPES.len()],
            Self::Guide => STROKE,
            Self::Heat(_) => SHAPES[1],
        }
    }

    pub fn dot_key(self, label: &str) -> Key {
        self.key(label, self.shape())
    }

    pub fn line_key(self, label: &str) -> Key {
        self.key(label, STROKE)
    }

    fn key(self, label: &str, outline: Outline) -> Key {
        let (red, green, blue) = self.colour();
        let points: Vec<String> = outline.iter().map(|(x, y)| format!("{x},{y}")).collect();
        Key { label: label.into(), colour: format!("#{red:02x}{green:02x}{blue:02x}"), points: points.join(" ") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sequence::distinct;

    #[test]
    fn six_series_differ_in_shape_alone_and_thirty_six_in_shape_or_colour() {
        assert_eq!(distinct((0..6).map(|index| Ink::Series(index).shape())).len(), 6);
        assert_eq!(distinct((0..36).map(Ink::Series).map(|ink| (ink.colour(), ink.shape()))).len(), 36);
    }
}
