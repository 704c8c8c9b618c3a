/* The project files through which agents and editors start programs. */
#ifndef QS_POLICY_AGENT_CONFIG_H
#define QS_POLICY_AGENT_CONFIG_H

#include "policy/compiler.h"

/* Adds rules that protect the `agentConfig` patterns of config/protected.json at any depth of the
 * workspace. The folders above those files may not be replaced by symlinks. Where one is a symlink
 * already, its target is protected too. */
void qs_protect_agent_config(qs_compiler *c);

#endif
