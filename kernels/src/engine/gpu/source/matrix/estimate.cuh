// The choice of scaling and degree, as in expm/estimate.rs.

struct Arithmetic {
    double unit, product;
    bool is_double_word, is_normwise;
};

struct Plan {
    u32 halvings, degree;
    double error;
    bool is_best;
};

INLINE double half_to(u32 exponent) { return two_to(-int(least(exponent, 1023u))); }

struct Powers {
    double norms[4], errors[4];
    u32 double_words;

    INLINE double tail(u32 degree) const {
        const double* const weights = INVERSE_FACTORIALS + degree + 1;
        return TAIL_MARGIN * ((norms[0] * weights[0] + norms[1] * weights[1]) + (norms[2] * weights[2] + norms[3] * weights[3]));
    }

    INLINE double rounding(Arithmetic arithmetic) const {
        const double unit = arithmetic.unit;
        double error = arithmetic.is_double_word ? 0 : unit * norms[0];
#pragma unroll
        for (u32 index = 1; index < 4; index++) {
            const double weight = INVERSE_FACTORIALS[index + 1] + norms[3] * INVERSE_FACTORIALS[index + 5];
            if (index >= double_words) error += (errors[index] + 2 * unit * norms[index]) * weight;
        }
        return error + ((arithmetic.product + 2 * unit) * norms[3] + errors[3]) * tail(4);
    }

    template <class Allowance> INLINE Plan plan(Arithmetic arithmetic, Allowance allowance) {
        const double unit = arithmetic.unit;
        const double largest_fourth = arithmetic.is_double_word ? MAX_DOUBLE_WORD_FOURTH_NORM : MAX_PLAIN_FOURTH_NORM;
        for (u32 halvings = 0;; halvings++) {
            const double allowed = allowance(halvings);
            const double lowest = (arithmetic.is_double_word ? DOUBLE_WORD_ROUNDINGS * unit * unit : unit) * fmin(norms[0], 1.0);
            const double error = rounding(arithmetic), budget = fmax(allowed, lowest);
            if (norms[3] <= largest_fourth && (error <= budget || !arithmetic.is_double_word)) {
                double factor = 1;
#pragma unroll 1
                for (u32 degree = 4; degree <= MAX_DEGREE; degree += 4) {
                    factor *= norms[3];
                    const double truncation = factor * tail(degree);
                    if (truncation <= budget / TRUNCATION_MARGIN) return {halvings, degree, error + truncation, allowed <= lowest};
                }
            }
#pragma unroll
            for (int index = 0; index < 4; index++) norms[index] *= two_to(-1 - index), errors[index] *= two_to(-1 - index);
        }
    }
};
