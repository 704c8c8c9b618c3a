/* The commands in this file are only ever read, never run. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "inspect/destructive.h"
#include "inspect/shell_programs.h"

#define LIST(...) ((const char *[]){__VA_ARGS__, NULL})
#define REFUSED(...) expect(PROJECT, false, LIST(__VA_ARGS__))
#define RUNS(...) expect(PROJECT, true, LIST(__VA_ARGS__))
#define HOME "/data/users/li"
#define PROJECT HOME "/project"

static void expect(const char *cwd, bool runs, const char **scripts) {
  for (; *scripts; scripts++) {
    qs_error err = {0};
    if (qs_refuse_destructive_script(QS_POSIX_SHELL, *scripts, &(qs_command_place){HOME, cwd},
                                     &err) != runs)
      fail_msg("%.200s should %s. %s", *scripts, runs ? "run" : "be refused", err.message);
    assert_int_equal(err.code, runs ? QS_OK : QS_PERMISSION_DENIED);
  }
}

static bool argv_runs(const char **words) {
  qs_strings argv = {words, 0};
  while (words[argv.count]) argv.count++;
  qs_error err;
  return qs_refuse_destructive_argv(&argv, &(qs_command_place){HOME, PROJECT}, &err);
}

/* `unit` repeated to `size` bytes, between `start` and `end`. */
static void expect_repeated(bool runs, const char *start, const char *unit, size_t size,
                            const char *end) {
  qs_buffer script = {0};
  qs_buffer_add_text(&script, start);
  while (script.length < size) qs_buffer_add_text(&script, unit);
  qs_buffer_add_text(&script, end);
  expect(PROJECT, runs, LIST(script.data));
  qs_buffer_free(&script);
}

static void refuses_recursive_rm_in_any_spelling(void **state) {
  (void)state;
  REFUSED("rm -rf /", "rm -fr /", "rm -R /", "rm -f -r /", "rm / -rf", "rm --recursive /",
          "rm --rec /", "rm -rf -- /", "rm -rf --no-preserve-root /", "rm -vrf build /",
          "/bin/rm -rf /", "\\rm -rf /", "r''m '-rf' \"/\"", "rm -rf $'/'", "rm \\\n -rf /");
  RUNS("rm -f /", "rm --force /", "rm -- -r /", "rm -rf", "rm -rf --help /", "farm -rf /",
       "rmdir -r /", "");
}

static void refuses_the_root_and_system_folders_but_not_their_contents(void **state) {
  (void)state;
  REFUSED("rm -rf /*", "rm -rf //", "rm -rf /.", "rm -rf /tmp/..", "rm -rf /*/*", "rm -rf /usr",
          "rm -rf /etc/", "rm -rf /var/*", "rm -rf /dev", "rm -rf /System");
  RUNS("rm -rf /tmp/x", "rm -rf /tmp/*", "rm -rf /app", "rm -rf '/*'", "rm -rf /usrx",
       "rm -rf /var/lib/apt/lists/*", "rm -rf /*.log");
}

static void refuses_the_home_folder_but_not_its_contents(void **state) {
  (void)state;
  REFUSED("rm -rf ~", "rm -rf ~/", "rm -rf ~/*", "rm -rf ~/.*", "rm -rf $HOME",
          "rm -rf \"${HOME}\"", "rm -rf \"$HOME\"/*", "rm -rf \"${HOME:?}/\"",
          "rm -rf /data/users/li", "rm -rf /data/users", "rm -rf /data", "rm -rf ~/..",
          "rm -rf ~/project/..");
  RUNS("rm -rf '~'", "rm -rf \"~\"", "rm -rf \\~", "rm -rf '$HOME'", "rm -rf ~/project/build",
       "rm -rf $HOME.old", "rm -rf $HOMEDIR", "rm -rf ~/*/node_modules", "rm -rf *~",
       "rm -rf /data/users/lin", "rm -rf /data/other/li");
}

