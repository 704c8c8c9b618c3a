/* A command's seccomp filter: what goes to the broker, what is refused, and what passes. */
#ifndef QS_HELPER_LINUX_COMMAND_FILTER_H
#define QS_HELPER_LINUX_COMMAND_FILTER_H

#include "ipc/linux_spec.h"

typedef struct {
  const qs_spec *spec;
  bool own_namespaces;
  bool pinned; /* held to some cores, and not free to leave them */
  /* A sendmsg with these as its unused arguments passes. It carries the listener out, and the
   * numbers are gone from memory once the command has started. */
  uint32_t password[2];
} qs_filter_options;

/* Installs the filter on this process for good. With a broker, `*listener` gets the descriptor at
 * which held-back calls arrive, which the caller owns. Returns false with `err` set on failure, and
 * the command must then not run. */
bool qs_install_filter(const qs_filter_options *options, int *listener, qs_error *err);

#endif
