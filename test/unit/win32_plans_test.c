/* The set-up on Windows, and the editing of ACLs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "plans/win32_acl.h"
#include "plans/win32_setup.h"

static qs_arena arena;

#define USER "S-1-5-21-1-2-3-1001"

static void only_a_persons_sid_is_set_up(void **state) {
  (void)state;
  static const char *const others[] = {"",          "S-1-5-18",  "S-1-5-32-544",
                                       "S-1-5-21-", USER "\\..", USER ")(A;;KA;;;WD"};
  assert_true(qs_is_user_sid(USER) && qs_is_user_sid("S-1-12-1-1-2-3-4"));
  for (size_t i = 0; i < QS_COUNT(others); i++) assert_false(qs_is_user_sid(others[i]));
}

static void each_account_has_a_name_and_ports_of_its_own(void **state) {
  (void)state;
  qs_setup_plan plan = qs_plan_setup(&arena, USER);
  /* A later release must find these again. */
  assert_string_equal(plan.accounts[QS_ACCOUNTS - 1].name, "qiming-8b88bd7e-16");
  assert_string_equal(plan.key, "SOFTWARE\\QimingSandbox\\" USER);
  assert_string_equal(plan.key_access, "O:BAD:P(A;;KA;;;SY)(A;;KA;;;BA)(A;;KR;;;" USER ")");
  assert_int_not_equal(plan.tag, qs_plan_setup(&arena, "S-1-5-21-1-2-3-1002").tag);
  for (size_t i = 1; i < QS_ACCOUNTS; i++) {
    assert_string_not_equal(plan.accounts[i].name, plan.accounts[i - 1].name);
    assert_true(plan.accounts[i].first_port > plan.accounts[i - 1].last_port);
  }
}

static bool passes(qs_filter_layer layer, bool loopback, bool own_port) {
  const qs_filter_plan *heaviest = NULL;
  for (const qs_filter_plan *it = qs_filters; it < qs_filters + QS_FILTERS; it++) {
    bool matches = it->peer == QS_OWN_PORTS      ? loopback && own_port
                   : it->peer == QS_NOT_LOOPBACK ? !loopback
                                                 : true;
    if (it->layer == layer && matches && (!heaviest || it->weight > heaviest->weight))
      heaviest = it;
  }
  return !heaviest || heaviest->permits;
}

static void the_filters_leave_an_account_only_its_own_ports(void **state) {
  (void)state;
  for (int i = 0; i < 4; i++) {
    bool loopback = i & 1, own_port = i & 2;
    assert_int_equal(passes(QS_CONNECT_V4, loopback, own_port), loopback && own_port);
    assert_false(passes(QS_CONNECT_V6, loopback, own_port));
    assert_int_equal(passes(QS_ACCEPT_V4, loopback, own_port), loopback);
    assert_int_equal(passes(QS_ACCEPT_V6, loopback, own_port), loopback);
  }
}

#define SID(number) 1, 1, 0, 0, 0, 0, 0, 5, number, 0, 0, 0
#define USERS_ACL(flags)                                                                           \
  { 2, 0, 28, 0, 1, 0, 0, 0, 0, flags, 20, 0, 0xff, 1, 0x1f, 0, SID(1) }

static const uint8_t account[] = {SID(2)};
static const uint8_t folder_acl[] = USERS_ACL(0x13), file_acl[] = USERS_ACL(0x10);

enum { READ_DATA = 1, WRITE_DATA = 2, DELETE = 0x10000 };

/* Windows' access check, for one right of the account. */
static bool allows(const uint8_t *acl, uint32_t right) {
  const uint8_t *ace = acl + 8;
  for (int i = 0; i < acl[4]; i++, ace += ace[2]) {
    uint32_t mask = ace[4] | (uint32_t)ace[5] << 8 | (uint32_t)ace[6] << 16;
    if (mask & right && memcmp(ace + 8, account, sizeof account) == 0) return ace[0] == 0;
  }
  return false;
}

/* Folders inside one another, and a file in the last. */
enum { DEPTH = 5 };

