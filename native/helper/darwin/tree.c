#include "helper/darwin/tree.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* macOS stops at pid 99,999. Pages of `known` that no pid falls in cost nothing. */
enum { PID_ROOM = 1 << 22, MOST_LISTED = 1 << 17, MOST_ROUNDS = 2000, MOST_UNSURE_ROUNDS = 20 };
enum { LAST_MOMENT_ROUNDS = 10, LAST_MOMENT_STEP_US = 2000 };
enum { UNKNOWN, STRANGER, MEMBER, PRESENT = 4 };

/* A pid is not used again before the others have been, so what is known of one that is listed twice
 * in a row still holds. */
static bool list(qs_tree *tree) {
  if (!tree->known) {
    tree->known = calloc(PID_ROOM, 1);
    tree->listed = calloc(2 * (size_t)MOST_LISTED, sizeof *tree->listed);
    tree->members = calloc(MOST_LISTED, sizeof *tree->members);
  }
  if (!tree->known || !tree->listed || !tree->members) return false;
  pid_t *now = tree->listed + MOST_LISTED;
  size_t count = qs_list_processes(now, MOST_LISTED);
  if (count == 0) return false;
  for (size_t i = 0; i < count; i++) tree->known[now[i] % PID_ROOM] |= PRESENT;
  for (size_t i = 0; i < tree->listed_count; i++)
    if (!(tree->known[tree->listed[i] % PID_ROOM] & PRESENT))
      tree->known[tree->listed[i] % PID_ROOM] = UNKNOWN;
  /* The system lists the newest first. */
  for (size_t i = 0; i < count; i++) {
    tree->listed[i] = now[count - 1 - i];
    tree->known[now[i] % PID_ROOM] &= ~PRESENT;
  }
  tree->listed_count = count;
  return true;
}

bool qs_tree_begin(qs_tree *tree) {
  if (!list(tree)) return false;
  for (size_t i = 0; i < tree->listed_count; i++)
    tree->known[tree->listed[i] % PID_ROOM] = tree->listed[i] == tree->root ? MEMBER : STRANGER;
  return true;
}

static bool belongs(const qs_tree *tree, pid_t pid, const qs_process *process) {
  return tree->known[process->parent % PID_ROOM] == MEMBER ||
         (tree->root && getsid(pid) == tree->root) || (tree->mark && qs_has_mark(pid, tree->mark));
}

bool qs_tree_look(qs_tree *tree) {
  if (!list(tree)) return false;
  tree->count = 0;
  tree->total = (qs_process){0};
  tree->unsure = false;
  for (size_t i = 0; i < tree->listed_count; i++) {
    pid_t pid = tree->listed[i];
    uint8_t *known = &tree->known[pid % PID_ROOM];
    qs_process process = {0};
    if (*known == STRANGER || pid <= 1) continue;
    if (!qs_describe_process(pid, &process)) {
      tree->unsure = tree->unsure || *known == UNKNOWN;
      if (*known == MEMBER) tree->total.cpu_us += process.cpu_us;
      continue;
    }
    if (*known == UNKNOWN) *known = belongs(tree, pid, &process) ? MEMBER : STRANGER;
    if (*known == STRANGER) {
      tree->unsure = tree->unsure || kill(pid, 0) != 0;
      continue;
    }
    tree->members[tree->count++] = pid;
    tree->total.threads += process.threads;
    tree->total.cpu_us += process.cpu_us;
    tree->total.memory += process.memory;
  }
  return true;
}

void qs_tree_signal(const qs_tree *tree, int signal, bool children_first) {
  for (size_t i = 0; i < tree->count; i++)
    kill(tree->members[children_first ? tree->count - 1 - i : i], signal);
}

bool qs_tree_has_jobs(qs_tree *tree) {
  for (int round = 0; round < LAST_MOMENT_ROUNDS; round++) {
    if (!qs_tree_look(tree) || tree->count == 0) return false;
    if (tree->count == 1 && tree->members[0] == tree->root) return false;
    usleep(LAST_MOMENT_STEP_US);
  }
  return true;
}

/* A process can fork and end between a listing and the kill, so it takes a round that finds none.
 */
void qs_tree_kill(qs_tree *tree) {
  for (int round = 0, unsure = 0; round < MOST_ROUNDS && qs_tree_look(tree); round++) {
    if (tree->count == 0 && (!tree->unsure || ++unsure == MOST_UNSURE_ROUNDS)) break;
    for (size_t i = 0; i < tree->count; i++) {
      /* A group never spans sessions, and the root has made one of its own. */
      pid_t group = getpgid(tree->members[i]);
      if (group > 1) kill(-group, SIGKILL);
    }
    qs_tree_signal(tree, SIGKILL, false);
    if (tree->count > 0) usleep(1000);
  }
}

void qs_tree_free(qs_tree *tree) {
  free(tree->known);
  free(tree->listed);
  free(tree->members);
}
