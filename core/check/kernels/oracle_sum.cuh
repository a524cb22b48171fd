// The error of a sum, in any order and grouping. Follows oracle.cuh.
namespace ako_maths
{

// What adding `count` non-zero terms in any order can cost, from the sum of their sizes.
AKO_INLINE double ako_summing_error(double count, double size, double swallowed)
{
    return count > 1 ? 2 * ::sqrt(count) * ako_u * size + swallowed : 0;
}

// The terms of a sum, those of the sums inside it included: a kernel may add all to one total.
struct ako_terms {
    double count = 0, size = 0;   // of those that are not zero
    double grid = ako_infinity(); // all are whole multiples of this; 0 if one is not exact

    AKO_INLINE ako_terms operator+(const ako_terms &other) const
    {
        bool in_step = (__double_as_longlong(grid) ^ __double_as_longlong(other.grid)) << 12 == 0;
        return {count + other.count, size + other.size,
                in_step || count == 0 || other.count == 0 ? ::fmin(grid, other.grid) : 0};
    }
    AKO_INLINE ako_terms scaled(double factor) const
    {
        bool remain = count > 0 && factor != 0 && ako_is_finite(factor);
        return remain ? ako_terms{count, size * ::fabs(factor), grid * ::fabs(factor)}
                      : ako_terms{};
    }
    // Whether fp32 can hold every partial sum.
    AKO_INLINE bool add_exactly() const { return size * ako_u < grid; }
    // What they can lose when they are added to a running total as large as `total`.
    AKO_INLINE double swallowed_by(double total) const
    {
        return ::fmin(size, count * ako_u * ::fabs(total));
    }
};

AKO_INLINE double ako_lowest_bit(double size)
{
    long long bits = __double_as_longlong(size);
    return bits << 12 == 0 ? size : size - __longlong_as_double(bits & (bits - 1));
}

AKO_INLINE ako_terms ako_terms_of(const ako_real &term)
{
    double size = ::fabs(term.value);
    return {(double)(size != 0), size,
            term.error() != 0 ? 0
            : size == 0       ? ako_infinity()
                              : ako_lowest_bit(size)};
}

// A sum, for as long as it is only added to and scaled.
struct ako_total : ako_real {
    ako_terms terms;

    ako_total() = default;
    // For `condition ? sum(...) : 0`.
    template <class Plain, class = decltype(static_cast<double>(Plain()))>
    AKO_INLINE ako_total(Plain plain) : ako_real(plain), terms(ako_terms_of(plain))
    {
    }
    AKO_INLINE ako_total(const ako_real &real, const ako_terms &its_terms)
        : ako_real(real), terms(its_terms)
    {
    }
};

template <> constexpr bool ako_is_total<ako_total> = true;

template <class Value> AKO_INLINE ako_total ako_as_total(const Value &value)
{
    if constexpr (ako_is_total<Value>)
        return value;
    else
        return {value, ako_terms_of(value)};
}

template <bool> struct ako_only_if;
template <> struct ako_only_if<true> {
    using total = ako_total;
};
template <class A, class B = A>
using ako_total_of = typename ako_only_if<ako_is_total<A> || ako_is_total<B>>::total;

// What is added to a sum, such as a bias, may be where its running total starts.
template <class A, class B> AKO_INLINE ako_total_of<A, B> operator+(const A &a, const B &b)
{
    ako_total left = ako_as_total(a), right = ako_as_total(b);
    ako_real both = ako_real(left) + ako_real(right);
    if (ako_is_finite(both.value))
        both.drift += (ako_is_total<A> ? left.terms.swallowed_by(right.value) : 0) +
                      (ako_is_total<B> ? right.terms.swallowed_by(left.value) : 0);
    return {both, left.terms + right.terms};
}

template <class A> AKO_INLINE ako_total_of<A> operator-(const A &a)
{
    return {-ako_real(a), a.terms};
}

template <class A, class B> AKO_INLINE ako_total_of<A, B> operator-(const A &a, const B &b)
{
    if constexpr (ako_is_total<B>)
        return a + -b;
    else
        return a + -ako_real(b);
}

template <class A, class B> AKO_INLINE ako_total_of<A, B> operator*(const A &a, const B &b)
{
    ako_real left = a, right = b, product = left * right;
    if constexpr (!ako_is_total<B>)
        return {product, a.terms.scaled(right.value)};
    else if constexpr (!ako_is_total<A>)
        return {product, b.terms.scaled(left.value)};
    else
        return ako_as_total(product);
}

template <class A, class B> AKO_INLINE ako_total_of<A> operator/(const A &a, const B &b)
{
    return {ako_real(a) / ako_real(b), a.terms.scaled(1 / ako_real(b).value)};
}

template <class A> AKO_INLINE ako_total_of<A> may_round(const A &a, int dtype = AKO_DTYPE)
{
    return {may_round(ako_real(a), dtype), a.terms};
}

// What a reference calls may_round. If it `rounds`, the value is that of a kernel that does.
struct ako_may_round {
    bool rounds;

