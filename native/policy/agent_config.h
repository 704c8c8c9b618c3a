/* The project files through which agents and editors start programs. */
#ifndef QS_POLICY_AGENT_CONFIG_H
#define QS_POLICY_AGENT_CONFIG_H

#include "policy/compiler.h"

/* Protects the `agentConfig` patterns of config/protected.json at any depth of the workspace, the
 * folders on their way against becoming symlinks, and what the symlinks that are there lead to. */
void qs_protect_agent_config(qs_compiler *c);

#endif
