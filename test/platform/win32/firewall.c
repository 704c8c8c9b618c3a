/* Stands in for the Windows Filtering Platform, which Wine lacks. */
#include "helper/win32/setup/steps.h"

DWORD qs_add_filters(qs_setup_run *setup) {
  (void)setup;
  return 0;
}

DWORD qs_remove_filters(qs_setup_run *setup) {
  (void)setup;
  return 0;
}
