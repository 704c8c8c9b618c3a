/* What the host and a command's supervisor say to each other, as frames of ipc/wire.h. */
#ifndef QS_IPC_PROTOCOL_H
#define QS_IPC_PROTOCOL_H

#include "ipc/wire.h"

typedef enum {
  /* From the host. START comes first. */
  QS_START,  /* qs_start */
  QS_SIGNAL, /* number */
  QS_RESIZE, /* number cols, rows */
  QS_STOP,
  QS_ANSWER, /* number id, qs_answer */

  /* From the supervisor. FAILED or END comes last. */
  QS_STARTED,
  QS_FAILED,    /* error; number: whether a new attempt may succeed. Nothing ran. */
  QS_VIOLATION, /* number qs_operation; text target, rule; number: whether the target is out of the
                   sandbox's sight, so that only the host can tell if it exists */
  QS_ASK,       /* number id, qs_operation; text target, rule */
  QS_END,       /* qs_end; bytes: the terminal's last output; number violations truncated, changes
                   known; pairs of qs_change and text until QS_NO_MORE_CHANGES; number truncated */
  QS_WAITING,   /* the command's output is full: see helper/linux/command/app_wait.h */
  QS_JOURNAL_BEGUN, /* the command is about to make its first change that undo covers */

  /* From the host, and back once the checkpoint has started afresh. */
  QS_CUT,

  QS_NETWORK_RULES, /* from the host: as qs_network_rules_put writes them */
  QS_ROOT_CHANGED,  /* from the supervisor: later commands need a new launcher */

  /* From the supervisor, with `keeps_jobs`: the shell has exited and its jobs go on. The body is as
   * in QS_END, which comes when they have ended, and lists only later changes. */
  QS_SCRIPT_END
} qs_message;

/* The last allows all that the question's rule refuses. 0 stands for an open question. */
typedef enum { QS_NO = 1, QS_YES, QS_YES_TO_RULE } qs_answer;

typedef enum { QS_OP_WRITE, QS_OP_READ, QS_OP_NETWORK, QS_OP_EXEC, QS_OP_COUNT } qs_operation;
typedef enum { QS_NO_MORE_CHANGES, QS_CREATED, QS_MODIFIED, QS_DELETED, QS_CHANGE_COUNT } qs_change;

/* These are the names that callers see. */
extern const char *const qs_operation_names[QS_OP_COUNT], *const qs_change_names[QS_CHANGE_COUNT];

typedef enum {
  QS_EXITED,
  QS_STOPPED,
  QS_OUT_OF_TIME,
  QS_OUT_OF_MEMORY,
  QS_TOO_MANY_PROCESSES
} qs_ending;

enum { QS_MOST_VIOLATIONS = 1000, QS_MOST_CHANGES = 10000, QS_MOST_QUESTIONS = 32 };
enum { QS_MOST_ORIGIN_BYTES = 32768 };

/* A target that is out of sight is a path, or this and a port. */
#define QS_LOCALHOST "localhost:"

typedef struct {
  qs_strings argv, environment;
  const char *script; /* unless empty, given to `argv` as a file */
  const char *cwd;
  bool through_shell;
  uint64_t timeout_ms, cols, rows;
  const char *checkpoint,
      *origin;     /* the name and header of the broker's journal; NULL or "" for none */
  bool keeps_jobs; /* the command lasts until its last process ends, see QS_SCRIPT_END */
} qs_start;

typedef struct {
  uint64_t ending, exit_code, signal, cpu_ms, peak_memory, peak_processes;
  uint64_t held;       /* a bit for each qs_aspect that the kernel limited */
  uint64_t jobs_ended; /* whether the command exited and left running processes, now killed */
} qs_end;

/* How the names of session folders start. */
#define QS_SESSION_PREFIX "s-"

/* A session's folder has a file named with this and a layer's name for each layer that it uses. */
#define QS_LAYER_MARKER "layer-"

/* The file in a layer that holds its workspace's path. It is written when a session starts to use
 * the layer. */
#define QS_LAYER_WORKSPACE_FILE "workspace"

/* Each of these puts a whole frame. */
void qs_put_start(qs_buffer *out, const qs_start *start);
void qs_put_failure(qs_buffer *out, const qs_error *err, bool may_retry);
void qs_put_violation(qs_buffer *out, qs_operation operation, const char *target, const char *rule,
                      bool unseen);
/* A QS_END or QS_SCRIPT_END from a back end that does not know what was changed. */
void qs_put_plain_end(qs_buffer *out, qs_message type, const qs_end *end,
                      const qs_buffer *last_output, bool violations_truncated);

/* These are about a body. */
qs_start qs_get_start(qs_reader *in, qs_arena *arena);
void qs_put_end(qs_buffer *out, const qs_end *end);
qs_end qs_get_end(qs_reader *in);

#endif
