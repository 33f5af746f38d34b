//! Seeded families of matrices whose exponentials are known to be hard.

use num_complex::Complex64;
use rand::Rng;
use rand_chacha::ChaCha8Rng;

/// A kind of matrix, made for any size and for each of a few scales.
pub struct Family {
    pub name: &'static str,
    /// The scales, as powers of ten.
    pub decades: &'static [i32],
    make: fn(&mut Draw, f64) -> Vec<f64>,
}

pub static ALL: &[Family] = &[
    // Ward (1977), and Moler and Van Loan (1978): mild eigenvalues behind ill-conditioned integer eigenvectors.
    Family { name: "ward", decades: &[0, 1, 2], make: similar_to_diagonal },
    // Moler and Van Loan's nearly defective matrix.
    Family {
        name: "near_defective",
        decades: &[0, 2, 4],
        make: |draw, scale| draw.bidiagonal(|draw| 1.0 + 1e-5 * draw.signed(), scale),
    },
    // Forsythe's matrix, which is Ward's fourth.
    Family {
        name: "forsythe",
        decades: &[-1, 0, 1],
        make: |draw, scale| {
            draw.matrix(|draw, i, j| if j == i + 1 { scale } else { 1e-10 * f64::from((i + 1, j) == (draw.order, 0)) })
        },
    },
    Family { name: "jordan", decades: &[-1, 0, 1, 2], make: |draw, scale| draw.bidiagonal(|_| -scale, 1.0) },
    Family {
        name: "nilpotent",
        decades: &[0, 1, 2, 3],
        make: |draw, scale| draw.matrix(|draw, i, j| if j > i { scale * draw.signed() } else { 0.0 }),
    },
    // A norm far above the eigenvalues makes other methods scale too far (Al-Mohy and Higham, 2009).
    Family { name: "overscaled", decades: &[1, 3, 8, 17, 30], make: overscaled },
    Family {
        name: "overscaled_dense",
        decades: &[1, 2, 3, 4],
        make: |draw, scale| {
            let a = overscaled(draw, scale);
            reflected(draw, a)
        },
    },
    Family { name: "skew", decades: &[0, 1, 3, 6, 12, 20], make: skew },
    Family {
        name: "stiff_triangular",
        decades: &[1, 2, 4, 8],
        make: |draw, scale| {
            draw.matrix(|draw, i, j| match j.cmp(&i) {
                std::cmp::Ordering::Less => draw.rate(scale) * draw.signed(),
                std::cmp::Ordering::Equal => -draw.rate(scale),
                std::cmp::Ordering::Greater => 0.0,
            })
        },
    },
    Family { name: "markov", decades: &[0, 2, 4, 6, 10], make: markov },
    Family { name: "decay_chain", decades: &[1, 4, 10, 20], make: decay_chain },
    Family {
        name: "laplacian",
        decades: &[0, 1, 2, 3],
        make: |draw, scale| draw.matrix(|_, i, j| scale * [-2.0, 1.0, 0.0][i.abs_diff(j).min(2)]),
    },
    Family {
        name: "shifted",
        decades: &[0, 1, 2],
        make: |draw, scale| {
            let shift = 6.0 * scale * draw.signed();
            draw.matrix(|draw, i, j| draw.signed() + if i == j { shift } else { 0.0 })
        },
    },
    // Equal terms all round the same way.
    Family {
        name: "constant",
        decades: &[-1, 0, 1],
        make: |draw, scale| vec![4.0 * scale * draw.signed() / draw.order as f64; draw.order.pow(2)],
    },
    Family {
        name: "random",
        decades: &[-10, -5, -2, -1, 0, 1, 2, 3],
        make: |draw, scale| draw.matrix(|draw, _, _| 2.0 * scale * draw.signed() / draw.order as f64),
    },
    // The squarings amplify their roundings by far more than the condition number.
    Family { name: "non_normal", decades: &[1, 2, 3, 4], make: non_normal },
    // The result is a polynomial, whose terms the squarings form from far larger ones.
    Family { name: "dense_nilpotent", decades: &[1, 4, 11], make: dense_nilpotent },
    Family { name: "badly_scaled", decades: &[3, 18, 200], make: badly_scaled },
    // Its rows sum to exactly zero, so the result tends to their mean and not to 0 or ∞.
    Family { name: "graph_laplacian", decades: &[1, 8, 18], make: graph_laplacian },
];

