/* What the one elevated set-up on Windows makes, as plain data. It depends on nothing but the SID
 * of the user for whom it is made. Names, keys and ports must stay as they are, because a later
 * release finds and removes by them what an earlier one made. */
#ifndef QS_PLANS_WIN32_SETUP_H
#define QS_PLANS_WIN32_SETUP_H

#include <stdint.h>

#include "base/arena.h"

/* The ports are below the dynamic range, of which Hyper-V reserves random parts. */
enum { QS_ACCOUNTS = 16, QS_FIRST_PROXY_PORT = 28700, QS_PORTS_OF_ACCOUNT = 32 };

/* Keys below HKEY_LOCAL_MACHINE. */
#define QS_RECORDS_KEY "SOFTWARE\\QimingSandbox"
#define QS_HIDDEN_USERS_KEY                                                                        \
  "SOFTWARE\\Microsoft\\Windows NT\\CurrentVersion\\Winlogon\\SpecialAccounts\\UserList"

typedef struct {
  char name[21];
  unsigned first_port, last_port;
} qs_account_plan;

typedef struct {
  uint32_t tag;           /* tells this user's accounts and filters from another's */
  const char *comment;    /* on each account, which shows that the set-up made it for this user */
  const char *key;        /* holds the passwords */
  const char *key_access; /* in SDDL */
  qs_account_plan accounts[QS_ACCOUNTS];
} qs_setup_plan;

/* Whether `sid` is the text of a person's SID: a local, a domain or an Entra account's. */
bool qs_is_user_sid(const char *sid);

/* Returns the plan for a SID that qs_is_user_sid accepts. Its texts live in `arena`. */
qs_setup_plan qs_plan_setup(qs_arena *arena, const char *user_sid);

/* The rights that keep an account from every kind of logon but the local one. */
enum { QS_DENIED_LOGONS = 4 };
extern const char *const qs_denied_logons[QS_DENIED_LOGONS];

typedef enum { QS_CONNECT_V4, QS_CONNECT_V6, QS_ACCEPT_V4, QS_ACCEPT_V6 } qs_filter_layer;

typedef enum {
  QS_ANY_PEER,
  QS_OWN_PORTS,    /* TCP to the account's ports on 127.0.0.1 */
  QS_NOT_LOOPBACK, /* any other machine */
} qs_filter_peer;

/* A filter of the Windows Filtering Platform. Each account has each, for its own SID alone. Of
 * those that match, the heaviest decides. */
typedef struct {
  const char *name;
  qs_filter_layer layer;
  qs_filter_peer peer;
  bool permits;
  uint8_t weight;
} qs_filter_plan;

enum { QS_FILTERS = 5 };
extern const qs_filter_plan qs_filters[QS_FILTERS];

#endif
