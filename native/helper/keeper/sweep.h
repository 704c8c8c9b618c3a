/* Removes what a session leaves on the disk. */
#ifndef QS_KEEPER_SWEEP_H
#define QS_KEEPER_SWEEP_H

/* Removes a session's cgroups and folder, following no symlink. */
void qs_remove_session(const char *folder);

/* Removes those beside `own_folder` whose host no longer holds its lock on them. */
void qs_sweep_sessions(const char *own_folder);

#endif
