/* When in doubt the command runs: the sandbox confines it all the same. */
#include "inspect/destructive.h"

#include <string.h>

#include "base/text.h"
#include "inspect/arguments.h"
#include "policy/windows_path.h"

enum { DEEPEST_HOME = 32, LONGEST_QUOTE = 200 };

typedef struct {
  const char *start;
  size_t length;
} path_part;

/* All that the check needs to know of a path. It holds no text, so that resolving a word takes no
 * longer in a deep folder. */
typedef struct {
  bool known;
  size_t depth;
  size_t volume;    /* the depth of its root: 1 on a drive, 3 on a share, else 0 */
  size_t like_home; /* how many of its first parts are those of the home folder */
  enum { ORDINARY_TOP, SYSTEM_TOP, DEV_TOP } top;
  enum { HARMLESS_DEVICE, OTHER_DEVICE, DISK_DEVICE } device; /* the second part, under /dev */
} location;

typedef struct {
  path_part home_parts[DEEPEST_HOME];
  size_t home_depth;
  location home; /* where "~" leads */
  location cwd;
  location root;  /* where "\" leads: the root of the first cwd's volume */
  qs_arena arena; /* for one program */
  bool moved;     /* `cwd` comes from a cd, and holds only until the script branches */
  qs_error *err;
} screen;

/* In `names`, a final "*" stands for any ending. */
static bool is_one_of(path_part part, const char *const *names) {
  for (; *names; names++) {
    const char *name = *names;
    size_t same = 0;
    while (same < part.length && name[same] != '*' && name[same] == part.start[same]) same++;
    if (name[same] == '*' || (!name[same] && same == part.length)) return true;
  }
  return false;
}

static void classify_top(location *place, path_part part) {
  static const char *const dev[] = {"dev", NULL};
  static const char *const system[] = {
      "bin",     "boot",   "etc",   "home",    "lib",     "lib32",        "lib64",
      "libx32",  "media",  "mnt",   "nix",     "opt",     "proc",         "root",
      "run",     "sbin",   "snap",  "srv",     "sys",     "usr",          "var",
      "Library", "System", "Users", "Volumes", "private", "Applications", NULL};
  place->top = is_one_of(part, dev) ? DEV_TOP : is_one_of(part, system) ? SYSTEM_TOP : ORDINARY_TOP;
}

static bool is_named(path_part part, const char *name) {
  return strlen(name) == part.length && qs_same_start(part.start, name, part.length, true);
}

static void classify_drive_top(location *place, path_part part) {
  static const char *const system[] = {"Windows", "Users", "ProgramData", "Program Files",
                                       "Program Files (x86)"};
  place->top = ORDINARY_TOP;
  for (size_t i = 0; i < QS_COUNT(system); i++)
    if (is_named(part, system[i])) place->top = SYSTEM_TOP;
}

static void classify_device(location *place, path_part part) {
  static const char *const harmless[] = {"null",  "zero",   "full",   "random", "urandom",
                                         "stdin", "stdout", "stderr", "tty",    "pts",
                                         "fd",    "shm",    NULL};
  static const char *const disks[] = {"sd*",   "hd*",    "vd*",    "xvd*", "nvme*", "mmcblk*",
                                      "disk*", "rdisk*", "mapper", "dm-*", "md*",   "loop*",
                                      "nbd*",  "mtd*",   "block",  "root", NULL};
  place->device = is_one_of(part, harmless) ? HARMLESS_DEVICE
                  : is_one_of(part, disks)  ? DISK_DEVICE
                                            : OTHER_DEVICE;
}

/* Takes the next part from `*at`. Its length is 0 at `end`. */
static path_part next_part(const char **at, const char *end) {
  while (*at < end && **at == '/') ++*at;
  const char *start = *at;
  while (*at < end && **at != '/') ++*at;
  return (path_part){start, (size_t)(*at - start)};
}

static void enter(const screen *s, location *place, path_part part) {
  if (place->depth == 0)
    place->volume = part.length == 2 && part.start[1] == ':' ? 1 : is_named(part, "UNC") ? 3 : 0;
  if (place->like_home == place->depth && place->depth < s->home_depth) {
    path_part home = s->home_parts[place->depth];
    if (home.length == part.length &&
        qs_same_start(home.start, part.start, part.length, place->volume > 0))
      place->like_home++;
  }
  if (place->depth == 0) classify_top(place, part);
  if (place->depth == 1 && place->volume == 1) classify_drive_top(place, part);
  if (place->depth == 1 && place->top == DEV_TOP) classify_device(place, part);
  place->depth++;
}

