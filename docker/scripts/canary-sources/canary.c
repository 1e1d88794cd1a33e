/* What differs between x86 and arm64 if a compiler is mixed up: char, long double, NEON, libc. */
#include <arm_neon.h>
#include <limits.h>
#include <math.h>
#include <sys/stat.h>

const int lowest_char = CHAR_MIN;
const long double third = 1.0L / 3;
const unsigned long stat_size = sizeof(struct stat);

float32x4_t square_and_add(float32x4_t x, float32x4_t y) { return vfmaq_f32(y, x, x); }

void softplus(float *values, int count) {
#pragma omp parallel for
  for (int i = 0; i < count; i++) values[i] = log1pf(expf(values[i]));
}
