// ingot compile -o geometry.o examples/geometry.ssa && cc examples/geometry.c geometry.o && ./a.out
#include <stdint.h>
#include <stdio.h>

struct point { double x, y; };
struct bounds { struct point low, high; };
struct hit { int32_t index; float distance; };

double distance(struct point a, struct point b);
struct point translate(struct point p, double by);
struct bounds enclose(const struct point *points, int64_t count);
struct hit nearest(const struct point *points, int32_t count, struct point target);

void report(const char *what, struct point p) { printf("%s (%g, %g)\n", what, p.x, p.y); }

int main(void) {
    struct point points[] = {{1, 2}, {4, 6}, {-3, 0.5}, {2.5, -7}};
    printf("distance %g\n", distance(points[0], points[1]));
    report("returned", translate(points[0], 0.25));
    report("original", points[0]);
    struct bounds box = enclose(points, 4);
    report("low", box.low);
    report("high", box.high);
    struct hit hit = nearest(points, 4, (struct point){-3, 3});
    printf("nearest is %d, at %g\n", hit.index, hit.distance);
}
