void sgemm_(const char *, const char *, int *, int *, int *, float *, float *, int *, float *, int *,
            float *, float *, int *);
char *openblas_get_config(void);

// With beta 0, the NaN that the result starts as must not show.
int product(void) {
  float a[] = {2, 3}, b[] = {6, 10}, result = __builtin_nanf(""), alpha = 1, beta = 0;
  int one = 1, two = 2;
  sgemm_("N", "N", &one, &one, &two, &alpha, a, &one, b, &two, &beta, &result, &one);
  return result;
}

char *blas_name(void) { return openblas_get_config(); }
