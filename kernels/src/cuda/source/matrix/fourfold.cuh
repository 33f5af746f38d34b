// The last resort, in four times the precision of f64, as in matrix_exp/method/fourfold.rs.

struct Fourfold {
    double parts[4];

    static INLINE Fourfold reciprocal(double divisor) {
        Fourfold quotient;
        double rest = 1;
#pragma unroll
        for (int level = 0; level < 4; level++) {
            quotient.parts[level] = rest / divisor;
            rest = mul_add(quotient.parts[level], -divisor, rest);
        }
        return quotient;
    }

    INLINE void add(double term, int first_level) {
#pragma unroll
        for (int level = first_level; level < 3; level++) {
            const Wide<double> sum = exact_sum(parts[level], term);
            parts[level] = sum.hi, term = sum.lo;
        }
        parts[3] += term;
    }

    INLINE void add_product(Fourfold a, Fourfold b) {
#pragma unroll
        for (int level = 0; level < 3; level++) {
#pragma unroll
            for (int i = 0; i <= level; i++) {
                const double hi = a.parts[i] * b.parts[level - i];
                add(hi, level);
                add(mul_add(a.parts[i], b.parts[level - i], -hi), level + 1);
            }
        }
#pragma unroll
        for (int i = 0; i < 4; i++) parts[3] = mul_add(a.parts[i], b.parts[3 - i], parts[3]);
    }

    INLINE void normalise() {
#pragma unroll
        for (int step = 0; step < 12; step++) {
            const int level = 2 - step % 3;
            const Wide<double> sum = exact_sum(parts[level], parts[level + 1]);
            parts[level] = sum.hi, parts[level + 1] = sum.lo;
        }
    }
};

// An entry of a·b, given its row of `a` and its column of `b`.
template <class Row> INLINE Fourfold entry_of_product(Index rows, Row a, const Fourfold* b) {
    Fourfold sum = {};
#pragma unroll 1
    for (Index k = 0; k < rows; k++) {
        const Fourfold factor = a(k);
        if (factor.parts[0] != 0) sum.add_product(factor, b[k * rows]);
    }
    sum.normalise();
    return sum;
}

// Leaves e^B, squared so many times, in `result`. Returns the power of two that it is still to be multiplied by.
// `x` has room for two matrices.
INLINE double solve_fourfold(Shape& shape, Index size, const Real* b, u32 squarings, Fourfold* x, Real* result) {
    Team& team = shape.team;
    const Index rows = shape.rows(), length = shape.length();
    Fourfold* next = x + length;
    const auto finish_step = [&] {
        team.sync();
        Fourfold* const old = x;
        x = next, next = old;
    };
    SHARE(place, length) x[place] = {};
    team.sync();
#pragma unroll 1
    for (u32 k = FOURFOLD_DEGREE + 1; k > 0; k--) {
        const Fourfold reciprocal = Fourfold::reciprocal(k);
        SHARE(place, length) {
            const Index row = place / rows, column = place % rows;
            const auto of_b = [&](Index k) { return Fourfold{{b[row * rows + k] * two_to(-FOURFOLD_HALVINGS)}}; };
            Fourfold sum = {{double(row == column && row < size)}};
            sum.add_product(entry_of_product(rows, of_b, x + column), reciprocal);
            sum.normalise();
            next[place] = sum;
        }
        finish_step();
    }

    double exponent = 0;
#pragma unroll 1
    for (u32 left = squarings + FOURFOLD_HALVINGS;; left--) {
        SHARE(place, length) result[place] = x[place].parts[0] + x[place].parts[1];
        team.sync();
        if (left == 0) return exponent;
        const double lift = fmin(FOURFOLD_NORM_EXPONENT - exponent_of(shape.norm(result)), 1000.0);
        SHARE(part, 4 * length) x[part / 4].parts[part % 4] *= two_to(int(lift));
        team.sync();
        SHARE(place, length) {
            const Fourfold* const row = x + place / rows * rows;
            next[place] = entry_of_product(rows, [&](Index k) { return row[k]; }, x + place % rows);
        }
        finish_step();
        exponent = 2 * (exponent - lift);
    }
}
