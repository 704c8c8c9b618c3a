#include "net/agent_filter.h"

#include <stdlib.h>

#include "base/text.h"
#include "protocols/ssh_agent.h"

typedef struct {
  qs_resource resource; /* first, so that a resource can be cast to its filter */
  qs_watch *command, *agent;
  qs_agent_talk talk;
} filter;

static void close_filter(qs_resource *resource) {
  filter *f = (filter *)resource;
  qs_buffer *buffers[] = {&f->talk.from_command, &f->talk.to_agent, &f->talk.from_agent,
                          &f->talk.to_command};
  for (size_t i = 0; i < QS_COUNT(buffers); i++) qs_buffer_free(buffers[i]);
  qs_gateway_forget(resource);
  qs_watch_close(&f->command, false);
  qs_watch_close(&f->agent, false);
  resource->gateway->connections--;
  resource->client->agent_connections--;
  qs_client_release(resource->client);
  free(f);
}

/* A command that sends faster than it is answered is not read. */
static void wait_for_sockets(filter *f) {
  const qs_agent_talk *talk = &f->talk;
  qs_watch_want(f->command,
                (talk->from_command.length < QS_LARGEST_AGENT_MESSAGE ? UV_READABLE : 0) |
                    (talk->to_command.length > 0 ? UV_WRITABLE : 0));
  qs_watch_want(f->agent, UV_READABLE | (talk->to_agent.length > 0 ? UV_WRITABLE : 0));
}

/* A socket that has outlived its command, in another's hands, is not served. */
static void on_ready(qs_watch *watch, int events) {
  filter *f = watch->owner;
  qs_agent_talk *talk = &f->talk;
  qs_buffer *in = watch == f->agent ? &talk->from_agent : &talk->from_command;
  qs_buffer *out = watch == f->agent ? &talk->to_agent : &talk->to_command;
  if (f->resource.client->refused && (!(events & UV_READABLE) || qs_watch_receive(watch, in)) &&
      qs_watch_send(watch, out) && qs_agent_talk_step(talk))
    wait_for_sockets(f);
  else
    close_filter(&f->resource);
}

bool qs_is_for_agent(const qs_connect_request *request) {
  return qs_has_ssh_agent(&request->client->policy) &&
         qs_equal(request->to.name, QS_SSH_AGENT_HOST);
}

int qs_filter_agent(qs_gateway *gateway, qs_client *client, qs_watch *command, qs_buffer *first) {
  uv_os_sock_t socket;
  if (client->agent_connections == QS_MOST_AGENT_CONNECTIONS) return UV_ECONNREFUSED;
  int error = qs_os_connect_path(client->policy.ssh_agent, &socket);
  if (error) return error;
  filter *f = calloc(1, sizeof *f);
  qs_watch *agent = qs_watch_new(gateway, socket, on_ready, f);
  if (!f || !agent) {
    qs_watch_close(&agent, false);
    free(f);
    return UV_EMFILE;
  }
  *f =
      (filter){{.close = close_filter, .client = client}, command, agent, {.from_command = *first}};
  *first = (qs_buffer){0};
  command->ready = on_ready;
  command->owner = f;
  gateway->connections++;
  client->agent_connections++;
  client->references++;
  qs_gateway_keep(gateway, &f->resource);
  qs_agent_talk_begin(&f->talk);
  wait_for_sockets(f);
  return 0;
}