/// Libraries change their method with the size. Ours does at this one.
pub const LARGE_SIZE: usize = 65;
/// The members of that size in the usual audit. Each takes the reference seconds.
pub const LARGE: [(&str, i32); 4] = [("random", 0), ("skew", 3), ("graph_laplacian", 8), ("graph_laplacian", 18)];

/// Only exact and correctly rounded operations, so that a seed gives the same matrices on every machine.
struct Draw {
    order: usize,
    random: ChaCha8Rng,
}

impl Draw {
    fn below(&mut self, count: usize) -> usize {
        self.random.next_u32() as usize % count
    }

    /// Uniform in [−1, 1).
    fn signed(&mut self) -> f64 {
        (self.random.next_u64() as i64 >> 11) as f64 / (1_u64 << 52) as f64
    }

    /// In any binade from 1/16 to `scale`.
    fn rate(&mut self, scale: f64) -> f64 {
        let binades = (16.0 * scale) as u128;
        (1.5 + self.signed() / 2.0) * (1_u128 << self.below(binades.ilog2() as usize + 1)) as f64 / 16.0
    }

    fn matrix(&mut self, mut entry: impl FnMut(&mut Self, usize, usize) -> f64) -> Vec<f64> {
        let order = self.order;
        (0..order * order).map(|place| entry(self, place / order, place % order)).collect()
    }

    fn bidiagonal(&mut self, diagonal: impl Fn(&mut Self) -> f64, above: f64) -> Vec<f64> {
        self.matrix(|draw, i, j| if i == j { diagonal(draw) } else { above * f64::from(j == i + 1) })
    }
}

fn similar_to_diagonal(draw: &mut Draw, scale: f64) -> Vec<f64> {
    let a = draw.matrix(|draw, i, j| if i == j { 1.0 - (draw.below(4) as f64 * scale + i as f64) } else { 0.0 });
    similar(draw, a)
}

/// The power of two at or below a positive number. Small integers stay exact beside it, in any dtype.
fn binade(scale: f64) -> f64 {
    f64::from_bits(scale.to_bits() >> 52 << 52)
}

fn dense_nilpotent(draw: &mut Draw, scale: f64) -> Vec<f64> {
    let a = draw.bidiagonal(|_| 0.0, binade(scale));
    similar(draw, a)
}

/// D·A·D⁻¹ for an ordinary A, where the diagonal D spans `scale`.
fn badly_scaled(draw: &mut Draw, scale: f64) -> Vec<f64> {
    let (span, last) = ((scale.to_bits() >> 52) as usize - 1023, draw.order.max(2) - 1);
    let factor = |i: usize| f64::from_bits(((1023 + span * i / last) as u64) << 52);
    draw.matrix(|draw, i, j| 2.0 * draw.signed() * (factor(j) / factor(i)))
}

/// Minus that of a path with some more edges.
fn graph_laplacian(draw: &mut Draw, scale: f64) -> Vec<f64> {
    let (n, edges) = (draw.order, draw.matrix(|draw, i, j| f64::from(i < j && (j == i + 1 || draw.below(4) == 0))));
    let weight = |i: usize, j: usize| binade(scale) * (edges[i * n + j] + edges[j * n + i]);
    draw.matrix(|_, i, j| if i == j { -(0..n).map(|k| weight(i, k)).sum::<f64>() } else { weight(i, j) })
}

/// P·A·P⁻¹, for a P of integers whose inverse has integers too.
fn similar(draw: &mut Draw, mut a: Vec<f64>) -> Vec<f64> {
    let n = draw.order;
    for (i, j) in (1..n).flat_map(|i| [(i, i - 1), (i / 2, i)]) {
        let multiple = [-2.0, -1.0, 1.0, 3.0][draw.below(if n > 8 { 3 } else { 4 })];
        (0..n).for_each(|k| a[i * n + k] += multiple * a[j * n + k]);
        (0..n).for_each(|k| a[k * n + j] -= multiple * a[k * n + i]);
    }
    a
}

fn overscaled(draw: &mut Draw, scale: f64) -> Vec<f64> {
    let half = draw.order / 2;
    draw.matrix(
        |draw, i, j| if i == j { draw.signed() } else { scale * draw.signed() * f64::from(i < half && j >= half) },
    )
}

