/* The "xml" format of settings.h: Maven's settings.xml and toolchains.xml. */
#ifndef QS_TOOLCONFIG_SETTINGS_XML_H
#define QS_TOOLCONFIG_SETTINGS_XML_H

#include "base/arena.h"
#include "base/buffer.h"

/* Appends the copy to `out`: a document with every element closed, or nothing if `text` has no
 * element. Returns the text of the root's child named `wanted`, in `arena`, or NULL. */
const char *qs_copy_xml_settings(qs_arena *arena, const char *text, const char *wanted,
                                 qs_buffer *out);

#endif
