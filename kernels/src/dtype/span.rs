//! A range of a dtype's values.

/// The values that may be drawn, both ends included.
pub enum Span {
    Integers {
        first: i128,
        last: i128,
    },
    /// Draws are uniform on `low..high`, then kept to the format's values within it.
    Floats {
        low: f64,
        high: f64,
        first: f64,
        last: f64,
    },
}
