// Spells a kernel's parameter kinds (see plan/plan.h) in a mangled name, which NVRTC reports.
#ifdef __CUDACC_RTC__
template <class Type, bool = __is_enum(Type)> struct ako_kind {
    static constexpr char letter = sizeof(Type) == 128 && alignof(Type) >= 64 ? 'm' : '?';
};
template <class Type> struct ako_kind<Type, true> : ako_kind<__underlying_type(Type)> {
};
template <class Type> struct ako_kind<Type *, false> {
    static constexpr char letter = 'p';
};
template <class Type> struct ako_kind<Type *__restrict__, false> : ako_kind<Type *> {
};
#define AKO_KIND(Type, value)                                                                      \
    template <> struct ako_kind<Type, false> {                                                     \
        static constexpr char letter = value;                                                      \
    }
AKO_KIND(float, 'f');
AKO_KIND(double, 'd');
AKO_KIND(bool, 'b');
AKO_KIND(char, char(-1) < 0 ? 'c' : 'C');
AKO_KIND(signed char, 'c');
AKO_KIND(short, 'h');
AKO_KIND(int, 'i');
AKO_KIND(long, 'l');
AKO_KIND(long long, 'l');
AKO_KIND(unsigned char, 'C');
AKO_KIND(unsigned short, 'H');
AKO_KIND(unsigned, 'I');
AKO_KIND(unsigned long, 'L');
AKO_KIND(unsigned long long, 'L');
#undef AKO_KIND

template <char...> struct ako_letters {
};
template <class... Types>
__device__ ako_letters<ako_kind<Types>::letter...> ako_kinds_of(void (*)(Types...));
template <class Letters> __device__ char ako_kinds;
#endif
