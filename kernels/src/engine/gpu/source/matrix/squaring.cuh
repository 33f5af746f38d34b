// The squarings of X + D, as in expm/method/squaring.rs.

constexpr int BIAS = 1 - Of<REAL>::MIN_EXPONENT;

struct Norms {
    double x, whole;
    bool is_carrying;
};

struct Squared { double error, norm; };

struct Squaring : Taylor {
    // The power of two that the result is still to be multiplied by.
    double exponent;

    INLINE void add_one(Index index, bool is_double_word) {
        const Index place = index * (rows() + 1);
        if (HAS_LOW_PARTS && is_double_word && is_finite(x.hi[place])) {
            const DoubleWord<Real> sum = DoubleWord<Real>{x.hi[place], x.lo[place]} + DoubleWord<Real>{1, 0};
            x.hi[place] = sum.hi, x.lo[place] = sum.lo;
        } else {
            x.hi[place] += 1;
        }
        carried[index] = 0;
    }

    // Moves all of D into X.
    INLINE void add_carried(bool is_double_word) {
        SHARE(index, rows()) if (carried[index] == 1) add_one(index, is_double_word);
        team.sync();
    }

    INLINE double absorb_exponent(u32 left, bool is_double_word) {
        add_carried(is_double_word);
        const int root = clamped(int(exponent) >> left, 1 - BIAS, BIAS);
        exponent -= root * (1 << left);
        scale(x.hi, two_to(root));
        if (is_double_word) scale(x.lo, two_to(root));
        return two_to(root);
    }

    INLINE Norms measure(bool is_double_word) {
        Norms norms = {norm(x.hi), 0, false};
#pragma unroll 1
        for (Index index = 0; index < rows(); index++) {
            const double entry = x.hi[index * (rows() + 1)], one = carried[index];
            norms.whole = fmax(norms.whole, sums[index] - magnitude(entry) + magnitude(entry + one));
            norms.is_carrying |= one == 1;
        }
        team.sync();
        SHARE(index, rows()) if (carried[index] == 1 && x.hi[index * (rows() + 1)] < -0.5) add_one(index, is_double_word);
        team.sync();
        if (!is_finite(norms.x)) norms.whole = not_a_number();
        return norms;
    }

    INLINE Real weight_at(Index place) const { return carried[place % rows()] + carried[place / rows()]; }

    // The next X is X² + D·X + X·D.
    INLINE void square_once(double norm, bool is_extreme, Arithmetic arithmetic) {
        const bool is_double_word = HAS_LOW_PARTS && arithmetic.is_double_word;
        Real* const plain = is_double_word ? higher[0].hi : next.hi;
        if (!is_double_word || is_extreme) {
            SHARE(place, length()) {
                const Real weight = weight_at(place);
                plain[place] = weight == 0 ? weight : weight * x.hi[place];
            }
            team.sync();
            if (norm < two_to(BIAS / 2)) accumulate(x.hi, x.hi, plain);
            else by_strips<Guarded>(x.hi, x.hi, plain);
        }
        if (!is_double_word) return;

        const double lift = !is_extreme ? 1 : norm < 1 ? TINY_SCALE : HUGE_SCALE;
        const Pair lifted = is_extreme ? higher[1] : x;
        if (is_extreme) {
            SHARE(place, length()) {
                lifted.hi[place] = is_finite(x.hi[place]) ? x.hi[place] * lift : 0;
                lifted.lo[place] = is_finite(x.hi[place]) ? x.lo[place] * lift : 0;
            }
            team.sync();
        }
        double_word_product(lifted, lifted, arithmetic.is_normwise && !is_extreme ? norm * norm : -1, next);
        SHARE(place, length()) {
            const Real weight = weight_at(place) * lift;
            DoubleWord<Real> sum = DoubleWord<Real>{next.hi[place], next.lo[place]} +
                             DoubleWord<Real>{lifted.hi[place] * weight, lifted.lo[place] * weight};
            if (is_extreme) {
                const Real back = norm < 1 ? 1 / (TINY_SCALE * TINY_SCALE) : 1 / (HUGE_SCALE * HUGE_SCALE);
                const bool is_whole = is_finite(norm) || is_finite(plain[place]);
                const bool has_vanished = magnitude(plain[place]) < back * LEAST_INTACT_ENTRY;
                const bool is_usable = is_whole && is_finite(sum.hi) && !has_vanished;
                sum = {is_usable ? sum.hi * back : plain[place], is_usable && is_finite(sum.hi * back) ? sum.lo * back : 0};
            }
            next.hi[place] = sum.hi, next.lo[place] = sum.lo;
        }
        team.sync();
    }

    INLINE bool is_same(const Real* first, const Real* second) {
        return 0 == largest(rows(), [&](Index column) {
#pragma unroll 1
            for (Index place = column; place < length(); place += rows()) {
                const Real a = first[place], b = second[place];
                if (a != b && (a == a || b == b)) return 1.0;
            }
            return 0.0;
        });
    }

    // Squares X + D so many times, starting from D = I and an X that is off by `error`.
    INLINE Squared square(u32 times, double error, Arithmetic arithmetic) {
        const bool is_double_word = HAS_LOW_PARTS && arithmetic.is_double_word;
        const double unit = arithmetic.unit;
        const double rounding = (arithmetic.product + 2 * unit) * (is_double_word ? DOUBLE_WORD_ROUNDINGS * unit * rows() : 1);
        SHARE(index, rows()) carried[index] = index < size();
        team.sync();
#pragma unroll 1
        for (u32 left = times;; left--) {
            if (times > MAX_SQUARINGS_IN_RANGE && (left == 1 || left == 2) && exponent != 0) {
                error *= absorb_exponent(left, is_double_word);
            }
            const Norms norms = measure(is_double_word);
            if (left == 0) return {error, norms.whole};
            if (arguments.limit > 0 && !is_finite(error)) return {infinity(), not_a_number()};
            error = (2 * norms.whole + error) * error + rounding * norms.x * (norms.x + (norms.is_carrying ? 2 : 0));
            const bool is_extreme = !(TINY_NORM <= norms.x && norms.x < HUGE_NORM);
            square_once(norms.x, is_extreme, arithmetic);
            exchange();
            if (is_extreme && is_same(x.hi, next.hi) && (!is_double_word || is_same(x.lo, next.lo))) {
                return norms.whole == 0 && error == 0 ? Squared{0, 0} : Squared{infinity(), not_a_number()};
            }
        }
    }
};
