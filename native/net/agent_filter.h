/* Stands between a command that was given sshAgent and the user's SSH agent. protocols/ssh_agent.h
 * decides what passes. */
#ifndef QS_NET_AGENT_FILTER_H
#define QS_NET_AGENT_FILTER_H

#include "net/client.h"
#include "net/watch.h"

enum { QS_MOST_AGENT_CONNECTIONS = 64 }; /* for one command */

/* Returns whether the request is for the agent, from a client that has one. */
bool qs_is_for_agent(const qs_connect_request *request);

/* Connects to the client's agent, and serves `command` until either side closes. `first` is what
 * the command has sent already. Returns 0 and takes over the watch and the bytes, or returns a
 * libuv error code and leaves both alone. */
int qs_filter_agent(qs_gateway *gateway, qs_client *client, qs_watch *command, qs_buffer *first);

#endif