static void lets_a_script_delete_a_home_of_its_own(void **state) {
  (void)state;
  RUNS("export HOME=$(mktemp -d); rm -rf \"$HOME\"", "HOME=/tmp/h; rm -rf ~",
       "env HOME=/tmp/h sh -c 'rm -rf ~'");
  REFUSED("HOME=/tmp/h rm -rf ~", "HOME=/tmp/h make; rm -rf ~",
          "HOME=/tmp/h; rm -rf /data/users/li");
}

static void does_not_guess_at_expansions(void **state) {
  (void)state;
  RUNS("rm -rf \"$dir\"/", "rm -rf $dir/*", "rm -rf /$dir", "rm -rf ~/$1", "rm -rf $(pwd)/",
       "rm -rf /`x`", "rm -rf ${dir:-a /}", "rm -rf ~/$dir/..", "rm -rf ~/!(keep)");
  REFUSED("rm -rf $dir /", "rm -rf \"${a:-\"}\"}\" /", "echo \"${a:-it's}\"; rm -rf /");
}

static void takes_relative_targets_from_the_current_folder(void **state) {
  (void)state;
  RUNS("rm -rf ./build", "rm -rf *", "rm -rf .", "rm -rf ../other");
  REFUSED("rm -rf ..", "rm -rf ../*");
  expect(HOME, false, LIST("rm -rf *", "rm -rf ./", "ls | wc; rm -rf *"));
  expect(HOME, true,
         LIST("rm -rf ''", "cd build && rm -rf *", "cd \"$d\"; rm -rf *", "cd -; rm -rf *",
              "env -C build rm -rf .", "sudo -D build sh -c 'rm -rf *'"));
}

static void follows_cd_until_the_script_branches(void **state) {
  (void)state;
  REFUSED("cd / && rm -rf *", "cd; rm -rf *", "cd ..\nrm -rf *", "cd / && sh -c 'rm -rf usr'");
  RUNS("(cd /; ls); rm -rf *", "x=$(cd /); rm -rf *", "sh -c 'cd /'; rm -rf *", "cd / & rm -rf *",
       "if a; then cd /; else rm -rf *; fi", "pushd /; popd; rm -rf *");
}

static void finds_commands_wherever_the_shell_runs_them(void **state) {
  (void)state;
  REFUSED("a; rm -rf /", "a&&rm -rf /", "a || rm -rf /", "a | rm -rf /", "a & rm -rf /",
          "a\nrm -rf /", "(rm -rf /)", "{ rm -rf /; }", "! rm -rf /", "if a; then rm -rf /; fi",
          "for a in b; do rm -rf /; done", "echo $(rm -rf /)", "echo \"`rm -rf /`\"",
          "echo ${a:-$(rm -rf /)}", "cat <(rm -rf /)", "A=1 B='c d' rm -rf /",
          "2>/dev/null rm -rf /", "rm -rf &>log /", "rm -rf />log",
          "case a in b) c;; d|e) rm -rf /;; esac", "case a in b) c;; esac; rm -rf /",
          "f() { rm -rf /; }", "function f { rm -rf /; }", "[[ a < b ]] && rm -rf /",
          "a=(b c); rm -rf /", "echo a#b; rm -rf /", "echo $((1 << 2))\nrm -rf /",
          "# it's\nrm -rf /", "echo $(case a in b) c;; esac); rm -rf /");
}

static void leaves_data_alone(void **state) {
  (void)state;
  RUNS("echo \"rm -rf /\"", "echo rm -rf /", "echo 'a; rm -rf /'", "echo a\\; rm -rf /",
       "echo '$(rm -rf /)'", "echo \"\\$(rm -rf /)\"", "echo $(a) rm -rf /", "a # ; rm -rf /",
       "grep mkfs file", "rm -rf build # /", "rm -rf build < /", "cmd=(rm -rf /)",
       "tools=(\nmkfs\n)", "case $a in\nmkfs) b;;\nc|wipefs|d) e;;\nesac", "[[ $a =~ (mkfs|b) ]]",
       "mkfs() { a; }", "for a in mkfs; do b; done", "echo then rm -rf /");
}

