/* Neighbouring elements of T that move in one instruction, and arithmetic on them. */
#pragma once
#ifdef AKO_CPU
#include <string.h>
#else
struct __half;
#endif

/* Elements in the widest access, which is 16 bytes. */
constexpr int full_pack = 16 / sizeof(T);

template <bool First, class A, class B> struct Choose {
    using Type = A;
};
template <class A, class B> struct Choose<false, A, B> {
    using Type = B;
};

template <class To, class From> __device__ __forceinline__ To same_bits(const From &from)
{
    static_assert(sizeof(To) == sizeof(From), "the sizes must agree");
    To to;
    memcpy((void *)&to, &from, sizeof to);
    return to;
}

/* One element in a register. Each operation rounds its result to E. */
template <class E> struct Single {
    E value;

    __device__ static Single of(float value, float) { return {E(value)}; }
    __device__ float operator[](int) const { return float(value); }
    __device__ Single operator*(Single other) const { return {E((*this)[0] * other[0])}; }
    __device__ Single operator+(Single other) const { return {E((*this)[0] + other[0])}; }
    __device__ Single larger(Single other) const { return {E(fmaxf((*this)[0], other[0]))}; }
};

/* Two 16-bit elements in a register, with the same operations. */
#ifdef AKO_CPU
template <class E> struct Pair {
    Single<E> low, high;

    static Pair of(float low, float high) { return {{E(low)}, {E(high)}}; }
    float operator[](int half) const { return half ? high[0] : low[0]; }
    Pair operator*(Pair other) const { return {low * other.low, high * other.high}; }
    Pair operator+(Pair other) const { return {low + other.low, high + other.high}; }
    Pair larger(Pair other) const { return {low.larger(other.low), high.larger(other.high)}; }
};
#else
template <class E> constexpr bool is_fp16 = false;
template <> constexpr bool is_fp16<__half> = true;

#define PAIR_INSTRUCTION(name, operands, ...)                                                      \
    Pair result;                                                                                   \
    if constexpr (is_fp16<E>)                                                                      \
        asm(name ".f16x2" operands : "=r"(result.bits) : __VA_ARGS__);                             \
    else                                                                                           \
        asm(name ".bf16x2" operands : "=r"(result.bits) : __VA_ARGS__);                            \
    return result

template <class E> struct Pair {
    unsigned bits;

    __device__ static Pair of(float low, float high)
    {
        PAIR_INSTRUCTION("cvt.rn", ".f32 %0, %1, %2;", "f"(high), "f"(low));
    }
    __device__ float operator[](int half) const
    {
        if constexpr (is_fp16<E>)
            return float(same_bits<E>((unsigned short)(half ? bits >> 16 : bits)));
        else
            return __uint_as_float(half ? bits & 0xffff0000u : bits << 16);
    }
    /* sm_80 has no packed bf16 product or sum, so both are a multiply-add, with -0 or with 1. */
    __device__ Pair multiply_add(unsigned factor, unsigned term) const
    {
        PAIR_INSTRUCTION("fma.rn", " %0, %1, %2, %3;", "r"(bits), "r"(factor), "r"(term));
    }
    __device__ Pair operator*(Pair other) const { return multiply_add(other.bits, 0x80008000u); }
    __device__ Pair operator+(Pair other) const
    {
        return multiply_add(is_fp16<E> ? 0x3c003c00u : 0x3f803f80u, other.bits);
    }
    __device__ Pair larger(Pair other) const
    {
        PAIR_INSTRUCTION("max", " %0, %1, %2;", "r"(bits), "r"(other.bits));
    }
};
#undef PAIR_INSTRUCTION
#endif

template <int Count, class E = T> struct alignas(Count * sizeof(E)) Pack {
    static constexpr int per_word = sizeof(E) == 2 && Count > 1 ? 2 : 1;
    static constexpr int word_count = Count / per_word;
    using Word = typename Choose<per_word == 2, Pair<E>, Single<E>>::Type;
    Word words[word_count];

    __device__ float operator[](int i) const { return words[i / per_word][i % per_word]; }

    template <class F> __device__ __forceinline__ static Pack of_words(F word)
    {
        Pack pack;
#pragma unroll
        for (int i = 0; i < word_count; i++)
            pack.words[i] = word(i);
        return pack;
    }
    /* Rounds element(0), element(1), ... to E. */
    template <class F> __device__ __forceinline__ static Pack of(F element)
    {
        return of_words([&](int i) {
            return Word::of(element(i * per_word), per_word == 2 ? element(2 * i + 1) : 0.0f);
        });
    }
    template <class F> __device__ __forceinline__ Pack map(F function) const
    {
        return of([&](int i) { return function((*this)[i]); });
    }
    __device__ Pack operator*(const Pack &other) const
    {
        return of_words([&](int i) { return words[i] * other.words[i]; });
    }
    __device__ Pack operator+(const Pack &other) const
    {
        return of_words([&](int i) { return words[i] + other.words[i]; });
    }
    /* The fp32 sum of term(element), in two chains that can overlap. */
    template <class F> __device__ __forceinline__ float sum(F term) const
    {
        float chains[2] = {-0.0f, -0.0f};
#pragma unroll
        for (int i = 0; i < Count; i++)
            chains[i % 2] += term((*this)[i]);
        return chains[0] + chains[1];
    }
    __device__ float largest() const
    {
        Word top = words[0];
#pragma unroll
        for (int i = 1; i < word_count; i++)
            top = top.larger(words[i]);
        return per_word == 2 ? fmaxf(top[0], top[1]) : top[0];
    }
};
