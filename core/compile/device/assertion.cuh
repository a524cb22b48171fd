// NVRTC's assert names the file, which would make a binary depend on where its source lies.
#if defined(__CUDACC_RTC__) && !defined(NDEBUG)
#undef assert
#define assert(holds)                                                                              \
    ((holds) ? (void)0 : __assertfail(#holds, "", __LINE__, __PRETTY_FUNCTION__, 1))
#endif
