/* Unicode host names in the ASCII form that DNS and TLS carry (RFC 3492). */
#ifndef QS_POLICY_PUNYCODE_H
#define QS_POLICY_PUNYCODE_H

#include "base/arena.h"

/* Encodes each label that is not ASCII. Latin, Greek and Cyrillic capitals are lowered. Returns
 * NULL for a name that would need more of Unicode than that, such as one with combining accents. */
const char *qs_name_to_ascii(qs_arena *arena, const char *name);

#endif
