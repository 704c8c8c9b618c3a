#include "helper/win32/setup/steps.h"

/* The ACL is set before any password is written, also on a key that was there. */
DWORD qs_store_records(qs_setup_run *setup) {
  PSECURITY_DESCRIPTOR access = qs_parse_access(&setup->arena, setup->plan.key_access);
  SECURITY_ATTRIBUTES attributes = {sizeof attributes, access, FALSE};
  HKEY key = NULL, all = NULL;
  if (!access) return ERROR_INVALID_SECURITY_DESCR;
  /* The key of all users is made apart, so that it does not get this user's ACL. */
  DWORD error = (DWORD)RegCreateKeyExA(HKEY_LOCAL_MACHINE, QS_RECORDS_KEY, 0, NULL, 0, KEY_READ,
                                       NULL, &all, NULL);
  if (!error)
    error = (DWORD)RegCreateKeyExA(HKEY_LOCAL_MACHINE, setup->plan.key, 0, NULL, 0, KEY_ALL_ACCESS,
                                   &attributes, &key, NULL);
  if (!error) error = (DWORD)RegSetKeySecurity(key, DACL_SECURITY_INFORMATION, access);
  for (size_t i = 0; i < QS_ACCOUNTS && !error; i++)
    if (!qs_write_record(key, setup->plan.accounts[i].name, &setup->records[i]))
      error = GetLastError();
  if (key) RegCloseKey(key);
  if (all) RegCloseKey(all);
  return error;
}

DWORD qs_remove_records(qs_setup_run *setup) {
  DWORD error = (DWORD)RegDeleteKeyA(HKEY_LOCAL_MACHINE, setup->plan.key);
  RegDeleteKeyA(HKEY_LOCAL_MACHINE, QS_RECORDS_KEY); /* fails while another user has a key in it */
  return error == ERROR_FILE_NOT_FOUND ? 0 : error;
}
