// Stands in for <type_traits>. libcu++'s takes longer to compile than most kernels, so the first
// attempt has only the commonest traits, and a kernel that needs another is compiled again.
#ifndef AKO_LEAN
#include <cuda/std/type_traits>
namespace std
{
using namespace ::cuda::std;
}
#elif !defined(AKO_TRAITS)
#define AKO_TRAITS
namespace std
{
template <class Type, Type given> struct integral_constant {
    using value_type = Type;
    using type = integral_constant;
    static constexpr Type value = given;
    __device__ constexpr operator Type() const noexcept { return given; }
    __device__ constexpr Type operator()() const noexcept { return given; }
};
template <bool given> using bool_constant = integral_constant<bool, given>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <class, class> constexpr bool is_same_v = false;
template <class Type> constexpr bool is_same_v<Type, Type> = true;
template <class One, class Other> struct is_same : bool_constant<is_same_v<One, Other>> {
};

template <bool, class = void> struct enable_if {
};
template <class Type> struct enable_if<true, Type> {
    using type = Type;
};
template <bool holds, class Type = void> using enable_if_t = typename enable_if<holds, Type>::type;

template <bool, class Then, class> struct conditional {
    using type = Then;
};
template <class Then, class Else> struct conditional<false, Then, Else> {
    using type = Else;
};
template <bool holds, class Then, class Else>
using conditional_t = typename conditional<holds, Then, Else>::type;
} // namespace std
#endif
