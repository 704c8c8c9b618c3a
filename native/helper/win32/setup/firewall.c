/* The accounts' filters, in a sublayer of the Windows Filtering Platform that is this user's own.
 * They hold whether or not Windows Defender Firewall is on, and outlast a restart. */
#include "helper/win32/setup/steps.h"

#include <rpc.h>

#include <fwpmu.h>

/* mingw-w64 lacks these constants of fwpmu.h. */
enum { PERSISTENT = 1 };
static const GUID layers[] = {
    [QS_CONNECT_V4] = {0xc38d57d1,
                       0x05a7,
                       0x4c33,
                       {0x90, 0x4f, 0x7f, 0xbc, 0xee, 0xe6, 0x0e, 0x82}},
    [QS_CONNECT_V6] = {0x4a72393b,
                       0x319f,
                       0x44bc,
                       {0x84, 0xc3, 0xba, 0x54, 0xdc, 0xb3, 0xb6, 0xb4}},
    [QS_ACCEPT_V4] = {0xe1cd9fe7, 0xf4b5, 0x4273, {0x96, 0xc0, 0x59, 0x2e, 0x48, 0x7b, 0x86, 0x50}},
    [QS_ACCEPT_V6] = {
        0xa3b42c97, 0x9f04, 0x4672, {0xb8, 0x7e, 0xce, 0xe9, 0xc4, 0x83, 0x25, 0x7f}}};

enum { USER_ID, PROTOCOL, REMOTE_ADDRESS, REMOTE_PORT, FLAGS, FIELDS };
static const GUID fields[FIELDS] = {
    [USER_ID] = {0xaf043a0a, 0xb34d, 0x4f86, {0x97, 0x9c, 0xc9, 0x03, 0x71, 0xaf, 0x6e, 0x66}},
    [PROTOCOL] = {0x3971ef2b, 0x623e, 0x4f9a, {0x8c, 0xb1, 0x6e, 0x79, 0xb8, 0x06, 0xb9, 0xa7}},
    [REMOTE_ADDRESS] = {0xb235ae9a,
                        0x1d64,
                        0x49b8,
                        {0xa4, 0x4c, 0x5f, 0xf3, 0xd9, 0x09, 0x50, 0x45}},
    [REMOTE_PORT] = {0xc35a604d, 0xd22b, 0x4e1a, {0x91, 0xb4, 0x68, 0xf6, 0x74, 0xee, 0x67, 0x4b}},
    [FLAGS] = {0x632ce23b, 0x5167, 0x435c, {0x86, 0xd7, 0xe9, 0x03, 0x68, 0x4a, 0xa8, 0x0c}}};

/* The sublayer's key is that of the account after the last. */
static GUID key_of(const qs_setup_run *setup, size_t account, size_t filter) {
  return (GUID){setup->plan.tag,
                (USHORT)account,
                (USHORT)filter,
                {0x9b, 0x31, 0x71, 0x69, 0x6d, 0x69, 0x6e, 0x67}};
}

static FWPM_FILTER_CONDITION0 condition(int field, FWP_MATCH_TYPE match,
                                        FWP_CONDITION_VALUE0 value) {
  return (FWPM_FILTER_CONDITION0){fields[field], match, value};
}

