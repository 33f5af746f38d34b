// CUDA's built-ins on the processor, and a grid to run a kernel over.
//
// It is as unkind as a GPU may be. Every NaN that is computed has all its payload bits set. Shared memory starts as
// garbage. The order of threads changes from one barrier to the next, and a block runs ahead of the others for as
// long as it can. The compiler is told to trap on misaligned accesses.

#include <malloc.h>
#include <string.h>
#include <ucontext.h>

// <math.h> would double the time of a compilation.
extern "C" {
float fmaf(float, float, float) noexcept, fabsf(float) noexcept;
double fma(double, double, double) noexcept, fabs(double) noexcept, floor(double) noexcept;
double fmax(double, double) noexcept, fmin(double, double) noexcept;
}

#define __device__
#define __host__
#define __global__
#define __constant__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
// One block is alive at a time, unless the launch is cooperative. Such a kernel must use shared_memory().
#define __shared__ static thread_local

struct HostIndex { unsigned x, y, z; };
static thread_local HostIndex threadIdx, blockIdx, blockDim, gridDim;

template <class To, class From> static inline To host_bits(From from) {
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}
static inline float __uint_as_float(unsigned bits) { return host_bits<float>(bits); }
static inline float __int_as_float(int bits) { return host_bits<float>(bits); }
static inline unsigned __float_as_uint(float value) { return host_bits<unsigned>(value); }
static inline int __float_as_int(float value) { return host_bits<int>(value); }
static inline double __longlong_as_double(long long bits) { return host_bits<double>(bits); }
static inline long long __double_as_longlong(double value) { return host_bits<long long>(value); }
static inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}
static inline unsigned atomicAdd(unsigned* counter, unsigned step) { return (*counter += step) - step; }
static inline void __threadfence() {}

static inline float computed(float value) { return value == value ? value : __uint_as_float(0x7fffffff); }
static inline double computed(double value) { return value == value ? value : __longlong_as_double(-1); }

namespace ulplab_host {

enum Status { DONE, DIVERGED, NO_MEMORY };
// Otherwise a thread's state is the line of the barrier that it waits at.
constexpr int READY = -1, ENDED = -2;
constexpr size_t STACK_BYTES = 1 << 16;

struct Thread { ucontext_t context; int state; };

struct Grid {
    void (*call)(void**);
    void** parameters;
    ucontext_t scheduler;
    Thread* running;
    char* shared;
};
static thread_local Grid* grid;
static thread_local unsigned long long shuffle;

static inline bool is_reversed() {
    shuffle = shuffle * 6364136223846793005 + 1;
    return shuffle >> 63;
}

static inline void pause(int state) {
    grid->running->state = state;
    swapcontext(&grid->running->context, &grid->scheduler);
}

// Runs a block until it ends or waits for another block.
static inline Status advance(Thread* threads, bool& has_ended) {
    for (;;) {
        const bool reversed = is_reversed();
        for (unsigned turn = 0; turn < blockDim.x; turn++) {
            threadIdx.x = reversed ? blockDim.x - 1 - turn : turn;
            grid->running = threads + threadIdx.x;
            if (grid->running->state == READY) swapcontext(&grid->scheduler, &grid->running->context);
        }
        bool agree = true;
        for (unsigned index = 0; index < blockDim.x; index++) {
            if (threads[index].state == READY) return has_ended = false, DONE;
            agree &= threads[index].state == threads[0].state;
        }
        if (!agree) return DIVERGED;
        if (threads[0].state == ENDED) return DONE;
        for (unsigned index = 0; index < blockDim.x; index++) threads[index].state = READY;
    }
}

// Gives each thread a stack, for `alive` blocks at a time.
static inline Status run_with_barriers(unsigned alive, size_t shared_bytes) {
    const size_t count = (size_t)alive * blockDim.x;
    char* const memory = (char*)malloc(count * (STACK_BYTES + sizeof(Thread)) + alive * shared_bytes);
    if (!memory) return NO_MEMORY;
    Thread* const threads = (Thread*)(memory + count * STACK_BYTES);
    char* const shared = (char*)(threads + count);
    Status status = DONE;
    for (unsigned first = 0; first < gridDim.x && status == DONE; first += alive) {
        memset(shared, 0xfe, alive * shared_bytes);
        for (size_t index = 0; index < count; index++) {
            ucontext_t& context = threads[index].context;
            getcontext(&context);
            context.uc_stack.ss_sp = memory + index * STACK_BYTES;
            context.uc_stack.ss_size = STACK_BYTES;
            makecontext(&context, [] { grid->call(grid->parameters), pause(ENDED); }, 0);
            threads[index].state = READY;
        }
        for (bool has_ended = false; !has_ended && status == DONE;) {
            has_ended = true;
            for (unsigned block = 0; block < alive && status == DONE; block++) {
                blockIdx.x = first + block;
                grid->shared = shared + block * shared_bytes;
                status = advance(threads + block * blockDim.x, has_ended);
            }
        }
    }
    free(memory);
    return status;
}

static inline Status run_without_barriers() {
    const bool reversed = is_reversed();
    for (unsigned block = 0; block < gridDim.x; block++) {
        blockIdx.x = reversed ? gridDim.x - 1 - block : block;
        for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++) grid->call(grid->parameters);
    }
    return DONE;
}

// Calls a kernel with copies of its parameters, as the driver does.
template <class... Taken> static inline void call(void (*)(), void (*kernel)(Taken...), void**, Taken... taken) {
    kernel(taken...);
}
template <class Next, class... Rest, class Kernel, class... Taken>
static inline void call(void (*)(Next, Rest...), Kernel kernel, void** parameters, Taken... taken) {
    Next next;
    memcpy((void*)&next, *parameters, sizeof next);
    call((void (*)(Rest...))nullptr, kernel, parameters + 1, taken..., next);
}

template <class... Parameters> static inline void sizes_of(void (*)(Parameters...), size_t* sizes, size_t room) {
    const size_t all[] = {sizeof(Parameters)..., 0};
    for (size_t index = 0; index <= sizeof...(Parameters) && index < room; index++) sizes[index] = all[index];
}

}  // namespace ulplab_host

#define __syncthreads() ulplab_host::pause(__LINE__)
static inline void __nanosleep(unsigned) { ulplab_host::pause(ulplab_host::READY); }
static inline void* shared_memory() { return ulplab_host::grid->shared; }

#define HOST_ENTRY(HAS_BARRIERS, ...)                                                                                \
    static constexpr auto ulplab_kernel = __VA_ARGS__;                                                               \
    extern "C" void ulplab_parameters(size_t* sizes, size_t room) { ulplab_host::sizes_of(ulplab_kernel, sizes, room); } \
    extern "C" int ulplab_launch(unsigned blocks, unsigned threads, unsigned shared, int cooperates, void** given) { \
        ulplab_host::Grid grid{[](void** given) { ulplab_host::call(ulplab_kernel, ulplab_kernel, given); }, given}; \
        ulplab_host::grid = &grid, gridDim = {blocks, 1, 1}, blockDim = {threads, 1, 1};                             \
        if constexpr (HAS_BARRIERS) return ulplab_host::run_with_barriers(cooperates ? blocks : 1, shared);          \
        return ulplab_host::run_without_barriers();                                                                  \
    }
