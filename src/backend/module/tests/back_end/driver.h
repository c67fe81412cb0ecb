// What a `test` for loader.c needs, since it may have no C library.

#include <stdarg.h>
#include <stddef.h>

typedef unsigned long long word;
typedef void report_function(word);

#ifndef __linux__
int _fltused;

void *memcpy(void *to, const void *from, size_t size) {
    while (size--) ((volatile char *)to)[size] = ((char *)from)[size];
    return to;
}

void *memset(void *to, int byte, size_t size) {
    while (size--) ((volatile char *)to)[size] = byte;
    return to;
}
#endif
