// e^A of each matrix of a batch, by the attempts of expm/method/mod.rs.

enum Solved { SCALED, NOT_FINITE, UNSETTLED };

struct Solver : Squaring {
    // Lays out two rows of f64, and then the matrices.
    INLINE void occupy(double* memory) {
        sums = memory, carried = (Real*)(memory + rows());
        b = (Real*)(memory + 2 * rows());
        Real* free = b + length();
        const Index low = HAS_LOW_PARTS && arguments.limit > 0 ? length() : 0;
        const auto take = [&] {
            const Pair pair = {free, free + length()};
            return free += length() + low, pair;
        };
        higher[0] = take(), higher[1] = take(), higher[2] = take(), next = take(), x = take();
    }

    // Scales A to a norm below 2^SCALED_NORM_EXPONENT, and returns that norm. It is not finite if an entry is not.
    INLINE double scale_input(u32& halvings) {
#pragma unroll 1
        for (halvings = 0;;) {
            const double size = norm(b);
            if (size < two_to(SCALED_NORM_EXPONENT) || (halvings > 0 && !is_finite(size))) return size;
            const u32 size_exponent = u32(to_bits(size) >> 52) - 1023;
            const u32 step = least(size_exponent + 1 - SCALED_NORM_EXPONENT, MAX_HALVINGS_AT_ONCE);
            scale(b, half_to(step));
            halvings += step;
        }
    }

    // Leaves e^A·2^scaled in X and `exponent`.
    INLINE Solved solve(double scaled) {
        u32 squarings;
        const double first_norm = scale_input(squarings);
        if (!is_finite(first_norm)) return NOT_FINITE;
        // No bound on the error is small beside a result of zero, so every attempt would fail.
        if (has_zero_direction && arguments.limit > 0) return clear(x.hi), exponent = 0, SCALED;
        const double unit = two_to(-Of<REAL>::PRECISION), limit = arguments.limit;
        const bool has_spare_bits = limit > SPARE_ROUNDINGS * unit;
        const double roundings = 1 + (least<Index>(rows(), RUN) + rows() / RUN) / WORST_TO_EQUAL_TERMS;
        const bool starts_plain = has_spare_bits && squarings <= MAX_PLAIN_SQUARINGS;
        Arithmetic arithmetic = {unit, unit * roundings, HAS_LOW_PARTS && limit > 0 && !starts_plain};
        double allowance = limit * half_to(2 * squarings + (has_spare_bits ? SPARE_MARGIN_BITS : MARGIN_BITS));
        double if_unscaled = has_spare_bits ? allowance : limit * (1 + first_norm);
        const auto allowed = [&](u32 halvings) {
            return squarings + halvings == 0 ? if_unscaled : allowance * half_to(squarings + halvings);
        };

#pragma unroll 1
        for (u32 attempt = 0;; attempt++) {
            arithmetic.is_normwise = allowed(0) > LEAST_NORMWISE_ALLOWANCE;
            Powers powers = {{first_norm}, {}, 1};
            power<1>(powers, arithmetic, allowed(0));
            power<2>(powers, arithmetic, allowed(0));
            power<3>(powers, arithmetic, allowed(0));
            const Plan plan = powers.plan(arithmetic, allowed);
            polynomial(plan, powers.double_words, arithmetic.is_double_word);
            exponent = scaled;
            const Squared squared = square(squarings + plan.halvings, plan.error, arithmetic);
            add_carried(arithmetic.is_double_word);
            if (!HAS_LOW_PARTS || limit == 0) return SCALED;

            const double wanted = arguments.operands > 1 ? wanted_norm(x.hi) : squared.norm;
            if (arguments.max < times_power_of_two(wanted, exponent)) return UNSETTLED;
            if (squared.error <= limit * wanted && wanted < infinity()) return SCALED;
            if (arithmetic.is_double_word && plan.is_best) return UNSETTLED;
            const double gain = limit * wanted / squared.error / RETRY_MARGIN;
            const double before = plan.error / half_to(squarings + plan.halvings);
            if_unscaled = allowance = attempt == 0 && gain < 1 && gain > 0 ? before * gain : 0;
            arithmetic.is_double_word = true;
        }
    }
};

// The 1 lets a thread have all the registers that it needs. One block always fits a multiprocessor.
KERNEL(__launch_bounds__(THREADS, 1)) {
    const u32 blocks = ROWS ? 1 : arguments.team_blocks, block = blockIdx.x % blocks;
    const u64 own_team = ROWS == 4 ? thread_index() : blockIdx.x / blocks;
    const u64 teams = ROWS == 4 ? u64(gridDim.x) * THREADS : gridDim.x / blocks;
    const Team team = {block * THREADS + threadIdx.x, blocks * THREADS, blocks, block, (u32*)(arguments.arrivals + 4 * own_team)};
    const bool is_mirrored = arguments.parts == 2 && (ROWS == 0 || ROWS > MAX_UNMIRRORED);
    const Index half = is_mirrored ? Index(arguments.order) << (arguments.operands - 1) : 0;
    Solver solver = {{{{{{team, arguments.rows, half}}, arguments}}}};

    double own[ROWS == 4 ? SCRATCH_WORDS : 1];
    if constexpr (ROWS == 4) solver.occupy(own);
    else if constexpr (ROWS) solver.occupy((double*)shared_memory());
    else solver.occupy((double*)arguments.scratch + own_team * arguments.scratch_words);

#pragma unroll 1
    for (solver.matrix = own_team; solver.matrix < arguments.count; solver.matrix += teams) {
        const Solved solved = solver.solve(solver.write(solver.b));
        if (solved == UNSETTLED && team.first() == 0) {
            unsigned char* const marks = (unsigned char*)arguments.unsettled;
            marks[0] = marks[1 + solver.matrix] = 1;
        }
        solver.read(solved == SCALED ? solver.x.hi : nullptr, solver.exponent);
    }
}
