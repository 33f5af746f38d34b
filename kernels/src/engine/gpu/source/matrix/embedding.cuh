// Complex numbers and derivatives as one real matrix, as in expm/embedding.rs.

// Contiguous matrices.
struct Matrices {
    u64 address;
    DType dtype;
    u32 is_adjoint;
};

struct Arguments {
    u64 count, scratch, scratch_words, arrivals, unsettled;
    // The relative error to stay within, or 0 for one plain attempt.
    double limit;
    // The largest value of the result's dtype.
    double max;
    u32 order, parts, operands, rows, team_blocks, saturates;
    Matrices result, sources[MAX_SOURCES];
};

// The exponent of a positive number, as math::decompose gives it.
INLINE double exponent_of(double x) {
    const bool is_tiny = x < two_to(-1022);
    return int(to_bits(is_tiny ? x * two_to(64) : x) >> 52 & 0x7ff) - 1023 - (is_tiny ? 64 : 0);
}

INLINE double times_power_of_two(double x, double k) {
    if (k == 0) return x;
    const double first = clamped(k, -1000.0, 1000.0), rest = clamped(k, -3000.0, 3000.0) - first;
    // Rounded as math::halve rounds it.
    const double shifter = 0x1.8p52 + 1023, second = mul_add(rest, 0.5, shifter) - shifter;
    return x * two_to(int(second)) * two_to(int(rest - second)) * two_to(int(first));
}

struct Embedding : Products {
    const Arguments& arguments;
    // The place of the present matrix in the batch.
    u64 matrix;
    // Whether `write` found a direction of all zeros.
    bool has_zero_direction;

    INLINE Index order() const { return arguments.order; }
    INLINE Index blocks() const { return Index(1) << (arguments.operands - 1); }
    INLINE bool is_complex() const { return arguments.parts == 2; }
    INLINE Index size() const { return order() * blocks() * arguments.parts; }

    INLINE u64 address_of(const Matrices& matrices, Index i, Index j) const {
        return matrices.address + ((matrix * order() + i) * order() + j) * size_of(matrices.dtype);
    }

    INLINE Number entry(const Matrices& matrices, Index i, Index j) const {
        const u64 address = address_of(matrices, i, j);
        if (matrices.dtype == F64) return decode<F64>(load<8>(address));
        if (matrices.dtype == F32) return decode<F32>(load<4>(address));
        return decode<Any>(load<Any>(address, matrices.dtype), matrices.dtype);
    }

    INLINE double exponent_of_norm(const Matrices& matrices) {
        const double most = largest(order(), [&](Index i) {
            double most = 0;
#pragma unroll 1
            for (Index j = 0; j < order(); j++) {
                const Number value = entry(matrices, i, j);
                most = fmax(fmax(most, magnitude(value.re)), magnitude(value.im));
            }
            return most;
        });
        has_zero_direction |= most == 0;
        if (most == 0 || !is_finite(most)) return 0;
        SHARE(i, order()) {
            double sum = 0;
#pragma unroll 1
            for (Index j = 0; j < order(); j++) {
                const Number value = entry(matrices, i, j);
                sum = sum + magnitude(value.re) / most + magnitude(value.im) / most;
            }
            sums[i] = sum;
        }
        team.sync();
        double sum = 0;
#pragma unroll 1
        for (Index i = 0; i < order(); i++) sum += sums[i];
        team.sync();
        return 2 * floor((exponent_of(most) + exponent_of(sum / order()) + 1) / 2);
    }

    // Fills `b`, with the directions scaled to a norm near 1. Returns the power of two that undoes it.
    INLINE double write(Real* b) {
        if (order() != rows()) clear(b);
        has_zero_direction = false;
        double total = 0;
#pragma unroll 1
        for (u32 index = 0; index < arguments.operands; index++) {
            const Matrices& source = arguments.sources[index];
            const double exponent = index == 0 ? 0 : exponent_of_norm(source);
            const Index bit = (Index(1) << index) / 2, side = ROWS ? ROWS : order(), middle = order() * blocks();
            SHARE(place, order() * side) {
                const Index row = place / side, column = place % side;
                if (column >= order()) continue;
                const Number value = entry(source, row, column);
                const Index i = source.is_adjoint ? column : row, j = source.is_adjoint ? row : column;
                const Real re = times_power_of_two(value.re, -exponent);
                const Real im = (source.is_adjoint ? -1 : 1) * times_power_of_two(value.im, -exponent);
#pragma unroll 1
                for (Index block = 0; block < blocks(); block++) {
                    if (block & bit) continue;
                    Real* const at = b + (block * order() + i) * rows() + (block | bit) * order() + j;
                    at[0] = re;
                    if (is_complex()) at[middle] = im, at[middle * rows()] = -im, at[middle * rows() + middle] = re;
                }
            }
            total += exponent;
        }
        team.sync();
        return total;
    }

    // The wanted block's entry, or its imaginary part.
    INLINE Index place_of(Index i, Index j, u32 part) const {
        return i * rows() + ((1 + part) * blocks() - 1) * order() + j;
    }

    // The 1-norm of the wanted block, without the columns that hold a NaN.
    INLINE double wanted_norm(const Real* x) {
        return largest(order(), [&](Index j) {
            double sum = 0;
#pragma unroll 1
            for (Index i = 0; i < order(); i++) {
                sum += magnitude(x[place_of(i, j, 0)]);
                if (is_complex()) sum += magnitude(x[place_of(i, j, 1)]);
            }
            return fmax(sum, 0.0);
        });
    }

    // Stores the wanted block times 2^exponent, or NaN if there is none.
    INLINE void read(const Real* x, double exponent) {
        const DType dtype = arguments.result.dtype;
        const Index side = ROWS ? ROWS : order();
        SHARE(place, order() * side) {
            const Index i = place / side, j = place % side;
            if (j >= order()) continue;
            Number value = {not_a_number(), not_a_number(), 0, false};
            if (x) value.re = times_power_of_two(x[place_of(i, j, 0)], exponent);
            if (x && is_complex()) value.im = times_power_of_two(x[place_of(i, j, 1)], exponent);
            const u64 address = address_of(arguments.result, i, j);
            if (dtype == F64) store<8>(address, encode<F64>(value, true));
            else if (dtype == F32) store<4>(address, encode<F32>(value, true));
            else store<Any>(address, dtype, encode<Any>(value, arguments.saturates, dtype));
        }
        team.sync();
    }
};
