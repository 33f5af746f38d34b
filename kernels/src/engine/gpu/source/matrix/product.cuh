// The products of expm/product.rs, with each entry summed in the same order.

template <class F> INLINE DoubleWord<F> ordered_sum(F large, F small) {
    const F hi = large + small;
    return {hi, (large - hi) + small};
}

template <class F> INLINE DoubleWord<F> operator+(DoubleWord<F> a, DoubleWord<F> b) {
    const DoubleWord<F> sum = exact_sum(a.hi, b.hi);
    return ordered_sum(sum.hi, sum.lo + (a.lo + b.lo));
}

struct Plain {
    static INLINE Real add(Real a, Real b, Real sum) { return mul_add(a, b, sum); }
};
struct Magnitudes {
    static INLINE Real add(Real a, Real b, Real sum) { return mul_add(magnitude(a), magnitude(b), sum); }
};
// A zero factor cancels even an infinity.
struct Guarded {
    static INLINE Real add(Real a, Real b, Real sum) { return a == 0 || b == 0 ? sum : a * b + sum; }
};

struct Products : Shape {
    INLINE bool is_mirrored(Index row) const { return half <= row && row < 2 * half; }

    // Writes an entry, and what follows from it in [[re, im], [-im, re]].
    INLINE void put(Real* out, Index row, Index column, Real value) const {
        if (is_mirrored(row)) return;
        out[row * rows() + column] = value;
        if (row >= half) return;
        Real* const lower = out + (row + half) * rows();
        if (is_mirrored(column)) lower[column - half] = -value;
        else lower[column < half ? column + half : column] = value;
    }

    // Calls `work` for this thread's strips: STRIP rows of one column each.
    template <class Work> INLINE void each_strip(Work work) {
        SHARE(strip, length() / STRIP) {
            const Index first = strip / rows() * STRIP;
            if (!is_mirrored(first) || !is_mirrored(first + STRIP - 1)) work(first, strip % rows());
        }
        team.sync();
    }

    template <class Term> INLINE void add_strip(const Real* a, const Real* b, Real (&totals)[STRIP]) const {
#pragma unroll 1
        for (Index start = 0; start < rows(); start += RUN) {
            Real sums[STRIP] = {};
#pragma unroll 4
            for (Index k = start; k < least<Index>(start + RUN, rows()); k++) {
#pragma unroll
                for (int row = 0; row < STRIP; row++) sums[row] = Term::add(a[row * rows() + k], b[k * rows()], sums[row]);
            }
#pragma unroll
            for (int row = 0; row < STRIP; row++) totals[row] += sums[row];
        }
    }

    template <class Term> INLINE void by_strips(const Real* a, const Real* b, Real* out) {
        each_strip([&](Index first, Index column) {
            Real totals[STRIP];
#pragma unroll
            for (int row = 0; row < STRIP; row++) {
                totals[row] = is_mirrored(first + row) ? 0 : out[(first + row) * rows() + column];
            }
            add_strip<Term>(a + first * rows(), b + column, totals);
#pragma unroll
            for (int row = 0; row < STRIP; row++) put(out, first + row, column, totals[row]);
        });
    }

