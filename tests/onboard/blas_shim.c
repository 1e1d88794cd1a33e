/* An sgemm with a planted fault, for LD_PRELOAD.
   STALE:  like OpenBLAS 0.3.8, it clears a wide output by multiplying what the last call left by 0.
   FINITE: it drops the last term of every sum. */
static float left_over;

void sgemm_(const char* trans_a, const char* trans_b, const int* m, const int* n, const int* k,
            const float* alpha, const float* a, const int* lda, const float* b, const int* ldb,
            const float* beta, float* c, const int* ldc) {
  const int plain_a = (*trans_a | 32) == 'n', plain_b = (*trans_b | 32) == 'n';
  int terms = *k;
  float cleared = 0;
#ifdef STALE
  if (*m >= 32) cleared = left_over * 0;
#endif
#ifdef FINITE
  terms -= 1;
#endif
  for (int column = 0; column < *n; ++column) {
    for (int row = 0; row < *m; ++row) {
      float sum = 0, *out = &c[row + column * *ldc];
      for (int i = 0; i < terms; ++i) {
        sum += (plain_a ? a[row + i * *lda] : a[i + row * *lda]) *
               (plain_b ? b[i + column * *ldb] : b[column + i * *ldb]);
      }
      *out = *alpha * sum + (*beta == 0 ? cleared : *beta * *out);
      left_over = sum;
    }
  }
}
