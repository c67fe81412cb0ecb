// A Linux program that calls `test`, and prints each number that it reports. With MACH_O or PE defined, `test` is the
// entry of a program for that system, which imports nothing and is put at the addresses that it was linked for.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef PE
#define ABI __attribute__((ms_abi))
#else
#define ABI
#endif

typedef ABI void report_function(uint64_t), test_function(report_function *);

#if defined MACH_O || defined PE
#define FIELD(bits, at) (*(uint##bits##_t *)(at))

static char *read_program(void) {
    FILE *file = fopen("program", "rb");
    fseek(file, 0, SEEK_END);
    size_t size = ftell(file);
    return mmap(0, size, PROT_READ, MAP_PRIVATE, fileno(file), 0);
}

static void place(uint64_t address, size_t size, const char *contents, size_t contents_size) {
    int access = PROT_READ | PROT_WRITE | PROT_EXEC;
    char *start = mmap((void *)address, size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start != (char *)address) abort();
    memcpy(start, contents, contents_size);
}
#endif

#if defined MACH_O
static test_function *load(void) {
    const uint32_t segment = 0x19, entry = 0x80000028;
    char *file = read_program(), *command = file + 32;
    uint64_t header = 0, entry_offset = 0;
    for (uint32_t left = FIELD(32, file + 16); left > 0; left--, command += FIELD(32, command + 4)) {
        if (FIELD(32, command) == entry) entry_offset = FIELD(64, command + 8);
        if (FIELD(32, command) != segment || FIELD(64, command + 24) == 0) continue;
        if (header == 0) header = FIELD(64, command + 24);
        place(FIELD(64, command + 24), FIELD(64, command + 32), file + FIELD(64, command + 40), FIELD(64, command + 48));
    }
    return (test_function *)(header + entry_offset);
}
#elif defined PE
static test_function *load(void) {
    char *file = read_program(), *header = file + FIELD(32, file + 60) + 4, *optional = header + 20;
    char *section = optional + FIELD(16, header + 16);
    uint64_t base = FIELD(64, optional + 24);
    for (uint16_t left = FIELD(16, header + 2); left > 0; left--, section += 40) {
        place(base + FIELD(32, section + 12), FIELD(32, section + 8), file + FIELD(32, section + 20), FIELD(32, section + 16));
    }
    return (test_function *)(base + FIELD(32, optional + 16));
}
#else
test_function test;

static test_function *load(void) { return test; }
#endif

static ABI void report(uint64_t number) { printf("%llu\n", (unsigned long long)number); }

int main(void) { load()(report); }
