#include "helper/linux/container/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>

#include "helper/linux/container/channels.h"
#include "ipc/policy_codec.h"
#include "os/linux/gateway_link.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "policy/compiled.h"
#include "policy/path.h"
#include "policy/view.h"

/* ---- Connections ---- */

static void serve_proxy(qs_channel *proxy) {
  int fd = qs_accept(proxy->fd);
  if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED) qs_channel_close(proxy);
  if (fd < 0) return;
  qs_channel *channel = qs_channel_open(0, 0, fd, true, true);
  qs_buffer frame = qs_tunnel_frame(QS_TUNNEL_ARRIVED, channel->id);
  channel->dialing = true;
  qs_put_number(&frame, proxy->command);
  qs_put_text(&frame, proxy->password);
  qs_tunnel_send(&frame);
}

static void dial(uint64_t command, const qs_link_message *message, const int *fds) {
  qs_arena arena = {0};
  qs_channel *channel = qs_channel_open(0, 0, fds[0], true, true);
  qs_buffer frame = qs_tunnel_frame(QS_TUNNEL_DIAL, channel->id);
  channel->dialing = true;
  channel->reply = fds[1];
  qs_put_number(&frame, command);
  qs_put_number(&frame, message->approved);
  qs_put_text(&frame, qs_destination_text(&arena, &message->to));
  qs_tunnel_send(&frame);
  qs_arena_free(&arena);
}

static void serve_link(qs_channel *link) {
  qs_link_message message;
  int fds[QS_LINK_FDS];
  if (!qs_link_receive(link->fd, &message, fds)) {
    if (errno != EAGAIN) qs_channel_close(link);
  } else if (message.kind == QS_LINK_DIAL && fds[1] >= 0) {
    dial(link->command, &message, fds);
  } else if (message.kind == QS_LINK_PROXY && fds[0] >= 0) {
    qs_channel *proxy = qs_channel_open(0, link->command, fds[0], true, false);
    proxy->serve = serve_proxy;
    snprintf(proxy->password, sizeof proxy->password, "%.32s", message.text);
  } else {
    qs_close_all(fds, QS_LINK_FDS);
  }
}

/* ---- Commands ---- */

static uint64_t kills_for_memory(void) {
  char text[512];
  if (qs_read_small(AT_FDCWD, "/sys/fs/cgroup/memory.events", text, sizeof text) < 0 &&
      qs_read_small(AT_FDCWD, "/sys/fs/cgroup/memory/memory.oom_control", text, sizeof text) < 0)
    return 0;
  return qs_number_after(text, "\noom_kill ", 10);
}

/* The supervisor has gone, and its tree with it. The host hears of that after the last output. */
static void end_command(qs_channel *first) {
  for (qs_channel *channel = qs_channels(); channel; channel = channel->next) {
    if (channel == first || channel->command != first->id) continue;
    qs_channel_drain(channel);
    qs_channel_close(channel);
  }
  qs_channel_drop(first, kills_for_memory() - first->kills_before);
}

static void add_grants(qs_arena *arena, qs_spec *spec) {
  const qs_policy *policy = &spec->policy;
  qs_resolver resolver = {.disk = &qs_real_disk, .arena = arena};
  spec->grants = qs_arena_alloc(arena, (policy->rule_count + 1) * sizeof *spec->grants);
  if (!spec->grants) return;
  spec->grants[spec->grant_count++] = (qs_grant){.path = "/"};
  for (const qs_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++) {
    if (rule->kind != QS_ALLOW_WRITE || !qs_folder_verdict(policy, rule->path, true).allowed)
      continue;
    qs_grant grant = {.path = rule->path, .write = true};
    if (!(rule->flags & QS_RULE_PROVIDED)) {
      /* A grant with an inode is one of the host's. What is missing is made in the folder above. */
      if (qs_path_within(grant.path, policy->workspace))
        grant.path = qs_resolve(&resolver, grant.path).existing;
      qs_entry entry = qs_look(&resolver, grant.path);
      if (entry.type == QS_MISSING) continue;
      grant = (qs_grant){grant.path, true, entry.device, entry.inode};
    }
    spec->grants[spec->grant_count++] = grant;
  }
}

static void find_programs(qs_arena *arena, qs_policy *policy, const char *search_path) {
  qs_resolver resolver = {.disk = &qs_real_disk, .arena = arena};
  for (size_t i = 0; i < policy->programs.count; i++) {
    const char *entry = policy->programs.items[i];
    const char *file = entry[0] == '/' ? entry : qs_find_program(&resolver, search_path, entry);
    policy->program_files.items[i] = file ? qs_resolve(&resolver, file).path : "";
  }
}

static bool put_order(qs_buffer *frame, const qs_features *features, qs_reader order) {
  qs_arena arena = {0};
  qs_buffer launch = {0}, bytes = {0};
  qs_spec spec = {.features = *features};
  qs_reader policy = qs_get_bytes(&order);
  qs_policy_get(&policy, &arena, &spec.policy);
  while (!policy.failed && policy.at < policy.end) {
    const char *path = qs_get_text(&policy);
    qs_add_path_pair(&arena, &spec.stand_ins, path, qs_get_text(&policy));
  }
  const char *search_path = qs_get_text(&order);
  if (!policy.failed) find_programs(&arena, &spec.policy, search_path);
  add_grants(&arena, &spec);
  spec.watch_reads = qs_get_number(&order) && features->broker;
  spec.report_reads = qs_get_number(&order);
  spec.terminal = qs_get_number(&order);
  spec.asks = qs_get_number(&order) && features->broker;
  qs_spec_put(&bytes, &spec);
  qs_put_launch(&launch, "", &(qs_strings){0}, QS_VIEW_HELPER, true, &(qs_layer_mounts){0});
  qs_put_prepare(frame, &launch, &bytes);
  bool whole = !policy.failed && !order.failed && !arena.failed && !frame->failed;
  qs_buffer_free(&launch);
  qs_buffer_free(&bytes);
  qs_arena_free(&arena);
  return whole;
}

static bool make_ends(int *near, int *far) {
  for (int i = 0; i < QS_FD_FROM_HOST; i++) {
    int ends[2];
    if (i == QS_FD_LINK ? socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0
                        : !(i == QS_FD_CHANNEL ? qs_socket_pair : qs_pipe)(ends))
      return false;
    near[i] = ends[i == QS_FD_STDIN];
    far[i] = ends[i != QS_FD_STDIN];
  }
  return true;
}

void qs_run_in_container(int session_helper, const qs_features *features, uint64_t id,
                         qs_reader order) {
  int near[QS_FD_FROM_HOST] = {-1, -1, -1, -1, -1}, far[QS_FD_FROM_HOST] = {-1, -1, -1, -1, -1};
  qs_buffer frame = {0};
  bool sent = put_order(&frame, features, order) && make_ends(near, far) &&
              qs_send_frame(session_helper, &frame, far, QS_FD_FROM_HOST);
  qs_buffer_free(&frame);
  qs_close_all(far, QS_FD_FROM_HOST);
  if (!sent) {
    qs_close_all(near, QS_FD_FROM_HOST);
    qs_channel_drop(qs_channel_open(id, 0, -1, false, false), 0);
    return;
  }
  for (unsigned i = 0; i < QS_FD_FROM_HOST; i++) {
    qs_channel *channel = qs_channel_open(id + i, id, near[i], i != QS_FD_STDIN, i <= QS_FD_STDIN);
    if (i == QS_FD_LINK) channel->serve = serve_link;
    if (i != QS_FD_CHANNEL) continue;
    channel->at_end = end_command;
    channel->kills_before = kills_for_memory();
  }
}
