#include "os/linux/gateway_link.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "os/posix/io.h"

typedef union {
  struct cmsghdr header;
  char bytes[CMSG_SPACE(sizeof(int) * QS_LINK_FDS)];
} rights;

bool qs_link_send(int link, const qs_link_message *message, const int fds[QS_LINK_FDS]) {
  size_t count = 0;
  while (fds && count < QS_LINK_FDS && fds[count] >= 0) count++;
  rights control = {.bytes = {0}};
  struct iovec part = {(void *)message, sizeof *message};
  struct msghdr header = {.msg_iov = &part, .msg_iovlen = 1};
  if (count > 0) {
    control.header.cmsg_len = CMSG_LEN(sizeof(int) * count);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&control.header), fds, sizeof(int) * count);
    header.msg_control = &control;
    header.msg_controllen = CMSG_SPACE(sizeof(int) * count);
  }
  return TEMP_FAILURE_RETRY(sendmsg(link, &header, MSG_NOSIGNAL)) > 0;
}

bool qs_link_receive(int link, qs_link_message *message, int fds[QS_LINK_FDS]) {
  rights control = {.bytes = {0}};
  struct iovec part = {message, sizeof *message};
  struct msghdr header = {
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  fds[0] = fds[1] = -1;
  ssize_t got = TEMP_FAILURE_RETRY(recvmsg(link, &header, MSG_CMSG_CLOEXEC | MSG_DONTWAIT));
  /* The other end left a message of ours unread. What it sent before that is still to be had. */
  if (got < 0 && errno == ECONNRESET) return qs_link_receive(link, message, fds);
  if (got < 0) return false;
  if (header.msg_controllen > 0 && control.header.cmsg_type == SCM_RIGHTS)
    memcpy(fds, CMSG_DATA(&control.header), control.header.cmsg_len - CMSG_LEN(0));
  message->to.name[sizeof message->to.name - 1] = message->text[sizeof message->text - 1] = '\0';
  if (got == sizeof *message) return true;
  qs_close_all(fds, QS_LINK_FDS);
  errno = EPIPE;
  return false;
}
