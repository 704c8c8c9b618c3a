/* Assembles a classic BPF program. Arguments are compared by their low 32 bits. */
#ifndef QS_HELPER_LINUX_COMMAND_BPF_H
#define QS_HELPER_LINUX_COMMAND_BPF_H

#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  struct sock_filter code[2048];
  unsigned short length;
  bool overflowed;
} qs_bpf;

/* These each append one instruction to a program that starts zeroed. If it is full they set
 * `overflowed` instead, and the program must not be used. */
void qs_bpf_emit(qs_bpf *bpf, uint16_t code, uint32_t value, uint8_t if_true, uint8_t if_false);
void qs_bpf_load(qs_bpf *bpf, size_t offset);
void qs_bpf_load_argument(qs_bpf *bpf, unsigned index);
void qs_bpf_load_argument_high(qs_bpf *bpf, unsigned index);
void qs_bpf_mask(qs_bpf *bpf, uint32_t bits);
void qs_bpf_return(qs_bpf *bpf, uint32_t action);

/* Each returns `action` if the loaded value passes the test, and otherwise goes on. */
void qs_bpf_if_equal(qs_bpf *bpf, uint32_t value, uint32_t action);
void qs_bpf_unless_equal(qs_bpf *bpf, uint32_t value, uint32_t action);
void qs_bpf_if_any(qs_bpf *bpf, uint32_t bits, uint32_t action);

/* The code between these two runs only if the loaded value passes `test` (BPF_JEQ and so on) as
 * `wanted`. The first returns the `mark`. */
size_t qs_bpf_begin(qs_bpf *bpf, uint16_t test, uint32_t value, bool wanted);
void qs_bpf_end(qs_bpf *bpf, size_t mark);

#endif