static location follow(const screen *s, location place, const char *at, const char *end) {
  bool expands = memchr(at, QS_SHELL_UNKNOWN, (size_t)(end - at)) != NULL;
  for (path_part part; (part = next_part(&at, end)).length > 0;) {
    if (part.length > 2 || memcmp(part.start, "..", part.length) != 0) {
      enter(s, &place, part);
    } else if (part.length == 2) {
      if (expands) place.known = false;
      if (place.depth > place.volume) place.depth--;
      if (place.like_home > place.depth) place.like_home = place.depth;
    }
  }
  return place;
}

/* Where the first `length` bytes of `word` lead. */
static location resolve(const screen *s, const qs_shell_program *program, const char *word,
                        size_t length) {
  const char *end = word + length;
  if (word[0] == '/') {
    bool on_own_volume = program->shell != QS_POSIX_SHELL && !qs_volume_length(word);
    return follow(s, on_own_volume ? s->root : (location){.known = true}, word, end);
  }
  if (word[0] == QS_SHELL_HOME && (length == 1 || word[1] == '/'))
    return follow(s, s->home, word + 1, end);
  if (!word[0] || word[0] == QS_SHELL_HOME || word[0] == QS_SHELL_UNKNOWN || program->elsewhere)
    return (location){.known = false};
  return follow(s, s->cwd, word, end);
}

static const char *path_of(screen *s, const qs_shell_program *program, const char *word) {
  return qs_argument_path(&s->arena, program, word, s->root.volume > 0);
}

static bool names_device(const screen *s, const qs_shell_program *program, const char *word,
                         bool disks_only) {
  location place = resolve(s, program, word, strlen(word));
  return place.known && place.depth > 1 && place.top == DEV_TOP &&
         (disks_only ? place.device == DISK_DEVICE : place.device != HARMLESS_DEVICE);
}

/* Words as a message shows them: cut to fit, with the shell's signs in place of the marks. */
typedef struct {
  char text[LONGEST_QUOTE + 16];
  size_t length;
} quotation;

static quotation quote(const char *const *words, size_t count) {
  quotation q = {0};
  for (size_t i = 0; i < count; i++) {
    if (i > 0) q.text[q.length++] = ' ';
    for (const char *at = words[i];; at++) {
      bool inside_character = (*at & 0xc0) == 0x80;
      if (q.length >= LONGEST_QUOTE + (inside_character ? 3U : 0U)) {
        memcpy(q.text + q.length, "...", 3);
        return q;
      }
      if (!*at) break;
      const char *sign = *at == QS_SHELL_HOME      ? "~"
                         : *at == QS_SHELL_STAR    ? "*"
                         : *at == QS_SHELL_UNKNOWN ? "$..."
                                                   : NULL;
      size_t size = sign ? strlen(sign) : 1;
      memcpy(q.text + q.length, sign ? sign : at, size);
      q.length += size;
    }
  }
  return q;
}

static bool refuse(const screen *s, const qs_shell_program *program, const char *action,
                   const char *target, const char *cause, const char *way_out) {
  quotation words = quote(program->command.words, program->command.count);
  quotation object = quote(&target, 1);
  return qs_fail(s->err, QS_PERMISSION_DENIED,
                 "command refused: \"%s\" would %s %s, which %s. Nothing was run. %s",
                 words.length ? words.text : ">", action, object.text, cause, way_out);
}

static bool refuse_device(const screen *s, const qs_shell_program *program, const char *device) {
  return refuse(s, program, "overwrite", device, "is a device",
                "Write to an ordinary file, such as a disk image in the workspace.");
}

/* The length of `word` without the last parts that match all there is, or all that is hidden.
 * On Windows "*.*" matches all. */
static size_t length_without_stars(const char *word, bool windows) {
  size_t length = strlen(word);
  for (;;) {
    size_t at = length;
    while (at > 0 && word[at - 1] == '/') at--;
    if (at == 0 || word[at - 1] != QS_SHELL_STAR) return length;
    while (at > 0 && word[at - 1] == QS_SHELL_STAR) at--;
    if (at > 0 && word[at - 1] == '.') at--;
    if (windows && at > 0 && word[at - 1] == QS_SHELL_STAR) at--;
    if (at > 0 && word[at - 1] != '/') return length;
    length = at;
  }
}

