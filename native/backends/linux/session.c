#include "backends/linux/session.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backends/folders.h"
#include "backends/linux/gateway_links.h"
#include "backends/posix/slots.h"
#include "guard/linux/history.h"
#include "guard/linux/tree_lock.h"
#include "net/client.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "os/posix/spawn.h"
#include "plans/linux.h"

enum { CLOSE_WAIT_MS = 20000, ORDER_WAIT_S = 10 };

const char *qs_os_name(void) {
  return "linux";
}

qs_features qs_features_of(const qs_host *host) {
  unsigned bits = host->features;
  return (qs_features){bits & QS_IN_BUBBLEWRAP, bits >> QS_LANDLOCK_SHIFT, bits & QS_HAS_BROKER,
                       bits & QS_HAS_GETFD, bits & QS_IN_BUBBLEWRAP};
}

qs_backend_session *qs_backend_session_new(const qs_context *context) {
  qs_backend_session *session = calloc(1, sizeof *session);
  if (!session) return NULL;
  session->context = context;
  session->control = session->history = -1;
  return session;
}

/* A session helper that sees its socket close removes the session's folder. One that is killed does
 * not. */
static void end_session_helper(qs_backend_session *session, bool clear_up) {
  if (!session->session_helper) return;
  clear_up = clear_up && shutdown(session->control, SHUT_WR) == 0;
  qs_wait_for_child(session->session_helper, session->control, clear_up ? CLOSE_WAIT_MS : 0);
  qs_close(&session->control);
  session->session_helper = 0;
}

static bool start_session_helper(qs_backend_session *session, qs_error *err) {
  const char *helper = session->context->helper;
  const struct timeval patience = {ORDER_WAIT_S, 0};
  qs_buffer order = {0};
  int ends[2];
  if (session->history < 0 && (session->history = qs_history_create(false)) < 0)
    return qs_fail_errno(err, "could not set memory aside for the session");
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return qs_fail_errno(err, "could not make a socket for the sandbox");
  setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  qs_frame_begin(&order, QS_OPEN_SESSION);
  qs_put_text(&order, session->folders.own);
  qs_put_number(&order, session->sweep);
  qs_frame_end(&order, 0);
  pid_t pid = qs_send_frame(ends[0], &order, &session->history, 1)
                  ? qs_spawn_session_helper(&session->scope, helper, ends[1])
                  : -1;
  qs_buffer_free(&order);
  qs_close(&ends[1]);
  if (pid < 0) {
    qs_close(&ends[0]);
    return qs_fail_errno(err, "could not start the sandbox's helper %s", helper);
  }
  session->session_helper = pid;
  session->control = ends[0];
  for (size_t i = 0; i < session->exposure_count; i++)
    qs_send_exposure(session, &session->exposures[i]);
  return true;
}

bool qs_ensure_session_helper(qs_backend_session *session, qs_error *err) {
  /* A session helper never writes, so a readable socket means that it has ended. */
  if (session->session_helper && qs_wait_readable(session->control, 0))
    end_session_helper(session, false);
  return session->session_helper || start_session_helper(session, err);
}

int qs_link_to_gateway(qs_backend_session *session, qs_reader rules, qs_client_id *id) {
  if (!session->gateway) session->gateway = qs_gateway_start();
  return session->gateway ? qs_open_link(session->gateway, rules, id) : -1;
}

void qs_backend_session_close(qs_backend_session *session) {
  qs_error ignored;
  if (session->outside) qs_backend_session_close(session->outside);
  while (session->exposure_count > 0)
    qs_close(&session->exposures[--session->exposure_count].listener);
  if (session->folders.own[0] && qs_ensure_session_helper(session, &ignored))
    end_session_helper(session, true);
  if (session->gateway) qs_gateway_stop(session->gateway);
  qs_leave_session_folder(&session->folders);
  qs_close(&session->history);
  free(session);
}

qs_folders *qs_backend_folders(qs_backend_session *session) {
  return &session->folders;
}

void qs_backend_session_renew(qs_backend_session *session) {
  session->generation++;
}

unsigned qs_backend_session_generation(const qs_backend_session *session) {
  return session->generation;
}

static bool write_new(int folder, const char *name, const char *text) {
  int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  bool wrote = fd >= 0 && qs_write_all(fd, text, strlen(text));
  qs_close(&fd);
  return wrote;
}

