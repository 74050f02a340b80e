/* What BLAS promises beyond Netlib's tests, and what the library promises of its threads.
 * It prints how many threads the library started, and how a long sum was rounded. */

#define _DEFAULT_SOURCE
#include <dirent.h>
#include <math.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { ROWS = 101, PLAIN = 111, TRANSPOSED = 112, SIDE = 200, DEPTH = 40000 };

void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int,
                 double, double *, int);
void cblas_sgemv(int, int, int, int, float, const float *, int, const float *, int, float, float *,
                 int);

#ifdef HANDLER
void xerbla_(const char *name, const int *place, size_t length) {
  fprintf(stderr, "handled %.*s%d\n", (int)length, name, *place);
}
#endif

static void factors_of_zero_keep_operands_unread(void) {
  const double a[] = {1, 2}, b[] = {3, 4};
  double c = NAN;
  cblas_dgemm(ROWS, PLAIN, PLAIN, 1, 1, 2, 2, a, 2, b, 1, 0, &c, 1);
  CHECK(c == 22, "%g", c);
  cblas_dgemm(ROWS, PLAIN, PLAIN, 1, 1, 2, 0, NULL, 2, NULL, 1, 3, &c, 1);
  CHECK(c == 66, "%g", c);
  cblas_dgemm(ROWS, PLAIN, PLAIN, 1, 1, 0, INFINITY, NULL, 1, NULL, 1, 0.5, &c, 1);
  CHECK(c == 33, "%g", c);
  c = NAN;
  cblas_dgemm(ROWS, PLAIN, PLAIN, 1, 1, 2, 0, NULL, 2, NULL, 1, 0, &c, 1);
  CHECK(c == 0, "%g", c);
}

static void a_bad_argument_changes_nothing(void) {
  const double a[] = {1, 2};
  double c = 7;
  cblas_dgemm(ROWS, PLAIN, PLAIN, 1, 1, 2, 1, a, 1, a, 1, 0, &c, 1);
  CHECK(c == 7, "%g", c);
}

static void *multiply_large(void *unused) {
  double *a = malloc(2 * sizeof(double[SIDE][SIDE])), *c = a + SIDE * SIDE;
  for (int i = 0; i < SIDE * SIDE; i++) a[i] = i / SIDE;
  for (int turn = 0; turn < 8; turn++) {
    cblas_dgemm(ROWS, PLAIN, TRANSPOSED, SIDE, SIDE, SIDE, 1, a, SIDE, a, SIDE, 0, c, SIDE);
    for (int i = 0; i < SIDE * SIDE; i++) CHECK(c[i] == SIDE * (i / SIDE) * (i % SIDE), "at %d", i);
  }
  free(a);
  return unused;
}

static void many_threads_and_a_child_multiply(void) {
  pthread_t threads[4];
  int status;
  multiply_large(NULL);
  for (size_t i = 0; i < COUNT(threads); i++) pthread_create(&threads[i], NULL, multiply_large, NULL);
  if (fork() == 0) {
    alarm(120);
    multiply_large(NULL);
    _exit(0);
  }
  CHECK(wait(&status) > 0 && status == 0, "the child ended with %#x", status);
  for (size_t i = 0; i < COUNT(threads); i++) pthread_join(threads[i], NULL);
}

/* Whether y is what a chain of fused multiply-adds gives, from the far end of x. */
static int is_one_chain(void) {
  static float a[32][DEPTH], x[DEPTH];
  float y[32];
  int same = 1;
  for (int k = 0; k < DEPTH; k++) {
    x[k] = sinf(k);
    for (int i = 0; i < 32; i++) a[i][k] = cosf(k + i);
  }
  cblas_sgemv(ROWS, PLAIN, 32, DEPTH, 1, a[0], DEPTH, x, -1, 0, y, 1);
  for (int i = 0; i < 32; i++) {
    float sum = 0;
    for (int k = 0; k < DEPTH; k++) sum = fmaf(a[i][k], x[DEPTH - 1 - k], sum);
    CHECK(fabsf(y[i] - sum) < 1, "%g is not %g", y[i], sum);
    same &= y[i] == sum;
  }
  return same;
}

static int count_threads(void) {
  DIR *threads = opendir("/proc/self/task");
  int count = 0;
  for (struct dirent *it; (it = readdir(threads));) count += it->d_name[0] != '.';
  closedir(threads);
  return count;
}

int main(void) {
  factors_of_zero_keep_operands_unread();
  a_bad_argument_changes_nothing();
  multiply_large(NULL);
  int threads = count_threads() - 1;
  many_threads_and_a_child_multiply();
  printf("%d threads, %s\n", threads, is_one_chain() ? "one chain" : "other bits");
  return 0;
}