/* What makes a folder too precious to delete or empty, or NULL. */
static const char *why_precious(const screen *s, location place) {
  if (!place.known) return NULL;
  if (place.depth == 0) return "is the whole file system";
  if (place.depth <= place.volume) return "is a whole drive";
  if (place.like_home == place.depth)
    return place.depth == s->home_depth ? "is the whole home folder" : "holds the home folder";
  return place.depth == place.volume + 1 && place.top != ORDINARY_TOP ? "is a whole system folder"
                                                                      : NULL;
}

static bool asks_for_help(const char *word) {
  return qs_equal(word, "--help") || qs_equal(word, "--version");
}

static bool check_deletion(screen *s, const qs_shell_program *program) {
  static const char *const ways_out[] = {
      [QS_POSIX_SHELL] = "Name only what should go, such as \"rm -rf ./build\".",
      [QS_CMD] = "Name only what should go, such as \"rd /s /q build\".",
      [QS_POWERSHELL] = "Name only what should go, such as \"Remove-Item -Recurse build\"."};
  qs_deletion deletion;
  if (!qs_read_deletion(&s->arena, program, &deletion) || !deletion.recursive || deletion.filtered)
    return true;
  for (size_t i = 0; i < deletion.targets.count; i++) {
    const char *target = deletion.targets.items[i], *path = path_of(s, program, target);
    size_t length = length_without_stars(path, program->shell != QS_POSIX_SHELL);
    const char *cause = why_precious(s, resolve(s, program, path, length));
    if (cause) return refuse(s, program, "delete", target, cause, ways_out[program->shell]);
  }
  return true;
}

static bool check_volume(const screen *s, const qs_shell_program *program) {
  const char *volume = qs_erased_volume(program);
  return !volume || refuse(s, program, "erase", volume, "is a whole drive",
                           "If that is meant, do it outside the sandbox.");
}

static bool check_dd(screen *s, const qs_shell_program *program) {
  const qs_simple_command *command = &program->command;
  const char *output = "";
  for (size_t i = command->program + 1; i < command->count; i++) {
    if (asks_for_help(command->words[i])) return true;
    if (qs_starts_with(command->words[i], "of=")) output = command->words[i] + 3;
  }
  return !names_device(s, program, output, false) || refuse_device(s, program, output);
}

static bool check_formatter(screen *s, const qs_shell_program *program) {
  const qs_simple_command *command = &program->command;
  const char *device = NULL;
  bool bare = true;
  for (size_t i = command->program + 1; i < command->count; i++) {
    const char *word = command->words[i];
    if (asks_for_help(word)) return true;
    /* Beside a device these letters can mean something else, as -V means verbose. */
    if (word[0] != '-' || qs_equal(word, "-h") || qs_equal(word, "-V")) bare = false;
    if (word[0] != '-' && names_device(s, program, word, false)) device = word;
  }
  if (device) return refuse_device(s, program, device);
  return !bare || refuse(s, program, "start", program->name, "erases disks",
                         "Give it an image file in the workspace, or --help.");
}

static bool check_disk_targets(const screen *s, const qs_shell_program *program,
                               const char *const *targets, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (names_device(s, program, targets[i], true)) return refuse_device(s, program, targets[i]);
  return true;
}

/* For a program that writes to each file that it is given. */
static bool check_writer(screen *s, const qs_shell_program *program) {
  const qs_simple_command *command = &program->command;
  size_t first = command->program + 1;
  return check_disk_targets(s, program, command->words + first, command->count - first);
}

static bool lose_cwd(screen *s, const qs_shell_program *program) {
  (void)program;
  s->cwd.known = false;
  return true;
}

static bool follow_cd(screen *s, const qs_shell_program *program) {
  const qs_simple_command *command = &program->command;
  const char *last = command->words[command->count - 1];
  s->moved = true;
  if (command->program + 1 == command->count && qs_equal(program->name, "cd") &&
      program->shell == QS_POSIX_SHELL) {
    s->cwd = s->home;
  } else if (command->program + 1 == command->count || last[0] == '-' || last[0] == '+' ||
             strchr(last, QS_SHELL_UNKNOWN)) {
    s->cwd.known = false;
  } else {
    const char *path = path_of(s, program, last);
    s->cwd = resolve(s, program, path, strlen(path));
  }
  return true;
}

