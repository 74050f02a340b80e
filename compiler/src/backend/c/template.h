/* ${name}: a function compiled by tilewright. Link it with libtilewright.a and -lm.
 *
 *  1. ${name}_plan works out the sizes, once for each shape of the arguments.
 *  2. ${name}_prepare fills in the constants, once for any number of plans on one CPU.
 *  3. ${name}_run computes the results on this thread. To use more, call the dispatches.
 *
 * Nothing here allocates or keeps state. */

#ifndef TW_COMPILED_${name}_H_
#define TW_COMPILED_${name}_H_

#include <tilewright.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It needs no freeing. It can be copied, and used by many threads at once. */
typedef struct ${name}_plan_t {
${result_sizes}
  size_t constants_bytes, workspace_bytes;
  /* The number of workgroups of each dispatch, along x, y and z. */
  size_t counts[${grids}][3];

  /* The rest is private. */
  tw_matmul_cpu_t cpu;
  size_t threads, thread_bytes;
  int64_t sizes[${sizes}];
  tw_matmul_plan_t matmuls[${matmuls}];
} ${name}_plan_t;

/* No two may overlap, unless both are arguments. Tensors are dense, row-major and aligned for their
 * elements. An i1 takes a byte, and two 4-bit elements share one, low nibble first. */
typedef struct ${name}_buffers_t {
${tensors}
  /* Once prepared it is only read, so calls can share it. It must not be moved. */
  tw_output_t constants;
  /* Each call in progress needs its own. It need not be aligned or initialized. */
  tw_output_t workspace;
} ${name}_buffers_t;

/* Plans calls on at most `threads` threads, where 0 counts as 1. Sizes that the function cannot
 * take give TW_STATUS_INVALID_SIZE. */
tw_status_t ${name}_plan(${plan_parameters});

/* Writes the constants. It uses the workspace, and no argument or result. */
tw_status_t ${name}_prepare(const ${name}_plan_t *plan, const ${name}_buffers_t *buffers);

/* Runs every workgroup of every dispatch. After an error the results are unspecified. */
tw_status_t ${name}_run(const ${name}_plan_t *plan, const ${name}_buffers_t *buffers);

/* Runs one workgroup, whose id is below the dispatch's counts. A dispatch's workgroups may run in
 * any order, or at once with different numbers for `thread`, below the plan's `threads`. All must
 * have ended before the next dispatch starts. */
typedef tw_status_t ${name}_dispatch_t(const ${name}_plan_t *plan,
    const ${name}_buffers_t *buffers, const size_t id[3], size_t thread);

${dispatches}

/* The dispatches in order, and then a null pointer. */
extern ${name}_dispatch_t *const ${name}_dispatches[];

#ifdef __cplusplus
}
#endif

#endif /* TW_COMPILED_${name}_H_ */
