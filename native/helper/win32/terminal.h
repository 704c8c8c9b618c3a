/* A command's pseudoconsole, joined to the slot's pipes so that the host treats it like any other.
 */
#ifndef QS_HELPER_WIN32_TERMINAL_H
#define QS_HELPER_WIN32_TERMINAL_H

#include "os/win32/system.h"

/* Start it zeroed. */
typedef struct {
  void *console;
  HANDLE showing; /* the thread that passes its output on */
} qs_terminal;

/* Creates the pseudoconsole. It owns the slot's two pipes from here on, even if it returns false
 * with `err` set. */
bool qs_terminal_open(qs_terminal *terminal, unsigned cols, unsigned rows, HANDLE *input,
                      HANDLE *output, qs_error *err);
void qs_terminal_resize(const qs_terminal *terminal, unsigned cols, unsigned rows);

/* Closes the pseudoconsole, and waits a limited time for the rest of its output. */
void qs_terminal_close(qs_terminal *terminal);

#endif
