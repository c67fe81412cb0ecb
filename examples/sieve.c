// ingot compile -o sieve.o examples/sieve.ssa && cc examples/sieve.c sieve.o && ./a.out
#include <stdint.h>
#include <stdio.h>

int64_t count_primes(int64_t limit);

int main(void) {
    for (int64_t limit = 10; limit <= 1000000; limit *= 10)
        printf("%lld primes below %lld\n", (long long)count_primes(limit), (long long)limit);
}