    template <class Value> AKO_INLINE auto operator()(const Value &x, int dtype = AKO_DTYPE) const
    {
        auto result = may_round(x, dtype);
        result.value = rounds ? ako_round_to(ako_format_of(dtype), result.value) : result.value;
        return result;
    }
};

// What a running total can lose of the terms. That is nothing where they add exactly, unless a
// kernel keeps a running mean; and that loses nothing either if it never strays for long, because
// each term is the mean or is made up for by its neighbour. A few terms can be so by chance.
template <class Team, class Term>
AKO_INLINE double ako_swallowed(Team team, long long n, Term term, const ako_total &all)
{
    struct tally {
        double swallowed;
        long long loses;
    } found = {0, all.terms.count < 16 || !all.terms.add_exactly()};
    auto is_level = [&](double value, const ako_terms &terms) {
        return ::fabs(value * all.terms.count - all.value * terms.count) <=
               terms.size * all.terms.count * 0x1p-45;
    };
    for (long long i = team.rank(); i < n; i += team.size()) {
        ako_total t = ako_as_total(term(i));
        found.swallowed += t.terms.swallowed_by(all.value);
        if (!found.loses && !is_level(t.value, t.terms)) {
            ako_total other = ako_as_total(term((i ^ 1) < n ? i ^ 1 : i));
            found.loses = !is_level(t.value + other.value, t.terms + other.terms);
        }
    }
    found = team.join(found, [](const tally &a, const tally &b) {
        return tally{a.swallowed + b.swallowed, a.loses | b.loses};
    });
    return found.loses ? found.swallowed : 0;
}

template <class Team, class Term>
AKO_INLINE ako_total ako_sum_reals(Team team, long long n, Term term)
{
    if (n <= 0)
        return 0;
    auto add = [](const ako_total &a, const ako_total &b) {
        return ako_total({a.value + b.value, a.drift + b.drift, a.noise + b.noise},
                         a.terms + b.terms);
    };
    ako_total all = 0;
    for (long long i = team.rank(); i < n; i += team.size())
        all = add(all, ako_as_total(term(i)));
    all = team.join(all, add);
    double swallowed = all.terms.count > 1 ? ako_swallowed(team, n, term, all) : 0;
    all.drift += n > 1 ? ako_summing_error(all.terms.count, all.terms.size, swallowed) : 0;
    return {ako_finish(all.value, all.drift, all.noise, 0), all.terms};
}

AKO_INLINE void ako_keep(void *memory, long long at, const ako_total &x)
{
    kept_total *kept = (kept_total *)memory + at;
    ako_keep(&kept->sum, 0, ako_real(x));
    kept->count = (float)x.terms.count;
    kept->size = (float)x.terms.size;
    kept->grid = (float)x.terms.grid;
}

AKO_INLINE ako_total ako_recall(const void *memory, long long at, const ako_total &)
{
    const kept_total *kept = (const kept_total *)memory + at;
    return {ako_recall(&kept->sum, 0, ako_real()), {kept->count, kept->size, kept->grid}};
}

} // namespace ako_maths