static void reads_here_documents_as_data(void **state) {
  (void)state;
  RUNS("cat <<EOF\nrm -rf /\nEOF", "cat > f << 'E F'\nE\nrm -rf /\nE F\n",
       "cat <<A <<B\nA\nrm -rf /\nB", "cat <<A\n\tA\nrm -rf /\nA",
       "git commit -m \"$(cat <<'EOF'\nit's )\nrm -rf /\nEOF\n)\"", "cat <<< 'rm -rf /'");
  REFUSED("cat <<EOF\nit's\nEOF\nrm -rf /", "cat <<-\\A\n\tb\n\tA\nrm -rf /",
          "cat <<A; rm -rf /\nA", "cat <<< a\nrm -rf /");
}

static void looks_through_wrappers(void **state) {
  (void)state;
  REFUSED("sudo rm -rf /", "sudo -Eu root -- rm -rf /", "sudo --user root rm -rf /",
          "doas rm -rf /", "/usr/bin/env -i -u A B=c rm -rf /", "command rm -rf /", "exec rm -rf /",
          "time -p nohup nice -n 5 rm -rf /", "timeout -s KILL 5 rm -rf /", "busybox rm -rf /");
  RUNS("sudo echo rm -rf /", "command -v mkfs", "sudo -l rm -rf /", "sudo -u mkfs id", "timeout",
       "env -u");
}

static void looks_into_scripts_for_a_shell_or_eval(void **state) {
  (void)state;
  REFUSED("sh -c 'rm -rf /'", "bash -lc \"rm -rf $HOME\"", "bash -o pipefail -c 'a; rm -rf /*'",
          "eval rm -rf '~'", "sudo sh -c \"bash -c 'eval rm -rf /'\"");
  RUNS("sh -c 'echo rm -rf /'", "sh script 'rm -rf /'", "sh -c a 'rm -rf /'", "bash -nc 'rm -rf /'",
       "sh -c", "eval");
}

static void refuses_to_format_a_device_but_not_an_image(void **state) {
  (void)state;
  REFUSED("mkfs", "mkfs.ext4 /dev/sda1", "/sbin/mkfs -V -t ext4 /dev/vda", "mke2fs -F /dev/sd$x",
          "wipefs -a /dev/sda", "mkswap /dev/sda2", "newfs_apfs /dev/disk2");
  RUNS("mkfs --help", "mkfs.ext4 -V", "wipefs --version", "mkfs.ext4 -F disk.img",
       "mkfs.ext4 /dev/shm/disk.img", "mkfs.ext4 \"$image\"", "mkfsimage");
}

static void refuses_dd_onto_a_device(void **state) {
  (void)state;
  REFUSED("dd if=/dev/zero of=/dev/sda", "dd of=\"/dev/mem\"", "dd of=//dev/./nvme0n1 bs=1M",
          "cd /dev; dd of=sda");
  RUNS("dd if=/dev/sda of=copy", "dd of=/dev/null", "dd of=/dev/stdout", "dd of=/dev/stderr",
       "dd of=/dev/zero", "dd of=/dev/tty", "dd of=/dev/fd/3", "dd of=/dev/shm/x", "dd of=dev/sda",
       "dd");
}

static void refuses_redirection_onto_a_disk(void **state) {
  (void)state;
  REFUSED("cat a > /dev/sda", ">/dev/nvme0n1", "a 2>>/dev/mapper/root", "a &>/dev/vda",
          "{ a; } >| /dev/disk0", "a | sudo tee /dev/sda", "shred /dev/sda");
  RUNS("a >/dev/null 2>&1", "cat < /dev/sda", "echo '>' /dev/sda", "a > /dev/tcp/localhost/80",
       "a > /dev/stderr", "shred file", ":(){ :|:& };:");
}

