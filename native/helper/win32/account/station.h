/* The two objects of the user's Windows session that a program needs in order to start: the window
 * station, and the folder of named objects, in which Git Bash makes one of its own. Both admit the
 * logon SID, which an account's token has disabled. */
#ifndef QS_HELPER_WIN32_ACCOUNT_STATION_H
#define QS_HELPER_WIN32_ACCOUNT_STATION_H

#include "os/win32/users.h"

/* Gives the account the use of both, but not of the clipboard, or takes that back. The first-use
 * probe finds out whether it has worked. */
void qs_admit_to_station(const char *account, bool wanted);

#endif
