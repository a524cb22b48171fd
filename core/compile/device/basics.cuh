// Stands in for <stddef.h>, <stdio.h>, <string.h> and their kin, whose contents NVRTC has built in.
#ifndef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))
#endif
namespace std
{
using ::memcpy, ::memset, ::printf, ::ptrdiff_t, ::size_t;
}