static void takes_the_words_of_an_array_literally(void **state) {
  (void)state;
  assert_false(argv_runs(LIST("rm", "-rf", "/")));
  assert_false(argv_runs(LIST("sudo", "sh", "-c", "rm -rf ~")));
  assert_true(argv_runs(LIST("rm", "-rf", "~", "$HOME", "/*")));
  assert_true(argv_runs(LIST("echo", ";", "rm", "-rf", "/")));
}

static void names_the_words_the_cause_and_the_way_out(void **state) {
  (void)state;
  qs_error err;
  assert_false(qs_refuse_destructive_script(QS_POSIX_SHELL, "ls; sudo rm -rf a ~/*",
                                            &(qs_command_place){HOME, PROJECT}, &err));
  assert_string_equal(
      err.message,
      "command refused: \"sudo rm -rf a ~/*\" would delete ~/*, which is the whole home folder. "
      "Nothing was run. Name only what should go, such as \"rm -rf ./build\".");
}

static void survives_a_script_that_is_cut_anywhere(void **state) {
  (void)state;
  char script[] = "a=(b) c \"${d:-$(e `f \\` $'\\n' <<-'G' 2>&1)}\" $((1)) <(h) @(i) \\\n[[ j ]]";
  for (size_t length = sizeof script - 1; length-- > 0;) {
    script[length] = '\0';
    RUNS(script);
  }
}

static void reads_huge_scripts_to_their_end(void **state) {
  (void)state;
  const char *units[] = {"echo \"$a\" b\n", "a ", "(", "cd a;", "eval "};
  for (size_t i = 0; i < QS_COUNT(units); i++) {
    expect_repeated(true, "", units[i], 1 << 20, "\nrm -rf /tmp/x");
    if (*units[i] != '(') expect_repeated(false, "", units[i], 1 << 20, "\nrm -rf /");
  }
  expect_repeated(false, "", "sudo ", 1 << 20, "rm -rf /");
  expect_repeated(false, "rm -rf ", "a/* ", 1 << 20, "/");
}

static void gives_up_on_endless_nesting(void **state) {
  (void)state;
  expect_repeated(false, "", "$(", 20, "rm -rf /");
  expect_repeated(true, "", "$(", 1 << 20, "rm -rf /");
  expect_repeated(true, "", "\"${a:-", 1 << 20, "");
}

static void lists_no_commands_without_memory(void **state) {
  (void)state;
  qs_buffer failed = {.failed = true}, list = {0};
  assert_false(qs_shell_list_commands("echo a > b", &failed));
  assert_true(qs_shell_list_commands("echo a > b", &list));
  assert_string_equal(list.data, "echo a");
  qs_buffer_free(&list);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(lists_no_commands_without_memory),
      cmocka_unit_test(refuses_recursive_rm_in_any_spelling),
      cmocka_unit_test(refuses_the_root_and_system_folders_but_not_their_contents),
      cmocka_unit_test(refuses_the_home_folder_but_not_its_contents),
      cmocka_unit_test(lets_a_script_delete_a_home_of_its_own),
      cmocka_unit_test(does_not_guess_at_expansions),
      cmocka_unit_test(takes_relative_targets_from_the_current_folder),
      cmocka_unit_test(follows_cd_until_the_script_branches),
      cmocka_unit_test(finds_commands_wherever_the_shell_runs_them),
      cmocka_unit_test(leaves_data_alone),
      cmocka_unit_test(reads_here_documents_as_data),
      cmocka_unit_test(looks_through_wrappers),
      cmocka_unit_test(looks_into_scripts_for_a_shell_or_eval),
      cmocka_unit_test(refuses_to_format_a_device_but_not_an_image),
      cmocka_unit_test(refuses_dd_onto_a_device),
      cmocka_unit_test(refuses_redirection_onto_a_disk),
      cmocka_unit_test(takes_the_words_of_an_array_literally),
      cmocka_unit_test(names_the_words_the_cause_and_the_way_out),
      cmocka_unit_test(survives_a_script_that_is_cut_anywhere),
      cmocka_unit_test(reads_huge_scripts_to_their_end),
      cmocka_unit_test(gives_up_on_endless_nesting),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
