/* Turns a compiled policy into a Seatbelt profile. It changes nothing on the machine.
 *
 * No path or pattern is ever part of the profile's text: each is a parameter. */
#ifndef QS_PLANS_DARWIN_H
#define QS_PLANS_DARWIN_H

#include "policy/compiled.h"

#define QS_SANDBOX_EXEC "/usr/bin/sandbox-exec"

/* What a profile uses only where the probe has seen it work. */
enum {
  QS_SEATBELT_PATTERNS = 1,   /* regular expressions for the policy's rules */
  QS_SEATBELT_BYTES = 2,      /* bytes outside ASCII in them */
  QS_SEATBELT_ABSENCE = 4,    /* hidden files give ENOENT */
  QS_SEATBELT_SOME_PORTS = 8, /* likely ports of the loopback are opened one by one */
  QS_SEATBELT_ALL_PORTS = 16, /* the loopback is opened, and the host's ports closed again */
  QS_SEATBELT_SENDFILE = 32,  /* the rule for sendfile, which must open no connection */
  QS_SEATBELT_ALL = 63
};

/* The probe denies this name, which is not ASCII, by a pattern. */
#define QS_SELFTEST_DENIED_NAME "\xe5\xaf\x86"

/* Besides the plan's own parameters, the helper gives TERMINAL and SCRIPT, the paths of the
 * command's terminal and long script. It gives GIT_BY_NAME if it cannot check git's files later. */
typedef struct {
  const char *base; /* config/seatbelt.sb */
  const char *helper, *shell;
  unsigned features;
} qs_darwin_input;

typedef struct {
  const char *profile;   /* with the blanks that config/seatbelt.sb describes */
  qs_strings parameters; /* NAME=value */
} qs_darwin_plan;

/* Fills in macOS's part of `facts`, such as the devices that every command may use. */
void qs_darwin_facts(qs_arena *arena, qs_host_facts *facts);

/* What the policy's own lists say of a port of the loopback. */
typedef enum { QS_PORT_UNLISTED, QS_PORT_ALLOWED, QS_PORT_DENIED } qs_port_listing;
qs_port_listing qs_loopback_listing(const qs_policy *policy, unsigned port);

/* Returns a plan that lives in the resolver's arena. If memory runs out, only the arena's `failed`
 * shows it, and the plan must not be used. */
qs_darwin_plan qs_plan_darwin(qs_resolver *resolver, const qs_compiled *compiled,
                              const qs_darwin_input *input);

#endif
