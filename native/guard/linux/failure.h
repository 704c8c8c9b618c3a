/* A check that an error of the OS cut short. The change is not made, but no rule has refused it, so
 * whoever asked gets the errno and no violation is listed. A failure is returned in a rule's place,
 * so that code which does not tell the two apart still fails closed. */
#ifndef QS_GUARD_LINUX_FAILURE_H
#define QS_GUARD_LINUX_FAILURE_H

/* Returns the static reason that stands for the errno `error`. An unusual one counts as EIO. */
const char *qs_failure(int error);

/* Returns the errno of a reason from qs_failure, or of a copy of one. For a rule, and for NULL, it
 * returns 0. */
int qs_failure_errno(const char *reason);

#endif