    // A block takes TILE × TILE entries at a time, and a thread 4 × 4 of them, RUN terms deep in shared memory.
    INLINE void by_tiles(const Real* a, const Real* b, Real* out) const {
        constexpr u32 SIDE = TILE / 4;
        // The odd length keeps a column of `a` out of one bank.
        Real(*const left)[TILE + 1] = (Real(*)[TILE + 1])shared_memory();
        Real(*const right)[TILE + 1] = left + RUN;
        const u32 down = threadIdx.x / SIDE, across = threadIdx.x % SIDE;
        const Index n = rows(), tiles = (n + TILE - 1) / TILE;
        for (Index tile = team.block; tile < tiles * tiles; tile += team.blocks) {
            const Index top = tile / tiles * TILE, edge = tile % tiles * TILE;
            if (is_mirrored(top) && is_mirrored(least<Index>(top + TILE, n) - 1)) continue;
            Real totals[16];
#pragma unroll
            for (int entry = 0; entry < 16; entry++) {
                const Index row = top + down + entry / 4 * SIDE, column = edge + across + entry % 4 * SIDE;
                totals[entry] = row < n && column < n && !is_mirrored(row) ? out[row * n + column] : 0;
            }
            for (Index start = 0; start < n; start += RUN) {
                const u32 depth = least<Index>(RUN, n - start);
#pragma unroll
                for (u32 place = threadIdx.x; place < RUN * TILE; place += THREADS) {
                    const Index row = top + place / RUN, column = edge + place % TILE;
                    left[place % RUN][place / RUN] = row < n && place % RUN < depth ? a[row * n + start + place % RUN] : 0;
                    right[place / TILE][place % TILE] =
                        column < n && place / TILE < depth ? b[(start + place / TILE) * n + column] : 0;
                }
                __syncthreads();
                Real sums[16] = {};
#pragma unroll 4
                for (u32 k = 0; k < depth; k++) {
#pragma unroll
                    for (int entry = 0; entry < 16; entry++) {
                        sums[entry] =
                            mul_add(left[k][down + entry / 4 * SIDE], right[k][across + entry % 4 * SIDE], sums[entry]);
                    }
                }
                __syncthreads();
#pragma unroll
                for (int entry = 0; entry < 16; entry++) totals[entry] += sums[entry];
            }
#pragma unroll
            for (int entry = 0; entry < 16; entry++) {
                const Index row = top + down + entry / 4 * SIDE, column = edge + across + entry % 4 * SIDE;
                if (row < n && column < n) put(out, row, column, totals[entry]);
            }
        }
    }

    // On a copy, so that the solver can stay in registers.
    static OUTLINE void by_tiles_of(Products copy, const Real* a, const Real* b, Real* out) { copy.by_tiles(a, b, out); }

    // out += a·b.
    INLINE void accumulate(const Real* a, const Real* b, Real* out) {
        if constexpr (ROWS == 0) by_tiles_of(*this, a, b, out), team.sync();
        else by_strips<Plain>(a, b, out);
    }

    // out = a·b in twice the precision. A low part may be null. `reach` bounds every entry's terms, unless it is negative.
    INLINE void double_word_product(Pair a, Pair b, double reach, Pair out) {
        each_strip([&](Index first, Index column) {
            Real starts[STRIP] = {};
            if (reach < 0) add_strip<Magnitudes>(a.hi + first * rows(), b.hi + column, starts);
            DoubleWord<Real> sums[STRIP];
#pragma unroll
            for (int row = 0; row < STRIP; row++) {
                starts[row] = (reach < 0 ? starts[row] : Real(reach)) * 3;
                sums[row] = {starts[row], 0};
            }
#pragma unroll 4
            for (Index k = 0; k < rows(); k++) {
                const Real b_hi = b.hi[k * rows() + column], b_lo = b.lo ? b.lo[k * rows() + column] : 0;
#pragma unroll
                for (int row = 0; row < STRIP; row++) {
                    const Index place = (first + row) * rows() + k;
                    const Real factor = a.hi[place], next = mul_add(factor, b_hi, sums[row].hi);
                    Real rest = mul_add(factor, b_hi, sums[row].hi - next);
                    if (a.lo) rest = mul_add(a.lo[place], b_hi, rest);
                    if (b.lo) rest = mul_add(factor, b_lo, rest);
                    sums[row] = {next, sums[row].lo + rest};
                }
            }
#pragma unroll
            for (int row = 0; row < STRIP; row++) {
                const DoubleWord<Real> sum = ordered_sum(sums[row].hi - starts[row], sums[row].lo);
                put(out.hi, first + row, column, sum.hi);
                put(out.lo, first + row, column, sum.lo);
            }
        });
    }
};
