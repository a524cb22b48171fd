// What a spec's reference may say, on top of plain.cuh or oracle.cuh, and the loop over one step.
namespace ako_maths
{

constexpr int fp32 = DTYPE_FP32, fp16 = DTYPE_FP16, bf16 = DTYPE_BF16, fp8 = DTYPE_FP8,
              int8 = DTYPE_INT8;

// Every value in a reference is a long long or an ako_real.
AKO_INLINE ako_real ako_widen(const ako_real &value)
{
    return value;
}

template <class Integer, class = decltype(Integer() % 2)>
AKO_INLINE long long ako_widen(Integer value)
{
    return value;
}

template <class Value> AKO_INLINE auto ako_widen_term(const Value &value)
{
    if constexpr (ako_is_total<Value>)
        return value;
    else
        return ako_widen(value);
}

template <class... Values> constexpr bool ako_are_integers = false;
template <> constexpr bool ako_are_integers<long long> = true;
template <> constexpr bool ako_are_integers<long long, long long> = true;

template <int DTYPE> AKO_INLINE auto ako_load(const void *base, long long at)
{
    if constexpr (DTYPE >= DTYPE_INT4)
        return ako_load_integer(DTYPE, base, at);
    else
        return ako_loaded(ako_load_float(DTYPE, base, at));
}

// Notes that a row was read. Most are read many times, and a load is cheaper than a store.
AKO_INLINE void ako_mark(void *marks, long long row)
{
    if (!((unsigned char *)marks)[row])
        ((unsigned char *)marks)[row] = 1;
}

// A statement's value, as a later one reads it. A temporary has no dtype, and passes -1.
template <int DTYPE, class Value> AKO_INLINE auto ako_as_stored(Value value)
{
    if constexpr (DTYPE < 0 || (DTYPE > DTYPE_INT8 && ako_are_integers<Value>))
        return value;
    else
        return rounded(value, DTYPE);
}

template <class A, class B> AKO_INLINE auto ako_max(A a, B b)
{
    if constexpr (ako_are_integers<decltype(ako_widen(a)), decltype(ako_widen(b))>)
        return ako_widen(a) > ako_widen(b) ? ako_widen(a) : ako_widen(b);
    else
        return fmax(ako_real(a), ako_real(b));
}

template <class A, class B> AKO_INLINE auto ako_min(A a, B b)
{
    return -ako_max(-ako_widen(a), -ako_widen(b));
}

template <class Value> AKO_INLINE auto abs(Value value)
{
    if constexpr (ako_are_integers<decltype(ako_widen(value))>)
        return ako_max(value, -ako_widen(value));
    else
        return fabs(ako_real(value));
}

template <class X, class Low, class High> AKO_INLINE auto clamp(X x, Low low, High high)
{
    return ako_min(ako_max(x, low), high);
}

AKO_INLINE long long ceil_div(long long a, long long b)
{
    return a / b + (a % b != 0 && (a < 0) == (b < 0));
}

AKO_INLINE ako_real fmin(const ako_real &a, const ako_real &b)
{
    return ako_min(a, b);
}

AKO_INLINE ako_real fma(const ako_real &a, const ako_real &b, const ako_real &c)
{
    return a * b + c;
}

AKO_INLINE ako_real tan(const ako_real &x)
{
    return sin(x) / cos(x);
}

AKO_INLINE ako_real copysign(const ako_real &size, const ako_real &sign)
{
    return sign < 0 ? -fabs(size) : fabs(size);
}

AKO_INLINE ako_real sigmoid(const ako_real &x)
{
    return 1 / (1 + exp(-x));
}

template <class Team, class Term> AKO_INLINE auto ako_sum_over(Team team, long long n, Term term)
{
    if constexpr (ako_are_integers<decltype(term(0))>) {
        long long total = 0;
        for (long long i = team.rank(); i < n; i += team.size())
            total += term(i);
        return team.join(total, [](long long a, long long b) { return a + b; });
    } else {
        return ako_sum_reals(team, n, term);
    }
}

template <class Team, class Term> AKO_INLINE auto ako_max_over(Team team, long long n, Term term)
{
    using Value = decltype(term(0));
    Value most;
    if constexpr (ako_are_integers<Value>)
        most = -0x7fffffffffffffffLL;
    else
        most = -ako_infinity();
    for (long long i = team.rank(); i < n; i += team.size())
        most = ako_max(most, term(i));
    return team.join(most, [](Value a, Value b) { return ako_max(a, b); });
}

// The indices of one step. Its leading one may be cut down to one slice: of a power of two, or
// of as many as it has values.
template <int RANK> struct ako_space {
    long long extents[RANK], slice, slices;

    AKO_INLINE long long edge(long long which) const
    {
        return slices == extents[0] ? which : extents[0] * which >> (63 - __clzll(slices));
    }

    template <class... Indices> AKO_INLINE long long flat(long long lead, Indices... others) const
    {
        long long at = slices == 1 ? lead : lead - edge(slice);
        [[maybe_unused]] int dimension = 0;
        ((at = at * extents[++dimension] + others), ...);
        return at;
    }
};

// Calls store(flat index, indices, formula(team, indices)) over a space, a team to each element.
// The whole grid shares the space, or else this block has it to itself.
template <class Team, bool WHOLE_GRID, int RANK, class Formula, class Store>
AKO_INLINE void ako_each(const ako_space<RANK> &space, Formula formula, Store store)
{
    Team team;
    long long first = space.edge(space.slice), count = space.edge(space.slice + 1) - first;
    for (int dimension = 1; dimension < RANK; dimension++)
        count *= space.extents[dimension];
    long long teams = blockDim.y * (blockDim.x / team.size());
    long long own = (threadIdx.y * blockDim.x + threadIdx.x) / team.size();
    for (long long flat = WHOLE_GRID ? blockIdx.x * teams + own : own; flat < count;
         flat += WHOLE_GRID ? gridDim.x * teams : teams) {
        long long at[RANK], rest = flat;
#pragma unroll
        for (int dimension = RANK - 1; dimension > 0; dimension--) {
            at[dimension] = rest % space.extents[dimension];
            rest /= space.extents[dimension];
        }
        at[0] = first + rest;
        auto value = ako_evaluate(team, [&] { return formula(team, at); });
        if (team.rank() == 0)
            store(flat, at, value);
    }
    if (!WHOLE_GRID)
        __syncthreads();
}

} // namespace ako_maths
