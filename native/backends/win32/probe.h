/* What the probe leaves in qs_host's `features`: the bits of the self-test's exit code, and above
 * them the way in which commands run. */
#ifndef QS_BACKENDS_WIN32_PROBE_H
#define QS_BACKENDS_WIN32_PROBE_H

#include "plans/win32.h"

qs_win32_way qs_way_of(unsigned features);

#endif
