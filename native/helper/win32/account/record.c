#include "helper/win32/account/record.h"

#include <string.h>
#include <wincrypt.h>

bool qs_is_set_up(void) {
  qs_arena arena = {0};
  qs_setup_plan plan = qs_plan_setup(&arena, qs_own_sid(&arena));
  bool found = qs_has_machine_value(plan.key, plan.accounts[QS_ACCOUNTS - 1].name);
  qs_arena_free(&arena);
  return found;
}

bool qs_read_record(const qs_setup_plan *plan, size_t account, qs_account_record *record) {
  BYTE bytes[2048];
  DATA_BLOB sealed = {sizeof bytes, bytes}, open = {0};
  SetLastError((DWORD)RegGetValueA(HKEY_LOCAL_MACHINE, plan->key, plan->accounts[account].name,
                                   RRF_RT_REG_BINARY, NULL, bytes, &sealed.cbData));
  if (GetLastError() != ERROR_SUCCESS ||
      !CryptUnprotectData(&sealed, NULL, NULL, NULL, NULL, CRYPTPROTECT_UI_FORBIDDEN, &open))
    return false;
  bool whole = open.cbData == sizeof *record;
  if (whole) memcpy(record, open.pbData, sizeof *record);
  SecureZeroMemory(open.pbData, open.cbData);
  LocalFree(open.pbData);
  record->sid[sizeof record->sid - 1] = record->password[sizeof record->password - 1] = '\0';
  SetLastError(ERROR_INVALID_DATA);
  return whole && qs_is_user_sid(record->sid);
}

/* The administrator who seals it need not be the user, so it is sealed for the machine. */
bool qs_write_record(HKEY key, const char *name, const qs_account_record *record) {
  DATA_BLOB open = {sizeof *record, (BYTE *)record}, sealed = {0};
  if (!CryptProtectData(&open, L"Qiming Sandbox", NULL, NULL, NULL,
                        CRYPTPROTECT_LOCAL_MACHINE | CRYPTPROTECT_UI_FORBIDDEN, &sealed))
    return false;
  LSTATUS status = RegSetValueExA(key, name, 0, REG_BINARY, sealed.pbData, sealed.cbData);
  LocalFree(sealed.pbData);
  SetLastError((DWORD)status);
  return status == ERROR_SUCCESS;
}

HANDLE qs_log_on(const char *name, const qs_account_record *record) {
  HANDLE token = NULL;
  return LogonUserA(name, ".", record->password, LOGON32_LOGON_INTERACTIVE,
                    LOGON32_PROVIDER_DEFAULT, &token)
             ? token
             : NULL;
}
