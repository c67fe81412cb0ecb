// ingot compile -o machine.o examples/stack_machine.ssa && cc -pthread examples/stack_machine.c machine.o && ./a.out
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

extern _Thread_local int64_t steps;
extern const int8_t sample[];
int64_t run(const int8_t *code);

static void *run_and_count(void *code) {
    long long result = run(code);
    printf("%lld after %lld steps on this thread\n", result, (long long)steps);
    return NULL;
}

int main(void) {
    static int8_t sum[] = {1, 100, 1, -1, 2, 0, 4, 0};
    pthread_t thread;
    run_and_count((void *)sample);
    pthread_create(&thread, NULL, run_and_count, sum);
    pthread_join(thread, NULL);
    run_and_count(sum);
}
