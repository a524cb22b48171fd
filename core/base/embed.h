#pragma once

/* Defines `name` as the NUL-terminated text of a file. `path` is relative to the repository. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection");       \
    extern const char name[] /* NOLINT(bugprone-macro-parentheses) */                              \
        __attribute__((visibility("hidden")))