static DWORD add_filter(HANDLE engine, qs_setup_run *setup, size_t account, size_t number) {
  qs_arena *arena = &setup->arena;
  const qs_account_plan *owner = &setup->plan.accounts[account];
  const qs_filter_plan *plan = &qs_filters[number];
  /* A filter matches a socket whose token passes this descriptor's access check. */
  PSECURITY_DESCRIPTOR who = qs_parse_access(
      arena, qs_arena_format(arena, "O:SYG:SYD:(A;;CC;;;%s)", setup->records[account].sid));
  if (!who) return ERROR_INVALID_SECURITY_DESCR;
  FWP_BYTE_BLOB user = {GetSecurityDescriptorLength(who), who};
  FWP_RANGE0 ports = {{.type = FWP_UINT16, .uint16 = (UINT16)owner->first_port},
                      {.type = FWP_UINT16, .uint16 = (UINT16)owner->last_port}};
  FWPM_FILTER_CONDITION0 all[FIELDS];
  UINT32 count = 0;
  all[count++] =
      condition(USER_ID, FWP_MATCH_EQUAL,
                (FWP_CONDITION_VALUE0){.type = FWP_SECURITY_DESCRIPTOR_TYPE, .sd = &user});
  if (plan->peer == QS_OWN_PORTS) {
    all[count++] = condition(PROTOCOL, FWP_MATCH_EQUAL,
                             (FWP_CONDITION_VALUE0){.type = FWP_UINT8, .uint8 = IPPROTO_TCP});
    all[count++] = condition(REMOTE_ADDRESS, FWP_MATCH_EQUAL,
                             (FWP_CONDITION_VALUE0){.type = FWP_UINT32, .uint32 = INADDR_LOOPBACK});
    all[count++] = condition(REMOTE_PORT, FWP_MATCH_RANGE,
                             (FWP_CONDITION_VALUE0){.type = FWP_RANGE_TYPE, .rangeValue = &ports});
  }
  if (plan->peer == QS_NOT_LOOPBACK)
    all[count++] = condition(
        FLAGS, FWP_MATCH_FLAGS_NONE_SET,
        (FWP_CONDITION_VALUE0){.type = FWP_UINT32, .uint32 = FWP_CONDITION_FLAG_IS_LOOPBACK});
  FWPM_FILTER0 filter = {
      .filterKey = key_of(setup, account, number),
      .displayData.name = qs_wide(arena, qs_arena_format(arena, "%s: %s", owner->name, plan->name)),
      .flags = PERSISTENT,
      .layerKey = layers[plan->layer],
      .subLayerKey = key_of(setup, QS_ACCOUNTS, 0),
      .weight = {.type = FWP_UINT8, .uint8 = plan->weight},
      .numFilterConditions = count,
      .filterCondition = all,
      .action.type = plan->permits ? FWP_ACTION_PERMIT : FWP_ACTION_BLOCK};
  return FwpmFilterAdd0(engine, &filter, NULL, NULL);
}

static DWORD add_all(HANDLE engine, qs_setup_run *setup) {
  FWPM_SUBLAYER0 sublayer = {.subLayerKey = key_of(setup, QS_ACCOUNTS, 0),
                             .displayData.name = L"Qiming Sandbox",
                             .flags = PERSISTENT,
                             .weight = 0x8000};
  DWORD error = FwpmSubLayerAdd0(engine, &sublayer, NULL);
  for (size_t i = 0; i < (size_t)QS_ACCOUNTS * QS_FILTERS && !error; i++)
    error = add_filter(engine, setup, i / QS_FILTERS, i % QS_FILTERS);
  return error;
}

static DWORD remove_all(HANDLE engine, const qs_setup_run *setup) {
  GUID key;
  for (size_t i = 0; i < (size_t)QS_ACCOUNTS * QS_FILTERS; i++) {
    key = key_of(setup, i / QS_FILTERS, i % QS_FILTERS);
    DWORD error = FwpmFilterDeleteByKey0(engine, &key);
    if (error && error != (DWORD)FWP_E_FILTER_NOT_FOUND) return error;
  }
  key = key_of(setup, QS_ACCOUNTS, 0);
  DWORD error = FwpmSubLayerDeleteByKey0(engine, &key);
  return error == (DWORD)FWP_E_SUBLAYER_NOT_FOUND ? 0 : error;
}

/* Closing the engine aborts a transaction that was not committed. */
static DWORD replace_all(qs_setup_run *setup, bool wanted) {
  HANDLE engine = NULL;
  DWORD error = FwpmEngineOpen0(NULL, RPC_C_AUTHN_DEFAULT, NULL, NULL, &engine);
  if (error) return error;
  error = FwpmTransactionBegin0(engine, 0);
  if (!error) error = remove_all(engine, setup);
  if (!error && wanted) error = add_all(engine, setup);
  if (!error) error = FwpmTransactionCommit0(engine);
  FwpmEngineClose0(engine);
  return error;
}

DWORD qs_add_filters(qs_setup_run *setup) {
  return replace_all(setup, true);
}

DWORD qs_remove_filters(qs_setup_run *setup) {
  return replace_all(setup, false);
}
