//! A function in plain f64, which settles most inputs of a large audit without MPFR.

/// What a screen gives where it cannot keep its promise. No operand's NaN has this payload.
pub const UNSURE: f64 = f64::from_bits(0x7ff8_0000_0000_0001);

type OfColumns = dyn Fn(&[&[f64]], &mut [f64]) + Send + Sync;

pub struct Screen {
    /// Takes a column for each operand. It gives an infinity only where the exact value is one.
    pub run: Box<OfColumns>,
    /// The relative error that it is trusted to stay within, for operands up to f32.
    pub error: f64,
}

/// A screen that is good to so many bits. Without them it is 48: 32 ULP of f64, where libraries claim 1 or 2.
macro_rules! screen {
    (|$($operand:ident),*| $body:expr) => {
        screen!(48, |$($operand),*| $body)
    };
    ($bits:literal, |$($operand:ident),*| $body:expr) => {
        $crate::reference::Screen {
            run: Box::new(|columns: &[&[f64]], results: &mut [f64]| {
                let [$($operand),*] = std::array::from_fn(|operand| &columns[operand][..results.len()]);
                $crate::support::vectorised(#[inline(always)] move || {
                    for (index, result) in results.iter_mut().enumerate() {
                        $(let $operand = $operand[index];)*
                        *result = $body;
                    }
                })
            }),
            error: $crate::number::two_to(-$bits),
        }
    };
}
pub(crate) use screen;

/// Keeps a finite argument of e^x or the like from leaving f64's range, which is far outside that of f32.
#[inline]
pub fn limited(x: f64, limit: f64) -> f64 {
    if x.is_finite() { x.clamp(-limit, limit) } else { x }
}

/// The library is slow to refuse a negative number, and the compiler would call it before the test.
#[inline]
pub fn log(x: f64) -> f64 {
    if x < 0.0 { f64::NAN } else { std::hint::black_box(x).ln() }
}

/// A huge number in place of an infinity that is only an overflow.
#[inline]
pub fn finite_unless(is_pole: bool, value: f64) -> f64 {
    if is_pole { value } else { value.clamp(-1e300, 1e300) }
}

/// `value`, unless it has cancelled to less than `floor`.
#[inline]
pub fn unless_below(floor: f64, value: f64) -> f64 {
    if value.abs() < floor { UNSURE } else { value }
}
