/* What no command can easily bring about: a full history, and a container's partial one. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "guard/linux/exemptions.h"
#include "policy/path.h"

typedef struct {
  qs_arena arena;
  char folder[32];
  qs_policy policy;
  qs_exemptions exemptions;
} project;

static const char *in(project *p, const char *name) {
  return qs_path_join(&p->arena, p->folder, name);
}

/* The pause lets the file system's clock move on. */
static void make(project *p, const char *name) {
  assert_int_equal(mknod(in(p, name), S_IFREG | 0600, 0), 0);
  usleep(20000);
}

static void start(project *p, bool partial) {
  *p = (project){.folder = "/tmp/qiming-unit-XXXXXX"};
  assert_non_null(mkdtemp(p->folder));
  p->policy.workspace = p->folder;
  qs_policy_add(
      &p->arena, &p->policy,
      (qs_rule){QS_ALLOW_WRITE, QS_RULE_SCRATCH, in(p, "temp"), "", QS_SESSION_TEMP_RULE});
  int fd = qs_history_create(partial);
  p->exemptions = (qs_exemptions){.policy = &p->policy, .history = qs_history_map(fd)};
  assert_non_null(p->exemptions.history);
  close(fd);
}

static void finish(project *p) {
  unlink(in(p, "go.mod"));
  unlink(in(p, "temp"));
  rmdir(p->folder);
  qs_history_unmap(p->exemptions.history);
  qs_arena_free(&p->arena);
}

static bool skips_vendor(project *p) {
  return qs_is_exempt(&p->exemptions, in(p, "vendor/.env"));
}

static void a_full_history_keeps_its_facts_and_ends_the_exemptions(void **state) {
  (void)state;
  project p;
  start(&p, false);
  make(&p, "go.mod");
  assert_true(skips_vendor(&p));
  uint32_t count = 0;
  for (; !qs_history_is_invalid(p.exemptions.history); count++)
    qs_history_add(p.exemptions.history, (qs_fact){0, &count, sizeof count, false});
  assert_in_range(count, 2000000, 2400000);
  for (uint32_t i = 0; i < count - 1; i += 1000) {
    assert_true(qs_history_has(p.exemptions.history, (qs_fact){0, &i, sizeof i, false}));
    assert_false(qs_history_has(p.exemptions.history, (qs_fact){1, &i, sizeof i, false}));
  }
  assert_false(skips_vendor(&p));
  finish(&p);
}

static void a_partial_history_trusts_only_a_manifest_from_before_the_session(void **state) {
  (void)state;
  struct statx status;
  if (statx(AT_FDCWD, "/tmp", 0, STATX_BTIME, &status) != 0 || !(status.stx_mask & STATX_BTIME)) {
    print_message("/tmp keeps no time of birth\n");
    skip();
  }
  for (int older = 0; older <= 1; older++) {
    project p;
    start(&p, true);
    make(&p, older ? "go.mod" : "temp");
    make(&p, older ? "temp" : "go.mod");
    assert_int_equal(skips_vendor(&p), older);
    qs_record_departure(&p.exemptions, in(&p, "go.mod"));
    unlink(in(&p, "go.mod"));
    qs_record_arrival(&p.exemptions, in(&p, "go.mod"));
    make(&p, "go.mod");
    assert_int_equal(skips_vendor(&p), older);
    finish(&p);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_full_history_keeps_its_facts_and_ends_the_exemptions),
      cmocka_unit_test(a_partial_history_trusts_only_a_manifest_from_before_the_session),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