/* Test scripts point HOME at a scratch folder, and delete that at their end. */
static bool note_new_home(screen *s, const qs_shell_program *program) {
  for (size_t i = 0; i < program->command.count; i++)
    if (qs_starts_with(program->command.words[i], "HOME=") ||
        qs_same_start(program->command.words[i], "USERPROFILE=", 12, true))
      s->home.known = false;
  return true;
}

static bool check_program(void *context, const qs_shell_program *program) {
  static const struct {
    char name[14]; /* also matches with a type after "." or "_", as in mkfs.ext4, if `family` */
    bool family;
    bool (*check)(screen *s, const qs_shell_program *program);
  } checks[] = {
      {"dd", false, check_dd},
      {"mkfs", true, check_formatter},
      {"newfs", true, check_formatter},
      {"mke2fs", false, check_formatter},
      {"mkdosfs", false, check_formatter},
      {"mkntfs", false, check_formatter},
      {"mkswap", false, check_formatter},
      {"wipefs", false, check_formatter},
      {"blkdiscard", false, check_formatter},
      {"shred", false, check_writer},
      {"tee", false, check_writer},
      {"cd", false, follow_cd},
      {"pushd", false, follow_cd},
      {"chdir", false, follow_cd},
      {"sl", false, follow_cd},
      {"set-location", false, follow_cd},
      {"push-location", false, follow_cd},
      {"pop-location", false, lose_cwd},
      {"popd", false, lose_cwd},
      {"source", false, lose_cwd},
      {".", false, lose_cwd},
      {"export", false, note_new_home},
      {"set", false, note_new_home},
      {"local", false, note_new_home},
      {"declare", false, note_new_home},
  };
  screen *s = context;
  const qs_simple_command *command = &program->command;
  qs_arena_free(&s->arena);
  if (command->branched && s->moved) s->cwd.known = false;
  if (!check_disk_targets(s, program, command->outputs, command->output_count)) return false;
  if (!program->name[0] || program->runs_script) return note_new_home(s, program);
  if (!check_deletion(s, program) || !check_volume(s, program)) return false;
  if (s->arena.failed) return qs_fail_memory(s->err);
  if (qs_equal(program->name + 1, ":")) return lose_cwd(s, program); /* it changes drive */
  for (size_t i = 0; i < QS_COUNT(checks); i++) {
    if (program->name[0] != checks[i].name[0] || !qs_starts_with(program->name, checks[i].name))
      continue;
    const char *rest = program->name + strlen(checks[i].name);
    bool typed = checks[i].family && (*rest == '.' || *rest == '_') && !strchr(rest + 1, '.');
    if (!*rest || typed) return checks[i].check(s, program);
  }
  return true;
}

static location locate(const screen *s, const char *path) {
  return follow(s, (location){.known = path[0] != '\0'}, path, path + strlen(path));
}

static void begin(screen *s, const qs_command_place *place, qs_error *err) {
  *s = (screen){.err = err};
  const char *at = place->home, *end = at + strlen(at);
  for (path_part part; s->home_depth < DEEPEST_HOME && (part = next_part(&at, end)).length > 0;)
    s->home_parts[s->home_depth++] = part;
  s->home = locate(s, place->home);
  s->cwd = locate(s, place->cwd);
  s->root =
      follow(s, (location){.known = true}, place->cwd, place->cwd + qs_volume_length(place->cwd));
}

static bool finish(screen *s, qs_shell_result result) {
  qs_arena_free(&s->arena);
  return result == QS_SHELL_NO_MEMORY ? qs_fail_memory(s->err) : result != QS_SHELL_STOPPED;
}

bool qs_refuse_destructive_script(qs_shell_kind shell, const char *script,
                                  const qs_command_place *place, qs_error *err) {
  screen s;
  begin(&s, place, err);
  return finish(&s, qs_shell_script_programs(shell, script, check_program, &s));
}

bool qs_refuse_destructive_argv(const qs_strings *argv, const qs_command_place *place,
                                qs_error *err) {
  screen s;
  begin(&s, place, err);
  return finish(&s, qs_shell_argv_programs(argv, check_program, &s));
}