/* Inside, every name but these is asked of the session's own DNS server. */
static bool write_stand_ins(int folder) {
  char name[HOST_NAME_MAX + 1] = "", hosts[256];
  gethostname(name, sizeof name - 1);
  snprintf(hosts, sizeof hosts, "127.0.0.1 localhost\n::1 localhost ip6-localhost\n127.0.0.1 %s\n",
           name);
  return write_new(folder, QS_HOSTS_FILE, hosts) &&
         write_new(folder, QS_RESOLVER_FILE, "nameserver 127.0.0.1\n");
}

bool qs_create_session_folder(qs_backend_session *session, const cJSON *host_env, qs_error *err) {
  if (!qs_make_session_folder(&session->folders, host_env, err)) return false;
  if (write_stand_ins((int)session->folders.lock)) return true;
  qs_fail_errno(err, "could not write in the session's folder %s", session->folders.own);
  unlinkat((int)session->folders.lock, QS_HOSTS_FILE, 0);
  unlinkat((int)session->folders.lock, QS_RESOLVER_FILE, 0);
  rmdir(session->folders.own);
  qs_leave_session_folder(&session->folders);
  return false;
}

static bool ensure_folder(qs_backend_session *session, bool in_scope, const cJSON *host_env,
                          qs_error *err) {
  if (session->folders.own[0] && access(session->folders.own, F_OK) != 0 && errno == ENOENT) {
    end_session_helper(session, true); /* somebody has emptied the temporary folder: start again */
    qs_leave_session_folder(&session->folders);
  }
  if (session->folders.own[0]) return true;
  if (in_scope) qs_find_scope(session->context, host_env, &session->scope);
  /* Started now, it gets ready while the policy is compiled, and can clear up after a crash. */
  return qs_create_session_folder(session, host_env, err) && qs_ensure_session_helper(session, err);
}

bool qs_backend_gather_facts(qs_backend_session *session, const qs_host *host,
                             qs_resolver *resolver, qs_host_facts *facts, qs_error *err) {
  if (!ensure_folder(session, host->features & QS_IN_SCOPE, facts->host_env, err)) return false;
  qs_plan_provided(resolver->arena, qs_features_of(host).isolated, facts);
  bool mounts = qs_features_of(host).isolated &&
                faccessat((int)session->folders.lock, QS_NO_MOUNTS_FILE, F_OK, 0) != 0;
  facts->layer_kind = mounts                        ? QS_LAYER_MOUNTED
                      : qs_features_of(host).broker ? QS_LAYER_LINKED
                                                    : QS_LAYER_PLAIN;
  return qs_make_command_folders(&session->folders, resolver, facts, err);
}

static bool needs_gateway(const qs_spec *spec, const qs_slot_options *options) {
  for (size_t i = 0; i < spec->policy.unix_sockets.count; i++)
    if (spec->policy.unix_sockets.items[i][0] == '@') return true;
  return spec->policy.network || spec->asks || qs_has_ssh_agent(&spec->policy) ||
         (options->follows_settings && spec->features.broker);
}

/* A plan is the session helper's QS_PREPARE, then what stays in the host: whether the command is
 * direct, and the gateway's rules, unless `proxies` is NULL. */
static bool put_plan(const qs_backend_session *session, const char *bwrap, const char *helper,
                     const qs_linux_plan *made, const qs_proxies *proxies, qs_buffer *plan,
                     qs_error *err) {
  qs_buffer launch = {0}, spec = {0};
  qs_put_launch(&launch, bwrap, &made->options, helper, !made->spec.direct, &made->layer);
  qs_put_number(&launch, bwrap[0] ? made->identity : 0);
  qs_put_number(&launch, session->generation);
  qs_spec_put(&spec, &made->spec);
  qs_put_prepare(plan, &launch, &spec);
  qs_put_number(plan, made->spec.direct);
  if (proxies) qs_put_client(plan, &made->spec.policy, proxies);
  bool failed = plan->failed;
  qs_buffer_free(&launch);
  qs_buffer_free(&spec);
  return !failed || qs_fail_memory(err);
}

/* Without mounts a command can move a folder from the layer into its workspace, and the lock keeps
 * it from doing so while that folder is being filled. */
