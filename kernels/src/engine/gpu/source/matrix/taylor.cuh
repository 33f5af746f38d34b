// The powers of B, and X = e^B - I from them, as in expm/method/taylor.rs.

constexpr bool HAS_LOW_PARTS = sizeof(Real) == 8;

struct Taylor : Embedding {
    Real *b, *carried;
    // B², B³ and B⁴. A low part may be used only where the arithmetic is double-word.
    Pair higher[3], x, next;

    INLINE void exchange() {
        const Pair old = x;
        x = next, next = old;
    }

    // Forms B^(INDEX + 1).
    template <int INDEX> INLINE void power(Powers& powers, Arithmetic arithmetic, double allowance) {
        constexpr int LEFT = INDEX / 2, RIGHT = INDEX / 3;
        const Pair left = LEFT ? higher[0] : Pair{b, nullptr}, right = RIGHT ? higher[0] : Pair{b, nullptr};
        const Pair out = higher[INDEX - 1];
        const double *const norms = powers.norms, *const errors = powers.errors, reach = norms[LEFT] * norms[RIGHT];
        const double share = rows() <= MAX_SMALL_ROWS ? SMALL_PLAIN_POWER_SHARE : PLAIN_POWER_SHARE;
        const bool fits = arithmetic.product * reach * INVERSE_FACTORIALS[INDEX + 1] < share * allowance;
        if (HAS_LOW_PARTS && arithmetic.is_double_word && powers.double_words == INDEX && !fits) {
            powers.double_words++;
            double_word_product(left, right, arithmetic.is_normwise ? reach : -1, out);
        } else {
            powers.errors[INDEX] = arithmetic.product * reach + errors[LEFT] * norms[RIGHT] + norms[LEFT] * errors[RIGHT];
            clear(out.hi);
            accumulate(left.hi, right.hi, out.hi);
        }
        powers.norms[INDEX] = norm(out.hi);
    }

    INLINE void polynomial(Plan plan, u32 double_word_powers, bool is_double_word) {
        double shrinks[4];
#pragma unroll
        for (u32 index = 0; index < 4; index++) shrinks[index] = half_to((index + 1) * plan.halvings);
#pragma unroll 1
        for (u32 block = plan.degree / 4; block-- > 0;) {
            exchange();
            const u32 added_later = block == 0 ? double_word_powers : 0;
            const double shrink = half_to(4 * block * plan.halvings);
            Real weights[4];
#pragma unroll
            for (u32 index = 0; index < 4; index++) {
                weights[index] = index < added_later ? 0 : INVERSE_FACTORIALS[4 * block + 1 + index] * shrinks[index] * shrink;
            }
            SHARE(place, length()) {
                const Real upper = mul_add(higher[1].hi[place], weights[2], higher[2].hi[place] * weights[3]);
                x.hi[place] = mul_add(b[place], weights[0], mul_add(higher[0].hi[place], weights[1], upper));
            }
            team.sync();
            if (4 * (block + 1) < plan.degree) accumulate(higher[2].hi, next.hi, x.hi);
        }

        const Real first = shrinks[0];
        SHARE(place, length()) {
            if (!HAS_LOW_PARTS || !is_double_word) {
                x.hi[place] = mul_add(b[place], first, x.hi[place]);
                continue;
            }
            DoubleWord<Real> sum = exact_sum(b[place] * first, x.hi[place]);
#pragma unroll
            for (u32 index = 1; index < 4; index++) {
                if (index >= double_word_powers) break;
                const Real weight = INVERSE_FACTORIALS[index + 1] * shrinks[index];
                const Real rest = index > 1 ? LOW_PART_OF_A_THIRD : 0;
                const Real hi = higher[index - 1].hi[place], lo = higher[index - 1].lo[place], term = hi * weight;
                const Real term_lo = mul_add(hi, weight * rest, mul_add(lo, weight, mul_add(hi, weight, -term)));
                const DoubleWord<Real> total = exact_sum(sum.hi, term);
                sum = {total.hi, total.lo + (sum.lo + term_lo)};
            }
            sum = exact_sum(sum.hi, sum.lo);
            x.hi[place] = sum.hi, x.lo[place] = sum.lo;
        }
        team.sync();
    }
};
