// The threads that work on one matrix: one thread, one block, or several blocks.
//
// All of a team take every decision, from the same values. A function that reads or writes the team's memory ends
// with sync(). ROWS is the size of the padded matrix, or 0 where it is known only at run time.

struct Team {
    u32 rank, size;
    // For a team of several blocks: how many, this one's place, and their count of arrivals at barriers.
    u32 blocks, block;
    u32* arrivals;
    u32 expected;

    INLINE u32 first() const { return ROWS == 4 ? 0 : rank; }
    INLINE u32 step() const { return ROWS == 4 ? 1 : ROWS ? THREADS : size; }

    // A team of several blocks needs a cooperative launch, which has them all running at once.
    INLINE void sync() {
        if constexpr (ROWS != 4) __syncthreads();
        if (ROWS || blocks == 1) return;
        expected += blocks;
        if (threadIdx.x == 0) {
            __threadfence();
            atomicAdd(arrivals, 1u);
            while (int(*(volatile u32*)arrivals - expected) < 0) __nanosleep(20);
            __threadfence();
        }
        __syncthreads();
    }
};

// This thread's share of the indices below COUNT.
#define SHARE(INDEX, COUNT) \
    _Pragma("unroll 1") for (Index INDEX = team.first(); INDEX < (COUNT); INDEX += team.step())

using Pair = DoubleWord<Real*>;

// A row-major matrix, padded with zeros to a multiple of four.
struct Shape {
    Team team;
    Index padded;
    // For an embedded complex matrix that is large enough, the rows from which the others follow. Otherwise 0.
    Index half;
    // One for each row.
    double* sums;

    INLINE Index rows() const { return ROWS ? ROWS : padded; }
    INLINE Index length() const { return rows() * rows(); }

    // The largest of `count` values that have no sign, with NaN on top. They stay in `sums`.
    template <class Value> INLINE double largest(Index count, Value value) {
        SHARE(index, count) sums[index] = value(index);
        team.sync();
        u64 most = 0;
#pragma unroll 4
        for (Index index = 0; index < count; index++) {
            const u64 bits = to_bits(sums[index]) & ~0ull >> 1;
            most = bits > most ? bits : most;
        }
        team.sync();
        return from_bits(most);
    }

    // The 1-norm. It is NaN if an entry is.
    INLINE double norm(const Real* matrix) {
        return largest(rows(), [&](Index column) {
            Real sum = 0;
#pragma unroll 4
            for (Index row = 0; row < rows(); row++) sum += magnitude(matrix[row * rows() + column]);
            return double(sum);
        });
    }

    INLINE void scale(Real* matrix, double factor) {
        SHARE(place, length()) matrix[place] *= Real(factor);
        team.sync();
    }

    INLINE void clear(Real* matrix) {
        SHARE(place, length()) matrix[place] = 0;
        team.sync();
    }
};