static bool prepare_layer(const qs_backend_session *session, qs_resolver *resolver,
                          const qs_compiled *compiled, qs_error *err) {
  if (compiled->layer.kind != QS_LAYER_LINKED) return qs_prepare_layer(resolver, compiled, err);
  qs_tree_lock lock;
  qs_lock_scope scope = {0};
  qs_scope_add_project(&scope, &compiled->policy);
  qs_tree_lock_init(&lock, qs_tree_lock_open(session->folders.state_root));
  bool prepared = qs_tree_lock_take(&lock, &scope, false)
                      ? qs_prepare_layer(resolver, compiled, err)
                      : qs_fail_errno(err, "could not lock the workspace's caches");
  if (lock.holders > 0) qs_tree_lock_release(&lock);
  qs_tree_lock_free(&lock);
  qs_close(&lock.fd);
  return prepared;
}

bool qs_backend_plan(qs_backend_session *session, const qs_host *host, qs_resolver *resolver,
                     const qs_compiled *compiled, const qs_slot_options *options, qs_buffer *plan,
                     qs_error *err) {
  qs_plan_input input = {qs_features_of(host), qs_resolve(resolver, session->context->helper).path,
                         session->folders.own, options->report_reads,
                         options->terminal,    options->shown_at,
                         options->asks};
  qs_linux_plan made;
  if (!prepare_layer(session, resolver, compiled, err)) return false;
  qs_plan_linux(resolver, compiled, &input, &made);
  if (input.features.broker) made.spec.undo = compiled->undo;
  for (size_t i = 0; i < made.copies.count; i++) {
    const qs_path_pair *copy = &made.copies.items[i];
    const char *text = qs_read_text(resolver, copy->users);
    if (!write_new(AT_FDCWD, copy->ours, text ? text : "") && errno != EEXIST)
      return qs_fail_errno(err, "could not write %s", copy->ours);
  }
  if (made.private_tmp && mkdir(made.private_tmp, 0700) != 0 && errno != EEXIST)
    return qs_fail_errno(err, "could not make %s", made.private_tmp);
  if (resolver->arena->failed) return qs_fail_memory(err);
  return put_plan(session, input.features.isolated ? host->tool : "", made.helper, &made,
                  needs_gateway(&made.spec, options) ? &compiled->proxies : NULL, plan, err);
}

bool qs_backend_plan_direct(qs_backend_session *session, const cJSON *host_env, bool terminal,
                            qs_buffer *plan, qs_error *err) {
  qs_linux_plan made = {.spec = {.policy = {.workspace = "", .home = "", .linked_repository = ""},
                                 .terminal = terminal,
                                 .direct = true}};
  if (!session->outside) session->outside = qs_backend_session_new(session->context);
  if (!session->outside) return qs_fail_memory(err);
  return ensure_folder(session->outside, false, host_env, err) &&
         put_plan(session, "", session->context->helper, &made, NULL, plan, err);
}

const char *qs_backend_direct_folder(const qs_backend_session *session) {
  return session->outside->folders.own;
}

bool qs_backend_prepare(qs_backend_session *session, const qs_buffer *plan, qs_slot *slot,
                        qs_error *err) {
  _Static_assert((int)QS_SLOT_FDS == (int)QS_FD_LINK, "a slot's descriptors come first");
  int far[QS_FD_FROM_HOST] = {-1, -1, -1, -1, -1};
  assert(plan->length >= QS_FRAME_HEADER);
  const qs_buffer order = {.data = plan->data, .length = qs_frame_size(plan->data)};
  qs_reader rest = {plan->data + order.length, plan->data + plan->length, false};
  if (qs_get_number(&rest)) session = session->outside;
  *slot = QS_NO_SLOT;
  bool ready = qs_make_slot_ends(slot, far, err);
  if (ready && rest.at < rest.end &&
      (far[QS_FD_LINK] = qs_link_to_gateway(session, rest, &slot->client)) < 0)
    ready = qs_fail_errno(err, "could not start the sandbox's gateway");
  for (int attempt = 0; ready; attempt++) {
    ready = qs_ensure_session_helper(session, err);
    if (!ready || qs_send_frame(session->control, &order, far, QS_FD_FROM_HOST)) break;
    bool helper_failed = errno == EPIPE || errno == ECONNRESET || errno == EAGAIN;
    qs_fail_errno(err, "the sandbox's helper did not take the command");
    if (helper_failed) end_session_helper(session, false);
    ready = helper_failed && attempt == 0;
  }
  qs_close_all(far, QS_FD_FROM_HOST);
  if (!ready) qs_backend_slot_close(slot);
  return ready;
}
