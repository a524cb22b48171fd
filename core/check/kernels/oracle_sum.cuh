// The error of a sum, in any order. Follows oracle.cuh.
namespace ako_maths
{

// What adding `count` non-zero terms in any order can cost, from the sum of their sizes.
AKO_INLINE double ako_summing_error(double count, double size, double swallowed)
{
    return count > 1 ? 2 * ::sqrt(count) * ako_u * size + swallowed : 0;
}

// A sum, until anything but an addition is done to it.
struct ako_total : ako_real {
    double terms = 0, size = 0; // how many are not zero, inner sums' included, and their sizes

    // For `condition ? sum(...) : 0`.
    template <class Plain, class = decltype(static_cast<double>(Plain()))>
    AKO_INLINE ako_total(Plain plain) : ako_real(plain)
    {
    }
    AKO_INLINE ako_total(const ako_real &real, double all_terms, double all_sizes)
        : ako_real(real), terms(all_terms), size(all_sizes)
    {
    }
};

template <> constexpr bool ako_is_total<ako_total> = true;

template <class Value> AKO_INLINE ako_total ako_as_total(const Value &value)
{
    if constexpr (ako_is_total<Value>) {
        return value;
    } else {
        ako_real real = value;
        return {real, (double)(real.value != 0), ::fabs(real.value)};
    }
}

// What each term can lose when it is added to a running total that starts at `start`.
template <class Value> AKO_INLINE double ako_carried(const Value &terms, const ako_real &start)
{
    if constexpr (ako_is_total<Value>)
        return ::fmin(terms.size, terms.terms * ako_u * ::fabs(start.value));
    else
        return 0;
}

template <bool> struct ako_only_if;
template <> struct ako_only_if<true> {
    using total = ako_total;
};
template <class A, class B>
using ako_total_of = typename ako_only_if<ako_is_total<A> || ako_is_total<B>>::total;

// What is added to a sum, such as a bias, may be where its running total starts.
template <class A, class B> AKO_INLINE ako_total_of<A, B> operator+(const A &a, const B &b)
{
    ako_total left = ako_as_total(a), right = ako_as_total(b);
    ako_real both = ako_real(left) + ako_real(right);
    both.drift += ako_is_finite(both.value) ? ako_carried(a, right) + ako_carried(b, left) : 0;
    return {both, left.terms + right.terms, left.size + right.size};
}

template <class A, class B> AKO_INLINE ako_total_of<A, B> operator-(const A &a, const B &b)
{
    if constexpr (ako_is_total<B>)
        return a + ako_total(-b, b.terms, b.size);
    else
        return a + -ako_real(b);
}

template <class Team, class Term>
AKO_INLINE ako_total ako_sum_reals(Team team, long long n, Term term)
{
    if (n <= 0)
        return ako_as_total(0);
    struct totals {
        double value, drift, noise, size, count, terms, sizes;
    } all = {};
    for (long long i = team.rank(); i < n; i += team.size()) {
        ako_total t = ako_as_total(term(i));
        all = {all.value + t.value,        all.drift + t.drift,        all.noise + t.noise,
               all.size + ::fabs(t.value), all.count + (t.value != 0), all.terms + t.terms,
               all.sizes + t.size};
    }
    all = team.join(all, [](const totals &a, const totals &b) {
        return totals{a.value + b.value, a.drift + b.drift, a.noise + b.noise, a.size + b.size,
                      a.count + b.count, a.terms + b.terms, a.sizes + b.sizes};
    });
    if (all.count > 1) {
        // What a running sum can swallow of each term: nothing, if all are exact and on a grid that
        // every partial sum can hold. This pass needs the terms' values alone.
        double most = ako_u * ::fabs(all.value), swallowed = 0;
        double per_ulp = ako_power_of_two(-ako_ulp_exponent(ako_format_of(DTYPE_FP32), all.size));
        int rounds = all.drift + all.noise != 0;
        for (long long i = team.rank(); i < n; i += team.size()) {
            double size = ::fabs(term(i).value);
            swallowed += size < most ? size : most;
            rounds = rounds || ::rint(size * per_ulp) != size * per_ulp;
        }
        swallowed = team.join(rounds, [](int a, int b) { return a | b; })
                        ? team.join(swallowed, [](double a, double b) { return a + b; })
                        : 0;
        all.drift += ako_summing_error(all.count, all.size, swallowed);
    }
    return {ako_finish(all.value, all.drift, all.noise, 0), all.terms, all.sizes};
}

} // namespace ako_maths