fn non_normal(draw: &mut Draw, scale: f64) -> Vec<f64> {
    let above = 4.0 * scale / draw.order as f64;
    let a = draw.matrix(|draw, i, j| draw.signed() * if i < j { above } else { f64::from(i == j) });
    reflected(draw, a)
}

/// H·A·H for the reflection H = I − 2·v·vᵀ/vᵀv.
fn reflected(draw: &mut Draw, mut a: Vec<f64>) -> Vec<f64> {
    let n = draw.order;
    let v: Vec<f64> = (0..n).map(|_| draw.signed()).collect();
    let factor = 2.0 / v.iter().map(|v| v * v).sum::<f64>();
    for (across, along) in [(n, 1), (1, n)] {
        for line in 0..n {
            let dot: f64 = (0..n).map(|k| a[line * across + k * along] * v[k]).sum();
            (0..n).for_each(|k| a[line * across + k * along] -= factor * dot * v[k]);
        }
    }
    a
}

fn skew(draw: &mut Draw, scale: f64) -> Vec<f64> {
    let (n, a) = (draw.order, draw.matrix(|draw, _, _| scale * draw.signed() / draw.order as f64));
    draw.matrix(|_, i, j| a[i * n + j] - a[j * n + i])
}

fn markov(draw: &mut Draw, scale: f64) -> Vec<f64> {
    let (n, rates) = (draw.order, draw.matrix(|draw, i, j| draw.rate(scale) * f64::from(i != j)));
    draw.matrix(|_, i, j| if i == j { -rates[i * n..][..n].iter().sum::<f64>() } else { rates[i * n + j] })
}

/// Each nuclide decays into the next, and the last is stable.
fn decay_chain(draw: &mut Draw, scale: f64) -> Vec<f64> {
    let rates: Vec<f64> = (1..=draw.order).map(|count| draw.rate(scale) * f64::from(count < draw.order)).collect();
    draw.matrix(|_, i, j| if i == j { -rates[j] } else { rates[j] * f64::from(i == j + 1) })
}

impl Family {
    /// A member, and if its structure has a direction, also its transpose and a permutation of its rows and columns.
    /// Kernels have paths of their own for upper and for lower triangles.
    pub fn forms(
        &self,
        order: usize,
        decade: i32,
        is_complex: bool,
        random: ChaCha8Rng,
    ) -> Vec<(Option<&'static str>, Vec<Complex64>)> {
        let mut draw = Draw { order, random };
        let a = self.member(&mut draw, decade, is_complex);
        let mut places: Vec<usize> = (0..order).collect();
        (1..order).for_each(|last| places.swap(last, draw.below(last)));
        let moved = |from: &dyn Fn(usize, usize) -> usize| {
            (0..order * order).map(|place| a[from(place / order, place % order)]).collect()
        };
        let mut forms = vec![(None, a.clone())];
        let has_gaps = (0..a.len()).any(|place| place % (order + 1) != 0 && a[place] == Complex64::ZERO);
        let has_direction =
            has_gaps && !matches!(self.name, "dense_nilpotent" | "graph_laplacian") || self.name == "markov";
        for (form, b) in
            [("transposed", moved(&|i, j| j * order + i)), ("permuted", moved(&|i, j| places[i] * order + places[j]))]
        {
            if has_direction && forms.iter().all(|(_, known)| *known != b) {
                forms.push((Some(form), b));
            }
        }
        forms
    }

    /// A complex member is the real one with its rows and columns turned by right angles, which keeps the
    /// eigenvalues, and with a small imaginary diagonal.
    fn member(&self, draw: &mut Draw, decade: i32, is_complex: bool) -> Vec<Complex64> {
        let order = draw.order;
        let scale: f64 = format!("1e{decade}").parse().expect("that is a number");
        let real = (self.make)(draw, scale);
        if !is_complex {
            return real.into_iter().map(Complex64::from).collect();
        }
        let turns: Vec<Complex64> = (0..order).map(|_| Complex64::I.powu(draw.below(4) as u32)).collect();
        let entry = |(place, value): (usize, f64)| match (place / order, place % order) {
            (i, j) if i == j => Complex64::new(value, scale.min(1.0) * draw.signed()),
            (i, j) => turns[i] * turns[j].conj() * value,
        };
        real.into_iter().enumerate().map(entry).collect()
    }
}
