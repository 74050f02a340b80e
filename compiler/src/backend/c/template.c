/* ${name}: a function compiled by tilewright. Its header says how to call it. */

/* Each product is rounded by itself, unless the source calls fma. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off")
#else
#pragma STDC FP_CONTRACT OFF
#endif

#include "${header}"

${includes}

#define TRY(call)                              \
  do {                                         \
    const tw_status_t status = (call);         \
    if (status != TW_STATUS_OK) return status; \
  } while (0)

${helpers}

${literals}

tw_status_t ${name}_plan(${plan_parameters}) {
  if (!cpu || !plan) return TW_STATUS_NULL_POINTER;
  /* This marks the plan as unfinished. */
  plan->threads = 0;
  plan->thread_bytes = 0;
  plan->cpu = *cpu;
  if (threads == 0) threads = 1;
  int ok = 1;
${plan}
  plan->threads = threads;
  return TW_STATUS_OK;
}

static tw_status_t check_setup(const ${name}_plan_t *plan, const ${name}_buffers_t *buffers) {
  if (!plan || !buffers) return TW_STATUS_NULL_POINTER;
  if (plan->threads == 0) return TW_STATUS_INVALID_PLAN;
${weights_checks}
  TRY(check_buffer(buffers->constants.data, buffers->constants.bytes, plan->constants_bytes, 1));
  return check_buffer(buffers->workspace.data, buffers->workspace.bytes, plan->workspace_bytes, 1);
}

static tw_status_t check_call(const ${name}_plan_t *plan, const ${name}_buffers_t *buffers) {
  TRY(check_setup(plan, buffers));
${checks}
  return TW_STATUS_OK;
}

${dispatches}

/* Runs all the workgroups of each of some dispatches, on this thread. */
static tw_status_t launch(${name}_dispatch_t *const *dispatch, const size_t (*count)[3],
    const ${name}_plan_t *plan, const ${name}_buffers_t *buffers) {
  size_t id[3];
  for (; *dispatch; ++dispatch, ++count)
    for (id[2] = 0; id[2] < (*count)[2]; ++id[2])
      for (id[1] = 0; id[1] < (*count)[1]; ++id[1])
        for (id[0] = 0; id[0] < (*count)[0]; ++id[0]) TRY((*dispatch)(plan, buffers, id, 0));
  return TW_STATUS_OK;
}

static ${name}_dispatch_t *const setup[] = {
${setup_table}
  NULL,
};

${name}_dispatch_t *const ${name}_dispatches[] = {
${call_table}
  NULL,
};

tw_status_t ${name}_prepare(const ${name}_plan_t *plan, const ${name}_buffers_t *buffers) {
  TRY(check_setup(plan, buffers));
  return launch(setup, plan->counts + ${calls}, plan, buffers);
}

tw_status_t ${name}_run(const ${name}_plan_t *plan, const ${name}_buffers_t *buffers) {
  TRY(check_call(plan, buffers));
  return launch(${name}_dispatches, plan->counts, plan, buffers);
}