static void change(const void *acls[DEPTH], size_t level, qs_effect effect, bool wanted) {
  qs_acl_entry entry = {effect, account};
  for (size_t i = level; i < DEPTH; i++) {
    qs_acl_kind kind = i == DEPTH - 1 ? QS_ACL_OF_FILE : QS_ACL_OF_FOLDER;
    acls[i] = i == level ? qs_acl_with(&arena, acls[i], entry, kind, wanted)
                         : qs_acl_below(&arena, acls[i], entry, kind, acls[i - 1]);
    assert_non_null(acls[i]);
  }
}

static void the_nearest_rule_decides_in_whatever_order_they_come_and_go(void **state) {
  (void)state;
  static const qs_effect effects[] = {QS_REFUSE_READING, QS_REFUSE_WRITING, QS_GRANT_TO_READ,
                                      QS_GRANT_TO_WRITE};
  const void *acls[DEPTH] = {folder_acl, folder_acl, folder_acl, folder_acl, file_acl};
  bool present[DEPTH][QS_COUNT(effects)] = {{false}};
  uint32_t random = 7;
  for (int round = 0; round < 3000; round++) {
    random = random * 1664525 + 1013904223;
    size_t level = (random >> 8) % DEPTH, which = (random >> 20) % QS_COUNT(effects);
    change(acls, level, effects[which], present[level][which] = (random >> 28) < 5);
    for (uint32_t right = READ_DATA; right <= WRITE_DATA; right++) {
      bool expected = false;
      for (size_t i = 0; i < DEPTH; i++) {
        for (size_t k = QS_COUNT(effects); k-- > 0;)
          if (present[i][k] && qs_effects[effects[k]].mask & right)
            expected = !qs_effects[effects[k]].denies;
        assert_int_equal(allows(acls[i], right), expected);
      }
    }
  }
  for (size_t i = 0; i < DEPTH * QS_COUNT(effects); i++)
    change(acls, i % DEPTH, effects[i / DEPTH], false);
  for (size_t i = 0; i < DEPTH; i++)
    assert_memory_equal(acls[i], i == DEPTH - 1 ? file_acl : folder_acl, sizeof file_acl);
}

static void a_file_with_several_names_is_not_opened_to_writing(void **state) {
  (void)state;
  qs_acl_entry entry = {QS_GRANT_TO_WRITE, account};
  const void *folder = qs_acl_with(&arena, folder_acl, entry, QS_ACL_OF_FOLDER, true);
  const void *linked = qs_acl_below(&arena, file_acl, entry, QS_ACL_OF_LINKED_FILE, folder);
  assert_true(allows(linked, READ_DATA) && allows(linked, DELETE) && !allows(linked, WRITE_DATA));
  assert_true(allows(qs_acl_below(&arena, linked, entry, QS_ACL_OF_FILE, folder), WRITE_DATA));
  assert_memory_equal(qs_acl_below(&arena, linked, entry, QS_ACL_OF_FILE, folder_acl), file_acl,
                      sizeof file_acl);
}

static void an_acl_is_left_alone_where_nothing_changes_or_it_is_malformed(void **state) {
  (void)state;
  qs_acl_entry entry = {QS_GRANT_TO_READ, account};
  uint8_t cut[] = USERS_ACL(0);
  const void *with = qs_acl_with(&arena, file_acl, entry, QS_ACL_OF_FILE, true);
  assert_ptr_equal(qs_acl_with(&arena, with, entry, QS_ACL_OF_FILE, true), with);
  assert_ptr_equal(qs_acl_with(&arena, file_acl, entry, QS_ACL_OF_FILE, false), file_acl);
  assert_ptr_equal(qs_acl_below(&arena, file_acl, entry, QS_ACL_OF_FILE, NULL), file_acl);
  cut[4] = 2;
  assert_null(qs_acl_with(&arena, cut, entry, QS_ACL_OF_FILE, true));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(only_a_persons_sid_is_set_up),
      cmocka_unit_test(each_account_has_a_name_and_ports_of_its_own),
      cmocka_unit_test(the_filters_leave_an_account_only_its_own_ports),
      cmocka_unit_test(the_nearest_rule_decides_in_whatever_order_they_come_and_go),
      cmocka_unit_test(a_file_with_several_names_is_not_opened_to_writing),
      cmocka_unit_test(an_acl_is_left_alone_where_nothing_changes_or_it_is_malformed)};
  int failed = cmocka_run_group_tests(tests, NULL, NULL);
  qs_arena_free(&arena);
  return failed;
}
