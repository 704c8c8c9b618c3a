/* The notes that the store adds to SandboxStatus. */
#ifndef QS_STORE_NOTES_H
#define QS_STORE_NOTES_H

#include "cJSON.h"

/* Appends a { problem, fix } to the array `notes`, or nothing if memory ran out. */
static inline void qs_add_status_note(cJSON *notes, const char *problem, const char *fix) {
  cJSON *note = cJSON_CreateObject();
  if (!cJSON_AddStringToObject(note, "problem", problem) ||
      !cJSON_AddStringToObject(note, "fix", fix) || !cJSON_AddItemToArray(notes, note))
    cJSON_Delete(note);
}

#endif
