// Comparisons of numbers with errors, and what follows when one may go either way. Follows
// oracle_sum.cuh.
namespace ako_maths
{

// A thread's state: how ako_evaluate wants open comparisons to go, and what it has met since.
enum { AKO_AS_COMPUTED, AKO_ALL_FALSE, AKO_ALL_TRUE, AKO_WAS_OPEN = 4, AKO_WAS_UNKNOWN = 8 };

AKO_INLINE unsigned char &ako_open_state()
{
    __shared__ unsigned char states[512];
    return states[threadIdx.y * blockDim.x + threadIdx.x];
}

// Two results that agree in all of fp64's bits come from the same inputs, so a kernel's errors are
// alike in both. That cannot be said of a round number, at which a function may have saturated.
AKO_INLINE bool ako_are_twins(const ako_real &a, const ako_real &b)
{
    return a.value == b.value && ::fabs(a.value) >= ako_smallest_normal &&
           ::fabs(a.value - (float)a.value) > ::fabs(a.value) * 0x1p-40 &&
           ::fabs(a.error() - b.error()) <= a.error() * 0x1p-10;
}

AKO_INLINE bool ako_decide(const ako_real &a, const ako_real &b, bool outcome)
{
    double error = a.error() + b.error();
    if (!(error > 0 && ::fabs(a.value - b.value) <= error) || ako_are_twins(a, b))
        return outcome;
    int wanted = (ako_open_state() |= AKO_WAS_OPEN) % AKO_WAS_OPEN;
    return wanted == AKO_AS_COMPUTED ? outcome : wanted == AKO_ALL_TRUE;
}

#define AKO_COMPARISON(op)                                                                         \
    AKO_INLINE bool operator op(const ako_real &a, const ako_real &b)                              \
    {                                                                                              \
        return ako_decide(a, b, a.value op b.value);                                               \
    }
AKO_COMPARISON(<)
AKO_COMPARISON(<=)
AKO_COMPARISON(>)
AKO_COMPARISON(>=)
AKO_COMPARISON(==)
AKO_COMPARISON(!=)

// An integer statement's value, and how far open comparisons can take it.
struct ako_whole {
    long long value;
    double low, high;
};

AKO_INLINE ako_whole ako_outcome(long long value)
{
    return {value, (double)value, (double)value};
}

template <class Real> AKO_INLINE Real ako_outcome(const Real &value)
{
    return value;
}

AKO_INLINE ako_whole ako_either(const ako_whole &a, const ako_whole &b)
{
    return {a.value, ::fmin(a.low, b.low), ::fmax(a.high, b.high)};
}

AKO_INLINE ako_real ako_either(const ako_real &a, const ako_real &b)
{
    double drift = ::fmax(a.drift, b.drift), noise = ::fmax(a.noise, b.noise);
    if (a.value == b.value)
        return {a.value, drift, noise};
    double low = ::fmin(a.value - a.drift, b.value - b.drift);
    double high = ::fmax(a.value + a.drift, b.value + b.drift);
    if (!ako_is_finite(a.value - b.value) || !ako_is_finite(high - low))
        return {0, ako_infinity(), 0};
    return {(low + high) / 2, (high - low) / 2, noise};
}

AKO_INLINE ako_total ako_either(const ako_total &a, const ako_total &b)
{
    return {ako_either(ako_real(a), ako_real(b)),
            {::fmax(a.terms.count, b.terms.count), ::fmax(a.terms.size, b.terms.size), 0}};
}

AKO_INLINE void ako_forget(ako_whole &x)
{
    x.low = -ako_infinity();
    x.high = ako_infinity();
}

AKO_INLINE void ako_forget(ako_real &x)
{
    x = {0, ako_infinity(), 0};
}

// Evaluates a formula. If it meets open comparisons, the result also admits that all fail and that
// all hold. If it reads an integer that they have left in doubt, the result admits anything.
template <class Team, class Formula> AKO_INLINE auto ako_evaluate(Team team, Formula formula)
{
    if (!AKO_COMPARES)
        return ako_outcome(formula());
    decltype(ako_outcome(formula())) result = {};
#pragma unroll 1
    for (int wanted = AKO_AS_COMPUTED; wanted <= AKO_ALL_TRUE; wanted++) {
        ako_open_state() = wanted;
        auto next = ako_outcome(formula());
        result = wanted == AKO_AS_COMPUTED ? next : ako_either(result, next);
        int met = team.join((int)ako_open_state(), [](int a, int b) { return a | b; });
        if (met & AKO_WAS_UNKNOWN)
            ako_forget(result);
        if (met & AKO_WAS_UNKNOWN || !(met & AKO_WAS_OPEN))
            break;
    }
    return result;
}

// An output's value. Unless it is exact, a kernel may take a step or two more to reach it, as
// 1 + tanh(x) does by way of exp.
AKO_INLINE ako_real ako_expect(const ako_real &x)
{
    return {x.value, x.drift > 0 ? x.drift + 4 * ako_u * ::fabs(x.value) : 0, x.noise};
}

// An integer that is stored as it is has no error, whatever its size.

AKO_INLINE ako_real ako_expect(const ako_whole &x)
{
    return ako_either(ako_real(x.low, 0, 0), ako_real(x.high, 0, 0));
}

struct alignas(sizeof(expected)) ako_kept_whole {
    long long value;
    bool in_doubt;
};

AKO_INLINE void ako_keep(void *memory, long long at, const ako_whole &x)
{
    ((ako_kept_whole *)memory)[at] = {x.value, x.low != x.high};
}

AKO_INLINE long long ako_recall(const void *memory, long long at, long long)
{
    ako_kept_whole kept = ((const ako_kept_whole *)memory)[at];
    if (AKO_COMPARES && kept.in_doubt)
        ako_open_state() |= AKO_WAS_OPEN | AKO_WAS_UNKNOWN;
    return kept.value;
}

} // namespace ako_maths
