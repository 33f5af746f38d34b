//! How numbers and text are written, in every kind of output.

mod counts;
mod measures;
mod strings;
mod ulp;

pub use counts::{counted, counted_as, grouped, parse_count, power, results_that};
pub use measures::{change, measured, percent, plain, three_digits, time_unit, two_digits};
pub use strings::{command_pieces, listed, pieces, printable};
pub use ulp::{beside, fine_ulp_text, six_decimals, ulp_text, ulp_texts};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_written_for_reading() {
        assert_eq!([ulp_text(0.46706), ulp_text(3e-7), ulp_text(123_456.0)], ["0.467", "3.00e-7", "1.23e5"]);
        assert_eq!([three_digits(0.04567), three_digits(45.67), three_digits(4567.0)], ["0.0457", "45.7", "4567"]);
        assert_eq!([grouped(0), grouped(4_294_967_296), power(2, -24)], ["0", "4,294,967,296", "2⁻²⁴"]);
    }
}
