/* Preloaded, this reports LANDLOCK_ABI as the kernel's version. A ruleset that asks for no more
 * than an old version offers behaves as it did then. */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>

long syscall(long number, ...) {
  long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
  long a[6];
  va_list list;
  va_start(list, number);
  for (int i = 0; i < 6; i++) a[i] = va_arg(list, long);
  va_end(list);
  long result = real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
  const char *text = number == SYS_landlock_create_ruleset && !a[0] ? getenv("LANDLOCK_ABI") : NULL;
  long most = text ? strtol(text, NULL, 10) : result;
  return result < most ? result : most;
}
